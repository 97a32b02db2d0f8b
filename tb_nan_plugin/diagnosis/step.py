"""One step and the steps that led up to it, in the shape that the rules ask about."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tb_nan_plugin.diagnosis.failing import Found, Judge
from tb_nan_plugin.diagnosis.frameworks import framework_of
from tb_nan_plugin.diagnosis.frameworks.base import OpFacts, OpKind
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Birth, Replay, RowName, Start
from tb_nan_plugin.format.schema import SETTINGS, Phase, Role, Tensor
from tb_nan_plugin.format.stats import Bools, Floats
from tb_nan_plugin.format.timeline import FOREVER, Timeline
from tb_nan_plugin.format.track import Frame

LOOK_BACK = 200  # steps; the training process keeps at least as many in memory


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
    def phase(self) -> Phase | None:
        return self.tensor.phase

    @property
    def finite(self) -> bool:
        return not stats.non_finite(self.values)

    @property
    def harmed(self) -> bool:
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
    """`earlier` are the timelines, free of failures, that this one carries on from."""

    def __init__(
        self, timeline: Timeline, judge: Judge, found: Found, earlier: Sequence[Timeline] = ()
    ) -> None:
        self.timeline, self.judge, self.found, self._earlier = timeline, judge, found, earlier
        self.number = found.step
        self.framework = framework_of(timeline)
        self.advice = self.framework.advice
        self._values = timeline.at(self.number)
        judged = self._values[:, judge.columns, None]
        self.failing = {judge.columns[p] for p in np.flatnonzero(judge.failing(judged)[:, 0])}
        self.skipped = bool(judge.skipped(judged)[0]) and found.collapse is None

    @cached_property
    def rows(self) -> list[Row]:
        """What was recorded, in execution order."""
        columns = [c for c in self.timeline.select() if stats.recorded(self._values[:, c])]
        bad = [column for column in columns if stats.non_finite(self._values[:, column])]
        expected = dict(zip(bad, self._expected(bad), strict=True))
        return [
            Row(self.timeline.tensors[c], c, self._values[:, c], bool(expected.get(c)))
            for c in columns
        ]

    def find(self, phase: Phase | None = None, role: Role | None = None) -> list[Row]:
        """Settings, such as the learning rate, are found only by their role."""
        return [
            row
            for row in self.rows
            if phase in (None, row.phase)
            and (row.tensor.role == role if role else row.tensor.role not in SETTINGS)
        ]

    @cached_property
    def replay(self) -> Replay | None:
        """The replay's result. With several workers, that of the one where the harm was born."""
        notes = [note for note in self.timeline.notes_of(Replay) if note.step == self.number]
        ranks = {row.row_name: row.tensor.rank for row in self.find()} if len(notes) > 1 else {}
        return min(
            notes,
            key=lambda note: min(
                (ranks[c] for c in note.carriers if c in ranks), default=(FOREVER,)
            ),
            default=None,
        )

    @property
    def birth(self) -> Birth | None:
        return self.replay.birth if self.replay else None

    @cached_property
    def op(self) -> OpFacts:
        """What kind of op the birth is at. With no birth, it is of none that a rule knows."""
        return self.framework.op(self.birth.type) if self.birth else OpFacts(OpKind.OTHER)

    @property
    def argument(self) -> float | None:
        """The operand of the birth that can be out of range, such as a divisor."""
        operands = self.birth.operands if self.birth else ()
        return float(operands[self.op.argument]) if len(operands) > self.op.argument else None

    @cached_property
    def start(self) -> Start | None:
        starts = [note for note in self.timeline.notes_of(Start) if note.step <= self.number]
        return max(starts, key=lambda note: note.step, default=None)

    def history(self, row: Row, count: int = LOOK_BACK) -> Frame:
        """A row's last recorded steps before this one, as `values[field, step]`."""
        frame = self.timeline.tail([row.column], count, self.number - 1)
        frame = frame.take(stats.recorded(frame.values)[0])
        return Frame(frame.steps, frame.values[:, 0])

    def _expected(self, columns: list[int]) -> Bools:
        tensors = [self.timeline.tensors[column] for column in columns]
        seen = self.timeline.outline(columns, self.number - 1)[stats.NON_FINITE] > 0
        for timeline in self._earlier:
            twins = {
                p: c for p, t in enumerate(tensors) if (c := timeline.column(t.key)) is not None
            }
            seen[:, list(twins)] |= timeline.outline(list(twins.values()))[stats.NON_FINITE] > 0
        now = self._values[stats.NON_FINITE][:, columns] > 0
        expected = np.asarray((seen | ~now).all(axis=0))
        harmless = {
            name
            for n in self.timeline.notes_of(Replay)
            if n.step == self.number
            for name in n.harmless
        }
        for place, (column, tensor) in enumerate(zip(columns, tensors, strict=True)):
            if column in self.failing or self.judge.blind:
                expected[place] = False
            elif tensor.phase in ("gradient", "clip"):
                # An earlier overflow that was skipped or clipped away excuses nothing now.
                expected[place] = self.skipped
            elif RowName(tensor.name, tensor.phase, tensor.replica) in harmless:
                expected[place] = True
            elif "mask" in tensor.traits:
                expected[place] = not now[0, place]
        return expected
