"""Finds the text in an array of Python objects, where it lies."""

from fasttree.arrays import Array
from fasttree.kernels.runtime.arrays import address_of
from fasttree.kernels.runtime.intrinsics import prefetch, read_int64, utf8_of
from fasttree.kernels.runtime.jit import kernel

# The kinds of cell. Gaps are mostly one and the same object, which need be looked at only once.
TEXT, OTHER, SAME_OTHER = range(3)
_TYPE_FIELD = object.__basicsize__ - 8  # the last of the fields that every object starts with
_AHEAD = 16  # cells between asking for an object and using it


@kernel(lambda call: len(call.pairs), holds_gil=True)
def locate_texts(cells: int, stride: int, text_type: int, pairs: Array, kinds: Array) -> None:
    """Writes each cell's kind, and the address and length of its UTF-8 or of the text before it.

    `cells` and `text_type` are addresses. A str that is not ASCII makes its UTF-8 when first asked,
    and keeps it for life, as it does for pandas and pyarrow.
    """
    address, length, last_other = address_of(pairs), 0, -1
    for i in range(len(pairs)):
        prefetch(read_int64(cells + stride * min(i + _AHEAD, len(pairs) - 1)))
        cell, found = read_int64(cells + stride * i), 0
        if cell != 0 and read_int64(cell + _TYPE_FIELD) == text_type:
            found = utf8_of(cell, int(address_of(pairs)) + 16 * i + 8)
        if found:
            address, length, kinds[i] = found, pairs[i, 1], TEXT
        else:
            kinds[i], last_other = SAME_OTHER if cell == last_other else OTHER, cell
        pairs[i, 0], pairs[i, 1] = address, length
