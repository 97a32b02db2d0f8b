// Numbers and names as they are shown.
import type { Maybe, Tensor } from "./data/types";

export const KINDS = ["NaN", "+Inf", "−Inf"];

export function number(value: Maybe | undefined, digits = 4): string {
  if (value === null || value === undefined) return "–";
  const size = Math.abs(value);
  if (size !== 0 && (size >= 1e6 || size < 1e-3)) return scientific(value, Math.min(digits, 3));
  const rounded = size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits));
  return String(rounded).replace("-", "−");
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

export const steps = (first: number, last: number) =>
  first === last ? `Step ${first}` : `Steps ${first} to ${last}`;

/** Such as "3 NaN, 1 +Inf". For a single value, the kind alone says it all. */
export function nonFinite(counts: Maybe[], single = false): string {
  const named = counts.map(
    (n, kind) => n && `${single && n === 1 ? "" : `${count(n)} `}${KINDS[kind]}`,
  );
  return named.filter(Boolean).join(", ");
}

export function phaseOf(tensor: Tensor): string {
  return tensor.phase ?? "other";
}

/** A tensor's name, with what tells it from others of the same name in its phase. */
export function label(tensor: Tensor, replicas: boolean): string {
  const name = tensor.role === "backflow" ? `∂ ${tensor.name}` : tensor.name;
  return replicas ? `${name} · replica ${tensor.replica}` : name;
}

/** Such as "a, b and 3 more". */
export function some(items: (string | number)[], most: number): string {
  const more = items.length > most ? ` and ${count(items.length - most)} more` : "";
  return items.slice(0, most).join(", ") + more;
}

/** A filter box's text as a test. Text that is no regular expression yet is taken literally. */
export function matcher(text: string): { test: (name: string) => boolean; valid: boolean } {
  try {
    const pattern = new RegExp(text, "i");
    return { test: (name) => pattern.test(name), valid: true };
  } catch {
    return { test: (name) => name.toLowerCase().includes(text.toLowerCase()), valid: false };
  }
}
