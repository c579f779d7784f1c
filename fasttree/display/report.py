"""Holds a small table of results, which prints aligned and converts to dataframes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fasttree.arrays import AnyArray, Ints
from fasttree.display.charts import html_table, inert, text_bar
from fasttree.display.values import aligned, python_values, show, show_amount
from fasttree.errors import InputError

_WORDS = ("kind", "split", "condition", "second")  # These fields align left.


class Report:
    """A table of results, made of named fields of equal length.

    `report[field]` returns an array in the original order. Every other form has its rows ranked.
    """

    def __init__(
        self, fields: dict[str, AnyArray], scores: set[str], order: Ints, title: str = ""
    ) -> None:
        self._fields, self._scores, self._order, self._title = fields, scores, order, title

    def __getitem__(self, field: str) -> AnyArray:
        if field not in self._fields:
            raise _UnknownField(f"There is no field {field!r}. The fields are {', '.join(self)}.")
        return self._fields[field].copy()

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def to_dicts(self) -> list[dict[str, Any]]:
        """Returns a dict of plain Python values for each row."""
        columns = [python_values(values[self._order]) for values in self._fields.values()]
        return [dict(zip(self._fields, row, strict=True)) for row in zip(*columns, strict=True)]

    def to_pandas(self) -> Any:
        """Returns the rows as a pandas DataFrame."""
        import pandas as pd

        return pd.DataFrame({name: values[self._order] for name, values in self._fields.items()})

    def to_polars(self) -> Any:
        """Returns the rows as a polars DataFrame, in which a field of mixed types is text."""
        import polars as pl

        def series(values: AnyArray) -> Any:
            if values.dtype != object:
                return values
            cells = [None if _is_blank(value) else value for value in values]
            if len(set(map(type, cells)) - {type(None)}) > 1:
                return [None if value is None else str(value) for value in cells]
            return cells

        fields = {name: series(values[self._order]) for name, values in self._fields.items()}
        return pl.DataFrame(fields, nan_to_null=True)

    def to_text(self) -> str:
        """Returns every field as aligned text, including those that printing leaves out."""
        return self._text(list(self._fields))

    def __repr__(self) -> str:
        return self._text(self._brief(), self._bars())

    def _repr_html_(self) -> str:
        return self._html()

    def _html(self, n_rows: int | None = None, charts: Sequence[str] = (), legend: str = "") -> str:
        """Returns the printed fields as HTML. The `charts` and their `legend` are HTML already."""
        fields = self._brief()
        rows, bars = self._cells(fields, n_rows), self._bars()[:n_rows]
        table = html_table([*map(show, fields)], rows, _left(fields), bars, charts)
        more = f"There are {len(self._order) - len(rows)} more." * (len(rows) < len(self._order))
        above, below = (
            f"<p>{text}</p>" * bool(text) for text in (inert(self._title), more + legend)
        )
        return f"<div>{above}{table}{below}</div>"

    def _brief(self) -> list[str]:
        """Returns the fields that are printed."""
        return list(self._fields)

    def _bars(self) -> list[float]:
        """Returns the length, up to 1, of the bar beside each row. A plain report has no bars."""
        return []

    def _cells(self, fields: list[str], n_rows: int | None = None) -> list[list[str]]:
        return [[self._shown(field, row) for field in fields] for row in self.to_dicts()[:n_rows]]

    def _text(self, fields: list[str], bars: Sequence[float] = ()) -> str:
        header, rows = list(map(show, fields)), self._cells(fields)
        if bars:
            header.append("")
            rows = [[*row, text_bar(bar)] for row, bar in zip(rows, bars, strict=True)]
        table = aligned(header, rows, _left(fields) | {len(fields)})
        return f"{self._title}\n{table}" if self._title else table

    def _shown(self, field: str, row: dict[str, Any]) -> str:
        if _is_blank(value := row[field]):
            return "(missing)" if field == "value" else ""
        if field in self._scores:
            return f"{value:.4f}" if value == 0 or 1e-4 <= abs(value) < 1e9 else f"{value:.1e}"
        if self._fields[field].dtype == bool:
            return "yes" if value else ""
        is_amount = self._fields[field].dtype == np.float64 and field not in (
            "threshold",
            "upper",
            "cp",
        )
        return show_amount(value) if is_amount else show(value)


class _UnknownField(InputError, KeyError):
    __str__ = Exception.__str__  # KeyError would quote the whole message.


def _is_blank(value: Any) -> bool:
    return value is None or bool(value != value)


def _left(fields: list[str]) -> set[int]:
    return {0} | {j for j, field in enumerate(fields) if field in _WORDS}
