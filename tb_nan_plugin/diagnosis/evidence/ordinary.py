"""Ordinary tags, written without this package: their curves, and which of their NaNs do no harm."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tb_nan_plugin.diagnosis.text.wording import kinds
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.stats import Floats, Ints
from tb_nan_plugin.format.timeline import FOREVER, Timeline
from tb_nan_plugin.format.track import Frame

SERIES = "series="  # begins the trait that holds a tag's key in PyTorch's `add_scalars`
# A scaler starts at 2^16 and halves at each skip. After this many in a row it has nothing to halve.
_MOST_SKIPS = 16
_REWARD = "rew|rewards?|returns?|score|success|win"


@dataclass(frozen=True, eq=False)
class Curve:
    """The finite points of one scalar."""

    tensor: Tensor
    steps: Ints
    values: Floats

    @classmethod
    def of(cls, tensor: Tensor, frame: Frame) -> "Curve":
        values = frame.values[stats.MAX, 0]
        finite = np.isfinite(values)
        # The bound keeps squares finite.
        return cls(tensor, frame.steps[finite], values[finite].clip(-1e150, 1e150))

    def up_to(self, last: int) -> "Curve":
        count = np.searchsorted(self.steps, last, "right")
        return Curve(self.tensor, self.steps[:count], self.values[:count])


def named(tensor: Tensor, words: str) -> bool:
    """Whether a word of the tag matches the regular expression `words`."""
    keys = [trait.removeprefix(SERIES) for trait in tensor.traits if trait.startswith(SERIES)]
    name = re.sub("(?<=[a-z])(?=[A-Z])", " ", " ".join([tensor.name, *keys]))
    return bool(re.search(rf"\b({words})\b", re.sub("[^a-z]+", " ", name.lower())))


def is_held_out(tensor: Tensor) -> bool:
    """Whether an ordinary tag's name says that it comes from an evaluation."""
    return named(tensor, "val|valid|validation|eval|evaluation|test")


def is_reward(tensor: Tensor) -> bool:
    unclassed = tensor.role == "value" and tensor.phase in (None, "input")
    return unclassed and named(tensor, _REWARD) and not named(tensor, "std|var|variance")


def from_trainer(timeline: Timeline) -> bool:
    """Whether the Hugging Face Trainer wrote this log. It logs a NaN loss as exactly 0."""
    tags = {tensor.name for tensor in timeline.tensors if tensor.plain}
    return "train/loss" in tags and not tags.isdisjoint(("train/epoch", "train/grad_norm"))


def curves_of(timeline: Timeline) -> list[Curve]:
    """The tags that tell how a training fares: its losses, accuracies and rewards."""

    def telling(t: Tensor) -> bool:
        scalar = t.plain and not t.has("histogram")
        return scalar and (t.phase == "loss" or t.role == "accuracy" or is_reward(t))

    return [Curve.of(timeline.tensors[c], timeline.window([c])) for c in timeline.select(telling)]


def excused_before(timeline: Timeline, siblings: Sequence[Curve] = ()) -> dict[int, int]:
    """For ordinary tags, by column: the step before which a non-finite point fails nothing.

    It takes a loss that stayed finite to excuse one. `siblings` are the curves of the same
    training's other folders.
    """
    losses = timeline.select(lambda tensor: tensor.phase == "loss")
    if not losses:
        beside_a_loss = any(c.tensor.phase == "loss" and len(c.steps) for c in siblings)
        metrics = timeline.select(lambda tensor: tensor.plain and tensor.phase is None)
        return dict.fromkeys(metrics, FOREVER) if beside_a_loss else {}
    columns = timeline.select(lambda tensor: tensor.plain and tensor.phase is not None)
    suspects = np.array(columns, np.int64)[stats.non_finite(timeline.outline(columns))].tolist()
    if not suspects:
        return {}
    loss = _Loss(timeline, losses)
    scale_is_logged = any(tensor.role == "loss_scale" for tensor in timeline.tensors)
    excused = {}
    for column in suspects:
        frame = timeline.window([column])
        steps, bad = frame.steps, stats.non_finite(frame.values)[0]
        phase = timeline.tensors[column].phase
        if phase in ("gradient", "clip") and not scale_is_logged:
            excused[column] = _end_of_skips(steps, bad, loss)
        elif bad[0] and _began_beside_a_loss(timeline, column, int(steps[0]), losses):
            excused[column] = FOREVER
    return excused


