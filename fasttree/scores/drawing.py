"""Draws how the target moves along a column, and puts a scan on a page."""

from collections.abc import Sequence
from html import escape

import numpy as np

from fasttree.arrays import AnyArray
from fasttree.display.charts import BLUE, COLOURS, GREY, inert
from fasttree.display.values import counted, percent, python_values, show
from fasttree.scores.column_counts import ColumnCounts

_MOST_LEVELS = 24
_LEAST_SHARE = 0.02  # No bar is narrower, so that a rare value can be seen.
_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title><style>
body {{ margin: 16px 24px; font: 14px/1.4 Helvetica, Arial, "Noto Sans CJK SC", sans-serif; }}
h1 {{ font-size: 22px; }} h2 {{ font-size: 16px; margin: 24px 0 6px; }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums; }}
th, td {{ padding: 2px 10px; border-bottom: 1px solid #ddd; }}
section > div {{ display: flex; flex-wrap: wrap; gap: 24px; align-items: flex-start; }}
section p {{ margin: 0; }} section table {{ display: block; max-height: 420px; overflow: auto; }}
</style></head><body><h1>{title}</h1>
{body}
</body></html>
"""


def page(title: str, ranking: str, columns: Sequence[tuple[str, str, str]]) -> str:
    """Takes the name, the chart and the table of each column that gets a section."""
    sections = [
        f"<section><h2>{escape(name)}</h2><div>{chart}{table}</div></section>"
        for name, chart, table in columns
    ]
    return _PAGE.format(title=escape(title), body="\n".join([ranking, *sections]))


class Charts:
    """Draws the columns of one scan on one scale, so that a flat one looks flat."""

    def __init__(self, columns: Sequence[ColumnCounts], classes: AnyArray, target: str) -> None:
        self._classes = list(map(show, python_values(classes)))
        self._positive = columns[0].position_of(None) if len(classes) == 2 else 0
        if len(classes) > 2:
            heaviest = np.argsort(-columns[0].histogram.sum(axis=0), kind="stable")
            self._colours = dict(zip(heaviest.tolist(), COLOURS, strict=False))
            shown = "the shares of " + ", ".join(
                f'<span style="color:{colour}">■</span>&nbsp;{inert(self._classes[k])}'
                for k, colour in self._colours.items()
            )
        else:
            heights = np.concatenate([self._heights(column) for column in columns])
            shares = np.concatenate([column.totals / column.totals.sum() for column in columns])
            # A few rows must not set the scale.
            heights = heights[shares >= min(_LEAST_SHARE, shares.max())]
            self._low, self._high = (0.0 if len(classes) else heights.min()), heights.max()
            if len(classes):
                name = inert(self._classes[self._positive])
                shown = f"the share of {name}, from 0 to {percent(self._high)}"
            else:
                shown = f"the mean of {inert(target)}, from {self._low:.4g} to {self._high:.4g}"
        self.legend = (
            f"The bars show {shown}. Each is about as wide as its share of the rows. Numbers rise "
            f"to the right, and of levels the commonest {_MOST_LEVELS} are shown. Missing values "
            "come last, in a paler bar."
        )

    def _heights(self, column: ColumnCounts) -> AnyArray:
        return (
            column.histogram[:, self._positive] / column.totals if self._classes else column.means
        )

    def of(self, column: ColumnCounts, width: int, height: int) -> str:
        is_stacked = len(self._classes) > 2
        heights, bars = self._heights(column), np.arange(len(column.totals))
        if not column.is_ordered:
            bars = np.argsort(-column.totals, kind="stable")[:_MOST_LEVELS]
            is_missing = np.array([column.values[i] is None for i in bars])
            bars = bars[
                np.lexsort((np.zeros(len(bars)) if is_stacked else heights[bars], is_missing))
            ]
        widths = np.maximum(column.totals[bars] / column.totals[bars].sum(), _LEAST_SHARE)
        widths *= width / widths.sum()
        parts = []
        for i, left, own in zip(bars.tolist(), widths.cumsum() - widths, widths, strict=True):
            value, rows = column.values[i], counted(column.totals[i], "row")
            if is_stacked:
                shares = column.histogram[i] / column.totals[i]
                blocks = [(shares[k], colour) for k, colour in self._colours.items()]
                blocks.append((1 - sum(share for share, _ in blocks), GREY))
                found = f"{self._classes[shares.argmax()]} {percent(shares.max())}"
            else:
                share = (heights[i] - self._low) / ((self._high - self._low) or 1.0)
                blocks = [(min(max(share, 0.04), 1.0), BLUE)]
                found = percent(heights[i]) if self._classes else f"mean {heights[i]:.4g}"
            name = "(missing)" if value is None else show(value)
            top, gap = float(height), min(1.0, own / 4)
            parts.append(f'<g opacity="{0.5 if value is None else 1}">')
            parts.append(
                f"<title>{escape(f'{name}: {rows}, {found}').replace('$', '&#xFF04;')}</title>"
            )
            for share, colour in [*blocks, (1 - sum(share for share, _ in blocks), "#8882")]:
                if share * height >= 0.05:
                    top -= share * height
                    parts.append(
                        f'<rect x="{left:.1f}" y="{top:.1f}" width="{own - gap:.1f}" '
                        f'height="{share * height:.1f}" fill="{colour}"/>'
                    )
            parts.append("</g>")
        return f'<svg width="{width}" height="{height}" display="block">{"".join(parts)}</svg>'
