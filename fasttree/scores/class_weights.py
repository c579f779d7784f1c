"""Corrects a branch's gain by chance for weights that differ by class, as balancing weights do.

A shuffled branch draws its rows by the classes' shares of the *rows*, and only then are they
weighed. So a few heavy rows of a rare class make it look far purer than its weight suggests.
"""

import numpy as np

from fasttree.arrays import AnyArray, Floats

_STEP = 0.4  # An integral over t is summed in such steps of log t.
_SIZES_PER_NAT = 16


def extra_shortfalls(sizes: Floats, shares: Floats, factors: Floats) -> Floats:
    """Returns by how much the shortfall of branches of these sizes exceeds that without weights.

    A class has such a share of the rows, and each row such a factor of the mean weight.
    """
    nodes = np.exp(np.arange(int(_SIZES_PER_NAT * np.log(sizes.max())) + 2) / _SIZES_PER_NAT)
    distinct, place = np.unique(shares, return_inverse=True)
    extra = -_excess(nodes, shares, factors)
    for share, surplus in zip(distinct, np.bincount(place, factors - 1), strict=True):
        extra += surplus * _excess(nodes, np.array([share, 1 - share]), np.array([1.0, 0.0]))
    return np.interp(np.log(sizes), np.log(nodes), extra) / sizes


def _excess(n_rows: Floats, shares: Floats, weights: Floats) -> AnyArray:
    """Returns the mean of w log(w / its mean), where w sums the weights of so many random rows.

    It uses that log w is the integral of (exp(-t) - exp(-t w)) / t.
    """
    mean = float(shares @ weights)
    lowest = -np.log(n_rows[-1] * weights.max()) - 20
    t = np.exp(np.arange(lowest, 20 - np.log(mean), _STEP))
    lost = -np.expm1(-t[:, None] * weights)
    of_this_row = mean - lost @ (shares * weights)
    of_others = np.exp((n_rows[:, None] - 1) * np.log1p(-np.minimum(lost @ shares, 1 - 1e-15)))
    of_mean = mean * np.exp(-n_rows[:, None] * mean * t)
    return n_rows * _STEP * (of_mean - of_this_row * of_others).sum(axis=1)
