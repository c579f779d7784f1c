"""Gives each numeric column the class-count table of its best cut."""

import threading
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fasttree.data.bins import all_rows, bin_table, count_rows, finer_bin_count
from fasttree.data.continuous import bin_continuous
from fasttree.data.counts import Counts
from fasttree.data.dataset import Dataset
from fasttree.data.tally import Tally
from fasttree.kernels import room
from fasttree.kernels.histogram import n_inexact
from fasttree.kernels.jit import Array
from fasttree.kernels.records import SQUARED_ERROR, Rows, Rules, Source
from fasttree.kernels.scanning import cut_column
from fasttree.threads import thread_map, threads_for
from fasttree.tuning import TUNING

Node = tuple[Array, Array, Rows, int]  # the table, stats, rows and n_inexact of choose_split

_COLUMNS_AT_ONCE = 64  # a row of their bins is one cache line


@dataclass
class Cuts:
    """By column. A cut is the stored values on either side of it; a constant column has none."""

    tables: list[Counts] = field(default_factory=list)
    beside: dict[int, Array] = field(default_factory=dict)
    tallies: dict[int, Tally] = field(default_factory=dict)

    def add(
        self, j: int, source: Source, place: int, criterion: int, node: Node, rooms: Any
    ) -> None:
        """Column j is at `place` in the source. `rooms` is from `rooms_for`."""
        table, stats, rows, inexact = node
        slots = table[source.first_slot[place] : source.first_slot[place + 1]]
        branches, cut = np.zeros((3, len(stats))), rooms[-1].node
        rules, (opened, scratch, choice) = scan_rules(criterion), rooms
        if cut_column(
            source, place, rules, table, stats, rows, inexact, opened, scratch, choice, branches
        ):
            self.beside[j] = np.concatenate([cut["threshold"], cut["above"]])
        else:
            branches[0] = slots[:-1].sum(axis=0)
        branches[2] = slots[-1]
        self.tables.append(Counts.of_table(j, branches, criterion == SQUARED_ERROR))


def scan_rules(criterion: int) -> Rules:
    """The best cut of the known rows is the best under either policy for gaps."""
    return Rules(criterion, share_missing=True)


def rooms_for(source: Source, n_items: int, n_classes: int) -> Any:
    opened = room.opened_room(source, n_items, n_classes)
    return opened, room.scratch_room(n_items, 0, n_classes, 0), room.choice_room(0)


def cut_columns(data: Dataset, criterion: int, weights: Array, n_threads: int) -> Cuts:
    columns = np.flatnonzero(data.is_numeric)
    if len(columns) == 0:
        return Cuts()
    cutter = _Cutter(data, criterion, weights)
    width = max(
        min(_COLUMNS_AT_ONCE, TUNING.table_cells // (cutter.max_bins * cutter.n_classes)), 1
    )
    for start in range(0, len(columns), width):
        group = columns[start : start + width]
        cutter.cut_group(group, threads_for(data.n_rows * len(group), n_threads))
    return cutter.cuts


class _Cutter:
    def __init__(self, data: Dataset, criterion: int, weights: Array) -> None:
        regression = criterion == SQUARED_ERROR
        self.data, self.weights, self.criterion, self.cuts = data, weights, criterion, Cuts()
        self.targets = data.target.values if regression else np.empty(0)
        self.rows, self.stats = all_rows(data, weights, regression)
        self.n_classes = len(self.stats) - 1
        self.max_bins = max(min(TUNING.max_bins, TUNING.table_cells // self.n_classes), 1)
        if data.n_rows <= TUNING.small_node_rows // 8:  # as quickly sorted whole
            self.max_bins = 1

    def cut_group(self, group: Array, n_threads: int) -> None:
        layout, n_rows = self.data.cells.layout[group], self.data.n_rows
        fine = bin_continuous(layout, n_rows, self.n_classes, self.weights, self.targets, n_threads)
        held = threading.local()

        def cut_fine(place: int) -> None:
            source, table = fine[place](self.rows, self.stats)
            self._cut(group[place], source, 0, table, held)

        thread_map(cut_fine, list(fine), n_threads)
        if not (rest := [place for place in range(len(group)) if place not in fine]):
            return
        no_codes, held = np.zeros(len(rest), np.int64), threading.local()
        max_bins = self.max_bins
        if n_rows >= TUNING.fine_rows:
            max_bins = max(finer_bin_count(n_rows, len(rest) * self.n_classes), max_bins)
        source = bin_table(
            layout[rest], n_rows, no_codes, no_codes[:0], self.weights, max_bins, n_threads
        )._replace(targets=self.targets)
        # Weights are summed on one thread, so that the scores do not depend on the thread count.
        is_exact = len(self.weights) == len(self.targets) == 0
        table = count_rows(source, self.rows, self.stats, n_threads if is_exact else 1)
        thread_map(
            lambda i: self._cut(group[rest[i]], source, i, table, held), range(len(rest)), n_threads
        )

    def _cut(self, j: int, source: Source, place: int, table: Array, held: threading.local) -> None:
        """Column j is at `place` in the source. `held` keeps a thread's room for like sources."""
        if not hasattr(held, "rooms"):
            held.rooms = rooms_for(source, len(self.rows.members), self.n_classes)
        j, node = int(j), (table, self.stats, self.rows, n_inexact(source, self.rows))
        self.cuts.add(j, source, place, self.criterion, node, held.rooms)
        bins = slice(source.first_slot[place], source.first_slot[place + 1] - 1)
        used = table[bins, -1] > 0
        if source.single[bins][used].all():  # the bins have told the values already
            self.cuts.tallies[j] = Tally.of_counts(source.edges[bins][used], table[bins, -1][used])
        else:
            self.cuts.tallies[j] = Tally.of_column(self.data.cells.column(j), self.weights)
