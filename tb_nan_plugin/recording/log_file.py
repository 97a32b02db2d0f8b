"""Files on a local disk or an object store. Whatever goes wrong here is an OSError."""

import contextlib
import os
import posixpath
from collections.abc import Iterator
from types import ModuleType

# An object store moves a whole object for each write. An object is left once its uploads come to
# this many times its size, which bounds the traffic, or once it is too large to keep in memory.
TRAFFIC_FACTOR = 3
MAX_OBJECT_BYTES = 16 << 20


def is_remote(path: str) -> bool:
    return "://" in path


def exists(path: str) -> bool:
    if not is_remote(path):
        return os.path.exists(path)
    with _filesystem(path) as filesystem:
        return bool(filesystem.exists(path))


def write_file(path: str, data: bytes) -> None:
    """Writes a whole file, and makes its folder if need be."""
    if not is_remote(path):
        _LocalFile(path).append(data, sync=False)
        return
    with _filesystem(path) as filesystem:
        filesystem.makedirs(posixpath.dirname(path))
        with filesystem.GFile(path, "wb") as file:
            file.write(data)


@contextlib.contextmanager
def _filesystem(path: str) -> Iterator[ModuleType]:
    """TensorFlow's filesystem for the path if there is one, or else TensorBoard's."""
    from tensorboard.compat import tf
    from tensorboard.compat.tensorflow_stub.io import gfile

    try:
        schemes: list[str] = getattr(tf.io.gfile, "get_registered_schemes", list)()
        yield tf.io.gfile if path.partition("://")[0] in schemes else gfile
    except Exception as error:  # Each filesystem has errors of its own.
        raise OSError(f"{path}: {error}") from error


class LogFile:
    """A file that grows by whole records: an append that fails leaves it as it was."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.size = 0
        self.spent = False  # further records belong in a new file

    @staticmethod
    def at(path: str) -> "LogFile":
        return _RemoteFile(path) if is_remote(path) else _LocalFile(path)

    def append(self, data: bytes, *, sync: bool) -> None:
        raise NotImplementedError

    def is_gone(self) -> bool:
        """Whether someone has removed what was written."""
        return False


class _LocalFile(LogFile):
    def append(self, data: bytes, *, sync: bool) -> None:
        try:
            if not self.size:
                os.makedirs(os.path.dirname(self.path) or ".", exist_ok=True)
            # A child that is forked meanwhile would write its copy of a buffer too.
            with open(self.path, "ab" if self.size else "wb", buffering=0) as file:
                rest = memoryview(data)
                while rest:
                    rest = rest[file.write(rest) :]
                if sync:
                    os.fsync(file.fileno())
        except OSError:
            self.spent = self.size > 0  # The fault may be this file's alone.
            with contextlib.suppress(OSError):
                if self.size:
                    os.truncate(self.path, self.size)
                else:
                    os.remove(self.path)
            raise
        self.size += len(data)

    def is_gone(self) -> bool:
        try:
            return os.path.getsize(self.path) < self.size
        except OSError as error:
            return self.size > 0 and isinstance(error, FileNotFoundError)


class _RemoteFile(LogFile):
    """Uploaded whole each time. That needs no download, and it mends a failed or deleted upload."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._content = b""
        self._uploaded = 0

    def append(self, data: bytes, *, sync: bool) -> None:
        content = self._content + data
        write_file(self.path, content)
        self._content, self.size = content, len(content)
        self._uploaded += self.size
        self.spent = self._uploaded >= TRAFFIC_FACTOR * self.size or self.size > MAX_OBJECT_BYTES
