// The sublayers of a deep model at the open step, each against the depth of its block.
import { useMemo, useState } from "preact/hooks";
import type { StepReply } from "../data/types";
import { type Answer, MISSING, useAnswer } from "../data/useAnswers";
import { label, number, stepNumber } from "../format";
import { cutter, Name } from "../names";
import { owner, type Scene, visit } from "../scene";
import { Toggle } from "../widgets";
import { DepthPlot } from "./DepthPlot";
import { fold, MEASURES, type Sublayer, sublayersOf } from "./depth";

const MOST_LINES = 60; // the oddest, of a model with many experts
const STANDS_OUT = 3; // times the median of its line

export function ByDepth({ scene, table }: { scene: Scene; table: Answer<StepReply> }) {
  const { run, overview, replicas } = scene.main;
  const [asked, setMeasure] = useState<string>();
  const [picked, pick] = useState<string>();
  const nearest = table.reply?.layers_at ?? null;
  const sample = useAnswer<StepReply>(
    "step",
    run,
    nearest === null ? null : { step: nearest, restart: overview.open.restart },
  );
  const own = table.reply?.tensors; // an evaluation's
  const tensors = useMemo(
    () => new Map((own ?? overview.tensors).map((t) => [t.id, t])),
    [own, overview],
  );
  const folded = useMemo(
    () =>
      fold(
        [...tensors.values()].filter((t) => !t.traits.includes("plain")),
        replicas,
      ),
    [tensors],
  );
  const measures = useMemo(
    () =>
      MEASURES.filter(({ has }) => [...tensors.values()].some((t) => folded.has(t.id) && has(t))),
    [folded],
  );
  const origin = tensors.get(table.reply?.ids[table.reply.states.indexOf("origin")] ?? "");
  const measure =
    measures.find(({ name }) => name === asked) ??
    measures.find(({ has }) => origin && has(origin)) ??
    measures.at(0);
  // Only the layers are sampled. Weights and their gradients may be in every step.
  const borrowed =
    nearest !== null &&
    !!measure &&
    !table.reply?.ids.some((id) => {
      const tensor = tensors.get(id);
      return tensor && folded.has(id) && measure.has(tensor);
    });
  const { reply, load } = borrowed ? sample : table;
  const all = useMemo(
    () => (reply && measure ? sublayersOf(reply, tensors, folded, measure) : []),
    [reply, folded, measure],
  );
  const lines = all.slice(0, MOST_LINES);
  const cut = useMemo(() => cutter(all.map(({ name }) => name)), [all]);
  if (!measure) return null;
  const chosen = lines.find(({ name }) => name === picked) ?? lines.at(0);
  return (
    <section class="card depth" aria-label="By depth" aria-busy={load === "loading"}>
      <header>
        <h3>By depth</h3>
        <span class="subject whole">
          {owner(scene)}
          {measure.about}
          {reply &&
            !borrowed &&
            ` ${own ? "in the failing batch after" : "at"} step ${stepNumber(reply.step)}`}
          {reply && borrowed && (
            <>
              {" at "}
              <button type="button" class="link" onClick={() => visit(scene, reply.step)}>
                step {stepNumber(reply.step)}
              </button>
              , the nearest with layer rows
            </>
          )}
        </span>
        <Toggle
          label="Tensors"
          options={measures.map(({ name }) => name)}
          chosen={measures.indexOf(measure)}
          onChoose={(n) => setMeasure(measures[n].name)}
        />
      </header>
      {chosen ? (
        <div class="parts">
          <div>
            <p class="finding">{finding(chosen, replicas)}</p>
            <DepthPlot {...{ scene, lines, chosen }} limited={measure === MEASURES[0]} />
          </div>
          <ol aria-label="Sublayers">
            {lines.map((line) => (
              <li key={line.name}>
                <button
                  type="button"
                  title={`${line.name}: ${finding(line, replicas)}`}
                  aria-pressed={line === chosen}
                  onClick={() => pick(line.name)}
                >
                  <Name text={line.name} cut={cut} />
                  <span class="muted">{line.oddest.depth}</span>
                  <b class={line.oddest.harmed ? "bad" : ""}>
                    {line.oddest.harmed ? "✕" : `${number(line.factor, 2)}×`}
                  </b>
                </button>
              </li>
            ))}
            {all.length > lines.length && (
              <li class="muted">And {all.length - lines.length} more.</li>
            )}
          </ol>
        </div>
      ) : (
        <p class="muted">{load === "ready" ? "Not recorded in this step" : MISSING[load]}</p>
      )}
    </section>
  );
}

function finding({ oddest: { tensor, harmed, size }, factor }: Sublayer, replicas: boolean) {
  const name = label(tensor, replicas);
  if (harmed) return `${name} is the first of its line that is non-finite.`;
  if (factor < STANDS_OUT)
    return `No block stands out. The largest is ${name}, at ${number(size, 3)}.`;
  return `${name} is at ${number(size, 3)}, ${number(factor, 2)} times the median of its line.`;
}
