"""Divides a large node's rows into *groups*: one per branch, then one for rows that all share.

A row's bin mostly settles its group. Only where it does not is the row's value read.
"""

from typing import Any, NamedTuple

import numpy as np

from fasttree.arrays import (
    Int32s,
    Ints,
    Mask,
)
from fasttree.kernels.core.cells import (
    N_LEVELS,
    Column,
    column_at,
    is_numeric,
    read_cell,
    read_code,
)
from fasttree.kernels.core.records import (
    COARSE_BINS,
    LEAF,
    LOW,
    BinnedData,
    GrowingNodes,
    NodeSamples,
    Partition,
    PendingNodes,
    Routes,
    RowStore,
)
from fasttree.kernels.core.team import Team, pieces_for, share_out, span_of
from fasttree.kernels.grow.rows import summarise
from fasttree.kernels.histogram.nodes import (
    has_bin_per_level,
    part_of,
    prefetch_bundle,
    prefetch_cell,
    samples_of,
)
from fasttree.kernels.runtime.arrays import clear, copy
from fasttree.kernels.runtime.decorators import helper, inline, kernel
from fasttree.kernels.runtime.intrinsics import at
from fasttree.kernels.tree.routing import branch_of

_LEVELS_PER_ROW = 16  # With more, filling a lookup array takes longer than searching the routes.
_BY_VALUE = -1  # It stands in for the group of a bin that does not settle the branch.
_IN_TWO, _BY_BUNDLE, _BY_LEVEL = range(3)  # These are the ways in which rows find their groups.
_CELLS_PER_ROW = 6  # Moving a row takes about as long as counting so many cells.


class PartitionBuffers(NamedTuple):
    team: Team
    groups: Int32s  # It has an entry for each row of a node.
    by_code: Int32s  # It has an entry for each value of a bundle, and each level of a column.
    piece_starts: Ints  # It has the starts of the groups within each piece of a node's rows.


class _Division(NamedTuple):
    """What the pieces of `partition_node` share."""

    binned: BinnedData
    node: Any
    routes: Routes
    way: int
    samples: NodeSamples
    divided: NodeSamples
    buffers: PartitionBuffers
    starts: Ints  # Each piece has the starts of its groups, and their end.
    n_pieces: int


@kernel(binned=[COARSE_BINS])
def partition_nodes(
    binned: BinnedData,
    store: RowStore,
    nodes: PendingNodes,
    splits: GrowingNodes,
    routes: Routes,
    shares_rows: Mask,
    buffers: PartitionBuffers,
    result: Partition,
) -> None:
    """Divides the rows of each node that has a split, on one thread, node after node."""
    for i in range(len(nodes)):
        if splits[i]["column"] == LEAF:
            continue
        samples, first = samples_of(store, nodes[i]), int(splits[i]["first_child"])
        start, stop = result.starts[first], first + splits[i]["n_children"] + 1
        divided = NodeSamples(
            result.samples.packed_rows[start : start + len(samples.packed_rows)],
            result.samples.fractions[start : start + len(samples.fractions)],
        )
        groups = Partition(divided, result.starts[first : stop + 1], result.stats[first:stop])
        partition_node(binned, splits[i], routes, shares_rows[i], samples, buffers, groups)
        for group in range(len(groups.starts)):
            groups.starts[group] += start


