"""The kernel for accelerators, forced on the CPU."""

import importlib

import keras
import numpy as np
import pytest
import tensorflow as tf

from tb_nan_plugin import Monitor
from tb_nan_plugin.recording.tensorflow.measure import devices
from tests.tensorflow.training import fit, step_of


def as_on_an_accelerator(monkeypatch):
    monkeypatch.setattr(devices, "is_accelerator", lambda _: True)


@pytest.mark.parametrize(
    ("device", "visible", "expected"),
    [
        ("", ["CPU"], False),
        ("", ["CPU", "GPU"], True),
        ("/job:worker/task:1", ["CPU", "GPU"], True),
        ("/job:localhost/replica:0/task:0/device:CPU:0", ["CPU", "GPU"], False),
        ("/device:GPU:1", ["CPU"], True),
    ],
)
def test_the_kernel_is_chosen_by_device(device, visible, expected, monkeypatch):
    found = [tf.config.PhysicalDevice(f"/physical_device:{kind}:0", kind) for kind in visible]
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda: found)
    assert devices.is_accelerator(device) == expected


@pytest.mark.parametrize("name", ["attention_row_fully_masked", "global_norm_overflow"])
def test_the_numbers_and_the_verdict_are_the_same(name, tmp_path, monkeypatch):
    case = importlib.import_module(f"tests.cases.{name}")
    usual = fit(*case.build(), tmp_path / "usual", fit_options=case.FIT)
    keras.backend.clear_session(free_memory=False)
    as_on_an_accelerator(monkeypatch)
    forced = fit(*case.build(), tmp_path / "forced", fit_options=case.FIT, detail="full")

    assert forced.tensors == usual.tensors
    for key in usual.tensors:
        one, other = forced.series(*key), usual.series(*key)
        for field in ("size", "nan", "posinf", "neginf"):
            np.testing.assert_array_equal(getattr(one, field), getattr(other, field), str(key))
        for field in ("min", "max", "norm", "gap"):
            np.testing.assert_allclose(getattr(one, field), getattr(other, field), 1e-3, 1e-6)
    for field in ("step", "phase", "tensor", "layer", "cause", "op", "rows", "outcome"):
        assert getattr(forced.verdict.failure, field) == getattr(usual.verdict.failure, field)


def test_resnet50_gains_at_most_two_branches_and_no_large_float64(tmp_path, monkeypatch):
    as_on_an_accelerator(monkeypatch)
    model = keras.applications.ResNet50(weights=None, input_shape=(32, 32, 3), classes=10)
    optimizer = keras.optimizers.SGD()
    optimizer.build(model.trainable_variables)
    monkeypatch.setattr(devices, "can_compile", lambda _: False)  # which only saves time here
    graphs = []

    def train_step(x, y):
        graphs.append(tf.compat.v1.get_default_graph())
        return step_of(model, optimizer)(x, y)

    with Monitor(tmp_path, model, optimizer, on_failure="stop") as monitor:
        monitor.function(train_step)(tf.random.normal((2, 32, 32, 3)), tf.ones((2, 10)))

    (graph,) = graphs
    definition = graph.as_graph_def()
    nodes = [*definition.node, *(n for f in definition.library.function for n in f.node_def)]
    assert sum(node.op in ("If", "StatelessIf", "Case", "StatelessCase") for node in nodes) <= 2
    doubles = [t for op in graph.get_operations() for t in op.outputs if t.dtype == tf.float64]
    rows = len(model.variables) + len(model.trainable_variables) + 2 * len(model.layers)
    assert 0 < max(tensor.shape.num_elements() for tensor in doubles) < 12 * rows
