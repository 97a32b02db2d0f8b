"""Faults inside a 16-bit layer are found in a step that stays finite. The training is the same."""

import contextlib

import numpy as np
import pytest

from tb_nan_plugin import load


def in_pytorch(data, folder):
    import torch

    from tb_nan_plugin.torch import Monitor

    class Norm(torch.nn.Module):
        def forward(self, h):
            return (h * torch.rsqrt((h * h).mean(-1, keepdim=True))).float()

    class Half(torch.nn.Module):
        forward = staticmethod(torch.Tensor.half)

    torch.manual_seed(0)
    model = torch.nn.Sequential(Half(), Norm(), torch.nn.Linear(4, 1))
    optimizer = torch.optim.SGD(model.parameters(), 1e-3)
    with Monitor(folder, model, optimizer) if folder else contextlib.nullcontext():
        for x in torch.from_numpy(data):
            optimizer.zero_grad()
            model(x).square().mean().backward()
            optimizer.step()
    return model[2].weight.detach().numpy()


def in_keras_on_tensorflow(data, folder):
    import keras
    from keras import layers, ops

    from tb_nan_plugin import NumericsCallback

    def norm(h):
        return h * ops.rsqrt(ops.mean(h * h, -1, keepdims=True))

    keras.utils.set_random_seed(0)
    halves = layers.Activation("relu", dtype="float16"), layers.Lambda(norm, dtype="float16")
    model = keras.Sequential([keras.Input((4,)), *halves, layers.Dense(1)])
    model.compile(keras.optimizers.SGD(1e-3), "mse", jit_compile=False)
    x, callbacks = data.reshape(-1, 4), [NumericsCallback(folder)] if folder else []
    model.fit(x, np.zeros(len(x)), 8, shuffle=False, verbose=0, callbacks=callbacks)
    return model.get_weights()[0]


def in_jax(data, folder):
    import flax.linen as nn
    import jax

    from tb_nan_plugin.jax import Monitor

    class Half(nn.Module):
        def __call__(self, x):
            return x.astype("float16")

    class Norm(nn.Module):
        def __call__(self, h):
            return h * jax.lax.rsqrt((h * h).mean(-1, keepdims=True))

    def train_step(params, x):
        gradients = jax.grad(lambda params: (model.apply(params, x) ** 2).mean())(params)
        return jax.tree.map(lambda weight, gradient: weight - 1e-3 * gradient, params, gradients)

    model = nn.Sequential([Half(), Norm(), nn.Dense(1)])
    params = model.init(jax.random.key(0), jax.numpy.ones((8, 4)))
    with Monitor(folder) if folder else contextlib.nullcontext(jax) as monitor:
        step = monitor.jit(train_step)
        for x in data:
            params = step(params, x)
    return np.asarray(jax.tree.leaves(params)[-1])


@pytest.mark.parametrize("train", [in_pytorch, in_keras_on_tensorflow, in_jax])
@pytest.mark.parametrize(("largest", "found"), [(300, 1), (200, 0)])
def test_a_square_that_float16_cannot_hold(train, largest, found, tmp_path):
    data = np.random.default_rng(0).uniform(0.5, 1, (6, 8, 4)).astype("float32")
    data[:, 5, 0] = largest
    assert np.array_equal(train(data, tmp_path), train(data, None))
    warnings = load(tmp_path)["numerics"].verdict.warnings
    assert [(w.kind, "h * h" in w.message) for w in warnings] == [("hidden_overflow", True)] * found


def waves_in_pytorch(data, folder):
    import torch

    from tb_nan_plugin.torch import Monitor

    class Waves(torch.nn.Module):
        def forward(self, x):
            return torch.sin(x @ torch.eye(4) * 1.01)

    torch.manual_seed(0)
    model = torch.nn.Sequential(Waves(), torch.nn.Dropout(0.5), torch.nn.Linear(4, 1))
    optimizer = torch.optim.SGD(model.parameters(), 1e-6)
    with Monitor(folder, model, optimizer) if folder else contextlib.nullcontext():
        for x, y in data:
            optimizer.zero_grad()
            with torch.autocast("cpu", torch.bfloat16):
                output = model(torch.from_numpy(x))
            (output.float() - torch.from_numpy(y)).square().mean().backward()
            optimizer.step()
    return model[2].weight.detach().numpy()


def waves_in_keras_on_tensorflow(data, folder):
    import keras
    from keras import layers, ops

    from tb_nan_plugin import NumericsCallback

    keras.utils.set_random_seed(0)
    waves = layers.Lambda(lambda x: ops.sin(x * 1.01), dtype="bfloat16")
    dropout = layers.Dropout(0.5, dtype="bfloat16")
    model = keras.Sequential([keras.Input((4,)), waves, dropout, layers.Dense(1)])
    model.compile(keras.optimizers.SGD(1e-6), "mse", jit_compile=False)
    x, y = map(np.concatenate, zip(*data, strict=True))
    model.fit(
        x, y, 8, shuffle=False, verbose=0, callbacks=[NumericsCallback(folder)] if folder else []
    )
    return model.get_weights()[0]


def waves_in_jax(data, folder):
    import flax.linen as nn
    import jax

    from tb_nan_plugin.jax import Monitor

    class Waves(nn.Module):
        def __call__(self, x):
            return jax.numpy.sin(x.astype("bfloat16") * 1.01)

    def train_step(params, x, y):
        gradients = jax.grad(lambda params: ((model.apply(params, x) - y) ** 2).mean())(params)
        return jax.tree.map(lambda weight, gradient: weight - 1e-6 * gradient, params, gradients)

    model = nn.Sequential([Waves(), nn.Dense(1)])
    params = model.init(jax.random.key(0), jax.numpy.ones((8, 4)))
    with Monitor(folder) if folder else contextlib.nullcontext(jax) as monitor:
        step = monitor.jit(train_step)
        for x, y in data:
            params = step(params, x, y)
    return np.asarray(jax.tree.leaves(params)[-1])


@pytest.mark.parametrize("train", [waves_in_pytorch, waves_in_keras_on_tensorflow, waves_in_jax])
@pytest.mark.parametrize(("largest", "steps", "found"), [(900, 40, 1), (900, 201, 1), (2, 40, 0)])
def test_the_sine_of_a_time_that_bfloat16_cannot_hold(train, largest, steps, found, tmp_path):
    """The short runs have a spike. The long one makes no progress."""
    x = np.random.default_rng(0).uniform(0, largest, (steps, 8, 4)).astype("float32")
    y = np.full((steps, 8, 1), 10, "float32")
    y[30] *= 100 if steps == 40 else 1
    data = list(zip(x, y, strict=True))
    assert np.array_equal(train(data, tmp_path), train(data, None))
    warnings = load(tmp_path)["numerics"].verdict.warnings
    steps_warned = [w.step for w in warnings if w.kind == "precision_loss"]
    assert steps_warned == [30 if steps == 40 else 199] * found
