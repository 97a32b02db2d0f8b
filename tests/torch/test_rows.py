"""What is recorded, against values worked out beside the loop."""

import dataclasses
import math

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from tb_nan_plugin.reading import queries
from tb_nan_plugin.reading.index import read_all
from tb_nan_plugin.torch import Monitor
from tests.benchmarks import experts
from tests.torch.failures import classes
from tests.torch.training import (
    adam,
    batches,
    names,
    net,
    recorded,
    run_in,
    squared_error,
    train,
)


def norm_of(tensors):
    return math.hypot(*(tensor.norm().item() for tensor in tensors))


def classify(model, x, y):
    return F.cross_entropy(model(x), classes(y))


def test_every_row_holds_what_the_loop_computed(tmp_path):
    model, ((x, y),) = net(outputs=3), batches(1)
    hidden = model.hidden(x)
    logits = model.head(hidden.tanh())
    loss = F.cross_entropy(logits, classes(y))
    grad_outputs, *gradients = torch.autograd.grad(loss, [hidden, *model.parameters()])

    def clip(parameters):
        nn.utils.clip_grad_norm_(parameters, 0.01)

    run = recorded(tmp_path, model, adam(model), [(x, y)], classify, clip)
    assert names(run, "input") == ["x", "target"]
    assert names(run, "activation") == ["hidden", "middle", "head"]
    wanted = [
        ("x", "input", "min", x.min()),
        ("hidden", "activation", "max", hidden.max()),
        ("hidden", "gradient", "norm", grad_outputs.norm()),
        ("head", "activation", "gap", (logits.amax(1) - logits.amin(1)).max()),
        ("loss", "loss", "max", loss),
        ("gradients/hidden/weight", "gradient", "norm", gradients[0].norm()),
        ("gradients", "gradient", "norm", norm_of(gradients)),
        ("gradients/head/bias", "clip", "norm", model.head.bias.grad.norm()),
        ("gradients", "clip", "norm", 0.01),
        ("gradients:global_clipnorm", "clip", "max", 0.01),
        ("gradients:learning_rate", "weight", "max", 0.01),
        ("weights", "weight", "norm", norm_of(model.parameters())),
    ]
    for name, phase, field, value in wanted:
        found = getattr(run.series(name, phase), field)
        assert found == pytest.approx([torch.as_tensor(value).item()], rel=1e-4), name


def by_hand(parameters):
    for parameter in parameters:
        parameter.grad.data.clamp_(-1e-3, 1e-3)


def by_value(parameters, clip=nn.utils.clip_grad_value_):
    clip(parameters, 1e-3)


@pytest.mark.parametrize("clip", [by_value, by_hand])
def test_clipping_by_value_has_rows_before_and_after(clip, tmp_path):
    model = net()
    run = recorded(tmp_path, model, adam(model), batches(2), clip=clip)
    assert run.series("gradients/head/bias", "clip").norm == pytest.approx([1e-3, 1e-3])
    assert min(run.series("gradients/head/bias", "gradient").norm) > 0.01
    assert ("gradients:clipvalue" in names(run, "clip")) == (clip is by_value)


def test_a_threshold_for_part_of_a_model_is_compared_with_that_part_s_norm(tmp_path):
    model, norms = net(), []
    optimizer = adam(model)
    with Monitor(tmp_path, model, optimizer):
        for x, y in batches(5):
            optimizer.zero_grad()
            squared_error(model, x, y).backward()
            norms.append(nn.utils.clip_grad_norm_(model.head.parameters(), 1e6).item())
            optimizer.step()
    log, key = read_all(tmp_path).runs["numerics"], ("gradients:global_clipnorm", "clip", 0, False)
    found = dict(queries.clipping(log, key, queries.View())["percentiles"])
    assert (found[50], found[100]) == pytest.approx((np.median(norms), max(norms)), rel=1e-5)


def test_light_detail_keeps_the_loss_the_logits_and_the_totals(tmp_path):
    model = net(outputs=2)
    run = recorded(tmp_path, model, adam(model), batches(), classify, detail="light")
    rows = {name for name, _, _ in run.tensors}
    assert rows == {"head", "loss", "gradients", "weights", "gradients:learning_rate"}


