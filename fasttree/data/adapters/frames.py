"""Reads a column of pandas, polars or pyarrow, from its native buffers where it can."""

from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from fasttree.arrays import Codes
from fasttree.data.adapters.arrays import from_numpy, object_array, refuse_type
from fasttree.data.encode.categories import recoded
from fasttree.data.encode.text import Vocabulary, code_polars_text, code_text
from fasttree.data.values import TIME_OF_DAY, UTC, Coded, Plain, Values, without_missing
from fasttree.kernels.encode.text import note_rows
from fasttree.tuning import TUNING


def library_of(thing: object) -> str:
    """Names the dataframe library that an object or its base class comes from, or returns ""."""
    kind: type = type(thing)
    return _library_of_type(kind)


@cache
def _library_of_type(kind: type) -> str:
    packages = (base.__module__.partition(".")[0] for base in kind.__mro__)
    return next((name for name in packages if name in ("pandas", "polars", "pyarrow")), "")


def read_column(column: Any, name: str, vocabulary: Vocabulary | None = None) -> Values:
    """Long columns of text may come back with the vocabulary as their first levels."""
    if isinstance(column, Values):
        return column
    reader = {"pandas": _from_pandas, "polars": _from_polars, "pyarrow": _from_arrow}
    return reader.get(library_of(column), from_numpy)(column, name, vocabulary)


def with_levels(codes: Codes, dictionary: Values, declared: bool) -> Coded:
    """Makes a column from codes into `dictionary`, which may have repeats and missing values."""
    if isinstance(dictionary, Coded):
        levels, position = dictionary.levels, dictionary.codes.astype(np.int64)
        position[position >= len(levels)] = -1
    else:
        known = dictionary.known == dictionary.known
        levels, inverse = np.unique(dictionary.known[known], return_inverse=True)
        rows = np.arange(len(dictionary))
        if dictionary.missing is not None:
            rows = rows[~dictionary.missing]
        position = np.full(len(dictionary), -1)
        position[rows[known]] = inverse
    # Put the levels back in the dictionary's order, so that the codes seldom need to change.
    used, first = np.unique(position[position >= 0], return_index=True)
    order = used[np.argsort(first)]
    place = np.full(len(levels) + 1, -1)
    place[order] = np.arange(len(order))
    position = place[position]
    if not np.array_equal(position, np.arange(len(position))):
        codes = np.append(position, -1)[codes]
    return Coded(codes, levels[order], declared, dictionary.clock)


def _from_pandas(column: Any, name: str, vocabulary: Vocabulary | None = None) -> Values:
    import pandas as pd

    dtype, array = column.dtype, getattr(column, "array", column)
    if isinstance(dtype, np.dtype):
        return from_numpy(np.asarray(array), name, vocabulary)
    if isinstance(dtype, pd.CategoricalDtype):
        return with_levels(array.codes, _from_pandas(array.categories, name), declared=True)
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        return _from_arrow(array.__arrow_array__(), name, vocabulary)
    if isinstance(dtype, pd.DatetimeTZDtype):
        instants = array.tz_convert(None).to_numpy()
        return without_missing(instants, np.isnat(instants), clock=UTC)
    if isinstance(dtype, pd.PeriodDtype):
        return from_numpy(array.to_timestamp().to_numpy(), name)
    if hasattr(dtype, "numpy_dtype") and dtype.kind in "biuf":
        return without_missing(array.to_numpy(dtype.numpy_dtype, na_value=0), array.isna())
    return from_numpy(np.asarray(array, dtype=object), name, vocabulary)


def _from_arrow(column: Any, name: str, vocabulary: Vocabulary | None = None) -> Values:
    import pyarrow as pa

    kind = column.type
    is_text = pa.types.is_string(kind) or pa.types.is_large_string(kind)
    if not is_text and not pa.types.is_dictionary(kind):
        import polars as pl

        if pa.types.is_timestamp(kind) and kind.tz:  # polars refuses offsets such as +05:30.
            column = column.cast(pa.timestamp(kind.unit, "UTC"))
        elif not (
            pa.types.is_primitive(kind) or pa.types.is_string_view(kind)
        ) or pa.types.is_interval(kind):
            return from_numpy(object_array(column.to_pylist()), name)
        return _from_polars(pl.Series(column), name, vocabulary)
    if is_text and (quick := code_text(column, vocabulary)) is not None:
        return quick
    if not is_text and isinstance(column, pa.ChunkedArray) and column.num_chunks > 1:
        return _from_dictionaries(column.chunks, name)
    coded = column.dictionary_encode()
    if isinstance(coded, pa.ChunkedArray):
        coded = coded.chunk(0) if coded.num_chunks == 1 else coded.combine_chunks()
    indices = coded.indices
    if indices.null_count:
        indices = indices.cast(pa.int32()).fill_null(-1)
    if is_text:
        return Coded(indices.to_numpy(), coded.dictionary.to_numpy(zero_copy_only=False))
    return with_levels(indices.to_numpy(), _from_arrow(coded.dictionary, name), kind.ordered)


