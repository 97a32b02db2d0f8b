"""What the steps around a spike show: whose doing it is, and whether it left harm."""

import enum
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from tb_nan_plugin.diagnosis.evidence.carried import carried_inputs
from tb_nan_plugin.diagnosis.evidence.growth import usual_size
from tb_nan_plugin.diagnosis.evidence.leaps import LEAP, Leap, what_moved_first
from tb_nan_plugin.diagnosis.evidence.noise import (
    HISTORY,
    LASTING,
    LEVEL_STEPS,
    OPENING_VALUES,
    POWER,
    least_rise,
    rises,
    unit_of,
)
from tb_nan_plugin.diagnosis.evidence.ordinary import is_reward
from tb_nan_plugin.diagnosis.text.wording import number
from tb_nan_plugin.diagnosis.warnings.history import History
from tb_nan_plugin.diagnosis.warnings.spike_search import is_watched, sizes_of
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import OptimizerReset
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.format.track import Frame

AFTERMATH = 20  # the steps after a spike that show whether it left harm
_FALLS_BACK = 0.2  # of the rise, at most, is left in the step after a bad batch
_MENDED = 0.1  # of the harm, at most, is left in the best late step
_VAST_GRADIENT = 30  # takes the place of `LEAP`, for a gradient norm
_TINY = float(np.finfo(np.float32).tiny)

REPAIR = "Repair or drop those examples."
KEEP_OPTIMIZER_STATE = "Save and load the optimizer's state together with the weights."
_LOWER = "Lower the learning rate."
_SCHEDULE = "The learning rate had just risen: mend its schedule, or lower its peak."


@dataclass(frozen=True)
class Reason:
    """A `planned` spike comes with the data or the schedule, as the user made them."""

    blames: Literal["batch", "weights", "planned", "new data", "unknown"]
    sentence: str
    advice: str = ""
    names_first: bool = False  # It says what moved first.
    rate: Leap | None = None  # the learning rate's rise, if that is what it names
    is_first_reward: bool = False
    is_about_examples: bool = False  # Its advice is to look for bad examples, or to mend them.


class Planned(enum.Enum):
    """What sets a batch apart by design, in words that follow "has"."""

    RARE_CLASS = "a label of 1, which most lack: a rare class"
    FIRST_REWARD = "the first reward"
    SHORT = "less than half the usual number of values"

    def reason(self, opening: str) -> Reason:
        sentence = f"{opening} {self.value}."
        return Reason("planned", sentence, _LOWER, is_first_reward=self is Planned.FIRST_REWARD)


