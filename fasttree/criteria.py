"""The criteria that a tree can be grown by, as the rest of the package sees them.

A new criterion needs an entry here, its formulas in kernels/core/criteria.py, and a mention in
grow/algorithms.py for each algorithm that offers it.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from fasttree.arrays import Floats

# ERRORS is the weight outside the heaviest class. Trees are searched and pruned by it, not grown.
GINI, ENTROPY, SQUARED_ERROR, ERRORS = range(4)
_MOST_LOGS = 2**18  # Beyond so many, computing x log x beats looking it up.


@dataclass(frozen=True)
class Criterion:
    code: int  # Kernels know the criterion by this number.
    is_regression: bool
    impurity_name: str
    name_after_split: str
    cost_per_unit: float = 1.0  # Kernels measure entropy in nats, and users in bits.
    looks_up_logs: bool = False  # Its kernels want a table of x log x.


CRITERIA = {
    "entropy": Criterion(ENTROPY, False, "entropy", "conditional_entropy", math.log(2), True),
    "gini": Criterion(GINI, False, "Gini", "gini_index"),
    "squared_error": Criterion(SQUARED_ERROR, True, "variance", "conditional_variance"),
}


def is_regression(criterion: str) -> bool:
    """Tells the task from a criterion's name. A name such as "auto" counts as classification."""
    return criterion in CRITERIA and CRITERIA[criterion].is_regression


def default_criterion(regression: bool) -> str:
    """Returns the criterion by which columns are ranked unless the user names one."""
    return "squared_error" if regression else "entropy"


def x_log_x(highest: int) -> Floats:
    """Returns a lookup table of x log x, for the whole numbers up to `highest`."""
    n = min(highest + 1, _MOST_LOGS)
    return _x_log_x_below(1 << (n - 1).bit_length())[:n]


@cache
def _x_log_x_below(n: int) -> Floats:
    x = np.arange(n, dtype=np.float64)
    return x * np.log(np.maximum(x, 1.0))
