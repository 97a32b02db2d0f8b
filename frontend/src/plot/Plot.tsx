// The frame of every chart: a step axis, the shared cursor, drag to zoom, and a tooltip.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { themed } from "../colours";
import { report } from "../data/activity";
import { px, stepNumber } from "../format";
import type { Scene } from "../scene";
import type { Scale } from "./scale";

/** The plotting area, in CSS pixels from its top left corner. */
export interface Canvas {
  pen: CanvasRenderingContext2D;
  width: number;
  height: number;
  x: (step: number) => number;
}

export interface Pointer {
  step: number;
  /** How many steps lie within a few pixels. */
  reach: number;
  y: number;
}

interface Props {
  scene: Scene;
  label: string;
  height: number;
  /** Room above the plotting area, which `draw` may use. */
  top: number;
  ticks?: Scale["ticks"];
  draw: (canvas: Canvas) => void;
  tooltip: (pointer: Pointer) => ComponentChildren;
  onPick: (pointer: Pointer) => void;
}

export const AXIS_HEIGHT = 26;
export const FONT = "11px Roboto, system-ui, sans-serif";
const DOUBLE_CLICK_MS = 220;
const DRAG_PIXELS = 4;
const REACH_PIXELS = 6;
const WHOLE_STEPS = Array.from({ length: 19 }, (_, n) => [1, 2, 5].map((f) => f * 10 ** n)).flat();

