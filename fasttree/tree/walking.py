"""Sends the rows of one table down one tree, on threads."""

from dataclasses import dataclass

import numpy as np

from fasttree.arrays import Array
from fasttree.data.cells import Cells
from fasttree.kernels.tree.routing import Walk, blend, descend, trace
from fasttree.threads import spans, thread_map, threads_for

_CELLS_PER_ROW = 16  # about what sending one row down a tree costs
_ALL_ROWS = np.empty(0, np.int64)


@dataclass(frozen=True)
class Walker:
    """`cells` is in the tree's own terms."""

    cells: Cells
    n_rows: int
    nodes: Array
    routes: Array
    node_weights: Array
    n_threads: int

    def ends(self, rows: Array | None = None) -> tuple[Array, Array]:
        """The last node of each row's single path, and which rows a gap shares out there."""
        ends = np.empty(self.n_rows if rows is None else len(rows), np.int64)

        def run(span: tuple[int, int]) -> None:
            own = _ALL_ROWS if rows is None else rows[span[0] : span[1]]
            descend(
                self.cells.layout,
                self.nodes,
                self.routes,
                span[0],
                own,
                np.empty(64, np.int64),
                ends[span[0] : span[1]],
            )

        n_threads = threads_for(len(ends) * _CELLS_PER_ROW, self.n_threads)
        thread_map(run, spans(len(ends), n_threads), n_threads)
        shared = (ends < 0).nonzero()[0]
        if len(shared):
            ends[shared] = ~ends[shared]
        return ends, shared

    def blend(self, rows: Array, class_shares: Array) -> Array:
        blended = np.zeros((len(rows), class_shares.shape[1]))

        def run(span: tuple[int, int]) -> None:
            blend(self.walk(), rows[span[0] : span[1]], class_shares, blended[span[0] : span[1]])

        n_threads = threads_for(len(rows) * _CELLS_PER_ROW, self.n_threads)
        thread_map(run, spans(len(rows), n_threads), n_threads)
        return blended

    def visits(self, rows: Array) -> tuple[Array, Array, Array]:
        """Every node that the rows reach, with the portions, and where each row's run starts."""
        walk, starts = self.walk(), np.zeros(len(rows) + 1, np.int64)
        trace(walk, rows, starts[1:], np.empty(0, np.int64), np.empty(0))
        reached, portions = np.empty(starts[-1], np.int64), np.empty(starts[-1])
        trace(walk, rows, starts[1:], reached, portions)
        return reached, portions, starts

    def walk(self) -> Walk:
        n = len(self.nodes)
        buffers = np.empty(n, np.int64), np.empty(n), np.empty(n, bool)
        return Walk(self.cells.layout, self.nodes, self.routes, self.node_weights, *buffers)
