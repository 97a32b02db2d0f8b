"""The statistics of one tensor.

A finite sum of squares proves that it holds no NaN or Inf, so counting is the exception.
"""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.stats import Floats, Ints
from tb_nan_plugin.recording.torch.hooks import private

Statistics = list[float]  # by `stats` field

# A piece stays in the cache between its passes, and its float32 norm is right to 1e-4 at worst.
PIECE = 2**18
# Below this norm, squares that underflowed in float32 may have mattered.
SMALLEST_TRUSTED_NORM = 1e-12
_FETCHED_ROWS = 2**12  # of logits: to fetch so few extremes is cheaper than four more launches
PLAIN = (torch.Tensor, torch.nn.Parameter)
SUMMED = (torch.float32, torch.float64)
REDUCED = (*SUMMED, torch.float16, torch.bfloat16)
# Counting takes several copies of what it counts, so it goes through a large tensor in parts.
_COUNTED_WHOLE, _FEWEST_PARTS, _LARGEST_PART = 2**14, 8, 2**22
_EXACT_FIELDS = 8
SMALL = 2**12  # values: on the host, it is quicker to copy so few and measure them together
_KIND = operator.attrgetter("__class__", "dtype", "layout")


class Group(NamedTuple):
    """Tensors that are measured by one call."""

    places: list[int]
    offsets: Ints  # the same
    sizes: Ints
    is_small: bool


class Grouping(NamedTuple):
    groups: list[Group]
    alone: list[int]  # the places of those that are empty, or large and on the host
    odd: list[int]  # of those that need `values_of` first


def grouping(tensors: Sequence[torch.Tensor]) -> Grouping:
    """It is worked out once for all lists that are alike, and runs no Python for each tensor."""
    return _grouping(
        tuple(map(_KIND, tensors)),
        tuple(private.are_sharded(tensors)),
        tuple(map(torch.Tensor.numel, tensors)),
        tuple(map(torch.Tensor.get_device, tensors)),
    )


@functools.lru_cache(32)
def _grouping(
    kinds: Sequence[tuple[type, torch.dtype, torch.layout]],
    sharded: Sequence[bool],
    sizes: Sequence[int],
    devices: Sequence[int],
) -> Grouping:
    result, alike = Grouping([], [], []), dict[tuple[int, torch.dtype, bool], list[int]]()
    for place, (kind, dtype, layout) in enumerate(kinds):
        size, device = sizes[place], devices[place]
        if sharded[place] or kind not in PLAIN or layout != torch.strided or dtype not in REDUCED:
            result.odd.append(place)
        elif not size or (device < 0 and size > PIECE):
            result.alone.append(place)
        else:
            is_small = device < 0 and size <= SMALL and dtype is torch.float32
            alike.setdefault((device, dtype, is_small), []).append(place)
    for (*_, is_small), places in alike.items():
        result.groups.append(Group(places, np.array(places), np.array(sizes)[places], is_small))
    return result


def is_measurable(tensor: torch.Tensor) -> bool:
    if tensor.is_nested or tensor.is_meta or tensor.is_quantized or tensor.is_mkldnn:
        return False
    if type(tensor) in PLAIN:
        return True
    return not private.is_wrapper(tensor) and not torch.nn.parameter.is_lazy(tensor)


def inside(wrapper: torch.Tensor) -> torch.Tensor | None:
    """The plain tensor that holds a subclass's values. A quantised one has none."""
    own, parts = private.local(wrapper), private.inner_tensors(wrapper)
    is_whole = len(parts) == 1 and (parts[0].shape, parts[0].dtype) == (own.shape, own.dtype)
    return parts[0] if is_whole else None


def values_of(tensor: torch.Tensor) -> torch.Tensor:
    """Real, dense numbers of a type that PyTorch reduces, out of autograd's sight."""
    if type(tensor) in PLAIN:
        values = private.local(tensor).detach()
    elif private.is_wrapper(tensor):
        own = inside(tensor)
        return torch.empty(0, device="cpu") if own is None else values_of(own)
    else:
        with torch.no_grad():
            values = private.local(tensor).as_subclass(torch.Tensor).detach()
    if values.layout is not torch.strided:
        # Entries with the same index add up, which changes the norm.
        values = (values.coalesce() if values.is_sparse else values).values()
    if values.dtype in REDUCED:
        return values
    return torch.view_as_real(values.resolve_conj()) if values.is_complex() else values.float()


