"""Codes a column of text where it lies: in Arrow, as pandas and polars hold it, or in NumPy.

The result is None where the library's own way is as good: for a short column, or one with very
many different values.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fasttree.arrays import Array
from fasttree.data.encode.arrow_views import views_of
from fasttree.data.encode.categories import code_type, recoded
from fasttree.data.values import Coded
from fasttree.kernels.encode.text import (
    CODE,
    EMPTY,
    FULL,
    HEAD,
    LENGTH,
    N_FIELDS,
    PAIR,
    TAIL,
    VIEW,
    code_texts,
    join_texts,
)
from fasttree.tuning import TUNING

_FIRST_ROWS = 16_384
# The hash tables that are tried in turn: the most texts in each, and its places.
_TABLES = [(2**8 - 1, 2**12), (2**12, 2**15), (2**16 - 1, 2**17), (2**18, 2**19)]


class _Chunk(NamedTuple):
    """A length, and the first arguments of code_texts."""

    length: int
    listing: int
    form: int
    data: int
    data_bytes: int


class _Found(NamedTuple):
    codes: Array
    joined: Array  # the bytes of the levels, one after another
    lengths: Array


def code_text(column: Any) -> Coded | None:
    """Of pyarrow."""
    import pyarrow as pa

    if len(column) < TUNING.hashed_rows:
        return None
    chunks, width = [], 8 if pa.types.is_large_string(column.type) else 4
    for chunk in filter(len, getattr(column, "chunks", [column])):
        _, offsets, data = chunk.buffers()
        address, size = (data.address, data.size) if data is not None else (0, 0)
        chunks.append(
            _Chunk(len(chunk), offsets.address + chunk.offset * width, width, address, size)
        )
    return _coded(chunks, len(column), np.asarray(column.is_null()) if column.null_count else None)


def code_polars_text(column: Any) -> Coded | None:
    if len(column) < TUNING.hashed_rows:
        return None
    missing = column.is_null().to_numpy() if column.has_nulls() else None
    # The view under a null need not lead anywhere.
    with views_of(column if missing is None else column.fill_null("")) as views:
        chunks = [_Chunk(length, first, VIEW, buffers, 0) for length, first, buffers in views]
        return _coded(chunks, len(column), missing)


def code_located_text(pairs: Array, missing: Array | None) -> Coded | None:
    """From the address and length of each text."""
    return _coded([_Chunk(len(pairs), pairs.ctypes.data, PAIR, 0, 0)], len(pairs), missing)


def code_padded_text(column: Array) -> Coded | None:
    """Of NumPy's types of fixed width."""
    if len(column) < TUNING.hashed_rows or column.itemsize == 0:
        return None
    pairs = np.full((len(column), 2), column.itemsize)
    pairs[:, 0] = column.ctypes.data + column.strides[0] * np.arange(len(column))
    chunk = _Chunk(len(column), pairs.ctypes.data, PAIR, 0, 0)
    if (found := _hashed([chunk], len(column))) is None:
        return None
    return Coded(found.codes, found.joined.view(column.dtype))


def _coded(chunks: list[_Chunk], n_rows: int, missing: Array | None) -> Coded | None:
    """What lies under a null is an unused level."""
    if (found := _hashed(chunks, n_rows)) is None:
        return None
    if missing is not None:
        np.putmask(found.codes, missing, 256**found.codes.itemsize - 1)
    joined, ends = found.joined.tobytes(), found.lengths.cumsum().tolist()
    levels = [joined[a:b].decode("utf-8", "surrogateescape") for a, b in pairwise([0, *ends])]
    return Coded(found.codes, np.fromiter(levels, object, len(levels)))


def _hashed(chunks: list[_Chunk], n_rows: int) -> _Found | None:
    if not 0 < n_rows == sum(chunk.length for chunk in chunks):
        return None
    for most, n_places in _TABLES:
        table = np.full((n_places, N_FIELDS), EMPTY)
        codes, start = np.empty(n_rows, code_type(most + 1)), 0
        # Levels that the first rows show get their codes in order, which spares recoding.
        n_known = _code(chunks[0], table, 0, most, codes[:_FIRST_ROWS])
        if n_known >= 0:
            table[_places_in_order(table), CODE] = np.arange(n_known)
        for chunk in chunks:
            if n_known >= 0:
                n_known = _code(chunk, table, n_known, most, codes[start:])
                start += chunk.length
        if n_known != FULL:
            break
    if n_known < 0:
        return None
    known = table[_places_in_order(table)]
    if (np.diff(known[:, CODE]) < 0).any():
        new_codes = np.empty(n_known, codes.dtype)
        new_codes[known[:, CODE]] = np.arange(n_known)
        codes = recoded(codes, new_codes)
    joined = np.empty(known[:, LENGTH].sum(), np.uint8)
    join_texts(known, joined)
    return _Found(codes, joined, known[:, LENGTH])


def _code(chunk: _Chunk, table: Array, n_known: int, most: int, codes: Array) -> int:
    return code_texts(*chunk[1:], table, n_known, most, codes[: chunk.length])


def _places_in_order(table: Array) -> Array:
    """By the first 16 bytes of their texts, which leaves little for sorting the levels to do."""
    places = np.flatnonzero(table[:, LENGTH] != EMPTY)
    return places[np.lexsort([table[places, word].view(">u8") for word in (TAIL, HEAD)])]
