"""Converts a tree to nested dicts."""

from typing import Any

from fasttree.export.conditions import Condition, IsMissing, Reader, Subset, Threshold
from fasttree.tree.fitted import FittedTree

# A column with more levels lists only those that reached the node: the rest would dwarf the tree.
_LISTED_LEVELS = 256
_SIDES = ("<=", ">")


def to_dict(tree: FittedTree) -> Any:
    reader = Reader(tree)
    top: dict[Any, Any] = {}
    waiting: list[tuple[dict[Any, Any], Any, int]] = [(top, "root", 0)]
    while waiting:
        siblings, key, node = waiting.pop()
        condition = reader.condition(node)
        if condition is None:
            siblings[key] = reader.label(node)
            continue
        fields, child_of = _describe(condition, reader.label(node))
        children = dict.fromkeys(child_of, reader.label(node))  # Empty branches keep this label.
        siblings[key] = {"attribute": condition.column, **fields, "children": children}
        waiting += [(children, key, child) for key, child in child_of.items() if child is not None]
    return top["root"]


def _describe(condition: Condition, label: Any) -> tuple[dict[str, Any], dict[Any, int | None]]:
    """Returns a node's further fields, and its children by key, with None for an empty branch."""
    if isinstance(condition, Threshold):
        fields = {"threshold": condition.threshold}
        if condition.missing is not None:
            fields["missing"] = _SIDES[condition.missing]
        return fields, dict(zip(_SIDES, condition.children, strict=True))
    if isinstance(condition, IsMissing):
        return {}, dict(zip(("known", "missing"), condition.children, strict=True))
    if isinstance(condition, Subset):
        return {"subset": condition.levels}, {"in": condition.inside, "not in": condition.outside}
    levels, child_of = condition.levels, condition.child_of
    if len(levels) > _LISTED_LEVELS:
        return {"otherwise": label}, {levels[level]: child for level, child in child_of.items()}
    return {}, {value: child_of.get(level) for level, value in enumerate(levels)}
