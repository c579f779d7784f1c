"""Passes up and down a frozen tree, for tuning it."""

from fasttree.arrays import Array
from fasttree.kernels.runtime.jit import kernel


@kernel(lambda call: call.own.size)
def shrink(parents: Array, rows: Array, own: Array, strength: float, estimates: Array) -> None:
    """Hierarchical shrinkage (Agarwal and others, 2022): a split of n rows moves the estimate by
    n / (n + strength) of what it moves the training rows' shares or mean.
    """
    for k in range(own.shape[1]):
        estimates[0, k] = own[0, k]
    for place in range(1, len(parents)):
        parent = parents[place]
        trust = rows[parent] / (rows[parent] + strength)
        for k in range(own.shape[1]):
            estimates[place, k] = estimates[parent, k] + trust * (own[place, k] - own[parent, k])


@kernel(lambda call: call.totals.size)
def sum_upwards(parents: Array, totals: Array) -> None:
    """Adds each node's row to its parent's, from the leaves up."""
    for place in range(len(parents) - 1, 0, -1):
        for k in range(totals.shape[1]):
            totals[parents[place], k] += totals[place, k]
