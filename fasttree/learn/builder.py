"""Grows a tree. Python splits the large nodes one by one; a kernel finishes the small ones."""

import math
from dataclasses import dataclass

import numpy as np

from fasttree.data.bins import all_rows, bin_table, count_rows
from fasttree.data.dataset import Dataset
from fasttree.errors import InputError
from fasttree.kernels.choosing import choose_split
from fasttree.kernels.impurity import TINY, may_split
from fasttree.kernels.jit import Array
from fasttree.kernels.partition import partition
from fasttree.kernels.records import LEAF, Choice, Family, Rows
from fasttree.kernels.selection import child_seed
from fasttree.kernels.subtree import grow_subtrees
from fasttree.learn.best_first import Frontier
from fasttree.learn.pieces import Piece, freeze
from fasttree.learn.settings import Settings
from fasttree.learn.workspace import Workspace
from fasttree.threads import drain, threads_for
from fasttree.tree.structure import weights_of
from fasttree.tree.tree import Tree
from fasttree.tuning import TUNING

# Sharing gaps among a node's branches may make this many rows: a floor, or a multiple of the table.
_MOST_SHARED_ROWS, _MOST_SHARED_TABLES = 50_000_000, 20
_BATCH_NODES = 8  # small siblings go to the kernel together, up to this many small nodes' rows


@dataclass(frozen=True)
class Parent:
    """A node that has been split."""

    piece: Piece
    family: Family
    child_depth: int
    seed: int
    promise: float  # in best-first growth


@dataclass
class Task:
    """Branches of one parent that are still to grow: a large one, or any number of small ones."""

    parent: Parent
    branches: Array
    is_large: bool
    table: Array | None = None  # of a large branch, if its counts are known already


def grow(data: Dataset, weights: Array, settings: Settings, seed: int, n_threads: int) -> Tree:
    """`weights` is empty when every row counts once. The tree may exceed `max_leaf_nodes`."""
    builder = _Builder(data, weights, settings, seed, n_threads)
    # Handed over one by one, so that nothing here keeps the rows of a finished node alive.
    first = (builder.waiting.pop() for _ in range(len(builder.waiting)))
    drain(builder.run, first, lambda task: task.parent.promise, builder.n_threads)
    return freeze(builder.pieces, data, weights, builder.used_codes, settings)


