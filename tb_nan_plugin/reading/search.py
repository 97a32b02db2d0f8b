"""The search for runs under a log folder."""

import os
import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from tb_nan_plugin.format import files
from tb_nan_plugin.reading.ordinary.tables import METRICS, TRAINER_STATE, is_table

_MAX_REMOTE_DEPTH = 32  # a remote filesystem does not tell us about link loops
_SIDECARS = (".profile-empty", ".sagemaker-uploaded", "Zone.Identifier", ".dvc", ".crc", ".md5")
_CHECKPOINT = re.compile(r"(?:(.*)/)?(?:checkpoint-[0-9]+|last-checkpoint)")
_RUNS_OF_A_TRAINER = re.compile(r"(?:(.*)/)?runs/[^/]+")
_ALWAYS_CLOSED = "lost+found"  # at the top of many a mounted disk


class Folder(NamedTuple):
    name: str
    paths: list[str]  # its files, in the order in which they were begun
    problem: str | None = None  # why it cannot be listed


def find_runs(root: str) -> Iterator[Folder]:
    """Each folder that has a log or cannot be listed. `root` may itself be one file.

    A trainer's own history counts only where the same training left no event file.
    """
    if not files.is_folder(root):
        if files.exists(root):
            yield Folder(".", [root])
        return
    tables: dict[str, list[str]] = {}
    with_events = set()
    for folder in _folders(root):
        if events := [path for path in folder.paths if not is_table(path)]:
            in_runs = _RUNS_OF_A_TRAINER.fullmatch(folder.name)
            with_events |= {folder.name, (in_runs[1] or ".") if in_runs else folder.name}
        if events or folder.problem:
            yield folder._replace(paths=events)
        in_checkpoint = _CHECKPOINT.fullmatch(folder.name)
        name = (in_checkpoint[1] or ".") if in_checkpoint else folder.name
        tables.setdefault(name, []).extend(filter(is_table, folder.paths))
    for name, paths in tables.items():
        if paths and name not in with_events:
            yield Folder(name, [max(paths, key=_size)])  # Each checkpoint has all steps so far.


def _size(path: str) -> int:
    try:
        return files.state(path).size
    except OSError:  # The trainer has just removed an old checkpoint.
        return -1


def _folders(root: str) -> Iterator[Folder]:
    remote, seen = files.is_remote(root), set[str]()
    # Links are followed last, so that a run keeps its own name and appears once.
    folders, links = deque([(".", root)]), deque[tuple[str, str]]()
    while folders or links:
        name, folder = (folders or links).popleft()
        identity = folder if remote else os.path.realpath(folder)
        if identity in seen or (remote and name.count("/") > _MAX_REMOTE_DEPTH):
            continue
        seen.add(identity)
        shown = os.fsencode(name).decode(errors="backslashreplace")
        try:
            entries = [e for e in files.entries(folder) if e.kind != "file" or _is_log(e.name)]
        except OSError as error:
            if not isinstance(error, FileNotFoundError) and name != _ALWAYS_CLOSED:
                yield Folder(shown, [], f"the folder cannot be listed: {error.strerror or error}")
            continue
        entries.sort(key=lambda entry: _in_order(entry.name))
        for entry in entries:
            if entry.kind != "file":
                child = entry.name if name == "." else f"{name}/{entry.name}"
                (links if entry.kind == "link" else folders).append((child, entry.path))
        if paths := [entry.path for entry in entries if entry.kind == "file"]:
            yield Folder(shown, paths)


def _is_log(name: str) -> bool:
    """Leaves out what macOS, Windows, rsync, editors and upload tools put beside event files."""
    is_events = "tfevents" in name and not name.startswith(".") and not name.endswith(_SIDECARS)
    return is_events or name in (TRAINER_STATE, METRICS)


def _in_order(name: str) -> str:
    """Files begun within one second differ in a counter, where 10 must follow 9."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name)
