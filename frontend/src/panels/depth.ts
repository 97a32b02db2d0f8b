// Folds the tensors of repeated blocks into one line for each sublayer.
import { FIELD, type Maybe, type StepReply, type Tensor } from "../data/types";
import type { Replicas } from "../format";

const FEWEST_BLOCKS = 4;
export const TOLERANCE = 1e-5; // as for `tb-numerics compare`
const NUMBER = /(?<![#\d])\d+/g; // After a # it counts the calls of one layer.

export interface Point {
  tensor: Tensor;
  depth: number;
  size: Maybe;
  /** It is non-finite, and not expected to be. */
  harmed: boolean;
  /** Its place in the order of execution. */
  order: number;
}

export interface Sublayer {
  /** The tensors' name, with a star for the depth. */
  name: string;
  points: Point[];
  /** The first that is harmed, or else the largest. */
  oddest: Point;
  /** The largest size over the median. */
  factor: number;
}

const largest = (values: Maybe[]) =>
  values[FIELD.max] === null ? null : Math.max(values[FIELD.max] ?? 0, -(values[FIELD.min] ?? 0));

export const MEASURES = [
  {
    name: "Outputs",
    about: "largest absolute value",
    size: largest,
    has: (t: Tensor) => t.phase === "activation",
  },
  {
    name: "Gradients",
    about: "norm",
    size: (values: Maybe[]) => values[FIELD.norm],
    has: (t: Tensor) => t.phase === "gradient",
  },
  {
    name: "Weights",
    about: "norm",
    size: (values: Maybe[]) => values[FIELD.norm],
    has: (t: Tensor) => t.phase === "weight",
  },
];

export type Measure = (typeof MEASURES)[number];

/**
 * The ways to read a depth from a name, the likeliest first: each of its numbers in turn, and then
 * the first with all others ignored, as Keras numbers a block's layers across the whole model.
 */
function readings(name: string): { pattern: string; depth: number }[] {
  const each = [...name.matchAll(NUMBER)].map(({ 0: digits, index }) => ({
    pattern: `${name.slice(0, index)}*${name.slice(index + digits.length)}`,
    depth: Number(digits),
  }));
  return each.length > 1 ? [...each, { ...each[0], pattern: name.replace(NUMBER, "*") }] : each;
}

export interface Folded {
  line: string;
  depth: number;
}

/** By id, for the tensors that belong to repeated blocks. */
export function fold(tensors: Tensor[], replicas: Replicas): Map<string, Folded> {
  const depths = new Map<string, Set<number>>();
  const lineOf = ({ role, replica }: Tensor, pattern: string) =>
    `${role === "backflow" ? "∂ " : ""}${pattern}${replicas ? ` · ${replicas} ${replica}` : ""}`;
  function enter(tensor: Tensor, line: string, depth: number) {
    const family = `${tensor.phase} ${line}`;
    depths.set(family, (depths.get(family) ?? new Set<number>()).add(depth));
    return { family, line, depth };
  }
  const candidates = tensors.map((tensor) =>
    readings(tensor.name).map(({ pattern, depth }) =>
      enter(tensor, lineOf(tensor, pattern), depth),
    ),
  );
  // Keras gives the first layer of a kind no number: dense, dense_1, dense_2.
  const bare = (family: string) => family.replace(/_(\*|\d+)/g, "");
  const headless = new Map(
    candidates.flat().flatMap(({ family, line }) => {
      const own = depths.get(family) as Set<number>;
      const fits = line.includes("_*") && !own.has(0) && own.size >= FEWEST_BLOCKS - 1;
      return fits ? [[bare(family), line] as const] : [];
    }),
  );
  tensors.forEach((tensor, n) => {
    const own = lineOf(tensor, tensor.name);
    const line = headless.get(bare(`${tensor.phase} ${own}`));
    const start = line?.split("_*")[0] ?? "";
    if (line && own.startsWith(start) && !/^_\d/.test(own.slice(start.length))) {
      candidates[n].push(enter(tensor, line, 0));
    }
  });
  const repeats = ({ family }: { family: string }) =>
    (depths.get(family)?.size ?? 0) >= FEWEST_BLOCKS;
  return new Map(
    tensors.flatMap(({ id }, n) => {
      const found = candidates[n].find(repeats);
      return found ? [[id, found] as const] : [];
    }),
  );
}

/** The sublayer in which harm appears first leads, and then those in which one block stands out.
 * With `differences` from another run, by id, those are the sizes, and the first to differ leads. */
export function sublayersOf(
  table: StepReply,
  tensors: Map<string, Tensor>,
  folded: Map<string, Folded>,
  measure: Measure,
  differences?: Map<string, Maybe>,
): Sublayer[] {
  const lines = new Map<string, Point[]>();
  table.ids.forEach((id, order) => {
    const [tensor, place] = [tensors.get(id), folded.get(id)];
    if (!tensor || !place || !measure.has(tensor)) return;
    const state = table.states[order];
    const size = differences ? (differences.get(id) ?? null) : measure.size(table.values[order]);
    const harmed = !differences && (state === "origin" || state === "victim");
    const points = lines.get(place.line) ?? lines.set(place.line, []).get(place.line);
    // With no finite value left, the norm of the finite values is a meaningless 0.
    points?.push({
      tensor,
      depth: place.depth,
      size: harmed && !size ? null : size,
      harmed,
      order,
    });
  });
  const leads = ({ harmed, size }: Point) => (differences ? (size ?? 0) > TOLERANCE : harmed);
  const onset = ({ oddest }: Sublayer) => (leads(oddest) ? oddest.order : table.ids.length);
  // A sublayer that only passes a size on, as dropout does, stays after the one that made it.
  const oddness = ({ factor }: Sublayer) => Math.round(4 * Math.log(factor));
  return [...lines]
    .map(([name, points]) => {
      const bySize = [...points].sort((a, b) => (b.size ?? 0) - (a.size ?? 0));
      const sizes = bySize.flatMap(({ size }) => size || []);
      return {
        name,
        oddest: points.find(leads) ?? bySize[0],
        factor: sizes.length ? sizes[0] / sizes[sizes.length >> 1] : 1,
        points: points.sort((a, b) => a.depth - b.depth),
      };
    })
    .sort((a, b) => onset(a) - onset(b) || oddness(b) - oddness(a));
}
