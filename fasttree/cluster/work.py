"""What workers do in a fit, each step on one shard and the division of its rows among nodes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fasttree.cluster.shards import Shard
from fasttree.cluster.slots import count_slots
from fasttree.data.bins import bin_table, count_rows
from fasttree.kernels.jit import Array
from fasttree.kernels.partition import summarise
from fasttree.kernels.records import LOW, Choice, Family, Roots, Rows, Source
from fasttree.learn.builder import Builder
from fasttree.learn.dividing import divide, fractions_of, part_of, with_shared
from fasttree.learn.pieces import Piece, as_one
from fasttree.learn.recipe import Recipe

Division = list[Family]  # one per node of the level above. Its shares are not set


class Address(NamedTuple):
    family: int
    branch: int
    share: float  # of the rows with gaps


@dataclass(frozen=True)
class Brood:
    """Small siblings that are to grow. Their rows' places are set where they have been gathered."""

    family: int
    branches: Array
    roots: Roots


def bin_shard(recipe: Recipe, samples: Array, max_bins: int, shard: Shard) -> Source:
    """Without what is the shard's own: addresses do not travel, and nothing is kept twice."""
    layout, none = shard.cells.layout, np.empty(0)
    source = bin_table(layout, len(shard), recipe.n_codes, recipe.holed, none, max_bins, 1, samples)
    return source._replace(layout=layout[:0].copy())


def _source(shard: Shard, bins: Source) -> Source:
    return bins._replace(layout=shard.cells.layout, weights=shard.weights, targets=shard.targets)


def first_division(n_classes: int, shard: Shard) -> Division:
    """The root, as an only child."""
    rows, stats = shard.all_rows(), np.zeros((2, n_classes + 1))
    summarise(rows, shard.weights, shard.targets, stats[0])
    return [
        Family(rows, np.array([0, len(shard), len(shard)]), stats, np.ones(1), np.ones(1, bool))
    ]


def find(address: Address, shard: Shard, division: Division) -> tuple[Shard, Rows]:
    rows, starts = division[address.family][:2]
    own = part_of(rows, starts[address.branch], starts[address.branch + 1])
    return shard, with_shared(own, part_of(rows, starts[-2], starts[-1]), address.share)


def count(
    nodes: list[tuple[Address, Array]],
    wide: dict[int, int],
    shard: Shard,
    division: Division,
    bins: Source,
) -> Array:
    """Each node's table, and below it the slots of the `wide` columns, given with their levels."""
    source, tables = _source(shard, bins), []
    for address, stats in nodes:
        rows = find(address, shard, division)[1]
        tables.append(count_rows(source, rows, stats, 1))
        own = shard.take(rows, list(wide)) if wide else shard
        for place, n_levels in enumerate(wide.values()):
            slots = np.minimum(own.cells.column(place), n_levels, dtype=np.uint32)
            tables.append(count_slots(own, own.all_rows(), slots, n_levels + 1, stats))
    return np.concatenate(tables).reshape(len(nodes), -1, tables[0].shape[1])


def divide_all(
    splits: list[tuple[Address, Choice, bool]],
    n_classes: int,
    shard: Shard,
    division: Division,
    bins: Source,
) -> Division:
    source = _source(shard, bins)
    return [
        divide(source, choice, shares, find(address, shard, division)[1], n_classes)
        for address, choice, shares in splits
    ]


def take_broods(
    broods: list[tuple[int, Array]], shard: Shard, division: Division
) -> tuple[Shard, Array]:
    """The rows of each family's branches, then those that they share; and each run's length."""
    picked, sizes = [], []
    for family, branches in broods:
        rows, starts = division[family][:2]
        groups = np.append(branches, len(starts) - 2)
        sizes.append(lengths := starts[groups + 1] - starts[groups])
        places = np.repeat(starts[groups] - lengths.cumsum() + lengths, lengths) + np.arange(
            lengths.sum()
        )
        picked.append(
            Rows(
                rows.members[places],
                rows.fractions[places] if len(rows.fractions) else rows.fractions,
            )
        )
    has_fractions = any(len(rows.fractions) for rows in picked)
    fractions = np.concatenate(list(map(fractions_of, picked))) if has_fractions else np.empty(0)
    members = np.concatenate([rows.members for rows in picked])
    return shard.take(Rows(members, fractions), range(len(shard.cells.layout))), np.concatenate(
        sizes
    )


def finish(recipe: Recipe, broods: list[Brood], taken: list[tuple[Shard, Array]]) -> Piece:
    """Grows the broods' subtrees as in memory. The piece starts with their roots, in order."""
    shard, sizes = Shard.joined([own for own, _ in taken]), np.array([own for _, own in taken])
    taken.clear()
    runs = np.repeat(np.tile(np.arange(sizes.shape[1], dtype=np.int32), len(sizes)), sizes.ravel())
    members = shard.all_rows().members[np.argsort(runs, kind="stable")]
    rows = Rows(
        members, shard.fractions[members & LOW] if len(shard.fractions) else shard.fractions
    )
    starts = np.append(0, sizes.sum(axis=0).cumsum())

    top = Piece.of_leaves(np.concatenate([brood.roots.stats for brood in broods]))
    builder = Builder(
        recipe, shard.cells.layout, (len(shard),) * 2, shard.weights, shard.targets, 1
    )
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
