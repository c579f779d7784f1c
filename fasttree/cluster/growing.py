"""Grows a tree on shards, a level at a time.

Workers count and divide the rows of large nodes. Only counts and the rows of promising bins come
here, to be chosen from. A small node's rows are gathered on one worker, which finishes it.
"""

import math
from dataclasses import dataclass
from functools import partial
from operator import add

import numpy as np

from fasttree.cluster import work
from fasttree.cluster.census import merged_moments
from fasttree.cluster.on_dask import DaskParts
from fasttree.cluster.parts import Parts
from fasttree.cluster.search import Question, prepare
from fasttree.cluster.shards import Shard
from fasttree.cluster.slots import Slots
from fasttree.cluster.work import Address, Brood, Division
from fasttree.data.cells import Cells
from fasttree.kernels.choosing import choose_split
from fasttree.kernels.impurity import may_split
from fasttree.kernels.jit import Array
from fasttree.kernels.partition import settle_family
from fasttree.kernels.records import LEAF, Choice, Family
from fasttree.learn.dividing import NO_ROWS, roots_of, shares_rows
from fasttree.learn.pieces import Piece
from fasttree.learn.recipe import Recipe
from fasttree.progress import begin
from fasttree.tuning import TUNING

_STEP_BYTES = 100_000  # moving this much costs about as much as one more node on one shard


@dataclass
class Node:
    """A large one."""

    address: Address
    piece: Piece
    place: int
    stats: Array
    seed: int
    n_members: int
    is_whole: bool  # no row is a fraction
    promise: float
    # Its parent's table, if that less its one sibling's gives its own.
    minuend: Array | None = None


@dataclass
class Small:
    brood: Brood
    piece: Piece
    places: Array
    n_members: int
    promise: float


def families_of(division: Parts, regression: bool) -> list[Family]:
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
        return [Family(NO_ROWS, *(array.copy() for array in family[1:])) for family in own]

    return division.fold(counts, merge) or []


