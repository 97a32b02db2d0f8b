// Gives each line of a chart a look and a name of its own, over one run or several.
import { colour } from "../colours";
import type { Tensor } from "../data/types";
import { label } from "../format";
import { type Line, type Measure, tracesOf } from "../plot/lines";
import type { Scene, Shown } from "../scene";

export interface Wanted {
  tensor?: Tensor;
  measure: Measure;
  name?: string;
  dash?: number[];
}

const DASHES = [[], [5, 3], [1.5, 2.5], [8, 3, 2, 3], [3, 5], [10, 4]];

export const shortName = ({ run }: Shown) => run.name.replace(/\/numerics$/, "");

/** Colour tells runs apart. With only one run, it is free to tell that run's lines apart. */
export function overlay(scene: Scene, wanted: (shown: Shown) => Wanted[]): Line[] {
  const several = scene.shown.length > 1;
  return scene.shown.flatMap((shown) => {
    let strokes = 0;
    return wanted(shown).flatMap(({ tensor, measure, name, dash }): Line[] => {
      if (!tensor) return [];
      const band = measure === "range";
      const turn = band ? 0 : strokes++;
      const own = name ?? label(tensor, shown.replicas);
      return [
        {
          label: several ? `${shortName(shown)}: ${own}` : own,
          colour: colour(shown.slot + (several ? 0 : turn), scene.dark),
          dash: dash ?? (several ? DASHES[turn % DASHES.length] : undefined),
          shape: band ? "band" : undefined,
          layer: band ? -1 : turn,
          traces: tracesOf(shown.series, tensor, measure),
        },
      ];
    });
  });
}

/** The plainest view of a tensor that may be a scalar. */
export const asValue = (tensor: Tensor): Wanted => ({ tensor, measure: "value" });
