// A card with lines over steps, its legend and its choice of scale.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { themed } from "../colours";
import { steps } from "../format";
import type { Scene } from "../scene";
import { Toggle } from "../widgets";
import { drawLine, type Line, nearest, reading } from "./lines";
import { bars, drawMarks, marksAt, shadeFailing } from "./marks";
import { type Canvas, Plot, type Pointer } from "./Plot";
import { scaleOf } from "./scale";

/** A horizontal line, such as a dtype's limit. */
export interface Limit {
  value: number;
  label: string;
  danger: boolean;
}

interface Props {
  scene: Scene;
  title: string;
  lines: Line[];
  limits?: Limit[];
  log?: boolean;
  /** Values that the scale must reach, whatever the lines do. */
  include?: number[];
  empty?: string;
  controls?: ComponentChildren;
}

const RAIL = 14; // above the lines, for non-finite steps
const MOST_READINGS = 14;

export function Chart({ scene, title, lines, limits = [], include = [], ...props }: Props) {
  const [chosen, setLog] = useState<boolean>();
  const [hidden, setHidden] = useState<string[]>([]);
  const log = chosen ?? props.log ?? false;
  const drawn = lines.filter((line) => !hidden.includes(line.label));
  const traces = drawn.flatMap((line) => line.traces);
  const values = traces.flatMap((trace) => [...trace.low, ...trace.high]).filter((v) => v !== null);
  const dangers = limits.filter((limit) => limit.danger).map((limit) => limit.value);
  const scale = scaleOf([...values, ...dangers, ...include], log);
  const blank = !values.length && !traces.some((trace) => trace.bad.some(Boolean));

  function draw(canvas: Canvas): void {
    const y = (value: number) => canvas.height * (1 - scale.place(value));
    shadeFailing(canvas, scene);
    drawMarks(canvas, scene);
    const stacked = [...drawn].reverse().sort((a, b) => (a.layer ?? 0) - (b.layer ?? 0));
    for (const line of stacked) drawLine(canvas, line, y);
    limits.forEach((limit, n) => void drawLimit(canvas, limit, y(limit.value), n));
    for (const line of drawn) drawRail(canvas, line, scene.shown.length > 1);
  }

  function pick(pointer: Pointer): void {
    // A lone non-finite step is narrower than a pixel, so a click near it means it.
    const bad = hits(drawn, pointer).find(({ trace, bin }) => trace.bad[bin]);
    const step = marksAt(scene, pointer).at(0)?.step;
    const within =
      bad && Math.max(bad.trace.first[bad.bin], Math.min(bad.trace.last[bad.bin], pointer.step));
    scene.go({ step: step ?? within ?? pointer.step, restart: undefined });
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
          tooltip={(pointer) => readings(scene, drawn, pointer)}
        />
        {blank && scene.main.trouble && (
          <p class="blank">{props.empty ?? "Not recorded in these steps"}</p>
        )}
      </div>
      <div class="legend">
        {lines.map(({ label }, n) => (
          <button
            type="button"
            key={label}
            title={label}
            aria-pressed={!hidden.includes(label)}
            onClick={() =>
              setHidden(
                hidden.includes(label) ? hidden.filter((l) => l !== label) : [...hidden, label],
              )
            }
          >
            <Swatch line={lines[n]} />
            <span>{label}</span>
          </button>
        ))}
      </div>
    </section>
  );
}

function Swatch({ line }: { line: Line }) {
  return (
    <svg width="18" height="10" aria-hidden="true" fill={line.colour} stroke={line.colour}>
      {line.shape === "band" ? (
        <rect x="0.5" y="0.5" width="17" height="9" fill-opacity="0.16" stroke-opacity="0.65" />
      ) : line.shape === "stems" ? (
        <circle cx="9" cy="5" r="3" />
      ) : (
        <path d="M0 5H18" stroke-width="2" stroke-dasharray={line.dash?.join(" ")} />
      )}
    </svg>
  );
}

/** Each trace's bin at the pointer. A non-finite one wins if it is within reach. */
function hits(lines: Line[], { step, reach }: Pointer) {
  return lines.flatMap((line) =>
    line.traces.flatMap((trace) => {
      const { first, last } = trace;
      const near = nearest(trace, step);
      const close = (n: number) =>
        trace.bad[n] && first[n] - reach <= step && step <= last[n] + reach;
      const bad = trace.bad[near.bin] ? -1 : first.findIndex((_, n) => close(n));
      const between = line.shape !== "stems" && first[0] <= step && step <= last[last.length - 1];
      return near.away <= reach || between ? [{ line, trace, bin: bad < 0 ? near.bin : bad }] : [];
    }),
  );
}

function readings(scene: Scene, lines: Line[], pointer: Pointer) {
  const found = hits(lines, pointer).slice(0, MOST_READINGS);
  const spans = found.map(({ trace, bin }) => steps(trace.first[bin], trace.last[bin]));
  return (
    <>
      <b>{spans.at(0) ?? `Step ${pointer.step}`}</b>
      {found.map(({ line, trace, bin }, n) => (
        <div class="reading" key={`${line.label} ${trace.restart}`}>
          <Swatch line={line} />
          <span>
            {line.label}
            {line.traces.length > 1 && `, attempt ${trace.restart + 1}`}
            {spans[n] !== spans[0] && ` (${spans[n].toLowerCase()})`}
          </span>
          <b>{reading(trace, bin)}</b>
          {trace.bad[bin] && <b class="bad">{trace.bad[bin]}</b>}
        </div>
      ))}
      {marksAt(scene, pointer).map(({ step, text }) => (
        <div class="muted" key={`${text} ${step}`}>
          {text} at step {step}
        </div>
      ))}
    </>
  );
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
  const baseline = y + (y + RAIL < 14 || (order && y < height - 16) ? 9 : -7);
  pen.strokeText(limit.label, 4, baseline);
  pen.fillText(limit.label, 4, baseline);
  pen.restore();
}

/** Crosses above the steps in which a line is non-finite. */
function drawRail(canvas: Canvas, line: Line, ownColour: boolean): void {
  const { pen } = canvas;
  pen.strokeStyle = ownColour ? line.colour : themed("bad");
  pen.lineWidth = 1.5;
  for (const { first, last, bad } of line.traces) {
    const spans = { first: first.filter((_, n) => bad[n]), last: last.filter((_, n) => bad[n]) };
    for (const [from, to] of bars(canvas, spans, 7)) {
      const crosses = Math.max(1, Math.floor((to - from) / 9));
      for (let n = 0.5; n < crosses; n++) {
        pen.stroke(new Path2D(`M${from + (n * (to - from)) / crosses - 3} -10l6 6m0 -6l-6 6`));
      }
    }
  }
}
