"""Proposes the splits that are worth trying at a node."""

import math
from typing import NamedTuple

import numpy as np

from fasttree.arrays import Floats2D
from fasttree.grow.fragments import TreeFragment
from fasttree.histogram.counting import count_rows
from fasttree.kernels.core.cells import is_numeric
from fasttree.kernels.core.criteria import NO_GAIN
from fasttree.kernels.grow.buffers import search_buffers
from fasttree.kernels.search.lookahead import (
    ABSENT,
    MOST_ORDERINGS,
    CoarseRows,
    Orderings,
    coarsen_rows,
    look_ahead,
    order_bins,
)
from fasttree.search.refitting import Node
from fasttree.search.sample import BYTE_BINS, Sample
from fasttree.search.trees import numeric_stump, subset_stump
from fasttree.threads import map_spans

_MOST_ORDERINGS = 256  # The work grows as their square, so only the best of more are looked at.
_MOST_CELLS = 1 << 24  # The root counts about so many at most, and scores so many counters.
_FEWEST_ROWS, _FEWEST_BINS = 1000, 4


class Cut(NamedTuple):
    """A split above one coarse bin of one ordering."""

    ordering: int
    coarse_bin: int


class Lookahead:
    def __init__(self, sample: Sample, most_bins: int, n_threads: int) -> None:
        self._binned, self._params, self._n_threads = sample.binned, sample.fit.params, n_threads
        n_classes, n_groups = sample.fit.n_classes, BYTE_BINS + 1
        self._scratch = search_buffers(sample.binned, n_groups, n_groups, n_classes).scratch
        n_pairs = min(len(sample.binned.layout), _MOST_ORDERINGS) ** 2
        n_bins = math.isqrt(_MOST_CELLS // (n_pairs * n_classes))
        self._n_coarse = min(max(n_bins, _FEWEST_BINS), most_bins)
        self._stride = math.ceil(sample.fit.n_rows * n_pairs / _MOST_CELLS)

    def orderings(self, node: Node) -> Orderings:
        binned, n_coarse = self._binned, self._n_coarse
        n = MOST_ORDERINGS * len(binned.layout)
        histogram = count_rows(binned, node.samples, node.stats, 1)
        found = Orderings(
            np.empty(n, np.int64), np.empty((n, BYTE_BINS + 1), np.uint8), np.empty((n, n_coarse))
        )
        sides = np.empty((3, len(node.stats)))
        n = order_bins(binned, self._params, histogram, node.stats, self._scratch, sides, found)
        kept = np.sort(np.argsort(-found.gains[:n].max(axis=1), kind="stable")[:_MOST_ORDERINGS])
        coarse_bins = found.coarse_bins[kept]
        n_used = coarse_bins.max(where=coarse_bins != ABSENT, initial=0) + 1
        return Orderings(found.columns[kept], coarse_bins, found.gains[kept, :n_used].copy())

    def scores(self, node: Node, orderings: Orderings, by_errors: bool) -> Floats2D:
        """Scores each cut by the best tree of two levels that starts with it."""
        (n, n_coarse), packed_rows = orderings.gains.shape, node.samples.packed_rows
        packed_rows = packed_rows[
            :: min(self._stride, len(packed_rows) // _FEWEST_ROWS) or 1
        ].copy()
        n_rows, regression = len(packed_rows), self._params.is_regression
        sum_of_class = np.zeros(1, np.int64) if regression else (node.stats[:-1] > 0).cumsum() - 1
        n_sums = 2 if regression else int(sum_of_class[-1]) + 1
        rows = CoarseRows(
            counters=np.empty((n_rows, n), np.uint32),
            sums=np.empty(n_rows, np.int64),
            weights=np.empty(n_rows),
            deviations=np.empty(n_rows * regression),
            totals=np.zeros((n_sums, n_coarse * n)),
        )
        coarsen_rows(self._binned, packed_rows, node.stats, sum_of_class, orderings, rows)
        scores = orderings.gains.copy()

        def score(start: int, stop: int) -> None:
            links, buffers = (
                np.empty(n_rows + n_coarse * n, np.int64),
                np.empty((2, 4, n_coarse * n)),
            )
            left = np.empty(rows.totals.shape)
            look_ahead(rows, by_errors, start, links, left, buffers, scores[start:stop])

        map_spans(score, n, n_rows * n + n_coarse * rows.totals.size, self._n_threads)
        return scores

    def stumps(self, orderings: Orderings, cuts: list[Cut]) -> list[TreeFragment]:
        return [self._stump(orderings, cut) for cut in cuts]

    def _stump(self, orderings: Orderings, cut: Cut) -> TreeFragment:
        binned, j = self._binned, int(orderings.columns[cut.ordering])
        first, stop = binned.bin_offsets[j : j + 2]
        coarse_bins = orderings.coarse_bins[cut.ordering, : stop - first]
        missing_branch, known = int(coarse_bins[-1] > cut.coarse_bin), coarse_bins[:-1]
        if not is_numeric(binned.layout, j):
            levels = np.flatnonzero(known != ABSENT)
            return subset_stump(j, levels, known[levels] > cut.coarse_bin, missing_branch)
        below = np.flatnonzero(known <= cut.coarse_bin)
        if len(below) == 0:  # Only the missing values are on the left.
            return numeric_stump(j, math.inf, 1)
        return numeric_stump(j, binned.edges[first + below[-1]], missing_branch)


def best_cuts(scores: Floats2D, n: int, spacing: int = 0) -> list[Cut]:
    """Returns up to n cuts, the best first. Two in one ordering are more than `spacing` apart.

    If that is 0, each ordering has only one.
    """
    scores, cuts = scores.copy(), list[Cut]()
    spacing = spacing or scores.shape[1]
    while len(cuts) < n and scores.size:
        cut = Cut(*divmod(int(scores.argmax()), scores.shape[1]))
        if scores[cut] == NO_GAIN:
            break
        cuts.append(cut)
        scores[cut.ordering, max(cut.coarse_bin - spacing, 0) : cut.coarse_bin + spacing + 1] = (
            NO_GAIN
        )
    return cuts
