"""Writes a table so that a spreadsheet shows its text as text."""

import codecs
import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import polars as pl

from fasttree.atomic import replacing, scratch_folder
from fasttree.data.encode.arrow_views import views_of
from fasttree.data.reading.groups import Groups
from fasttree.display.values import escaped
from fasttree.errors import InputError
from fasttree.io.batches import Batches
from fasttree.io.grid import nameless, reading_threads
from fasttree.io.spool import Spool
from fasttree.kernels.encode.formulas import may_have_formula
from fasttree.threads import map_ahead

_FORMULA = r"^[\s\ufeff]*[=+\-@\uff1d\uff0b\uff0d\uff20]|^[\t\r]"
_NUMBER = r"^ *[+-]([\d.,' ]*\d([eE][+-]?\d+)?%?)? *$"  # A lone sign is harmless too.
_MOVED_BYTES = 1 << 22
_SUFFIXES = ("", ".csv", ".tsv", ".txt", ".parquet")


def check_format(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(
            f"{path.suffix} cannot be written. End the name with .csv, .tsv or .parquet."
        )


def write_table(batches: Iterable[pl.DataFrame], path: Path) -> int:
    """Writes at least one batch, whole or not at all. Returns the number of rows."""
    with replacing(path) as file:
        if path.suffix.lower() != ".parquet":
            return write_csv(batches, file, "\t" if path.suffix.lower() == ".tsv" else ",", True)
        with scratch_folder() as folder:  # polars cannot add rows to a Parquet file.
            spool = Spool(folder)
            for batch in batches:
                spool.add(batch)
            table = spool.batches()
            assert isinstance(table, Batches)
            with _system_errors():
                pl.concat(table.pieces, parallel=False).sink_parquet(file)
            return table.n_rows


def write_csv(
    batches: Iterable[pl.DataFrame], file: BinaryIO, delimiter: str = ",", may_mark: bool = False
) -> int:
    """Writes CSV, with an apostrophe before any text that a spreadsheet would run as a formula.

    On a terminal, control characters are shown as escapes. If it `may_mark`, a file on disk that is
    not ASCII gets a byte order mark, without which Excel would read it in a local encoding.
    """

    def as_csv(batch: pl.DataFrame) -> tuple[int, bytes]:
        text = io.BytesIO()
        _inert(batch, file.isatty()).write_csv(text, include_header=False, separator=delimiter)
        return len(batch), text.getvalue()

    first, n_rows = next(batches := iter(batches)), -1
    header = pl.DataFrame([first.columns], orient="row")
    may_mark = may_mark and file.readable()
    for n, text in map_ahead(as_csv, chain([header, first], batches), reading_threads()):
        if may_mark and not text.isascii():
            _insert_at_start(file, codecs.BOM_UTF8)
            may_mark = False
        file.write(text)
        n_rows += n
    file.flush()
    return n_rows


def _insert_at_start(file: BinaryIO, mark: bytes) -> None:
    file.seek(0)
    while block := file.read(_MOVED_BYTES):
        file.seek(-len(block), os.SEEK_CUR)
        moved = mark + block
        file.write(moved[: len(block)])
        mark = moved[len(block) :]
    file.write(mark)


@contextmanager
def _system_errors() -> Iterator[None]:
    """Raises an OSError for a full disk or a closed pipe, which polars reports only in words."""
    try:
        yield
    except (pl.exceptions.PolarsError, OSError) as error:
        if found := re.search(r"\(os error (\d+)\)", str(error)):
            raise OSError(int(found[1]), os.strerror(int(found[1]))) from None
        raise


def _inert(batch: pl.DataFrame, is_terminal: bool) -> pl.DataFrame:
    """Returns the batch with only numbers, dates and harmless text."""
    columns = [_as_text(nameless(column)) for column in batch]
    for j, column in enumerate(columns):
        if column.dtype == pl.String and _has_formula(column):
            columns[j] = ("'" + column).zip_with(_is_formula(column), column)
        if column.dtype == pl.String and is_terminal:
            columns[j] = pl.Series([text and escaped(text) for text in columns[j]], dtype=pl.String)
    return pl.DataFrame([column.alias(str(j)) for j, column in enumerate(columns)])


def _has_formula(texts: pl.Series) -> bool:
    with views_of(texts.drop_nulls() if texts.has_nulls() else texts) as chunks:
        if not any(may_have_formula(views, buffers, n) for n, views, buffers in chunks):
            return False
    return _is_formula(Groups([texts]).texts).any()


def _as_text(column: pl.Series) -> pl.Series:
    """Converts to text what CSV has no other way to write, and what is text already."""
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        texts = [None if cell is None else str(cell) for cell in column.to_list()]
        return pl.Series(column.name, texts, pl.String)
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column


def _is_formula(texts: pl.Series) -> pl.Series:
    return (texts.str.contains(_FORMULA) & ~texts.str.contains(_NUMBER)).fill_null(False)
