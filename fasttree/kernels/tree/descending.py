"""Sends many rows down a frozen tree, with no branch that the processor could mispredict.

Every kind of node takes the same *step*: the cell gives an index into a table of branches.
"""

from typing import Annotated, NamedTuple

import numpy as np

from fasttree.arrays import Floats2D, Ints, Layout, Records
from fasttree.kernels.core.cells import column_at, read_block, read_cell
from fasttree.kernels.core.records import LEAF, SHARED, Nodes, Routes
from fasttree.kernels.runtime.arrays import address_of
from fasttree.kernels.runtime.decorators import inline, kernel
from fasttree.kernels.runtime.intrinsics import at, prefetch
from fasttree.kernels.tree.routing import NO_BRANCH, branch_of

STEP = np.dtype(
    [
        ("threshold", np.float64),
        ("column", np.int32),
        ("first_child", np.int32),
        ("table", np.int32),  # Here starts the branch of a missing value, and then of the others.
        ("by_level", np.int32),  # The others are the levels, and not the two sides of a threshold.
    ]
)
# Leaves and thresholds share these tables. The last three differ in where missing values go.
COMMON_TABLES = np.array([NO_BRANCH] * 3 + [SHARED, 0, 1, 0, 0, 1, 1, 0, 1], np.int8)
_NO_TABLE = -1  # The routes must be searched.


class Steps(NamedTuple):
    nodes: Nodes
    routes: Routes
    steps: Annotated[Records, STEP]
    tables: Annotated[Records, np.int8]


@kernel()
def lay_out_steps(tree: Steps, n_levels: Ints, any_column: int) -> int:
    """Writes the steps, and as many tables as fit after COMMON_TABLES. Returns the size of all."""
    n_used = len(COMMON_TABLES)
    for i in range(len(tree.nodes)):
        node, step = tree.nodes[i], tree.steps[i]
        is_leaf, missing_branch = node["column"] == LEAF, node["missing_branch"]
        step["threshold"], step["first_child"] = node["threshold"], node["first_child"]
        step["column"] = any_column if is_leaf else node["column"]
        step["table"], step["by_level"] = 0 if is_leaf else 3 * (missing_branch + 2), 0
        if node["n_routes"] == 0:
            continue
        table = tree.tables[n_used:][: n_levels[node["column"]] + 1]
        if len(table) <= n_levels[node["column"]] or node["n_children"] > 127:
            step["table"] = _NO_TABLE
            continue
        step["table"], step["by_level"], n_used = n_used, 1, n_used + len(table)
        for k in range(len(table)):
            table[k] = NO_BRANCH if missing_branch == SHARED else missing_branch
        table[0] = missing_branch
        for route in tree.routes[node["first_route"] :][: node["n_routes"]]:
            table[1 + route["level"]] = route["branch"]
    return n_used


@kernel()
def descend(
    tree: Steps,
    layout: Layout,
    copied: Ints,
    start: int,
    rows: Ints,
    moving: Ints,
    block: Floats2D,
    ends: Ints,
) -> int:
    """Moves each row from its node in `ends` to where it stops, or to ~node if it is shared there.

    If `rows` is empty, they are those from `start` on. A block of len(moving) rows steps down
    together, so that one row's wait for memory overlaps the others'. If any columns are to be
    `copied` to `block` first, all that are tested must be. Returns the number of shared rows.
    """
    n_shared = 0
    for first in range(0, len(ends), len(moving)):
        current, listed = ends[first : first + len(moving)], rows[first : first + len(moving)]
        for j in copied:
            column = column_at(layout, j)
            read_block(column, start + first, block[j][: 0 if len(rows) else len(current)])
            for i in range(len(listed)):
                block[j, i] = read_cell(column, listed[i])
        if len(copied):
            _descend_block(tree, layout, True, start + first, listed, moving, block, current)
        else:
            _descend_block(tree, layout, False, start + first, listed, moving, block, current)
        for i in range(len(current)):
            n_shared += current[i] < 0
    return n_shared


@inline
def _descend_block(
    tree: Steps,
    layout: Layout,
    is_copied: bool,
    start: int,
    rows: Ints,
    moving: Ints,
    block: Floats2D,
    current: Ints,
) -> None:
    n_moving = len(current)
    for i in range(n_moving):
        moving[i] = i
    while n_moving:
        n_before, n_moving = n_moving, 0
        for turn in range(n_before):
            i = moving[turn]
            node = current[at(i)]
            step = tree.steps[at(node)]
            if is_copied:
                value = block[at(step["column"]), at(i)]
            else:
                row = rows[at(i)] if len(rows) else start + i
                value = read_cell(column_at(layout, at(step["column"])), row)
            if step["table"] == _NO_TABLE:
                branch = branch_of(tree.nodes[at(node)], tree.routes, value)
            else:
                # Masks pick among the cases, since the compiler would turn a choice into a branch.
                level = np.int64(value if abs(value) < 2.0**31 else 0.0) & -np.int64(
                    step["by_level"]
                )
                side = np.int64(value > step["threshold"]) & step["by_level"] - 1
                branch = tree.tables[at(step["table"] + (value == value) + level + side)]
            moves = np.int64(branch >= 0)
            following = node + (step["first_child"] + branch - node & -moves)
            prefetch(address_of(tree.steps) + following * tree.steps.itemsize)
            current[at(i)] = following ^ -np.int64(branch == SHARED)
            moving[at(n_moving)] = i
            n_moving += moves
