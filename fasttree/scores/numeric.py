"""Gives each numeric column the class-count table of its best cut."""

import threading
from typing import Any

import numpy as np

from fasttree.data.bins import all_rows, bin_table, count_rows
from fasttree.data.counts import Counts
from fasttree.data.dataset import Dataset
from fasttree.data.fine_bins import bin_continuous
from fasttree.data.thresholds import thresholds_between
from fasttree.kernels import room
from fasttree.kernels.jit import Array
from fasttree.kernels.records import Rules, Source
from fasttree.kernels.scanning import cut_column
from fasttree.threads import thread_map, threads_for
from fasttree.tuning import TUNING

_COLUMNS_AT_ONCE = 64  # a row of their bins is one cache line


def cut_columns(
    data: Dataset, criterion: int, weights: Array, n_threads: int
) -> tuple[list[Counts], dict[int, Any]]:
    """The tables, and each column's threshold as an array of one. A constant column has none."""
    columns = np.flatnonzero(data.is_numeric)
    if len(columns) == 0:
        return [], {}
    cutter = _Cutter(data, criterion, weights)
    width = max(
        min(_COLUMNS_AT_ONCE, TUNING.table_cells // (cutter.max_bins * cutter.n_classes)), 1
    )
    for start in range(0, len(columns), width):
        group = columns[start : start + width]
        cutter.cut_group(group, threads_for(data.n_rows * len(group), n_threads))
    return cutter.tables, cutter.thresholds


class _Cutter:
    def __init__(self, data: Dataset, criterion: int, weights: Array) -> None:
        self.data, self.weights, self.n_classes = data, weights, len(data.target.classes)
        self.rows, self.stats = all_rows(data, weights)
        # The best cut of the known rows is the best under either policy for gaps.
        self.rules = Rules(criterion, share_missing=True)
        self.max_bins = max(min(TUNING.max_bins, TUNING.table_cells // self.n_classes), 1)
        self.tables: list[Counts] = []
        self.thresholds: dict[int, Any] = {}

    def cut_group(self, group: Array, n_threads: int) -> None:
        layout, n_rows = self.data.cells.layout[group], self.data.n_rows
        fine = bin_continuous(layout, n_rows, self.n_classes, self.weights, n_threads)
        held = threading.local()

        def cut_fine(place: int) -> None:
            source, table = fine[place](self.rows, self.stats)
            self._cut(group[place], source, 0, table, held)

        thread_map(cut_fine, list(fine), n_threads)
        if not (rest := [place for place in range(len(group)) if place not in fine]):
            return
        no_codes, held = np.zeros(len(rest), np.int64), threading.local()
        source = bin_table(
            layout[rest], n_rows, no_codes, no_codes[:0], self.weights, self.max_bins, n_threads
        )
        # Weights are summed on one thread, so that the scores do not depend on the thread count.
        table = count_rows(source, self.rows, self.stats, 1 if len(self.weights) else n_threads)
        thread_map(
            lambda i: self._cut(group[rest[i]], source, i, table, held), range(len(rest)), n_threads
        )

    def _cut(self, j: int, source: Source, place: int, table: Array, held: threading.local) -> None:
        """Column j is at `place` in the source. `held` keeps a thread's room for like sources."""
        if not hasattr(held, "room"):
            n, n_classes = len(self.rows.members), self.n_classes
            held.room = (
                room.opened_room(source, n, n_classes),
                room.scratch_room(n, 0, n_classes, 0),
                room.choice_room(0),
            )
        slots = table[source.first_slot[place] : source.first_slot[place + 1]]
        branches, cut = np.zeros((3, self.n_classes + 1)), held.room[-1].node
        opened, scratch, choice = held.room
        if cut_column(
            source,
            place,
            self.rules,
            table,
            self.stats,
            self.rows,
            opened,
            scratch,
            choice,
            branches,
        ):
            self.thresholds[int(j)] = thresholds_between(
                self.data.axis(j), cut["threshold"], cut["above"]
            )
        else:
            branches[0] = slots[:-1].sum(axis=0)
        branches[2] = slots[-1]
        self.tables.append(Counts.of_table(int(j), branches))
