// Numbers and names as they are shown.
import type { Maybe, Overview, Tensor } from "./data/types";

export const KINDS = ["NaN", "+Inf", "−Inf"];

export function number(value: Maybe | undefined, digits = 4): string {
  if (value === null || value === undefined) return "–";
  const size = Math.abs(value);
  if (size !== 0 && (size >= 1e6 || size < 1e-3)) return scientific(value, Math.min(digits, 3));
  const rounded = size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits));
  return rounded.toLocaleString("en-US", { maximumSignificantDigits: 15 }).replace("-", "−");
}

export const scientific = (value: number, digits = 3) =>
  value
    .toExponential(digits - 1)
    .replace(/\.?0*e\+?/, "e")
    .replaceAll("-", "−");

export const px = (length: number) => `${length}px`;

export const count = (value: number) => value.toLocaleString("en-US");

export const plural = (value: number, noun: string) =>
  `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** Never rounds "some" to none, or "nearly all" to all. */
export function percent(share: number): string {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share < 1 && share > 0.999) return ">99.9%";
  return `${Number((100 * share).toFixed(1))}%`;
}

/** Four digits are read at a glance, and a step is often typed again. */
export const stepNumber = (step: number) => (Math.abs(step) < 10_000 ? String(step) : count(step));

/** The same for the steps in a phrase, such as "at step 63". */
export const withStepNumbers = (text: string) =>
  text.replace(/(?<=\bstep )\d+/gi, (digits) => stepNumber(Number(digits)));

export const steps = (first: number, last: number) =>
  first === last
    ? `Step ${stepNumber(first)}`
    : `Steps ${stepNumber(first)} to ${stepNumber(last)}`;

/** As `steps`, but in the trainer's own numbers where a log counts epochs. */
export function moments({ first_epoch }: Overview, first: number, last = first): string {
  if (first_epoch === null) return steps(first, last);
  return steps(first + first_epoch, last + first_epoch).replace("Step", "Epoch");
}

/** Such as "3 NaN, 1 +Inf". For a single value, the kind alone says it all. */
export function nonFinite(counts: Maybe[], single = false): string {
  const named = counts.map(
    (n, kind) => n && `${single && n < 2 ? "" : `${amount(n)} `}${KINDS[kind]}`,
  );
  return named.filter(Boolean).join(", ");
}

/** A count with a fraction is a lower bound: such values were seen, and not counted. */
export function amount(n: number): string {
  if (Number.isInteger(n)) return count(n);
  return n < 2 ? "some" : `at least ${count(Math.floor(n))}`;
}

export function phaseOf(tensor: Tensor): string {
  return tensor.phase ?? "other";
}

/** What a run's replicas are called, if it has several. */
export type Replicas = false | "rank" | "replica";

export function replicasOf({ tensors }: Overview): Replicas {
  if (!tensors.some(({ replica }) => replica > 0)) return false;
  return tensors.every(({ replica, worker }) => replica === worker) ? "rank" : "replica";
}

/** A tensor's name, with what tells it from others of the same name in its phase. */
export function label(tensor: Tensor, replicas: Replicas): string {
  const name = (tensor.role === "backflow" ? "∂ " : "") + (tensor.called ?? tensor.name);
  return replicas ? `${name} · ${replicas} ${tensor.replica}` : name;
}

/** Such as "a, b and 3 more". */
export function some(items: (string | number)[], most: number): string {
  const more = items.length > most ? ` and ${count(items.length - most)} more` : "";
  return items.slice(0, most).join(", ") + more;
}

const NUMBER = /(\d+(?:\.\d+)?(?:e[-+]?\d{1,3}(?!\d))?)/;
const alphabet = new Intl.Collator("en").compare;

/** Numbers in names go by their value: 1e-4, 0.001, 0.01, 2, 10. */
export function naturally(a: string, b: string): number {
  const [ours, theirs] = [a.split(NUMBER), b.split(NUMBER)];
  for (let n = 0; n < Math.min(ours.length, theirs.length); n++) {
    const order = n % 2 ? Number(ours[n]) - Number(theirs[n]) : alphabet(ours[n], theirs[n]);
    if (order) return order;
  }
  return ours.length - theirs.length || alphabet(a, b);
}

/** A filter box's text as a test. It matches as it is written, and as a regular expression. */
export function matcher(text: string): { test: (...names: string[]) => boolean; valid: boolean } {
  let pattern: RegExp | undefined;
  try {
    pattern = new RegExp(text, "i");
  } catch {}
  const matches = (name: string) =>
    name.toLowerCase().includes(text.toLowerCase()) || !!pattern?.test(name);
  return { test: (...names) => names.some(matches), valid: !!pattern };
}
