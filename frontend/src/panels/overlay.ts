// Gives each line of a chart a look and a name of its own, over one run or several.
import { colour, MOST_SHOWN } from "../colours";
import type { Siblings, Tensor } from "../data/types";
import { label } from "../format";
import { type Line, type Measure, tracesOf } from "../plot/lines";
import type { Scene, Shown } from "../scene";

export interface Wanted {
  tensor?: Tensor;
  measure: Measure;
  name?: string;
  dash?: number[];
  /** For the curve of a sibling run. */
  sibling?: Siblings["curves"][number];
}

// biome-ignore format: a list of patterns
const DASHES = [[], [5, 3], [1.5, 2.5], [8, 3, 2, 3], [3, 5], [10, 4], [2, 7], [12, 2, 2, 2, 2, 2]];

/** Colour tells runs apart. With only one run, it is free to tell that run's lines apart. */
export function overlay(scene: Scene, wanted: (shown: Shown) => Wanted[]): Line[] {
  const several = scene.shown.length > 1;
  return scene.shown.flatMap((shown) => {
    const { run, overview, series } = shown;
    let strokes = 0;
    return wanted(shown).flatMap(({ tensor, measure, name, dash, sibling }): Line[] => {
      if (!tensor) return [];
      const band = measure === "range";
      const turn = band ? 0 : strokes++;
      const own = name ?? label(tensor, shown.replicas);
      const pattern = several ? turn : Math.floor(turn / MOST_SHOWN);
      const all = sibling?.series ?? series.reply?.series ?? [];
      return [
        {
          key: [run.name, sibling?.run, tensor.id, measure].join("\n"),
          label: several ? `${shown.name}: ${own}` : own,
          colour: colour(shown.slot + (several ? 0 : turn), scene.dark),
          dash: dash ?? DASHES[pattern % DASHES.length],
          shape: band ? "band" : undefined,
          sampled: overview.sampled && !sibling,
          layer: band ? -1 : turn,
          traces: tracesOf(all, tensor, measure, overview.open.restart),
          source: sibling ? undefined : { run, tensor, measure },
        },
      ];
    });
  });
}

/** The plainest view of a tensor that may be a scalar. */
export const asValue = (tensor: Tensor): Wanted => ({ tensor, measure: "value" });

/** A word for each run on show that has no line, as it lacks the tensor. */
export const lacking = ({ shown }: Scene, which: "logits" | "gradients" | "opened", of: Tensor) =>
  shown.filter(({ features }) => !features[which]).map(({ name }) => `${name} has no ${of.name}.`);
