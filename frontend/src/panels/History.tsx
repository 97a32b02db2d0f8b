// The chart of whichever tensor was opened last.
import type { Tensor } from "../data/types";
import { label, phaseOf } from "../format";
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

export function History({ scene }: { scene: Scene }) {
  const { features, replicas } = scene.main;
  const tensor = features.opened;
  if (!tensor) return null;
  const lines = overlay(scene, linesOf);
  const about = [phaseOf(tensor), ...(tensor.traits.includes("plain") ? [] : [tensor.dtype])];
  return (
    <Chart
      {...{ scene, lines }}
      title="History"
      log={!isScalar(tensor) && !lines.some((line) => line.shape)}
      limits={limitsOf(tensor)}
      controls={
        <span class="subject">
          <b>{label(tensor, replicas)}</b> · {about.join(" · ")}
        </span>
      }
    />
  );
}
