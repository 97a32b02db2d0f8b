"""Gives a replay the random numbers that its step drew, and hides that from other threads."""

import functools
import random
import threading
from collections.abc import Sequence
from typing import Any

import torch

from tb_nan_plugin.recording.replay.sandbox.reach import NUMPY_GENERATOR
from tb_nan_plugin.recording.replay.sandbox.sandbox import Sandbox
from tb_nan_plugin.recording.torch.hooks import devices, nests, private
from tb_nan_plugin.recording.torch.hooks.calls import Kwargs
from tb_nan_plugin.recording.torch.hooks.patches import Function, Patch

_PYTHON_GENERATOR: object = getattr(random.random, "__self__", None)
_RATES = ("dropout_p", "dropout")  # An op with such an argument draws only if that is above 0.


class Draws:
    """Winds PyTorch's generators back, unless another thread may be drawing from them.

    Then the CPU's ops get a generator of the replay's own, and any other draw stops the replay.
    """

    def __init__(self, sandbox: Sandbox, accelerators: Sequence[torch.device]) -> None:
        self._sandbox, self._thread = sandbox, threading.get_ident()
        self.depend_on_type = False  # Numbers have been drawn that float32 would not get too.
        self._own = torch.Generator() if sandbox.others.thread else None
        if self._own is None:
            present = devices.generator_states(devices.all_like(accelerators))
            sandbox.log.add(functools.partial(devices.set_generator_states, present))
            return
        # A checkpoint saves the generators' states, and sets them again to recompute.
        stand_ins: list[tuple[object, str, Function]] = [
            (torch, "get_rng_state", self._own.get_state),
            (torch, "set_rng_state", self._own.set_state),
            *((torch, name, self._stop) for name in ("seed", "manual_seed")),
            *((one, "set_rng_state", lambda *_: None) for one in devices.modules(accelerators)),
        ]
        for owner, name, stand_in in stand_ins:
            sandbox.log.add(Patch(owner, name, functools.partial(self._here, stand_in)).remove)

    def start_from(self, state: devices.RandomState) -> None:
        self._sandbox.log.wind(_PYTHON_GENERATOR, state.python)
        self._sandbox.log.wind(NUMPY_GENERATOR, state.numpy)
        self.set_generators(state.torch)

    def set_generators(self, states: dict[torch.device, torch.Tensor]) -> None:
        if self._own:
            self._own.set_state(states[devices.CPU])
        else:
            devices.set_generator_states(states)

    def redirected(self, op: private.Op, arguments: Kwargs) -> tuple[private.Op, Kwargs]:
        """The op to run in its place, and what to add to its keyword arguments."""
        if torch.Tag.nondeterministic_seeded not in getattr(op, "tags", ()) or not _draws(
            op, arguments
        ):
            return op, {}
        self.depend_on_type |= (
            private.op_name(op) != "aten::bernoulli" or not arguments["self"].is_cpu
        )
        if self._own is None or arguments.get("generator") is not None:
            return op, {}
        places = [arguments.get("device"), *(t.device for _, t in nests.tensors(arguments))]
        place = next(filter(None, places), devices.CPU)
        seeded = private.with_generator(op)
        if seeded is None or place.type != "cpu":
            self._stop()
        return seeded or op, {"generator": self._own}

    def _here(self, stand_in: Function, original: Function, *args: Any, **kwargs: Any) -> Any:
        return (stand_in if threading.get_ident() == self._thread else original)(*args, **kwargs)

    def _stop(self, *_: object) -> None:
        self._sandbox.stop(
            "the replay stopped before it would wind PyTorch's generator back, which the thread "
            f"{self._sandbox.others.thread} may draw from too"
        )


def _draws(op: private.Op, arguments: Kwargs) -> bool:
    rates = [name for name in private.argument_names(op) if name in _RATES]
    is_training = arguments.get("train") is not False and arguments.get("training") is not False
    return is_training and all(arguments.get(name) for name in rates)
