"""Adds up a tree's scores on new rows, batch by batch."""

from typing import Any

import numpy as np

from fasttree.arrays import AnyArray, Floats, Ints
from fasttree.display.values import python_values
from fasttree.scores.losses import ClassScores, ValueScores
from fasttree.scores.ranking import Ranking, as_dicts
from fasttree.tree.fitted import FittedTree
from fasttree.tree.observed import Observed
from fasttree.tree.walking import Walker

_LEAST_CHANCE = float(np.finfo(np.float64).eps)  # scikit-learn's log loss stops there too.


class Scorer:
    def __init__(self, tree: FittedTree, positive: Any) -> None:
        self._tree, self._observed = tree, Observed(tree, positive)
        baseline = tree.node_answers[0].item()
        self.scores = (
            ValueScores(baseline)
            if tree.is_regression
            else ClassScores(python_values(tree.classes), baseline)
        )
        # Each node has its rows, their weight, and the weighted sum of what `_outcomes` gives.
        self._by_node, self._surprise = np.zeros((3, tree.n_nodes)), 0.0
        self._ranking = Ranking(*np.empty((4, 0)))

    def add(
        self, walker: Walker, rows: Ints, truths: AnyArray, weights: Floats, unknown: list[Any]
    ) -> None:
        """Scores these rows of the walker's table. The truths of -1 have the labels `unknown`."""
        tree, (ends, shared) = self._tree, walker.ends(rows)
        outcomes = self._outcomes(truths, ends)
        counted = np.where(weights > 0, 1.0, 0.0)
        self._by_node += [
            np.bincount(ends, each, tree.n_nodes) for each in (counted, weights, weights * outcomes)
        ]
        answers = tree.node_answers[ends]
        if isinstance(self.scores, ValueScores):
            self.scores.add(truths, answers, weights)
            return
        blended = walker.blend(rows[shared], tree.class_shares)
        answers[shared] = tree.likeliest(blended)
        self.scores.add(truths, answers, weights, unknown)

        chances = tree.class_shares[ends, truths]
        chances[shared] = blended[np.arange(len(shared)), truths[shared]]
        of_truths = np.where(truths >= 0, chances, 0.0)
        self._surprise -= float(weights @ np.log(np.maximum(of_truths, _LEAST_CHANCE)))
        if (positive := self._observed.positive) is not None:
            # The rows of a node share a score, unless they were shared among branches.
            scores = np.append(tree.class_shares[:, positive], blended[:, positive])
            places, events = ends.astype(np.int64), weights * outcomes
            places[shared] = tree.n_nodes + np.arange(len(shared))
            sums = [
                np.bincount(places, each, len(scores))
                for each in (counted, events, weights - events)
            ]
            batch = np.array([scores, *sums])
            self._ranking = self._ranking.merged(Ranking(*batch[:, batch[1] > 0]))

    def _outcomes(self, truths: AnyArray, ends: Ints) -> AnyArray:
        """Returns what a leaf averages: the target, or being positive, or else being right."""
        if self._tree.is_regression:
            return truths
        positive = self._observed.positive
        return truths == (self._tree.node_answers[ends] if positive is None else positive)

    def result(self) -> dict[str, Any]:
        result = self.scores.result()
        if not self._tree.is_regression:
            positive, ranking = self._observed.positive, self._ranking
            result |= {
                "log_loss": float(self._surprise / self._by_node[1].sum()) + 0.0,
                "positive": None
                if positive is None
                else python_values(self._tree.classes)[positive],
                "auc": ranking.auc,
                "ks": ranking.ks,
                "gains": [] if positive is None else ranking.gains(),
            }
        return result | {"leaves": self._leaves()}

    def _leaves(self) -> list[dict[str, Any]]:
        """Lists every leaf, and any other node at which a new row's path ended."""
        tree, observed, (rows, weights, sums) = self._tree, self._observed, self._by_node
        nodes = np.flatnonzero((tree.nodes["n_children"] == 0) | (rows > 0))
        name = "mean" if tree.is_regression else "accuracy" if observed.positive is None else "rate"
        with np.errstate(invalid="ignore"):
            fields = {
                "node": np.arange(tree.n_nodes),
                "rows": rows.astype(np.int64),
                "coverage": weights / weights.sum(),
                name: sums / weights,
                "training_rows": tree.node_rows,
                "training_coverage": observed.weights / observed.weights[0],
                f"training_{name}": observed.means(),
            }
        return as_dicts({field: values[nodes] for field, values in fields.items()})
