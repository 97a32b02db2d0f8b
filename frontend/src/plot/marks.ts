// What every chart marks: failing steps, skipped updates, restarts, warnings and the open step.
import { themed } from "../colours";
import type { Spans } from "../data/types";
import type { Scene } from "../scene";
import { nearest } from "./lines";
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
  canvas.pen.fillStyle = themed("bad-wash");
  for (const [from, to] of main.trouble ? bars(canvas, main.trouble.failing, 2) : []) {
    canvas.pen.fillRect(from, 0, to - from, canvas.height);
  }
}

export function drawMarks(canvas: Canvas, { main, step }: Scene, { failure = true } = {}): void {
  const { pen, x, height } = canvas;
  const { verdict, attempts } = main.overview;
  const shape = (colour: string, at: number, corners: number[][]) => {
    pen.fillStyle = themed(colour);
    pen.beginPath();
    for (const [dx, dy] of corners) pen.lineTo(at + dx, height + dy);
    pen.fill();
  };
  for (const [first] of attempts.slice(1)) upright(canvas, first, "muted", [5, 4]);
  main.trouble?.skipped.first.forEach((first, bin) => {
    const middle = (first + (main.trouble?.skipped.last[bin] ?? first)) / 2;
    shape("skip", x(middle), DIAMOND);
  });
  for (const warning of verdict.warnings) shape("warn-mark", x(warning.step), TRIANGLE);
  if (verdict.failure && failure) upright(canvas, verdict.failure.step, "bad");
  if (step !== verdict.failure?.step) upright(canvas, step, "text", [1, 2]);
}

// biome-ignore format: a list of corners
const DIAMOND = [[0, -4], [4, 0], [0, 4], [-4, 0]];
// biome-ignore format: a list of corners
const TRIANGLE = [[0, -5], [5, 4], [-5, 4]];

/** The marks under the pointer, in words, each with the step that a click would open. */
export function marksAt({ main }: Scene, { step, reach }: Pointer) {
  const { verdict, attempts } = main.overview;
  const found = [
    ...(verdict.failure ? [{ step: verdict.failure.step, text: "First failure" }] : []),
    ...verdict.warnings.map((warning) => ({ step: warning.step, text: "Warning" })),
    ...attempts.slice(1).map(([first]) => ({ step: first, text: "Restart" })),
  ].filter((mark) => Math.abs(mark.step - step) <= reach);
  const skipped = main.trouble?.skipped;
  const skip = skipped && nearest(skipped, step);
  if (skipped && skip && skip.away <= reach) {
    found.push({ step: skipped.first[skip.bin], text: "Update skipped" });
  }
  return found;
}
