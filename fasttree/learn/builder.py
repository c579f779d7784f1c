"""Grows a tree. Python splits the large nodes one by one; kernels take over below them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fasttree.data.bins import all_rows, bin_table, count_rows, spreads_of
from fasttree.data.dataset import Dataset
from fasttree.kernels.cells import FLOAT32, STORAGE
from fasttree.kernels.choosing import TOO_MANY, choose_split
from fasttree.kernels.counted import COUNTED, PLACE, grow_counted
from fasttree.kernels.histogram import n_inexact
from fasttree.kernels.impurity import may_split
from fasttree.kernels.jit import Array
from fasttree.kernels.opening import NO_LIMIT
from fasttree.kernels.partition import settle_family
from fasttree.kernels.records import BY_C45, LEAF, Choice, Family, Roots, Rows
from fasttree.kernels.selection import child_seed
from fasttree.kernels.subtree import grow_subtrees
from fasttree.learn.dividing import NO_ROWS, divide, part_of, roots_of, shares_rows, with_shared
from fasttree.learn.finer_bins import FinerBins
from fasttree.learn.observations import Observations
from fasttree.learn.pieces import Piece, freeze
from fasttree.learn.recipe import Recipe
from fasttree.learn.settings import Settings
from fasttree.learn.workspace import Workspace
from fasttree.progress import STATUS, begin
from fasttree.threads import drain, threads_for
from fasttree.tree.tree import Tree
from fasttree.tuning import TUNING

_BATCH_NODES = 32  # small siblings go to the kernel together, up to this many small nodes' rows


@dataclass
class Task:
    """Leaves of a piece that are still to grow: a large one, or any number of small ones."""

    piece: Piece
    places: Array
    roots: Roots
    is_large: bool
    promise: float  # in best-first growth
    table: Array | None = None  # of a large node, if its counts are known already
    is_fine: bool = False  # it is counted in the finer bins


def grow(
    data: Dataset, observations: Observations, settings: Settings, seed: int, n_threads: int
) -> Tree:
    """The tree may exceed `max_leaf_nodes`."""
    begin("Growing")
    builder, used_codes, rows = builder_for(data, observations, settings, n_threads)
    stats, root = builder.recipe.stats, Piece.of_leaves(builder.recipe.stats[None])
    if may_split(builder.rules, stats, 0):
        fields = np.array([[0, len(rows.members), 0, child_seed(seed, 0)]])
        builder.add(
            root, np.zeros(1, np.int64), Roots(rows, fields, stats[None], NO_ROWS, np.ones(1))
        )
    del rows
    weights = observations.weights
    return freeze([root, *builder.build()], data, weights, used_codes, settings, builder.n_threads)


def builder_for(
    data: Dataset, observations: Observations, settings: Settings, n_threads: int
) -> tuple["Builder", dict[int, Array], Rows]:
    """Also returns the codes in use, and the rows that have weight."""
    weights, counts = observations.weights, None
    # The classic trees count rows as their authors do, whatever the weights stand for.
    if settings.record.self_tuning and len(observations.counts):
        weights, counts = weights / np.maximum(observations.counts, 1), observations.counts
    rows, stats = all_rows(data, weights, settings.record.regression, counts)
    used_codes, holed = data.used_codes(weights, n_threads)
    recipe = Recipe.of(data, used_codes, holed, stats, settings)
    if settings.record.self_tuning:
        recipe = replace(
            recipe, rules=recipe.rules._replace(scales=spreads_of(data.cells.layout, rows))
        )
    # Rows of weight 0 are not among the members, so weights of 1 need not be summed.
    own_weights = weights if ((weights != 0) & (weights != 1)).any() else np.empty(0)
    targets = data.target.values if settings.record.regression else np.empty(0)
    sizes = data.n_rows, len(rows.members)
    return (
        Builder(recipe, data.cells.layout, sizes, own_weights, targets, n_threads),
        used_codes,
        rows,
    )


class Builder:
    """Grows nodes whose rows are all in one table: the whole of a fit's, or those of some nodes."""

    def __init__(
        self,
        recipe: Recipe,
        layout: Array,
        sizes: tuple[int, int],
        weights: Array,
        targets: Array,
        n_threads: int,
    ) -> None:
        """`sizes` are the rows in the table, and those of them that take part."""
        self.recipe, self.rules, self.n_rows = recipe, recipe.rules, sizes[1]
        sorts_every_node = recipe.settings.record.like_j48 and bool(
            (layout[:, STORAGE] >= FLOAT32).any()
        )
        self.small_rows = _small_rows(self.n_rows, recipe.n_classes, sorts_every_node)
        n_cells = self.n_rows * len(layout)
        if self.n_rows <= 2 * self.small_rows and threads_for(8 * n_cells, 2) == 1:
            self.small_rows = max(self.small_rows, self.n_rows)  # one split does not repay the bins
        is_large = self.n_rows > self.small_rows
        # Growing reads each cell once per level, so threads pay sooner than in a single pass.
        self.n_threads = threads_for(8 * n_cells, n_threads if is_large else 1)
        max_bins = TUNING.max_bins if is_large else 1
        source = bin_table(
            layout, sizes[0], recipe.n_codes, recipe.holed, weights, max_bins, n_threads
        )
        self.source = source._replace(targets=targets)
        self.workspace = Workspace(self.source, recipe)
        self.finer_bins = FinerBins(self.source, recipe, self.n_threads)
        self.frontier = recipe.frontier()
        self.pieces: list[Piece] = []
        self._waiting: list[Task] = []

    def add(self, piece: Piece, places: Array, roots: Roots) -> None:
        """Leaves of a piece that are to grow."""
        self._waiting += self._tasks(piece, places, roots, math.inf, self.small_rows)

    def build(self) -> list[Piece]:
        # Handed over one by one, so that nothing here keeps the rows of a finished node alive.
        first = (self._waiting.pop() for _ in range(len(self._waiting)))
        drain(self.run, first, lambda task: task.promise, self.n_threads)
        return self.pieces

    def run(self, task: Task) -> list[Task]:
        followers = self._step(task)
        n_done = _own_rows(task) - sum(map(_own_rows, followers))
        STATUS.share_done = (STATUS.share_done or 0.0) + n_done / self.recipe.stats[-1]
        return followers

    def _step(self, task: Task) -> list[Task]:
        if self.frontier and self.frontier.rules_out(task.promise):
            return []
        if not task.is_large:
            self._finish(task)
            return []
        own = part_of(task.roots.rows, *task.roots.fields[0, :2])
        rows = with_shared(own, task.roots.shared, task.roots.shares[0])
        stats = task.roots.stats[0]
        table = self._count(self._space(task), rows, stats) if task.table is None else task.table
        # Enough nodes are left to Python to keep every thread busy, and to hear Ctrl-C.
        most_rows = min(TUNING.counted_rows, self.n_rows // (8 * self.n_threads - 7))
        is_plain = not (self.frontier or len(rows.fractions) or task.is_fine)
        if len(rows.members) <= most_rows and is_plain:
            has_gaps = table[self.source.first_slot[1:] - 1, -1].any()
            if not (has_gaps and self.rules.share_missing):
                return self._split_down(task, rows, table)
        return self._split(task, rows, table)

    def _space(self, task: Task) -> Workspace:
        return self.finer_bins.workspace if task.is_fine else self.workspace

    def _split(self, task: Task, rows: Rows, table: Array) -> list[Task]:
        stats, (_, _, depth, seed) = task.roots.stats[0], task.roots.fields[0].tolist()
        n, space = len(rows.members), self._space(task)
        opened, (scratch, choice) = space.opened(n), self.workspace.scoring(n)
        if task.is_fine:  # a grid would be no finer than these bins
            opened = opened._replace(fewest_narrowed=NO_LIMIT)
        else:
            opened = opened._replace(most_rows=self.finer_bins.most_opened(n))
        node = table, stats, rows, n_inexact(self.source, rows), seed
        column = choose_split(space.source, self.rules, *node, opened, scratch, choice)
        if column == TOO_MANY:
            task.is_fine = True
            return self._split(task, rows, self._count(self._space(task), rows, stats))
        if column == LEAF:
            return []
        family = self.partition(shares_rows(space.source, table, choice), rows, choice, depth + 1)
        piece = Piece.of_split(task.piece, task.places, stats, choice, family.stats[:-1])
        self.pieces.append(piece)
        self.recipe.check_sharing(family, column)
        promise = self.frontier.record(piece.stats, task.promise) if self.frontier else math.inf

        growing = family.grows.nonzero()[0]
        roots = roots_of(family, growing, depth + 1, seed)
        # Where few bins can be ruled out even so, sorting once beats sorting at every node.
        n_cells = n * len(self.source.layout)
        in_vain = (
            2 * opened.n_opened[0] > n_cells
            and self.rules.selection != BY_C45
            and not self.frontier
        )
        sorts_once = in_vain and n_cells <= TUNING.sorted_cells and depth + 2 < self.rules.max_depth
        tasks = self._tasks(
            piece, growing + 1, roots, promise, len(rows.members) if sorts_once else self.small_rows
        )
        for child in tasks:
            child.is_fine = task.is_fine and self.finer_bins.suit(int(_sizes(child.roots)[0]))
        self._hand_down(space, table, family, [own for own in tasks if own.is_fine == task.is_fine])
        return tasks

    def _split_down(self, task: Task, rows: Rows, table: Array) -> list[Task]:
        """Splits a node, and every node below it that is not small."""
        n, space = len(rows.members), self.workspace
        room, n_small, n_nodes = space.counting(n, self.small_rows), -1, n // 2
        while n_small < 0:
            n_nodes *= 2
            forest = space.forest(n_nodes + 4)
            room.members[0, :n], room.tables[0], forest.stats[0] = (
                rows.members,
                table,
                task.roots.stats[0],
            )
            forest.waiting[0, : COUNTED + 1] = 0, n, *task.roots.fields[0, 2:], 0, 0, 0, True
            job = (
                self.source,
                self.rules,
                self.small_rows,
                room,
                space.opened(n),
                *space.scoring(n),
            )
            n_small = grow_counted(*job, forest)
        piece = Piece.of_forest(task.piece, task.places, forest)
        self.pieces.append(piece)
        small, places = room.small[:n_small, :PLACE].copy(), room.small[:n_small, PLACE].copy()
        rows.members[:] = room.members[0, :n]
        return self._tasks(
            piece,
            places,
            Roots(rows, small, piece.stats[places], NO_ROWS, np.ones(n_small)),
            math.inf,
            self.small_rows,
        )

    def _count(self, space: Workspace, rows: Rows, stats: Array, n_held: int = 0) -> Array:
        """A task gets its share of the threads: near the root, the others have nothing to do.

        `n_held` is the number of its rows, if it counts only some of them.
        """
        share = round(self.n_threads * (n_held or len(rows.members)) / self.n_rows)
        return count_rows(space.source, rows, stats, max(min(share, self.n_threads), 1))

    def partition(self, shares: bool, rows: Rows, choice: Choice, child_depth: int) -> Family:
        family = divide(self.source, choice, shares, rows, self.recipe.n_classes)
        settle_family(self.rules, child_depth, family)
        return family

    def _tasks(
        self, piece: Piece, places: Array, roots: Roots, promise: float, small_rows: int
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
                piece,
                places[own],
                roots._replace(
                    fields=roots.fields[own], stats=roots.stats[own], shares=roots.shares[own]
                ),
                i < len(large),
                promise,
            )
            for i, own in enumerate([*large[:, None], *batches])
        ]

    def _hand_down(self, space: Workspace, table: Array, family: Family, tasks: list[Task]) -> None:
        """A child with most of the rows gets its counts by subtracting those of the other rows.

        Only whole counts subtract exactly; weighted ones would leave residue that breaks ties.
        """
        members, starts = family.rows.members, family.starts
        inexact = len(self.source.weights) or len(self.source.targets) or len(family.rows.fractions)
        if inexact or starts[-1] > starts[-2]:
            return
        large = [task for task in tasks if task.is_large]
        for task in large:
            start, stop = task.roots.fields[0, :2]
            if 2 * (stop - start) >= len(members):
                parts = [part for part in (members[:start], members[stop:]) if len(part)]
                others = np.concatenate(parts) if parts[1:] else parts[0]
                rows = Rows(others, family.rows.fractions)
                counts = self._count(space, rows, family.stats[0], len(members))
                if len(family.shares) == 2:
                    for sibling in large:
                        sibling.table = counts
                task.table = np.subtract(table, counts, out=table)
                return

    def _finish(self, task: Task) -> None:
        sizes, space = _sizes(task.roots), self.workspace
        slack = 4 if self.rules.share_missing else 1
        n, job = int(sizes.max()), (self.source, space.plan, self.rules, task.roots)
        while True:
            forest = space.forest(slack * (3 * int(sizes.sum()) + 2))
            if grow_subtrees(*job, space.local(n, slack), *space.scoring(n), forest):
                self.pieces.append(Piece.of_forest(task.piece, task.places, forest))
                return
            slack *= 4


def _own_rows(task: Task) -> float:
    return float(task.roots.stats[:, -1].sum())


def _sizes(roots: Roots) -> Array:
    return roots.fields[:, 1] - roots.fields[:, 0] + len(roots.shared.members)


def _small_rows(n_rows: int, n_classes: int, sorts_every_node: bool) -> int:
    """Up to how many rows a node is better sorted once than counted."""
    if sorts_every_node:  # only threads, memory and Ctrl-C speak for large nodes then
        return max(min(n_rows * 2 // 3, 80 * TUNING.small_node_rows), TUNING.small_node_rows)
    # A table of counts grows with the classes, and the rows that justify one grow with it.
    return TUNING.small_node_rows * min(max(n_classes // 4, 1), 20)
