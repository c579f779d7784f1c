"""Adds rows to stats and reads them back. This depends on the task, and not on the criterion."""

from fasttree.arrays import MEAN, SQUARES, SUM, WEIGHT, Floats, Stats
from fasttree.kernels.runtime.decorators import helper, inline
from fasttree.kernels.runtime.intrinsics import at

TINY = 1e-300  # This is the least weight that a row can have.


@inline
def weight_of(stats: Stats) -> float:
    """Returns the total weight of the classes. It does not apply to a numeric target."""
    weight = 0.0
    for k in range(len(stats) - 1):
        weight += stats[k]
    return weight


@inline
def minor_weight(stats: Stats, majority: int) -> float:
    """Returns the weight of all classes but `majority`."""
    weight = 0.0
    for k in range(len(stats) - 1):
        weight += stats[k] if k != majority else 0.0
    return weight


@inline
def classes_in(stats: Stats) -> int:
    present = 0
    for k in range(len(stats) - 1):
        present += 1 if stats[k] > 0.0 else 0
    return present


@inline
def errors_in(stats: Stats) -> float:
    """Returns the weight outside the heaviest class."""
    heaviest = errors = 0.0
    for k in range(len(stats) - 1):
        errors += min(stats[k], heaviest)
        heaviest = max(stats[k], heaviest)
    return errors


@inline
def add_item(
    stats: Stats, is_regression: bool, label: int, weight: float, deviation: float
) -> None:
    """Adds a row or a lump to the stats. The caller adds the number of rows."""
    if is_regression:
        stats[WEIGHT] += weight
        stats[SUM] += weight * deviation
        stats[SQUARES] += weight * deviation * deviation
    else:
        stats[at(label)] += weight


@inline
def add_target(stats: Stats, target: float, weight: float, second_pass: bool) -> None:
    """Builds a node's own stats in two passes over its rows, with `settle_mean` between them.

    The first pass sums deviations from its first row, so equal targets have an exact mean.
    """
    if second_pass:
        stats[SQUARES] += weight * (target - stats[MEAN]) * (target - stats[MEAN])
        return
    if stats[WEIGHT] == 0.0:
        stats[MEAN] = target
    stats[WEIGHT] += weight
    stats[SQUARES] += weight * (target - stats[MEAN])


@inline
def settle_mean(stats: Stats) -> None:
    """Turns what the first pass of `add_target` summed into the mean."""
    stats[MEAN] += stats[SQUARES] / max(stats[WEIGHT], TINY)
    stats[SQUARES] = 0.0


@helper
def share_missing_rows(stats: Stats, shares: Floats) -> None:
    """Adds the last row of stats to the others in proportion to weight, and writes the shares."""
    n_branches, known = len(stats) - 1, 0.0
    for branch in range(n_branches):
        shares[branch] = weight_of(stats[branch])
        known += shares[branch]
    for branch in range(n_branches):
        shares[branch] /= known
        for k in range(stats.shape[1]):
            stats[branch, k] += shares[branch] * stats[n_branches, k]
