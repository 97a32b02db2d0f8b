"""Saves the verdicts on all cases and conformance failures, to compare them across a change.

    python -m tests.verdicts before/ [FOLDER_OF_CASES ...]
    python -m tests.verdicts after/ [FOLDER_OF_CASES ...]
    diff -r before after

A case of Keras's has `build` and `FIT`, one of PyTorch's `build` and `train`, and one of JAX's
`train` alone.
"""

import argparse
import functools
import importlib
import re
import runpy
import tempfile
from pathlib import Path

from tb_nan_plugin import NumericsCallback, load
from tb_nan_plugin import jax as for_jax
from tb_nan_plugin import torch as for_torch
from tests.conformance.conftest import ADAPTERS
from tests.conformance.failures import FAILURES
from tests.conformance.training import recorded

ROOT = Path(__file__).parents[1]


def train_case(path, log_dir):
    case = runpy.run_path(str(path))
    if "build" not in case:
        with for_jax.Monitor(log_dir) as monitor:
            case["train"](monitor.jit)
    elif "train" in case:
        model, optimizer = case["build"]()
        with for_torch.Monitor(log_dir, model, optimizer):
            case["train"](model, optimizer)
    else:
        model, x, y = case["build"]()
        model.fit(x, y, verbose=0, callbacks=[NumericsCallback(log_dir)], **case["FIT"])


def train_failure(adapter, case, log_dir):
    training = importlib.import_module(f"tests.conformance.{adapter}").Training
    recorded(training(case.setup(fixed=False)), log_dir, case.data)


def trainings(folders):
    for adapter in ADAPTERS:
        for name, case in FAILURES.items():
            yield f"{adapter}.{name}", functools.partial(train_failure, adapter, case)
    for folder in folders:
        for path in sorted(folder.glob("[a-z]*.py")):
            yield f"{folder.name}.{path.stem}", functools.partial(train_case, path)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("output", type=Path)
    parser.add_argument("cases", type=Path, nargs="*", default=[ROOT / "tests" / "cases"])
    parser.add_argument("--only", default="", help="a regular expression for the names")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    for name, train in trainings(arguments.cases):
        if re.search(arguments.only, name):
            with tempfile.TemporaryDirectory() as log_dir:
                train(log_dir)
                text = str(load(log_dir)["numerics"].verdict).replace(log_dir, "")
            (arguments.output / f"{name}.txt").write_text(text.replace(str(ROOT), "") + "\n")


if __name__ == "__main__":
    main()
