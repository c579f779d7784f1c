"""Sends the rows of one table down one tree, on threads."""

from typing import NamedTuple

import numpy as np

from fasttree.arrays import Floats, Ints, Records
from fasttree.data.cells import Cells
from fasttree.kernels.runtime.arrays import mostly_unused
from fasttree.kernels.tree.descending import COMMON_TABLES, STEP, Steps, descend, lay_out_steps
from fasttree.kernels.tree.routing import Walk, blend, trace
from fasttree.threads import map_spans

CELLS_PER_ROW = 32  # Sending a row down a tree costs about as much as reading this many cells.
_BLOCK_ROWS, _MOST_COPIED = 128, 96
_TABLE_BYTES, _TABLE_BYTES_PER_ROUTE = 1 << 23, 16
_NONE, _NO_BLOCK = np.empty(0, np.int64), np.empty((0, 0))


def steps_of(nodes: Records, routes: Records, n_levels: Ints, tested: Ints) -> Steps:
    size = min(
        _TABLE_BYTES + _TABLE_BYTES_PER_ROUTE * len(routes),
        2**31 - 1,
        len(routes) * (int(n_levels.max()) + 1),
    )
    tree = Steps(
        nodes, routes, np.empty(len(nodes), STEP), np.empty(len(COMMON_TABLES) + size, np.int8)
    )
    tree.tables[: len(COMMON_TABLES)] = COMMON_TABLES
    n_used = lay_out_steps(tree, n_levels, tested[0] if len(tested) else 0)
    return tree._replace(tables=tree.tables[:n_used].copy())


class Walker(NamedTuple):
    """A tree's arrays, together with a table whose cells are encoded as that tree expects."""

    cells: Cells
    n_rows: int
    tree: Steps
    tested: Ints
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

        layout, n_threads = self.cells.layout, self.n_threads
        # Reading cells of different types would need a branch, so they are converted in blocks.
        is_mixed = self.cells.is_mixed and len(self.tested) <= _MOST_COPIED
        copied = self.tested if is_mixed else _NONE

        def run(start: int, stop: int) -> int:
            listed, moving = (
                _NONE if rows is None else rows[start:stop],
                np.empty(_BLOCK_ROWS, np.int64),
            )
            block = mostly_unused((len(layout), _BLOCK_ROWS + 8)) if is_mixed else _NO_BLOCK
            return descend(
                self.tree, layout, copied, start, listed, moving, block, ends[start:stop]
            )

        if len(self.tested) == 0 or not any(map_spans(run, len(ends), CELLS_PER_ROW, n_threads)):
            return ends, _NONE
        shared = (ends < 0).nonzero()[0]
        ends[shared] = ~ends[shared]
        return ends, shared

    def blend(self, rows: Ints, class_shares: Floats) -> Floats:
        """Averages the class shares of the nodes where each row stops, weighted by its portions."""
        blended = np.zeros((len(rows), class_shares.shape[1]))

        def run(start: int, stop: int) -> None:
            blend(self.walk(), rows[start:stop], class_shares, blended[start:stop])

        map_spans(run, len(rows), CELLS_PER_ROW, self.n_threads)
        return blended

    def visits(self, rows: Ints) -> tuple[Ints, Floats, Ints]:
        """Lists the nodes that each row reaches, its portion in each, and where its list starts."""
        walk, starts = self.walk(), np.zeros(len(rows) + 1, np.int64)
        trace(walk, rows, starts[1:], np.empty(0, np.int64), np.empty(0))
        reached, portions = np.empty(starts[-1], np.int64), np.empty(starts[-1])
        trace(walk, rows, starts[1:], reached, portions)
        return reached, portions, starts

    def walk(self) -> Walk:
        n = len(self.tree.nodes)
        buffers = np.empty(n, np.int64), np.empty(n), np.empty(n, bool)
        return Walk(
            self.cells.layout, self.tree.nodes, self.tree.routes, self.node_weights, *buffers
        )
