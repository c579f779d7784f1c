"""Finds the best tree of two levels, by branch and bound over the root's splits.

A side's best split loses no less when the side gains rows. So if some rows are sure to go left and
some right, the losses of just those bound every way of dividing the others. A numeric column is
halved until that bound rules a stretch out, and levels are given their sides one by one.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fasttree.arrays import MEAN, SQUARES, SUM, WEIGHT, Floats, Histogram, Ints, Stats
from fasttree.data.counts import begins_run
from fasttree.grow.context import FitContext
from fasttree.grow.fragments import TreeFragment
from fasttree.histogram.counting import NO_SAMPLES
from fasttree.kernels.core.cells import is_numeric
from fasttree.kernels.core.criteria import risk_of
from fasttree.kernels.core.limits import is_enough, may_split
from fasttree.kernels.core.records import LEAF, LOW, BinnedData, NodeSamples, SplitParams
from fasttree.kernels.histogram.binning import read_rows
from fasttree.kernels.histogram.nodes import count_samples
from fasttree.kernels.split.best_split import TOO_MANY, choose_split
from fasttree.kernels.split.candidates import NO_LIMIT
from fasttree.kernels.split.subsets import EXHAUSTIVE_LEVELS
from fasttree.search.refitting import Node, new_splitter
from fasttree.search.trees import Objective, numeric_stump, subset_stump
from fasttree.threads import thread_map, threads_for

_TABLE_READS = 8  # A column takes about as long as reading the table so many times.


@dataclass
class _Side:
    """Rows that go to one child of the root."""

    histogram: Histogram
    runs: list[Ints]  # They hold its packed rows.
    as_leaf: float = 0.0
    least: float = 0.0  # No split of these rows loses less, nor of any that include them.
    is_exact: bool = True  # Some split loses just that, though it may break a limit on leaves.


class _Root(NamedTuple):
    loss: float
    stump: TreeFragment | None


def best_root(
    binned: BinnedData,
    fit: FitContext,
    root: Node,
    splits_both: bool,
    to_beat: float,
    n_threads: int,
) -> TreeFragment | None:
    """Returns the first split of the best tree, unless no tree loses less than `to_beat`.

    The tree has up to four leaves if it `splits_both` children, and else three.
    """
    objective, shared = Objective(fit), np.array([to_beat])

    def search(j: int) -> _Root:
        return _ColumnSearch(binned, fit, objective, root, splits_both, shared, to_beat).run(j)

    n_threads = threads_for(_TABLE_READS * binned.bins.size * len(binned.layout), n_threads)
    roots = thread_map(search, range(len(binned.layout)), n_threads)
    least = min(each.loss for each in roots)
    return next(each.stump for each in roots if each.loss <= least + objective.tolerance)


class _ColumnSearch:
    def __init__(
        self,
        binned: BinnedData,
        fit: FitContext,
        objective: Objective,
        root: Node,
        splits_both: bool,
        shared: Floats,
        to_beat: float,
    ) -> None:
        """`shared` has the least loss that any column has found so far."""
        self._root, self._splits_both, self._shared = root, splits_both, shared
        self._best, self._tolerance = _Root(to_beat, None), objective.tolerance
        self._params = params = objective.params
        self._unlimited = params._replace(min_leaf_rows=0.0, min_leaf_weight=0.0)
        self._is_limited = params.min_leaf_rows + params.min_leaf_weight > 0
        self._binned, _, histogram, self._search = new_splitter(
            binned, params, fit.most_groups, fit.n_classes
        )
        self._empty = _Side(np.zeros(histogram.shape), [])
        n_bins = np.diff(binned.bin_offsets)
        self._may_open = ~binned.is_single_valued
        self._may_open[binned.bin_offsets[1:] - 1] = False
        is_categorical = [not is_numeric(binned.layout, j) for j in range(len(n_bins))]
        self._has_wide = bool(self._may_open[np.repeat(is_categorical, n_bins)].any())

    def run(self, j: int) -> _Root:
        packed_rows = self._root.samples.packed_rows
        values = np.empty((1, len(packed_rows)))
        read_rows(self._binned.layout[j : j + 1], packed_rows & LOW, values)
        order = values[0].argsort()
        values, packed_rows = values[0, order], packed_rows[order]
        n_known = int(np.searchsorted(values, np.nan))
        starts = np.flatnonzero(begins_run(values[:n_known]))
        distinct, known, missing = values[starts], packed_rows[:n_known], packed_rows[n_known:]
        if is_numeric(self._binned.layout, j):
            for missing_branch in (1, 0) if len(missing) else (1,):
                sides = [self._empty, self._empty]
                sides[missing_branch] = self._with(self._empty, missing)
                for place in self._thresholds(known, np.append(starts, n_known), *sides):
                    stump = numeric_stump(j, distinct[place - 1], missing_branch)
                    self._best = self._best._replace(stump=stump)
        elif len(starts) <= EXHAUSTIVE_LEVELS:
            groups = [*np.split(known, starts[1:]), missing]
            for goes_right in self._subsets(groups):
                levels = distinct.astype(np.int64)
                stump = subset_stump(j, levels, goes_right[: len(levels)], int(goes_right[-1]))
                self._best = self._best._replace(stump=stump)
        return self._best

    def _thresholds(self, rows: Ints, starts: Ints, left: _Side, right: _Side) -> Iterator[int]:
        """Yields the number of distinct values on the left, whenever that makes a better tree."""
        n_values = len(starts) - 1
        if right.runs and n_values and self._improves(self._with(left, rows), right):
            yield n_values
        waiting = [(0, n_values, left, right)]
        while waiting:
            low, high, left, right = waiting.pop()
            if high - low < 2 or self._is_ruled_out(left, right):
                continue
            middle = int(starts.searchsorted((starts[low] + starts[high]) // 2))
            middle = min(max(middle, low + 1), high - 1)
            below = self._with(left, rows[starts[low] : starts[middle]])
            above = self._with(right, rows[starts[middle] : starts[high]])
            if self._improves(below, above):
                yield middle
            waiting += [(middle, high, below, right), (low, middle, left, above)]

    def _subsets(self, groups: list[Ints]) -> Iterator[Ints]:
        """Yields the branch of each group, whenever they make a better tree."""
        order = [
            int(i)
            for i in np.argsort([-len(each) for each in groups], kind="stable")
            if len(groups[i])
        ]
        counted = [self._count(groups[i]) for i in order]
        first = self._with(self._empty, groups[order[0]], counted[0])
        waiting = [([0], first, self._empty)]
        while waiting:
            branches, left, right = waiting.pop()
            if (n := len(branches)) < len(order) and not self._is_ruled_out(left, right):
                group = groups[order[n]], counted[n]
                waiting.append(([*branches, 1], left, self._with(right, *group)))
                waiting.append(([*branches, 0], self._with(left, *group), right))
            elif n == len(order) and right.runs and self._improves(left, right):
                goes_right = np.zeros(len(groups), np.int64)
                goes_right[order] = branches
                yield goes_right

    def _count(self, packed_rows: Ints) -> Histogram:
        histogram, samples = (
            np.empty(self._empty.histogram.shape),
            NodeSamples(packed_rows, np.empty(0)),
        )
        count_samples(
            self._binned, samples, self._root.stats[MEAN], self._search.counting, histogram
        )
        return histogram

    def _with(self, side: _Side, packed_rows: Ints, counted: Histogram | None = None) -> _Side:
        """Adds rows to a side, and bounds its loss from the histogram alone."""
        if len(packed_rows) == 0:
            return side
        histogram = side.histogram + (self._count(packed_rows) if counted is None else counted)
        larger = _Side(histogram, [*side.runs, packed_rows], 0.0, side.least, False)
        stats, larger.as_leaf = self._stats_of(larger)
        if not self._has_wide:  # Otherwise only the rows can tell.
            gain, larger.is_exact = self._gain(larger, stats, self._unlimited, NO_SAMPLES)
            larger.least = max(larger.least, larger.as_leaf - gain)
        return larger

    def _stats_of(self, side: _Side) -> tuple[Stats, float]:
        """Returns a side's stats, with deviations from the root's mean, and its loss as a leaf."""
        stats = side.histogram[: self._binned.bin_offsets[1]].sum(axis=0)
        if not self._params.is_regression:
            return stats, risk_of(self._params.criterion, stats)
        as_leaf = stats[SQUARES] - stats[SUM] * (stats[SUM] / stats[WEIGHT])
        stats[MEAN] = self._root.stats[MEAN]
        return stats, as_leaf

    def _gain(
        self, side: _Side, stats: Stats, params: SplitParams, samples: NodeSamples | None = None
    ) -> tuple[float, bool]:
        """Returns the best split's gain, or with NO_SAMPLES maybe a bound on it. Tells which."""
        most_opened = NO_LIMIT if samples is None else 0
        samples = samples or NodeSamples(np.concatenate(side.runs), np.empty(0))
        inexact = int(stats[-1]) * (len(self._binned.weights) > 0)
        node, search = (side.histogram, stats, samples, inexact, 0), self._search
        column = choose_split(self._binned, params, *node, most_opened, 0.0, search)
        if column == TOO_MANY:
            return search.bounds.bins.max(
                where=self._may_open, initial=search.bounds.best[0]
            ), False
        return 0.0 if column == LEAF else search.scratch.gains[column], True

    def _loss_of(self, left: _Side, right: _Side, losses: tuple[float, ...]) -> float:
        """Returns the tree's loss, given that of each side with a split."""
        if self._splits_both or math.inf in losses:  # A side that is too small loses infinitely.
            return sum(losses)
        return min(losses[0] + right.as_leaf, left.as_leaf + losses[1])

    def _is_beaten(self, loss: float) -> bool:
        """A tie with another column does not count, since the threads would then decide it."""
        return bool(
            loss > min(self._best.loss - self._tolerance, self._shared[0] + 2 * self._tolerance)
        )

    def _is_ruled_out(self, left: _Side, right: _Side) -> bool:
        return self._is_beaten(self._loss_of(left, right, (left.least, right.least)))

    def _improves(self, left: _Side, right: _Side) -> bool:
        """Tells whether this root makes the best tree so far, and if so notes its loss."""
        for side in (left, right):
            if not side.is_exact and not self._is_ruled_out(left, right):
                gain, side.is_exact = self._gain(side, self._stats_of(side)[0], self._unlimited)
                side.least = side.as_leaf - gain
        if self._is_ruled_out(left, right):
            return False
        loss = self._loss_of(left, right, (self._legal_loss(left), self._legal_loss(right)))
        if self._is_beaten(loss):
            return False
        self._best, self._shared[0] = _Root(loss, None), min(self._shared[0], loss)
        return True

    def _legal_loss(self, side: _Side) -> float:
        stats = self._stats_of(side)[0]
        if not is_enough(self._params, stats):
            return math.inf
        if not may_split(self._params, stats, 1):
            return side.as_leaf
        return (
            side.as_leaf - self._gain(side, stats, self._params)[0]
            if self._is_limited
            else side.least
        )
