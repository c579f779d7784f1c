"""Gives each numeric column the class-count table of its best cut."""

from functools import partial
from typing import Any

import numpy as np

from fasttree.data.bins import all_rows, bin_table, count_rows
from fasttree.data.counts import Counts
from fasttree.data.dataset import Dataset
from fasttree.data.thresholds import thresholds_between
from fasttree.kernels import room
from fasttree.kernels.jit import Array
from fasttree.kernels.records import Rules, Source
from fasttree.kernels.scanning import cut_column
from fasttree.threads import spans, thread_map, threads_for
from fasttree.tuning import TUNING

_COLUMNS_AT_ONCE = 64  # a row of their bins is one cache line


def cut_columns(
    data: Dataset, criterion: int, weights: Array, n_threads: int
) -> tuple[list[Counts], dict[int, Any]]:
    """The tables, and each column's threshold as an array of one. A constant column has none."""
    columns, n_classes = np.flatnonzero(data.is_numeric), len(data.target.classes)
    tables: list[Counts] = []
    thresholds: dict[int, Any] = {}
    if len(columns) == 0:
        return tables, thresholds
    rows, stats = all_rows(data, weights)
    # The best cut of the known rows is the best under either policy for gaps.
    rules = Rules(criterion, share_missing=True)
    max_bins = max(min(TUNING.max_bins, TUNING.table_cells // n_classes), 1)
    width = max(min(_COLUMNS_AT_ONCE, TUNING.table_cells // (max_bins * n_classes)), 1)

    def cut(source: Source, table: Array, group: Array, span: tuple[int, int]) -> None:
        opened = room.opened_room(source, len(rows.members), n_classes)
        scratch = room.scratch_room(len(rows.members), 0, n_classes, 0)
        chosen = room.choice_room(0).node
        for place in range(*span):
            j, slots = (
                int(group[place]),
                table[source.first_slot[place] : source.first_slot[place + 1]],
            )
            branches = np.zeros((3, n_classes + 1))
            if cut_column(
                source, place, rules, table, stats, rows, opened, scratch, chosen, branches
            ):
                thresholds[j] = thresholds_between(
                    data.axis(j), chosen["threshold"], chosen["above"]
                )
            else:
                branches[0] = slots[:-1].sum(axis=0)
            branches[2] = slots[-1]
            tables.append(Counts.of_table(j, branches))

    for start in range(0, len(columns), width):
        group = columns[start : start + width]
        no_codes = np.zeros(len(group), np.int64)
        source = bin_table(
            data.cells.layout[group], data.n_rows, no_codes, weights, max_bins, n_threads
        )
        # Weights are summed on one thread, so that the scores do not depend on the thread count.
        table = count_rows(source, rows, stats, 1 if len(weights) else n_threads)
        n_busy = threads_for(data.n_rows * len(group), n_threads)
        thread_map(partial(cut, source, table, group), spans(len(group), n_busy), n_busy)
    return tables, thresholds
