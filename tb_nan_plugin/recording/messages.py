"""What the training process says."""

import contextlib
import sys
import warnings

from tb_nan_plugin.diagnosis.text.report import printable


def say(text: str) -> None:
    """Starts a new line, since a progress bar may hold the current one."""
    with contextlib.suppress(OSError, ValueError):
        print(f"\n[numerics] {text}", file=sys.stderr, flush=True)


def complain(text: str) -> None:
    """About the recording itself. Training goes on, even where warnings are made errors."""
    try:
        warnings.warn(f"[numerics] {printable(text)}", RuntimeWarning, stacklevel=2)
    except RuntimeWarning:
        say(printable(text))
