"""Rows for logits and targets, and the hazards in what a loss does with them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch.autograd.graph import Node
from torch.nn import functional

from tb_nan_plugin.format.schema import Role
from tb_nan_plugin.recording.torch import kernel, loss_graph, private
from tb_nan_plugin.recording.torch.layers import Known, LayerRows
from tb_nan_plugin.recording.torch.models import Layer
from tb_nan_plugin.recording.torch.sheet import Probe, Sheet
from tb_nan_plugin.recording.torch.source_lines import Line

Function = Callable[..., Any]


def _spellings(name: str) -> set[Function]:
    homes = (torch, torch.Tensor, functional, torch.special)
    return {getattr(home, name) for home in homes if hasattr(home, name)}


_SOFTMAX, _SIGMOID = _spellings("softmax"), _spellings("sigmoid")
_STABLE = _spellings("log_softmax") | _spellings("logsigmoid")
_LOGS = _spellings("log") | _spellings("log1p") | _spellings("log2") | _spellings("xlogy")
_BINARY = {functional.binary_cross_entropy, functional.binary_cross_entropy_with_logits}
_CROSS_ENTROPIES = {functional.cross_entropy, *_BINARY}
STOCK_LOSSES = {getattr(functional, name) for name in dir(functional) if name.endswith("_loss")}
STOCK_LOSSES |= {functional.kl_div, *_CROSS_ENTROPIES}
NOTICED = _SOFTMAX | _SIGMOID | _STABLE | _LOGS | STOCK_LOSSES


class Use(NamedTuple):
    """What the tensor that a softmax or a sigmoid takes is to the loss."""

    role: Role
    traits: tuple[str, ...] = ()


class Site(NamedTuple):
    function: Function
    line: Line
    layer: Layer | None


@dataclass
class Lessons:
    """What earlier steps showed about the loop, so that later ones look only where it pays."""

    uses: dict[Site, Use | None] = field(default_factory=dict)
    explored: set[Layer] = field(default_factory=set)  # outermost layers, heard all through once
    telling: set[Layer | None] = field(default_factory=set)  # whose own code makes rows here
    loss_recipes: set[int] = field(default_factory=set)
    masked: set[str] | None = None  # forward rows that were non-finite in a healthy step
    hazards: dict[str, tuple[str | None, str]] = field(default_factory=dict)  # not yet reported

    def may_be_masked(self, name: str) -> bool:
        return self.masked is None or name in self.masked


@dataclass
class _Measured:
    """A tensor that may turn out to be logits."""

    slot: int
    dtype: torch.dtype
    known: Known | None
    layer: Layer | None


@dataclass
class _Undecided:
    node: Node
    measured: _Measured
    result_dtype: torch.dtype
    repeats: bool  # it is a softmax of a softmax


class LossRows:
    def __init__(self, sheet: Sheet, layers: LayerRows, lessons: Lessons) -> None:
        self._sheet, self._layers, self._lessons = sheet, layers, lessons
        self._undecided: dict[Site, _Undecided] = {}
        self._logs: dict[Node | None, Line] = {}

    def add_target(self, loss: Function, args: tuple[Any, ...], options: dict[str, Any]) -> None:
        """A stock loss is about to run."""
        target = args[1] if len(args) > 1 else None
        if isinstance(target, torch.Tensor) and not target.requires_grad:
            traits = _target_traits(loss, options) if target.is_floating_point() else ()
            self._layers.add_input("target", target, "target", traits)

    def called(
        self,
        function: Function,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        result: object,
        line: Line,
    ) -> None:
        """One of the functions in `NOTICED` has just run."""
        given = args[0] if args else kwargs.get("input")
        if not isinstance(given, torch.Tensor) or not isinstance(result, torch.Tensor):
            return
        if not kernel.is_measurable(given) or not given.is_floating_point():
            return
        site = Site(function, line, self._layers.stack[-1] if self._layers.stack else None)
        if function in STOCK_LOSSES:
            self._lessons.telling.add(site.layer)
            self._stock_loss(site, given)
        elif function in _LOGS:
            if self._undecided:
                self._logs[result.grad_fn] = line
        elif given.ndim and result.grad_fn:
            axis = args[1] if len(args) > 1 else kwargs.get("dim")
            self._squashed(site, given, result, axis if isinstance(axis, int) else -1)

    def decide(self, losses: Iterable[torch.Tensor]) -> None:
        """The first backward pass through a softmax or a sigmoid shows what it is for."""
        undecided, self._undecided = self._undecided, {}
        graph = loss_graph.LossGraph(losses if undecided else ())
        for site, one in undecided.items():
            use = self._lessons.uses[site] = _use(site.function, one.node, graph)
            if use:
                self._lessons.telling.add(site.layer)
            if use and use.role == "logits":
                name = self._add_logits(one.measured, use.traits, one.result_dtype)
                if "exposed" in use.traits:
                    self._unguarded_log(name, use, self._logs.get(graph.bare_log(one.node), Line()))
                if one.repeats:
                    self._double_softmax(name, site)
        self._logs = {}

    def _squashed(self, site: Site, given: torch.Tensor, result: torch.Tensor, axis: int) -> None:
        gap_axis = None if _is_sigmoid(site.function) else axis
        if site not in self._lessons.uses:
            if site not in self._undecided and result.grad_fn:
                repeats = gap_axis is not None and loss_graph.maker(given) == "Softmax"
                measured = self._measure(site, given, gap_axis)
                self._undecided[site] = _Undecided(result.grad_fn, measured, result.dtype, repeats)
        elif (use := self._lessons.uses[site]) and use.role == "logits":
            self._add_logits(self._measure(site, given, gap_axis), use.traits, result.dtype)
        elif use and self._layers.full and site.layer and site.layer.shown:
            # The mask is in by now, and only the largest logit of each query is free of it.
            peaks = private.unobserved(lambda: given.detach().amax(axis).clamp(min=0))
            title = site.layer.title
            name = self._sheet.name(f"{title}:peak_logits")
            probe = Probe(name, "activation", "attention", given.dtype, title, title)
            self._sheet.add(probe, self._sheet.measure(name, peaks))

    def _stock_loss(self, site: Site, given: torch.Tensor) -> None:
        function = site.function
        first = site not in self._lessons.uses
        self._lessons.uses[site] = None
        if function is functional.cross_entropy:
            measured = self._measure(site, given, 1 if given.ndim > 1 else 0)
            name = self._add_logits(measured, ("stable", "crossentropy"), given.dtype)
            if first and loss_graph.maker(given) == "Softmax":
                self._double_softmax(name, site)
        elif function is functional.binary_cross_entropy_with_logits:
            traits = ("sigmoid", "stable", "crossentropy")
            self._add_logits(self._measure(site, given, None), traits, given.dtype)
        elif function is functional.nll_loss and first:
            self._check_log_probabilities(given, site)

    def _measure(self, site: Site, logits: torch.Tensor, axis: int | None) -> _Measured:
        known = self._layers.known(logits)
        known = known if known and known.probes[0].phase == "activation" else None
        name = known.probes[0].name if known else _logits_name(site.layer)
        if self._sheet.observer:
            self._sheet.observer(Probe(name, "activation"), logits)
        return _Measured(self._sheet.measure(name, logits, axis), logits.dtype, known, site.layer)

    def _add_logits(
        self, measured: _Measured, traits: tuple[str, ...], squashed_in: torch.dtype
    ) -> str:
        """Gives the row of the module that returned them this role, or adds one."""
        known, entries = measured.known, self._sheet.entries
        # The type in which a softmax runs matters only where its log is taken.
        dtype = squashed_in if "exposed" in traits else measured.dtype
        if known and dtype == measured.dtype:
            probe = self._layers.relabel(known, "logits", traits)
            if known.place is None:
                known.place = self._sheet.add(probe, measured.slot)
            entries[known.place] = entries[known.place]._replace(slot=measured.slot)
            return probe.name
        name = self._sheet.name(_logits_name(measured.layer))
        layer = measured.layer.title if measured.layer else None
        probe = Probe(name, "activation", "logits", dtype, layer, traits=(*traits, "output"))
        self._sheet.add(probe, measured.slot)
        return name

    def _unguarded_log(self, name: str, use: Use, line: Line) -> None:
        kind, stable = ("softmax", "F.log_softmax or F.cross_entropy")
        if "sigmoid" in use.traits:
            kind, stable = ("sigmoid", "F.logsigmoid or F.binary_cross_entropy_with_logits")
        self._lessons.hazards.setdefault(
            "unguarded_log",
            (
                name,
                f"The loss takes the log of a {kind} with no floor{line}. Once the model is sure "
                f"of itself that is log(0). Use {stable} on the logits.",
            ),
        )

    def _double_softmax(self, name: str, site: Site) -> None:
        self._lessons.hazards.setdefault(
            "double_softmax",
            (
                name,
                f"Softmax is applied twice: {site.function.__name__}{site.line} is handed "
                "probabilities, which flattens them and slows learning. Hand it the logits.",
            ),
        )

    def _check_log_probabilities(self, given: torch.Tensor, site: Site) -> None:
        makers = {"Softmax": "a softmax", "Addmm": "a linear layer", "Relu": "a ReLU"}
        if maker := makers.get(loss_graph.maker(given)):
            known = self._layers.known(given)
            self._lessons.hazards.setdefault(
                "not_probabilities",
                (
                    known.probes[0].name if known else None,
                    f"nll_loss{site.line} takes log-probabilities, but its input comes from "
                    f"{maker}. End the model with no activation and use F.cross_entropy.",
                ),
            )


def _use(function: Function, node: Node, graph: loss_graph.LossGraph) -> Use | None:
    if function in _SOFTMAX and graph.feeds_product(node):
        return Use("attention")
    if not graph.feeds_loss(node):
        return None
    kind = ("sigmoid",) if _is_sigmoid(function) else ()
    if function not in _STABLE and graph.bare_log(node):
        return Use("logits", (*kind, "exposed"))
    stable = function in _STABLE or not graph.may_take_log(node)
    return Use("logits", (*kind, "stable") if stable else kind)


def _target_traits(function: Function, options: dict[str, Any]) -> tuple[str, ...]:
    if function not in _CROSS_ENTROPIES:
        return ()
    traits = ["crossentropy", "binary"] if function in _BINARY else ["crossentropy"]
    if options.get("reduction") == "none" or options.get("weight") is not None:
        traits.append("weighted")
    return tuple(traits)


def _is_sigmoid(function: Function) -> bool:
    return "sigmoid" in function.__name__


def _logits_name(layer: Layer | None) -> str:
    return f"{layer.title}:logits" if layer and layer.path else "logits"
