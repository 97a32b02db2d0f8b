"""The switch that makes a fault in this package raise, as it does in all the tests."""

import os

STRICT = "TB_NUMERICS_STRICT"


def is_strict() -> bool:
    return os.environ.get(STRICT) == "1"


def raise_if_strict(error: Exception) -> None:
    if is_strict():
        raise error
