"""Presents each node's test as a small object, so that a format need not decode the arrays."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fasttree.display.values import python_values, show
from fasttree.export.labels import Labels, check_keywords, shown_names
from fasttree.export.regions import Branch, Members, Range
from fasttree.kernels.core.records import LEAF, SHARED
from fasttree.tree.fitted import FittedTree
from fasttree.tree.observed import Observed


@dataclass(frozen=True)
class Threshold:
    """Child 0 takes values up to the threshold, and child 1 the rest."""

    column: str
    children: range
    threshold: Any
    missing: int | None  # This child takes missing values. It is None if all children share them.


@dataclass(frozen=True)
class IsMissing:
    """Child 0 takes every known value, and child 1 the missing ones."""

    column: str
    children: range


@dataclass(frozen=True)
class Subset:
    """One child takes the listed levels. The other takes all else, even missing or unseen."""

    column: str
    inside: int
    outside: int
    levels: list[Any]


@dataclass(frozen=True)
class Multiway:
    """Each level that reached the node has a child. Others stop here; missing ones are shared."""

    column: str
    child_of: dict[int, int]  # Its keys are positions in `levels`.
    levels: list[Any]  # These are all the column's levels.


Condition = Threshold | IsMissing | Subset | Multiway


class Reader:
    """Reads a tree's tests and predictions as plain Python values."""

    def __init__(self, tree: FittedTree, labels: Labels | None = None) -> None:
        self.tree, self._labels = tree, labels or {}
        check_keywords(self._labels)
        self.classes = python_values(tree.classes)
        self._nodes, self._answers = tree.nodes.tolist(), tree.node_answers.tolist()
        self._values: dict[int, list[Any]] = {}

    @cached_property
    def observed(self) -> Observed:
        return Observed(self.tree, self._labels.get("positive"))

    @cached_property
    def column_names(self) -> list[str]:
        names = [feature.name for feature in self.tree.features]
        return shown_names("feature_names", names, self._labels.get("feature_names"))

    @cached_property
    def class_names(self) -> list[str]:
        return shown_names("class_names", self.classes, self._labels.get("class_names"))

    @property
    def title(self) -> str:
        return show(self._labels.get("title") or self.tree.target)

    @property
    def shares_missing(self) -> bool:
        """Whether any node sends a row with a missing value down all of its branches."""
        return bool((self.tree.nodes["missing_branch"] == SHARED).any())

    def label(self, node: int) -> Any:
        """Returns the class or value that a node predicts."""
        answer = self._answers[node]
        return answer if self.tree.is_regression else self.classes[answer]

    def threshold(self, j: int, stored: float) -> Any:
        """Returns the value that a stored threshold of column j stands for."""
        return stored if self.tree.features[j].cuts is None else self.values_of(j)[int(stored)]

    def first_range(self, node: int) -> Range | None:
        """Returns the region of the first branch, if the node tests a number and shares no rows."""
        threshold, j, missing = self._nodes[node][:3]
        is_range = missing != SHARED and self.tree.features[j].levels is None
        return Range(j, float(missing == 0), None, threshold) if is_range else None

    def branches(self, node: int) -> list[Branch]:
        """Lists a node's branches. A multiway node's last has no child, and takes other values."""
        threshold, j, missing, first_child, n_children, first_route, n_routes = self._nodes[node]
        if j == LEAF:
            return []
        weights = self.tree.node_weights
        shares = [
            float(weights[first_child + b] / weights[node] if missing == SHARED else b == missing)
            for b in range(n_children)
        ]
        if not n_routes and self.tree.features[j].levels is not None:
            known = Members(j, shares[0], frozenset(), negated=True)
            unknown = Members(j, shares[1], frozenset())
            return [Branch(known, first_child), Branch(unknown, first_child + 1)]
        if not n_routes:
            low, high = Range(j, shares[0], high=threshold), Range(j, shares[1], low=threshold)
            return [Branch(low, first_child), Branch(high, first_child + 1)]
        routes = self.tree.routes[first_route : first_route + n_routes].tolist()
        if missing == SHARED:
            others = Members(j, 0.0, frozenset(level for level, _ in routes), negated=True)
            by_level = [
                Branch(Members(j, shares[b], frozenset([k]), is_one_of_many=True), first_child + b)
                for k, b in routes
            ]
            return [*by_level, Branch(others, None)]
        listed = frozenset(level for level, branch in routes if branch != missing)
        return [
            Branch(Members(j, 0.0, listed), first_child + 1 - missing),
            Branch(Members(j, 1.0, listed, negated=True), first_child + missing),
        ]

    def condition(self, node: int) -> Condition | None:
        """Returns the test that a node makes, or None for a leaf."""
        threshold, j, missing, first_child, n_children, first_route, n_routes = self._nodes[node]
        if j == LEAF:
            return None
        feature, children = self.tree.features[j], range(first_child, first_child + n_children)
        if not n_routes:
            if threshold == math.inf:
                return IsMissing(feature.name, children)
            value = self.threshold(j, threshold)
            return Threshold(feature.name, children, value, None if missing == SHARED else missing)
        levels = self.values_of(j)
        routes = self.tree.routes[first_route : first_route + n_routes].tolist()
        if missing == SHARED:
            child_of = {level: children[branch] for level, branch in routes}
            return Multiway(feature.name, child_of, levels)
        listed = [levels[level] for level, branch in routes if branch != missing]
        return Subset(feature.name, children[1 - missing], children[missing], listed)

    def values_of(self, j: int) -> list[Any]:
        """Returns the levels of column j or, if it is numeric, the thresholds that it lists."""
        if j not in self._values:
            feature = self.tree.features[j]
            values = feature.cuts if feature.levels is None else feature.levels
            assert values is not None
            self._values[j] = python_values(values, feature.clock)
        return self._values[j]
