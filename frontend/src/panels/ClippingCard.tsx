// What clipping did in the steps in view, and the numbers for choosing a threshold.
import { useMemo } from "preact/hooks";
import type { Clipping } from "../data/types";
import { MISSING, useAnswer } from "../data/useAnswers";
import { count, number, percent, plural } from "../format";
import { cutter, Name } from "../names";
import { owner, type Scene, visit } from "../scene";
import { thresholdName } from "./GradientChart";

type Known = Exclude<Clipping, { steps: null }>;

const NORMS = { whole: "Pre-clip norm", part: "Norm of that part", other: "Norm of all gradients" };

export function ClippingCard({ scene }: { scene: Scene }) {
  const { run, features, overview } = scene.main;
  const [tensor, { restart }] = [features.gradients?.id, overview.open];
  const parameters = tensor ? { ...scene.view, tensor, restart } : null;
  const { load, reply, asked } = useAnswer<Clipping>("clipping", run, parameters);
  if (!tensor) return null;
  // While a zoom loads, the figures before it stay, dimmed. Those of another subject never do.
  const known = asked?.tensor === tensor && asked.restart === restart && reply?.steps && reply;
  const absent = reply?.steps === 0 ? "Not recorded in these steps" : "Reading every step…";
  return (
    <section class="card clipping" aria-label="Clipping" aria-busy={load === "loading"}>
      <header>
        <h3>Clipping</h3>
        <span class="subject whole">
          {owner(scene)}
          {features.gradients?.name}, over the steps in view
          {overview.attempts.length > 1 && ` of attempt ${restart + 1}`}
        </span>
      </header>
      {known ? (
        <div class="parts">
          <Share scene={scene} known={known} />
          <Percentiles known={known} />
          <Variables scene={scene} known={known} />
        </div>
      ) : (
        <p class="muted">{load === "ready" ? absent : MISSING[load]}</p>
      )}
    </section>
  );
}

function Share({ scene, known }: { scene: Scene; known: Known }) {
  const { clipped, compared, non_finite } = known;
  const named = (thresholds: Known["thresholds"]) =>
    thresholds
      .flatMap(({ id, value }) => {
        const tensor = scene.tensors.get(id);
        return tensor ? `${number(value)} (${thresholdName(tensor, scene.main.overview)})` : [];
      })
      .join(", ");
  const [latest, earlier] = [known.thresholds, known.earlier_thresholds].map(named);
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
      {(latest || earlier) && (
        <p class="muted">{latest ? `Threshold ${latest}` : "No threshold"}</p>
      )}
      {earlier && earlier !== latest && <p class="muted">At first it was {earlier}.</p>}
      {known.of === "other" && (
        <p class="muted">
          It acts on another norm than that of all these gradients, so do not choose it by these
          percentiles.
        </p>
      )}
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
          <th>{known.compared ? NORMS[known.of] : "Norm"}</th>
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
  const prefix = `${scene.main.features.gradients?.name}/`;
  const short = (name = "") => (name.startsWith(prefix) ? name.slice(prefix.length) : name);
  const cut = useMemo(
    () => cutter(scene.main.overview.tensors.map(({ name }) => short(name))),
    [scene.main.overview, prefix],
  );
  if (!known.variables.length) return null;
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
                title={scene.tensors.get(id)?.name}
                onClick={() => scene.go({ tensor: id })}
              >
                <Name text={short(scene.tensors.get(id)?.name)} cut={cut} />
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
