"""Decides which of a step's values have rows, and puts a probe on the op that sees each."""

import itertools
import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import jax

from tb_nan_plugin.diagnosis.frameworks import lints
from tb_nan_plugin.diagnosis.frameworks.base import Advice
from tb_nan_plugin.format.notes import OptimizerFacts
from tb_nan_plugin.format.schema import Phase, Role, Tensor, Trait
from tb_nan_plugin.recording.jax.tracing import ops
from tb_nan_plugin.recording.jax.tracing.flow import UPDATED, Fact, Flow, Site, bit, qualified_name
from tb_nan_plugin.recording.jax.tracing.ops import Block, Op, Probe
from tb_nan_plugin.recording.jax.tracing.state import Input, Kind, weight_name
from tb_nan_plugin.recording.log.privacy import traits_of_input

GROUP = "gradients"

MOST_REPEATS = 8  # Further calls of a layer share its last row.
_MOST_HOPS = 6  # from a softmax to what it is for
_SAME_VALUES: tuple[str, ...] = (
    "convert_element_type",
    "reshape",
    "transpose",
    "squeeze",
    "broadcast_in_dim",
)
_SAME_VALUES += ("gather", "slice", "sharding_constraint", ops.MARK)
_LOOKUPS = ("gather", "dynamic_slice")
_TARGET = re.compile(r"(?<![a-z])(y|labels?|targets?)(?![a-z])", re.IGNORECASE)
_SCALING = re.compile(r"scale(_by_schedule)?\.<locals>\.update_fn")
_JAX = os.path.dirname(jax.__file__) + os.sep
_NEGATING = "scale_by_learning_rate."
_THRESHOLDS: dict[str, tuple[str, Trait]] = {
    "lt": ("clip_by_global_norm.", "global_clipnorm"),
    "min": ("clip.<locals>", "clipvalue"),
}


