"""The description of a recorded tensor, and the errors of decoding."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

PLUGIN_NAME = "numerics"
FORMAT_VERSION = 1

Phase = Literal["input", "activation", "loss", "gradient", "clip", "weight"]
PHASES: tuple[Phase, ...] = get_args(Phase)

Role = Literal[
    "value",
    "target",
    "logits",
    "probabilities",
    "attention",  # attention logits before masking
    "backflow",  # the gradient that reaches the forward tensor of the same name
    "variable",  # one variable's gradient or value
    "total",  # all the variables of a group
    "accuracy",
    "learning_rate",
    "loss_scale",
    "threshold",  # the optimizer's clipping threshold
    "update",  # present in the steps where a conditional update ran
]
SETTINGS: tuple[Role, ...] = ("learning_rate", "loss_scale", "threshold", "update")

# docs/format.md says what each means. A log may hold others, which a later release added.
Trait = Literal[
    "output",
    "softmax",
    "sigmoid",
    "exposed",
    "stable",
    "untrained",
    "statistic",
    "mask",
    "optimizer_state",
    "result",
    "scores",
    "crossentropy",
    "binary",
    "weighted",
    "clipnorm",
    "global_clipnorm",
    "clipvalue",
    "unwatched",
    "raised",
    "asserted",
    "one_row",
    "magnitude",
    "pytorch",
    "jax",
    # Given by the reader, to ordinary tags.
    "plain",
    "epoch",
    "histogram",
]

Key = tuple[str, Phase | None, int, bool]


class FormatError(ValueError):
    """The bytes are not what the format allows."""


class NewerFormatError(FormatError):
    def __init__(self, version: int) -> None:
        super().__init__(
            f"written in log format {version}, and this release reads up to {FORMAT_VERSION}: "
            "upgrade tb-nan-plugin"
        )


@dataclass(frozen=True)
class Tensor:
    """One row of every step. docs/format.md lists the traits."""

    name: str
    phase: Phase | None
    role: Role = "value"
    dtype: str = "float32"
    layer: str | None = None
    group: str | None = None
    replica: int = 0
    worker: int = 0
    stage: int = 0  # a GAN's second forward pass, after its first update, is in stage 1
    order: int = 0
    inputs: tuple[str, ...] | None = None
    traits: tuple[str, ...] = ()

    def has(self, trait: Trait) -> bool:
        return trait in self.traits

    @cached_property
    def plain(self) -> bool:
        """Whether this is an ordinary scalar or histogram, written without this package."""
        return self.has("plain")

    @property
    def by_epoch(self) -> bool:
        """Whether this is an ordinary tag whose steps count epochs."""
        return self.has("epoch")

    @cached_property
    def key(self) -> Key:
        return (self.name, self.phase, self.replica, self.plain)

    @cached_property
    def rank(self) -> tuple[int, int, int]:
        """Sorts tensors into execution order."""
        return (self.stage, PHASES.index(self.phase) if self.phase else len(PHASES), self.order)