class _Builder:
    def __init__(
        self, data: Dataset, weights: Array, settings: Settings, seed: int, n_threads: int
    ) -> None:
        record, self.names = settings.record, data.names
        rows, stats = all_rows(data, weights, record.regression)
        self.n_rows, self.n_classes = len(rows.members), len(stats) - 1
        self.used_codes = data.used_codes(weights, n_threads)
        n_codes, n_levels = np.zeros((2, data.n_columns), np.int64)
        for j, codes in self.used_codes.items():
            n_codes[j], n_levels[j] = codes[-1] + 1 if len(codes) else 0, len(codes)
        self.rules = settings.rules(
            stats, float(weights_of(stats[None], settings.impurity)[0]), n_levels
        )

        self.small_rows = _small_rows(
            self.n_rows, self.n_classes, record.like_j48 and bool(data.is_numeric.any())
        )
        is_large = self.n_rows > self.small_rows
        # Growing reads each cell once per level, so threads pay sooner than in a single pass.
        self.n_threads = threads_for(8 * self.n_rows * data.n_columns, n_threads if is_large else 1)
        max_bins = TUNING.max_bins if is_large else 1
        # Rows of weight 0 are not among the members, so weights of 1 need not be summed.
        own_weights = weights if ((weights != 0) & (weights != 1)).any() else np.empty(0)
        self.source = bin_table(
            data.cells.layout, data.n_rows, n_codes, own_weights, max_bins, n_threads
        )
        if record.regression:
            self.source = self.source._replace(targets=data.target.values)
        self.workspace = Workspace(self.source, n_codes, self.n_classes)
        self.frontier = None
        if settings.max_leaf_nodes and not record.multiway:
            self.frontier = Frontier(settings.max_leaf_nodes - 1, settings.impurity, stats)

        self.pieces = [Piece.of_leaf(stats)]
        root = Family(
            rows=rows,
            starts=np.array([0, self.n_rows, self.n_rows]),
            stats=np.stack([stats, np.zeros_like(stats)]),
            shares=np.ones(1),
            grows=np.array([may_split(self.rules, stats, 0)]),
        )
        self.waiting = self._tasks(Parent(self.pieces[0], root, 0, seed, math.inf))

    def run(self, task: Task) -> list[Task]:
        if self.frontier and self.frontier.rules_out(task.parent.promise):
            return []
        if task.is_large:
            return self._split(task)
        self._finish(task)
        return []

    def _split(self, task: Task) -> list[Task]:
        above, branch = task.parent, int(task.branches[0])
        rows, stats = _rows_of(above.family, branch), above.family.stats[branch]
        table = self._count(rows, stats) if task.table is None else task.table
        seed = child_seed(above.seed, branch)
        opened, scratch, choice = self.workspace.for_large(len(rows.members))
        column = choose_split(
            self.source, self.rules, table, stats, rows, seed, opened, scratch, choice
        )
        if column == LEAF:
            return []
        family = self._partition(rows, choice, above.child_depth + 1)
        piece = Piece.of_split(above.piece, task.branches, stats, choice, family.stats[:-1])
        self.pieces.append(piece)
        self._check_sharing(family, column)
        promise = self.frontier.record(piece.stats, above.promise) if self.frontier else math.inf
        tasks = self._tasks(Parent(piece, family, above.child_depth + 1, seed, promise))
        self._hand_down(table, family, tasks)
        return tasks

    def _count(self, rows: Rows, stats: Array) -> Array:
        """A node gets its share of the threads: near the root, the others have nothing to do."""
        n_threads = max(min(self.n_threads * len(rows.members) // self.n_rows, self.n_threads), 1)
        return count_rows(self.source, rows, stats, n_threads)

    def _partition(self, rows: Rows, choice: Choice, child_depth: int) -> Family:
        n_children = int(choice.node["n_children"][0])
        family = Family(
            rows=Rows(np.empty_like(rows.members), np.empty_like(rows.fractions)),
            starts=np.zeros(n_children + 2, np.int64),
            stats=np.zeros((n_children + 1, self.n_classes + 1)),
            shares=np.empty(n_children),
            grows=np.empty(n_children, bool),
        )
        by_bin, groups = np.empty(256, np.int32), np.empty(len(rows.members), np.int32)
        partition(self.source, self.rules, choice, rows, child_depth, by_bin, groups, family)
        return family

    def _check_sharing(self, family: Family, column: int) -> None:
        n_shared = int(family.starts[-1] - family.starts[-2])
        n_growing = int(np.count_nonzero(family.grows)) if n_shared else 0
        if n_shared * n_growing > max(_MOST_SHARED_ROWS, _MOST_SHARED_TABLES * self.n_rows):
            raise InputError(
                f"Splitting on column {self.names[column]!r} would share {n_shared} rows with "
                f"gaps among {n_growing} branches, which makes too many rows to grow a tree on. "
                "Drop the column if it is an identifier, fill its gaps, or use CART."
            )

    def _tasks(self, parent: Parent) -> list[Task]:
        family, starts = parent.family, parent.family.starts
        growing = family.grows.nonzero()[0]
        sizes = starts[growing + 1] - starts[growing] + (starts[-1] - starts[-2])
        is_large = sizes > self.small_rows
        tasks = [Task(parent, one, True) for one in growing[is_large, None]]
        if len(tasks) < len(growing):
            small, batch = (
                growing[~is_large],
                sizes[~is_large].cumsum() // (_BATCH_NODES * self.small_rows),
            )
            batches = np.split(small, np.flatnonzero(np.diff(batch)) + 1) if batch[-1] else [small]
            tasks += [Task(parent, branches, False) for branches in batches]
        return tasks

    def _hand_down(self, table: Array, family: Family, tasks: list[Task]) -> None:
        """A child with most of the rows gets its counts by subtracting those of the other rows.

        Only whole counts subtract exactly; weighted ones would leave residue that breaks ties.
        """
        members, starts = family.rows.members, family.starts
        inexact = len(self.source.weights) or len(self.source.targets) or len(family.rows.fractions)
        if inexact or starts[-1] > starts[-2]:
            return
        large = [task for task in tasks if task.is_large]
        for task in large:
            start, stop = starts[task.branches[0] : task.branches[0] + 2]
            if 2 * (stop - start) >= len(members):
                others = np.concatenate([members[:start], members[stop:]])
                counts = self._count(Rows(others, family.rows.fractions), family.stats[0])
                if len(family.shares) == 2:
                    for sibling in large:
                        sibling.table = counts
                task.table = np.subtract(table, counts, out=table)
                return

    def _finish(self, task: Task) -> None:
        above, branches, starts = task.parent, task.branches, task.parent.family.starts
        sizes = starts[branches + 1] - starts[branches] + (starts[-1] - starts[-2])
        job = (
            self.source,
            self.workspace.plan,
            self.rules,
            above.family,
            branches,
            above.child_depth,
            above.seed,
        )
        while not grow_subtrees(
            *job, *(room := self.workspace.for_small(int(sizes.max()), int(sizes.sum())))
        ):
            self.workspace.enlarge_small()
        self.pieces.append(Piece.of_forest(above.piece, branches, room[-1]))


def _small_rows(n_rows: int, n_classes: int, sorts_every_node: bool) -> int:
    """Up to how many rows a node is better sorted once than counted."""
    if sorts_every_node:  # only threads, memory and Ctrl-C speak for large nodes then
        return max(min(n_rows // 3, 64 * TUNING.small_node_rows), TUNING.small_node_rows)
    # A table of counts grows with the classes, and the rows that justify one grow with it.
    return TUNING.small_node_rows * min(max(n_classes // 2, 1), 32)


def _rows_of(family: Family, branch: int) -> Rows:
    """A branch's own rows, then those that it shares. Siblings keep one copy until this call."""
    members, fractions = family.rows
    own, shared = slice(*family.starts[branch : branch + 2]), slice(*family.starts[-2:])
    if shared.start == shared.stop:
        return Rows(members[own], fractions[own])
    members = np.concatenate([members[own], members[shared]])
    if len(fractions):
        fractions = np.concatenate([fractions[own], fractions[shared]])
    else:
        fractions = np.ones(len(members))
    portions = fractions[own.stop - own.start :]
    np.maximum(portions * family.shares[branch], TINY, out=portions)
    return Rows(members, fractions)
