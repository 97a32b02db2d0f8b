// Every tensor in execution order, over steps. Only the rows in sight are drawn.
import { useEffect, useMemo, useState } from "preact/hooks";
import type { Heat, Pinpoint } from "../data/types";
import { MISSING, useAnswer } from "../data/useAnswers";
import { originOf } from "../featured";
import { count, label, matcher, moments, number, phaseOf, px } from "../format";
import { cutter, Name } from "../names";
import { type Aim, aimOf, follow, onsetNear, peakNear, pinpointing } from "../plot/aim";
import { nearest } from "../plot/lines";
import { drawMarks, veilTakenBack } from "../plot/marks";
import { AXIS_HEIGHT, type Canvas, Plot, type Pointer } from "../plot/Plot";
import { against, owner, type Scene } from "../scene";
import { useRows } from "../useRows";
import { Filter, PhasePicker, Toggle } from "../widgets";
import {
  CHANGE_DECADES,
  cellText,
  DIFFERENCE_DECADES,
  decadesOf,
  decode,
  differenceText,
  drawCells,
  type HeatRow,
  heldBins,
  levelOf,
  ROW,
  rampOf,
  stepText,
} from "./heat";

const MOST_ROWS = 32;
const SPIKE_LEVELS = 50; // a factor of 3, which is about the least that shows as a colour

/** A phase's heading, or a tensor. */
type Entry = string | HeatRow;

function grouped(rows: HeatRow[]): Entry[] {
  return rows.flatMap((row, n) =>
    n && rows[n - 1].tensor.phase === row.tensor.phase ? [row] : [phaseOf(row.tensor), row],
  );
}

