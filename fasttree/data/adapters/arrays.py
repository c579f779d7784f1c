"""Reads a column that is a NumPy array, including one of Python objects."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from itertools import count
from numbers import Integral, Real
from typing import Any, TypeGuard

import numpy as np

from fasttree.arrays import AnyArray, Floats, Mask, Objects
from fasttree.data.encode.text import Vocabulary, code_located_text, code_padded_text
from fasttree.data.encode.times import is_time, is_time_type, times_from_objects, unfolded
from fasttree.data.values import Coded, Plain, Values, with_missing, without_missing
from fasttree.errors import InputTypeError
from fasttree.kernels.encode.objects import OTHER, TEXT, locate_texts
from fasttree.tuning import TUNING

# These types are known by name, so that pandas need not be imported.
_MISSING_TYPE_NAMES = {"NoneType", "NAType", "NaTType", "MaskedConstant"}
_MAY_BE_NAN = (float, np.floating, Decimal, np.datetime64, np.timedelta64)
_UNUSABLE = (list, tuple, set, frozenset, dict, np.ndarray, complex, np.complexfloating)
_TYPE_OFFSET = object.__basicsize__ - 8  # The type is the last field of every object's header.
_SAMPLED_CELLS = 64


def refuse_type(name: str, holds: str) -> InputTypeError:
    if "complex" in holds:
        return InputTypeError(
            f"Complex data not supported: column {name!r} holds {holds}. Use its parts."
        )
    return InputTypeError(
        f"Column {name!r} holds {holds}, but a cell must be one text, number, boolean or date. "
        "Spread it over several columns, convert it to text, or drop it."
    )


def from_numpy(column: AnyArray, name: str, vocabulary: Vocabulary | None = None) -> Values:
    if is_masked(column):
        missing = np.ma.getmaskarray(column)
        return _reinsert(from_numpy(column.compressed(), name), missing if missing.any() else None)
    if not column.dtype.isnative:
        column = column.astype(column.dtype.newbyteorder("="))
    kind = column.dtype.kind
    if kind == "b" and column.view(np.uint8).max(initial=0) > 1:  # Any byte but 0 is true.
        return Plain(column.view(np.uint8) != 0)
    if kind in "biuf":
        return Plain(column)
    if is_time(column.dtype):
        return without_missing(column, np.isnat(column))
    if kind in "US":
        if (quick := code_padded_text(column)) is not None:
            return quick
        coded = factorize(column.tolist())
        return Coded(coded.codes, coded.levels.astype(column.dtype))
    if kind in "OT":
        return _from_objects(column.astype(object, copy=False), name, vocabulary)
    raise refuse_type(name, f"values of type {column.dtype}")


def object_array(values: Any) -> AnyArray:
    """Makes an object array with one cell per value, where np.array would unpack lists."""
    return np.fromiter(values, object, len(values))


def factorize(values: list[Any]) -> Coded:
    """Codes the values, numbering the levels in the order in which they first occur."""
    position: dict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(position.__getitem__, values), np.int32, len(values))
    return Coded(codes, object_array(position))


def _code_texts(column: Objects, name: str, vocabulary: Vocabulary | None) -> Coded | None:
    """Codes a long column of text and missing values in a kernel. Any other column gives None."""
    sample = column[:: len(column) // _SAMPLED_CELLS + 1]
    kinds_seen = set(map(type, sample))
    if len(column) < TUNING.hashed_rows or str not in kinds_seen or int in kinds_seen:
        return None
    pairs, kinds = np.empty((len(column), 2), np.int64), np.empty(len(column), np.uint8)
    locate_texts(column.ctypes.data, column.strides[0], id(str), _TYPE_OFFSET, pairs, kinds)
    others = column[kinds == OTHER]
    if not _missing_in(others, set(map(type, others)), name).all():
        return None
    first_text = kinds.argmin()
    pairs[:first_text] = pairs[first_text]  # Missing cells are masked, so any text will do.
    return code_located_text(pairs, kinds != TEXT if len(others) else None, vocabulary)


def _missing_in(column: Objects, kinds: set[type], name: str) -> Mask:
    """Marks the missing cells. `kinds` has the cells' types, and an unusable one is refused."""
    missing_kinds = {kind for kind in kinds if kind.__name__ in _MISSING_TYPE_NAMES}
    for kind in kinds - missing_kinds:
        if issubclass(kind, _UNUSABLE) or kind.__hash__ is None:
            raise refuse_type(name, f"values of type {kind.__name__}")
    missing = np.zeros(len(column), bool)
    if missing_kinds:
        missing = np.fromiter(map(missing_kinds.__contains__, map(type, column)), bool, len(column))
    if any(issubclass(kind, _MAY_BE_NAN) for kind in kinds):
        rest = column[~missing]
        missing[~missing] = rest != rest
    return missing


