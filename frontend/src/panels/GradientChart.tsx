import type { Tensor } from "../data/types";
import type { Featured } from "../featured";
import { label } from "../format";
import { Chart } from "../plot/Chart";
import type { Scene } from "../scene";
import { Picker } from "../widgets";
import { overlay, type Wanted } from "./overlay";

const THRESHOLDS: Record<string, string> = {
  global_clipnorm: "global_clipnorm",
  clipnorm: "clipnorm, for each variable",
  clipvalue: "clipvalue, for each value",
};

export const thresholdName = ({ traits, name }: Tensor) =>
  THRESHOLDS[traits.find((trait) => trait in THRESHOLDS) ?? ""] ?? name;

function norms({ gradients, clipped, thresholds }: Featured): Wanted[] {
  return [
    { tensor: gradients, measure: "norm", name: clipped ? "before clipping" : "norm" },
    { tensor: clipped, measure: "norm", name: "after clipping" },
    ...thresholds.map(
      (tensor): Wanted => ({ tensor, measure: "value", name: thresholdName(tensor), dash: [2, 3] }),
    ),
  ];
}

export function GradientChart({
  scene,
  onChoose,
}: {
  scene: Scene;
  onChoose: (id: string) => void;
}) {
  const owner = scene.shown.find(({ features }) => features.gradients);
  if (!owner) return null;
  const { gradients, allGradients } = owner.features;
  return (
    <Chart
      scene={scene}
      title="Gradient norm"
      log
      lines={overlay(scene, ({ features }) => norms(features))}
      controls={
        <Picker
          label="Which gradients"
          options={allGradients.map((tensor) => [tensor.id, label(tensor, owner.replicas)])}
          chosen={gradients?.id}
          onChoose={onChoose}
        />
      }
    />
  );
}
