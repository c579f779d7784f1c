"""Batches of nodes that wait to be grown, and what a back end must do with them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from fasttree.arrays import Floats, Histograms, Ints, Mask, Records, Stats
from fasttree.grow.context import FitContext
from fasttree.grow.fragments import TreeFragment
from fasttree.kernels.core.records import NodeBatch, NodeSamples, Partition
from fasttree.kernels.grow.batches import gather_samples

NO_SAMPLES = NodeSamples(np.empty(0, np.int64), np.empty(0))


@dataclass
class Batch:
    """Leaves of one fragment that take their next step together."""

    fragment: TreeFragment
    partition: Any  # The back end knows by this where the fragment's rows are.
    nodes: Records  # The dtype is PENDING_NODE.
    is_small: bool = False
    is_fine: bool = False  # Its nodes are counted in the finer bins.
    histograms: Histograms | None = None
    _with_rows: NodeBatch | None = field(default=None, init=False)

    @property
    def stats(self) -> Stats:
        return self.fragment.stats.take(self.nodes["position"], axis=0)

    @property
    def with_rows(self) -> NodeBatch:
        """Gives the batch as kernels take it, provided that its partition is in memory."""
        if self._with_rows is None:
            self._with_rows = select_rows(self.partition, self.nodes, self.stats)
        return self._with_rows


class Splits(NamedTuple):
    """What a step makes of a batch of large nodes."""

    fragment: TreeFragment  # It has the batch's nodes, followed by their children.
    partition: Any  # The back end knows by this where the children's rows are.
    starts: Ints  # These are the partition's, over the whole table.


class Backend(Protocol):
    """Holds the rows of a table, and takes the steps that have to read them."""

    fit: FitContext
    n_threads: int  # So many batches may run at once.
    has_whole_counts: bool  # There are no weights, and the target is a class.

    def are_small(self, nodes: Records) -> Mask:
        """Tells which nodes are better finished in one go than split a level at a time."""

    def loads(self, batch: Batch) -> Floats:
        """Returns the share of one batch that each of these nodes would fill."""

    def new_histograms(self, n: int, batch: Batch) -> Histograms:
        """Allocates n histograms, each of which can hold the counts of any node of the batch."""

    def count(self, batch: Batch, n_rows: int) -> None:
        """Writes the batch's histograms. It may use the threads that `n_rows` rows deserve."""

    def split(self, batch: Batch) -> Splits | None:
        """Finds the best splits and partitions the rows. None says that finer bins are needed."""

    def finish(self, batch: Batch) -> list[TreeFragment]:
        """Grows the whole subtrees of small nodes, and grafts them onto the batch's fragment."""


def select_rows(partition: Partition, nodes: Records, stats: Stats) -> NodeBatch:
    """Finds the nodes' rows. If some are shared, all are copied, node after node."""
    starts, stops = partition.starts[nodes["position"]], partition.starts[nodes["position"] + 1]
    if not nodes["n_shared"].any():
        return NodeBatch(nodes, stats, partition.samples, starts, stops)
    missing = nodes["missing_group"]
    sizes = stops - starts + partition.starts[missing + 1] - partition.starts[missing]
    stops = sizes.cumsum()
    samples = NodeSamples(np.empty(stops[-1], np.int64), np.empty(stops[-1]))
    batch = NodeBatch(nodes, stats, samples, stops - sizes, stops)
    gather_samples(partition, batch)
    return batch


def as_root(samples: NodeSamples, stats: Stats) -> Partition:
    """Makes all rows one group, followed by an empty group of shared rows."""
    n_rows = len(samples.packed_rows)
    return Partition(samples, np.array([0, n_rows, n_rows]), stats[None])


def runs_of(loads: Floats) -> list[slice]:
    """Cuts a list into runs whose loads add up to about 1."""
    ends = loads.cumsum()
    if ends[-1] <= 1:
        return [slice(None)]
    numbers = (ends - loads / 2).astype(np.int64)
    cuts = ((numbers[1:] != numbers[:-1]).nonzero()[0] + 1).tolist()
    return list(map(slice, [0, *cuts], [*cuts, None]))
