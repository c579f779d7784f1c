"""Codes a column of text by reading the buffers of Arrow, polars or NumPy directly.

Each function returns None where the library's way is as fast: for a short column, or for one with
very many distinct values.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fasttree.arrays import AnyArray, Bytes, Codes, Ints, Mask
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
# These hash tables are tried in turn. Each pair is the most texts allowed, and the table's size.
_TABLES = [(2**8 - 1, 2**12), (2**12, 2**15), (2**16 - 1, 2**17), (2**18, 2**19)]


class _Chunk(NamedTuple):
    """A run of texts: their number, and then the first four arguments of `code_texts`."""

    length: int
    listing: int
    form: int
    data: int
    data_bytes: int


class _Found(NamedTuple):
    codes: Codes
    joined: Bytes  # It has the bytes of the levels, one after another.
    lengths: Ints


def code_text(column: Any) -> Coded | None:
    """Codes a pyarrow column of strings."""
    import pyarrow as pa

    if len(column) < TUNING.hashed_rows:
        return None
    chunks, width = [], 8 if pa.types.is_large_string(column.type) else 4
    for chunk in filter(len, getattr(column, "chunks", [column])):
        _, offsets, data = chunk.buffers()
        address, size = (data.address, data.size) if data is not None else (0, 0)
        listing = offsets.address + chunk.offset * width
        chunks.append(_Chunk(len(chunk), listing, width, address, size))
    return _coded(chunks, len(column), np.asarray(column.is_null()) if column.null_count else None)


def code_polars_text(column: Any) -> Coded | None:
    if len(column) < TUNING.hashed_rows:
        return None
    missing = column.is_null().to_numpy() if column.has_nulls() else None
    # Nulls are filled, because the view of a null may point anywhere.
    with views_of(column if missing is None else column.fill_null("")) as views:
        chunks = [_Chunk(length, first, VIEW, buffers, 0) for length, first, buffers in views]
        return _coded(chunks, len(column), missing)


def code_located_text(pairs: Ints, missing: Mask | None) -> Coded | None:
    """Codes texts that are given as rows of (address, length)."""
    return _coded([_Chunk(len(pairs), pairs.ctypes.data, PAIR, 0, 0)], len(pairs), missing)


def code_padded_text(column: AnyArray) -> Coded | None:
    """Codes a NumPy array of fixed-width str or bytes."""
    if len(column) < TUNING.hashed_rows or column.itemsize == 0:
        return None
    pairs = np.full((len(column), 2), column.itemsize)
    pairs[:, 0] = column.ctypes.data + column.strides[0] * np.arange(len(column))
    chunk = _Chunk(len(column), pairs.ctypes.data, PAIR, 0, 0)
    if (found := _hashed([chunk], len(column))) is None:
        return None
    return Coded(found.codes, found.joined.view(column.dtype))


def _coded(chunks: list[_Chunk], n_rows: int, missing: Mask | None) -> Coded | None:
    """Codes the chunks as UTF-8. The text stored under a null may become an unused level."""
    if (found := _hashed(chunks, n_rows)) is None:
        return None
    if missing is not None:
        np.putmask(found.codes, missing, 256**found.codes.itemsize - 1)
    joined, ends = found.joined.tobytes(), found.lengths.cumsum().tolist()
    levels = [joined[a:b].decode("utf-8", "surrogateescape") for a, b in pairwise([0, *ends])]
    return Coded(found.codes, np.fromiter(levels, object, len(levels)))


def _hashed(chunks: list[_Chunk], n_rows: int) -> _Found | None:
    """Codes the chunks with the smallest hash table that holds their texts, if any does."""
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
        new_codes: AnyArray = np.empty(n_known, codes.dtype)
        new_codes[known[:, CODE]] = np.arange(n_known)
        codes = recoded(codes, new_codes)
    joined = np.empty(known[:, LENGTH].sum(), np.uint8)
    join_texts(known, joined)
    return _Found(codes, joined, known[:, LENGTH])


def _code(chunk: _Chunk, table: Ints, n_known: int, most: int, codes: Codes) -> int:
    return code_texts(*chunk[1:], table, n_known, most, codes[: chunk.length])


def _places_in_order(table: Ints) -> Ints:
    """Lists the filled places by their texts' first 16 bytes, which nearly sorts the levels."""
    places = np.flatnonzero(table[:, LENGTH] != EMPTY)
    return places[np.lexsort([table[places, word].view(">u8") for word in (TAIL, HEAD)])]
