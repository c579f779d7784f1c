"""Encodes a numeric column as floats that keep its order, and keep different values apart."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fasttree.arrays import AnyArray, Floats
from fasttree.data.encode.times import coarsened, is_time, middles, whole_middles
from fasttree.data.values import Plain, with_missing
from fasttree.kernels.encode.numbers import to_float32

_WHOLE_IN_FLOAT32, WHOLE_IN_FLOAT64 = 2**24, 2**52  # The second keeps midpoints exact as well.


@dataclass(frozen=True)
class Axis:
    """Says what a numeric column's floats stand for. Missing values are NaN."""

    from_float32: bool = False  # The caller's values had been rounded to float32.
    time_type: np.dtype[Any] | None = None  # The floats count ticks of this type.
    clock: str = ""
    ranked: AnyArray | None = None  # If no float holds the values, the floats index this array.

    @property
    def is_plain(self) -> bool:
        return self.time_type is None and self.ranked is None

    def exact_values(self, stored: AnyArray) -> AnyArray:
        """Returns the values that stored floats stand for, in a column that is not plain."""
        values = stored.astype(np.int64)
        values = values if self.ranked is None else self.ranked[values]
        return values if self.time_type is None else values.view(self.time_type)

    def stored_at_most(self, values: AnyArray) -> Floats:
        """Returns floats that a stored float is at most exactly if its value is at most these."""
        values = values if self.time_type is None else values.astype(self.time_type).view(np.int64)
        stored = values if self.ranked is None else self.ranked.searchsorted(values, "right") - 1
        return stored.astype(np.float64)

    def exact_thresholds(self, below: Floats, above: Floats) -> AnyArray:
        """Returns thresholds between stored values, in the column's type: ticks or integers."""
        low, high = self.exact_values(below), self.exact_values(above)
        if self.time_type is not None:
            return middles(low, high)
        return whole_middles(low, high) if low.dtype.kind in "iu" else low


_FLOAT32 = Axis(from_float32=True)
_EXACT = Axis()


def plain_floats(numbers: AnyArray) -> tuple[AnyArray, Axis] | None:
    """Converts numbers of any shape to floats, or returns None if floats cannot hold them."""
    if numbers.dtype.kind == "f" and numbers.itemsize <= 4:
        return numbers.astype(np.float32, copy=False), _FLOAT32
    if numbers.dtype.kind == "f":
        floats = numbers.astype(np.float64, copy=False)
        faithful = numbers.itemsize == 8 or np.array_equal(floats, numbers, equal_nan=True)
        return (floats, _EXACT) if faithful else None
    if numbers.dtype == object:
        return None
    size = 0
    if numbers.dtype == np.int64 and numbers.flags.c_contiguous:
        floats = np.empty(numbers.shape, np.float32)
        if to_float32(numbers.reshape(-1), floats.reshape(-1)):
            return floats, _EXACT
    if numbers.itemsize > 2:
        size = max(-int(numbers.min(initial=0)), int(numbers.max(initial=0)))
    if size > WHOLE_IN_FLOAT64:
        return None
    return numbers.astype(np.float32 if size <= _WHOLE_IN_FLOAT32 else np.float64), _EXACT


def encode_numbers(column: Plain) -> tuple[AnyArray, Axis]:
    known, time_type = column.known, None
    if is_time(known.dtype):
        times = coarsened(known)
        known, time_type = times.view(np.int64), times.dtype
    if plain := plain_floats(known):
        floats, axis = plain
        if time_type is not None:
            axis = Axis(time_type=time_type, clock=column.clock)
    else:
        ranked, ranks = np.unique(known, return_inverse=True)
        floats = np.where(known == known, ranks, np.nan)
        axis = Axis(time_type=time_type, clock=column.clock, ranked=ranked[ranked == ranked])
    return with_missing(floats, column.missing, np.nan), axis
