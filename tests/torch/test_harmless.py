"""Training is the same with a Monitor as without, and nothing of it is left afterwards."""

import copy
import gc
import io
import random
import weakref

import pytest
import torch
from torch import nn
from torch.optim import optimizer as optimizers

from tb_nan_plugin.recording.torch.hooks import private
from tb_nan_plugin.recording.torch.measure import kernel
from tb_nan_plugin.recording.torch.step.update import Update
from tb_nan_plugin.torch import Monitor
from tests.torch.training import (
    adam,
    assert_same,
    batches,
    net,
    recorded,
    run_in,
    squared_error,
    state_of,
    train,
)

PATCHED = [
    (nn.Module, "__call__"),
    (torch.Tensor, "backward"),
    (torch.amp.GradScaler, "scale"),
    (torch.amp.GradScaler, "step"),
    *(private.ENGINE, private.CLIP_BY_NORM, private.TOTAL_NORM),
    *(private.COMPILED_ENTRY, private.FUNCTION_APPLY),
]


def traces():
    return (
        [vars(owner).get(name) for owner, name in PATCHED],
        len(optimizers._global_optimizer_pre_hooks) + len(optimizers._global_optimizer_post_hooks),
        torch._C._len_torch_function_stack(),
    )


class Noisy(nn.Module):
    """Draws from every generator, and writes to buffers and to a plain attribute."""

    def __init__(self):
        super().__init__()
        self.body = net(nn.Sequential(nn.BatchNorm1d(6), nn.Dropout(0.3)), outputs=8)
        self.frozen = (
            nn.TransformerEncoderLayer(4, 2, 8, batch_first=True).requires_grad_(False).eval()
        )
        self.head = nn.utils.parametrizations.spectral_norm(nn.Linear(8, 1))
        self.generator, self.seen = torch.Generator().manual_seed(2), torch.zeros(())

    def forward(self, x):
        self.seen += len(x)
        noise = 1e-3 * (random.random() + torch.randn(1, generator=self.generator))
        return self.head(self.body(self.frozen(x[:, None])[:, 0] + noise))


@pytest.mark.parametrize("bad", [None, (5, 1)])
@pytest.mark.parametrize("detail", ["full", "light"])
def test_weights_gradients_and_random_state_are_bit_identical(bad, detail, tmp_path):
    def outcome(watch):
        torch.manual_seed(0)
        random.seed(0)
        model, outside = Noisy(), nn.BatchNorm1d(1)
        optimizer = adam(model)

        def loss(model, x, y):
            return squared_error(lambda x: outside(model(x)), x, y + 0.1 * torch.randn_like(y))

        arguments = (
            model,
            optimizer,
            batches(bad=bad),
            loss,
            lambda p: nn.utils.clip_grad_norm_(p, 1),
        )
        if watch:
            found = recorded(tmp_path, *arguments, detail=detail).verdict.failure
            assert (found and found.rows) == (bad and [1])
        else:
            train(*arguments)
        gradients = [
            p.grad for p in (*model.parameters(), *outside.parameters()) if p.requires_grad
        ]
        states = [torch.get_rng_state(), model.generator.get_state(), random.random(), model.seen]
        return [state_of(model, optimizer), outside.state_dict(), gradients, states]

    assert_same(outcome(True), outcome(False))


def test_a_watched_model_can_be_saved_copied_and_scripted(tmp_path):
    model, x = net(), torch.ones(2, 4)
    optimizer, file = adam(model), io.BytesIO()
    with Monitor(tmp_path, model, optimizer):
        train(model, optimizer, batches(2))
        torch.save(model, file)
        copies = [copy.deepcopy(model), torch.jit.script(model), torch.jit.trace(model, x)]
        copies.append(torch.export.export(model, (x,)).module())
        train(copies[0], adam(copies[0], lr=0), batches(3))
    assert b"tb_nan_plugin" not in file.getvalue()
    assert_same([one(x) for one in copies], [model(x)] * 4)
    assert run_in(tmp_path).verdict.last_step == 1


def test_nothing_outlives_a_monitor_that_an_error_ends(tmp_path):
    before, model = traces(), net()
    with pytest.raises(KeyError), Monitor(tmp_path, model, adam(model)):
        train(model, adam(model), batches(2, bad=(1, 0)))
        model(torch.ones(1, 4))
        assert traces() != before
        raise KeyError
    assert traces() == before
    assert run_in(tmp_path).verdict.attempts[0].ended == "error"
    reference = weakref.ref(model)
    del model
    gc.collect()
    assert reference() is None


def test_monitors_can_close_in_any_order(tmp_path):
    before, model = traces(), net()
    monitors = [Monitor(tmp_path / name, model) for name in "ab"]
    train(model, adam(model), batches(2))
    for monitor in monitors:
        monitor.close()
    assert traces() == before


def test_no_activation_is_kept_past_its_backward_pass(tmp_path):
    model, ((x, y),) = net(), batches(1)
    with Monitor(tmp_path, model, adam(model)):
        output = model(x)
        reference = weakref.ref(output)
        (output - y).square().mean().backward()
        del output
        assert reference() is None


def test_a_device_context_around_the_forward_pass_still_ends(tmp_path):
    def loss(model, x, y):
        with torch.device("cpu"):
            output = model(x)
        assert torch._C._get_function_stack_at(0).__module__.startswith("tb_nan_plugin")
        torch.set_default_device("cpu")
        output = output + model(x)
        torch.set_default_device(None)
        vars(torch._GLOBAL_DEVICE_CONTEXT).clear()  # PyTorch 2.6 trips over the None.
        return (output / y).mean()

    model = net()
    assert recorded(tmp_path, model, adam(model), batches(), loss).verdict.last_step == 5


@pytest.mark.parametrize(
    ("owner", "name"),
    [(kernel, "of_joined"), (Update, "add_gradients"), (Update, "add_weights")],
)
@pytest.mark.usefixtures("lenient")
def test_a_fault_of_ours_warns_once_and_training_goes_on(owner, name, tmp_path, monkeypatch):
    model = net()
    twin, optimizer = copy.deepcopy(model), adam(model)
    with (
        pytest.warns(RuntimeWarning) as warned,
        Monitor(tmp_path, model, optimizer, on_failure="skip"),
    ):
        train(model, optimizer, batches(2))
        monkeypatch.setattr(owner, name, lambda *_, **__: 1 / 0)
        train(model, optimizer, batches(3))
    assert len(warned) == 1 and "Training goes on" in str(warned[0].message)
    train(twin, adam(twin), batches(2) + batches(3))
    assert_same(model.state_dict(), twin.state_dict())
    monkeypatch.undo()
    assert [warning.kind for warning in run_in(tmp_path).verdict.warnings] == ["incomplete"]


def test_a_pytorch_that_lacks_a_private_name_trains_on(tmp_path, monkeypatch, lenient):
    monkeypatch.delattr(torch._C, "_current_autograd_node")
    before, model = traces(), net()
    with pytest.warns(RuntimeWarning, match="_current_autograd_node"), Monitor(tmp_path, model):
        assert traces() == before
        train(model, adam(model), batches(2))
