"""Decides which nodes of a fit on Dask are gathered, and how many take a step together.

Costs are in bytes of histogram that a shard could count and send in the same time.
"""

import math
from dataclasses import dataclass

import numpy as np

from fasttree.arrays import Floats, Records
from fasttree.data.counts import begins_run
from fasttree.grow.batches import Batch, runs_of
from fasttree.partitioned.on_dask import DaskParts
from fasttree.tuning import TUNING

_NODE_COST = 100_000  # One more node costs each shard this, besides its histogram.
_SHUFFLE_COST = 15_000_000  # A shuffle costs each shard this, however few rows it moves.
_CLIENT_SHARDS = 8  # In both, the client's work counts as so many more shards.
_SHUFFLED_BYTE_COST = 8
_JOB_SHARE = 1 / 40  # A job's rows are copied several times, so they get this of a worker's memory.


@dataclass(frozen=True)
class Costs:
    shards: DaskParts
    max_depth: int
    n_columns: int
    row_bytes: int
    n_counters: int  # A node's histogram has so many.

    def are_small(self, nodes: Records) -> bool:
        return bool(self._savings(nodes).min() >= 0)

    def deal(self, pending: Batch) -> list[Batch]:
        savings, kinds = self._savings(pending.nodes), [pending]
        if savings.clip(0).sum() > _SHUFFLE_COST * (len(self.shards) + _CLIENT_SHARDS):
            # The last batch is grown first. Small nodes that waited would keep their level's rows.
            kinds = pending.by_kind(savings < 0)
        return [batch for kind in kinds for batch in kind.dealt(self._loads(kind.nodes))]

    def jobs(self, nodes: Records) -> tuple[list[slice], int]:
        """Divides small nodes into runs, for one worker each. Also returns the bytes to move."""
        # The shared rows travel once for all siblings.
        n_moved = nodes["n_rows"] - nodes["n_shared"] * ~begins_run(nodes["parent"])
        return runs_of(n_moved / max(self._job_rows, 1)), int(n_moved.sum()) * self.row_bytes

    @property
    def _job_rows(self) -> float:
        fitting = _JOB_SHARE * min(self.shards.memory_limits, default=math.inf) / self.row_bytes
        return min(TUNING.part_cells / self.n_columns, fitting)

    def _savings(self, nodes: Records) -> Floats:
        """Returns what gathering each node would save, which is negative for a large node.

        Near the limit on depth, a few more passes cost less than moving the rows.
        """
        n_below = 2.0 ** np.minimum(self.max_depth - nodes["depth"], 60) - 1
        each = (len(self.shards) + _CLIENT_SHARDS) * (8 * self.n_counters + _NODE_COST)
        savings = n_below * each - nodes["n_rows"] * (self.row_bytes * _SHUFFLED_BYTE_COST)
        return np.where(nodes["n_rows"] <= self._job_rows, savings, -1.0)

    def _loads(self, nodes: Records) -> Floats:
        if self.are_small(nodes):  # They form one batch, so that every worker can get some.
            return np.zeros(len(nodes))
        # Each node of a batch gets its own copy of the shared rows, at about 8 cells to a row.
        copies = 8 * nodes["n_shared"] / max(len(self.shards) * TUNING.part_cells, 1)
        return np.maximum(copies, self.n_counters / self.shards.most_counters)
