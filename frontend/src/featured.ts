// Which of a run's tensors get a chart without being asked for.
import type { Overview, Tensor } from "./data/types";

const MOST_LINES = 6;

export interface Choices {
  logits?: string;
  gradients?: string;
}

export interface Featured {
  losses: Tensor[];
  allLogits: Tensor[];
  logits?: Tensor;
  allGradients: Tensor[];
  gradients?: Tensor;
  clipped?: Tensor;
  thresholds: Tensor[];
  accuracy: Tensor[];
  lossScale: Tensor[];
  opened?: Tensor;
}

export function originOf({ verdict: { failure }, tensors }: Overview): Tensor | undefined {
  return tensors.find(
    (t) => t.name === failure?.tensor && t.phase === failure.phase && t.replica === failure.replica,
  );
}

export function featured(overview: Overview, choices: Choices, opened?: string): Featured {
  const { tensors, verdict } = overview;
  const origin = originOf(overview);
  const replica = verdict.failure?.replica ?? 0;
  const warned = new Set(verdict.warnings.map((warning) => warning.tensor));
  const merit = (t: Tensor) =>
    8 * +(t === origin) +
    4 * +warned.has(t.name) +
    2 * +(t.role !== "attention" && t.group !== "batch_gradients") +
    +(t.replica === replica);
  const best = (some: Tensor[]) => [...some].sort((a, b) => merit(b) - merit(a));
  const lines = (wanted: (t: Tensor) => boolean) => {
    const all = tensors.filter(wanted);
    // Epochs are steps of another kind, and would be squeezed against the left edge.
    const fine = all.filter((t) => t === origin || !t.traits.includes("epoch"));
    return best(fine.length ? fine : all).slice(0, MOST_LINES);
  };
  const chosen = (some: Tensor[], id?: string) => some.find((t) => t.id === id) ?? best(some).at(0);

  const allLogits = tensors.filter((t) => t.role === "logits" || t.role === "attention");
  const allGradients = tensors.filter((t) => t.phase === "gradient" && t.role === "total");
  const gradients = chosen(allGradients, choices.gradients);
  return {
    losses: lines((t) => t.phase === "loss"),
    allLogits,
    logits: chosen(allLogits, choices.logits),
    allGradients,
    gradients,
    clipped: tensors.find((t) => t.id === gradients?.clipped),
    thresholds: lines(
      (t) =>
        t.role === "threshold" && t.group === gradients?.group && t.replica === gradients.replica,
    ),
    accuracy: lines((t) => t.role === "accuracy"),
    lossScale: lines((t) => t.role === "loss_scale"),
    opened: tensors.find((t) => t.id === opened),
  };
}

export function idsOf({ allLogits: _, allGradients: __, ...charted }: Featured): string[] {
  return [
    ...new Set(Object.values(charted).flatMap((some) => [some ?? []].flat().map((t) => t.id))),
  ];
}
