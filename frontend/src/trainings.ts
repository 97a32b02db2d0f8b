// Trainings, their runs, and the orders in which they are listed.
import { type Listing, type Run, STATES, type Training } from "./data/types";
import { naturally } from "./format";

export interface Member {
  run: Run;
  training: Training;
  /** The run that speaks for its training goes by the training's name. */
  name: string;
  /** The same, as a link has it. */
  key: string;
}

/** A training at the root is called after the log folder. */
export const shownName = (name: string, listing?: Listing) =>
  (name === "." && listing?.folder) || name;

/** By the name of each run, and of each training that no run is named after. */
export function membersOf(listing?: Listing): Map<string, Member> {
  const runs = new Map(listing?.runs.map((run) => [run.name, run]));
  const members = new Map<string, Member>();
  for (const training of listing?.trainings ?? []) {
    training.runs.forEach((name, place) => {
      const run = runs.get(name) as Run;
      const key = place ? name : training.name;
      const member = { run, training, key, name: shownName(key, listing) };
      members.set(name, member);
      if (!runs.has(key)) members.set(key, member);
    });
  }
  return members;
}

/** The run that speaks for a training now. That changes as its runs appear and fail. */
export const speakerOf = (members: Map<string, Member>, training?: Training) =>
  training && members.get(training.runs[0]);

const byName = (a: Training, b: Training) => naturally(a.name, b.name);

export const ORDERS = {
  Status: (a: Training, b: Training) =>
    STATES.indexOf(a.state) - STATES.indexOf(b.state) || byName(a, b),
  Name: byName,
  Recent: (a: Training, b: Training) => b.updated - a.updated || byName(a, b),
};
