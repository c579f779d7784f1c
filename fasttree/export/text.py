"""The tree as indented text."""

import math

from fasttree.export.conditions import Condition, IsMissing, Reader, Subset, Threshold
from fasttree.export.display import counted, show
from fasttree.kernels.records import SQUARES
from fasttree.tree.tree import Tree

_EMPTY_BRANCHES_SHOWN = 3  # more than this share one line
_CLASSES_SHOWN = 3


def to_text(tree: Tree, max_depth: int | None = None) -> str:
    reader, lines = Reader(tree), []
    # The text before a node's test, the text before its children, the node, and its depth.
    waiting: list[tuple[str, str, str, int | None, int]] = [("", "", show(tree.target), 0, 0)]
    while waiting:
        stem, indent, test, node, depth = waiting.pop()
        if node is None:
            lines.append(stem + test)
            continue
        condition = reader.condition(node)
        if condition is None:
            lines.append(f"{stem}{test}: {_answer(reader, node)}  {_facts(reader, node)}")
        elif max_depth is not None and depth >= max_depth:
            lines.append(f"{stem}{test}  {_facts(reader, node)} ... splits further")
        else:
            lines.append(f"{stem}{test}  {_facts(reader, node)}")
            branches = _branches(condition, _answer(reader, node))
            for place, (test, child) in enumerate(reversed(branches)):
                fork, rail = ("├─ ", "│  ") if place else ("└─ ", "   ")
                waiting.append((indent + fork, indent + rail, test, child, depth + 1))
    return "\n".join(lines)


def _answer(reader: Reader, node: int) -> str:
    """A mean shows the digits that matter beside the spread of the whole target."""
    if not reader.tree.is_regression:
        return show(reader.label(node))
    mean, spread = reader.label(node), _spread(reader.tree, 0)
    digits = 4 + max(math.floor(math.log10(abs(mean) / spread)) + 1, 0) if mean and spread else 15
    return show(float(f"{mean:.{min(digits, 15)}g}"))


def _spread(tree: Tree, node: int) -> float:
    return math.sqrt(tree.stats[node, SQUARES] / tree.node_weights[node])


def _facts(reader: Reader, node: int) -> str:
    rows = counted(reader.tree.node_rows[node], "row")
    if reader.tree.is_regression:
        spread = float(f"{_spread(reader.tree, node):.3g}")
        return f"({rows}: mean {_answer(reader, node)}, sd {show(spread)})"
    shares = reader.tree.class_shares[node].tolist()
    present = [k for k in reader.tree.preference.tolist() if shares[k] > 0]
    present.sort(key=lambda k: -round(shares[k], 10))
    parts = [f"{show(reader.classes[k])} {_percent(shares[k])}" for k in present[:_CLASSES_SHOWN]]
    parts += ["..."] * (len(present) > _CLASSES_SHOWN)
    return f"({rows}: {', '.join(parts)})"


def _percent(share: float) -> str:
    """Only a pure node shows 100%."""
    return "<1%" if share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{round(share, 10):.0%}"


def _branches(condition: Condition, own_label: str) -> list[tuple[str, int | None]]:
    """Each branch's test and child. An empty branch has no child, and its whole line."""
    name = show(condition.column)
    if isinstance(condition, Threshold):
        return [
            (
                f"{name} {sign} {show(condition.threshold)}"
                + " or missing" * (side == condition.missing),
                child,
            )
            for side, (sign, child) in enumerate(zip(("<=", ">"), condition.children, strict=True))
        ]
    if isinstance(condition, IsMissing):
        return list(
            zip((f"{name} is known", f"{name} is missing"), condition.children, strict=True)
        )
    if isinstance(condition, Subset):
        shown = [
            repr(text) if set(text) & set(",{}") else text for text in map(show, condition.levels)
        ]
        listed = "{" + ", ".join(shown) + "}"
        return [
            (f"{name} in {listed}", condition.inside),
            (f"{name} not in {listed} or missing", condition.outside),
        ]

    levels, child_of = condition.levels, condition.child_of
    each_empty = len(levels) - len(child_of) <= _EMPTY_BRANCHES_SHOWN
    empty = f": {own_label}  (no rows)"
    branches = [
        (f"{name} = {show(levels[level])}" + empty * (level not in child_of), child_of.get(level))
        for level in (range(len(levels)) if each_empty else child_of)
    ]
    return branches if each_empty else [*branches, (f"{name} is any other value{empty}", None)]
