"""Draws a tree as SVG. Each subtree has a vertical strip to itself, so nothing can overlap."""

from html import escape
from typing import NamedTuple

from fasttree.display.values import Depth
from fasttree.export.cards import FONT_SIZE, FONTS, LINE, Card, Cards, widest, wrapped
from fasttree.export.conditions import Reader
from fasttree.export.labels import Labels
from fasttree.export.outline import Entry, outline
from fasttree.tree.fitted import FittedTree

MOST_NODES, NOTEBOOK_NODES = 512, 40
_MARGIN, _SPACING = 14, 8
_TITLE_SCALE = 1.5


class Picture(NamedTuple):
    svg: str
    width: int
    height: int


def draw(
    tree: FittedTree, max_depth: Depth, labels: Labels, most_nodes: int = MOST_NODES
) -> Picture:
    reader = Reader(tree, labels)
    shown = outline(reader, max_depth, most_nodes)
    deck = Cards(reader, shown)
    entries, cards = shown.entries, list(map(deck.of, shown.entries))
    children: list[list[int]] = [[] for _ in entries]
    for i, entry in enumerate(entries[1:], 1):
        children[entry.parent].append(i)
    columns = [wrapped(entries[below[0]].column) if below else [] for below in children]
    xs, width = _place(cards, columns, children)

    title = reader.title
    names = [name for _, name in deck.legend]
    page_width = max(
        width, _TITLE_SCALE * widest([title, *names]) + 20, 0.85 * widest(shown.notes), 300
    )
    legend, top = _legend(title, deck.legend, page_width)
    xs = [x + _MARGIN + (page_width - width) / 2 for x in xs]
    tops, forks = _levels(entries, cards, columns, children, top)

    edges, texts = [], []
    for i, (entry, card) in enumerate(zip(entries, cards, strict=True)):
        x, y = xs[i], tops[entry.depth] if children[i] else tops[-1]
        if entry.depth:
            fork, dashes = forks[entry.depth - 1], ' stroke-dasharray="4 3"' * (not card.facts[1:])
            edges.append(
                f'<path d="M{xs[entry.parent]:.1f} {fork:g}H{x:.1f}V{y:g}" '
                f'stroke-width="{card.thickness:.1f}"{dashes}/>'
            )
            texts.append(_label(card.test, x, fork + 11))
        if children[i]:
            edges.append(
                f'<path d="M{x:.1f} {y + card.height:g}V{forks[entry.depth]:g}" '
                f'stroke-width="{card.thickness:.1f}"/>'
            )
            texts.append(_label(columns[i], x, forks[entry.depth] - 11 - LINE * len(columns[i])))
        texts.append(_box(entry, card, x, y))

    bottom = tops[-1] + max(card.height for card in cards) + _SPACING
    notes = [
        f'<text x="{_MARGIN}" y="{bottom + LINE * n:g}" font-size="10" fill="#555">'
        f"{escape(note)}</text>"
        for n, note in enumerate(shown.notes, 1)
    ]
    across, down = round(page_width + 2 * _MARGIN), round(bottom + LINE * len(notes) + _MARGIN)
    svg = "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{across}" height="{down}" '
            f'viewBox="0 0 {across} {down}" font-family="{FONTS}" font-size="{FONT_SIZE}">',
            f'<rect width="{across}" height="{down}" fill="#fff"/>',
            *legend,
            '<g fill="none" stroke="#b8bec4" stroke-linejoin="round">',
            *edges,
            '</g><g text-anchor="middle">',
            *texts,
            "</g>",
            *notes,
            "</svg>\n",
        ]
    )
    return Picture(svg, across, down)


def _place(
    cards: list[Card], columns: list[list[str]], children: list[list[int]]
) -> tuple[list[float], float]:
    """Returns the x of each node's middle, and the width of the whole tree."""
    widths = [
        max(card.width, widest(card.test + column) + 4) + _SPACING
        for card, column in zip(cards, columns, strict=True)
    ]
    strips, lefts, xs = widths.copy(), [0.0] * len(cards), [0.0] * len(cards)
    for i in reversed(range(len(cards))):
        strips[i] = max(widths[i], sum(strips[child] for child in children[i]))
    for i, below in enumerate(children):
        left = lefts[i] + (strips[i] - sum(strips[child] for child in below)) / 2
        for child in below:
            lefts[child], left = left, left + strips[child]
    for i in reversed(range(len(cards))):
        middle = (xs[children[i][0]] + xs[children[i][-1]]) / 2 if children[i] else 0.0
        xs[i] = min(max(middle, lefts[i] + widths[i] / 2), lefts[i] + strips[i] - widths[i] / 2)
    return xs, strips[0]


