"""Spikes, runaways and steady growth in real PyTorch trainings, from the Monitor to the verdict."""

import json

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from tb_nan_plugin import NumericsError, load
from tb_nan_plugin.reading import queries
from tb_nan_plugin.reading.export import csv_pieces
from tb_nan_plugin.reading.index import read_all
from tb_nan_plugin.torch import Monitor
from tests.benchmarks import trainings
from tests.benchmarks.trainings import adam, garbage, language, mlp, once, runaway, supervised

BAD = (120, 150, 180)


def watched(log_dir, training, options=None, **settings):
    """The verdict, and the optimizer."""
    seen = []

    def watch(model, optimizer):
        seen.append(optimizer)
        return Monitor(log_dir, model, optimizer, **options or {})

    torch.manual_seed(0)
    training(watch, **settings)
    return load(log_dir)["numerics"].verdict, seen[0]


def kinds(verdict):
    return {warning.kind: warning for warning in verdict.warnings}


def test_a_bad_update_that_leaves_harm_is_a_warning_and_names_the_learning_rate(tmp_path, capsys):
    verdict, _ = watched(tmp_path, language, steps=230, rate=once(200, 100))
    spike = kinds(verdict)["spike"]
    assert spike.step == 201 and "the learning rate went from 0.005" in spike.message
    assert capsys.readouterr().err.count("[spike]") == 1


def test_a_runaway_under_clipping_is_a_divergence_that_raise_ends_early(tmp_path):
    settings = {"steps": 220, "rate": runaway(100, 1.08, 600)}
    verdict, _ = watched(tmp_path / "warn", language, {"detail": "sampled"}, **settings)
    assert verdict.failure is None and {"loss_divergence", "attention_logits"} <= {*kinds(verdict)}
    with pytest.raises(NumericsError) as raised:
        watched(tmp_path / "raise", language, {"on_spike": "raise"}, **settings)
    assert 100 < raised.value.verdict.last_step < 190
    assert {"loss_divergence", "spike"} & {*kinds(raised.value.verdict)}


def test_harmless_spikes_are_listed_with_their_rows(tmp_path):
    verdict, _ = watched(tmp_path, language, steps=200, spoil=garbage(BAD, slice(3, 10)))
    assert verdict.status == "healthy"
    assert [(s.step, s.skipped, s.rows) for s in verdict.spikes] == [
        (step, False, [3, 4, 5, 6, 7, 8, 9]) for step in BAD
    ]


def test_skipping_spikes_equals_never_seeing_them_and_no_query_calls_them_failures(tmp_path):
    def digits(watch, leave_out=()):
        model, batches = mlp(64, 32, 10), [trainings.some_digits(32) for _ in range(200)]
        spoilt = (trainings.wrong_labels(BAD)(step, *batch) for step, batch in enumerate(batches))
        kept = [batch for step, batch in enumerate(spoilt) if step not in leave_out]
        optimizer = adam(model, 3e-3)
        supervised(watch, model, optimizer, kept.__getitem__, F.cross_entropy, len(kept))

    verdict, optimizer = watched(tmp_path / "a", digits, {"on_spike": "skip", "detail": "sampled"})
    _, twin = watched(tmp_path / "b", digits, leave_out=BAD)
    assert [(spike.step, spike.skipped) for spike in verdict.spikes] == [(s, True) for s in BAD]
    assert all(map(torch.equal, *(one.param_groups[0]["params"] for one in (optimizer, twin))))
    assert verdict.status == "healthy" and "undone" not in str(verdict)

    log = read_all(tmp_path / "a").runs["numerics"]
    assert queries.trouble(log, queries.View())["undone"]["first"] == []
    assert queries.step_table(log, BAD[0])["status"] == "healthy"
    listed = queries.overview(log)["open"]["spike_list"]
    assert [one["step"] for one in listed] == list(BAD) and "its batch did it" in listed[0][
        "reason"
    ]


