"""Sends the rows of one table down one tree, on threads."""

from dataclasses import dataclass

import numpy as np

from fasttree.arrays import Floats, Ints, Records
from fasttree.data.cells import Cells
from fasttree.kernels.tree.routing import Walk, blend, descend, trace
from fasttree.threads import map_spans

_CELLS_PER_ROW = 16  # Sending a row down a tree costs about as much as reading this many cells.
_ALL_ROWS = np.empty(0, np.int64)


@dataclass(frozen=True)
class Walker:
    """A tree's arrays, together with a table whose cells are encoded as that tree expects."""

    cells: Cells
    n_rows: int
    nodes: Records
    routes: Records
    node_weights: Floats
    n_threads: int

    def ends(self, rows: Ints | None = None, roots: Ints | None = None) -> tuple[Ints, Ints]:
        """Returns the node where each row's single path ends, and the rows to be shared there.

        ID3 and C4.5 share a row among all branches when its tested value is missing. In a
        forest, `roots` has the node at which each row starts.
        """
        ends = (
            np.zeros(self.n_rows if rows is None else len(rows), np.int64)
            if roots is None
            else roots.copy()
        )

        def run(start: int, stop: int) -> None:
            listed = _ALL_ROWS if rows is None else rows[start:stop]
            layout, moving = self.cells.layout, np.empty(64, np.int64)
            descend(layout, self.nodes, self.routes, start, listed, moving, ends[start:stop])

        map_spans(run, len(ends), _CELLS_PER_ROW, self.n_threads)
        shared = (ends < 0).nonzero()[0]
        if len(shared):
            ends[shared] = ~ends[shared]
        return ends, shared

    def blend(self, rows: Ints, class_shares: Floats) -> Floats:
        """Averages the class shares of the nodes where each row stops, weighted by its portions."""
        blended = np.zeros((len(rows), class_shares.shape[1]))

        def run(start: int, stop: int) -> None:
            blend(self.walk(), rows[start:stop], class_shares, blended[start:stop])

        map_spans(run, len(rows), _CELLS_PER_ROW, self.n_threads)
        return blended

    def visits(self, rows: Ints) -> tuple[Ints, Floats, Ints]:
        """Lists the nodes that each row reaches, its portion in each, and where its list starts."""
        walk, starts = self.walk(), np.zeros(len(rows) + 1, np.int64)
        trace(walk, rows, starts[1:], np.empty(0, np.int64), np.empty(0))
        reached, portions = np.empty(starts[-1], np.int64), np.empty(starts[-1])
        trace(walk, rows, starts[1:], reached, portions)
        return reached, portions, starts

    def walk(self) -> Walk:
        n = len(self.nodes)
        buffers = np.empty(n, np.int64), np.empty(n), np.empty(n, bool)
        return Walk(self.cells.layout, self.nodes, self.routes, self.node_weights, *buffers)
