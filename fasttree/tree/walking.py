"""Sends the rows of one table down one tree, on threads."""

from typing import NamedTuple

import numpy as np

from fasttree.arrays import Floats, Ints, Records
from fasttree.data.cells import Cells
from fasttree.kernels.runtime.arrays import mostly_unused
from fasttree.kernels.tree.descending import (
    BLOCK_WIDTH,
    COMMON_TABLES,
    MOVING_ROWS,
    STEP,
    Block,
    Steps,
    descend,
    lay_out_steps,
)
from fasttree.kernels.tree.routing import Walk, blend, trace, trace_back
from fasttree.threads import map_spans

CELLS_PER_ROW = 32  # Sending a row down a tree costs about as much as reading this many cells.
_MOST_COPIED, _MOST_STEPS = 96, 24
_TABLE_BYTES, _TABLE_BYTES_PER_ROUTE = 1 << 23, 16
_NONE = np.empty(0, np.int64)


def steps_of(
    nodes: Records, routes: Records, node_rows: Floats, n_levels: Ints, tested: Ints
) -> Steps:
    is_inner = nodes["n_children"] > 0
    n_passed, n_rows = (float(node_rows[mask].sum()) for mask in (is_inner, ~is_inner))
    usual_depth = round(min(_MOST_STEPS, n_passed / (n_rows or 1.0)))
    needed = int((n_levels[nodes["column"][is_inner]] + 2).sum()) if n_levels.any() else 0
    size = len(COMMON_TABLES) + min(needed, _TABLE_BYTES + _TABLE_BYTES_PER_ROUTE * len(routes))
    tree = Steps(nodes, routes, np.empty(len(nodes), STEP), np.empty(size, np.int8), usual_depth)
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
        # Copying a block of a column is quicker than a step, and spares each step a look at types.
        is_copied = len(self.tested) <= _MOST_COPIED
        copied, n_cells = (self.tested, len(layout) * BLOCK_WIDTH) if is_copied else (_NONE, 0)

        def run(start: int, stop: int) -> int:
            listed, cells = _NONE if rows is None else rows[start:stop], mostly_unused((n_cells,))
            block = Block(
                np.empty(MOVING_ROWS, np.int64),
                np.empty(MOVING_ROWS, np.uint32),
                np.empty(MOVING_ROWS, np.uint32),
                cells,
            )
            return descend(self.tree, layout, copied, start, listed, block, ends[start:stop])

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

    def visits(self, rows: Ints, parents: Ints, depths: Ints) -> tuple[Ints, Floats, Ints]:
        """Lists the nodes that each row reaches, its portion in each, and where its list starts."""
        (ends, shared), starts = self.ends(rows), np.zeros(len(rows) + 1, np.int64)
        if len(shared) == 0:
            np.cumsum(depths[ends] + 1, out=starts[1:])
            reached = np.empty(starts[-1], np.int64)
            trace_back(parents, ends, starts[1:], reached)
            return reached, np.broadcast_to(1.0, len(reached)), starts
        walk = self.walk()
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
