"""A healthy step runs little of our Python, and an acting call next to none. Nothing is missed."""

import os
import sys

import pytest
import torch
from torch import nn
from torch.nn import functional as F

import tb_nan_plugin
from tb_nan_plugin.torch import Monitor
from tests.torch.training import adam, batches, net, run_in, train

OURS = os.path.dirname(tb_nan_plugin.__file__)


def our_calls(function):
    """The look-up by which an unheard module passes is counted apart."""

    def on_event(frame, event, _):
        if event == "call" and frame.f_code.co_filename.startswith(OURS):
            names.append(frame.f_code.co_name)

    names = []
    sys.setprofile(on_event)
    try:
        function()
    finally:
        sys.setprofile(None)
    return len(names) - names.count("wrapper")


def clip(parameters):
    nn.utils.clip_grad_norm_(parameters, 1.0)


def test_a_sampled_step_has_a_budget_that_does_not_grow_with_the_model(tmp_path):
    def calls(layers):
        model = net(nn.Sequential(*(nn.LayerNorm(6) for _ in range(layers))))
        optimizer, data = adam(model), batches(5)
        with Monitor(tmp_path / str(layers), model, optimizer, detail="sampled"):
            train(model, optimizer, data[:4], clip=clip)
            return our_calls(lambda: train(model, optimizer, data[4:], clip=clip))

    few, many = calls(1), calls(100)
    assert few == many <= 800


def act(model, observations):
    with torch.no_grad():
        return [model(one).argmax().item() for one in observations]


def test_an_acting_call_has_a_budget(tmp_path):
    model, observations = net(outputs=3), torch.randn(100, 4)
    with Monitor(tmp_path, model, optimizer := adam(model)):
        train(model, optimizer, batches(2), lambda model, x, y: model(x).square().mean())
        counts = [our_calls(lambda: act(model, observations)) for _ in range(2)]
    assert counts[-1] <= 40 * len(observations)


@pytest.mark.parametrize("middle", [nn.Tanh, nn.Dropout])
def test_one_bad_call_among_many_has_its_op_and_leaves_the_generator_alone(tmp_path, middle):
    def ends(monitor):
        torch.manual_seed(0)
        model = net(nn.Sequential(middle(), Root()))
        optimizer, observations = adam(model), torch.randn(2, 40, 1, 4)
        observations[1, 30] = 1e4
        with monitor(model, optimizer):
            for own in observations:
                train(model, optimizer, batches(2))
                act(model, own)
        return torch.get_rng_state()

    class Root(nn.Module):
        def forward(self, x):
            return (
                100 - (x * 1e3 if middle is nn.Tanh and (x.abs() == 1).all() else x).abs()
            ).sqrt()

    assert torch.equal(
        ends(lambda *both: Monitor(tmp_path, *both)), ends(lambda *_: torch.enable_grad())
    )
    found = run_in(tmp_path).verdict.failure
    assert (found.step, found.during, found.op.type) == (3, "prediction", "aten::sqrt")


def test_a_call_that_raises_on_a_nan_is_a_failure(tmp_path):
    model = net(lambda x: torch.distributions.Normal(x, 1.0, validate_args=True).mean)
    observations = torch.randn(20, 1, 4)
    observations[15] = torch.nan
    with pytest.raises(ValueError, match="Normal"), Monitor(tmp_path, model, adam(model)):
        act(model, observations)
    assert run_in(tmp_path).verdict.failure.cause == "bad_input"


def test_a_loss_is_still_heard_after_many_evaluations(tmp_path):
    def loss(model, x, y):
        return (model(x) - y).abs().log().mean()

    def evaluate(bad):
        with torch.no_grad():
            for number, (x, y) in enumerate(batches(20)):
                loss(model, x, y * torch.inf if bad and number == 15 else y)

    model = net()
    optimizer = adam(model)
    with Monitor(tmp_path, model, optimizer):
        for bad in (False, True):
            evaluate(bad)
            train(model, optimizer, batches(2), loss)
    assert run_in(tmp_path).verdict.failure.during == "validation"


def test_a_rollout_s_buffer_that_is_filled_unheard_is_replayed_as_it_is(tmp_path):
    model, values, data = net(), torch.zeros(40, 1), torch.randn(40, 4)
    optimizer = adam(model)
    with Monitor(tmp_path, model, optimizer):
        for turn in range(3):
            with torch.no_grad():
                for number, one in enumerate(data):
                    values[number] = model(one)
            optimizer.zero_grad()
            output = model(data)
            (F.mse_loss(output, values) + (output + 50 - 100 * (turn == 2)).log().mean()).backward()
            optimizer.step()
    found = run_in(tmp_path).verdict.failure
    assert (found.step, found.op.type) == (2, "aten::log")
