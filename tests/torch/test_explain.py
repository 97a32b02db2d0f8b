"""`explain` and `keep_in_float32`."""

import copy
import math
import pickle

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from tb_nan_plugin.torch import Monitor, explain, keep_in_float32
from tests.torch.training import Apply, adam, assert_same, batches, net, recorded, run_in, train


class Residual(nn.Module):
    """Two of its four blocks leave float16's range."""

    def __init__(self, hide=None):
        super().__init__()
        self.blocks = nn.ModuleList(nn.Linear(4, 4) for _ in range(4))
        self.head, self.hide = nn.Linear(4, 1), hide
        for number in (1, 3):
            self.blocks[number].weight.data = 5e4 * (torch.eye(4).roll(1, 0) + torch.eye(4))

    def forward(self, x):
        for block in self.blocks:
            x = x + block(self.normal(x))
            x = self.hide(x) if self.hide and x.dtype == torch.float16 else x
        return self.head(self.normal(x))

    def normal(self, x):
        return F.layer_norm(x.float(), (4,)).to(self.head.weight.dtype)


def clamp(x):
    return x.clamp(-6e4, 6e4)


@pytest.mark.parametrize("hide", [None, clamp, torch.nan_to_num])
@pytest.mark.parametrize("autocast", [False, True])
def test_it_names_the_overflow_and_the_modules_that_cure_it(hide, autocast):
    model, x = Residual(hide).eval(), torch.randn(32, 4)
    wanted, x = model(x), x.half()
    with torch.autocast("cpu", torch.float16, autocast):
        verdict = explain(model if autocast else model.half(), x)
        assert verdict.float32_modules == ["blocks.1", "blocks.3"]
        assert "x = x + block(self.normal(x))" in " ".join(str(verdict).split())
        if hide:
            assert [(w.kind, w.tensor) for w in verdict.warnings] == [
                ("hidden_overflow", "blocks/1")
            ]
        else:
            assert (verdict.failure.cause, verdict.failure.layer) == (
                "float16_overflow",
                "blocks/1",
            )
        keep_in_float32(model, verdict.float32_modules)
        model = pickle.loads(pickle.dumps(copy.deepcopy(model)))
        torch.testing.assert_close(model(x).float(), wanted, atol=0.03, rtol=0)
        assert explain(model, x).status == "healthy"


@pytest.mark.parametrize(
    "harmless",
    [
        lambda x: torch.tanh((100 * x) ** 3),
        lambda x: 1 / (1 + torch.exp(100 * x)),
        lambda x: (x - 100 + torch.tensor([0, -65504] * 3).half()).clamp(min=-65504).softmax(-1),
    ],
)
def test_an_overflow_that_changes_nothing_is_no_warning(harmless):
    verdict = explain(net(harmless).half(), torch.randn(8, 4).half())
    assert (verdict.status, verdict.float32_modules) == ("healthy", None)


def test_a_sound_call_lists_the_layers_nearest_to_the_limit():
    model = net(lambda x: torch.full_like(x, 32752))
    assert "limit of 65,504: middle (32,752, 50%)" in str(explain(model, torch.randn(8, 4)))


def test_it_changes_nothing_and_an_open_monitor_does_not_hear_it(tmp_path):
    model = net(nn.Sequential(nn.BatchNorm1d(6), nn.Dropout()))
    x = batches(1, bad=(0, 5))[0][0]
    with Monitor(tmp_path, model):
        train(model, adam(model), batches(2))
        before = copy.deepcopy(model.state_dict()), torch.get_rng_state()
        failure = explain(model, x).failure
        assert_same((model.state_dict(), torch.get_rng_state()), before)
    assert (failure.cause, failure.rows) == ("bad_input", [5])
    assert run_in(tmp_path).verdict.status == "healthy"


def test_a_loss_that_the_model_returns_counts():
    failure = explain(Apply(lambda x: {"loss": x[:0].mean()}), torch.ones(3)).failure
    assert failure.cause == "empty_reduction"


def test_an_exception_is_a_failure_only_if_a_nan_raised_it():
    policy = net(lambda x: torch.distributions.Normal(x, 1).sample())
    assert explain(policy, torch.full((2, 4), math.nan)).failure.cause == "bad_input"
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
        explain(policy, torch.ones(2, 3))
    with pytest.raises(TypeError, match="must be a torch.nn.Module"):
        explain(torch.log, torch.ones(1))
    with pytest.raises(TypeError, match="float32_modules is None if"):
        keep_in_float32(policy, None)


def test_a_monitor_s_failure_has_the_modules_too_and_training_is_sound_with_them(tmp_path):
    def loss(model, x, y):
        with torch.autocast("cpu", torch.float16):
            return F.mse_loss(model(x).float(), y)

    model = Residual()
    verdict = recorded(
        tmp_path / "a", model, adam(model), batches(1), loss, on_failure="skip"
    ).verdict
    assert verdict.float32_modules == ["blocks.1", "blocks.3"]
    keep_in_float32(model, verdict.float32_modules)
    assert recorded(tmp_path / "b", model, adam(model), batches(), loss).verdict.failure is None


@pytest.mark.parametrize(("length", "warned"), [(2048, ["1"]), (8, [])])
def test_positions_that_bfloat16_cannot_tell_apart(length, warned):
    class Positions(nn.Module):
        def forward(self, h):
            return h + torch.arange(len(h), dtype=h.dtype).sin()[:, None]

    model = nn.Sequential(nn.Embedding(4, 8), Positions(), nn.Linear(8, 2)).bfloat16()
    verdict = explain(model, torch.randint(4, (length,)))
    assert [w.tensor for w in verdict.warnings if w.kind == "precision_loss"] == warned
