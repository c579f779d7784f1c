"""Writes a tree as indented text."""

from fasttree.display.values import Depth, counted, show
from fasttree.export.conditions import Reader
from fasttree.export.outline import EMPTY, MORE, TRUNCATED, Entry, outline
from fasttree.export.wording import answer_in_words, shares_in_words, spread_in_words, spread_of
from fasttree.tree.fitted import FittedTree

_MOST_NODES = 200


def to_text(tree: FittedTree, max_depth: Depth, numbers: bool) -> str:
    reader = Reader(tree)
    shown = outline(reader, max_depth, _MOST_NODES)
    lines: list[str] = []
    rails: list[str] = []
    for entry in shown.entries:
        del rails[max(entry.depth - 1, 0) :]
        stem, test = "", show(tree.target)
        if entry.depth:
            stem = "".join(rails) + ("└─ " if entry.is_last else "├─ ")
            test = f"{entry.column} {entry.test}"
            rails.append("   " if entry.is_last else "│  ")
        number = f"[{entry.node}] " * (numbers and entry.kind not in (EMPTY, MORE))
        lines.append(stem + number + test + _ending(reader, entry))
    return "\n".join(lines + shown.notes)


def _ending(reader: Reader, entry: Entry) -> str:
    if entry.kind == MORE:
        return ""
    tree, node, answer = reader.tree, entry.node, answer_in_words(reader, entry.node)
    if entry.kind == EMPTY:
        return f": {answer}  (no rows)"
    if tree.is_regression:
        facts = f"mean {answer}, {spread_in_words(spread_of(tree, node))}"
    else:
        facts = shares_in_words(reader, tree.class_shares[node].tolist())
    facts = f"  ({counted(tree.node_rows[node], 'row')}: {facts})"
    if entry.kind == TRUNCATED:
        return f"{facts} ... splits further"
    return facts if tree.nodes["n_children"][node] else f": {answer}{facts}"
