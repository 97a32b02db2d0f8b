"""`--notify`: hands each event's verdict to a command, which training never waits for."""

import atexit
import contextlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from typing import Any

from tb_nan_plugin.launcher.launch import VARIABLE, rank

_SECONDS_AT_EXIT = 10.0


def split(command: str) -> list[str]:
    """Raises `ValueError` for one that cannot be run."""
    words = shlex.split(command, posix=os.name == "posix")
    if not words or not (program := shutil.which(words[0])):
        raise ValueError(f"--notify: there is no command {' '.join(words[:1])!r}.")
    return [os.path.abspath(program), *words[1:]]


class Notifier:
    """It runs the command in `folder`, as the script may have left that."""

    def __init__(self, command: Sequence[str], folder: str) -> None:
        self._command, self._folder = command, folder
        self._waiting: list[threading.Thread] = []
        atexit.register(self.wait)

    def __call__(self, verdict: Any) -> None:
        """Rank 0 tells of everything, and another only of a failure whose cause it has."""
        if rank() and not (verdict.failure and not verdict.rollbacks and verdict.failure.worker):
            return
        thread = threading.Thread(target=self._run, args=(verdict.to_dict(),), daemon=True)
        try:
            thread.start()
        except RuntimeError:  # Python is exiting, and training is over.
            thread.run()
        self._waiting = [*filter(threading.Thread.is_alive, self._waiting), thread]

    def wait(self) -> None:
        deadline = time.monotonic() + _SECONDS_AT_EXIT
        for thread in filter(threading.Thread.is_alive, self._waiting):
            thread.join(max(deadline - time.monotonic(), 0))

    def _run(self, document: object) -> None:
        environment = {name: value for name, value in os.environ.items() if name != VARIABLE}
        try:
            with tempfile.TemporaryFile() as file:  # A pipe would be cut if the job ended first.
                file.write(json.dumps(document).encode())
                file.seek(0)
                child = subprocess.Popen(
                    self._command, stdin=file, stdout=2, cwd=self._folder, env=environment
                )
            is_late = threading.current_thread() is threading.main_thread()
            status = child.wait(_SECONDS_AT_EXIT if is_late else None)
            problem = status and f"ended with status {status}"
        except (OSError, subprocess.TimeoutExpired) as error:
            problem = f"failed ({type(error).__name__})"
        with contextlib.suppress(OSError, ValueError):
            if problem:
                print(f"\n[numerics] The command of --notify {problem}.", file=sys.stderr)
