"""Estimates a column's mutual information with the target. docs/information.md has the method.

A *resolution* is a number of bits for the column's quantile bins, and one for a numeric target's.
Gains are in nats, summed over the rows.
"""

import math
from typing import NamedTuple

from fasttree.arrays import Floats, Floats2D, Floats3D, Ints
from fasttree.kernels.histogram.quantiles import QuantileBins
from fasttree.kernels.runtime.arrays import add, clear, copy
from fasttree.kernels.runtime.decorators import helper, inline, kernel
from fasttree.kernels.runtime.intrinsics import at
from fasttree.kernels.scores.chance import by_chance
from fasttree.kernels.scores.formulas import MISSING, NOISE, ColumnCounts

MOST_BITS = 8
_NET, _CHANCE = range(2)
_ROWS_PER_TESTED_CELL = (
    4  # Finer tables of a numeric target are tried only for a column that matters.
)
_TIE = 1e-7


class Shuffles(NamedTuple):
    """What chance depends on. Row r of each array is for the classes merged 2 ** r at a time."""

    class_sizes: Floats2D  # They are sorted, and a row ends with zeros where it has fewer.
    n_classes: Ints
    remembered: Floats3D  # See `by_chance`. Each thread needs its own.
    n_rows: float  # With weights, this is the effective number.
    rows_per_weight: float
    logs: Floats  # It lists x log x, if all weights are 1.
    are_even: bool  # Each row is one effective row, so that filled cells can be compared.
    scales: bool  # The rows with a missing value are no branch.


class Resolutions(NamedTuple):
    """The buffers for trying every resolution of a column."""

    found: Floats3D  # [_NET or _CHANCE, bits of the column, merges of the classes]
    tables: Floats3D  # These are two copies of the classes' weights, which are merged in place.
    levels: Ints
    totals: Floats


@inline
def x_log_x(weight: float, shuffles: Shuffles) -> float:
    if weight < len(shuffles.logs):
        return shuffles.logs[at(int(weight))]
    n_rows = weight * shuffles.rows_per_weight
    return n_rows * math.log(n_rows) if n_rows > 0.0 else 0.0


@inline
def cost_of(weights: Floats, shuffles: Shuffles) -> tuple[float, float, int]:
    """Returns the entropy times the rows, the total weight, and the number of classes present."""
    cost, total, n_filled = 0.0, 0.0, 0
    for weight in weights:
        cost, total, n_filled = (
            cost - x_log_x(weight, shuffles),
            total + weight,
            n_filled + (weight > 0),
        )
    return cost + x_log_x(total, shuffles), total, n_filled


Sums = tuple[float, float, float, float]  # cost, gain by chance, filled cells, and those by chance


@inline
def with_branch(sums: Sums, weights: Floats, size: float, shuffles: Shuffles, r: int) -> Sums:
    """Adds a branch. `size` is its effective number of rows, or 0 if that follows its weight."""
    cost, weight, n_filled = cost_of(weights, shuffles)
    if n_filled == 0:
        return sums
    n_rows, sizes = weight * shuffles.rows_per_weight, shuffles.class_sizes[r]
    shortfall, n_expected = by_chance(
        size or n_rows, sizes[: shuffles.n_classes[r]], shuffles.remembered[r]
    )
    return sums[0] + cost, sums[1] + n_rows * shortfall, sums[2] + n_filled, sums[3] + n_expected


@inline
def net_gain(sums: Sums, totals: Floats, shuffles: Shuffles, r: int) -> tuple[float, float]:
    """Returns the gain net of chance, and that chance.

    Chance inflates a gain through the cells that have rows. A telling column fills fewer of them
    than a shuffled one, so it is charged less.
    """
    whole = with_branch((0.0, 0.0, 0.0, 0.0), totals, 0.0, shuffles, r)
    chance = max(sums[1] - whole[1], 0.0) * (
        sums[2] / max(sums[3], 1.0) if shuffles.are_even else 1.0
    )
    net = whole[0] - sums[0] - chance
    rounding = 10 * NOISE * shuffles.n_rows * math.log(shuffles.n_rows + 1.0)
    return (net if abs(net) > rounding else 0.0), chance


@inline
def _stands_out(net: float, chance: float) -> bool:
    """Noise passes about once in 200 tries. Twice its gain is about chi-squared."""
    return net > 0.1 * chance + math.sqrt(3.0 * max(2.0 * chance, 1.0)) + 1.5


@helper
def _best_estimate(found: Floats3D, n_levels: int, n_merges: int) -> float:
    """Picks a resolution, and adds what finer bins would show, as far as some finer ones do."""
    best, most, level, r = -math.inf, -math.inf, 0, 0
    for i in range(n_levels):
        for k in range(n_merges - 1, -1, -1):
            net, chance = found[_NET, i, k], found[_CHANCE, i, k]
            # The more of a gain is chance, the less surely is that known.
            merit, most = net - chance / 2 - math.sqrt(max(chance, 0.5)), max(most, net)
            if merit > best + _TIE:
                best, level, r = merit, i, k
    net, coarser = found[_NET, level, r], found[_NET, max(level - 1, 0), min(r + 1, n_merges - 1)]
    # What smooth shapes lose to bins falls as the square of their width.
    return min(net + max(net - coarser, 0.0) / 3, most)


