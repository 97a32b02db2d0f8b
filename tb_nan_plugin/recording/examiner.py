"""Looks into a batch that failed or spiked, and notes what it finds."""

import contextlib
import dataclasses
import math
from collections.abc import Callable, Hashable

from tb_nan_plugin.diagnosis.frameworks.tensorflow import TENSORFLOW
from tb_nan_plugin.format.notes import BadBatch, OddValues, Place, Remark, Replay, Spike
from tb_nan_plugin.format.schema import Key
from tb_nan_plugin.recording.adapter import (
    Arrays,
    NotReplayable,
    RanBatch,
    RanStep,
    Replayed,
    Rows,
    Unsafe,
)
from tb_nan_plugin.recording.batches import Position, odd_values, unlabelled_rows
from tb_nan_plugin.recording.faults import Faults
from tb_nan_plugin.recording.log.capture import capture
from tb_nan_plugin.recording.log.journal import Journal
from tb_nan_plugin.recording.messages import say
from tb_nan_plugin.recording.policy.options import Options
from tb_nan_plugin.recording.policy.spikes import rows_that_carry
from tb_nan_plugin.recording.replay.batch_rows import batch_size
from tb_nan_plugin.recording.replay.fixes.trials import UsualSizes, try_fixes

# A replay takes as long as some hundred steps, and a capture is as large as a checkpoint.
MOST_REPLAYS = 20
_TOO_MANY = f"only {MOST_REPLAYS} failures of a run are replayed"
_MOST_SPIKES = 1000
_MOST_CAPTURES = 5  # of failing batches, and as many again of those that spike


class Examiner:
    def __init__(self, options: Options, journal: Journal, faults: Faults, worker: int) -> None:
        self._options, self._journal, self._worker = options, journal, worker
        self._faults = faults
        self.framework, self.usual = TENSORFLOW, UsualSizes()
        self._explained: dict[Hashable, tuple[Replay, bool]] = {}
        self._places: set[Hashable] = set()  # of the failures so far
        self._replays = self._spikes = self._spike_replays = 0
        self._last_spike: int | None = None
        self._stops: set[str] = set()  # why the replays of spikes were stopped
        self._captures: dict[str, int] = {}

    def failing_step(
        self,
        step: int,
        named: int,
        ran: RanStep,
        healthy: set[Key],
        position: Callable[[], Position],
    ) -> bool:
        """Returns whether it is a new kind of failure.

        The verdict names the step `named`, which is an earlier one if a loss scale collapsed.
        `healthy` are the rows that were non-finite in the last healthy step too.
        """
        inputs = ran.inputs()
        odd = odd_values(inputs)
        kind, bad_rows = _kind(ran, odd, healthy), _non_finite_rows(odd)
        earlier = self._explained.get(kind)
        # Under "raise" each error names its own op and rows, even if that takes a replay.
        hurried = self._options.on_failure in ("skip", "warn")
        if earlier and _stands_for_others(*earlier):
            like, rows = None if earlier[0].problem else earlier[0].step, bad_rows or None
            trials = tuple(trial for trial in earlier[0].trials if trial.kind != "rows")
            replay = dataclasses.replace(
                earlier[0], step=named, rows=rows, like=like, trials=trials
            )
        elif hurried and self._replays >= MOST_REPLAYS:
            replay = self._without(named, _TOO_MANY)
        else:
            self._journal.flush(sync=True)  # The replay takes time, and the process may be killed.
            self._capture(step, "The failing batch", inputs, ran)
            findings = self._replay(named, ran, f"Step {step}")
            replay = findings.replay
            inputs = ran.inputs()  # It may have found that another micro-batch is to blame.
            odd = odd_values(inputs)
            if findings.rows:
                self._journal.add_detail(step, findings.rows.tensors, findings.rows.values)
            self._explained[kind] = (replay, bool(replay.rows) and replay.rows == bad_rows)
        replay = _with_rows(replay, inputs)
        self._journal.note(dataclasses.replace(replay, bad_weights=ran.bad_weights()))
        if named == step:
            place = position().place(step, inputs, odd, replay.rows or ())
            self._journal.note(dataclasses.replace(place, worker=self._worker))
        places = len(self._places)
        self._places.add(
            (kind, replay.origin_op and (replay.origin_op.file, replay.origin_op.line))
        )
        return len(self._places) > places and replay.problem != _TOO_MANY

    def spiking_step(
        self, spike: Spike, ran: RanStep, position: Position, *, has_layers: bool
    ) -> Spike:
        """Returns the note with its rows. Of several spiking steps in a row, one is replayed."""
        step, follows = spike.step, spike.step - 1 == self._last_spike
        self._spikes, self._last_spike = self._spikes + 1, step
        if self._spikes > _MOST_SPIKES or not spike.own:
            return spike
        inputs = ran.inputs()
        self._capture(step, f"The batch of step {step}", inputs, None)
        wanted = self._options.replay and not follows and self._spike_replays < MOST_REPLAYS
        if wanted and not ran.no_replay:
            self._spike_replays += 1
            with self._faults.contained("A replay broke down"), contextlib.suppress(NotReplayable):
                spike = self._replay_spike(spike, ran, layers=not has_layers)
        odd = odd_values(inputs)
        whole = () if odd else range(batch_size(array.shape for array in inputs.values()) or 0)
        self._journal.note(position.place(step, inputs, odd, spike.rows or whole))
        return spike

    def failing_evaluation(self, step: int, ran: RanBatch, position: Position) -> BadBatch:
        inputs = ran.inputs()
        if self._replays < MOST_REPLAYS:
            self._capture(step, "The batch that failed in evaluation", inputs, None)
            findings = self._replay(step, ran, "An evaluation")
        else:
            findings = Replayed(self._without(step, _TOO_MANY))
        rows = findings.rows or Rows(ran.layout.tensors, ran.layout.rows(ran.measured))
        replay = _with_rows(findings.replay, inputs)
        place = position.place(step, inputs, odd_values(inputs), replay.rows or ())
        return bad_batch(rows, replay, place)

    def _replay_spike(self, spike: Spike, ran: RanStep, *, layers: bool) -> Spike:
        try:
            found = ran.replay_spike(spike.step, layers=layers)
        except Unsafe as error:
            if str(error) not in self._stops:
                self._stops.add(str(error))
                sentence = f"No batch row is named for the spike at step {spike.step}: {error}."
                self._journal.note(Remark(spike.step, sentence))
            return spike
        if found.rows:
            self._journal.add_detail(spike.step, found.rows.tensors, found.rows.values)
        if found.row_losses is None:
            return spike
        return dataclasses.replace(spike, rows=rows_that_carry(spike, found.row_losses))

    def _replay(self, step: int, ran: RanBatch, subject: str) -> Replayed:
        self._replays += 1
        if reason := ran.no_replay if self._options.replay else "replay is off (replay=False)":
            return Replayed(self._without(step, reason))
        say(f"{subject} failed. Replaying it to find the op, which takes a moment.")
        try:
            return self._with_trials(ran.replay(step))
        except NotReplayable as error:
            return Replayed(self._without(step, str(error)))
        except Exception as error:
            self._faults.report(error, "A replay broke down")
            problem = f"the replay broke down ({type(error).__name__}: {error!s:.300})"
            return Replayed(self._without(step, problem))

    def _without(self, step: int, problem: str) -> Replay:
        """The note for a replay that has no result."""
        return Replay(step, problem, worker=self._worker)

    def _with_trials(self, found: Replayed) -> Replayed:
        """A trial that breaks down costs the trials, and not the blame."""
        if found.suspect is None:
            return found
        replay = found.replay
        with self._faults.contained("No fix could be tried"):
            replay = try_fixes(replay, found.suspect, self.usual, self.framework.advice)
        return Replayed(replay, found.rows)

    def _capture(self, step: int, what: str, inputs: Arrays, ran: RanStep | None) -> None:
        sort, folder = "with state" if ran else "batch alone", self._options.capture_dir
        if folder and self._captures.get(sort, 0) < _MOST_CAPTURES:
            self._captures[sort] = self._captures.get(sort, 0) + 1
            sentence = capture(folder, step, self._worker, what, inputs, ran.state() if ran else {})
            self._journal.note(Remark(step, sentence))


