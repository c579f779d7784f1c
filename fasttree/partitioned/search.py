"""Brings together what an exact choice needs: a node's counts, and the rows of promising bins.

Where those rows are too many, further passes cut just those bins finer first.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import Any

import numpy as np

from fasttree.arrays import Array
from fasttree.grow.batches import NO_SAMPLES
from fasttree.kernels.core.cells import FLOAT64, STORAGE, UINT32
from fasttree.kernels.core.records import BinnedData, NodeSamples, SplitParams
from fasttree.kernels.grow import buffers
from fasttree.kernels.split.best_split import SearchBuffers, mark_promising
from fasttree.partitioned.histograms import ColumnHistogram, count_bins, place
from fasttree.partitioned.parts import Parts
from fasttree.partitioned.shards import Shard
from fasttree.threads import thread_map
from fasttree.tuning import TUNING

Finder = Callable[
    ..., tuple[Shard, NodeSamples]
]  # a node's rows in one part, from that part and its like
_MOST_PARTS = 256  # that a bin is cut into at once


@dataclass
class Question:
    """Which is the best split of this node, among these columns?"""

    find: Finder
    columns: list[int]  # of the shards
    is_numeric: Array
    slots: list[ColumnHistogram]
    stats: Array
    n_inexact: int
    fetched: Shard | None = None  # the rows of promising bins, in the columns that have any
    candidates: tuple[int, ...] = ()  # those columns, as positions here

    def binned(self) -> tuple[BinnedData, Array, NodeSamples]:
        """With its table and rows, as the kernels take them. It is good for as long as this is."""
        n, fetched = len(self.slots), self.fetched
        layout, bundle_of = np.zeros((n, 4), np.int64), np.zeros(n, np.int64)
        layout[:, STORAGE] = np.where(self.is_numeric, FLOAT64, UINT32)
        rows = NO_SAMPLES if fetched is None else fetched.all_rows()
        bins = np.zeros((len(rows.packed_rows), max(len(self.candidates), 1)), np.uint32)
        for bundle, i in enumerate(self.candidates):
            assert fetched is not None
            layout[i], bundle_of[i] = fetched.cells.layout[bundle], bundle
            bins[:, bundle] = place(fetched, bundle, rows, self.slots[i].edges[:-1])[0]
        bin_offsets = np.cumsum([0, *(len(own.edges) for own in self.slots)])
        binned = BinnedData(
            layout=layout,
            bins=bins,
            bundle_of=bundle_of,
            bin_of=np.empty((n, 0), np.uint8),
            bundle_offsets=bin_offsets,
            bin_offsets=bin_offsets,
            edges=np.concatenate([own.edges for own in self.slots]),
            is_single_valued=np.concatenate([own.is_single_valued for own in self.slots]),
            weights=np.empty(0) if fetched is None else fetched.weights,
            targets=np.empty(0) if fetched is None else fetched.targets,
        )
        return binned, np.concatenate([own.histogram for own in self.slots]), rows

    def buffers(self, binned: BinnedData) -> SearchBuffers:
        n_classes, sizes = len(self.stats) - 1, np.diff(binned.bin_offsets)
        n_items = len(binned.bins) + int(sizes.max()) * n_classes
        n_groups = int(sizes[~self.is_numeric].max(initial=0))
        return buffers.search_buffers(binned, n_items, n_groups, n_classes)

    def promising(self, params: SplitParams) -> dict[int, Array]:
        """A mask of the slots, for each column that has any."""
        if not self.is_numeric.any():
            return {}
        binned, histogram, _ = self.binned()
        search = self.buffers(binned)
        mark_promising(binned, params, histogram, self.stats, self.n_inexact, search)
        masks = np.split(search.candidates.wanted.view(bool), binned.bin_offsets[1:-1])
        return {i: mask for i, mask in enumerate(masks) if mask.any()}


def prepare(questions: list[Question], params: SplitParams, *parts: Parts) -> None:
    """Fetches what each question needs. `parts` are what the questions' finders take."""
    quota = TUNING.fetched_cells / max(len(questions), 1)
    wanted, undecided = [{} for _ in questions], list(range(len(questions)))  # type: ignore[var-annotated]
    while undecided:
        edges = {}
        for q in undecided:
            question = questions[q]
            wanted[q] = masks = question.promising(params)
            n_rows = sum(question.slots[i].histogram[mask, -1].sum() for i, mask in masks.items())
            if n_rows * len(masks) > quota:
                n_counters = sum(map(np.count_nonzero, masks.values())) * len(question.stats)
                n_parts = int(min(max(quota / 4 / n_counters, 2), _MOST_PARTS))
                edges[q] = {
                    i: question.slots[i].finer_edges(mask, n_parts) for i, mask in masks.items()
                }
        recount([(questions[q], own) for q, own in edges.items()], *parts)
        undecided = list(edges)

    needy = [(question, masks) for question, masks in zip(questions, wanted, strict=True) if masks]
    jobs = [
        (
            question.find,
            {
                question.columns[i]: _runs(question.slots[i].edges, mask)
                for i, mask in masks.items()
            },
        )
        for question, masks in needy
    ]
    taken = needy and parts[0].fold(
        partial(_fetch, jobs, parts[0].n_threads), _side_by_side(add), *parts[1:]
    )
    for (question, masks), shards in zip(needy, taken or (), strict=True):
        question.fetched, question.candidates = Shard.joined(shards), tuple(masks)


