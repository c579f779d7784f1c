"""Codes an Arrow column of text, which is also how pandas holds text."""

import ctypes
from typing import Any

import numpy as np

from fasttree.data.arrays import object_array
from fasttree.data.values import Coded
from fasttree.kernels.text import ADDRESS, CODE, EMPTY, FULL, LENGTH, N_FIELDS, code_texts
from fasttree.tuning import TUNING

_MASKS = ((np.arange(16) < np.arange(17)[:, None]) * 255).astype(np.uint8).view(np.int64)
_PLACES_PER_TEXT = 16  # so that few texts collide


def code_text(column: Any) -> Coded | None:
    """None if the column is short, or has too many different values: Arrow's own way is as good."""
    import pyarrow as pa

    if len(column) < TUNING.hashed_rows:
        return None
    chunks = [chunk for chunk in getattr(column, "chunks", [column]) if len(chunk)]
    offset_bytes = 8 if pa.types.is_large_string(column.type) else 4
    for dtype, most in ((np.uint8, 255), (np.uint16, 2**14 - 1)):
        table = np.full(
            (_PLACES_PER_TEXT * (most + 1) // (1 if most == 255 else 4), N_FIELDS), EMPTY
        )
        codes, start, n_known = np.empty(len(column), dtype), 0, 0
        for chunk in chunks:
            _, offsets, data = chunk.buffers()
            own, start = codes[start : start + len(chunk)], start + len(chunk)
            address, size = (data.address, data.size) if data is not None else (0, 0)
            first = offsets.address + chunk.offset * offset_bytes
            n_known = code_texts(
                first, offset_bytes, address, size, _MASKS, table, n_known, most, own
            )
            if n_known < 0:
                break
        if n_known != FULL:
            break
    if n_known < 0:
        return None
    known = table[table[:, LENGTH] != EMPTY]
    known = known[np.argsort(known[:, CODE])]
    # Whatever lies under a null has been coded too. It is a level that does not occur.
    places = known[:, [ADDRESS, LENGTH]].tolist()
    levels = [
        ctypes.string_at(*place).decode(errors="surrogateescape") if place[1] else ""
        for place in places
    ]
    if column.null_count:
        np.putmask(codes, np.asarray(column.is_null()), 256**codes.itemsize - 1)
    return Coded(codes, object_array(levels))
