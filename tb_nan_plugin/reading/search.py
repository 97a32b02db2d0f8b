"""The search for runs under a log folder."""

import os
import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from tb_nan_plugin.format import files

_MAX_REMOTE_DEPTH = 32  # a remote filesystem does not tell us about link loops
_SIDECARS = (".profile-empty", ".sagemaker-uploaded", "Zone.Identifier", ".dvc", ".crc", ".md5")
_ALWAYS_CLOSED = "lost+found"  # at the top of many a mounted disk


class Folder(NamedTuple):
    name: str
    paths: list[str]  # its event files, in the order in which they were begun
    problem: str | None = None  # why it cannot be listed


def find_runs(root: str) -> Iterator[Folder]:
    """Each folder that has event files or cannot be listed. `root` may itself be one file."""
    if not files.is_folder(root):
        if files.exists(root):
            yield Folder(".", [root])
        return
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
            entries = [
                e for e in files.entries(folder) if e.kind != "file" or _is_event_file(e.name)
            ]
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


def _is_event_file(name: str) -> bool:
    """Leaves out what macOS, Windows, rsync, editors and upload tools put beside event files."""
    return "tfevents" in name and not name.startswith(".") and not name.endswith(_SIDECARS)


def _in_order(name: str) -> str:
    """Files begun within one second differ in a counter, where 10 must follow 9."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name)
