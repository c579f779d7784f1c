"""Hashes whole rows, so that equal rows can be found without comparing their cells."""

from fasttree.arrays import Floats, Ints, Layout
from fasttree.kernels.core.cells import column_at, read_block
from fasttree.kernels.core.records import LOW
from fasttree.kernels.runtime.decorators import kernel
from fasttree.kernels.runtime.intrinsics import float_bits, multiply

_MIXER = 0x2545F4914F6CDD1D
_MISSING = 0x7FF8000000000000  # NaN has many bit patterns, and all must hash alike.


@kernel()
def hash_rows(layout: Layout, first_row: int, block: Floats, hashes: Ints) -> None:
    """Writes hashes of the rows from `first_row` on. `hashes` must be 0; `block` is a buffer."""
    for start in range(0, len(hashes), len(block)):
        part = hashes[start : start + len(block)]
        values = block[: len(part)]
        for j in range(len(layout)):
            read_block(column_at(layout, j), first_row + start, values)
            for i in range(len(part)):
                bits = float_bits(values[i] + 0.0) if values[i] == values[i] else _MISSING
                mixed = multiply(part[i] ^ bits ^ (bits >> 32 & LOW), _MIXER)
                part[i] = mixed ^ (mixed >> 32 & LOW)
