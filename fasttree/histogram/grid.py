"""A numeric column's fine histogram, which takes in more rows and joins others in any order."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fasttree.arrays import SQUARES, SUM, WEIGHT, AnyArray, Floats, Floats2D, Int32s, Ints
from fasttree.data.cells import Cells
from fasttree.kernels.histogram.grid import (
    GREATEST,
    LEAST,
    LEAST_SPREAD,
    N_EXPONENTS,
    ROWS,
    Grid,
    add_to_grid,
    count_on_grid,
    measure_column,
    position_of,
)

_BLOCK_ROWS = 2048
_MOST_SHIFT = 63
_SLACK = 16  # A grid's ends are rounded to about this fraction of its length.


def empty_bins(n_bins: int, n_stats: int) -> Floats2D:
    """Returns bounded stats, as kernels/histogram/grid.py describes them."""
    bins = np.zeros((n_bins, n_stats + 2))
    bins[:, LEAST], bins[:, GREATEST] = np.inf, -np.inf
    return bins


@dataclass(frozen=True)
class GridHistogram:
    grid: Grid
    least: float  # This and the next are the extremes of the finite values.
    greatest: float
    bins: Floats2D  # They are bounded stats. The last is for missing values.
    centre: float  # A numeric target is summed as its deviation from this.

    @staticmethod
    def empty(n_stats: int, centre: float = 0.0) -> "GridHistogram":
        grid = Grid(LEAST_SPREAD, 0, -1, 3)
        return GridHistogram(
            grid, math.inf, -math.inf, empty_bins(grid.n_bins + 1, n_stats), centre
        )

    @property
    def is_empty(self) -> bool:
        return self.least > self.greatest and not self.bins[:, ROWS].any()

    def with_rows(
        self, column: AnyArray, labels: Int32s, weights: Floats, deviations: Floats, most_bins: int
    ) -> "GridHistogram":
        """Counts more rows. It writes to these bins if their grid still serves."""
        layout, values, extent = Cells([column], 0).layout, np.empty(_BLOCK_ROWS), np.empty(3)
        measure_column(layout, len(column), values, np.empty(N_EXPONENTS, np.int64), extent)
        spread, least, greatest = extent.tolist()
        total = self._covering(spread, 0, least, greatest, most_bins)
        buffers = values, np.empty(_BLOCK_ROWS, np.int32)
        count_on_grid(layout, labels, weights, deviations, total.grid, *buffers, total.bins)
        return total

    def merged(self, other: "GridHistogram", most_bins: int) -> "GridHistogram":
        """Both must have the same classes or centre. Neither is changed."""
        extent = other.grid.spread, other.grid.shift, other.least, other.greatest
        total = self._covering(*extent, most_bins)
        bins = total.bins.copy() if total.bins is self.bins else total.bins
        add_to_grid(other.bins, total.grid, bins)
        return replace(total, bins=bins)

    def with_classes(self, places: Ints, n_classes: int) -> "GridHistogram":
        """Moves each class to its place in a longer list."""
        if len(places) == n_classes and (places == np.arange(n_classes)).all():
            return self
        bins = np.zeros((len(self.bins), n_classes - ROWS))
        bins[:, places], bins[:, ROWS:] = self.bins[:, :ROWS], self.bins[:, ROWS:]
        return replace(self, bins=bins)

    def about(self, centre: float) -> "GridHistogram":
        """Restates the sums of a numeric target as deviations from another centre."""
        if centre == self.centre:
            return self
        bins, step = self.bins.copy(), self.centre - centre
        bins[:, SUM] += step * bins[:, WEIGHT]
        bins[:, SQUARES] += step * (self.bins[:, SUM] + bins[:, SUM])
        return replace(self, bins=bins, centre=centre)

    def _covering(
        self, spread: float, shift: int, least: float, greatest: float, most_bins: int
    ) -> "GridHistogram":
        """Moves to the finest grid that is no finer than this or the given one, and covers both."""
        least, greatest = min(least, self.least), max(greatest, self.greatest)
        ends = (least, greatest) if least <= greatest else (0.0, 0.0)
        spread, shift = max(spread, self.grid.spread), max(shift, self.grid.shift)
        while True:
            first, last = (position_of(end, spread, shift) for end in ends)
            if last - first < most_bins or shift == _MOST_SHIFT:
                break
            n_halvings = max(((last - first) // most_bins).bit_length() - 2, 1)
            shift = min(shift + n_halvings, _MOST_SHIFT)
        # The outer bins are for infinity. Some slack spares a move at each new extreme.
        step = (1 << (last - first).bit_length()) // _SLACK + 1
        first, last = (first - 1) // step * step, (last // step + 1) * step
        grid, bins = Grid(spread, shift, first, last - first + 1), self.bins
        if grid != self.grid:
            bins = empty_bins(grid.n_bins + 1, bins.shape[1] - 2)
            add_to_grid(self.bins, grid, bins)
        return GridHistogram(grid, least, greatest, bins, self.centre)
