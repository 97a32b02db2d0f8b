// Zoom and step controls, and the keys that do the same.
import { useLayoutEffect, useState } from "preact/hooks";
import { get, url } from "../data/request";
import type { Maybe, StepReply } from "../data/types";
import { steps } from "../format";
import { around, type Scene, visit } from "../scene";

const LEAD_UP = 100;
const AFTERMATH = 10;

function actionsOf(scene: Scene, table: StepReply | undefined, say: (text: string) => void) {
  const { go, range, whole, step, main } = scene;
  const { failure, warnings } = main.overview.verdict;
  const length = range[1] - range[0] + 1;
  const centre = step >= range[0] && step <= range[1] ? step : (range[0] + range[1]) / 2;
  const move = (to: Maybe | undefined) =>
    typeof to === "number" ? () => visit(scene, to, table?.restart) : undefined;
  const search = (backwards: number) => async () => {
    try {
      const found = await get<{ step: Maybe; restart: number }>(
        url("next_failure", { run: main.run.name, step, backwards }),
      );
      if (found.step === null) say(`No ${backwards ? "earlier" : "later"} step fails`);
      else visit(scene, found.step, found.restart);
    } catch (error) {
      say((error as Error).message);
    }
  };
  const event = failure ?? warnings.at(0);
  function leadUp(to: number): void {
    // From the last warning before it, if that is near enough to leave single steps visible.
    const warned = warnings.map((w) => w.step).filter((s) => s < to && s >= to - 4 * LEAD_UP);
    const first = Math.min(to - LEAD_UP, (warned.at(-1) ?? to) - AFTERMATH);
    const zoom = [Math.max(whole[0], first), Math.min(whole[1], to + AFTERMATH)] as const;
    go({ zoom, step: to, restart: failure?.restart });
  }
  return {
    ArrowLeft: move(table?.back),
    ArrowRight: move(table?.forward),
    n: failure ? search(0) : undefined,
    p: failure ? search(1) : undefined,
    f: event && (() => leadUp(event.step)),
    "+": length > 1 ? () => go({ zoom: around(centre, Math.floor(length / 2), whole) }) : undefined,
    "-":
      scene.view.first === undefined
        ? undefined
        : () => go({ zoom: around(centre, length * 2, whole) }),
    "0": scene.view.first === undefined ? undefined : () => go({ zoom: "all" }),
  };
}

type Actions = ReturnType<typeof actionsOf>;

function useKeys(actions: Actions): void {
  useLayoutEffect(() => {
    function press(event: KeyboardEvent): void {
      const typing = (event.target as Element).matches?.("input:not([type=checkbox]), select");
      if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
      const action = actions[(event.key === "=" ? "+" : event.key) as keyof Actions];
      if (!action) return;
      event.preventDefault();
      action();
    }
    // Until the first click in our frame, keys go to TensorBoard's page.
    const outside = (event: KeyboardEvent) =>
      event.target === parent.document.body && innerHeight > 0 && press(event);
    addEventListener("keydown", press);
    if (parent !== window) parent.addEventListener("keydown", outside);
    return () => {
      removeEventListener("keydown", press);
      parent.removeEventListener("keydown", outside);
    };
  });
}

export function Toolbar({ scene, table }: { scene: Scene; table?: StepReply }) {
  const [message, setMessage] = useState("");
  const [typed, setTyped] = useState<string>();
  const actions = actionsOf(scene, table, (text) => {
    setMessage(text);
    setTimeout(() => setMessage(""), 3000);
  });
  useKeys(actions);
  const { run, overview, trouble } = scene.main;
  const { failure, warnings } = overview.verdict;

  const button = (key: keyof Actions, name: string, text = name) => (
    <button
      type="button"
      class={key === "f" ? "button primary" : "button"}
      aria-label={name}
      aria-keyshortcuts={key}
      title={`${name} (${key.startsWith("Arrow") ? `${key.slice(5).toLowerCase()} arrow` : key})`}
      disabled={!actions[key]}
      onClick={actions[key]}
    >
      {text}
    </button>
  );

  function enter(text: string): void {
    if (/^-?\d{1,15}$/.test(text.trim())) visit(scene, Number(text));
    setTyped(undefined);
  }

  return (
    <>
      <div class="toolbar">
        {actions.f && button("f", failure ? "Lead-up to the failure" : "Lead-up to the warning")}
        <div class="joined">
          {button("+", "Zoom in", "+")}
          {button("-", "Zoom out", "−")}
          {button("0", "Whole run")}
        </div>
        <output>
          <span class="range">{message || steps(...scene.range)}</span>
          {!message && scene.range[1] < scene.whole[1] && (
            <span class="roomy"> (the run ends at {scene.whole[1]})</span>
          )}
        </output>
        <div class="joined">
          {button("ArrowLeft", "Previous step", "‹")}
          <input
            aria-label="Step"
            inputMode="numeric"
            style={{ width: `${Math.max(4, String(scene.whole[1]).length) + 3}ch` }}
            value={typed ?? scene.step}
            onInput={(event) => setTyped(event.currentTarget.value)}
            onChange={(event) => enter(event.currentTarget.value)}
          />
          {button("ArrowRight", "Next step", "›")}
        </div>
        {failure && button("n", "Next failure")}
        <a
          class="button"
          title="Download every tensor of this run, for the steps in view"
          href={url("csv", { run: run.name, ...scene.view })}
          download={`${run.name.replace(/^\.$/, "run").replace(/[\\/]/g, "_")}.csv`}
        >
          CSV
        </a>
      </div>
      <ul class="key" aria-label="Marks">
        {failure && <li class="failing">failing steps</li>}
        {!!trouble?.counts.first.length && <li class="cross">non-finite</li>}
        {warnings.length > 0 && <li class="warned">warning</li>}
        {!!trouble?.skipped.first.length && <li class="skipped">update skipped</li>}
        {overview.attempts.length > 1 && <li class="restart">restart</li>}
        <li class="hint">Drag to zoom, click to open a step, double-click to zoom out</li>
      </ul>
    </>
  );
}
