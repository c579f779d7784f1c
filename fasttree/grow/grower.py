"""The one loop that grows every tree, whether its rows are in memory or on Dask.

A batch of large nodes takes one step at a time: count the histograms, find the splits, partition
the rows, and make batches of the children. A batch of small nodes is finished in one go. The back
end takes the steps that read rows. This module decides what comes next.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from fasttree.arrays import Ints, Records
from fasttree.grow.batches import Backend, Batch, Splits, runs_of
from fasttree.grow.fragments import TreeFragment
from fasttree.kernels.core.limits import may_split
from fasttree.kernels.core.records import PENDING_NODE
from fasttree.kernels.grow.batches import list_children
from fasttree.kernels.histogram.subtraction import plan_histograms, subtract_histograms
from fasttree.kernels.split.columns import child_seed
from fasttree.progress import STATUS
from fasttree.threads import drain
from fasttree.tuning import TUNING

_MOST_HISTOGRAMS = 8  # With more for each parent, they are made only when their batch has its turn.


def root_node(n_rows: int, is_whole: bool, seed: int) -> Records:
    """Describes the only node of a partition that `as_root` made."""
    node = np.zeros(1, PENDING_NODE)
    node["missing_group"], node["n_rows"], node["is_whole"] = 1, n_rows, is_whole
    node["seed"], node["priority"] = child_seed(seed, 0), math.inf
    return node


class Grower:
    def __init__(self, backend: Backend, first: Batch, shows_progress: bool = True) -> None:
        """`first` has the leaves to start from, which may be of any size."""
        self.backend, self.fit = backend, backend.fit
        self._shows_progress = shows_progress and bool(STATUS.stage)
        self._frontier = self.fit.frontier()
        self._fragments = [first.fragment]
        self._first = self._batches(first)

    @classmethod
    def from_root(cls, backend: Backend, partition: Any, root: Records) -> "Grower":
        fit = backend.fit
        nodes = root if may_split(fit.params, fit.stats, 0) else root[:0]
        return cls(backend, Batch(TreeFragment.of_leaves(fit.stats[None]), partition, nodes))

    def grow(self) -> list[TreeFragment]:
        """Returns the fragments of a tree, which may have more leaves than `max_leaf_nodes`."""
        # The batches are handed over one by one, so that nothing here keeps their rows alive.
        first = (self._first.pop() for _ in range(len(self._first)))
        drain(self._run, first, self._urgency, self.backend.n_threads)
        return self._fragments

    def _urgency(self, batch: Batch) -> float:
        return batch.nodes["priority"].max() if self._frontier else 0.0

    def _run(self, batch: Batch) -> list[Batch]:
        followers = self._step(batch)
        if self._shows_progress:
            n_done = batch.stats[:, -1].sum() - sum(rest.stats[:, -1].sum() for rest in followers)
            STATUS.share_done = (STATUS.share_done or 0.0) + n_done / self.fit.stats[-1]
        return followers

    def _step(self, batch: Batch) -> list[Batch]:
        if self._frontier:
            batch = replace(batch, nodes=self._frontier.still_needed(batch.nodes))
            if len(batch.nodes) == 0:
                return []
        if batch.is_small:
            self._fragments += self.backend.finish(batch)
            return []
        if batch.histograms is None:
            batch.histograms = self.backend.new_histograms(len(batch.nodes), batch)
            batch.nodes["histogram"] = np.arange(len(batch.nodes))
            self.backend.count(batch, batch.nodes["n_rows"].sum())
        splits = self.backend.split(batch)
        if splits is None:
            return self._batches(replace(batch, is_fine=True, histograms=None))
        fragment = splits.fragment
        if len(fragment.nodes) == len(batch.nodes):  # They all stay leaves.
            return []
        fragment.graft = batch.fragment, batch.nodes["position"]
        self._fragments.append(fragment)
        children = Batch(
            fragment, splits.partition, self._children(batch, splits), False, batch.is_fine
        )
        return self._batches(children, batch, splits.starts)

    def _children(self, parents: Batch, splits: Splits) -> Records:
        """Returns the children that are to be split in turn."""
        nodes, stats = splits.fragment.nodes, splits.fragment.stats
        children = np.empty(len(nodes), PENDING_NODE)
        job = self.fit.params, parents.nodes, nodes, splits.starts, stats
        children = children[: list_children(*job, np.empty(len(nodes)), children)]
        self.fit.check_sharing(children, nodes)
        if self._frontier is None:
            return children
        priorities = self._frontier.record(splits.fragment, parents.nodes["priority"])
        children["priority"] = priorities[children["parent"]]
        return self._frontier.still_needed(children)

    def _batches(
        self, pending: Batch, parents: Batch | None = None, starts: Ints | None = None
    ) -> list[Batch]:
        """Sorts pending nodes by kind, and deals each kind into batches of the back end's size."""
        nodes = pending.nodes
        is_small = self.backend.are_small(nodes)
        kinds = [(is_small, True, False), (~is_small, False, False)]
        if pending.is_fine:
            is_fine = ~is_small & (nodes["n_rows"] >= TUNING.fine_rows)
            kinds[1:] = [(~is_small & ~is_fine, False, False), (is_fine, False, True)]
        batches = []
        for mask, small, fine in kinds:
            if not (n := np.count_nonzero(mask)):
                continue
            alike = nodes if n == len(nodes) else nodes.compress(mask)
            kind = Batch(pending.fragment, pending.partition, alike, small, fine)
            runs = runs_of(self.backend.loads(kind))
            for batch in [replace(kind, nodes=alike[run]) for run in runs] if runs[1:] else [kind]:
                # Each batch has its own histograms, so that they are freed as soon as it is split.
                if parents and starts is not None and not small and fine == parents.is_fine:
                    self._count_by_subtraction(batch, parents, starts)
                batches.append(batch)
        return batches

    def _count_by_subtraction(self, children: Batch, parents: Batch, starts: Ints) -> None:
        """Makes the children's histograms now, while their parents' can save counting some rows.

        Only whole counts subtract exactly. Weighted ones would leave a residue that breaks ties.
        """
        if not (self.backend.has_whole_counts and children.nodes["is_whole"].all()):
            return
        splits, plan = children.fragment.nodes, np.empty(len(starts), PENDING_NODE)
        plan = plan[: plan_histograms(splits, starts, children.nodes, plan)]
        counted = plan.compress(~plan["is_subtracted"])
        if len(counted) == len(plan) or len(plan) > _MOST_HISTOGRAMS * len(parents.nodes):
            return
        histograms = children.histograms = self.backend.new_histograms(len(plan), parents)
        batch = Batch(
            children.fragment, children.partition, counted, False, children.is_fine, histograms
        )
        self.backend.count(batch, starts[-1])
        assert parents.histograms is not None
        subtract_histograms(parents.nodes, parents.histograms, splits, plan, histograms)
