"""Python imports this before the script. It leaves `sys.path` as it would have been."""

import importlib.machinery
import importlib.util
import os
import sys


def _start() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    sys.path.append(os.path.normpath(os.path.join(here, *[os.pardir] * 3)))
    try:
        try:
            from tb_nan_plugin.launcher import watching
        finally:
            sys.path.pop()
        watching.begin()
    finally:  # If this Python cannot import the launcher, it says so and runs the script.
        _run_hidden()


def _run_hidden() -> None:
    hidden = importlib.machinery.PathFinder.find_spec(__name__)  # The installation's own.
    if hidden and hidden.loader:
        sys.modules[__name__] = importlib.util.module_from_spec(hidden)
        hidden.loader.exec_module(sys.modules[__name__])


if __name__ == "sitecustomize":
    _start()
