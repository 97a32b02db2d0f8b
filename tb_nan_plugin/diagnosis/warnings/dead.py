"""The warning for a run that stays finite and has stopped learning.

A solved task has no gradient either, and neither has a frozen layer or an unused branch. So it
takes a layer that is asked to change and cannot, or a loss that still depends on the batch.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tb_nan_plugin.diagnosis.evidence.expected import LOOK_BACK
from tb_nan_plugin.diagnosis.evidence.noise import OPENING_VALUES
from tb_nan_plugin.diagnosis.evidence.ordinary import is_held_out
from tb_nan_plugin.diagnosis.findings import RunWarning
from tb_nan_plugin.diagnosis.text.wording import called, capital, listing, number, title
from tb_nan_plugin.diagnosis.warnings.falls import STAY
from tb_nan_plugin.diagnosis.warnings.gradients import NO_PROGRESS
from tb_nan_plugin.diagnosis.warnings.history import History, finite_values, norm_above
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.stats import Bools, Floats, Ints

DEAD_STEPS = 20  # in a row, up to the last: momentum may revive a unit that is off for fewer
_NEVER = 50  # steps from the first on, with no gradient at all
_SOLVED = 1e-3  # a loss below this, and below this share of its start, has nothing left to learn
_LITTLE_PROGRESS = 0.25  # times the opening loss
_FLAT = 1e-3  # the most by which a stuck output moves; a sigmoid is this near 0 at a logit of -7
_BLOCKED = 1e-4  # of the gradient that reaches a layer, the most that it passes on
_CREEPING = 0.01  # both of those, for an output that is pushed towards 1 and never gets there
_GONE = 1e-9  # of the opening gradient: well below the rounding noise at a true minimum
_VARIES = 0.01  # of its size: a loss that moves by more depends on the batch


@dataclass(frozen=True)
class _LossLevels:
    opening: float
    latest: Floats

    @cached_property
    def level(self) -> float:
        return float(np.median(self.latest))

    @property
    def solved(self) -> bool:
        return abs(self.level) <= _SOLVED * min(abs(self.opening), 1)

    def kept(self, share: float) -> bool:
        """Whether it has lost no more of its opening value than leaves this share."""
        return self.level >= self.opening - (1 - share) * abs(self.opening)


@dataclass(frozen=True, eq=False)
class _Output:
    """A forward tensor over the latest steps."""

    tensor: Tensor
    column: int
    values: Floats  # [field, step]
    weights: list[float]  # the peak gradient norm of each of its layer's weights
    follows: str | None  # the latest layer with weights
    reached: Floats  # [step]: the norm of the gradient that reaches it, or NaN if none is recorded

    @property
    def grad_outputs(self) -> float:
        return float(np.median(self.reached))

    @cached_property
    def ends(self) -> Floats:
        """`[min or max, step]`"""
        return self.values[[stats.MIN, stats.MAX]]

    @property
    def constant(self) -> bool:
        """It is one number, for every example and in every step."""
        # Small values of both signs are a signal, however faint.
        return bool(np.ptp(self.ends) <= _FLAT and not self.ends.min() < 0 < self.ends.max())

    @property
    def saturated(self) -> bool:
        """It spans the whole numbers at which a sigmoid, a tanh or a clip ends, in every step."""
        whole = np.round(self.ends)
        return bool(np.abs(self.ends - whole).max() <= _FLAT and np.ptp(whole))

    def blocks(self, passed: list[float], loss: _LossLevels) -> bool:
        """Whether it is stuck, and keeps its gradient from what has the peak norms `passed`."""
        if not passed or np.ptp(self.ends, axis=1).max() > _CREEPING:
            return False
        # A weight penalty gives some of a layer's weights a gradient of their own.
        least = float(np.min(passed))
        # A log in the loss makes the gradient of a tiny probability huge, for the layer to undo.
        offered = np.minimum(self.grad_outputs, max(abs(loss.level), 1))
        if self.constant:
            return bool(least <= _BLOCKED * offered)
        if np.abs(np.abs(self.ends) - 1).max() <= _CREEPING and np.ptp(self.ends) <= _CREEPING:
            return bool(least < _CREEPING * offered)
        # A classifier that has learnt its task is saturated too.
        return self.saturated and loss.kept(_LITTLE_PROGRESS) and bool(least < _BLOCKED * offered)


def dead_run(history: History) -> RunWarning | None:
    """The task is unsolved, and a stuck layer cuts off an output or no gradient is left at all."""
    replica = min((tensor.replica for tensor in history.tensors), default=0)
    stages = {t.stage for t in history.tensors if t.phase == "gradient" and t.replica == replica}
    for stage in sorted(stages):
        columns = history.select(lambda t: (t.stage, t.replica) == (stage, replica))  # noqa: B023
        loss = _loss(history, columns)
        if loss is None or loss.solved:
            continue
        if found := _cut_off(history, columns, loss) or _no_gradient(history, columns, loss):
            return found
    return None


def never_a_gradient(history: History) -> RunWarning | None:
    """Every gradient so far was exactly 0. A loss of 0 beside it is no solved task."""
    totals = history.select(lambda t: (t.phase, t.role) == ("gradient", "total"))
    outline = history.outline(totals)
    if not totals or stats.non_finite(outline).any() or not (outline[stats.NORM] == 0).all():
        return None
    tensor, opening = history.tensors[totals[0]], history.head(totals, _NEVER).steps
    if tensor.plain:  # Some trainers log a norm of 0 where they compute none.
        losses = history.select(lambda t: t.phase == "loss" and not is_held_out(t))
        if not losses or history.outline(losses)[stats.NORM].any() or len(opening) < STAY:
            return None
    elif len(opening) < _NEVER:
        return None
    message = (
        "Every gradient has been exactly 0 from the first step on, so nothing is learnt. Check "
        "that the loss depends on the model, that not every label is masked, and that rewards "
        "differ within a group."
    )
    return RunWarning("dead_run", int(opening[0]), tensor.name, message)


def _loss(history: History, columns: list[int]) -> _LossLevels | None:
    """The training loss, if enough steps have run."""
    losses = [c for c in columns if history.tensors[c].phase == "loss"]
    tensors = history.tensors
    for column in sorted(losses, key=lambda c: (tensors[c].plain, is_held_out(tensors[c]))):
        latest = finite_values(history.tail([column], DEAD_STEPS), stats.MAX)
        opening = finite_values(history.head([column], OPENING_VALUES), stats.MAX)
        if len(latest) == DEAD_STEPS and len(opening):
            return _LossLevels(float(np.median(opening)), latest)
    return None


def _cut_off(history: History, columns: list[int], loss: _LossLevels) -> RunWarning | None:
    """A layer is stuck and passes on none of its gradient, and no path leads around it."""
    outputs = _latest(history, columns)
    by_name = {output.tensor.name: output for output in outputs}
    # For each tensor that is cut off from the inputs, the layers that do it.
    blockers: dict[str, list[_Output]] = {}
    by_norms: dict[bytes, list[_Output]] = {}  # a container or a reshape hands on the same values
    for position, output in enumerate(outputs):
        sources, norms = output.tensor.inputs or (), output.values[stats.NORM].tobytes()
        if sources and all(name in blockers for name in sources):
            found = blockers[sources[0]]
        else:
            found = by_norms.get(norms, [])
        behind = [by_name[name] for name in sources if name in by_name]
        behind = behind or outputs[max(position - 1, 0) : position]
        if output.blocks(output.weights or [float(o.reached.max()) for o in behind], loss):
            found = [*found, output]
        if found:
            blockers[output.tensor.name] = by_norms[norms] = found
            if output.tensor.has("output") and output.grad_outputs > 0:
                return _blocked(history, found, loss)
    return None


def _latest(history: History, columns: list[int]) -> list[_Output]:
    """The layers' outputs, in execution order."""
    tensors = history.tensors
    wanted = [c for c in columns if tensors[c].phase in ("activation", "gradient")]
    wanted = [c for c in wanted if not tensors[c].plain and tensors[c].role != "attention"]
    # The losses say where the latest steps begin, so that no more of a wide model is read.
    steps = history.tail([c for c in columns if tensors[c].phase == "loss"], LOOK_BACK).steps
    frame = history.window(wanted, int(steps[0]), history.last).take(slice(-LOOK_BACK, None))
    # Where layers are sampled, the logits are taken from the same steps, to be compared with them.
    forward = np.array([tensors[column].phase == "activation" for column in wanted], bool)
    counts = stats.recorded(frame.values[:, forward]).sum(axis=0)
    frame.values[:, forward[:, None] & (2 * counts <= counts.max(initial=0))] = stats.blank(1)
    rows = [
        (c, _lately(values)) for c, values in zip(wanted, frame.values.swapaxes(0, 1), strict=True)
    ]
    unknown, grad_outputs = np.full(1, np.nan), {}
    weights: dict[str | None, list[float]] = defaultdict(list)
    for column, values in rows:
        tensor, norms = tensors[column], unknown if values is None else values[stats.NORM]
        if tensor.role == "backflow":
            grad_outputs[tensor.name] = norms
        elif tensor.role == "variable" and tensor.layer:
            weights[tensor.layer].append(float(norms.max()))
    outputs, follows = [], None
    for column, values in rows:
        tensor = tensors[column]
        if tensor.phase == "activation" and values is not None:
            own, reached = weights[tensor.layer], grad_outputs.get(tensor.name, unknown)
            outputs.append(_Output(tensor, column, values, own, follows, reached))
            follows = tensor.layer if own else follows
    return outputs


