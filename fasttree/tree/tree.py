"""A fitted tree: flat arrays that never change."""

import os
from functools import cached_property
from typing import Any

import numpy as np

from fasttree.data.matching import Matcher
from fasttree.data.schema import Feature
from fasttree.errors import InputError
from fasttree.kernels.freezing import measure_depths
from fasttree.kernels.jit import Array
from fasttree.kernels.records import CLASS_TIE, LEAF, MEAN
from fasttree.threads import thread_count
from fasttree.tree.structure import gains_of, ordered, parents_of, risks_of, weights_of
from fasttree.tree.walking import Walker

_FIELDS = (
    "nodes",
    "routes",
    "stats",
    "features",
    "has_names",
    "target",
    "criterion",
    "classes",
    "preference",
    "reading",
)


def _frozen(array: Array) -> Array:
    """A view of bytes, so that nobody can make it writable again: kernels trust these arrays."""
    if array.dtype == object:
        array = array.copy()
        array.flags.writeable = False
        return array
    return np.frombuffer(np.ascontiguousarray(array).view(np.uint8).tobytes(), array.dtype).reshape(
        array.shape
    )


class Tree:
    """A fitted decision tree. It needs neither the training table nor scikit-learn.

    Attributes:
        classes: The class labels, sorted. The columns of `predict_proba` follow them.
            A regression tree has none.
        features: The name, kind and levels of each training column.
        target: The name of the target.
        criterion: The impurity: "gini", "entropy" or "squared_error".
        nodes: A record per node (kernels.records.NODE). Node 0 is the root, siblings are
            neighbours, and a child comes after its parent.
        routes: The branch of each level, for the nodes that test a category.
        reading: How the command line read the training file, so that it reads others alike.
        stats: Per node, its training weight in each class, and then its rows. A regression
            tree has the weight, the mean, the sum of squared deviations, and the rows.
    """

    def __init__(
        self,
        *,
        nodes: Array,
        routes: Array,
        stats: Array,
        features: tuple[Feature, ...],
        has_names: bool,
        target: str,
        criterion: str,
        classes: Array,
        preference: Array,
        reading: dict[str, list[str]] | None = None,
    ) -> None:
        self.nodes, self.routes, self.stats = _frozen(nodes), _frozen(routes), _frozen(stats)
        self.features, self.has_names = features, has_names
        self.target, self.criterion, self.reading = target, criterion, reading or {}
        self.classes, self.preference = _frozen(classes), _frozen(preference)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__:
            raise AttributeError(f"A Tree is frozen: {name} cannot be set.")
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _FIELDS}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Tree.__init__(self, **state)

    def __repr__(self) -> str:
        return f"Tree({self.n_nodes} nodes, {self.n_leaves} leaves, depth {self.depth})"

    @property
    def is_regression(self) -> bool:
        return self.criterion == "squared_error"

    @property
    def n_nodes(self) -> int:
        """Empty branches are not stored, and not counted."""
        return len(self.nodes)

    @cached_property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.nodes["column"] == LEAF))

    @cached_property
    def depth(self) -> int:
        """The most tests on a path from the root; 0 for a single leaf."""
        depths = np.empty(self.n_nodes, np.int64)
        measure_depths(self.parents, depths)
        return int(depths.max())

    @cached_property
    def parents(self) -> Array:
        return _frozen(parents_of(self.nodes))

    @property
    def node_rows(self) -> Array:
        """Training rows; fractional where rows with gaps were shared."""
        return self.stats[:, -1]

    @cached_property
    def node_weights(self) -> Array:
        return _frozen(weights_of(self.stats, self.criterion))

    @property
    def class_weights(self) -> Array:
        if self.is_regression:
            raise InputError("A regression tree has no classes. Use predict.")
        return self.stats[:, :-1]

    @cached_property
    def class_shares(self) -> Array:
        return _frozen(self.class_weights / self.node_weights[:, None])

    @cached_property
    def node_answers(self) -> Array:
        """Each node's own prediction: a position in `classes`, or the mean."""
        return _frozen(
            self.stats[:, MEAN] if self.is_regression else self._likeliest(self.class_shares)
        )

    @property
    def importances(self) -> Array:
        """Each column's share of the fall in impurity; zeros if there is none."""
        gains = gains_of(risks_of(self.stats, self.criterion), self.parents)
        totals = np.bincount(self.nodes["column"] + 1, gains, len(self.features) + 1)[1:]
        return totals / (totals.sum() or 1.0)

    def predict(self, X: Any, n_jobs: int | None = -1) -> Array:
        """Each row's class or value. Columns are matched by name where both sides have names."""
        answers = self.answers(X, n_jobs)
        return answers if self.is_regression else self.classes.take(answers)

    def answers(self, X: Any, n_jobs: int | None = -1) -> Array:
        """As `predict`, but a class is its position in `classes`."""
        walker = self.walker(X, n_jobs)
        ends, shared = walker.ends()
        answers = self.node_answers.take(ends)
        if len(shared):
            answers[shared] = self._likeliest(walker.blend(shared, self.class_shares))
        return answers

    def predict_proba(self, X: Any, n_jobs: int | None = -1) -> Array:
        """Each row's share of each class, in the order of `classes`."""
        class_shares, walker = self.class_shares, self.walker(X, n_jobs)
        ends, shared = walker.ends()
        shares = class_shares.take(ends, axis=0)
        if len(shared):
            shares[shared] = walker.blend(shared, class_shares)
        return shares

    def apply(self, X: Any, n_jobs: int | None = -1) -> Array:
        """The node at which each row's path ends.

        That is a leaf, unless the row meets an empty branch, or a gap shares it among several.
        """
        return self.walker(X, n_jobs).ends()[0]

    def to_text(self, max_depth: int | None = None) -> str:
        """The tree as indented lines, down to `max_depth` if that is given."""
        from fasttree.export.text import to_text

        return to_text(self, max_depth)

    def to_dict(self) -> Any:
        """The tree as nested dicts, with predictions for leaves."""
        from fasttree.export.nested import to_dict

        return to_dict(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the tree as JSON, for `fasttree.load`. A failure leaves any old file as it was."""
        from fasttree.saving.model_file import save

        save(self, path)

    def unseen(self, X: Any) -> tuple[int, list[str]]:
        """How many rows have a category that training lacked, and in which tested columns."""
        walker = self.walker(X, -1)
        rows, names = np.zeros(walker.n_rows, bool), []
        for feature, j in ((self.features[j], j) for j in self.tested_columns):
            if (
                feature.levels is not None
                and (own := walker.cells.column(j) == len(feature.levels)).any()
            ):
                rows |= own
                names.append(feature.name)
        return int(rows.sum()), names

    def walker(self, X: Any, n_jobs: int | None) -> Walker:
        n_threads = thread_count(n_jobs)
        cells, n_rows = self._matcher.encode(X, n_threads)
        return Walker(cells, n_rows, self.nodes, self.routes, self.node_weights, n_threads)

    def pruned(self, as_leaves: Array) -> "Tree":
        """A new tree in which these nodes (a mask, or positions) are leaves."""
        nodes = self.nodes.view(np.uint8).copy().view(self.nodes.dtype)  # faster than by field
        nodes["column"][as_leaves] = LEAF
        return self.rebuilt(nodes, self.stats, self.routes)

    def rebuilt(self, nodes: Array, stats: Array, routes: Array) -> "Tree":
        """A new tree on the same columns and target."""
        nodes, routes, order = ordered(nodes, routes)
        return self.replace(nodes=nodes, stats=stats.take(order, axis=0), routes=routes)

    def replace(self, **fields: Any) -> "Tree":
        return Tree(**self.__getstate__() | fields)

    @cached_property
    def tested_columns(self) -> tuple[int, ...]:
        """Their positions in `features`."""
        return tuple(np.flatnonzero(np.bincount(self.nodes["column"] + 1)[1:]).tolist())

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.features, self.tested_columns, self.has_names)

    def _likeliest(self, shares: Array) -> Array:
        in_order = shares[:, self.preference]
        tied = in_order >= in_order.max(axis=1, keepdims=True) - CLASS_TIE
        return self.preference.take(tied.argmax(axis=1))
