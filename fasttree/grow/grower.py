"""Grows a tree. Python splits the large nodes one by one; kernels take over below them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fasttree.arrays import Array
from fasttree.data.dataset import Dataset
from fasttree.grow.context import FitContext
from fasttree.grow.finer_bins import FinerBins
from fasttree.grow.fragments import TreeFragment, freeze
from fasttree.grow.partitioning import NO_ROWS, divide, part_of, roots_of, shares_rows, with_shared
from fasttree.grow.settings import Settings
from fasttree.grow.workspace import Workspace
from fasttree.histogram.binning import all_rows, bin_table, count_rows, spreads_of
from fasttree.kernels.core.cells import FLOAT32, STORAGE
from fasttree.kernels.core.limits import may_split
from fasttree.kernels.core.records import BY_C45, LEAF, NodeSamples, Partition, Roots, SplitInfo
from fasttree.kernels.grow.counted import COUNTED, PLACE, grow_counted
from fasttree.kernels.grow.partition import settle_family
from fasttree.kernels.grow.subtree import grow_subtrees
from fasttree.kernels.histogram.nodes import n_inexact
from fasttree.kernels.split.best_split import TOO_MANY, choose_split
from fasttree.kernels.split.candidates import NO_LIMIT
from fasttree.kernels.split.columns import child_seed
from fasttree.progress import STATUS, begin
from fasttree.scores.observations import Observations
from fasttree.threads import drain, threads_for
from fasttree.tree.fitted import FittedTree
from fasttree.tuning import TUNING

_BATCH_NODES = 32  # small siblings go to the kernel together, up to this many small nodes' rows


@dataclass
class Task:
    """Leaves of a piece that are still to grow: a large one, or any number of small ones."""

    fragment: TreeFragment
    places: Array
    roots: Roots
    is_large: bool
    priority: float  # in best-first growth
    histogram: Array | None = None  # of a large node, if its counts are known already
    is_fine: bool = False  # it is counted in the finer bins


def grow(
    data: Dataset, observations: Observations, settings: Settings, seed: int, n_threads: int
) -> FittedTree:
    """The tree may exceed `max_leaf_nodes`."""
    begin("Growing")
    builder, used_codes, rows = builder_for(data, observations, settings, n_threads)
    stats, root = builder.fit.stats, TreeFragment.of_leaves(builder.fit.stats[None])
    if may_split(builder.params, stats, 0):
        fields = np.array([[0, len(rows.packed_rows), 0, child_seed(seed, 0)]])
        builder.add(
            root, np.zeros(1, np.int64), Roots(rows, fields, stats[None], NO_ROWS, np.ones(1))
        )
    del rows
    weights = observations.weights
    return freeze([root, *builder.build()], data, weights, used_codes, settings, builder.n_threads)


def builder_for(
    data: Dataset, observations: Observations, settings: Settings, n_threads: int
) -> tuple["Builder", dict[int, Array], NodeSamples]:
    """Also returns the codes in use, and the rows that have weight."""
    weights, counts = observations.weights, None
    # The classic trees count rows as their authors do, whatever the weights stand for.
    if settings.record.self_tuning and len(observations.counts):
        weights, counts = weights / np.maximum(observations.counts, 1), observations.counts
    rows, stats = all_rows(data, weights, settings.record.regression, counts)
    used_codes, with_missing = data.used_codes(weights, n_threads)
    fit = FitContext.of(data, used_codes, with_missing, stats, settings)
    if settings.record.self_tuning:
        fit = replace(fit, params=fit.params._replace(scales=spreads_of(data.cells.layout, rows)))
    # Rows of weight 0 are not among the members, so weights of 1 need not be summed.
    own_weights = weights if ((weights != 0) & (weights != 1)).any() else np.empty(0)
    targets = data.target.values if settings.record.regression else np.empty(0)
    sizes = data.n_rows, len(rows.packed_rows)
    return (
        Builder(fit, data.cells.layout, sizes, own_weights, targets, n_threads),
        used_codes,
        rows,
    )


class Builder:
    """Grows nodes whose rows are all in one table: the whole of a fit's, or those of some nodes."""

    def __init__(
        self,
        fit: FitContext,
        layout: Array,
        sizes: tuple[int, int],
        weights: Array,
        targets: Array,
        n_threads: int,
    ) -> None:
        """`sizes` are the rows in the table, and those of them that take part."""
        self.fit, self.params, self.n_rows = fit, fit.params, sizes[1]
        sorts_every_node = fit.settings.record.like_j48 and bool(
            (layout[:, STORAGE] >= FLOAT32).any()
        )
        self.small_rows = _small_rows(self.n_rows, fit.n_classes, sorts_every_node)
        n_cells = self.n_rows * len(layout)
        if self.n_rows <= 2 * self.small_rows and threads_for(8 * n_cells, 2) == 1:
            self.small_rows = max(self.small_rows, self.n_rows)  # one split does not repay the bins
        is_large = self.n_rows > self.small_rows
        # Growing reads each cell once per level, so threads pay sooner than in a single pass.
        self.n_threads = threads_for(8 * n_cells, n_threads if is_large else 1)
        max_bins = TUNING.max_bins if is_large else 1
        binned = bin_table(
            layout, sizes[0], fit.n_codes, fit.with_missing, weights, max_bins, n_threads
        )
        self.binned = binned._replace(targets=targets)
        self.workspace = Workspace(self.binned, fit)
        self.finer_bins = FinerBins(self.binned, fit, self.n_threads)
        self.frontier = fit.frontier()
        self.fragments: list[TreeFragment] = []
        self._waiting: list[Task] = []

    def add(self, fragment: TreeFragment, places: Array, roots: Roots) -> None:
        """Leaves of a piece that are to grow."""
        self._waiting += self._tasks(fragment, places, roots, math.inf, self.small_rows)

    def build(self) -> list[TreeFragment]:
        # Handed over one by one, so that nothing here keeps the rows of a finished node alive.
        first = (self._waiting.pop() for _ in range(len(self._waiting)))
        drain(self.run, first, lambda task: task.priority, self.n_threads)
        return self.fragments

    def run(self, task: Task) -> list[Task]:
        followers = self._step(task)
        n_done = _own_rows(task) - sum(map(_own_rows, followers))
        STATUS.share_done = (STATUS.share_done or 0.0) + n_done / self.fit.stats[-1]
        return followers

    def _step(self, task: Task) -> list[Task]:
        if self.frontier and self.frontier.rules_out(task.priority):
            return []
        if not task.is_large:
            self._finish(task)
            return []
        own = part_of(task.roots.rows, *task.roots.fields[0, :2])
        rows = with_shared(own, task.roots.shared, task.roots.shares[0])
        stats = task.roots.stats[0]
        histogram = (
            self._count(self._space(task), rows, stats)
            if task.histogram is None
            else task.histogram
        )
        # Enough nodes are left to Python to keep every thread busy, and to hear Ctrl-C.
        most_rows = min(TUNING.counted_rows, self.n_rows // (8 * self.n_threads - 7))
        is_plain = not (self.frontier or len(rows.fractions) or task.is_fine)
        if len(rows.packed_rows) <= most_rows and is_plain:
            has_missing = histogram[self.binned.bin_offsets[1:] - 1, -1].any()
            if not (has_missing and self.params.share_missing):
                return self._split_down(task, rows, histogram)
        return self._split(task, rows, histogram)

    def _space(self, task: Task) -> Workspace:
        return self.finer_bins.workspace if task.is_fine else self.workspace

    def _split(self, task: Task, samples: NodeSamples, histogram: Array) -> list[Task]:
        stats, (_, _, depth, seed) = task.roots.stats[0], task.roots.fields[0].tolist()
        n, space = len(samples.packed_rows), self._space(task)
        candidates, (scratch, split) = space.candidates(n), self.workspace.scoring(n)
        if task.is_fine:  # a grid would be no finer than these bins
            candidates = candidates._replace(fewest_narrowed=NO_LIMIT)
        else:
            candidates = candidates._replace(most_rows=self.finer_bins.most_opened(n))
        node = histogram, stats, samples, n_inexact(self.binned, samples), seed
        column = choose_split(space.binned, self.params, *node, candidates, scratch, split)
        if column == TOO_MANY:
            task.is_fine = True
            return self._split(task, samples, self._count(self._space(task), samples, stats))
        if column == LEAF:
            return []
        children = self.partition(
            shares_rows(space.binned, histogram, split), samples, split, depth + 1
        )
        fragment = TreeFragment.of_split(
            task.fragment, task.places, stats, split, children.stats[:-1]
        )
        self.fragments.append(fragment)
        self.fit.check_sharing(children, column)
        priority = (
            self.frontier.record(fragment.stats, task.priority) if self.frontier else math.inf
        )

        growing = children.grows.nonzero()[0]
        roots = roots_of(children, growing, depth + 1, seed)
        # Where few bins can be ruled out even so, sorting once beats sorting at every node.
        n_cells = n * len(self.binned.layout)
        in_vain = (
            2 * candidates.n_opened[0] > n_cells
            and self.params.selection != BY_C45
            and not self.frontier
        )
        sorts_once = (
            in_vain and n_cells <= TUNING.sorted_cells and depth + 2 < self.params.max_depth
        )
        tasks = self._tasks(
            fragment,
            growing + 1,
            roots,
            priority,
            len(samples.packed_rows) if sorts_once else self.small_rows,
        )
        for child in tasks:
            child.is_fine = task.is_fine and self.finer_bins.suit(int(_sizes(child.roots)[0]))
        self._hand_down(
            space, histogram, children, [own for own in tasks if own.is_fine == task.is_fine]
        )
        return tasks

    def _split_down(self, task: Task, samples: NodeSamples, histogram: Array) -> list[Task]:
        """Splits a node, and every node below it that is not small."""
        n, space = len(samples.packed_rows), self.workspace
        buffers, n_small, n_nodes = space.counting(n, self.small_rows), -1, n // 2
        while n_small < 0:
            n_nodes *= 2
            grown = space.grown(n_nodes + 4)
            buffers.packed_rows[0, :n], buffers.histograms[0], grown.stats[0] = (
                samples.packed_rows,
                histogram,
                task.roots.stats[0],
            )
            grown.waiting[0, : COUNTED + 1] = 0, n, *task.roots.fields[0, 2:], 0, 0, 0, True
            job = (
                self.binned,
                self.params,
                self.small_rows,
                buffers,
                space.candidates(n),
                *space.scoring(n),
            )
            n_small = grow_counted(*job, grown)
        fragment = TreeFragment.of_buffer(task.fragment, task.places, grown)
        self.fragments.append(fragment)
        small, places = (
            buffers.small[:n_small, :PLACE].copy(),
            buffers.small[:n_small, PLACE].copy(),
        )
        samples.packed_rows[:] = buffers.packed_rows[0, :n]
        return self._tasks(
            fragment,
            places,
            Roots(samples, small, fragment.stats[places], NO_ROWS, np.ones(n_small)),
            math.inf,
            self.small_rows,
        )

    def _count(
        self, space: Workspace, samples: NodeSamples, stats: Array, n_held: int = 0
    ) -> Array:
        """A task gets its share of the threads: near the root, the others have nothing to do.

        `n_held` is the number of its rows, if it counts only some of them.
        """
        share = round(self.n_threads * (n_held or len(samples.packed_rows)) / self.n_rows)
        return count_rows(space.binned, samples, stats, max(min(share, self.n_threads), 1))

    def partition(
        self, shares: bool, samples: NodeSamples, split: SplitInfo, child_depth: int
    ) -> Partition:
        children = divide(self.binned, split, shares, samples, self.fit.n_classes)
        settle_family(self.params, child_depth, children)
        return children

    def _tasks(
        self, fragment: TreeFragment, places: Array, roots: Roots, priority: float, small_rows: int
    ) -> list[Task]:
        """A task per large node, and one per batch of small ones."""
        sizes = _sizes(roots)
        large, small = (
            (sizes > small_rows).nonzero()[0],
            (sizes <= small_rows).nonzero()[0],
        )
        batch = sizes[small].cumsum() // max(_BATCH_NODES * TUNING.small_node_rows, 1)
        batches = np.split(small, np.flatnonzero(np.diff(batch)) + 1) if len(small) else []
        return [
            Task(
                fragment,
                places[own],
                roots._replace(
                    fields=roots.fields[own], stats=roots.stats[own], shares=roots.shares[own]
                ),
                i < len(large),
                priority,
            )
            for i, own in enumerate([*large[:, None], *batches])
        ]

    def _hand_down(
        self, space: Workspace, histogram: Array, children: Partition, tasks: list[Task]
    ) -> None:
        """A child with most of the rows gets its counts by subtracting those of the other rows.

        Only whole counts subtract exactly; weighted ones would leave residue that breaks ties.
        """
        packed_rows, starts = children.rows.packed_rows, children.starts
        inexact = (
            len(self.binned.weights) or len(self.binned.targets) or len(children.rows.fractions)
        )
        if inexact or starts[-1] > starts[-2]:
            return
        large = [task for task in tasks if task.is_large]
        for task in large:
            start, stop = task.roots.fields[0, :2]
            if 2 * (stop - start) >= len(packed_rows):
                parts = [part for part in (packed_rows[:start], packed_rows[stop:]) if len(part)]
                others = np.concatenate(parts) if parts[1:] else parts[0]
                rows = NodeSamples(others, children.rows.fractions)
                counts = self._count(space, rows, children.stats[0], len(packed_rows))
                if len(children.shares) == 2:
                    for sibling in large:
                        sibling.histogram = counts
                task.histogram = np.subtract(histogram, counts, out=histogram)
                return

    def _finish(self, task: Task) -> None:
        sizes, space = _sizes(task.roots), self.workspace
        slack = 4 if self.params.share_missing else 1
        n, job = int(sizes.max()), (self.binned, space.plan, self.params, task.roots)
        while True:
            grown = space.grown(slack * (3 * int(sizes.sum()) + 2))
            if grow_subtrees(*job, space.presorted(n, slack), *space.scoring(n), grown):
                self.fragments.append(TreeFragment.of_buffer(task.fragment, task.places, grown))
                return
            slack *= 4


def _own_rows(task: Task) -> float:
    return float(task.roots.stats[:, -1].sum())


def _sizes(roots: Roots) -> Array:
    return roots.fields[:, 1] - roots.fields[:, 0] + len(roots.shared.packed_rows)


def _small_rows(n_rows: int, n_classes: int, sorts_every_node: bool) -> int:
    """Up to how many rows a node is better sorted once than counted."""
    if sorts_every_node:  # only threads, memory and Ctrl-C speak for large nodes then
        return max(min(n_rows * 2 // 3, 80 * TUNING.small_node_rows), TUNING.small_node_rows)
    # A table of counts grows with the classes, and the rows that justify one grow with it.
    return TUNING.small_node_rows * min(max(n_classes // 4, 1), 20)