def _from_objects(column: Objects, name: str, vocabulary: Vocabulary | None) -> Values:
    """Infers a column's type from its cells. For speed, no Python loop passes over them."""
    if (quick := _code_texts(column, name, vocabulary)) is not None:
        return quick
    if str in map(type, column[:: len(column) // _SAMPLED_CELLS + 1]):
        with suppress(TypeError):  # A cell that cannot be hashed gets its error below.
            return _without_missing_levels(factorize(column.tolist()), name)
    kinds = set(map(type, column))
    missing = _missing_in(column, kinds, name)
    if not missing.any():
        return _typed(column, kinds, name)
    known = column[~missing]
    return _reinsert(_typed(known, set(map(type, known)), name), missing)


def _without_missing_levels(coded: Coded, name: str) -> Coded:
    missing = _missing_in(coded.levels, set(map(type, coded.levels)), name)
    if not missing.any():
        return coded
    new_codes = np.where(missing, -1, (~missing).cumsum() - 1).astype(np.int32)
    return Coded(new_codes[coded.codes], coded.levels[~missing])


def _typed(known: Objects, kinds: set[type], name: str) -> Values:
    """Converts cells, none of them missing, to the NumPy type that suits all their `kinds`."""

    def all_are(*types: type) -> bool:
        return all(issubclass(kind, types) for kind in kinds)

    if all_are(float, np.float32, np.float16):
        return Plain(known.astype(np.float32 if kinds == {np.float32} else np.float64))
    if all_are(bool, np.bool_):
        return Plain(known.astype(bool))
    if all(map(is_time_type, kinds)):
        coded = factorize(unfolded(known.tolist()))
        times, clock = times_from_objects(coded.levels, name)
        return Plain(times[coded.codes], None, clock)
    if all_are(Integral, np.bool_):
        return Plain(_converted(known, np.int64, lambda numbers: True))
    if all_are(Real, Decimal, np.bool_):
        return Plain(_converted(known, np.float64, lambda numbers: _keeps_apart(known, numbers)))
    return factorize(known.tolist())


def _converted(known: Objects, dtype: type, is_faithful: Callable[[AnyArray], bool]) -> AnyArray:
    """Converts the numbers to `dtype` if that loses nothing, and otherwise returns them as is."""
    try:
        numbers: AnyArray = known.astype(dtype)
    except OverflowError:
        return known
    return numbers if is_faithful(numbers) else known


def _keeps_apart(known: Objects, floats: Floats) -> bool:
    return bool((known == floats).all()) or len(set(known)) == len(np.unique(floats))


def _reinsert(values: Values, missing: Mask | None) -> Values:
    """Puts the missing rows back into a column that was read without them."""
    if missing is None:
        return values
    if isinstance(values, Coded):
        return Coded(with_missing(values.codes, missing, -1), values.levels)
    if values.missing is not None:
        missing = with_missing(values.missing, missing, True)
    return Plain(values.known, missing, values.clock)


def is_masked(array: Any) -> TypeGuard["np.ma.MaskedArray[Any, Any]"]:
    """Asks about the plain type first, because np.ma is slow to import."""
    return type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray)
