// Red is kept for non-finite values. The first few are the furthest apart, and are used first.
// biome-ignore format: a palette
const LIGHT = ["#1a6fd4", "#b8650a", "#12873f", "#d43fb0", "#30343b", "#1fb5c9", "#a3b00a", "#5f1f8f"];
// biome-ignore format: a palette
const DARK = ["#5fa8ff", "#eb9b45", "#45c972", "#ff85d0", "#eceff3", "#3fe3e8", "#e0e04a", "#a66bff"];

export const MOST_SHOWN = LIGHT.length;

export const colour = (slot: number, dark: boolean) => (dark ? DARK : LIGHT)[slot % LIGHT.length];

let slots = new Map<string, number>();

/** A run keeps its slot for as long as it is on show. A newcomer takes the first that is free. */
export function slotsOf(shown: string[]): number[] {
  slots = new Map([...slots].filter(([name]) => shown.includes(name)));
  return shown.map((name) => {
    const taken = [...slots.values()];
    const slot = slots.get(name) ?? LIGHT.findIndex((_, free) => !taken.includes(free));
    slots.set(name, slot);
    return slot;
  });
}

/** A custom property of the current theme, for drawing on a canvas. */
export const themed = (name: string) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