def unexamined(step: int, rows: Rows, position: Position) -> BadBatch:
    """A batch of which only these rows are known so far."""
    replay = Replay(step, "the log ends before the batch was replayed")
    place = Place(step, position.epoch, position.batch)
    return bad_batch(rows, replay, place)


def bad_batch(rows: Rows, replay: Replay, place: Place) -> BadBatch:
    values = tuple(
        tuple(value if math.isfinite(value) else None for value in row)
        for row in rows.values.T.tolist()
    )
    return BadBatch(rows.tensors, values, replay, place)


def _stands_for_others(replay: Replay, had_bad_rows: bool) -> bool:
    """Whether a later failure of its kind needs no replay. An op is never taken on trust."""
    return bool(replay.problem) or (had_bad_rows and replay.origin_op is None)


def _with_rows(replay: Replay, inputs: Arrays) -> Replay:
    if replay.origin_op and not replay.rows and (rows := unlabelled_rows(inputs)):
        return dataclasses.replace(replay, rows=rows)
    return replay


def _kind(ran: RanStep, odd: tuple[OddValues, ...], healthy: set[Key]) -> Hashable:
    """Failures are alike if the same inputs are bad, and the same row is the first to show it."""
    new = ran.layout.non_finite(ran.measured) - healthy
    first = min((t for t in ran.layout.tensors if t.key in new), key=lambda t: t.rank, default=None)
    bad_inputs = tuple(one.tensor for one in odd if one.kind == "non_finite")
    return first and first.key, bad_inputs


def _non_finite_rows(odd: tuple[OddValues, ...]) -> tuple[int, ...]:
    return tuple(sorted({row for one in odd if one.kind == "non_finite" for row in one.rows}))
