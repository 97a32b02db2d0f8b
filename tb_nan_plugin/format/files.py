"""Local and remote files behind one small interface. Every fault is an `OSError`."""

import contextlib
import glob
import os
import posixpath
from collections.abc import Callable
from types import ModuleType
from typing import Literal, NamedTuple, TypeVar

T = TypeVar("T")
Kind = Literal["file", "folder", "link"]  # a link is one to a folder


class Listed(NamedTuple):
    name: str
    path: str
    kind: Kind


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
        return _remote(path, lambda fs: _read_remote(fs, path, offset, length))
    with open(path, "rb", buffering=0) as file:
        file.seek(offset)
        return file.read(length)


def write(path: str, data: bytes) -> None:
    """Writes a new file whole, and makes its folder if need be. A write that fails leaves none."""
    if is_remote(path):
        _remote(path, lambda fs: _write_remote(fs, path, data))
        return
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    try:
        with open(path, "wb") as file:
            file.write(data)
    except OSError:
        with contextlib.suppress(OSError):
            os.remove(path)
        raise


def exists(path: str) -> bool:
    return (
        bool(_remote(path, lambda fs: fs.exists(path))) if is_remote(path) else os.path.exists(path)
    )


def is_folder(path: str) -> bool:
    if is_remote(path):
        return bool(_remote(path, lambda fs: fs.isdir(path)))
    return os.path.isdir(path)


def entries(folder: str) -> list[Listed]:
    """What a folder holds, but for pipes and the like."""
    if is_remote(folder):
        kinds = _remote(folder, lambda fs: _list_remote(fs, folder))
        return [Listed(name, posixpath.join(folder, name), kind) for name, kind in kinds.items()]
    found = []
    with os.scandir(folder) as listing:
        for entry in listing:
            if os.path.isdir(entry):
                found.append(
                    Listed(entry.name, entry.path, "link" if entry.is_symlink() else "folder")
                )
            elif os.path.isfile(entry):
                found.append(Listed(entry.name, entry.path, "file"))
    return found


def _list_remote(fs: ModuleType, folder: str) -> dict[str, Kind]:
    """A request or two, however many objects there are: each one is a round trip."""
    if not hasattr(fs, "get_filesystem"):  # TensorFlow's: a folder is what has something in it.
        names = [name.rstrip("/") for name in fs.listdir(folder)]
        below = fs.glob(posixpath.join(glob.escape(folder), "*", "*"))
        folders = {path.rstrip("/").split("/")[-2] for path in below}
    elif isinstance(fs.get_filesystem(folder), fs.FSSpecFileSystem):
        store, path = fs.fsspec.core.url_to_fs(folder)
        store.invalidate_cache(path)
        listed = {one["name"].rstrip("/"): one["type"] for one in store.ls(path, detail=True)}
        listed.pop(path.rstrip("/"), None)  # An object store may list the folder's own marker.
        names = [posixpath.basename(name) for name in listed]
        folders = {posixpath.basename(n) for n, kind in listed.items() if kind == "directory"}
    else:  # TensorBoard's own S3 client can only be asked about one name at a time.
        names = fs.listdir(folder)
        folders = {name for name in names if fs.isdir(posixpath.join(folder, name))}
    return {name: "folder" if name in folders else "file" for name in names if name}


def _remote(path: str, action: Callable[[ModuleType], T]) -> T:
    """Runs `action` on TensorBoard's filesystem layer: TensorFlow's, or else its own."""
    from tensorboard.compat import tf
    from tensorboard.compat.tensorflow_stub.io import gfile

    try:
        schemes: list[str] = getattr(tf.io.gfile, "get_registered_schemes", list)()
        return action(tf.io.gfile if path.partition("://")[0] in schemes else gfile)
    except Exception as error:  # Each filesystem has errors of its own.
        raise OSError(f"{path}: {error}") from error


def _write_remote(fs: ModuleType, path: str, data: bytes) -> None:
    fs.makedirs(posixpath.dirname(path))
    with fs.GFile(path, "wb") as file:
        file.write(data)


def _read_remote(fs: ModuleType, path: str, offset: int, length: int) -> bytes:
    if hasattr(fs, "get_filesystem"):  # TensorBoard's own files cannot seek.
        resume = {"opaque_offset": offset, "byte_offset": offset}
        return bytes(fs.get_filesystem(path).read(path, True, length, resume)[0])
    with fs.GFile(path, "rb") as file:
        file.seek(offset)
        return bytes(file.read(length))
