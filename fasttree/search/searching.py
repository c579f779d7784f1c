"""Runs a search: by rollouts on a sample of the rows, and then exactly on all of them."""

from dataclasses import replace

from fasttree.data.cells import Cells
from fasttree.grow.batches import Batch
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
    most_depth=12,
    widths={3: 12, 4: 4},
    wide_cells=1 << 18,
)
# The self-tuning tree searches once for each fold.
_QUICK = Effort(
    sampled_cells=1 << 19, n_rivals=2, n_coarse_bins=16, n_rounds=1, n_passes=1, most_depth=2
)
_LAST_PASSES = 10


def searched_tree(cells: Cells, backend: MemoryBackend, root: Node) -> Batch:
    """Returns the tree as a batch. Its nodes are the leaves that the grower should go on from."""
    fit, settings, n_threads = backend.fit, backend.fit.settings, backend.n_threads
    effort = _QUICK if settings.record.self_tuning else _THOROUGH
    budget = settings.max_leaf_nodes or settings.searched_leaves
    budget = budget and min(budget, 2 ** min(fit.params.max_depth, 62), int(root.stats[-1]) + 1)
    sample = take_sample(cells, backend, root, effort.sampled_cells)
    rollouts = Rollouts(sample, effort, n_threads)
    best = rollouts.search(budget)
    if settings.record.self_tuning:
        placed = Refitting(backend.binned, fit, fit.params).placed(best.tree, root)
        batch = placed.as_batch(fit.params)
        return replace(batch, nodes=batch.nodes[:0]) if settings.max_leaf_nodes else batch

    steps, binned = rollouts.steps, sample.binned
    if sample.is_whole:
        root = sample.root
    else:
        steps, binned = Steps(backend, backend.binned), backend.binned
        on_all = steps.completed(best.tree, root, budget)
        best = steps.objective.best_of(on_all, steps.greedy(root, budget))
    best = steps.refitted(best, root, _LAST_PASSES)
    if fit.params.max_depth == 2 and budget != 2 and may_split(fit.params, root.stats, 0):
        stump = best_root(binned, fit, root, budget != 3, best.loss, n_threads)
        best = (
            best
            if stump is None
            else steps.objective.best_of(best, steps.deepened(stump, root, budget))
        )
    return Batch.finished(best.tree)