def row(size: int, norm: float, low: float = math.nan, high: float = math.nan) -> Statistics:
    return [size, 0, 0, 0, 0, 0, 0, low, high, norm, math.nan]


def number_row(value: float) -> Statistics:
    if math.isfinite(value):
        return row(1, abs(value), value, value)
    result = row(1, 0.0)
    result[stats.NON_FINITE] = math.isnan(value), value == math.inf, value == -math.inf
    return result


def on_host(values: torch.Tensor, extremes: bool, axis: int | None) -> Statistics:
    """`axis` is that of the classes, for logits."""
    size = values.numel()
    if size <= 1:
        result = number_row(values.item()) if size else row(0, 0.0)
    else:
        result = _piece_by_piece(in_memory_order(values).reshape(-1), extremes and axis is None)
        if not SMALLEST_TRUSTED_NORM < result[stats.NORM] < math.inf and values.any():
            result = exact_row(size, exact(values, axis).tolist())
        elif axis is not None:
            ends = _by_class(values.amin(axis), values.amax(axis))
            result[stats.MIN], result[stats.MAX], result[stats.GAP] = (end.item() for end in ends)
    if not extremes:
        result[stats.MIN] = result[stats.MAX] = math.nan
    return result


def of_joined(
    joined: np.ndarray, sizes: Sequence[int] | Ints, *, extremes: bool = True
) -> np.ndarray:
    """`[part, field]`, for the parts of a flat array of integers or of float32."""
    result, sizes = stats.blank(len(sizes)), np.asarray(sizes)
    result[stats.SIZE], starts = sizes, sizes.cumsum() - sizes
    values, squares = joined, np.add.reduceat(np.square(joined, dtype=np.float64), starts)
    if not math.isfinite(squares.sum()):
        values = joined.astype(np.float64)
        kinds = np.array([np.isnan(values), values == np.inf, values == -np.inf])
        result[stats.NON_FINITE] = np.add.reduceat(kinds, starts, axis=1, dtype=np.int64)
        values[kinds.any(axis=0)] = np.nan
        squares = np.add.reduceat(np.nan_to_num(values * values), starts)
    if extremes:
        result[stats.MIN] = np.fmin.reduceat(values, starts)
        result[stats.MAX] = np.fmax.reduceat(values, starts)
    result[stats.NORM] = np.sqrt(squares)
    return result.T


def gap_of(logits: np.ndarray, axis: int) -> float:
    """The widest between the finite values of a row."""
    known = np.where(np.isfinite(logits), logits, np.nan).astype(np.float64)
    return float(np.fmax.reduce(np.fmax.reduce(known, axis) - np.fmin.reduce(known, axis), None))


def in_memory_order(values: torch.Tensor) -> torch.Tensor:
    """So that a transposed or channels-last tensor is contiguous, and is not copied."""
    if values.is_contiguous():
        return values
    return values.permute(sorted(range(values.ndim), key=values.stride, reverse=True))


def _piece_by_piece(flat: torch.Tensor, extremes: bool) -> Statistics:
    squares, low, high, size = 0.0, math.inf, -math.inf, flat.numel()
    for piece in flat.split(PIECE) if size > PIECE else (flat,):
        if extremes:
            ends = torch.aminmax(piece)
            low, high = min(low, ends.min.item()), max(high, ends.max.item())
        wide = piece if piece.dtype in SUMMED else piece.float()
        squares += torch.vdot(wide, wide).item()  # Unlike dot, autocast leaves it alone.
    return row(size, math.sqrt(squares), low, high)


