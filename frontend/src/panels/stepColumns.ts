// The columns of the step table: what each shows, and what it sorts by.
import { FIELD, type Maybe, type RowState, type Tensor } from "../data/types";
import { count, naturally, nonFinite, number, phaseOf, plural, stepNumber } from "../format";

export interface Row {
  order: number;
  tensor: Tensor;
  state: RowState;
  now: Maybe[];
  before: Maybe[];
  beforeStep: Maybe;
}

export interface Column {
  key: string;
  title: string;
  hint?: string;
  text: (row: Row) => string;
  /** Numbers sort from the largest, and text from A. null always comes last. */
  rank: (row: Row) => Maybe | string;
}

const kinds = (values: Maybe[]) => values.slice(FIELD.nan, FIELD.neginf + 1);
const badCount = (values: Maybe[]) => kinds(values).reduce<number>((sum, n) => sum + (n ?? 0), 0);

/** With no finite value left, the norm of the finite values is a meaningless 0. */
const norm = (values: Maybe[]) =>
  badCount(values) && !values[FIELD.norm] ? null : values[FIELD.norm];

function change({ now, before }: Row): Maybe {
  const [to, from] = [norm(now), norm(before)];
  return to === null || !from || badCount(now) || badCount(before) ? null : to / from;
}

/** What only logits and probabilities record. */
export function extras({ now, tensor }: Row): string {
  const [gap, zeros, ones, rows] = [FIELD.gap, FIELD.zeros, FIELD.ones, FIELD.zeroRows].map(
    (f) => now[f],
  );
  const parts = [
    gap !== null && !tensor.traits.includes("sigmoid") && `gap ${number(gap, 3)}`,
    rows && plural(rows, "all-zero row"),
    zeros && plural(zeros, "zero"),
    ones && plural(ones, "one"),
  ];
  return parts.filter(Boolean).join(", ");
}

function measure(key: string, title: string, value: (row: Row) => Maybe, text = number): Column {
  return { key, title, rank: value, text: (row) => text(value(row)) };
}

export const IDENTITY: Column[] = [
  {
    key: "phase",
    title: "Phase",
    hint: "Execution order",
    text: (r) => phaseOf(r.tensor),
    rank: (r) => -r.order,
  },
  { key: "tensor", title: "Tensor", text: (r) => r.tensor.name, rank: (r) => r.tensor.name },
  {
    key: "replica",
    title: "Replica",
    text: (r) => String(r.tensor.replica),
    rank: (r) => -r.tensor.replica,
  },
  measure(
    "size",
    "Size",
    (r) => r.now[FIELD.size],
    (size) => count(size ?? 0),
  ),
];

export const NOW: Column[] = [
  {
    key: "bad",
    title: "Non-finite",
    text: (r) => nonFinite(kinds(r.now), r.now[FIELD.size] === 1),
    rank: (r) => badCount(r.now),
  },
  measure("min", "Min", (r) => r.now[FIELD.min]),
  measure("max", "Max", (r) => r.now[FIELD.max]),
  measure("norm", "Norm", (r) => norm(r.now)),
];

/** For when the tensors were last recorded in different steps. */
export const BEFORE_STEP = measure(
  "step-before",
  "Step",
  (r) => r.beforeStep,
  (step) => (typeof step === "number" ? stepNumber(step) : "–"),
);

export const BEFORE: Column[] = [
  measure("min-before", "Min", (r) => r.before[FIELD.min]),
  measure("max-before", "Max", (r) => r.before[FIELD.max]),
  {
    key: "norm-before",
    title: "Norm",
    rank: (r) => norm(r.before),
    text: ({ before }) =>
      norm(before) === null && badCount(before)
        ? nonFinite(
            kinds(before).map((n) => n && 1),
            true,
          )
        : number(norm(before)),
  },
  {
    ...measure("change", "Change", change, (factor) =>
      factor === null ? "" : `${number(factor, 3)}×`,
    ),
    hint: "This step's norm over the norm in its last record",
  },
];

export function sorted(rows: Row[], column: Column, reversed: boolean): Row[] {
  const ranked = rows.map((row) => ({ row, rank: column.rank(row) }));
  ranked.sort(({ rank: a }, { rank: b }) => {
    if (a === null || b === null) return +(a === null) - +(b === null);
    const order = typeof a === "string" ? naturally(a, String(b)) : Number(b) - a;
    return reversed ? -order : order;
  });
  return ranked.map(({ row }) => row);
}
