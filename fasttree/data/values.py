"""A column as it leaves its library: plain values or codes, in NumPy arrays."""

from dataclasses import dataclass

import numpy as np

from fasttree.arrays import Array

# What NumPy's time types cannot say: dates had a time zone, or durations are since midnight.
UTC, TIME_OF_DAY = "utc", "time of day"


@dataclass(frozen=True)
class Plain:
    """Booleans, numbers, dates or durations. Floats may hold NaN; other gaps are taken out."""

    known: Array
    missing: Array | None = None  # a mask over all rows
    clock: str = ""  # UTC, TIME_OF_DAY or neither

    def __len__(self) -> int:
        return len(self.known if self.missing is None else self.missing)


@dataclass(frozen=True)
class Coded:
    """Categories as positions in `levels`. A code that is no position is a gap."""

    codes: Array
    levels: Array
    declared: bool = False  # the levels have an order of their own, and count even if unused
    clock: str = ""

    def __len__(self) -> int:
        return len(self.codes)


Values = Plain | Coded


def without_missing(values: Array, missing: Array, clock: str = "") -> Plain:
    return Plain(values[~missing], missing, clock) if missing.any() else Plain(values, None, clock)


def with_missing(known: Array, missing: Array | None, filler: float) -> Array:
    """The reverse of `without_missing`."""
    if missing is None:
        return known
    full = np.full(len(missing), filler, known.dtype)
    full[~missing] = known
    return full