def _from_dictionaries(chunks: list[Any], name: str) -> Coded:
    """Unites chunks' dictionaries. Arrow cannot if they hold a null or outgrow the index type."""
    import pyarrow as pa

    dictionaries, codes, offset = [chunks[0].dictionary], [], 0
    for chunk in chunks:
        if not chunk.dictionary.equals(dictionaries[-1]):
            offset += len(dictionaries[-1])
            dictionaries.append(chunk.dictionary)
        indices = chunk.indices.cast(pa.int32()).fill_null(-1 - offset)
        codes.append(indices.to_numpy() + offset)
    levels = _from_arrow(pa.concat_arrays(dictionaries), name)
    return with_levels(np.concatenate(codes), levels, chunks[0].type.ordered)


def _from_polars(column: Any, name: str, vocabulary: Vocabulary | None = None) -> Values:
    import polars as pl

    column = column.alias("cells")  # polars takes a name such as ^a$ for a pattern.
    kind = column.dtype
    if kind.is_nested():
        raise refuse_type(name, f"values of type {kind}")
    if isinstance(kind, pl.Categorical) and column.count():
        # Its codes are shared with other columns, so most of them do not occur here.
        physical = column.to_physical()
        n_codes = int(physical.max()) + 1
        codes = (physical.fill_null(n_codes) if physical.has_nulls() else physical).to_numpy()
        # A short list of categories that no other column shares can serve as the levels.
        if n_codes < 255 and not kind.categories.is_global():
            listed = list(islice(kind.categories, n_codes))
            if len(listed) == n_codes and None not in listed:
                return Coded(codes.astype(np.uint8), object_array(listed))
        example = np.full(n_codes + 1, -1)
        note_rows(codes, example)
        used = np.flatnonzero(example[:n_codes] >= 0)
        new_codes = np.full(n_codes + 1, -1, np.min_scalar_type(-len(used) - 1))
        levels = column.gather(example[used]).cast(pl.String)
        order = levels.arg_sort().to_numpy()  # Sorting now spares a second recoding.
        new_codes[used[order]] = np.arange(len(used))
        return Coded(recoded(codes, new_codes), object_array(levels.gather(order).to_list()))
    if kind == pl.String and (quick := code_polars_text(column, vocabulary)) is not None:
        return quick
    if kind == pl.String and len(column) < TUNING.hashed_rows and column.count():
        return from_numpy(object_array(column.to_list()), name)  # Each query has a fixed cost.
    if isinstance(kind, pl.String | pl.Categorical | pl.Enum):
        declared = kind == pl.Enum
        if not declared:
            column = column.cast(pl.Enum(column.unique().drop_nulls().cast(pl.String).sort()))
        codes = column.to_physical()
        if codes.has_nulls():
            codes = codes.cast(pl.Int32).fill_null(-1)
        return Coded(codes.to_numpy(), object_array(column.dtype.categories.to_list()), declared)
    if kind.is_float():
        return Plain(column.to_numpy())  # Nulls become NaN.
    clock = UTC if getattr(kind, "time_zone", None) else ""
    if kind == pl.Time:
        column, clock = column.cast(pl.Duration("ns")), TIME_OF_DAY
    elif not (kind.is_temporal() or kind == pl.Boolean or _is_numpy_integer(kind)):
        return from_numpy(object_array(column.to_list()), name)
    missing = column.is_null().to_numpy() if column.has_nulls() else None
    # With its nulls, an integer column would turn into floats.
    return Plain((column if missing is None else column.drop_nulls()).to_numpy(), missing, clock)


def _is_numpy_integer(kind: Any) -> bool:
    return bool(kind.is_integer()) and not str(kind).endswith("128")
