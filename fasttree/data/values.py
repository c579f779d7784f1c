"""Holds a column that has been read from its library, as plain values or as codes."""

from dataclasses import dataclass

import numpy as np

from fasttree.arrays import AnyArray, Codes, Mask

# A clock says what NumPy's types cannot: dates had a time zone, or durations are since midnight.
UTC, TIME_OF_DAY = "utc", "time of day"


@dataclass(frozen=True)
class Plain:
    """Holds booleans, numbers, dates or durations. Missing values, except NaN, are taken out."""

    known: AnyArray
    missing: Mask | None = None  # It covers all rows, and marks those that `known` lacks.
    clock: str = ""  # It is UTC, TIME_OF_DAY or empty.

    def __len__(self) -> int:
        return len(self.known if self.missing is None else self.missing)


@dataclass(frozen=True)
class Coded:
    """Holds categories as positions in `levels`. Any other code is a missing value."""

    codes: Codes
    levels: AnyArray
    declared: bool = False  # Declared levels keep their order, and count even if unused.
    clock: str = ""
    n_known: int = 0  # So many of the first levels are the vocabulary that it was read with.

    def __len__(self) -> int:
        return len(self.codes)


Values = Plain | Coded


def without_missing(values: AnyArray, missing: Mask, clock: str = "") -> Plain:
    return Plain(values[~missing], missing, clock) if missing.any() else Plain(values, None, clock)


def with_missing(known: AnyArray, missing: Mask | None, filler: float) -> AnyArray:
    """Spreads the known values over all rows, with `filler` in the missing ones."""
    if missing is None:
        return known
    full = np.full(len(missing), filler, known.dtype)
    full[~missing] = known
    return full