export function HeatMap({ scene }: { scene: Scene }) {
  const { tensors } = scene;
  const { run, replicas, overview, trouble, features } = scene.main;
  const {
    sampled,
    open: { restart },
  } = overview;
  const filter = scene.place.heat_filter ?? "";
  const [phase, setPhase] = useState("");
  const [colouring, setColouring] = useState(0);
  const other = scene.shown.at(1);
  const [change, apart] = [colouring === 1, colouring === 2 ? other : undefined];
  const [cursor, setCursor] = useState<string>();
  const [onlyBad, setOnlyBad] = useState(false);
  const view = { ...scene.view, width: scene.width, restart };
  const norms = useAnswer<Heat>("heat_map", run, apart ? null : view);
  const differences = useAnswer<Heat>(
    "differences",
    run,
    apart ? { ...view, ...against(scene, apart) } : null,
  );
  const answer = apart ? differences : norms;
  const heat = answer.asked?.restart === restart ? answer.reply : undefined;
  const cut = useMemo(() => cutter(overview.tensors.map((t) => label(t, replicas))), [overview]);
  const decoded = useMemo(() => heat && decode(heat, tensors), [heat, tensors]);
  const listed = useMemo(() => {
    const { test } = matcher(filter);
    const wanted = ({ tensor, kinds }: HeatRow) =>
      test(tensor.name, label(tensor, replicas)) &&
      (!phase || phase === phaseOf(tensor)) &&
      (!onlyBad || !!apart || kinds.some(Boolean));
    return decoded?.filter(wanted) ?? [];
  }, [decoded, filter, phase, onlyBad]);
  const entries = useMemo(() => grouped(listed), [listed]);
  const decades = useMemo(() => decadesOf(listed), [listed]);
  const height = ROW * Math.max(3, Math.min(entries.length, MOST_ROWS));
  const { box, offset, start, stop, onScroll, reveal } = useRows(entries.length, ROW, height);
  const origin = useMemo(() => originOf(overview), [overview]);
  const subject = (features.opened ?? origin)?.id;

  useEffect(() => box.current?.scrollTo({ top: 0 }), [filter, phase, onlyBad]);
  useEffect(() => {
    reveal(entries.findIndex((entry) => typeof entry !== "string" && entry.tensor.id === subject));
  }, [subject, !decoded]);

  const visible = entries
    .slice(start, stop)
    .map((entry, n) => [entry, (start + n) * ROW - offset] as const);
  const [from, to] = change
    ? [-CHANGE_DECADES, CHANGE_DECADES]
    : apart
      ? DIFFERENCE_DECADES
      : decades;
  const ramp = rampOf(scene.dark, change);

  const bins = useMemo(() => {
    const { first = [], last = [] } = trouble.reply?.failing ?? {};
    const meeting = (spans: number[][]) =>
      heat?.first.map((step, bin) => spans.some(([a, b]) => a <= heat.last[bin] && b >= step)) ??
      [];
    const failures = first.map((step, n) => [step, last[n]]);
    const spikes = scene.spikes.map(({ step, last_step }) => [step, last_step]);
    return { failing: meeting(failures), odd: meeting([...failures, ...spikes]) };
  }, [heat, trouble.reply, scene.spikes]);

  function onKeyDown(event: KeyboardEvent): void {
    const at = listed.findIndex(({ tensor }) => tensor.id === (cursor ?? subject));
    const by = { ArrowDown: 1, ArrowUp: -1, PageDown: MOST_ROWS, PageUp: -MOST_ROWS }[event.key];
    if (event.key === "Enter" && event.target === box.current && at >= 0) {
      scene.go({ tensor: listed[at].tensor.id });
    }
    const row = by && listed[Math.max(0, Math.min(listed.length - 1, at + by))];
    if (!row) return;
    event.preventDefault();
    setCursor(row.tensor.id);
    reveal(entries.indexOf(row));
  }

  function draw(canvas: Canvas): void {
    if (!heat) return;
    const rows = visible.filter((pair): pair is [HeatRow, number] => typeof pair[0] !== "string");
    const place = (level: number, row: HeatRow) =>
      ((level - (change ? row.usual : 0)) / 100 - from) / (to - from);
    canvas.pen.save();
    canvas.pen.clip(new Path2D(`M0 0h${canvas.width}v${canvas.height}H0z`));
    drawCells(canvas, heat, rows, { ramp, place, sampled }, bins);
    canvas.pen.restore();
    veilTakenBack(canvas, scene);
    drawMarks(canvas, scene, { failures: false });
  }

  function cellAt(pointer: Pointer) {
    const row = entries[Math.floor((pointer.y + offset) / ROW)];
    if (!heat?.first.length || typeof row !== "object") return undefined;
    const onset = onsetNear(heat, (n) => row.kinds[n] & ~row.expected, pointer);
    const odd = onset ?? peakNear(heat, (n) => levelOf(row, n), SPIKE_LEVELS, pointer)?.bin;
    const extreme = onset === undefined ? ("norm" as const) : ("non_finite" as const);
    const source = { run, id: row.tensor.id, restart, extreme };
    const spanOf = (bin: number) => ({ first: heat.first[bin], last: heat.last[bin] });
    const aim = aimOf(
      scene,
      pointer,
      odd === undefined || apart ? undefined : { ...spanOf(odd), source },
    );
    const under = nearest(heat, aim?.first ?? pointer.step).bin;
    const bin = heldBins(row, heat, bins.odd, sampled)[under];
    return { row, bin, aim, ...spanOf(bin) };
  }

  function tooltip(pointer: Pointer) {
    const cell = cellAt(pointer);
    return cell && <CellReading scene={scene} apart={!!apart} {...cell} />;
  }

  function pick(pointer: Pointer): void {
    const cell = cellAt(pointer);
    if (!cell) return;
    const step = Math.max(cell.first, Math.min(cell.last, pointer.step));
    follow(scene, cell.aim ?? { first: step, last: step });
    scene.go({ tensor: cell.row.tensor.id });
  }

  const topmost = entries[Math.floor(offset / ROW)];
  const total = decoded?.length ?? 0;
  const ordered = decoded?.some((row) => !row.tensor.traits.includes("plain"));
  const phases = decoded?.map((row) => phaseOf(row.tensor)) ?? [];
  return (
    <section class="card heat-map" aria-label="Heat map">
      <header>
        <h3>All tensors</h3>
        <span class="subject">
          {owner(scene)}
          {listed.length < total && `${count(listed.length)} of `}
          {decoded && count(total)}
          {overview.attempts.length > 1 && ` in attempt ${restart + 1}`}
          {ordered && <span class="roomy">, in execution order</span>}
        </span>
        <label>
          <input type="checkbox" checked={onlyBad} onChange={() => setOnlyBad(!onlyBad)} />
          Non-finite only
        </label>
        <PhasePicker phases={phases} chosen={phase} onChoose={setPhase} />
        <Filter
          label="Filter tensors"
          text={filter}
          onChange={(heat_filter) => scene.go({ heat_filter })}
        />
        <Toggle
          label="Colour"
          options={["Norm", "Change", ...(other ? ["Difference"] : [])]}
          chosen={apart ? 2 : +change}
          onChoose={setColouring}
        />
      </header>
      {/* biome-ignore lint/a11y/useSemanticElements: it is a scrolling picture, and no form */}
      <div
        class="scroller"
        role="group"
        aria-label="Tensors: the up and down arrows choose one, and Enter opens it"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the one tab stop for all of its rows
        tabIndex={0}
        onKeyDown={onKeyDown}
        ref={box}
        onScroll={onScroll}
        style={{ height: px(height + AXIS_HEIGHT) }}
      >
        <div style={{ height: px(Math.max(height, entries.length * ROW) + AXIS_HEIGHT) }}>
          <div class="window">
            <div class="labels" style={{ height: px(height) }}>
              {visible.map(([entry, top]) =>
                typeof entry === "string" ? (
                  <h4 key={entry} style={{ top: px(top) }}>
                    {entry}
                  </h4>
                ) : (
                  <button
                    type="button"
                    key={entry.tensor.id}
                    class={`${entry.tensor === origin ? "bad" : ""} ${entry.tensor.id === cursor ? "cursor" : ""}`}
                    style={{ top: px(top) }}
                    title={`${label(entry.tensor, replicas)} (${phaseOf(entry.tensor)})`}
                    tabIndex={-1}
                    aria-pressed={entry.tensor === features.opened}
                    onClick={() => scene.go({ tensor: entry.tensor.id })}
                  >
                    <Name text={label(entry.tensor, replicas)} cut={cut} />
                  </button>
                ),
              )}
              {typeof topmost === "object" && <h4 class="pinned">{phaseOf(topmost.tensor)}</h4>}
            </div>
            <Plot
              {...{ scene, draw, tooltip }}
              label="The norm of every tensor, by step"
              height={height + AXIS_HEIGHT}
              top={0}
              onPick={pick}
            />
            {!entries.length && (
              <p class="blank">
                {decoded
                  ? apart && !decoded.length
                    ? "The runs have nothing in common here"
                    : "No tensor matches"
                  : MISSING[answer.load === "failed" ? "failed" : "loading"]}
              </p>
            )}
          </div>
        </div>
      </div>
      <ul class="key">
        <li>
          {apart
            ? `Relative difference from ${apart.name}`
            : change
              ? "Norm against the tensor's median"
              : "Norm"}
          <span>
            {number(10 ** from)}
            {change && "×"}
          </span>
          <i class="ramp" style={{ background: `linear-gradient(90deg, ${ramp})` }} />
          <span>
            {number(10 ** to)}
            {change && "×"}
          </span>
        </li>
        {!apart && (
          <>
            <li class="cell nan">NaN</li>
            <li class="cell inf">Inf</li>
            <li class="calm">non-finite, but expected</li>
          </>
        )}
        {heat?.partial && <li>Only some of these steps are compared. Zoom in for all.</li>}
        {sampled && <li class="between">between samples</li>}
      </ul>
    </section>
  );
}

interface Cell {
  row: HeatRow;
  bin: number;
  first: number;
  last: number;
  aim?: Aim;
  /** The row holds differences from another run. */
  apart: boolean;
}

function CellReading({ scene, row, bin, first, last, aim, apart }: Cell & { scene: Scene }) {
  const { run, replicas, overview } = scene.main;
  const asked = aim && first < last && !apart ? pinpointing(aim, [row.tensor.id]) : null;
  const { load, reply } = useAnswer<Pinpoint>("pinpoint", run, asked);
  const own = load === "ready" && reply?.series.find((s) => s.restart === overview.open.restart);
  const [text, bad] = own ? stepText(own) : (apart ? differenceText : cellText)(row, bin);
  return (
    <>
      <b>{own ? moments(overview, own.first[0], own.last[0]) : moments(overview, first, last)}</b>
      <div>{label(row.tensor, replicas)}</div>
      <div>
        {text} <b class="bad">{bad}</b>
      </div>
    </>
  );
}
