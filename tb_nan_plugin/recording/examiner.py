"""Looks into a batch that failed or leapt, and notes what it finds."""

import dataclasses
import math
from collections.abc import Hashable

from tb_nan_plugin.format.notes import BadBatch, OddValues, Remark, Replay
from tb_nan_plugin.format.schema import Key
from tb_nan_plugin.recording.adapter import Arrays, NotReplayable, RanBatch, RanStep, Replayed, Rows
from tb_nan_plugin.recording.batches import Position, odd_values
from tb_nan_plugin.recording.capture import capture
from tb_nan_plugin.recording.journal import Journal
from tb_nan_plugin.recording.messages import say
from tb_nan_plugin.recording.options import Options

# A replay takes as long as some hundred steps, and a capture is as large as a checkpoint.
MOST_REPLAYS = 20
_MOST_LEAPS = 1000
_MOST_CAPTURES = 5  # of failing batches, and as many again of those that leap


class Examiner:
    def __init__(self, options: Options, journal: Journal, worker: int) -> None:
        self._options, self._journal, self._worker = options, journal, worker
        self._explained: dict[Hashable, tuple[Replay, bool]] = {}
        self._replays = self._leaps = 0
        self._captures: dict[str, int] = {}

    def failing_step(
        self, step: int, named: int, ran: RanStep, healthy: set[Key], position: Position
    ) -> bool:
        """Returns whether it is a new kind of failure.

        The verdict names the step `named`, which is an earlier one if a loss scale collapsed.
        `healthy` are the rows that were non-finite in the last healthy step too.
        """
        inputs = ran.inputs()
        odd = odd_values(inputs)
        kind, bad_rows = _kind(ran, odd, healthy), _non_finite_rows(odd)
        earlier, had_bad_rows = self._explained.get(kind, (None, False))
        # Under "raise" each error names its own rows, even if that takes a replay.
        hurried = self._options.on_failure in ("skip", "warn")
        if earlier and (had_bad_rows or not earlier.rows or hurried):
            rows = bad_rows if had_bad_rows else None
            like = None if earlier.problem else earlier.step
            replay = dataclasses.replace(earlier, step=named, rows=rows, like=like)
        elif hurried and self._replays >= MOST_REPLAYS:
            replay = Replay(named, f"only {MOST_REPLAYS} failures of a run are replayed")
        else:
            self._journal.flush(sync=True)  # The replay takes time, and the process may be killed.
            self._capture(step, "The failing batch", inputs, ran)
            findings = self._replay(named, ran, f"Step {step}")
            replay = findings.replay
            if findings.rows:
                self._journal.add_detail(step, findings.rows.tensors, findings.rows.values)
            self._explained[kind] = (replay, bool(replay.rows) and replay.rows == bad_rows)
        self._journal.note(dataclasses.replace(replay, bad_weights=ran.bad_weights()))
        if named == step:
            self._journal.note(position.place(step, inputs, odd, replay.rows or ()))
        return earlier is None and kind in self._explained

    def leaping_step(self, step: int, ran: RanStep, position: Position) -> None:
        self._leaps += 1
        if self._leaps > _MOST_LEAPS:
            return
        inputs = ran.inputs()
        self._journal.note(position.place(step, inputs, odd_values(inputs)))
        self._capture(step, f"The batch of step {step}", inputs, None)

    def failing_evaluation(self, step: int, ran: RanBatch, position: Position) -> BadBatch:
        inputs = ran.inputs()
        if self._replays < MOST_REPLAYS:
            self._capture(step, "The batch that failed in evaluation", inputs, None)
            findings = self._replay(step, ran, "An evaluation")
        else:
            findings = Replayed(Replay(step, f"only {MOST_REPLAYS} failures of a run are replayed"))
        rows = findings.rows or Rows(ran.layout.tensors, ran.layout.rows(ran.measured))
        values = tuple(
            tuple(value if math.isfinite(value) else None for value in row)
            for row in rows.values.T.tolist()
        )
        place = position.place(step, inputs, odd_values(inputs), findings.replay.rows or ())
        return BadBatch(rows.tensors, values, findings.replay, place)

    def _replay(self, step: int, ran: RanBatch, subject: str) -> Replayed:
        self._replays += 1
        if reason := ran.no_replay if self._options.replay else "replay is off (replay=False)":
            return Replayed(Replay(step, reason))
        say(f"{subject} failed. Replaying it to find the op, which takes a moment.")
        try:
            return ran.replay(step)
        except NotReplayable as error:
            return Replayed(Replay(step, str(error)))
        except Exception as error:
            problem = f"the replay broke down ({type(error).__name__}: {error!s:.300})"
            return Replayed(Replay(step, problem))

    def _capture(self, step: int, what: str, inputs: Arrays, ran: RanStep | None) -> None:
        sort, folder = "with state" if ran else "batch alone", self._options.capture_dir
        if folder and self._captures.get(sort, 0) < _MOST_CAPTURES:
            self._captures[sort] = self._captures.get(sort, 0) + 1
            sentence = capture(folder, step, self._worker, what, inputs, ran.state() if ran else {})
            self._journal.note(Remark(step, sentence))


def _kind(ran: RanStep, odd: tuple[OddValues, ...], healthy: set[Key]) -> Hashable:
    """Failures are alike if the same inputs are bad, and the same row is the first to show it."""
    new = ran.layout.non_finite(ran.measured) - healthy
    first = min((t for t in ran.layout.tensors if t.key in new), key=lambda t: t.rank, default=None)
    bad_inputs = tuple(one.tensor for one in odd if one.kind == "non_finite")
    return first and first.key, bad_inputs


def _non_finite_rows(odd: tuple[OddValues, ...]) -> tuple[int, ...]:
    return tuple(sorted({row for one in odd if one.kind == "non_finite" for row in one.rows}))
