"""The loop that grows every tree, whether its rows are in memory or on Dask.

It hands a batch of nodes to the back end, which grows them as far as it can and returns those that
are still pending. On Dask that is one level. In memory it is mostly the whole tree.
"""

import heapq
from dataclasses import replace
from itertools import count

from fasttree.grow.batches import Backend, Batch
from fasttree.grow.fragments import TreeFragment
from fasttree.kernels.grow.frontier import least_needed
from fasttree.limits import check_tree_size
from fasttree.progress import STATUS


class Grower:
    def __init__(self, backend: Backend, first: Batch, shows_progress: bool = True) -> None:
        """`first` has the leaves to start from, which may be of any size."""
        self.backend, self.fit = backend, backend.fit
        self._fragments, self._n_nodes = [first.fragment], 0
        # The most urgent batch comes first, and then the newest, so that few rows wait.
        self._waiting: list[tuple[float, int, Batch]] = []
        self._newer = count(0, -1)
        self._add(first)
        if shows_progress and STATUS.stage:
            STATUS.done, STATUS.total = backend.rows_done, first.stats[:, -1].sum()

    def grow(self) -> list[TreeFragment]:
        """Returns the fragments of a tree, which may have more leaves than `max_leaf_nodes`."""
        while self._waiting:
            self._step(heapq.heappop(self._waiting)[2])
        return self._fragments

    def _step(self, batch: Batch) -> None:
        if len(frontier := self.backend.frontier):
            batch = replace(
                batch, nodes=batch.nodes[batch.nodes["priority"] >= least_needed(frontier)]
            )
            if len(batch.nodes) == 0:
                return
        fragments, pending = self.backend.grow(batch)
        self._fragments += fragments
        self._n_nodes += sum(len(fragment.nodes) for fragment in fragments)
        if pending is not None:
            check_tree_size(self._n_nodes, self.fit.n_classes)
            self.fit.check_sharing(pending.nodes, pending.fragment.nodes)
            self._add(pending)

    def _add(self, pending: Batch) -> None:
        for batch in self.backend.deal(pending) if len(pending.nodes) else []:
            urgency = batch.nodes["priority"].max()
            heapq.heappush(self._waiting, (-urgency, next(self._newer), batch))
