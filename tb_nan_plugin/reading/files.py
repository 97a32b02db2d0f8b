"""Local and remote files behind one small interface, and the search for runs."""

import os
import posixpath
import re
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

_MAX_REMOTE_DEPTH = 32  # a remote filesystem does not tell us about link loops
_SIDECARS = (".profile-empty", ".sagemaker-uploaded", "Zone.Identifier", ".dvc", ".crc", ".md5")


class FileState(NamedTuple):
    size: int
    changed: int = 0


def is_remote(path: str) -> bool:
    return "://" in path


def state(path: str) -> FileState:
    if is_remote(path):
        return FileState(_remote(path, lambda fs: fs.stat(path).length))
    found = os.stat(path)
    return FileState(found.st_size, found.st_mtime_ns)


def read(path: str, offset: int, length: int) -> bytes:
    if is_remote(path):
        data: bytes = _remote(path, lambda fs: _read_remote(fs, path, offset, length))
        return data
    with open(path, "rb", buffering=0) as file:
        file.seek(offset)
        return file.read(length)


def exists(path: str) -> bool:
    return (
        bool(_remote(path, lambda fs: fs.exists(path))) if is_remote(path) else os.path.exists(path)
    )


def find_runs(root: str) -> Iterator[tuple[str, list[str]]]:
    """Each folder with event files, by its name under `root`, which may itself be one file."""
    if not _is_folder(root):
        if exists(root):
            yield ".", [root]
        return
    seen: set[str] = set()
    # Links are followed last, so that a run keeps its own name and appears once.
    folders, links = deque([(".", root)]), deque[tuple[str, str]]()
    while folders or links:
        name, folder = (folders or links).popleft()
        identity = folder if is_remote(folder) else os.path.realpath(folder)
        if identity in seen or (is_remote(folder) and name.count("/") > _MAX_REMOTE_DEPTH):
            continue
        seen.add(identity)
        found = []
        for entry, path, kind in sorted(_entries(folder), key=lambda e: _in_order(e[0])):
            if kind != "file":
                child = entry if name == "." else f"{name}/{entry}"
                (links if kind == "link" else folders).append((child, path))
            elif _is_event_file(entry):
                found.append(path)
        if found:
            yield os.fsencode(name).decode(errors="backslashreplace"), found


def _is_event_file(name: str) -> bool:
    """Leaves out what macOS, Windows, rsync, editors and upload tools put beside event files."""
    return "tfevents" in name and not name.startswith(".") and not name.endswith(_SIDECARS)


def _in_order(name: str) -> str:
    """Files begun within one second differ in a counter, where 10 must follow 9."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name)


def _is_folder(path: str) -> bool:
    return (
        bool(_remote(path, lambda fs: fs.isdir(path))) if is_remote(path) else os.path.isdir(path)
    )


def _entries(folder: str) -> Iterator[tuple[str, str, str]]:
    try:
        if is_remote(folder):
            for entry in _remote(folder, lambda fs: fs.listdir(folder)):
                name = entry.rstrip("/")
                path = posixpath.join(folder, name)
                yield name, path, "folder" if _is_folder(path) else "file"
            return
        with os.scandir(folder) as entries:
            for entry in entries:
                if os.path.isdir(entry):
                    yield entry.name, entry.path, "link" if entry.is_symlink() else "folder"
                elif "tfevents" in entry.name and os.path.isfile(entry):  # never a pipe
                    yield entry.name, entry.path, "file"
    except OSError:
        return  # A folder that vanished or is closed to us must not hide the others.


def _remote(path: str, action: Any) -> Any:
    """Runs `action` on TensorBoard's filesystem layer: TensorFlow's, or else its own."""
    from tensorboard.compat import tf
    from tensorboard.compat.tensorflow_stub.io import gfile

    try:
        schemes: list[str] = getattr(tf.io.gfile, "get_registered_schemes", list)()
        return action(tf.io.gfile if path.partition("://")[0] in schemes else gfile)
    except Exception as error:  # Each filesystem has errors of its own.
        raise OSError(f"{path}: {error}") from error


def _read_remote(fs: Any, path: str, offset: int, length: int) -> Any:
    if hasattr(fs, "get_filesystem"):  # TensorBoard's own files cannot seek.
        resume = {"opaque_offset": offset, "byte_offset": offset}
        return fs.get_filesystem(path).read(path, True, length, resume)[0]
    with fs.GFile(path, "rb") as file:
        file.seek(offset)
        return file.read(length)
