import type { Tensor } from "../data/types";
import { BELONGS } from "../featured";
import { label, number } from "../format";
import { Chart, type Limit } from "../plot/Chart";
import type { Scene } from "../scene";
import { Picker } from "../widgets";
import { lacking, overlay, type Wanted } from "./overlay";

export function limitsOf(tensor?: Tensor): Limit[] {
  if (!tensor?.limits) return [];
  const { underflow, slope, saturation } = tensor.limits;
  const danger = !tensor.traits.includes("stable");
  const sigmoid = tensor.traits.includes("sigmoid");
  const line = (value: number, what: string): Limit => ({
    value,
    danger,
    of: sigmoid ? "range" : "gap",
    label: `${what} ${number(value, 3)}${danger ? "" : " (harmless here)"}`,
  });
  if (sigmoid) {
    const zero = { ...line(-underflow, "and exactly 0 at"), danger: false };
    return [line(saturation, `${tensor.dtype} sigmoid is exactly 1 at`), zero];
  }
  const overflow = slope < underflow ? [line(slope, "the slope of its log overflows at")] : [];
  return [line(underflow, `${tensor.dtype} underflows at a gap of`), ...overflow];
}

export function logitLines(tensor?: Tensor): Wanted[] {
  const range: Wanted = { tensor, measure: "range", name: "min to max" };
  const hasGap = tensor?.role === "logits" && !tensor.traits.includes("sigmoid");
  return hasGap ? [{ tensor, measure: "gap", name: "widest gap" }, range] : [range];
}

export function LogitsChart({ scene, onChoose }: { scene: Scene; onChoose: (id: string) => void }) {
  const owner = scene.shown.find(({ features }) => features.logits);
  const logits = owner?.features.logits;
  if (!logits) return null;
  const allLogits = owner.overview.tensors.filter(BELONGS.logits);
  return (
    <Chart
      scene={scene}
      title="Logits"
      lines={overlay(scene, ({ features }) => logitLines(features.logits))}
      limits={limitsOf(logits)}
      notes={lacking(scene, "logits", logits)}
      controls={
        <Picker
          label="Which logits"
          options={allLogits.map((tensor) => [tensor.id, label(tensor, owner.replicas)])}
          chosen={logits.id}
          onChoose={onChoose}
        />
      }
    />
  );
}
