"""Codes a column of text where it lies, above all in Arrow, as pandas and polars hold it.

A function here returns None if the column is short, or has too many different values: the
library's own way is then as good.
"""

import ctypes
from typing import Any, NamedTuple

import numpy as np

from fasttree.data.arrow_views import views_of
from fasttree.data.values import Coded
from fasttree.kernels.jit import Array
from fasttree.kernels.text import (
    ADDRESS,
    CODE,
    EMPTY,
    FULL,
    LENGTH,
    N_FIELDS,
    PAIR,
    VIEW,
    code_texts,
)
from fasttree.tuning import TUNING

_FIRST_ROWS = 16_384
_PLACES_PER_TEXT = 16  # so that few texts collide


class _Chunk(NamedTuple):
    """A length, and the first arguments of code_texts."""

    length: int
    listing: int
    form: int
    data: int
    data_bytes: int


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
    gaps = column.is_null().to_numpy() if column.has_nulls() else None
    # The view under a null need not lead anywhere.
    with views_of(column if gaps is None else column.fill_null("")) as views:
        chunks = [_Chunk(length, first, VIEW, buffers, 0) for length, first, buffers in views]
        return _coded(chunks, len(column), gaps)


def code_located_text(pairs: Array, gaps: Array | None) -> Coded | None:
    """From the address and length of each text."""
    return _coded([_Chunk(len(pairs), pairs.ctypes.data, PAIR, 0, 0)], len(pairs), gaps)


def _coded(chunks: list[_Chunk], n_rows: int, gaps: Array | None) -> Coded | None:
    if not 0 < n_rows == sum(chunk.length for chunk in chunks):
        return None
    for dtype, most in ((np.uint8, 255), (np.uint16, 2**14 - 1)):
        table = np.full(
            (_PLACES_PER_TEXT * (most + 1) // (1 if most == 255 else 4), N_FIELDS), EMPTY
        )
        codes, start = np.empty(n_rows, dtype), 0
        # Levels that the first rows show get their codes in order, which spares recoding.
        n_known = _code(chunks[0], table, 0, most, codes[:_FIRST_ROWS])
        places, levels = _known(table)
        table[places[sorted(range(len(levels)), key=levels.__getitem__)], CODE] = range(len(levels))
        for chunk in chunks:
            if n_known >= 0:
                n_known, start = (
                    _code(chunk, table, n_known, most, codes[start:]),
                    start + chunk.length,
                )
        if n_known != FULL:
            break
    if n_known < 0:
        return None
    if gaps is not None:
        np.putmask(codes, gaps, 256**codes.itemsize - 1)
    return Coded(codes, np.array(_known(table)[1], object))


def _code(chunk: _Chunk, table: Array, n_known: int, most: int, codes: Array) -> int:
    return code_texts(*chunk[1:], table, n_known, most, codes[: chunk.length])


def _known(table: Array) -> tuple[Array, list[str]]:
    """The places and their texts, by code. What lies under a null is an unused level."""
    places = np.flatnonzero(table[:, LENGTH] != EMPTY)
    places = places[np.argsort(table[places, CODE])]
    return places, [
        ctypes.string_at(address, length).decode(errors="surrogateescape") if length else ""
        for address, length in table[places][:, [ADDRESS, LENGTH]].tolist()
    ]
