// What to change, and the changes that were tried on the failing step.
import type { Failure } from "../data/types";
import { CopyButton, StateIcon, withCode } from "../widgets";

/** Only the end of a long path, as on the rest of the card. A copy has all of it. */
const brief = (text: string) => text.replace(/\S*[\\/](?=[^\s\\/]+[\\/][^\s\\/]+\.py:\d)/g, "…/");

export function Fix({ failure }: { failure: Failure }) {
  const { fix, trials, float32_call: call } = failure;
  const code = call && `import ${call.replace(/\.\w+\(.*/s, "")}\n\n${call}`;
  const prose = (text: string) => withCode(brief(call ? text.replace(`: ${call}`, "") : text));
  return (
    <div class="fix">
      <header>
        <h3>{failure.cause === "unknown" ? "Next" : "Fix"}</h3>
        <CopyButton label="Copy" text={() => fix} />
      </header>
      <p>{prose(fix)}</p>
      {code && (
        <div class="code">
          <pre>{call}</pre>
          <CopyButton label="Copy code" text={() => code} />
        </div>
      )}
      {trials.length > 0 && (
        <>
          <h4>Tried on the failing batch</h4>
          <ul class="trials" aria-label="Trials">
            {trials.map(({ change, cured, result }) => (
              <li key={change}>
                <StateIcon
                  state={cured ? "healthy" : "failing"}
                  label={cured ? "cured" : "in vain"}
                />
                <span>
                  {cured && fix.includes(change) ? "The recommended fix." : prose(change)}{" "}
                  <b>{result}</b>
                </span>
              </li>
            ))}
          </ul>
        </>
      )}
    </div>
  );
}
