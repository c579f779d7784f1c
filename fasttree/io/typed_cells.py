"""Makes columns of the cells of a workbook or of JSON, in which each cell has its own type."""

import datetime as dt
import json
import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from fasttree.data.spelling.marks import MISSING_MARKS, SPACES
from fasttree.io.options import ReadOptions
from fasttree.kernels.encode.survey import EXACT_IN_FLOAT

_MAY_BE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def as_text(cell: Any) -> str:
    if type(cell) is float:
        return repr(cell).removesuffix(".0")
    return json.dumps(cell, ensure_ascii=False) if type(cell) in (bool, list) else str(cell)


def typed_column(cells: Sequence[Any], options: ReadOptions) -> pl.Series:
    """Keeps a column of only numbers or durations as it is. Any other becomes text."""
    types = set(map(type, cells)) - {type(None)}
    if types == {int} and max(map(abs, filter(None, cells)), default=0) < 2**63:
        return pl.Series(cells, dtype=pl.Int64)
    if float in types and types <= {int, float}:
        numbers = pl.Series(cells, dtype=pl.Float64, strict=False).fill_nan(None)
        are_whole = (numbers == numbers.floor()) & (numbers.abs() < EXACT_IN_FLOAT)
        return numbers.cast(pl.Int64) if are_whole.all() else numbers
    if dt.timedelta in types:
        others = {as_text(cell) for cell in cells if cell and type(cell) is not dt.timedelta}
        missing = {"", *MISSING_MARKS, *map(str.lower, options.missing_value)}
        if missing.issuperset(text.strip(SPACES).lower() for text in others):
            return pl.Series([cell if type(cell) is dt.timedelta else None for cell in cells])
    return pl.Series(cells, dtype=pl.String) if types <= {str} else text_column(cells, options)


def text_column(cells: Sequence[Any], options: ReadOptions) -> pl.Series:
    """Writes each number so that it cannot be misread: 1.234 might be taken for thousands."""

    def text(cell: Any) -> str | None:
        if type(cell) is not float:
            return None if cell is None else as_text(cell)
        digits = as_text(cell)
        digits += "0" * bool(_MAY_BE_THOUSANDS.fullmatch(digits))
        return digits.replace(".", options.decimal or ".")

    return pl.Series(list(map(text, cells)), dtype=pl.String)
