"""Converts a tree to rules: one per leaf, with one condition per column."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fasttree.data.adapters.arrays import object_array
from fasttree.display.report import Report
from fasttree.display.values import precise_percent, show
from fasttree.export.conditions import Reader
from fasttree.export.figures import answer_in_words, facts_in_words, tree_share
from fasttree.export.labels import Labels
from fasttree.export.notes import footnotes
from fasttree.export.regions import Members, Path, narrowed
from fasttree.export.wording import n_levels, region_in_words
from fasttree.tree.fitted import FittedTree


@dataclass(frozen=True)
class Rule:
    """If all the conditions hold, the tree gives the prediction.

    Attributes:
        node: The number of the leaf or, for leaves that were folded, of their parent.
        conditions: What the rule asks of each column, in words.
        prediction: The class or value that it predicts.
        rows: The number of training rows that it covers.
        coverage: Their share of all training rows, by sample weight.
        confidence: The tree's probability of the predicted class. NaN in regression.
        sd: The standard deviation of a numeric target. NaN for classes.
        mean: The mean of a numeric target in those rows. NaN for classes.
        accuracy: The share of those rows that have the predicted class. NaN in regression.
        rate: The share that have the positive class. This and the next two are NaN without one.
        events: Their number, or their sample weight.
        lift: The rate divided by that of all training rows.
    """

    node: int
    conditions: tuple[str, ...]
    prediction: Any
    rows: float
    coverage: float
    text: str = field(repr=False)  # Long lists of levels are shortened in it.
    confidence: float = math.nan
    sd: float = math.nan
    mean: float = math.nan
    accuracy: float = math.nan
    rate: float = math.nan
    events: float = math.nan
    lift: float = math.nan

    def __str__(self) -> str:
        return self.text


class Rules(Sequence[Rule]):
    """A tree's rules, in the order of its leaves. No row meets two of them.

    Attributes:
        fallbacks: Rules for the empty branches of ID3 and C4.5, which are not leaves.
    """

    def __init__(self, tree: FittedTree, fold: bool, labels: Labels) -> None:
        self._tree, self._reader = tree, Reader(tree, labels)
        self._title = [self._reader.title] * bool(labels.get("title"))
        self._rules: list[Rule] = []
        self.fallbacks: list[Rule] = []
        is_leaf = _uniform(tree) if fold else (tree.nodes["n_children"] == 0).tolist()
        waiting: list[tuple[list[int], Path]] = [([0], {})]
        while waiting:
            nodes, path = waiting.pop()
            if is_leaf[nodes[0]]:
                self._rules.append(self._rule(nodes, path))
                continue
            # Leaves that are to be folded have their answer as a key, so they fall in one group.
            groups: dict[Any, tuple[list[int], list[Any]]] = {}
            for region, child in self._reader.branches(nodes[0]):
                if child is not None:
                    is_multiway = isinstance(region, Members) and region.is_one_of_many
                    joins = fold and is_leaf[child] and is_multiway
                    key = (tree.node_answers[child],) if joins else child
                    children, regions = groups.setdefault(key, ([], []))
                    children.append(child)
                    regions.append(region)
                elif isinstance(region, Members) and n_levels(self._reader, region):
                    self.fallbacks.append(self._rule(nodes, narrowed(path, region), is_empty=True))
            for children, regions in reversed(groups.values()):
                region = regions[0]
                if len(regions) > 1:
                    levels = frozenset().union(*(r.levels for r in regions))
                    region = Members(region.column, 0.0, levels)
                waiting.append((children, narrowed(path, region)))

    @property
    def figures(self) -> list[str]:
        """The names of the figures that this tree's rules have."""
        if self._tree.is_regression:
            return ["rows", "coverage", "sd", "mean"]
        of_positive = ["rate", "events", "lift"] * (self._reader.observed.positive is not None)
        return ["rows", "coverage", "confidence", "accuracy", *of_positive]

    def __getitem__(self, index: Any) -> Any:
        return self._rules[index]

    def __len__(self) -> int:
        return len(self._rules)

    def __repr__(self) -> str:
        rules = [f"[{rule.node}] {rule}" for rule in [*self._rules, *self.fallbacks]]
        return "\n".join([*self._title, *rules, *footnotes(self._reader)])

    def to_dicts(self) -> list[dict[str, Any]]:
        """Returns a dict of plain Python values per rule. Fallbacks come last, with 0 rows."""
        return self._report().to_dicts()

    def to_pandas(self) -> Any:
        """Returns the rows of `to_dicts` as a pandas DataFrame."""
        return self._report().to_pandas()

    def to_polars(self) -> Any:
        """Returns the rows of `to_dicts` as a polars DataFrame."""
        return self._report().to_polars()

    def _report(self) -> Report:
        rules = self._rules + self.fallbacks
        as_array = np.array if self._tree.is_regression else object_array
        fields = {
            "node": np.array([rule.node for rule in rules]),
            "rule": object_array([_joined(rule.conditions) for rule in rules]),
            "prediction": as_array([rule.prediction for rule in rules]),
        }
        for name in self.figures:
            fields[name] = np.array([getattr(rule, name) for rule in rules])
        return Report(fields, set(), np.arange(len(rules)))

    def _rule(self, nodes: list[int], path: Path, is_empty: bool = False) -> Rule:
        tree, reader, first = self._tree, self._reader, nodes[0]
        rows = 0.0 if is_empty else float(tree.node_rows[nodes].sum())
        coverage = 0.0 if is_empty else reader.observed.coverage(nodes)
        conditions = tuple(region_in_words(reader, region) for region in path.values())
        brief = [
            region_in_words(reader, region, whole=False) if isinstance(region, Members) else words
            for region, words in zip(path.values(), conditions, strict=True)
        ]
        facts = f"{facts_in_words(reader, nodes, True)}; coverage {precise_percent(coverage)}"
        start = f"if {_joined(brief)} then" if path else "always"
        answer = f"{show(tree.target)} = {answer_in_words(reader, first)}"
        text = f"{start} {answer}  ({'no rows' if is_empty else facts})"
        node, figures = int(tree.parents[first]) if nodes[1:] else first, self._figures(nodes)
        if is_empty:  # No row did anything here, but the tree has its estimate.
            figures = {"confidence": figures["confidence"]}
        return Rule(node, conditions, reader.label(first), rows, coverage, text, **figures)

    def _figures(self, nodes: list[int]) -> dict[str, float]:
        tree, observed = self._tree, self._reader.observed
        if tree.is_regression:
            return dict(zip(("mean", "sd"), observed.mean_and_sd(nodes[0]), strict=True))
        answer = tree.node_answers[nodes[0]]
        figures = {
            "confidence": tree_share(self._reader, nodes, answer),
            "accuracy": float(observed.shares(nodes)[answer]),
        }
        if observed.positive is not None:
            figures |= zip(
                ("rate", "events", "lift"), observed.rate_events_lift(nodes), strict=True
            )
        return figures


def _joined(conditions: Sequence[str]) -> str:
    return " and ".join(
        f"({words})" if conditions[1:] and words.endswith(" or missing") else words
        for words in conditions
    )


def _uniform(tree: FittedTree) -> list[bool]:
    """Tells for each node whether every node below it predicts the same as it does."""
    uniform = [True] * tree.n_nodes
    answers, parents = tree.node_answers.tolist(), tree.parents.tolist()
    for node in range(tree.n_nodes - 1, 0, -1):
        uniform[parents[node]] &= uniform[node] and answers[node] == answers[parents[node]]
    return uniform
