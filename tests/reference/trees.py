"""ID3 and CART by trying every split."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from tests.reference.scores import (
    IMPURITIES,
    TIE,
    class_weights,
    cuts,
    decrease,
    entropy_of,
    first_best,
    group,
    known_and_missing,
    weight,
)


class Options(NamedTuple):
    algorithm: str
    criterion: str
    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_impurity_decrease: float = 0.0
    min_weight_fraction_leaf: float = 0.0
    max_leaf_nodes: int | None = None


class Split(NamedTuple):
    column: int
    branches: list  # of lists of rows
    cut: tuple | None = None  # the values on either side; the upper is None for "is missing"
    branch_of: dict | None = None  # by level
    missing: int | None = None  # the branch that takes gaps; None if all share them


@dataclass
class Node:
    weights: dict
    n_rows: float
    split: Split | None = None
    children: list = field(default_factory=list)


def n_rows(rows):
    return math.fsum(row.fraction for row in rows)


def id3_splits(rows, j, numeric):
    known, _ = known_and_missing(rows, j)
    if numeric:
        return [
            Split(j, [left, right], (below, above)) for below, above, left, right in cuts(known, j)
        ]
    groups = group(known, lambda row: row.cells[j])
    levels = sorted(groups)
    branch_of = {level: branch for branch, level in enumerate(levels)}
    return (
        [Split(j, [groups[level] for level in levels], None, branch_of)] if len(levels) > 1 else []
    )


def cart_splits(rows, j, numeric):
    """In the order that wins ties."""
    known, gaps = known_and_missing(rows, j)

    def heavier(left, right):
        return 0 if weight(left) > weight(right) * (1 + 1e-10) else 1

    if numeric:
        for below, above, left, right in cuts(known, j):
            yield Split(
                j, [left, right + gaps], (below, above), None, 1 if gaps else heavier(left, right)
            )
            if gaps:
                yield Split(j, [left + gaps, right], (below, above), None, 0)
        if known and gaps:
            yield Split(j, [known, gaps], (max(row.cells[j] for row in known), None), None, 1)
        return
    values = sorted({row.cells[j] for row in known}) + [None] * bool(gaps)
    for subset in range(1, 2 ** len(values) - 1, 2):
        side = {value: 0 if subset >> place & 1 else 1 for place, value in enumerate(values)}
        left, right = ([row for row in rows if side[row.cells[j]] == s] for s in (0, 1))
        missing = side.pop(None) if gaps else heavier(left, right)
        yield Split(j, [left, right], None, side, missing)


def grow(rows, numeric, options, depth=0, total_weight=None, are_whole=None):
    total_weight = total_weight or weight(rows)
    if are_whole is None:  # then the weights stand for repeated rows
        are_whole = options.algorithm == "id3" and all(row.weight % 1 == 0 for row in rows)
    node = Node(class_weights(rows), n_rows(rows))
    too_few = (weight(rows) if are_whole else node.n_rows) <= 1 + 1e-9 or (
        options.min_samples_split > 2 and node.n_rows < options.min_samples_split - 1e-9
    )
    if len(node.weights) == 1 or depth == options.max_depth or too_few:
        return node

    impurity = IMPURITIES[options.criterion]
    splits_of = id3_splits if options.algorithm == "id3" else cart_splits
    least = options.min_samples_leaf - 1e-9 if options.min_samples_leaf > 1 else 0
    splits = [
        split
        for j in range(len(numeric))
        for split in splits_of(rows, j, numeric[j])
        if min(map(n_rows, split.branches)) >= least
        and len(split.branches) <= (options.max_leaf_nodes or math.inf)
        and min(map(weight, split.branches)) >= options.min_weight_fraction_leaf * total_weight
    ]

    def gain(split):
        return decrease(split.branches, impurity) * sum(map(weight, split.branches)) / weight(rows)

    if not splits:
        return node
    tolerance = TIE * impurity(rows)
    best = first_best(splits, gain, tolerance)
    if options.criterion == "gain_ratio":

        def ratio(split):
            branches = [*split.branches, known_and_missing(rows, split.column)[1]]
            return gain(split) / entropy_of([weight(branch) for branch in branches if branch])

        own_best = [
            first_best(own, gain, tolerance) for own in group(splits, lambda s: s.column).values()
        ]
        average = sum(map(gain, own_best)) / len(own_best)
        best = first_best(
            [split for split in own_best if gain(split) >= average - tolerance], ratio, 1e-11
        )
    if (gain(best) + tolerance) * weight(rows) / total_weight < options.min_impurity_decrease:
        return node

    node.split = best
    node.children = [
        grow(own, numeric, options, depth + 1, total_weight, are_whole)
        for own in share_out(best, rows)
    ]
    return node


def share_out(split, rows):
    """Each branch's rows, with its share of those that have a gap."""
    shared = known_and_missing(rows, split.column)[1] if split.missing is None else []
    for branch in split.branches:
        share = weight(branch) / sum(map(weight, split.branches))
        yield branch + [
            r._replace(weight=r.weight * share, fraction=r.fraction * share) for r in shared
        ]


def threshold(cut):
    below, above = cut
    return math.inf if above is None else (below + above) / 2


def mean(node):
    return math.fsum(value * w for value, w in node.weights.items()) / sum(node.weights.values())


def predict(node, cells, classes):
    shares = predict_proba(node, cells, classes)
    return (
        first_best(classes, lambda label: shares[classes.index(label)], 1e-10)
        if classes
        else shares[0]
    )


def predict_proba(node, cells, classes):
    """For regression, where `classes` is None, a list of the one prediction."""
    total = sum(node.weights.values())
    own = [node.weights.get(label, 0.0) / total for label in classes or []] or [mean(node)]
    split = node.split
    if split is None:
        return own
    value = cells[split.column]
    if value is None and split.missing is None:
        blend = [0.0] * len(classes)
        for child in node.children:
            share = sum(child.weights.values()) / total
            below = predict_proba(child, cells, classes)
            blend = [b + share * p for b, p in zip(blend, below, strict=True)]
        return blend
    if value is None:
        branch = split.missing
    elif split.cut:
        branch = int(value > threshold(split.cut))
    else:
        branch = split.branch_of.get(value, split.missing)
    return own if branch is None else predict_proba(node.children[branch], cells, classes)
