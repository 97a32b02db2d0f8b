"""Compiles and runs the user's function for one form of its arguments."""

import contextlib
import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from tb_nan_plugin.recording.jax.measure import step
from tb_nan_plugin.recording.jax.measure.rewriter import Depth
from tb_nan_plugin.recording.jax.measure.step import Limits
from tb_nan_plugin.recording.jax.measure.table import Table
from tb_nan_plugin.recording.jax.ran import Dispatched, Reruns
from tb_nan_plugin.recording.jax.session import Session
from tb_nan_plugin.recording.jax.tracing import hooks, libraries
from tb_nan_plugin.recording.jax.tracing.arguments import Form, Static
from tb_nan_plugin.recording.jax.tracing.plan import Hints, Plan, Trace
from tb_nan_plugin.recording.jax.tracing.state import Pairs

# Of a device's memory. A larger state that is donated is not kept for a step longer.
_ROOM_FOR_STATE = 1 / 8


class Settings(NamedTuple):
    function: Callable[..., Any]
    name: str
    hints: Hints
    donated: Collection[int]  # arguments, as are the next
    declared: Collection[int] | None
    jit: Mapping[str, Any]  # further options. `in_shardings` has an entry for each array.


class Variant(NamedTuple):
    """What a function is compiled anew for, beside its arguments."""

    depth: Depth
    hooked: bool  # Otherwise it is traced as it is, and has rows only for data and weights.
    pairs: Pairs | None  # if the second call has shown the first guess to be wrong


class _Compiled(NamedTuple):
    reruns: Reruns
    table: Table
    kept: list[int]  # the inputs that come back as they were, for a replay
    lent: dict[int, int]  # those that were donated, and the results that take their places
    intact: bool  # whether all inputs are then as they were, even if the step was not held


class StateNotFound(ValueError):
    pass


