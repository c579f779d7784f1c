"""Grows a tree on shards, a level at a time.

Workers count and divide the rows of large nodes. Only counts and the rows of promising bins come
here, to be chosen from. A small node's rows are gathered on one worker, which finishes it.
"""

import math
from dataclasses import dataclass
from functools import partial
from operator import add

import numpy as np

from fasttree.arrays import Array
from fasttree.data.cells import Cells
from fasttree.grow.context import FitContext
from fasttree.grow.fragments import TreeFragment
from fasttree.grow.partitioning import NO_ROWS, roots_of, shares_rows
from fasttree.kernels.core.limits import may_split
from fasttree.kernels.core.records import LEAF, Partition, SplitInfo
from fasttree.kernels.grow.partition import settle_family
from fasttree.kernels.split.best_split import choose_split
from fasttree.partitioned import workers
from fasttree.partitioned.histograms import ColumnHistogram
from fasttree.partitioned.on_dask import DaskParts
from fasttree.partitioned.parts import Parts
from fasttree.partitioned.search import Question, prepare
from fasttree.partitioned.shards import Shard
from fasttree.partitioned.summary import merged_moments
from fasttree.partitioned.workers import Address, Brood, Division
from fasttree.progress import begin
from fasttree.tuning import TUNING

_STEP_BYTES = 100_000  # moving this much costs about as much as one more node on one shard


@dataclass
class Node:
    """A large one."""

    address: Address
    fragment: TreeFragment
    place: int
    stats: Array
    seed: int
    n_members: int
    is_whole: bool  # no row is a fraction
    priority: float
    # Its parent's table, if that less its one sibling's gives its own.
    minuend: Array | None = None


@dataclass
class Small:
    brood: Brood
    fragment: TreeFragment
    places: Array
    n_members: int
    priority: float


def families_of(division: Parts, regression: bool) -> list[Partition]:
    """Without rows, and with the starts and stats of all shards together."""

    def merge(first: Division, second: Division) -> Division:
        return [
            a._replace(
                starts=a.starts + b.starts,
                stats=(merged_moments if regression else add)(a.stats, b.stats),
            )
            for a, b in zip(first, second, strict=True)
        ]

    def counts(own: Division) -> Division:
        return [Partition(NO_ROWS, *(array.copy() for array in children[1:])) for children in own]

    return division.fold(counts, merge) or []


