"""Finds the address and length of each text in an array of Python objects."""

from fasttree.arrays import Bytes, Ints2D
from fasttree.kernels.runtime.arrays import address_of
from fasttree.kernels.runtime.decorators import kernel
from fasttree.kernels.runtime.intrinsics import prefetch, read_int64, utf8_of

# These are the kinds of cell. SAME_OTHER is the same object as the last cell that was not text.
# Missing values are mostly one object, so the caller need look at it only once.
TEXT, OTHER, SAME_OTHER = range(3)
_AHEAD = 16  # An object is prefetched this many cells before it is read.


@kernel(holds_gil=True)
def locate_texts(
    cells: int, stride: int, text_type: int, type_offset: int, pairs: Ints2D, kinds: Bytes
) -> None:
    """Writes each cell's kind to `kinds`, and the address and length of its UTF-8 to `pairs`.

    A cell that is not text repeats the pair before it. `cells` and `text_type` are addresses. A str
    that is not ASCII makes its UTF-8 when first asked and keeps it, as for pandas and pyarrow.
    """
    address, length, last_other = address_of(pairs), 0, -1
    for i in range(len(pairs)):
        prefetch(read_int64(cells + stride * min(i + _AHEAD, len(pairs) - 1)))
        cell, found = read_int64(cells + stride * i), 0
        if cell != 0 and read_int64(cell + type_offset) == text_type:
            found = utf8_of(cell, int(address_of(pairs)) + 16 * i + 8)
        if found:
            address, length, kinds[i] = found, pairs[i, 1], TEXT
        else:
            kinds[i], last_other = SAME_OTHER if cell == last_other else OTHER, cell
        pairs[i, 0], pairs[i, 1] = address, length
