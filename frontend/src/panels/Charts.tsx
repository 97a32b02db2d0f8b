// The charts that every run gets, where it has recorded what they need.
import type { Choices } from "../featured";
import type { Scene } from "../scene";
import { ClippingCards, groupsOf } from "./ClippingCard";
import { CountsChart } from "./CountsChart";
import { GradientChart } from "./GradientChart";
import { LogitsChart } from "./LogitsChart";
import { MovedFirst } from "./MovedFirst";
import { ScalarChart } from "./ScalarChart";
import { SpikeCard } from "./SpikeCard";

export function Charts({ scene, choose }: { scene: Scene; choose: (change: Choices) => void }) {
  const hasGroups = groupsOf(scene).length > 0;
  return (
    <>
      <div class="charts">
        <ScalarChart scene={scene} title="Loss" which="losses" log />
        <SpikeCard scene={scene} key={scene.main.run.name} />
        <CountsChart scene={scene} />
        <LogitsChart scene={scene} onChoose={(logits) => choose({ logits })} />
        <GradientChart scene={scene} onChoose={(gradients) => choose({ gradients })} />
        <MovedFirst scene={scene} />
        <ScalarChart scene={scene} title="Accuracy" which="accuracy" />
        <ScalarChart scene={scene} title="Loss scale" which="lossScale" log />
        {!hasGroups && <ClippingCards scene={scene} />}
      </div>
      {hasGroups && (
        <div class="charts">
          <ClippingCards scene={scene} />
        </div>
      )}
    </>
  );
}
