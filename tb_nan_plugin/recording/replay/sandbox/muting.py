"""Keeps a replay from printing and logging again."""

import contextlib
import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any


class _Stream:
    def __init__(self, stream: Any, is_muted: Callable[[], bool]) -> None:
        self.stream, self._is_muted = stream, is_muted

    def write(self, text: Any) -> Any:
        return len(text) if self._is_muted() else self.stream.write(text)

    def writelines(self, lines: Iterable[Any]) -> None:
        for line in lines:
            self.write(line)

    @property
    def buffer(self) -> "_Stream":
        return _Stream(self.stream.buffer, self._is_muted)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


@contextlib.contextmanager
def muted(is_muted: Callable[[], bool]) -> Iterator[None]:
    """`is_muted` is asked at each write, by whichever thread makes it."""
    handle = logging.Logger.handle
    streams = {name: _Stream(getattr(sys, name), is_muted) for name in ("stdout", "stderr")}

    def handle_others(logger: logging.Logger, record: logging.LogRecord) -> None:
        if not is_muted():
            handle(logger, record)

    try:
        vars(sys).update({name: one for name, one in streams.items() if one.stream is not None})
        logging.Logger.handle = handle_others  # type: ignore[method-assign,assignment]
        yield
    finally:
        logging.Logger.handle = handle  # type: ignore[method-assign]
        for name, one in streams.items():
            if getattr(sys, name) is one:
                setattr(sys, name, one.stream)
