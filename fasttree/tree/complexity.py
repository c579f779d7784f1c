"""Cost-complexity pruning: the best subtree for any price of a leaf."""

from dataclasses import dataclass

import numpy as np

from fasttree.kernels.complexity import LEAVES, weakest_links
from fasttree.kernels.jit import Array
from fasttree.tree.structure import gains_of, risks_of
from fasttree.tree.tree import Tree

PRICE_TIE = 1e-10


@dataclass(frozen=True)
class Path:
    """Ever smaller subtrees, starting with the whole. Risks and prices are per unit of weight."""

    node_prices: Array  # from which each node is a leaf, or gone
    prices: Array  # from which each subtree is the best
    risks: Array
    n_leaves: Array


def error_in_words(tree: Tree) -> str:
    return "mean squared error" if tree.is_regression else "error rate"


def error_measure(tree: Tree) -> str:
    """The risk that Breiman and rpart prune by. scikit-learn prunes by impurity."""
    return tree.criterion if tree.is_regression else "error"


def pruning_path(tree: Tree, measure: str) -> Path:
    risks = risks_of(tree.stats, measure) / tree.node_weights[0]
    gains, prices = gains_of(risks, tree.parents), np.empty(tree.n_nodes)
    links = np.empty((4, tree.n_nodes), np.int64)
    weakest_links(tree.nodes, gains, prices, links)
    steps = np.flatnonzero(links[LEAVES])
    steps = steps[np.argsort(prices[steps], kind="stable")]
    whole = risks[tree.nodes["n_children"] == 0].sum()
    return Path(
        node_prices=prices,
        prices=np.concatenate([[0.0], prices[steps]]),
        risks=np.concatenate([[whole], gains[steps]]).cumsum(),
        n_leaves=np.concatenate([[tree.n_leaves], -links[LEAVES, steps]]).cumsum(),
    )


def prune_at(tree: Tree, path: Path, price: float) -> Tree:
    return tree.pruned(path.node_prices <= price * (1 + PRICE_TIE))


def prune_by_price(tree: Tree, ccp_alpha: float, cp: float) -> Tree:
    if ccp_alpha:
        tree = prune_at(tree, pruning_path(tree, tree.criterion), ccp_alpha)
    if cp:
        path = pruning_path(tree, error_measure(tree))
        tree = prune_at(tree, path, cp * path.risks[-1])
    return tree
