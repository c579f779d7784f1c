"""Runs a search: by rollouts on a sample of the rows, and then exactly on all of them."""

from fasttree.data.cells import Cells
from fasttree.grow.batches import Batch
from fasttree.grow.context import FitContext
from fasttree.grow.memory import MemoryBackend
from fasttree.kernels.core.limits import may_split
from fasttree.search.optimal import best_root
from fasttree.search.refitting import Node, Refitting
from fasttree.search.rollouts import Effort, Rollouts
from fasttree.search.sample import take_sample
from fasttree.search.steps import Steps

# These are a part of the result, and so are not in tuning.py.
_THOROUGH = Effort(
    sampled_cells=1 << 21,
    n_rivals=4,
    n_coarse_bins=32,
    n_rounds=2,
    n_passes=3,
    most_depth=6,
    widths={(0, 3): 6, (0, 4): 4, (1, 3): 12},
    wide_cells=1 << 18,
)
# The self-tuning tree searches once for each fold.
_QUICK = Effort(
    sampled_cells=1 << 19, n_rivals=2, n_coarse_bins=16, n_rounds=1, n_passes=1, most_depth=2
)
_LAST_REFITS = 10


def searched_top(cells: Cells, backend: MemoryBackend, root: Node) -> Batch:
    """Returns the top of a self-tuning tree. Unless leaves are limited, the grower goes on."""
    fit, limit = backend.fit, backend.fit.settings.max_leaf_nodes
    sample = take_sample(cells, backend, root, _QUICK.sampled_cells, fit.settings.searched_share)
    budget = _budget(fit, limit or fit.settings.searched_leaves)
    top = Rollouts(sample, _QUICK, backend.n_threads).search(budget).tree
    placed = Refitting(backend.binned, fit, fit.params).placed(top, root).as_grown()
    return Batch.finished(placed.tree) if limit else placed.as_batch(fit.params)


def searched_tree(cells: Cells, backend: MemoryBackend, root: Node) -> Batch:
    """Returns a finished CART tree."""
    fit, n_threads = backend.fit, backend.n_threads
    budget = _budget(fit, fit.settings.max_leaf_nodes)
    sample = take_sample(cells, backend, root, _THOROUGH.sampled_cells)
    rollouts = Rollouts(sample, _THOROUGH, n_threads)
    best, steps = rollouts.search(budget), rollouts.steps
    if sample.is_whole:
        root = sample.root
    else:
        steps = Steps(backend, backend.binned)
        on_all = steps.completed(best.tree, root, budget)
        best = steps.objective.best_of(on_all, steps.greedy(root, budget))
    best = steps.refitted(best, root, _LAST_REFITS)
    if fit.params.max_depth == 2 and budget != 2 and may_split(fit.params, root.stats, 0):
        binned = sample.binned_for_proof(n_threads) if sample.is_whole else backend.binned
        if stump := best_root(binned, fit, root, budget != 3, best.loss, n_threads):
            best = steps.objective.best_of(best, steps.deepened(stump, root, budget))
    return Batch.finished(steps.refitting.placed(best.tree, root).as_grown().tree)


def _budget(fit: FitContext, most_leaves: int | None) -> int | None:
    """Lowers a limit on leaves to what the depth and the rows allow."""
    return most_leaves and min(
        most_leaves, 2 ** min(fit.params.max_depth, 62), int(fit.stats[-1]) + 1
    )
