import { useLayoutEffect, useRef, useState } from "preact/hooks";

const SPARE_ROWS = 6;

/** Which of many equally tall rows to render, in a scrolling box that is `height` tall. */
export function useRows(count: number, rowHeight: number, height: number) {
  const box = useRef<HTMLDivElement>(null);
  const [scrolled, setScrolled] = useState(0);
  const offset = Math.max(0, Math.min(scrolled, count * rowHeight - height));
  // A row that is scrolled away takes the focus with it, and then no key would scroll any further.
  const hadFocus = box.current?.contains(document.activeElement);
  useLayoutEffect(() => {
    if (hadFocus && document.activeElement === document.body) {
      box.current?.focus({ preventScroll: true });
    }
  });
  return {
    box,
    offset,
    start: Math.max(0, Math.floor(offset / rowHeight) - SPARE_ROWS),
    stop: Math.min(count, Math.ceil((offset + height) / rowHeight) + SPARE_ROWS),
    onScroll: () => setScrolled(box.current?.scrollTop ?? 0),
    /** Scrolls a row into view, unless it is there. */
    reveal(row: number): void {
      const element = box.current;
      if (!element || row < 0) return;
      const top = row * rowHeight;
      if (top < element.scrollTop || top + rowHeight > element.scrollTop + height) {
        element.scrollTop = (row - Math.floor(height / rowHeight / 3)) * rowHeight;
      }
    },
  };
}
