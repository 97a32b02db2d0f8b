// A tensor's series as lines to draw. Nothing is drawn across a non-finite step.
import type { Maybe, Run, Series, Spans, Tensor } from "../data/types";
import { nonFinite, number } from "../format";
import type { Canvas } from "./Plot";

export type Measure = "value" | "range" | "norm" | "gap";

/** One attempt's bins. */
export interface Trace extends Spans {
  restart: number;
  /** It is not the open attempt. */
  faded: boolean;
  low: Maybe[];
  high: Maybe[];
  /** The non-finite values in a bin, in words. */
  bad: string[];
  /** Bins that are joined to neither neighbour. */
  alone: boolean[];
}

export interface Line {
  /** Tells it from every other line, of any chart. */
  key: string;
  label: string;
  colour: string;
  dash?: number[];
  shape?: "band" | "stems";
  /** It has values in only some steps, and says nothing of those between. */
  sampled?: boolean;
  /** Higher lines are drawn over lower ones. */
  layer?: number;
  traces: Trace[];
  /** Where to ask for its single steps. */
  source?: { run: Run; tensor: Tensor; measure: Measure };
}

export function tracesOf(all: Series[], tensor: Tensor, measure: Measure, open?: number): Trace[] {
  // A mask leaves the other values meaningful. In a scalar or a gradient, -Inf is no mask.
  const masks = measure !== "value" && (tensor.phase === "activation" || tensor.phase === "input");
  return all
    .filter((series) => series.id === tensor.id)
    .map((series) => {
      const { first, last, restart, nan, posinf, neginf } = series;
      const alone = first.map((_, n) => nan[n] + posinf[n] + (masks ? 0 : neginf[n]) > 0);
      const bad = first.map((_, n) =>
        nan[n] + posinf[n] || alone[n] ? nonFinite([nan[n], posinf[n], neginf[n]], true) : "",
      );
      // With no finite value left, the norm of the finite values is a meaningless 0.
      const real = (values: Maybe[]) => values.map((v, n) => (alone[n] && !v ? null : v));
      const [low, high] =
        measure === "norm"
          ? [real(series.norm_low), real(series.norm)]
          : measure === "gap"
            ? [real(series.gap), real(series.gap)]
            : [series.min, series.max];
      const faded = open !== undefined && restart !== open;
      return {
        first,
        last,
        restart,
        faded,
        alone,
        bad,
        high,
        low: low.map((v, n) => v ?? high[n]),
      };
    });
}

export function reading({ low, high }: Trace, bin: number): string {
  if (high[bin] === null) return "";
  const [from, to] = [number(low[bin]), number(high[bin])];
  return from === to ? to : `${from} to ${to}`;
}

/** The bin nearest to a step, and how many steps away it is. */
export function nearest({ first, last }: Spans, step: number): { bin: number; away: number } {
  let best = { bin: -1, away: Infinity };
  for (let bin = 0; bin < first.length; bin++) {
    const away = Math.max(first[bin] - step, step - last[bin], 0);
    if (away < best.away) best = { bin, away };
  }
  return best;
}

export const FADED = 0.3;
const LEAST_GAP = 5; // pixels: samples that are closer together read as a line anyway

type Point = [x: number, low: number, high: number];

/** Whether steps that were not recorded leave room between a bin and the one before it. */
const followsGap = ({ first, last }: Trace, bin: number, { x }: Canvas) =>
  bin > 0 && first[bin] > last[bin - 1] + 1 && x(first[bin]) - x(last[bin - 1]) > LEAST_GAP;

function stretches(trace: Trace, canvas: Canvas, y: (value: number) => number, sampled = false) {
  const { x } = canvas;
  const found: Point[][] = [[]];
  trace.high.forEach((high, bin) => {
    const apart = sampled && followsGap(trace, bin, canvas);
    if (high === null || trace.alone[bin] || apart) found.push([]);
    if (high === null) return;
    const middle = x((trace.first[bin] + trace.last[bin]) / 2);
    found[found.length - 1].push([middle, y(trace.low[bin] ?? high), y(high)]);
    if (trace.alone[bin]) found.push([]);
  });
  return found.filter((points) => points.length);
}

export function drawLine(canvas: Canvas, line: Line, y: (value: number) => number): void {
  const { pen, height } = canvas;
  pen.save();
  pen.strokeStyle = pen.fillStyle = line.colour;
  pen.lineJoin = "round";
  pen.lineWidth = line.shape ? 1 : 1.4;
  for (const trace of line.traces) {
    const strength = trace.faded ? FADED : 1;
    const reach = canvas.x(trace.last.at(-1) ?? 0) - canvas.x(trace.first[0]);
    const sparse = reach > 12 * (trace.first.length - 1);
    if (line.sampled)
      for (const points of stretches(trace, canvas, y)) guide(pen, points, strength);
    for (const points of stretches(trace, canvas, y, line.sampled)) {
      const alone = points.length === 1;
      if (line.shape === "stems") {
        pen.globalAlpha = 0.3 * strength;
        for (const [x, , high] of points) pen.fillRect(x - 0.5, high, 1, height - high);
      } else if (alone) {
        pen.globalAlpha = 0.6 * strength;
        pen.fillRect(points[0][0] - 0.7, points[0][2], 1.4, points[0][1] - points[0][2]);
      } else drawStretch(pen, points, line, strength);
      pen.globalAlpha = strength;
      if (alone || sparse || line.shape === "stems") {
        pen.beginPath();
        for (const [x, ...ends] of points) {
          for (const end of ends) {
            pen.moveTo(x, end);
            pen.arc(x, end, 2.2, 0, 2 * Math.PI);
          }
        }
        pen.fill();
      }
    }
  }
  pen.restore();
}

/** A faint dotted line, which only leads the eye from one sample to the next. */
function guide(pen: CanvasRenderingContext2D, points: Point[], strength: number): void {
  pen.save();
  pen.globalAlpha = 0.4 * strength;
  pen.lineWidth = 1;
  pen.setLineDash([2, 3]);
  for (const end of [1, 2]) {
    pen.beginPath();
    for (const point of points) pen.lineTo(point[0], point[end]);
    pen.stroke();
    if (points.every(([, low, high]) => low === high)) break;
  }
  pen.restore();
}

/** Both extremes are outlined, so a spike of one step is as plain in a bin of thousands. */
function drawStretch(
  pen: CanvasRenderingContext2D,
  points: Point[],
  line: Line,
  strength: number,
): void {
  const [lows, highs, area] = [new Path2D(), new Path2D(), new Path2D()];
  for (const [x, low, high] of points) {
    lows.lineTo(x, low);
    highs.lineTo(x, high);
    area.lineTo(x, high);
  }
  for (const [x, low] of [...points].reverse()) area.lineTo(x, low);
  pen.globalAlpha = strength * (line.shape === "band" ? 0.14 : 0.4);
  pen.fill(area);
  pen.globalAlpha = strength * (line.shape === "band" ? 0.65 : 1);
  pen.setLineDash(line.dash ?? []);
  if (points.some(([, low, high]) => low !== high)) {
    pen.lineWidth = 1;
    pen.stroke(lows);
  }
  pen.stroke(highs);
}
