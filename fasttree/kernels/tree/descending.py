"""Sends many rows down a frozen tree, with no branch that the processor could mispredict.

Every kind of node takes the same *step*: the cell gives an index into a table of branches.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from fasttree.arrays import Floats, Ints, Layout, Records, UInt32s
from fasttree.kernels.core.cells import (
    FLOAT32,
    UINT8,
    Column,
    column_at,
    read_block,
    read_cell,
    read_code,
)
from fasttree.kernels.core.records import LEAF, SHARED, Nodes, Routes
from fasttree.kernels.runtime.decorators import inline, kernel
from fasttree.kernels.runtime.intrinsics import (
    at,
    bytes_at,
    float_bits,
    float_from_bits,
    select,
)
from fasttree.kernels.tree.routing import branch_of

MOVING_ROWS = 256
_LATER_STEPS = 2
BLOCK_WIDTH = MOVING_ROWS + 8  # The padding keeps columns from evicting each other from the cache.
STEP = np.dtype(
    [
        ("threshold", np.float64),
        ("level_mask", np.int64),  # All its bits are set if the node tests levels, and else none.
        ("place", np.uint32),  # Its column starts here in a block.
        ("table", np.uint32),  # Its table starts here.
        ("first_child", np.uint32),  # It is 0 for a leaf.
        ("column", np.int32),  # A leaf has any that may be read.
    ]
)
# A table has the branch of a missing number, of one up to the threshold and of one above it. Or it
# has an unused entry, one for each level, and then that of missing values. Below 0, a row stays.
# The first of these is for leaves, and for nodes whose own tables would not fit.
COMMON_TABLES = np.array([SHARED] * 4 + [0, 1, 0, 0, 1, 1, 0, 1], np.int8)


class Steps(NamedTuple):
    nodes: Nodes
    routes: Routes
    steps: Annotated[Records, STEP]
    tables: Annotated[Records, np.int8]
    usual_depth: int  # Rows take so many steps before the first look at which have stopped.


@kernel()
def lay_out_steps(tree: Steps, n_levels: Ints, any_column: int) -> int:
    """Writes the steps, and as many tables as fit after COMMON_TABLES. Returns the size of all."""
    n_used = len(COMMON_TABLES)
    for i in range(len(tree.nodes)):
        node, step = tree.nodes[i], tree.steps[i]
        j, missing_branch = node["column"], node["missing_branch"]
        step["threshold"] = node["threshold"]
        step["level_mask"] = 0
        step["column"] = any_column if j == LEAF else j
        step["place"] = BLOCK_WIDTH * step["column"]
        step["first_child"], step["table"] = node["first_child"], 0
        if j == LEAF:
            continue
        table = tree.tables[n_used:][: n_levels[j] + 2]
        if n_levels[j] == 0:
            step["table"] = 3 * (missing_branch + 2)
        elif len(table) == n_levels[j] + 2 and node["n_children"] < 128:
            step["threshold"], step["level_mask"], step["table"] = math.inf, -1, n_used
            n_used += len(table)
            for k in range(len(table)):
                table[k] = missing_branch if node["n_routes"] or k == len(table) - 1 else 0
            for route in tree.routes[node["first_route"] :][: node["n_routes"]]:
                table[1 + route["level"]] = route["branch"]
    return n_used


class Block(NamedTuple):
    """The buffers for rows that step down together, so that their waits for memory overlap."""

    rows: Ints
    moving: UInt32s  # These positions in `rows` have not stopped,
    nodes: UInt32s  # and are at these nodes.
    cells: (
        Floats  # It has BLOCK_WIDTH for each column that is copied: numbers, or the bits of codes.
    )


@kernel()
def descend(
    tree: Steps, layout: Layout, copied: Ints, start: int, rows: Ints, block: Block, ends: Ints
) -> int:
    """Moves each row from its node in `ends` to where it stops, or to ~node if it is shared there.

    If `rows` is empty, they are those from `start` on. If any columns are to be `copied` to the
    block first, all that are tested must be. Returns the number of shared rows.
    """
    n_shared, words = 0, block.cells.view(np.int64)
    for first in range(0, len(ends), MOVING_ROWS):
        current = ends[first : first + MOVING_ROWS]
        n, n_steps = len(current), tree.usual_depth
        for i in range(n):
            block.rows[i] = rows[at(first + i)] if len(rows) else start + first + i
            block.moving[i], block.nodes[i] = i, current[i]
        for j in copied:
            _copy_column(
                column_at(layout, j),
                block.rows[:n],
                len(rows) == 0,
                block.cells[j * BLOCK_WIDTH :][:n],
            )
        while n:
            moving, nodes = block.moving[:n], block.nodes[:n]
            for _ in range(n_steps):
                if len(copied):
                    for turn in range(n):
                        word = words[tree.steps[nodes[turn]]["place"] + moving[turn]]
                        nodes[turn] = _step(tree, nodes[turn], word)
                else:
                    for turn in range(n):
                        column = column_at(layout, at(tree.steps[nodes[turn]]["column"]))
                        nodes[turn] = _step(
                            tree, nodes[turn], _word_of(column, block.rows[moving[turn]])
                        )
            n, n_steps = _drop_stopped(tree, layout, block, n, current), _LATER_STEPS
        for i in range(len(current)):
            n_shared += current[i] < 0
    return n_shared


@inline
def _copy_column(column: Column, rows: Ints, are_consecutive: bool, cells: Floats) -> None:
    words = cells.view(np.int64)
    if are_consecutive and column.storage >= FLOAT32:
        read_block(column, rows[0], cells)
    elif are_consecutive and column.storage == UINT8 and column.stride == 1:
        codes = bytes_at(column.address + rows[0], len(rows))
        for i in range(len(rows)):
            words[i] = min(int(codes[i]), column.n_levels)
    else:
        for i in range(len(rows)):
            words[i] = _word_of(column, rows[i])


@inline
def _word_of(column: Column, row: int) -> int:
    """Returns a code, or the bits of a number. As a float, a code is never NaN."""
    return (
        read_code(column, row) if column.storage < FLOAT32 else float_bits(read_cell(column, row))
    )


@inline
def _step(tree: Steps, node: int, word: int) -> int:
    step, value = tree.steps[node], float_from_bits(word)
    index = (word & step["level_mask"]) + (value == value) + (value > step["threshold"])
    branch: Any = np.int64(tree.tables[at(index + step["table"])])
    return select(branch >= 0, step["first_child"] + branch, node)


@inline
def _drop_stopped(tree: Steps, layout: Layout, block: Block, n: int, current: Ints) -> int:
    """Notes where the rows are, and returns how many are still moving."""
    n_moving = 0
    for turn in range(n):
        i = block.moving[turn]
        node: Any = np.int64(block.nodes[turn])
        j, moves = tree.steps[at(node)]["column"], tree.steps[at(node)]["first_child"] != 0
        if moves & (node == current[i]):  # The tables have no branch for it.
            value = read_cell(column_at(layout, j), block.rows[i])
            branch = branch_of(tree.nodes[node], tree.routes, value)
            moves = branch >= 0
            node = (
                tree.nodes[node]["first_child"] + branch
                if moves
                else ~node
                if branch == SHARED
                else node
            )
        current[i] = node
        block.moving[at(n_moving)], block.nodes[at(n_moving)] = i, node
        n_moving += moves
    return n_moving
