// Vertical scales that hold any float64, zero and negative values included.
import { number, scientific } from "../format";

export interface Scale {
  /** 0 is the bottom of the chart, and 1 its top. */
  place: (value: number) => number;
  ticks: { at: number; text: string }[];
  /** Where the scale is broken off, if it is. */
  broken?: number;
}

const MARGIN = 0.05;
const ABOVE_ZERO = 0.3; // of a log scale's height, left empty between 0 and the least other value
const TICK_ROOM = 0.1; // of the height, for one label
const BLOW_UP = 100; // times the usual size, beside which that size is a flat line at 0

function roundStep(least: number): number {
  const unit = 10 ** Math.floor(Math.log10(least));
  return unit * ([1, 2, 2.5, 5].find((factor) => factor * unit >= least) ?? 10);
}

export function evenTicks(low: number, high: number): number[] {
  const step = roundStep(high / 7 - low / 7);
  const start = Math.ceil(low / step);
  const all = Array.from({ length: 9 }, (_, n) => Number(((start + n) * step).toPrecision(12)));
  return all.filter((tick) => tick <= high);
}

function decadeTicks(low: number, high: number): number[] {
  const [from, to] = [Math.log10(low), Math.log10(high)];
  const stride = to - from > 5 ? Math.ceil(roundStep((to - from) / 5)) : 1;
  const factors = to - from > 3 ? [1] : to - from > 2 ? [1, 3] : [1, 2, 5];
  const ticks = [];
  for (let power = Math.floor(from / stride) * stride; power <= to; power += stride) {
    ticks.push(...factors.map((factor) => Number(`${factor}e${power}`)));
  }
  return ticks.filter((tick) => tick >= low && tick <= high);
}

/** One axis has one notation, and enough digits to tell its ticks apart. */
function tickTexts(ticks: number[]): string[] {
  const powers = ticks.some((tick) => number(tick).includes("e"));
  const texts = ticks.map((tick) =>
    powers && Math.abs(tick) >= 1000 ? scientific(tick) : number(tick),
  );
  return new Set(texts).size < ticks.length ? ticks.map((tick) => tick.toPrecision(6)) : texts;
}

/** What lies beyond the scale stays just out of sight. What has no logarithm is on the edge. */
const within = (place: number) => (place > -Infinity ? Math.max(-1, Math.min(place, 2)) : 0);

type Warp = (value: number) => number;

function build(warp: Warp, low: number, high: number, ticks: number[], bottom = MARGIN): Scale {
  // Halved, so that the distance between the extremes of float64 does not overflow.
  const [from, to] = [warp(low) / 2, warp(high) / 2];
  const place = (value: number) =>
    within(bottom + ((1 - MARGIN - bottom) * (warp(value) / 2 - from)) / (to - from));
  const texts = tickTexts(ticks);
  return { place, ticks: ticks.map((tick, n) => ({ at: place(tick), text: texts[n] })) };
}

function extent(values: number[]): [number, number] {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) [low, high] = [Math.min(low, value), Math.max(high, value)];
  if (low > high) return [0, 1];
  if (high - low > Math.abs(high) * 1e-9) return [low, high];
  const pad = Math.abs(low) / 10;
  return pad ? [low - pad, Math.min(high + pad, Number.MAX_VALUE)] : [0, 1];
}

/** The sizes other than 0, from the least. */
const sizesOf = (values: number[]) => Float64Array.from(values.filter(Boolean), Math.abs).sort();

/** Whether a linear scale would hide where the largest of these sizes came from. */
export function blowsUp(values: number[]): boolean {
  const sizes = sizesOf(values);
  return sizes[sizes.length - 1] > BLOW_UP * sizes[sizes.length >> 2];
}

/** A log scale has 0 apart, below a break. With negative values it is symmetric about 0. */
export function scaleOf(values: number[], log: boolean): Scale {
  const [low, high] = extent(values);
  if (!log || !values.some(Boolean)) return build((v) => v, low, high, evenTicks(low, high));
  const [least, most] = extent(values.filter(Boolean).map(Math.abs));
  if (low >= 0) {
    const ticks = most / least < 8 ? evenTicks(least, most) : decadeTicks(least, most);
    if (low > 0) return build(Math.log10, least, most, ticks);
    const above = build(Math.log10, least, most, ticks, ABOVE_ZERO);
    return {
      place: (value) => (value ? above.place(value) : MARGIN),
      ticks: [{ at: MARGIN, text: "0" }, ...above.ticks],
      broken: (MARGIN + ABOVE_ZERO) / 2,
    };
  }
  // A value that happens to be near 0 must not stretch the scale, nor a vast one hide the rest.
  const all = sizesOf(values);
  const unit = Math.max(all[Math.floor(all.length / 10)] / 3, most * 1e-300);
  const warp = (value: number) => Math.asinh(value / unit);
  const apartFromZero = (size: number) => warp(size) > TICK_ROOM * (warp(high) - warp(low));
  const top = Math.floor(Math.log10(most));
  const stride = Math.max(1, Math.ceil(Math.log10(most / unit) / 3));
  const sizes = [2, 1, 0].map((n) => Number(`1e${top - n * stride}`)).filter(apartFromZero);
  const ticks = [...sizes.map((size) => -size), 0, ...sizes].filter((t) => t >= low && t <= high);
  return build(warp, low, high, ticks.length > 1 ? ticks : evenTicks(low, high));
}
