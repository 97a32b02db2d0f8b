"""After a skipped step, all state is that of a twin which never saw the batch, or we say so."""

import types

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils._pytree import tree_map_only

from tb_nan_plugin.recording.torch.guard import forward_state
from tests.torch.training import adam, assert_same, batches, net, recorded, state_of, train


class Rebound(nn.Module):
    hidden = 0.0

    def forward(self, x):
        output = x + 0.5 * self.hidden
        self.hidden = output.detach()
        return output


class InPlace(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden = torch.zeros(6)

    def forward(self, x):
        self.hidden.data.lerp_(x.detach().mean(0), 0.1)
        return x - self.hidden


class Nested(nn.Module):
    def __init__(self):
        super().__init__()
        self.memory = types.SimpleNamespace(layers=[(torch.zeros(6), torch.zeros(6))], history={})

    def forward(self, x):
        h, c = self.memory.layers[0]
        self.memory.layers[0] = (x.detach().mean(0), h)
        self.memory.history[len(self.memory.history)] = h
        return x + 0.1 * (h + c) + 1e-3 * len(self.memory.history)


class OnTheHost(nn.Module):
    def __init__(self):
        super().__init__()
        self.mean, self.scale, self.steps = np.zeros(6, "f"), 1.0, 0

    def forward(self, x):
        self.steps += 1
        self.mean += (x.detach().numpy().mean(0) - self.mean) / self.steps
        self.scale = 0.9 * self.scale + 0.1 * x.std().item()
        return (x - torch.tensor(self.mean)) / self.scale


class GrowingTable(nn.Module):
    """If only the buffer went back, its recorded length would be wrong."""

    def __init__(self):
        super().__init__()
        self.length = 0
        self.register_buffer("table", torch.zeros(0), persistent=False)

    def forward(self, x):
        wanted = 1 + int(x.isnan().any())
        if wanted > self.length:
            self.length, self.table = wanted, torch.ones(wanted)
        return x * self.table[self.length - 1] * self.length


class LargeQueue(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("queue", torch.zeros(2**15, 6))

    def forward(self, x):
        output = x + self.queue.sum(0) / 8
        self.queue.data[:8] = x.detach()
        return output


def in_closure():
    memory = {"hidden": torch.zeros(6)}

    def layer(x):
        output = x + 0.5 * memory["hidden"]
        memory["hidden"] = output.detach().mean(0)
        return output

    return layer


def in_global():
    def layer(x):
        global HIDDEN
        HIDDEN = (x := x + 0.5 * HIDDEN).detach()
        return x

    globals()["HIDDEN"] = 0.0
    return layer


def in_class():
    class Shared(nn.Module):
        hidden = torch.zeros(6)

        def forward(self, x):
            type(self).hidden = (x := x + 0.5 * self.hidden).detach()
            return x

    return Shared()


IN_MODULE = [Rebound, InPlace, Nested, OnTheHost, GrowingTable, LargeQueue]


def test_a_list_that_a_layer_fills_for_the_loop_is_left_as_it_is(tmp_path):
    features, seen = [], []
    model = net(lambda x: features.append(x) or x)

    def data():
        for batch in batches(bad=(3, 5)):
            yield batch
            seen.append(bool(features.pop().isnan().any()))

    recorded(tmp_path, model, adam(model), data(), on_failure="skip")
    assert seen == [False, False, False, True, False, False]


def test_a_state_that_the_loop_carries_is_not_called_recovered(tmp_path):
    def loss(model, x, y):
        nonlocal hidden
        hidden = (output := model(x + hidden)).detach()
        return (output - y).square().mean()

    hidden, model = 0.0, net()
    run = recorded(tmp_path, model, adam(model), batches(8, bad=(3, 5)), loss, on_failure="skip")
    assert run.verdict.failure.outcome == "ongoing"


@pytest.mark.parametrize("step", [0, 3])
@pytest.mark.parametrize("kind", [*IN_MODULE, in_closure, in_global, in_class])
def test_state_goes_back_wherever_a_module_keeps_it(tmp_path, kind, step):
    def built():
        torch.manual_seed(0)
        return (model := net(kind())), adam(model)

    data, skipped = batches(bad=(step, 5)), built()
    verdict = recorded(tmp_path, *skipped, data, on_failure="skip").verdict
    train(*(twin := built()), data[:step] + data[step + 1 :])
    assert_same(state_of(*skipped), state_of(*twin))
    assert [(failure.step, failure.rows) for failure in verdict.failures] == [(step, [5])]
    assert any("as they were before it" in note for note in verdict.notes)


def test_a_state_that_cannot_be_kept_is_named_at_once_and_never_called_undone(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(forward_state, "_KEPT_ALIVE", (0, 16))
    model = net(Rebound())
    model.middle.hidden = torch.zeros(8, 6)
    with pytest.warns(RuntimeWarning, match="middle/hidden is too large"):
        recorded(tmp_path / "first", model, adam(model), batches(1), on_failure="skip")
    with pytest.warns(RuntimeWarning):
        run = recorded(tmp_path / "bad", model, adam(model), batches(bad=(5, 5)), on_failure="skip")
    assert any("except for middle/hidden" in note for note in run.verdict.notes)
    assert not any("as they were" in note for note in run.verdict.notes)


class Boxed(torch.Tensor):
    """A wrapper subclass, as quantised training has. It keeps its values multiplied by `factor`."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values, factor=None):
        boxed = torch.Tensor._make_wrapper_subclass(cls, values.shape, dtype=values.dtype)
        boxed.inner, boxed.factor = values if factor is None else values * factor, factor
        return boxed

    def unboxed(self):
        return self.inner if self.factor is None else self.inner / self.factor

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        if op is torch.ops.aten.detach.default:
            twin = Boxed(args[0].inner)
            twin.factor = args[0].factor
            return twin
        plain, options = tree_map_only(Boxed, Boxed.unboxed, (args, kwargs or {}))
        result = op(*plain, **options)
        if not op._schema.is_mutable or not isinstance(args[0], Boxed):
            return result
        args[0].inner.copy_(result * (1 if args[0].factor is None else args[0].factor))
        return args[0]


class BoxedMomentum(torch.optim.Optimizer):
    def __init__(self, parameters):
        super().__init__(parameters, {"lr": 0.01})

    @torch.no_grad()
    def step(self):
        for parameter in self.param_groups[0]["params"]:
            zeros = Boxed(torch.zeros(parameter.shape), torch.tensor(2.0))
            momentum = self.state[parameter].setdefault("momentum", zeros)
            parameter.sub_(0.01 * momentum.mul_(0.9).add_(parameter.grad))


@pytest.mark.parametrize("factor", [None, torch.tensor(4.0)])
def test_weights_and_state_in_a_tensor_subclass_are_measured_and_guarded(tmp_path, factor):
    def built():
        torch.manual_seed(0)
        model = net()
        model.hidden.weight = nn.Parameter(Boxed(model.hidden.weight.detach(), factor))
        return model, BoxedMomentum(model.parameters())

    def values(model, optimizer):
        state = [*model.parameters(), *(own["momentum"] for own in optimizer.state.values())]
        return tree_map_only(Boxed, Boxed.unboxed, state)

    data, skipped, twin = batches(bad=(3, 5)), built(), built()
    run = recorded(tmp_path, *skipped, data, on_failure="skip")
    train(*twin, data[:3] + data[4:])
    assert_same(values(*skipped), values(*twin))
    norm = torch.cat([parameter.grad.flatten() for parameter in twin[0].parameters()]).norm()
    assert run.series("gradients", "gradient").norm[-1] == pytest.approx(norm.item())
    assert any("are not measured" in note for note in run.verdict.notes) == (factor is not None)
    assert run.verdict.failure.rows == [5]
