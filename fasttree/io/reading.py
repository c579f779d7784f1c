"""Reads a table from a file of any supported format."""

import io
import mmap
import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import polars as pl

from fasttree.data.adapters.tables import unknown_column
from fasttree.data.cleaning import Cleaning
from fasttree.errors import InputError
from fasttree.io.columns import typed
from fasttree.io.delimited import read_delimited
from fasttree.io.grid import Grid
from fasttree.io.options import ReadOptions
from fasttree.io.parquet import STORED_INDEX, reading_with_polars, with_offsets_as_utc
from fasttree.io.sources import Source, as_utf8, name_of, read_bytes
from fasttree.io.weka import STARTS_ARFF, read_arff
from fasttree.io.workbook import read_workbook

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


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
    drop: Collection[str] = (),
) -> pl.DataFrame:
    """Reads CSV or TSV (gzipped too), Parquet, xlsx or ARFF, as people save them.

    The options are needed only when an error asks for one, which it does by the name that the
    option has on the command line.

    Args:
        source: A path, an open file, or "-" for standard input.
        encoding: The encoding of a text file, such as "gbk".
        sheet: The sheet of a workbook: its name, or its number from 1.
        delimiter: The character between cells.
        header_row: The number of the row that has the names, from 1; 0 if there is none.
        ragged: "skip" leaves out rows with too many or too few cells; "pad" fills short ones.
        decimal: The decimal mark, "." or ",".
        dates: The order of dates such as 01/02/2024, "day-first" or "month-first".
        missing_value: Further texts that stand for a missing value, in any column.
        categorical: Columns whose values are categories. They are returned as text.
        drop: Columns to leave out.
    """
    layout = encoding, sheet, delimiter, header_row, ragged
    options = ReadOptions(*layout, decimal, dates, missing_value, categorical, drop)
    grid = read_grid(source, options)
    table, _ = clean(grid, options)
    if not grid.has_types:
        table = pl.DataFrame(
            [cells.cast(pl.String) if cells.dtype == pl.Categorical else cells for cells in table]
        )
    return table.with_columns(
        table[name].cast(pl.String)
        for name in options.categorical
        if name in table and table[name].dtype.is_numeric()
    )


def clean(grid: Grid, options: ReadOptions) -> tuple[pl.DataFrame, Cleaning]:
    """Drops the columns that `options` names, and converts the others to their types."""
    names = grid.cells.columns
    for option in ("drop", "categorical"):
        for name in getattr(options, option):
            if name not in names:
                raise unknown_column(name, f"for --{option}", names)
    kept = pl.DataFrame([column for column in grid.cells if column.name not in options.drop])
    return typed(replace(grid, cells=kept), options)


def read_grid(source: Source, options: ReadOptions, verbatim: bool = False) -> Grid:
    """Reads a file in the format that its content shows. `verbatim` keeps text cells unparsed."""
    content, name = read_bytes(source), name_of(source)
    if content[:4] in _WORKBOOKS:
        return read_workbook(content[:], options, name)
    if options.sheet is not None:
        raise InputError(f"{name} is not a workbook, so it has no sheets. Leave --sheet out.")
    if content[:4] == b"PAR1" and (content[-4:] == b"PAR1" or b"\0" in content[:1024]):
        with reading_with_polars(f"{name} cannot be read as Parquet"):
            stored = _on_disk(source, content) or io.BytesIO(content)
            table = pl.scan_parquet(stored, glob=False, hive_partitioning=False)
            cells = with_offsets_as_utc(table).collect()
        if not verbatim:
            cells = pl.DataFrame([c for c in cells if not STORED_INDEX.fullmatch(c.name)])
        return Grid(name, cells, lambda row: f"row {row + 1}", has_types=True)
    content = as_utf8(content, options.encoding, name) if len(content) else content
    if STARTS_ARFF.match(content):
        return read_arff(str(content, "utf-8-sig"), name)
    return read_delimited(content, _on_disk(source, content), options, verbatim, name)


def _on_disk(source: Source, content: object) -> Path | None:
    """Returns the path if `content` is the file mapped unchanged, so that polars can open it."""
    if isinstance(content, mmap.mmap) and isinstance(source, str | os.PathLike):
        return Path(source).expanduser().resolve()
    return None
