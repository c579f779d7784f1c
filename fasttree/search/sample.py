"""Copies the rows that a search works on, in an order that follows from their values alone.

So whatever the search does with them cannot depend on the order of the table's rows.
"""

from dataclasses import dataclass, replace

import numpy as np

from fasttree.arrays import Floats, Layout
from fasttree.data.cells import Cells
from fasttree.grow.context import FitContext
from fasttree.grow.memory import MemoryBackend
from fasttree.histogram.binning import bin_table, edges_from, sorted_samples
from fasttree.kernels.core.cells import FLOAT32, N_LEVELS, STORAGE
from fasttree.kernels.core.records import BY_GAIN, LOW, BinnedData, NodeSamples
from fasttree.kernels.grow.rows import summarise
from fasttree.scores.repeats import row_hashes
from fasttree.search.refitting import Node

BYTE_BINS = 255
_ROWS_PER_CLASS, _FEWEST_ROWS = 2500, 20_000
_ROWS_PER_BIN = 16


@dataclass(frozen=True)
class Sample:
    cells: Cells  # They must outlive the layout in `binned`.
    binned: BinnedData
    root: Node
    fit: FitContext  # Its limits on leaves are scaled to the sample.
    is_whole: bool  # It has every row.

    def binned_for_proof(self, n_threads: int) -> BinnedData:
        """Branch and bound adds whole histograms at each step, so a short table gets few bins."""
        n_bins = min(max(self.fit.n_rows // _ROWS_PER_BIN, _ROWS_PER_BIN), BYTE_BINS)
        weights, targets = self.binned.weights, self.binned.targets
        return _binned(self.cells.layout, self.fit, weights, targets, n_bins, n_threads)


def take_sample(
    cells: Cells, backend: MemoryBackend, root: Node, most_cells: int, most_share: float = 1.0
) -> Sample:
    """Takes evenly spread rows, in the order of their hashes. A row with a count is repeated."""
    fit, weights, targets = backend.fit, backend.binned.weights, backend.binned.targets
    n_rows, n_threads = len(backend.binned.bins), backend.n_threads
    packed_rows, counts = root.samples
    rows = packed_rows & LOW
    keys = Cells([(packed_rows >> 32) * 1.0, *(a[rows] for a in (weights, targets) if len(a))], 0)
    hashes = row_hashes(cells.layout, n_rows, n_threads)[rows]
    order = np.argsort(hashes + row_hashes(keys.layout, len(rows), n_threads))
    n_observations = int(root.stats[-1])
    n = min(
        n_observations,
        max(most_cells // len(cells.layout), _FEWEST_ROWS),
        max(int(most_share * n_observations), _ROWS_PER_CLASS * max(fit.n_classes, 2)),
    )
    places = ((np.arange(n) + 0.5) * (n_observations / n)).astype(np.int64)
    if len(counts):
        places = np.searchsorted(counts[order].cumsum(), places, side="right")
    packed_rows = packed_rows[order[places]]
    rows = packed_rows & LOW

    columns = [cells.column(j)[rows] for j in range(len(cells.layout))]
    cells = Cells(columns, cells.layout[:, N_LEVELS].tolist())
    weights, targets = (each[rows] if len(each) else each for each in (weights, targets))
    samples = NodeSamples(packed_rows - rows + np.arange(n), np.empty(0))
    stats, params, share = np.zeros(len(root.stats)), fit.params, n / n_observations
    summarise(samples, weights, targets, stats)
    params = params._replace(
        selection=BY_GAIN,
        min_split_rows=params.min_split_rows * share,
        min_leaf_rows=params.min_leaf_rows * share,
        min_leaf_weight=params.min_leaf_weight * share,
    )
    fit = replace(fit, params=params, n_rows=n, stats=stats)
    binned = _binned(cells.layout, fit, weights, targets, BYTE_BINS, n_threads)
    return Sample(cells, binned, Node(samples, stats, 0), fit, n == n_observations)


def _binned(
    layout: Layout, fit: FitContext, weights: Floats, targets: Floats, n_bins: int, n_threads: int
) -> BinnedData:
    """The lookahead's cuts lie on these bins' edges, so no tuned size may change them."""
    numeric, n = layout[layout[:, STORAGE] >= FLOAT32], fit.n_rows
    edges = edges_from(sorted_samples(numeric, n, at_least=n), n_bins)
    table = layout, n, fit.n_codes, fit.with_missing, weights, targets
    return bin_table(*table, BYTE_BINS, n_threads, edges, BYTE_BINS)
