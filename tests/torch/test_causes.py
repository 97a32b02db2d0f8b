"""Real trainings that fail, and the verdict on each."""

import importlib
import linecache
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from tb_nan_plugin.torch import Monitor
from tests.torch.failures import FAILURES, classes, sgd, spoiled
from tests.torch.training import adam, batches, net, recorded, run_in, squared_error

CASES = sorted(path.stem for path in (Path(__file__).parent / "cases").glob("[a-z]*.py"))


@pytest.mark.parametrize("detail", ["full", "light"])
@pytest.mark.parametrize("name", CASES)
def test_a_case_gets_its_true_answer(name, detail, tmp_path):
    case = importlib.import_module(f"tests.torch.cases.{name}")
    model, optimizer = case.build()
    with Monitor(tmp_path, model, optimizer, detail=detail):
        case.train(model, optimizer)
    verdict = run_in(tmp_path).verdict
    if case.TRUTH["step"] is None:
        assert verdict.status == "healthy"
        return
    found, blame = verdict.failure, getattr(case, "BLAME", {})
    wanted = case.TRUTH | case.VERDICT
    assert {key: getattr(found, key) for key in wanted} == wanted
    if "row" in blame:
        assert found.rows == [blame["row"]]
    if "source" in blame:
        assert blame["source"] in linecache.getline(case.__file__, found.op.line)


@pytest.mark.parametrize("detail", ["full", "light"])
@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_gets_its_cause_op_line_and_rows(name, detail, tmp_path):
    case = FAILURES[name]()
    optimizer = case.optimizer(case.model)
    run = recorded(tmp_path, case.model, optimizer, case.data, case.loss, case.clip, detail=detail)
    found = run.verdict.failure
    op = found.op and found.op.type.removeprefix("aten::")
    assert (found.cause, found.phase, found.layer, op) == (
        case.cause,
        case.phase,
        case.layer,
        case.op,
    )
    assert case.step in (None, found.step)
    assert case.rows in (..., found.rows)
    assert case.source is None or case.source in found.op.source
    assert "tf." not in found.fix and "Keras" not in found.fix


def test_without_a_replay_the_gradient_that_clipping_spread_is_still_found(tmp_path):
    case = importlib.import_module("tests.torch.cases.clip_spreads_one_gradient")
    model, optimizer = case.build()
    with Monitor(tmp_path, model, optimizer, replay=False):
        case.train(model, optimizer)
    found = run_in(tmp_path).verdict.failure
    assert (found.cause, found.layer, found.op) == ("clipping_spread", "decay", None)


def test_a_replay_that_differs_says_so_and_keeps_the_layer(tmp_path):
    calls = []
    model = net(lambda h: calls.append(None) or h / (len(calls) != 4))
    verdict = recorded(tmp_path, model, adam(model), batches()).verdict
    assert (verdict.failure.step, verdict.failure.layer, verdict.failure.op) == (3, "middle", None)
    assert any("did not reproduce" in note for note in verdict.notes)


def test_a_loss_scale_that_never_finds_finite_gradients_has_collapsed(tmp_path):
    model = net(lambda h: (h * 0).sqrt())
    optimizer, scaler = adam(model), torch.amp.GradScaler("cpu")
    with Monitor(tmp_path, model, optimizer):
        for x, y in batches(40):
            optimizer.zero_grad()
            scaler.scale(squared_error(model, x, y)).backward()
            scaler.step(optimizer)
            scaler.update()
    found = run_in(tmp_path).verdict.failure
    assert (found.cause, found.step, found.op.type) == ("loss_scale_collapse", 0, "aten::sqrt")


def log_of_softmax(model, x, y):
    return F.nll_loss(torch.log(model(x).softmax(1)), classes(y))


def softmax_twice(model, x, y):
    return F.cross_entropy(model(x).softmax(1), classes(y))


def logits_for_log_probabilities(model, x, y):
    return F.nll_loss(model(x), classes(y))


def masks_of_255(model, x, y):
    return F.binary_cross_entropy_with_logits(model(x), 255.0 * (y > 0).expand(-1, 2))


@pytest.mark.parametrize(
    ("loss", "kind"),
    [
        (log_of_softmax, "unguarded_log"),
        (softmax_twice, "double_softmax"),
        (logits_for_log_probabilities, "not_probabilities"),
        (masks_of_255, "target_out_of_range"),
    ],
)
def test_a_hazard_in_the_loss_is_named_at_the_first_step(loss, kind, tmp_path):
    model = net(outputs=2)
    warnings = recorded(tmp_path, model, adam(model), batches(), loss).verdict.warnings
    assert [(warning.kind, warning.step) for warning in warnings] == [(kind, 0)]


def test_a_floored_log_and_a_gate_are_no_hazards(tmp_path):
    def loss(model, x, y):
        return F.nll_loss(torch.log(model(x).softmax(1) + 1e-7), classes(y))

    model = net(lambda h: h * torch.sigmoid(1000 * h), outputs=2)
    assert recorded(tmp_path, model, adam(model), batches(), loss).verdict.status == "healthy"


