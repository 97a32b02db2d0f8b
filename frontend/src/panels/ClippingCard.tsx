// What clipping did in the steps in view, and the numbers for choosing a threshold.
import type { Clipping } from "../data/types";
import { useReply } from "../data/useReplies";
import { count, number, percent, plural } from "../format";
import { type Scene, visit } from "../scene";
import { thresholdName } from "./GradientChart";

type Known = Exclude<Clipping, { steps: null }>;

export function ClippingCard({ scene }: { scene: Scene }) {
  const { run, features } = scene.main;
  const tensor = features.gradients?.id;
  const reply = useReply<Clipping>("clipping", run, tensor ? { ...scene.view, tensor } : null);
  if (!tensor) return null;
  return (
    <section class="card clipping" aria-label="Clipping">
      <header>
        <h3>Clipping</h3>
        <span class="subject">{features.gradients?.name}, over the steps in view</span>
      </header>
      {reply?.steps ? (
        <div class="parts">
          <Share scene={scene} known={reply} />
          <Percentiles known={reply} />
          <Variables scene={scene} known={reply} />
        </div>
      ) : (
        <p class="muted">
          {reply?.steps === 0 ? "Not recorded in these steps" : "Reading every step…"}
        </p>
      )}
    </section>
  );
}

function Share({ scene, known }: { scene: Scene; known: Known }) {
  const { features, series } = scene.main;
  const { clipped, compared, non_finite } = known;
  return (
    <div>
      {compared ? (
        <>
          <b class="figure">{percent(clipped / compared)}</b>
          <p>
            {count(clipped)} of {plural(compared, "step")} clipped
          </p>
        </>
      ) : (
        <p>No clipping was recorded.</p>
      )}
      {features.thresholds.map((tensor) => (
        <p class="muted" key={tensor.id}>
          Threshold {number(series.find(({ id }) => id === tensor.id)?.max.at(-1))} (
          {thresholdName(tensor)})
        </p>
      ))}
      {non_finite > 0 && (
        <p class="muted">The gradient is non-finite in {plural(non_finite, "step")}.</p>
      )}
    </div>
  );
}

function Percentiles({ known }: { known: Known }) {
  if (!known.percentiles.length) return null;
  return (
    <table>
      <thead>
        <tr>
          <th>Percentile</th>
          <th>{known.compared ? "Pre-clip norm" : "Norm"}</th>
        </tr>
      </thead>
      <tbody>
        {known.percentiles.map(([rank, value]) => (
          <tr key={rank}>
            <td>{{ 50: "median", 100: "highest" }[rank] ?? `${rank}th`}</td>
            <td>{number(value)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Variables({ scene, known }: { scene: Scene; known: Known }) {
  if (!known.variables.length) return null;
  const prefix = `${scene.main.features.gradients?.name}/`;
  const short = (name = "") => (name.startsWith(prefix) ? name.slice(prefix.length) : name);
  return (
    <table class="variables">
      <thead>
        <tr>
          <th>Share of the squared norm</th>
          {known.examples.map(({ step, restart }, n) => (
            <th key={n ? "highest" : "median"}>
              <button
                type="button"
                class="link"
                title={`Open step ${step}`}
                onClick={() => visit(scene, step, restart)}
              >
                {n ? "at its highest" : "at its median"}
              </button>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {known.variables.map(({ id, shares }) => (
          <tr key={id}>
            <td>
              <button
                type="button"
                class="link quiet"
                title={scene.main.tensors.get(id)?.name}
                onClick={() => scene.go({ tensor: id })}
              >
                <bdi>{short(scene.main.tensors.get(id)?.name)}</bdi>
              </button>
            </td>
            {shares.map((share, n) => (
              <td
                key={n ? "highest" : "median"}
                class="share"
                style={{ "--share": `${100 * (share ?? 0)}%` }}
              >
                {share === null ? "–" : percent(Math.min(share, 1))}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
