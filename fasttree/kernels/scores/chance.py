"""How much purer than the table a branch looks by chance. scores/chance.py has the reasoning."""

import math

from fasttree.arrays import Floats, Floats2D
from fasttree.kernels.runtime.decorators import helper, inline, kernel

_EXACT_BELOW, _TERMS = 30, 90  # Below this expected count, up to so many exact terms are summed.
N_STEPS = 260  # A distribution is summed in so many steps.
_NEGLIGIBLE = 1e-18
_SIZE, _EXCESS = range(2)


@kernel()
def entropy_shortfalls(
    n_rows: Floats, class_sizes: Floats, remembered: Floats2D, shortfalls: Floats
) -> None:
    """Writes the shortfall of branches of these sizes, interpolating between whole numbers.

    `class_sizes` are sorted and above 0. `remembered` starts as zeros, and keeps results by size.
    """
    n = 0.0
    for size in class_sizes:
        n += size
    for i in range(len(n_rows)):
        rows = max(min(n_rows[i], n), 1.0)
        low, high = math.floor(rows + 1e-9), math.ceil(rows - 1e-9)
        below = _excess_of_all(low, class_sizes, n, remembered)
        above = _excess_of_all(high, class_sizes, n, remembered)
        shortfalls[i] = (below + (above - below) * (rows - low)) / rows


@helper
def _excess_of_all(drawn: int, class_sizes: Floats, n: float, remembered: Floats2D) -> float:
    entry = remembered[drawn % len(remembered)]
    if entry[_SIZE] != drawn:
        total = excess = 0.0
        for k in range(len(class_sizes)):
            if k == 0 or class_sizes[k] != class_sizes[k - 1]:
                excess = _expected_excess(float(drawn), class_sizes[k], n)
            total += excess
        entry[_SIZE], entry[_EXCESS] = drawn, total
    return float(entry[_EXCESS])


@inline
def _expected_excess(drawn: float, size: float, n: float) -> float:
    """Returns the mean of k log(k / its mean), for the k drawn rows that are in a class."""
    share = size / n
    mean = drawn * share
    if mean >= _EXACT_BELOW:
        variance = mean * (1 - share) * (n - drawn) / max(n - 1, 1.0)
        skew = variance * (1 - 2 * share) * (n - 2 * drawn) / max(n - 2, 1.0)
        return variance / (2 * mean) - skew / (6 * mean**2) + variance**2 / (4 * mean**3)
    k, odds, all_odds, total = max(drawn + size - n, 0.0), 1.0, 0.0, 0.0
    for _ in range(_TERMS):
        all_odds, total = all_odds + odds, total + odds * k * math.log(max(k, 1.0) / mean)
        odds *= max(drawn - k, 0.0) * max(size - k, 0.0) / ((k + 1) * (n - drawn - size + k + 1))
        if odds <= _NEGLIGIBLE * all_odds:
            break
        k += 1
    return total / all_odds


@kernel()
def best_over_mean(n_draws: Floats, freedom: float, buffer: Floats2D, ratios: Floats) -> None:
    """Writes the expected largest of so many chi-squared draws, divided by their mean."""
    centre, squares, below, total, mean = math.sqrt(freedom), buffer[0], buffer[1], 0.0, 0.0
    low = max(centre - 6, 0.0)
    for step in range(N_STEPS):
        root = low + (centre + 7 - low) * (step + 0.5) / N_STEPS
        density = math.exp((freedom - 1) * math.log(root / centre) - (root * root - freedom) / 2)
        total, mean = total + density, mean + density * root * root
        squares[step], below[step] = root * root, total
    for step in range(N_STEPS):
        below[step] = math.log(below[step] / total)
    for i in range(len(n_draws)):
        if i and n_draws[i] == n_draws[i - 1]:
            ratios[i] = ratios[i - 1]
            continue
        best = passed = 0.0
        for step in range(N_STEPS):
            all_below = math.exp(n_draws[i] * below[step])
            best, passed = best + (all_below - passed) * squares[step], all_below
        ratios[i] = best * total / mean
