"""Codes an Arrow column of text, which is also how pandas holds text."""

import ctypes
from typing import Any

import numpy as np

from fasttree.data.values import Coded
from fasttree.kernels.jit import Array
from fasttree.kernels.text import ADDRESS, CODE, EMPTY, FULL, LENGTH, N_FIELDS, code_texts
from fasttree.tuning import TUNING

_MASKS = ((np.arange(16) < np.arange(17)[:, None]) * 255).astype(np.uint8).view(np.int64)
_FIRST_ROWS = 16_384
_PLACES_PER_TEXT = 16  # so that few texts collide


def code_text(column: Any) -> Coded | None:
    """None if the column is short, or has too many different values: Arrow's own way is as good."""
    if len(column) < TUNING.hashed_rows:
        return None
    chunks = [chunk for chunk in getattr(column, "chunks", [column]) if len(chunk)]
    for dtype, most in ((np.uint8, 255), (np.uint16, 2**14 - 1)):
        table = np.full(
            (_PLACES_PER_TEXT * (most + 1) // (1 if most == 255 else 4), N_FIELDS), EMPTY
        )
        codes, start = np.empty(len(column), dtype), 0
        # Levels that the first rows show get their codes in order, which spares recoding.
        n_known = _code(chunks[0][:_FIRST_ROWS], table, 0, most, codes)
        places, levels = _known(table)
        table[places[sorted(range(len(levels)), key=levels.__getitem__)], CODE] = range(len(levels))
        for chunk in chunks:
            if n_known >= 0:
                n_known, start = (
                    _code(chunk, table, n_known, most, codes[start:]),
                    start + len(chunk),
                )
        if n_known != FULL:
            break
    if n_known < 0:
        return None
    if column.null_count:
        np.putmask(codes, np.asarray(column.is_null()), 256**codes.itemsize - 1)
    return Coded(codes, np.array(_known(table)[1], object))


def _code(chunk: Any, table: Array, n_known: int, most: int, codes: Array) -> int:
    import pyarrow as pa

    _, offsets, data = chunk.buffers()
    width = 8 if pa.types.is_large_string(chunk.type) else 4
    address, size = (data.address, data.size) if data is not None else (0, 0)
    first = offsets.address + chunk.offset * width
    return code_texts(
        first, width, address, size, _MASKS, table, n_known, most, codes[: len(chunk)]
    )


def _known(table: Array) -> tuple[Array, list[str]]:
    """The places and their texts, by code. What lies under a null is an unused level."""
    places = np.flatnonzero(table[:, LENGTH] != EMPTY)
    places = places[np.argsort(table[places, CODE])]
    return places, [
        ctypes.string_at(address, length).decode(errors="surrogateescape") if length else ""
        for address, length in table[places][:, [ADDRESS, LENGTH]].tolist()
    ]
