"""Passes over a frozen tree that find something out about each node."""

from fasttree.arrays import Floats, Ints, Mask, Stats2D
from fasttree.kernels.core.criteria import risk_of
from fasttree.kernels.core.records import Nodes
from fasttree.kernels.runtime.decorators import inline, kernel
from fasttree.kernels.runtime.intrinsics import at

_ROUNDING = 1e-13


@kernel()
def find_parents(nodes: Nodes, parents: Ints) -> None:
    """Writes each node's parent, and leaves those of the roots as they are."""
    for i in range(len(nodes)):
        for child in range(
            nodes[i]["first_child"], nodes[i]["first_child"] + nodes[i]["n_children"]
        ):
            parents[at(child)] = i


@kernel()
def measure_risks(stats: Stats2D, criterion: int, risks: Floats) -> None:
    """Writes each node's impurity times its weight, with entropy in nats, or its ERRORS."""
    for i in range(len(stats)):
        risks[i] = risk_of(criterion, stats[i])


@kernel()
def measure_gains(nodes: Nodes, risks: Floats, gains: Floats) -> None:
    for i in range(len(nodes)):
        below = 0.0
        for child in range(
            nodes[i]["first_child"], nodes[i]["first_child"] + nodes[i]["n_children"]
        ):
            below += risks[at(child)]
        gains[i] = fall_in_risk(risks[i], below) if nodes[i]["n_children"] else 0.0


@inline
def fall_in_risk(risk: float, below: float) -> float:
    return risk - below if risk - below > _ROUNDING * risk else 0.0


@kernel()
def measure_depths(parents: Ints, depths: Ints) -> None:
    for node in range(len(parents)):
        depths[node] = depths[parents[node]] + 1 if parents[node] >= 0 else 0


@kernel()
def find_tested_levels(nodes: Nodes, n_categorical: int, is_tested: Mask) -> None:
    """Marks the columns whose levels some node tests. It stops once it has all that have any."""
    for node in nodes:
        if node["n_routes"] and not is_tested[node["column"]]:
            is_tested[node["column"]], n_categorical = True, n_categorical - 1
            if n_categorical == 0:
                return
