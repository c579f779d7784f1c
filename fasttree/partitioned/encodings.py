"""Finds one encoding for a column, from the encodings that it has in each part."""

from dataclasses import replace

import numpy as np

from fasttree.arrays import AnyArray, Ints
from fasttree.data.description import ColumnEncoding
from fasttree.data.encode.categories import Levels, code_type, recoded, sorting_order
from fasttree.data.encode.numbers import Axis
from fasttree.data.encode.times import tick_length
from fasttree.data.matching import kind_of, level_keys, numeric_kind
from fasttree.data.values import with_missing
from fasttree.errors import InputError


def _described(encoding: ColumnEncoding) -> str:
    if isinstance(encoding, Axis):
        return numeric_kind(encoding.time_type, encoding.clock)
    return f"categories of {kind_of(encoding.values, encoding.clock) or 'mixed values'}"


def check_alike(first: ColumnEncoding, second: ColumnEncoding, name: str) -> None:
    if _described(first) != _described(second):
        raise InputError(
            f"Column {name!r} holds {_described(first)} in one part of the table, and "
            f"{_described(second)} in another. Convert it to one type."
        )


def united(first: Levels, second: Levels, name: str) -> tuple[Levels, Ints, Ints]:
    """Returns the levels of both, and the position there of each level of `first` and of `second`.

    Declared levels keep the order in which they first come, as when pandas joins the parts.
    """
    n, m = len(first.values), len(second.values)
    if not (n and m) or (
        first.values.dtype == second.values.dtype and np.array_equal(first.values, second.values)
    ):
        return first if n else second, np.arange(n), np.arange(m)
    check_alike(first, second, name)
    values = np.concatenate([first.values, second.values])
    keys = level_keys(values)
    place: dict[object, int] = {}
    positions = np.array([place.setdefault(key, len(place)) for key in keys])
    values = values[np.unique(positions, return_index=True)[1]]
    if not (declared := first.declared and second.declared):
        order = sorting_order(values)
        values, positions = values[order], np.argsort(order)[positions]
    return Levels(values, declared, first.clock), positions[:n], positions[n:]


def joint_axis(first: Axis, second: Axis, name: str) -> Axis:
    check_alike(first, second, name)
    units = [axis.time_type for axis in (first, second) if axis.time_type is not None]
    both = first.from_float32 and second.from_float32
    return Axis(both, min(units, key=tick_length, default=None), first.clock)


def exact_values(stored: AnyArray, axis: Axis, joint: Axis) -> AnyArray:
    """Returns the values that a part's floats stand for. Times are ticks of the joint unit."""
    values = axis.exact_values(stored)
    return values if joint.time_type is None else values.astype(joint.time_type).view(np.int64)


def translated(stored: AnyArray, local: ColumnEncoding, joint: ColumnEncoding) -> AnyArray:
    """Converts a part's column from its `local` encoding to the table's, in a contiguous array."""
    if isinstance(joint, Levels):
        narrow = code_type(len(joint.values) + 1)
        missing_code = np.iinfo(narrow).max
        if isinstance(local, Axis):  # All its values were missing, so its type is unknown.
            return np.full(len(stored), missing_code, narrow)
        code_of = dict(zip(level_keys(joint.values), range(len(joint.values)), strict=True))
        codes = [code_of.get(key, missing_code) for key in level_keys(local.values)]
        return recoded(stored, np.array([*codes, missing_code], narrow))
    if isinstance(local, Levels):
        return np.full(len(stored), np.nan, np.float32)
    if joint.is_plain:
        return np.ascontiguousarray(stored)
    missing = np.isnan(stored)
    axis = replace(local, time_type=local.time_type or joint.time_type)
    values = exact_values(stored[~missing], axis, joint)
    values = values if joint.ranked is None else np.searchsorted(joint.ranked, values)
    return with_missing(values.astype(np.float64), missing, np.nan)
