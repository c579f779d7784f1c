"""Puts a tree's nodes in order, and computes their parents, weights, risks and gains."""

from functools import reduce

import numpy as np

from fasttree.arrays import WEIGHT, Floats, Ints, Records, Stats
from fasttree.criteria import CRITERIA, ERRORS, is_regression
from fasttree.kernels.core.records import NODE, ROUTE
from fasttree.kernels.runtime.arrays import mostly_unused
from fasttree.kernels.tree.freezing import (
    FIRST_NODE,
    N_NODES,
    N_ROUTES,
    OLD,
    PLACE,
    Ordered,
    Source,
    copy_in_order,
)
from fasttree.kernels.tree.measures import find_parents, measure_gains, measure_risks
from fasttree.threads import map_spans, spans, thread_map, threads_for

CELLS_PER_NODE = 16  # Passing over a node takes about as long as reading so many cells.
_SUBTREES_PER_THREAD, _MOST_SUBTREES = 8, 1 << 14
_NO_SUBTREES = np.empty((0, 6), np.int64)


def ordered(source: Source, n_roots: int = 1, n_threads: int = 1) -> Ordered:
    """Returns the nodes that the first `n_roots` reach, in canonical order.

    A node whose column is LEAF ends its path.
    """
    n_nodes, n_routes, n_stats = len(source.nodes), len(source.routes), source.stats.shape[1]
    roots, stack = np.zeros((n_roots, 6), np.int64), mostly_unused((n_nodes, 2), np.int64)

    def copy_top(target: Ordered, fewest_rows: float, skipped: Ints) -> tuple[int, int, int]:
        """Returns the numbers of skipped subtrees, of nodes and of routes."""
        roots[:, OLD] = roots[:, PLACE] = range(n_roots)
        roots[0, FIRST_NODE], roots[1:, FIRST_NODE] = n_roots, -1
        n_skipped = copy_in_order(source, target, roots, fewest_rows, skipped, stack)
        sizes = roots.sum(axis=0).tolist()
        return n_skipped, n_roots + sizes[N_NODES], sizes[N_ROUTES]

    def copy_skipped(target: Ordered, parts: list[Ints]) -> None:
        def copy(part: Ints) -> None:
            own = mostly_unused((n_nodes, 2), np.int64)
            copy_in_order(source, target, part, 0.0, _NO_SUBTREES, own)

        thread_map(copy, parts, n_threads)

    n_threads = threads_for(n_nodes * (CELLS_PER_NODE + n_stats), n_threads)
    if n_threads == 1:
        target = _room_for(n_nodes, n_routes, n_stats)
        _, n_nodes, n_routes = copy_top(target, 0.0, _NO_SUBTREES)
        nodes, stats, routes, order = target
        return Ordered(nodes[:n_nodes], stats[:n_nodes], routes[:n_routes], order[:n_nodes])
    # The small subtrees are listed, then measured, then given their places, and then copied.
    fewest_rows = source.stats[:n_roots, -1].sum() / (_SUBTREES_PER_THREAD * n_threads)
    nowhere, skipped = _room_for(0, 0, n_stats), np.zeros((_MOST_SUBTREES, 6), np.int64)
    skipped = skipped[: copy_top(nowhere, fewest_rows, skipped)[0]]
    parts = [skipped[start:stop] for start, stop in spans(len(skipped), 3 * n_threads)]
    copy_skipped(nowhere, parts)
    target = _room_for(*copy_top(nowhere, fewest_rows, skipped)[1:], n_stats)
    copy_skipped(target, parts)
    copy_top(target, fewest_rows, skipped)  # It comes last, when its pages are mapped.
    return target


def _room_for(n_nodes: int, n_routes: int, n_stats: int) -> Ordered:
    nodes, stats = np.empty(n_nodes, NODE), np.empty((n_nodes, n_stats))
    return Ordered(nodes, stats, np.empty(n_routes, ROUTE), np.empty(n_nodes, np.int64))


def copy_of(nodes: Records) -> Records:
    """Returns a writable copy. It goes through bytes, as NumPy copies records field by field."""
    return nodes.view(np.uint8).copy().view(nodes.dtype)


def parents_of(nodes: Records) -> Ints:
    """Returns the parent of each node, with -1 for a root."""
    parents = np.full(len(nodes), -1)
    find_parents(nodes, parents)
    return parents


def weights_of(stats: Stats, criterion: str) -> Floats:
    return stats[:, WEIGHT].copy() if is_regression(criterion) else _row_sums(stats[:, :-1])


def _row_sums(matrix: Floats) -> Floats:
    """Sums each row. A few columns are added in turn, as NumPy sums a short axis slowly."""
    return reduce(np.add, matrix.T, 0.0) if matrix.shape[1] < 8 else matrix.sum(axis=1)  # type: ignore[arg-type]


def risks_of(stats: Stats, criterion: str, n_threads: int = 1) -> Floats:
    """Returns each node's impurity times its weight. Entropy is in bits; "error" is error rate."""
    record, risks = CRITERIA.get(criterion), np.empty(len(stats))

    def measure(start: int, stop: int) -> None:
        measure_risks(stats[start:stop], record.code if record else ERRORS, risks[start:stop])

    map_spans(measure, len(stats), 2 * stats.shape[1], n_threads)
    return risks / record.cost_per_unit if record and record.cost_per_unit != 1 else risks


def gains_of(risks: Floats, nodes: Records) -> Floats:
    """Returns the fall in risk at each split. It is 0 at a leaf, and where it is only rounding."""
    gains = np.empty(len(risks))
    measure_gains(nodes, risks, gains)
    return gains
