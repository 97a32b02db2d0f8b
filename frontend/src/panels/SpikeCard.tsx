// The run's spikes, and the reason for the one at the open step.
import { useEffect, useRef } from "preact/hooks";
import type { Spike } from "../data/types";
import { count, stepNumber, steps } from "../format";
import { MARKS } from "../plot/marks";
import { owner, type Scene, spikeAt, visit } from "../scene";
import { withCode } from "../widgets";
import { MarkSign } from "./Toolbar";

export function SpikeCard({ scene }: { scene: Scene }) {
  const spikes = scene.main.overview.open.spike_list;
  const opened = spikeAt(scene, scene.step);
  const card = useRef<HTMLElement>(null);
  const seen = useRef(opened?.step);
  useEffect(() => {
    if (opened && opened.step !== seen.current) {
      card.current?.scrollIntoView({ block: "nearest" });
      card.current?.querySelector("[aria-pressed=true]")?.scrollIntoView({ block: "nearest" });
    }
    seen.current = opened?.step;
  }, [opened?.step]);
  if (!spikes.length) return null;
  const shown = opened ?? spikes.find((spike) => spike.harm) ?? spikes[0];
  const skipped = spikes.filter((spike) => spike.skipped).length;
  return (
    <section class="card spikes" aria-label="Spikes" ref={card}>
      <header>
        <h3>Spikes</h3>
        <span class="subject whole">
          {owner(scene)}
          {count(spikes.length)} listed, {skipped ? count(skipped) : "none"} skipped
        </span>
      </header>
      <ul class="choices">
        {spikes.map((spike) => (
          <li key={spike.step}>
            <button
              type="button"
              class="button"
              aria-pressed={spike === shown}
              onClick={() => visit(scene, spike.step)}
            >
              <MarkSign look={MARKS[spike.skipped ? "skippedSpike" : "spike"]} />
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
    <div class="reason" aria-live="polite">
      <p>
        <b>{steps(spike.step, spike.last_step)}</b>
        {[fate, ...harm, ...spike.data].map((part) => ` · ${part}`)}
      </p>
      <p>{withCode(spike.reason)}</p>
    </div>
  );
}
