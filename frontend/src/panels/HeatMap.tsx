// Every tensor in execution order, over steps. Only the rows in sight are drawn.
import { useEffect, useMemo, useState } from "preact/hooks";
import type { Heat } from "../data/types";
import { useReply } from "../data/useReplies";
import { originOf } from "../featured";
import { count, label, matcher, number, phaseOf, px, steps } from "../format";
import { nearest } from "../plot/lines";
import { drawMarks, marksAt } from "../plot/marks";
import { AXIS_HEIGHT, type Canvas, Plot, type Pointer } from "../plot/Plot";
import type { Scene } from "../scene";
import { useRows } from "../useRows";
import { Filter, Picker, Toggle } from "../widgets";
import {
  CHANGE_DECADES,
  cellText,
  decadesOf,
  decode,
  drawCells,
  type HeatRow,
  ROW,
  rampOf,
} from "./heat";

const MOST_ROWS = 32;

/** A phase's heading, or a tensor. */
type Entry = string | HeatRow;

function grouped(rows: HeatRow[]): Entry[] {
  return rows.flatMap((row, n) =>
    n && rows[n - 1].tensor.phase === row.tensor.phase ? [row] : [phaseOf(row.tensor), row],
  );
}

export function HeatMap({ scene }: { scene: Scene }) {
  const { run, tensors, replicas, overview, trouble, features } = scene.main;
  const [filter, setFilter] = useState("");
  const [phase, setPhase] = useState("");
  const [change, setChange] = useState(false);
  const [onlyBad, setOnlyBad] = useState(false);
  const heat = useReply<Heat>("heat_map", run, { ...scene.view, width: scene.width });
  const decoded = useMemo(() => heat && decode(heat, tensors), [heat, tensors]);
  const listed = useMemo(() => {
    const { test } = matcher(filter);
    const wanted = ({ tensor, kinds }: HeatRow) =>
      test(tensor.name) &&
      (!phase || phase === phaseOf(tensor)) &&
      (!onlyBad || kinds.some(Boolean));
    return decoded?.filter(wanted) ?? [];
  }, [decoded, filter, phase, onlyBad]);
  const entries = useMemo(() => grouped(listed), [listed]);
  const decades = useMemo(() => decadesOf(listed), [listed]);
  const height = ROW * Math.max(3, Math.min(entries.length, MOST_ROWS));
  const { box, offset, start, stop, onScroll, reveal } = useRows(entries.length, ROW, height);
  const origin = useMemo(() => originOf(overview), [overview]);
  const subject = (features.opened ?? origin)?.id;

  useEffect(() => {
    reveal(entries.findIndex((entry) => typeof entry !== "string" && entry.tensor.id === subject));
  }, [subject, !decoded]);

  const visible = entries
    .slice(start, stop)
    .map((entry, n) => [entry, (start + n) * ROW - offset] as const);
  const [from, to] = change ? [-CHANGE_DECADES, CHANGE_DECADES] : decades;
  const ramp = rampOf(scene.dark, change);

  function draw(canvas: Canvas): void {
    if (!heat) return;
    const { first = [], last = [] } = trouble?.failing ?? {};
    const failing = heat.first.map((step, bin) =>
      first.some((f, n) => f <= heat.last[bin] && last[n] >= step),
    );
    const rows = visible.filter((pair): pair is [HeatRow, number] => typeof pair[0] !== "string");
    const place = (level: number, row: HeatRow) =>
      ((level - (change ? row.usual : 0)) / 100 - from) / (to - from);
    canvas.pen.save();
    canvas.pen.clip(new Path2D(`M0 0h${canvas.width}v${canvas.height}H0z`));
    drawCells(canvas, heat, rows, { ramp, place }, failing);
    canvas.pen.restore();
    drawMarks(canvas, scene, { failure: false });
  }

  function cellAt({ step, reach, y }: Pointer) {
    const row = entries[Math.floor((y + offset) / ROW)];
    if (!heat?.first.length || typeof row !== "object") return undefined;
    const { bin } = nearest(heat, step);
    const close = (n: number) => heat.first[n] - reach <= step && step <= heat.last[n] + reach;
    const bad = row.kinds[bin] ? bin : row.kinds.findIndex((kind, n) => kind > 0 && close(n));
    const chosen = bad < 0 ? bin : bad;
    return { row, bin: chosen, first: heat.first[chosen], last: heat.last[chosen] };
  }

  function tooltip(pointer: Pointer) {
    const cell = cellAt(pointer);
    if (!cell) return null;
    const [text, bad] = cellText(cell.row, cell.bin);
    return (
      <>
        <b>{steps(cell.first, cell.last)}</b>
        <div>{label(cell.row.tensor, replicas)}</div>
        <div>
          {text} <b class="bad">{bad}</b>
        </div>
      </>
    );
  }

  function pick(pointer: Pointer): void {
    const cell = cellAt(pointer);
    if (!cell) return;
    const within = Math.max(cell.first, Math.min(cell.last, pointer.step));
    const step = marksAt(scene, pointer).at(0)?.step ?? within;
    scene.go({ step, restart: undefined, tensor: cell.row.tensor.id });
  }

  const topmost = entries[Math.floor(offset / ROW)];
  const total = decoded?.length ?? 0;
  const ordered = decoded?.some((row) => !row.tensor.traits.includes("plain"));
  const phases = [...new Set(decoded?.map((row) => phaseOf(row.tensor)))];
  return (
    <section class="card heat-map" aria-label="Heat map">
      <header>
        <h3>All tensors</h3>
        <span class="subject">
          {listed.length < total && `${count(listed.length)} of `}
          {decoded && count(total)}
          {ordered && <span class="roomy">, in execution order</span>}
        </span>
        <label>
          <input type="checkbox" checked={onlyBad} onChange={() => setOnlyBad(!onlyBad)} />
          Non-finite only
        </label>
        {phases.length > 1 && (
          <Picker
            label="Phase"
            options={[["", "All phases"], ...phases.map((one): [string, string] => [one, one])]}
            chosen={phase}
            onChoose={setPhase}
          />
        )}
        <Filter label="Filter tensors" text={filter} onChange={setFilter} />
        <Toggle
          label="Colour"
          options={["Norm", "Change"]}
          chosen={+change}
          onChoose={(n) => setChange(!!n)}
        />
      </header>
      <div
        class="scroller"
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
                    class={entry.tensor === origin ? "bad" : ""}
                    style={{ top: px(top) }}
                    title={`${label(entry.tensor, replicas)} (${phaseOf(entry.tensor)})`}
                    tabIndex={-1}
                    aria-pressed={entry.tensor === features.opened}
                    onClick={() => scene.go({ tensor: entry.tensor.id })}
                  >
                    <bdi>{label(entry.tensor, replicas)}</bdi>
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
            {!entries.length && <p class="blank">{decoded ? "No tensor matches" : "Loading…"}</p>}
          </div>
        </div>
      </div>
      <ul class="key">
        <li>
          {change ? "Norm against the tensor's median" : "Norm"}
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
        <li class="cell nan">NaN</li>
        <li class="cell inf">Inf</li>
        <li class="calm">non-finite, but expected</li>
      </ul>
    </section>
  );
}
