"""Bounds a column's opened items once more, on a fine grid, so that few of them need sorting.

The flatter the gain is around the best cut, the more bins are opened. Counting their rows again
is several times cheaper than sorting them, most of all where they do not fit in the cache.
"""

import math

from fasttree.kernels.arrays import add, clear
from fasttree.kernels.bounds import bound_bins, floor_under
from fasttree.kernels.impurity import NO_GAIN, Focus, add_item
from fasttree.kernels.intrinsics import at
from fasttree.kernels.jit import helper, inline
from fasttree.kernels.opening import Opened, append_lump, is_promising
from fasttree.kernels.records import Rules


@inline
def grid_size(n_items: int, n_stats: int) -> int:
    """Bins for that many items: fewer with many classes, as each then costs more to bound."""
    return max(int(min(12.0 * math.sqrt(n_items), 16384.0)) // n_stats, 1)


@helper
def narrow(n: int, rules: Rules, focus: Focus, floor: float, opened: Opened) -> int:
    """Lumps those of n items that lie far from the best cut, and returns how many are left.

    The best cut stays the same, if its gain reaches `floor`.
    """
    if n < opened.fewest_narrowed:
        return n
    n_bins = grid_size(n, opened.grid.shape[1])
    table, items, values = opened.grid[: n_bins + 1], opened.items, opened.values
    bounds, samples = opened.grid_bounds, opened.grid_samples
    if not _place_on_grid(n, n_bins, opened):
        return n
    for b in range(n_bins + 1):
        clear(table[b])
    for i in range(n):
        b = at(opened.entries[i])
        add_item(table[b], focus.criterion, items.labels[i], items.weights[i], items.deviations[i])
        table[b, at(table.shape[1] - 1)] += items.sizes[i]
        samples[b] = values[i]
    best = bound_bins(table, rules, focus, floor, opened.sides, bounds)
    floor, bounds[n_bins] = max(floor, floor_under(focus, best)), NO_GAIN

    n_left = 0
    for i in range(n):
        if is_promising(bounds[at(opened.entries[i])], floor):
            items.labels[n_left], items.weights[n_left] = items.labels[i], items.weights[i]
            items.sizes[n_left], items.deviations[n_left] = items.sizes[i], items.deviations[i]
            values[n_left] = values[i]
            n_left += 1
    lump, lump_value = opened.lump, 0.0
    clear(lump)
    for b in range(n_bins):
        if table[b, table.shape[1] - 1] <= 0.0:
            continue
        if is_promising(bounds[b], floor):
            n_left = append_lump(lump, focus, lump_value, items, values, n_left)
            clear(lump)
        else:
            add(lump, table[b])
            lump_value = samples[b]
    n_left = append_lump(lump, focus, lump_value, items, values, n_left)
    return append_lump(table[n_bins], focus, math.nan, items, values, n_left)


@inline
def _place_on_grid(n: int, n_bins: int, opened: Opened) -> bool:
    """Writes each item's bin to opened.entries. Gaps come last. False if there is no range.

    The range is a sample's, which passes over the far-off lumps at the head of the list.
    """
    values, low, high, step = opened.values, math.inf, -math.inf, n // n_bins + 1
    for i in range(step, n, step):
        if math.isfinite(values[i]):
            low, high = min(low, values[i]), max(high, values[i])
    if not 0.0 < high - low < math.inf:
        return False
    scale = min(n_bins / (high - low), 1e300)
    for i in range(n):
        if math.isnan(values[i]):
            opened.entries[i] = n_bins
        else:
            opened.entries[i] = min(int((min(max(values[i], low), high) - low) * scale), n_bins - 1)
    return True
