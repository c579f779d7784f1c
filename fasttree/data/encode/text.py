"""Codes a column of text by reading the buffers of Arrow, polars or NumPy directly.

Each function returns None where the library's way is as fast: for a short column, or for one with
very many distinct values.
"""

from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fasttree.arrays import AnyArray, Bytes, Codes, Ints, Mask
from fasttree.data.encode.arrow_views import views_of
from fasttree.data.encode.categories import code_type, recoded
from fasttree.data.values import Coded
from fasttree.kernels.encode.text import (
    CODE,
    DAMAGED,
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
_ROOM_FOR_NEW_TEXTS, _MANY_TEXTS = 64, 100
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


class Vocabulary:
    """Texts that have their codes already, such as the levels of a fitted tree."""

    def __init__(self, levels: AnyArray) -> None:
        self.levels = levels

    @cached_property
    def hashed(self) -> tuple[Ints, Bytes]:
        """A hash table of the texts, and the bytes that it points to."""
        encoded = [level.encode("utf-8", "surrogatepass") for level in self.levels.tolist()]
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        joined = np.frombuffer(b"".join(encoded) + bytes(16), np.uint8)
        pairs = np.column_stack([joined.ctypes.data + lengths.cumsum() - lengths, lengths])
        # A table of few texts is kept nearly empty, so that each is found at the first probe.
        n_places = 2 ** max(4 * len(encoded), min(32 * len(encoded), 2**12), 2**9).bit_length()
        table, codes = np.full((n_places, N_FIELDS), EMPTY), np.empty(len(encoded), np.uint32)
        _code(_located(pairs), table, 0, len(pairs), codes)
        return table, joined


def code_text(column: Any, vocabulary: Vocabulary | None = None) -> Coded | None:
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
    missing = np.asarray(column.is_null()) if column.null_count else None
    return _coded(chunks, len(column), missing, vocabulary)


def code_polars_text(column: Any, vocabulary: Vocabulary | None) -> Coded | None:
    if len(column) < TUNING.hashed_rows:
        return None
    missing = column.is_null().to_numpy() if column.has_nulls() else None
    # Nulls are filled, because the view of a null may point anywhere.
    with views_of(column if missing is None else column.fill_null("")) as views:
        chunks = [_Chunk(length, first, VIEW, buffers, 0) for length, first, buffers in views]
        return _coded(chunks, len(column), missing, vocabulary)


def code_located_text(
    pairs: Ints, missing: Mask | None, vocabulary: Vocabulary | None
) -> Coded | None:
    """Codes texts that are given as rows of (address, length)."""
    return _coded([_located(pairs)], len(pairs), missing, vocabulary)


def _located(pairs: Ints) -> _Chunk:
    return _Chunk(len(pairs), pairs.ctypes.data, PAIR, 0, 0)


def code_padded_text(column: AnyArray) -> Coded | None:
    """Codes a NumPy array of fixed-width str or bytes."""
    if len(column) < TUNING.hashed_rows or column.itemsize == 0:
        return None
    pairs = np.full((len(column), 2), column.itemsize)
    pairs[:, 0] = column.ctypes.data + column.strides[0] * np.arange(len(column))
    if (found := _hashed([_located(pairs)], len(column))) is None:
        return None
    return Coded(found.codes, found.joined.view(column.dtype))


def _coded(
    chunks: list[_Chunk], n_rows: int, missing: Mask | None, vocabulary: Vocabulary | None
) -> Coded | None:
    """Codes the chunks as UTF-8. The text stored under a null may become an unused level."""
    found = _extended(chunks, n_rows, vocabulary) if vocabulary else None
    known = vocabulary.levels if vocabulary and found else None
    if (found := found or _hashed(chunks, n_rows)) is None:
        return None
    if missing is not None:
        np.putmask(found.codes, missing, 256**found.codes.itemsize - 1)
    levels = _decoded(found.joined, found.lengths.cumsum())
    texts = np.fromiter(levels, object, len(levels))
    if known is None:
        return Coded(found.codes, texts)
    texts = np.concatenate([known, texts]) if levels else known
    return Coded(found.codes, texts, n_known=len(known))


def _decoded(joined: Bytes, ends: Ints) -> list[str]:
    if len(ends) > _MANY_TEXTS and joined.all():  # Splitting one text beats decoding each.
        parted = np.insert(joined, ends[:-1], 0).tobytes()
        return parted.decode("utf-8", "surrogateescape").split("\0")
    content, pairs = joined.tobytes(), pairwise([0, *ends.tolist()])
    return [content[start:stop].decode("utf-8", "surrogateescape") for start, stop in pairs]


def _extended(chunks: list[_Chunk], n_rows: int, vocabulary: Vocabulary) -> _Found | None:
    """Codes the chunks by the vocabulary, and finds only the texts that it lacks, if they fit."""
    hashed, n_known = vocabulary.hashed, len(vocabulary.levels)
    table = hashed[0].copy()
    codes = np.empty(n_rows, code_type(n_known + _ROOM_FOR_NEW_TEXTS))
    most = min(len(table) // 2, 256**codes.itemsize - 1)
    n_found = _code_all(chunks, table, n_known, most, codes)
    if n_found < 0:
        return None
    new = table[table[:, CODE] >= n_known] if n_found > n_known else table[:0]
    return _found(codes, new[new[:, CODE].argsort()])


def _hashed(chunks: list[_Chunk], n_rows: int) -> _Found | None:
    """Codes the chunks with the smallest hash table that holds their texts, if any does."""
    if not chunks:
        return None
    for most, n_places in _TABLES:
        table, codes = np.full((n_places, N_FIELDS), EMPTY), np.empty(n_rows, code_type(most + 1))
        # Levels that the first rows show get their codes in order, which spares recoding.
        n_first = n_known = _code(chunks[0], table, 0, most, codes[: min(_FIRST_ROWS, n_rows // 8)])
        if n_first >= 0:
            places = _places_in_order(table)
            table[places, CODE] = np.arange(n_first)
            n_known = _code_all(chunks, table, n_first, most, codes)
        if n_known != FULL:
            break
    if n_known < 0:
        return None
    known = table[places if n_known == n_first else _places_in_order(table)]
    if n_known > n_first and (np.diff(known[:, CODE]) < 0).any():
        new_codes: AnyArray = np.empty(n_known, codes.dtype)
        new_codes[known[:, CODE]] = np.arange(n_known)
        codes = recoded(codes, new_codes)
    return _found(codes, known)


def _found(codes: Codes, places: Ints) -> _Found:
    joined = np.empty(places[:, LENGTH].sum(), np.uint8)
    join_texts(places, joined)
    return _Found(codes, joined, places[:, LENGTH])


def _code_all(chunks: list[_Chunk], table: Ints, n_known: int, most: int, codes: Codes) -> int:
    if sum(chunk.length for chunk in chunks) != len(codes):
        return DAMAGED
    start = 0
    for chunk in chunks:
        if n_known >= 0:
            n_known, start = _code(chunk, table, n_known, most, codes[start:]), start + chunk.length
    return n_known


def _code(chunk: _Chunk, table: Ints, n_known: int, most: int, codes: Codes) -> int:
    return code_texts(*chunk[1:], table, n_known, most, codes[: chunk.length])


def _places_in_order(table: Ints) -> Ints:
    """Lists the filled places by their texts' first 16 bytes, which nearly sorts the levels."""
    places = np.flatnonzero(table[:, LENGTH] != EMPTY)
    return places[np.lexsort([table[places, word].view(">u8") for word in (TAIL, HEAD)])]
