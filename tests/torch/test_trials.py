"""Fixes that are tried before they are printed, and ops that have a cause of their own."""

import math

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from tb_nan_plugin.torch import Monitor
from tests.torch.training import adam, batches, net, recorded, run_in

EYE = torch.eye(2)


def failure_of(tmp_path, function, **options):
    """`function` takes 8 x 6 values, which are 0 in row 2 of step 3 and otherwise in (0.1, 0.9)."""
    model, data = net(), batches(5)
    data[3][1][2] = 0

    def loss(model, x, y):
        h = (0.1 + 0.8 * model.hidden(x).sigmoid()) * (y != 0)
        return function(h).mean()

    return recorded(
        tmp_path, model, adam(model), data, loss, on_failure="skip", **options
    ).verdict.failure


def matrices(h):
    return h[:, :2, None] * EYE + h[:, 2:3, None] * EYE.flip(0) / 100


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda h: torch.special.xlog1py(h + 1, h - 1), "log_of_zero"),
        (lambda h: torch.log(torch.complex(h, h)).real, "log_of_zero"),
        (lambda h: torch.sqrt(torch.complex(h, h)).real, "infinite_slope"),
        (lambda h: torch.special.entr(h), "infinite_slope"),
        (lambda h: torch.hypot(h, h), "infinite_slope"),
        (lambda h: torch.acos(1 - h), "infinite_slope"),
        (lambda h: h ** (1 / 3), "infinite_slope"),
        (lambda h: torch.logit(h), "outside_domain"),
        (lambda h: torch.digamma(h), "outside_domain"),
        (lambda h: torch.polygamma(1, h), "outside_domain"),
        (lambda h: torch.special.modified_bessel_k0(h) + h, "outside_domain"),
        (lambda h: torch.acosh(0.95 + h), "outside_domain"),
        (lambda h: torch.logdet(matrices(h)), "outside_domain"),
        (
            lambda h: torch.logdet(matrices(h) + torch.tensor([[0, 0.01], [0.01, 0]])),
            "outside_domain",
        ),
        (lambda h: torch.linalg.slogdet(matrices(h))[1], "outside_domain"),
        (lambda h: torch.linalg.inv_ex(matrices(h))[0], "outside_domain"),
        (lambda h: torch.linalg.solve_triangular(matrices(h), EYE, upper=True), "outside_domain"),
        (lambda h: torch.linalg.eigh(matrices(h))[1][:, 0, 1], "repeated_values"),
        (lambda h: F.layer_norm(h, (6,), eps=0) * h, "division_by_zero"),
        (lambda h: torch.special.i0(200 * (h == 0) + h), "exp_overflow"),
    ],
)
def test_a_known_op_has_a_cause_of_its_own(tmp_path, function, cause):
    failure = failure_of(tmp_path, function)
    assert (failure.step, failure.cause) == (3, cause)
    assert __file__.endswith(failure.op.file)


def test_the_fix_goes_to_the_maker_of_a_zero(tmp_path):
    def cosine(h):
        length = h.square().sum(1, keepdim=True).sqrt()
        return h / length

    failure = failure_of(tmp_path, cosine)
    assert (failure.cause, failure.op.source) == ("division_by_zero", "return h / length")
    assert (
        failure.fix.startswith("Add 1e-12 under the root") and "length = h.square()" in failure.fix
    )
    assert "tried on this step" in failure.fix and "[8, 6] and [8, 1]" in " ".join(failure.evidence)


def test_a_variance_that_rounds_below_zero_is_called_that(tmp_path):
    def deviation(h):
        far = (h[:, :1, None] == 0) * torch.linspace(1e3, 2e3, 32)
        values = (h + 1e-3 * torch.arange(6))[..., None] + far
        variance = values.square().mean(1) - values.mean(1).square()
        return (variance + 1e-6).sqrt()

    failure = failure_of(tmp_path, deviation)
    assert failure.cause == "outside_domain" and "Rounding" in " ".join(failure.evidence)
    assert failure.trials[0].cured and "variance = values" in failure.fix


def test_a_mask_that_does_not_fit_float16_is_named(tmp_path):
    def attend(h):
        mask = (-1e9 * (h == 0)).half()
        return (h.half() + mask).softmax(1).float() * h

    failure = failure_of(tmp_path, attend)
    assert failure.fix.startswith("Mask with -3e4") and "mask = (-1e9" in failure.fix


def test_a_clamp_that_leaves_a_huge_value_is_no_fix(tmp_path):
    failure = failure_of(tmp_path, lambda h: torch.exp(h + 200 * (h == 0)))
    assert [(trial.cured, trial.finite) for trial in failure.trials] == [(False, True)]
    assert failure.fix.startswith("Follow the op's input") and "clamp" not in failure.fix


def test_where_nothing_can_be_tried_the_advice_says_so(tmp_path):
    model = net()
    failure = recorded(
        tmp_path, model, adam(model), batches(bad=(3, 5)), replay=False
    ).verdict.failure
    assert failure.trials == [] and "untried" in failure.fix


def test_no_clamp_is_advised_for_a_divergence(tmp_path):
    model = net(nn.Identity())
    optimizer = torch.optim.SGD(model.parameters(), 3)
    failure = recorded(tmp_path, model, optimizer, batches(30)).verdict.failure
    assert (failure.cause, failure.trials) == ("divergence", [])


def test_rows_are_followed_through_boolean_indexing_gathers_and_scatters(tmp_path):
    def shuffled(h):
        picked = h[torch.arange(8) % 2 == 0].index_select(0, torch.tensor([3, 1, 0]))
        return torch.zeros(5, 6).index_copy(0, torch.tensor([0, 4, 2]), picked - 1).log1p()

    assert failure_of(tmp_path, shuffled).rows == [2]


def test_a_further_target_is_named_by_its_line(tmp_path):
    model = net()
    optimizer = adam(model)
    with Monitor(tmp_path, model, optimizer):
        for step, (x, y) in enumerate(batches()):
            advantage = torch.full_like(y, math.nan if step == 3 else 1)
            error = model(x) - y
            (error * advantage).mean().backward()
            optimizer.step()
    failure = run_in(tmp_path).verdict.failure
    line = test_a_further_target_is_named_by_its_line.__code__.co_firstlineno + 7
    assert (failure.cause, failure.tensor) == ("bad_target", f"target at test_trials.py:{line}")


def test_token_ids_are_not_to_be_scaled(tmp_path):
    model = nn.Sequential(nn.Embedding(500, 4), nn.Linear(4, 4), nn.Linear(4, 1)).half()
    nn.init.constant_(model[1].weight, 6e4)
    data = [(torch.arange(400, 408), torch.zeros(8, 1).half())]
    failure = recorded(tmp_path, model, adam(model), data, replay=False).verdict.failure
    assert failure.cause == "float16_overflow"
    assert "Scale" not in failure.fix and "autocast" not in failure.fix