def test_a_softmax_in_the_model_and_its_log_in_the_loss_warn_of_the_gap(tmp_path):
    def loss(model, x, y):
        return -model(x).max(1).values.log().mean()

    model = net(outputs=2).append(nn.Softmax(1))
    model.head.bias.data = torch.tensor([0.0, 80.0])
    warnings = recorded(tmp_path, model, adam(model), batches(), loss).verdict.warnings
    assert [(w.kind, w.tensor) for w in warnings] == [("softmax_headroom", "head")]


@pytest.mark.parametrize(("size", "kinds"), [(1.0, []), (1e4, ["attention_logits"])])
def test_attention_logits_are_watched_and_their_mask_is_not(size, kinds, tmp_path):
    def attend(h):
        scores = size * h[:, :, None] * h[:, None] - 1e9 * torch.ones(6, 6).triu(1)
        return (scores.softmax(-1) @ h[:, :, None])[..., 0]

    model = net(attend)
    warnings = recorded(tmp_path, model, adam(model), batches()).verdict.warnings
    assert [warning.kind for warning in warnings] == kinds


def test_clipping_that_zeroes_a_huge_gradient_is_named(tmp_path):
    def loss(model, x, y):
        return (model(x) * y).sum()

    def clip(parameters):
        nn.utils.clip_grad_norm_(parameters, 1.0)

    model = net()
    run = recorded(tmp_path, model, adam(model), spoiled(y=1e25), loss, clip)
    assert ("clipping_zeroed", 3) in [(w.kind, w.step) for w in run.verdict.warnings]


def test_relus_that_all_die_are_a_dead_run(tmp_path):
    model = net(nn.ReLU())
    model.hidden.bias.data.fill_(-50)
    warnings = recorded(tmp_path, model, sgd(0.01)(model), batches(300)).verdict.warnings
    assert "dead_run" in [warning.kind for warning in warnings]


def test_an_optimizer_kept_for_another_fold_is_named(tmp_path):
    model = net()
    optimizer = adam(model)
    recorded(tmp_path / "1", model, optimizer, batches())
    warnings = recorded(tmp_path / "2", net(), optimizer, batches()).verdict.warnings
    assert [warning.kind for warning in warnings] == ["leftover_optimizer_state"]


def through_data(model):
    for parameter in model.parameters():
        if parameter.grad is not None:
            parameter.grad.data.zero_()


@pytest.mark.parametrize(
    ("clear", "kinds"),
    [
        (lambda model: None, ["gradients_not_cleared"]),
        (nn.Module.zero_grad, []),
        (lambda model: model.zero_grad(set_to_none=False), []),
        (through_data, []),
    ],
)
def test_a_loop_that_never_clears_its_gradients_is_told_so(clear, kinds, tmp_path):
    model = net()
    optimizer = adam(model)
    with Monitor(tmp_path, model, optimizer):
        for step, (x, y) in enumerate(batches()):
            loss = squared_error(model, x, y)
            if step % 2 == 0:
                clear(model)
            loss.backward()
            if step % 2 == 1:
                nn.utils.clip_grad_norm_(model.parameters(), 1.0)
                optimizer.step()
    assert [warning.kind for warning in run_in(tmp_path).verdict.warnings] == kinds


def test_a_divergence_from_uncleared_gradients_ends_once_they_are_cleared(tmp_path):
    def train(name):
        model = net(nn.ReLU())
        optimizer = torch.optim.SGD(model.parameters(), 0.02, momentum=0.9)
        with Monitor(tmp_path / name, model, optimizer):
            for x, y in batches(200):
                (loss := squared_error(model, x, y)).backward()
                optimizer.step()
                if name == "cleared":
                    optimizer.zero_grad()
        return run_in(tmp_path / name).verdict, loss.item()

    failure = train("kept")[0].failure
    assert failure.cause == "divergence" and "zero_grad()" in failure.fix
    verdict, loss = train("cleared")
    assert verdict.status == "healthy" and loss < 0.05


def test_nan_as_padding_does_not_hide_the_row_whose_nan_does_harm(tmp_path):
    class Packed(nn.Module):
        def __init__(self):
            super().__init__()
            self.rnn = nn.GRU(1, 1)

        def forward(self, x):
            lengths = torch.arange(len(x)) % 2 + 2
            packed = nn.utils.rnn.pack_padded_sequence(x[..., None], lengths, True, False)
            return self.rnn(packed)[1][0]

    model, data = Packed(), batches(bad=(3, 5))
    for x, _ in data:
        x[:, 3] = torch.nan
    found = recorded(tmp_path, model, adam(model), data).verdict.failure
    assert (found.cause, found.step, found.rows, found.index) == ("bad_input", 3, [5], [5, 1])


def test_the_values_of_a_replay_are_not_passed_off_as_those_of_a_later_step(tmp_path):
    def loss(model, x, y):
        return F.mse_loss(model(x) * y.sqrt(), y)

    model, data = net(), spoiled(y=-2.0, target=torch.ones_like)
    data[5][1][0] = -7.0
    run = recorded(tmp_path, model, adam(model), data, loss, on_failure="skip")
    first, second = run.verdict.failures
    assert "got -2" in first.message and "got -7" in second.message
