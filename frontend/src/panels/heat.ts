// The heat map's numbers, colours and cells.
import { themed } from "../colours";
import type { Heat, Series, Tensor } from "../data/types";
import { KINDS, nonFinite, number } from "../format";
import type { Canvas } from "../plot/Plot";

// A level is 100 * log10(norm), or one of these.
const NOT_RECORDED = -32768;
const ZERO = -32767;
const MOST_DECADES = 12;
export const CHANGE_DECADES = 2;
export const DIFFERENCE_DECADES: [number, number] = [-6, 0];
export const ROW = 16;
const SIGN = 10; // the width of the sign for NaN or Inf

export interface HeatRow {
  tensor: Tensor;
  levels: Int16Array;
  kinds: Uint8Array;
  /** The kinds that steps before any failure had too. */
  expected: number;
  /** The median level. */
  usual: number;
  extremes?: readonly [number, number];
}

const bytes = (base64: string) => {
  const text = atob(base64);
  const result = new Uint8Array(text.length);
  for (let n = 0; n < text.length; n++) result[n] = text.charCodeAt(n);
  return result;
};

export function decode(heat: Heat, tensors: Map<string, Tensor>): HeatRow[] {
  const [levels, kinds, expected] = [
    new Int16Array(bytes(heat.levels).buffer),
    bytes(heat.kinds),
    bytes(heat.expected),
  ];
  return heat.ids.flatMap((id, n) => {
    const tensor = tensors.get(id);
    if (!tensor) return [];
    const ends = [n * heat.first.length, (n + 1) * heat.first.length];
    const own = levels.subarray(...ends);
    const sorted = own.filter((level) => level > ZERO).sort();
    const usual = sorted[sorted.length >> 1] ?? 0;
    const extremes = sorted.length ? ([sorted[0], sorted[sorted.length - 1]] as const) : undefined;
    return {
      tensor,
      levels: own,
      kinds: kinds.subarray(...ends),
      expected: expected[n] ?? 0,
      usual,
      extremes,
    };
  });
}

/** The powers of ten at the ends of the ramp. A few wild rows must not flatten all the others. */
export function decadesOf(rows: HeatRow[]): [number, number] {
  const known = rows.flatMap(({ extremes, usual }) => (extremes ? [[...extremes, usual]] : []));
  const quantile = (which: number, share: number) =>
    Int16Array.from(known, (levels) => levels[which]).sort()[
      Math.round(share * (known.length - 1))
    ] ?? 0;
  const [middle, reach] = [quantile(2, 0.5), 50 * MOST_DECADES];
  const from = Math.floor(Math.max(quantile(0, 0.05), middle - reach) / 100);
  const to = Math.ceil(Math.min(quantile(1, 0.98), middle + reach) / 100);
  return [from, Math.max(to, from + 1)];
}

export const levelOf = ({ levels }: HeatRow, bin: number) =>
  levels[bin] > ZERO ? levels[bin] : null;

export function cellText({ levels, kinds, usual }: HeatRow, bin: number): [string, string] {
  const bad = KINDS.filter((_, bit) => kinds[bin] & (1 << bit)).join(", ");
  const level = levels[bin];
  if (level === NOT_RECORDED) return ["not recorded", bad];
  if (level === ZERO) return [bad ? "" : "norm 0", bad];
  const [norm, factor] = [level, level - usual].map((n) => number(10 ** (n / 100), 2));
  return [`norm ≈ ${norm}, ${factor}× its median`, bad];
}

/** A relative difference, in a heat map of those. */
export const differenceAt = ({ levels }: HeatRow, bin: number) =>
  levels[bin] === NOT_RECORDED ? null : levels[bin] === ZERO ? 0 : 10 ** (levels[bin] / 100);

export function differenceText(row: HeatRow, bin: number): [string, string] {
  const found = differenceAt(row, bin);
  if (found === null) return ["not in both runs", ""];
  return [found ? `relative difference ≈ ${number(found, 2)}` : "equal", ""];
}

/** The same for the series of one step. */
export function stepText({ norm: [norm], nan, posinf, neginf }: Series): [string, string] {
  const bad = nonFinite([nan[0], posinf[0], neginf[0]], true);
  return [bad && !norm ? "" : `norm ${number(norm)}`, bad];
}

/**
 * For each bin, the one whose record it shows. A tensor that is recorded now and then holds its
 * last record until the next is due. One from an `odd` bin, where a step failed or spiked, holds
 * only while the steps are odd.
 */
export function heldBins(row: HeatRow, heat: Heat, odd: boolean[], sampled: boolean) {
  const { levels, kinds, expected } = row;
  const bins = [...levels.keys()];
  const recorded = bins.filter((bin) => levels[bin] !== NOT_RECORDED);
  const pauses = recorded.slice(1).map((bin, n) => bin - recorded[n]);
  const usual = pauses.sort((a, b) => a - b)[pauses.length >> 1] ?? 1;
  // Bins of several steps do not divide the interval evenly.
  const due = sampled ? Infinity : usual + +heat.first.some((first, bin) => first < heat.last[bin]);
  let [last, ordinary] = [-Infinity, -Infinity];
  return bins.map((bin) => {
    if (levels[bin] !== NOT_RECORDED) {
      last = bin;
      if (!odd[bin] && !(kinds[bin] & ~expected)) ordinary = bin;
      return bin;
    }
    const held = odd[bin] ? last : ordinary;
    return bin - held < due ? held : bin;
  });
}

