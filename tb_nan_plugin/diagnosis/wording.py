"""Numbers and lists inside sentences."""

from collections.abc import Iterable

from tb_nan_plugin.format import stats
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


def listing(names: Iterable[str], most: int = 3) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
