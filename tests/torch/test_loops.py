"""Loops as users write them."""

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from tb_nan_plugin.torch import Monitor
from tests.torch.failures import spoiled, unbiased
from tests.torch.training import (
    Apply,
    adam,
    assert_same,
    batches,
    names,
    net,
    recorded,
    run_in,
    squared_error,
    state_of,
    train,
)


def length(h):
    return h + (h**2).sum(1, keepdim=True).sqrt()


class Checkpointed(nn.Module):
    def __init__(self, reentrant):
        super().__init__()
        self.block, self.reentrant = unbiased(length), reentrant

    def forward(self, x):
        return checkpoint(self.block, x.clone().requires_grad_(), use_reentrant=self.reentrant)


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("outside", [False, True])
def test_a_checkpointed_block_is_measured_once_and_replayed(reentrant, outside, tmp_path):
    whole = Checkpointed(reentrant)
    model, prefix = (whole.block, "") if outside else (whole, "block/")
    run = recorded(
        tmp_path, model, adam(model), spoiled(x=0.0), lambda _, x, y: squared_error(whole, x, y)
    )
    for phase in ("activation", "gradient"):
        assert run.series(f"{prefix}hidden", phase).size.tolist() == [48] * 6
    found = run.verdict.failure
    assert (found.step, found.cause, found.layer) == (3, "infinite_slope", f"{prefix}middle")
    assert found.rows == [5] and ".sqrt()" in found.op.source


@pytest.mark.parametrize("kind", [torch.optim.LBFGS, torch.optim.Adam])
def test_a_closure_is_one_step_and_its_failure_is_held_back(kind, tmp_path):
    model, states = net(), []
    optimizer = kind(model.parameters(), lr=0.1)
    with Monitor(tmp_path, model, optimizer, on_failure="skip"):
        for x, y in batches(4, bad=(2, 1)):

            def closure(x=x, y=y):
                optimizer.zero_grad()
                loss = squared_error(model, x, y)
                loss.backward()
                return loss

            optimizer.step(closure)
            states.append(state_of(model, optimizer))
    assert_same(states[2], states[1])
    verdict = run_in(tmp_path).verdict
    assert (verdict.last_step, verdict.failure.step, verdict.failure.rows) == (3, 2, [1])


def test_an_optimizer_that_calls_its_parent_s_step_steps_once(tmp_path):
    class Logging(torch.optim.Adam):
        def step(self):
            super().step()

    model = net()
    adam(model)  # From now on Adam's own step calls the hooks too.
    assert recorded(tmp_path, model, Logging(model.parameters()), batches(4)).verdict.last_step == 3


def test_a_gan_s_two_updates_share_a_step(tmp_path):
    generator, critic = net(outputs=4), net()
    optimizers = [adam(critic), adam(generator)]
    with Monitor(tmp_path, {"G": generator, "D": critic}, optimizers, on_failure="skip"):
        for step, (x, _) in enumerate(batches()):
            fake = generator(torch.randn(8, 4))
            optimizers[0].zero_grad()
            F.softplus(-critic(x)).mean().backward()
            F.softplus(critic(fake.detach())).mean().backward()
            optimizers[0].step()
            optimizers[1].zero_grad()
            spread = (fake * (step != 4)).pow(2).sum().sqrt()
            (F.softplus(-critic(fake)).mean() - 0.01 * spread).backward()
            optimizers[1].step()
    run = run_in(tmp_path)
    assert names(run, "loss") == ["loss", "G.optimizer/loss"]
    assert run.series("G.optimizer/gradients/G/head/bias").step.tolist() == list(range(6))
    found = run.verdict.failure
    assert (found.step, found.cause, found.outcome) == (4, "infinite_slope", "recovered")
    assert "spread =" in found.op.source


def test_two_optimizers_after_one_backward_pass_are_both_held_back(tmp_path):
    model, states = net(), []
    optimizers = [adam(model.hidden), adam(model.head)]
    with Monitor(tmp_path, model, optimizers, on_failure="skip"):
        for x, y in batches(4, bad=(2, 1)):
            model.zero_grad()
            squared_error(model, x, y).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            for optimizer in optimizers:
                optimizer.step()
            states.append([state_of(model, optimizer) for optimizer in optimizers])
    assert_same(states[2], states[1])
    verdict = run_in(tmp_path).verdict
    assert (verdict.last_step, verdict.failure.cause, verdict.failure.rows) == (3, "bad_input", [1])


@pytest.mark.parametrize("reaction", ["continue", "break", "skip the update"])
def test_a_bad_loss_that_the_loop_catches_itself_is_explained(reaction, tmp_path):
    model = net()
    optimizer = adam(model)
    with Monitor(tmp_path, model, optimizer):
        for x, y in batches(bad=(2, 1)):
            optimizer.zero_grad()
            loss = ((model(x) - y) ** 2).mean()
            if loss.isnan() and reaction == "continue":
                continue
            if loss.isnan() and reaction == "break":
                break
            loss.backward()
            if loss.isfinite():
                optimizer.step()
    verdict = run_in(tmp_path).verdict
    assert [(f.step, f.cause, f.rows) for f in verdict.failures] == [(2, "bad_input", [1])]
    assert verdict.last_step == (2 if reaction == "break" else 5)


