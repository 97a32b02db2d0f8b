import type { Overview, Tensor } from "../data/types";
import { BELONGS } from "../featured";
import { label } from "../format";
import { Chart } from "../plot/Chart";
import type { Scene, Shown } from "../scene";
import { Picker } from "../widgets";
import { lacking, overlay, type Wanted } from "./overlay";

/** What each framework calls a kind of threshold. */
const THRESHOLDS: Record<string, Record<string, string>> = {
  tensorflow: {
    global_clipnorm: "global_clipnorm",
    clipnorm: "clipnorm, for each variable",
    clipvalue: "clipvalue, for each value",
  },
  jax: {
    global_clipnorm: "clip_by_global_norm",
    clipvalue: "clip, for each value",
  },
  pytorch: {
    global_clipnorm: "max_norm",
    clipvalue: "clip_value, for each value",
  },
};

export function thresholdName({ traits, name, part }: Tensor, { framework }: Overview): string {
  const called = traits.map((trait) => THRESHOLDS[framework]?.[trait]).find(Boolean) ?? name;
  return part ? `${called}, for ${part}` : called;
}

function norms({ features, overview }: Shown): Wanted[] {
  const { gradients, clipped, thresholds } = features;
  return [
    { tensor: gradients, measure: "norm", name: clipped ? "before clipping" : "norm" },
    { tensor: clipped, measure: "norm", name: "after clipping" },
    ...thresholds.map(
      (tensor): Wanted => ({
        tensor,
        measure: "value",
        name: thresholdName(tensor, overview),
        dash: [2, 3],
      }),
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
  const gradients = owner?.features.gradients;
  if (!gradients) return null;
  const allGradients = owner.overview.tensors.filter(BELONGS.gradients);
  return (
    <Chart
      scene={scene}
      title="Gradient norm"
      log
      lines={overlay(scene, norms)}
      notes={lacking(scene, "gradients", gradients)}
      controls={
        <Picker
          label="Which gradients"
          options={allGradients.map((tensor) => [tensor.id, label(tensor, owner.replicas)])}
          chosen={gradients.id}
          onChoose={onChoose}
        />
      }
    />
  );
}