@helper
def partition_node(
    binned: BinnedData,
    node: Any,
    routes: Routes,
    shares_rows: bool,
    samples: NodeSamples,
    buffers: PartitionBuffers,
    groups: Partition,
) -> bool:
    """Divides one node's rows into `groups`, in an order that does not depend on the threads.

    If several threads took part, the rows end up back in `samples`, and it returns True.
    """
    j, n_rows, width = node["column"], len(samples.packed_rows), len(groups.starts)
    is_wide = not (is_numeric(binned.layout, j) or has_bin_per_level(binned, j))
    if is_wide and binned.layout[j, N_LEVELS] < _LEVELS_PER_ROW * n_rows:
        way = _BY_LEVEL
        _route_levels(node, routes, buffers.by_code[: binned.layout[j, N_LEVELS] + 1])
    else:
        in_two = node["n_children"] == 2 and not shares_rows and len(samples.fractions) == 0
        way = _IN_TWO if in_two else _BY_BUNDLE
        _route_bundle_values(binned, node, routes, buffers.by_code)
    team, n_cells = buffers.team, _CELLS_PER_ROW * n_rows
    n_pieces = min(pieces_for(team, n_cells, 0), max(len(buffers.piece_starts) // width, 1))
    starts = groups.starts if n_pieces == 1 else buffers.piece_starts[: n_pieces * width]
    job = _Division(binned, node, routes, way, samples, groups.samples, buffers, starts, n_pieces)
    share_out(team, n_pieces, n_cells, _divide_piece, job, None)
    if n_pieces > 1:
        for group in range(width):
            groups.starts[group] = 0
            for piece in range(n_pieces):
                groups.starts[group] += starts[piece * width + group]
        share_out(team, n_pieces, n_cells, _collect_piece, (job, groups.starts), None)
        groups = Partition(samples, groups.starts, groups.stats)
    is_plain = groups.stats.shape[1] == 3 and len(binned.weights) == 0
    n_cells //= 16 if is_plain else 1
    share_out(team, width - 1, n_cells, _summarise_group, (binned, groups), None)
    return n_pieces > 1


@helper
def _divide_piece(job: _Division, _: None, piece: int) -> None:
    """Divides a piece of the rows into the same place of `job.divided`."""
    binned, node, routes, by_code = job.binned, job.node, job.routes, job.buffers.by_code
    start, stop = span_of(piece, job.n_pieces, len(job.samples.packed_rows))
    samples, divided = part_of(job.samples, start, stop), part_of(job.divided, start, stop)
    width, packed_rows = len(job.starts) // job.n_pieces, samples.packed_rows
    starts, groups = job.starts[piece * width :][:width], job.buffers.groups[start:stop]
    clear(starts)
    if job.way == _IN_TWO:
        _divide_in_two(binned, node, routes, by_code, packed_rows, divided.packed_rows, starts)
        return
    if job.way == _BY_LEVEL:
        _group_by_level(column_at(binned.layout, node["column"]), by_code, packed_rows, groups)
    else:
        bundle = binned.bundle_of[node["column"]]
        for i in range(len(packed_rows)):
            groups[i] = _group_of(binned, node, routes, by_code, bundle, packed_rows, i)
    _divide(samples, groups, divided, starts)


@helper
def _collect_piece(shared: tuple[_Division, Ints], _: None, piece: int) -> None:
    """Copies a divided piece's groups back, to where dividing all rows at once would put them."""
    job, starts = shared
    first, width = span_of(piece, job.n_pieces, len(job.samples.packed_rows))[0], len(starts)
    for group in range(width - 1):
        n_before = 0
        for other in range(piece):
            n_before += job.starts[other * width + group + 1] - job.starts[other * width + group]
        start, stop = job.starts[piece * width + group], job.starts[piece * width + group + 1]
        place = starts[group] + n_before
        if job.way == _IN_TWO and group == 1:  # That group is filled from its end.
            place = starts[2] - n_before - (stop - start)
        rows = part_of(job.divided, first + start, first + stop)
        copy(job.samples.packed_rows[place:], rows.packed_rows)
        copy(job.samples.fractions[place:], rows.fractions)


@helper
def _summarise_group(job: tuple[BinnedData, Partition], _: None, group: int) -> None:
    binned, groups = job
    rows = part_of(groups.samples, groups.starts[group], groups.starts[group + 1])
    clear(groups.stats[group])
    summarise(rows, binned.weights, binned.targets, groups.stats[group])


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
    divided: Ints,
    starts: Ints,
) -> None:
    """Divides in one branch-free pass: each row is written at both ends, and one end moves on."""
    bundle, n_right = binned.bundle_of[node["column"]], 0
    for i in range(len(packed_rows)):
        divided[at(i - n_right)] = divided[at(len(packed_rows) - 1 - n_right)] = packed_rows[i]
        n_right += _group_of(binned, node, routes, by_code, bundle, packed_rows, i) & 1
    starts[1] = len(packed_rows) - n_right
    starts[2] = starts[3] = len(packed_rows)


@inline
def _route_levels(node: Any, routes: Routes, by_level: Int32s) -> None:
    """Writes the group of each level of a column too wide for bins, and last of missing values."""
    missing_bin, missing_branch = len(by_level) - 1, node["missing_branch"]
    for level in range(missing_bin):
        by_level[level] = max(missing_branch, 0) if node["n_routes"] else 0
    by_level[missing_bin] = missing_branch if missing_branch >= 0 else node["n_children"]
    for route in routes[node["first_route"] :][: node["n_routes"]]:
        by_level[route["level"]] = route["branch"]


@inline
def _group_by_level(column: Column, by_level: Int32s, packed_rows: Ints, groups: Int32s) -> None:
    for i in range(len(packed_rows)):
        prefetch_cell(column, packed_rows, i)
        groups[i] = by_level[at(read_code(column, packed_rows[i] & LOW))]


@inline
def _divide(samples: NodeSamples, groups: Int32s, divided: NodeSamples, starts: Ints) -> None:
    """Copies the rows in the order of their groups, and writes the starts over zeros."""
    packed_rows = samples.packed_rows
    for i in range(len(packed_rows)):
        starts[at(groups[i] + 1)] += 1
    # starts[group + 1] runs from the group's start to its end, which is the next one's start.
    passed = 0
    for group in range(len(starts) - 1):
        starts[group + 1], passed = passed, passed + starts[group + 1]
    for i in range(len(packed_rows)):
        place = starts[at(groups[i] + 1)]
        starts[at(groups[i] + 1)] = place + 1
        divided.packed_rows[at(place)] = packed_rows[i]
        if len(samples.fractions):
            divided.fractions[at(place)] = samples.fractions[i]