def _levels(
    entries: list[Entry],
    cards: list[Card],
    columns: list[list[str]],
    children: list[list[int]],
    top: float,
) -> tuple[list[float], list[float]]:
    """Returns, for each depth, the top of its boxes and the height at which their edges fork."""
    n_levels = max(entry.depth for entry in entries) + 1
    above, below = [0.0] * n_levels, [0.0] * n_levels
    for entry, card, column, child_entries in zip(entries, cards, columns, children, strict=True):
        above[entry.depth] = max(above[entry.depth], LINE * len(card.test) + 18)
        if child_entries:
            below[entry.depth] = max(below[entry.depth], card.height + LINE * len(column) + 18)
    tops, forks = [], [top - 18]
    for depth in range(n_levels):
        tops.append(forks[-1] + above[depth])
        forks.append(tops[-1] + below[depth])
    return tops, forks[1:]


def _legend(title: str, legend: list[tuple[str, str]], width: float) -> tuple[list[str], float]:
    """Returns the elements of the title and legend, and the y at which they end."""
    style = f'font-weight="bold" font-size="{_TITLE_SCALE * FONT_SIZE:g}"'
    parts = [f'<text x="{_MARGIN}" y="{_MARGIN + 11}" {style}>{escape(title)}</text>']
    x, y = _TITLE_SCALE * widest([title]) + 16, _MARGIN
    for colour, name in legend:
        needed = widest([name]) + 16
        if x + needed > min(width, 1400):
            x, y = 0, y + LINE + 3
        parts.append(
            f'<rect x="{_MARGIN + x:.1f}" y="{y}" width="11" height="11" fill="{colour}" '
            'stroke="#667" stroke-width=".5"/>'
            f'<text x="{_MARGIN + x + 15:.1f}" y="{y + 10}">{escape(name)}</text>'
        )
        x += needed + 10
    return parts, y + 26


def _lines(lines: list[str], x: float, top: float, style: str = "") -> str:
    return "".join(
        f'<text x="{x:.1f}" y="{top + LINE * n + 11.5:g}"{style}>{escape(line)}</text>'
        for n, line in enumerate(lines)
    )


def _label(lines: list[str], x: float, top: float) -> str:
    width = widest(lines) + 4
    return (
        f'<g class="label"><rect x="{x - width / 2:.1f}" y="{top:g}" width="{width:.1f}" '
        f'height="{LINE * len(lines)}" fill="#fff"/>'
        + _lines(lines, x, top, ' font-weight="bold"')
        + "</g>"
    )


def _box(entry: Entry, card: Card, x: float, top: float) -> str:
    left, dashes = x - card.width / 2, ' stroke-dasharray="4 3"' * card.is_dashed
    border = 'stroke="#111" stroke-width="3"' if card.stands_out else 'stroke="#667"'
    below_number = top + 4 + LINE * len(card.number)
    parts = [
        f'<g class="node"><title>node {entry.node}</title>',
        f'<rect x="{left:.1f}" y="{top:g}" width="{card.width:.1f}" height="{card.height:g}" '
        f'rx="5" fill="{card.fill}" {border}{dashes}/>',
        _lines(card.number, x, top + 3, ' font-size="10" fill="#333"'),
        _lines(card.answer, x, below_number, ' font-weight="bold"'),
        _lines(card.facts, x, below_number + LINE * len(card.answer)),
    ]
    left += 6
    for colour, share in card.bars:
        length = (card.width - 12) * share
        parts.append(
            f'<rect x="{left:.1f}" y="{top + card.height - 12:g}" width="{length:.1f}" height="7" '
            f'fill="{colour}" stroke="#fff" stroke-width=".6"/>'
        )
        left += length
    return "".join(parts) + "</g>"
