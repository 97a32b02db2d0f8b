"""One trace of the user's function, and what its parts have turned out to be."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import jax

from tb_nan_plugin.diagnosis.frameworks.base import Advice
from tb_nan_plugin.diagnosis.frameworks.jax import JAX
from tb_nan_plugin.format.notes import During
from tb_nan_plugin.format.schema import Phase, Tensor
from tb_nan_plugin.recording.initial_state import weight_traits
from tb_nan_plugin.recording.jax.step.outlet import Outlet, outlet_of
from tb_nan_plugin.recording.jax.step.probes import GROUP, Probes, input_role
from tb_nan_plugin.recording.jax.tracing import effects, hooks, ops, private, state
from tb_nan_plugin.recording.jax.tracing.arguments import Leaf
from tb_nan_plugin.recording.jax.tracing.flow import GRADIENT, UPDATED, Flow, bit
from tb_nan_plugin.recording.jax.tracing.libraries import Library
from tb_nan_plugin.recording.jax.tracing.ops import Op, Probe
from tb_nan_plugin.recording.jax.tracing.primitives import is_float
from tb_nan_plugin.recording.jax.tracing.state import Input, Kind, Pairs, Path
from tb_nan_plugin.recording.log.privacy import traits_of_input
from tb_nan_plugin.recording.names import distinct
from tb_nan_plugin.recording.policy.options import Options

SLOT_ROW = Tensor(f"{GROUP}:optimizer_state", "weight", traits=("optimizer_state",))

_STAGES_PER_FUNCTION = 1000
_LAST = 2**20  # an order beyond that of any probe
_UNSEEN = {"while": "a while_loop", **dict.fromkeys(ops.CUSTOM, "a custom_jvp or custom_vjp")}


@dataclass(frozen=True)
class Hints:
    """What a trainer, such as Keras's `fit`, knows of its own step.

    A path is a tuple of strings. An argument's begins with the argument's name, as in
    `("state", "0", "3")`, and a result's has only the keys within the result.
    """

    libraries: Sequence[Library] = ()  # beyond Flax and Equinox
    # The name of a leaf, if not its path. One with "metric" in it decides nothing.
    name_of: Callable[[Path], str | None] = lambda path: None
    # The row of a result by which an evaluation is judged, or None for one that does not count.
    result_name: Callable[[Path], str | None] = lambda path: "/".join(path) or "result"
    during: During | None = None  # None leaves it to the trace whether the function trains
    advice: Advice = field(default_factory=lambda: JAX.advice)


@dataclass(frozen=True)
class Trace:
    closed: Any
    leaves: Sequence[Leaf]
    results: Sequence[Path]  # Each begins with "0" for the function's own, or "1" for NNX's.
    declared: Collection[int] | None  # the arguments that `state_argnums` names
    written: Pairs = frozenset()  # the Refs that it writes to
    gradients: Collection[int] = ()  # the inputs that a monitored function has returned as such


class Plan:
    """`block` is one step: the whole function, or the body of its `loop` over steps.

    `pairs` takes the place of a guess at the state.
    """

    def __init__(self, trace: Trace, hints: Hints, options: Options, pairs: Pairs | None) -> None:
        self.options, self.prefix, self.worker = options, "", jax.process_index()
        self.whole = self.block = ops.block_of(trace.closed)
        every = list(self.whole.walk())
        flow = Flow(self.block, () if any(op.name == ops.GRAD for op in every) else trace.gradients)
        self._trace = trace
        for op in every:
            if "bwd" in op.eqn.params:
                private.freeze_backward(op.eqn)
        self.asks_host = any(map(effects.asks_host, effects.equations(trace.closed.jaxpr)))
        self.has_effects = bool(trace.written) or effects.are_in(trace.closed.jaxpr)
        self._guess = state.guess(
            self.block, flow, trace.leaves, trace.results, trace.declared, trace.written
        )
        self.pairs = self._guess.certain | self._guess.likely if pairs is None else pairs
        self.inputs = state.inputs_of(
            self.block, flow, trace.leaves, dict(self.pairs), hints.name_of
        )
        self.arguments = self.inputs  # of the function, whereas `inputs` are the step's
        self.loop = _loop_over_steps(flow)
        if self.loop:
            flow = self._enter(self.loop, flow)
        self.probes = Probes(self.block, flow, self.inputs, self.shows, hints.advice)
        updates = any(flow.results[i.result].sources & UPDATED for i in self.inputs if i.held)  # type: ignore[index]
        of_model = any(len(trace.leaves[n].path) > 1 for n in self.probes.groups if not self.loop)
        returns_gradients = any(flow.results[n].gradient for n in _others(flow, self.inputs))
        trains = updates or of_model or returns_gradients
        self.during: During = hints.during or ("training" if trains else "validation")
        self.trains = self.during == "training"
        self.holds = any(one.held for one in self.inputs)
        self.outlet = Outlet()
        if self.trains and not self.loop:
            self.outlet = outlet_of(self.block, flow, self.inputs, self.probes.grads)
        self.undoes = self.holds and not self.outlet.is_open  # if the guard holds a step
        self.only_updates = self.trains and self.undoes and not self.probes.grads
        self.steps: int = self.loop.eqn.params["length"] if self.loop else 1
        self._frozen = {  # They have gradients, which the optimizer throws away.
            place
            for place in self.probes.groups
            if (result := self.inputs[place].result) is not None
            and not flow.results[result].sources & GRADIENT
        }
        self.masks: set[str] = set()  # the inputs that held Inf before the first step
        self._first_stage = 0
        self._results = {} if self.trains else _results(trace, flow, hints)

    def follow(self, name: str, earlier: int) -> None:
        """Its rows begin with the function's name, if `earlier` functions have trained."""
        if earlier:
            self.prefix, self._first_stage = f"{name}/", earlier * _STAGES_PER_FUNCTION

    def fed_back(self, results: Sequence[Any], arrays: Sequence[Any]) -> Pairs | None:
        """The state, as one call's results and the next one's arrays show it, if it is news."""
        places = {id(result): n for n, result in enumerate(results) if result is not None}
        seen = {(n, places[id(array)]) for n, array in enumerate(arrays) if id(array) in places}
        seen, (certain, likely) = seen | self._trace.written, self._guess
        # A loop that copies its state between steps shows nothing.
        if self._trace.declared is not None or not certain <= seen:
            return None
        jaxpr, taken = self.whole.jaxpr, {result for _, result in certain}
        # A key or a count that is passed by itself goes on, so that a batch is not drawn twice.
        further = {
            (x, y)
            for x, y in seen - certain
            if y not in taken
            and is_float(jaxpr.outvars[y].aval)
            and jaxpr.outvars[y] is not jaxpr.invars[x]
        }
        pairs = certain | (likely & seen) | further
        return None if pairs == self.pairs else pairs

    def passes_through(self, argument: int) -> bool:
        """Whether the function returns that array as it is."""
        jaxpr, result = self.whole.jaxpr, self.arguments[argument].result
        return result is not None and jaxpr.outvars[result] is jaxpr.invars[argument]

    def shows(self, layer: str | None) -> bool:
        return hooks.shows(self.options, layer)

    def placed(self, tensor: Tensor) -> Tensor:
        """The row as the log has it."""
        of_layers = tensor.phase in ("input", "activation") or tensor.role == "backflow"
        return replace(
            tensor,
            name=self.prefix + tensor.name,
            group=tensor.group if of_layers or not tensor.group else self.prefix + tensor.group,
            replica=self.worker,
            worker=self.worker,
            stage=self._first_stage + tensor.stage,
            order=2 * _LAST if tensor.role == "total" else tensor.order,
            inputs=tensor.inputs and tuple(self.prefix + name for name in tensor.inputs),
        )

    def data(self) -> Iterator[Probe]:
        """Their places are among the inputs."""
        for place, one in enumerate(self.inputs):
            if one.kind is Kind.DATA:
                role = input_role(one.name)
                row = Tensor(one.name, "input", role, one.aval.dtype.name, order=place)
                yield Probe(replace(row, traits=traits_of_input(one.aval.shape)), place)

    def weights(self) -> Iterator[tuple[int, Probe]]:
        """Each with its input. One that the step does not return is measured as it came in."""
        last = max(len(self.probes.grads) - 1, 0)
        for place, one in enumerate(self.inputs):
            if one.kind not in (Kind.TRAINED, Kind.UNTRAINED):
                continue
            group, stage = self.probes.groups.get(place, (GROUP, 0))
            is_trained = one.kind is Kind.TRAINED and place not in self._frozen
            row = weight_row(one, is_trained=is_trained, is_mask=one.name in self.masks)
            row = replace(row, group=row.group and group, stage=stage, order=place)
            returned = self.trains and one.result is not None
            total = Tensor("weights", "weight", "total", stage=last)
            counts = returned and not row.has("mask")
            yield (
                place,
                Probe(
                    row,
                    one.result or 0 if returned else place,
                    returned,
                    total=total if counts else None,
                ),
            )

    def slots(self) -> Iterator[Probe]:
        for one in self.inputs:
            if one.kind is Kind.SLOT and one.result is not None and one.name not in self.masks:
                yield Probe(replace(SLOT_ROW, order=_LAST), one.result, True)

    def settings(self) -> Iterator[Probe]:
        """A learning rate that is kept in the state, unless the update itself has shown one."""
        probes = (probe for op in self.block.walk() for probe in op.probes)
        rates = [n for n, one in enumerate(self.inputs) if one.name.endswith("learning_rate")]
        if self.trains and not any(probe.tensor.role == "learning_rate" for probe in probes):
            row = Tensor(f"{GROUP}:learning_rate", "weight", "learning_rate", group=GROUP)
            yield from (Probe(row, n) for n in rates[-1:] if self.inputs[n].kind is Kind.OTHER)

    def results(self) -> Iterator[Probe]:
        """Those by which an evaluation is judged."""
        for place, name in self._results.items():
            row = result_row(name, self.block.jaxpr.outvars[place].aval)
            yield Probe(replace(row, order=_LAST + place), place, True)

    def blind_spots(self) -> Iterator[str]:
        if self.trains and not self.probes.grads:
            yield (
                "No call of jax.grad or jax.value_and_grad was seen in a function that updates "
                "weights, so it has no rows for a loss or gradients."
            )
        for op in self.block.walk():
            if op.name in _UNSEEN and any(
                inner.probes for inner in op.inside() if inner.name in (ops.MARK, ops.GRAD)
            ):
                yield f"What runs inside {_UNSEEN[op.name]}{ops.line_of(op.calls)} has no rows."
            elif op.name == "shard_map" and self.trains and _is_within_gradient(op):
                yield (
                    f"Layers inside shard_map{ops.line_of(op.calls)} have no rows for the "
                    "gradients that reach them."
                )

    def _enter(self, loop: Op, outer: Flow) -> Flow:
        """Takes the loop's body for the step. Its inputs are named as the function's are."""
        self.block = loop.blocks[0]
        flow, given = Flow(self.block), outer.operands[loop]
        constants, carry, _ = map(set, ops.scan_parts(loop, range(len(given))))
        paths = {
            fact.nearest: state.weight_name(path.split("/"))
            for grad in flow.losses
            for fact, path in zip(flow.primals(grad), grad.eqn.params["paths"], strict=True)
        }
        data = [n for n, one in enumerate(self.arguments) if one.kind is Kind.DATA]
        inputs = []
        for place, (fact, variable) in enumerate(zip(given, self.block.jaxpr.invars, strict=True)):
            owner = fact.nearest
            if owner is None and place not in carry:
                owner = next((n for n in data if fact.sources & bit(n)), None)
            kind = Kind.TRAINED if place in paths else Kind.OTHER
            one = Input(paths.get(place) or f"scanned_{place}", kind, variable.aval)
            one = one if owner is None else replace(self.arguments[owner], aval=variable.aval)
            if place in carry:
                result = place - len(constants)
                moves = is_float(one.aval) or flow.results[result].sources & UPDATED
                held = one.held if one.result is not None else bool(moves)
                one = replace(one, result=result, held=held)
            else:
                kind = Kind.DATA_SET if one.kind is Kind.DATA and place in constants else one.kind
                one = replace(one, kind=kind, result=None, held=False)
            inputs.append(one)
        names = distinct(one.name for one in inputs)
        self.inputs = [replace(one, name=name) for one, name in zip(inputs, names, strict=True)]
        return flow


