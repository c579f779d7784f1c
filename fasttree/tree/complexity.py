"""Prunes by cost-complexity: finds the best subtree for each alpha, the penalty per leaf."""

from dataclasses import dataclass

import numpy as np

from fasttree.arrays import Floats, Ints, Records
from fasttree.kernels.prune.complexity import LEAVES, weakest_links
from fasttree.tree.fitted import FittedTree
from fasttree.tree.structure import gains_of, risks_of

ALPHA_TIE = 1e-10
_PREVAILING = 2 / 3


@dataclass(frozen=True)
class Path:
    """Ever smaller subtrees, starting with the whole. Risks and alphas are per unit of weight."""

    node_alphas: Floats  # From this alpha on, each node is a leaf or is gone.
    alphas: Floats  # From this alpha on, each subtree is the best.
    risks: Floats
    n_leaves: Ints


def has_prevailing_class(tree: FittedTree) -> bool:
    """Tells whether one class has so much of the weight that accuracy hides the tree's worth."""
    return not tree.is_regression and bool(tree.class_shares[0].max() > _PREVAILING)


def error_in_words(tree: FittedTree) -> str:
    return "mean squared error" if tree.is_regression else "error rate"


def error_measure(tree: FittedTree) -> str:
    """Names the risk that Breiman and rpart prune by. scikit-learn prunes by impurity instead."""
    return tree.criterion if tree.is_regression else "error"


def weakest_alphas(nodes: Records, risks: Floats) -> tuple[Floats, Floats, Ints]:
    """Returns each node's alpha, and the fall in risk and the leaves that pruning it gives up."""
    gains, alphas = gains_of(risks, nodes), np.empty(len(nodes))
    links = np.empty((4, len(nodes)), np.int64)
    weakest_links(nodes, gains, alphas, links)
    return alphas, gains, links[LEAVES]


def pruning_path(tree: FittedTree, measure: str) -> Path:
    risks = risks_of(tree.stats, measure) / tree.node_weights[0]
    alphas, gains, n_leaves = weakest_alphas(tree.nodes, risks)
    steps = np.flatnonzero(n_leaves)
    steps = steps[np.argsort(alphas[steps], kind="stable")]
    whole = risks[tree.nodes["n_children"] == 0].sum()
    return Path(
        node_alphas=alphas,
        alphas=np.concatenate([[0.0], alphas[steps]]),
        risks=np.concatenate([[whole], gains[steps]]).cumsum(),
        n_leaves=np.concatenate([[tree.n_leaves], -n_leaves[steps]]).cumsum(),
    )


def prune_at(tree: FittedTree, path: Path, alpha: float) -> FittedTree:
    return tree.pruned(path.node_alphas <= alpha * (1 + ALPHA_TIE))


def prune_by_alpha(tree: FittedTree, ccp_alpha: float, cp: float) -> FittedTree:
    """Prunes by scikit-learn's `ccp_alpha`, and then by rpart's `cp`. A zero skips its step."""
    if ccp_alpha:
        tree = prune_at(tree, pruning_path(tree, tree.criterion), ccp_alpha)
    if cp:
        path = pruning_path(tree, error_measure(tree))
        tree = prune_at(tree, path, cp * path.risks[-1])
    return tree
