"""The least training loss of a small binary tree, found by trying every tree."""

from collections import Counter
from itertools import combinations


def leaf_loss(rows, regression):
    weight = sum(row.weight for row in rows)
    if regression:
        mean = sum(row.weight * row.label for row in rows) / weight
        return sum(row.weight * (row.label - mean) ** 2 for row in rows)
    weights = Counter()
    for row in rows:
        weights[row.label] += row.weight
    return weight - max(weights.values())


def left_values(rows, j, numeric):
    """Lists each set of values that a split of column j can send left. None is a missing one."""
    values = sorted({row.cells[j] for row in rows} - {None})
    if numeric:
        sets = [set(values[:n]) for n in range(1, len(values) + 1)]
    else:
        sets = [set(some) for n in range(len(values)) for some in combinations(values, n + 1)]
    return sets + [some | {None} for some in sets if any(row.cells[j] is None for row in rows)]


def least_loss(rows, numeric, regression, depth, n_leaves, fewest_rows=1):
    least = leaf_loss(rows, regression)
    for j in range(len(numeric) if depth and n_leaves > 1 else 0):
        for values in left_values(rows, j, numeric[j]):
            left = [row for row in rows if row.cells[j] in values]
            right = [row for row in rows if row.cells[j] not in values]
            if min(len(left), len(right)) < fewest_rows:
                continue
            most = 2 ** (depth - 1)
            for n_left in range(min(max(n_leaves - most, 1), most), min(n_leaves - 1, most) + 1):
                sides = (left, n_left), (right, n_leaves - n_left)
                loss = sum(
                    least_loss(side, numeric, regression, depth - 1, n, fewest_rows)
                    for side, n in sides
                )
                least = min(least, loss)
    return least
