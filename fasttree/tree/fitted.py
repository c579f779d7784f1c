"""Holds a fitted tree as flat arrays that never change, and predicts with them."""

import dataclasses
from functools import cached_property
from typing import Any, Self

import numpy as np

from fasttree.arrays import MEAN, AnyArray, Floats, Ints, Mask, Records, Stats
from fasttree.criteria import is_regression
from fasttree.data.adapters.tables import is_dask
from fasttree.data.cleaning import Cleaning
from fasttree.data.matching import Matcher
from fasttree.data.schema import Feature
from fasttree.errors import InputError
from fasttree.kernels.core.records import CLASS_TIE, LEAF
from fasttree.kernels.tree.descending import Steps
from fasttree.kernels.tree.freezing import Source
from fasttree.kernels.tree.measures import measure_depths
from fasttree.threads import thread_count
from fasttree.tree.origin import Origin
from fasttree.tree.partitions import map_partitions
from fasttree.tree.privacy import without_unused_values
from fasttree.tree.sealing import frozen, sealed
from fasttree.tree.structure import copy_of, gains_of, ordered, parents_of, risks_of, weights_of
from fasttree.tree.walking import CELLS_PER_ROW, Walker, steps_of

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


class FittedTree:
    """A tree that can predict. `fasttree.Tree` adds the exports, and describes the fields."""

    def __init__(
        self,
        *,
        nodes: Records,
        routes: Records,
        stats: Stats,
        features: tuple[Feature, ...],
        has_names: bool,
        target: str,
        criterion: str,
        classes: AnyArray,
        preference: Ints,
        cleaning: Cleaning | None = None,
        origin: Origin | None = None,
        estimates: Floats | None = None,
    ) -> None:
        self.origin, self.estimates = origin, None if estimates is None else frozen(estimates)
        self.nodes, self.routes, self.stats = frozen(nodes), frozen(routes), frozen(stats)
        self.features, self.has_names = features, has_names
        self.target, self.criterion, self.cleaning = target, criterion, cleaning
        self.classes, self.preference = frozen(classes), frozen(preference)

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
        """Whether the tree predicts a number, and not a class."""
        return is_regression(self.criterion)

    @property
    def n_nodes(self) -> int:
        """The number of nodes. A branch that no training row took has no node."""
        return len(self.nodes)

    @cached_property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return int(np.count_nonzero(self.nodes["column"] == LEAF))

    @property
    def depth(self) -> int:
        """The number of tests on the longest path from the root, which is 0 for a single leaf."""
        return int(self.depths.max())

    @cached_property
    def depths(self) -> Ints:
        """The number of tests between the root and each node."""
        depths = np.empty(self.n_nodes, np.int64)
        measure_depths(self.parents, depths)
        return sealed(depths)

    @cached_property
    def parents(self) -> Ints:
        """The parent of each node, with -1 for the root."""
        return sealed(parents_of(self.nodes))

    @property
    def node_rows(self) -> Floats:
        """The training rows in each node. A row with a missing value may count as a fraction."""
        return self.stats[:, -1]

    @cached_property
    def node_weights(self) -> Floats:
        """The training weight in each node."""
        return frozen(weights_of(self.stats, self.criterion))

    @property
    def class_weights(self) -> Floats:
        """The training weight of each class in each node, as a matrix of nodes by classes."""
        if self.is_regression:
            raise InputError("A regression tree has no classes. Use predict.")
        return self.stats[:, :-1]

    @cached_property
    def class_shares(self) -> Floats:
        """The probabilities that each node predicts, as a matrix of nodes by classes."""
        if self.estimates is not None:
            return self.estimates
        return frozen(self.class_weights / self.node_weights[:, None])

    @cached_property
    def node_answers(self) -> AnyArray:
        """The prediction of each node: a position in `classes`, or the mean of a numeric target."""
        if not self.is_regression:
            return frozen(self.likeliest(self.class_shares))
        return frozen(self.stats[:, MEAN] if self.estimates is None else self.estimates[:, 0])

    @property
    def importances(self) -> Floats:
        """Each column's share of the fall in impurity. All are 0 if the impurity never falls."""
        gains = gains_of(risks_of(self.stats, self.criterion), self.nodes)
        totals = np.bincount(self.nodes["column"] + 1, gains, len(self.features) + 1)[1:]
        return totals / (totals.sum() or 1.0)

    def predict(self, X: Any, n_jobs: int | None = -1) -> AnyArray:
        """Predicts each row's class or value.

        Args:
            X: The table. Its columns are matched by name if both it and the tree have names.
                For a Dask DataFrame, the result is lazy.
            n_jobs: The number of threads; -1 uses all available cores.
        """
        if is_dask(X):
            return map_partitions(self.predict, X, self.target)
        return self._predict(X, n_jobs, self._node_labels, self.classes)

    def answers(self, X: Any, n_jobs: int | None = -1) -> AnyArray:
        """Predicts as `predict` does, but gives a class as its position in `classes`."""
        return self._predict(X, n_jobs, self.node_answers, np.arange(len(self.classes)))

    def _predict(
        self, X: Any, n_jobs: int | None, by_node: AnyArray, by_class: AnyArray
    ) -> AnyArray:
        walker = self.walker(X, n_jobs)
        ends, shared = walker.ends()
        answers = by_node[ends]
        if len(shared):
            answers[shared] = by_class[self.likeliest(walker.blend(shared, self.class_shares))]
        return answers

    @cached_property
    def _node_labels(self) -> AnyArray:
        return self.node_answers if self.is_regression else self.classes.take(self.node_answers)

    def predict_proba(self, X: Any, n_jobs: int | None = -1) -> Floats:
        """Predicts each row's probability of each class, in the order of `classes`."""
        if is_dask(X):
            return map_partitions(self.predict_proba, X, self.classes)
        class_shares, walker = self.class_shares, self.walker(X, n_jobs)
        ends, shared = walker.ends()
        shares = class_shares.take(ends, axis=0)
        if len(shared):
            shares[shared] = walker.blend(shared, class_shares)
        return shares

    def apply(self, X: Any, n_jobs: int | None = -1) -> Ints:
        """Returns the node at which each row's path ends.

        That is a leaf, unless the row meets an empty branch or is shared among several branches
        because of a missing value.
        """
        return self.walker(X, n_jobs).ends()[0]

    def unseen(self, X: Any) -> tuple[int, list[str]]:
        """Counts the rows with a level unseen in training, and names the columns where they are."""
        tested = {j: self.features[j].levels for j in self.tested_columns}
        n_levels = {j: len(levels) for j, levels in tested.items() if levels is not None}
        if not any(n_levels.values()):
            return 0, []
        walker = self.walker(X, -1)
        rows, names = np.zeros(walker.n_rows, bool), []
        for j, unseen in n_levels.items():
            if unseen and (is_unseen := walker.cells.column(j) == unseen).any():
                rows |= is_unseen
                names.append(self.features[j].name)
        return int(rows.sum()), names

    def walker(self, X: Any, n_jobs: int | None) -> Walker:
        """Encodes a table as the training table was, ready to be sent down the tree.

        The other methods take the result in place of a table, which spares encoding it again.
        """
        if isinstance(X, Walker):
            return X
        cells, n_rows = self._matcher.encode(X, n_jobs)
        n_threads = thread_count(n_jobs, CELLS_PER_ROW * n_rows)
        return Walker(cells, n_rows, *self._steps, self.node_weights, n_threads)

    def pruned(self, as_leaves: Mask | Ints) -> Self:
        """Returns a new tree in which these nodes, given as a mask or by position, are leaves."""
        nodes = copy_of(self.nodes)
        nodes["column"][as_leaves] = LEAF
        return self.rebuilt(nodes, self.stats, self.routes)

    def rebuilt(self, nodes: Records, stats: Stats, routes: Records) -> Self:
        """Returns a tree with these nodes, on the same columns and target."""
        *arrays, order = ordered(Source(nodes, stats, routes, np.empty(0, np.int64)))
        estimates = None if self.estimates is None else self.estimates.take(order, axis=0)
        nodes, stats, routes = map(sealed, arrays)
        return self.replace(nodes=nodes, stats=stats, routes=routes, estimates=estimates)

    def without_unused_values(self) -> Self:
        """Returns the same tree, without the training values that prediction does not need."""
        return self.replace(
            **without_unused_values(self.nodes, self.features, self.target_feature, self.cleaning)
        )

    @property
    def target_feature(self) -> Feature:
        """The target described as a column, whose levels are the classes."""
        return Feature(self.target, None if self.is_regression else self.classes)

    def with_origin(self, **fields: Any) -> Self:
        """Returns a copy of the tree in which these fields of `origin` are replaced."""
        assert self.origin is not None
        return self.replace(origin=dataclasses.replace(self.origin, **fields))

    def replace(self, **fields: Any) -> Self:
        """Returns a copy of the tree in which these fields are replaced."""
        return type(self)(**self.__getstate__() | fields)

    @cached_property
    def tested_columns(self) -> tuple[int, ...]:
        """The positions in `features` of the columns that some node tests."""
        return tuple(np.flatnonzero(np.bincount(self.nodes["column"] + 1)[1:]).tolist())

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.features, self.tested_columns, self.has_names, self.cleaning)

    @cached_property
    def _steps(self) -> tuple[Steps, Ints]:
        tested = np.array(self.tested_columns, np.int64)
        return steps_of(
            self.nodes, self.routes, self.node_rows, np.array(self._matcher.n_levels), tested
        ), tested

    def likeliest(self, shares: Floats) -> Ints:
        """Returns the position of each row's largest share. Ties go to the first in level order."""
        in_order = shares[:, self.preference]
        tied = in_order >= in_order.max(axis=1, keepdims=True) - CLASS_TIE
        return self.preference.take(tied.argmax(axis=1))
