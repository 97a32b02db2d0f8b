"""Keeps track of the passes over data that make no update, and of which of them fail."""

from tb_nan_plugin.format.notes import During

Pass = tuple[During, str]  # with the name of the data


class Evaluations:
    """Only a change is news: the first failing batch of some data, and the next clean pass."""

    def __init__(self) -> None:
        self._under_way: dict[Pass, bool] = {}  # whether a batch has failed
        self._failing: dict[Pass, bool] = {}  # as the log has it

    @property
    def during(self) -> During | None:
        """Of the passes that are under way."""
        return next(iter(self._under_way))[0] if self._under_way else None

    def is_failing(self, key: Pass) -> bool:
        return self._failing.get(key, False)

    def add(self, key: Pass, *, failed: bool) -> None:
        self._under_way[key] = self._under_way.get(key) or failed

    def mark_failing(self, key: Pass) -> None:
        self._failing[key] = True

    def end(self) -> list[Pass]:
        """Ends the passes that are under way, and returns those that are newly clean."""
        passes, self._under_way = self._under_way, {}
        clean = [k for k, failed in passes.items() if not failed and self._failing.get(k, True)]
        self._failing.update(dict.fromkeys(clean, False))
        return clean
