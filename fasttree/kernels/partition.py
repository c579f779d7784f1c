"""Divides a large node's rows among its branches."""

from fasttree.kernels.cells import column_at, is_numeric, read_cell
from fasttree.kernels.histogram import fraction_of, weight_of_row
from fasttree.kernels.impurity import TINY, may_split, weight_of
from fasttree.kernels.intrinsics import at
from fasttree.kernels.jit import Array, helper, inline, kernel
from fasttree.kernels.records import (
    LOW,
    MEAN,
    SQUARED_ERROR,
    SQUARES,
    WEIGHT,
    Choice,
    Family,
    Rows,
    Rules,
    Source,
)
from fasttree.kernels.routing import branch_of

_BY_VALUE = -1  # the bin does not settle the branch


@helper
def share_gaps(stats: Array, shares: Array) -> None:
    """Adds the last row of stats to the others in proportion to their weights, which it writes."""
    n_branches, known = len(stats) - 1, 0.0
    for branch in range(n_branches):
        shares[branch] = weight_of(stats[branch])
        known += shares[branch]
    for branch in range(n_branches):
        shares[branch] /= known
        for k in range(stats.shape[1]):
            stats[branch, k] += shares[branch] * stats[n_branches, k]


@inline
def add_target(stats: Array, target: float, weight: float, second_pass: bool) -> None:
    """Builds a node's own stats in two passes over its rows, with `settle_mean` between them.

    The first sums deviations from its first row, so equal targets have exactly their own mean.
    """
    if second_pass:
        stats[SQUARES] += weight * (target - stats[MEAN]) * (target - stats[MEAN])
        return
    if stats[WEIGHT] == 0.0:
        stats[MEAN] = target
    stats[WEIGHT] += weight
    stats[SQUARES] += weight * (target - stats[MEAN])


@inline
def settle_mean(stats: Array) -> None:
    stats[MEAN] += stats[SQUARES] / max(stats[WEIGHT], TINY)
    stats[SQUARES] = 0.0


@kernel
def summarise_targets(targets: Array, weights: Array, members: Array, stats: Array) -> None:
    """Writes all but the number of rows to `stats`, which is zeros."""
    for second_pass in range(2):
        for member in members:
            weight = weights[member & LOW] if len(weights) else 1.0
            add_target(stats, targets[member & LOW], weight, second_pass == 1)
        if second_pass == 0:
            settle_mean(stats)


@kernel
def partition(
    source: Source,
    rules: Rules,
    choice: Choice,
    rows: Rows,
    child_depth: int,
    by_bin: Array,
    groups: Array,
    family: Family,
) -> None:
    """Writes `family`, whose starts and stats are zeros. Rows keep their order.

    `by_bin` is room for an integer per bin, and `groups` for one per row.
    """
    node, members, starts, stats = choice.node[0], rows.members, family.starts, family.stats
    j, shared, size = int(node["column"]), int(node["n_children"]), stats.shape[1] - 1
    first, gap = source.first_slot[j], source.first_slot[j + 1] - 1
    for slot in range(first, gap):
        if is_numeric(source.layout, j):
            above = slot > first and source.edges[slot - 1] >= node["threshold"]
            below = source.edges[slot] <= node["threshold"]
            by_bin[slot - first] = 0 if below else 1 if above else _BY_VALUE
        elif source.single[slot]:
            by_bin[slot - first] = max(branch_of(node, choice.routes, float(slot - first)), 0)
        else:
            by_bin[slot - first] = _BY_VALUE
    by_bin[gap - first] = node["missing_branch"] if node["missing_branch"] >= 0 else shared

    column = column_at(source.layout, j)
    for i in range(len(members)):
        row = members[i] & LOW
        group = by_bin[source.bins[row, at(j)]]
        if group == _BY_VALUE:
            group = max(branch_of(node, choice.routes, read_cell(column, row)), 0)
        groups[i] = group
        starts[at(group + 1)] += 1
        fraction = fraction_of(rows, i)
        stats[at(group), at(members[i] >> 32)] += weight_of_row(source, row, fraction)
        if len(rows.fractions):
            stats[at(group), size] += fraction

    # starts[group + 1] runs from the group's start to its end, which is the next one's start.
    passed = 0
    for group in range(shared + 1):
        n_rows = starts[group + 1]
        starts[group + 1], passed = passed, passed + n_rows
        if len(rows.fractions) == 0:
            stats[group, size] = n_rows
    for i in range(len(members)):
        place = starts[at(groups[i] + 1)]
        starts[at(groups[i] + 1)] = place + 1
        family.rows.members[at(place)] = members[i]
        if len(rows.fractions):
            family.rows.fractions[at(place)] = rows.fractions[i]

    if rules.criterion == SQUARED_ERROR:
        for group in range(shared):
            own = family.rows.members[starts[group] : starts[group + 1]]
            stats[group, WEIGHT] = 0.0
            summarise_targets(source.targets, source.weights, own, stats[group])
    if starts[shared + 1] > starts[shared]:
        share_gaps(stats, family.shares)
    for branch in range(shared):
        family.grows[branch] = may_split(rules, stats[branch], child_depth)
