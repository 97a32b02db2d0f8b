// Trainings, their runs, and the orders in which they are listed.
import { type Listing, type Run, STATES, type Training } from "./data/types";

export interface Member {
  run: Run;
  training: Training;
  /** The run that speaks for its training goes by the training's name. */
  name: string;
}

/** By the name of each run, and of each training that no run is named after. */
export function membersOf(listing?: Listing): Map<string, Member> {
  const runs = new Map(listing?.runs.map((run) => [run.name, run]));
  const members = new Map<string, Member>();
  for (const training of listing?.trainings ?? []) {
    training.runs.forEach((name, place) => {
      const run = runs.get(name) as Run;
      const member = { run, training, name: place ? name : training.name };
      members.set(name, member);
      if (!runs.has(member.name)) members.set(member.name, member);
    });
  }
  return members;
}

const NUMBER = /(\d+(?:\.\d+)?(?:e[-+]?\d{1,3}(?!\d))?)/;
const alphabet = new Intl.Collator("en").compare;

/** Numbers go by their value: 1e-4, 0.001, 0.01, 2, 10. */
function byName({ name: a }: Training, { name: b }: Training): number {
  const [ours, theirs] = [a.split(NUMBER), b.split(NUMBER)];
  for (let n = 0; n < Math.min(ours.length, theirs.length); n++) {
    const order = n % 2 ? Number(ours[n]) - Number(theirs[n]) : alphabet(ours[n], theirs[n]);
    if (order) return order;
  }
  return ours.length - theirs.length || alphabet(a, b);
}

export const ORDERS = {
  Status: (a: Training, b: Training) =>
    STATES.indexOf(a.state) - STATES.indexOf(b.state) || byName(a, b),
  Name: byName,
  Recent: (a: Training, b: Training) => b.updated - a.updated || byName(a, b),
};
