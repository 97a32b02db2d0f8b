// Which requests are under way, and which have failed, for the bar at the top of the tab.
import { useEffect, useState } from "preact/hooks";

const states = new Map<object, "busy" | Error>();
const listeners = new Set<() => void>();

export function report(owner: object, state?: "busy" | Error): void {
  if (state) states.set(owner, state);
  else states.delete(owner);
  for (const listener of listeners) listener();
}

export function useActivity(): { busy: boolean; error?: Error } {
  const [, setCount] = useState(0);
  useEffect(() => {
    const listener = () => setCount((count) => count + 1);
    listeners.add(listener);
    listener();
    return () => void listeners.delete(listener);
  }, []);
  const all = [...states.values()];
  return { busy: all.includes("busy"), error: all.find((state) => state !== "busy") };
}
