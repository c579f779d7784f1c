"""The textbook's pre-pruning and post-pruning, on validation rows."""

import numpy as np

from fasttree.kernels.core.records import LEAF
from fasttree.kernels.prune.validation import Visits, prune_by_losses
from fasttree.prune.held_out import HeldOut
from fasttree.tree.fitted import FittedTree


def prune_on(tree: FittedTree, held_out: HeldOut, top_down: bool, n_threads: int) -> FittedTree:
    """Prunes by held-out rows. Top down, it equals pre-pruning: no split depends on those below."""
    walker, losses, shared = held_out.judge(tree, n_threads)
    reached, portions, starts = walker.visits(shared.rows, tree.parents, tree.depths)
    order = np.argsort(reached, kind="stable")
    visits = Visits(
        starts=np.searchsorted(reached[order], np.arange(tree.n_nodes + 1)),
        positions=np.repeat(np.arange(len(shared.rows)), np.diff(starts))[order],
        portions=portions[order],
    )
    nodes = tree.nodes.copy()
    if top_down:
        nodes["column"] = LEAF
    walk, columns = walker.walk()._replace(nodes=nodes), tree.nodes["column"].copy()
    blended, trial = np.zeros((2, len(shared.rows), len(tree.classes)))
    prune_by_losses(walk, columns, tree.parents, losses, shared, visits, top_down, blended, trial)
    return tree.rebuilt(nodes, tree.stats, tree.routes)
