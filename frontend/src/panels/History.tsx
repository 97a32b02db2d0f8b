// The chart of whichever tensor was opened last.
import { useEffect, useRef, useState } from "preact/hooks";
import type { Tensor } from "../data/types";
import { label, number } from "../format";
import { Chart, type Limit } from "../plot/Chart";
import type { Line } from "../plot/lines";
import type { Scene, Shown } from "../scene";
import { Toggle } from "../widgets";
import { limitsOf, logitLines } from "./LogitsChart";
import { asValue, lacking, overlay, type Wanted } from "./overlay";

const SCALARS = ["learning_rate", "loss_scale", "threshold", "accuracy"];

function isScalar({ traits, role, phase }: Tensor): boolean {
  if (traits.includes("plain")) return !traits.includes("histogram");
  return SCALARS.includes(role) || phase === "loss";
}

function linesOf({ features: { opened: tensor }, series }: Shown): Wanted[] {
  if (!tensor) return [];
  if (isScalar(tensor)) return [asValue(tensor)];
  if (tensor.role === "logits") return logitLines(tensor);
  const norm: Wanted = { tensor, measure: "norm", name: "norm" };
  const hasRange = series.reply?.series.some(
    ({ id, max }) => id === tensor.id && max.some((v) => v !== null),
  );
  return hasRange ? [norm, { tensor, measure: "range", name: "min to max" }] : [norm];
}

const FLOAT16 = [65504, -65504].map(
  (value): Limit => ({
    value,
    label: `float16 ends at ${number(value)}`,
    danger: false,
    of: "range",
  }),
);

const SAMPLES = "Sampled: the steps between the dots were not recorded.";

const hasGaps = ({ sampled, traces }: Line) =>
  sampled && traces.some(({ first, last }) => first.some((step, n) => step > last[n - 1] + 1));

/** `asked` is the tensor that the user chose, if any. */
export function History({ scene, asked }: { scene: Scene; asked?: string }) {
  const [showsNorm, setShowsNorm] = useState(false);
  const seen = useRef(asked);
  useEffect(() => {
    if (asked && asked !== seen.current) {
      document.querySelector("[aria-label=History]")?.scrollIntoView({ block: "nearest" });
    }
    seen.current = asked;
  }, [asked]);
  const { features, replicas } = scene.main;
  const tensor = features.opened;
  if (!tensor) return null;
  const all = overlay(scene, linesOf);
  // A norm may pass float16's limit harmlessly, so it never shares a chart with that limit.
  const apart = tensor.dtype === "float16" && !tensor.limits && all.some((line) => line.shape);
  const lines = apart ? all.filter((line) => !line.shape === showsNorm) : all;
  const hasBand = lines.some((line) => line.shape);
  const about = [tensor.phase, !tensor.traits.includes("plain") && tensor.dtype].filter(Boolean);
  return (
    <Chart
      {...{ scene, lines }}
      title="History"
      log={!isScalar(tensor) && !hasBand}
      limits={apart ? FLOAT16 : limitsOf(tensor)}
      notes={[...lacking(scene, "opened", tensor), ...(lines.some(hasGaps) ? [SAMPLES] : [])]}
      controls={
        <>
          <span class="subject whole">
            <b>{label(tensor, replicas)}</b> {about.map((part) => ` · ${part}`)}
          </span>
          {apart && (
            <Toggle
              label="Measure"
              options={["Values", "Norm"]}
              chosen={+showsNorm}
              onChoose={(n) => setShowsNorm(!!n)}
            />
          )}
        </>
      }
    />
  );
}
