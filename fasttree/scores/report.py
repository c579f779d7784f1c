"""A small table of results, which prints aligned and converts to dataframes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fasttree.errors import InputError
from fasttree.export.display import aligned, python_values, show, show_amount
from fasttree.kernels.jit import Array


class Report:
    """Named fields of equal length. `report[field]` is an array; the other forms are ranked."""

    def __init__(self, fields: dict[str, Array], scores: set[str], order: Array) -> None:
        self._fields, self._scores, self._order = fields, scores, order

    def __getitem__(self, field: str) -> Array:
        if field not in self._fields:
            raise _UnknownField(f"There is no field {field!r}. The fields are {', '.join(self)}.")
        return self._fields[field].copy()

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def to_dicts(self) -> list[dict[str, Any]]:
        """A dict per row, of plain Python values."""
        columns = [python_values(values[self._order]) for values in self._fields.values()]
        return [dict(zip(self._fields, row, strict=True)) for row in zip(*columns, strict=True)]

    def to_pandas(self) -> Any:
        import pandas as pd

        return pd.DataFrame({name: values[self._order] for name, values in self._fields.items()})

    def to_polars(self) -> Any:
        """A field that mixes types, as thresholds of dates and numbers do, becomes text."""
        import polars as pl

        def series(values: Array) -> Any:
            if values.dtype != object:
                return values
            cells = [None if _is_blank(value) else value for value in values]
            if len(set(map(type, cells)) - {type(None)}) > 1:
                return [None if value is None else str(value) for value in cells]
            return cells

        fields = {name: series(values[self._order]) for name, values in self._fields.items()}
        return pl.DataFrame(fields, nan_to_null=True)

    def __repr__(self) -> str:
        rows = [[self._shown(*cell) for cell in row.items()] for row in self.to_dicts()]
        return aligned(list(map(show, self._fields)), rows, 2 if "kind" in self._fields else 1)

    def _shown(self, field: str, value: Any) -> str:
        if _is_blank(value):
            return "(missing)" if field == "value" else ""
        if field in self._scores:
            return f"{value:.4f}" if value == 0 or value >= 0.0001 else f"{value:.1e}"
        is_amount = self._fields[field].dtype == np.float64 and field not in ("threshold", "cp")
        return show_amount(value) if is_amount else show(value)


class _UnknownField(InputError, KeyError):
    __str__ = Exception.__str__  # KeyError would quote the whole message


def _is_blank(value: Any) -> bool:
    return value is None or bool(value != value)
