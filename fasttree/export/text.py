"""Writes a tree as indented text."""

from fasttree.display.values import Depth
from fasttree.export.conditions import Reader
from fasttree.export.figures import answer_in_words, facts_in_words
from fasttree.export.labels import Labels
from fasttree.export.outline import EMPTY, MORE, TRUNCATED, Entry, outline
from fasttree.tree.fitted import FittedTree

_MOST_NODES = 200


def to_text(tree: FittedTree, max_depth: Depth, numbers: bool, labels: Labels) -> str:
    reader = Reader(tree, labels)
    shown = outline(reader, max_depth, _MOST_NODES)
    lines: list[str] = []
    rails: list[str] = []
    for entry in shown.entries:
        del rails[max(entry.depth - 1, 0) :]
        stem, test = "", reader.title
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
    is_leaf = not tree.nodes["n_children"][node]
    facts = f"  ({facts_in_words(reader, [node], is_leaf)})"
    if entry.kind == TRUNCATED:
        return f"{facts} ... splits further"
    return f": {answer}{facts}" if is_leaf else facts
