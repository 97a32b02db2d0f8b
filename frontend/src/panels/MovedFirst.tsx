// The tensors that left their usual range in the lead-up to the open step, the earliest first.
import { useMemo } from "preact/hooks";
import type { Mover, MovedFirst as Reply } from "../data/types";
import { MISSING, useAnswer } from "../data/useAnswers";
import { count, label, moments, number, phaseOf, withStepNumbers } from "../format";
import { cutter, Name } from "../names";
import { scaleOf } from "../plot/scale";
import { owner, type Scene } from "../scene";
import { rove } from "../widgets";

const [WIDTH, HEIGHT] = [84, 18];
const SHORT_NAME = 12; // characters, which fit beside the rest of a row at any width

export function MovedFirst({ scene }: { scene: Scene }) {
  const { run, overview, replicas, features } = scene.main;
  const { restart, failure } = overview.open;
  const answer = useAnswer<Reply>("moved_first", run, { step: scene.step, restart });
  const reply = answer.asked?.restart === restart ? answer.reply : undefined;
  const cut = useMemo(() => cutter(overview.tensors.map((t) => label(t, replicas))), [overview]);
  const step = reply?.step ?? scene.step;
  const long = reply?.movers.some(
    ({ id }) => (scene.tensors.get(id)?.name.length ?? 0) > SHORT_NAME,
  );
  const moment = (at: number) => moments(overview, at).toLowerCase();
  return (
    <section class="card moved" aria-label="What moved first" aria-busy={answer.load === "loading"}>
      <header>
        <h3>What moved first</h3>
        <span class="subject whole">
          {owner(scene)}up to{" "}
          {step === failure?.step ? `the failure ${withStepNumbers(failure.when)}` : moment(step)}
        </span>
      </header>
      <ol class={long ? "parts long" : "parts"} onKeyDown={rove}>
        {reply?.movers.map((mover, n) => {
          const tensor = scene.tensors.get(mover.id);
          if (!tensor) return null;
          const name = label(tensor, replicas);
          return (
            <li key={mover.id}>
              <button
                type="button"
                title={`${name} ${mover.steady ? "grew steadily" : "went"} from about ${number(mover.usual, 3)} to ${number(mover.size, 3)}`}
                tabIndex={n ? -1 : 0}
                aria-pressed={tensor === features.opened}
                onClick={() => scene.go({ tensor: mover.id })}
              >
                <span class="muted">
                  {mover.steady && "from "}
                  {moment(mover.step)}
                </span>
                <Name text={name} cut={cut} />
                <span class="muted phase">{phaseOf(tensor)}</span>
                <Sparkline mover={mover} steps={reply.steps} />
                <b>{number(mover.size / mover.usual, 2)}×</b>
              </button>
            </li>
          );
        })}
        {reply && reply.count > reply.movers.length && (
          <li class="muted">And {count(reply.count - reply.movers.length)} more, no earlier.</li>
        )}
      </ol>
      {!reply?.movers.length && (
        <p class="blank">
          {reply
            ? reply.judged
              ? `No tensor ${overview.sampled ? "recorded in this step " : ""}leapt out of its usual range`
              : "Too few steps to know what is usual"
            : MISSING[answer.load === "failed" ? "failed" : "loading"]}
        </p>
      )}
    </section>
  );
}

/** On a log scale, with a dot where the tensor left its range. Samples are joined up. */
function Sparkline({ mover: { sizes, step }, steps }: { mover: Mover; steps: number[] }) {
  const { place } = scaleOf(
    sizes.filter((size) => size !== null),
    true,
  );
  const length = Math.max(1, steps[steps.length - 1] - steps[0]);
  const points = sizes.flatMap((size, n) =>
    size === null
      ? []
      : {
          step: steps[n],
          at: [(WIDTH * (steps[n] - steps[0])) / length, HEIGHT * (1 - place(size))],
        },
  );
  const path = points.map(({ at }, n) => `${n ? "L" : "M"}${at}`);
  const dot = points.find((point) => point.step >= step)?.at;
  return (
    <svg class="sparkline" width={WIDTH} height={HEIGHT} aria-hidden="true">
      <path d={path.join("")} />
      {dot && <circle cx={dot[0]} cy={dot[1]} r="2.5" />}
    </svg>
  );
}
