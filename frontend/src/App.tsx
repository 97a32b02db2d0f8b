import { useEffect } from "preact/hooks";
import { MOST_SHOWN, slotsOf } from "./colours";
import type { Run } from "./data/types";
import { useListing } from "./data/useListing";
import { usePlace } from "./host/place";
import { useDarkMode } from "./host/tensorboard";
import { Activity } from "./panels/Activity";
import { Empty } from "./panels/Empty";
import { RunList } from "./panels/RunList";
import { RunPage } from "./RunPage";

const URGENCY = { failed: 0, warning: 1, healthy: 2 };
const byName = new Intl.Collator("en", { numeric: true }).compare;
const failuresFirst = (a: Run, b: Run) =>
  URGENCY[a.status] - URGENCY[b.status] || byName(a.name, b.name);

export function App() {
  const dark = useDarkMode();
  const [place, go] = usePlace();
  const [listing, reload] = useListing();
  const runs = [...(listing?.runs ?? [])].sort(failuresFirst);
  const named = (name?: string) => runs.find((run) => run.name === name);
  const awaited = place.run !== undefined && !named(place.run);
  const main = awaited ? undefined : (named(place.run) ?? runs.at(0));
  const others = [...new Set(place.compare)].flatMap((name) => named(name) ?? []);
  const shown = main ? [main, ...others.filter((run) => run !== main)].slice(0, MOST_SHOWN) : [];
  const names = (some: Run[]) => some.map((run) => run.name);
  const slots = slotsOf(names(runs), names(shown));

  // Once all runs are known, stay with the one on show, even if another fails later.
  const settled = listing?.loading ? undefined : main?.name;
  useEffect(() => {
    if (settled !== undefined && place.run === undefined) go({ run: settled });
  }, [settled, place.run, go]);

  return (
    <div class="app">
      {runs.length > 0 && <RunList {...{ runs, shown, slots, dark, go }} />}
      <main>
        <Activity loading={listing?.loading} retry={reload} />
        {main && <RunPage runs={shown} {...{ slots, place, go, dark }} />}
        {listing && !listing.loading && !runs.length && <Empty />}
        {listing && !listing.loading && runs.length > 0 && awaited && (
          <p class="notice">
            There is no run <b>{place.run}</b> in this log folder. Pick one from the list.
          </p>
        )}
      </main>
    </div>
  );
}
