"""All the runs under some log folders."""

import os
from collections.abc import Callable, Mapping

from tb_nan_plugin.format import files
from tb_nan_plugin.reading.run_log import RunLog
from tb_nan_plugin.reading.search import find_runs
from tb_nan_plugin.reading.trainings import assign, introduce, is_series, parent, training_among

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
        logs = {name: log for name, log in self._logs.items() if log.timelines or log.damage}
        # A writer that was never used is no lost run, if the rest of its training has content.
        used = [log for log in logs.values() if not log.unused]
        trainings = {log.training for log in used} | {parent(log.name) for log in used}
        return {
            name: log
            for name, log in logs.items()
            if not (log.unused and log.training in trainings)
        }

    def reload(self, progress: Progress = lambda done, total: None) -> None:
        """Reads whatever is new. One thread at a time may call this."""
        paths, problems = self._search()
        names = sorted(name for name in paths if self._wanted(name) or name in problems)
        trainings = {name: training_among(name, paths) for name in paths}
        self._logs = {name: self._logs.get(name) or RunLog(name) for name in names}
        self._read(self._logs, paths, problems, progress)
        # A run is judged together with its siblings, whether or not those are wanted.
        shown = {trainings[name] for name in names}
        of_series = {parent(name) for name, log in self._logs.items() if is_series(log)}
        unwanted = {
            name: RunLog(name)
            for name in sorted(paths.keys() - self._logs.keys())
            if of_series & {trainings[name], parent(name)} or trainings[name] in shown
        }
        self._read(unwanted, paths, problems, progress)
        assign(self._logs | unwanted, trainings)
        introduce(self._logs | unwanted)

    def _search(self) -> tuple[dict[str, list[str]], dict[str, str]]:
        """Each run's files, and for some folders why they cannot be listed."""
        paths: dict[str, list[str]] = {}
        problems = {}
        for root, prefix in self._roots.items():
            for folder in find_runs(root):
                name = f"{prefix}/{folder.name}" if prefix else folder.name
                paths.setdefault(name, []).extend(folder.paths)
                if folder.problem:
                    problems[name] = folder.problem
                    # What was read there before is not forgotten.
                    inside = name.removesuffix(".") if folder.name == "." else f"{name}/"
                    for known, log in self._logs.items():
                        if known == name or known.startswith(inside):
                            paths[known], problems[known] = log.paths, folder.problem
        return paths, problems

    @staticmethod
    def _read(
        logs: dict[str, RunLog],
        paths: dict[str, list[str]],
        problems: dict[str, str],
        progress: Progress,
    ) -> None:
        waiting = {name: log.look(paths[name], problems.get(name)) for name, log in logs.items()}
        done, total = 0, sum(waiting.values())

        def advance(count: int) -> None:
            nonlocal done
            done += count
            progress(done, total)

        # Small runs first: one huge run should not keep the rest off the screen.
        for name in sorted(waiting, key=waiting.__getitem__):
            logs[name].read(advance)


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
