"""C4.5's collapsing and pessimistic pruning."""

from statistics import NormalDist

import numpy as np

from fasttree.arrays import AnyArray, Floats, Ints, Layout
from fasttree.data.dataset import Dataset
from fasttree.grow.settings import Settings
from fasttree.histogram.counting import all_rows
from fasttree.kernels.core.records import LEAF, SHARED
from fasttree.kernels.core.sorting import N_BUCKET_KEYS, N_KEY_ROWS
from fasttree.kernels.prune.pessimistic import (
    PRUNE,
    TASK,
    MutableTree,
    PruningBuffers,
    PruningParams,
    prune_pessimistically,
)
from fasttree.kernels.prune.shrinking import sum_upwards
from fasttree.threads import thread_map, threads_for
from fasttree.tree.fitted import FittedTree
from fasttree.tree.structure import risks_of

_COLLAPSE_SLACK = 0.001
_MOST_BRANCHES = 16
_SHARED_BY_THREADS = "layout", "weights", "packed_rows", "fractions"  # fields of PruningBuffers


def collapse(tree: FittedTree) -> FittedTree:
    """Makes a leaf of every subtree that does not lower the training error."""
    errors = risks_of(tree.stats, "error")
    below = np.where(tree.nodes["column"] == LEAF, errors, 0.0)
    sum_upwards(tree.parents, below.reshape(-1, 1))
    return tree.pruned(below >= errors - _COLLAPSE_SLACK)


def prune_by_estimate(
    tree: FittedTree, data: Dataset, weights: Floats, settings: Settings, n_threads: int
) -> FittedTree:
    """Prunes by C4.5's estimate of the errors. It starts again with larger buffers if one fills."""
    confidence = max(float(np.float32(settings.confidence)), 1e-40)  # J48 holds it as a float32.
    z = -NormalDist().inv_cdf(confidence)
    params = PruningParams(confidence, z, bool(settings.subtree_raising))
    cells, packed_rows = tree.walker(data, n_threads).cells, all_rows(data, weights)[0].packed_rows
    tested = np.unique(tree.nodes["column"][tree.nodes["missing_branch"] == SHARED])
    n_checking = threads_for(len(tested) * data.n_rows, n_threads)
    shares_missing = any(thread_map(cells.has_missing, tested.tolist(), n_checking))
    slack = 2
    while True:
        mutable = _mutable_copy(tree, slack)
        buffers = _allocate(tree, cells.layout, weights, packed_rows, shares_missing, slack)
        if _prune(mutable, buffers, len(packed_rows), params, 1 if shares_missing else n_threads):
            return tree.rebuilt(mutable.nodes[: mutable.n_used[0]], mutable.stats, mutable.routes)
        slack *= 4


def _prune(
    tree: MutableTree, buffers: PruningBuffers, n_rows: int, params: PruningParams, n_threads: int
) -> bool:
    """Prunes in place, a branch of the root to a thread. Returns False if a buffer is full."""
    buffers.tasks[:1] = 0
    root = buffers.tasks[0]
    root["kind"], root["stop"], root["free"] = PRUNE, n_rows, n_rows
    n_branches = int(tree.nodes["n_children"][0])
    if threads_for(16 * n_rows, n_threads) > 1 and 0 < n_branches <= _MOST_BRANCHES:
        if prune_pessimistically(tree, buffers, 1, params, 1) != n_branches + 1:
            return False
        # Each branch, and then the root, gets an equal part of the spare nodes and routes.
        capacity = len(tree.nodes), len(tree.routes)
        limits = np.linspace(tree.n_used, capacity, n_branches + 2).astype(np.int64)

        def prune_branch(branch: int) -> int:
            n_nodes, n_routes = limits[branch + 1]
            part = tree._replace(
                nodes=tree.nodes[:n_nodes],
                routes=tree.routes[:n_routes],
                n_used=limits[branch].copy(),
            )
            private = {
                name: np.zeros(like.shape, like.dtype)
                for name, like in buffers._asdict().items()
                if name not in _SHARED_BY_THREADS
            }
            private["tasks"][0] = buffers.tasks[branch + 1]
            for_branch = buffers._replace(**private)
            return prune_pessimistically(part, for_branch, 1, params, len(buffers.tasks))

        if any(thread_map(prune_branch, range(n_branches), n_threads)):
            return False
        tree.n_used[:] = limits[-2]
    return prune_pessimistically(tree, buffers, 1, params, len(buffers.tasks)) == 0


def _mutable_copy(tree: FittedTree, slack: int) -> MutableTree:
    def padded(array: AnyArray) -> AnyArray:
        longer = np.empty((slack * len(array), *array.shape[1:]), array.dtype)
        longer[: len(array)] = array
        return longer

    return MutableTree(
        nodes=padded(tree.nodes),
        stats=padded(tree.stats),
        routes=padded(tree.routes),
        errors=np.empty(slack * tree.n_nodes),
        first_row=np.empty(slack * tree.n_nodes, np.int64),
        n_used=np.array([tree.n_nodes, len(tree.routes)]),
    )


def _allocate(
    tree: FittedTree,
    layout: Layout,
    weights: Floats,
    packed_rows: Ints,
    shares_missing: bool,
    slack: int,
) -> PruningBuffers:
    n = len(packed_rows)
    arena = np.empty(n * 2 * slack if shares_missing else n, np.int64)
    fractions = np.empty(len(arena) if shares_missing else 0)
    arena[:n], fractions[:n] = packed_rows, 1.0
    n_levels = max(len(f.levels) if f.levels is not None else 2 for f in tree.features) + 3
    return PruningBuffers(
        layout=layout,
        weights=weights,
        packed_rows=arena,
        fractions=fractions,
        tasks=np.empty(slack * tree.n_nodes + 4, TASK),
        keys=np.empty((N_KEY_ROWS, max(n, n_levels, N_BUCKET_KEYS)), np.int64),
        spare_fractions=np.empty(n),
        groups=np.empty(n, np.int32),
        starts=np.empty(n_levels, np.int64),
        known_weights=np.empty(n_levels),
        new_group=np.zeros(n_levels, np.int64),
        stats=np.empty(tree.stats.shape[1]),
    )
