"""Verdicts that must not borrow a cause, or call a broken run healthy."""

import contextlib
import sys

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset
from torch.utils.tensorboard import SummaryWriter

from tb_nan_plugin import load, summary
from tb_nan_plugin.torch import Monitor


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def trained(folder, model, losses, optimizer=None, raises=(), **options):
    optimizer = optimizer or torch.optim.SGD(model.parameters(), 0.01)
    with contextlib.suppress(raises), Monitor(folder, model, optimizer, **options):
        for loss in losses:
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
    return load(folder)["numerics"].verdict


def test_a_token_id_past_its_table_is_a_failure_with_its_example(tmp_path):
    tokens, model = torch.randint(50, (64, 8)), nn.Sequential(nn.Embedding(50, 8), nn.Linear(8, 1))
    tokens[41, 3] = 50
    losses = (model(batch).mean() for (batch,) in DataLoader(TensorDataset(tokens), 4))
    verdict = trained(tmp_path, model, losses, raises=IndexError)
    assert (verdict.failure.cause, verdict.failure.examples) == ("label_out_of_range", [41])
    assert not verdict.warnings


@pytest.mark.parametrize("ignored", [-100, -1, 0])
def test_any_ignored_label_is_treated_alike(tmp_path, ignored):
    labels, model = torch.randint(1, 5, (6, 4)), nn.Linear(3, 5)
    labels[4] = ignored
    losses = (F.cross_entropy(model(torch.randn(4, 3)), y, ignore_index=ignored) for y in labels)
    failure = trained(tmp_path, model, losses).failure
    assert failure.cause == "empty_reduction" and f"all {ignored}." in failure.fix


def test_a_second_bug_gets_its_own_cause(tmp_path):
    model = nn.Linear(8, 1)

    def loss(step):
        output = model(torch.randn(4, 8))
        first = -torch.log(output.sigmoid() * float(step != 3)).mean()
        return first + (output.square() / torch.full((4, 1), float(step != 6))).mean()

    verdict = trained(tmp_path, model, map(loss, range(9)), on_failure="skip")
    assert [one.cause for one in verdict.failures] == ["log_of_zero", "division_by_zero"]


class Inpainting(nn.Linear):
    def forward(self, masked_image):
        return super().forward(masked_image)


class Centring(nn.Linear):
    def __init__(self, *sizes):
        super().__init__(*sizes)
        self.register_buffer("mean", torch.zeros(4))

    def forward(self, x):
        self.mean = 0.9 * self.mean + 0.1 * x.mean(0)
        return super().forward(x - self.mean)


@pytest.mark.parametrize("kind", [Inpainting, Centring])
def test_a_bad_input_stays_one_whatever_its_name_or_the_buffers_that_it_reaches(tmp_path, kind):
    model, data = kind(4, 1), torch.rand(5, 8, 4)
    data[3, 5, 1] = torch.inf
    verdict = trained(tmp_path, model, (model(x).square().mean() for x in data), on_failure="skip")
    assert (verdict.failure.cause, verdict.failure.rows) == ("bad_input", [5])


def test_a_carried_state_is_not_taken_for_data(tmp_path):
    class Recurrent(nn.Module):
        def __init__(self):
            super().__init__()
            self.rnn, self.head = nn.RNN(4, 64, nonlinearity="relu"), nn.Linear(64, 20)

        def forward(self, x, hidden):
            y, hidden = self.rnn(x, hidden)
            return self.head(y), hidden

    def losses(hidden):
        for _ in range(40):
            y, hidden = model(torch.randn(10, 8, 4), hidden.detach())
            yield F.cross_entropy(y.flatten(0, 1), torch.randint(20, (80,)))

    model = Recurrent()
    optimizer = torch.optim.SGD(model.parameters(), 100.0)
    failure = trained(tmp_path, model, losses(torch.zeros(1, 8, 64)), optimizer).failure
    assert failure.cause == "divergence" and failure.fix.startswith("Lower the learning rate")


def test_a_gradient_that_overflows_shows_where_it_grew(tmp_path):
    model = nn.Linear(4, 4)

    def loss(x):
        h = model(x) * 1e-30
        for _ in range(5):
            h = h * 1e10
            h = h - h.detach()
        return (2 * h).sum()

    failure = trained(tmp_path, model, map(loss, torch.rand(2, 8, 4))).failure
    assert failure.cause == "exploding_gradient"
    assert [one.source for one in failure.producers] == ["h = h * 1e10"]
    assert "grew 1e+30 times" in failure.producers[0].values


