"""The test for a leap, one value at a time. The training thread and the verdict share it."""

import math
from collections import deque
from itertools import islice

_LEVEL_STEPS = 15  # their median is a series' level
_SPREAD_STEPS = 200  # their highest rise over the level is its spread
_RISING_STEPS = 2  # a leap may take this long, so the spread leaves the latest steps out
HISTORY = _LEVEL_STEPS + _SPREAD_STEPS + 5  # the values that a judgement rests on, and the opening

# A leap passes the level by this factor times the cube of the spread. Cubed, because the heavier
# the tails of the data, the further a new record passes the old one.
_LOSS_FACTOR, _GRADIENT_FACTOR = 10.0, 30.0
# It also reaches this size. A task that is solved, or an agent that has yet to find a reward, has
# so small a loss that any ordinary batch would be a leap.
_LOSS_FLOOR, _GRADIENT_FLOOR = 1.0, 10.0
_SMALL_SCALE = 1e4  # times the opening value: the floor of a series that is small throughout
OPENING_VALUES = 3  # the largest of them is the opening value; none of them can leap
_FEW_STEPS = 40  # fewer say little about the tails, so the factor grows


class Series:
    """A loss or a gradient norm, as far as it has come."""

    def __init__(self, factor: float, floor: float) -> None:
        self.opening = 0.0
        self.level = 0.0  # before the latest value
        self._factor, self._floor = factor, floor
        self._sizes: deque[float] = deque(maxlen=_LEVEL_STEPS)
        self._rises: deque[float] = deque(maxlen=_SPREAD_STEPS)

    @classmethod
    def of_loss(cls) -> "Series":
        return cls(_LOSS_FACTOR, _LOSS_FLOOR)

    @classmethod
    def of_gradient(cls) -> "Series":
        return cls(_GRADIENT_FACTOR, _GRADIENT_FLOOR)

    def leaps(self, value: float) -> bool:
        """Takes the next value. One that is not finite is passed over."""
        if not math.isfinite(value):
            return False
        size, sizes, rises = abs(value), self._sizes, self._rises
        self.level = sorted(sizes)[len(sizes) // 2] if sizes else size
        rise = value / (self.level or math.ulp(0))
        leapt = False
        if len(rises) < OPENING_VALUES:
            self.opening = max(self.opening, size)
        elif rise >= self._factor and 0 < min(self._floor, _SMALL_SCALE * self.opening) <= value:
            spread = max(1.0, *islice(rises, len(rises) - _RISING_STEPS))
            doubt = 1 + (_FEW_STEPS / len(rises)) ** 2
            leapt = (rise / self._factor / doubt) ** (1 / 3) > spread
        sizes.append(size)
        rises.append(rise)
        return leapt


class LeapWatch:
    """Tells the recorder which steps the verdict may later call a spike."""

    def __init__(self) -> None:
        self._loss, self._gradient = Series.of_loss(), Series.of_gradient()

    def leaps(self, loss: float, gradient_norm: float) -> bool:
        """Call it once for each step that did not fail, with NaN for what was not recorded."""
        return self._loss.leaps(loss) | self._gradient.leaps(gradient_norm)
