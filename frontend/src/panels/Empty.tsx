// What to add to a training script, for a log folder with nothing to show.
import { CopyButton } from "../widgets";

const WAYS = {
  "With Keras": `import tb_nan_plugin

model.fit(x, y, callbacks=[tb_nan_plugin.NumericsCallback("logs/run")])`,
  "In a custom loop": `import tb_nan_plugin

with tb_nan_plugin.Monitor("logs/run", model, optimizer) as monitor:
    @monitor.function  # in place of @tf.function
    def train_step(x, y): ...

    for x, y in data:
        train_step(x, y)`,
  "For single tensors, like tf.summary.scalar": `from tb_nan_plugin import summary

summary.logits("logits", logits, step)
summary.tensor("loss", loss, step, phase="loss")
summary.gradients("gradients", gradients, clipped, step)`,
};

export function Empty() {
  return (
    <section class="empty">
      <h2>Nothing has been recorded here yet</h2>
      <p>
        This tab says when, where and why a run went NaN. Add one of these to your training script,
        point it at this log folder, and press TensorBoard's reload button.
      </p>
      {Object.entries(WAYS).map(([title, code]) => (
        <div class="card" key={title}>
          <header>
            <h3>{title}</h3>
            <CopyButton label="Copy" text={() => code} />
          </header>
          <pre>{code}</pre>
        </div>
      ))}
      <p>Ordinary scalars and histograms are read too, from TensorFlow, Keras or PyTorch.</p>
    </section>
  );
}
