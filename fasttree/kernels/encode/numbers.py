"""Converts integers to floats."""

from typing import Annotated

import numpy as np

from fasttree.arrays import Ints, Records
from fasttree.kernels.runtime.decorators import kernel

_EXACT = 2**24


@kernel()
def to_float32(integers: Ints, floats: Annotated[Records, np.float32]) -> bool:
    """Converts in one pass, and tells whether float32 holds every number of their size."""
    bits = 0
    for i in range(len(integers)):
        bits |= integers[i] + _EXACT
        floats[i] = np.int32(integers[i])
    return bool(0 <= bits < 2 * _EXACT)