def test_bare_parameters_that_are_updated_by_hand_have_steps(tmp_path):
    weight = torch.ones(4, 1, requires_grad=True)
    with Monitor(tmp_path, [weight]):
        for x, y in spoiled(x=0.0):
            (y / (x @ weight)).mean().backward()
            with torch.no_grad():
                weight -= 1e-6 * weight.grad
            weight.grad = None
    verdict = run_in(tmp_path).verdict
    assert (verdict.last_step, verdict.failure.step) == (5, 3)


def test_a_model_that_is_updated_by_hand_has_steps(tmp_path):
    model = net()
    with Monitor(tmp_path, model):
        for x, y in batches(bad=(3, 5)):
            model.zero_grad()
            squared_error(model, x, y).backward()
            for parameter in model.parameters():
                parameter.data -= 0.01 * parameter.grad
    verdict = run_in(tmp_path).verdict
    assert (verdict.last_step, verdict.failure.step, verdict.failure.cause) == (5, 3, "bad_input")


def test_calling_forward_directly_still_names_op_and_rows(tmp_path):
    model = unbiased(length)
    run = recorded(
        tmp_path, model, adam(model), spoiled(x=0.0), lambda m, x, y: squared_error(m.forward, x, y)
    )
    found = run.verdict.failure
    assert (found.layer, found.op.type, found.rows) == ("middle", "aten::sqrt", [5])


def test_two_monitors_keep_to_their_own_models(tmp_path):
    good, bad = net(), net()
    optimizers = adam(good), adam(bad)
    first = Monitor(tmp_path / "good", good, optimizers[0])
    with Monitor(tmp_path / "bad", bad, optimizers[1]):
        for fine, spoilt in zip(batches(), batches(bad=(3, 1)), strict=True):
            train(good, optimizers[0], [fine])
            train(bad, optimizers[1], [spoilt])
        first.close()
    assert run_in(tmp_path / "good").verdict.status == "healthy"
    found = run_in(tmp_path / "bad").verdict.failure
    assert (found.step, found.cause, found.rows) == (3, "bad_input", [1])


def by_hand(model, x, y):
    return ((model(x) - y) ** 2).mean()


@pytest.mark.parametrize("loss", [squared_error, by_hand])
@pytest.mark.parametrize("context", [torch.no_grad, torch.inference_mode, torch.enable_grad])
def test_a_validation_loss_that_is_nan_is_explained_and_stops_nothing(loss, context, tmp_path):
    model = net(nn.Dropout(0.5))
    optimizer = adam(model)
    with Monitor(tmp_path, model, optimizer, on_failure="raise") as monitor:
        train(model, optimizer, batches(3), loss)
        model.eval()
        with context():
            for x, y in spoiled(y=torch.nan)[:4]:
                loss(model, x, y).item()
        model.train()
        train(model, optimizer, batches(2), loss)
    verdict = run_in(tmp_path).verdict
    found = verdict.failure
    assert (found.during, found.step, found.cause, found.rows) == (
        "validation",
        2,
        "bad_target",
        [5],
    )
    assert verdict.last_step == 4 and not monitor.should_stop


def test_a_prediction_names_its_layer_and_line(tmp_path):
    model = unbiased(lambda h: h / h.sum(1, keepdim=True))
    with Monitor(tmp_path, model), torch.no_grad():
        for x, _ in spoiled(x=0.0):
            model(x)
    found = run_in(tmp_path).verdict.failure
    assert (found.cause, found.layer, found.rows) == ("division_by_zero", "middle", [5])


def test_a_metric_and_a_masked_class_do_not_fail_an_evaluation(tmp_path):
    model = net(outputs=2).append(nn.Threshold(0.0, -torch.inf))
    with Monitor(tmp_path, model), torch.no_grad():
        for x, y in batches():
            (model(x).exp().sum() * 0 / (y > 100).sum()).item()
    assert run_in(tmp_path).verdict.status == "healthy"


def test_a_monitor_that_sees_nothing_says_so(tmp_path):
    with pytest.warns(RuntimeWarning, match="without having seen a step"):
        Monitor(tmp_path, net()).close()


@pytest.mark.parametrize("inside", [False, True])
def test_a_nan_that_pytorch_itself_raises_on_is_explained(inside, tmp_path):
    def loss(model, x, y):
        return -torch.distributions.Normal(model(x), 1.0, validate_args=True).log_prob(y).mean()

    model = unbiased(lambda h: h / h.norm(dim=1, keepdim=True))
    if inside:
        model.append(
            Apply(lambda mean: torch.distributions.Normal(mean, 1.0, validate_args=True).rsample())
        )
    with pytest.raises(ValueError, match="constraint"):
        recorded(tmp_path, model, adam(model), spoiled(x=0.0), loss)
    found = run_in(tmp_path).verdict.failure
    assert (found.step, found.layer) == (3, "middle")
    assert inside or (found.cause, found.rows) == ("division_by_zero", [5])
    assert any("raised an exception" in note for note in run_in(tmp_path).verdict.notes)