export function Plot(props: Props) {
  const latest = useRef(props);
  latest.current = props;
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [hover, setHover] = useState<{ left: number; top: number } | null>(null);

  useLayoutEffect(() => {
    const element = holder.current as HTMLDivElement;
    const made = new uPlot(options(latest), [[], []], element);
    plot.current = made;
    listen(made, latest, setHover);
    const observer = new ResizeObserver(() => fit(made, element, latest.current.height));
    observer.observe(element);
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, []);

  useLayoutEffect(() => {
    const made = plot.current as uPlot;
    const [first, last] = props.scene.range;
    made.batch(() => {
      fit(made, holder.current as HTMLDivElement, props.height);
      made.setData([
        [first - 0.5, last + 0.5],
        [0, 1],
      ]);
      made.redraw(false, true); // the ticks may have changed, though the scales have not
    });
  }, [props]);

  const tip = hover && plot.current && props.tooltip(pointerAt(plot.current, hover, props));
  return (
    <div class="plot" style={{ height: px(props.height) }}>
      <div ref={holder} role="img" aria-label={props.label} />
      {tip && hover && plot.current && (
        <div class="tooltip" role="tooltip" style={beside(plot.current, hover)}>
          {tip}
        </div>
      )}
    </div>
  );
}

function fit(plot: uPlot, element: HTMLElement, height: number): void {
  const width = element.clientWidth; // 0 while another tab is showing
  if (width && (width !== plot.width || height !== plot.height)) plot.setSize({ width, height });
}

function pointerAt(plot: uPlot, at: { left: number; top: number }, { scene }: Props): Pointer {
  const [first, last] = scene.range;
  const perPixel = (last - first + 1) / plot.over.clientWidth;
  const step = Math.max(first, Math.min(last, first + Math.floor(at.left * perPixel)));
  return { step, reach: REACH_PIXELS * perPixel, y: at.top };
}

function beside(plot: uPlot, at: { left: number; top: number }) {
  const box = plot.over.getBoundingClientRect();
  const [x, y] = [box.left + at.left, box.top + at.top];
  return {
    ...(x > innerWidth * 0.6 ? { right: px(innerWidth - x + 14) } : { left: px(x + 14) }),
    ...(y > innerHeight * 0.7 ? { bottom: px(innerHeight - y + 10) } : { top: px(y + 10) }),
  };
}

function listen(
  plot: uPlot,
  latest: { current: Props },
  setHover: (at: { left: number; top: number } | null) => void,
): void {
  const at = (event: MouseEvent) => {
    const box = plot.over.getBoundingClientRect();
    return { left: event.clientX - box.left, top: event.clientY - box.top };
  };
  plot.over.onmousemove = (event) => setHover(event.buttons ? null : at(event));
  plot.over.onmouseleave = () => setHover(null);
  // A click waits to see whether it is the first of two. If the second is slow, it is undone.
  let [timer, before] = [0, latest.current.scene.place];
  function click(pointer: Pointer): void {
    before = latest.current.scene.place;
    report(plot, "busy");
    clearTimeout(timer);
    timer = window.setTimeout(() => {
      latest.current.onPick(pointer);
      report(plot);
    }, DOUBLE_CLICK_MS);
  }
  plot.over.ondblclick = () => {
    clearTimeout(timer);
    report(plot);
    const { step, restart, failure, tensor } = before;
    latest.current.scene.go({ step, restart, failure, tensor, zoom: "all" });
  };
  plot.over.onmousedown = (down) => {
    if (down.button) return;
    const release = (up: MouseEvent) => {
      const [from, to] = [down, up].map((event) => pointerAt(plot, at(event), latest.current));
      plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
      if (Math.abs(up.clientX - down.clientX) >= DRAG_PIXELS) {
        const zoom = [Math.min(from.step, to.step), Math.max(from.step, to.step)] as const;
        latest.current.scene.go({ zoom });
      } else if (up.detail < 2) click(from);
    };
    addEventListener("mouseup", release, { once: true });
  };
}

function stepLabels(steps: number[]): string[] {
  const round = (unit: number) => steps.length > 1 && steps.every((step) => step % unit === 0);
  const [unit, suffix] = round(1e6) ? [1e6, "M"] : round(1e3) ? [1e3, "k"] : [1, ""];
  return steps.map((step) => (step ? `${stepNumber(step / unit)}${suffix}` : "0"));
}

function options(latest: { current: Props }): uPlot.Options {
  const ticks = () => latest.current.ticks ?? [];
  const firstEpoch = () => latest.current.scene.main.overview.first_epoch ?? 0;
  const axis = {
    font: FONT,
    stroke: () => themed("muted"),
    ticks: { show: false },
    grid: { show: !!latest.current.ticks, stroke: () => themed("grid"), width: 1 },
  };
  return {
    width: 300,
    height: latest.current.height,
    padding: [latest.current.top, 14, 0, latest.current.ticks ? 0 : 8],
    legend: { show: false },
    // uPlot draws the axes. Its one series only spans them, and is not seen.
    series: [{}, { paths: () => null, points: { show: false } }],
    scales: { x: { time: false }, y: { range: () => [0, 1] } },
    cursor: {
      y: false,
      points: { show: false },
      drag: { setScale: false, dist: DRAG_PIXELS },
      bind: { dblclick: () => null },
      sync: { key: "steps", filters: { pub: (type) => /^mouse(move|leave)$/.test(type) } },
    },
    axes: [
      {
        ...axis,
        size: AXIS_HEIGHT,
        gap: 7,
        incrs: WHOLE_STEPS,
        space: () => 26 + 7 * String(latest.current.scene.range[1]).length,
        values: (_, splits) => stepLabels(splits.map((step) => step + firstEpoch())),
      },
      {
        ...axis,
        show: !!latest.current.ticks,
        size: 56,
        splits: () => ticks().map((tick) => tick.at),
        values: () => ticks().map((tick) => tick.text),
      },
    ],
    hooks: { draw: [(plot) => paint(plot, latest.current)] },
  };
}

function paint({ ctx: pen, bbox }: uPlot, { scene, draw, top }: Props): void {
  const ratio = uPlot.pxRatio;
  const [width, height] = [bbox.width / ratio, bbox.height / ratio];
  const [first, last] = scene.range;
  pen.save();
  pen.setTransform(ratio, 0, 0, ratio, bbox.left, bbox.top);
  pen.beginPath();
  pen.rect(-4, -top, width + 8, top + height + 7);
  pen.clip();
  pen.font = FONT;
  pen.textBaseline = "middle";
  draw({ pen, width, height, x: (step) => ((step - first + 0.5) / (last - first + 1)) * width });
  pen.restore();
}