class Probes:
    """`shows` says whether a layer is to have rows of its own."""

    def __init__(
        self,
        block: Block,
        flow: Flow,
        inputs: Sequence[Input],
        shows: Callable[[str], bool],
        advice: Advice,
    ) -> None:
        self.lints: list[lints.Lint] = []
        self.optimizers: dict[str, OptimizerFacts] = {}
        self.groups: dict[int, tuple[str, int]] = {}  # of each trained input, with its stage
        self.scale: int | None = None  # the input that is the loss scale
        self.grads: list[Op] = []  # those that train
        self._flow, self._inputs, self._shows = flow, inputs, shows
        self._advice = advice
        self._repeats: Counter[tuple[str, Phase | None]] = Counter()
        self._order = itertools.count(1)
        self._rates: set[object] = set()
        self._users: dict[Op | None, list[Op]] = defaultdict(list)
        for op in block.walk():
            op.probes = []
            for fact in flow.operands.get(op, ()) if not op.blocks else ():
                self._users[fact.producer].append(op)
        for op in block.walk():
            if op in flow.operands:
                self._look_at(op)

    @property
    def _stage(self) -> int:
        return max(len(self.grads) - 1, 0)

    @property
    def _group(self) -> str:
        return GROUP if len(self.grads) < 2 else f"{GROUP}#{len(self.grads)}"

    def _look_at(self, op: Op) -> None:
        if op in self._flow.losses:
            self._gradient(op)
        elif op.name in _LOOKUPS:
            self._batch(op)
        elif op.name == ops.MARK:
            self._mark(op)
        elif op.name == "reduce_max" and len(op.eqn.params["axes"]) == 1:
            self._softmax(op)
        elif op.name == "logistic" or op.eqn.params.get("name") == "log_sigmoid":
            self._sigmoid(op)
        elif not op.blocks and not any(outer.name == ops.GRAD for outer in op.enclosing):
            self._setting(op)

    def _row(self, name: str, phase: Phase, role: Role, aval: Any, **more: Any) -> Tensor:
        return self._placed(Tensor(name, phase, role, aval.dtype.name, **more))

    def _placed(self, tensor: Tensor) -> Tensor:
        key = (tensor.name, tensor.phase)
        self._repeats[key] += 1
        count = min(self._repeats[key], MOST_REPEATS)
        name = tensor.name if count == 1 else f"{tensor.name}#{count}"
        return replace(tensor, name=name, stage=self._stage, order=next(self._order))

    def _mark(self, op: Op) -> None:
        mark = op.eqn.params["mark"]
        if not mark.is_layer:
            total = mark.total and replace(mark.total, stage=self._stage)
            op.probes.append(Probe(self._placed(mark.tensor), axis=mark.axis, total=total))
            if mark.tensor.role == "probabilities" and mark.tensor.has("crossentropy"):
                self._check_probabilities(op, mark.tensor)
        elif self._shows(mark.tensor.layer):
            trains = any(outer in self.grads for outer in op.enclosing)
            op.probes.append(Probe(self._placed(mark.tensor), of_layers=True, flows_back=trains))

    def _batch(self, op: Op) -> None:
        """A loop over steps may pick each batch from the whole data set."""
        owner = self._flow.operands[op][0].nearest
        if owner is not None and (one := self._inputs[owner]).kind is Kind.DATA_SET:
            last = next((user for user in self._users[op] if user.name == "squeeze"), op)
            if (aval := last.eqn.outvars[0].aval).shape:
                traits = traits_of_input(aval.shape)
                row = self._row(one.name, "input", input_role(one.name), aval, traits=traits)
                last.probes.append(Probe(row, of_result=True))

    # The loss and the gradients

    def _gradient(self, op: Op) -> None:
        owners = [fact.nearest for fact in self._flow.primals(op)]
        kinds = {self._inputs[owner].kind for owner in owners if owner is not None}
        if kinds and Kind.TRAINED not in kinds:
            return
        self.grads.append(op)
        loss, group = self._loss(op), self._group
        row = self._row("loss", "loss", "value", op.eqn.outvars[0].aval)
        loss.op.probes.append(Probe(row, loss.place, loss.of_result))
        first = len(op.eqn.outvars) - len(owners)
        for place, (owner, path) in enumerate(
            zip(owners, op.eqn.params["paths"], strict=True), first
        ):
            name = weight_name(path.split("/")) or "0"
            if owner is not None:
                name, self.groups[owner] = self._inputs[owner].name, (group, self._stage)
            aval, layer = op.eqn.outvars[place].aval, name.rpartition("/")[0] or None
            for phase, site in self._sites(Site(op, place, True)):
                row = self._row(
                    f"{group}/{name}", phase, "variable", aval, layer=layer, group=group
                )
                total = Tensor(group, phase, "total", row.dtype, group=group, stage=row.stage)
                scaled = phase == "gradient" and self.scale is not None
                site.op.probes.append(Probe(row, *site[1:], scaled=scaled, total=total))

    def _loss(self, grad: Op) -> Site:
        """A loss scale is a scalar of the state that multiplies the loss, and follows gradients."""
        product = self._flow.losses[grad].producer
        factors = self._flow.operands[product] if product and product.name == "mul" else []
        for place, factor in enumerate(factors):
            owner = factor.nearest
            if product and owner is not None and self._is_scale(owner, factor):
                self.scale, aval = owner, self._inputs[owner].aval
                row = self._row("loss_scale", "gradient", "loss_scale", aval, group=self._group)
                product.probes.append(Probe(row, place))
                return Site(product, 1 - place)
        if product and grad.eqn.params["batched"] and product.name == "reduce_sum":
            return Site(product, 0)
        return Site(grad, 0, True)

    def _is_scale(self, owner: int, factor: Fact) -> bool:
        one = self._inputs[owner]
        if one.kind is not Kind.OTHER or one.result is None or factor.sources != bit(owner):
            return False
        return bool(self._flow.results[one.result].sources & UPDATED)

    def _sites(self, origin: Site) -> Iterator[tuple[Phase, Site]]:
        """The gradients of micro-batches, shards or examples are measured once they are joined."""
        history, grad = self._flow.gradients.get(origin), origin.op
        joined = history and (history.unclipped or history.applied)
        if joined and self.scale is None:
            around = {op.name for op in joined.op.enclosing if op not in grad.enclosing}
            in_parts = any(op.name in ("scan", "shard_map") for op in grad.enclosing)
            moves = (in_parts or grad.eqn.params["batched"]) and around <= set(ops.CALLS)
            origin = joined if moves else origin
        yield "gradient", origin
        if history and history.clipped:
            yield "clip", history.applied or history.clipped

    # The optimizer

    def _setting(self, op: Op) -> None:
        given, group = self._flow.operands[op], self._group
        if op.name in ("div", "rsqrt") and given[-1].sources & UPDATED:
            self._epsilon(op, given[-1])
        if op.name != "mul" and op.name not in _THRESHOLDS:
            return
        names = [qualified_name(code) for code, _ in op.calls if "optax" in code.co_filename]
        scalars = [n for n, atom in enumerate(op.eqn.invars) if not atom.aval.shape]
        if not scalars:
            return
        if op.name == "mul":
            # Only where optax negates a schedule is it known which sign descends.
            callers = (code for code, _ in op.calls if not code.co_filename.startswith(_JAX))
            is_signed = len(scalars) == 2 and given[0].number == -1
            is_signed &= next(map(qualified_name, callers), "").startswith(_NEGATING)
            place = scalars[is_signed]
            rate = given[place]
            is_rate = any(_SCALING.match(name) and name.endswith("<lambda>") for name in names)
            key = rate.number if rate.number is not None else rate.sources
            if (is_rate or is_signed) and rate.number not in (-1, 1) and key not in self._rates:
                self._rates.add(key)
                row = Tensor(f"{group}:learning_rate", "weight", "learning_rate", group=group)
                traits: tuple[Trait, ...] = () if is_signed else ("magnitude",)
                op.probes.append(Probe(replace(row, stage=self._stage, traits=traits), place))
            return
        (function, kind), place = _THRESHOLDS[op.name], scalars[-1]
        name = f"{group}:{kind}"
        if any(one.startswith(function) for one in names) and not self._repeats[name, "clip"]:
            aval = op.eqn.invars[place].aval
            row = self._row(name, "clip", "threshold", aval, group=group, traits=(kind,))
            op.probes.append(Probe(row, place))

    def _epsilon(self, op: Op, divisor: Fact) -> None:
        """An adaptive update divides by `sqrt(v) + epsilon`, or by `sqrt(v + epsilon)`."""
        producer = divisor.producer
        if producer is None or producer.name != "add" or self._group in self.optimizers:
            return
        terms = self._flow.operands[producer]
        numbers = [term.number for term in terms if term.number is not None]
        has_root = op.name == "rsqrt" or any(
            t.producer and t.producer.name == "sqrt" for t in terms
        )
        of_state = (
            one.kind is Kind.SLOT and divisor.sources & bit(n) for n, one in enumerate(self._inputs)
        )
        if numbers and has_root and math.isfinite(numbers[0]) and any(of_state):
            is_adam = any("adam" in qualified_name(code).lower() for code, _ in op.calls)
            is_stock = any("optax" in code.co_filename for code, _ in op.calls)
            name = "Adam" if is_adam else "The optimizer"
            self.optimizers[self._group] = OptimizerFacts(self._group, name, numbers[0], is_stock)

    # Logits

    def _softmax(self, op: Op) -> None:
        if (place := ops.softmax_call(op)) is None:
            return
        axis = op.eqn.params["axes"][0] - op.eqn.invars[0].aval.ndim
        if op.calls[place][0].co_name != "softmax":
            if not op.layer:
                self._logits(op, ("stable",), axis)
            return
        uses = list(self._onward(op, lambda user: ops.softmax_call(user) is not None))
        if log := next((user for user in uses if user.name == "log"), None):
            self._unguarded(self._logits(op, ("exposed",), axis), log, sigmoid=False)
        elif any(map(_is_in_crossentropy, uses)):
            self._logits(op, ("crossentropy", "stable"), axis)
        elif self._shows(op.layer or "") and self._is_attention(uses):
            name = f"{op.layer}:peak_logits" if op.layer else "peak_logits"
            aval, placing = op.eqn.outvars[0].aval, {"layer": op.layer, "group": op.layer}
            row = self._row(name, "activation", "attention", aval, **placing)
            op.probes.append(Probe(row, of_result=True, of_layers=True))

    def _is_attention(self, uses: Sequence[Op]) -> bool:
        dropout = ("mul", "div", "select_n")
        later = (
            self._onward(op, lambda user: user.name in dropout) for op in uses if op.name in dropout
        )
        return any(op.name == "dot_general" for some in (uses, *later) for op in some)

    def _sigmoid(self, op: Op) -> None:
        if op.name != "logistic":
            producer = self._flow.operands[op][0].producer
            if not op.layer and not (producer and producer.name == "neg"):
                kind: tuple[Trait, ...] = ("crossentropy",) if _is_in_crossentropy(op) else ()
                self._logits(op, (*kind, "sigmoid", "stable"))
        elif log := next((user for user in self._onward(op) if user.name == "log"), None):
            self._unguarded(self._logits(op, ("sigmoid", "exposed")), log, sigmoid=True)
        elif any(map(_is_in_crossentropy, self._onward(op))):
            self._logits(op, ("crossentropy", "sigmoid", "stable"))

    def _check_probabilities(self, op: Op, row: Tensor) -> None:
        """A cross-entropy takes this mark's values for probabilities."""
        producer: Op | None = op
        while producer and producer.name in _SAME_VALUES:
            producer = self._flow.operands[producer][0].producer
        terms = [fact.producer for fact in self._flow.operands[producer]] if producer else []
        is_relu = producer and any(code.co_name == "relu" for code, _ in producer.calls)
        is_linear = any(term and term.name == "dot_general" for term in terms)
        if producer and (is_relu or (producer.name == "add" and is_linear)):
            takes = f"The loss takes {producer.layer or row.name} for probabilities"
            source = "a ReLU" if is_relu else "a linear layer"
            squash = "sigmoid" if row.has("sigmoid") else "softmax"
            self.lints.append(
                lints.not_probabilities(self._advice, producer.layer, takes, source, squash)
            )

    def _onward(self, op: Op, passes: Callable[[Op], bool] = lambda op: False) -> Iterator[Op]:
        """The ops that use its values, once they are merely moved or have been through `passes`."""
        level = [op]
        for _ in range(2 * _MOST_HOPS):
            users = list(dict.fromkeys(user for one in level for user in self._users[one]))
            level = [user for user in users if user.name in _SAME_VALUES or passes(user)]
            yield from (user for user in users if user not in level)

    def _logits(self, op: Op, traits: tuple[Trait, ...], axis: int = -1) -> str:
        """Gives this role to the row of the layer that returned them, or adds one."""
        aval, producer = op.eqn.invars[0].aval, self._flow.operands[op][0].producer
        traits = (*traits, "output")
        if (
            producer
            and producer.name == ops.MARK
            and producer.probes
            and producer.eqn.params["mark"].is_layer
        ):
            probe = producer.probes[0]
            row = replace(probe.tensor, role="logits", traits=traits)
            if not probe.tensor.has("exposed"):
                producer.probes[0] = probe._replace(tensor=row, axis=axis, of_layers=False)
            return row.name
        name = f"{op.layer}:logits" if op.layer else "logits"
        row = self._row(name, "activation", "logits", aval, layer=op.layer, traits=traits)
        op.probes.append(Probe(row, axis=axis))
        return row.name

    def _unguarded(self, logits: str, log: Op, *, sigmoid: bool) -> None:
        where = str(ops.line_of(log.calls))
        if any(outer in self.grads for outer in log.enclosing):
            self.lints.append(lints.unguarded_log(self._advice, logits, where, sigmoid=sigmoid))


def input_role(name: str) -> Role:
    return "target" if _TARGET.search(name) else "value"


def _is_in_crossentropy(op: Op) -> bool:
    """Keras's, which bounds probabilities before it takes their log."""
    return any(code.co_name.endswith("_crossentropy") for code, _ in op.calls)