def test_an_excluded_layer_has_no_rows_and_counts_in_the_totals(tmp_path):
    model = net()
    run = recorded(tmp_path, model, adam(model), batches(1), exclude="hidden")
    assert not [name for name, _, _ in run.tensors if "hidden" in name]
    assert run.series("weights").norm == pytest.approx([norm_of(model.parameters())])


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("unscale", [False, True])
def test_the_loss_scale_is_divided_out(fused, unscale, tmp_path):
    model, ((x, y),) = net(), batches(1)
    loss = squared_error(model, x, y)
    wanted = norm_of(torch.autograd.grad(loss, list(model.parameters())))
    optimizer, scaler = adam(model, fused=fused), torch.amp.GradScaler("cpu", init_scale=64.0)
    with Monitor(tmp_path, model, optimizer):
        with torch.autocast("cpu", torch.float16):
            scaled = scaler.scale(squared_error(model, x, y))
        scaled.backward()
        if unscale:
            scaler.unscale_(optimizer)
        scaler.step(optimizer)
    run = run_in(tmp_path)
    assert run.series("loss_scale").max == [64]
    assert run.series("loss").max == pytest.approx([loss.item()], rel=0.01)
    assert run.series("gradients").norm == pytest.approx([wanted], rel=0.01)
    assert run.series("head", "gradient").norm < 10
    assert names(run, "clip") == []


def test_a_fused_optimizer_s_skips_are_steps_without_an_update(tmp_path):
    model = net()
    optimizer, scaler = adam(model, fused=True), torch.amp.GradScaler("cpu", init_scale=2.0**18)
    with Monitor(tmp_path, model, optimizer):
        for x, y in batches(12):
            optimizer.zero_grad()
            with torch.autocast("cpu", torch.float16):
                loss = squared_error(model, x, y)
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
    run = run_in(tmp_path)
    assert (run.verdict.status, run.verdict.last_step) == ("healthy", 11)
    applied = optimizer.state[model.head.bias]["step"]
    assert len(run.series("gradients:update").step) == applied < 12


def test_bfloat16_is_recorded_and_replayed(tmp_path):
    def loss(model, x, y):
        with torch.autocast("cpu", torch.bfloat16):
            return squared_error(model, x, y)

    model = net(torch.exp)
    model.hidden.weight.data.fill_(0.1)
    run = recorded(tmp_path, model, adam(model), batches(bad=(2, 4), value=1e4), loss)
    found = run.verdict.failure
    assert (found.step, found.cause, found.rows) == (2, "exp_overflow", [4])
    assert "bfloat16" in found.message


def test_micro_batches_merge_into_one_step(tmp_path):
    model, losses = net(), []
    optimizer = adam(model)
    with Monitor(tmp_path, model, optimizer):
        for number, (x, y) in enumerate(batches(6), 1):
            losses.append(squared_error(model, x, y))
            losses[-1].backward()
            if number % 3 == 0:
                optimizer.step()
                optimizer.zero_grad()
    run = run_in(tmp_path)
    assert run.series("hidden").size.tolist() == [3 * 8 * 6] * 2
    assert run.series("loss").max == pytest.approx([max(losses[:3]).item(), max(losses[3:]).item()])


def test_a_view_that_is_changed_in_place_keeps_its_own_values_and_gradient(tmp_path):
    model, x = net(nn.ReLU(inplace=True)), torch.randn(2, 5, 4)
    before = model.hidden(x)
    (wanted,) = torch.autograd.grad(model.head(before.relu()).sum(), before)
    run = recorded(tmp_path, model, adam(model), [(x, None)], lambda model, x, _: model(x).sum())
    assert run.series("hidden").min == pytest.approx([before.min().item()])
    assert run.series("middle").min == [0]
    assert run.series("hidden", "gradient").norm == pytest.approx([wanted.norm().item()])


@dataclasses.dataclass
class Output:
    mean: torch.Tensor
    extras: dict


