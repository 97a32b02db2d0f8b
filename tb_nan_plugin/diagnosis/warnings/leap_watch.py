"""The test for a leap, one value at a time. The training thread and the verdict share it."""

import math
from collections import deque

_LEVEL_STEPS = 15  # their median is a series' level
_SPREAD_STEPS = 200  # their highest rise over the level is its spread
_LEAST_SPREAD = 1.1  # of a series that has no noise
_RISING_STEPS = 2  # a leap may take this long, so the spread leaves the latest steps out
HISTORY = _LEVEL_STEPS + _SPREAD_STEPS + 5  # the values that a judgement rests on, and the opening

# A leap passes the level by this factor times a power of the spread. A power, because the heavier
# the tails of the data, the further a new record passes the old one.
_LOSS_FACTOR, _GRADIENT_FACTOR = 10.0, 30.0
LIKELY, CERTAIN = 2, 3  # heavy tails reach the first power now and then, and hardly ever the second
# It also reaches this size. A task that is solved, or an agent that has yet to find a reward, has
# so small a loss that any ordinary batch would be a leap.
_LOSS_FLOOR, _GRADIENT_FLOOR = 1.0, 10.0
_SMALL_SCALE = 1e4  # times the opening value: the floor of a series that is small throughout
OPENING_VALUES = 3  # the largest of them is the opening value; none of them can leap
_FEW_STEPS = 40  # fewer say little about the tails, so the factor grows


class Watched:
    """A loss, a gradient norm or the size of an input, as far as it has come."""

    def __init__(self, factor: float = _LOSS_FACTOR, floor: float = _LOSS_FLOOR) -> None:
        self.opening = 0.0
        self.level = 0.0  # before the latest value
        self._factor, self._floor = factor, floor
        self._sizes: deque[float] = deque(maxlen=_LEVEL_STEPS)
        self._rises: deque[float] = deque(maxlen=_SPREAD_STEPS)

    @classmethod
    def of_gradient(cls) -> "Watched":
        return cls(_GRADIENT_FACTOR, _GRADIENT_FLOOR)

    def could_leap(self, level: float, value: float) -> bool:
        """Whether `value` would be a leap from `level` in a series with no spread."""
        return (
            value > self._factor * level
            and 0 < min(self._floor, _SMALL_SCALE * self.opening) <= value
        )

    def add(self, value: float) -> float:
        """Returns the power of the spread that the value reaches, or 0 if it is no leap at all.

        One that is not finite is passed over.
        """
        if not math.isfinite(value):
            return 0.0
        size, sizes, rises = abs(value), self._sizes, self._rises
        self.level = sorted(sizes)[len(sizes) // 2] if sizes else size
        rise = value / (self.level or math.ulp(0))
        power = 0.0
        if len(rises) < OPENING_VALUES:
            self.opening = max(self.opening, size)
        elif self.could_leap(self.level, value):
            power = self._power(rise)
        sizes.append(size)
        rises.append(rise)
        return power

    def _power(self, rise: float) -> float:
        rises = list(self._rises)
        spread = max(_LEAST_SPREAD, *rises[:-_RISING_STEPS])
        if rise <= max(spread, *rises[-_RISING_STEPS:]):
            return 0.0  # The steps that follow a leap are no new one.
        doubt = 1 + (_FEW_STEPS / len(rises)) ** 2
        return math.log(rise / self._factor / doubt, spread)


class LeapWatch:
    """Tells the recorder which steps the verdict may later call a spike."""

    def __init__(self) -> None:
        self._loss, self._gradient = Watched(), Watched.of_gradient()

    def leaps(self, loss: float, gradient_norm: float) -> bool:
        """Call it once for each step that did not fail, with NaN for what was not recorded."""
        return max(self._loss.add(loss), self._gradient.add(gradient_norm)) >= LIKELY