def extremes_of(values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Both are NaN if any value is. `aminmax` would copy a tensor that is not contiguous."""
    ordered = in_memory_order(values)
    if not ordered.is_contiguous():
        return values.amin(), values.amax()
    low, high = torch.aminmax(ordered)
    return low, high


def quick(
    values: torch.Tensor, axis: int | None
) -> tuple[list[torch.Tensor], Callable[[Floats], Iterable[float]]]:
    """The norm, the extremes and with `axis` the gap: two passes, no copy and no wait.

    Returns what to fetch, and a function that makes those numbers of it.
    """
    norm = torch.linalg.vector_norm(values, dtype=torch.promote_types(values.dtype, torch.float32))
    if axis is None:
        return [norm, *extremes_of(values)], list
    lows, highs = torch.aminmax(values, dim=axis)
    if lows.numel() > _FETCHED_ROWS:
        return [norm, *_by_class(lows, highs)], list
    return [norm, lows.flatten(), highs.flatten()], _by_class_on_host


def _by_class_on_host(numbers: Floats) -> tuple[float, ...]:
    lows, highs = numbers[1:].reshape(2, -1)
    with np.errstate(invalid="ignore"):
        return numbers[0], lows.min(), highs.max(), (highs - lows).max()


def count_ends(probabilities: torch.Tensor, axis: int) -> torch.Tensor:
    values = values_of(probabilities)
    zeros = values == 0
    return torch.stack([zeros.sum(), (values == 1).sum(), zeros.all(axis).sum()])


def _by_class(lows: torch.Tensor, highs: torch.Tensor) -> list[torch.Tensor]:
    wide = torch.promote_types(lows.dtype, torch.float32)
    return [lows.amin(), highs.amax(), (highs.to(wide) - lows).amax()]


def exact(values: torch.Tensor, axis: int | None = None) -> torch.Tensor:
    """What `exact_row` needs. It is right for any values, and never waits."""
    others = [dim for dim in range(values.ndim) if axis is None or dim != axis % values.ndim]
    parts: Sequence[torch.Tensor] = [values]
    if others and values.numel() > _COUNTED_WHOLE:
        count = max(_FEWEST_PARTS, values.numel() // (PIECE if values.is_cpu else _LARGEST_PART))
        parts = values.chunk(count, max(others, key=values.size))
    if values.is_cpu:  # Small tensors left between the parts' copies would fragment the heap.
        numbers = [number.item() for part in parts for number in _exact_part(part, axis)]
        return torch.tensor(numbers, dtype=torch.float64, device="cpu")
    # A part is small enough for float32 to hold its counts, unless one row of logits is not.
    return torch.stack([number for part in parts for number in _exact_part(part, axis)])


def _exact_part(values: torch.Tensor, axis: int | None) -> list[torch.Tensor]:
    values = values.to(torch.promote_types(values.dtype, torch.float32))
    along = () if axis is None else axis
    lows, highs = (
        _finite_or(values, math.inf).amin(along),
        _finite_or(values, -math.inf).amax(along),
    )
    low, high = (lows, highs) if axis is None else (lows.amin(), highs.amax())
    # After this division no square overflows, and none that matters underflows.
    scale = torch.maximum(-low, high).clamp(min=torch.finfo(values.dtype).tiny)
    norm = _finite_or(values, 0.0).div_(scale).square_().sum().sqrt()
    gap = torch.full_like(low, -1) if axis is None else (highs - lows).amax()
    kinds = (values.isnan, lambda: values == math.inf, lambda: values == -math.inf)
    return [norm, scale, low, high, gap, *(kind().sum(dtype=values.dtype) for kind in kinds)]


def exact_row(size: int, numbers: Sequence[float]) -> Statistics:
    norms, scales, lows, highs, gaps, *counts = np.reshape(numbers, (-1, _EXACT_FIELDS)).T
    low, high, gap = lows.min(), highs.max(), gaps.max()
    result = row(size, math.hypot(*(norms * scales)), *((low, high) if low <= high else ()))
    result[stats.NON_FINITE] = [kind.sum() for kind in counts]
    result[stats.GAP] = gap if 0 <= gap < math.inf else math.nan
    return result


def _finite_or(values: torch.Tensor, filler: float) -> torch.Tensor:
    return torch.nan_to_num(values, filler, filler, filler)
