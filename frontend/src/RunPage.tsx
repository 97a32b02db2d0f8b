// The answer, then the evidence: everything about the runs on show.
import { useEffect, useMemo, useState } from "preact/hooks";
import type { Overview, Run, Series, StepReply, Trouble } from "./data/types";
import { useReplies, useReply } from "./data/useReplies";
import { type Choices, featured, idsOf, originOf } from "./featured";
import type { Go, Place, Range } from "./host/place";
import { Charts } from "./panels/Charts";
import { HeatMap } from "./panels/HeatMap";
import { History } from "./panels/History";
import { StepTable } from "./panels/StepTable";
import { Toolbar } from "./panels/Toolbar";
import { VerdictCard } from "./panels/VerdictCard";
import type { Scene, Shown } from "./scene";

interface Props {
  runs: Run[];
  slots: number[];
  place: Place;
  go: Go;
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

export function RunPage({ runs, slots, place, go, dark }: Props) {
  const [choices, setChoices] = useState<Choices>({});
  const width = useChartWidth();

  const overviews = useReplies<Overview>(
    "overview",
    runs.map((run) => [run, {}]),
  );
  const indexes = useMemo(
    () =>
      new Map([...overviews].map(([name, o]) => [name, new Map(o.tensors.map((t) => [t.id, t]))])),
    [overviews],
  );
  const overview = overviews.get(runs[0].name);
  const { failure, warnings, last_step } = overview?.verdict ?? {};
  const step = place.step ?? failure?.step ?? warnings?.at(0)?.step ?? last_step ?? 0;
  const unasked = overview && runs.length === 1 ? upToPoisoning(overview) : undefined;
  const zoom = place.zoom === "all" ? undefined : (place.zoom ?? unasked);
  const view = { first: zoom?.[0], last: zoom?.[1] };
  const opened = place.tensor ?? (overview && firstToOpen(overview));

  const ready = runs.flatMap((run, n) => {
    const overview = overviews.get(run.name);
    if (!overview?.attempts.length) return [];
    return { run, slot: slots[n], overview, features: featured(overview, choices, opened) };
  });
  const series = useReplies<{ series: Series[] }>(
    "series",
    ready
      .filter(({ features }) => idsOf(features).length)
      .map(({ run, features }) => [run, { ...view, width, tensor: idsOf(features) }]),
  );
  const troubles = useReplies<Trouble>(
    "trouble",
    ready.map(({ run }) => [run, { ...view, width }]),
  );
  const table = useReply<StepReply>(
    "step",
    runs[0],
    overview?.attempts.length ? { step, restart: place.restart } : null,
  );

  if (!overview) return null;
  if (!overview.attempts.length) return <VerdictCard overview={overview} />;

  const shown: Shown[] = ready.map((one) => ({
    ...one,
    tensors: indexes.get(one.run.name) ?? new Map(),
    replicas: one.overview.tensors.some((tensor) => tensor.replica > 0),
    series: series.get(one.run.name)?.series ?? [],
    trouble: troubles.get(one.run.name),
  }));
  const spans = shown.flatMap((one) => one.overview.attempts).flat();
  const whole: Range = [Math.min(...spans), Math.max(...spans)];
  const scene: Scene = {
    ...{ shown, whole, view, width, dark, go },
    main: shown[0],
    range: zoom ?? whole,
    step: table?.step ?? step,
  };
  return (
    <>
      <VerdictCard overview={overview} scene={scene} />
      <Toolbar scene={scene} table={table} />
      <Charts scene={scene} choose={(change) => setChoices({ ...choices, ...change })} />
      <HeatMap scene={scene} key={`heat ${runs[0].name}`} />
      <History scene={scene} asked={place.tensor} />
      {table && <StepTable scene={scene} table={table} key={`table ${runs[0].name}`} />}
    </>
  );
}

/** Once the weights are NaN the rest is more of the same, and would crowd out what led to it. */
function upToPoisoning({ verdict: { failure }, attempts }: Overview): Range | undefined {
  if (failure?.outcome !== "poisoned" || attempts.length > 1) return undefined;
  const [first, last] = attempts[0];
  const end = failure.step + Math.max(10, Math.round((failure.step - first) / 8));
  return end < last ? [first, end] : undefined;
}

/** The tensor that the verdict speaks of. The loss has its own chart already. */
function firstToOpen(overview: Overview): string | undefined {
  const warned = overview.verdict.warnings.at(0)?.tensor;
  const tensor = originOf(overview) ?? overview.tensors.find((t) => t.name === warned);
  const charted = idsOf(featured(overview, {}));
  if (!charted.length) return (tensor ?? overview.tensors.at(0))?.id;
  return tensor && !charted.includes(tensor.id) ? tensor.id : undefined;
}
