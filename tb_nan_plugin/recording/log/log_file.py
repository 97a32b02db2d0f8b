"""An event file on a local disk or an object store. Whatever goes wrong here is an OSError."""

import contextlib
import os

from tb_nan_plugin.format import files

# An object store moves a whole object for each write. An object is left once its uploads come to
# this many times its size, which bounds the traffic, or once it is too large to keep in memory.
TRAFFIC_FACTOR = 3
MAX_OBJECT_BYTES = 16 << 20


class LogFile:
    """A file that grows by whole records: an append that fails leaves it as it was."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.size = 0
        self.spent = False  # further records belong in a new file

    @staticmethod
    def at(path: str) -> "LogFile":
        return _RemoteFile(path) if files.is_remote(path) else _LocalFile(path)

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
        files.write(self.path, content)
        self._content, self.size = content, len(content)
        self._uploaded += self.size
        self.spent = self._uploaded >= TRAFFIC_FACTOR * self.size or self.size > MAX_OBJECT_BYTES
