"""Compiles and runs the user's function for one form of its arguments."""

import functools
import math
import weakref
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend import core

from tb_nan_plugin.diagnosis.verdict import NumericsError
from tb_nan_plugin.recording.faults import MeantForUser
from tb_nan_plugin.recording.jax.guard.handoff import handed_by
from tb_nan_plugin.recording.jax.measure import step
from tb_nan_plugin.recording.jax.measure.arrays import value_of
from tb_nan_plugin.recording.jax.measure.rewriter import Depth
from tb_nan_plugin.recording.jax.measure.step import Limits
from tb_nan_plugin.recording.jax.measure.table import Table
from tb_nan_plugin.recording.jax.ran import Dispatched, Reruns
from tb_nan_plugin.recording.jax.session import Session
from tb_nan_plugin.recording.jax.step.plan import Hints, Plan, Trace
from tb_nan_plugin.recording.jax.traces import Traces, is_raised_by_user, result_paths
from tb_nan_plugin.recording.jax.tracing import effects, refs
from tb_nan_plugin.recording.jax.tracing.arguments import Form, Leaf, Static
from tb_nan_plugin.recording.jax.tracing.state import Pairs

# Of a device's memory. A larger state that is donated is not kept for a step longer.
_ROOM_FOR_STATE = 1 / 8
# Bytes of arguments. Up to here the wait between two steps matters, and a further copy does not.
_SHORT_STEP = 2**25
# What a function may raise only because its gradients are taken later than it asked for them.
_OF_TRACERS = (jax.errors.JAXTypeError, jax.errors.JAXIndexError, jax.errors.UnexpectedTracerError)
NOT_CONCRETE = (*_OF_TRACERS, TypeError)

Results = tuple[Any, Any, bool]  # as of `Form.apply`


class Settings(NamedTuple):
    name: str
    hints: Hints
    donated: Collection[int]  # arguments, as are the next
    declared: Collection[int] | None
    jit: Mapping[str, Any]  # further options. `in_shardings` has an entry for each array.


class Variant(NamedTuple):
    """What a function is compiled anew for, beside its arguments."""

    depth: Depth
    pairs: Pairs | None  # if the second call has shown the first guess to be wrong


class _Planned(NamedTuple):
    reruns: Reruns
    pure: refs.Pure


class _Compiled(NamedTuple):
    planned: _Planned
    table: Table
    kept: list[int]  # the inputs that come back as they were, for a replay
    lent: dict[int, int]  # those that were donated, and the results that take their places
    intact: bool  # whether all inputs are then as they were, even if the step was not held


class StateNotFound(ValueError, MeantForUser):
    pass


