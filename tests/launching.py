"""Starts the processes of a distributed job, on loopback."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def launch(module, size, folder, *arguments, **environment):
    """Each gets its rank, `size`, `folder` and the `arguments`. Returns their statuses."""
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"} | environment
    ranks = [
        subprocess.Popen(
            [sys.executable, "-m", module, str(rank), str(size), folder, *arguments],
            cwd=Path(__file__).parents[1],
            env=environment,
        )
        for rank in range(size)
    ]
    try:
        return [rank.wait(300) for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()


def begun_in_order(folder, order, copy):
    """Copies the ranks' logs, one file each, as if they had been begun in another order."""
    files = sorted(Path(folder).rglob("events.*"))
    assert len(files) == len(order)
    for file, place in zip(files, order, strict=True):
        target = copy / file.parent.relative_to(folder) / files[place].name
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, target)
    return copy
