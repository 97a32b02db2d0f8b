// A card with lines over steps, its legend and its choice of scale.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { themed } from "../colours";
import { type Answer, MISSING } from "../data/useAnswers";
import { type Scene, visit } from "../scene";
import { Toggle } from "../widgets";
import { aimOf, follow, standoutOf } from "./aim";
import { drawLine, FADED, type Line, type Measure, type Trace } from "./lines";
import { bars, drawMarks, shadeFailing, veilTakenBack } from "./marks";
import { type Canvas, Plot, type Pointer } from "./Plot";
import { Readings, Swatch } from "./Readings";
import { blowsUp, scaleOf } from "./scale";

/** A horizontal line, such as a dtype's limit. */
export interface Limit {
  value: number;
  label: string;
  danger: boolean;
  /** It is drawn only with a line of this measure. */
  of: Measure;
}

interface Props {
  scene: Scene;
  title: string;
  lines: Line[];
  limits?: Limit[];
  /** Without it, the scale opens as a log one only for a blow-up. */
  log?: boolean;
  /** Values that the scale must reach, whatever the lines do. */
  include?: number[];
  /** What to say if no line has a value, and the answers that the lines come from. */
  empty?: string;
  answers?: Answer<unknown>[];
  /** What the chart leaves out. */
  notes?: string[];
  controls?: ComponentChildren;
}

const RAIL = 14; // above the lines, for non-finite steps

const hasValues = ({ traces }: Line) =>
  traces.some(({ high, bad }) => high.some((value) => value !== null) || bad.some(Boolean));

/** Another attempt sets the scale only up to where the open one takes over from it. */
function valuesToFit(traces: Trace[]): number[] {
  const start = Math.min(...traces.map(({ faded, first }) => (faded ? Infinity : first[0])));
  return traces.flatMap(({ faded, last, low, high }) =>
    [low, high].flatMap((values) =>
      values.filter((value, n): value is number => value !== null && (!faded || last[n] < start)),
    ),
  );
}

const sizesIn = (traces: Trace[]) =>
  traces.flatMap(({ faded, low, high }) =>
    faded ? [] : high.map((value, n) => Math.max(Math.abs(value ?? 0), Math.abs(low[n] ?? 0))),
  );

