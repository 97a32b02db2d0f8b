// The replies of tb_nan_plugin/reading/queries. null stands for "no such value".

export type Maybe = number | null;
export type Range = readonly [first: number, last: number];
export type During = "training" | "validation" | "prediction";

/** How a run or an attempt stands now, the most urgent first. */
export const STATES = [
  "failing",
  "incomplete",
  "recovered",
  "interrupted",
  "warning",
  "healthy",
] as const;
export type State = (typeof STATES)[number];

export interface Run {
  name: string;
  /** It changes whenever a run of the same training does. */
  stamp: number;
}

export interface Training {
  name: string;
  /** The one with the best-informed verdict comes first. */
  runs: string[];
  state: State;
  /** Of the failure or the warning that gives it that state. */
  step: Maybe;
  /** In its place, where the log counts epochs. */
  epoch: Maybe;
  about: string;
  /** The time of its last record. */
  updated: number;
}

export interface Listing {
  loading: { done: number; total: number } | null;
  error: string | null;
  logdir: string;
  /** Its last part, which names a training at the root. */
  folder: string;
  runs: Run[];
  trainings: Training[];
}

interface Op {
  type: string;
  file: string | null;
  line: Maybe;
  source: string | null;
}

export interface Failure {
  step: number;
  phase: string | null;
  tensor: string;
  replica: number;
  restart: number;
  outcome: "poisoned" | "recovered" | "ongoing";
  cause: string;
  message: string;
  evidence: string[];
  fix: string;
  op: Op | null;
  /** The lines that made its bad operand, with their values in words. */
  producers: (Op & { values: string })[];
  during: During;
  /** Such as "at step 63". */
  when: string;
  /** In words: what places the origin, where in the data it was, and the outcome. */
  whereabouts: string[];
  data: string[];
  outcome_text: string;
  /** The layer or loss that made the op, where its line is only the call to `fit`. */
  made_by: string | null;
  trials: { change: string; cured: boolean; result: string }[];
  /** The call that keeps the modules which cured it in float32. */
  float32_call: string | null;
}

export interface Warning {
  kind: string;
  step: number;
  tensor: string | null;
  message: string;
  /** Such as "Step 63". */
  at: string;
}

export interface Spike {
  step: number;
  last_step: number;
  skipped: boolean;
  /** Whether the run was worse afterwards, if that is known yet. */
  harm: boolean | null;
  reason: string;
  /** Its batch rows and examples, in words. */
  data: string[];
}

export interface Attempt {
  span: Range | null;
  state: State;
  /** Such as "finished", or "failed at step 63". */
  summary: string;
}

/** The verdict on the attempt that is open, and on one of its failures. */
export interface Open {
  restart: number;
  /** It is the one that speaks for the run, and `state` is the run's. */
  leads: boolean;
  state: State;
  /** What follows the run's name in the heading. */
  headline: string;
  failure: Failure | null;
  /** That failure's place in `Overview.failures`. */
  place: Maybe;
  /** The tensors that are non-finite in its step, and not expected to be. */
  harmed: string[];
  warnings: Warning[];
  spike_list: Spike[];
  /** Those that are not explained. */
  more_spikes: [step: number, lastStep: number, skipped: boolean][];
  /** The steps from `to_step` to `step` were taken back. */
  rollbacks: { step: number; to_step: number; text: string }[];
  /** A sentence on whether the loss fell. */
  progress: string | null;
  notes: string[];
}

export interface Tensor {
  id: string;
  name: string;
  phase: string | null;
  role: string;
  dtype: string;
  group: string | null;
  replica: number;
  worker: number;
  traits: string[];
  /** What to call it, where its name is a bare number. */
  called?: string;
  /** Of a threshold that acts on only some of the gradients: a name for those. */
  part?: string;
  clipped?: string | null;
  limits?: { underflow: number; slope: number; saturation: number };
}

export interface Headroom {
  kind: "gap" | "logit" | "norm" | "value";
  id: string;
  dtype: string;
  value: number;
  limit: number;
  stable: boolean;
}