class Grower:
    def __init__(
        self, fit: FitContext, shards: DaskParts, is_numeric: Array, is_weighted: bool
    ) -> None:
        self._fit, self._shards, self._is_numeric = fit, shards, is_numeric
        self._is_weighted, self._frontier = is_weighted, fit.frontier()
        numeric, share = np.flatnonzero(is_numeric), min(TUNING.sample_rows / fit.stats[-1], 1.0)
        taken = shards.fold(lambda own: [own.sample(numeric, share)], add) if len(numeric) else None
        samples = np.sort(np.hstack(taken)) if taken else np.empty((0, 0))
        self._bin = partial(workers.bin_shard, fit, samples, TUNING.max_bins)
        blank = Cells(
            [np.empty(0, np.float64 if own else np.uint32) for own in is_numeric],
            fit.n_codes.tolist(),
        )
        self._frame = self._bin(Shard(blank, *[np.empty(0)] * 4))
        self._wide = {j: int(n) for j, n in enumerate(fit.n_codes) if n > TUNING.max_bins}
        self._n_counters = (len(self._frame.edges) + sum(self._wide.values())) * len(fit.stats)
        self._pieces: list[TreeFragment] = []

    def grow(self, division: Parts, root: Partition, seed: int) -> list[TreeFragment]:
        self._pieces = [TreeFragment.of_leaves(root.stats[:1])]
        root.grows[0] = may_split(self._fit.params, root.stats[0], 0)
        above = Node(Address(0, 0, 1.0), self._pieces[0], 0, root.stats[0], seed, 0, True, math.inf)
        nodes, small = self._children(0, root, above, self._pieces[0], 0, 0)
        bins, depth = self._shards.kept(self._bin) if nodes else None, 0
        self._finish(small, division)
        while nodes and bins:
            depth += 1
            begin(f"Growing level {depth}")
            splits = self._choose(nodes, division, bins)
            orders = [(node.address, split, shares) for node, split, shares, _ in splits]
            if not orders:
                break
            division = self._shards.kept(
                partial(workers.divide_all, orders, self._fit.n_classes), division, bins
            )
            families = families_of(division, self._fit.settings.record.regression)
            nodes, small = [], []
            for number, (children, (node, split, _, histogram)) in enumerate(
                zip(families, splits, strict=True)
            ):
                settle_family(self._fit.params, depth, children)
                self._fit.check_sharing(children, int(split.node["column"][0]))
                fragment = TreeFragment.of_split(
                    node.fragment, np.array([node.place]), node.stats, split, children.stats[:-1]
                )
                self._pieces.append(fragment)
                if self._frontier:
                    node.priority = self._frontier.record(fragment.stats, node.priority)
                large, brood = self._children(number, children, node, fragment, 1, depth)
                if large and len(children.shares) == 2 and large[0].is_whole and self._subtracts:
                    max(large, key=lambda child: child.n_members).minuend = histogram
                nodes, small = nodes + large, small + brood
            nodes = [node for node in nodes if self._is_wanted(node.priority)]
            self._finish(small, division)
        return self._pieces

    @property
    def _subtracts(self) -> bool:
        return not (self._is_weighted or self._fit.settings.record.regression)

    def _is_wanted(self, priority: float) -> bool:
        return not (self._frontier and self._frontier.rules_out(priority))

    def _children(
        self,
        number: int,
        children: Partition,
        parent: Node,
        fragment: TreeFragment,
        first_place: int,
        depth: int,
    ) -> tuple[list[Node], list[Small]]:
        """The large ones, and batches of the small ones."""
        growing = np.flatnonzero(children.grows)
        roots, n_shared = (
            roots_of(children, growing, depth, parent.seed),
            int(np.diff(children.starts)[-1]),
        )
        sizes, n_columns = np.diff(children.starts)[growing], len(self._is_numeric)
        # Near the limit on depth, a few more passes may cost less than moving the rows.
        n_steps = len(self._shards) * 2.0 ** min(self._fit.params.max_depth - depth, 60)
        most_cells = min(TUNING.part_cells, n_steps * (8 * self._n_counters + _STEP_BYTES) / 4)
        is_large = (sizes + n_shared) * n_columns > most_cells
        large = [
            Node(
                Address(number, int(growing[i]), float(roots.shares[i])),
                fragment,
                first_place + int(growing[i]),
                roots.stats[i],
                int(roots.fields[i, 3]),
                int(sizes[i]) + n_shared,
                parent.is_whole and n_shared == 0,
                parent.priority,
            )
            for i in np.flatnonzero(is_large)
        ]
        small = np.flatnonzero(~is_large)
        batch = sizes[small].cumsum() * n_columns // max(TUNING.part_cells, 1)
        return large, [
            Small(
                Brood(number, growing[own], roots_of(children, growing[own], depth, parent.seed)),
                fragment,
                first_place + growing[own],
                int(sizes[own].sum()) + n_shared,
                parent.priority,
            )
            for own in np.split(small, np.flatnonzero(np.diff(batch)) + 1)
            if len(own)
        ]

    def _finish(self, small: list[Small], division: Parts) -> None:
        small = [own for own in small if self._is_wanted(own.priority)]
        cells = np.cumsum([own.n_members * len(self._is_numeric) for own in small])
        cuts = np.flatnonzero(np.diff(cells // max(TUNING.part_cells, 1))) + 1
        batches = [
            [small[i] for i in own] for own in np.split(np.arange(len(small)), cuts) if len(own)
        ]
        jobs = []
        for broods in ([own.brood for own in batch] for batch in batches):
            take = partial(
                workers.take_broods, [(brood.children, brood.branches) for brood in broods]
            )
            jobs.append((take, partial(workers.finish, self._fit, broods)))
        for batch, grown in zip(batches, self._shards.gather(jobs, division), strict=True):
            grown.grafts = [(own.fragment, own.places) for own in batch]
            self._pieces.append(grown)

    def _choose(
        self, nodes: list[Node], division: Parts, bins: Parts
    ) -> list[tuple[Node, SplitInfo, bool, Array]]:
        """Each node that splits, with its choice, whether it shares rows, and its table."""
        splits, n = [], max(TUNING.table_cells // self._n_counters, 1)
        for chunk in (nodes[start : start + n] for start in range(0, len(nodes), n)):
            histograms = self._count(chunk, division, bins)
            questions = list(map(self._question, chunk, histograms))
            prepare(questions, self._fit.params, self._shards, division)
            for node, question, counts in zip(chunk, questions, histograms, strict=True):
                binned, histogram, rows = question.binned()
                candidates, scratch, split = question.buffers(binned)
                job = (
                    binned,
                    self._fit.params,
                    histogram,
                    node.stats,
                    rows,
                    question.n_inexact,
                    node.seed,
                )
                if choose_split(*job, candidates, scratch, split) != LEAF:
                    split = split._replace(routes=split.routes[: split.node["n_routes"][0]].copy())
                    splits.append((node, split, shares_rows(binned, histogram, split), counts))
        return splits

    def _count(self, nodes: list[Node], division: Parts, bins: Parts) -> list[Array]:
        addresses = [
            node.address
            if node.minuend is None
            else node.address._replace(branch=1 - node.address.branch)
            for node in nodes
        ]
        stats = {address: node.stats for address, node in zip(addresses, nodes, strict=True)}
        histograms = self._shards.fold(
            partial(workers.count, list(stats.items()), self._wide), add, division, bins
        )
        assert histograms is not None
        table_at = dict(zip(stats, histograms, strict=True))
        return [
            table_at[address] if node.minuend is None else node.minuend - table_at[address]
            for address, node in zip(addresses, nodes, strict=True)
        ]

    def _question(self, node: Node, histogram: Array) -> Question:
        frame, start = self._frame, len(self._frame.edges)
        slots = [
            ColumnHistogram(frame.edges[own], frame.is_single_valued[own], histogram[own])
            for own in map(slice, frame.bin_offsets, frame.bin_offsets[1:])
        ]
        for j, n_levels in self._wide.items():
            slots[j] = ColumnHistogram(
                np.zeros(n_levels + 1),
                np.ones(n_levels + 1, bool),
                histogram[start:][: n_levels + 1],
            )
            start += n_levels + 1
        inexact = node.n_members if self._is_weighted or not node.is_whole else 0
        find, columns = partial(workers.find, node.address), list(range(len(slots)))
        return Question(find, columns, self._is_numeric, slots, node.stats, inexact)
