"""Finds one numeric column's own best cut, for the scan."""

import math

from fasttree.kernels.bounds import bound_bins, floor_under
from fasttree.kernels.impurity import NO_GAIN, add_item, focus_on
from fasttree.kernels.jit import Array, kernel
from fasttree.kernels.opening import UNSIFTED, Opened, cut_opened, open_bins
from fasttree.kernels.records import Choice, Rows, Rules, Scratch, Source
from fasttree.kernels.sorting import sort_entries


@kernel(lambda call: (len(call.rows.members) + len(call.table)) * len(call.stats))
def cut_column(
    source: Source,
    j: int,
    rules: Rules,
    table: Array,
    stats: Array,
    rows: Rows,
    n_inexact: int,
    opened: Opened,
    scratch: Scratch,
    choice: Choice,
    branches: Array,
) -> bool:
    """Writes the cut to `choice`, and adds the stats below and above it to `branches`.

    Returns False, and writes nothing, if the column has fewer than two values.
    """
    first, stop = source.first_slot[j], source.first_slot[j + 1]
    focus, size = focus_on(rules, stats, n_inexact, True), len(stats) - 1
    bounds = opened.bounds[first:stop]
    assured = bound_bins(table[first:stop], rules, focus, NO_GAIN, opened.sides, bounds)
    n = open_bins(
        source, j, table, rows, focus, floor_under(focus, assured), False, UNSIFTED, opened
    )
    values, entries, items = opened.values[:n], opened.entries[:n], opened.items
    sort_entries(values, True, scratch.keys, entries)
    if cut_opened(n, opened, rules, focus, NO_GAIN, scratch, choice)[0] == NO_GAIN:
        return False
    for item in range(n):
        if not math.isnan(values[item]):
            branch = 1 if values[item] > choice.node[0]["threshold"] else 0
            add_item(
                branches[branch],
                focus.criterion,
                items.labels[item],
                items.weights[item],
                items.deviations[item],
            )
            branches[branch, size] += items.sizes[item]
    return True
