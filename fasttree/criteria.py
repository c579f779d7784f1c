"""The criteria that a tree can be grown by, as the rest of the package sees them.

A new criterion needs an entry here, its formulas in kernels/core/criteria.py, and a mention in
grow/algorithms.py for each algorithm that offers it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fasttree.arrays import SQUARES, Floats, Stats

GINI, ENTROPY, SQUARED_ERROR = range(3)


@dataclass(frozen=True)
class Criterion:
    code: int  # Kernels know the criterion by this number.
    is_regression: bool
    risks: Callable[[Stats], Floats]  # It gives each node's impurity times its weight.
    impurity_name: str
    name_after_split: str
    cost_per_unit: float = 1.0  # Kernels measure entropy in nats, and users in bits.
    looks_up_logs: bool = False  # Its kernels want a table of x log x.


def _gini(stats: Stats) -> Floats:
    classes = stats[:, :-1]
    return (classes * (1 - classes / classes.sum(axis=1, keepdims=True))).sum(axis=1)


def _entropy(stats: Stats) -> Floats:
    classes = stats[:, :-1]
    shares = classes / classes.sum(axis=1, keepdims=True)
    return (classes * -np.log2(shares, out=np.zeros_like(shares), where=shares > 0)).sum(axis=1)


def _squared_error(stats: Stats) -> Floats:
    return stats[:, SQUARES].copy()


CRITERIA = {
    "entropy": Criterion(
        ENTROPY, False, _entropy, "entropy", "conditional_entropy", math.log(2), True
    ),
    "gini": Criterion(GINI, False, _gini, "Gini", "gini_index"),
    "squared_error": Criterion(
        SQUARED_ERROR, True, _squared_error, "variance", "conditional_variance"
    ),
}


def is_regression(criterion: str) -> bool:
    """Tells the task from a criterion's name. A name such as "auto" counts as classification."""
    return criterion in CRITERIA and CRITERIA[criterion].is_regression


def default_criterion(regression: bool) -> str:
    """Returns the criterion by which columns are ranked unless the user names one."""
    return "squared_error" if regression else "entropy"
