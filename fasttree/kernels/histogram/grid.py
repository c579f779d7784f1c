"""Counts a numeric column whose range is not known beforehand, on a grid that can be coarsened.

A value's bin follows from the leading bits of its float. So each bin of a finer grid lies within
one bin of a coarser grid, and the histograms of a table's parts can be added up exactly.

Bins are held as *bounded stats*: a row of stats, followed by the least and the greatest value.
"""

import math
from typing import NamedTuple

import numpy as np

from fasttree.arrays import Floats, Floats2D, Int32s, Ints, Layout
from fasttree.kernels.core.cells import column_at, read_block, read_cell
from fasttree.kernels.core.stats import add_item
from fasttree.kernels.runtime.arrays import address_of, clear
from fasttree.kernels.runtime.decorators import inline, kernel
from fasttree.kernels.runtime.intrinsics import at, float_bits, float_from_bits, prefetch

ROWS, LEAST, GREATEST = -3, -2, -1  # These are the last fields of bounded stats.
N_EXPONENTS = 2048
LEAST_SPREAD = 2.0**-900

_FRACTION_BITS = 52
_MAGNITUDE = 2**63 - 1
_INFINITY = N_EXPONENTS - 1 << _FRACTION_BITS
_SAMPLED = 512
_WITHIN_SPREAD = 8  # The spread covers up to one value in this many.
_AHEAD = 96  # The bins do not fit in the cache, so each is asked for this many rows early.


class Grid(NamedTuple):
    """Bins that are even up to `spread` on either side of zero, and then as a logarithm is.

    Zero has a bin to itself. A grid is coarser than another if neither its spread nor its shift is
    less. Missing values go to bin `n_bins`.
    """

    spread: float  # It is a power of two.
    shift: int  # So many trailing bits are dropped.
    first: int  # This is the position of bin 0.
    n_bins: int


@inline
def position_of(value: float, spread: float, shift: int) -> int:
    """Returns how many bins lie between zero and a value, with the value's sign."""
    size, zero = abs(value), float_bits(spread) - (1 << _FRACTION_BITS)
    within = (size if size < spread else spread) * (2.0**_FRACTION_BITS / spread)
    key = float_bits(size if size > spread else spread) - (1 << _FRACTION_BITS) + int(within)
    steps = (key >> shift) - (zero >> shift) + 1
    return steps if value > 0.0 else -steps if value < 0.0 else 0


@inline
def _bin_of(value: float, grid: Grid) -> int:
    position = position_of(value, grid.spread, grid.shift)
    bin = min(max(position, grid.first), grid.first + grid.n_bins - 1) - grid.first
    return grid.n_bins if math.isnan(value) else bin


@inline
def add_cell(
    bins: Floats2D,
    bin: int,
    value: float,
    is_regression: bool,
    label: int,
    weight: float,
    deviation: float,
    fraction: float,
) -> None:
    """Adds a row to the bounded stats of a bin. A missing value leaves the bounds as they are."""
    stats, width = bins[at(bin)], bins.shape[1]
    add_item(stats, is_regression, label, weight, deviation)
    stats[at(width + ROWS)] += fraction
    least, greatest = stats[at(width + LEAST)], stats[at(width + GREATEST)]
    stats[at(width + LEAST)] = value if value < least else least
    stats[at(width + GREATEST)] = value if value > greatest else greatest


@kernel()
def measure_column(
    layout: Layout, n_rows: int, values: Floats, exponents: Ints, extent: Floats
) -> None:
    """Writes a spread that suits the only column, and its least and greatest finite value.

    `values` is a buffer for a block of rows, and `exponents` one of N_EXPONENTS.
    """
    column, least, greatest = column_at(layout, 0), _INFINITY, -_INFINITY
    for first in range(0, n_rows, len(values)):
        block = values[: n_rows - first]
        read_block(column, first, block)
        for i in range(len(block)):  # Unlike floats, integers are compared many at a time.
            size = float_bits(block[i]) & _MAGNITUDE
            key = size if float_bits(block[i]) >= 0 else -size
            least = min(least, key if size < _INFINITY else _INFINITY)
            greatest = max(greatest, key if size < _INFINITY else -_INFINITY)
    extent[1] = math.copysign(float_from_bits(abs(least)), least)
    extent[2] = math.copysign(float_from_bits(abs(greatest)), greatest)

    clear(exponents)
    n_sampled = 0
    for row in range(0, n_rows, n_rows // _SAMPLED + 1):
        value = read_cell(column, row)
        if 0.0 < abs(value) < math.inf:
            exponents[float_bits(abs(value)) >> _FRACTION_BITS] += 1
            n_sampled += 1
    # In a sparse column, the sample may have only zeros.
    exponent = max(max(abs(least), abs(greatest)) >> _FRACTION_BITS, 8) - 8
    if n_sampled or least > greatest:
        exponent, n_within = 0, 0
        while n_within * _WITHIN_SPREAD < n_sampled:
            n_within += exponents[exponent]
            exponent += 1
        exponent = max(exponent - 1, 0)
    extent[0] = max(float_from_bits(exponent << _FRACTION_BITS), LEAST_SPREAD)


@kernel()
def count_on_grid(
    layout: Layout,
    labels: Int32s,
    weights: Floats,
    deviations: Floats,
    grid: Grid,
    values: Floats,
    places: Int32s,
    bins: Floats2D,
) -> None:
    """Adds the rows of the only column to `bins`, but for those of weight 0.

    `weights` and `deviations` are empty if unused. `values` and `places` are buffers for a block of
    rows.
    """
    column, is_regression = column_at(layout, 0), len(deviations) > 0
    for first in range(0, len(labels), len(values)):
        block = values[: len(labels) - first]
        read_block(column, first, block)
        for i in range(len(block)):
            places[i] = np.int32(_bin_of(block[i], grid))
        for i in range(len(block)):
            ahead = int(places[at(min(i + _AHEAD, len(block) - 1))]) * bins.strides[0]
            prefetch(address_of(bins) + ahead)
            prefetch(address_of(bins) + ahead + bins.strides[0] - 1)
            row = at(first + i)
            weight = weights[row] if len(weights) else 1.0
            deviation = deviations[row] if is_regression else 0.0
            if weight > 0.0:
                add_cell(
                    bins, places[i], block[i], is_regression, labels[row], weight, deviation, 1.0
                )


@kernel()
def add_to_grid(others: Floats2D, grid: Grid, bins: Floats2D) -> None:
    """Adds the bins of a grid that is no coarser. The last of `others` has the missing values."""
    width = bins.shape[1]
    for other in range(len(others)):
        stats = others[other]
        if stats[width + ROWS] == 0.0:
            continue
        is_missing = other == len(others) - 1
        total = bins[grid.n_bins if is_missing else _bin_of(stats[width + LEAST], grid)]
        for k in range(width + LEAST):
            total[k] += stats[k]
        total[width + LEAST] = min(total[width + LEAST], stats[width + LEAST])
        total[width + GREATEST] = max(total[width + GREATEST], stats[width + GREATEST])
