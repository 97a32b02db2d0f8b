// Vertical scales that hold any float64, zero and negative values included.
import { number, scientific } from "../format";

export interface Scale {
  /** 0 is the bottom of the chart, and 1 its top. */
  place: (value: number) => number;
  ticks: { at: number; text: string }[];
}

const MARGIN = 0.05;

function roundStep(least: number): number {
  const unit = 10 ** Math.floor(Math.log10(least));
  return unit * ([1, 2, 2.5, 5].find((factor) => factor * unit >= least) ?? 10);
}

function evenTicks(low: number, high: number): number[] {
  const step = roundStep(high / 7 - low / 7);
  const start = Math.ceil(low / step);
  const all = Array.from({ length: 9 }, (_, n) => Number(((start + n) * step).toPrecision(12)));
  return all.filter((tick) => tick <= high);
}

function decadeTicks(low: number, high: number, most = 5): number[] {
  const [from, to] = [Math.log10(low), Math.log10(high)];
  const stride = to - from > most ? Math.ceil(roundStep((to - from) / most)) : 1;
  const factors = most < 3 || to - from > 3 ? [1] : to - from > 2 ? [1, 3] : [1, 2, 5];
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

function build(warp: (value: number) => number, low: number, high: number, ticks: number[]): Scale {
  // Halved, so that the distance between the extremes of float64 does not overflow.
  const [from, to] = [warp(low) / 2, warp(high) / 2];
  const place = (value: number) =>
    within(MARGIN + ((1 - 2 * MARGIN) * (warp(value) / 2 - from)) / (to - from));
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

/** A log scale draws 0 on its bottom edge. With negative values it is symmetric about 0. */
export function scaleOf(values: number[], log: boolean): Scale {
  const [low, high] = extent(values);
  if (!log || !values.some(Boolean)) return build((v) => v, low, high, evenTicks(low, high));
  const [least, most] = extent(values.filter(Boolean).map(Math.abs));
  if (low >= 0) {
    const ticks = most / least < 8 ? evenTicks(least, most) : decadeTicks(least, most);
    return build(Math.log10, least, most, ticks);
  }
  const unit = Math.max(least, most * 1e-6);
  const sizes = decadeTicks(unit * 3, most, 2);
  const ticks = [...sizes.map((size) => -size), 0, ...sizes].filter((t) => t >= low && t <= high);
  const warp = (value: number) => Math.asinh(value / unit);
  return build(warp, low, high, ticks.length > 2 ? ticks : evenTicks(low, high));
}
