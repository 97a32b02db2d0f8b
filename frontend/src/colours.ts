// Red is kept for non-finite values, and amber for warnings.
const LIGHT = [
  "#1a6fd4",
  "#0d9373",
  "#8b50d4",
  "#0c93b5",
  "#6b8a12",
  "#5d6b82",
  "#a8700a",
  "#cf4aa0",
];
const DARK = [
  "#6fb1ff",
  "#43d0a8",
  "#c09bff",
  "#55d3f0",
  "#b0d157",
  "#aab6ca",
  "#e0b457",
  "#f78fd0",
];

export const MOST_SHOWN = LIGHT.length;

export const colour = (slot: number, dark: boolean) => (dark ? DARK : LIGHT)[slot % LIGHT.length];

const slots = new Map<string, number>();

/**
 * A run keeps the slot that it got when it was first listed. Only if two shown runs have the same
 * one does the later move, to the next that is free.
 */
export function slotsOf(listed: string[], shown: string[]): number[] {
  for (const name of listed) if (!slots.has(name)) slots.set(name, slots.size % MOST_SHOWN);
  const own = shown.map((name) => slots.get(name) ?? 0);
  const taken = new Set(own);
  return own.map((slot, place) => {
    if (own.indexOf(slot) === place) return slot;
    let free = slot;
    while (taken.has(free) && taken.size < MOST_SHOWN) free = (free + 1) % MOST_SHOWN;
    taken.add(free);
    return free;
  });
}

/** A custom property of the current theme, for drawing on a canvas. */
export const themed = (name: string) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
