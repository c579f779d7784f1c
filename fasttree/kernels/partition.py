"""Divides a large node's rows among its branches."""

import math

import numpy as np

from fasttree.kernels.cells import N_LEVELS, column_at, is_numeric, read_cell
from fasttree.kernels.histogram import fraction_of, has_own_bins, prefetch_byte, prefetch_cell
from fasttree.kernels.impurity import TINY, may_split, weight_of
from fasttree.kernels.intrinsics import at
from fasttree.kernels.jit import Array, helper, inline, kernel
from fasttree.kernels.records import (
    LOW,
    MEAN,
    SQUARES,
    WEIGHT,
    Choice,
    Family,
    Rows,
    Rules,
    Source,
)
from fasttree.kernels.routing import branch_of

_LEVELS_PER_ROW = 16  # with more, filling a table of them takes longer than searching the routes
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


@kernel(lambda call: len(call.labels))
def list_members(labels: Array, weights: Array, members: Array) -> int:
    """Writes the rows that have weight, and returns their number."""
    n = 0
    for row in range(len(labels)):
        members[at(n)] = np.int64(labels[row]) << 32 | row
        n += 1 if len(weights) == 0 or weights[row] > 0.0 else 0
    return n


@kernel(lambda call: len(call.rows.members))
def summarise(rows: Rows, weights: Array, targets: Array, stats: Array) -> None:
    """Writes the rows' stats over zeros. `weights` and `targets` are as in a Source."""
    members, n_rows = rows.members, float(len(rows.members))
    if len(stats) == 3 and len(weights) == 0 and len(rows.fractions) == 0:
        n_second = 0
        for i in range(len(members)):
            n_second += members[i] >> 32
        stats[0], stats[1], stats[2] = n_rows - n_second, n_second, n_rows
        return
    for second_pass in range(2 if len(targets) else 1):
        if second_pass:
            settle_mean(stats)
        n_rows = 0.0
        for i in range(len(members)):
            row, weight = members[i] & LOW, fraction_of(rows, i)
            n_rows += weight
            weight = max(weight * weights[row], TINY) if len(weights) else weight
            if len(targets):
                add_target(stats, targets[row], weight, second_pass == 1)
            else:
                stats[at(members[i] >> 32)] += weight
    stats[len(stats) - 1] = n_rows


@kernel(lambda call: len(call.rows.members))
def partition(
    source: Source,
    choice: Choice,
    shares_rows: bool,
    rows: Rows,
    by_code: Array,
    groups: Array,
    family: Family,
) -> None:
    """Writes the rows, starts and stats of `family`, over zeros. Rows stay in rising or falling
    order. `shares_rows` says that some have a gap that is to be shared.

    `groups` is room for an integer per row, and `by_code` for one per byte value. If that has
    one per level too, a wide column is divided faster.
    """
    shared, starts, stats = int(choice.node[0]["n_children"]), family.starts, family.stats
    j = choice.node[0]["column"]
    is_wide = not (is_numeric(source.layout, j) or has_own_bins(source, j))
    n_levels = source.layout[j, N_LEVELS]
    if is_wide and n_levels < min(len(by_code), _LEVELS_PER_ROW * len(rows.members)):
        _group_by_level(source, choice, by_code[: n_levels + 1], rows.members, groups)
        _divide(rows, groups, family)
    else:
        _settle_bytes(source, choice, by_code)
        if shared == 2 and not shares_rows and len(rows.fractions) == 0:
            _divide_in_two(source, choice, by_code, rows.members, family)
        else:
            for i in range(len(rows.members)):
                groups[i] = _group_of(source, choice, by_code, source.byte_of[j], rows.members, i)
            _divide(rows, groups, family)
    for group in range(shared + 1):
        own = slice(starts[group], starts[group + 1])
        summarise(
            Rows(family.rows.members[own], family.rows.fractions[own]),
            source.weights,
            source.targets,
            stats[group],
        )


