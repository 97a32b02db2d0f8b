import type { Tensor } from "../data/types";
import { label, number } from "../format";
import { Chart, type Limit } from "../plot/Chart";
import type { Scene } from "../scene";
import { Picker } from "../widgets";
import { overlay, type Wanted } from "./overlay";

export function limitsOf(tensor?: Tensor): Limit[] {
  if (!tensor?.limits) return [];
  const { underflow, slope, saturation } = tensor.limits;
  const danger = !tensor.traits.includes("stable");
  const line = (value: number, what: string) => ({
    value,
    danger,
    label: `${what} at ${number(value, 3)}${danger ? "" : " (harmless with this loss)"}`,
  });
  if (tensor.traits.includes("sigmoid")) {
    const zero = { ...line(-underflow, "and exactly 0"), danger: false };
    return [line(saturation, `${tensor.dtype} sigmoid is exactly 1`), zero];
  }
  const overflow = slope < underflow ? [line(slope, "the slope of its log overflows")] : [];
  return [line(underflow, `${tensor.dtype} softmax underflows`), ...overflow];
}

export function logitLines(tensor?: Tensor): Wanted[] {
  const range: Wanted = { tensor, measure: "range", name: "min to max" };
  const hasGap = tensor?.role === "logits" && !tensor.traits.includes("sigmoid");
  return hasGap ? [{ tensor, measure: "gap", name: "widest gap" }, range] : [range];
}

export function LogitsChart({ scene, onChoose }: { scene: Scene; onChoose: (id: string) => void }) {
  const owner = scene.shown.find(({ features }) => features.logits);
  if (!owner) return null;
  const { logits, allLogits } = owner.features;
  return (
    <Chart
      scene={scene}
      title="Logits"
      lines={overlay(scene, ({ features }) => logitLines(features.logits))}
      limits={limitsOf(logits)}
      controls={
        <Picker
          label="Which logits"
          options={allLogits.map((tensor) => [tensor.id, label(tensor, owner.replicas)])}
          chosen={logits?.id}
          onChoose={onChoose}
        />
      }
    />
  );
}
