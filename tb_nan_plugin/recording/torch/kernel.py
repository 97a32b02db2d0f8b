"""The statistics of one tensor.

A finite sum of squares proves that it holds no NaN or Inf, so counting is the exception.
"""

import math
from collections.abc import Sequence

import torch

from tb_nan_plugin.format import stats
from tb_nan_plugin.recording.torch import private

Row = list[float]  # by `stats` field

# A piece stays in the cache between its passes, and its float32 norm is right to 1e-4 at worst.
_PIECE = 2**18
# Below this norm, squares that underflowed in float32 may have mattered.
SMALLEST_TRUSTED_NORM = 1e-12
_PLAIN = (torch.Tensor, torch.nn.Parameter)
_SUMMED = (torch.float32, torch.float64)
_REDUCED = (*_SUMMED, torch.float16, torch.bfloat16)


def is_on_host(tensor: torch.Tensor) -> bool:
    """Whether its values can be read without waiting for a device."""
    return tensor.is_cpu


def is_measurable(tensor: torch.Tensor) -> bool:
    if tensor.is_nested or tensor.is_meta or tensor.is_quantized or tensor.is_mkldnn:
        return False
    if type(tensor) in _PLAIN:
        return True
    dense = type(private.local(tensor)).__torch_dispatch__ is torch.Tensor.__torch_dispatch__
    return dense and not torch.nn.parameter.is_lazy(tensor)


def values_of(tensor: torch.Tensor) -> torch.Tensor:
    """Real, dense numbers of a type that PyTorch reduces, out of autograd's sight."""
    values = private.local(tensor).detach()
    if values.layout is not torch.strided:
        # Entries with the same index add up, which changes the norm.
        values = (values.coalesce() if values.is_sparse else values).values()
    if values.dtype in _REDUCED:
        return values
    return torch.view_as_real(values.resolve_conj()) if values.is_complex() else values.float()


def row(size: int, norm: float, low: float = math.nan, high: float = math.nan) -> Row:
    return [size, 0, 0, 0, 0, 0, 0, low, high, norm, math.nan]


def number_row(value: float) -> Row:
    if math.isfinite(value):
        return row(1, abs(value), value, value)
    result = row(1, 0.0)
    result[stats.NON_FINITE] = math.isnan(value), value == math.inf, value == -math.inf
    return result


def on_host(values: torch.Tensor, extremes: bool, axis: int | None) -> Row:
    """`axis` is that of the classes, for logits."""
    size = values.numel()
    if size <= 1:
        result = number_row(values.item()) if size else row(0, 0.0)
    else:
        result = _quickly(_flat(values), extremes)
        if not SMALLEST_TRUSTED_NORM < result[stats.NORM] < math.inf and values.any():
            result = exact_row(size, [part.item() for part in exact(values)])
    if axis is not None and size:
        result[stats.GAP] = gap(values, axis, finite=not any(result[stats.NON_FINITE])).item()
    if not extremes:
        result[stats.MIN] = result[stats.MAX] = math.nan
    return result


def _flat(values: torch.Tensor) -> torch.Tensor:
    """In the order of memory, so that a transposed or channels-last tensor is not copied."""
    if values.ndim == 1:
        return values
    if not values.is_contiguous():
        values = values.permute(sorted(range(values.ndim), key=values.stride, reverse=True))
    return values.reshape(-1)


def _quickly(flat: torch.Tensor, extremes: bool) -> Row:
    squares, low, high, size = 0.0, math.inf, -math.inf, flat.numel()
    for piece in flat.split(_PIECE) if size > _PIECE else (flat,):
        if extremes:
            ends = torch.aminmax(piece)
            low, high = min(low, ends.min.item()), max(high, ends.max.item())
        wide = piece if piece.dtype in _SUMMED else piece.float()
        squares += torch.vdot(wide, wide).item()  # Unlike dot, autocast leaves it alone.
    return row(size, math.sqrt(squares), low, high)


def quick(values: torch.Tensor) -> list[torch.Tensor]:
    """The norm and the extremes, in two kernels and with no wait."""
    wide = torch.promote_types(values.dtype, torch.float32)
    return [torch.linalg.vector_norm(values, dtype=wide), *torch.aminmax(values)]


def exact(values: torch.Tensor) -> list[torch.Tensor]:
    """What `exact_row` needs. It is right for any values, and never waits either."""
    values = values.to(torch.promote_types(values.dtype, torch.float32))
    finite = _finite_or(values, 0.0)
    # After this division no square overflows, and none that matters underflows.
    scale = finite.abs().amax().clamp(min=torch.finfo(values.dtype).tiny)
    kinds = (values.isnan(), values == math.inf, values == -math.inf)
    return [
        (finite / scale).square().sum().sqrt(),
        scale,
        _finite_or(values, math.inf).amin(),
        _finite_or(values, -math.inf).amax(),
        *(kind.sum() for kind in kinds),
    ]


def exact_row(size: int, parts: Sequence[float]) -> Row:
    scaled_norm, scale, low, high, *counts = parts
    result = row(size, scaled_norm * scale, *((low, high) if low <= high else ()))
    result[stats.NON_FINITE] = counts
    return result


def gap(values: torch.Tensor, axis: int, *, finite: bool) -> torch.Tensor:
    """The widest gap between two finite values of one row, or NaN if no row has any."""
    if finite:
        return (values.amax(axis).float() - values.amin(axis).float()).amax()
    highs, lows = _finite_or(values, -math.inf).amax(axis), _finite_or(values, math.inf).amin(axis)
    widest = (highs.float() - lows.float()).amax()
    return torch.where(widest >= 0, widest, math.nan)


def _finite_or(values: torch.Tensor, filler: float) -> torch.Tensor:
    return torch.nan_to_num(values, filler, filler, filler)
