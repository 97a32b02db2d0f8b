"""Replaces the command's process by the script's."""

import importlib.util
import json
import os
import sys
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple, NoReturn

_VARIABLE = "TB_NUMERICS_RUN"
_STARTUP = os.path.join(os.path.dirname(os.path.abspath(__file__)), "startup")


class Orders(NamedTuple):
    """They reach the script, and the processes that it starts, through the environment."""

    logdir: str
    name: str  # of the run
    options: Mapping[str, str]
    process: int  # that gives the verdict at its end
    began: float

    @classmethod
    def given(cls) -> "Orders | None":
        return cls(*json.loads(os.environ[_VARIABLE])) if _VARIABLE in os.environ else None


def launch(
    logdir: str, options: Mapping[str, str], command: Sequence[str], *, is_module: bool
) -> NoReturn:
    """`command` is the script or the module, with its arguments."""
    if not command:
        raise FileNotFoundError("run needs a script: tb-numerics run train.py ARGS, or -m MODULE.")
    target = command[0]
    if is_module and not _is_importable(target.partition(".")[0]):
        raise FileNotFoundError(f"There is no module {target}. Run it where python -m finds it.")
    if not is_module and not os.path.exists(target):
        raise FileNotFoundError(
            f"There is no script {target}. Give what you would give to python, as in tb-numerics "
            "run train.py ARGS, or use -m MODULE."
        )
    name = target if is_module else os.path.splitext(os.path.basename(os.path.abspath(target)))[0]
    folder = logdir if "://" in logdir else os.path.abspath(os.path.expanduser(logdir))
    orders = Orders(folder, name, options, os.getpid(), time.time())
    path = os.pathsep.join(filter(None, [_STARTUP, os.environ.get("PYTHONPATH")]))
    environment = os.environ | {_VARIABLE: json.dumps(orders), "PYTHONPATH": path}
    # Such as the -u that torchrun passes.
    flags = [flag for flag in sys.orig_argv[1 : -len(sys.argv)] if flag != "-m"]
    arguments = [sys.executable, *flags, *["-m"] * is_module, *command]
    os.execve(sys.executable, arguments, environment)


def _is_importable(package: str) -> bool:
    sys.path.insert(0, os.getcwd())
    return bool(package) and importlib.util.find_spec(package) is not None
