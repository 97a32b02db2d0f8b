"""Keeps a fault in this package from reaching the user's training.

Every hook, patch and background thread runs our code through `Faults`. With the environment
variable `TB_NUMERICS_STRICT=1`, as in the tests, a fault raises instead.
"""

import contextlib
import os
import secrets
import traceback
from collections.abc import Callable, Iterator

from tb_nan_plugin.diagnosis.strict import is_strict
from tb_nan_plugin.diagnosis.verdict import NumericsError
from tb_nan_plugin.format import files
from tb_nan_plugin.recording.messages import complain


class MeantForUser(Exception):
    """An error that we raise on purpose, and that is therefore no fault."""


class Faults:
    """Reports each fault once, and saves its traceback in `folder`.

    `note` gets the same sentence as the user, for the log.
    """

    def __init__(self, folder: str, note: Callable[[str], object] | None = None) -> None:
        self._folder, self._note = folder, note
        self._reported: set[str] = set()

    @contextlib.contextmanager
    def contained(self, consequence: str) -> Iterator[None]:
        """A fault in the block ends the block. See `report` for `consequence`."""
        try:
            yield
        except Exception as error:
            self.report(error, consequence)

    @contextlib.contextmanager
    def at_close(self, ending: BaseException | None) -> Iterator[None]:
        """For a last look at the weights, after the exception `ending` or none."""
        try:
            yield
        except Exception as error:
            # What ended training may have left the device unusable, which is no fault of ours.
            if ending is None or not isinstance(error, RuntimeError):
                self.report(error, "Not recorded: the state after the last step")

    def report(self, error: Exception, consequence: str) -> None:
        """For a handler that has more to do, or that runs too often for a `with`.

        `consequence` says what the user loses, as in "A step was not recorded".
        """
        if isinstance(error, NumericsError | MeantForUser) or is_strict():
            raise error
        if consequence not in self._reported:
            self._reported.add(consequence)
            message = f"{consequence}, for a fault in tb_nan_plugin ({error!r:.300})."
            if self._note:
                self._note(message)
            complain(f"{message} Training goes on.{self._save(error, consequence)}")

    def _save(self, error: Exception, consequence: str) -> str:
        """Returns a sentence that says where, or nothing if the folder cannot be written."""
        path = os.path.join(self._folder, f"fault_{secrets.token_hex(4)}.txt")
        lines = [f"{consequence}.\n", *traceback.format_exception(error)]
        try:
            files.write(path, "".join(lines).encode(errors="backslashreplace"))
        except OSError:
            return ""
        return f" For a bug report, the traceback is in {path}."
