// What clipping did in the steps in view, and the numbers for choosing a threshold.
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { colour } from "../colours";
import type { Clipping, GroupSeries, Tensor } from "../data/types";
import { MISSING, useAnswer } from "../data/useAnswers";
import { count, number, percent, plural } from "../format";
import { cutter, Name } from "../names";
import { Chart } from "../plot/Chart";
import type { Line } from "../plot/lines";
import { owner, type Scene, visit } from "../scene";
import { Picker, rove } from "../widgets";
import { thresholdName } from "./GradientChart";

type Known = Exclude<Clipping, { steps: null }>;

const MOST_AT_ONCE = 3; // of the groups. With more, one is picked.

const nameOf = ({ part }: Tensor) => part ?? "all gradients";

/** The threshold of each call that clips the open gradients, if any clips only a part of them. */
export function groupsOf({ main: { overview, features } }: Scene): Tensor[] {
  const { group, replica } = features.gradients ?? {};
  const all = overview.tensors.filter(
    (t) => t.traits.includes("global_clipnorm") && t.group === group && t.replica === replica,
  );
  return all.some(({ part }) => part) ? all : [];
}

/** One card for all gradients or, where parts are clipped apart, a chart and a card for each. */
export function ClippingCards({ scene }: { scene: Scene }) {
  const [picked, pick] = useState<string>();
  const total = scene.main.features.gradients;
  if (!total) return null;
  const groups = groupsOf(scene);
  if (!groups.length) return <ClippingCard scene={scene} subject={total} />;
  if (groups.length <= MOST_AT_ONCE) {
    return (
      <>
        {groups.map((group) => (
          <ClippingCard key={group.id} scene={scene} subject={group} />
        ))}
      </>
    );
  }
  const group = groups.find(({ id }) => id === picked) ?? groups[0];
  const options = groups.map((one): [string, string] => [one.id, nameOf(one)]);
  const picker = <Picker label="Which group" options={options} chosen={group.id} onChoose={pick} />;
  return <ClippingCard {...{ scene, picker }} subject={group} />;
}

const LINES = { before: "before clipping", after: "after clipping", threshold: "threshold" };

function linesOf({ main, dark }: Scene, series: GroupSeries[]): Line[] {
  return series.map(({ id, non_finite, ...bins }, n) => ({
    key: id,
    label: LINES[id],
    colour: colour(main.slot + n, dark),
    dash: id === "threshold" ? [2, 3] : [],
    layer: n,
    traces: [
      {
        ...bins,
        faded: false,
        alone: non_finite,
        bad: non_finite.map((is) => (is ? "non-finite" : "")),
      },
    ],
  }));
}

/** `subject` is the norm of all gradients, or a group's threshold. */
function ClippingCard({
  scene,
  subject,
  picker,
}: {
  scene: Scene;
  subject: Tensor;
  picker?: ComponentChildren;
}) {
  const { run, overview } = scene.main;
  const [tensor, { restart }] = [subject.id, overview.open];
  const group = subject.role === "threshold" && nameOf(subject);
  const answer = useAnswer<Clipping>("clipping", run, {
    ...scene.view,
    width: scene.width,
    tensor,
    restart,
  });
  const { load, reply, asked } = answer;
  // While a zoom loads, the figures before it stay, dimmed. Those of another subject never do.
  const known = asked?.tensor === tensor && asked.restart === restart && reply?.steps && reply;
  const absent = reply?.steps === 0 ? "Not recorded in these steps" : "Reading every step…";
  return (
    <>
      {group && (
        <Chart
          scene={scene}
          title={`Gradient norm of ${group}`}
          log
          lines={known ? linesOf(scene, known.series) : []}
          answers={[answer]}
          controls={picker}
        />
      )}
      <section
        class="card clipping"
        aria-label={group ? `Clipping of ${group}` : "Clipping"}
        aria-busy={load === "loading"}
      >
        <header>
          <h3>Clipping</h3>
          <span class="subject whole">
            {owner(scene)}
            {group || subject.name}, over the steps in view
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
    </>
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
      {known.of_another_norm && (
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
          <th>
            {!known.compared
              ? "Norm"
              : known.of_another_norm
                ? "Norm of all gradients"
                : "Pre-clip norm"}
          </th>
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
      <tbody onKeyDown={rove}>
        {known.variables.map(({ id, shares }, row) => (
          <tr key={id}>
            <td>
              <button
                type="button"
                class="link quiet"
                tabIndex={row ? -1 : 0}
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
