// The answer, then the evidence: everything about the runs on show.
import { useEffect, useMemo, useState } from "preact/hooks";
import type { Overview, Range, Series, Siblings, StepReply, Trouble } from "./data/types";
import { useAnswer, useAnswers } from "./data/useAnswers";
import { type Choices, featured, firstToOpen, idsOf, settled } from "./featured";
import { replicasOf } from "./format";
import type { Go, Place } from "./host/place";
import { ByDepth } from "./panels/ByDepth";
import { Charts } from "./panels/Charts";
import { CompareCard } from "./panels/CompareCard";
import { HeatMap } from "./panels/HeatMap";
import { History } from "./panels/History";
import { StepTable } from "./panels/StepTable";
import { Toolbar } from "./panels/Toolbar";
import { VerdictCard } from "./panels/VerdictCard";
import { eventOf, type Picked, type Scene, type Shown, spikesOf } from "./scene";

interface Props {
  picked: Picked[];
  place: Place;
  go: Go;
  imply: Go;
  dark: boolean;
}

/** About one bin for each pixel of a chart, in jumps, so that resizing asks only now and then. */
function useChartWidth(): number {
  const measure = () => Math.min(1200, Math.max(300, 100 * Math.round((innerWidth - 360) / 200)));
  const [width, setWidth] = useState(measure);
  useEffect(() => {
    const resize = () => innerWidth && setWidth(measure());
    addEventListener("resize", resize);
    return () => removeEventListener("resize", resize);
  });
  return width;
}

export function RunPage({ picked, place, imply, dark, ...props }: Props) {
  const { name } = picked[0].run;
  // Attempts and failures are numbered within a run, so to choose one is to choose the run.
  const go: Go = (change) =>
    props.go((change.restart ?? change.failure) === undefined ? change : { run: name, ...change });
  const [choices, setChoices] = useState<Choices>({});
  const width = useChartWidth();

  const { restart, failure } = place;
  const overviews = useAnswers<Overview>(
    "overview",
    picked.map(({ run }, n) => [run, n ? {} : { restart, failure }]),
  );
  const overview = overviews[0].reply;
  const known = picked.flatMap((one, n) => {
    const { reply } = overviews[n];
    return overview && reply ? { ...one, overview: reply } : [];
  });
  const tensors = useMemo(
    () => new Map(overview?.tensors.map((tensor) => [tensor.id, tensor])),
    [overview],
  );

  const whole = spanOf(known.map((one) => one.overview));
  const unasked = overview && firstView(overview, whole, place);
  const zoom = place.zoom === "all" ? undefined : (place.zoom ?? unasked);
  const view = { first: zoom?.[0], last: zoom?.[1] };

  const opened = place.tensor ?? (overview && firstToOpen(overview));
  const common = settled(
    known.map((one) => one.overview),
    choices,
  );
  const ready = known.map((one) => ({ ...one, features: featured(one.overview, common, opened) }));
  const series = useAnswers<{ series: Series[] }>(
    "series",
    ready.map(({ run, features }) => {
      const tensor = idsOf(features);
      return [run, tensor.length ? { ...view, width, tensor } : null];
    }),
  );
  const siblings = useAnswers<Siblings>(
    "siblings",
    ready.map(({ run, training }) => [run, training.runs.length > 1 ? { ...view, width } : null]),
  );
  const troubles = useAnswers<Trouble>(
    "trouble",
    ready.map(({ run, overview }) => [run, { ...view, width, restart: overview.open.restart }]),
  );

  const open = overview?.open;
  const span = open && overview.attempts.at(open.restart)?.span;
  const step = place.step ?? (overview && eventOf(overview))?.step ?? span?.[1] ?? 0;
  const during = (place.step === undefined && open?.failure?.during) || "training";
  const table = useAnswer<StepReply>(
    "step",
    picked[0].run,
    span || during !== "training" ? { step, restart: open?.restart, during } : null,
  );
  const loading = overviews[0].load === "loading" || table.load === "loading";

  // A step that only another attempt has opens that attempt.
  const elsewhere = !loading && table.reply && table.reply.restart !== open?.restart;
  useEffect(() => {
    if (elsewhere) go({ restart: table.reply?.restart, failure: undefined });
  }, [elsewhere]);

  // A link to a step that was chosen must show the same after the job has been started again.
  const chosen = place.step !== undefined || place.failure !== undefined;
  const current = chosen && overviews[0].load === "ready" ? open : undefined;
  const [linked, linkedRun] = [current?.restart, current?.failure ? name : undefined];
  useEffect(() => {
    imply({ run: linkedRun, restart: linked });
    return () => imply({});
  }, [linkedRun, linked]);

  const spikes = useMemo(() => (overview ? spikesOf(overview) : []), [overview]);

  if (!overview) return null;
  const shown = ready.map(
    (one, n): Shown => ({
      ...one,
      replicas: replicasOf(one.overview),
      series: series[n],
      siblings: siblings[n].reply,
      trouble: troubles[n],
    }),
  );
  const scene: Scene = {
    ...{ shown, tensors, whole, view, width, dark, place, go, spikes },
    main: shown[0],
    range: zoom ?? whole,
    step: table.load === "ready" && table.reply ? table.reply.step : step,
  };
  return (
    <>
      <VerdictCard scene={scene} />
      <CompareCard scene={scene} />
      {span && (
        <>
          <Toolbar {...{ scene, loading }} table={table.reply} key={`toolbar ${name}`} />
          <Charts scene={scene} choose={(change) => setChoices({ ...choices, ...change })} />
          <ByDepth {...{ scene, table }} key={`depth ${name}`} />
          <HeatMap scene={scene} key={`heat ${name}`} />
          <History scene={scene} asked={place.tensor} />
        </>
      )}
      {table.reply && <StepTable scene={scene} table={table.reply} key={`table ${name}`} />}
    </>
  );
}

function spanOf(overviews: Overview[]): Range {
  const ends = overviews.flatMap(({ attempts }) => attempts.flatMap(({ span }) => span ?? []));
  return ends.length ? [Math.min(...ends), Math.max(...ends)] : [0, 0];
}

/** The open attempt. Unless that was asked for by name, the steps that it resumed from too. */
function firstView(overview: Overview, whole: Range, place: Place): Range | undefined {
  const { open, attempts } = overview;
  const span = attempts.at(open.restart)?.span;
  if (!span) return undefined;
  const first = place.restart === undefined ? spanOf([overview])[0] : span[0];
  let last = span[1];
  // Once the weights are NaN the rest is more of the same, and would crowd out what led to it.
  if (open.failure?.outcome === "poisoned" && open.failure.during === "training") {
    const { step } = open.failure;
    last = Math.min(last, step + Math.max(10, Math.round((step - first) / 8)));
  }
  return first > whole[0] || last < whole[1] ? [first, last] : undefined;
}