def weight_row(one: Input, *, is_trained: bool, is_mask: bool) -> Tensor:
    traits = weight_traits(one.name, trained=is_trained, mask=is_mask)
    layer, group = one.name.rpartition("/")[0] or None, GROUP if is_trained else None
    return Tensor(one.name, "weight", "variable", one.aval.dtype.name, layer, group, traits=traits)


def result_row(name: str, aval: Any) -> Tensor:
    """Of a result by which an evaluation is judged."""
    traits = ("result", "scores") if aval.ndim > 1 and aval.shape[-1] > 1 else ("result",)
    phase: Phase = "activation" if aval.ndim else "loss"
    return Tensor(name, phase, "value", aval.dtype.name, traits=traits)


def _loop_over_steps(flow: Flow) -> Op | None:
    """A scan around every gradient, whose weights change as it goes, unlike micro-batches'."""
    around = {(grad.enclosing or [grad])[0] for grad in flow.losses}
    changing = any(fact.sources & UPDATED for grad in flow.losses for fact in flow.primals(grad))
    loop = around.pop() if len(around) == 1 and changing else None
    return loop if loop and loop.name == "scan" and not loop.eqn.params["reverse"] else None


def _others(flow: Flow, inputs: Sequence[Input]) -> set[int]:
    """The results that are no state."""
    return set(range(len(flow.results))) - {one.result for one in inputs}


def _results(trace: Trace, flow: Flow, hints: Hints) -> dict[int, str]:
    """What an evaluation computes. If it returns nothing, what it writes to NNX's objects."""
    avals = [variable.aval for variable in trace.closed.jaxpr.outvars]
    made = [
        n
        for n, fact in enumerate(flow.results)
        if is_float(avals[n]) and 0 not in fact.near.values()
    ]
    own = [n for n in made if trace.results[n][0] == "0"]
    names = {n: hints.result_name(trace.results[n][1 if own else 2 :]) for n in own or made}
    known = {place: name for place, name in names.items() if name}
    return dict(zip(known, distinct(known.values()), strict=True))


def _is_within_gradient(op: Op) -> bool:
    has_layers = any(probe.flows_back for inner in op.inside() for probe in inner.probes)
    return has_layers and any(outer.name == ops.GRAD for outer in op.enclosing)
