"""C4.5 as J48 grows and prunes it, by recursion over lists of rows."""

import math
from statistics import NormalDist

from tests.reference.scores import (
    TIE,
    class_weights,
    cuts,
    decrease,
    entropy,
    entropy_of,
    first_best,
    group,
    known_and_missing,
    weight,
)
from tests.reference.trees import Node, Split, n_rows, share_out

EPSILON = 1e-6


def errors(node):
    return sum(node.weights.values()) - max(node.weights.values())


def fit(rows, numeric, min_weight=2, confidence=0.25, prune=True, raising=True):
    tree = collapse(grow(rows, rows, numeric, min_weight))
    return pruned(tree, rows, confidence, raising) if prune else tree


def score(rows, table, j, numeric, min_weight):
    """A column's split, gain and gain ratio, or None if it is not valid."""
    known, gaps = known_and_missing(rows, j)
    share = weight(known) / weight(rows)
    if numeric:
        least = 0.1 * weight(known) / len(class_weights(table))
        least = min_weight if least < min_weight + EPSILON else min(least, 25)
        legal = [cut for cut in cuts(known, j) if min(map(weight, cut[2:])) > least - EPSILON]
        if len(known) < 2 * least - EPSILON or not legal:
            return None
        below, above, *branches = first_best(legal, lambda cut: decrease(cut[2:], entropy), TIE)
        gain = share * decrease(branches, entropy) - math.log2(len(legal)) / weight(rows)
        if gain < EPSILON:
            return None
        value = max(
            row.cells[j]
            for row in known_and_missing(table, j)[0]
            if row.cells[j] <= (below + above) / 2
        )
        split = Split(j, branches, (value, value))
    else:
        split = by_level(known, j)
        if sum(weight(branch) > min_weight - EPSILON for branch in split.branches) < 2:
            return None
        gain = share * decrease(split.branches, entropy)
        gain *= share * gain * weight(rows) >= EPSILON
    return (
        split,
        gain,
        gain / entropy_of([weight(branch) for branch in [*split.branches, gaps] if branch]),
    )


def by_level(known, j):
    groups = dict(sorted(group(known, lambda row: row.cells[j]).items()))
    return Split(
        j, list(groups.values()), None, {level: branch for branch, level in enumerate(groups)}
    )


def grow(rows, table, numeric, min_weight):
    node = Node(class_weights(rows), n_rows(rows))
    if weight(rows) < 2 * min_weight - EPSILON or errors(node) < EPSILON:
        return node
    columns = range(len(numeric))
    scored = {j: found for j in columns if (found := score(rows, table, j, numeric[j], min_weight))}
    n_levels = [len({row.cells[j] for row in table} - {None}) for j in columns]
    few_valued = [j for j in columns if numeric[j] or n_levels[j] < 0.3 * len(table) - EPSILON]
    averaged = [scored[j][1] for j in few_valued or columns if j in scored]
    held = 0
    for split, gain, ratio in scored.values():
        if averaged and gain >= sum(averaged) / len(averaged) - 0.001 and ratio > held + EPSILON:
            node.split, held = split, ratio
    if node.split:
        node.children = [
            grow(own, table, numeric, min_weight) for own in share_out(node.split, rows)
        ]
    return node


def leaves(node):
    return [leaf for child in node.children for leaf in leaves(child)] if node.split else [node]


def collapse(node):
    if sum(map(errors, leaves(node))) >= errors(node) - 0.001:
        return Node(node.weights, node.n_rows)
    return Node(node.weights, node.n_rows, node.split, list(map(collapse, node.children)))


def extra_errors(n, e, confidence):
    if e < 1:
        base = n * (1 - confidence ** (1 / n))
        return base + e * (extra_errors(n, 1, confidence) - base)
    if e + 0.5 >= n:
        return max(n - e, 0)
    z, f = NormalDist().inv_cdf(1 - confidence), (e + 0.5) / n
    return (
        n
        * (f + z * z / (2 * n) + z * math.sqrt(f / n - f * f / n + z * z / (4 * n * n)))
        / (1 + z * z / n)
        - e
    )


def estimate(node, confidence):
    sizes = [(sum(leaf.weights.values()), errors(leaf)) for leaf in leaves(node)]
    return sum(e + extra_errors(n, e, confidence) for n, e in sizes if n >= EPSILON)


def divide(node, rows):
    """The node's test on these rows, and the child (None for a new one) of each branch."""
    split = node.split
    known, _ = known_and_missing(rows, split.column)
    if split.cut:
        sides = group(known, lambda row: row.cells[split.column] > split.cut[0])
        return split._replace(branches=[sides[False], sides[True]]), node.children
    new = by_level(known, split.column)
    children = {level: node.children[branch] for level, branch in split.branch_of.items()}
    return new, [children.get(level) for level in new.branch_of]


def refilled(node, rows):
    """The same tests, with the counts of these rows."""
    if node is None or node.split is None:
        return Node(class_weights(rows), n_rows(rows))
    split, children = divide(node, rows)
    return Node(
        class_weights(rows),
        n_rows(rows),
        split,
        list(map(refilled, children, share_out(split, rows))),
    )


def pruned(node, rows, confidence, raising):
    if node.split is None:
        return node
    parts = zip(node.children, share_out(node.split, rows), strict=True)
    node.children = [pruned(child, own, confidence, raising) for child, own in parts]
    leaf = Node(node.weights, node.n_rows)
    largest = first_best(node.children[::-1], lambda child: sum(child.weights.values()), EPSILON)
    raised = refilled(largest, rows)
    as_leaf, as_tree = estimate(leaf, confidence), estimate(node, confidence)
    as_raised = estimate(raised, confidence) if raising else math.inf
    if as_leaf < min(as_tree, as_raised) + 0.1 + EPSILON:
        return leaf
    return (
        pruned(raised, rows, confidence, raising) if as_raised < as_tree + 0.1 + EPSILON else node
    )
