"""What a node's training rows did. Shrinkage and class weights make its estimate differ."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fasttree.arrays import MEAN, SQUARES, Floats
from fasttree.errors import InputError
from fasttree.tree.fitted import FittedTree


class Observed:
    """The figures go by the sample weights, and not by the class weights."""

    def __init__(self, tree: FittedTree, positive: Any = None) -> None:
        self.tree, self.weights = tree, tree.node_weights
        self.by_class = np.empty((tree.n_nodes, 0))
        self.class_weights = None if tree.origin is None else tree.origin.class_weights
        if not tree.is_regression:
            self.by_class = tree.class_weights
            if self.class_weights is not None:
                factors = np.array(self.class_weights)
                self.by_class = tree.class_weights / np.where(factors > 0, factors, 1.0)
                self.weights = self.by_class.sum(axis=1)
        self.is_weighted = not np.allclose(self.weights, tree.node_rows, rtol=1e-9, atol=0)
        self.positive = self._position_of(positive)  # It is the class of interest, or None.

    def _position_of(self, positive: Any) -> int | None:
        labels = self.tree.classes.tolist()
        if positive is None and self.tree.origin and self.tree.origin.positive is not None:
            return self.tree.origin.positive
        if positive is None:  # It is the rarer of two, and else the second, as in scikit-learn.
            totals = self.by_class[0]
            return int(totals[1] <= totals[0] * (1 + 1e-9)) if len(labels) == 2 else None
        if self.tree.is_regression:
            raise InputError("A regression tree has no classes. Leave positive out.")
        if positive in labels:
            return labels.index(positive)
        # The command line has only text.
        spelled = [
            k for k, label in enumerate(labels) if str(label).lower() == str(positive).lower()
        ]
        if len(spelled) != 1:
            raise InputError(
                f"positive must be one of the classes {labels[:20]}, not {positive!r}."
            )
        return spelled[0]

    def shares(self, nodes: Sequence[int]) -> Floats:
        """Returns each class's share of these nodes together."""
        if len(nodes) == 1:
            return self.by_class[nodes[0]] / self.weights[nodes[0]]
        totals = self.by_class[list(nodes)].sum(axis=0)
        return totals / totals.sum()

    def means(self) -> Floats:
        """Returns each node's mean target, or else its share of the positive class or its own."""
        if self.tree.is_regression:
            return self.tree.stats[:, MEAN]
        labels = self.tree.node_answers if self.positive is None else self.positive
        return self.by_class[np.arange(self.tree.n_nodes), labels] / self.weights

    def coverage(self, nodes: Sequence[int]) -> float:
        return float(sum(self.weights[node] for node in nodes) / self.weights[0])

    def rate_events_lift(self, nodes: Sequence[int]) -> tuple[float, float, float]:
        """Returns the positive class's share, its weight, and that share over the root's."""
        rate, usual = self.shares(nodes)[self.positive], self.shares([0])[self.positive]
        events = sum(self.by_class[node, self.positive] for node in nodes)
        return float(rate), float(events), float(rate / usual) if usual else np.nan

    def mean_and_sd(self, node: int) -> tuple[float, float]:
        stats = self.tree.stats[node]
        return float(stats[MEAN]), float(np.sqrt(stats[SQUARES] / self.weights[node]))
