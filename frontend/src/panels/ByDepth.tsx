// The sublayers of a deep model at the open step, each against the depth of its block.
import { useMemo, useState } from "preact/hooks";
import type { Heat, StepReply } from "../data/types";
import { type Answer, MISSING, useAnswer } from "../data/useAnswers";
import { label, number, type Replicas, stepNumber } from "../format";
import { cutter, Name } from "../names";
import { against, owner, type Scene, visit } from "../scene";
import { rove, Toggle } from "../widgets";
import { DepthPlot } from "./DepthPlot";
import { fold, MEASURES, type Sublayer, sublayersOf, TOLERANCE } from "./depth";
import { decode, differenceAt } from "./heat";

const MOST_LINES = 60; // the oddest, of a model with many experts
const STANDS_OUT = 3; // times the median of its line

export function ByDepth({ scene, table }: { scene: Scene; table: Answer<StepReply> }) {
  const { run, overview, replicas } = scene.main;
  const [asked, setMeasure] = useState<string>();
  const [picked, pick] = useState<string>();
  const [showsDifference, setShowsDifference] = useState(false);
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
  const other = scene.shown.at(1);
  const apart = showsDifference && !own ? other : undefined;
  const step = { first: reply?.step, last: reply?.step };
  const compared = useAnswer<Heat>(
    "differences",
    run,
    apart && reply ? { ...step, ...against(scene, apart) } : null,
  );
  const all = useMemo(() => {
    const rows =
      compared.load === "ready" && compared.reply?.first.length
        ? decode(compared.reply, tensors)
        : [];
    const differences = apart && new Map(rows.map((row) => [row.tensor.id, differenceAt(row, 0)]));
    const known = reply && measure && (!apart || rows.length);
    return known ? sublayersOf(reply, tensors, folded, measure, differences) : [];
  }, [reply, folded, measure, !apart, compared.reply, compared.load]);
  const finding = (line: Sublayer) => (apart ? difference : size)(line, replicas);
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
          {apart ? `relative difference from ${apart.name}` : measure.about}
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
        {other && !own && (
          <label>
            <input type="checkbox" checked={!!apart} onChange={() => setShowsDifference(!apart)} />
            Difference
          </label>
        )}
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
            <p class="finding">{finding(chosen)}</p>
            <DepthPlot {...{ scene, lines, chosen }} limited={!apart && measure === MEASURES[0]} />
          </div>
          <ol aria-label="Sublayers" onKeyDown={rove}>
            {lines.map((line) => (
              <li key={line.name}>
                <button
                  type="button"
                  title={`${line.name}: ${finding(line)}`}
                  aria-pressed={line === chosen}
                  tabIndex={line === chosen ? 0 : -1}
                  onClick={() => pick(line.name)}
                >
                  <Name text={line.name} cut={cut} />
                  <span class="muted">{line.oddest.depth}</span>
                  <b class={line.oddest.harmed ? "bad" : ""}>
                    {apart
                      ? number(line.oddest.size, 2)
                      : line.oddest.harmed
                        ? "✕"
                        : `${number(line.factor, 2)}×`}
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
        <p class="muted">
          {load !== "ready"
            ? MISSING[load]
            : compared.load !== "ready"
              ? MISSING[compared.load]
              : `Not recorded in this step${apart ? " by both runs" : ""}`}
        </p>
      )}
    </section>
  );
}

function difference({ oddest: { tensor, size } }: Sublayer, replicas: Replicas) {
  if ((size ?? 0) <= TOLERANCE) return "No block of this line differs.";
  return `${label(tensor, replicas)} is the first of its line that differs, by ${number(size, 2)}.`;
}

function size({ oddest: { tensor, harmed, size }, factor }: Sublayer, replicas: Replicas) {
  const name = label(tensor, replicas);
  if (harmed) return `${name} is the first of its line that is non-finite.`;
  if (factor < STANDS_OUT)
    return `No block stands out. The largest is ${name}, at ${number(size, 3)}.`;
  return `${name} is at ${number(size, 3)}, ${number(factor, 2)} times the median of its line.`;
}
