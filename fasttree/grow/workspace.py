"""A binned table, with the memory that the threads reuse from one batch to the next."""

import numpy as np

from fasttree.grow.context import FitContext
from fasttree.kernels.core.cells import FLOAT32, STORAGE
from fasttree.kernels.core.records import PENDING_NODE, BinnedData
from fasttree.kernels.core.team import Team
from fasttree.kernels.grow import buffers
from fasttree.kernels.grow.nodes import ThreadBuffers
from fasttree.kernels.grow.presorted import ColumnPlan
from fasttree.kernels.grow.queue import HistogramPool
from fasttree.tuning import TUNING

_MOST_KEPT, _KEPT_BYTES = 12, 1 << 27  # These limit the histograms that one thread keeps waiting.


class Workspace:
    def __init__(
        self, binned: BinnedData, plan: ColumnPlan, fit: FitContext, n_threads: int
    ) -> None:
        self.binned, self._plan, self._fit = binned, plan, fit
        n_bytes = 8 * len(binned.edges) * len(fit.stats)
        are_kept = len(binned.weights) == len(binned.targets) == 0
        n_each = 1 + min(_KEPT_BYTES // n_bytes, _MOST_KEPT) * are_kept
        histograms = buffers.histogram_buffers(binned, n_threads * n_each, len(fit.stats))
        self.pool = HistogramPool(histograms, n_each, np.zeros(len(histograms), np.int64))
        self._held: dict[int, tuple[tuple[int, int, int], ThreadBuffers]] = {}

    def buffers(self, team: Team, n_rows: int, small_rows: int, n_blocks: int) -> ThreadBuffers:
        """Returns a thread's buffers for nodes of up to `n_rows`. They are made anew if too small.

        They hold `n_blocks` copies of a small node.
        """
        sizes = n_rows, min(small_rows, n_rows), n_blocks
        held_sizes, held = self._held.get(team.me, ((0, 0, 0), None))
        if held is None or any(map(int.__gt__, sizes, held_sizes)):
            self._held[team.me] = sizes, self.new_buffers(team, *sizes)
            return self._held[team.me][1]
        search, dividing = held.search._replace(team=team), held.dividing._replace(team=team)
        return held._replace(search=search, dividing=dividing)

    def release(self, thread: int) -> None:
        del self._held[thread]

    def new_buffers(self, team: Team, n_rows: int, small_rows: int, n_blocks: int) -> ThreadBuffers:
        binned, fit = self.binned, self._fit
        n_groups = min(fit.most_groups, n_rows)
        n_children = (n_groups if fit.params.multiway else 0) + 4
        return ThreadBuffers(
            search=buffers.search_buffers(binned, n_rows, n_groups, fit.n_classes, team),
            presorted=buffers.presorted_buffers(self._plan, small_rows, fit.n_classes, n_blocks),
            dividing=buffers.partition_buffers(binned, n_rows, team),
            hand=np.empty(1, PENDING_NODE),
            children=np.empty(n_children, PENDING_NODE),
            starts=np.empty(n_children, np.int64),
            shares=np.empty(n_children),
        )


def column_plan(binned: BinnedData, is_shared: bool) -> ColumnPlan:
    firsts = binned.bin_offsets[:-1]
    n_bins = binned.bin_offsets[1:] - firsts
    counted = (binned.layout[:, STORAGE] < FLOAT32) & binned.is_single_valued[firsts]
    counted &= n_bins <= TUNING.recounted_levels + 1
    return ColumnPlan(
        listed=(~counted).nonzero()[0],
        counted=counted.nonzero()[0],
        list_of=(~counted).cumsum() * ~counted,
        bin_offsets=np.concatenate([[0], (n_bins * counted).cumsum()]),
        is_shared=is_shared,
    )
