"""A binned table, with the buffers that each thread reuses from node to node."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from fasttree.arrays import Histogram, Stats2D, UInt32s2D
from fasttree.grow.context import FitContext
from fasttree.histogram.counting import counting_buffers
from fasttree.kernels.core.cells import FLOAT32, STORAGE
from fasttree.kernels.core.records import BinnedData, Scratch, SplitInfo
from fasttree.kernels.grow import buffers
from fasttree.kernels.grow.node_buffer import NodeBuffer
from fasttree.kernels.grow.presorted import ColumnPlan, PresortedNode
from fasttree.kernels.split.best_split import SearchBuffers
from fasttree.tuning import TUNING

T = TypeVar("T")


class Workspace:
    def __init__(self, binned: BinnedData, fit: FitContext) -> None:
        self.binned, self.plan = binned, _plan(binned)
        self._n_classes, self._most_groups = fit.n_classes, int(fit.n_codes.max()) + 1
        self.histogram_shape = len(binned.edges), len(fit.stats)
        self._held = threading.local()

    def counting(self) -> tuple[UInt32s2D, Stats2D, Histogram]:
        def make(_: int) -> tuple[UInt32s2D, Stats2D, Histogram]:
            histogram = np.empty(self.histogram_shape)
            return *counting_buffers(self.binned, self._n_classes + 1), histogram

        return self._at_least("counting", 0, make)

    def search(self, n_rows: int) -> SearchBuffers:
        make = partial(buffers.candidate_buffers, self.binned, n_classes=self._n_classes)
        return SearchBuffers(self._at_least("candidates", n_rows, make), *self.scoring(n_rows))

    def scoring(self, n_rows: int) -> tuple[Scratch, SplitInfo]:
        def make(n: int) -> tuple[Scratch, SplitInfo]:
            n_groups, n_columns = min(self._most_groups, n), len(self.binned.layout)
            scratch = buffers.scratch_buffers(n, n_groups, self._n_classes, n_columns)
            return scratch, buffers.split_buffer(n_groups)

        return self._at_least("scoring", n_rows, make)

    def presorted(self, n_rows: int, slack: int) -> PresortedNode:
        def make(n: int) -> PresortedNode:
            return buffers.presorted_buffers(self.plan, n, self._n_classes, 2 * slack)

        return self._at_least(f"presorted {slack}", n_rows, make)

    def node_buffer(self, n_nodes: int) -> NodeBuffer:
        return self._at_least("nodes", n_nodes, lambda n: buffers.node_buffer(n, self._n_classes))

    def _at_least(self, name: str, size: int, make: Callable[[int], T]) -> T:
        """Returns this thread's buffer of that name, which is made anew if it is too small."""
        held: dict[str, Any] = self._held.__dict__
        if name not in held or held[name][0] < size:
            held[name] = size, make(size)
        return held[name][1]


def _plan(binned: BinnedData) -> ColumnPlan:
    n_bins = np.diff(binned.bin_offsets)
    counted = (binned.layout[:, STORAGE] < FLOAT32) & binned.is_single_valued[
        binned.bin_offsets[:-1]
    ]
    counted &= n_bins <= TUNING.recounted_levels + 1
    return ColumnPlan(
        listed=np.flatnonzero(~counted),
        counted=np.flatnonzero(counted),
        list_of=np.where(counted, 0, np.cumsum(~counted)),
        bin_offsets=np.concatenate([[0], np.cumsum(n_bins * counted)]),
    )
