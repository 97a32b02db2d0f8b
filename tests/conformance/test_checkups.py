"""An overflow inside a layer is found in a step that stays finite, and the training is the same."""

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
