"""Numbers and lists inside sentences."""

from collections.abc import Iterable

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.stats import Floats

KINDS = ("NaN", "+Inf", "-Inf")


def number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e6 else f"{value or 0:.3g}"  # never -0


def counts(values: Floats) -> str:
    """Such as "3 NaN and 1 +Inf"."""
    found = zip(values[stats.NON_FINITE], KINDS, strict=True)
    return " and ".join(f"{count:,.0f} {kind}" for count, kind in found if count)


def kinds(values: Floats) -> str:
    found = zip(values[stats.NON_FINITE], KINDS, strict=True)
    return " and ".join(kind for count, kind in found if count)


def title(tensor: Tensor) -> str:
    """A row inside a sentence, where its name alone would not say what it is."""
    if tensor.plain or tensor.phase in ("loss", None):
        return "the loss" if tensor.name == "loss" else tensor.name
    if tensor.role == "learning_rate":
        return "the learning rate"
    if tensor.role == "total":
        return f"the {'clipped ' if tensor.phase == 'clip' else ''}norm of {tensor.name}"
    if tensor.role == "backflow":
        return f"the gradient that reaches {tensor.name}"
    kind = {
        "input": "target" if tensor.role == "target" else "input",
        "activation": "output of" if tensor.name == tensor.layer else "tensor",
        "gradient": "gradient of",
        "clip": "clipped gradient of",
        "weight": "weight",
    }
    name = (
        tensor.name if tensor.role != "variable" else tensor.name.removeprefix(f"{tensor.group}/")
    )
    noun = kind[tensor.phase]
    return f"the {noun}" if name == noun else f"the {noun} {name}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def listing(names: Iterable[str], most: int = 3) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