@kernel(lambda call: call.family.stats.size)
def settle_family(rules: Rules, child_depth: int, family: Family) -> None:
    """Once the starts and stats cover all rows: shares out the gaps, and writes which grow."""
    starts, stats, shared = family.starts, family.stats, len(family.stats) - 1
    if starts[shared + 1] > starts[shared]:
        share_gaps(stats, family.shares)
    for branch in range(shared):
        family.grows[branch] = may_split(rules, stats[branch], child_depth)


@inline
def _settle_bytes(source: Source, choice: Choice, by_byte: Array) -> None:
    """The group that each value of the column's byte leads to, or _BY_VALUE."""
    node = choice.node[0]
    j, threshold = int(node["column"]), node["threshold"]
    first, gap, byte = source.first_slot[j], source.first_slot[j + 1] - 1, source.byte_of[j]
    for value in range(source.first_count[byte + 1] - source.first_count[byte]):
        slot = first + (source.bin_of[j, value] if has_own_bins(source, j) else value)
        if slot == gap:
            by_byte[value] = (
                node["missing_branch"] if node["missing_branch"] >= 0 else node["n_children"]
            )
        elif is_numeric(source.layout, j):
            above = slot > first and source.edges[slot - 1] >= threshold
            by_byte[value] = 0 if source.edges[slot] <= threshold else 1 if above else _BY_VALUE
        elif source.single[slot]:
            by_byte[value] = max(branch_of(node, choice.routes, float(slot - first)), 0)
        else:
            by_byte[value] = _BY_VALUE


@inline
def _group_of(
    source: Source, choice: Choice, by_byte: Array, byte: int, members: Array, i: int
) -> int:
    prefetch_byte(source, byte, members, i)
    group = np.int64(by_byte[source.bins[members[i] & LOW, at(byte)]])
    if group != _BY_VALUE:
        return int(group)
    value = read_cell(column_at(source.layout, choice.node[0]["column"]), members[i] & LOW)
    return max(branch_of(choice.node[0], choice.routes, value), 0)


@inline
def _divide_in_two(
    source: Source, choice: Choice, by_byte: Array, members: Array, family: Family
) -> None:
    """One pass without a branch: each row is written at both ends, and one end moves on."""
    divided, byte, n_right = family.rows.members, source.byte_of[choice.node[0]["column"]], 0
    for i in range(len(members)):
        divided[at(i - n_right)] = divided[at(len(members) - 1 - n_right)] = members[i]
        n_right += _group_of(source, choice, by_byte, byte, members, i) & 1
    family.starts[1] = len(members) - n_right
    family.starts[2] = family.starts[3] = len(members)


@inline
def _group_by_level(
    source: Source, choice: Choice, by_level: Array, members: Array, groups: Array
) -> None:
    """For a column too wide for bins. Looking up is faster than searching the routes."""
    node, gap = choice.node[0], len(by_level) - 1
    column, missing_branch = column_at(source.layout, node["column"]), node["missing_branch"]
    for level in range(gap):
        by_level[level] = max(missing_branch, 0) if node["n_routes"] else 0
    by_level[gap] = missing_branch if missing_branch >= 0 else node["n_children"]
    for route in choice.routes[: node["n_routes"]]:
        by_level[route["level"]] = route["branch"]
    for i in range(len(members)):
        prefetch_cell(column, members, i)
        code = read_cell(column, members[i] & LOW)
        groups[i] = by_level[at(gap if math.isnan(code) else int(code))]


@helper
def _divide(rows: Rows, groups: Array, family: Family) -> None:
    members, starts = rows.members, family.starts
    for i in range(len(members)):
        starts[at(groups[i] + 1)] += 1
    # starts[group + 1] runs from the group's start to its end, which is the next one's start.
    passed = 0
    for group in range(len(starts) - 1):
        starts[group + 1], passed = passed, passed + starts[group + 1]
    for i in range(len(members)):
        place = starts[at(groups[i] + 1)]
        starts[at(groups[i] + 1)] = place + 1
        family.rows.members[at(place)] = members[i]
        if len(rows.fractions):
            family.rows.fractions[at(place)] = rows.fractions[i]
