"""Sends rows down a binary tree, and writes a copy that describes them. It may improve the splits.

*Refitting* a split keeps the two subtrees below it. Each row would lose less in one of them, and
the difference is its weight. So the best split is the one with the fewest errors on a problem of
two classes, which `choose_split` solves exactly. The idea is Carreira-Perpinan and Tavallali's
(2018), who call it tree alternating optimization.
"""

import math
from typing import Any, NamedTuple

from fasttree.arrays import MEAN, Floats2D, Histogram, Ints, Ints2D, Stats
from fasttree.kernels.core.cells import N_LEVELS, column_at, is_numeric, read_cell, read_code
from fasttree.kernels.core.criteria import class_losses, risk_of
from fasttree.kernels.core.limits import is_enough, may_split
from fasttree.kernels.core.records import (
    COARSE_BINS,
    LEAF,
    LOW,
    BinnedData,
    NodeSamples,
    Partition,
    Routes,
    RowStore,
    SplitInfo,
    SplitParams,
)
from fasttree.kernels.core.stats import errors_in
from fasttree.kernels.grow.node_buffer import N_NODES, NodeBuffer, store_split
from fasttree.kernels.grow.partition import PartitionBuffers, partition_node
from fasttree.kernels.histogram.nodes import (
    count_samples,
    fraction_of,
    n_inexact,
    other_half,
    part_of,
    prefetch_cell,
    rows_at,
    weight_of_row,
)
from fasttree.kernels.runtime.arrays import clear, copy
from fasttree.kernels.runtime.decorators import helper, inline, kernel
from fasttree.kernels.runtime.intrinsics import at
from fasttree.kernels.search.budget import TreeArrays
from fasttree.kernels.split.best_split import SearchBuffers, choose_split
from fasttree.kernels.split.candidates import NO_LIMIT
from fasttree.kernels.tree.freezing import heavier_branch
from fasttree.kernels.tree.routing import branch_of

KEEP, REFIT, DEEPEN = range(3)  # DEEPEN keeps the splits, and gives each leaf its best one.
# A node of the copy stems from node SOURCE, and has SIZE rows from START on in the store.
# Its split MET_MISSING values or not.
SOURCE, START, SIZE, DEPTH, MET_MISSING = range(5)
_NEW = -1  # It is the SOURCE of a leaf that the tree did not have.
_CLEAR_GAIN = 1e-9  # A gain must exceed this share of the node's loss, or it may be rounding.


class Splitter(NamedTuple):
    """All that `choose_split` needs for one kind of target."""

    binned: BinnedData
    params: SplitParams
    histogram: Histogram
    search: SearchBuffers


class Refitter(NamedTuple):
    by_target: Splitter
    by_side: Splitter  # Its classes are the branches, and its weights are written at each node.
    sided_rows: Ints  # These packed rows have the better branch as their label.
    side_stats: Stats
    dividing: PartitionBuffers
    starts: Ints


@kernel(refitter=[COARSE_BINS])
def refit_tree(
    refitter: Refitter,
    tree: TreeArrays,
    action: int,
    store: RowStore,
    losses: Floats2D,
    places: Ints2D,
    grown: NodeBuffer,
) -> None:
    """Copies the tree below the leaf that `grown` starts with, which has the first of `places`.

    A split that breaks a limit gives way to its larger subtree. `losses` is a buffer with a row for
    each node of the tree.
    """
    params, split = refitter.by_target.params, refitter.by_target.search.split
    for node in range(len(losses) if action == REFIT and not params.is_regression else 0):
        class_losses(params.criterion, tree.stats[node], losses[node])
    position = 0
    while position < grown.used[N_NODES]:
        place, stats = places[position], grown.stats[position]
        source, position = place[SOURCE], position + 1
        if source == _NEW or not may_split(params, stats, place[DEPTH]):
            continue
        samples = rows_at(store, place[START], place[SIZE], len(store.front.fractions) == 0)
        old, job = tree.nodes[source], (refitter, store, position - 1, places, grown)
        first, is_leaf = old["first_child"], old["column"] == LEAF
        is_last = is_leaf or max(tree.nodes[first]["column"], tree.nodes[first + 1]["column"]) < 0
        if (action == DEEPEN and is_leaf) or (action == REFIT and is_last and not is_leaf):
            least_gain = _CLEAR_GAIN * risk_of(params.criterion, stats)
            if _finds_split(refitter.by_target, samples, stats, least_gain):
                _try_split(job, split, _NEW, _NEW)
            continue
        if is_leaf:
            continue
        if action == REFIT:
            turn = _refit_split(refitter, tree, source, samples, losses)
            found = refitter.by_side.search.split
            if turn >= 0 and _try_split(job, found, first + turn, first + 1 - turn):
                continue
        split.node[0] = old
        split.node[0]["first_route"] = 0
        copy(split.routes, tree.routes[old["first_route"] :][: old["n_routes"]])
        if not _try_split(job, split, first, first + 1):
            larger = heavier_branch(grown.stats[grown.used[N_NODES] :], params.is_regression)
            place[SOURCE], position = first + larger, position - 1