// Neither ramp has any red in it.
const RAMPS = {
  light: [
    ["#f3f8e2", "#bfe5c0", "#6cc3c1", "#2f93bf", "#2659a5", "#14235f"],
    ["#2166ac", "#85b8da", "#f1f3f5", "#e3bb62", "#8a5a08"],
  ],
  dark: [
    ["#1f2544", "#2c4a80", "#2c7c9e", "#3fae9f", "#94d68e", "#f2f5b0"],
    ["#7dbcff", "#3f6f9f", "#33373d", "#9c7c30", "#ffd772"],
  ],
};

export const rampOf = (dark: boolean, change: boolean) => RAMPS[dark ? "dark" : "light"][+change];

function shades(stops: string[]): string[] {
  const channel = (stop: string, n: number) =>
    Number.parseInt(stop.slice(1 + 2 * n, 3 + 2 * n), 16);
  return Array.from({ length: 65 }, (_, shade) => {
    const at = (shade / 64) * (stops.length - 1);
    const [a, b, part] = [stops[Math.floor(at)], stops[Math.ceil(at)], at % 1];
    return `rgb(${[0, 1, 2].map((n) => Math.round(channel(a, n) * (1 - part) + channel(b, n) * part))})`;
  });
}

export interface Look {
  ramp: string[];
  /** Only a thin line leads from one sample to the next. */
  sampled: boolean;
  /** Where a level lies on the ramp, from 0 to 1. */
  place: (level: number, row: HeatRow) => number;
}

/** Draws rows, each at its height. A row is followed by its non-finite cells, which are wider. */
export function drawCells(
  canvas: Canvas,
  heat: Heat,
  rows: [HeatRow, number][],
  look: Look,
  { failing, odd }: { failing: boolean[]; odd: boolean[] },
) {
  const { pen, x } = canvas;
  const colours = shades(look.ramp);
  // An edge between two of the screen's pixels would show as a seam.
  const { a: ratio, e: shift } = pen.getTransform();
  const snap = (at: number) => (Math.round(at * ratio + shift) - shift) / ratio;
  // A cell reaches to the next one, so that steps recorded now and then leave no stripes.
  const edges = heat.first.map((first, bin) => {
    const end = Math.max(heat.last[bin] + 1, heat.first[bin + 1] ?? -Infinity);
    const [from, to] = [snap(x(first - 0.5)), snap(x(end - 0.5))];
    return [from, Math.max(to, snap(from + 1))];
  });
  const inks = {
    nan: themed("nan"),
    inf: themed("posinf"),
    calm: themed("calm"),
    on: themed("card"),
  };
  for (const [row, y] of rows) {
    const marks: { from: number; onset: number; to: number; nan: boolean; fails: boolean }[] = [];
    const held = heldBins(row, heat, odd, look.sampled);
    edges.forEach(([from, to], bin) => {
      const [level, kinds] = [row.levels[held[bin]], row.kinds[held[bin]]];
      if (level === NOT_RECORDED) return;
      const place = Math.max(0, Math.min(1, look.place(level, row)));
      pen.fillStyle = colours[Math.round(64 * place)];
      if (look.sampled && held[bin] !== bin) {
        pen.fillRect(from, y + ROW / 2 - 2, to - from, 3);
        return;
      }
      pen.fillRect(from, y, to - from, ROW - 1);
      if (!kinds) return;
      const harm = failing[bin] ? kinds & ~row.expected : 0;
      const [nan, fails, last] = [!!(harm & 1), harm > 0, marks.at(-1)];
      if (last && last.to >= from && last.nan === nan && last.fails === fails) last.to = to;
      else marks.push({ from, onset: to, to, nan, fails });
    });
    for (const { from, onset, to, nan, fails } of marks) {
      if (!fails) {
        // Harmless, as a mask is: the magnitude stays visible under a thin bar.
        pen.fillStyle = inks.calm;
        pen.fillRect(from, y + ROW - 5, Math.max(to - from, 3), 4);
        continue;
      }
      const width = Math.max(to - from, SIGN - 2);
      const signs = Math.max(1, Math.floor(width / SIGN));
      const [left, each] = [(from + to - width) / 2, width / signs];
      const sign = nan ? "m-2.5 -2.5l5 5m0 -5l-5 5" : "m0 -4.5v9";
      const at = (n: number) => `M${left + (n + 0.5) * each} ${y + (ROW - 1) / 2}${sign}`;
      const path = (length: number) => new Path2D(Array.from({ length }, (_, n) => at(n)).join(""));
      const ink = nan ? inks.nan : inks.inf;
      // Only the onset is solid, so that a long stretch does not drown where it began.
      pen.fillStyle = inks.on;
      pen.fillRect(left, y, width, ROW - 1);
      pen.fillStyle = pen.strokeStyle = ink;
      pen.lineWidth = 1.2;
      pen.globalAlpha = 0.2;
      pen.fillRect(left, y, width, ROW - 1);
      pen.globalAlpha = 0.6;
      pen.stroke(path(signs));
      pen.globalAlpha = 1;
      const solid = Math.max(1, Math.round((onset - from) / each));
      pen.fillRect(left, y, solid * each, ROW - 1);
      pen.strokeStyle = inks.on;
      pen.stroke(path(solid));
    }
  }
}
