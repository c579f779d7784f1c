"""Finds the text in an array of Python objects, where it lies."""

from fasttree.kernels.arrays import address_of
from fasttree.kernels.intrinsics import prefetch, read_int64, utf8_of
from fasttree.kernels.jit import Array, kernel

_TYPE_FIELD = object.__basicsize__ - 8  # the last of the fields that every object starts with
_AHEAD = 16  # cells between asking for an object and using it


@kernel(lambda call: len(call.pairs), holds_gil=True)
def locate_texts(cells: int, stride: int, text_type: int, pairs: Array, others: Array) -> None:
    """Writes the address and length of each str's UTF-8, which lasts as long as the str.

    `cells` and `text_type` are addresses. Any other cell is marked in `others`.
    """
    for i in range(len(pairs)):
        prefetch(read_int64(cells + stride * min(i + _AHEAD, len(pairs) - 1)))
        cell, address = read_int64(cells + stride * i), 0
        if cell != 0 and read_int64(cell + _TYPE_FIELD) == text_type:
            address = utf8_of(cell, int(address_of(pairs)) + 16 * i + 8)
        pairs[i, 0], others[i] = address, address == 0
