"""Reads Weka's ARFF format. A nominal attribute keeps its declared order."""

import re
from typing import Any

import polars as pl

from fasttree.data.spelling.dates import parse_dates
from fasttree.errors import InputError, needing_extra
from fasttree.io.grid import Grid, TableFile, nameless

STARTS_ARFF = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|%[^\n]*\n)*@relation\s", re.IGNORECASE)
_ATTRIBUTE = r"""(?im)^([ \t]*@attribute\s+("[^"]*"|'[^']*'|\S+)\s+)"""
_DATE = re.compile(_ATTRIBUTE + r"date\b([^\n]*)")
_RELATIONAL = re.compile(_ATTRIBUTE + r"relational\b")
_RANGE = re.compile(_ATTRIBUTE + r"(real|integer|numeric)\b[^\n]*")
_REMARK = re.compile(r"(?im)^([ \t]*@attribute\s[^\n]*(?:\}|\bstring))[ \t]*%[^\n}]*$")
_JAVA_PART = re.compile(r"'([^']*)'|([A-Za-z])\2*|%")
# The longest run of a letter that is listed here stands for any longer one.
_JAVA_DATES = {
    **{"y": "%Y", "yy": "%y", "yyy": "%Y", "M": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d"},
    **{"E": "%a", "EEEE": "%A", "D": "%j", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "a": "%p"},
    **{"SSS": "%3f", "Z": "%z", "X": "%#z", "%": "%%"},
}


def open_arff(text: str, name: str) -> TableFile:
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
    grid = Grid.of(pl.DataFrame(columns))
    return TableFile(name, grid.cells.columns, lambda _: iter([grid]), "data row", has_types=True)


def _column(name: str, kind: Any, cells: Any, date_format: str | None, file: str) -> pl.Series:
    if isinstance(kind, list):
        return pl.Series(name, cells, pl.Enum(list(dict.fromkeys(kind))))
    column = pl.Series(name, cells, pl.String if kind == "STRING" else pl.Float64)
    if date_format is None:
        return column
    if date_format:
        unquoted = date_format[1:-1] if date_format[0] in "\"'" else date_format
        try:
            dates = _parse_java_dates(nameless(column), unquoted)
        except (ValueError, pl.exceptions.PolarsError):
            raise InputError(
                f"Attribute {name!r} of {file} has the date pattern {date_format}, which fasttree "
                "cannot follow. Save its dates as yyyy-MM-dd'T'HH:mm:ss."
            ) from None
    else:
        dates = parse_dates(column, day_first=True)
    if dates.null_count() > column.null_count():
        raise InputError(
            f"Attribute {name!r} of {file} has dates that do not fit {date_format or 'ISO 8601'}."
        )
    return dates.alias(name)


def _parse_java_dates(texts: pl.Series, pattern: str) -> pl.Series:
    def translated(part: re.Match[str]) -> str:
        if part[1] is not None:
            return part[1].replace("%", "%%") or "'"
        return _JAVA_DATES[max(filter(part[0].startswith, _JAVA_DATES), key=len)]

    form = _JAVA_PART.sub(translated, pattern)
    if not re.search("%[Yy]", form):
        return texts.str.to_time(form, strict=False)
    # Java takes the first month, day or minute where the pattern has none, but polars needs them.
    for needed, if_absent in (("%m", "%[mbBj]"), ("%d", "%[dj]"), ("%M", "%M|^(?!.*%[HI])")):
        if not re.search(if_absent, form):
            texts, form = texts + f" {int(needed != '%M')}", f"{form} {needed}"
    return texts.str.to_datetime(form, time_unit="us", strict=False)
