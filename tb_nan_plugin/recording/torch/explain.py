"""`tb_nan_plugin.torch.explain`: the verdict on one call of a model, with no log."""

import contextlib
import functools
from typing import Any

import torch
from torch import nn

from tb_nan_plugin.diagnosis.verdict import Verdict
from tb_nan_plugin.recording import single_call
from tb_nan_plugin.recording.adapter import Unsafe
from tb_nan_plugin.recording.policy.options import Options
from tb_nan_plugin.recording.torch.guard.copies import as_array
from tb_nan_plugin.recording.torch.hooks import devices
from tb_nan_plugin.recording.torch.hooks.lines import nearest_line
from tb_nan_plugin.recording.torch.interpreter import inspection
from tb_nan_plugin.recording.torch.interpreter.player import TapedBatch
from tb_nan_plugin.recording.torch.interpreter.tape import Call, MicroBatch, Tape, tensors_in
from tb_nan_plugin.recording.torch.interpreter.trials import layer_samples, with_suspect
from tb_nan_plugin.recording.torch.measure.forward import Depth, ForwardRows
from tb_nan_plugin.recording.torch.measure.layers import named_arguments
from tb_nan_plugin.recording.torch.measure.models import Models, named_models
from tb_nan_plugin.recording.torch.measure.table import Layouts
from tb_nan_plugin.recording.torch.measure.weights import Weights
from tb_nan_plugin.recording.torch.session import Session


def explain(model: nn.Module, /, *args: Any, **kwargs: Any) -> Verdict:
    """Runs `model(*args, **kwargs)` op by op, and says where it fails or loses precision.

    It writes no log, and leaves the model, the arguments and every generator as they were. Before
    code whose effects cannot be put back it stops, with an `incomplete` warning. An enclosing
    `torch.autocast` applies. Print the verdict, or read its attributes: `float32_modules` is for
    `keep_in_float32`.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(
            f"explain: model must be a torch.nn.Module, not {model!r:.80}. To explain a function, "
            "call it in the forward of a module that holds the model."
        )
    with contextlib.ExitStack() as stack:
        for session in Session.open_ones():
            stack.enter_context(session.steps.aside())
        stack.enter_context(torch.no_grad())
        taped = _taped(model, args, kwargs)
        if obstacle := inspection.obstacle(taped):
            raise ValueError(f"explain: {obstacle}.")
        try:
            rows, found, hider = inspection.inspect_call(taped, Layouts())
        except Unsafe as error:
            return single_call.stopped("pytorch", type(model).__name__, str(error))
        inputs = {name: as_array(tensor) for name, tensor in taped.rows.layers.batches[0].items()}
        replayed = with_suspect(found, taped, contextlib.nullcontext) if found else None
        name, sampling = type(model).__name__, functools.partial(layer_samples, taped)
        return single_call.verdict("pytorch", name, rows, inputs, replayed, hider, sampling)


def _taped(model: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> TapedBatch:
    """A tape on which the call stands, though it has never run."""
    models = Models(named_models([model]), (), Options(folder=""))
    inventory, rows = Weights(models).current(), ForwardRows.unheard(Depth.RESULTS)
    tape = Tape(inventory.accelerators)
    call = Call(devices.random_state(inventory.accelerators), model.training, None, True)
    batch = tensors_in(named_arguments(models.layer_of(model), args, kwargs))
    call.batch = [name for name, _ in batch]
    rows.layers.take_batch(batch)
    entry = tape.begin(model, args, kwargs, nearest_line(), call)
    tape.end(entry, [], keep=True)
    return TapedBatch(
        models, inventory, tape, rows, [MicroBatch(range(1), entry.calls)], evaluates=True
    )
