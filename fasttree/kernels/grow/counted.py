"""Splits a middle-sized node and those below it by counting, until all that is left is small.

These are the steps that the builder takes for a large node. Taking them here spares thousands of
returns to Python, where threads would wait for each other. No row is shared among branches.
"""

from typing import NamedTuple

from fasttree.arrays import MEAN, Array
from fasttree.kernels.core.records import (
    LEAF,
    BinnedData,
    NodeSamples,
    Partition,
    Scratch,
    SplitInfo,
    SplitParams,
    split_work,
)
from fasttree.kernels.grow.node_buffer import NodeBuffer, make_leaf, store_split
from fasttree.kernels.grow.partition import partition, settle_family
from fasttree.kernels.histogram.nodes import count_weighted, count_whole, n_inexact
from fasttree.kernels.runtime.arrays import clear, copy
from fasttree.kernels.runtime.jit import helper, kernel
from fasttree.kernels.split.best_split import choose_split
from fasttree.kernels.split.candidates import CandidateBins
from fasttree.kernels.split.columns import child_seed

# A node that waits: its rows, as the first fields of a root in subtree.py; its place in the forest;
# the half of Counting.members that has its rows; its table; and whether that is filled in yet.
START, STOP, DEPTH, SEED, PLACE, HALF, TABLE, COUNTED = range(8)


class Counting(NamedTuple):
    packed_rows: Array  # two rows, which take turns
    histograms: Array
    counts: Array  # for count_whole
    sums: Array  # for count_weighted
    by_code: Array
    groups: Array
    children: Partition  # room for the starts, stats and flags of one split
    small: Array  # the result: a row per node that is left for the subtree kernel


@kernel(split_work)
def grow_counted(
    binned: BinnedData,
    params: SplitParams,
    small_rows: int,
    buffers: Counting,
    candidates: CandidateBins,
    scratch: Scratch,
    split: SplitInfo,
    grown: NodeBuffer,
) -> int:
    """Grows node 0 of the forest, described by forest.waiting[0] and counted in room.tables[0].

    Returns the number of small nodes left, whose rows are all in room.members[0]; or -1 if the
    forest ran out of room.
    """
    grown.used[0], grown.used[1] = 1, 0
    make_leaf(grown.nodes, 0)
    n_waiting, n_small, no_fractions = 1, 0, buffers.children.rows.fractions
    while n_waiting:
        n_waiting -= 1
        task = grown.waiting[n_waiting]
        start, stop, depth, seed = task[START], task[STOP], task[DEPTH] + 1, task[SEED]
        place, half, number = task[PLACE], task[HALF], task[TABLE]
        rows, histogram = (
            NodeSamples(buffers.packed_rows[half][start:stop], no_fractions),
            buffers.histograms[number],
        )
        stats = grown.stats[place]
        if not task[COUNTED]:
            _count(binned, rows, stats[MEAN], buffers, histogram)
        inexact = n_inexact(binned, rows)
        if (
            choose_split(
                binned, params, histogram, stats, rows, inexact, seed, candidates, scratch, split
            )
            == LEAF
        ):
            continue

        n_children, first_child = int(split.node[0]["n_children"]), grown.used[0]
        if first_child + n_children >= len(grown.nodes) or grown.used[1] + split.node[0][
            "n_routes"
        ] > len(grown.routes):
            return -1
        starts, grows = buffers.children.starts[: n_children + 2], buffers.children.grows
        child_stats = grown.stats[first_child : first_child + n_children + 1]
        clear(starts)
        for branch in range(n_children + 1):
            clear(child_stats[branch])
        divided = buffers.packed_rows[1 - half][start:stop]
        children = Partition(
            NodeSamples(divided, no_fractions), starts, child_stats, buffers.children.shares, grows
        )
        partition(binned, split, False, rows, buffers.by_code, buffers.groups, children)
        settle_family(params, depth, children)
        store_split(split, place, grown)

        # Of two children, the larger gets its counts by subtraction, and waits for the smaller.
        larger = 1 if n_children == 2 and 2 * starts[1] < stop - start else 0
        whole = len(binned.weights) == 0 and len(binned.targets) == 0
        subtracts = (
            whole
            and n_children == 2
            and grows[larger]
            and starts[larger + 1] - starts[larger] > small_rows
        )
        if subtracts:
            others = buffers.histograms[number + 1]
            _count(
                binned,
                NodeSamples(divided[starts[1 - larger] : starts[2 - larger]], no_fractions),
                0.0,
                buffers,
                others,
            )
            for bin in range(len(histogram)):
                for k in range(histogram.shape[1]):
                    histogram[bin, k] -= others[bin, k]
        for turn in range(n_children):
            branch = turn ^ larger
            if not grows[branch]:
                continue
            first, last = start + starts[branch], start + starts[branch + 1]
            if last - first > small_rows:
                task, n_waiting = grown.waiting[n_waiting], n_waiting + 1
                task[HALF], task[TABLE], task[COUNTED] = (
                    1 - half,
                    number + turn * subtracts,
                    subtracts,
                )
            else:
                task, n_small = buffers.small[n_small], n_small + 1
                if half == 0:
                    copy(buffers.packed_rows[0][first:last], buffers.packed_rows[1][first:last])
            task[START], task[STOP], task[DEPTH] = first, last, depth
            task[SEED], task[PLACE] = child_seed(seed, branch), first_child + branch
    return n_small


@helper
def _count(
    binned: BinnedData, samples: NodeSamples, mean: float, buffers: Counting, histogram: Array
) -> None:
    for bin in range(len(histogram)):
        for k in range(histogram.shape[1]):
            histogram[bin, k] = 0.0
    if len(binned.weights) or len(binned.targets):
        count_weighted(binned, samples, mean, buffers.sums, histogram)
    else:
        count_whole(binned, samples.packed_rows, buffers.counts, histogram)