def recount(requests: list[tuple[Question, dict[int, Array]]], *parts: Parts) -> None:
    """One pass, that gives some columns of each question the slots of new edges."""
    jobs = [
        (question.find, question.stats, [(question.columns[i], own) for i, own in edges.items()])
        for question, edges in requests
    ]
    counted = iter(
        (
            jobs
            and parts[0].fold(
                partial(_count, jobs, parts[0].n_threads), _side_by_side(_widened), *parts[1:]
            )
        )
        or ()
    )
    for question, edges in requests:
        for i in edges:
            question.slots[i] = ColumnHistogram.of_counted(*next(counted))


def _side_by_side(merge: Callable[[Any, Any], Any]) -> Callable[[list[Any], list[Any]], list[Any]]:
    return lambda first, second: list(map(merge, first, second))


def _widened(first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, Array]:
    lows, highs = (
        np.minimum(first[1][:, 0], second[1][:, 0]),
        np.maximum(first[1][:, 1], second[1][:, 1]),
    )
    return first[0] + second[0], np.column_stack([lows, highs])


def _count(jobs: list[Any], n_threads: int, *parts: Any) -> list[tuple[Array, Array]]:
    def count(job: Any) -> list[tuple[Array, Array]]:
        find, stats, columns = job
        shard, rows = find(*parts)
        is_whole = find is all_of
        own = shard if is_whole else shard.take(rows, [])
        own_rows, counted = rows if is_whole else own.all_rows(), []
        for j, edges in columns:
            slots, extremes = place(shard, j, rows, edges)
            counted.append((count_bins(own, own_rows, slots, len(extremes), stats), extremes))
        return counted

    return [own for counted in thread_map(count, jobs, n_threads) for own in counted]


def all_of(shard: Shard) -> tuple[Shard, NodeSamples]:
    return shard, shard.all_rows()


def _runs(edges: Array, mask: Array) -> tuple[Array, Array]:
    """The edges of the runs of wanted and unwanted bins, and the mask of those and the gaps."""
    ends = np.flatnonzero(np.append(mask[:-2] != mask[1:-1], True))
    return edges[ends], np.append(mask[ends], False)


def _fetch(jobs: list[Any], n_threads: int, *parts: Any) -> list[list[Shard]]:
    def fetch(job: Any) -> list[Shard]:
        find, runs = job
        shard, rows = find(*parts)
        hits = np.zeros(len(rows.packed_rows), bool)
        for j, (edges, mask) in runs.items():
            hits |= mask.take(place(shard, j, rows, edges)[0])
        fractions = rows.fractions[hits] if len(rows.fractions) else rows.fractions
        return [shard.take(NodeSamples(rows.packed_rows[hits], fractions), list(runs))]

    return thread_map(fetch, jobs, n_threads)
