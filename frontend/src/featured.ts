// Which of a run's tensors get a chart without being asked for.
import type { Overview, Tensor } from "./data/types";

const MOST_LINES = 8; // there are no more colours

/** The ids of the tensors in the charts that have a picker. */
export interface Choices {
  logits?: string;
  gradients?: string;
}

export interface Featured {
  losses: Tensor[];
  accuracy: Tensor[];
  lossScale: Tensor[];
  logits?: Tensor;
  gradients?: Tensor;
  clipped?: Tensor;
  thresholds: Tensor[];
  opened?: Tensor;
}

/** The tensors that each chart is for. */
export const BELONGS = {
  losses: (t: Tensor) => t.phase === "loss",
  accuracy: (t: Tensor) => t.role === "accuracy",
  lossScale: (t: Tensor) => t.role === "loss_scale",
  logits: (t: Tensor) => t.role === "logits" || t.role === "attention",
  gradients: (t: Tensor) => t.phase === "gradient" && t.role === "total",
};

export function originOf({ open: { failure }, tensors }: Overview): Tensor | undefined {
  return tensors.find(
    (t) => t.name === failure?.tensor && t.phase === failure.phase && t.replica === failure.replica,
  );
}

/** Those that the verdict speaks of come first, then those that the failure harmed. */
function byMerit(overview: Overview, some: Tensor[]): Tensor[] {
  const { failure, warnings, harmed } = overview.open;
  const [origin, hit] = [originOf(overview), new Set(harmed)];
  const warned = overview.tensors.filter((t) => warnings.some(({ tensor }) => tensor === t.name));
  const kin = (t: Tensor, other?: Tensor) => t === other || (!!t.group && t.group === other?.group);
  const merits = (t: Tensor) => [
    t === origin,
    kin(t, origin),
    hit.has(t.id),
    warned.includes(t),
    warned.some((other) => kin(t, other)),
    t.role !== "attention" && t.group !== "batch_gradients",
    t.replica === (failure?.replica ?? 0),
  ];
  const scores = new Map(some.map((t) => [t, merits(t).reduce((sum, has) => 2 * sum + +has, 0)]));
  return [...some].sort((a, b) => (scores.get(b) ?? 0) - (scores.get(a) ?? 0));
}

/** What all the runs on show are to chart. The first that has such tensors decides. */
export function settled(overviews: Overview[], choices: Choices): Choices {
  function settle(chart: keyof Choices): string | undefined {
    const owner = overviews.find(({ tensors }) => tensors.some(BELONGS[chart]));
    const all = owner ? byMerit(owner, owner.tensors.filter(BELONGS[chart])) : [];
    return (all.find(({ id }) => id === choices[chart]) ?? all.at(0))?.id;
  }
  return { logits: settle("logits"), gradients: settle("gradients") };
}

export function featured(overview: Overview, choices: Choices, opened?: string): Featured {
  const { tensors } = overview;
  const origin = originOf(overview);
  const withId = (id?: string | null) => tensors.find((t) => t.id === id);
  function lines(wanted: (t: Tensor) => boolean): Tensor[] {
    const all = tensors.filter(wanted);
    // Epochs are steps of another kind, and would be squeezed against the left edge.
    const fine = all.filter((t) => t === origin || !t.traits.includes("epoch"));
    return byMerit(overview, fine.length ? fine : all).slice(0, MOST_LINES);
  }
  const gradients = withId(choices.gradients);
  return {
    losses: lines(BELONGS.losses),
    accuracy: lines(BELONGS.accuracy),
    lossScale: lines(BELONGS.lossScale),
    logits: withId(choices.logits),
    gradients,
    clipped: withId(gradients?.clipped),
    thresholds: lines(
      (t) =>
        t.role === "threshold" &&
        !t.part &&
        t.group === gradients?.group &&
        t.replica === gradients.replica,
    ),
    opened: withId(opened),
  };
}

export function idsOf(features: Featured): string[] {
  const tensors: Tensor[] = Object.values(features).flatMap((some) => some ?? []);
  return [...new Set(tensors.map(({ id }) => id))];
}

/** The tensor that the verdict speaks of, unless it has a chart already. */
export function firstToOpen(overview: Overview): string | undefined {
  const warned = overview.open.warnings.at(0)?.tensor;
  const tensor = originOf(overview) ?? overview.tensors.find((t) => t.name === warned);
  const charted = idsOf(featured(overview, settled([overview], {})));
  if (!charted.length) return (tensor ?? overview.tensors.at(0))?.id;
  return tensor && !charted.includes(tensor.id) ? tensor.id : undefined;
}
