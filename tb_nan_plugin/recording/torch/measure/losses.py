"""Rows for logits and targets, and the hazards in what a loss does with them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch.autograd.graph import Node
from torch.nn import functional

from tb_nan_plugin.diagnosis.frameworks import lints
from tb_nan_plugin.diagnosis.frameworks.base import Advice
from tb_nan_plugin.diagnosis.frameworks.pytorch import PYTORCH
from tb_nan_plugin.format.schema import Role, Trait
from tb_nan_plugin.recording.replay.source_lines import SourceLine
from tb_nan_plugin.recording.torch.hooks import private
from tb_nan_plugin.recording.torch.hooks.calls import Args, Kwargs
from tb_nan_plugin.recording.torch.hooks.patches import Function
from tb_nan_plugin.recording.torch.measure import attention, loss_graph
from tb_nan_plugin.recording.torch.measure.layers import Known, LayerRows, is_float
from tb_nan_plugin.recording.torch.measure.meter import Counting
from tb_nan_plugin.recording.torch.measure.models import Layer
from tb_nan_plugin.recording.torch.measure.table import Probe, RowTable


def _spellings(name: str) -> set[Function]:
    homes = (torch, torch.Tensor, functional, torch.special)
    return {getattr(home, name) for home in homes if hasattr(home, name)}


_SOFTMAX, _SIGMOID = _spellings("softmax"), _spellings("sigmoid")
_STABLE = _spellings("log_softmax") | _spellings("logsigmoid")
_LOGS = _spellings("log") | _spellings("log1p") | _spellings("log2") | _spellings("xlogy")
_BINARY: set[Function] = {
    functional.binary_cross_entropy,
    functional.binary_cross_entropy_with_logits,
}
_CROSS_ENTROPIES = {functional.cross_entropy, *_BINARY}
FUSED_ATTENTION = functional.scaled_dot_product_attention
STOCK_LOSSES = {getattr(functional, name) for name in dir(functional) if name.endswith("_loss")}
STOCK_LOSSES |= {functional.kl_div, *_CROSS_ENTROPIES}
NOTICED = _SOFTMAX | _SIGMOID | _STABLE | _LOGS | STOCK_LOSSES | {FUSED_ATTENTION}

_MOST_TURNS = 8  # calls from one site that are told apart


class Use(NamedTuple):
    """What the tensor that a softmax or a sigmoid takes is to the loss."""

    role: Role
    traits: tuple[Trait, ...] = ()


class Site(NamedTuple):
    function: Function
    line: SourceLine
    layer: Layer | None


@dataclass
class LossSites:
    """What earlier steps showed about the model, so that later ones look only where it pays."""

    uses: dict[Site, Use | None] = field(default_factory=dict)
    # The row of the module that returned a site's logits, for the steps in which it is not heard.
    producers: dict[tuple[Site, int], Probe] = field(default_factory=dict)
    explored: set[Layer] = field(default_factory=set)  # outermost layers, heard all through once
    telling: set[int] = field(default_factory=set)  # modules whose own code takes logits
    attending: set[int] = field(default_factory=set)  # and those whose own code is attention
    masked: set[str] = field(default_factory=set)  # forward rows, non-finite in a healthy step
    unreported: dict[str, lints.Lint] = field(default_factory=dict)
    advice: Advice = field(default_factory=lambda: PYTORCH.advice)

    def copy(self) -> "LossSites":
        return LossSites(dict(self.uses), dict(self.producers), masked=self.masked)

    def lint(self, lint: lints.Lint) -> None:
        self.unreported.setdefault(lint.kind, lint)


@dataclass
class _Measured:
    """A tensor that may turn out to be logits."""

    slot: int
    dtype: torch.dtype
    known: Known | None
    turn: tuple[Site, int]


@dataclass
class _Undecided:
    node: Node
    measured: _Measured
    result_dtype: torch.dtype
    repeats: bool  # it is a softmax of a softmax


class LossRows:
    def __init__(self, table: RowTable, layers: LayerRows, sites: LossSites) -> None:
        self._table, self._layers, self._sites = table, layers, sites
        self._undecided: dict[Site, _Undecided] = {}
        self._logs: dict[Node | None, SourceLine] = {}
        self._turns: Counter[Site] = Counter()

    def add_target(self, loss: Function, args: Args, kwargs: Kwargs, line: SourceLine) -> None:
        """A stock loss is about to run."""
        target = args[1] if len(args) > 1 else None
        if isinstance(target, torch.Tensor) and not target.requires_grad:
            traits = _target_traits(loss, kwargs) if target.is_floating_point() else ()
            self._layers.add_target(target, line, traits)

    def called(
        self, function: Function, args: Args, kwargs: Kwargs, result: object, line: SourceLine
    ) -> None:
        """One of the functions in `NOTICED` has just run."""
        given = args[0] if args else kwargs.get("input", kwargs.get("query"))
        if not isinstance(given, torch.Tensor) or not isinstance(result, torch.Tensor):
            return
        if not is_float(given):
            return
        site = Site(function, line, self._layers.stack[-1] if self._layers.stack else None)
        if function is FUSED_ATTENTION:
            self._remember(site, Use("attention"))
            if self._shows_attention(site):
                logits = private.unobserved(attention.inside_fused_attention, args, kwargs)
                self._add_attention(site, "attention_logits", logits)
        elif function in STOCK_LOSSES:
            self._stock_loss(site, given)
        elif function in _LOGS:
            if self._undecided:
                self._logs[result.grad_fn] = line
        elif given.ndim and result.grad_fn:
            axis = args[1] if len(args) > 1 else kwargs.get("dim")
            self._squashed(site, given, result, axis if isinstance(axis, int) else -1)

    def add_probabilities(self, given: torch.Tensor, axis: int, *, binary: bool) -> None:
        """A trainer's loss takes them for that. Those of a softmax or a sigmoid have logits."""
        producer = loss_graph.producer(given)
        if producer in ("Softmax", "Sigmoid") or not is_float(given) or not given.numel():
            return
        name, meter = self._table.name("probabilities"), self._table.meter
        traits: tuple[Trait, ...] = ("crossentropy", "sigmoid") if binary else ("crossentropy",)
        meter.count_ends(slot := meter.measure(given), given, axis)
        self._table.add(
            Probe(name, "activation", "probabilities", given.dtype, traits=traits), slot
        )
        if producer == "Relu" or loss_graph.is_linear(given):
            known, squash = self._layers.known(given), "sigmoid" if binary else "softmax"
            name = known.probes[0].name if known else name
            takes = f"The loss takes {name} for probabilities"
            source = "a ReLU" if producer == "Relu" else "a linear layer"
            self._sites.lint(
                lints.not_probabilities(self._sites.advice, name, takes, source, squash)
            )

    def decide(self, losses: Iterable[torch.Tensor]) -> None:
        """The first backward pass through a softmax or a sigmoid shows what it is for."""
        undecided, self._undecided, self._turns = self._undecided, {}, Counter()
        graph = loss_graph.LossGraph(losses if undecided else ())
        for site, one in undecided.items():
            use = _use(site.function, one.node, graph)
            self._remember(site, use)
            if use and use.role == "logits":
                name = self._add_logits(one.measured, use.traits, one.result_dtype)
                if "exposed" in use.traits:
                    where = str(self._logs.get(graph.bare_log(one.node), ""))
                    sigmoid = "sigmoid" in use.traits
                    self._sites.lint(
                        lints.unguarded_log(self._sites.advice, name, where, sigmoid=sigmoid)
                    )
                if one.repeats:
                    self._double_softmax(name, site)
        self._logs = {}

    def _remember(self, site: Site, use: Use | None) -> None:
        self._sites.uses[site] = use
        if use and site.layer:
            hearing = self._sites.attending if use.role == "attention" else self._sites.telling
            hearing.add(site.layer.key)

    def _squashed(self, site: Site, given: torch.Tensor, result: torch.Tensor, axis: int) -> None:
        gap_axis = None if _is_sigmoid(site.function) else axis
        if site not in self._sites.uses:
            if site not in self._undecided and result.grad_fn:
                repeats = gap_axis is not None and loss_graph.producer(given) == "Softmax"
                measured = self._measure(site, given, gap_axis)
                self._undecided[site] = _Undecided(result.grad_fn, measured, result.dtype, repeats)
        elif (use := self._sites.uses[site]) and use.role == "logits":
            self._add_logits(self._measure(site, given, gap_axis), use.traits, result.dtype)
        elif use and self._shows_attention(site):
            peaks = private.unobserved(attention.behind_softmax, given, axis)
            self._add_attention(site, "peak_logits", peaks)

    def _shows_attention(self, site: Site) -> bool:
        return self._layers.full and site.layer is not None and site.layer.shown

    def _add_attention(self, site: Site, name: str, logits: torch.Tensor | None) -> None:
        if logits is not None and site.layer:
            title = site.layer.title
            name = self._table.name(f"{title}:{name}")
            probe = Probe(name, "activation", "attention", logits.dtype, title, title)
            self._table.add(probe, self._layers.measure(name, logits))

    def _stock_loss(self, site: Site, given: torch.Tensor) -> None:
        function, first = site.function, site not in self._sites.uses
        self._remember(site, Use("logits"))
        if function is functional.cross_entropy:
            # Masked classes are common, and it is not known yet whether these have any.
            counting = Counting.ALWAYS if first else Counting.NEVER
            measured = self._measure(site, given, 1 if given.ndim > 1 else 0, counting)
            name = self._add_logits(measured, ("stable", "crossentropy"), given.dtype)
            if first and loss_graph.producer(given) == "Softmax":
                self._double_softmax(name, site)
        elif function is functional.binary_cross_entropy_with_logits:
            measured = self._measure(site, given, None)
            self._add_logits(measured, ("sigmoid", "stable", "crossentropy"), given.dtype)
        elif function is functional.nll_loss and first:
            self._check_log_probabilities(given, site)

    def _measure(
        self,
        site: Site,
        logits: torch.Tensor,
        axis: int | None,
        counting: Counting = Counting.NEVER,
    ) -> _Measured:
        self._turns[site] = min(self._turns[site] + 1, _MOST_TURNS)
        known, turn = self._layers.known(logits), (site, self._turns[site])
        known = known if known and known.probes[0].phase == "activation" else None
        producer = known.probes[0] if known else self._sites.producers.get(turn)
        name = producer.name if producer else _logits_name(site.layer)
        if self._table.observer:
            self._table.observer(Probe(name, "activation"), logits)
        return _Measured(
            self._layers.measure(name, logits, axis, counting), logits.dtype, known, turn
        )

    def _add_logits(
        self, measured: _Measured, traits: tuple[Trait, ...], squashed_in: torch.dtype
    ) -> str:
        """Gives the row of the module that returned them this role, or adds one."""
        known, entries = measured.known, self._table.entries
        # The type in which a softmax runs matters only where its log is taken.
        dtype = squashed_in if "exposed" in traits else measured.dtype
        if known and dtype == measured.dtype:
            probe = self._sites.producers[measured.turn] = self._layers.relabel(
                known, "logits", traits
            )
            if known.place is None:
                known.place = self._table.add(probe, measured.slot)
            entries[known.place] = entries[known.place]._replace(slot=measured.slot)
            return probe.name
        producer = None if self._layers.full else self._sites.producers.get(measured.turn)
        if producer is None:
            layer = measured.turn[0].layer
            name, title = self._table.name(_logits_name(layer)), layer.title if layer else None
            producer = Probe(name, "activation", "logits", dtype, title, traits=(*traits, "output"))
        elif any(e.probe == producer and e.batch == self._table.batch for e in entries):
            return producer.name  # Two losses take the same logits.
        self._table.add(producer, measured.slot)
        return producer.name

    def _double_softmax(self, name: str, site: Site) -> None:
        self._sites.lint(lints.double_softmax(name, site.function.__name__, str(site.line)))

    def _check_log_probabilities(self, given: torch.Tensor, site: Site) -> None:
        producers = {"Softmax": "a softmax", "Addmm": "a linear layer", "Relu": "a ReLU"}
        if producer := producers.get(loss_graph.producer(given)):
            known = self._layers.known(given)
            takes = f"nll_loss{site.line} takes its input for log-probabilities"
            name = known.probes[0].name if known else None
            self._sites.lint(lints.not_probabilities(self._sites.advice, name, takes, producer))


def _use(function: Function, node: Node, graph: loss_graph.LossGraph) -> Use | None:
    if function in _SOFTMAX and graph.feeds_product(node):
        return Use("attention")
    if not graph.feeds_loss(node):
        return None
    kind: tuple[Trait, ...] = ("sigmoid",) if _is_sigmoid(function) else ()
    if function not in _STABLE and graph.bare_log(node):
        return Use("logits", (*kind, "exposed"))
    stable = function in _STABLE or not graph.may_take_log(node)
    return Use("logits", (*kind, "stable") if stable else kind)


def _target_traits(function: Function, kwargs: Kwargs) -> tuple[Trait, ...]:
    if function not in _CROSS_ENTROPIES:
        return ()
    traits: list[Trait] = ["crossentropy", "binary"] if function in _BINARY else ["crossentropy"]
    if kwargs.get("reduction") == "none" or kwargs.get("weight") is not None:
        traits.append("weighted")
    return tuple(traits)


def _is_sigmoid(function: Function) -> bool:
    return "sigmoid" in function.__name__


def _logits_name(layer: Layer | None) -> str:
    return f"{layer.title}:logits" if layer and layer.path else "logits"