class Program:
    def __init__(self, session: Session, form: Form, traces: Traces, settings: Settings) -> None:
        self.form, self._session, self._traces, self._settings = form, session, traces, settings
        self._donated = [
            n for n, leaf in enumerate(form.leaves) if leaf.argument in settings.donated
        ]
        self._mesh: Any = None  # that `jax.set_mesh` has set
        self._recorded, self._plain = self._jit(self._measured, 1), self._jit(self._bare, 0)
        self._planned: dict[object, _Planned] = {}
        self._plan: Plan | None = None  # the latest
        self._closed_over: Sequence[Any] = ()  # its Refs
        self._is_given_up = False
        self._pairs: Pairs | None = None
        self._first: tuple[Plan, list[weakref.ref[Any]]] | None = None  # call's, until the second
        self._has_run = False
        self._arrays: Sequence[Any] = ()  # of the call that is being traced
        self._no_memory_for_state: bool | None = None
        self._is_short = False
        # The latest call, if it need not be read before the next one is dispatched.
        self._may_overlap: weakref.ref[Dispatched] | None = None

    def __call__(self, arrays: list[Any]) -> Results:
        session = self._session
        session.has_run = True
        if self._is_given_up or not session.is_open:
            return self._unrecorded(arrays)
        if arrays and any(isinstance(x, jax.core.Tracer) for x in arrays):
            self._say_nested()
            return self._unrecorded(arrays)
        try:
            is_rejected = self._make_ready(arrays)
            outputs = self._dispatch(arrays, always=is_rejected)
        except (NumericsError, MeantForUser):
            raise
        except Exception as error:
            if self._is_the_users(error, arrays):
                raise
            fault, in_python = error, error is self._traces.error
        else:
            return self._finished(arrays, outputs, is_rejected)
        finally:
            self._arrays, self._traces.error = (), None
        return self._after_fault(arrays, fault, in_python=in_python)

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

    def _say_nested(self) -> None:
        self._session.recorder.problem(
            f"{self._settings.name} is not recorded inside jit, scan, vmap or grad. Give the "
            "outermost function to monitor.jit."
        )

    # Running

    def _unrecorded(self, arrays: Sequence[Any]) -> Results:
        result, variables, wrapped = self._plain(None, *arrays)[1]
        return result, variables, wrapped.value

    def _make_ready(self, arrays: Sequence[Any]) -> bool:
        """Reads the calls before this one. Returns whether it is given gradients that failed."""
        session, handoffs, self._arrays = self._session, self._session.handoffs, arrays
        if self._no_memory_for_state is None:
            self._first_call(arrays)
        if self._first:
            (plan, results), self._first = self._first, None
            self._pairs = plan.fed_back([result() for result in results], arrays)
        if handoffs and self._plan is None:  # The step before may depend on what this one is.
            self._recorded.trace(*self._settings_of_call(), *arrays)
        updater = self._plan if handoffs and self._plan and self._plan.only_updates else None
        given = [*arrays, *self._closed_over] if updater else []
        if updater:
            handoffs.link(updater, given)
        if not (self._may_overlap and session.is_only_unread(self._may_overlap())):
            session.settle()
        return updater is not None and handoffs.holds(self._settings.name, updater, given)

    def _first_call(self, arrays: Sequence[Any]) -> None:
        options, mesh = self._session.options, jax.sharding.get_mesh()
        self._mesh = None if mesh.empty else mesh
        is_large = _is_large([arrays[place] for place in self._donated])
        self._no_memory_for_state = options.needs_state and not options.rescue and is_large
        is_small = sum(getattr(array, "nbytes", 0) for array in arrays) <= _SHORT_STEP
        self._is_short = is_small and not options.votes and not self._no_memory_for_state

    def _settings_of_call(self, *, holds: bool = True, always: bool = False) -> tuple[Variant, Any]:
        session, name, limits = self._session, self._settings.name, None
        if session.options.guards or self._no_memory_for_state:
            limits = session.limits(
                name, failures=bool(self._no_memory_for_state) and holds, always=always
            )
            if jax.config.jax_transfer_guard or jax.config.jax_transfer_guard_host_to_device:
                limits = jax.device_put(limits)
        return Variant(session.depth(name), self._pairs), limits

    def _dispatch(self, arrays: Sequence[Any], *, holds: bool = True, always: bool = False) -> Any:
        return self._recorded(*self._settings_of_call(holds=holds, always=always), *arrays)

    def _finished(self, arrays: list[Any], outputs: Any, is_rejected: bool) -> Results:
        session, own = self._session, outputs[1]
        # A donated state would be lost with the exception.
        is_awaited = session.raises and not self._donated
        places = self._state_among(arrays, outputs) if session.options.rollback else {}
        try:
            before = self._put_off(arrays, outputs, is_awaited, is_rejected, bool(places))
            # Under "warn" a failing update stands.
            if self._no_memory_for_state and session.settle():
                own = self._dispatch(before[: len(arrays)], holds=False)[1]
            else:
                session.settle(but_last=not is_awaited and not places)
        except NumericsError as error:
            if is_awaited:
                raise
            session.postponed = error
        except Exception as error:
            session.faults.report(error, "A step was not recorded")
        if places and (restored := session.returned.take_restored()):
            results, tree = jax.tree.flatten(own)
            for name in restored.keys() & places.keys():
                if isinstance(place := places[name], int):
                    results[place] = restored[name]
                else:
                    place[...] = restored[name]
            own = tree.unflatten(results)
        return own[0], own[1], own[2].value

    def _state_among(self, arrays: list[Any], outputs: Any) -> dict[str, Any]:
        """Tells the session the new state. Returns each part's place in the results, or its Ref."""
        reruns, pure = outputs[2][1].value.planned
        if not reruns.plan.trains or not reruns.plan.undoes:
            return {}
        results, given = jax.tree.leaves(outputs[1]), [*arrays, *pure.closed_over]
        places = {
            one.name: old if isinstance(old, jax.Ref) else one.result
            for one, old in zip(reruns.plan.arguments, given, strict=False)
            if one.held and one.result is not None
        }
        state = {name: results[at] if isinstance(at, int) else at for name, at in places.items()}
        self._session.returned.state = state
        return places

    def _put_off(
        self,
        arrays: list[Any],
        outputs: Any,
        is_awaited: bool,
        is_rejected: bool,
        returns_state: bool,
    ) -> list[Any]:
        """Returns the call's arrays, or what stands in for those that were donated."""
        kept, own, (vector, static) = outputs
        compiled: _Compiled = static.value
        (reruns, pure), name = compiled.planned, self._settings.name
        plan, given = reruns.plan, [*arrays, *pure.closed_over]
        if isinstance(vector, jax.core.Tracer):
            self._say_nested()
            return given
        before, handed = list(given), None
        for place, array in zip(compiled.kept, kept, strict=True):
            before[place] = array
        if compiled.lent or not self._has_run or plan.outlet.results:
            results = jax.tree.leaves(own)
            for place, result in compiled.lent.items():
                before[place] = results[result]
            if plan.trains and not self._has_run:
                self._first = plan, [weakref.ref(result) for result in results]
            if plan.outlet.results and self._session.options.guards:
                handed = handed_by(name, plan, given, results)
        self._has_run = True
        vector.copy_to_host_async()
        call = Dispatched(name, reruns, compiled.table, vector, before, compiled.intact)
        call.handed, call.is_awaited, call.is_rejected = handed, is_awaited, is_rejected
        call.returns_state = returns_state
        self._session.put_off(call)
        is_apart = compiled.intact and not compiled.lent and not pure.closed_over
        is_one_step = plan.trains and plan.loop is None and not plan.outlet.results
        self._may_overlap = (
            weakref.ref(call) if self._is_short and is_apart and is_one_step else None
        )
        return before

    # Faults

    def _is_the_users(self, error: Exception, arrays: Sequence[Any]) -> bool:
        """Whether the call must not be tried in another way."""
        if error is self._traces.error:
            may_be_ours = self._traces.hooked and not is_raised_by_user(error)
            is_of_number = self.form.may_fix_numbers and isinstance(error, NOT_CONCRETE)
            return is_of_number or not may_be_ours
        has_begun = isinstance(error, jax.errors.JaxRuntimeError | FloatingPointError)
        if has_begun and self._plan and self._plan.has_effects:
            return True
        return any(isinstance(x, jax.Array) and x.is_deleted() for x in arrays)

    def _after_fault(self, arrays: list[Any], fault: Exception, *, in_python: bool) -> Results:
        """If the error is the user's own, the function raises it without us too."""
        session, name = self._session, self._settings.name
        if self._traces.hooked and (in_python or not self._can_lower(arrays)):
            self._traces.start_over(hooked=False)
            self._recorded, self._plain = self._jit(self._measured, 1), self._jit(self._bare, 0)
            try:
                self._plain.lower(None, *arrays)
            except Exception:
                self._traces.start_over(hooked=True)
                raise
            what = f"The loss, gradients and layers of {name} are not recorded"
            if isinstance(fault, _OF_TRACERS):
                session.recorder.problem(f"{what} ({type(fault).__name__}: {fault!s:.300}).")
            else:
                session.faults.report(fault, what)
            return self(arrays)
        results = self._unrecorded(arrays)
        self._is_given_up = True
        session.settle()
        session.recorder.broke_off(fault)
        return results

    def _can_lower(self, arrays: Sequence[Any]) -> bool:
        """Whether the trace that there is runs without statistics."""
        try:
            self._plain.lower(None, *arrays)
        except Exception:  # The caller reports the fault behind it.
            return False
        return True

    # Tracing

    def _bare(self, limits: None, *arrays: Any) -> Any:
        traced = self._traces.of(arrays, records=False)
        results = core.jaxpr_as_fun(traced.jaxpr)(*arrays)
        return (), jax.tree.structure(traced.out_info).unflatten(results), ()

    def _measured(self, variant: Variant, limits: Any, *arrays: Any) -> Any:
        traced = self._traces.of(arrays, records=True)
        # JAX keeps its traces, and the last part of the result tells one from another.
        key = (traced.out_info[2], variant.pairs)
        if key not in self._planned:
            self._planned[key] = self._make_plan(traced, arrays, variant.pairs)
        planned, options = self._planned[key], self._session.options
        plan, pure, tree = planned.reruns.plan, planned.pure, jax.tree.structure(traced.out_info)
        self._plan, self._closed_over = plan, pure.closed_over
        given = [*arrays, *pure.closed_over]
        operands = [value_of(array) for array in given]
        # Where there is no room for the old state, a failing step is held and then run again.
        runs_twice = bool(self._no_memory_for_state) and not _has_effects(plan, operands)
        guard = Limits(*limits) if limits is not None and plan.trains else None
        if guard and self._no_memory_for_state and not runs_twice:
            guard = guard._replace(failures=0.0)
        ran = step.run(plan, variant.depth, operands, guard)
        for place, value in zip(pure.written, ran.results[tree.num_leaves :], strict=True):
            given[place][...] = value
        holds = (
            guard is not None
            and plan.loop is None
            and (options.rescue or bool(self._no_memory_for_state))
        )
        kept, lent, intact = self._for_replay(planned, holds=holds)
        compiled = Static(_Compiled(planned, ran.table, kept, lent, intact))
        own = tree.unflatten(ran.results[: tree.num_leaves])
        # A donated buffer goes to the first result of its shape, so these need no copy.
        return [operands[n] for n in kept], own, (ran.vector, compiled)

    def _for_replay(
        self, planned: _Planned, *, holds: bool
    ) -> tuple[list[int], dict[int, int], bool]:
        """As in `_Compiled`. With `holds`, a step that fails gives its state back."""
        plan, written = planned.reruns.plan, planned.pure.written
        if not self._session.options.needs_state:
            return [], {}, not written
        donated = [place for place in self._donated if not self.form.leaves[place].is_ref]
        lent = {
            place: one.result
            for place in donated
            if (one := plan.arguments[place]).result is not None
            if (holds and one.held) or plan.passes_through(place)
        }
        # The loop may fill a NumPy array anew before this step is read.
        on_host = (place for place, leaf in enumerate(self.form.leaves) if leaf.on_host)
        kept = {*donated, *on_host} - lent.keys()
        # A Ref stands in for its own old value, if the step was held.
        given = [*self._arrays, *planned.pure.closed_over]
        stands_in = holds or (bool(written) and _is_large([given[place] for place in written]))
        refs_kept = {n for n in written if not (stands_in and plan.arguments[n].held)}
        intact = all(map(plan.passes_through, lent)) and len(refs_kept) == len(written)
        return sorted(kept | refs_kept), lent, intact

    def _make_plan(self, traced: Any, arrays: Sequence[Any], pairs: Pairs | None) -> _Planned:
        session, settings = self._session, self._settings
        pure, leaves = refs.made_pure(traced.jaxpr, arrays), list(self.form.leaves)
        gradients = session.handoffs.gradients_among(leaves, self._arrays, settings.declared)
        for number in range(len(pure.closed_over)):
            leaves.append(Leaf(-1, ("closure", f"ref_{number}"), in_module=True, is_ref=True))
        results = result_paths(traced)
        written = frozenset((place, n) for n, place in enumerate(pure.written, len(results)))
        results += [("1", "refs", *leaves[place].path) for place in pure.written]
        trace = Trace(pure.closed, leaves, results, settings.declared, written, gradients)
        plan = Plan(trace, settings.hints, session.options, pairs)
        missing = set(trace.declared or ()) - {leaves[place].argument for place, _ in plan.pairs}
        if leaf := next((leaf for leaf in leaves if leaf.argument in missing), None):
            raise StateNotFound(
                f"{settings.name}: the argument {leaf.path[0]} is named as state, but no "
                "result has its structure and shapes. Return its new value."
            )
        with jax.core.eval_context():
            session.prepare(settings.name, plan, [*self._arrays, *pure.closed_over])
        return _Planned(Reruns(plan, self._mesh), pure)


def _has_effects(plan: Plan, operands: Sequence[Any]) -> bool:
    """Those of a derivative that was written by hand show only once it is taken."""

    def results(*given: Any) -> list[Any]:
        return step.run(plan, Depth(layers=False), given, None).results

    return plan.has_effects or effects.are_in(jax.make_jaxpr(results)(*operands).jaxpr)


def _is_large(arrays: Sequence[Any]) -> bool:
    on_device = (x for x in arrays if isinstance(x, jax.Array | jax.Ref))
    size = sum(math.prod(x.sharding.shard_shape(x.shape)) * x.dtype.itemsize for x in on_device)
    return bool(size > _ROOM_FOR_STATE * _memory_limit())


def _memory_limit() -> float:
    """A CPU names none."""
    return float((jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", np.inf))
