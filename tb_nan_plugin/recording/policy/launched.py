"""What `tb-numerics run` shares with the recording. It is loaded before the script's own imports.

The launcher stands back when the script makes a Monitor or a callback of its own.
"""

from collections.abc import Callable

from tb_nan_plugin.recording.policy.options import Options

listeners: list[Callable[[Options], None]] = []


class ScriptStopped(SystemExit):
    """Ends a script that knows nothing of `should_stop`. Its `finally` blocks still run."""


def announce(options: Options) -> None:
    """Each public constructor calls this, before it hooks anything."""
    for listener in listeners:
        listener(options)
