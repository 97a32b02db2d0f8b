"""All the runs under some log folders."""

import os
import posixpath
from collections.abc import Callable, Mapping

from tb_nan_plugin.diagnosis.findings import training_of
from tb_nan_plugin.reading import files
from tb_nan_plugin.reading.run_log import RunLog

Progress = Callable[[int, int], None]  # bytes read, bytes to read
Wanted = Callable[[str], object]  # by a run's name


class Index:
    """`roots` maps each log folder to a prefix for its runs' names, as --logdir_spec does."""

    def __init__(self, roots: Mapping[str, str | None], wanted: Wanted = lambda _: True) -> None:
        self._wanted = wanted
        self._roots = {os.path.expanduser(path): prefix for path, prefix in roots.items()}
        self._logs: dict[str, RunLog] = {}

    @property
    def runs(self) -> dict[str, RunLog]:
        """The runs that have something to show, by name. Safe to call during a reload."""
        shown = {name: log for name, log in self._logs.items() if log.timelines or log.gaps}
        # A writer that was never used is no lost run, if the rest of its training has content.
        used = [name for name, log in shown.items() if not log.unused]
        families = {training_of(name) for name in used} | {_parent(name) for name in used}
        return {
            name: log
            for name, log in shown.items()
            if not log.unused or training_of(name) not in families
        }

    def reload(self, progress: Progress = lambda done, total: None) -> None:
        """Reads whatever is new. One thread at a time may call this."""
        found: dict[str, list[str]] = {}
        for root, prefix in self._roots.items():
            for name, paths in files.find_runs(root):
                found.setdefault(f"{prefix}/{name}" if prefix else name, []).extend(paths)
        names = sorted(filter(self._wanted, found))
        self._logs = {name: self._logs.get(name) or RunLog(name) for name in names}
        waiting = {name: log.look(found[name]) for name, log in self._logs.items()}
        done, total = 0, sum(waiting.values())

        def advance(count: int) -> None:
            nonlocal done
            done += count
            progress(done, total)

        # Small runs first: one huge run should not keep the rest off the screen.
        for name in sorted(waiting, key=waiting.__getitem__):
            self._logs[name].read(advance)


def _parent(name: str) -> str:
    return posixpath.dirname(name) or "."


def read_all(
    log_dir: str | os.PathLike[str],
    progress: Progress = lambda *_: None,
    wanted: Wanted = lambda _: True,
) -> Index:
    path = os.path.expanduser(os.fspath(log_dir))
    if not files.exists(path):
        raise FileNotFoundError(
            f"{path} does not exist. Give the folder that you pass to tensorboard --logdir."
        )
    index = Index({path: None}, wanted)
    index.reload(progress)
    return index
