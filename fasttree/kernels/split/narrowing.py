"""Bounds a column's opened items once more, on a fine grid, so that few of them need sorting.

The flatter the gain is around the best threshold, the more bins are opened. Counting their rows
again is several times cheaper than sorting them, most of all where they do not fit in the cache.
"""

import math

from fasttree.kernels.core.criteria import NO_GAIN, NodeContext
from fasttree.kernels.core.records import SplitParams
from fasttree.kernels.core.stats import add_item
from fasttree.kernels.histogram.binning import grid_cell
from fasttree.kernels.runtime.arrays import add, clear
from fasttree.kernels.runtime.decorators import helper, inline
from fasttree.kernels.runtime.intrinsics import at
from fasttree.kernels.split.bounds import bound_bins, floor_under
from fasttree.kernels.split.candidates import CandidateBins, append_lump, is_promising


@inline
def grid_size(n_items: int, n_stats: int) -> int:
    """Returns the number of grid bins. Many classes get fewer, as each costs more to bound."""
    return max(int(min(12.0 * math.sqrt(n_items), 16384.0)) // n_stats, 1)


@helper
def narrow(
    n: int, params: SplitParams, context: NodeContext, floor: float, candidates: CandidateBins
) -> int:
    """Lumps those of n items that lie far from the best threshold, and returns how many are left.

    The best threshold stays the same, if its gain reaches `floor`.
    """
    if n < candidates.fewest_narrowed:
        return n
    n_bins = grid_size(n, candidates.grid.shape[1])
    histogram, items, values = candidates.grid[: n_bins + 1], candidates.items, candidates.values
    bounds, bin_values = candidates.grid_bounds, candidates.grid_values
    if not _place_on_grid(n, n_bins, candidates):
        return n
    for b in range(n_bins + 1):
        clear(histogram[b])
    for i in range(n):
        b = at(candidates.entries[i])
        label, weight, deviation = items.labels[i], items.weights[i], items.deviations[i]
        add_item(histogram[b], context.is_regression, label, weight, deviation)
        histogram[b, at(histogram.shape[1] - 1)] += items.sizes[i]
        bin_values[b] = values[i]
    best = bound_bins(histogram, params, context, floor, candidates.sides, bounds)
    floor, bounds[n_bins] = max(floor, floor_under(context, best)), NO_GAIN

    n_left = 0
    for i in range(n):
        if is_promising(bounds[at(candidates.entries[i])], floor):
            items.labels[n_left], items.weights[n_left] = items.labels[i], items.weights[i]
            items.sizes[n_left], items.deviations[n_left] = items.sizes[i], items.deviations[i]
            values[n_left] = values[i]
            n_left += 1
    lump, lump_value = candidates.lump, 0.0
    clear(lump)
    for b in range(n_bins):
        if histogram[b, histogram.shape[1] - 1] <= 0.0:
            continue
        if is_promising(bounds[b], floor):
            n_left = append_lump(lump, context, lump_value, items, values, n_left)
            clear(lump)
        else:
            add(lump, histogram[b])
            lump_value = bin_values[b]
    n_left = append_lump(lump, context, lump_value, items, values, n_left)
    return append_lump(histogram[n_bins], context, math.nan, items, values, n_left)


@inline
def _place_on_grid(n: int, n_bins: int, candidates: CandidateBins) -> bool:
    """Writes each item's grid bin to `candidates.entries`, or returns False if there is no range.

    The range is a sample's, which passes over the far-off lumps at the head of the list.
    """
    values, low, high, step = candidates.values, math.inf, -math.inf, n // n_bins + 1
    for i in range(step, n, step):
        if math.isfinite(values[i]):
            low, high = min(low, values[i]), max(high, values[i])
    if not 0.0 < high - low < math.inf:
        return False
    scale = min(n_bins / (high - low), 1e300)
    for i in range(n):
        cell = grid_cell(values[i], low, scale, n_bins)
        candidates.entries[i] = n_bins if math.isnan(values[i]) else cell
    return True
