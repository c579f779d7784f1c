"""Batches of nodes that wait to be grown, and what a back end must do with them."""

import math
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from fasttree.arrays import Floats, Ints, Records, Stats
from fasttree.grow.context import FitContext
from fasttree.grow.fragments import TreeFragment
from fasttree.histogram.counting import NO_SAMPLES
from fasttree.kernels.core.limits import may_split
from fasttree.kernels.core.records import NO_HISTOGRAM, PENDING_NODE, NodeSamples, RowStore
from fasttree.kernels.grow.children import gather_samples
from fasttree.kernels.split.columns import child_seed


@dataclass
class Batch:
    """Leaves of one fragment that take their next step together."""

    fragment: TreeFragment
    rows: Any  # The back end knows by this where the nodes' rows are.
    nodes: Records  # The dtype is PENDING_NODE.

    @staticmethod
    def of_roots(fit: FitContext, rows: Any, roots: Records, stats: Stats) -> "Batch":
        """Starts a tree from each root. One that may not be split is left out of the batch."""
        splits = [may_split(fit.params, each, 0) for each in stats]
        return Batch(TreeFragment.of_leaves(stats), rows, roots.compress(splits))

    @staticmethod
    def finished(tree: TreeFragment) -> "Batch":
        return Batch(tree, None, np.empty(0, PENDING_NODE))

    @property
    def stats(self) -> Stats:
        return self.fragment.stats.take(self.nodes["position"], axis=0)

    def dealt(self, loads: Floats) -> list["Batch"]:
        """Cuts the batch into some whose nodes' loads add up to about 1."""
        return [replace(self, nodes=self.nodes[run]) for run in runs_of(loads)]

    def by_kind(self, is_first_kind: Any) -> list["Batch"]:
        masks = is_first_kind, ~is_first_kind
        return [replace(self, nodes=self.nodes.compress(mask)) for mask in masks if mask.any()]


class Backend(Protocol):
    """Holds the rows of a table, and takes the steps that have to read them."""

    fit: FitContext
    n_threads: int
    frontier: Floats  # See kernels/grow/frontier.py.
    rows_done: Ints  # Its one element counts the rows that have reached a leaf.

    def deal(self, pending: Batch) -> list[Batch]:
        """Divides pending nodes into batches that can each take a step."""

    def grow(self, batch: Batch) -> tuple[list[TreeFragment], Batch | None]:
        """Grows the nodes by one level or more. Returns the fragments, and the pending nodes.

        The fragments are grafted onto the batch's. If nodes are pending, there is one fragment, and
        it starts with the batch's nodes.
        """


def root_nodes(sizes: Any, is_whole: bool, seed: int) -> Records:
    """Describes roots that have so many rows each, which lie one after another."""
    nodes = np.zeros(len(sizes), PENDING_NODE)
    nodes["position"], nodes["missing_group"] = np.arange(len(sizes)), len(sizes)
    nodes["n_rows"], nodes["start"] = sizes, np.cumsum(sizes) - sizes
    nodes["is_whole"], nodes["histogram"], nodes["share"] = is_whole, NO_HISTOGRAM, 1.0
    nodes["seed"], nodes["priority"] = child_seed(seed, 0), math.inf
    return nodes


def store_of(samples: NodeSamples) -> RowStore:
    """Makes a store whose front has these rows, and will be overwritten."""
    n_rows, n_fractions = len(samples.packed_rows), len(samples.fractions)
    # A whole node writes no fractions, but its children may share its rows later.
    return RowStore(samples, NodeSamples(np.empty(n_rows, np.int64), np.ones(n_fractions)))


def unshared(store: RowStore, nodes: Records) -> tuple[RowStore, Records]:
    """Gives every node rows of its own. If some are shared, all are copied to a new store.

    That has no second half, which only a back end that divides rows in place needs.
    """
    if not nodes["n_shared"].any():
        return store, nodes
    n_rows, nodes = nodes["n_rows"].sum(), nodes.copy()
    samples = NodeSamples(np.empty(n_rows, np.int64), np.empty(n_rows))
    gather_samples(store, nodes, samples)
    return RowStore(samples, NO_SAMPLES), nodes


def runs_of(loads: Floats) -> list[slice]:
    """Cuts a list into runs whose loads add up to about 1."""
    ends = loads.cumsum()
    if ends[-1] <= 1:
        return [slice(None)]
    numbers = (ends - loads / 2).astype(np.int64)
    cuts = ((numbers[1:] != numbers[:-1]).nonzero()[0] + 1).tolist()
    return list(map(slice, [0, *cuts], [*cuts, None]))
