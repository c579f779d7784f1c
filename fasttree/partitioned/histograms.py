"""The histogram of one column at one node, whose promising bins can be replaced by finer ones."""

from dataclasses import dataclass

import numpy as np

from fasttree.arrays import Floats, Floats2D, Histogram, Ints, Mask
from fasttree.histogram.quantiles import ordered_bits
from fasttree.kernels.histogram.grid import GREATEST, LEAST, ROWS


@dataclass(frozen=True)
class ColumnHistogram:
    """A bin has the values from its low to its high, both included. The last bin is for missing."""

    lows: Floats
    highs: Floats
    histogram: Histogram

    @staticmethod
    def of_counted(bins: Floats2D) -> "ColumnHistogram":
        """Takes bounded stats, and leaves out the empty bins."""
        used = bins[:, ROWS] > 0
        used[0], used[-1] = used[0] or not used[:-1].any(), True
        bins = bins.compress(used, axis=0)
        return ColumnHistogram(
            bins[:, LEAST].copy(), bins[:, GREATEST].copy(), bins[:, :LEAST].copy()
        )

    @property
    def is_single_valued(self) -> Mask:
        return self.lows == self.highs

    @property
    def n_rows(self) -> Floats:
        return self.histogram[:, -1]

    def divided(self, wanted: Ints, n_parts: Ints) -> tuple[Floats, Floats]:
        """Cuts each wanted bin into about so many intervals, and returns their lows and highs.

        A bin's extreme values are always parted, so that refining comes to an end.
        """
        lows, highs = self.lows[wanted], self.highs[wanted]
        owner = np.repeat(np.arange(len(wanted)), n_parts)
        steps = np.arange(len(owner)) - (n_parts.cumsum() - n_parts)[owner]
        low, high, shares = lows[owner], highs[owner], steps / n_parts[owner]
        with np.errstate(all="ignore"):
            cuts = low * (1 - shares) + high * shares
            # Where a bin spans many magnitudes, every other cut is even in the floats' bits.
            is_wide = ~(np.abs(high - low) < np.abs(low)) & (steps % 2 == 1)
            first, last = (ordered_bits(ends[is_wide].view(np.int64)) / 2 for ends in (low, high))
            halves = first + (last - first) * shares[is_wide]
            cuts[is_wide] = ordered_bits(2 * halves.astype(np.int64)).view(np.float64)
            cuts = cuts[(low <= cuts) & (cuts <= high)]
            cuts = np.unique(np.concatenate([cuts, lows, np.nextafter(highs, -np.inf), highs]))
            above_previous = np.append(-np.inf, np.nextafter(cuts[:-1], np.inf))
        return np.maximum(above_previous, lows[highs.searchsorted(cuts)]), cuts

    def refined(self, wanted: Ints, finer: Floats2D) -> "ColumnHistogram":
        """Puts the bounded stats of finer bins in the place of the wanted ones."""
        bins = np.delete(np.column_stack([self.histogram, self.lows, self.highs]), wanted, axis=0)
        known = np.concatenate([bins[:-1], finer])
        known = known.take(known[:, GREATEST].argsort(kind="stable"), axis=0)
        return ColumnHistogram.of_counted(np.concatenate([known, bins[-1:]]))