@dataclass(frozen=True, eq=False)
class Series:
    """The finite values of one tensor before a step, at it and after it."""

    tensor: Tensor
    column: int
    before: Floats
    value: float  # NaN if it has none
    after: Floats
    length: int  # of the spike, in steps

    @cached_property
    def level(self) -> float:
        return float(np.median(self._calm))

    @property
    def _calm(self) -> Floats:
        """Its last values before the leap can have begun."""
        return self.before[-LEVEL_STEPS - LASTING + 1 :][:LEVEL_STEPS]

    @cached_property
    def settled(self) -> float:
        """Its level in the aftermath, once that is over."""
        return float(np.median(self.after)) if len(self.after) >= AFTERMATH else self.level

    @property
    def is_mending(self) -> bool:
        """Whether it is nearly back at its level in a late step, as in a fading oscillation."""
        late = self.after[AFTERMATH // 2 :].min(initial=np.inf)
        return bool(late - self.level <= _MENDED * (self.settled - self.level))

    @property
    def peak(self) -> float:
        return float(self.after[: self.length - 1].max(initial=self.value))

    def falls_back(self, steps: int) -> bool:
        """Whether it is nearly as before so many steps on. Weights and new data take longer."""
        left = self.after[steps - 1 : steps] - self.level
        height = self.after[: steps - 1].max(initial=self.value) - self.level
        return bool((left <= _FALLS_BACK * height).any())

    def spread(self, unit: float) -> float:
        """The log of its highest ratio to its level, before the leap can have begun."""
        return float(rises(self.before, unit)[: 1 - LASTING].max(initial=0))

    def rise(self, value: float, unit: float) -> float:
        """The log of a value's ratio to the level."""
        size = float(np.median(np.abs(self._calm)))
        return math.log1p(max(value - self.level, 0) / (size + unit))

    def is_vast(self, power: int) -> bool:
        """Whether it passes a power of its spread many times, with no unit added to the ratios."""
        factor = _VAST_GRADIENT if self.tensor.phase == "gradient" else LEAP
        spread = max(self.spread(_TINY), math.log1p(least_rise(len(self.before))))
        return self.rise(self.peak, _TINY) >= math.log(factor) + power * spread


class Scene:
    """The steps around the first of a spike.

    `frame` has the `columns` that `wanted` picks, and none of the earlier spikes.
    """

    def __init__(self, history: History, steps: range, columns: list[int], frame: Frame) -> None:
        self._history = history
        self.step = step = steps.start
        tensors = [history.tensors[column] for column in columns]
        sizes = sizes_of(tensors, frame.values)
        inputs = [tensor.phase == "input" for tensor in tensors]
        sizes[inputs] = stats.magnitude(frame.values[:, inputs])
        earlier = frame.steps < step
        self._series = []
        for tensor, column, own in zip(tensors, columns, sizes, strict=True):
            before, after = (own[np.isfinite(own) & some] for some in (earlier, frame.steps > step))
            if len(before):
                value = np.fmax.reduce(own[frame.steps == step], initial=np.nan)
                self._series.append(Series(tensor, column, before, float(value), after, len(steps)))

    @staticmethod
    def wanted(tensor: Tensor) -> bool:
        weights = tensor.phase == "weight" and tensor.role in ("total", "learning_rate")
        return not tensor.plain and (is_watched(tensor) or weights or tensor.phase == "input")

    @cached_property
    def leaping(self) -> Series | None:
        """The loss, if it rose beyond its noise, and otherwise the gradient norm that rose most."""
        watched = [s for s in self._series if is_watched(s.tensor) and s.value > s.level]
        return max(
            watched,
            key=lambda s: (s.tensor.phase == "loss" and self._is_high(s, s.value), self._height(s)),
            default=None,
        )

    @cached_property
    def harm(self) -> tuple[float, float] | None:
        """The loss before and after, if a usual batch is now worse than the worst was."""
        for loss in self._of("loss"):
            if self._is_high(loss, loss.settled) and not loss.is_mending:
                return loss.level, loss.settled
        return None

    @property
    def left_harm(self) -> bool | None:
        """None until the aftermath is over."""
        is_over = any(len(loss.after) >= AFTERMATH for loss in self._of("loss"))
        return self.harm is not None if is_over else None

    @property
    def warns(self) -> bool:
        """It left harm that no new data explains, or is so large that it needs a look anyway."""
        if self.reason.is_first_reward:  # The start says nothing of the loss to come.
            return False
        if self.reason.blames == "planned":
            return any(self._past_the_start(loss, loss.settled) for loss in self._of("loss"))
        if self.harm and (self.reason.blames != "new data" or self.in_depth.blames == "weights"):
            return True
        power = POWER - any(s.is_vast(POWER) for s in self._leapt_inputs)
        return any(
            s.is_vast(power) and (s.falls_back(s.length) or self._past_the_start(s, s.peak))
            for s in self._series
            if is_watched(s.tensor) and s.peak >= unit_of(self._opening(s))
        )

    @cached_property
    def reason(self) -> Reason:
        """It goes by inputs, losses, totals and the learning rate. `in_depth` adds the layers."""
        if self._leapt_inputs:
            moved = _moved(self._leapt_inputs[0], self.step)
            return Reason("batch", moved, REPAIR, names_first=True, is_about_examples=True)
        if planned := planned_batch(self._history, self.step):
            return planned.reason("Its batch has")
        if any(
            0 <= self.step - n.step <= 2 for n in self._history.timeline.notes_of(OptimizerReset)
        ):
            sentence = (
                "The optimizer had just lost its state, so its update moved every weight far."
            )
            return Reason("weights", sentence, KEEP_OPTIMIZER_STATE, names_first=True)
        back = self._next_is_ordinary()
        rate = rate_rose(self._history, self.step)
        if rate and not back:
            return rate
        if self._built_up():
            if planned := planned_batch(self._history, self.step, LEVEL_STEPS):
                return planned.reason("It follows a batch that has")
            return Reason("weights", "It built up over several steps.", _LOWER)
        if self._has_one_batch():
            return self._weights_jumped() or Reason(
                "weights", "Every step has the same batch, so the updates overshoot.", _LOWER
            )
        if back:
            return _look("batch", "The next step was ordinary, so its batch did it.")
        if jump := self._weights_jumped():
            return jump
        if self.leaping is None or not len(self.leaping.after):
            return _look("unknown", "No later step shows whether its batch did it.")
        if np.median(self.leaping.after) > 2 * self.leaping.value:
            return Reason("weights", "It went on rising, so the updates overshoot.", _LOWER)
        if any(
            self._past_the_start(loss, loss.after[:1].max(initial=0))
            for loss in self._of("loss")
            if loss is not self.leaping
        ):
            return Reason("weights", "Its update threw the loss far off.", _LOWER)
        sentence = (
            "It lasted, and no update before it was unusual: the data or the task may have changed."
        )
        return Reason("new data", sentence, "Look at the batches from that step on.")

    @cached_property
    def in_depth(self) -> Reason:
        """The reason, with the layer or the attention logits that moved first, if any did."""
        reason = self.reason
        if reason.blames == "planned" or reason.names_first:
            return reason
        first = next(iter(what_moved_first(self._history.timeline, self.step)), None)
        if first is None or first.tensor.phase not in ("activation", "weight"):
            return reason
        moved = f"What moved first: {first}."
        if first.tensor.role == "attention":
            return Reason(
                "weights", moved, "Normalise queries and keys, or lower the learning rate."
            )
        if first.tensor.phase == "weight" or first.step < self.step or reason.blames == "weights":
            return reason if reason.blames == "batch" else Reason("weights", moved, _LOWER)
        advice = "Look in that layer for a division by almost 0, or an exponential, and bound it."
        return Reason(reason.blames, f"{moved} {reason.sentence}", advice)

    @property
    def calm_inputs(self) -> set[str]:
        """An input that stayed within its range has extreme rows in other batches too."""
        return {s.tensor.name for s in self._of("input") if s not in self._leapt_inputs}

    def _of(self, phase: str) -> list[Series]:
        return [series for series in self._series if series.tensor.phase == phase]

    def _opening(self, series: Series) -> float:
        return self._history.opening(series.column)

    def _height(self, series: Series) -> float:
        return series.rise(series.value, unit_of(self._opening(series)))

    def _is_high(self, series: Series, value: float) -> bool:
        """Whether the value lies above all the recent noise, and by more than a trifle."""
        unit = unit_of(self._opening(series))
        return series.rise(value, unit) > max(
            series.spread(unit), 2 * least_rise(len(series.before))
        )

    def _past_the_start(self, series: Series, value: float) -> bool:
        return value >= max(LEAP * self._opening(series), unit_of(self._opening(series)))

    @cached_property
    def _leapt_inputs(self) -> list[Series]:
        leapt = [s for s in self._of("input") if s.value / LEAP > usual_size(s.before[None])[0] > 0]
        return [s for s in leapt if s.tensor not in carried_inputs(self._history.timeline)]

    def _next_is_ordinary(self) -> bool:
        """A gradient also falls back where its update has ruined the model, so the loss counts."""
        if self.leaping is None or not self.leaping.falls_back(1):
            return False
        others = [s for s in self._of("loss") if s is not self.leaping and len(s.after)]
        return not any(self._is_high(s, s.after[0]) and s.after[0] > s.value for s in others)

    def _has_one_batch(self) -> bool:
        """Token ids or pixels have the same extremes in every batch, but not the same norm."""
        columns = self._history.select(lambda t: t.phase == "input" and not t.plain)
        norms = self._history.tail(columns, LEVEL_STEPS, self.step).values[stats.NORM]
        is_data = [self._history.tensors[column].role != "target" for column in columns]
        return any(is_data) and norms.shape[1] > 2 and bool((norms == norms[:, :1]).all())

    def _built_up(self) -> bool:
        """Whether the step before was already far beyond the noise."""
        for series in (s for s in self._series if is_watched(s.tensor)):
            beyond = series.rise(series.before[-1], _TINY) - series.spread(_TINY)
            if len(series.before) > LEVEL_STEPS + OPENING_VALUES and beyond > math.log(2):
                return True
        return False

    def _weights_jumped(self) -> Reason | None:
        """A step's row has the weights after its update, so a change from outside shows there."""
        for series in (s for s in self._of("weight") if s.tensor.role == "total" and len(s.after)):
            norms = np.concatenate([series.before[-AFTERMATH:], [series.value], series.after[:1]])
            changes, own = np.abs(np.diff(norms)), len(norms) - 3
            for at in range(max(own - 1, LASTING), own + 1):
                # Its own update is large for new data too, but then so is the next.
                others = np.delete(changes, at) if at == own else changes[:at]
                if not changes[at] > LEAP * others.max():
                    continue
                sizes = f"from {number(norms[at])} to {number(norms[at + 1])}"
                if at == own and changes[at] <= LEAP * self._plain_update():
                    return _look("batch", f"Its update threw the weights' norm {sizes}.")
                if not self._trained_weights_moved(changes[at] / 2, otherwise=at < own):
                    continue
                sentence = f"What moved first: the weights' norm went {sizes} at a stroke."
                advice = "Lower the learning rate, unless something else changed the weights."
                return Reason("weights", sentence, advice, names_first=True)
        return None

    def _trained_weights_moved(self, least: float, *, otherwise: bool) -> bool:
        """The total holds a target network too. `otherwise` is for a log without single weights."""
        columns = self._history.select(
            lambda t: (t.phase, t.role) == ("weight", "variable") and not t.has("untrained")
        )
        frame = self._history.window(columns, self.step - 2, self.step)
        if len(frame.steps) < 3:
            return otherwise
        norms = np.hypot.reduce(np.nan_to_num(frame.values[stats.NORM]), axis=0)
        return bool(np.abs(np.diff(norms)).max() >= least)

    def _plain_update(self) -> float:
        """The length of the step's update, if it was the learning rate times the gradient."""
        rates = [s.value for s in self._of("weight") if s.tensor.role == "learning_rate"]
        return max(rates, default=0.0) * max((s.value for s in self._of("gradient")), default=0.0)


def planned_batch(history: History, step: int, steps: int = 1) -> Planned | None:
    """What sets apart, by design, the batch of `step` or one of so many up to it."""
    columns = history.select(lambda tensor: tensor.phase == "input" and not tensor.plain)
    frame = history.tail(columns, HISTORY, step)
    for column, values in zip(columns, frame.values.swapaxes(0, 1), strict=True):
        tensor, values = history.tensors[column], values[:, stats.recorded(values)]
        before, lately = values[stats.MAX, :-steps], values[stats.MAX, -steps:]
        if not len(before):
            continue
        if tensor.role == "target" and (np.median(before), lately.max()) == (0, 1):
            return Planned.RARE_CLASS
        if is_reward(tensor) and np.ptp(before) == 0 and (lately != before[0]).any():
            return Planned.FIRST_REWARD
        counts = values[stats.SIZE]
        if column == columns[0] and 2 * counts[-steps:].min() < np.median(counts):
            return Planned.SHORT
    return None


def rate_rose(history: History, step: int) -> Reason | None:
    """Whether the learning rate was rising just before a step, to over twice what it had been."""
    for column in history.select(lambda t: t.role == "learning_rate" and not t.plain):
        frame = history.tail([column], HISTORY, step - 1)
        frame = frame.take(np.isfinite(frame.values[stats.MAX, 0]))
        steps, rates = frame.steps, frame.values[stats.MAX, 0]
        if not len(rates):
            continue
        peak = max(len(rates) - AFTERMATH, 0) + int(np.argmax(rates[-AFTERMATH:]))
        low = peak - int(np.argmin(rates[peak::-1]))
        if rates[peak] <= 2 * rates[low] or rates[peak] <= rates[peak - 1]:
            continue
        sizes = f"from {number(rates[low])} at step {steps[low]} to {number(rates[peak])}"
        if rates[peak] <= history.timeline.outline([column], int(steps[low]))[stats.MAX, 0]:
            return Reason("planned", f"The learning rate went back {sizes}.", _SCHEDULE)
        sentence = f"What moved first: the learning rate went {sizes} at step {steps[peak]}."
        rise = Leap(history.tensors[column], column, int(steps[peak]), rates[low], rates[peak])
        return Reason("weights", sentence, _SCHEDULE, names_first=True, rate=rise)
    return None


def _look(blames: Literal["batch", "unknown"], sentence: str) -> Reason:
    advice = "Look at that batch for a wrong label, or a value at which the loss is steep."
    return Reason(blames, sentence, advice, is_about_examples=True)


def _moved(series: Series, step: int) -> str:
    usual = float(usual_size(series.before[None])[0])
    return f"What moved first: {Leap(series.tensor, series.column, step, usual, series.value)}."
