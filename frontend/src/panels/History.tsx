// The chart of whichever tensor was opened last.
import { useEffect, useRef } from "preact/hooks";
import type { Tensor } from "../data/types";
import { label } from "../format";
import { Chart } from "../plot/Chart";
import type { Scene, Shown } from "../scene";
import { limitsOf, logitLines } from "./LogitsChart";
import { asValue, overlay, type Wanted } from "./overlay";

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
  const hasRange = series.some(({ id, max }) => id === tensor.id && max.some((v) => v !== null));
  return hasRange ? [norm, { tensor, measure: "range", name: "min to max" }] : [norm];
}

const FLOAT16 = { value: 65504, label: "the largest float16 value, 65504", danger: false };

/** `asked` is the tensor that the user chose, if any. */
export function History({ scene, asked }: { scene: Scene; asked?: string }) {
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
  const lines = overlay(scene, linesOf);
  const hasBand = lines.some((line) => line.shape);
  const about = [tensor.phase, !tensor.traits.includes("plain") && tensor.dtype].filter(Boolean);
  return (
    <Chart
      {...{ scene, lines }}
      title="History"
      log={!isScalar(tensor) && !hasBand}
      limits={
        tensor.dtype === "float16" && !tensor.limits && hasBand ? [FLOAT16] : limitsOf(tensor)
      }
      controls={
        <span class="subject">
          <b>{label(tensor, replicas)}</b> {about.map((part) => ` · ${part}`)}
        </span>
      }
    />
  );
}