class Program:
    def __init__(self, session: Session, form: Form, settings: Settings) -> None:
        self.form, self._session, self._settings = form, session, settings
        self._donated = [
            n for n, leaf in enumerate(form.leaves) if leaf.argument in settings.donated
        ]
        self._mesh: Any = None  # that `jax.set_mesh` has set
        self._traced = {
            hooked: jax.jit(functools.partial(self._apply, hooked)) for hooked in (True, False)
        }
        self._recorded, self._plain = self._jit(self._measured, 1), self._jit(self._bare, 0)
        self._reruns: dict[object, Reruns] = {}
        self._hooked: bool | None = True  # None once recording has been given up
        self._pairs: Pairs | None = None
        self._first: tuple[Plan, list[Any]] | None = None  # call's results, until the second
        self._has_run = False
        self._arrays: Sequence[Any] = ()  # of the call that is being traced
        self._compiling = False
        self._cramped: bool | None = None

    def __call__(self, arrays: list[Any]) -> tuple[Any, Any, bool]:
        """As `Form.apply`."""
        session = self._session
        session.has_run = True
        if self._hooked is None or not session.is_open:
            return self._unrecorded(arrays)
        if arrays and any(isinstance(x, jax.core.Tracer) for x in arrays):
            session.recorder.problem(
                f"{self._settings.name} is not recorded inside jit, scan, vmap or grad. Give the "
                "outermost function to monitor.jit."
            )
            return self._unrecorded(arrays)
        session.settle()
        if self._cramped is None:
            self._first_call(arrays)
        if self._first:
            (plan, results), self._first = self._first, None
            self._pairs = plan.fed_back(results, arrays)
        self._compiling = False
        try:
            outputs = self._dispatch(arrays)
        except StateNotFound:
            raise
        except Exception as error:
            if not self._compiling:
                raise
            return self._after_fault(arrays, error)
        return self._finished(arrays, outputs)

    def _jit(self, function: Callable[..., Any], statics: int) -> Any:
        options = dict(self._settings.jit)
        if "in_shardings" in options:
            options["in_shardings"] = (None, *options["in_shardings"])
        if "out_shardings" in options:
            options["out_shardings"] = (None, (options["out_shardings"], None, None), None)
        named = functools.partial(function)
        named.__name__ = self._settings.name  # type: ignore[attr-defined]
        donated = [statics + 1 + place for place in self._donated]
        return jax.jit(named, static_argnums=range(statics), donate_argnums=donated, **options)

    def _first_call(self, arrays: Sequence[Any]) -> None:
        options, mesh = self._session.options, jax.sharding.get_mesh()
        self._mesh = None if mesh.empty else mesh
        given = (arrays[place] for place in self._donated)
        size = sum(x.addressable_data(0).nbytes for x in given if isinstance(x, jax.Array))
        self._cramped = (
            options.needs_state and not options.rescue and size > _ROOM_FOR_STATE * _memory_limit()
        )

    # Running

    def _unrecorded(self, arrays: Sequence[Any]) -> tuple[Any, Any, bool]:
        result, variables, wrapped = self._plain(None, *arrays)[1]
        return result, variables, wrapped.value

    def _dispatch(self, arrays: Sequence[Any], *, holds: bool = True) -> Any:
        session, name = self._session, self._settings.name
        variant = Variant(session.depth(name), bool(self._hooked), self._pairs)
        limits = None
        if session.options.guards or self._cramped:
            limits = session.limits(name, failures=bool(self._cramped) and holds)
        self._arrays = arrays
        try:
            return self._recorded(variant, limits, *arrays)
        finally:
            self._arrays = ()

    def _finished(self, arrays: list[Any], outputs: Any) -> tuple[Any, Any, bool]:
        kept, own, (vector, static) = outputs
        compiled: _Compiled = static.value
        before, plan = list(arrays), compiled.reruns.plan
        for place, array in zip(compiled.kept, kept, strict=True):
            before[place] = array
        if compiled.lent or not self._has_run:
            results = jax.tree.leaves(own)
            for place, result in compiled.lent.items():
                before[place] = results[result]
            self._first = None if self._has_run or not plan.trains else (plan, results)
        self._has_run = True
        vector.copy_to_host_async()
        self._session.put_off(
            Dispatched(
                self._settings.name,
                compiled.reruns,
                compiled.table,
                vector,
                before,
                compiled.intact,
            )
        )
        if self._cramped and self._session.settle():  # Under "warn" a failing update stands.
            own = self._dispatch(before, holds=False)[1]
        elif self._session.raises and not self._donated:  # A donated state would be lost with it.
            self._session.settle()
        return own[0], own[1], own[2].value

    def _after_fault(self, arrays: list[Any], error: Exception) -> tuple[Any, Any, bool]:
        """If the error is the user's own, the function raises it without us too."""
        self._plain.eval_shape(None, *arrays)
        name, recorder = self._settings.name, self._session.recorder
        reason = f"{type(error).__name__}: {error!s:.300}"
        if self._hooked:
            recorder.problem(
                f"The loss, gradients and layers of {name} are not recorded ({reason})."
            )
        else:
            recorder.broke_off(f"{name} cannot be compiled with its statistics ({reason})")
        self._hooked = False if self._hooked else None
        return self(arrays)

    # Tracing

    def _bare(self, limits: None, *arrays: Any) -> Any:
        with hooks.tracing(hooked=False):
            return (), self._apply(False, *arrays), ()

    def _apply(self, hooked: bool, *arrays: Any) -> tuple[Any, Any, Static]:
        known = [*libraries.imported(), *self._settings.hints.libraries]
        with hooks.installed(known) if hooked else contextlib.nullcontext():
            result, variables, is_wrapped = self.form.apply(self._settings.function, arrays)
        if variables and (shardings := self._settings.jit.get("in_shardings")):
            variables = self.form.sharded_as_given(variables, shardings)
        return result, variables, Static(is_wrapped)

    def _measured(self, variant: Variant, limits: Any, *arrays: Any) -> Any:
        self._compiling = True
        with hooks.tracing(hooked=variant.hooked):
            traced = self._traced[variant.hooked].trace(*arrays)
        paths, tree = jax.tree.flatten_with_path(traced.out_info)
        # JAX keeps its traces, and the last part of the result tells one from another.
        key = (traced.out_info[2], variant.pairs)
        if key not in self._reruns:
            results = [hooks.names_in(path) for path, _ in paths]
            trace = Trace(traced.jaxpr, self.form.leaves, results, self._settings.declared)
            self._reruns[key] = Reruns(self._plan(trace, variant.pairs), self._mesh)
        plan, options = self._reruns[key].plan, self._session.options
        guards = limits is not None and plan.trains
        ran = step.run(plan, variant.depth, arrays, Limits(*limits) if guards else None)
        holds = guards and plan.loop is None and (options.rescue or self._cramped)
        lent = {
            place: one.result
            for place in (self._donated if options.needs_state else ())
            if (one := plan.arguments[place]).result is not None
            if (holds and one.held) or plan.passes_through(place)
        }
        # The loop may fill a NumPy array anew before this step is read.
        at_risk = {*self._donated, *(n for n, leaf in enumerate(self.form.leaves) if leaf.on_host)}
        kept = sorted(at_risk - lent.keys()) if options.needs_state else []
        intact = all(map(plan.passes_through, lent))
        compiled = Static(_Compiled(self._reruns[key], ran.table, kept, lent, intact))
        # A donated buffer goes to the first result of its shape, so these need no copy.
        return [arrays[n] for n in kept], tree.unflatten(ran.results), (ran.vector, compiled)

    def _plan(self, trace: Trace, pairs: Pairs | None) -> Plan:
        plan = Plan(trace, self._settings.hints, self._session.options, pairs)
        found = {self.form.leaves[place].argument for place, _ in plan.pairs}
        for leaf in self.form.leaves if trace.declared else ():
            if leaf.argument in set(trace.declared or ()) - found:
                raise StateNotFound(
                    f"{self._settings.name}: the argument {leaf.path[0]} is named as state, but no "
                    "result has its structure and shapes. Return its new value."
                )
        with jax.core.eval_context():
            self._session.prepare(self._settings.name, plan, self._arrays)
        return plan


def _memory_limit() -> float:
    """A CPU names none."""
    return float((jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", np.inf))
