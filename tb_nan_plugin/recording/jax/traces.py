"""Runs the user's Python as often as `jax.jit` would: once for each set of shapes.

Every variant of a step that is compiled, recorded or not, is made from that one trace.
"""

import contextlib
import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import jax

from tb_nan_plugin.recording.jax.step.plan import Hints, Plan, Trace
from tb_nan_plugin.recording.jax.tracing import hooks, libraries
from tb_nan_plugin.recording.jax.tracing.arguments import Call, Form, Static, parameters_of
from tb_nan_plugin.recording.jax.tracing.libraries import Library
from tb_nan_plugin.recording.jax.tracing.state import Path
from tb_nan_plugin.recording.policy.options import Options
from tb_nan_plugin.recording.replay.sandbox.tracing import traced_again
from tb_nan_plugin.recording.replay.source_lines import file_that_raised

_NOT_THE_USERS = re.compile(r"[/\\]((site|dist)-packages|tb_nan_plugin)[/\\]")


class Traces:
    """Of one function, for one form of its arguments. They belong to no Monitor.

    `shardings` has an entry for each array, and `known` are libraries beyond Flax and Equinox.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        form: Form,
        shardings: Sequence[Any] | None,
        known: Sequence[Library],
    ) -> None:
        self.hooked = True  # whether new traces get their layers and gradients marked
        self.error: Exception | None = None  # that the latest tracing raised
        self._function, self._form, self._shardings, self._known = function, form, shardings, known
        self._records = False
        self._jitted = jax.jit(functools.partial(self._apply))

    def of(self, arrays: Sequence[Any], *, records: bool) -> Any:
        """A `jax.stages.Traced`, whose results are those of `Form.apply`."""
        self._records = records
        return self._jitted.trace(*arrays)

    def start_over(self, *, hooked: bool) -> None:
        """Forgets the traces, for a function in whose way the hooks stand."""
        self.hooked, self._jitted = hooked, jax.jit(functools.partial(self._apply))

    def _apply(self, *arrays: Any) -> tuple[Any, Any, Static]:
        hooked, known = self.hooked and self._records, [*libraries.imported(), *self._known]
        installed = hooks.installed(known) if hooked else contextlib.nullcontext()
        try:
            with hooks.tracing(hooked=hooked), installed:
                result, variables, is_wrapped = self._form.apply(self._function, arrays)
        except Exception as error:
            self.error = error
            raise
        if variables and self._shardings:
            variables = self._form.sharded_as_given(variables, self._shardings)
        return result, variables, Static(is_wrapped)


def plan_anew(
    function: Callable[..., Any], args: Sequence[Any], hints: Hints, options: Options, model: object
) -> tuple[Plan, list[Any]]:
    """Traces a step of `model` that ran uncompiled, and whose first argument is its state.

    Returns the plan and its operands.
    """
    call = Call(len(args), ())
    form = Form(call, call.names(parameters_of(function)), list(args), {}, None, (), False)
    leaves = jax.tree.leaves(list(args))
    arrays = [leaves[place] for place in form.traced]
    traces = Traces(function, form, None, hints.libraries)
    traced = traced_again(lambda: traces.of(arrays, records=True), [model])
    trace = Trace(traced.jaxpr, form.leaves, result_paths(traced), {0})
    return Plan(trace, hints, options, None), arrays


def result_paths(traced: Any) -> list[Path]:
    return [hooks.names_in(path) for path, _ in jax.tree.leaves_with_path(traced.out_info)]


def is_raised_by_user(error: Exception) -> bool:
    """Whether a `raise` statement outside any library began it."""
    file = file_that_raised(error)
    return file is not None and not _NOT_THE_USERS.search(file)
