// What every panel needs: the runs on show, the steps in view, and the way to change them.
import type { Overview, Run, Series, Tensor, Trouble } from "./data/types";
import type { Featured } from "./featured";
import type { Go, Range } from "./host/place";

export interface Shown {
  run: Run;
  slot: number;
  overview: Overview;
  tensors: Map<string, Tensor>;
  replicas: boolean;
  features: Featured;
  series: Series[];
  trouble?: Trouble;
}

export interface Scene {
  /** The run whose verdict is shown. It is also the first of `shown`. */
  main: Shown;
  shown: Shown[];
  whole: Range;
  range: Range;
  /** The parameters that ask for the steps in view. */
  view: { first?: number; last?: number };
  width: number;
  step: number;
  dark: boolean;
  go: Go;
}

/** `length` steps about `centre`, kept inside the run.  */
export function around(centre: number, length: number, whole: Range): Range | "all" {
  const size = Math.max(1, Math.round(length));
  if (size > whole[1] - whole[0]) return "all";
  const start = Math.round(centre - (size - 1) / 2);
  const first = Math.max(whole[0], Math.min(start, whole[1] - size + 1));
  return [first, first + size - 1];
}

/** Opens a step, and moves the zoom only if the step is outside it. */
export function visit({ go, range, whole }: Scene, step: number, restart?: number): void {
  const outside = step < range[0] || step > range[1];
  go({ step, restart, ...(outside && { zoom: around(step, range[1] - range[0] + 1, whole) }) });
}
