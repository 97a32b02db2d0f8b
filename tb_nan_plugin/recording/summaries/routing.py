"""Hands a summary call to the framework whose data or Monitor it belongs to."""

import functools
import importlib
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, NamedTuple, SupportsInt

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.recording.summaries import host, writers
from tb_nan_plugin.recording.summaries.calls import Arguments, SummaryCall

# By framework, the class of its tensors. Its side has a module `summaries` with `record(request)`.
_TENSORS = {"torch": "Tensor", "jax": "Array"}
# Each side adds one, which says whether a Monitor of its own is recording this thread.
monitored: dict[str, Callable[[], bool]] = {}
in_torch_graph: Callable[..., bool] | None = None

Describe = Callable[[Arguments], SummaryCall]


class Request(NamedTuple):
    """`describe` reads the call's arguments in a framework's way."""

    name: str
    describe: Describe
    step: SupportsInt | None
    writer: Any


def route(parts: tuple[str, Describe, Any, Any], data: object, kind: tuple[str, int] | None) -> Any:
    """`parts` are those of a `Request`. `kind` is a phase or a role, with the axis of classes.

    `torch.compile` traces this function.
    """
    torch = sys.modules.get("torch")
    if torch is None or not torch.compiler.is_compiling():
        return _record(parts, data)
    if in_torch_graph and kind and parts[3] is None and isinstance(data, torch.Tensor):
        return in_torch_graph(data, parts[0], *kind)
    return torch.compiler.disable(_record)(parts, data)


def _record(parts: tuple[str, Describe, Any, Any], data: object) -> Any:
    request = Request(*parts)
    try:
        watching = (name for name, is_open in monitored.items() if is_open())
        framework = _framework_of(data) or next(watching, "tensorflow")
        on_host = framework == "tensorflow" and not _is_tensorflow(request.writer, or_none=True)
    except Exception as error:
        writers.faults().report(error, writers.UNRECORDED)
        return False
    return _record_on_host(request) if on_host else side(framework).record(request)


def _record_on_host(request: Request) -> bool:
    call = request.describe(Arguments())
    try:
        with np.errstate(all="ignore"):
            rows = np.array([host.row(*parts) for parts in call.values()]).reshape(-1, stats.FIELDS)
    except Exception as error:
        writers.faults().report(error, writers.UNRECORDED)
        return False
    return writers.write(request.writer, request.name, call, rows, request.step, "pytorch")


@functools.cache
def side(framework: str) -> ModuleType:
    return importlib.import_module(f"tb_nan_plugin.recording.{framework}.summaries")


def _framework_of(data: object) -> str | None:
    """That of the first tensor in it. None for NumPy's and Python's numbers."""
    if _is_tensorflow(data):
        return "tensorflow"
    for name, kind in _TENSORS.items():
        if isinstance(data, getattr(sys.modules.get(name), kind, ())):
            return name
    if isinstance(data, Iterator):  # A look would use it up.
        return None
    if isinstance(data, list | tuple) and data and isinstance(data[0], int | float):
        return None
    parts = Arguments().parts(data, sort_keys=False)
    if parts is None and (jax := sys.modules.get("jax")):  # Any class may be a pytree.
        return "jax" if any(isinstance(x, jax.Array) for x in jax.tree.leaves(data)) else None
    return next(filter(None, (_framework_of(part) for _, part in parts or ())), None)


def _is_tensorflow(thing: object, *, or_none: bool = False) -> bool:
    return (or_none and thing is None) or type(thing).__module__.startswith("tensorflow.")
