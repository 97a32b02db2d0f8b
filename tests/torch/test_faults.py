"""A fault of ours, anywhere behind a hook or a patch, costs the recording and nothing else."""

import multiprocessing
import os

import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from tb_nan_plugin.recording.torch.hooks import devices, private
from tb_nan_plugin.recording.torch.hooks.calls import CallHooks
from tb_nan_plugin.recording.torch.hooks.patches import shielded
from tb_nan_plugin.recording.torch.step.steps import Steps
from tb_nan_plugin.torch import Monitor
from tests.torch.test_harmless import traces
from tests.torch.training import adam, assert_same, batches, net, run_in, state_of, train


class Doubled(torch.autograd.Function):
    forward = backward = staticmethod(lambda context, x: 2 * x)


def busy_loop():
    """It passes through every hook and patch."""
    torch.manual_seed(0)
    model, scaler = net(nn.Dropout(0.1)), torch.amp.GradScaler("cpu")
    first, second = adam(model.hidden), adam(model.head)
    data = TensorDataset(*map(torch.cat, zip(*batches(3), strict=True)))
    for x, y in DataLoader(data, 8, shuffle=True):
        model.zero_grad()
        scaler.scale((Doubled.apply(model(x)) - y).square().mean()).backward()
        scaler.unscale_(first), scaler.unscale_(second)
        nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        scaler.step(first), scaler.update()
        second.step(lambda: None)
        with torch.no_grad():
            model(x)
    return state_of(model, first), torch.get_rng_state()


@pytest.mark.filterwarnings("ignore:.*numerics")
@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (private, "is_transformed"),
        (private, "in_backward"),
        (devices, "is_capturing"),
        (CallHooks, "hear_only"),
        (CallHooks, "listen"),
        (Steps, "resume"),
    ],
)
def test_a_fault_at_any_moment_leaves_training_as_it_is(
    tmp_path, monkeypatch, lenient, owner, name
):
    expected, before, original = busy_loop(), traces(), getattr(owner, name)
    calls, failing = 0, None

    def faulty(*args):
        nonlocal calls
        if (calls := calls + 1) == failing:
            raise KeyError("planted")
        return original(*args)

    monkeypatch.setattr(owner, name, faulty)
    with Monitor(tmp_path / "sound"):
        busy_loop()
    for failing in range(1, calls, max(calls // 12, 1)):
        calls = 0
        with Monitor(folder := tmp_path / str(failing)):
            assert_same(busy_loop(), expected)
        (report,) = folder.glob("numerics/fault_*.txt")
        assert "KeyError: 'planted'" in report.read_text()
        assert traces() == before


def test_the_strict_switch_makes_a_fault_raise(tmp_path, monkeypatch):
    model = net()
    with Monitor(tmp_path, model), pytest.raises(ZeroDivisionError):
        monkeypatch.setattr(devices, "is_capturing", lambda _: 1 / 0)
        model(torch.ones(1, 4))


@pytest.mark.parametrize("when", ["before", "after"])
def test_the_user_s_own_exception_outlives_our_fault(when):
    def handler(call):
        try:
            return call() if when == "after" else None
        finally:
            raise KeyError

    faults, calls = [], []
    with pytest.raises(ZeroDivisionError):
        shielded(faults.append, handler, lambda: calls.append(None) or 1 / 0)
    assert ([type(fault) for fault in faults], len(calls)) == ([KeyError], 1)


def test_a_model_on_a_device_with_no_module_is_recorded(tmp_path):
    from torch._lazy import mark_step, ts_backend

    ts_backend.init()
    model = nn.Linear(4, 1).to("lazy")
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    with Monitor(tmp_path, model, optimizer):
        for _ in range(3):
            optimizer.zero_grad()
            model(torch.ones(2, 4).to("lazy")).sum().backward()
            optimizer.step()
            mark_step()
    assert len(run_in(tmp_path).series("loss", "loss").step) == 3


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("trained", [False, True])
@pytest.mark.parametrize(
    "export", [torch.jit.script, lambda m: torch.jit.trace(m, torch.ones(2, 4))]
)
def test_a_scripted_model_is_recorded_and_its_call_ends_nothing(tmp_path, export, trained):
    model, data = export(net()) if trained else net(), batches(bad=(4, 1))
    optimizer = adam(model)
    with Monitor(tmp_path, on_failure="skip"):
        train(model, optimizer, data[:2])
        with torch.no_grad():
            (model if trained else export(model))(data[0][0])
        train(model, optimizer, data[2:])
    verdict = run_in(tmp_path).verdict
    assert (verdict.failure.step, verdict.failure.rows, verdict.last_step) == (4, [1], 5)
    assert all(parameter.isfinite().all() for parameter in model.parameters())


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_has_no_hook_and_leaves_the_log_alone(tmp_path):
    def child():
        train(model, optimizer, batches(bad=(1, 1)))
        monitor.close()
        os._exit(int(traces() != before))

    model, before = net(), traces()
    optimizer = adam(model)
    with Monitor(tmp_path, model, optimizer) as monitor:
        train(model, optimizer, batches(2))
        model(torch.ones(1, 4))  # Functions are heard from here on.
        (process := multiprocessing.get_context("fork").Process(target=child)).start()
        process.join()
        train(model, optimizer, batches(2))
    verdict = run_in(tmp_path).verdict
    assert (process.exitcode, verdict.status, verdict.last_step) == (0, "healthy", 3)
