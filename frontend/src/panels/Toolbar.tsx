// Zoom and step controls, and the keys that do the same.
import { useState } from "preact/hooks";
import { url } from "../data/request";
import type { StepReply } from "../data/types";
import { moments, stepNumber } from "../format";
import { type Look, MARKS, marksOf } from "../plot/marks";
import { type Scene, visit } from "../scene";
import { type Actions, actionsOf, useKeys } from "./keys";

interface Props {
  scene: Scene;
  table?: StepReply;
  /** The open step is still on its way. */
  loading: boolean;
}

export function Toolbar({ scene, table, loading }: Props) {
  const [message, setMessage] = useState("");
  const [typed, setTyped] = useState<string>();
  const actions = actionsOf(scene, table, (text) => {
    setMessage(text);
    setTimeout(() => setMessage(""), 3000);
  });
  const press = useKeys(actions, loading);
  const { run, overview } = scene.main;
  const { failure, spike_list } = overview.open;
  const harmful = spike_list.some(({ harm }) => harm);
  const firstEpoch = overview.first_epoch ?? 0;

  const button = (key: keyof Actions, name: string, text = name) => (
    <button
      type="button"
      class={key === "f" ? "button primary" : "button"}
      aria-label={name}
      aria-keyshortcuts={key}
      title={`${name} (${key.startsWith("Arrow") ? `${key.slice(5).toLowerCase()} arrow` : key})`}
      aria-disabled={!actions[key] && !loading}
      onClick={() => press(key)}
    >
      {text}
    </button>
  );

  function enter(text: string): void {
    const digits = text.replace(/[\s,]/g, "");
    if (/^-?\d{1,15}$/.test(digits)) visit(scene, Number(digits) - firstEpoch);
    setTyped(undefined);
  }

  return (
    <>
      <div class="toolbar">
        {actions.f &&
          button("f", `Lead-up to the ${failure ? "failure" : harmful ? "spike" : "warning"}`)}
        <div class="joined">
          {button("+", "Zoom in", "+")}
          {button("-", "Zoom out", "−")}
          {button("0", "Whole run")}
        </div>
        <output>
          <span class="range">{message || moments(overview, ...scene.range)}</span>
          {!message && scene.range[1] < scene.whole[1] && (
            <span class="roomy"> (the run ends at {stepNumber(scene.whole[1] + firstEpoch)})</span>
          )}
        </output>
        <div class="joined">
          {button("ArrowLeft", "Previous step", "‹")}
          <input
            aria-label={overview.first_epoch === null ? "Step" : "Epoch"}
            inputMode="numeric"
            style={{ width: `${Math.max(4, String(scene.whole[1]).length) + 3}ch` }}
            value={typed ?? scene.step + firstEpoch}
            onInput={(event) => setTyped(event.currentTarget.value)}
            onChange={(event) => enter(event.currentTarget.value)}
          />
          {button("ArrowRight", "Next step", "›")}
        </div>
        {actions.n && button("n", "Next failure")}
        {actions.s && button("s", "Next spike")}
        <a
          class="button"
          title="Download every tensor of this run, for the steps in view"
          href={url("csv", { run: run.name, ...scene.view })}
          download={`${scene.main.name.replace(/[\\/]/g, "_")}.csv`}
        >
          CSV
        </a>
      </div>
      <MarksKey scene={scene} />
    </>
  );
}

function MarksKey({ scene }: { scene: Scene }) {
  const trouble = scene.main.trouble.reply;
  const kinds = new Set(marksOf(scene).map(({ kind }) => kind));
  const failing = kinds.delete("failure") || !!trouble?.failing.first.length;
  return (
    <ul class="key" aria-label="Marks">
      {failing && <li class="failing">failing steps</li>}
      {!!trouble?.counts.first.length && <li class="cross">non-finite</li>}
      {kinds.has("rollback") && <li class="veil">taken back</li>}
      {[...kinds].map((kind) => (
        <li key={kind}>
          <MarkSign look={MARKS[kind]} />
          {MARKS[kind].name.toLowerCase()}
        </li>
      ))}
      <li class="hint">Drag to zoom, click to open a step, double-click to zoom out</li>
    </ul>
  );
}

export function MarkSign({ look: { ink, line, sign } }: { look: Look }) {
  return (
    <svg class="mark" viewBox="-7 -7 14 14" aria-hidden="true" style={{ "--ink": `var(--${ink})` }}>
      <path
        d={sign ?? "M0 -7v14"}
        class={sign ? "sign" : "line"}
        stroke-dasharray={line?.join(" ")}
      />
    </svg>
  );
}
