// The run's spikes, and the reason for the one at the open step.
import { useEffect, useRef } from "preact/hooks";
import type { Spike } from "../data/types";
import { count, stepNumber, steps } from "../format";
import { kindOf, MARKS } from "../plot/marks";
import { owner, type Scene, spikeAt, visit } from "../scene";
import { rove, withCode } from "../widgets";
import { MarkSign } from "./Toolbar";

export function SpikeCard({ scene }: { scene: Scene }) {
  const { spikes } = scene;
  const listed = scene.main.overview.open.spike_list;
  const shown = spikeAt(scene, scene.step) ?? listed.find(({ harm }) => harm) ?? listed.at(0);
  const list = useRef<HTMLUListElement>(null);
  // Only the list scrolls. The page stays where the user has it.
  useEffect(() => {
    const button = list.current?.querySelector<HTMLElement>("[aria-pressed=true]");
    if (button) list.current?.scrollTo({ top: button.offsetTop });
  }, [shown?.step]);
  if (!shown) return null;
  const buttons = listed.includes(shown) ? listed : [...listed, shown];
  const skipped = spikes.filter((spike) => spike.skipped).length;
  return (
    <section class="card spikes" aria-label="Spikes">
      <header>
        <h3>Spikes</h3>
        <span class="subject whole">
          {owner(scene)}
          {count(spikes.length)} in all, {skipped ? count(skipped) : "none"} skipped
        </span>
      </header>
      <ul class="choices" ref={list} onKeyDown={rove}>
        {buttons.map((spike) => (
          <li key={spike.step}>
            <button
              type="button"
              class="button"
              aria-pressed={spike === shown}
              tabIndex={spike === shown ? 0 : -1}
              onClick={() => visit(scene, spike.step)}
            >
              <MarkSign look={MARKS[kindOf(spike)]} />
              {stepNumber(spike.step)}
            </button>
          </li>
        ))}
      </ul>
      <Reason spike={shown} />
    </section>
  );
}

function Reason({ spike }: { spike: Spike }) {
  const fate = spike.skipped ? "skipped" : "not skipped";
  const harm =
    spike.harm === null ? [] : [`the run was ${spike.harm ? "" : "no "}worse afterwards`];
  return (
    <div class={spike.harm ? "reason harmful" : "reason"} aria-live="polite">
      <p>
        <b>{steps(spike.step, spike.last_step)}</b>
        {[fate, ...harm, ...spike.data].map((part) => ` · ${part}`)}
      </p>
      <p>{withCode(spike.reason)}</p>
    </div>
  );
}
