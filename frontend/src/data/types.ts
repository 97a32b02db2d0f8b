// The replies of tb_nan_plugin/reading/queries. null stands for "no such value".

export type Status = "failed" | "warning" | "healthy";
export type Maybe = number | null;

export interface Run {
  name: string;
  status: Status;
  step: Maybe;
  stamp: number;
}

export interface Listing {
  loading: { done: number; total: number } | null;
  error: string | null;
  runs: Run[];
}

export interface Failure {
  step: number;
  phase: string | null;
  tensor: string;
  layer: string | null;
  replica: number;
  worker: number;
  restart: number;
  outcome: "poisoned" | "recovered" | "ongoing";
  cause: string;
  message: string;
  evidence: string[];
  fix: string;
  op: { type: string; file: string | null; line: Maybe; source: string | null } | null;
  rows: number[] | null;
}

export interface Verdict {
  run: string;
  status: Status;
  first_step: Maybe;
  last_step: Maybe;
  failure: Failure | null;
  warnings: { kind: string; step: number; tensor: string | null; message: string }[];
  gaps: { file: string; offset: number; length: number; reason: string }[];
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
  traits: string[];
  clipped: string | null;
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
  verdict: Verdict;
  attempts: [number, number][];
  tensors: Tensor[];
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

export interface Trouble {
  counts: Counts;
  failing: Spans;
  skipped: Spans;
}

export interface Heat extends Spans {
  ids: string[];
  levels: string;
  kinds: string;
  expected: string;
}

export type Clipping =
  | { steps: null }
  | {
      steps: number;
      non_finite: number;
      compared: number;
      clipped: number;
      percentiles: [number, number][];
      examples: { step: number; restart: number }[];
      variables: { id: string; shares: Maybe[] }[];
    };

export type RowState = "origin" | "victim" | "expected" | "finite";

export interface StepReply {
  step: number;
  restart: number;
  restarts: number[];
  status: "healthy" | "skipped" | "failed" | "poisoned";
  previous: Maybe;
  back: Maybe;
  forward: Maybe;
  ids: string[];
  states: RowState[];
  values: Maybe[][];
  before: Maybe[][];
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
