// Where the open run first parts from each that is ticked, as `tb-numerics compare` tells it.
import type { Parting } from "../data/types";
import { MISSING, useAnswer } from "../data/useAnswers";
import { label, stepNumber, withStepNumbers } from "../format";
import { against, type Scene, type Shown, visit } from "../scene";

export function CompareCard({ scene }: { scene: Scene }) {
  if (scene.shown.length < 2) return null;
  return (
    <section class="card compare" aria-label="Compare">
      {scene.shown.slice(1).map((other) => (
        <Pair key={`${scene.main.run.name}\n${other.run.name}`} {...{ scene, other }} />
      ))}
    </section>
  );
}

function Pair({ scene, other }: { scene: Scene; other: Shown }) {
  const { main } = scene;
  const { load, reply, asked } = useAnswer<Parting>("parting", main.run, against(scene, other));
  const found = asked?.restart === main.overview.open.restart ? reply : undefined;
  const [step, tensor] = [found?.step ?? null, scene.tensors.get(found?.tensor ?? "")];
  function open(): void {
    if (step !== null) visit(scene, step);
    scene.go({ tensor: tensor?.id });
  }
  return (
    <div aria-busy={load === "loading"}>
      <header>
        <h3>
          {main.name} against {other.name}
        </h3>
        {step !== null && tensor && (
          <button type="button" class="link" onClick={open}>
            Open {label(tensor, main.replicas)} at step {stepNumber(step)}
          </button>
        )}
      </header>
      <p>
        {found
          ? withStepNumbers(found.sentences.join(" "))
          : MISSING[load === "failed" ? "failed" : "loading"]}
      </p>
      {!!found?.notes.length && <p class="muted">{found.notes.join(" ")}</p>}
    </div>
  );
}
