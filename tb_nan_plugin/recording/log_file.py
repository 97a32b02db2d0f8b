"""An event file that we append to ourselves, and that never stops training."""

import itertools
import os
import socket
import time

from tb_nan_plugin.format import events
from tb_nan_plugin.recording.messages import complain
from tb_nan_plugin.recording.tensorflow.tensorflow_private import tf

_serial = itertools.count()


class LogFile:
    def __init__(self, folder: str) -> None:
        # Files sort by name into the order in which they were begun.
        seconds, fraction = divmod(time.time_ns() // 1000, 10**6)
        name = f"events.out.tfevents.{seconds}.{fraction:06}.{socket.gethostname()}"
        self._folder = folder
        self._path = os.path.join(folder, f"{name}.{os.getpid()}.{next(_serial)}.numerics")
        self._header = events.file_header(time.time())
        self._broken = False

    def append(self, data: bytes, step: int, *, sync: bool = False) -> None:
        if self._broken or not data:
            return
        try:
            self._write(self._header + data, sync)
            self._header = b""
        except (OSError, tf.errors.OpError) as error:
            self._broken = True
            complain(
                f"Cannot write to {self._folder} ({error}). Steps from {step} on are no longer "
                "recorded on disk. Training goes on, and a failure is still reported here."
            )

    def _write(self, data: bytes, sync: bool) -> None:
        if "://" in self._path:
            tf.io.gfile.makedirs(self._folder)
            with tf.io.gfile.GFile(self._path, "ab") as remote:
                remote.write(data)
            return
        if self._header:
            os.makedirs(self._folder, exist_ok=True)
        with open(self._path, "ab") as file:
            file.write(data)
            if sync:
                file.flush()
                os.fsync(file.fileno())