@helper
def _finds_split(splitter: Splitter, samples: NodeSamples, stats: Stats, to_beat: float) -> bool:
    binned, params, histogram, search = splitter
    count_samples(binned, samples, stats[MEAN], search.counting, histogram)
    inexact = n_inexact(binned, samples)
    column = choose_split(
        binned, params, histogram, stats, samples, inexact, 0, NO_LIMIT, to_beat, search
    )
    search.split.node[0]["first_route"] = 0
    search.split.node[0]["missing_branch"] = max(search.split.node[0]["missing_branch"], 0)
    return column != LEAF


@helper
def _refit_split(
    refitter: Refitter, tree: TreeArrays, source: int, samples: NodeSamples, losses: Floats2D
) -> int:
    """Looks for a better split. Returns -1 for none, and else 1 if the subtrees change sides."""
    binned, by_side, stats = refitter.by_target.binned, refitter.by_side, refitter.side_stats
    old, n, errors = tree.nodes[source], 0, 0.0
    clear(stats)
    for i in range(len(samples.packed_rows)):
        packed_row = samples.packed_rows[i]
        row = packed_row & LOW
        left = _loss_below(binned, tree, old["first_child"], packed_row, losses)
        right = _loss_below(binned, tree, old["first_child"] + 1, packed_row, losses)
        weight = abs(left - right) * weight_of_row(binned, row, fraction_of(samples, i))
        if weight > 0.0:
            side = 1 if right < left else 0
            by_side.binned.weights[row], refitter.sided_rows[n] = weight, side << 32 | row
            stats[side], n = stats[side] + weight, n + 1
            errors += weight * (_branch(binned, old, tree.routes, row) != side)
    stats[2], weight = n, stats[0] + stats[1]
    sided = NodeSamples(refitter.sided_rows[:n], samples.fractions[:0])
    to_beat = max(errors_in(stats) - errors, 0.0) + _CLEAR_GAIN * weight
    if min(errors, errors_in(stats)) == 0.0 or not _finds_split(by_side, sided, stats, to_beat):
        return -1
    new, routes, errors = by_side.search.split.node[0], by_side.search.split.routes, 0.0
    middle = new["threshold"] / 2 + new["above"] / 2
    if new["threshold"] <= middle < new["above"]:  # The rows that have no better side are shared.
        new["threshold"] = middle
    for packed_row in sided.packed_rows:
        is_wrong = _branch(binned, new, routes, packed_row & LOW) != packed_row >> 32
        errors += by_side.binned.weights[packed_row & LOW] * is_wrong
    return 1 if 2 * errors > weight else 0


@inline
def _branch(binned: BinnedData, node: Any, routes: Routes, row: int) -> int:
    return branch_of(node, routes, read_cell(column_at(binned.layout, node["column"]), row))


@inline
def _loss_below(
    binned: BinnedData, tree: TreeArrays, node: int, packed_row: int, losses: Floats2D
) -> float:
    """Returns what a row would lose in the subtree of this node, for each unit of weight."""
    row, position = packed_row & LOW, at(node)
    while tree.nodes[position]["column"] != LEAF:
        split = tree.nodes[position]
        position = at(split["first_child"] + _branch(binned, split, tree.routes, row))
    if len(binned.targets):
        return float((binned.targets[row] - tree.stats[position, MEAN]) ** 2)
    return float(losses[position, at(packed_row >> 32)])


