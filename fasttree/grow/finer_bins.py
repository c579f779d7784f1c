"""A second set of bins, thousands to a column, for large nodes in which no cut stands out.

Where the signal is weak, the bounds of 256 bins are wider than the best gain, and most rows would
have to be sorted at every node. Bins of about the square root of the rows are narrow enough.
"""

import threading

import numpy as np

from fasttree.grow.context import FitContext
from fasttree.grow.workspace import Workspace
from fasttree.histogram.binning import bin_table, finer_bin_count
from fasttree.kernels.core.cells import FLOAT32, STORAGE
from fasttree.kernels.core.records import BY_C45, BinnedData
from fasttree.kernels.split.candidates import NO_LIMIT
from fasttree.tuning import TUNING

_LEAST_SHARE = 4  # a node with less of the table must open more, to repay binning all of it


class FinerBins:
    """They are made when the first node asks for them."""

    def __init__(self, coarse: BinnedData, fit: FitContext, n_threads: int) -> None:
        self._coarse, self._fit, self._n_threads = coarse, fit, n_threads
        self._n_numeric = int(np.count_nonzero(coarse.layout[:, STORAGE] >= FLOAT32))
        n_counters = max(self._n_numeric, 1) * fit.n_classes
        self._n_bins = finer_bin_count(len(coarse.bins), n_counters)
        self._workspace: Workspace | None = None
        self._lock = threading.Lock()

    def suit(self, n_rows: int) -> bool:
        """Whether a node of this size may gain by them. C4.5 opens every bin anyway."""
        are_finer = self._n_bins >= 2 * TUNING.max_bins and self._fit.params.selection != BY_C45
        return are_finer and n_rows >= TUNING.fine_rows

    def most_opened(self, n_rows: int) -> int:
        """Up to how many opened rows, in all columns, a node does better without them."""
        if not self.suit(n_rows // 2):  # they do not pay for one node alone
            return NO_LIMIT
        if self._workspace is None:
            n_rows = max(n_rows, len(self._coarse.bins) // _LEAST_SHARE)
        return int(TUNING.opened_share * n_rows * self._n_numeric)

    @property
    def workspace(self) -> Workspace:
        with self._lock:
            if self._workspace is None:
                coarse, fit = self._coarse, self._fit
                binned = bin_table(
                    coarse.layout,
                    len(coarse.bins),
                    fit.n_codes,
                    fit.with_missing,
                    coarse.weights,
                    self._n_bins,
                    self._n_threads,
                )
                self._workspace = Workspace(binned._replace(targets=coarse.targets), fit)
            return self._workspace
