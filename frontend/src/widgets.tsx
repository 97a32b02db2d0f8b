// Small controls that several panels use.
import { useState } from "preact/hooks";
import type { State } from "./data/types";
import { matcher } from "./format";
import { cutter } from "./names";

export function Toggle(props: {
  label: string;
  options: string[];
  chosen: number;
  onChoose: (option: number) => void;
}) {
  return (
    <fieldset class="toggle" aria-label={props.label}>
      {props.options.map((option, n) => (
        <button
          type="button"
          key={option}
          aria-pressed={n === props.chosen}
          onClick={() => props.onChoose(n)}
        >
          {option}
        </button>
      ))}
    </fieldset>
  );
}

export function Filter(props: { label: string; text: string; onChange: (text: string) => void }) {
  const { valid } = matcher(props.text);
  return (
    <input
      type="search"
      aria-label={props.label}
      placeholder="Filter (regex)"
      title={valid ? undefined : "Not a regular expression, so it is matched as plain text"}
      aria-invalid={!valid}
      spellcheck={false}
      value={props.text}
      onInput={(event) => props.onChange(event.currentTarget.value)}
    />
  );
}

const OPTION_LENGTH = 32; // about what a chart's header has room for

type Choose = (value: string) => void;

export function Picker(props: {
  label: string;
  options: [value: string, text: string][];
  chosen?: string;
  onChoose: Choose;
}) {
  const cut = cutter(props.options.map(([, text]) => text));
  if (props.options.length < 2) return <span class="subject">{props.options.at(0)?.[1]}</span>;
  return (
    <select
      aria-label={props.label}
      value={props.chosen}
      onChange={(event) => props.onChoose(event.currentTarget.value)}
    >
      {props.options.map(([value, text]) => (
        <option key={value} value={value} title={text}>
          {cut(text, (short) => short.length <= OPTION_LENGTH)}
        </option>
      ))}
    </select>
  );
}

export function PhasePicker(props: { phases: string[]; chosen: string; onChoose: Choose }) {
  const phases = [...new Set([...props.phases, props.chosen])].filter(Boolean);
  if (phases.length < 2) return null;
  const options = ["", ...phases].map((one): [string, string] => [one, one || "All phases"]);
  return <Picker label="Phase" options={options} chosen={props.chosen} onChoose={props.onChoose} />;
}

const CODE =
  /(\b(?:(?:tf|keras|torch|nn|F|jax|jnp|optax|summary|tb_nan_plugin)(?:\.\w+)+(?:\((?:[^()]|\([^()]*\))*\))?|\w+=(?:\[.*?\]|"\w*"|[\w.+-]*\w)))/;

/** Sets the calls and keyword arguments in a sentence as code. */
export const withCode = (text: string) =>
  text.split(CODE).map((part, n) => (n % 2 ? <code>{part}</code> : part));

const DISC = "M8 .5a7.5 7.5 0 100 15 7.5 7.5 0 000-15z";
const ICONS: Record<State, [outline: string, sign: string]> = {
  failing: ["M5 .5h6L15.5 5v6L11 15.5H5L.5 11V5z", "M5.3 5.3l5.4 5.4m0-5.4l-5.4 5.4"],
  incomplete: ["M1 1h14v14H1z", "M5.8 6a2.2 2.2 0 113.4 1.8Q8 8.5 8 9.3m0 2.8v.1"],
  recovered: [DISC, "M4.3 7a3.9 3.9 0 111.2 3.9M4 4v3.2h3.2"],
  interrupted: [DISC, "M6 5v6m4-6v6"],
  warning: ["M8 .3L16 15H0z", "M8 6v3.5m0 2.8v.1"],
  healthy: [DISC, "M4.7 8.3l2.3 2.3 4.3-4.8"],
};

export function StateIcon({ state, label }: { state: State; label?: string }) {
  return (
    <svg class={`icon ${state}`} viewBox="0 0 16 16" role="img" aria-label={label ?? state}>
      <path d={ICONS[state][0]} />
      <path d={ICONS[state][1]} />
    </svg>
  );
}

async function copy(text: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // The clipboard API needs HTTPS or localhost, and TensorBoard is often on neither.
    const fill = (event: ClipboardEvent) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    };
    addEventListener("copy", fill);
    const copied = document.execCommand("copy");
    removeEventListener("copy", fill);
    return copied;
  }
}

export function CopyButton({ label, text }: { label: string; text: () => string }) {
  const [result, setResult] = useState<string>();
  async function click(): Promise<void> {
    setResult((await copy(text())) ? "Copied" : "Not copied");
    setTimeout(() => setResult(undefined), 1500);
  }
  return (
    <button type="button" class="button copy" onClick={click}>
      <span style={{ visibility: result && "hidden" }}>{label}</span>
      <span aria-live="polite">{result}</span>
    </button>
  );
}

/** For a list that is a single tab stop: the up and down arrows move among its `items`. */
export function rove(event: KeyboardEvent, items = "button"): void {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!by) return;
  const all = [...(event.currentTarget as Element).querySelectorAll<HTMLElement>(items)];
  all[all.indexOf(event.target as HTMLElement) + by]?.focus();
  event.preventDefault();
}
