"""Ways in which a guard or a replay could harm a job. They run on the simulated device too."""

import contextlib
import math
import os
import random
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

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


def twins(tmp_path, device, make, loop=train, data=None, **options):
    """Skipping step 3 must end as a twin that never saw its batch. Returns the verdict."""
    data, states = data or batches(bad=(3, 5), device=device), []
    for watched in (True, False):
        torch.manual_seed(0)
        model, optimizer = make()
        with contextlib.ExitStack() as stack:
            if watched:
                stack.enter_context(
                    Monitor(tmp_path, model, optimizer, on_failure="skip", **options)
                )
            loop(model, optimizer, data if watched else data[:3] + data[4:])
        optimizers = optimizer if isinstance(optimizer, list) else [optimizer]
        states.append([state_of(model, one) for one in optimizers])
    assert_same(*states)
    return run_in(tmp_path).verdict


def with_adam(middle, device):
    return lambda: (model := net(middle()).to(device), adam(model))


# The replay leaves no trace


class Meddling(nn.Module):
    """It draws from every generator, and keeps state outside its buffers."""

    def __init__(self):
        super().__init__()
        self.cache, self.own = {"keys": []}, np.random.default_rng(0)
        self.key = nn.Parameter(torch.ones(6), requires_grad=False)

    def forward(self, x):
        self.cache["keys"].append(x.detach())
        self.key.data = self.key.data * 0.9
        gain = 1 + random.random() + np.random.random()
        self.own.random()
        return F.dropout(x, 0.1) * gain + torch.rand(()).item()


def test_a_replay_puts_back_caches_rebound_data_and_every_generator(tmp_path, device):
    ends = []
    for watched in (True, False):
        for seed in (torch.manual_seed, np.random.seed, random.seed):
            seed(0)
        model = net(Meddling()).to(device)
        optimizer, middle = adam(model), model.middle
        with Monitor(tmp_path, model, optimizer) if watched else contextlib.nullcontext():
            train(model, optimizer, batches(bad=(3, 5), device=device))
        draws = [random.random(), np.random.random(), middle.own.random()]
        draws += [torch.rand((), device=place).item() for place in ("cpu", device)]
        ends.append((len(middle.cache["keys"]), middle.key.tolist(), draws))
    assert ends[0] == ends[1]
    assert run_in(tmp_path).verdict.failure.trials


def test_generate_gives_the_same_tokens_and_fails_as_a_prediction(tmp_path, device):
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = LlamaConfig(vocab_size=32, num_hidden_layers=1, initializer_range=1.0, **sizes)
    model = LlamaForCausalLM(config).eval()
    model.model.embed_tokens.weight.data[31] = math.nan
    model, ids = model.to(device), torch.tensor([[5, 6, 31], [3, 7, 8]]).to(device)

    def generate():
        return model.generate(ids, max_new_tokens=6, min_new_tokens=6)[1].tolist()

    plain = generate()
    with Monitor(tmp_path, model):
        assert generate() == plain
    assert run_in(tmp_path).verdict.failure.during == "prediction"


def into_dirty_memory(x):
    with torch.no_grad():
        logs = torch.log(x.abs().sum(-1, keepdim=True), out=x.new_full((len(x), 1), math.nan))
    return x + logs


def attending(x):
    from torch.nn.attention.flex_attention import flex_attention

    with torch.no_grad():
        q = x.cpu().repeat(1, 8)[:, :16, None].repeat(1, 1, 16)[:, None]
        attended = flex_attention(q, q, q)[:, 0, :6, 0].to(x.device)
    return torch.log(x.abs() + 0 * attended)


@pytest.mark.filterwarnings("ignore:flex_attention")
@pytest.mark.parametrize(
    "middle",
    [
        into_dirty_memory,
        attending,
        lambda x: checkpoint(lambda h: h.abs().log(), x, use_reentrant=True),
        lambda x: checkpoint(lambda h: h.abs().log(), x, use_reentrant=False),
    ],
)
def test_the_op_is_not_lost_among_unusual_ones(tmp_path, device, middle):
    model, data = net(middle), batches(device=device)
    model.hidden.bias = None
    data[3][0][2] = 0
    failure = recorded(tmp_path, model.to(device), adam(model), data).verdict.failure
    assert (failure.step, failure.op.type, failure.rows) == (3, "aten::log", [2])


