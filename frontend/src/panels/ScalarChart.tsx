// A run's losses or accuracies, with the ordinary curves of its sibling runs.
import type { Tensor } from "../data/types";
import { BELONGS } from "../featured";
import { label, some } from "../format";
import { Chart } from "../plot/Chart";
import type { Scene, Shown } from "../scene";
import { asValue, overlay } from "./overlay";

type Which = "losses" | "accuracy" | "lossScale";

const MOST_NAMED = 6;

const siblingName = ({ run, tensor }: { run: string; tensor: Tensor }) =>
  `${run.split("/").at(-1)}/${tensor.name}`;

function remarksOn({ overview, features, siblings, replicas }: Shown, which: Which): string[] {
  const undrawn = overview.tensors.filter((t) => BELONGS[which](t) && !features[which].includes(t));
  const unplaced = siblings?.unplaced.filter(({ tensor }) => BELONGS[which](tensor)) ?? [];
  const surplus = siblings?.surplus.map((run) => `further curves of ${run}`) ?? [];
  const say = (names: string[], why: string) =>
    names.length ? `Not drawn: ${some(names, MOST_NAMED)}. ${why}` : [];
  const epochs = features[which].some(({ traits }) => traits.includes("epoch"));
  const unit =
    overview.first_epoch === null ? "The steps of this run count epochs, from 0." : "By epoch.";
  return [
    epochs ? unit : [],
    say(
      undrawn.map((t) => label(t, replicas)),
      "Open any tensor from the heat map.",
    ),
    say(unplaced.map(siblingName), "Their steps count another unit, of unknown length."),
    which === "lossScale" ? [] : say(surplus, "Open that run for them."),
  ].flat();
}

export function ScalarChart(props: { scene: Scene; title: string; which: Which; log?: boolean }) {
  const { scene, title, which } = props;
  const lines = overlay(scene, ({ features, siblings }) => [
    ...features[which].map(asValue),
    ...(siblings?.curves ?? [])
      .filter(({ tensor }) => BELONGS[which](tensor))
      .map((sibling) => ({ ...asValue(sibling.tensor), name: siblingName(sibling), sibling })),
  ]);
  if (!lines.length) return null;
  const notes = scene.shown.flatMap((shown) =>
    remarksOn(shown, which).map((note) =>
      scene.shown.length > 1 ? `${shown.name}: ${note}` : note,
    ),
  );
  const signed = lines.some(({ traces }) =>
    traces.some(({ low }) => low.some((v) => (v ?? 0) < 0)),
  );
  return <Chart {...{ scene, title, lines, notes }} log={props.log && !signed} />;
}
