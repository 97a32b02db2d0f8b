"""What the training process knows beyond the per-step numbers."""

from dataclasses import dataclass
from typing import Literal

from tb_nan_plugin.format.schema import Phase


@dataclass(frozen=True)
class OptimizerFacts:
    group: str
    name: str
    epsilon: float | None = None


@dataclass(frozen=True)
class Start:
    """The state of model and optimizer before the first recorded step."""

    step: int
    detail: str = "full"
    weight_norm: float | None = None
    bad_weights: tuple[str, ...] = ()
    bad_optimizer_state: tuple[str, ...] = ()
    optimizer_steps: int = 0
    optimizers: tuple[OptimizerFacts, ...] = ()
    workers: int = 1


@dataclass(frozen=True)
class Hazard:
    """A warning that comes from the traced step or the set-up, not from the numbers."""

    step: int
    kind: str
    tensor: str | None
    message: str


@dataclass(frozen=True)
class Remark:
    """Something that was not recorded, or that the recorder did."""

    step: int
    message: str


@dataclass(frozen=True)
class Rescue:
    """The step was undone."""

    step: int


@dataclass(frozen=True)
class Birth:
    """The op at which the harm was born. For a backward op, `type` is its forward op's."""

    type: str
    result: Literal["nan", "posinf", "neginf"]
    dtype: str
    operands: tuple[str, ...] = ()  # each operand at the first harmed element, as Python prints it
    magnitude: float = 0.0  # the largest finite operand value, absolute
    file: str | None = None
    line: int | None = None
    source: str | None = None
    library: str | None = None  # the innermost Keras function, when Keras made the op
    layer: str | None = None
    backward: str | None = None  # the backward op's own type
    unselected: bool = False  # the value sits in a branch that tf.where did not pick
    masked: bool = False  # the operands were non-finite already, as in healthy steps
    empty: bool = False  # an operand has no elements


@dataclass(frozen=True)
class RowName:
    name: str
    phase: Phase | None
    replica: int = 0


@dataclass(frozen=True)
class Replay:
    """The result of running a failing step again, op by op."""

    step: int
    problem: str | None = None  # why there is no result
    birth: Birth | None = None  # None if the harm came in with the batch or the state
    rows: tuple[int, ...] | None = None
    carriers: tuple[RowName, ...] = ()  # recorded tensors whose harm reached the failure
    harmless: tuple[RowName, ...] = ()  # recorded tensors that hold only masks and the like


Note = Start | Hazard | Remark | Rescue | Replay
NOTE_TYPES: dict[str, type[Note]] = {
    "start": Start,
    "hazard": Hazard,
    "remark": Remark,
    "rescue": Rescue,
    "replay": Replay,
}