# A guard covers all that a step writes


def test_statistics_of_a_pass_under_no_grad_are_put_back(tmp_path, device):
    def pseudo_labels(model, x, _):
        with torch.no_grad():
            target = model(x + 0.1)
        return F.mse_loss(model(x), target)

    make = with_adam(lambda: nn.BatchNorm1d(6), device)
    twins(tmp_path, device, make, lambda *parts: train(*parts, pseudo_labels))


class Codebook(nn.Module):
    def __init__(self, trained):
        super().__init__()
        self.codes = nn.Parameter(torch.randn(6), requires_grad=trained)

    def forward(self, x):
        self.codes.data.lerp_(x.detach().mean(0), 0.1)
        return x + self.codes


@pytest.mark.parametrize("trained", [False, True])
def test_a_parameter_that_forward_writes_is_put_back(tmp_path, device, trained):
    twins(tmp_path, device, with_adam(lambda: Codebook(trained), device))


def test_a_second_moment_that_overflows_is_undone(tmp_path, device):
    def make():
        return (model := nn.Linear(4, 1).to(device)), adam(model)

    def loop(*parts):
        train(*parts, lambda model, x, y: F.smooth_l1_loss(model(x), y))

    data = batches(bad=(3, 5), value=9.969e36, device=device)  # netCDF's fill value
    assert twins(tmp_path, device, make, loop, data).failure.step == 3


def test_an_epsilon_that_rounds_to_zero_is_not_trusted(tmp_path, device):
    model = nn.Embedding(4, 2).half().to(device)
    optimizer, before = adam(model), model.weight.detach().clone()
    with Monitor(tmp_path, model, optimizer, on_failure="skip"):
        model(torch.tensor([0]).to(device)).sum().backward()
        optimizer.step()
    assert_same(model.weight.detach(), before)
    assert run_in(tmp_path).verdict.failure.step == 0


def test_two_optimizers_are_held_together_when_only_the_second_s_gradient_fails(tmp_path, device):
    def make():
        model = net().to(device)
        return model, [torch.optim.Adam(part.parameters()) for part in (model.hidden, model.head)]

    def loop(model, optimizers, data):
        for x, y in data:
            model.zero_grad()
            singular = (model.head.bias * x[5, 1]).abs().sqrt().sum()
            (squared_error(model, x, y) + singular).backward()
            for optimizer in optimizers:
                optimizer.step()

    twins(tmp_path, device, make, loop, batches(bad=(3, 5), value=0, device=device))


def test_a_skipped_batch_costs_the_scaler_nothing(tmp_path, device):
    scalers = []

    def loop(model, optimizer, data):
        scalers.append(scaler := torch.amp.GradScaler(device, 8.0, growth_interval=4))
        for x, y in data:
            optimizer.zero_grad()
            scaler.scale(squared_error(model, x, y)).backward()
            scaler.step(optimizer)
            scaler.update()

    twins(tmp_path, device, with_adam(nn.Tanh, device), loop)
    assert scalers[0].state_dict() == scalers[1].state_dict()


def test_an_optimizer_inside_backward_is_told_of_at_the_first_step(tmp_path, device):
    model = net().to(device)
    optimizers = {parameter: torch.optim.Adam([parameter]) for parameter in model.parameters()}

    def update(parameter):
        optimizers[parameter].step()
        optimizers[parameter].zero_grad()

    for parameter in optimizers:
        parameter.register_post_accumulate_grad_hook(update)
    first, *rest = batches(bad=(3, 5), device=device)
    with Monitor(tmp_path, model, list(optimizers.values()), on_failure="skip"):
        with pytest.warns(RuntimeWarning, match="inside the backward pass, so no step can be held"):
            squared_error(model, *first).backward()
        with pytest.warns(RuntimeWarning, match="could not be undone"):
            for x, y in rest:
                squared_error(model, x, y).backward()
    failure = run_in(tmp_path).verdict.failure
    assert (failure.step, failure.cause, failure.outcome) == (3, "bad_input", "poisoned")


# Giving up, other models, and real stacks


