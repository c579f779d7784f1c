"""A column as it leaves its library: plain values or codes, in NumPy arrays."""

from dataclasses import dataclass

import numpy as np

from fasttree.kernels.jit import Array


@dataclass(frozen=True)
class Plain:
    """Booleans, numbers, dates or durations. Floats may hold NaN; other gaps are taken out."""

    known: Array
    gaps: Array | None = None  # a mask over all rows
    utc: bool = False  # the dates had a time zone

    def __len__(self) -> int:
        return len(self.known if self.gaps is None else self.gaps)


@dataclass(frozen=True)
class Coded:
    """Categories as positions in `levels`. A code that is no position is a gap."""

    codes: Array
    levels: Array
    declared: bool = False  # the levels have an order of their own, and count even if unused
    utc: bool = False

    def __len__(self) -> int:
        return len(self.codes)


Values = Plain | Coded


def without_gaps(values: Array, gaps: Array, utc: bool = False) -> Plain:
    return Plain(values[~gaps], gaps, utc) if gaps.any() else Plain(values, None, utc)


def with_gaps(known: Array, gaps: Array | None, filler: float) -> Array:
    """The reverse of `without_gaps`."""
    if gaps is None:
        return known
    full = np.full(len(gaps), filler, known.dtype)
    full[~gaps] = known
    return full
