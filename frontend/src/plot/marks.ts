// What every chart marks: failures, skipped steps, restarts, spikes, warnings and the open step.
import { themed } from "../colours";
import type { Spans, Spike } from "../data/types";
import type { Scene } from "../scene";
import type { Canvas, Pointer } from "./Plot";

/** Spans as pixel ranges, at least `least` wide, with those that touch joined. */
export function bars({ x }: Canvas, spans: Spans, least: number): [number, number][] {
  const found: [number, number][] = [];
  spans.first.forEach((first, bin) => {
    const [from, to] = [x(first - 0.5), x(spans.last[bin] + 0.5)];
    const pad = Math.max(0, least - (to - from)) / 2;
    const before = found.at(-1);
    if (before && from - pad <= before[1] + 0.5) before[1] = Math.max(before[1], to + pad);
    else found.push([from - pad, to + pad]);
  });
  return found;
}

function upright({ pen, x, height }: Canvas, step: number, colour: string, dash: number[] = []) {
  pen.strokeStyle = themed(colour);
  pen.lineWidth = 1;
  pen.setLineDash(dash);
  pen.beginPath();
  pen.moveTo(Math.floor(x(step)) + 0.5, 0);
  pen.lineTo(Math.floor(x(step)) + 0.5, height);
  pen.stroke();
  pen.setLineDash([]);
}

export function shadeFailing(canvas: Canvas, { main }: Scene): void {
  const failing = main.trouble.reply?.failing;
  canvas.pen.fillStyle = themed("bad-wash");
  for (const [from, to] of failing ? bars(canvas, failing, 2) : []) {
    canvas.pen.fillRect(from, 0, to - from, canvas.height);
  }
}

/** Greys out what has been drawn of the steps that a rollback took back. */
export function veilTakenBack({ pen, x, height }: Canvas, { main }: Scene): void {
  pen.fillStyle = themed("veil");
  for (const { to_step, step } of main.overview.open.rollbacks) {
    pen.fillRect(x(to_step - 0.5), 0, x(step + 0.5) - x(to_step - 0.5), height);
  }
}

const STAR = "M0 -7l2.3 4.7l4.7 2.3l-4.7 2.3l-2.3 4.7l-2.3 -4.7l-4.7 -2.3l4.7 -2.3z";

/** Each kind has its name, and an upright line or a sign on the axis, or both. */
export const MARKS = {
  failure: { name: "Failure", ink: "bad", line: [] },
  validation: { name: "Validation failure", ink: "bad", line: [2, 3], sign: "M-4 -4h8v8h-8z" },
  prediction: { name: "Prediction failure", ink: "bad", line: [2, 3], sign: "M-4 -4h8v8h-8z" },
  elsewhere: { name: "Failure of another attempt", ink: "bad-faded", line: [] },
  undone: {
    name: "Step skipped",
    ink: "bad",
    sign: "M0 -5l5 5l-5 5l-5 -5zM0 -2.5l-2.5 2.5l2.5 2.5l2.5 -2.5z",
  },
  harmfulSpike: {
    name: "Spike that left harm",
    ink: "harm",
    line: [],
    sign: "M0 -7l1.6 3.2l3.4 -1.2l-1.2 3.4l3.2 1.6l-3.2 1.6l1.2 3.4l-3.4 -1.2l-1.6 3.2l-1.6 -3.2l-3.4 1.2l1.2 -3.4l-3.2 -1.6l3.2 -1.6l-1.2 -3.4l3.4 1.2z",
  },
  rollback: { name: "Rollback", ink: "accent", line: [2, 2], sign: "M-6 0l10 -5.5v11z" },
  spike: { name: "Spike", ink: "warn-mark", sign: STAR },
  skippedSpike: {
    name: "Spike skipped",
    ink: "skip",
    sign: `${STAR}M0 -2.6l-2.6 2.6l2.6 2.6l2.6 -2.6z`,
  },
  warning: { name: "Warning", ink: "warn-mark", sign: "M0 -5l5 9h-10z" },
  skipped: { name: "Update skipped", ink: "skip", sign: "M0 -4l4 4l-4 4l-4 -4z" },
  restart: { name: "Restart", ink: "muted", line: [5, 4] },
} satisfies Record<string, Look>;

export interface Look {
  name: string;
  ink: string;
  line?: number[];
  sign?: string;
}

export interface Mark {
  kind: keyof typeof MARKS;
  step: number;
  /** Its place in `Overview.failures`. */
  failure?: number;
}

export const kindOf = ({ harm, skipped }: Spike): Mark["kind"] =>
  harm ? "harmfulSpike" : skipped ? "skippedSpike" : "spike";

/** In the order in which they answer to a click. */
export function marksOf({ main, ...scene }: Scene): Mark[] {
  const { open, attempts, failures } = main.overview;
  const { undone, skipped } = main.trouble.reply ?? {};
  const at = (kind: Mark["kind"], steps: number[] = []) => steps.map((step) => ({ kind, step }));
  const failed = failures.map(({ step, restart, during }, failure): Mark => {
    const own = during === "training" ? "failure" : during;
    return { kind: restart === open.restart ? own : "elsewhere", step, failure };
  });
  const spikes = scene.spikes.map((spike): Mark => ({ kind: kindOf(spike), step: spike.step }));
  const warned = open.warnings
    .filter(({ kind, step }) => kind !== "spike" || !spikes.some((spike) => spike.step === step))
    .map(({ step }) => step);
  const restarts = attempts.slice(1).flatMap(({ span }) => span?.[0] ?? []);
  return [
    ...failed.filter(({ kind }) => kind !== "elsewhere"),
    ...at("undone", undone?.first),
    ...spikes.filter(({ kind }) => kind === "harmfulSpike"),
    ...spikes.filter(({ kind }) => kind !== "harmfulSpike"),
    ...at(
      "rollback",
      open.rollbacks.map(({ step }) => step),
    ),
    ...at("warning", warned),
    ...at("skipped", skipped?.first),
    ...failed.filter(({ kind }) => kind === "elsewhere"),
    ...at("restart", [...new Set(restarts)]),
  ];
}

/** The heat map shows failing steps in its cells, and so has no `failures`. */
export function drawMarks(
  canvas: Canvas,
  scene: Scene,
  { failures = true, only }: { failures?: boolean; only?: "lines" | "signs" } = {},
): void {
  const { pen, x, height } = canvas;
  for (const { kind, step } of marksOf(scene).reverse()) {
    const { ink, line, sign }: Look = MARKS[kind];
    if (line && only !== "signs" && (failures || kind !== "failure"))
      upright(canvas, step, ink, line);
    if (!sign || only === "lines") continue;
    pen.save();
    pen.translate(x(step), height);
    pen.fillStyle = themed(ink);
    pen.fill(new Path2D(sign));
    pen.restore();
  }
  if (only !== "signs" && scene.step !== scene.main.overview.open.failure?.step) {
    upright(canvas, scene.step, "text", [1, 2]);
  }
}

/** The nearest mark of each kind that is within the pointer's reach. */
export function marksAt(scene: Scene, { step, reach }: Pointer): Mark[] {
  const away = (mark: Mark) => Math.abs(mark.step - step);
  const found = new Map<string, Mark>();
  for (const mark of marksOf(scene)) {
    const rival = found.get(mark.kind);
    if (rival ? away(mark) < away(rival) : away(mark) <= reach) found.set(mark.kind, mark);
  }
  return [...found.values()];
}
