"""Gets the largest child's histogram by subtracting those of its siblings from their parent's."""

from fasttree.arrays import HISTOGRAM_TYPES, Histograms, Ints
from fasttree.kernels.core.records import GrowingNodes, PendingNodes
from fasttree.kernels.runtime.arrays import copy_rows
from fasttree.kernels.runtime.decorators import kernel


@kernel()
def plan_histograms(
    splits: GrowingNodes, starts: Ints, children: PendingNodes, plan: PendingNodes
) -> int:
    """Lists the nodes whose histograms are to be made, and returns their number.

    `children` are the pending nodes that need one, and each is told its position in the plan. Where
    subtracting reads fewer rows, the plan also has their siblings. No rows may be shared.
    """
    n = stop = 0
    while stop < len(children):
        start, largest, n_needed = stop, stop, 0
        while stop < len(children) and children[stop]["parent"] == children[start]["parent"]:
            n_needed += children[stop]["n_rows"]
            largest = stop if children[stop]["n_rows"] > children[largest]["n_rows"] else largest
            stop += 1
        first, end = (
            int(splits[children[start]["parent"]]["first_child"]),
            children[start]["missing_group"],
        )
        n_others = starts[end] - starts[first] - children[largest]["n_rows"]
        if n_others < n_needed and end - first <= 2 * (stop - start):
            for i in range(start, stop):
                children[i]["histogram"] = n + children[i]["position"] - first
            for position in range(first, end):
                plan[n] = children[largest]
                plan[n]["position"], plan[n]["histogram"] = position, n
                plan[n]["is_subtracted"] = position == children[largest]["position"]
                n += 1
        else:
            for i in range(start, stop):
                children[i]["histogram"], children[i]["is_subtracted"] = n, False
                plan[n] = children[i]
                n += 1
    return n


@kernel(above=HISTOGRAM_TYPES, histograms=HISTOGRAM_TYPES)
def subtract_histograms(
    parents: PendingNodes,
    above: Histograms,
    splits: GrowingNodes,
    plan: PendingNodes,
    histograms: Histograms,
) -> None:
    """Writes the histograms that the plan leaves to subtraction. `above` has the parents'."""
    for i in range(len(plan)):
        if not plan[i]["is_subtracted"]:
            continue
        split, result = splits[plan[i]["parent"]], histograms[i]
        copy_rows(result, above[parents[plan[i]["parent"]]["histogram"]])
        first = i - (plan[i]["position"] - split["first_child"])
        for sibling in range(first, first + split["n_children"]):
            counted = histograms[sibling]
            for k in range(result.size if sibling != i else 0):
                result.flat[k] -= counted.flat[k]
