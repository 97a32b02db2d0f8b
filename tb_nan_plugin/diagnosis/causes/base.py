"""What a rule returns."""

from collections.abc import Callable
from dataclasses import dataclass

from tb_nan_plugin.diagnosis.origin import Origin
from tb_nan_plugin.diagnosis.step import Row, Step


@dataclass(frozen=True)
class Cause:
    name: str
    message: str
    evidence: list[str]
    fix: str


Rule = Callable[[Step, Origin], Cause | None]


def from_update(row: Row) -> bool:
    """Whether it is a weight that an optimizer changes."""
    return row.phase == "weight" and "untrained" not in row.tensor.traits


def subject(origin: Origin) -> str:
    """The origin, as the subject or object of a sentence."""
    if origin.layer:
        return f"layer {origin.layer}"
    return "the loss" if origin.row.phase == "loss" else origin.row.name
