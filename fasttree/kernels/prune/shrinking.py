"""Passes down and up a frozen tree or forest, in which a root has the parent -1."""

from fasttree.arrays import MEAN, Floats, Floats2D, Ints, Mask, Stats2D
from fasttree.kernels.core.stats import weight_of
from fasttree.kernels.runtime.decorators import inline, kernel

_PARENTS_PART = 3.0


@kernel()
def shrink(
    stats: Stats2D, parents: Ints, is_regression: bool, strength: float, estimates: Floats2D
) -> None:
    for node in range(len(parents)):
        above = estimates[max(parents[node], 0)]
        shrink_node(stats, node, parents[node], is_regression, strength, above, estimates[node])


@inline
def shrink_node(
    stats: Stats2D,
    node: int,
    parent: int,
    is_regression: bool,
    strength: float,
    above: Floats,
    estimates: Floats,
) -> None:
    """Writes a node's estimates, by a form of hierarchical shrinkage (Agarwal and others, 2022).

    The step from its parent's class shares or mean to its own is trusted less if it has few rows,
    and also if the parent has few, since the split was then more likely picked by chance. Trust
    falls along a path, so the estimates are an average of the shares or means on it.
    """
    own, parents = stats[node], stats[max(parent, 0)]
    doubt = 1.0 / own[len(own) - 1] + _PARENTS_PART / parents[len(parents) - 1]
    trust = 1.0 / (1.0 + strength * doubt)
    if is_regression:
        estimates[0] = above[0] + trust * (own[MEAN] - parents[MEAN]) if parent >= 0 else own[MEAN]
        return
    weight, parents_weight = weight_of(own), weight_of(parents)
    for k in range(len(estimates)):
        share = own[k] / weight
        estimates[k] = (
            above[k] + trust * (share - parents[k] / parents_weight) if parent >= 0 else share
        )


@kernel()
def sum_upwards(parents: Ints, totals: Floats) -> None:
    """Adds each node's total to its parent's, from the leaves up."""
    for node in range(len(parents) - 1, 0, -1):
        totals[parents[node]] += totals[node]


@kernel()
def find_highest(parents: Ints, is_marked: Mask, highest: Ints) -> None:
    """Writes the highest marked node on the path to each node, or else the node itself."""
    for node in range(len(parents)):
        above = highest[parents[node]] if parents[node] >= 0 else -1
        highest[node] = above if above >= 0 and is_marked[above] else node
