import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { colour, MOST_SHOWN } from "../colours";
import { type Listing, STATES, type Training } from "../data/types";
import { count, matcher, stepNumber } from "../format";
import type { Go } from "../host/place";
import { AFRESH, type Picked } from "../scene";
import { ORDERS, shownName } from "../trainings";
import { Filter, rove, StateIcon, Toggle } from "../widgets";

interface Props {
  trainings: Training[];
  listing?: Listing;
  filter: string;
  shown: Picked[];
  dark: boolean;
  go: Go;
}

const hasFailed = ({ state }: Training) => state === "failing" || state === "recovered";

const momentOf = ({ step, epoch }: Training) =>
  epoch === null ? step !== null && stepNumber(step) : `epoch ${stepNumber(epoch)}`;

export function TrainingList({ trainings, listing, filter, shown, dark, go }: Props) {
  const [onlyFailed, setOnlyFailed] = useState(false);
  const [order, setOrder] = useState(0);
  const [focused, setFocused] = useState<string>();
  const list = useRef<HTMLUListElement>(null);
  const matching = useMemo(() => {
    const { test } = matcher(filter);
    return trainings
      .filter(({ name }) => test(shownName(name, listing)))
      .sort(Object.values(ORDERS)[order]);
  }, [trainings, filter, order]);
  const listed = onlyFailed ? matching.filter(hasFailed) : matching;
  const main = shown.at(0)?.training;
  // Only one row is a tab stop. The arrow keys reach the rest, however many there are.
  const stop = listed.find((training) => training === main) ?? listed.at(0);
  const namesOf = (some: Picked[]) => some.map(({ key }) => key);
  const apartFrom = (training: Training) => shown.filter((one) => one.training !== training);

  useEffect(() => {
    list.current?.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
  }, [main?.name]);

  function open(training: Training, place: number): void {
    const followed = { training: training.name, run: undefined };
    if (place > 0) {
      // Opening a training of the comparison swaps the two, and keeps the view.
      const { step, restart, failure } = AFRESH;
      go({ ...followed, compare: namesOf(apartFrom(training)), step, restart, failure });
    } else go({ ...followed, ...AFRESH });
  }

  function toggle(training: Training, place: number): void {
    const compare = namesOf(apartFrom(training)).slice(1);
    go({ compare: place < 0 ? [...compare, training.name] : compare });
  }

  const move = (event: KeyboardEvent) =>
    rove(event, event.target instanceof HTMLInputElement ? "input:enabled" : "button");

  return (
    <nav class="runs" aria-label="Trainings">
      <header>
        <h2>Trainings</h2>
        <button
          type="button"
          class="button tally"
          title="Show only failures"
          aria-pressed={onlyFailed}
          onClick={() => setOnlyFailed(!onlyFailed)}
        >
          {count(matching.filter(hasFailed).length)} of {count(matching.length)} failed
        </button>
      </header>
      <Toggle label="Sort by" options={Object.keys(ORDERS)} chosen={order} onChoose={setOrder} />
      <Filter label="Filter trainings" text={filter} onChange={(filter) => go({ filter })} />
      <ul ref={list} onKeyDown={move}>
        {listed.map((training) => {
          const [name, { state }] = [shownName(training.name, listing), training];
          const place = shown.findIndex((one) => one.training === training);
          const tabIndex = training === stop || name === focused ? 0 : -1;
          return (
            <li
              key={training.name}
              class={place ? "" : "current"}
              onFocusIn={() => setFocused(name)}
            >
              <button
                type="button"
                aria-current={!place}
                title={name}
                tabIndex={tabIndex}
                onClick={() => open(training, place)}
              >
                <StateIcon state={state} />
                <span class="name">{breakable(name)}</span>
                <span class={`step ${state}`} title={training.about}>
                  {momentOf(training)}
                </span>
              </button>
              <input
                type="checkbox"
                aria-label={`Overlay ${name}`}
                title={place ? `Overlay on the charts, up to ${MOST_SHOWN} trainings` : undefined}
                tabIndex={tabIndex}
                style={place < 0 ? undefined : { "--run": colour(shown[place].slot, dark) }}
                checked={place >= 0}
                disabled={place === 0 || (place < 0 && (!main || shown.length >= MOST_SHOWN))}
                onChange={() => toggle(training, place)}
              />
            </li>
          );
        })}
      </ul>
      {!listed.length && <p class="muted">No training matches.</p>}
      <Tally trainings={matching} />
    </nav>
  );
}

/** How many are in each state, which also tells what the icons mean. */
function Tally({ trainings }: { trainings: Training[] }) {
  return (
    <footer>
      {STATES.map((state) => {
        const many = trainings.filter((training) => training.state === state).length;
        return (
          many > 0 && (
            <span key={state}>
              <StateIcon state={state} />
              {count(many)} {state === "warning" ? "warned" : state}
            </span>
          )
        );
      })}
    </footer>
  );
}

/** Lets a long name wrap between its words. */
const breakable = (name: string) => name.split(/(?<=[/_,])/).map((part) => [part, <wbr />]);
