"""Draws small charts: bars for a terminal, and bars and curves for a page."""

import math
from collections.abc import Container, Sequence
from html import escape

from fasttree.tree.origin import Curve

BLUE, GREY = "#0072b2", "#bbbbbb"
# Okabe and Ito's colours, then Paul Tol's: both sets were made for colour-blind readers.
COLOURS = [
    *("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#f0e442", "#0072b2", "#d55e00"),
    *("#332288", "#882255", "#999933", "#44aa99", "#aa4499", "#117733", "#ddcc77", "#cc6677"),
    *("#99ddff", "#bbcc33", "#ffaabb", "#663333"),
]
_BAR_CELLS = 10
_WIDTH, _HEIGHT, _LEFT, _BELOW = 520, 240, 70, 40


def text_bar(share: float) -> str:
    whole, eighths = divmod(round(8 * _BAR_CELLS * max(share, 0.0)), 8)
    return "█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip()


def inert(text: str) -> str:
    """Escapes text for HTML, with its dollar signs, which a notebook would read as mathematics."""
    return escape(text).replace("$", "<span>$</span>")


def html_table(
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    left: Container[int],
    shares: Sequence[float] = (),
    charts: Sequence[str] = (),
) -> str:
    """Returns a table with a bar after each row, given `shares`, and then any chart for it.

    Columns in `left` align left.
    """

    def cells(tag: str, texts: Sequence[str]) -> str:
        return "".join(
            f'<{tag} style="text-align:{"left" if j in left else "right"}">{inert(text)}</{tag}>'
            for j, text in enumerate(texts)
        )

    bars = [
        f'<td style="width:160px"><div style="width:{160 * max(share, 0.0):.0f}px;height:12px;'
        f'background:{BLUE}"></div></td>'
        for share in shares
    ] or [""] * len(rows)
    for i, chart in enumerate(charts):
        bars[i] += f"<td>{chart}</td>"
    body = "\n".join(
        f"<tr>{cells('td', row)}{bar}</tr>" for row, bar in zip(rows, bars, strict=True)
    )
    head = cells("th", [*header, *[""] * bool(shares), *["target along the column"] * bool(charts)])
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def curve_chart(curve: Curve, n_leaves: int) -> str:
    """Plots the error against the number of leaves, on a log scale, and marks the tree's size."""
    most, highest = max(*curve.n_leaves, n_leaves, 2), max(curve.errors) or 1.0
    # A useful tree for a rare class lowers the error only a little, so the axis may start above 0.
    lowest = max(2 * min(curve.errors) - highest, 0.0) if min(curve.errors) < highest else 0.0

    def x(size: float) -> float:
        return round(_LEFT + (_WIDTH - _LEFT - 30) * math.log(size) / math.log(most), 1)

    def y(error: float) -> float:
        return round(20 + (_HEIGHT - _BELOW - 20) * (highest - error) / (highest - lowest), 1)

    points = dict.fromkeys(
        f"{x(size)},{y(error)}"
        for size, error in sorted(zip(curve.n_leaves, curve.errors, strict=True))
    )
    parts = [
        f'<path d="M{_LEFT} {y(error)}H{x(most)}" stroke="#ddd"/>'
        f'<text x="{_LEFT - 6}" y="{y(error) + 4}" text-anchor="end">{error:.3g}</text>'
        for error in (lowest, (lowest + highest) / 2, highest)
    ]
    parts += [
        f'<text x="{x(size)}" y="{y(lowest) + 16}">{size}</text>'
        for size in sorted({round(most ** (step / 5)) for step in range(6)})
    ]
    return (
        f'<svg width="{_WIDTH}" height="{_HEIGHT}" font-size="11" text-anchor="middle">'
        f"{''.join(parts)}"
        f'<path d="M{x(n_leaves)} 14V{y(lowest)}" stroke="#d55e00" stroke-dasharray="4 3"/>'
        f'<text x="{x(n_leaves)}" y="10">this tree</text>'
        f'<polyline points="{" ".join(points)}" fill="none" stroke="{BLUE}" stroke-width="2"/>'
        f'<text x="{(_LEFT + x(most)) / 2}" y="{_HEIGHT - 6}">leaves</text></svg>'
    )
