"""Holds the buffers in which a tree is laid over some rows, and refitted to them."""

from typing import NamedTuple

import numpy as np

from fasttree.arrays import Ints, Records, Stats
from fasttree.criteria import ERRORS
from fasttree.grow.batches import Batch, root_nodes, store_of
from fasttree.grow.context import FitContext
from fasttree.grow.fragments import TreeFragment
from fasttree.kernels.core.limits import may_split
from fasttree.kernels.core.records import (
    LEAF,
    UNDECIDED,
    BinnedData,
    NodeSamples,
    RowStore,
    SplitParams,
)
from fasttree.kernels.core.team import alone
from fasttree.kernels.grow.buffers import node_buffer, partition_buffers, search_buffers
from fasttree.kernels.histogram.nodes import rows_at
from fasttree.kernels.runtime.arrays import mostly_unused
from fasttree.kernels.search.refitting import (
    DEPTH,
    KEEP,
    MET_MISSING,
    SIZE,
    START,
    Refitter,
    Splitter,
    refit_tree,
)
from fasttree.search.trees import arrays_of


class Node(NamedTuple):
    """The rows for which a tree is sought, and their depth in the whole tree."""

    samples: NodeSamples
    stats: Stats
    depth: int


class Placed(NamedTuple):
    """A tree that describes its rows, and where those of each leaf lie."""

    tree: TreeFragment
    store: RowStore
    places: Ints  # kernels/search/refitting.py names its columns.

    def leaf(self, position: int) -> Node:
        place, is_whole = self.places[position], len(self.store.front.fractions) == 0
        samples = rows_at(self.store, place[START], place[SIZE], is_whole)
        return Node(samples, self.tree.stats[position], int(place[DEPTH]))

    def as_grown(self) -> "Placed":
        """Marks the splits that met no missing value, as the grower does. It is the last step."""
        nodes = self.tree.nodes
        met_none = (self.places[: len(nodes), MET_MISSING] == 0) & (nodes["column"] != LEAF)
        nodes["missing_branch"][met_none] = UNDECIDED
        return self

    def as_batch(self, params: SplitParams) -> Batch:
        """Hands the leaves that may be split to a grower."""
        stats, places = self.tree.stats, self.places
        leaves = np.flatnonzero(self.tree.nodes["column"] == LEAF).tolist()
        leaves = [i for i in leaves if may_split(params, stats[i], places[i, DEPTH])]
        places = places[leaves]
        nodes: Records = root_nodes(places[:, SIZE], len(self.store.front.fractions) == 0, 0)
        nodes["position"], nodes["start"], nodes["depth"] = (
            leaves,
            places[:, START],
            places[:, DEPTH],
        )
        return Batch(self.tree, self.store, nodes)


class Refitting:
    def __init__(self, binned: BinnedData, fit: FitContext, params: SplitParams) -> None:
        """`params` has the criterion that refitting lowers."""
        n_rows, self._most_routes = len(binned.bins), fit.most_groups
        by_side = params._replace(
            criterion=ERRORS,
            is_regression=False,
            min_leaf_rows=0.0,
            min_leaf_weight=0.0,
            logs=np.empty(0),
        )
        sided = binned._replace(weights=mostly_unused((n_rows,)), targets=np.empty(0))
        self._refitter = Refitter(
            by_target=new_splitter(binned, params, fit.most_groups, fit.n_classes),
            by_side=new_splitter(sided, by_side, fit.most_groups, 2),
            sided_rows=mostly_unused((n_rows,), np.int64),
            side_stats=np.empty(3),
            dividing=partition_buffers(binned, n_rows, alone()),
            starts=np.empty(4, np.int64),
        )

    def placed(self, tree: TreeFragment, node: Node, action: int = KEEP) -> Placed:
        """Sends the node's rows down the tree. kernels/search/refitting.py lists the actions."""
        packed_rows, fractions = node.samples
        store = store_of(NodeSamples(packed_rows.copy(), fractions.copy()))
        n_nodes = 2 * len(tree.nodes) + 2
        n_routes = n_nodes // 2 * min(self._most_routes, len(packed_rows))
        grown, places = (
            node_buffer(node.stats[None], n_nodes, n_routes),
            np.empty((n_nodes, 5), np.int64),
        )
        places[0] = 0, 0, len(packed_rows), node.depth, 0
        losses = np.empty(tree.stats.shape)
        refit_tree(self._refitter, arrays_of(tree), action, store, losses, places, grown)
        return Placed(TreeFragment.of_buffer(grown), store, places)


def new_splitter(
    binned: BinnedData, params: SplitParams, n_groups: int, n_classes: int
) -> Splitter:
    n_rows = len(binned.bins)
    search = search_buffers(binned, n_rows, min(n_groups, n_rows), n_classes)
    return Splitter(binned, params, np.empty((len(binned.edges), n_classes + 1)), search)
