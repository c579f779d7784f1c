"""Counts the distinct values of a numeric column, which the scan needs to judge chance."""

import math

from fasttree.arrays import Floats, Floats2D, Ints, Ints2D, Layout
from fasttree.kernels.core.cells import column_at, read_cell
from fasttree.kernels.core.records import LOW
from fasttree.kernels.core.sorting import ORDER, sort_entries
from fasttree.kernels.runtime.arrays import clear, copy
from fasttree.kernels.runtime.decorators import kernel
from fasttree.kernels.runtime.intrinsics import at, float_bits, multiply

MOST_VALUES = 512  # A column with more is treated as continuous.
VALUES, COUNTS, _SPARE = range(3)  # These are the rows of a tally.
# Two thresholds this far apart in log odds count as one and a half. This was fitted to shuffles.
HALF_APART = 0.28
_PLACE_BITS, _MIXER = 11, 0x2545F4914F6CDD1D


@kernel()
def tally_values(
    layout: Layout,
    j: int,
    n_rows: int,
    weights: Floats,
    are_counts: bool,
    keys: Ints2D,
    entries: Ints,
    tally: Floats2D,
) -> int:
    """Writes the sorted values in the rows with weight, and their counts. Returns their number.

    It stops as soon as that is over MOST_VALUES. `keys` and `entries` are as in `sort_entries`.
    """
    column = column_at(layout, j)
    places = keys[ORDER][: 1 << _PLACE_BITS]
    values = tally[VALUES]
    n = 0
    clear(places)
    for row in range(n_rows):
        value = read_cell(column, row) + 0.0
        if math.isnan(value) or (len(weights) and weights[row] == 0.0):
            continue
        bits = float_bits(value)
        place = multiply(bits ^ bits >> 32, _MIXER) >> 64 - _PLACE_BITS & len(places) - 1
        while places[at(place)] and values[at(places[at(place)] - 1)] != value:
            place = place + 1 & len(places) - 1
        if places[at(place)] == 0:
            if n == MOST_VALUES:
                return n + 1
            values[n], tally[COUNTS, n], places[at(place)], n = value, 0.0, n + 1, n + 1
        tally[COUNTS, at(places[at(place)] - 1)] += weights[row] if are_counts else 1.0
    sort_entries(values[:n], True, keys, entries[:n])
    for kind in (VALUES, COUNTS):
        copy(tally[_SPARE], tally[kind][:n])
        for i in range(n):
            tally[kind, i] = tally[_SPARE, entries[i] & LOW]
    return n


@kernel()
def independent_thresholds(counts: Floats, result: Floats) -> None:
    """Writes to result[0] how many independent thresholds those between these values are worth.

    Near ones nearly agree. It is 0 if there is no choice, and NaN if there are too many values.
    """
    if not 2 < len(counts) <= MOST_VALUES:
        result[0] = 0.0 if len(counts) <= 2 else math.nan
        return
    total, below, result[0] = 0.0, counts[0], 1.0
    for count in counts:
        total += count
    for count in counts[1:-1]:
        apart = math.log((below + count) * (total - below) / (below * (total - below - count)))
        result[0] += apart / (apart + HALF_APART)
        below += count