@pytest.mark.parametrize("policy", ["skip", "stop"])
def test_a_loop_that_goes_on_is_told_again_and_has_not_stopped(tmp_path, device, capsys, policy):
    model = net().to(device)
    data = batches(2, device=device) + batches(1, bad=(0, 0), device=device) * 90
    run = recorded(tmp_path, model, adam(model), data, on_failure=policy)
    said = capsys.readouterr().err
    assert "Training stops" not in said
    if policy == "stop":
        assert 'on_failure="raise"' in said and said.count("though it should have stopped") == 2
    else:
        assert said.count("nothing is learned") == 1
    assert run.verdict.attempts[0].ended == "finished"


@pytest.mark.parametrize("in_thread", [False, True])
def test_another_model_s_nan_skips_nothing(tmp_path, device, in_thread):
    model, other = net().to(device), net().to(device)
    optimizer, parts = adam(model), (other, adam(other), batches(1, bad=(0, 0), device=device))
    with Monitor(tmp_path, model, optimizer, on_failure="skip"):
        for x, y in batches(device=device):
            loss = squared_error(model, x, y)
            thread = threading.Thread(target=train, args=parts)
            (thread.start(), thread.join()) if in_thread else train(*parts)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    assert optimizer.state[model.head.bias]["step"] == 6
    assert run_in(tmp_path).verdict.status == "healthy"


def test_one_call_for_each_group_of_flat_copies_is_one_step(tmp_path, device):
    """As in DeepSpeed's ZeRO."""
    model = net().to(device)
    groups = [list(part.parameters()) for part in (model.hidden, model.head)]
    flats = [nn.utils.parameters_to_vector(group).detach().requires_grad_() for group in groups]
    optimizer = torch.optim.AdamW([{"params": [flat]} for flat in flats])
    every = optimizer.param_groups
    with Monitor(tmp_path, model, optimizer, on_failure="skip"):
        for x, y in batches(bad=(4, 0), device=device):
            model.zero_grad()
            squared_error(model, x, y).backward()
            for flat, group, own in zip(flats, groups, every, strict=True):
                flat.grad = torch.cat([parameter.grad.flatten() for parameter in group])
                optimizer.param_groups = [own]
                optimizer.step()
                flat.grad, optimizer.param_groups = None, every
                nn.utils.vector_to_parameters(flat.detach().clone(), group)
    verdict = run_in(tmp_path).verdict
    assert (verdict.failure.step, verdict.last_step) == (4, 5)
    assert [optimizer.state[flat]["step"] for flat in flats] == [5, 5]


def test_packed_and_float8_weights_are_no_failure(tmp_path, device):
    model = net()
    packed = torch.full((64,), -1, dtype=torch.int8).view(torch.bfloat16)  # Its bits read as NaN.
    model.packed = nn.Parameter(packed, requires_grad=False)
    model.narrow = nn.Parameter(torch.ones(64).to(torch.float8_e4m3fn), requires_grad=False)
    run = recorded(
        tmp_path, model.to(device), adam(model), batches(device=device), on_failure="skip"
    )
    assert run.verdict.status == "healthy"


KILLED = """
import os, signal, sys, time
if sys.argv[2] != "cpu":
    from tests.torch.accelerator import device
import torch
from tb_nan_plugin.torch import Monitor
from tests.torch.training import *

def job(folder, ending):
    model, data = net().to(sys.argv[2]), batches(bad=(5, 0), device=sys.argv[2])
    optimizer = adam(model)
    Monitor(os.path.join(folder, ending), model, optimizer, on_failure="skip")
    train(model, optimizer, data[:5])
    if ending == "repeat":
        train(model, optimizer, [data[5], data[0], data[5]])
    else:
        with torch.set_grad_enabled(ending == "loss"):
            squared_error(model, *data[5])

for ending in ("loss", "validation", "repeat"):
    job(sys.argv[1], ending)
time.sleep(1)
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_nothing_non_finite_is_lost_to_a_kill(tmp_path, device):
    root = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    done = subprocess.run([sys.executable, "-c", KILLED, tmp_path, device], cwd=root)
    assert done.returncode == -signal.SIGKILL
    found = {
        ending: [(f.step, f.during) for f in run_in(tmp_path / ending).verdict.failures]
        for ending in ("loss", "validation", "repeat")
    }
    assert found == {
        "loss": [(5, "training")],
        "validation": [(4, "validation")],
        "repeat": [(5, "training"), (7, "training")],
    }