@helper
def estimate_binned(
    bins: QuantileBins, shuffles: Shuffles, work: Resolutions
) -> tuple[float, bool]:
    """Returns the information of a row, and whether some resolution stands out from chance."""
    n_merges = len(shuffles.n_classes)
    most_cells = shuffles.n_rows / _ROWS_PER_TESTED_CELL if n_merges > 1 else math.inf
    if not _try_resolutions(bins, most_cells, shuffles, work):
        return work.found[_NET, 0, n_merges - 1] / shuffles.n_rows, False
    if n_merges > 1:
        _try_resolutions(bins, math.inf, shuffles, work)
    return _best_estimate(work.found, bins.n_bits, n_merges) / shuffles.n_rows, True


@helper
def _try_resolutions(
    bins: QuantileBins, most_cells: float, shuffles: Shuffles, work: Resolutions
) -> bool:
    n_bins, width, stands_out = bins.n_bins[0], bins.classes.shape[1], False
    n_merges, classes, table = len(shuffles.n_classes), bins.classes, work.tables[0]
    for r in range(n_merges):
        if r:
            width >>= 1
            merge_classes(classes, n_bins + 1, 2, width, work.tables[1])
            classes = work.tables[1]
        missing, source, levels, n = classes[n_bins, :width], classes, bins.levels, n_bins
        net, chance, is_known = 0.0, 0.0, False
        for level in range(bins.n_bits, 0, -1):
            is_coarsest = level == 1 and r == n_merges - 1
            if min(1 << level, n_bins) * width > most_cells and not is_coarsest:
                continue
            n_left = _merge_bins(source, levels, n, width, level, table, work.levels)
            if n_left < n or not is_known:
                net, chance = net_of_table(table[:n_left], missing, shuffles, r, work.totals)
                stands_out |= _stands_out(net, chance)
            source, levels, n, is_known = table, work.levels, n_left, True
            work.found[_NET, level - 1, r], work.found[_CHANCE, level - 1, r] = net, chance
    return stands_out


@inline
def merge_classes(table: Floats2D, n_bins: int, n_merged: int, width: int, into: Floats2D) -> None:
    for bin in range(n_bins):
        for k in range(width):
            total = 0.0
            for other in range(n_merged):
                total += table[bin, at(k * n_merged + other)]
            into[bin, k] = total


@inline
def _merge_bins(
    table: Floats2D, levels: Ints, n: int, width: int, level: int, into: Floats2D, left: Ints
) -> int:
    """Keeps the edges up to this level, and returns the number of bins that are left."""
    last = -1
    for bin in range(n):
        is_new = levels[bin] <= level
        last += is_new
        if is_new:
            left[at(last)] = levels[bin]
            copy(into[at(last)], table[bin, :width])
        else:
            add(into[at(last)], table[bin, :width])
    return last + 1


@inline
def net_of_table(
    table: Floats2D, missing: Floats, shuffles: Shuffles, r: int, buffer: Floats
) -> tuple[float, float]:
    sums, totals = (0.0, 0.0, 0.0, 0.0), buffer[: len(missing)]
    clear(totals)
    for bin in range(len(table) + (not shuffles.scales)):
        weights = table[bin, : len(missing)] if bin < len(table) else missing
        sums = with_branch(sums, weights, 0.0, shuffles, r)
        add(totals, weights)
    return net_gain(sums, totals, shuffles, r)


@kernel()
def estimate_categorical(
    column: Ints,
    cells: ColumnCounts,
    sizes: Floats,
    shuffles: Shuffles,
    work: Resolutions,
    information: Floats,
) -> None:
    """Writes each column's information. With weights, `sizes` has each branch's effective rows."""
    n_merges, start, first_branch, n_branches = len(shuffles.n_classes), 0, 0, 0
    for stop in range(1, len(column) + 1):
        if stop < len(column) and column[stop] == column[start]:
            continue
        own = ColumnCounts(
            cells.level[start:stop], cells.label[start:stop], cells.weight[start:stop]
        )
        stands_out = False
        for r in range(n_merges):
            net, chance, n_branches = _net_of_cells(own, sizes[first_branch:], shuffles, r, work)
            work.found[_NET, 0, r], work.found[_CHANCE, 0, r] = net, chance
            stands_out |= _stands_out(net, chance)
        net = (
            _best_estimate(work.found, 1, n_merges)
            if stands_out
            else work.found[_NET, 0, n_merges - 1]
        )
        information[column[start]] = net / shuffles.n_rows
        start, first_branch = stop, first_branch + n_branches


@inline
def _net_of_cells(
    cells: ColumnCounts, sizes: Floats, shuffles: Shuffles, r: int, work: Resolutions
) -> tuple[float, float, int]:
    level, label, weights = cells.level, cells.label, work.tables[0, 0]
    sums, totals, n, n_branches = (0.0, 0.0, 0.0, 0.0), work.totals[: len(work.totals) >> r], 0, 0
    clear(totals)
    for i in range(len(level)):
        if level[i] != MISSING or not shuffles.scales:
            is_new = n == 0 or label[i] >> r != label[at(i - 1)] >> r
            n += is_new
            weights[at(n - 1)] = cells.weight[i] + (0.0 if is_new else weights[at(n - 1)])
            totals[label[i] >> r] += cells.weight[i]
        if i + 1 == len(level) or level[i + 1] != level[i]:
            size = sizes[n_branches] if len(sizes) else 0.0
            sums, n, n_branches = (
                with_branch(sums, weights[:n], size, shuffles, r),
                0,
                n_branches + 1,
            )
    net, chance = net_gain(sums, totals, shuffles, r)
    return net, chance, n_branches
