"""The textbook's scores of a column, from the non-empty cells of its histogram."""

import math
from typing import Any, NamedTuple

import numpy as np

from fasttree.arrays import Codes, Floats, Floats2D, Ints
from fasttree.kernels.runtime.arrays import clear
from fasttree.kernels.runtime.decorators import helper, inline, kernel
from fasttree.kernels.runtime.intrinsics import at

MISSING = -1  # This level stands for the missing values.
CLASS_SCORES = "conditional_entropy", "gain", "split_info", "gain_ratio", "gini_index"
INTEGER_SCORES = (*CLASS_SCORES, "entropy", "gini")
INTEGER_TYPES = np.uint8, np.int32, np.int64
MOST_CELLS = 1024  # `score_integers` takes up to so many pairs of a level and a class.
NOISE = 1e-14  # A gain below this share of the impurity is rounding.
_COPIES = 4  # Rows are counted into so many tables in turn, so that none waits for the last.
BUFFER_SIZE = (_COPIES + 2) * MOST_CELLS


class ColumnCounts(NamedTuple):
    """Non-empty cells, ordered by level (missing values last) and then by class."""

    level: Ints
    label: Ints
    weight: Floats


@inline
def _added(total: float, lost: float, term: float) -> tuple[float, float]:
    """Adds as Kahan does, which stays accurate over a million terms."""
    raised = total + (term - lost)
    return raised, (raised - total) - (term - lost)


@helper
def _impurity(weights: Floats) -> tuple[float, float, float]:
    """Returns the total, the entropy in nats and the Gini impurity."""
    total = entropy = gini = lost = lost_entropy = lost_gini = 0.0
    for weight in weights:
        total, lost = _added(total, lost, weight)
    for weight in weights:
        share = weight / total if weight else 0.0
        if share > 0.0:
            entropy, lost_entropy = _added(entropy, lost_entropy, share * -math.log(share))
            gini, lost_gini = _added(gini, lost_gini, share * (1.0 - share))
    return total, entropy + 0.0, gini


@kernel()
def measure_impurities(weights: Floats, starts: Ints, measures: Floats2D) -> None:
    """Writes the total, entropy in nats and Gini impurity of each run of the weights."""
    for i in range(len(starts) - 1):
        measures[0, i], measures[1, i], measures[2, i] = _impurity(
            weights[starts[i] : starts[i + 1]]
        )


@kernel()
def score_columns(
    column: Ints,
    cells: ColumnCounts,
    class_weights: Floats,
    scales: bool,
    unit: float,
    known: Floats,
    branch_weights: Floats,
    scores: Floats2D,
) -> None:
    """Writes each column's CLASS_SCORES, and the weight of every branch. `known` is a buffer."""
    parent, start, n_branches = _impurity(class_weights), 0, 0
    for stop in range(1, len(column) + 1):
        if stop == len(column) or column[stop] != column[start]:
            own = ColumnCounts(
                cells.level[start:stop], cells.label[start:stop], cells.weight[start:stop]
            )
            buffers = known, branch_weights[n_branches:]
            n_branches += _score(own, parent, scales, unit, buffers, scores[column[start]])
            start = stop


@helper
def _score(
    cells: ColumnCounts,
    parent: tuple[float, float, float],
    scales: bool,
    unit: float,
    buffers: tuple[Floats, Floats],
    scores: Floats,
) -> int:
    """Scores one column, and returns its number of branches."""
    (known, branch_weights), (total, entropy, gini) = buffers, parent
    level, n, start = cells.level, 0, 0
    entropy_before, gini_before = entropy, gini
    entropy_after = gini_after = lost_entropy = lost_gini = 0.0
    for stop in range(1, len(level) + 1):
        if stop < len(level) and level[stop] == level[start]:
            continue
        weight, of_branch, gini_of_branch = _impurity(cells.weight[start:stop])
        if scales and level[start] == MISSING:
            # The gain is the fall in impurity among the known rows, times their share of all rows.
            clear(known)
            for cell in range(start):
                known[cells.label[cell]] += cells.weight[cell]
            known_weight, entropy_before, gini_before = _impurity(known)
            entropy_before *= known_weight / total
            gini_before *= known_weight / total
        else:
            share = weight / total
            entropy_after, lost_entropy = _added(entropy_after, lost_entropy, share * of_branch)
            gini_after, lost_gini = _added(gini_after, lost_gini, share * gini_of_branch)
        branch_weights[n], n, start = weight, n + 1, stop
    gain = _without_rounding(entropy_before - entropy_after, entropy)
    split_info = _impurity(branch_weights[:n])[1]
    scores[0], scores[1], scores[2] = (entropy - gain) / unit, gain / unit, split_info / unit
    scores[3] = gain / split_info if split_info > 0.0 else 0.0
    scores[4] = gini - _without_rounding(gini_before - gini_after, gini)
    return n


@inline
def _without_rounding(fall: float, parent: float) -> float:
    return min(fall, parent) if fall > NOISE * parent else 0.0


@kernel(x=INTEGER_TYPES, y=INTEGER_TYPES)
def score_integers(x: Codes, y: Codes, unit: float, integers: Ints, floats: Floats) -> bool:
    """Counts and scores small whole numbers at once. An empty `x` stands for a constant.

    INTEGER_SCORES are left at the start of `floats`. Each buffer has BUFFER_SIZE elements.
    Returns False if some number is negative or too large.
    """
    n_levels, n_classes = _span(x), _span(y)
    size = n_levels * n_classes
    if size > MOST_CELLS:
        return False
    tables, n_whole = integers[: _COPIES * size], len(y) // _COPIES * _COPIES
    clear(tables)
    for first in range(0, n_whole, _COPIES):
        for copy in range(_COPIES):
            tables[at(copy * size + _cell_of(x, y, n_classes, first + copy))] += 1
    for row in range(n_whole, len(y)):
        tables[at(_cell_of(x, y, n_classes, row))] += 1
    _score_table(n_levels, n_classes, unit, integers, floats)
    return True


@inline
def _span(numbers: Any) -> int:
    """Returns a number above all of these, or over MOST_CELLS if one is negative or large."""
    bits = 0
    for i in range(len(numbers)):
        bits |= numbers[i]
    return bits + 1 if 0 <= bits < MOST_CELLS else MOST_CELLS + 1


@inline
def _cell_of(x: Codes, y: Codes, n_classes: int, row: int) -> int:
    return (int(x[at(row)]) * n_classes if len(x) else 0) + int(y[at(row)])


@helper
def _score_table(
    n_levels: int, n_classes: int, unit: float, integers: Ints, floats: Floats
) -> None:
    size, n = n_levels * n_classes, 0
    level, label = integers[_COPIES * MOST_CELLS :], integers[(_COPIES + 1) * MOST_CELLS :]
    weight, class_weights = floats[MOST_CELLS:], floats[2 * MOST_CELLS :][:n_classes]
    clear(class_weights)
    for cell in range(size):
        weight[n], level[n], label[n] = 0.0, cell // n_classes, cell % n_classes
        for copy in range(_COPIES):
            weight[n] += integers[copy * size + cell]
        class_weights[label[n]] += weight[n]
        n += 1 if weight[n] > 0.0 else 0
    parent, buffers = _impurity(class_weights), (class_weights, floats[3 * MOST_CELLS :])
    _score(ColumnCounts(level[:n], label[:n], weight[:n]), parent, False, unit, buffers, floats)
    floats[5], floats[6] = parent[1] / unit, parent[2]