export interface Overview {
  /** All that `tb-numerics check` prints, and the open failure. */
  markdown: string;
  /** How the latest attempt went, and those before it. */
  lead: string;
  attempts: Attempt[];
  failures: Pick<Failure, "step" | "restart" | "during" | "when" | "cause" | "message">[];
  gaps: string[];
  open: Open;
  /** The rest is of the open attempt. */
  framework: string;
  /** Layers have rows in only some steps. */
  sampled: boolean;
  /** If its steps count epochs, the number that the trainer showed for step 0. */
  first_epoch: Maybe;
  tensors: Tensor[];
  /** The largest finite value of each of their floating-point types. */
  largest: Record<string, number | undefined>;
  headroom: Headroom[];
}

/** Bins, each from its `first` step to its `last`. */
export interface Spans {
  first: number[];
  last: number[];
}

export interface Counts extends Spans {
  nan: number[];
  posinf: number[];
  neginf: number[];
}

export interface Series extends Counts {
  id: string;
  restart: number;
  min: Maybe[];
  max: Maybe[];
  norm: Maybe[];
  norm_low: Maybe[];
  gap: Maybe[];
}

/** The ordinary curves of a run's siblings, on that run's axis of steps. */
export interface Siblings {
  curves: { run: string; tensor: Tensor; series: Series[] }[];
  /** Those that count in a unit of unknown length. */
  unplaced: { run: string; tensor: Tensor }[];
  /** The runs that have more curves than these. */
  surplus: string[];
}

/** What makes one step of a bin stand out. */
export type Extreme = "non_finite" | "min" | "max" | "norm" | "norm_low" | "gap";

export interface Pinpoint {
  step: number;
  series: Series[];
}

export interface Trouble {
  /** Whether any step in view was recorded. */
  recorded: boolean;
  counts: Counts;
  failing: Spans;
  skipped: Spans;
  undone: Spans;
}

export interface Mover {
  id: string;
  step: number;
  usual: number;
  /** The highest that it reached. */
  size: number;
  /** It grew from `step` on, with no leap. */
  steady: boolean;
  /** At each of `MovedFirst.steps`. */
  sizes: Maybe[];
}

export interface MovedFirst {
  step: number;
  count: number;
  steps: number[];
  /** Whether any tensor has enough records to have a usual range. */
  judged: boolean;
  movers: Mover[];
}

export interface Heat extends Spans {
  ids: string[];
  levels: string;
  kinds: string;
  expected: string;
  /** Of differences: only stretches of the steps in view were compared. */
  partial?: boolean;
}

/** Where two runs first differ. */
export interface Parting {
  sentences: string[];
  notes: string[];
  step: Maybe;
  tensor: string | null;
}

/** A clipped group's norm or threshold. */
export interface GroupSeries extends Spans {
  id: "before" | "after" | "threshold";
  restart: number;
  low: Maybe[];
  high: Maybe[];
  non_finite: boolean[];
}

export type Clipping =
  | { steps: null }
  | {
      steps: number;
      non_finite: number;
      compared: number;
      clipped: number;
      /** The percentiles are not of the norm that the threshold acts on. */
      of_another_norm: boolean;
      series: GroupSeries[];
      percentiles: [number, number][];
      thresholds: { id: string; value: number }[];
      earlier_thresholds: { id: string; value: number }[];
      examples: { step: number; restart: number }[];
      variables: { id: string; shares: Maybe[] }[];
    };

export type RowState = "origin" | "victim" | "expected" | "finite";

export interface StepReply {
  step: number;
  restart: number;
  restarts: number[];
  during: During;
  status: "healthy" | "skipped" | "failed" | "undone" | "poisoned";
  back: Maybe;
  forward: Maybe;
  /** The nearest step with rows for the layers, if this one has none. */
  layers_at: Maybe;
  ids: string[];
  states: RowState[];
  values: Maybe[][];
  /** Each tensor's last record, and the step of it. */
  before: Maybe[][];
  before_steps: Maybe[];
  /** Only for an evaluation, which has tensors of its own. */
  tensors: Tensor[] | null;
}

/** Places in a row of `StepReply.values`. */
export const FIELD = {
  size: 0,
  nan: 1,
  posinf: 2,
  neginf: 3,
  zeros: 4,
  ones: 5,
  zeroRows: 6,
  min: 7,
  max: 8,
  norm: 9,
  gap: 10,
} as const;
