"""Encodes a categorical column as unsigned codes of the narrowest type."""

import warnings
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from fasttree.arrays import AnyArray, Codes, Ints
from fasttree.data.encode.times import coarsened, is_time
from fasttree.data.values import Coded, Plain, Values, with_missing, without_missing
from fasttree.kernels.encode.text import recode
from fasttree.tuning import TUNING

_BYTE = 256


@dataclass(frozen=True)
class Levels:
    """Says what a column's codes stand for. A code past the last level is a missing value.

    Levels are sorted unless they are declared. Some may not occur, because small integers serve as
    their own codes, and which of them occur is learnt only when they are first counted.
    """

    values: AnyArray
    declared: bool = False
    clock: str = ""


def code_type(n_codes: int) -> np.dtype[Any]:
    return np.min_scalar_type(max(n_codes - 1, 0))


def encode_categories(column: Values) -> tuple[Codes, Levels]:
    if isinstance(column, Coded):
        return _from_codes(column)
    known, missing = column.known, column.missing
    if known.dtype.kind == "f":
        column = without_missing(floats := with_missing(known, missing, np.nan), np.isnan(floats))
        known, missing = column.known + 0.0, column.missing  # Adding 0.0 turns -0.0 into 0.0.
    codes, levels = _from_plain(known)
    if missing is not None:
        narrow = code_type(len(levels) + 1)
        # If only unused levels keep the codes from fitting in a byte, they are dropped.
        if np.iinfo(narrow).max > _BYTE > len(np.unique(codes)):
            levels, codes = np.unique(known, return_inverse=True)
            narrow = code_type(len(levels) + 1)
        codes = with_missing(codes.astype(narrow, copy=False), missing, np.iinfo(narrow).max)
    return codes, Levels(coarsened(levels) if is_time(levels.dtype) else levels, clock=column.clock)


def as_plain(column: Values) -> Plain:
    """Returns the value of each row, decoding the column if it is stored as codes."""
    if isinstance(column, Plain):
        return column
    codes, levels = encode_categories(column)
    known = codes < len(levels.values)
    return Plain(levels.values[codes[known]], ~known, levels.clock)


def ready_codes(integers: Codes, limit: int = _BYTE) -> tuple[Codes, Codes] | None:
    """Returns (codes, levels) if all integers are in range(limit), and so can serve as codes."""
    if integers.dtype == np.uint8:
        return integers, np.arange(_BYTE, dtype=np.uint8)
    # A negative number reads as a large one, so one pass checks both ends.
    unsigned = integers.view(f"u{integers.itemsize}")
    highest = int(unsigned.max(initial=0))
    if highest >= min(limit, np.iinfo(integers.dtype).max + 1):
        return None
    # Bytes are counted with vector instructions. Wider codes gain nothing by a copy.
    keeps = highest >= _BYTE and integers.itemsize <= 4
    codes = unsigned if keeps else unsigned.astype(code_type(highest + 1), copy=False)
    return codes, np.arange(highest + 1, dtype=integers.dtype)


def _from_plain(known: AnyArray) -> tuple[Codes, AnyArray]:
    if known.dtype.kind == "b":
        return known.view(np.uint8), np.array([False, True])
    if known.dtype.kind in "iu":
        if ready := ready_codes(known):
            return ready
        low, high = int(known.min()), int(known.max())
        if high - low < max(4 * len(known), _BYTE):
            return _from_dense_integers(known, low, high)
    levels, codes = np.unique(known, return_inverse=True)
    return codes.astype(code_type(len(levels))), levels


def _from_dense_integers(known: Codes, low: int, high: int) -> tuple[Codes, Codes]:
    """Codes integers by lookup, without sorting. Their range must not far exceed their number."""
    unsigned = np.dtype(f"u{known.itemsize}")
    offsets = (known - known.dtype.type(low) if low else known).view(unsigned)
    occurs = np.zeros(high - low + 1, bool)
    occurs[offsets] = True
    levels = np.flatnonzero(occurs).astype(known.dtype) + known.dtype.type(low)
    narrow = code_type(len(levels))
    if occurs.all():
        return offsets.astype(narrow, copy=False), levels
    return (np.cumsum(occurs) - 1).astype(narrow)[offsets], levels


def _from_codes(column: Coded) -> tuple[Codes, Levels]:
    codes, levels = column.codes, column.levels
    order = np.arange(len(levels)) if column.declared else sorting_order(levels)
    narrow = code_type(len(levels))
    unsigned = codes.view(f"u{codes.itemsize}")
    if len(levels) > np.iinfo(narrow).max and unsigned.max(initial=0) >= len(levels):
        narrow = code_type(len(levels) + 1)  # No code was left for the missing values.
    if (order[1:] < order[:-1]).any():
        new_code = np.full(len(levels) + 1, np.iinfo(narrow).max, narrow)
        new_code[order] = np.arange(len(levels))
        codes, levels = recoded(codes, new_code), levels[order]
    elif codes.itemsize == narrow.itemsize:
        codes = codes.view(narrow)  # A missing value, -1, becomes the highest code.
    else:
        codes = codes.astype(narrow)
    if is_time(levels.dtype):
        levels = coarsened(levels)
    return codes, Levels(levels, column.declared, column.clock)


def recoded(codes: Codes, new_codes: Codes) -> Codes:
    """Returns new_codes[codes]. A missing value, -1 or any code past the end, takes the last."""
    unsigned = codes.view(f"u{codes.itemsize}")
    if len(codes) < TUNING.hashed_rows or 8 in (codes.itemsize, new_codes.itemsize):
        return new_codes[np.minimum(unsigned, len(new_codes) - 1, dtype=np.uint64)]
    result = np.empty(len(codes), f"u{new_codes.itemsize}")
    recode(np.ascontiguousarray(unsigned), new_codes.view(result.dtype), result)
    return result.view(new_codes.dtype)


def sorting_order(levels: AnyArray) -> Ints:
    """Returns the order that sorts the levels. Among mixed types, numbers come first."""
    if levels.dtype != object:
        return np.argsort(levels, kind="stable")
    values = levels.tolist()
    try:
        order = sorted(range(len(values)), key=values.__getitem__)
    except TypeError:
        order = sorted(range(len(values)), key=lambda i: _mixed_key(values[i]))
    return np.array(order, np.int64)


def _mixed_key(value: Any) -> tuple[str, Any]:
    if isinstance(value, Real | Decimal):
        return "", value
    return "str" if isinstance(value, str) else type(value).__name__, str(value)


def warn_of_lookalikes(levels: Levels, name: str) -> None:
    """Warns of levels that differ only by spaces, and of numbers mixed with text."""
    if levels.values.dtype.kind not in "OU":
        return
    values = levels.values.tolist()
    texts = list(filter(str.__instancecheck__, values))
    stripped = list(map(str.strip, texts))
    if stripped != texts and len(set(stripped)) < len(texts):
        first_seen: dict[str, str] = {}
        twin = next(text for text in texts if first_seen.setdefault(text.strip(), text) != text)
        warnings.warn(
            f"Column {name!r} has values that differ only by surrounding spaces: "
            f"{first_seen[twin.strip()]!r} and {twin!r}. They count as different; "
            "strip the column to merge them.",
            stacklevel=2,
        )
    if texts and not levels.declared and isinstance(values[0], Real | Decimal):
        warnings.warn(
            f"Column {name!r} mixes numbers such as {values[0]!r} with text such as {texts[0]!r}, "
            "so each value is a category. If the text marks a missing value, replace it with None.",
            stacklevel=2,
        )
