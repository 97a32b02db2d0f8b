// What to add to a training script, for a log folder with nothing to show.
import { CopyButton } from "../widgets";

/** For a shell. */
const quoted = (path: string) =>
  /^[\w./:@-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;

/** `folder` is a Python string. */
const ways = (logdir: string, folder: string) => ({
  "With no edit, for PyTorch or Keras": `tb-numerics run --logdir ${quoted(logdir)} train.py`,

  "In a PyTorch loop": `from tb_nan_plugin.torch import Monitor

with Monitor(${folder}):
    train()  # your loop, unchanged`,

  "With Lightning": `import lightning
from tb_nan_plugin.torch.lightning import NumericsCallback

trainer = lightning.Trainer(callbacks=[NumericsCallback(${folder})])`,

  "With the Hugging Face Trainer": `from tb_nan_plugin.torch.transformers import NumericsCallback

trainer.add_callback(NumericsCallback(${folder}))`,

  "With JAX": `from tb_nan_plugin.jax import Monitor

with Monitor(${folder}) as monitor:
    step = monitor.jit(train_step)  # in place of jax.jit, nnx.jit or eqx.filter_jit
    for batch in data:
        state, loss = step(state, batch)`,

  "With Keras": `import tb_nan_plugin

model.fit(x, y, callbacks=[tb_nan_plugin.NumericsCallback(${folder})])`,

  "In a TensorFlow loop": `import tensorflow as tf
import tb_nan_plugin

with tb_nan_plugin.Monitor(${folder}, model, optimizer) as monitor:

    @monitor.function  # in place of @tf.function
    def train_step(x, y):
        with tf.GradientTape() as tape:
            loss = loss_fn(y, model(x, training=True))
        gradients = tape.gradient(loss, model.trainable_variables)
        optimizer.apply_gradients(zip(gradients, model.trainable_variables))

    for x, y in data:
        train_step(x, y)`,

  "For single tensors, like tf.summary.scalar": `import tensorflow as tf
from tb_nan_plugin import summary

with tf.summary.create_file_writer(${folder}).as_default():
    for step, (x, y) in enumerate(data):
        with tf.GradientTape() as tape:
            logits = model(x, training=True)
            loss = loss_fn(y, logits)
        gradients = tape.gradient(loss, model.trainable_variables)
        optimizer.apply_gradients(zip(gradients, model.trainable_variables))

        summary.logits("logits", logits, step)
        summary.tensor("loss", loss, step, phase="loss")
        summary.gradients("gradients", gradients, step=step)`,
});

export function Empty({ logdir }: { logdir: string }) {
  const folder = JSON.stringify(`${logdir.replace(/\/$/, "")}/run`);
  return (
    <section class="empty">
      <h2>
        Nothing has been recorded in <code>{logdir}</code> yet
      </h2>
      <p>
        This tab says when, where and why a run went NaN. Record your training in one of these ways,
        and press TensorBoard's reload button.
      </p>
      {Object.entries(ways(logdir, folder)).map(([title, code]) => (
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
