"""Summary calls on PyTorch's tensors. In compiled code such a call is an op of the graph."""

import sys
from typing import Any

import torch

from tb_nan_plugin.recording.messages import complain
from tb_nan_plugin.recording.summaries import routing, writers
from tb_nan_plugin.recording.summaries.calls import Arguments, SummaryCall
from tb_nan_plugin.recording.torch.hooks import private, summaries
from tb_nan_plugin.recording.torch.measure.summaries import measure_now

_ARGUMENTS = summaries.TorchArguments()
# The op claims to write here, or a compiler would take it for dead code.
_SINK = torch.zeros((), device="cpu")


def record(request: routing.Request) -> Any:
    listener, writer = summaries.listener(), request.writer
    if not listener and not writers.is_writer(writer) and _tensorflow_would_write(writer):
        return routing.side("tensorflow").record(request)
    with private.no_function_modes():
        call = request.describe(_ARGUMENTS)
    if any(getattr(value, "is_meta", False) for value, *_ in call.values()):
        return False  # Shapes are being inferred, as when Keras builds a model.
    if listener:
        return _hand_over(listener, call.named(request.name))
    if writer is not None:
        rows = None
        with writers.faults().contained(writers.UNRECORDED):
            rows = measure_now(call)
        return rows is not None and writers.write(
            writer, request.name, call, rows, request.step, "pytorch"
        )
    if not summaries.listeners:
        complain("A summary call recorded nothing. Make it under a Monitor, or pass writer=.")
    return False


def _hand_over(listener: summaries.SummaryEvents, call: SummaryCall) -> bool:
    with writers.faults().contained(writers.UNRECORDED):
        listener.summary(call)
        return True
    return False


def _tensorflow_would_write(writer: object) -> bool:
    """It takes any tensor that NumPy does."""
    return bool(sys.modules.get("tensorflow") and routing.side("tensorflow").has_writer(writer))


@torch.library.custom_op("tb_nan_plugin::summary", mutates_args=["sink"])
def _op(sink: torch.Tensor, data: torch.Tensor, name: str, kind: str, axis: int) -> None:
    """`kind` is a phase or a role. The graph may use the memory of `data` again."""
    if listener := summaries.listener():
        _hand_over(listener, _describe(_ARGUMENTS, data.clone(), name, kind, axis).named(name))


def _describe(arguments: Arguments, data: object, name: str, kind: Any, axis: int) -> SummaryCall:
    if kind in ("logits", "probabilities"):
        return arguments.by_row(kind, name, data, axis)
    return arguments.tensor(name, data, kind)


def in_graph(data: torch.Tensor, name: str, kind: str, axis: int) -> bool:
    _op(_SINK, data.detach(), name, kind, axis)
    return True


routing.monitored["torch"] = lambda: summaries.listener() is not None
routing.in_torch_graph = in_graph