@helper
def _try_split(
    job: tuple[Refitter, RowStore, int, Ints2D, NodeBuffer], split: SplitInfo, left: int, right: int
) -> bool:
    """Divides a leaf's rows, and stores the split if both sides are large enough.

    The children stem from the nodes `left` and `right`.
    """
    refitter, store, position, places, grown = job
    binned, params = refitter.by_target.binned, refitter.by_target.params
    place, first, is_whole = places[position], grown.used[N_NODES], len(store.front.fractions) == 0
    start, starts, stats = other_half(store, place[START]), refitter.starts, grown.stats[first:][:3]
    samples = rows_at(store, place[START], place[SIZE], is_whole)
    groups = Partition(rows_at(store, start, place[SIZE], is_whole), starts, stats)
    partition_node(binned, split.node[0], split.routes, False, samples, refitter.dividing, groups)
    n_left = starts[1]
    if not (
        0 < n_left < place[SIZE] and is_enough(params, stats[0]) and is_enough(params, stats[1])
    ):
        return False
    sides = part_of(groups.samples, 0, n_left), part_of(groups.samples, n_left, place[SIZE])
    if is_numeric(binned.layout, split.node[0]["column"]):
        has_missing = _set_neighbours(binned, sides, split)
    else:
        has_missing = _set_routes(binned, sides, refitter.dividing, split)
    place[MET_MISSING] = has_missing
    if not has_missing:
        split.node[0]["missing_branch"] = heavier_branch(stats, params.is_regression)
    store_split(split, position, grown)
    for branch in range(2):
        child = places[first + branch]
        child[SOURCE], child[DEPTH] = right if branch else left, place[DEPTH] + 1
        child[START], child[SIZE] = start + starts[branch], starts[branch + 1] - starts[branch]
    if is_numeric(binned.layout, split.node[0]["column"]) and math.isnan(
        split.node[0]["threshold"]
    ):
        _put_missing_last(position, places, grown)
    return True


@inline
def _set_neighbours(binned: BinnedData, sides: tuple[NodeSamples, ...], split: SplitInfo) -> bool:
    """Writes the values on each side of the threshold, or NaN. Tells whether any is missing."""
    node, has_missing = split.node[0], False
    column = column_at(binned.layout, node["column"])
    for branch in range(2):
        packed_rows, sign = sides[branch].packed_rows, 1.0 - 2.0 * branch
        nearest, n_known = -math.inf, 0
        for i in range(len(packed_rows)):
            prefetch_cell(column, packed_rows, i)
            value = sign * read_cell(column, packed_rows[i] & LOW)
            nearest, n_known = value if value > nearest else nearest, n_known + (value == value)
        has_missing |= n_known < len(packed_rows)
        if branch:
            node["above"] = -nearest if n_known else math.nan
        else:
            node["threshold"] = nearest if n_known else math.nan
    return has_missing


@inline
def _put_missing_last(position: int, places: Ints2D, grown: NodeBuffer) -> None:
    """Swaps the children of a split that has only missing values on its left."""
    node = grown.nodes[position]
    node["threshold"], node["above"], node["missing_branch"] = math.inf, math.nan, 1
    first = node["first_child"]
    for k in range(places.shape[1]):
        places[first, k], places[first + 1, k] = places[first + 1, k], places[first, k]
    for k in range(grown.stats.shape[1]):
        left, right = grown.stats[first, k], grown.stats[first + 1, k]
        grown.stats[first, k], grown.stats[first + 1, k] = right, left


@inline
def _set_routes(
    binned: BinnedData, sides: tuple[NodeSamples, ...], buffers: PartitionBuffers, split: SplitInfo
) -> bool:
    """Writes a route for each level that occurs, and tells whether any value is missing."""
    node = split.node[0]
    column, n_levels = (
        column_at(binned.layout, node["column"]),
        binned.layout[node["column"], N_LEVELS],
    )
    branches = buffers.by_code[: n_levels + 1]  # Each is stored plus 1, so that 0 means absent.
    clear(branches)
    for branch in range(2):
        for packed_row in sides[branch].packed_rows:
            branches[at(read_code(column, packed_row & LOW))] = branch + 1
    # A split without routes parts the missing values from all levels, unseen ones too.
    n_listed, node["n_routes"] = n_levels if node["n_routes"] else 0, 0
    for level in range(n_listed):
        if branches[level]:
            route, node["n_routes"] = split.routes[node["n_routes"]], node["n_routes"] + 1
            route["level"], route["branch"] = level, branches[level] - 1
    return bool(branches[n_levels])
