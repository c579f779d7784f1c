"""Writes a table so that a spreadsheet shows its text as text."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import polars as pl

from fasttree.atomic import replacing
from fasttree.display.values import escaped
from fasttree.errors import InputError
from fasttree.io.grid import nameless

_FORMULA = r"^[\s\ufeff]*[=+\-@\uff1d\uff0b\uff0d\uff20]|^[\t\r]"
_NUMBER = r"^ *[+-]([\d.,' ]*\d([eE][+-]?\d+)?%?)? *$"  # A lone sign is harmless too.
_SUFFIXES = ("", ".csv", ".tsv", ".txt", ".parquet")


def check_format(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(
            f"{path.suffix} cannot be written. End the name with .csv, .tsv or .parquet."
        )


def write_table(table: pl.DataFrame, path: Path) -> None:
    with replacing(path) as file:
        if path.suffix.lower() == ".parquet":
            with _system_errors():
                table.write_parquet(file)
        else:  # Without a byte order mark, Excel reads anything beyond ASCII in a local encoding.
            delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
            write_csv(table, file, delimiter, not _is_ascii(table))


def write_csv(
    table: pl.DataFrame, file: BinaryIO, delimiter: str = ",", mark: bool = False
) -> None:
    """Writes CSV, with an apostrophe before any text that a spreadsheet would run as a formula.

    On a terminal, control characters are shown as escapes. `mark` adds a byte order mark.
    """

    def inert(column: pl.Series) -> pl.Series:
        column = _defused(column)
        if column.dtype == pl.String and file.isatty():
            return pl.Series([text and escaped(text) for text in column], dtype=pl.String)
        return column

    header = pl.DataFrame([inert(pl.Series(table.columns)).to_list()], orient="row")
    with _system_errors():
        header.write_csv(file, include_header=False, include_bom=mark, separator=delimiter)
        for part in table.iter_slices(1 << 18):
            cells = pl.DataFrame([inert(column).alias(str(j)) for j, column in enumerate(part)])
            cells.write_csv(file, include_header=False, separator=delimiter)


@contextmanager
def _system_errors() -> Iterator[None]:
    """Raises an OSError for a full disk or a closed pipe, which polars reports only in words."""
    try:
        yield
    except (pl.exceptions.PolarsError, OSError) as error:
        if found := re.search(r"\(os error (\d+)\)", str(error)):
            raise OSError(int(found[1]), os.strerror(int(found[1]))) from None
        raise


def _as_text(column: pl.Series) -> pl.Series | None:
    column = nameless(column)
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        texts = [None if cell is None else str(cell) for cell in column.to_list()]
        return pl.Series(column.name, texts, pl.String)
    return column.cast(pl.String) if column.dtype in (pl.String, pl.Categorical, pl.Enum) else None


def _defused(column: pl.Series) -> pl.Series:
    if (text := _as_text(column)) is None:
        return column
    is_formula = (text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)).fill_null(False)
    return ("'" + text).zip_with(is_formula, text) if is_formula.any() else text


def _is_ascii(table: pl.DataFrame) -> bool:
    columns = [pl.Series(table.columns), *table]
    texts = [text for column in columns if (text := _as_text(column)) is not None]
    return all((text.str.len_bytes() == text.str.len_chars()).all() for text in texts)
