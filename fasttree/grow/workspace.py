"""A binned table, and the room that each thread reuses from node to node."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from fasttree.grow.context import FitContext
from fasttree.kernels.core.cells import FLOAT32, STORAGE
from fasttree.kernels.core.records import BinnedData, Scratch, SplitInfo
from fasttree.kernels.grow import buffers
from fasttree.kernels.grow.counted import Counting
from fasttree.kernels.grow.node_buffer import NodeBuffer
from fasttree.kernels.grow.presorted import ColumnPlan, PresortedNode
from fasttree.kernels.split.candidates import CandidateBins
from fasttree.tuning import TUNING

T = TypeVar("T")


class Workspace:
    def __init__(self, binned: BinnedData, fit: FitContext) -> None:
        self.binned, self._n_classes, self._held = binned, fit.n_classes, threading.local()
        self._most_groups = int(fit.n_codes.max()) + 1
        self.plan = _plan(binned)

    def candidates(self, n_rows: int) -> CandidateBins:
        return self._at_least(
            "opened", n_rows, lambda n: buffers.candidate_buffers(self.binned, n, self._n_classes)
        )

    def scoring(self, n_rows: int) -> tuple[Scratch, SplitInfo]:
        def make(n: int) -> tuple[Scratch, SplitInfo]:
            n_groups, n_columns = min(self._most_groups, n), len(self.binned.layout)
            scratch = buffers.scratch_buffers(n, n_groups, self._n_classes, n_columns)
            return scratch, buffers.split_buffer(n_groups)

        return self._at_least("scoring", n_rows, make)

    def counting(self, n_rows: int, small_rows: int) -> Counting:
        n_groups = max(self._most_groups, 2)
        return self._at_least(
            "counting",
            n_rows,
            lambda n: buffers.counting_room(self.binned, n, small_rows, n_groups, self._n_classes),
        )

    def presorted(self, n_rows: int, slack: int) -> PresortedNode:
        """Shared rows have no bound worth allocating, so they get `slack` times the usual."""
        return self._at_least(
            f"local {slack}",
            n_rows,
            lambda n: buffers.presorted_buffers(self.plan, n, self._n_classes, 2 * slack),
        )

    def grown(self, n_nodes: int) -> NodeBuffer:
        return self._at_least("forest", n_nodes, lambda n: buffers.node_buffer(n, self._n_classes))

    def _at_least(self, name: str, size: int, make: Callable[[int], T]) -> T:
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
        list_of=np.cumsum(~counted) * ~counted,
        bin_offsets=np.concatenate([[0], np.cumsum(n_bins * counted)]),
    )