def test_new_data_is_learnt_and_not_skipped_for_ever(tmp_path):
    def other_alphabet(step, tokens):
        return tokens if step < 120 else 127 - tokens

    options = {"on_spike": "skip", "detail": "light"}
    verdict, optimizer = watched(tmp_path, language, options, steps=200, spoil=other_alphabet)
    assert [(s.step, s.last_step, s.skipped) for s in verdict.spikes] == [(120, 124, True)]
    assert {int(state["step"]) for state in optimizer.state.values()} == {195}
    assert verdict.status == "healthy"


def test_sampled_rows_show_steady_growth_to_the_verdict_the_tab_and_the_export(tmp_path):
    settings = {"steps": 251, "size": 4, "meddle": trainings.swelling(120, 1.07)}
    verdict, _ = watched(tmp_path, language, {"detail": "sampled"}, **settings)
    assert "mlp/3 grew steadily" in kinds(verdict)["gradient_explosion"].message
    assert any('detail="full"' in note for note in verdict.notes)
    log = read_all(tmp_path).runs["numerics"]
    first = queries.moved_first(log, 250, 0)["movers"][0]
    assert first["steady"] and first["step"] == pytest.approx(121, abs=8)
    assert first["size"] / first["usual"] == pytest.approx(1.07**130, rel=0.6)
    json.dumps([queries.heat_map(log, queries.View()), queries.step_table(log, 7)], allow_nan=False)
    steps = load(tmp_path)["numerics"].series("mlp/3", "activation").step
    assert steps.tolist() == [0, 50, 100, 150, 200, 250]
    assert "".join(csv_pieces([log])).count(",activation,mlp/3,") == len(steps)


def test_sampled_rows_name_the_dead_layer_that_full_ones_do(tmp_path):
    def dying(watch):
        model = nn.Sequential(*mlp(4, 8, 1, activation=nn.Softplus), nn.ReLU())
        nn.init.constant_(model[2].weight, 0.2)

        def batch(step):
            x = torch.randn(32, 4)
            return 40 + 5 * x, 4 + x[:, :1]

        supervised(watch, model, adam(model, 0.1), batch, F.mse_loss, 160)

    full, sampled = (
        kinds(watched(tmp_path / detail, dying, {"detail": detail})[0])["dead_run"]
        for detail in ("full", "sampled")
    )
    assert (sampled.tensor, sampled.step) == (full.tensor, full.step)


def test_a_float16_overflow_at_the_end_of_a_runaway_is_a_divergence(tmp_path):
    def narrow(watch):
        model = mlp(64, 64, 64, 10, activation=nn.LeakyReLU)  # A ReLU often dies first.
        model.forward = torch.autocast("cpu", torch.float16)(model.forward)
        optimizer, rate = trainings.sgd(model, 0.05), runaway(50, 1.05, 1e4)
        batch = lambda step: trainings.some_digits(32)  # noqa: E731
        supervised(
            watch, model, optimizer, batch, lambda z, y: F.cross_entropy(z.float(), y), 170, rate
        )

    failure = watched(tmp_path, narrow)[0].failure
    assert failure.cause == "divergence" and "Mend the schedule" in failure.fix


@pytest.mark.parametrize(("search", "cause"), [(None, "divergence"), ("strong_wolfe", None)])
def test_a_line_search_cures_the_blow_up_of_lbfgs(search, cause, tmp_path):
    def counts(watch):
        x, model = torch.randn(64, 4), mlp(4, 16, 16, 1, activation=nn.Tanh)
        optimizer = torch.optim.LBFGS(model.parameters(), 3, line_search_fn=search)

        def closure():
            optimizer.zero_grad()
            (loss := F.mse_loss(model(x), (3 * x[:, :1]).sin())).backward()
            return loss

        with watch(model, optimizer):
            for _ in range(12):
                optimizer.step(closure)

    failure = watched(tmp_path, counts)[0].failure
    assert (failure and failure.cause) == cause
    assert not failure or 'line_search_fn="strong_wolfe"' in failure.fix
