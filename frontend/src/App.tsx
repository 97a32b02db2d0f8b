import { useEffect, useMemo } from "preact/hooks";
import { MOST_SHOWN, slotsOf } from "./colours";
import { useListing } from "./data/useListing";
import { usePlace } from "./host/place";
import { useDarkMode } from "./host/tensorboard";
import { Activity } from "./panels/Activity";
import { Empty } from "./panels/Empty";
import { TrainingList } from "./panels/TrainingList";
import { RunPage } from "./RunPage";
import { membersOf, ORDERS, speakerOf } from "./trainings";

export function App() {
  const dark = useDarkMode();
  const [place, go, imply] = usePlace();
  const [listing, reload] = useListing();
  const trainings = useMemo(() => [...(listing?.trainings ?? [])].sort(ORDERS.Status), [listing]);
  const members = useMemo(() => membersOf(listing), [listing]);
  // A trainer's own log is a training of its own until our record appears beside it.
  const following = (name?: string) =>
    speakerOf(
      members,
      trainings.find((training) => name === undefined || training.name === name) ??
        trainings.find(({ runs }) => runs.some((run) => `${run}/`.startsWith(`${name}/`))),
    );
  const main = place.run === undefined ? following(place.training) : members.get(place.run);
  const others = (place.compare ?? []).flatMap(
    (name) => (members.get(name)?.key === name ? members.get(name) : following(name)) ?? [],
  );
  const chosen = main ? [...new Set([main, ...others])].slice(0, MOST_SHOWN) : [];
  const slots = slotsOf(chosen.map(({ run }) => run.name));
  const shown = chosen.map((member, n) => ({ ...member, slot: slots[n] }));

  // Once all runs are known, stay with the training on show, even if another fails later.
  const loaded = listing && !listing.loading;
  const settled = loaded && place.run === undefined ? main?.training.name : undefined;
  useEffect(() => {
    if (settled !== undefined && place.training === undefined) go({ training: settled });
  }, [settled, place.training, go]);

  return (
    <div class="app">
      {trainings.length > 0 && (
        <TrainingList {...{ trainings, listing, shown, dark, go }} filter={place.filter ?? ""} />
      )}
      <main>
        <Activity loading={listing?.loading} retry={reload} />
        {main && <RunPage picked={shown} {...{ place, go, imply, dark }} />}
        {loaded && !trainings.length && <Empty logdir={listing.logdir} />}
        {loaded && trainings.length > 0 && !main && (
          <p class="notice">
            There is no run <b>{place.run ?? place.training}</b> in this log folder. Pick one from
            the list.
          </p>
        )}
      </main>
    </div>
  );
}
