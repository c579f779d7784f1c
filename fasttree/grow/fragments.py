"""The parts of a tree as threads finish them, and their assembly into one frozen Tree."""

from dataclasses import dataclass, replace

import numpy as np

from fasttree.arrays import Array
from fasttree.data.dataset import Dataset
from fasttree.data.description import Description
from fasttree.data.schema import Feature
from fasttree.data.thresholds import thresholds_between, training_values
from fasttree.grow.settings import Settings
from fasttree.kernels.core.records import GROWING_NODE, LEAF, ROUTE, UNDECIDED, SplitInfo
from fasttree.kernels.grow.node_buffer import NodeBuffer
from fasttree.threads import thread_map
from fasttree.tree.fitted import FittedTree
from fasttree.tree.structure import ordered, weights_of

_WEIGHT_TIE = 1e-10  # two sides this close in weight are equal but for rounding


@dataclass(eq=False)
class TreeFragment:
    """Nodes that refer to each other and to routes by their positions within the piece.

    Its first nodes take the places of leaves in other pieces, which `grafts` lists.
    """

    grafts: "list[tuple[TreeFragment, Array]]"
    nodes: Array
    stats: Array
    routes: Array

    @staticmethod
    def of_leaves(stats: Array) -> "TreeFragment":
        return TreeFragment([], _leaves(len(stats)), stats, np.empty(0, ROUTE))

    @staticmethod
    def of_split(
        parent: "TreeFragment", place: Array, stats: Array, split: SplitInfo, children: Array
    ) -> "TreeFragment":
        nodes = _leaves(1 + len(children))
        nodes[0] = split.node[0]
        nodes["first_child"][0] = 1
        routes = split.routes[: nodes["n_routes"][0]].copy()
        return TreeFragment(
            [(parent, place)], nodes, np.concatenate([stats[None], children]), routes
        )

    @staticmethod
    def of_buffer(parent: "TreeFragment", places: Array, grown: NodeBuffer) -> "TreeFragment":
        n_nodes, n_routes = grown.used
        nodes, stats = _joined([grown.nodes[:n_nodes]]), grown.stats[:n_nodes].copy()
        return TreeFragment([(parent, places)], nodes, stats, _joined([grown.routes[:n_routes]]))


def _leaves(n: int) -> Array:
    nodes = np.zeros(n, GROWING_NODE)
    nodes["column"] = LEAF
    return nodes


def freeze(
    fragments: list[TreeFragment],
    data: Description,
    weights: Array,
    used_codes: dict[int, Array],
    settings: Settings,
    n_threads: int = 1,
) -> FittedTree:
    """The arrays come out the same in whatever order the pieces were finished."""
    nodes, above, stats, routes = _assemble(fragments)
    _send_missing_to_heavier_side(nodes, weights_of(stats, settings.impurity))
    features = _set_thresholds(
        nodes,
        above,
        data,
        data.features(used_codes),
        weights if settings.record.like_j48 else None,
        settings.record.self_tuning,
        n_threads,
    )
    _renumber_levels(nodes, routes, used_codes)
    regression = settings.record.regression
    return FittedTree(
        nodes=nodes,
        routes=routes,
        stats=stats,
        features=features,
        has_names=data.has_names,
        target=data.target.name,
        criterion=settings.impurity,
        classes=np.empty(0) if regression else data.target.classes,
        preference=np.empty(0, np.int64) if regression else data.target.preference,
        origin=settings.origin(),
        cleaning=data.cleaning,
    )


def _joined(arrays: list[Array]) -> Array:
    """As bytes: NumPy copies records field by field."""
    return np.concatenate([array.view(np.uint8) for array in arrays]).view(arrays[0].dtype)


def _assemble(fragments: list[TreeFragment]) -> tuple[Array, Array, Array, Array]:
    """The nodes, the value above each cut, the stats and the routes."""
    nodes, stats, routes, grafts = _linked(fragments)
    result, routes, order = ordered(nodes, routes, grafts)
    return result, nodes["above"][order], stats.take(order, axis=0), routes


