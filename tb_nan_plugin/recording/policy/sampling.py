"""Which steps get rows for their layers under `detail="sampled"`."""

EVERY = 50  # steps
_AFTER_A_LEAP = 20  # steps
_REST = 200  # steps between two such stretches, so that a restless run stays cheap


class Sampler:
    def __init__(self, first: int) -> None:
        self._first = first
        self._stretch = range(first - _REST, first - _REST)

    def takes(self, step: int) -> bool:
        return step == self._first or step % EVERY == 0 or step in self._stretch

    def leapt(self, step: int) -> None:
        """A signal leapt at `step`, so the next ones are worth a closer look."""
        if step >= self._stretch.stop + _REST:
            self._stretch = range(step + 1, step + 1 + _AFTER_A_LEAP)
