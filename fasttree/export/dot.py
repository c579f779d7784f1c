"""Writes a tree as source for Graphviz."""

from fasttree.display.values import Depth
from fasttree.export.cards import Cards, wrapped
from fasttree.export.conditions import Reader
from fasttree.export.labels import Labels
from fasttree.export.outline import outline
from fasttree.export.svg import MOST_NODES
from fasttree.tree.fitted import FittedTree

# Graphviz reads entities and backslashes even in a plain label.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def to_dot(tree: FittedTree, max_depth: Depth, labels: Labels) -> str:
    reader = Reader(tree, labels)
    shown = outline(reader, max_depth, MOST_NODES)
    deck = Cards(reader, shown)
    title = _quoted([reader.title, *shown.notes])
    lines = [
        f'graph [label={title}, labelloc=t, fontname="Helvetica"]',
        'node [shape=box, fontname="Helvetica"]',
        'edge [fontname="Helvetica-Bold", color="#b8bec4", arrowhead=none]',
    ]
    for i, entry in enumerate(shown.entries):
        card = deck.of(entry)
        style = "rounded,filled" + ",dashed" * card.is_dashed
        style += ",bold" * card.stands_out
        label = _quoted(card.number + card.answer + card.facts)
        lines.append(f'{i} [label={label}, style="{style}", fillcolor="{card.fill}"]')
        if entry.depth:
            test = _quoted(wrapped(f"{entry.column} {entry.test}"))
            lines.append(f"{entry.parent} -> {i} [label={test}, penwidth={card.thickness:.1f}]")
    return "digraph tree {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _quoted(lines: list[str]) -> str:
    return '"' + "\\n".join(line.translate(_ESCAPES) for line in lines) + '"'
