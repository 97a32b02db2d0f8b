"""Numbers and lists inside sentences."""

import math
import os
import re
from collections.abc import Iterable, Sequence

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.stats import Floats

KINDS = ("NaN", "+Inf", "-Inf")


def number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e6 else f"{value or 0:.3g}"  # never -0


def value_text(value: float) -> str:
    """As `number`, for one that may be non-finite."""
    if math.isfinite(value):
        return number(value)
    return KINDS[0 if math.isnan(value) else 1 if value > 0 else 2]


def counts(values: Floats) -> str:
    """Such as "3 NaN and 1 +Inf", or "some NaN" where they were not counted."""
    found = zip(values[stats.NON_FINITE], KINDS, strict=True)
    return " and ".join(f"{_amount(count)} {kind}" for count, kind in found if count)


def _amount(count: float) -> str:
    if count % 1 == 0:
        return f"{count:,.0f}"
    return "some" if count < 2 else f"at least {count:,.0f}"


def kinds(values: Floats) -> str:
    found = zip(values[stats.NON_FINITE], KINDS, strict=True)
    return " and ".join(kind for count, kind in found if count)


def called(tensor: Tensor) -> str:
    """A row's name in a sentence. A Sequential numbers its layers, and "4" reads as a value."""
    numbered = tensor.layer and re.fullmatch(r"[\d/]+([:#].*)?", tensor.name)
    return f"layer {tensor.name}" if numbered else tensor.name


def title(tensor: Tensor) -> str:
    """A row inside a sentence, where its name alone would not say what it is."""
    if tensor.plain or tensor.phase in ("loss", None):
        return "the loss" if tensor.name == "loss" else tensor.name
    if tensor.role == "learning_rate":
        return "the learning rate"
    if tensor.role == "total":
        return f"the {'clipped ' if tensor.phase == 'clip' else ''}norm of {tensor.name}"
    if tensor.role == "backflow":
        return f"the gradient that reaches {called(tensor)}"
    if tensor.phase == "activation" and tensor.name == tensor.layer:
        return f"the output of {called(tensor)}"
    kind = {
        "input": "target" if tensor.role == "target" else "input",
        "activation": "tensor",
        "gradient": "gradient of",
        "clip": "clipped gradient of",
        "weight": "weight",
    }
    name = (
        tensor.name if tensor.role != "variable" else tensor.name.removeprefix(f"{tensor.group}/")
    )
    noun = kind[tensor.phase]
    return f"the {name}" if name.partition(" ")[0] == noun else f"the {noun} {name}"


def rank(worker: int, replica: int, several: bool) -> str:
    """Only TensorFlow has several replicas in one process."""
    if not several:
        return f"replica {replica}"
    return f"rank {worker}" if replica in (worker, 0) else f"rank {worker}, replica {replica}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def listing(names: Iterable[str], most: int = 3) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def part_of_model(paths: Sequence[str], prefix: str = "") -> str:
    """A name for some variables: the layer that holds them all, or else the first few layers."""
    parts = [path.removeprefix(prefix).split("/") for path in paths]
    shared = len(os.path.commonprefix(parts))
    return "/".join(parts[0][:shared]) or listing(part[0] for part in parts)
