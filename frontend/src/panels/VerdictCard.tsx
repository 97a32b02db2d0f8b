import type { Failure, Overview } from "../data/types";
import { originOf } from "../featured";
import { label, steps } from "../format";
import { type Scene, visit } from "../scene";
import { CopyButton, StatusIcon } from "../widgets";
import { HeadroomMeters } from "./HeadroomMeters";
import { gapText, markdown, OUTCOMES, sourceLine, state, whereabouts } from "./verdictText";

const MOST_GAPS = 5;

/** A run that cannot be read has no `scene`. */
export function VerdictCard({ overview, scene }: { overview: Overview; scene?: Scene }) {
  const { verdict } = overview;
  const { failure, warnings, gaps, notes, first_step, last_step } = verdict;
  return (
    <section class={`card verdict ${verdict.status}`} aria-label="Verdict">
      <header>
        <StatusIcon status={verdict.status} />
        <h2>
          <span class="run">{verdict.run}</span> {state(verdict)}
        </h2>
        <CopyButton label="Copy as Markdown" text={() => markdown(verdict)} />
      </header>
      {failure && scene && <Explanation failure={failure} scene={scene} />}
      {!failure && first_step !== null && last_step !== null && (
        <p class="message">{steps(first_step, last_step)}: no recorded step failed.</p>
      )}
      {warnings.length > 0 && (
        <ul class="warnings" aria-label="Warnings">
          {warnings.map(({ kind, step, message }) => (
            <li key={kind}>
              <StatusIcon status="warning" />
              <span>
                {scene && (
                  <button type="button" class="link" onClick={() => visit(scene, step)}>
                    Step {step}:
                  </button>
                )}{" "}
                {withCode(message)}
              </span>
            </li>
          ))}
        </ul>
      )}
      {scene && <HeadroomMeters scene={scene} />}
      {gaps.length + notes.length > 0 && (
        <ul class="notes" aria-label="Notes">
          {gaps.slice(0, MOST_GAPS).map((gap) => (
            <li key={gapText(gap)}>Unreadable: {gapText(gap)}.</li>
          ))}
          {gaps.length > MOST_GAPS && (
            <li>And {gaps.length - MOST_GAPS} more unreadable stretches.</li>
          )}
          {notes.map((note) => (
            <li key={note}>{withCode(note)}</li>
          ))}
        </ul>
      )}
    </section>
  );
}

const CODE =
  /(\b(?:(?:tf|keras|summary|tb_nan_plugin)(?:\.\w+)+(?:\((?:[^()]|\([^()]*\))*\))?|\w+=(?:\[.*?\]|"\w*"|[\w.+-]*\w)))/;

/** Sets the calls and keyword arguments in a sentence as code. */
const withCode = (text: string) =>
  text.split(CODE).map((part, n) => (n % 2 ? <code>{part}</code> : part));

function Explanation({ failure, scene }: { failure: Failure; scene: Scene }) {
  const { op } = failure;
  const origin = originOf(scene.main.overview);
  function openOrigin(): void {
    visit(scene, failure.step, failure.restart);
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
            {whereabouts(failure).map((part) => ` · ${part}`)}
          </dd>
          {op && (
            <>
              <dt>Op</dt>
              <dd>
                <b>{op.type}</b>
                {op.file && (
                  <span title={op.file}>
                    {" "}
                    at {sourceLine(op)?.replace(/^.*[\\/](?=.*[\\/])/, "…/")}
                  </span>
                )}
                {op.source && <pre>{op.source}</pre>}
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
          <dd>{OUTCOMES[failure.outcome]}</dd>
        </dl>
        <div class="fix">
          <header>
            <h3>{failure.cause === "unknown" ? "Next" : "Fix"}</h3>
            <CopyButton label="Copy" text={() => failure.fix} />
          </header>
          <p>{withCode(failure.fix)}</p>
        </div>
      </div>
    </>
  );
}