def skip_notes(timeline: Timeline, excused: Mapping[int, int]) -> Iterator[str]:
    """Tells of the non-finite gradients that `excused_before` took for a scaler's skips."""
    steps: set[int] = set()
    holders = []
    for column, before in excused.items():
        tensor = timeline.tensors[column]
        if tensor.phase in ("gradient", "clip"):
            frame = timeline.window([column], last=before - 1)
            if found := frame.steps[stats.non_finite(frame.values)[0]].tolist():
                steps.update(found)
                holders.append(f"{tensor.name} holds {kinds(frame.values[:, 0].sum(axis=1))}")
    if steps:
        yield (
            f"{holders[0]} in steps that did not fail ({len(steps)}, from step {min(steps)}). "
            "The loss went on finite, as it does when a loss scaler skips a step."
        )


class _Loss:
    """What the losses say about the steps at which a gradient was non-finite."""

    def __init__(self, timeline: Timeline, losses: list[int]) -> None:
        self.trainer = from_trainer(timeline)
        if self.trainer:
            losses = [c for c in losses if timeline.tensors[c].name == "train/loss"]
        # A loss that was never finite says nothing about any one step.
        ever_finite = ~np.isnan(timeline.outline(losses)[stats.MAX])
        frame = timeline.window(np.array(losses, np.int64)[ever_finite])
        self._steps = frame.steps
        self._sound = np.asarray(~stats.non_finite(frame.values).any(axis=0))
        if self.trainer:
            self._sound &= (frame.values[stats.NORM] > 0).all(axis=0)

    def outlived(self, step: int) -> bool:
        """Whether the next loss after `step` is sound. A bad update shows only there."""
        after = np.searchsorted(self._steps, step, "right")
        return bool(after < len(self._steps) and self._sound[after])

    @property
    def ends_sound(self) -> bool:
        return bool(self._sound[-1:].any())


def _end_of_skips(steps: Ints, bad: stats.Bools, loss: _Loss) -> int:
    """The first step of the first non-finite stretch that was no loss scaler's doing.

    A stretch is one of skips if the gradient came back and the loss outlived it. One that ends the
    log gets the benefit of the doubt while it is short, in a run that is known to skip.
    """
    edges = np.flatnonzero(np.diff(bad, prepend=False, append=False))
    for start, stop in zip(edges[::2], edges[1::2], strict=True):
        if stop < len(steps):
            # The Trainer rounds a tiny loss to 0, but a gradient that is back proves its weights.
            harmless = loss.trainer or loss.outlived(steps[stop - 1])
        elif start == 0 and not loss.trainer:
            harmless = loss.outlived(steps[0])  # The tag itself is broken.
        else:
            # With no finite gradient before it, it can only be the scaler's first search.
            skips = start > edges[0] or (loss.trainer and (start > 0 or steps[-1] <= _MOST_SKIPS))
            harmless = skips and loss.ends_sound and stop - start <= _MOST_SKIPS
        if not harmless:
            return int(steps[start])
    return FOREVER


def _began_beside_a_loss(timeline: Timeline, column: int, first: int, losses: list[int]) -> bool:
    """Whether another loss was finite when this tag began."""
    # A bad gradient or weight shows only in the loss of the step after it.
    count = 1 if column in losses else 2
    beside = timeline.head([loss for loss in losses if loss != column], count, first)
    return len(beside.steps) == count and not stats.non_finite(beside.values).any()
