"""Each batch row's share of a loss, found where the replay sums over the rows."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.torch.interpreter.batch_rows import Axis

_SUMS = ("aten::sum", "aten::mean", "aten::nansum")
_ADDITIONS = {"aten::add": 1, "aten::sub": -1}
_UNREDUCED = 0  # of the argument `reduction`


def shares_of(
    name: str,
    op: Callable[..., Any],
    arguments: Mapping[str, Any],
    axis: Axis | None,
    earlier: Sequence[Floats | None],
    result: torch.Tensor,
) -> Floats | None:
    """For a result that has no rows. They add up to its sum.

    `axis` is that of the op's first operand, and `earlier` are the shares of each operand.
    """
    known = [shares for shares in earlier if shares is not None]
    if name in _ADDITIONS and len(known) == 2 and len(known[0]) == len(known[1]):
        return known[0] + _ADDITIONS[name] * arguments.get("alpha", 1) * known[1]
    if name in _ADDITIONS and known:  # The other term is the same for all rows.
        return known[0] * (_ADDITIONS[name] if earlier[0] is None else 1)
    shares = known[0] if known else _reduced(name, op, arguments, axis)
    if shares is None or not shares.sum():
        return shares
    return np.asarray(shares * (float(result.sum()) / shares.sum()))


def _reduced(
    name: str, op: Callable[..., Any], arguments: Mapping[str, Any], axis: Axis | None
) -> Floats | None:
    if axis is None:
        return None
    if name in _SUMS:
        terms = arguments["self"]
    elif name.endswith(("_loss", "loss_forward", "loss2d_forward")) or "cross_entropy" in name:
        terms = op(**{**arguments, "reduction": _UNREDUCED})
        terms = terms[0] if isinstance(terms, tuple) else terms
    else:
        return None
    if terms.ndim <= axis.dim or terms.size(axis.dim) != arguments["self"].size(axis.dim):
        return None
    others = axis.others(terms)
    sums = (terms.sum(others, dtype=torch.float32) if others else terms.float()).numpy(force=True)
    rows = axis.along(len(sums))
    return np.bincount(rows[rows >= 0], sums[rows >= 0], max(axis.labels) + 1).astype(np.float64)
