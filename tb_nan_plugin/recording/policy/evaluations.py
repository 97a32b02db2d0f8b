"""Keeps track of the passes over data that make no update, and of which of them fail."""

from tb_nan_plugin.format.notes import During

Key = tuple[During, str]  # with the name of the data


class Evaluations:
    """Only a change is news: the first failing batch of some data, and the next clean pass."""

    def __init__(self) -> None:
        self.during: During | None = None  # of the passes that are under way
        self._under_way: dict[Key, bool] = {}  # whether a batch has failed
        self._failing: dict[Key, bool] = {}  # as the log has it

    def is_failing(self, key: Key) -> bool:
        return self._failing.get(key, False)

    def add(self, key: Key, *, failed: bool) -> None:
        self.during, self._under_way[key] = key[0], self._under_way.get(key) or failed

    def mark_failing(self, key: Key) -> None:
        self._failing[key] = True

    def end(self) -> list[Key]:
        """Ends the passes that are under way, and returns those that are newly clean."""
        passes, self._under_way, self.during = self._under_way, {}, None
        clean = [k for k, failed in passes.items() if not failed and self._failing.get(k, True)]
        self._failing.update(dict.fromkeys(clean, False))
        return clean
