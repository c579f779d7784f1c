"""Builds, takes apart and prunes the small binary trees that a search compares."""

import math
from dataclasses import replace
from functools import cmp_to_key
from typing import NamedTuple

import numpy as np

from fasttree.arrays import AnyArray, Ints, Records
from fasttree.criteria import ERRORS
from fasttree.grow.context import FitContext
from fasttree.grow.fragments import TreeFragment, as_one
from fasttree.kernels.core.criteria import risk_of
from fasttree.kernels.core.records import GROWING_NODE, LEAF, ROUTE
from fasttree.kernels.grow.buffers import node_buffer
from fasttree.kernels.grow.frontier import least_needed
from fasttree.kernels.search.budget import (
    LISTED_NODE,
    NO_BUDGET,
    TreeArrays,
    copy_best_subtree,
    list_nodes,
    place_losses,
)
from fasttree.kernels.split.candidates import NO_LIMIT

_ROUNDING = 1e-11  # Losses that differ by less than this share of the root's are equal.


class Scored(NamedTuple):
    """A tree that has no needless split, and what it loses on its rows."""

    tree: TreeFragment
    loss: float
    weakest: float  # If it has just grown within a budget, a split had to gain this much.

    @property
    def n_leaves(self) -> int:
        return (len(self.tree.nodes) + 1) // 2


class Growth(NamedTuple):
    """How a tree grew best first: from so many nodes, by this criterion, by so many splits."""

    n_given: int
    criterion: int
    n_splits: int  # It is 0 for no limit.


_NO_GROWTH = Growth(NO_LIMIT, ERRORS, 0)


class Objective:
    """What a search minimises: errors or squared error, and for the self-tuning tree impurity."""

    def __init__(self, fit: FitContext) -> None:
        self.params = fit.params
        if not (fit.params.is_regression or fit.settings.record.self_tuning):
            self.params = fit.params._replace(criterion=ERRORS, logs=np.empty(0))
        self.tolerance = _ROUNDING * risk_of(self.params.criterion, fit.stats)

    def is_better(self, found: Scored, other: Scored) -> bool:
        return bool(found.loss < other.loss - self.tolerance / 2)

    def best_of(self, first: Scored, *others: Scored) -> Scored:
        for other in others:
            first = other if self.is_better(other, first) else first
        return first

    def ranked(self, rivals: list[Scored]) -> list[Scored]:
        """Puts the best first. Those that are equal but for rounding keep their order."""

        def compare(first: Scored, second: Scored) -> int:
            return self.is_better(second, first) - self.is_better(first, second)

        return sorted(rivals, key=cmp_to_key(compare))

    def pruned(self, tree: TreeFragment, budget: int | None, growth: Growth = _NO_GROWTH) -> Scored:
        """Returns the best subtree with up to `budget` leaves."""
        arrays, listed = arrays_of(tree), np.empty(len(tree.nodes), LISTED_NODE)
        listed = listed[: list_nodes(arrays, growth.n_given, growth.criterion, listed)]
        weakest, most_splits = 0.0, NO_BUDGET if budget is None else budget - 1
        if growth.n_splits:  # Any further splits are there only by the threads' timing.
            new = np.sort(listed["priority"][np.isfinite(listed["priority"])])
            weakest = least_needed(new[-growth.n_splits :]) if len(new) >= growth.n_splits else 0.0
        losses = np.empty(place_losses(listed, weakest, most_splits))
        pruned = node_buffer(tree.stats[:1], len(listed), len(tree.routes))
        job = self.params, most_splits, self.tolerance, listed, losses
        copy_best_subtree(arrays, *job, pruned)
        return Scored(TreeFragment.of_buffer(pruned), float(losses[-1]), weakest)


def arrays_of(tree: TreeFragment) -> TreeArrays:
    return TreeArrays(tree.nodes, tree.stats, tree.routes)


def numeric_stump(column: int, threshold: float, missing_branch: int) -> TreeFragment:
    return _stump(column, threshold, missing_branch, np.empty(0, ROUTE))


def subset_stump(
    column: int, levels: Ints, branches: AnyArray, missing_branch: int
) -> TreeFragment:
    routes = np.empty(len(levels), ROUTE)
    routes["level"], routes["branch"] = levels, branches
    return _stump(column, math.nan, missing_branch, routes)


def _stump(column: int, threshold: float, missing_branch: int, routes: Records) -> TreeFragment:
    """Returns a tree of one split, without stats."""
    nodes = np.zeros(3, GROWING_NODE)
    nodes["column"] = LEAF
    nodes[0] = threshold, column, missing_branch, 1, 2, 0, len(routes), math.nan
    return TreeFragment(nodes, np.empty((3, 0)), routes)


def root_split(tree: TreeFragment) -> TreeFragment:
    """Returns the first split of a pruned tree, which has its children and routes first."""
    root = tree.nodes[0]
    routes = tree.routes[: root["n_routes"]]
    return _stump(root["column"], root["threshold"], root["missing_branch"], routes)


def branch(tree: TreeFragment, side: int) -> TreeFragment:
    """Returns the subtree on one side of a pruned tree's root."""
    order = np.arange(len(tree.nodes))
    order[0] = 1 + side
    return TreeFragment(tree.nodes.take(order), tree.stats.take(order, axis=0), tree.routes)


def joined(root: TreeFragment, left: TreeFragment, right: TreeFragment) -> TreeFragment:
    """Hangs two trees below a single split."""
    below = [replace(tree, graft=(root, np.array([i]))) for i, tree in ((1, left), (2, right))]
    return as_one([root, *below])
