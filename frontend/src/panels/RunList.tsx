import { useEffect, useRef, useState } from "preact/hooks";
import { colour, MOST_SHOWN } from "../colours";
import type { Run } from "../data/types";
import { count, matcher } from "../format";
import type { Go } from "../host/place";
import { Filter, StatusIcon } from "../widgets";

interface Props {
  runs: Run[];
  shown: Run[];
  slots: number[];
  dark: boolean;
  go: Go;
}

const AFRESH = { step: undefined, restart: undefined, zoom: undefined, tensor: undefined };

export function RunList({ runs, shown, slots, dark, go }: Props) {
  const [filter, setFilter] = useState("");
  const [focused, setFocused] = useState<string>();
  const labels = shortNames(runs);
  const list = useRef<HTMLUListElement>(null);
  const { test } = matcher(filter);
  const listed = runs.filter((run) => test(run.name));
  const failed = runs.filter((run) => run.status === "failed").length;
  const names = shown.map((run) => run.name);
  const [main, ...compared] = names;
  // Only one run is a tab stop. The arrow keys reach the rest, however many there are.
  const stop = listed.find((run) => run.name === main) ?? listed.at(0);

  useEffect(() => {
    list.current?.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
  }, [main]);

  function open(name: string): void {
    // Opening a run of the comparison swaps the two, and keeps the view.
    const compare = names.filter((other) => other !== name);
    if (compared.includes(name)) go({ run: name, compare, step: undefined, restart: undefined });
    else if (name !== main) go({ run: name, ...AFRESH });
  }

  function toggle(name: string): void {
    const without = compared.filter((other) => other !== name);
    go({ compare: compared.includes(name) ? without : [...compared, name] });
  }

  function move(event: KeyboardEvent): void {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!by) return;
    const column = event.target instanceof HTMLInputElement ? "input:enabled" : "button";
    const all = [...(list.current?.querySelectorAll<HTMLElement>(column) ?? [])];
    all[all.indexOf(event.target as HTMLElement) + by]?.focus();
    event.preventDefault();
  }

  return (
    <nav class="runs" aria-label="Runs">
      <header>
        <h2>Runs</h2>
        <span class="muted">
          {failed
            ? `${count(failed)} of ${count(runs.length)} failed`
            : `none of ${count(runs.length)} failed`}
        </span>
      </header>
      <Filter label="Filter runs" text={filter} onChange={setFilter} />
      <ul ref={list} onKeyDown={move}>
        {listed.map((run) => {
          const { name } = run;
          const place = names.indexOf(name);
          const tabIndex = run === stop || name === focused ? 0 : -1;
          return (
            <li
              key={name}
              class={name === main ? "current" : ""}
              onFocusIn={() => setFocused(name)}
            >
              <button
                type="button"
                aria-current={name === main}
                title={name}
                tabIndex={tabIndex}
                onClick={() => open(name)}
              >
                <StatusIcon status={run.status} />
                <span class="name">{breakable(labels.get(name))}</span>
                <span class={`step ${run.status}`}>{run.step}</span>
              </button>
              <input
                type="checkbox"
                aria-label={`Overlay ${name}`}
                title={place ? `Overlay on the charts, up to ${MOST_SHOWN} runs` : undefined}
                tabIndex={tabIndex}
                style={place < 0 ? undefined : { "--run": colour(slots[place], dark) }}
                checked={place >= 0}
                disabled={place === 0 || (place < 0 && (!main || names.length >= MOST_SHOWN))}
                onChange={() => toggle(name)}
              />
            </li>
          );
        })}
      </ul>
      {!listed.length && <p class="muted">No run matches.</p>}
    </nav>
  );
}

/** The folder that recorders add says nothing, unless other runs lie beside it. */
function shortNames(runs: Run[]): Map<string, string> {
  const others = runs.filter(({ name }) => !name.endsWith("/numerics"));
  const crowded = new Set(others.flatMap(({ name }) => [name, name.replace(/\/[^/]*$/, "")]));
  return new Map(
    runs.map(({ name }) => {
      const folder = name.replace(/\/numerics$/, "");
      return [name, crowded.has(folder) ? name : folder];
    }),
  );
}

/** Lets a long name wrap between its words. */
const breakable = (name = "") => name.split(/(?<=[/_])/).map((part) => [part, <wbr />]);
