"""Passes down and up a frozen tree, which the self-tuning tree uses to score its candidates."""

from fasttree.arrays import Floats, Floats2D, Ints
from fasttree.kernels.runtime.decorators import kernel


@kernel()
def shrink(
    parents: Ints, n_rows: Floats, raw: Floats2D, strength: float, estimates: Floats2D
) -> None:
    """Writes the estimates of hierarchical shrinkage (Agarwal and others, 2022): a split of n rows
    moves them by n / (n + strength) of what it moves the `raw` class shares or mean.
    """
    for k in range(raw.shape[1]):
        estimates[0, k] = raw[0, k]
    for node in range(1, len(parents)):
        parent = parents[node]
        trust = n_rows[parent] / (n_rows[parent] + strength)
        for k in range(raw.shape[1]):
            estimates[node, k] = estimates[parent, k] + trust * (raw[node, k] - raw[parent, k])


@kernel()
def sum_upwards(parents: Ints, totals: Floats2D) -> None:
    """Adds each node's row to its parent's, from the leaves up."""
    for node in range(len(parents) - 1, 0, -1):
        for k in range(totals.shape[1]):
            totals[parents[node], k] += totals[node, k]
