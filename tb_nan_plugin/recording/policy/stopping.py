"""Whether training should stop, and whether it did."""

from typing import NamedTuple

from tb_nan_plugin.recording.messages import say
from tb_nan_plugin.recording.policy.launched import ScriptStopped
from tb_nan_plugin.recording.policy.options import StoppedBy

_FIRST_REMINDER, _REMINDER_GROWTH = 3, 10  # steps past the stop, and the factor to the next


class Wish(NamedTuple):
    """A reason to stop that the other workers have yet to hear of."""

    reason: str
    raises: bool


class Stopping:
    def __init__(self, by: StoppedBy) -> None:
        self._by = by
        self.reason: str | None = None
        self.wish: Wish | None = None
        self._raised = False
        self._steps_past = 0
        self._next_reminder = _FIRST_REMINDER

    @property
    def obeyed(self) -> bool:
        """Whether `should_stop` was set, and training has as good as ended there."""
        return self.reason is not None and not self._raised and self._steps_past < _FIRST_REMINDER

    def stop(self, reason: str, *, tell: bool) -> None:
        self.wish = None
        if self.reason is None:
            self.reason = reason
            if tell and self._by != "loop":
                say(f"Training stops: {reason}.")
            elif tell:
                say(f"Training should stop: {reason}. {_HOW}")

    def raised(self, reason: str) -> None:
        """A loop that catches the error has not overlooked it, and needs no reminder."""
        self.reason, self.wish, self._raised = reason, None, True

    def end_script(self) -> None:
        """Call it when a step is over."""
        if self._by == "launcher" and self.reason is not None and not self._raised:
            raise ScriptStopped(1)

    def stepped(self) -> None:
        """Another step has begun."""
        if self.reason is None or self._raised:
            return
        self._steps_past += 1
        if self._steps_past == self._next_reminder:
            self._next_reminder *= _REMINDER_GROWTH
            say(
                f"Training has gone on for {self._steps_past:,} steps, though it should have "
                f"stopped: {self.reason}. {_HOW}"
            )


_HOW = 'Leave the loop when monitor.should_stop is true, or pass on_failure="raise".'
