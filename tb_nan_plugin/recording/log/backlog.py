"""Records that wait for the disk, within a bound."""

from dataclasses import dataclass

from tb_nan_plugin.format.events import Schema

MAX_BYTES = 32 << 20  # some 20,000 steps of a model with 300 rows


@dataclass(frozen=True, eq=False)
class Pending:
    """The records of one block, or of one note, which has no schema."""

    data: bytes
    first: int
    last: int
    schema: Schema | None = None
    routine: bool = False  # a verdict would be the same without it


class Backlog:
    """Past its bound it drops routine steps, oldest first. The first failure goes last."""

    def __init__(self) -> None:
        self.entries: list[Pending] = []
        self.dropped: list[tuple[int, int]] = []  # the first and last step of each stretch
        self._bytes = 0

    def add(self, entry: Pending) -> None:
        self.entries.append(entry)
        self._bytes += len(entry.data)

    def clear(self) -> None:
        self.entries, self.dropped, self._bytes = [], [], 0

    def trim(self) -> None:
        if self._bytes <= MAX_BYTES:
            return
        routine = [entry for entry in self.entries if entry.routine]
        others = [entry for entry in reversed(self.entries) if not entry.routine]
        leaving = set()
        for entry in routine + others:
            if self._bytes <= MAX_BYTES:
                break
            leaving.add(entry)
            self._bytes -= len(entry.data)
        self.entries = [entry for entry in self.entries if entry not in leaving]
        self.dropped = _joined([*self.dropped, *((entry.first, entry.last) for entry in leaving)])


def _joined(stretches: list[tuple[int, int]]) -> list[tuple[int, int]]:
    result: list[tuple[int, int]] = []
    for first, last in sorted(stretches):
        if result and first <= result[-1][1] + 1:
            result[-1] = (result[-1][0], max(last, result[-1][1]))
        else:
            result.append((first, last))
    return result