export function Chart({ scene, title, lines, include = [], notes = [], ...props }: Props) {
  const [chosen, setLog] = useState<boolean>();
  const [hidden, setHidden] = useState<string[]>([]);
  const log = chosen ?? (props.log || lines.some(({ traces }) => blowsUp(sizesIn(traces))));
  const drawn = lines.filter((line) => !hidden.includes(line.key));
  const limits = (props.limits ?? []).filter(({ of }) =>
    drawn.some((l) => l.source?.measure === of),
  );
  const values = valuesToFit(drawn.flatMap((line) => line.traces));
  const dangers = limits.filter((limit) => limit.danger).map((limit) => limit.value);
  const scale = scaleOf([...values, ...dangers, ...include], log);
  const aimAt = (pointer: Pointer) =>
    aimOf(scene, pointer, standoutOf(drawn, scale.place, pointer));

  function whyBlank(): string {
    if (lines.some(hasValues)) return "The lines that have values here are hidden";
    const answers = props.answers ?? scene.shown.map(({ series }) => series);
    for (const { load } of answers) if (load !== "ready") return MISSING[load];
    return props.empty ?? "Not recorded in these steps";
  }

  function draw(canvas: Canvas): void {
    const y = (value: number) => canvas.height * (1 - scale.place(value));
    shadeFailing(canvas, scene);
    drawMarks(canvas, scene, { only: "lines" });
    if (scale.broken) drawBreak(canvas, canvas.height * (1 - scale.broken));
    const stacked = [...drawn].reverse().sort((a, b) => (a.layer ?? 0) - (b.layer ?? 0));
    for (const line of stacked) drawLine(canvas, line, y);
    veilTakenBack(canvas, scene);
    drawMarks(canvas, scene, { only: "signs" });
    limits.forEach((limit, n) => void drawLimit(canvas, limit, y(limit.value), n));
    const inkOf = (line: Line) => (scene.shown.length > 1 ? line.colour : themed("bad"));
    for (const ink of new Set(drawn.map(inkOf))) {
      const traces = drawn.flatMap((line) => (inkOf(line) === ink ? line.traces : []));
      for (const faded of [true, false]) drawRail(canvas, traces, ink, faded);
    }
  }

  function pick(pointer: Pointer): void {
    const aim = aimAt(pointer);
    if (aim) follow(scene, aim);
    else visit(scene, pointer.step);
  }

  return (
    <section class="card chart" aria-label={title}>
      <header>
        <h3>{title}</h3>
        {props.controls}
        <Toggle
          label="Scale"
          options={["Linear", "Log"]}
          chosen={+log}
          onChoose={(n) => setLog(!!n)}
        />
      </header>
      <div class="canvas">
        <Plot
          scene={scene}
          label={`${title}, by step`}
          height={176}
          top={RAIL}
          ticks={values.length ? scale.ticks : []}
          draw={draw}
          onPick={pick}
          tooltip={(pointer) => (
            <Readings {...{ scene, pointer }} lines={drawn} aim={aimAt(pointer)} />
          )}
        />
        {!drawn.some(hasValues) && <p class="blank">{whyBlank()}</p>}
      </div>
      <div class="legend">
        {lines.map((line) => {
          const others = hidden.filter((key) => key !== line.key);
          const isShown = drawn.includes(line);
          return (
            <button
              type="button"
              key={line.key}
              aria-pressed={isShown}
              onClick={() => setHidden(isShown ? [...others, line.key] : others)}
            >
              <Swatch line={line} />
              <span>{line.label}</span>
            </button>
          );
        })}
      </div>
      {notes.map((note) => (
        <p class="left-out" key={note}>
          {note}
        </p>
      ))}
    </section>
  );
}

function drawBreak({ pen, width }: Canvas, y: number): void {
  pen.strokeStyle = themed("muted");
  pen.lineWidth = 0.5;
  pen.stroke(new Path2D(`M0 ${y + 1.5}${"l4 -3l4 3".repeat(width / 8)}`));
}

function drawLimit({ pen, width, height }: Canvas, limit: Limit, y: number, order: number): void {
  if (y < 0 || y >= height) return;
  pen.save();
  pen.strokeStyle = pen.fillStyle = themed(limit.danger ? "bad" : "muted");
  pen.lineWidth = 1;
  pen.setLineDash([4, 3]);
  pen.stroke(new Path2D(`M0 ${Math.floor(y) + 0.5}H${width}`));
  pen.setLineDash([]);
  pen.strokeStyle = themed("card");
  pen.lineWidth = 3;
  pen.lineJoin = "round";
  pen.textAlign = "left";
  const baseline = y + (y < RAIL || (order && y < height - 16) ? 9 : -7);
  pen.strokeText(limit.label, 4, baseline, width - 4);
  pen.fillText(limit.label, 4, baseline, width - 4);
  pen.restore();
}

/** Crosses above the steps in which any of the faded traces, or of the others, is non-finite. */
function drawRail(canvas: Canvas, traces: Trace[], ink: string, faded: boolean): void {
  const { pen } = canvas;
  const bins = traces
    .filter((trace) => trace.faded === faded)
    .flatMap(({ first, last, bad }) => bad.flatMap((is, n) => (is ? [[first[n], last[n]]] : [])))
    .sort(([a], [b]) => a - b);
  const spans = { first: bins.map(([first]) => first), last: bins.map(([, last]) => last) };
  pen.save();
  pen.strokeStyle = ink;
  pen.lineWidth = 1.5;
  pen.globalAlpha = faded ? FADED : 1;
  for (const [from, to] of bars(canvas, spans, 7)) {
    const crosses = Math.max(1, Math.floor((to - from) / 9));
    for (let n = 0.5; n < crosses; n++) {
      pen.stroke(new Path2D(`M${from + (n * (to - from)) / crosses - 3} -10l6 6m0 -6l-6 6`));
    }
  }
  pen.restore();
}
