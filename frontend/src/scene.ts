// What every panel needs: the runs on show, the steps in view, and the ways to change them.
import type { Overview, Range, Series, Siblings, Spike, Tensor, Trouble } from "./data/types";
import type { Answer } from "./data/useAnswers";
import type { Featured } from "./featured";
import type { Replicas } from "./format";
import type { Go, Place } from "./host/place";
import type { Member } from "./trainings";

export interface Picked extends Member {
  slot: number;
}

export interface Shown extends Picked {
  overview: Overview;
  replicas: Replicas;
  features: Featured;
  series: Answer<{ series: Series[] }>;
  siblings?: Siblings;
  trouble: Answer<Trouble>;
}

export interface Scene {
  /** The run whose verdict is shown. It is also the first of `shown`. */
  main: Shown;
  shown: Shown[];
  /** Those of `main`, by their ids. */
  tensors: Map<string, Tensor>;
  whole: Range;
  range: Range;
  /** The parameters that ask for the steps in view. */
  view: { first?: number; last?: number };
  width: number;
  step: number;
  dark: boolean;
  place: Place;
  go: Go;
  /** All of the open attempt's, in order. */
  spikes: Spike[];
}

/** Leaves it to the tab what to show of a run. */
export const AFRESH: Place = {
  step: undefined,
  restart: undefined,
  failure: undefined,
  zoom: undefined,
  tensor: undefined,
};

export function spikesOf({ open }: Overview): Spike[] {
  const reason = "Only the first 100 spikes of an attempt are explained.";
  const more = open.more_spikes.map(
    ([step, last_step, skipped]): Spike => ({
      step,
      last_step,
      skipped,
      harm: null,
      reason,
      data: [],
    }),
  );
  return [...open.spike_list, ...more].sort((a, b) => a.step - b.step);
}

/** The spike that a step is part of. */
export const spikeAt = ({ spikes }: Scene, at: number) =>
  spikes.find(({ step, last_step }) => step <= at && at <= last_step);

/** What the page opens on: the failure, a spike that left harm, or the weightiest warning. */
export const eventOf = ({ open }: Overview) =>
  open.failure ?? open.spike_list.find(({ harm }) => harm) ?? open.warnings.at(0);

/** Asks about the open attempt against another run, anew whenever that has changed. */
export const against = ({ main }: Scene, { run }: Shown) => ({
  other: run.name,
  stamp: run.stamp,
  restart: main.overview.open.restart,
});

/** For a card that shows only the open run, while others are overlaid. */
export const owner = ({ main, shown }: Scene) => (shown.length > 1 ? `${main.name}: ` : "");

const LEAD_UP = 100;
const AFTERMATH = 10;

/** `length` steps about `centre`, kept inside the run.  */
export function around(centre: number, length: number, whole: Range): Range | "all" {
  const size = Math.max(1, Math.round(length));
  if (size > whole[1] - whole[0]) return "all";
  const start = Math.round(centre - (size - 1) / 2);
  const first = Math.max(whole[0], Math.min(start, whole[1] - size + 1));
  return [first, first + size - 1];
}

/** From the last warning before a step, if that is near enough to leave single steps visible. */
export function leadUp({ main, whole }: Scene, to: number): Range {
  const warned = main.overview.open.warnings
    .filter(({ step }) => step < to && step >= to - 4 * LEAD_UP)
    .at(-1);
  const first = Math.min(to - LEAD_UP, (warned?.step ?? to) - AFTERMATH);
  return [
    Math.min(to, Math.max(whole[0], first)),
    Math.max(to, Math.min(whole[1], to + AFTERMATH)),
  ];
}

/** Moves the zoom only if a step is outside it. */
function reaching({ range, whole }: Scene, step: number): Place {
  const outside = step < range[0] || step > range[1];
  return outside ? { zoom: around(step, range[1] - range[0] + 1, whole) } : {};
}

/** Opens a step, of the open attempt unless another is given. */
export function visit(scene: Scene, step: number, restart?: number): void {
  const other = restart !== undefined && restart !== scene.main.overview.open.restart;
  scene.go({ step, ...reaching(scene, step), ...(other && { restart, failure: undefined }) });
}

/** Opens one of `Overview.failures`, with its attempt and its step. */
export function openFailure(scene: Scene, failure: number): void {
  const { step, restart } = scene.main.overview.failures[failure];
  const other = restart !== scene.main.overview.open.restart;
  scene.go({ failure, step: undefined, ...reaching(scene, step), ...(other && { restart }) });
}
