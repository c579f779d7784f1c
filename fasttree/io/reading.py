"""The public function that reads a table from a file of any supported format."""

from collections.abc import Collection, Sequence

import polars as pl

from fasttree.data.adapters.tables import unknown_column
from fasttree.io.formats import open_table
from fasttree.io.loader import load
from fasttree.io.options import ReadOptions
from fasttree.io.sources import Source


def read_table(
    source: Source,
    *,
    encoding: str | None = None,
    sheet: str | int | None = None,
    delimiter: str | None = None,
    header_row: int | None = None,
    ragged: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    missing_value: Collection[str] = (),
    categorical: Collection[str] = (),
    numeric: Collection[str] = (),
    drop: Collection[str] = (),
    first_year: int | None = None,
) -> pl.DataFrame:
    """Reads delimited text, JSON, Parquet, xlsx or ARFF, as people save them, packed or not.

    The options are needed only when an error asks for one, which it does by the name that the
    option has on the command line.

    Args:
        source: A path, an open file, or "-" for standard input.
        encoding: The encoding of a text file, such as "gbk".
        sheet: The sheet of a workbook: its name, or its number from 1.
        delimiter: The character between cells, or "space" for any run of spaces and tabs.
        header_row: The number of the row that has the names, from 1; 0 if there is none.
        ragged: "skip" leaves out rows with too many or too few cells; "pad" fills short ones.
        decimal: The decimal mark, "." or ",".
        dates: The order of dates such as 01/02/2024, "day-first" or "month-first".
        missing_value: Further texts that stand for a missing value, in any column.
        categorical: Columns whose values are categories. They are returned as text.
        numeric: Columns whose values are numbers, although some have a leading zero.
        drop: Columns to leave out.
        first_year: The earliest year that two digits can stand for, such as 1930.
    """
    layout = encoding, sheet, delimiter, header_row, ragged
    columns = categorical, drop, numeric
    options = ReadOptions(*layout, decimal, dates, missing_value, *columns, first_year)
    with open_table(source, options, is_whole=True) as file:
        require_columns(file.names, options)
        dropped = set(options.drop)
        table = load(file, [name for name in file.names if name not in dropped], options).whole()
    for name in set(options.categorical) - dropped:
        if table[name].dtype.is_numeric():
            table = table.with_columns(table[name].cast(pl.String))
    return table


def require_columns(
    names: Sequence[str], options: ReadOptions, **more: Sequence[str | None]
) -> None:
    """Checks that the columns exist which the options name, and those of `more` options."""
    named = {option: getattr(options, option) for option in ("drop", "categorical", "numeric")}
    for option, columns in (more | named).items():
        for name in columns:
            if name is not None and name not in names:
                raise unknown_column(name, f"for --{option}", names)
