"""What is particular to PyTorch in holding a step back. tests/conformance has the rest."""

import numpy as np
import pytest
import torch
from torch import nn, optim

from tb_nan_plugin.torch import Monitor, NumericsError
from tests.torch.failures import FAILURES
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

OPTIMIZERS = {
    "momentum": lambda parameters: optim.SGD(parameters, 0.01, momentum=0.9, weight_decay=0.1),
    "adamw": optim.AdamW,
    "foreach": lambda parameters: optim.AdamW(parameters, foreach=True),
    "fused": lambda parameters: optim.AdamW(parameters, fused=True),
    "rmsprop": optim.RMSprop,
    "adafactor": optim.Adafactor,
}


class RunningMean(nn.Module):
    """Assigns its buffer anew, where BatchNorm writes in place."""

    def __init__(self):
        super().__init__()
        self.register_buffer("mean", torch.zeros(6))

    def forward(self, x):
        self.mean = 0.9 * self.mean + 0.1 * x.detach().mean(0)
        return x - self.mean


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_skipping_ends_as_if_the_bad_batch_had_never_come(name, tmp_path):
    states, data = [], batches(bad=(2, 1))
    for guarded in (False, True):
        torch.manual_seed(0)
        model = net(nn.Sequential(nn.BatchNorm1d(6), RunningMean()))
        optimizer = OPTIMIZERS[name](model.parameters())
        if guarded:
            recorded(tmp_path, model, optimizer, data, on_failure="skip")
        else:
            train(model, optimizer, data[:2] + data[3:])
        states.append(state_of(model, optimizer))
    assert_same(*states)
    assert run_in(tmp_path).verdict.failure.outcome == "recovered"


@pytest.mark.parametrize(
    "name", ["adam_in_float16", "schedule_that_gives_nan", "optimizer_left_over_from_a_failed_fold"]
)
def test_a_failure_inside_the_update_is_undone(name, tmp_path):
    case = FAILURES[name]()
    optimizer = case.optimizer(case.model)
    with (
        pytest.raises(NumericsError) as raised,
        Monitor(tmp_path, case.model, optimizer, on_failure="raise"),
    ):
        for batch in case.data:
            before = state_of(case.model, optimizer)
            train(case.model, optimizer, [batch])
    assert raised.value.verdict.failure.cause == case.cause
    assert_same(state_of(case.model, optimizer), before)


@pytest.mark.parametrize("fused", [False, True])
def test_a_loop_with_a_scaler_can_catch_the_error_and_go_on(fused, tmp_path):
    model, caught = net(), []
    optimizer, scaler = adam(model, fused=fused), torch.amp.GradScaler("cpu", init_scale=4.0)
    with Monitor(tmp_path, model, optimizer, on_failure="raise"):
        for x, y in batches(bad=(2, 1)):
            optimizer.zero_grad()
            try:
                scaler.scale(squared_error(model, x, y)).backward()
                scaler.step(optimizer)
                scaler.update()
            except NumericsError as error:
                caught.append(error.verdict.failure.step)
    assert caught == [2] and optimizer.state[model.head.bias]["step"] == 5


@pytest.mark.parametrize("on_failure", ["warn", "stop"])
def test_a_capture_holds_the_batch_and_the_state_before_it(on_failure, tmp_path):
    model, data = net(nn.BatchNorm1d(6)), batches(3, bad=(2, 1))
    optimizer = adam(model)
    with Monitor(tmp_path / "logs", model, optimizer, on_failure=on_failure, capture_dir=tmp_path):
        train(model, optimizer, data[:2])
        weights, moments = state_of(model, optimizer)
        train(model, optimizer, data[2:])
    saved = {
        k: torch.from_numpy(v)
        for k, v in np.load(tmp_path / "step_2.npz", allow_pickle=False).items()
    }
    assert_same((saved["x"], saved["target"]), data[2])
    assert_same({key: saved[f"model/{key}"] for key in weights}, weights)
    assert_same(saved["optimizer/0/exp_avg"], moments[0]["exp_avg"])