@pytest.mark.parametrize(("shift", "line"), [(-1, "shares[3] + shift"), (1, "y.sign()")])
def test_a_value_is_followed_through_a_write_to_some_elements(tmp_path, shift, line):
    def loss(y):
        output, shares = model(y), y.sign()
        shares[3] = shares[3] + shift
        return (output * shares.log()).mean()

    model, data = nn.Linear(1, 1), torch.ones(8, 1)
    data[5] = 0 if shift > 0 else 1
    failure = trained(tmp_path, model, map(loss, [data])).failure
    assert line in failure.producers[0].source
    assert not any("a cast" in one.values for one in failure.producers)


@pytest.mark.parametrize("detail", ["full", "light"])
def test_dividing_a_gradient_of_zero_by_its_norm_is_named(tmp_path, detail):
    model = nn.Linear(4, 1)
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    with Monitor(tmp_path, model, optimizer, detail=detail) as monitor:
        for step in range(5):
            optimizer.zero_grad()
            model(torch.randn(8, 4) * (step != 3)).square().mean().backward()
            for weight in model.parameters():
                weight.grad /= weight.grad.norm()
            optimizer.step()
    failure = monitor.verdict.failure
    assert (failure.step, failure.cause) == (3, "changed_gradients")
    assert "weight" in failure.evidence[-1] and "bias" not in failure.evidence[-1]


def test_a_factor_of_false_is_among_the_values(tmp_path):
    model = nn.Linear(4, 1)
    failure = trained(
        tmp_path, model, ((model(torch.ones(2, 4)) * no).log().sum() for no in [False])
    ).failure
    assert ", 0) = " in failure.producers[0].values


def test_a_failing_update_is_followed_back_through_the_optimizer(tmp_path):
    class Normalised(torch.optim.Optimizer):
        @torch.no_grad()
        def step(self):
            for weight in self.param_groups[0]["params"]:
                squares = weight.grad * weight.grad
                size = squares.sqrt()
                weight -= 0.01 * weight.grad / size

    model, data = nn.Linear(4, 1), torch.randn(4, 8, 4)
    data[2, :, 1] = 0
    losses, optimizer = (model(x).square().mean() for x in data), Normalised(model.parameters(), {})
    failure = trained(tmp_path, model, losses, optimizer, on_failure="skip").failure
    assert (failure.step, failure.cause) == (2, "division_by_zero")
    sources = [one.source for one in failure.producers]
    assert sources == ["size = squares.sqrt()", "squares = weight.grad * weight.grad"]


def test_an_optimizer_that_loses_its_state_is_noted(tmp_path):
    model = nn.Linear(4, 1)
    optimizer = torch.optim.Adam(model.parameters())

    def loss(step):
        if step == 7:
            optimizer.state.clear()
        return model(torch.randn(8, 4)).square().mean()

    verdict = trained(tmp_path, model, map(loss, range(12)), optimizer)
    assert sum("lost its state before step 7." in note for note in verdict.notes) == 1


def test_bfloat16_weights_lose_a_small_update(tmp_path):
    model = nn.Linear(16, 16).bfloat16()
    first, optimizer = model.weight.clone(), torch.optim.AdamW(model.parameters(), 1e-5)
    losses = (model(torch.randn(8, 16).bfloat16()).float().square().mean() for _ in range(30))
    (warning,) = trained(tmp_path, model, losses, optimizer).warnings
    assert warning.kind == "lost_updates" and (model.weight == first).float().mean() > 0.9


@pytest.mark.parametrize(("status", "kinds"), [(0, []), (None, []), (3, ["crashed"])])
def test_an_exit_is_a_crash_only_if_it_fails(tmp_path, status, kinds):
    model = nn.Linear(4, 1)
    losses = (model(torch.rand(8, 4)).sum() if step < 3 else sys.exit(status) for step in range(4))
    verdict = trained(tmp_path, model, losses, raises=SystemExit)
    assert [warning.kind for warning in verdict.warnings] == kinds


def test_advice_after_summary_calls_is_in_pytorchs_words(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        for step, logit in enumerate([1.0, 1.0, 500.0]):
            logits = torch.tensor([[0.0, logit]])
            summary.logits("logits", logits, step, writer=writer)
            loss = -logits.softmax(-1).log()[0, 0]
            summary.tensor("loss", loss, step, phase="loss", writer=writer)
    assert "F.cross_entropy" in load(tmp_path)["."].verdict.failure.fix


def test_a_spoilt_weight_average_is_named(tmp_path):
    model = nn.ModuleDict(
        {"net": nn.Linear(4, 1), "average": nn.Linear(4, 1).requires_grad_(False)}
    )

    def loss(step):
        model.average.weight.lerp_(model.net.weight.detach(), torch.nan if step == 4 else 0.1)
        return model.net(torch.randn(8, 4)).square().mean()

    optimizer = torch.optim.SGD(model.net.parameters(), 0.01)
    failure = trained(tmp_path, model, map(loss, range(6)), optimizer).failure
    assert (failure.cause, failure.tensor) == ("changed_outside", "average/weight")
