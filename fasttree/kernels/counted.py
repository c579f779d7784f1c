"""Splits a middle-sized node and those below it by counting, until all that is left is small.

These are the steps that the builder takes for a large node. Taking them here spares thousands of
returns to Python, where threads would wait for each other. No row is shared among branches.
"""

from typing import NamedTuple

from fasttree.kernels.arrays import clear, copy
from fasttree.kernels.choosing import choose_split
from fasttree.kernels.forest import Forest, make_leaf, store_split
from fasttree.kernels.histogram import count_weighted, count_whole, n_inexact
from fasttree.kernels.jit import Array, helper, kernel
from fasttree.kernels.opening import Opened
from fasttree.kernels.partition import partition, settle_family
from fasttree.kernels.records import (
    LEAF,
    MEAN,
    Choice,
    Family,
    Rows,
    Rules,
    Scratch,
    Source,
    split_work,
)
from fasttree.kernels.selection import child_seed

# A node that waits: its rows, as the first fields of a root in subtree.py; its place in the forest;
# the half of Counting.members that has its rows; its table; and whether that is filled in yet.
START, STOP, DEPTH, SEED, PLACE, HALF, TABLE, COUNTED = range(8)


class Counting(NamedTuple):
    members: Array  # two rows, which take turns
    tables: Array
    counts: Array  # for count_whole
    sums: Array  # for count_weighted
    by_code: Array
    groups: Array
    family: Family  # room for the starts, stats and flags of one split
    small: Array  # the result: a row per node that is left for the subtree kernel


@kernel(split_work)
def grow_counted(
    source: Source,
    rules: Rules,
    small_rows: int,
    room: Counting,
    opened: Opened,
    scratch: Scratch,
    choice: Choice,
    forest: Forest,
) -> int:
    """Grows node 0 of the forest, described by forest.waiting[0] and counted in room.tables[0].

    Returns the number of small nodes left, whose rows are all in room.members[0]; or -1 if the
    forest ran out of room.
    """
    forest.used[0], forest.used[1] = 1, 0
    make_leaf(forest.nodes, 0)
    n_waiting, n_small, no_fractions = 1, 0, room.family.rows.fractions
    while n_waiting:
        n_waiting -= 1
        task = forest.waiting[n_waiting]
        start, stop, depth, seed = task[START], task[STOP], task[DEPTH] + 1, task[SEED]
        place, half, number = task[PLACE], task[HALF], task[TABLE]
        rows, table = Rows(room.members[half][start:stop], no_fractions), room.tables[number]
        stats = forest.stats[place]
        if not task[COUNTED]:
            _count(source, rows, stats[MEAN], room, table)
        inexact = n_inexact(source, rows)
        if (
            choose_split(source, rules, table, stats, rows, inexact, seed, opened, scratch, choice)
            == LEAF
        ):
            continue

        n_children, first_child = int(choice.node[0]["n_children"]), forest.used[0]
        if first_child + n_children >= len(forest.nodes) or forest.used[1] + choice.node[0][
            "n_routes"
        ] > len(forest.routes):
            return -1
        starts, grows = room.family.starts[: n_children + 2], room.family.grows
        children = forest.stats[first_child : first_child + n_children + 1]
        clear(starts)
        for branch in range(n_children + 1):
            clear(children[branch])
        divided = room.members[1 - half][start:stop]
        family = Family(Rows(divided, no_fractions), starts, children, room.family.shares, grows)
        partition(source, choice, False, rows, room.by_code, room.groups, family)
        settle_family(rules, depth, family)
        store_split(choice, place, forest)

        # Of two children, the larger gets its counts by subtraction, and waits for the smaller.
        larger = 1 if n_children == 2 and 2 * starts[1] < stop - start else 0
        whole = len(source.weights) == 0 and len(source.targets) == 0
        subtracts = (
            whole
            and n_children == 2
            and grows[larger]
            and starts[larger + 1] - starts[larger] > small_rows
        )
        if subtracts:
            others = room.tables[number + 1]
            _count(
                source,
                Rows(divided[starts[1 - larger] : starts[2 - larger]], no_fractions),
                0.0,
                room,
                others,
            )
            for slot in range(len(table)):
                for k in range(table.shape[1]):
                    table[slot, k] -= others[slot, k]
        for turn in range(n_children):
            branch = turn ^ larger
            if not grows[branch]:
                continue
            first, last = start + starts[branch], start + starts[branch + 1]
            if last - first > small_rows:
                task, n_waiting = forest.waiting[n_waiting], n_waiting + 1
                task[HALF], task[TABLE], task[COUNTED] = (
                    1 - half,
                    number + turn * subtracts,
                    subtracts,
                )
            else:
                task, n_small = room.small[n_small], n_small + 1
                if half == 0:
                    copy(room.members[0][first:last], room.members[1][first:last])
            task[START], task[STOP], task[DEPTH] = first, last, depth
            task[SEED], task[PLACE] = child_seed(seed, branch), first_child + branch
    return n_small


@helper
def _count(source: Source, rows: Rows, mean: float, room: Counting, table: Array) -> None:
    for slot in range(len(table)):
        for k in range(table.shape[1]):
            table[slot, k] = 0.0
    if len(source.weights) or len(source.targets):
        count_weighted(source, rows, mean, room.sums, table)
    else:
        count_whole(source, rows.members, room.counts, table)