def as_one(fragments: list[TreeFragment]) -> TreeFragment:
    """A piece that starts as the first does, with all the others in it."""
    nodes, stats, routes, grafts = _linked(fragments)
    return TreeFragment([], nodes[grafts], stats.take(grafts, axis=0), routes)


def _linked(fragments: list[TreeFragment]) -> tuple[Array, Array, Array, Array]:
    """All nodes, stats and routes, and which node stands for each."""
    sizes = np.array([(len(fragment.nodes), len(fragment.routes)) for fragment in fragments])
    firsts = sizes.cumsum(axis=0) - sizes
    nodes = _joined([fragment.nodes for fragment in fragments])
    nodes["first_child"] += np.repeat(firsts[:, 0], sizes[:, 0])
    nodes["first_route"] += np.repeat(firsts[:, 1], sizes[:, 0])
    first_node, grafts = (
        dict(zip(fragments, firsts[:, 0].tolist(), strict=True)),
        np.arange(len(nodes)),
    )
    for fragment, first in first_node.items():
        for parent, places in fragment.grafts:
            own = first_node[parent] + places
            grafts[own], first = grafts[first : first + len(places)], first + len(places)
        fragment.grafts = []  # a chain of 5,000 would be freed by recursion
    stats = np.concatenate([fragment.stats for fragment in fragments])
    return nodes, stats, _joined([fragment.routes for fragment in fragments]), grafts


def _send_missing_to_heavier_side(nodes: Array, weights: Array) -> None:
    """For binary nodes that no gap reached in training. Equal sides send it right."""
    undecided = np.flatnonzero(nodes["missing_branch"] == UNDECIDED)
    left = nodes["first_child"][undecided]
    nodes["missing_branch"][undecided] = weights[left] <= weights[left + 1] * (1 + _WEIGHT_TIE)


def _set_thresholds(
    nodes: Array,
    above: Array,
    data: Description,
    features: tuple[Feature, ...],
    snap_weights: Array | None,
    is_round: bool,
    n_threads: int,
) -> tuple[Feature, ...]:
    """Moves each threshold to the middle of its cut. Returns the features with their `cuts`.

    With `snap_weights` it then moves down to a value of a row that has weight, as in C4.5.
    """
    threshold, columns = nodes["threshold"], nodes["column"]
    numeric = (columns != LEAF) & (nodes["n_routes"] == 0)
    threshold[numeric & np.isnan(above)] = np.inf  # the cut between all numbers and the gaps
    cuts = np.flatnonzero(numeric & ~np.isnan(above))
    by_axis: dict[int, list[int]] = {}
    for j in np.unique(columns[cuts]).tolist():
        by_axis.setdefault(id(data.axis(j)) if snap_weights is None else j, []).append(j)
    result = list(features)

    def settle(group: list[int]) -> None:
        axis = data.axis(group[0])
        own = cuts if len(by_axis) == 1 else cuts[np.isin(columns[cuts], group)]
        if snap_weights is None:
            found = thresholds_between(axis, threshold[own], above[own], is_round)
        else:
            assert isinstance(data, Dataset)
            column = data.cells.column(group[0])
            column = column[snap_weights > 0] if len(snap_weights) else column
            found = training_values(axis, threshold[own], above[own], column)
        if not axis.is_plain:
            distinct, found = np.unique(found, return_inverse=True)
            result[group[0]] = replace(features[group[0]], cuts=distinct)
        threshold[own] = found

    thread_map(settle, list(by_axis.values()), 1 if snap_weights is None else n_threads)
    return tuple(result)


def _renumber_levels(nodes: Array, routes: Array, used_codes: dict[int, Array]) -> None:
    """From the Dataset's codes to positions among the levels that the tree keeps."""
    sparse = {j: used for j, used in used_codes.items() if len(used) and used[-1] >= len(used)}
    if not sparse:
        return
    tests = np.flatnonzero(nodes["n_routes"])
    tests = tests[np.argsort(nodes["first_route"][tests])]
    columns = np.repeat(nodes["column"][tests], nodes["n_routes"][tests])
    for j, used in sparse.items():
        own = np.flatnonzero(columns == j)
        routes["level"][own] = np.searchsorted(used, routes["level"][own])
