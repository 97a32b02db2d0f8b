// The step that the pointer means. A failure or a spike is narrower than a pixel, so near is enough.
import { report } from "../data/activity";
import { get, type Parameters, url } from "../data/request";
import type { Extreme, Maybe, Pinpoint, Run, Spans } from "../data/types";
import { openFailure, type Scene, visit } from "../scene";
import type { Line, Measure, Trace } from "./lines";
import { type Mark, marksAt } from "./marks";
import type { Pointer } from "./Plot";

/** A bin that stands out. If it has several steps, only the server knows which one it is. */
export interface Standout {
  first: number;
  last: number;
  source?: { run: Run; id: string; restart: number; extreme: Extreme };
}

export interface Aim extends Standout {
  mark?: Mark;
}

const SPIKE_HEIGHT = 0.12; // of the chart: anything lower does not catch the eye
const SURROUNDINGS = 4; // times the pointer's reach

const EXTREMES: Record<Measure, [low: Extreme, high: Extreme]> = {
  value: ["min", "max"],
  range: ["min", "max"],
  norm: ["norm_low", "norm"],
  gap: ["gap", "gap"],
};

const binsNear = ({ first, last }: Spans, step: number, reach: number) =>
  [...first.keys()].filter((n) => first[n] - reach <= step && step <= last[n] + reach);

/** The bin within reach at which something begins that the bin before it does not have. */
export const onsetNear = (spans: Spans, has: (bin: number) => unknown, { step, reach }: Pointer) =>
  binsNear(spans, step, reach).find((n) => has(n) && !(n && has(n - 1)));

/** The bin within reach that rises furthest above those around it, if by more than `least`. */
export function peakNear(
  spans: Spans,
  height: (bin: number) => Maybe,
  least: number,
  { step, reach }: Pointer,
): { bin: number; rise: number } | undefined {
  const around = binsNear(spans, step, SURROUNDINGS * reach).flatMap((n) => height(n) ?? []);
  const usual = around.sort((a, b) => a - b)[(around.length - 1) >> 1];
  return binsNear(spans, step, reach)
    .map((bin) => ({ bin, rise: (height(bin) ?? usual) - usual }))
    .sort((a, b) => b.rise - a.rise)
    .find(({ rise }) => rise > least);
}

/** Where one of a chart's lines turns non-finite near the pointer, or else has a spike. */
export function standoutOf(
  lines: Line[],
  place: (value: number) => number,
  pointer: Pointer,
): Standout | undefined {
  const found: [rise: number, Standout][] = [];
  for (const { traces, source, shape } of lines) {
    const [down, up] = EXTREMES[source?.measure ?? "value"];
    const add = ({ first, last, restart }: Trace, bin: number, rise: number, extreme: Extreme) => {
      const asked = source && { run: source.run, id: source.tensor.id, restart, extreme };
      found.push([rise, { first: first[bin], last: last[bin], source: asked }]);
    };
    for (const trace of shape === "stems" ? [] : traces.filter(({ faded }) => !faded)) {
      const onset = onsetNear(trace, (n) => trace.bad[n], pointer);
      if (onset !== undefined) add(trace, onset, Number.MAX_VALUE, "non_finite");
      for (const [values, sign, extreme] of [
        [trace.high, 1, up],
        [trace.low, -1, down],
      ] as const) {
        const height = (n: number) => (values[n] === null ? null : sign * place(values[n]));
        const peak = peakNear(trace, height, SPIKE_HEIGHT, pointer);
        if (peak) add(trace, peak.bin, peak.rise, extreme);
      }
    }
  }
  return found.sort(([a], [b]) => b - a).at(0)?.[1];
}

const URGENT: Mark["kind"][] = [
  "failure",
  "validation",
  "prediction",
  "undone",
  "harmfulSpike",
  "spike",
  "skippedSpike",
];

/** Nothing, if the pointer means just the step that it is on. */
export function aimOf(scene: Scene, pointer: Pointer, standout?: Standout): Aim | undefined {
  const mark = marksAt(scene, pointer).at(0);
  const marked = mark && { first: mark.step, last: mark.step, mark };
  if (mark && URGENT.includes(mark.kind)) return marked;
  return standout ?? marked;
}

/** Asks which step an aim means, and for the values that some tensors have there. */
export function pinpointing({ first, last, source }: Aim, ids: string[] = []): Parameters {
  const tensor = [...new Set([source?.id ?? [], ids].flat())];
  return { first, last, tensor, restart: source?.restart, extreme: source?.extreme };
}

export async function follow(scene: Scene, aim: Aim): Promise<void> {
  if (aim.mark?.failure !== undefined) return openFailure(scene, aim.mark.failure);
  if (!aim.source || aim.first === aim.last) return visit(scene, aim.first);
  report(aim, "busy");
  const address = url("pinpoint", { run: aim.source.run.name, ...pinpointing(aim) });
  // Without an answer, the start of the bin is the best guess. The step's own request tells why.
  const { step } = await get<Pinpoint>(address).catch(() => ({ step: aim.first }));
  visit(scene, step);
  report(aim);
}
