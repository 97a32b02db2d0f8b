"""A block: the statistics of some tensors over some steps."""

import functools
import struct
import zlib
from collections.abc import Sequence

import numpy as np

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.documents import inflate
from tb_nan_plugin.format.schema import FormatError
from tb_nan_plugin.format.stats import FIELDS, Floats, Ints

MAX_STEPS = 256
MAX_CELLS = 1 << 19  # tensors x steps
# A shorter block has no extremes: they would take more room than its steps.
EXTREMES_FROM = 64

_HEADER = struct.Struct("<IIII")  # schema, tensors, steps, length of the compressed index
_BLANK, _CONSTANT, _FLOAT32, _FLOAT64 = range(4)
_MALFORMED = "a block whose parts do not add up"


def capacity(tensors: int) -> int:
    """How many steps one block holds."""
    return max(1, min(MAX_STEPS, MAX_CELLS // max(tensors, 1)))


def encode(schema: int, steps: Ints, values: Floats, *, exact: bool = False) -> bytes:
    """Encodes `values[field, tensor, step]`.

    Counts are always exact. Unless `exact`, other fields are rounded to float32 where it has
    the range for them.
    """
    with np.errstate(over="ignore", under="ignore"):
        narrow = values.astype("<f4")
    fits = (narrow == values) | np.isnan(values)
    if not exact:
        in_range = np.isfinite(narrow) & (np.abs(narrow) >= np.finfo(np.float32).tiny)
        fits[stats.MIN :] |= in_range[stats.MIN :]
    modes = np.where(fits.all(axis=-1), _FLOAT32, _FLOAT64).astype(np.uint8)
    constant = (values == values[..., :1]).all(axis=-1)
    constant[stats.MIN :] &= len(steps) > 2
    modes[constant] = _CONSTANT
    modes[stats.COUNTS][~values[stats.COUNTS].any(axis=-1)] = _BLANK
    modes[stats.MIN :][np.isnan(values[stats.MIN :]).all(axis=-1)] = _BLANK

    constants = np.where(fits[..., 0], narrow[..., 0], values[..., 0])[modes == _CONSTANT]
    index = zlib.compress(
        np.diff(steps, prepend=0).astype("<i8").tobytes()
        + modes.tobytes()
        + constants.astype("<f8").tobytes()
    )
    # Step by step, because NumPy is slow to reduce many short rows, and quick across them.
    singles, doubles = narrow[modes == _FLOAT32].T, values[modes == _FLOAT64].astype("<f8").T
    parts = [_HEADER.pack(schema, values.shape[1], len(steps), len(index)), index]
    if len(steps) >= EXTREMES_FROM:
        parts.append(_extremes(singles, doubles).astype("<f8").tobytes())
    return b"".join([*parts, singles.tobytes(), doubles.tobytes()])


def _extremes(*columns: np.ndarray, sums: bool = True) -> Floats:
    """The lowest, the highest and the sum over `[step, column]`. Unless `sums`, those are 0."""
    with np.errstate(all="ignore"):
        found = [
            [np.fmin.reduce(c), np.fmax.reduce(c), (c if sums else c[:0]).sum(0, np.float64)]
            for c in columns
            if c.size
        ]
        return np.concatenate([np.empty((3, 0)), *found], axis=1)


class _Layout:
    """Which cells of `[field, tensor]` are stored how. Most blocks of a run have the same."""

    def __init__(self, tensors: int, description: bytes) -> None:
        cells = FIELDS * tensors
        self.modes = np.frombuffer(description, np.uint8, cells).reshape(FIELDS, -1)
        counts = np.bincount(self.modes.ravel(), minlength=4).tolist()
        _, constants, self.singles, self.doubles, *unknown = counts
        if unknown or len(description) != cells + 8 * constants:
            raise FormatError(_MALFORMED)
        self.base = stats.blank(tensors)
        self.base[self.modes == _CONSTANT] = np.frombuffer(description, "<f8", -1, cells)
        self.base_outline = np.concatenate([self.base, self.base[stats.NORM, None]])
        # Which cell of an outline takes which of the stored cells' lows, highs and sums.
        stored = np.concatenate([np.flatnonzero(self.modes == m) for m in (_FLOAT32, _FLOAT64)])
        fields, norms = stored // tensors, np.flatnonzero(stored // tensors == stats.NORM)
        rows = np.select([fields < stats.MIN, fields == stats.MIN], [2, 0], 1)
        self.sums = bool((fields < stats.MIN).any())  # only counts are summed
        lowest_norms = stored[norms] + (stats.NORM_LOW - stats.NORM) * tensors
        self.targets = np.concatenate([stored, lowest_norms])
        self.sources = np.concatenate([rows * len(stored) + np.arange(len(stored)), norms])

    @functools.cached_property
    def places(self) -> Ints:
        """For each stored cell, its place among those of its mode."""
        singles, doubles = (np.cumsum(self.modes == mode) - 1 for mode in (_FLOAT32, _FLOAT64))
        return np.where(self.modes.ravel() == _FLOAT32, singles, doubles).reshape(FIELDS, -1)

    def outline(self, extremes: Floats, steps: int) -> Floats:
        outline = self.base_outline.copy()
        outline[stats.COUNTS] *= steps
        outline.ravel()[self.targets] = extremes.ravel()[self.sources]
        return outline


_layout = functools.lru_cache(maxsize=16)(_Layout)


def header(data: bytes | memoryview) -> tuple[int, int, int, int]:
    """A block's schema, its numbers of tensors and of steps, and the length of its index."""
    if len(data) < _HEADER.size:
        raise FormatError(_MALFORMED)
    schema, tensors, count, index_length = _HEADER.unpack_from(data)
    if not 0 < count <= MAX_STEPS or not 0 < tensors * count <= MAX_CELLS:
        raise FormatError(
            f"a block of {tensors} tensors x {count} steps, where the limits are "
            f"{MAX_STEPS} steps and {MAX_CELLS} tensors x steps"
        )
    return schema, tensors, count, index_length


class Block:
    """A checked view of an encoded block. Columns are decoded only when read."""

    def __init__(self, data: bytes | memoryview) -> None:
        self.schema, self.tensors, count, index_length = header(data)
        data, cells = memoryview(data), FIELDS * self.tensors
        offset = _HEADER.size + index_length
        index = inflate(data[_HEADER.size : offset], 8 * count + 9 * cells)
        if len(index) < 8 * count + cells:
            raise FormatError(_MALFORMED)
        self.steps: Ints = np.add.accumulate(np.frombuffer(index, "<i8", count))
        self._layout = _layout(self.tensors, index[8 * count :])
        singles, doubles = self._layout.singles, self._layout.doubles
        extremes = 3 * (singles + doubles) if count >= EXTREMES_FROM else 0
        size = offset + 8 * extremes + count * (4 * singles + 8 * doubles)
        if len(data) != size or np.count_nonzero(self.steps[1:] < self.steps[:-1]):
            raise FormatError(_MALFORMED)
        self._extremes = np.frombuffer(data, "<f8", extremes, offset)
        offset += 8 * extremes
        self._singles = np.ndarray((count, singles), "<f4", data, offset)
        offset += 4 * singles * count
        self._doubles = np.ndarray((count, doubles), "<f8", data, offset)

    def read(self, columns: Ints) -> Floats:
        """`values[field, column, step]`."""
        values = np.repeat(self._layout.base[:, columns, None], len(self.steps), axis=2)
        modes, places = self._layout.modes[:, columns], self._layout.places[:, columns]
        for mode, stored in ((_FLOAT32, self._singles), (_FLOAT64, self._doubles)):
            if stored.size:
                uses = modes == mode
                with np.errstate(invalid="ignore"):
                    values[uses] = stored.T[places[uses]]
        return values

    def outline(self, start: int = 0, stop: int | None = None) -> Floats:
        """`outline[field, tensor]` over a slice of the steps, by default all."""
        count = len(self.steps[start:stop])
        extremes = self._extremes
        if count < len(self.steps) or count < EXTREMES_FROM:
            extremes = _extremes(self._singles[start:stop], self._doubles[start:stop])
        return self._layout.outline(extremes, count)


def outline_of(blocks: Sequence[Block]) -> Floats:
    """One outline for blocks of the same tensors. Short ones are far quicker to reduce together."""
    outlines, short = [], dict[_Layout, list[Block]]()
    for one in blocks:
        if len(one.steps) >= EXTREMES_FROM:
            outlines.append(one.outline())
        else:
            short.setdefault(one._layout, []).append(one)
    for layout, group in short.items():
        singles = np.concatenate([one._singles for one in group])
        doubles = np.concatenate([one._doubles for one in group])
        extremes = _extremes(singles, doubles, sums=layout.sums)
        outlines.append(layout.outline(extremes, len(singles)))
    for other in outlines[1:]:
        stats.widen(outlines[0], other)
    return outlines[0]
