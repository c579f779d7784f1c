"""A fitted tree: flat arrays that never change."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from fasttree.arrays import MEAN, Array
from fasttree.criteria import is_regression
from fasttree.data.adapters.tables import is_dask
from fasttree.data.cleaning import Cleaning
from fasttree.data.matching import Matcher
from fasttree.data.schema import Feature
from fasttree.errors import InputError
from fasttree.kernels.core.records import CLASS_TIE, LEAF
from fasttree.kernels.tree.freezing import measure_depths
from fasttree.threads import thread_count
from fasttree.tree.origin import Origin
from fasttree.tree.partitions import map_partitions
from fasttree.tree.privacy import without_unused_values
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
    "cleaning",
    "origin",
    "estimates",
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


class FittedTree:
    """A tree that can predict. `fasttree.Tree` adds the exports, and describes the fields."""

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
        cleaning: Cleaning | None = None,
        origin: Origin | None = None,
        estimates: Array | None = None,
    ) -> None:
        self.origin, self.estimates = origin, None if estimates is None else _frozen(estimates)
        self.nodes, self.routes, self.stats = _frozen(nodes), _frozen(routes), _frozen(stats)
        self.features, self.has_names = features, has_names
        self.target, self.criterion, self.cleaning = target, criterion, cleaning
        self.classes, self.preference = _frozen(classes), _frozen(preference)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__:
            raise AttributeError(f"A Tree is frozen: {name} cannot be set.")
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _FIELDS}

    def __setstate__(self, state: dict[str, Any]) -> None:
        FittedTree.__init__(self, **state)

    def __repr__(self) -> str:
        return f"Tree({self.n_nodes} nodes, {self.n_leaves} leaves, depth {self.depth})"

    @property
    def is_regression(self) -> bool:
        return is_regression(self.criterion)

    @property
    def n_nodes(self) -> int:
        """Empty branches are not stored, and not counted."""
        return len(self.nodes)

    @cached_property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.nodes["column"] == LEAF))

    @property
    def depth(self) -> int:
        """The most tests on a path from the root; 0 for a single leaf."""
        return int(self.depths.max())

    @cached_property
    def depths(self) -> Array:
        depths = np.empty(self.n_nodes, np.int64)
        measure_depths(self.parents, depths)
        return _frozen(depths)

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
        if self.estimates is not None:
            return self.estimates
        return _frozen(self.class_weights / self.node_weights[:, None])

    @cached_property
    def node_answers(self) -> Array:
        """Each node's own prediction: a position in `classes`, or the mean."""
        if not self.is_regression:
            return _frozen(self.likeliest(self.class_shares))
        return _frozen(self.stats[:, MEAN] if self.estimates is None else self.estimates[:, 0])

    @property
    def importances(self) -> Array:
        """Each column's share of the fall in impurity; zeros if there is none."""
        gains = gains_of(risks_of(self.stats, self.criterion), self.parents)
        totals = np.bincount(self.nodes["column"] + 1, gains, len(self.features) + 1)[1:]
        return totals / (totals.sum() or 1.0)

    def predict(self, X: Any, n_jobs: int | None = -1) -> Array:
        """Each row's class or value. Columns are matched by name where both sides have names.

        For a Dask DataFrame, this and `predict_proba` are lazy.
        """
        if is_dask(X):
            return map_partitions(self.predict, X, self.target)
        answers = self.answers(X, n_jobs)
        return answers if self.is_regression else self.classes.take(answers)

    def answers(self, X: Any, n_jobs: int | None = -1) -> Array:
        """As `predict`, but a class is its position in `classes`."""
        walker = self.walker(X, n_jobs)
        ends, shared = walker.ends()
        answers = self.node_answers.take(ends)
        if len(shared):
            answers[shared] = self.likeliest(walker.blend(shared, self.class_shares))
        return answers

    def predict_proba(self, X: Any, n_jobs: int | None = -1) -> Array:
        """Each row's share of each class, in the order of `classes`."""
        if is_dask(X):
            return map_partitions(self.predict_proba, X, self.classes)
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

    def unseen(self, X: Any) -> tuple[int, list[str]]:
        """How many rows have a category that training lacked, and in which tested columns."""
        walker = self.walker(X, -1)
        rows, names = np.zeros(walker.n_rows, bool), []
        for feature, j in ((self.features[j], j) for j in self.tested_columns):
            if (
                feature.levels is not None
                and len(feature.levels)
                and (own := walker.cells.column(j) == len(feature.levels)).any()
            ):
                rows |= own
                names.append(feature.name)
        return int(rows.sum()), names

    def walker(self, X: Any, n_jobs: int | None) -> Walker:
        n_threads = thread_count(n_jobs)
        cells, n_rows = self._matcher.encode(X, n_threads)
        return Walker(cells, n_rows, self.nodes, self.routes, self.node_weights, n_threads)

    def pruned(self, as_leaves: Array) -> Self:
        """A new tree in which these nodes (a mask, or positions) are leaves."""
        nodes = self.nodes.view(np.uint8).copy().view(self.nodes.dtype)  # faster than by field
        nodes["column"][as_leaves] = LEAF
        return self.rebuilt(nodes, self.stats, self.routes)

    def rebuilt(self, nodes: Array, stats: Array, routes: Array) -> Self:
        """A new tree on the same columns and target."""
        nodes, routes, order = ordered(nodes, routes)
        estimates = None if self.estimates is None else self.estimates.take(order, axis=0)
        stats = stats.take(order, axis=0)
        return self.replace(nodes=nodes, stats=stats, routes=routes, estimates=estimates)

    def without_unused_values(self) -> Self:
        """The same tree, with no training value that prediction does not need."""
        return self.replace(
            **without_unused_values(self.nodes, self.features, self.target_feature, self.cleaning)
        )

    @property
    def target_feature(self) -> Feature:
        return Feature(self.target, None if self.is_regression else self.classes)

    def replace(self, **fields: Any) -> Self:
        return type(self)(**self.__getstate__() | fields)

    @cached_property
    def tested_columns(self) -> tuple[int, ...]:
        """Their positions in `features`."""
        return tuple(np.flatnonzero(np.bincount(self.nodes["column"] + 1)[1:]).tolist())

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.features, self.tested_columns, self.has_names, self.cleaning)

    def likeliest(self, shares: Array) -> Array:
        """The position of each row's largest share. Ties go to the first class in level order."""
        in_order = shares[:, self.preference]
        tied = in_order >= in_order.max(axis=1, keepdims=True) - CLASS_TIE
        return self.preference.take(tied.argmax(axis=1))
