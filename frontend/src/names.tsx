// Long names, cut so that they keep what tells them from their neighbours.
import { useLayoutEffect, useRef, useState } from "preact/hooks";

export type Cutter = (name: string, fits: (text: string) => boolean) => string;

const wordsOf = (name: string) => name.split(/(?<=[/_.:, ])/);
const without = (words: string[], place: number) =>
  words.map((word, n) => (n === place ? "\0" : word)).join("");

/** Leaves out the words that say the least about which of `names` this one is, until it fits. */
export function cutter(names: string[]): Cutter {
  const alike = new Map<string, number>(); // by a name with one word blanked
  const sequels = new Map<string, Set<string>>(); // the words that follow a beginning

  // Most names fit, so the others are looked at only once one does not.
  function survey(): void {
    for (const words of [...new Set(names)].map(wordsOf)) {
      words.forEach((word, n) => {
        const [blanked, start] = [without(words, n), words.slice(0, n).join("")];
        alike.set(blanked, (alike.get(blanked) ?? 0) + 1);
        sequels.set(start, (sequels.get(start) ?? new Set<string>()).add(word));
      });
    }
  }

  return (name, fits) => {
    if (fits(name)) return name;
    if (!alike.size) survey();
    const words = wordsOf(name);
    const worth = words.map((_, n) => {
      const onlyDifference = (alike.get(without(words, n)) ?? 0) > 1;
      const branches = (sequels.get(words.slice(0, n).join(""))?.size ?? 0) > 1;
      const numbered = /\d/.test(words[n]); // It says which block this is.
      return (
        8 * +(numbered && branches) +
        4 * +onlyDifference +
        2 * +branches +
        +(n === words.length - 1)
      );
    });
    const leastFirst = [...words.keys()].sort((a, b) => worth[a] - worth[b]);
    let text = name;
    for (const place of leastFirst.slice(0, -1)) {
      words[place] = "…";
      text = words.join("").replace(/…+/g, "…");
      if (fits(text)) break;
    }
    return text;
  };
}

const ruler = document.createElement("canvas").getContext("2d") as CanvasRenderingContext2D;

/** A name on one line, in as much of its parent's width as it needs or can get. */
export function Name({ text, cut }: { text: string; cut: Cutter }) {
  const element = useRef<HTMLSpanElement>(null);
  const [short, setShort] = useState(text);
  useLayoutEffect(() => {
    const span = element.current as HTMLSpanElement;
    const observer = new ResizeObserver(([{ contentRect }]) => {
      const { fontWeight, fontSize, fontFamily } = getComputedStyle(span);
      ruler.font = `${fontWeight} ${fontSize} ${fontFamily}`;
      setShort(cut(text, (one) => ruler.measureText(one).width <= contentRect.width + 0.5));
    });
    observer.observe(span);
    return () => observer.disconnect();
  }, [text, cut]);
  // The whole name, unseen, sets the width. So cutting never changes the room that there is.
  return (
    <span class="cut" ref={element} data-whole={text}>
      <span>
        <bdi>{short}</bdi>
      </span>
    </span>
  );
}