class Grower:
    def __init__(
        self, recipe: Recipe, shards: DaskParts, is_numeric: Array, is_weighted: bool
    ) -> None:
        self._recipe, self._shards, self._is_numeric = recipe, shards, is_numeric
        self._is_weighted, self._frontier = is_weighted, recipe.frontier()
        numeric, share = np.flatnonzero(is_numeric), min(TUNING.sample_rows / recipe.stats[-1], 1.0)
        taken = shards.fold(lambda own: [own.sample(numeric, share)], add) if len(numeric) else None
        samples = np.sort(np.hstack(taken)) if taken else np.empty((0, 0))
        self._bin = partial(work.bin_shard, recipe, samples, TUNING.max_bins)
        blank = Cells(
            [np.empty(0, np.float64 if own else np.uint32) for own in is_numeric],
            recipe.n_codes.tolist(),
        )
        self._frame = self._bin(Shard(blank, *[np.empty(0)] * 4))
        self._wide = {j: int(n) for j, n in enumerate(recipe.n_codes) if n > TUNING.max_bins}
        self._n_counters = (len(self._frame.edges) + sum(self._wide.values())) * len(recipe.stats)
        self._pieces: list[Piece] = []

    def grow(self, division: Parts, root: Family, seed: int) -> list[Piece]:
        self._pieces = [Piece.of_leaves(root.stats[:1])]
        root.grows[0] = may_split(self._recipe.rules, root.stats[0], 0)
        above = Node(Address(0, 0, 1.0), self._pieces[0], 0, root.stats[0], seed, 0, True, math.inf)
        nodes, small = self._children(0, root, above, self._pieces[0], 0, 0)
        bins, depth = self._shards.kept(self._bin) if nodes else None, 0
        self._finish(small, division)
        while nodes and bins:
            depth += 1
            begin(f"Growing level {depth}")
            splits = self._choose(nodes, division, bins)
            orders = [(node.address, choice, shares) for node, choice, shares, _ in splits]
            if not orders:
                break
            division = self._shards.kept(
                partial(work.divide_all, orders, self._recipe.n_classes), division, bins
            )
            families = families_of(division, self._recipe.settings.record.regression)
            nodes, small = [], []
            for number, (family, (node, choice, _, table)) in enumerate(
                zip(families, splits, strict=True)
            ):
                settle_family(self._recipe.rules, depth, family)
                self._recipe.check_sharing(family, int(choice.node["column"][0]))
                piece = Piece.of_split(
                    node.piece, np.array([node.place]), node.stats, choice, family.stats[:-1]
                )
                self._pieces.append(piece)
                if self._frontier:
                    node.promise = self._frontier.record(piece.stats, node.promise)
                large, brood = self._children(number, family, node, piece, 1, depth)
                if large and len(family.shares) == 2 and large[0].is_whole and self._subtracts:
                    max(large, key=lambda child: child.n_members).minuend = table
                nodes, small = nodes + large, small + brood
            nodes = [node for node in nodes if self._is_wanted(node.promise)]
            self._finish(small, division)
        return self._pieces

    @property
    def _subtracts(self) -> bool:
        return not (self._is_weighted or self._recipe.settings.record.regression)

    def _is_wanted(self, promise: float) -> bool:
        return not (self._frontier and self._frontier.rules_out(promise))

    def _children(
        self, number: int, family: Family, parent: Node, piece: Piece, first_place: int, depth: int
    ) -> tuple[list[Node], list[Small]]:
        """The large ones, and batches of the small ones."""
        growing = np.flatnonzero(family.grows)
        roots, n_shared = (
            roots_of(family, growing, depth, parent.seed),
            int(np.diff(family.starts)[-1]),
        )
        sizes, n_columns = np.diff(family.starts)[growing], len(self._is_numeric)
        # Near the limit on depth, a few more passes may cost less than moving the rows.
        n_steps = len(self._shards) * 2.0 ** min(self._recipe.rules.max_depth - depth, 60)
        most_cells = min(TUNING.part_cells, n_steps * (8 * self._n_counters + _STEP_BYTES) / 4)
        is_large = (sizes + n_shared) * n_columns > most_cells
        large = [
            Node(
                Address(number, int(growing[i]), float(roots.shares[i])),
                piece,
                first_place + int(growing[i]),
                roots.stats[i],
                int(roots.fields[i, 3]),
                int(sizes[i]) + n_shared,
                parent.is_whole and n_shared == 0,
                parent.promise,
            )
            for i in np.flatnonzero(is_large)
        ]
        small = np.flatnonzero(~is_large)
        batch = sizes[small].cumsum() * n_columns // max(TUNING.part_cells, 1)
        return large, [
            Small(
                Brood(number, growing[own], roots_of(family, growing[own], depth, parent.seed)),
                piece,
                first_place + growing[own],
                int(sizes[own].sum()) + n_shared,
                parent.promise,
            )
            for own in np.split(small, np.flatnonzero(np.diff(batch)) + 1)
            if len(own)
        ]

    def _finish(self, small: list[Small], division: Parts) -> None:
        small = [own for own in small if self._is_wanted(own.promise)]
        cells = np.cumsum([own.n_members * len(self._is_numeric) for own in small])
        cuts = np.flatnonzero(np.diff(cells // max(TUNING.part_cells, 1))) + 1
        batches = [
            [small[i] for i in own] for own in np.split(np.arange(len(small)), cuts) if len(own)
        ]
        jobs = []
        for broods in ([own.brood for own in batch] for batch in batches):
            take = partial(work.take_broods, [(brood.family, brood.branches) for brood in broods])
            jobs.append((take, partial(work.finish, self._recipe, broods)))
        for batch, grown in zip(batches, self._shards.gather(jobs, division), strict=True):
            grown.grafts = [(own.piece, own.places) for own in batch]
            self._pieces.append(grown)

    def _choose(
        self, nodes: list[Node], division: Parts, bins: Parts
    ) -> list[tuple[Node, Choice, bool, Array]]:
        """Each node that splits, with its choice, whether it shares rows, and its table."""
        splits, n = [], max(TUNING.table_cells // self._n_counters, 1)
        for chunk in (nodes[start : start + n] for start in range(0, len(nodes), n)):
            tables = self._count(chunk, division, bins)
            questions = list(map(self._question, chunk, tables))
            prepare(questions, self._recipe.rules, self._shards, division)
            for node, question, counts in zip(chunk, questions, tables, strict=True):
                source, table, rows = question.source()
                opened, scratch, choice = question.rooms(source)
                job = (
                    source,
                    self._recipe.rules,
                    table,
                    node.stats,
                    rows,
                    question.n_inexact,
                    node.seed,
                )
                if choose_split(*job, opened, scratch, choice) != LEAF:
                    choice = choice._replace(
                        routes=choice.routes[: choice.node["n_routes"][0]].copy()
                    )
                    splits.append((node, choice, shares_rows(source, table, choice), counts))
        return splits

    def _count(self, nodes: list[Node], division: Parts, bins: Parts) -> list[Array]:
        addresses = [
            node.address
            if node.minuend is None
            else node.address._replace(branch=1 - node.address.branch)
            for node in nodes
        ]
        stats = {address: node.stats for address, node in zip(addresses, nodes, strict=True)}
        tables = self._shards.fold(
            partial(work.count, list(stats.items()), self._wide), add, division, bins
        )
        assert tables is not None
        table_at = dict(zip(stats, tables, strict=True))
        return [
            table_at[address] if node.minuend is None else node.minuend - table_at[address]
            for address, node in zip(addresses, nodes, strict=True)
        ]

    def _question(self, node: Node, table: Array) -> Question:
        frame, start = self._frame, len(self._frame.edges)
        slots = [
            Slots(frame.edges[own], frame.single[own], table[own])
            for own in map(slice, frame.first_slot, frame.first_slot[1:])
        ]
        for j, n_levels in self._wide.items():
            slots[j] = Slots(
                np.zeros(n_levels + 1), np.ones(n_levels + 1, bool), table[start:][: n_levels + 1]
            )
            start += n_levels + 1
        inexact = node.n_members if self._is_weighted or not node.is_whole else 0
        find, columns = partial(work.find, node.address), list(range(len(slots)))
        return Question(find, columns, self._is_numeric, slots, node.stats, inexact)
