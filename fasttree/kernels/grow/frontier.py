"""Tells which nodes cannot be among the first splits of a binary tree that grows best first.

Splits are taken in the order of their *priority*: the least gain on the path from the root. So once
enough are known, nothing of lower priority is needed. The *frontier* is a heap of the highest
priorities so far, with one for each split that the tree may have. It is empty if there is no limit.
"""

from fasttree.arrays import Floats, Stats, Stats2D
from fasttree.kernels.core.criteria import risk_of
from fasttree.kernels.runtime.decorators import helper, inline
from fasttree.kernels.tree.measures import fall_in_risk

_TIE = 1e-6  # It is well above the share by which `keep_best` takes gains for equal.


@inline
def priority_below(priority: float, criterion: int, stats: Stats, children: Stats2D) -> float:
    below = risk_of(criterion, children[0]) + risk_of(criterion, children[1])
    return min(priority, fall_in_risk(risk_of(criterion, stats), below))


@inline
def least_needed(frontier: Floats) -> float:
    return float(frontier[0] * (1 - _TIE))


@helper
def note_split(frontier: Floats, priority: float) -> None:
    """Replaces the lowest priority, which is at the top of the heap, if this one is higher."""
    if priority <= frontier[0]:
        return
    place = 0
    while 2 * place + 1 < len(frontier):
        child = 2 * place + 1
        child += child + 1 < len(frontier) and frontier[child + 1] < frontier[child]
        if priority <= frontier[child]:
            break
        frontier[place], place = frontier[child], child
    frontier[place] = priority
