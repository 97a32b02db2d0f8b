import { useEffect, useMemo } from "preact/hooks";
import { MOST_SHOWN, slotsOf } from "./colours";
import { useListing } from "./data/useListing";
import { usePlace } from "./host/place";
import { useDarkMode } from "./host/tensorboard";
import { Activity } from "./panels/Activity";
import { Empty } from "./panels/Empty";
import { TrainingList } from "./panels/TrainingList";
import { RunPage } from "./RunPage";
import { membersOf, ORDERS } from "./trainings";

export function App() {
  const dark = useDarkMode();
  const [place, go] = usePlace();
  const [listing, reload] = useListing();
  const trainings = useMemo(() => [...(listing?.trainings ?? [])].sort(ORDERS.Status), [listing]);
  const members = useMemo(() => membersOf(listing), [listing]);
  const main = members.get(place.run ?? trainings.at(0)?.runs[0] ?? "");
  const others = (place.compare ?? []).flatMap((name) => members.get(name) ?? []);
  const chosen = main ? [...new Set([main, ...others])].slice(0, MOST_SHOWN) : [];
  const slots = slotsOf(chosen.map(({ run }) => run.name));
  const shown = chosen.map((member, n) => ({ ...member, slot: slots[n] }));

  // Once all runs are known, stay with the one on show, even if another fails later.
  const loaded = listing && !listing.loading;
  const settled = loaded ? main?.run.name : undefined;
  useEffect(() => {
    if (settled !== undefined && place.run === undefined) go({ run: settled });
  }, [settled, place.run, go]);

  return (
    <div class="app">
      {trainings.length > 0 && <TrainingList {...{ trainings, shown, dark, go }} />}
      <main>
        <Activity loading={listing?.loading} retry={reload} />
        {main && <RunPage picked={shown} {...{ place, go, dark }} />}
        {loaded && !trainings.length && <Empty logdir={listing.logdir} />}
        {loaded && trainings.length > 0 && !main && (
          <p class="notice">
            There is no run <b>{place.run}</b> in this log folder. Pick one from the list.
          </p>
        )}
      </main>
    </div>
  );
}
