"""The textbook's formulas over lists of rows. None is a gap."""

import math
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

TIE = 1e-12


class Row(NamedTuple):
    cells: tuple
    label: object
    weight: float = 1.0
    fraction: float = 1.0  # below 1 once the row has been shared among branches


def weight(rows):
    return math.fsum(row.weight for row in rows)


def group(rows, key):
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return dict(groups)


def class_weights(rows):
    return {label: weight(own) for label, own in group(rows, lambda row: row.label).items()}


def entropy_of(weights):
    total = math.fsum(weights)
    return -math.fsum(w / total * math.log2(w / total) for w in weights)


def entropy(rows):
    return entropy_of(class_weights(rows).values())


def gini(rows):
    total = weight(rows)
    return math.fsum(w / total * (1 - w / total) for w in class_weights(rows).values())


def variance(rows):
    mean = math.fsum(row.weight * row.label for row in rows) / weight(rows)
    return math.fsum(row.weight * (row.label - mean) ** 2 for row in rows) / weight(rows)


IMPURITIES = {"entropy": entropy, "gain_ratio": entropy, "gini": gini, "squared_error": variance}


def decrease(branches, impurity):
    """The impurity of all the branches' rows, less the mean impurity of the branches."""
    rows = [row for branch in branches for row in branch]
    if not rows:
        return 0.0
    after = math.fsum(weight(branch) * impurity(branch) for branch in branches if branch)
    return impurity(rows) - after / weight(rows)


def known_and_missing(rows, j):
    known = [row for row in rows if row.cells[j] is not None]
    return known, [row for row in rows if row.cells[j] is None]


def cuts(known, j):
    """Each cut, lowest first, as (value below, value above, rows below, rows above)."""
    for below, above in pairwise(sorted({row.cells[j] for row in known})):
        left = [row for row in known if row.cells[j] <= below]
        yield below, above, left, [row for row in known if row.cells[j] > below]


def first_best(candidates, score, tolerance):
    scores = [score(candidate) for candidate in candidates]
    return next(c for c, s in zip(candidates, scores, strict=True) if s >= max(scores) - tolerance)


def scan_column(rows, j, numeric, missing, criterion):
    known, gaps = known_and_missing(rows, j)
    branches, cut = list(group(known, lambda row: row.cells[j]).values()), None

    def fall(branches, impurity):
        if missing == "scale":
            return decrease(branches, impurity) * weight(known) / weight(rows)
        return decrease([*branches, gaps], impurity)

    if numeric and len(branches) > 1:
        impurity = IMPURITIES[criterion]
        best = first_best(
            list(cuts(known, j)), lambda c: fall(c[2:], impurity), TIE * impurity(rows)
        )
        cut, branches = best[:2], best[2:]
    gain = fall(branches, entropy)
    split_info = entropy_of([weight(branch) for branch in [*branches, gaps] if branch])
    return {
        "cut": cut,
        "levels": len(branches),
        "missing": len(gaps),
        "conditional_entropy": entropy(rows) - gain,
        "gain": gain,
        "split_info": split_info,
        "gain_ratio": gain / split_info if split_info else 0.0,
        "gini_index": gini(rows) - fall(branches, gini),
    }
