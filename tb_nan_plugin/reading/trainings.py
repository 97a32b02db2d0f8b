"""Which runs are one training, and which of their attempts are the same start of it."""

import itertools
import math
import posixpath
import re
from collections.abc import Container, Iterable, Iterator, Mapping

from tb_nan_plugin.diagnosis.diagnose import Relatives
from tb_nan_plugin.diagnosis.evidence.ordinary import SERIES, Curve
from tb_nan_plugin.diagnosis.findings import training_of
from tb_nan_plugin.reading.run_log import RunLog, Stint

# Lightning's logger and the Hugging Face Trainer's make a new folder each time that they start.
_ONE_START = re.compile(r"version_\d+|[^\W\d]+\.?\d\d_\d\d-\d\d-\d\d_.*")
_ALL_STARTS = ("lightning_logs", "runs")
# Losses first. With thousands of folders, all against all would take quadratic time.
_MOST_SIBLING_CURVES = 100

Starts = dict[tuple[RunLog, int], int]  # by run and attempt


def training_among(run: str, runs: Container[str]) -> str:
    """Without our record beside them, a logger's folders may be the experiments of a sweep."""
    folders = []
    if _ONE_START.fullmatch(posixpath.basename(run)):
        folders = [run, parent(run)]
        if posixpath.basename(parent(run)) in _ALL_STARTS:
            folders.append(parent(parent(run)))
    return next((folder for folder in folders if record_in(folder) in runs), training_of(run))


def assign(logs: Mapping[str, RunLog], by_name: Mapping[str, str]) -> None:
    """Gives each run its training: that of its name, unless its files show another.

    A logger that a process wrote while it trained belongs to that training, wherever its folder is.
    """
    records: dict[str | None, list[tuple[Stint, str]]] = {}
    for name, log in logs.items():
        for stint in log.stints() if log.is_record else ():
            records.setdefault(stint.writer, []).append((stint, by_name[name]))
    records.pop(None, None)
    trainings: dict[str, str] = {}
    for name, log in sorted(logs.items()):
        trainings[name] = training = by_name[name]
        if not log.is_record and record_in(training) not in logs:
            meanwhile = {
                recorded
                for own in (log.stints() if records else ())
                for stint, recorded in records.get(own.writer, ())
                if own.began <= stint.ended and stint.began <= own.ended
            }
            is_part = is_series(log) or log.is_hparams
            if len(meanwhile) == 1:
                trainings[name] = meanwhile.pop()
            elif is_part and (parent(name) in logs or record_in(parent(name)) in logs):
                trainings[name] = trainings.get(parent(name), parent(name))
        log.set_training(trainings[name])


def record_in(training: str) -> str:
    return posixpath.normpath(f"{training}/numerics")


def parent(name: str) -> str:
    return posixpath.dirname(name) or "."


def is_series(log: RunLog) -> bool:
    """Whether PyTorch's `add_scalars` made the folder, for one series of its parent."""
    tensors = (tensor for timeline in log.timelines for tensor in timeline.tensors)
    return any(trait.startswith(SERIES) for tensor in tensors for trait in tensor.traits)


def introduce(logs: Mapping[str, RunLog]) -> None:
    """Tells each run what the other runs of its training have to do with it."""
    curves = dict(_sibling_curves(logs.values()))
    trainings: dict[str, list[RunLog]] = {}
    for log in logs.values():
        trainings.setdefault(log.training, []).append(log)
    for training, members in trainings.items():
        record = logs.get(record_in(training))
        starts, trained = _starts(members) if record else ({}, {})
        recorded = {start for (log, _), start in starts.items() if log is record}
        # Only a start that trains takes the place of those before it.
        latest = max(trained, default=-1)
        for log in members:
            own = [starts.get((log, attempt)) for attempt in range(len(log.timelines))]
            last = own[-1] if own else None
            relatives = Relatives(
                curves=curves.get(log, ()),
                starts=tuple(own),
                record=record.name if record and record is not log else None,
                recorded=frozenset(recorded),
                successor=trained[latest].name if last is not None and last < latest else None,
            )
            log.set_relatives(relatives)


def _starts(members: list[RunLog]) -> tuple[Starts, dict[int, RunLog]]:
    """Numbers the times that the training was started: what was written meanwhile is one start.

    Also gives, for each start that trained, the run that has the most to say of it.
    """
    stints = [(stint, log) for log in members for stint in log.stints()]
    numbered, start, end = [], -1, -math.inf
    for stint, log in sorted(stints, key=lambda pair: pair[0].began):
        start += stint.began > end
        end = max(end, stint.ended)
        numbered.append((stint, log, start))
    # An attempt that was carried on, or evaluated later, counts where it last trained.
    numbered.sort(key=lambda entry: (entry[0].trains, entry[1].is_record))
    starts = {(log, stint.attempt): start for stint, log, start in numbered}
    return starts, {start: log for stint, log, start in numbered if stint.trains}


def _sibling_curves(logs: Iterable[RunLog]) -> Iterator[tuple[RunLog, tuple[Curve, ...]]]:
    """Ordinary tags are judged with those that the same program wrote to other folders."""
    families: dict[str, list[RunLog]] = {}
    for log in logs:
        if any(tensor.plain for timeline in log.timelines for tensor in timeline.tensors):
            family = parent(log.name) if is_series(log) else training_of(log.name)
            families.setdefault(family, []).append(log)
    for members in families.values():
        curves = [(log, curve) for log in members if len(members) > 1 for curve in log.curves()]
        curves.sort(key=lambda pair: pair[1].tensor.phase != "loss")
        for log in members:
            others = (curve for owner, curve in curves if owner is not log)
            yield log, tuple(itertools.islice(others, _MOST_SIBLING_CURVES))
