// The ways from a verdict to the other attempts, failures and runs of its training.
import { steps, withStepNumbers } from "../format";
import { AFRESH, leadUp, type Scene } from "../scene";
import { StateIcon } from "../widgets";

/** The latest comes first. */
export function AttemptList({ scene }: { scene: Scene }) {
  const { attempts, open } = scene.main.overview;
  if (attempts.length < 2) return null;
  const entries = attempts.map(({ span, state, summary }, restart) => (
    <li key={restart}>
      <button
        type="button"
        class="button"
        title={span ? steps(...span) : "No training step"}
        aria-pressed={restart === open.restart}
        onClick={() => scene.go({ ...AFRESH, restart })}
      >
        <StateIcon state={state} />
        Attempt {restart + 1}: {withStepNumbers(summary)}
      </button>
    </li>
  ));
  return (
    <ul class="choices" aria-label="Attempts">
      {entries.reverse()}
    </ul>
  );
}

/** Those of the open attempt, if it has several. */
export function FailureList({ scene }: { scene: Scene }) {
  const { failures, open } = scene.main.overview;
  const own = [...failures.entries()].filter(([, { restart }]) => restart === open.restart);
  if (own.length < 2) return null;
  const mixed = own.some(([, { cause }]) => cause !== own[0][1].cause);
  return (
    <ul class="choices" aria-label="Failures">
      <li class="muted">Failures</li>
      {own.map(([failure, { step, restart, when, cause, message }]) => (
        <li key={failure}>
          <button
            type="button"
            class="button"
            title={message}
            aria-pressed={failure === open.place}
            onClick={() => scene.go({ ...AFRESH, restart, failure, zoom: leadUp(scene, step) })}
          >
            {withStepNumbers(when)}
            {mixed && <span class="muted">{cause.replaceAll("_", " ")}</span>}
          </button>
        </li>
      ))}
    </ul>
  );
}

export function RunLinks({ scene }: { scene: Scene }) {
  const { run, training } = scene.main;
  if (training.runs.length < 2) return null;
  return (
    <ul class="choices" aria-label="Runs">
      <li class="muted">Runs of this training</li>
      {training.runs.map((name) => (
        <li key={name}>
          <button
            type="button"
            class="button"
            aria-pressed={name === run.name}
            onClick={() => scene.go({ ...AFRESH, run: name })}
          >
            {name}
          </button>
        </li>
      ))}
    </ul>
  );
}
