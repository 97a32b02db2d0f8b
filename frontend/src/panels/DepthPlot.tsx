// Sizes against depth, on a log scale. One line is in colour, and the others are its background.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { label, number } from "../format";
import { evenTicks, scaleOf } from "../plot/scale";
import type { Scene } from "../scene";
import type { Point, Sublayer } from "./depth";

const [HEIGHT, LEFT, RIGHT, RAIL, AXIS] = [200, 52, 12, 16, 22];
const IN_SIGHT = 1e8; // times the largest size: a limit beyond it would flatten the lines

interface Props {
  scene: Scene;
  lines: Sublayer[];
  chosen: Sublayer;
  /** The sizes are single values, which their type limits. A norm may pass that limit. */
  limited: boolean;
}

export function DepthPlot({ scene, lines, chosen, limited }: Props) {
  const holder = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(300);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => setWidth(contentRect.width || 300));
    observer.observe(holder.current as HTMLDivElement);
    return () => observer.disconnect();
  }, []);
  const points = lines.flatMap((line) => line.points);
  const sizes = points.flatMap(({ size }) => size ?? []);
  const depths = [...new Set(points.map(({ depth }) => depth))];
  const [first, last] = [Math.min(...depths), Math.max(...depths)];
  const { dtype } = chosen.oddest.tensor;
  const limit = limited ? scene.main.overview.largest[dtype] : undefined;
  const drawn = limit && sizes.some((size) => size * IN_SIGHT > limit) ? limit : undefined;
  const scale = scaleOf(drawn ? [...sizes, drawn] : sizes, true);
  const x = (depth: number) =>
    LEFT + ((width - LEFT - RIGHT) * (depth - first + 0.5)) / (last - first + 1);
  const at = (share: number) => RAIL + (HEIGHT - RAIL - AXIS) * (1 - share);
  const y = (size: number) => at(scale.place(size));
  const path = ({ points }: Sublayer) =>
    points
      .map(({ depth, size }, n) =>
        size === null
          ? ""
          : `${n && points[n - 1].size !== null ? "L" : "M"}${x(depth)} ${y(size)}`,
      )
      .join("");
  const radius = Math.max(1.5, Math.min(3, (x(1) - x(0)) / 3));

  function mark(point: Point) {
    const { tensor, depth, size, harmed } = point;
    const half = (x(1) - x(0)) / 2;
    const reading = [harmed && "non-finite", size !== null && number(size)].filter(Boolean);
    return (
      // biome-ignore lint/a11y/noStaticElementInteractions: the step table has a button for each
      <g
        key={tensor.id}
        class={point === chosen.oddest ? "point oddest" : "point"}
        onClick={() => scene.go({ tensor: tensor.id })}
      >
        <title>{`${label(tensor, false)}: ${reading.join(", and otherwise ")}`}</title>
        <rect x={x(depth) - half} width={2 * half} height={HEIGHT - AXIS} />
        {size !== null && (
          <circle cx={x(depth)} cy={y(size)} r={point === chosen.oddest ? 4.5 : radius} />
        )}
        {harmed && <path class="cross" d={`M${x(depth) - 2.5} 5l5 5m0 -5l-5 5`} />}
      </g>
    );
  }

  return (
    <div ref={holder}>
      <svg width={width} height={HEIGHT} role="img" aria-label={`${chosen.name}, by depth`}>
        {scale.ticks.map((tick) => (
          <g key={tick.at} class="tick">
            <path d={`M${LEFT} ${at(tick.at)}H${width - RIGHT}`} />
            <text x={LEFT - 6} y={at(tick.at)} text-anchor="end">
              {tick.text}
            </text>
          </g>
        ))}
        {evenTicks(first, last)
          .filter(Number.isInteger)
          .map((depth) => (
            <text key={depth} x={x(depth)} y={HEIGHT - AXIS / 2} text-anchor="middle">
              {depth}
            </text>
          ))}
        <path class="others" d={lines.map(path).join("")} />
        <path class="chosen" d={path(chosen)} />
        {limit && (
          <g class={drawn ? "limit" : ""}>
            {drawn && <path d={`M${LEFT} ${y(drawn)}H${width - RIGHT}`} />}
            <text x={LEFT + 4} y={drawn ? y(drawn) + 9 : RAIL / 2}>
              {`${dtype} ends at ${number(limit)}${drawn ? "" : ", far above"}`}
            </text>
          </g>
        )}
        {chosen.points.map(mark)}
      </svg>
    </div>
  );
}
