"""C4.5's collapsing and pessimistic pruning."""

from statistics import NormalDist

import numpy as np

from fasttree.arrays import Array
from fasttree.data.dataset import Dataset
from fasttree.grow.settings import Settings
from fasttree.histogram.counting import all_rows
from fasttree.kernels.core.records import LEAF, SHARED
from fasttree.kernels.core.sorting import N_BUCKET_KEYS, N_KEY_ROWS
from fasttree.kernels.prune.pessimistic import (
    FREE,
    KIND,
    PRUNE,
    STOP,
    TASK_FIELDS,
    Draft,
    Estimate,
    Sieve,
    prune_pessimistically,
)
from fasttree.kernels.prune.shrinking import sum_upwards
from fasttree.threads import thread_map, threads_for
from fasttree.tree.fitted import FittedTree
from fasttree.tree.structure import risks_of

_COLLAPSE_SLACK = 0.001
_MOST_BRANCHES = 16
_COMMON = (
    "layout",
    "weights",
    "packed_rows",
    "fractions",
)  # the parts of a Sieve that threads share


def collapse(tree: FittedTree) -> FittedTree:
    """Makes a leaf of every subtree that mends no training error."""
    errors = risks_of(tree.stats, "error")
    below = np.where(tree.nodes["column"] == LEAF, errors, 0.0)
    sum_upwards(tree.parents, below.reshape(-1, 1))
    return tree.pruned(below >= errors - _COLLAPSE_SLACK)


def prune_by_estimate(
    tree: FittedTree, data: Dataset, weights: Array, settings: Settings, n_threads: int
) -> FittedTree:
    confidence = max(float(np.float32(settings.confidence)), 1e-40)  # as J48 holds it
    estimate = Estimate(
        confidence, -NormalDist().inv_cdf(confidence), bool(settings.subtree_raising)
    )
    cells, packed_rows = tree.walker(data, n_threads).cells, all_rows(data, weights)[0].packed_rows
    tested = np.unique(tree.nodes["column"][tree.nodes["missing_branch"] == SHARED])
    n_looking = threads_for(len(tested) * data.n_rows, n_threads)
    slack, shares_missing = 2, any(thread_map(cells.has_missing, tested.tolist(), n_looking))
    while True:
        draft, sieve = (
            _draft(tree, slack),
            _sieve(tree, cells.layout, weights, packed_rows, shares_missing, slack),
        )
        if _prune(draft, sieve, len(packed_rows), estimate, 1 if shares_missing else n_threads):
            return tree.rebuilt(draft.nodes[: draft.used[0]], draft.stats, draft.routes)
        slack *= 4


def _prune(draft: Draft, sieve: Sieve, n_rows: int, estimate: Estimate, n_threads: int) -> bool:
    """False if room ran out. Threads take a branch of the root each, unless rows are shared."""
    sieve.tasks[0], n_tasks = 0, 1
    sieve.tasks[0, [KIND, STOP, FREE]] = PRUNE, n_rows, n_rows
    n_branches = int(draft.nodes["n_children"][0])
    if threads_for(16 * n_rows, n_threads) > 1 and 0 < n_branches <= _MOST_BRANCHES:
        if prune_pessimistically(draft, sieve, n_tasks, estimate, 1) != n_branches + 1:
            return False
        # Each branch, and then the root, gets an equal part of the spare nodes and routes.
        limits = np.linspace(
            draft.used, (len(draft.nodes), len(draft.routes)), n_branches + 2
        ).astype(np.int64)

        def prune_branch(branch: int) -> int:
            own = draft._replace(
                nodes=draft.nodes[: limits[branch + 1, 0]],
                routes=draft.routes[: limits[branch + 1, 1]],
                used=limits[branch].copy(),
            )
            buffers = sieve._replace(
                **{
                    name: np.zeros(like.shape, like.dtype)
                    for name, like in sieve._asdict().items()
                    if name not in _COMMON
                }
            )
            buffers.tasks[0] = sieve.tasks[branch + 1]
            return prune_pessimistically(own, buffers, 1, estimate, len(buffers.tasks))

        if any(thread_map(prune_branch, range(n_branches), n_threads)):
            return False
        draft.used[:] = limits[-2]
    return prune_pessimistically(draft, sieve, n_tasks, estimate, len(sieve.tasks)) == 0


def _draft(tree: FittedTree, slack: int) -> Draft:
    def padded(array: Array) -> Array:
        buffers = np.empty((slack * len(array), *array.shape[1:]), array.dtype)
        buffers[: len(array)] = array
        return buffers

    used = np.array([tree.n_nodes, len(tree.routes)])
    return Draft(
        padded(tree.nodes),
        padded(tree.stats),
        padded(tree.routes),
        np.empty(slack * tree.n_nodes),
        np.empty(slack * tree.n_nodes, np.int64),
        used,
    )


def _sieve(
    tree: FittedTree,
    layout: Array,
    weights: Array,
    packed_rows: Array,
    shares_missing: bool,
    slack: int,
) -> Sieve:
    n, n_tasks = len(packed_rows), slack * tree.n_nodes + 4
    arena = np.empty(n * 2 * slack if shares_missing else n, np.int64)
    fractions = np.empty(len(arena) if shares_missing else 0)
    arena[:n], fractions[:n] = packed_rows, 1.0
    n_levels = max(len(f.levels) if f.levels is not None else 2 for f in tree.features) + 3
    return Sieve(
        layout=layout,
        weights=weights,
        packed_rows=arena,
        fractions=fractions,
        tasks=np.empty((n_tasks, TASK_FIELDS), np.int64),
        shares=np.empty(n_tasks),
        keys=np.empty((N_KEY_ROWS, max(n, n_levels, N_BUCKET_KEYS)), np.int64),
        spare_fractions=np.empty(n),
        groups=np.empty(n, np.int32),
        starts=np.empty(n_levels, np.int64),
        known=np.empty(n_levels),
        new_group=np.zeros(n_levels, np.int64),
        stats=np.empty(tree.stats.shape[1]),
    )
