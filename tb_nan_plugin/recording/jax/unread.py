"""Keeps the calls whose statistics are not read yet, and watches them from a thread.

The next call reads a step, and may be long in coming. The thread only looks at numbers that have
arrived, and never computes on a device: that could deadlock with the loop's own collectives.
"""

import threading
from collections import deque
from collections.abc import Callable

from tb_nan_plugin.recording.faults import Faults
from tb_nan_plugin.recording.jax.ran import Dispatched

_SECONDS = 0.1  # between looks


class Unread:
    """The thread calls `look`, holding `lock`, once for each call that ends before it is taken."""

    def __init__(self, look: Callable[[Dispatched], None], faults: Faults) -> None:
        self.lock = threading.RLock()
        self._look, self._faults = look, faults
        self._calls: deque[Dispatched] = deque()
        self._watched: list[Dispatched] = []
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None

    def __len__(self) -> int:
        return len(self._calls)

    def is_only(self, call: object) -> bool:
        return len(self._calls) == 1 and self._calls[0] is call

    def add(self, call: Dispatched) -> None:
        with self.lock:
            self._calls.append(call)
            self._watched.append(call)
            if self._thread is None:
                thread = threading.Thread(target=self._watch, name="numerics", daemon=True)
                thread.start()
                self._thread = thread

    def take(self) -> Dispatched | None:
        """The oldest."""
        with self.lock:
            call = self._calls.popleft() if self._calls else None
            if call in self._watched:
                self._watched.remove(call)
            return call

    def close(self) -> None:
        self._closed.set()
        if (thread := self._thread) and thread is not threading.current_thread():
            thread.join()

    def _watch(self) -> None:
        while not self._closed.wait(_SECONDS):
            with self.lock:
                with self._faults.contained("A failing step may reach the log late"):
                    self._look_at_ended()
                if not self._watched:
                    self._thread = None
                    return

    def _look_at_ended(self) -> None:
        while self._watched and self._watched[0].has_ended():
            self._look(self._watched.pop(0))
