"""What workers do in a fit, each step on one shard and the division of its rows among nodes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fasttree.arrays import Array
from fasttree.grow.context import FitContext
from fasttree.grow.fragments import TreeFragment, as_one
from fasttree.grow.grower import Builder
from fasttree.grow.partitioning import divide, fractions_of, part_of, with_shared
from fasttree.histogram.binning import bin_table, count_rows
from fasttree.kernels.core.records import LOW, BinnedData, NodeSamples, Partition, Roots, SplitInfo
from fasttree.kernels.grow.partition import summarise
from fasttree.partitioned.histograms import count_bins
from fasttree.partitioned.shards import Shard

Division = list[Partition]  # one per node of the level above. Its shares are not set


class Address(NamedTuple):
    children: int
    branch: int
    share: float  # of the rows with gaps


@dataclass(frozen=True)
class Brood:
    """Small siblings that are to grow. Their rows' places are set where they have been gathered."""

    children: int
    branches: Array
    roots: Roots


def bin_shard(fit: FitContext, samples: Array, max_bins: int, shard: Shard) -> BinnedData:
    """Without what is the shard's own: addresses do not travel, and nothing is kept twice."""
    layout, none = shard.cells.layout, np.empty(0)
    binned = bin_table(
        layout, len(shard), fit.n_codes, fit.with_missing, none, max_bins, 1, samples
    )
    return binned._replace(layout=layout[:0].copy())


def _source(shard: Shard, bins: BinnedData) -> BinnedData:
    return bins._replace(layout=shard.cells.layout, weights=shard.weights, targets=shard.targets)


def first_division(n_classes: int, shard: Shard) -> Division:
    """The root, as an only child."""
    rows, stats = shard.all_rows(), np.zeros((2, n_classes + 1))
    summarise(rows, shard.weights, shard.targets, stats[0])
    return [
        Partition(rows, np.array([0, len(shard), len(shard)]), stats, np.ones(1), np.ones(1, bool))
    ]


def find(address: Address, shard: Shard, division: Division) -> tuple[Shard, NodeSamples]:
    rows, starts = division[address.children][:2]
    own = part_of(rows, starts[address.branch], starts[address.branch + 1])
    return shard, with_shared(own, part_of(rows, starts[-2], starts[-1]), address.share)


def count(
    nodes: list[tuple[Address, Array]],
    wide: dict[int, int],
    shard: Shard,
    division: Division,
    bins: BinnedData,
) -> Array:
    """Each node's table, and below it the slots of the `wide` columns, given with their levels."""
    binned, histograms = _source(shard, bins), []
    for address, stats in nodes:
        rows = find(address, shard, division)[1]
        histograms.append(count_rows(binned, rows, stats, 1))
        own = shard.take(rows, list(wide)) if wide else shard
        for place, n_levels in enumerate(wide.values()):
            slots = np.minimum(own.cells.column(place), n_levels, dtype=np.uint32)
            histograms.append(count_bins(own, own.all_rows(), slots, n_levels + 1, stats))
    return np.concatenate(histograms).reshape(len(nodes), -1, histograms[0].shape[1])


def divide_all(
    splits: list[tuple[Address, SplitInfo, bool]],
    n_classes: int,
    shard: Shard,
    division: Division,
    bins: BinnedData,
) -> Division:
    binned = _source(shard, bins)
    return [
        divide(binned, split, shares, find(address, shard, division)[1], n_classes)
        for address, split, shares in splits
    ]


def take_broods(
    broods: list[tuple[int, Array]], shard: Shard, division: Division
) -> tuple[Shard, Array]:
    """The rows of each family's branches, then those that they share; and each run's length."""
    picked, sizes = [], []
    for children, branches in broods:
        rows, starts = division[children][:2]
        groups = np.append(branches, len(starts) - 2)
        sizes.append(lengths := starts[groups + 1] - starts[groups])
        places = np.repeat(starts[groups] - lengths.cumsum() + lengths, lengths) + np.arange(
            lengths.sum()
        )
        picked.append(
            NodeSamples(
                rows.packed_rows[places],
                rows.fractions[places] if len(rows.fractions) else rows.fractions,
            )
        )
    has_fractions = any(len(rows.fractions) for rows in picked)
    fractions = np.concatenate(list(map(fractions_of, picked))) if has_fractions else np.empty(0)
    packed_rows = np.concatenate([rows.packed_rows for rows in picked])
    return shard.take(
        NodeSamples(packed_rows, fractions), range(len(shard.cells.layout))
    ), np.concatenate(sizes)


def finish(fit: FitContext, broods: list[Brood], taken: list[tuple[Shard, Array]]) -> TreeFragment:
    """Grows the broods' subtrees as in memory. The piece starts with their roots, in order."""
    shard, sizes = Shard.joined([own for own, _ in taken]), np.array([own for _, own in taken])
    taken.clear()
    runs = np.repeat(np.tile(np.arange(sizes.shape[1], dtype=np.int32), len(sizes)), sizes.ravel())
    packed_rows = shard.all_rows().packed_rows[np.argsort(runs, kind="stable")]
    rows = NodeSamples(
        packed_rows, shard.fractions[packed_rows & LOW] if len(shard.fractions) else shard.fractions
    )
    starts = np.append(0, sizes.sum(axis=0).cumsum())

    top = TreeFragment.of_leaves(np.concatenate([brood.roots.stats for brood in broods]))
    builder = Builder(fit, shard.cells.layout, (len(shard),) * 2, shard.weights, shard.targets, 1)
    n_placed = 0
    for n_earlier, brood in enumerate(broods):
        n, fields = len(brood.branches), brood.roots.fields.copy()
        own = starts[n_placed + n_earlier :][: n + 2]
        fields[:, 0], fields[:, 1] = own[:n], own[1:-1]
        roots = brood.roots._replace(
            rows=rows, fields=fields, shared=part_of(rows, own[-2], own[-1])
        )
        builder.add(top, n_placed + np.arange(n), roots)
        n_placed += n
    return as_one([top, *builder.build()])
