"""A fitted tree: flat arrays that never change."""

from functools import cached_property
from typing import Any

import numpy as np

from fasttree.data.matching import Matcher
from fasttree.data.schema import Feature
from fasttree.kernels.freezing import measure_depths
from fasttree.kernels.jit import Array
from fasttree.kernels.records import LEAF
from fasttree.kernels.routing import blend, descend
from fasttree.threads import spans, thread_count, thread_map, threads_for

_CLASS_TIE = 1e-10  # class shares this close are equal but for rounding
_CELLS_PER_ROW = 16  # about what sending one row down a tree costs


def _frozen(array: Array) -> Array:
    """A view of bytes, so that nobody can make it writable again: kernels trust these arrays."""
    if array.dtype == object:
        array = array.copy()
        array.flags.writeable = False
        return array
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


class Tree:
    """A fitted decision tree. It needs neither the training table nor scikit-learn.

    Attributes:
        classes: The class labels, sorted. The columns of `predict_proba` follow them.
        features: The name, kind and levels of each training column.
        target: The name of the target.
        nodes: A record per node (kernels.records.NODE). Node 0 is the root, siblings are
            neighbours, and a child comes after its parent.
        routes: The branch of each level, for the nodes that test a category.
        class_weights: The training weight of each class in each node.
        node_rows: The training rows in each node; fractional where rows with gaps were shared.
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
        classes: Array,
        preference: Array,
    ) -> None:
        self.nodes, self.routes, self._stats = _frozen(nodes), _frozen(routes), _frozen(stats)
        self.features, self.has_names, self.target = features, has_names, target
        self.classes, self.preference = _frozen(classes), _frozen(preference)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__:
            raise AttributeError(f"A Tree is frozen: {name} cannot be set.")
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        names = ("nodes", "routes", "features", "has_names", "target", "classes", "preference")
        return {name: getattr(self, name) for name in names} | {"stats": self._stats}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Tree.__init__(self, **state)

    @property
    def class_weights(self) -> Array:
        return self._stats[:, :-1]

    @property
    def node_rows(self) -> Array:
        return self._stats[:, -1]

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
        measure_depths(self.nodes, depths)
        return int(depths.max())

    @cached_property
    def node_weights(self) -> Array:
        return _frozen(self.class_weights.sum(axis=1))

    @cached_property
    def class_shares(self) -> Array:
        return _frozen(self.class_weights / self.node_weights[:, None])

    @cached_property
    def node_labels(self) -> Array:
        """The position in `classes` of each node's own prediction."""
        return _frozen(self._likeliest(self.class_shares))

    def predict(self, X: Any, n_jobs: int | None = -1) -> Array:
        """The class of each row. Columns are matched by name where both sides have names."""
        ends, shared, blended = self._walk(X, n_jobs)
        labels = self.node_labels[ends]
        if len(shared):
            labels[shared] = self._likeliest(blended)
        return self.classes.take(labels)

    def predict_proba(self, X: Any, n_jobs: int | None = -1) -> Array:
        """Each row's share of each class, in the order of `classes`."""
        ends, shared, blended = self._walk(X, n_jobs)
        shares = self.class_shares.take(ends, axis=0)
        shares[shared] = blended
        return shares

    def to_text(self, max_depth: int | None = None) -> str:
        """The tree as indented lines, down to `max_depth` if that is given."""
        from fasttree.export.text import to_text

        return to_text(self, max_depth)

    def to_dict(self) -> Any:
        """The tree as nested dicts, with class labels for leaves."""
        from fasttree.export.nested import to_dict

        return to_dict(self)

    def __repr__(self) -> str:
        return f"Tree({self.n_nodes} nodes, {self.n_leaves} leaves, depth {self.depth})"

    @cached_property
    def _matcher(self) -> Matcher:
        columns = np.unique(self.nodes["column"])
        return Matcher(self.features, columns[columns != LEAF].tolist(), self.has_names)

    def _likeliest(self, shares: Array) -> Array:
        in_order = shares[:, self.preference]
        tied = in_order >= in_order.max(axis=1, keepdims=True) - _CLASS_TIE
        return self.preference.take(tied.argmax(axis=1))

    def _walk(self, X: Any, n_jobs: int | None) -> tuple[Array, Array, Array]:
        """The node at which each row stops; the rows that a gap shares out; and their shares."""
        n_threads = thread_count(n_jobs)
        cells, n_rows = self._matcher.encode(X, n_threads)
        n_threads = threads_for(n_rows * _CELLS_PER_ROW, n_threads)
        tree = (cells.layout, self.nodes, self.routes)
        ends = np.empty(n_rows, np.int64)
        thread_map(
            lambda s: descend(*tree, s[0], ends[s[0] : s[1]]), spans(n_rows, n_threads), n_threads
        )
        shared = np.flatnonzero(ends < 0)
        ends[shared] = ~ends[shared]
        blended = np.zeros((len(shared), len(self.classes)))

        def blend_rows(span: tuple[int, int]) -> None:
            part, room = slice(*span), (np.empty(self.n_nodes, np.int64), np.empty(self.n_nodes))
            blend(*tree, self.class_shares, self.node_weights, shared[part], *room, blended[part])

        thread_map(blend_rows, spans(len(shared), n_threads), n_threads)
        return ends, shared, blended
