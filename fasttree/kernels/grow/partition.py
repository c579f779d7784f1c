"""Divides a large node's rows into *groups*: one per branch, then one for rows that all share.

A row's bin mostly settles its group. Only where it does not is the row's value read.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fasttree.arrays import CODE_TYPES, Codes, Floats, Int32s, Ints, Stats
from fasttree.kernels.core.cells import N_LEVELS, column_at, is_numeric, read_cell
from fasttree.kernels.core.records import (
    COARSE_BINS,
    LEAF,
    LOW,
    BinnedData,
    GrowingNodes,
    NodeBatch,
    NodeSamples,
    Partition,
    Routes,
)
from fasttree.kernels.core.stats import TINY, add_target, settle_mean
from fasttree.kernels.histogram.nodes import (
    fraction_of,
    has_bin_per_level,
    prefetch_bundle,
    prefetch_cell,
    samples_of,
)
from fasttree.kernels.runtime.arrays import clear
from fasttree.kernels.runtime.decorators import helper, inline, kernel
from fasttree.kernels.runtime.intrinsics import at
from fasttree.kernels.tree.routing import branch_of

_LEVELS_PER_ROW = 16  # With more, filling a lookup array takes longer than searching the routes.
_BY_VALUE = -1  # It stands in for the group of a bin that does not settle the branch.


@kernel(labels=CODE_TYPES)
def pack_rows(labels: Codes, weights: Floats, packed_rows: Ints) -> int:
    """Writes label << 32 | row for each row that has weight, and returns their number."""
    n = 0
    for row in range(len(labels)):
        packed_rows[at(n)] = np.int64(labels[row]) << 32 | row
        n += 1 if len(weights) == 0 or weights[row] > 0.0 else 0
    return n


@kernel()
def summarise(samples: NodeSamples, weights: Floats, targets: Floats, stats: Stats) -> None:
    """Writes the rows' stats over zeros. `weights` and `targets` are as in BinnedData."""
    packed_rows, n_rows = samples.packed_rows, float(len(samples.packed_rows))
    if len(stats) - 1 == 2 and len(targets) == len(weights) == 0 and len(samples.fractions) == 0:
        n_second = 0
        for i in range(len(packed_rows)):
            n_second += packed_rows[i] >> 32
        stats[0], stats[1], stats[2] = n_rows - n_second, n_second, n_rows
        return
    for second_pass in range(2 if len(targets) else 1):
        if second_pass:
            settle_mean(stats)
        n_rows = 0.0
        for i in range(len(packed_rows)):
            row, weight = packed_rows[i] & LOW, fraction_of(samples, i)
            n_rows += weight
            weight = max(weight * weights[row], TINY) if len(weights) else weight
            if len(targets):
                add_target(stats, targets[row], weight, second_pass == 1)
            else:
                stats[at(packed_rows[i] >> 32)] += weight
    stats[len(stats) - 1] = n_rows


class PartitionBuffers(NamedTuple):
    """The memory for dividing the rows of a batch. The caller keeps `result`."""

    result: Partition
    groups: Int32s  # It has an entry for each row of a node.
    by_code: Int32s  # It has an entry for each value of a bundle, and each level of a column.


@kernel(binned=[COARSE_BINS])
def partition_nodes(
    binned: BinnedData,
    batch: NodeBatch,
    splits: GrowingNodes,
    routes: Routes,
    buffers: PartitionBuffers,
) -> None:
    """Divides the rows of each node that has a split."""
    for i in range(len(batch.nodes)):
        if splits[i]["column"] != LEAF:
            partition_node(binned, batch, i, splits[i], routes, buffers)


@helper
def partition_node(
    binned: BinnedData,
    batch: NodeBatch,
    i: int,
    node: Any,
    routes: Routes,
    buffers: PartitionBuffers,
) -> None:
    """Adds the groups of node i's children to the result, after those of the nodes before it."""
    result, samples, first = buffers.result, samples_of(batch, i), int(node["first_child"])
    start, stop = result.starts[first], first + node["n_children"] + 1
    divided = NodeSamples(
        result.samples.packed_rows[start : start + len(samples.packed_rows)],
        result.samples.fractions[start : start + len(samples.fractions)],
    )
    children = Partition(divided, result.starts[first : stop + 1], result.stats[first:stop])
    clear(children.starts)  # They count from this node's first row until it is divided.
    _partition(binned, node, routes, batch.nodes[i]["shares_rows"], samples, buffers, children)
    for group in range(len(children.starts)):
        children.starts[group] += start


