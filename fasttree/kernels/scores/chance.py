"""How much purer than the table a branch looks by chance. scores/chance.py has the reasoning."""

import math

from fasttree.arrays import Floats, Floats2D
from fasttree.kernels.runtime.decorators import helper, inline, kernel
from fasttree.kernels.runtime.intrinsics import at

_EXACT_BELOW, _TERMS = 30, 90  # Below this expected count, up to so many exact terms are summed.
N_STEPS = 260  # A distribution is summed in so many steps.
_NODES_PER_NAT = 32
_NEGLIGIBLE = 1e-18
_SIZE, _EXCESS, _FILLED = range(3)
N_REMEMBERED_FIELDS = 3


@kernel()
def entropy_shortfalls(
    n_rows: Floats, class_sizes: Floats, remembered: Floats2D, shortfalls: Floats
) -> None:
    for i in range(len(n_rows)):
        shortfalls[i] = by_chance(n_rows[i], class_sizes, remembered)[0]


@inline
def by_chance(n_rows: float, class_sizes: Floats, remembered: Floats2D) -> tuple[float, float]:
    """Returns a branch's shortfall, and how many classes it is expected to have.

    Between whole numbers of rows, both are interpolated. `class_sizes` are sorted and above 0.
    `remembered` starts as zeros, has a power of two of rows, and keeps results by size.
    """
    rows = max(n_rows, 1.0)
    low = math.floor(rows + 1e-9)
    excess, n_filled = _of_all_classes(low, class_sizes, remembered)
    if rows - low > 1e-9:
        above, n_above = _of_all_classes(low + 1, class_sizes, remembered)
        excess += (above - excess) * (rows - low)
        n_filled += (n_above - n_filled) * (rows - low)
    return excess / rows, n_filled


@inline
def _of_all_classes(drawn: int, class_sizes: Floats, remembered: Floats2D) -> tuple[float, float]:
    place = at(drawn & len(remembered) - 1)
    if remembered[place, _SIZE] != drawn:
        _sum_classes(drawn, class_sizes, remembered[place])
    return remembered[place, _EXCESS], remembered[place, _FILLED]


@helper
def _sum_classes(drawn: int, class_sizes: Floats, entry: Floats) -> None:
    n = excess = filled = entry[_EXCESS] = entry[_FILLED] = 0.0
    for size in class_sizes:
        n += size
    for k in range(len(class_sizes)):
        if k == 0 or class_sizes[k] != class_sizes[k - 1]:
            excess, filled = _of_class(min(float(drawn), n), class_sizes[k], n)
        entry[_EXCESS] += excess
        entry[_FILLED] += filled
    entry[_SIZE] = drawn


@inline
def _of_class(drawn: float, size: float, n: float) -> tuple[float, float]:
    """For the k drawn rows in a class, returns the mean of k log(k / its mean), and of k > 0."""
    share = size / n
    mean = drawn * share
    if mean >= _EXACT_BELOW:
        variance = mean * (1 - share) * (n - drawn) / max(n - 1, 1.0)
        skew = variance * (1 - 2 * share) * (n - 2 * drawn) / max(n - 2, 1.0)
        return variance / (2 * mean) - skew / (6 * mean**2) + variance**2 / (4 * mean**3), 1.0
    k, odds, all_odds, total = max(drawn + size - n, 0.0), 1.0, 0.0, 0.0
    odds_of_none = 1.0 if k == 0.0 else 0.0
    for _ in range(_TERMS):
        all_odds, total = all_odds + odds, total + odds * k * math.log(max(k, 1.0) / mean)
        odds *= max(drawn - k, 0.0) * max(size - k, 0.0) / ((k + 1) * (n - drawn - size + k + 1))
        if odds <= _NEGLIGIBLE * all_odds:
            break
        k += 1
    return total / all_odds, 1.0 - odds_of_none / all_odds


@kernel()
def best_over_mean(n_draws: Floats, freedom: float, buffer: Floats2D, ratios: Floats) -> None:
    """Writes the expected largest of so many chi-squared draws, divided by their mean.

    It is interpolated between nodes, which sorted `n_draws` share.
    """
    centre, squares, below, total, mean = math.sqrt(freedom), buffer[0], buffer[1], 0.0, 0.0
    low = max(centre - 6, 0.0)
    for step in range(N_STEPS):
        root = low + (centre + 7 - low) * (step + 0.5) / N_STEPS
        density = math.exp((freedom - 1) * math.log(root / centre) - (root * root - freedom) / 2)
        total, mean = total + density, mean + density * root * root
        squares[step], below[step] = root * root, total
    for step in range(N_STEPS):
        below[step] = math.log(below[step] / total)
    node, lower, upper = -2, 0.0, 0.0
    for i in range(len(n_draws)):
        place = _NODES_PER_NAT * math.log(n_draws[i])
        if int(place) != node:
            node = int(place)
            lower, upper = _best_of(node, squares, below), _best_of(node + 1, squares, below)
        ratios[i] = (lower + (upper - lower) * (place - node)) * total / mean


@helper
def _best_of(node: int, squares: Floats, below: Floats) -> float:
    n_draws, best, passed = math.exp(node / _NODES_PER_NAT), 0.0, 0.0
    for step in range(N_STEPS):
        all_below = math.exp(n_draws * below[step])
        best, passed = best + (all_below - passed) * squares[step], all_below
    return best
