"""Ordinary curves of sibling runs, placed on the axis of steps."""

from tb_nan_plugin.format.notes import Epoch
from tb_nan_plugin.reading import queries
from tb_nan_plugin.reading.index import read_all
from tb_nan_plugin.reading.queries import View
from tests import logs
from tests.plugin import stories


def ask(folder, view=None, lead="numerics"):
    runs = dict(read_all(folder).runs)
    return queries.siblings(runs.pop(lead), list(runs.values()), view or View())


def steps(reply):
    """For each curve, the steps of each of its series."""
    return {
        f"{curve['run']}/{curve['tensor']['name']}": [one["first"] for one in curve["series"]]
        for curve in reply["curves"]
    }


def test_an_epoch_is_placed_at_its_last_step_and_validation_is_drawn_once(tmp_path):
    stories.keras_fit(tmp_path)
    assert steps(ask(tmp_path, View(25, 59))) == {
        "train/epoch_loss": [[29, 39, 49, 59]],
        "validation/epoch_loss": [[29, 39, 49, 59]],
    }
    assert steps(ask(tmp_path, View(31, 38)))["train/epoch_loss"] == []


def test_epochs_may_change_their_length_and_start_again(tmp_path):
    notes = [Epoch(9, 0, 10), Epoch(24, 2, 5), Epoch(49, 0, 20)]
    stories.attempt(tmp_path / "numerics", 70, notes=notes)
    for epochs in (4, 2):
        logs.write_scalars(tmp_path / "train", {"epoch_loss": [1] * epochs})
    assert steps(ask(tmp_path))["train/epoch_loss"] == [[9, 19, 24, 29], [49, 69]]


def test_each_attempt_has_its_own_length_of_epoch(tmp_path):
    for length in (10, 25):
        stories.attempt(tmp_path / "numerics", 2 * length, notes=[Epoch(length - 1, 0, length)])
        logs.write_scalars(tmp_path / "train", {"epoch_loss": [1, 1]})
    (curve,) = ask(tmp_path)["curves"]
    assert [(s["restart"], s["first"]) for s in curve["series"]] == [(0, [9, 19]), (1, [24, 49])]


def test_a_short_attempt_keeps_its_curves_though_it_was_flushed_after_them(tmp_path):
    for length in (10, 25):
        stories.attempt(tmp_path / "numerics", 2 * length, notes=[Epoch(length - 1, 0, length)])
    logs.write_scalars(tmp_path / "train", {"epoch_loss": [1, 1]})
    runs = read_all(tmp_path).runs
    (train,) = runs["train"].timelines
    for timeline, time in zip(runs["numerics"].timelines, (100, 200), strict=True):
        timeline.began = timeline.ended = time
    for time, expected in ((99.9, [9, 19]), (199.9, [24, 49])):
        train.ended = time
        reply = queries.siblings(runs["numerics"], [runs["train"]], View())
        assert steps(reply) == {"train/epoch_loss": [expected]}


def test_without_notes_the_validation_run_tells_where_epochs_end(tmp_path):
    stories.healthy(tmp_path / "numerics", 21)
    stories.keras_curves(tmp_path, 3, length=7)
    assert steps(ask(tmp_path))["train/epoch_loss"] == [[6, 13, 20]]


def test_epochs_of_unknown_length_are_not_drawn_as_steps(tmp_path):
    stories.healthy(tmp_path / "numerics", 30)
    logs.write_scalars(tmp_path / "train", {"batch_loss": [1] * 30})
    logs.write_scalars(tmp_path / "validation", {"loss": [1] * 3})
    reply = ask(tmp_path)
    assert steps(reply) == {"train/batch_loss": [list(range(30))]}
    assert [one["run"] for one in reply["unplaced"]] == ["validation"]


def test_a_sibling_with_too_many_curves_is_named(tmp_path):
    stories.healthy(tmp_path / "numerics", 3)
    logs.write_scalars(tmp_path / "train", {f"loss_{n}": [1, 1, 1] for n in range(17)})
    reply = ask(tmp_path)
    assert (len(reply["curves"]), reply["surplus"]) == (16, ["train"])


def test_beside_a_run_that_counts_epochs_only_epochs_are_drawn(tmp_path):
    stories.keras_curves(tmp_path, 3)
    logs.write_scalars(tmp_path, {"batch_loss": [1] * 30})
    reply = ask(tmp_path, lead="train")
    assert steps(reply) == {"validation/epoch_loss": [[0, 1, 2]]}
    assert [one["tensor"]["name"] for one in reply["unplaced"]] == ["batch_loss"]