class Nested(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn = nn.LSTM(4, 3, batch_first=True)

    def forward(self, batch):
        states, _ = self.rnn(batch["x"][:, None])
        return Output(states.mean(2), {"roots": (states + batch["y"][:, None] + 20).sqrt()})


def test_tuples_dicts_and_dataclasses_get_a_row_for_each_tensor(tmp_path):
    def loss(model, x, y):
        output = model({"x": x, "y": y})
        return output.mean.sum() + output.extras["roots"].sum()

    model, data = Nested(), batches()
    data[2][1][6] = -100
    run = recorded(tmp_path, model, adam(model), data, loss)
    assert names(run, "input") == ["batch:x", "batch:y"]
    assert names(run, "activation")[-5:] == [
        *("rnn:0", "rnn:1:0", "rnn:1:1", "Nested:mean", "Nested:extras:roots")
    ]
    assert (run.verdict.failure.cause, run.verdict.failure.rows) == ("outside_domain", [6])


def test_a_sparse_gradient_s_repeated_rows_add_up(tmp_path):
    model = nn.Embedding(10, 4, sparse=True)
    data = [(torch.tensor([1, 1, 1, 2]), torch.tensor(value)) for value in (1.0, 0.0)]
    optimizer = torch.optim.SparseAdam(model.parameters())
    run = recorded(tmp_path, model, optimizer, data, lambda model, x, y: model(x).sum() / y)
    assert run.series("gradients").norm[0] == pytest.approx(math.sqrt(4 * 9 + 4))
    assert run.verdict.failure.cause == "division_by_zero"


def test_a_cell_called_in_a_loop_has_a_bounded_number_of_rows(tmp_path):
    def loss(model, x, y):
        state = None
        for _ in range(30):
            state = model(x, state)
        return state.sum()

    model = nn.RNNCell(4, 3)
    run = recorded(tmp_path, model, adam(model), batches(2), loss)
    assert names(run, "activation") == ["RNNCell", *(f"RNNCell#{n}" for n in range(2, 9))]
    assert run.series("RNNCell#8").size.tolist() == [23 * 8 * 3] * 2


def test_steps_carry_on_from_a_loaded_optimizer_and_over_a_new_one(tmp_path):
    model = net()
    first, second = adam(model), adam(model)
    train(model, first, batches(4))
    with Monitor(tmp_path, model, second):
        second.load_state_dict(first.state_dict())
        train(model, second, batches(2))
        train(model, adam(model), batches(2))
    assert np.array_equal(run_in(tmp_path).series("loss").step, [4, 5, 6, 7])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(("net",), "model must be a torch.nn.Module"), ((net(), "adam"), "optimizer must be")],
)
def test_a_wrong_argument_is_named(arguments, message, tmp_path):
    with pytest.raises(TypeError, match=message):
        Monitor(tmp_path, *arguments)


def test_a_keras_model_on_the_torch_backend_is_refused(tmp_path):
    keras_layer = type("Layer", (nn.Module,), {"__module__": "keras.layers"})
    with pytest.raises(TypeError, match="NumericsCallback"):
        Monitor(tmp_path, keras_layer())


def test_a_constant_minus_inf_in_a_parameter_or_a_buffer_is_a_mask(tmp_path):
    model = net(outputs=3)
    model.head.bias.data[2] = -torch.inf
    model.register_buffer("lowest", torch.tensor(torch.inf))
    verdict = recorded(
        tmp_path, model, adam(model), batches(), classify, on_failure="raise"
    ).verdict
    assert (verdict.status, verdict.last_step) == ("healthy", 5)


def test_experts_that_change_in_every_step_cost_little_more_than_fixed_ones(tmp_path):
    for name, varied in (("fixed", False), ("varied", True)):
        experts.train(tmp_path / name, varied, 300)
    assert experts.size_of(tmp_path / "varied") < 2 * experts.size_of(tmp_path / "fixed")
    run = run_in(tmp_path / "varied")
    assert sum(len(run.series(f"experts/{n}/0", "activation").step) for n in range(32)) == 6 * 300


def test_a_failing_step_s_total_holds_parameters_and_buffers(tmp_path):
    model = net(nn.BatchNorm1d(6))
    run = recorded(tmp_path, model, adam(model), batches(bad=(2, 0)))
    assert run.series("weights", "weight").size.tolist() == [30 + 4 * 6 + 7] * 6


def test_statistics_that_a_first_step_spoiled_before_it_raised_are_not_blamed(tmp_path):
    def loss(model, x, y):
        return F.binary_cross_entropy(model(x).sigmoid(), (y > 0).float())

    model = net(nn.BatchNorm1d(6))
    with pytest.raises(RuntimeError, match="between 0 and 1"):
        recorded(tmp_path, model, adam(model), batches(bad=(0, 3)), loss)
    assert run_in(tmp_path).verdict.failure.cause == "bad_input"