def _lately(values: Floats) -> Floats | None:
    """A row's last records that span `DEAD_STEPS`: that many, or two if it is sampled."""
    positions = np.flatnonzero(stats.recorded(values))
    early = positions[positions <= positions.max(initial=0) - DEAD_STEPS + 1]
    return values[:, positions[positions >= early[-1]]] if len(early) else None


def _blocked(history: History, blockers: list[_Output], loss: _LossLevels) -> RunWarning:
    """The layer that got stuck first is to blame. Others may have followed it."""
    dated = ((_stuck_since(history, blocker), blocker) for blocker in blockers)
    since, blocker = min(dated, key=lambda pair: (pair[0], pair[1].grad_outputs == 0))
    tensor = blocker.tensor
    others = listing(called(one.tensor) for one in blockers if one is not blocker)
    at_the_end = tensor.has("output")
    if not blocker.ends.any() and not tensor.has("sigmoid"):
        state = "is 0 for every example"
        cure = "leave it out" if at_the_end else "use a leaky one"
        cure = f"If it is a ReLU, {cure}."
    else:
        ends = (number(round(end, 1)) for end in (blocker.ends.min(), blocker.ends.max()))
        state = f"is saturated at {' and '.join(dict.fromkeys(ends))}"
        cure = "Normalise its input."
        if at_the_end:
            cure = "Leave out its squashing or clip, and if the loss needs that, take it on logits."
    where = f", after {blocker.follows}," if blocker.follows and not blocker.weights else ""
    message = (
        f"{capital(title(tensor))}{where} {state} and passes no gradient any more, while the "
        f"loss stays at {number(loss.level)}. {cure} {_prevention(history, since)}"
    )
    if others:
        message += f" Stuck too: {others}."
    return RunWarning("dead_run", since, tensor.name, message)


