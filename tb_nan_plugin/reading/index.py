"""All the runs under some log folders."""

import itertools
import os
import posixpath
from collections.abc import Callable, Container, Mapping

from tb_nan_plugin.diagnosis.findings import training_of
from tb_nan_plugin.diagnosis.ordinary import SERIES
from tb_nan_plugin.reading import files
from tb_nan_plugin.reading.run_log import RunLog
from tb_nan_plugin.reading.search import find_runs

Progress = Callable[[int, int], None]  # bytes read, bytes to read
Wanted = Callable[[str], object]  # by a run's name
# Losses first. With thousands of folders, all against all would take quadratic time.
_MOST_SIBLING_CURVES = 100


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
        used = [name for name, log in logs.items() if not log.unused]
        trainings = {training_of(name) for name in used} | {_parent(name) for name in used}
        return {
            name: log
            for name, log in logs.items()
            if not (log.unused and training_of(name) in trainings)
        }

    def reload(self, progress: Progress = lambda done, total: None) -> None:
        """Reads whatever is new. One thread at a time may call this."""
        paths, problems = self._search()
        names = sorted(name for name in paths if self._wanted(name) or name in problems)
        self._logs = {name: self._logs.get(name) or RunLog(name) for name in names}
        self._read(self._logs, paths, problems, progress)
        # Ordinary tags are judged together with their siblings, whether or not those are wanted.
        families = _families(self._logs)
        unwanted = {
            name: RunLog(name)
            for name in paths.keys() - self._logs.keys()
            if training_of(name) in families
            or any(map(_is_series, families.get(_parent(name), [])[:1]))
        }
        self._read(unwanted, paths, problems, progress)
        for members in _families(self._logs | dict(sorted(unwanted.items()))).values():
            _introduce(members, paths)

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


def _families(logs: dict[str, RunLog]) -> dict[str, list[RunLog]]:
    """The runs that have ordinary tags, by training."""
    families: dict[str, list[RunLog]] = {}
    for name, log in logs.items():
        if any(tensor.plain for timeline in log.timelines for tensor in timeline.tensors):
            family = _parent(name) if _is_series(log) else training_of(name)
            families.setdefault(family, []).append(log)
    return families


def _introduce(members: list[RunLog], names: Container[str]) -> None:
    """Shows each run the curves of the others. `names` are those of all runs."""
    curves = [(log, curve) for log in members if len(members) > 1 for curve in log.curves()]
    curves.sort(key=lambda pair: pair[1].tensor.phase != "loss")
    for log in members:
        others = (curve for owner, curve in curves if owner is not log)
        ours = posixpath.normpath(f"{training_of(log.name)}/numerics")
        better = ours if ours in names and ours != log.name else None
        log.set_siblings(list(itertools.islice(others, _MOST_SIBLING_CURVES)), better)


def _is_series(log: RunLog) -> bool:
    """Whether PyTorch's `add_scalars` made the folder, for one series of its parent."""
    tensors = (tensor for timeline in log.timelines for tensor in timeline.tensors)
    return any(trait.startswith(SERIES) for tensor in tensors for trait in tensor.traits)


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
