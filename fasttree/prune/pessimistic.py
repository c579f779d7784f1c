"""C4.5's collapsing and pessimistic pruning."""

import threading
from collections.abc import Callable
from functools import partial
from statistics import NormalDist

import numpy as np

from fasttree.arrays import AnyArray, Floats, Layout, Records
from fasttree.data.cells import columns_with_missing
from fasttree.data.dataset import Dataset
from fasttree.grow.settings import Settings
from fasttree.histogram.counting import all_rows
from fasttree.kernels.core.records import LEAF, SHARED, NodeSamples
from fasttree.kernels.core.sorting import N_BUCKET_KEYS, N_KEY_ROWS
from fasttree.kernels.core.team import alone, is_main_thread, stopping_all
from fasttree.kernels.prune.pessimistic import (
    PRUNE,
    TASK,
    MutableTree,
    PruningBuffers,
    PruningParams,
    prune_pessimistically,
)
from fasttree.kernels.prune.shrinking import sum_upwards
from fasttree.kernels.runtime.arrays import mostly_unused
from fasttree.threads import thread_map, threads_for
from fasttree.tree.fitted import FittedTree
from fasttree.tree.structure import copy_of, risks_of

_COLLAPSE_SLACK = 0.001
_MOST_BRANCHES = 16
_CELLS_PER_ROW = 64  # Pruning takes about as long as reading so many cells of each row.


def collapse(tree: FittedTree) -> FittedTree:
    """Makes a leaf of every subtree that does not lower the training error."""
    errors = risks_of(tree.stats, "error")
    below = np.where(tree.nodes["column"] == LEAF, errors, 0.0)
    sum_upwards(tree.parents, below)
    return tree.pruned(below >= errors - _COLLAPSE_SLACK)


def prune_by_estimate(
    tree: FittedTree, data: Dataset, weights: Floats, settings: Settings, n_threads: int
) -> FittedTree:
    """Prunes by C4.5's estimate of the errors. It starts again with larger buffers if one fills."""
    confidence = max(float(np.float32(settings.confidence)), 1e-40)  # J48 holds it as a float32.
    z = -NormalDist().inv_cdf(confidence)
    params = PruningParams(confidence, z, bool(settings.subtree_raising))
    cells = tree.walker(data, n_threads).cells
    packed_rows = all_rows(data, weights, n_threads=n_threads)[0].packed_rows
    tested = np.unique(tree.nodes["column"][tree.nodes["missing_branch"] == SHARED])
    shares_missing = columns_with_missing(cells.layout[tested], data.n_rows, n_threads).any()
    n, slack = len(packed_rows), 2
    n_threads = 1 if shares_missing else threads_for(_CELLS_PER_ROW * n, n_threads)
    while True:
        mutable = _mutable_copy(tree, slack)
        arena = np.empty(n * 2 * slack if shares_missing else n, np.int64)
        fractions = np.empty(len(arena) if shares_missing else 0)
        arena[:n], fractions[:n] = packed_rows, 1.0
        allocate = partial(
            _buffers, tree, cells.layout, weights, NodeSamples(arena, fractions), n, slack
        )
        if _prune(mutable, allocate, n, params, n_threads):
            return tree.rebuilt(mutable.nodes[: mutable.n_used[0]], mutable.stats, mutable.routes)
        slack *= 4


def _prune(
    tree: MutableTree,
    allocate: Callable[[], PruningBuffers],
    n_rows: int,
    params: PruningParams,
    n_threads: int,
) -> bool:
    """Prunes in place, and returns False if a buffer is full.

    Threads divide the rows of the large nodes level by level, prune the subtrees below them, and
    then come back up.
    """
    held, team, is_full = threading.local(), alone(), False

    def run(task: Records) -> Records:
        """Runs a task, but only its first step for a large node. Returns the tasks that follow."""
        nonlocal is_full
        if not hasattr(held, "buffers"):
            held.buffers = allocate()
        tasks, (kind, node, start, stop) = held.buffers.tasks, task.item()[:4]
        tasks[0] = task
        is_large = kind == PRUNE and n_threads > 1 and (stop - start) * n_threads > n_rows
        pause_above = (
            1 if is_large and tree.nodes[node]["n_children"] <= _MOST_BRANCHES else len(tasks)
        )
        with stopping_all(team):
            mine = team._replace(hears_signals=is_main_thread())
            n_left = prune_pessimistically(tree, held.buffers, 1, params, pause_above, mine)
        if n_left < 0:
            is_full = True
        return copy_of(tasks[: max(n_left, 0)])

    level, way_up = list(np.array([(PRUNE, 0, 0, n_rows, 0, 0, n_rows, 0.0)], TASK)), []
    while level and not is_full:
        left = [tasks for tasks in thread_map(run, level, n_threads) if len(tasks)]
        way_up.append([tasks[0] for tasks in left])
        level = [task for tasks in left for task in tasks[1:]]
    while way_up and not is_full:
        thread_map(run, way_up.pop(), n_threads)
    return not is_full


def _mutable_copy(tree: FittedTree, slack: int) -> MutableTree:
    def padded(array: AnyArray) -> AnyArray:
        longer = np.empty((slack * len(array), *array.shape[1:]), array.dtype)
        longer[: len(array)].view(np.uint8)[:] = array.view(np.uint8)
        return longer

    return MutableTree(
        nodes=padded(tree.nodes),
        stats=padded(tree.stats),
        routes=padded(tree.routes),
        errors=np.empty(slack * tree.n_nodes),
        first_row=np.empty(slack * tree.n_nodes, np.int64),
        n_used=np.array([tree.n_nodes, len(tree.routes)]),
    )


def _buffers(
    tree: FittedTree, layout: Layout, weights: Floats, samples: NodeSamples, n: int, slack: int
) -> PruningBuffers:
    """Allocates one thread's buffers. `samples` starts with the n rows."""
    n_levels = max(len(f.levels) if f.levels is not None else 2 for f in tree.features) + 3
    return PruningBuffers(
        layout=layout,
        weights=weights,
        packed_rows=samples.packed_rows,
        fractions=samples.fractions,
        tasks=mostly_unused((slack * tree.n_nodes + 4,), TASK),
        keys=mostly_unused((N_KEY_ROWS, max(n, n_levels, N_BUCKET_KEYS)), np.int64),
        spare_fractions=np.empty(n),
        groups=np.empty(n, np.int32),
        starts=np.empty(n_levels, np.int64),
        known_weights=np.empty(n_levels),
        new_group=np.zeros(n_levels, np.int64),
        stats=np.empty(tree.stats.shape[1]),
    )
