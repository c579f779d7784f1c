"""Reads one sheet of an Excel workbook."""

from typing import Any

import polars as pl

from fasttree.errors import InputError
from fasttree.io.grid import Grid, empty_rows, find_header, name_columns, without_idle_rows
from fasttree.io.options import ReadOptions, notice
from fasttree.io.totals import without_totals

_TOP_ROWS = 1000


def read_workbook(content: bytes, options: ReadOptions, name: str) -> Grid:
    import fastexcel

    try:
        book = fastexcel.read_excel(content)
        cells = _cells(book, _sheet(book, options.sheet, name))
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise InputError(
            f"{name} cannot be read as a workbook ({reason}). Unzip it, or save it again as xlsx."
        ) from None
    top = cells.head(_TOP_ROWS + (options.header_row or 0)).rows()
    position = find_header(top, options.header_row, name)
    header = top[position] if position >= 0 else None
    cells = name_columns(cells[position + 1 :], header, options.header_row is None, name)
    grid = Grid(name, cells, lambda row: f"row {position + row + 2}")
    if options.every_row:
        return without_idle_rows(grid, (), ())
    return without_totals(without_idle_rows(grid, (), empty_rows(cells)), is_whole=True)


def _sheet(book: Any, wanted: str | int | None, name: str) -> str:
    names: list[str] = book.sheet_names
    if wanted is None:
        sheets = (book.load_sheet(title, header_row=None, dtypes="string") for title in names)
        tables = (s for s in sheets if s.height > 1 and s.width > 1 and s.visible == "visible")
        first = next((sheet.name for sheet in tables), names[0])
        if len(names) > 1:
            notice(f"Read the sheet {first!r}, of {names}. --sheet picks another.")
        return first
    if str(wanted) in names:
        return str(wanted)
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise InputError(f"{name} has no sheet {wanted!r}. Its sheets are {names}.")


def _cells(book: Any, sheet: str) -> pl.DataFrame:
    """Reads every cell as text, as in a CSV, since a column may mix a title, numbers and marks."""
    text, numbers = (
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars()
        for kind in ("string", "float")
    )

    def in_full(words: pl.Series, floats: pl.Series) -> pl.Series:
        # As text, numbers are rounded to nine places. 1.234 becomes 1.2340, so it is not thousands.
        is_decimal = words.str.contains(r"^-?(0|[1-9]\d*)(\.\d*[1-9])?$")
        is_number = is_decimal & (floats != floats.round())
        exact = floats.cast(pl.String).str.replace(r"^(-?[1-9]\d{0,2}\.\d{3})$", "${1}0")
        words = words.str.replace(r"^1899-12-3[01] ", "")  # Excel gives a time of day this date.
        return exact.zip_with(is_number.fill_null(False), words).alias(words.name)

    return pl.DataFrame([in_full(*pair) for pair in zip(text, numbers, strict=True)])
