"""The switch that makes a fault in this package raise, as it does in all the tests."""

import os

STRICT = "TB_NUMERICS_STRICT"


def raise_if_strict(error: Exception) -> None:
    if os.environ.get(STRICT) == "1":
        raise error
