"""The protocol for a step, with a stand-in for the framework."""

import math

import numpy as np
import pytest

from tb_nan_plugin import NumericsError, load
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Replay, Rescue, Start
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.recording.adapter import Flags, Replayed, ReplayedSpike
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.layout import Layout
from tb_nan_plugin.recording.policy.decision import Step
from tb_nan_plugin.recording.policy.launched import ScriptStopped
from tb_nan_plugin.recording.policy.options import check_options
from tb_nan_plugin.recording.recorder import Recorder

CALM = [1 + step % 5 / 100 for step in range(80)]


class Ran:
    layout, no_replay = Layout([Tensor("loss", "loss")], [[0]]), None

    def __init__(self, loss):
        self.measured, self.asked = stats.of_scalars(np.array([loss])).T, []

    def replay(self, step):
        self.asked.append("replay")
        return Replayed(Replay(step))

    def replay_spike(self, step, *, layers):
        self.asked.append("replay")
        return ReplayedSpike()

    def undo(self, step):
        self.asked.append("undo")
        return Rescue(step)

    inputs = state = dict
    bad_weights = tuple


class Workers:
    """`other` are the flags of a second one."""

    worker = 0

    def __init__(self, other=None):
        self.other, self.workers = other, 2 if other else 1

    def agree(self, flags):
        return Flags(*map(max, flags, self.other or flags))


@pytest.fixture
def recorder(tmp_path):
    def opened(by="loop", other=None, **options):
        made.append(
            Recorder(check_options(tmp_path, {"detail": "full"} | options, by), Workers(other))
        )
        made[-1].begin(Start(0))
        return made[-1]

    made = []
    yield opened
    for one in made:
        one.close()


def take(recorder, loss, **more):
    step = Step(Ran(loss), **more)
    recorder.after_update(step, recorder.before_update(step))
    return step.ran.asked


def verdict_of(recorder):
    recorder.close()
    return load(recorder.options.folder)["."].verdict


@pytest.mark.parametrize(
    ("on_failure", "asked", "stops"),
    [
        ("warn", ["replay"], False),
        ("skip", ["undo", "replay"], False),
        ("stop", ["undo", "replay"], True),
    ],
)
def test_a_failure_is_undone_before_it_is_replayed(recorder, on_failure, asked, stops):
    one = recorder(on_failure=on_failure)
    assert [take(one, 1.0), take(one, math.nan), one.should_stop] == [[], asked, stops]


def test_a_step_carries_its_place_in_the_data(recorder):
    take(one := recorder(), math.nan, position=lambda: Position(2, 7))
    failure = verdict_of(one).failure
    assert (failure.step, failure.epoch, failure.batch) == (0, 2, 7)


@pytest.mark.parametrize("loss", [math.nan, 1e4])
def test_an_update_that_is_yet_to_be_made_is_held_and_examined_first(recorder, loss):
    def prepare(decision):
        ran.asked.append("prepare")
        return set()

    one, ran = recorder(on_failure="skip", on_spike="skip"), Ran(loss)
    for calm in CALM:
        take(one, calm, prepare=prepare)
    decision = one.before_update(step := Step(ran, prepare=prepare))
    assert decision.is_in_trouble and ran.asked == ["prepare", "replay"]
    one.after_update(step, decision)
    assert ran.asked == ["prepare", "replay", "undo"] and verdict_of(one).last_step == len(CALM)


@pytest.mark.parametrize("held", [False, True])
def test_a_spike_counts_as_skipped_only_if_a_compiled_guard_held_it(recorder, held):
    one = recorder(on_spike="skip")
    for calm in CALM:
        take(one, calm, held_spike=False)
    take(one, 1e4, held_spike=held)
    assert [(spike.step, spike.skipped) for spike in verdict_of(one).spikes] == [(80, held)]


def test_functions_share_a_step_until_one_runs_again(recorder):
    one, numbers = recorder(), []
    for function in ("critic", "critic", "actor", "critic", "actor"):
        take(one, 1.0, function=function, name=function)
        numbers.append(one.next_step - 1)
    assert numbers == [0, 1, 1, 2, 2]


@pytest.mark.parametrize(("alone", "asked"), [(False, ["undo"]), (True, [])])
def test_another_worker_s_failure_undoes_the_step_and_replays_nothing(recorder, alone, asked):
    one = recorder(other=Flags(fails=True), on_failure="skip")
    assert take(one, 1.0, alone=alone) == asked


@pytest.mark.parametrize(
    ("by", "on_failure", "error"),
    [("loop", "raise", NumericsError), ("launcher", "stop", ScriptStopped)],
)
def test_what_ends_the_caller_comes_after_the_update(recorder, by, on_failure, error):
    one, step = recorder(by, on_failure=on_failure), Step(Ran(math.nan))
    decision = one.before_update(step)
    with pytest.raises(error):
        one.after_update(step, decision)


def test_skipping_never_ends_a_script_and_says_so_ever_more_seldom(recorder, capsys):
    one = recorder("launcher", on_failure="skip")
    for _ in range(250):
        take(one, math.nan)
    assert not one.should_stop and capsys.readouterr().err.count("nothing is learned") == 2