def _prevention(history: History, since: int) -> str:
    """An update cannot be to blame for what was dead before the first one."""
    if history.timeline.span and since == history.timeline.span[0]:
        return "It began so: scale the inputs to about 1, and check the initial weights."
    return "Then start again, with inputs scaled to about 1 and a lower learning rate."


def _stuck_since(history: History, blocker: _Output) -> int:
    """The step after the last in which the layer was not as it is now."""
    low, high = (pick(blocker.ends, axis=1)[:, None, None] for pick in (np.min, np.max))

    def moves(values: Floats, _: Ints) -> Bools:
        ends = values[[stats.MIN, stats.MAX]]
        return np.asarray(((ends < low - _CREEPING) | (ends > high + _CREEPING)).any(axis=0))

    since = history.after_the_last(blocker.column, moves)
    moved = history.tail([blocker.column], 1, since - 1).steps
    layer = blocker.tensor.layer if blocker.weights else blocker.follows
    weights = history.select(
        lambda t: (t.phase, t.role, t.layer) == ("gradient", "variable", layer)
    )
    if not len(moved) or not weights:
        return since
    # Between two sampled steps, the gradient of its weights shows when it stopped passing any.
    frame = history.window(weights, int(moved[0]), since)
    norms = np.fmax.reduce(frame.values[stats.NORM], axis=0)
    after = frame.steps[1:][norms[:-1] > _BLOCKED * norms[:1]]
    return int(after[-1]) if len(after) else since


def _no_gradient(history: History, columns: list[int], loss: _LossLevels) -> RunWarning | None:
    """Every gradient is gone, though the loss differs between batches or has not fallen."""
    tensors = history.tensors
    totals = [c for c in columns if tensors[c].phase == "gradient" and tensors[c].role == "total"]
    depends_on_batch = loss.level > 0 and np.ptp(loss.latest) > _VARIES * loss.level
    if not totals or not (depends_on_batch or loss.kept(NO_PROGRESS)):
        return None
    since = []
    for column in totals:
        opening = finite_values(history.head([column], DEAD_STEPS), stats.NORM).max(initial=0)
        latest = finite_values(history.tail([column], DEAD_STEPS), stats.NORM)
        # Some trainers log a norm of 0 where they compute none.
        placeholder = tensors[column].plain and not opening
        if placeholder or len(latest) < DEAD_STEPS or latest.max() > _GONE * opening:
            return None
        since.append(history.after_the_last(column, norm_above(_GONE * opening)))
    message = (
        f"No gradient reaches any weight, while the loss stays at {number(loss.level)}. "
        f"{_suspect(history, columns)} {_prevention(history, max(since))}"
    )
    return RunWarning("dead_run", max(since), tensors[totals[0]].name, message)


def _suspect(history: History, columns: list[int]) -> str:
    """Where the gradient ends, as far as the rows show it."""
    outputs = _latest(history, columns)
    for output in outputs:
        if output.tensor.has("output") and output.grad_outputs == 0:
            low, high = output.ends.min(), output.ends.max()
            return (
                f"The loss passes none to {called(output.tensor)}, which lies from {number(low)} "
                f"to {number(high)}. If it clips them, take it before the clip, or on logits. "
                "If they pass a ReLU, use a softplus."
            )
    for output in reversed(outputs):
        if output.grad_outputs > 0 and (output.constant or output.saturated):
            return (
                f"It ends at {called(output.tensor)}, which is saturated: leave out its squashing."
            )
    look = "Look for a ReLU that is always off, or an output that is saturated or clipped"
    return f"{look}." if outputs else f"{look}: a record of every layer would name it."
