"""One step and the steps that led up to it, in the shape that the rules ask about."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tb_nan_plugin.diagnosis.evidence.carried import carried_inputs
from tb_nan_plugin.diagnosis.evidence.expected import LOOK_BACK, expected_kinds, recent_failures
from tb_nan_plugin.diagnosis.evidence.failing import Found, Judge
from tb_nan_plugin.diagnosis.evidence.leaps import LeadUp, Leap, lead_up, leaps_in
from tb_nan_plugin.diagnosis.frameworks import framework_of
from tb_nan_plugin.diagnosis.frameworks.base import OpFacts, OpKind
from tb_nan_plugin.diagnosis.text.wording import called
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Lead, OriginOp, Place, Replay, RowName, Start
from tb_nan_plugin.format.schema import SETTINGS, Phase, Role, Tensor
from tb_nan_plugin.format.stats import Floats, Ints
from tb_nan_plugin.format.timeline import FOREVER, Timeline
from tb_nan_plugin.format.track import Frame

# An input's NaN that came in at most this share of the steps is no routine of the data.
_SELDOM = 0.25


@dataclass(frozen=True, eq=False)
class Row:
    tensor: Tensor
    column: int
    values: Floats
    expected: bool  # it is non-finite only in ways that are known to be harmless

    def __getitem__(self, field: int) -> float:
        return float(self.values[field])

    @property
    def name(self) -> str:
        return self.tensor.name

    @property
    def called(self) -> str:
        return called(self.tensor)

    @property
    def phase(self) -> Phase | None:
        return self.tensor.phase

    @property
    def finite(self) -> bool:
        return not stats.non_finite(self.values)

    @property
    def unexpected(self) -> bool:
        return not self.finite and not self.expected

    @property
    def only_neginf(self) -> bool:
        return self[stats.NEGINF] > 0 and self[stats.NAN] == self[stats.POSINF] == 0

    @property
    def magnitude(self) -> float:
        return float(np.nan_to_num(stats.magnitude(self.values)))

    @property
    def forward(self) -> bool:
        return self.phase in ("input", "activation")

    @property
    def row_name(self) -> RowName:
        return RowName(self.name, self.phase, self.tensor.replica)


class Step:
    """What a rule is given. `earlier` are the timelines that this one carries on from."""

    def __init__(
        self, timeline: Timeline, judge: Judge, found: Found, earlier: Sequence[Timeline] = ()
    ) -> None:
        self.timeline, self.judge, self.found, self._earlier = timeline, judge, found, earlier
        self.number = found.step
        self.framework = framework_of(timeline)
        self.advice = self.framework.advice
        self._values = timeline.at(self.number)
        judged = self._values[:, judge.columns, None]
        self.failing = {
            judge.columns[p] for p in np.flatnonzero(judge.failing(judged, self.number)[:, 0])
        }
        self.skipped = bool(judge.skipped(judged, self.number)[0]) and found.collapse is None

    @cached_property
    def rows(self) -> list[Row]:
        """What was recorded, in execution order."""
        columns = [c for c in self.timeline.select() if stats.recorded(self._values[:, c])]
        rows = {c: Row(self.timeline.tensors[c], c, self._values[:, c], False) for c in columns}
        bad = [column for column, row in rows.items() if not row.finite]
        seen = expected_kinds(self.timeline, self.judge, bad, self.number, self._earlier)
        new = (self._values[stats.NON_FINITE][:, bad] > 0) & ~seen
        for column, is_new in zip(bad, new.T, strict=True):
            if self._is_expected(rows[column], not is_new.any()):
                rows[column] = replace(rows[column], expected=True)
        return list(rows.values())

    @cached_property
    def carried(self) -> set[Tensor]:
        return carried_inputs(self.timeline)

    @property
    def data(self) -> list[Row]:
        """The batch, less any state that the loop feeds back."""
        return [row for row in self.find("input") if row.tensor not in self.carried]

    def find(self, phase: Phase | None = None, role: Role | None = None) -> list[Row]:
        """Settings, such as the learning rate, are found only by their role."""
        return [
            row
            for row in self.rows
            if phase in (None, row.phase)
            and (row.tensor.role == role if role else row.tensor.role not in SETTINGS)
        ]

    @cached_property
    def replays(self) -> list[Replay]:
        notes = (note for note in self.timeline.notes_of(Replay) if note.step == self.number)
        return sorted(notes, key=lambda note: note.worker)

    @property
    def is_shared(self) -> bool:
        """Whether every worker has the rows of the whole step, so that a row names no worker."""
        return self.start is not None and self.start.parts < self.start.workers

    @cached_property
    def replay(self) -> Replay | None:
        """The replay's result. With several workers, that of the one where it began."""
        ranks = {RowName(t.name, t.phase, t.replica): t.rank for t in self.timeline.tensors}
        return min(
            self.replays,
            key=lambda note: min(
                (ranks[c] for c in note.carriers if c in ranks), default=(FOREVER,)
            ),
            default=None,
        )

    @cached_property
    def _carriers(self) -> frozenset[RowName]:
        return frozenset(self.replay.carriers if self.replay else ())

    @property
    def origin_op(self) -> OriginOp | None:
        return self.replay.origin_op if self.replay else None

    @property
    def lead(self) -> Lead | None:
        return self.replay.lead if self.replay else None

    @cached_property
    def op(self) -> OpFacts:
        """What kind of op the origin op is. Without one, it is of none that a rule knows."""
        return self.framework.op(self.origin_op.type) if self.origin_op else OpFacts(OpKind.OTHER)

    @property
    def argument(self) -> float | None:
        """The operand of the origin op that can be out of range, such as a divisor."""
        operands = self.origin_op.operands if self.origin_op else ()
        return float(operands[self.op.argument]) if len(operands) > self.op.argument else None

    @cached_property
    def start(self) -> Start | None:
        starts = [note for note in self.timeline.notes_of(Start) if note.step <= self.number]
        start = max(starts, key=lambda note: note.step, default=None)
        if start is None:
            return None
        # Each rank of a sharded model has looked at its own part.
        bad = (name for note in starts if note.step == start.step for name in note.bad_weights)
        return dataclasses.replace(start, bad_weights=tuple(dict.fromkeys(bad)))

    @cached_property
    def held_back(self) -> set[str | None]:
        """The groups whose update is proved held back: a weight survived its NaN gradient."""
        gradients = (row for row in self.find("gradient", "variable") if row[stats.NAN])
        ruined = {row.name.removeprefix(f"{row.tensor.group}/") for row in gradients}
        weights = self.find("weight", "variable")
        return {row.tensor.group for row in weights if row.finite and row.name in ruined} - {None}

    @cached_property
    def bad_weights(self) -> list[str]:
        """The names of the weights that were non-finite before the step began."""
        names = list(self.replay.bad_weights if self.replay else ())
        weights = self.find("weight", "variable")
        names += [
            row.name for row in weights if row.unexpected and row.tensor.group in self.held_back
        ]
        # A training step that raised has no gradients either, and has moved its statistics.
        traits = {trait for row in self.rows for trait in row.tensor.traits}
        if not self.find("gradient") and "result" in traits and "raised" not in traits:
            # An evaluation changes no weight.
            names += [row.name for row in weights if row.unexpected]
        harmless = {row.name for row in self.find("weight") if row.expected}
        if self.start and self.start.step == self.number:
            names += self.start.bad_weights
        return [name for name in dict.fromkeys(names) if name not in harmless]

    def left_finite(self, weight: str) -> int | None:
        """The step before this one, if it left that weight finite."""
        lasts = [(self.timeline, self.number - 1), *((line, self.number) for line in self._earlier)]
        for timeline, last in lasts:
            # A total speaks for a weight that has no row of its own, or none in that step.
            columns = timeline.select(
                lambda t: t.phase == "weight" and (t.name == weight or t.role == "total")
            )
            frame = timeline.tail(columns, 1, last)
            recorded = stats.recorded(frame.values).any(axis=1)
            own = recorded & np.array(
                [timeline.tensors[column].name == weight for column in columns], bool
            )
            if recorded.any():
                values = frame.values[:, own if own.any() else recorded]
                return None if stats.non_finite(values).any() else int(frame.steps[0])
        return None

    @cached_property
    def lead_up(self) -> LeadUp:
        return lead_up(self.timeline, self.number, self.judge)

    @cached_property
    def leaps(self) -> list[Leap]:
        """What left its recent range on the way here, the first to move first."""
        return leaps_in(self.lead_up)

    def extreme_rows(self, number: int, tensor: str | None = None) -> list[int]:
        """The batch rows of step `number` in which an input was far larger than in the others."""
        places = (place for place in self.timeline.notes_of(Place) if place.step == number)
        odd = (odd for place in places for odd in place.odd if odd.kind == "extreme")
        return sorted(
            {row for values in odd if tensor in (None, values.tensor) for row in values.rows}
        )

    def history(self, row: Row, count: int = LOOK_BACK) -> Frame:
        """A row's last steps before this one that did not fail, as `values[field, step]`."""
        frame = self.timeline.tail([row.column], LOOK_BACK, self.number - 1)
        frame = frame.take(stats.recorded(frame.values)[0] & ~np.isin(frame.steps, self._failed))
        return Frame(frame.steps, frame.values[:, 0]).take(slice(-count, None))

    @cached_property
    def _failed(self) -> Ints:
        return recent_failures(self.timeline, self.judge, self.number)

    def _is_expected(self, row: Row, seen_before: bool) -> bool:
        tensor, replay = row.tensor, self.replay
        if row.column in self.failing or self.judge.blind:
            return False
        if tensor.phase in ("gradient", "clip"):
            # An earlier overflow that was skipped or clipped away excuses nothing now.
            return self.skipped and not self.failing
        if tensor.has("mask"):
            return not row[stats.NAN] and not self._breaks_first_step(row)
        if replay and replay.carriers:
            if row.row_name in self._carriers:
                return False
        elif self.failing and not self.origin_op and row.phase == "input" and row[stats.NAN]:
            # With no replay to tell, a rare NaN in the very batch that fails is no coincidence.
            before = self.history(row).values[stats.NAN] > 0
            if 0 < before.sum() <= _SELDOM * len(before):
                return False
        return seen_before or bool(replay and row.row_name in replay.harmless)

    def _breaks_first_step(self, row: Row) -> bool:
        """An infinite weight is a mask only if the model can take a step with it."""
        start = self.start
        if not self.failing or not start or start.step != self.number:
            return False
        inputs = self.timeline.select(lambda tensor: tensor.phase == "input")
        clean_batch = not stats.non_finite(self._values[:, inputs]).any()
        return row.name in start.bad_weights and (
            self.origin_op.masked if self.origin_op else clean_batch
        )
