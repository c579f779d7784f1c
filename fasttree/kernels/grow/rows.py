"""Lists the rows of a root, and sums up the stats of any rows."""

import numpy as np

from fasttree.arrays import (
    CODE_TYPES,
    MEAN,
    SQUARES,
    WEIGHT,
    Codes,
    Floats,
    Ints,
    Stats,
)
from fasttree.kernels.core.records import (
    LOW,
    NodeSamples,
)
from fasttree.kernels.core.stats import TINY, add_target, settle_mean
from fasttree.kernels.histogram.nodes import (
    fraction_of,
)
from fasttree.kernels.runtime.decorators import inline, kernel
from fasttree.kernels.runtime.intrinsics import at

_FEW_CLASSES = 8


@kernel(labels=CODE_TYPES)
def pack_rows(labels: Codes, weights: Floats, first_row: int, packed_rows: Ints) -> None:
    """Fills `packed_rows` with label << 32 | row, for the rows from `first_row` on with weight."""
    if len(weights) == 0:
        for i in range(len(packed_rows)):
            packed_rows[i] = np.int64(labels[at(first_row + i)]) << 32 | first_row + i
        return
    n, row = 0, first_row
    while n < len(packed_rows):
        packed_rows[at(n)] = np.int64(labels[at(row)]) << 32 | row
        n, row = n + (1 if weights[at(row)] > 0.0 else 0), row + 1


@kernel()
def summarise(samples: NodeSamples, weights: Floats, targets: Floats, stats: Stats) -> None:
    """Writes the rows' stats over zeros. `weights` and `targets` are as in BinnedData."""
    packed_rows, n_rows = samples.packed_rows, float(len(samples.packed_rows))
    is_plain = len(weights) == 0 and len(samples.fractions) == 0
    if is_plain and len(targets) and len(packed_rows):
        _summarise_targets(packed_rows, targets, stats)
    elif is_plain and len(targets) == 0 and len(stats) <= _FEW_CLASSES + 1:
        stats[0] = n_rows
        for k in range(1, len(stats) - 1):  # A vectorised pass for each class beats counting.
            n_in_class = 0
            for i in range(len(packed_rows)):
                n_in_class += packed_rows[i] >> 32 == k
            stats[0], stats[k] = stats[0] - n_in_class, n_in_class
    else:
        n_rows = _summarise_any(samples, weights, targets, stats)
    stats[len(stats) - 1] = n_rows


@inline
def _summarise_targets(packed_rows: Ints, targets: Floats, stats: Stats) -> None:
    """Does what `add_target` does for rows of weight 1, with the sums kept in registers."""
    mean, total, squares = targets[packed_rows[0] & LOW], 0.0, 0.0
    for packed_row in packed_rows:
        total += targets[packed_row & LOW] - mean
    mean += total / len(packed_rows)
    for packed_row in packed_rows:
        squares += (targets[packed_row & LOW] - mean) * (targets[packed_row & LOW] - mean)
    stats[WEIGHT], stats[MEAN], stats[SQUARES] = len(packed_rows), mean, squares


@inline
def _summarise_any(samples: NodeSamples, weights: Floats, targets: Floats, stats: Stats) -> float:
    """Returns the number of rows."""
    packed_rows, n_rows = samples.packed_rows, 0.0
    for second_pass in range(2 if len(targets) else 1):
        if second_pass:
            settle_mean(stats)
        n_rows = 0.0
        for i in range(len(packed_rows)):
            row, weight = packed_rows[i] & LOW, fraction_of(samples, i)
            n_rows += weight
            weight = max(weight * weights[row], TINY) if len(weights) else weight
            if len(targets):
                add_target(stats, targets[row], weight, second_pass == 1)
            else:
                stats[at(packed_rows[i] >> 32)] += weight
    return n_rows
