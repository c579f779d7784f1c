"""Reads Weka's ARFF format. A nominal attribute keeps its declared order."""

import re
from typing import Any

import polars as pl

from fasttree.data.spelling.dates import parse_dates
from fasttree.errors import InputError, needing_extra
from fasttree.io.grid import Grid

STARTS_ARFF = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|%[^\n]*\n)*@relation\s", re.IGNORECASE)
_ATTRIBUTE = r"""(?im)^([ \t]*@attribute\s+("[^"]*"|'[^']*'|\S+)\s+)"""
_DATE = re.compile(_ATTRIBUTE + r"date\b([^\n]*)")
_RELATIONAL = re.compile(_ATTRIBUTE + r"relational\b")
_RANGE = re.compile(_ATTRIBUTE + r"(real|integer|numeric)\b[^\n]*")
_REMARK = re.compile(r"(?im)^([ \t]*@attribute\s[^\n]*(?:\}|\bstring))[ \t]*%[^\n}]*$")
_JAVA_DATES = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMM": "%b",
    "MM": "%m",
    "dd": "%d",
    "HH": "%H",
    "mm": "%M",
    "ss": "%S",
    "'T'": "T",
}


def read_arff(text: str, name: str) -> Grid:
    with needing_extra("arff", "Reading ARFF"):
        import arff

    if nested := _RELATIONAL.search(text):
        raise InputError(
            f"Attribute {nested[2]} of {name} is relational: a table "
            "inside a cell. Flatten it in Weka."
        )
    # The library knows no dates, ranges or remarks, and would round an "integer" column.
    formats = {attribute.strip("\"'"): form.strip() for _, attribute, form in _DATE.findall(text)}
    text = _RANGE.sub(r"\1numeric", _DATE.sub(r"\1string", text))
    text = _REMARK.sub(r"\1", text)
    try:
        table = arff.loads(re.sub(r"(?im)^([ \t]*@\w+)[ \t]+", r"\1 ", text))
    except (arff.ArffException, ValueError, IndexError) as error:
        raise InputError(f"{name} cannot be read as ARFF: {error}") from None
    values = list(zip(*table["data"], strict=True)) or [()] * len(table["attributes"])
    columns = [
        _column(attribute, kind, cells, formats.get(attribute), name)
        for (attribute, kind), cells in zip(table["attributes"], values, strict=True)
    ]
    return Grid(name, pl.DataFrame(columns), lambda row: f"data row {row + 1}", has_types=True)


def _column(name: str, kind: Any, cells: Any, date_format: str | None, file: str) -> pl.Series:
    if isinstance(kind, list):
        return pl.Series(name, cells, pl.Enum(list(dict.fromkeys(kind))))
    column = pl.Series(name, cells, pl.String if kind == "STRING" else pl.Float64)
    if date_format is None:
        return column
    if date_format:
        unquoted = date_format[1:-1] if date_format[0] in "\"'" else date_format
        pattern = re.sub("|".join(_JAVA_DATES), lambda part: _JAVA_DATES[part[0]], unquoted)
        dates = column.str.to_datetime(pattern, strict=False)
    else:
        dates = parse_dates(column, day_first=True)
    if dates.null_count() > column.null_count():
        raise InputError(
            f"Attribute {name!r} of {file} has dates that do not fit {date_format or 'ISO 8601'}."
        )
    return dates.alias(name)
