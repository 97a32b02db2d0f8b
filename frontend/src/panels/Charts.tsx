// The charts that every run gets, where it has recorded what they need.
import type { Choices } from "../featured";
import { Chart } from "../plot/Chart";
import type { Scene } from "../scene";
import { ClippingCard } from "./ClippingCard";
import { CountsChart } from "./CountsChart";
import { GradientChart } from "./GradientChart";
import { LogitsChart } from "./LogitsChart";
import { asValue, overlay } from "./overlay";

export function Charts({ scene, choose }: { scene: Scene; choose: (change: Choices) => void }) {
  function scalars(title: string, which: "losses" | "accuracy" | "lossScale", log: boolean) {
    const lines = overlay(scene, ({ features }) => features[which].map(asValue));
    const signed = lines.some((line) =>
      line.traces.some(({ low }) => low.some((v) => (v ?? 0) < 0)),
    );
    return lines.length > 0 && <Chart {...{ scene, title, lines }} log={log && !signed} />;
  }
  return (
    <div class="charts">
      {scalars("Loss", "losses", true)}
      <CountsChart scene={scene} />
      <LogitsChart scene={scene} onChoose={(logits) => choose({ logits })} />
      <GradientChart scene={scene} onChoose={(gradients) => choose({ gradients })} />
      {scalars("Accuracy", "accuracy", false)}
      {scalars("Loss scale", "lossScale", true)}
      <ClippingCard scene={scene} />
    </div>
  );
}
