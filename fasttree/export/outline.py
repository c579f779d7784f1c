"""Decides which nodes of a tree are shown, in what order, and under which tests."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from fasttree.display.values import Depth, counted
from fasttree.errors import InputError
from fasttree.export.conditions import Reader
from fasttree.export.notes import footnotes
from fasttree.export.regions import Branch, Members, Path, narrowed
from fasttree.export.wording import branch_in_words, level_in_words, n_levels, name_of

_EMPTY_BRANCHES_SHOWN = 3  # If a node has more, they share one entry.
NODE, TRUNCATED, EMPTY, MORE = "node", "truncated", "empty", "more"


@dataclass
class Entry:
    """One line or box of a displayed tree.

    It is a NODE, a TRUNCATED node whose children are hidden, an EMPTY branch that no training row
    took, or a stand-in for MORE branches than are shown. For the last two, `node` is the parent.
    """

    kind: str
    node: int
    parent: int = -1  # It is a position among the entries.
    depth: int = 0
    column: str = ""  # The parent tests this column.
    test: str = ""
    is_last: bool = True


@dataclass(frozen=True)
class Outline:
    entries: list[Entry]  # They come depth first.
    notes: list[str]


def outline(reader: Reader, max_depth: Depth, most_nodes: int) -> Outline:
    """Lists the entries to show. A `max_depth` of "auto" aims for at most `most_nodes` nodes."""
    tree, automatic = reader.tree, max_depth == "auto"
    if automatic:
        deepest = max(int(np.count_nonzero(np.bincount(tree.depths).cumsum() <= most_nodes)) - 1, 1)
    elif max_depth is None or (isinstance(max_depth, Integral) and int(max_depth) >= 0):
        deepest = tree.depth if max_depth is None else int(max_depth)
    else:
        raise InputError(f"max_depth must be 'auto', None or a whole number, not {max_depth!r}.")
    entries: list[Entry] = []
    waiting: list[tuple[Entry, Path]] = [(Entry(NODE, 0), {})]
    while waiting:
        entry, path = waiting.pop()
        entries.append(entry)
        if entry.kind != NODE or not tree.nodes["n_children"][entry.node]:
            continue
        if entry.depth >= deepest:
            entry.kind = TRUNCATED
            continue
        branches = reader.branches(entry.node)
        children = _children(reader, entry.node, path, branches, max_depth is None)
        if automatic and len(children) > most_nodes:
            n_hidden = len(children) - most_nodes // 4
            more = Entry(MORE, entry.node, test=f"has {n_hidden} more branches")
            children = [*children[: most_nodes // 4], (more, path)]
        column = name_of(reader, branches[0].region.column)
        for child, _ in children:
            child.parent, child.depth, child.column = len(entries) - 1, entry.depth + 1, column
            child.is_last = child is children[-1][0]
        waiting += reversed(children)

    notes, n_shown = [], sum(entry.kind in (NODE, TRUNCATED) for entry in entries)
    if n_shown < tree.n_nodes:
        notes.append(
            f"Cut at depth {min(deepest, tree.depth)} of {tree.depth}: "
            f"{n_shown} of {counted(tree.n_nodes, 'node')} are shown."
        )
    return Outline(entries, notes + footnotes(reader))


def _children(
    reader: Reader, node: int, path: Path, branches: list[Branch], whole: bool
) -> list[tuple[Entry, Path]]:
    children = [
        (
            Entry(NODE, child, test=branch_in_words(reader, path, region, whole)),
            narrowed(path, region) if isinstance(region, Members) else path,
        )
        for region, child in branches
        if child is not None
    ]
    others, child = branches[-1]
    if child is not None:
        return children
    assert isinstance(others, Members)
    if n_levels(reader, others) > _EMPTY_BRANCHES_SHOWN:
        return [*children, (Entry(EMPTY, node, test="is any other value"), path)]
    for level in range(len(reader.values_of(others.column))):
        if level not in others.levels:
            test = f"= {level_in_words(reader, others.column, level)}"
            children.insert(level, (Entry(EMPTY, node, test=test), path))
    return children
