"""Starts the script or the command, with the orders to record it in its environment."""

import hashlib
import importlib.util
import json
import os
import re
import secrets
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

VARIABLE = "TB_NUMERICS_RUN"
_STARTUP = os.path.join(os.path.dirname(os.path.abspath(__file__)), "startup")
_RANKS = ("RANK", "SLURM_PROCID", "OMPI_COMM_WORLD_RANK", "PMI_RANK")
_OF_ONE_RANK = re.compile(r"--local[-_]rank=\d+")  # DeepSpeed's launcher adds it.
_PASSED_ON = ("SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")  # A scheduler sends these to us alone.


class Orders(NamedTuple):
    """They reach the script, and the processes that it starts, through the environment."""

    logdir: str
    name: str  # of the run
    options: Mapping[str, Any]
    process: int | None  # that gives the verdict at its end
    launch: str  # as in `Start`

    @classmethod
    def given(cls) -> "Orders | None":
        return cls(*json.loads(os.environ[VARIABLE])) if VARIABLE in os.environ else None


class Ended(NamedTuple):
    """A command that was waited for."""

    orders: Orders
    status: int  # negative for a signal


def launch(
    logdir: str,
    name: str | None,
    options: Mapping[str, Any],
    given: Sequence[str],
    *,
    is_module: bool,
) -> Ended:
    """`given` is the script, the module or the command, with its arguments.

    This process becomes a script's, where the system can do that, and then it does not return.
    """
    if not given:
        raise FileNotFoundError("run needs a script: tb-numerics run train.py ARGS, or -m MODULE.")
    other = None if is_module else _command(given)
    if is_module and not _is_importable(given[0].partition(".")[0]):
        raise FileNotFoundError(f"There is no module {given[0]}. Run it where python -m finds it.")
    folder = logdir if "://" in logdir else os.path.abspath(os.path.expanduser(logdir))
    name, outer = name or default_name(given, is_module=is_module), Orders.given()
    gives_verdict = not outer and not rank()
    token = outer.launch if outer else secrets.token_hex(8)
    orders = Orders(folder, name, options, os.getpid() if gives_verdict else None, token)
    path = os.pathsep.join(filter(None, [_STARTUP, os.environ.get("PYTHONPATH")]))
    environment = os.environ | {VARIABLE: json.dumps(orders), "PYTHONPATH": path}
    command = other or [sys.executable, *_flags(), *["-m"] * is_module, *given]
    if not other and os.name == "posix":
        os.execve(sys.executable, command, environment)
    return Ended(orders, _wait_for(command, environment))


def rank() -> int:
    """As the job's own launcher has told this process."""
    told = next((os.environ[name] for name in _RANKS if name in os.environ), "0")
    return int(told) if told.isdecimal() else 0


def default_name(given: Sequence[str], *, is_module: bool) -> str:
    """The script's name, and a hash of any other words, which may hold secrets."""
    script = next((word for word in given if word.endswith(".py")), given[0])
    script = given[0] if is_module or os.path.exists(given[0]) else script
    name = script if is_module else os.path.splitext(os.path.basename(os.path.abspath(script)))[0]
    arguments = [word for word in given[1:] if not _OF_ONE_RANK.fullmatch(word)]
    digest = hashlib.sha256(json.dumps(arguments).encode()).hexdigest()
    return f"{name}-{digest[:6]}" if arguments else name


def end_as(status: int) -> NoReturn:
    """As the command ended, by its signal too."""
    if status < 0:
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status)


def _command(given: Sequence[str]) -> list[str] | None:
    """None for what Python itself is to run."""
    target = given[0]
    if os.path.isfile(target) and not target.endswith(".py"):
        with open(target, "rb") as file:
            first = file.readline(256)
        if first.startswith(b"#!"):
            return None if b"python" in first else [*shlex.split(os.fsdecode(first[2:])), *given]
        if target.endswith(".sh"):
            return ["sh", *given]
        is_binary = b"\0" in first and os.access(target, os.X_OK)
        return [os.path.abspath(target), *given[1:]] if is_binary else None
    is_script = os.path.isfile(target) or os.path.isfile(os.path.join(target, "__main__.py"))
    if is_script:
        return None
    if found := shutil.which(target):
        return [found, *given[1:]]
    raise FileNotFoundError(
        f"There is no script or command {target}. Give what you would run, as in tb-numerics run "
        "train.py ARGS, or use -m MODULE."
    )


def _flags() -> list[str]:
    """Those that Python was given, such as the -u of torchrun. They may be joined, as in -um."""
    flags = sys.orig_argv[1 : -len(sys.argv)]
    if flags and re.fullmatch("-[A-Za-z]*m", flags[-1]):
        flags[-1] = flags[-1].removesuffix("m")
    return [flag for flag in flags if flag != "-"]


def _wait_for(command: Sequence[str], environment: Mapping[str, str]) -> int:
    with subprocess.Popen(command, env=environment, close_fds=False) as child:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The terminal sends it to the child too.
        for name in filter(vars(signal).__contains__, _PASSED_ON):
            signal.signal(getattr(signal, name), lambda number, _: child.send_signal(number))
        return child.wait()


def _is_importable(package: str) -> bool:
    sys.path.insert(0, os.getcwd())
    return bool(package) and importlib.util.find_spec(package) is not None
