"""A node's test as a small object, so that no format reads the tree's arrays."""

import math
from dataclasses import dataclass
from typing import Any

from fasttree.display.values import python_values
from fasttree.export.regions import Branch, Members, Range
from fasttree.kernels.core.records import LEAF, SHARED
from fasttree.tree.fitted import FittedTree


@dataclass(frozen=True)
class Threshold:
    """Child 0 takes values up to the threshold, and child 1 the rest."""

    column: str
    children: range
    threshold: Any
    missing: int | None  # the child that takes gaps; None if they are shared


@dataclass(frozen=True)
class IsMissing:
    """Child 0 takes every value, and child 1 the gaps."""

    column: str
    children: range


@dataclass(frozen=True)
class Subset:
    """One child takes the listed levels. The other takes all else: gaps and unseen levels too."""

    column: str
    inside: int
    outside: int
    levels: list[Any]


@dataclass(frozen=True)
class Multiway:
    """A child per level that reached the node. Other levels stop here, and gaps are shared."""

    column: str
    child_of: dict[int, int]  # by position in `levels`
    levels: list[Any]  # of the whole column


Condition = Threshold | IsMissing | Subset | Multiway


class Reader:
    """Reads a tree in Python's own values."""

    def __init__(self, tree: FittedTree) -> None:
        self.tree = tree
        self.classes = python_values(tree.classes)
        self._nodes, self._answers = tree.nodes.tolist(), tree.node_answers.tolist()
        self._values: dict[int, list[Any]] = {}

    def label(self, node: int) -> Any:
        """The node's own prediction."""
        answer = self._answers[node]
        return answer if self.tree.is_regression else self.classes[answer]

    def threshold(self, j: int, stored: float) -> Any:
        return stored if self.tree.features[j].cuts is None else self.values_of(j)[int(stored)]

    def branches(self, node: int) -> list[Branch]:
        """A leaf has none. Branches by level end in one, with no child, for all other values."""
        threshold, j, missing, first_child, n_children, first_route, n_routes = self._nodes[node]
        if j == LEAF:
            return []
        weights = self.tree.node_weights
        gaps = [
            float(weights[first_child + b] / weights[node] if missing == SHARED else b == missing)
            for b in range(n_children)
        ]
        if not n_routes and self.tree.features[j].levels is not None:
            known, unknown = (
                Members(j, gaps[0], frozenset(), negated=True),
                Members(j, gaps[1], frozenset()),
            )
            return [Branch(known, first_child), Branch(unknown, first_child + 1)]
        if not n_routes:
            low, high = Range(j, gaps[0], high=threshold), Range(j, gaps[1], low=threshold)
            return [Branch(low, first_child), Branch(high, first_child + 1)]
        routes = self.tree.routes[first_route : first_route + n_routes].tolist()
        if missing == SHARED:
            others = Members(j, 0.0, frozenset(level for level, _ in routes), negated=True)
            return [
                *(
                    Branch(
                        Members(j, gaps[b], frozenset([level]), is_one_of_many=True),
                        first_child + b,
                    )
                    for level, b in routes
                ),
                Branch(others, None),
            ]
        listed = frozenset(level for level, branch in routes if branch != missing)
        return [
            Branch(Members(j, 0.0, listed), first_child + 1 - missing),
            Branch(Members(j, 1.0, listed, negated=True), first_child + missing),
        ]

    def condition(self, node: int) -> Condition | None:
        """None for a leaf."""
        threshold, j, missing, first_child, n_children, first_route, n_routes = self._nodes[node]
        if j == LEAF:
            return None
        feature, children = self.tree.features[j], range(first_child, first_child + n_children)
        if not n_routes:
            if threshold == math.inf:
                return IsMissing(feature.name, children)
            value = self.threshold(j, threshold)
            return Threshold(feature.name, children, value, None if missing == SHARED else missing)
        levels, routes = (
            self.values_of(j),
            self.tree.routes[first_route : first_route + n_routes].tolist(),
        )
        if missing == SHARED:
            return Multiway(
                feature.name, {level: children[branch] for level, branch in routes}, levels
            )
        listed = [levels[level] for level, branch in routes if branch != missing]
        return Subset(feature.name, children[1 - missing], children[missing], listed)

    def values_of(self, j: int) -> list[Any]:
        """A column's levels, or its cuts."""
        if j not in self._values:
            feature = self.tree.features[j]
            values = feature.cuts if feature.levels is None else feature.levels
            assert values is not None
            self._values[j] = python_values(values, feature.clock)
        return self._values[j]
