"""Lets `tb-numerics run` stand back when the script makes a Monitor or a callback of its own."""

from collections.abc import Callable

from tb_nan_plugin.recording.policy.options import Options

listeners: list[Callable[[Options], None]] = []


def announce(options: Options) -> None:
    """Each public constructor calls this, before it hooks anything."""
    for listener in listeners:
        listener(options)
