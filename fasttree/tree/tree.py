"""A fitted tree: flat arrays that never change."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from fasttree.data.cleaning import Cleaning
from fasttree.data.matching import Matcher
from fasttree.data.schema import Feature
from fasttree.data.tables import is_dask
from fasttree.errors import InputError
from fasttree.kernels.freezing import measure_depths
from fasttree.kernels.jit import Array
from fasttree.kernels.records import CLASS_TIE, LEAF, MEAN
from fasttree.threads import thread_count
from fasttree.tree.origin import Origin
from fasttree.tree.partitions import map_partitions
from fasttree.tree.privacy import without_unused_values
from fasttree.tree.structure import gains_of, ordered, parents_of, risks_of, weights_of
from fasttree.tree.walking import Walker

if TYPE_CHECKING:
    from fasttree.export.explanation import Explanation
    from fasttree.export.report import Report
    from fasttree.export.rules import Rules

Depth = int | Literal["auto"] | None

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


class Tree:
    """A fitted decision tree. It needs neither the training table nor scikit-learn.

    Attributes:
        classes: The class labels, sorted. The columns of `predict_proba` follow them.
            A regression tree has none.
        features: The name, kind and levels of each training column. A column whose levels no
            node tests has none.
        target: The name of the target.
        criterion: The impurity: "gini", "entropy" or "squared_error".
        nodes: A record per node (kernels.records.NODE). Node 0 is the root, siblings are
            neighbours, and a child comes after its parent.
        routes: The branch of each level, for the nodes that test a category.
        cleaning: What the fit did to its text, which is done to every table that the tree is
            given. None in a model of format version 1 that takes text exactly as it is.
        stats: Per node, its training weight in each class, and then its rows. A regression
            tree has the weight, the mean, the sum of squared deviations, and the rows.
        estimates: Per node, the class shares or the mean that it predicts, if those are not
            simply its own.
        origin: How the tree was grown.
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

    def explain(self, row: Any) -> "Explanation":
        """The path of one row (a dict, a list or a table of one row), and what each step did."""
        from fasttree.export.explanation import explain

        return explain(self, row)

    def why(self, X: Any, y: Any = None, node: int = 0, sample_weight: Any = None) -> "Report":
        """Each column's best split and score at a node. Pass what the tree was fitted on."""
        from fasttree.learn.rivals import rivals_at

        return rivals_at(self, node, X, y, sample_weight)

    def to_text(self, max_depth: Depth = "auto", numbers: bool = False) -> str:
        """The tree as indented lines, with each node's number if `numbers`.

        "auto" cuts a large tree at a depth, and long lists too. None shows everything.
        """
        from fasttree.export.text import to_text

        return to_text(self, max_depth, numbers)

    def to_rules(self, fold: bool = False) -> "Rules":
        """A rule per leaf. `fold` joins sibling leaves that predict the same."""
        from fasttree.export.rules import Rules

        return Rules(self, fold)

    def to_svg(self, max_depth: Depth = "auto") -> str:
        """A picture. `max_depth` is as in `to_text`."""
        from fasttree.export.svg import to_svg

        return to_svg(self, max_depth)

    def _repr_svg_(self) -> str:
        from fasttree.export.svg import NOTEBOOK_NODES, to_svg

        return to_svg(self, "auto", NOTEBOOK_NODES)

    def to_dot(self, max_depth: Depth = "auto") -> str:
        """Source for Graphviz. `max_depth` is as in `to_text`."""
        from fasttree.export.dot import to_dot

        return to_dot(self, max_depth)

    def to_html(self, max_depth: Depth = "auto") -> str:
        """A page that needs no network: the tree, its rules, importances and pruning curve."""
        from fasttree.export.page import to_html

        return to_html(self, max_depth)

    def to_sql(
        self,
        dialect: str = "sqlite",
        table: str = "t",
        probabilities: bool = True,
        keep: Sequence[str] = (),
    ) -> str:
        """A SELECT of the prediction, each class's probability, and the table's columns in `keep`.

        `dialect` is "sqlite", "duckdb" or "postgres".
        """
        from fasttree.export.sql import to_sql

        return to_sql(self, dialect, table, probabilities, keep)

    def to_python(self) -> str:
        """The source of a module with `predict(row)`, which needs only the standard library."""
        from fasttree.export.python import to_python

        return to_python(self)

    def to_onnx(self) -> Any:
        """An `onnx.ModelProto`. docs/deploying.md describes its inputs."""
        from fasttree.export.onnx_model import to_onnx

        return to_onnx(self)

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

    def pruned(self, as_leaves: Array) -> "Tree":
        """A new tree in which these nodes (a mask, or positions) are leaves."""
        nodes = self.nodes.view(np.uint8).copy().view(self.nodes.dtype)  # faster than by field
        nodes["column"][as_leaves] = LEAF
        return self.rebuilt(nodes, self.stats, self.routes)

    def rebuilt(self, nodes: Array, stats: Array, routes: Array) -> "Tree":
        """A new tree on the same columns and target."""
        nodes, routes, order = ordered(nodes, routes)
        estimates = None if self.estimates is None else self.estimates.take(order, axis=0)
        stats = stats.take(order, axis=0)
        return self.replace(nodes=nodes, stats=stats, routes=routes, estimates=estimates)

    def without_unused_values(self) -> "Tree":
        """The same tree, with no training value that prediction does not need."""
        return self.replace(
            **without_unused_values(self.nodes, self.features, self.target_feature, self.cleaning)
        )

    @property
    def target_feature(self) -> Feature:
        return Feature(self.target, None if self.is_regression else self.classes)

    def replace(self, **fields: Any) -> "Tree":
        return Tree(**self.__getstate__() | fields)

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
