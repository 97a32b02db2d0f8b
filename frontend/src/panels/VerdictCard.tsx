import type { Failure } from "../data/types";
import { originOf } from "../featured";
import { label, moments, withStepNumbers } from "../format";
import { MARKS } from "../plot/marks";
import { openFailure, type Scene, visit } from "../scene";
import { CopyButton, StateIcon, withCode } from "../widgets";
import { Fix } from "./Fix";
import { HeadroomMeters } from "./HeadroomMeters";
import { MarkSign } from "./Toolbar";
import { AttemptList, FailureList, RunLinks } from "./VerdictLists";

const MOST_DAMAGE = 5;

export function VerdictCard({ scene }: { scene: Scene }) {
  const { overview, name } = scene.main;
  const { attempts, gaps, lead } = overview;
  const { failure, warnings, notes, progress, rollbacks, state, restart, leads } = overview.open;
  const span = attempts.at(restart)?.span;
  return (
    <section class="card verdict" aria-label="Verdict">
      <header>
        <StateIcon state={state} />
        <hgroup>
          <h2>
            <span class="run">{name}</span>
            {withStepNumbers(overview.open.headline)}
          </h2>
          {progress && <p class="progress">{progress}</p>}
        </hgroup>
        <CopyButton label="Copy as Markdown" text={() => overview.markdown} />
      </header>
      {lead && leads && <p class={failure ? "lead" : "lead message"}>{withStepNumbers(lead)}</p>}
      <AttemptList scene={scene} />
      <FailureList scene={scene} />
      {failure && <Explanation failure={failure} scene={scene} />}
      {!failure && span && (
        <p class={lead && leads ? "" : "message"}>
          {moments(overview, ...span)}: no recorded step failed.
        </p>
      )}
      {warnings.length > 0 && (
        <ul class="warnings" aria-label="Warnings">
          {warnings.map((warning) => (
            <li key={warning.kind}>
              <StateIcon state="warning" />
              <span>
                {span && (
                  <button type="button" class="link" onClick={() => visit(scene, warning.step)}>
                    {withStepNumbers(warning.at)}:
                  </button>
                )}{" "}
                {withCode(warning.message)}
              </span>
            </li>
          ))}
        </ul>
      )}
      {rollbacks.length > 0 && (
        <ul class="warnings" aria-label="Rollbacks">
          {rollbacks.map(({ step, text }) => (
            <li key={step}>
              <MarkSign look={MARKS.rollback} />
              <button type="button" class="link quiet" onClick={() => visit(scene, step)}>
                {withStepNumbers(text)}
              </button>
            </li>
          ))}
        </ul>
      )}
      <HeadroomMeters scene={scene} />
      {gaps.length + notes.length > 0 && (
        <ul class="notes" aria-label="Notes">
          {gaps.slice(0, MOST_DAMAGE).map((damage) => (
            <li key={damage}>Unreadable: {damage}.</li>
          ))}
          {gaps.length > MOST_DAMAGE && (
            <li>And {gaps.length - MOST_DAMAGE} more unreadable stretches.</li>
          )}
          {notes.map((note) => (
            <li key={note}>{withCode(note)}</li>
          ))}
        </ul>
      )}
      <RunLinks scene={scene} />
    </section>
  );
}

/** The lines that made the bad operand, the nearest first. A line's source is given once. */
function Producers({ failure }: { failure: Failure }) {
  const { op, producers } = failure;
  return (
    <ol class="producers">
      {producers.map((one, place) => {
        const above = producers[place - 1] ?? op;
        const isNew = one.source && (one.file !== above?.file || one.line !== above?.line);
        return (
          <li key={`${one.line} ${one.values}`}>
            {isNew && <pre title={one.file ?? undefined}>{`${one.line}: ${one.source}`}</pre>}
            {one.values}
          </li>
        );
      })}
    </ol>
  );
}

function Explanation({ failure, scene }: { failure: Failure; scene: Scene }) {
  const { op, data } = failure;
  const origin = originOf(scene.main.overview);
  function openOrigin(): void {
    const { place } = scene.main.overview.open;
    if (place !== null) openFailure(scene, place);
    scene.go({ tensor: undefined });
    document.querySelector(".step-table")?.scrollIntoView({ block: "nearest" });
  }
  return (
    <>
      <p class="message">{failure.message}</p>
      <div class="columns">
        <dl>
          <dt>Origin</dt>
          <dd>
            <button type="button" class="link" onClick={openOrigin}>
              {origin ? label(origin, false) : failure.tensor}
            </button>
            {failure.whereabouts.map((part) => ` · ${part}`)}
          </dd>
          {data.length > 0 && (
            <>
              <dt>Data</dt>
              <dd>{data.join(" · ")}</dd>
            </>
          )}
          {op && (
            <>
              <dt>Op</dt>
              <dd>
                <b>{op.type}</b>
                {failure.made_by && ` in ${failure.made_by}`}
                {op.file && (
                  <span title={op.file}>
                    {failure.made_by ? ", run from " : " at "}
                    {op.file.replace(/^.*[\\/](?=.*[\\/])/, "…/")}
                    {op.line !== null && `:${op.line}`}
                  </span>
                )}
                {op.source && !failure.made_by && <pre>{op.source}</pre>}
              </dd>
            </>
          )}
          {failure.producers.length > 0 && (
            <>
              <dt>From</dt>
              <dd>
                <Producers failure={failure} />
              </dd>
            </>
          )}
          <dt>Evidence</dt>
          <dd>
            <ul>
              {failure.evidence.map((line) => (
                <li key={line}>{line}</li>
              ))}
            </ul>
          </dd>
          <dt>Outcome</dt>
          <dd>{failure.outcome_text}</dd>
        </dl>
        <Fix failure={failure} />
      </div>
    </>
  );
}