@inline
def _partition(
    binned: BinnedData,
    node: Any,
    routes: Routes,
    shares_rows: bool,
    samples: NodeSamples,
    buffers: PartitionBuffers,
    children: Partition,
) -> None:
    """Divides one node's rows. Within a group they stay in rising or falling order."""
    by_code, groups = buffers.by_code, buffers.groups
    j, n_branches, packed_rows = node["column"], int(node["n_children"]), samples.packed_rows
    is_wide = not (is_numeric(binned.layout, j) or has_bin_per_level(binned, j))
    n_levels = binned.layout[j, N_LEVELS]
    if is_wide and n_levels < _LEVELS_PER_ROW * len(packed_rows):
        _group_by_level(binned, node, routes, by_code[: n_levels + 1], packed_rows, groups)
        _divide(samples, groups, children)
    else:
        _route_bundle_values(binned, node, routes, by_code)
        if n_branches == 2 and not shares_rows and len(samples.fractions) == 0:
            _divide_in_two(binned, node, routes, by_code, packed_rows, children)
        else:
            bundle = binned.bundle_of[j]
            for i in range(len(packed_rows)):
                groups[i] = _group_of(binned, node, routes, by_code, bundle, packed_rows, i)
            _divide(samples, groups, children)
    for group in range(n_branches + 1):
        part = slice(children.starts[group], children.starts[group + 1])
        child = NodeSamples(children.samples.packed_rows[part], children.samples.fractions[part])
        clear(children.stats[group])
        summarise(child, binned.weights, binned.targets, children.stats[group])


@inline
def _route_bundle_values(binned: BinnedData, node: Any, routes: Routes, by_code: Int32s) -> None:
    """Writes the group that each value of the column's bundle leads to, or _BY_VALUE."""
    j, threshold = int(node["column"]), node["threshold"]
    first, missing_bin = binned.bin_offsets[j], binned.bin_offsets[j + 1] - 1
    bundle, missing_branch = binned.bundle_of[j], node["missing_branch"]
    for value in range(binned.bundle_offsets[bundle + 1] - binned.bundle_offsets[bundle]):
        bin = first + (binned.bin_of[j, value] if has_bin_per_level(binned, j) else value)
        if bin == missing_bin:
            by_code[value] = missing_branch if missing_branch >= 0 else node["n_children"]
        elif is_numeric(binned.layout, j):
            above = bin > first and binned.edges[bin - 1] >= threshold
            by_code[value] = 0 if binned.edges[bin] <= threshold else 1 if above else _BY_VALUE
        elif binned.is_single_valued[bin]:
            by_code[value] = max(branch_of(node, routes, float(bin - first)), 0)
        else:
            by_code[value] = _BY_VALUE


@inline
def _group_of(
    binned: BinnedData,
    node: Any,
    routes: Routes,
    by_code: Int32s,
    bundle: int,
    packed_rows: Ints,
    i: int,
) -> int:
    """Returns the group of row i, reading its value only if its bin does not settle that."""
    prefetch_bundle(binned, bundle, packed_rows, i)
    group = np.int64(by_code[binned.bins[packed_rows[i] & LOW, at(bundle)]])
    if group != _BY_VALUE:
        return int(group)
    value = read_cell(column_at(binned.layout, node["column"]), packed_rows[i] & LOW)
    return max(branch_of(node, routes, value), 0)


@inline
def _divide_in_two(
    binned: BinnedData,
    node: Any,
    routes: Routes,
    by_code: Int32s,
    packed_rows: Ints,
    children: Partition,
) -> None:
    """Divides in one branch-free pass: each row is written at both ends, and one end moves on."""
    divided, bundle = children.samples.packed_rows, binned.bundle_of[node["column"]]
    n_right = 0
    for i in range(len(packed_rows)):
        divided[at(i - n_right)] = divided[at(len(packed_rows) - 1 - n_right)] = packed_rows[i]
        n_right += _group_of(binned, node, routes, by_code, bundle, packed_rows, i) & 1
    children.starts[1] = len(packed_rows) - n_right
    children.starts[2] = children.starts[3] = len(packed_rows)


@inline
def _group_by_level(
    binned: BinnedData,
    node: Any,
    routes: Routes,
    by_level: Int32s,
    packed_rows: Ints,
    groups: Int32s,
) -> None:
    """Writes each row's group, for a column too wide for bins, by looking up its level."""
    missing_bin = len(by_level) - 1
    column, missing_branch = column_at(binned.layout, node["column"]), node["missing_branch"]
    for level in range(missing_bin):
        by_level[level] = max(missing_branch, 0) if node["n_routes"] else 0
    by_level[missing_bin] = missing_branch if missing_branch >= 0 else node["n_children"]
    for route in routes[node["first_route"] :][: node["n_routes"]]:
        by_level[route["level"]] = route["branch"]
    for i in range(len(packed_rows)):
        prefetch_cell(column, packed_rows, i)
        code = read_cell(column, packed_rows[i] & LOW)
        groups[i] = by_level[at(missing_bin if math.isnan(code) else int(code))]


@helper
def _divide(samples: NodeSamples, groups: Int32s, children: Partition) -> None:
    """Copies the rows into `children` in the order of their groups, and writes the starts."""
    packed_rows, starts = samples.packed_rows, children.starts
    for i in range(len(packed_rows)):
        starts[at(groups[i] + 1)] += 1
    # starts[group + 1] runs from the group's start to its end, which is the next one's start.
    passed = 0
    for group in range(len(starts) - 1):
        starts[group + 1], passed = passed, passed + starts[group + 1]
    for i in range(len(packed_rows)):
        place = starts[at(groups[i] + 1)]
        starts[at(groups[i] + 1)] = place + 1
        children.samples.packed_rows[at(place)] = packed_rows[i]
        if len(samples.fractions):
            children.samples.fractions[at(place)] = samples.fractions[i]
