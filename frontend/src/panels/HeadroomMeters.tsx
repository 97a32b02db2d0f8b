// How close a run that did not fail has come to each limit.
import type { Headroom } from "../data/types";
import { label, number } from "../format";
import type { Scene } from "../scene";

function wording({ kind, dtype, limit, stable }: Headroom): [title: string, limit: string] {
  const at = number(limit, 3);
  const safe = "No limit: the loss works on logits";
  return {
    gap: ["Widest logit gap", stable ? safe : `log(softmax) gives out at ${at} in ${dtype}`],
    logit: ["Largest logit", stable ? safe : `A sigmoid saturates at ${at} in ${dtype}`],
    norm: ["Highest gradient norm", `Its square overflows at ${at}`],
    value: ["Largest value", `${dtype} ends at ${at}`],
  }[kind] as [string, string];
}

/** A gap is an exponent already. Other values grow by factors, so their meters are in decades. */
function share({ kind, value, limit }: Headroom): number {
  return kind === "gap" || kind === "logit" ? value / limit : Math.log1p(value) / Math.log(limit);
}

export function HeadroomMeters({ scene }: { scene: Scene }) {
  const { tensors } = scene;
  const { overview } = scene.main;
  if (!overview.headroom.length) return null;
  return (
    <ul class="headroom" aria-label="Headroom">
      {overview.headroom.map((entry) => {
        const [title, limit] = wording(entry);
        const tensor = tensors.get(entry.id);
        const used = entry.stable ? 0 : Math.min(1, share(entry));
        return (
          <li key={entry.kind}>
            <span class="muted">{title}</span>
            <div>
              <b>{number(entry.value, 3)}</b>
              <button type="button" class="link" onClick={() => scene.go({ tensor: entry.id })}>
                {tensor && label(tensor, false)}
              </button>
            </div>
            <div class={used >= 0.8 ? "meter near" : "meter"}>
              <div style={{ width: `${100 * used}%` }} />
            </div>
            <span class="muted">{limit}</span>
          </li>
        );
      })}
    </ul>
  );
}
