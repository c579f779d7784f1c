"""Opens a table in the format that its content shows."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from fasttree.atomic import scratch_folder
from fasttree.errors import InputError
from fasttree.io.batches import Batches, collected
from fasttree.io.delimited import open_delimited
from fasttree.io.grid import Grid, Hints, TableFile
from fasttree.io.json_rows import STARTS_JSON, open_json
from fasttree.io.options import ReadOptions
from fasttree.io.parquet import STORED_INDEX, reading_with_polars, with_offsets_as_utc
from fasttree.io.sources import HEAD_BYTES, ZIP, Content, Source
from fasttree.io.tidying import tidied
from fasttree.io.weka import STARTS_ARFF, open_arff
from fasttree.io.workbook import open_workbook
from fasttree.progress import STATUS
from fasttree.tuning import TUNING

_WORKBOOKS = (ZIP, b"\xd0\xcf\x11\xe0")
_PACKING_RATIO = 4  # Packing is assumed to shrink text by this factor.
_CONVERT = 'Convert it, as in Python with pandas.read_{}(path).to_parquet("table.parquet").'
# Each format that is not read has a pattern for its first bytes, and a remedy.
_OTHER_FORMATS = {
    "a Stata file": (rb"<stata_dta>|[f-s][\x01\x02]\x01\0", _CONVERT.format("stata")),
    "an SPSS file": (rb"\$FL[23]@\(#\)", _CONVERT.format("spss")),
    "a SAS file": (rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB", _CONVERT.format("sas")),
    "an Arrow or Feather file": (rb"ARROW1\0|FEA1\0", _CONVERT.format("feather")),
    "an SQLite database": (rb"SQLite format 3\0", "Export the table as CSV."),
    "packed with bzip2, xz, zstd or 7-Zip": (
        rb"BZh\d1AY&SY|\xfd7zXZ\0|\(\xb5/\xfd|7z\xbc\xaf",
        "Unpack it, or pack it with gzip.",
    ),
    "a tar archive": (rb"(?s).{257}ustar[\0 ]", "Unpack it, and pass the table."),
}


@contextmanager
def open_table(source: Source, options: ReadOptions, is_whole: bool = False) -> Iterator[TableFile]:
    """If all rows will be held anyway, `is_whole` lets them come in larger batches."""
    with scratch_folder() as scratch:
        if isinstance(source, str | os.PathLike) and Path(source).expanduser().is_dir():
            yield _parquet(Batches.of(source), os.fspath(source), is_whole)
            return
        content = Content(source, options.encoding, scratch)
        with content.decoding():
            file = _opened(content, options, is_whole)
        yield file


def _opened(content: Content, options: ReadOptions, is_whole: bool) -> TableFile:
    name, head = content.name, content.head
    if head.startswith(_WORKBOOKS):
        return tidied(open_workbook(content, options), options.every_row)
    if options.sheet is not None:
        raise InputError(f"{name} is not a workbook, so it has no sheets. Leave --sheet out.")
    if head.startswith(b"PAR1") and b"\0" in head[:1024]:
        with reading_with_polars(f"{name} cannot be read as Parquet"):
            stored = content.path or io.BytesIO(content.read())
            table = with_offsets_as_utc(
                pl.scan_parquet(stored, glob=False, hive_partitioning=False)
            )
            if not options.every_row:  # Only a copy of the rows keeps the index that pandas stored.
                table = table.drop(pl.selectors.matches(f"^{STORED_INDEX.pattern}$"))
            return _parquet(Batches([table]), name, is_whole)
    for form, (pattern, remedy) in _OTHER_FORMATS.items():
        if re.match(pattern, head):
            raise InputError(f"{name} is {form}, which fasttree does not read. {remedy}")
    text = next(content.text_blocks(HEAD_BYTES), b"")
    if STARTS_ARFF.match(text):
        return open_arff(b"".join(content.text_blocks(HEAD_BYTES)).decode(), name)
    if STARTS_JSON.match(text) and not options.delimiter:
        file = open_json(content, options, is_whole)
    else:
        file = tidied(open_delimited(content, options, is_whole), options.every_row)
    n_bytes = content.size * (_PACKING_RATIO if content.is_packed else 1)
    return replace(file, is_large=n_bytes > TUNING.whole_file_bytes)


def _parquet(table: Batches, name: str, is_whole: bool) -> TableFile:
    names, n_rows = table.schema.names(), table.n_rows

    def grids(hints: Hints) -> Iterator[Grid]:
        n_done, step = 0, max(TUNING.scored_cells // max(len(names), 1), 1)
        rows = pl.concat(table.pieces)
        for start in range(0, n_rows or 1, max(n_rows, 1) if is_whole else step):
            cells = collected(rows if is_whole else rows.slice(start, step))
            yield Grid.of(cells, start + 1)
            STATUS.done, STATUS.total = (n_done := n_done + len(cells),), n_rows or 1

    is_large = n_rows * len(names) > TUNING.whole_file_cells or Path(name).is_dir()
    return TableFile(name, names, grids, has_types=True, is_large=is_large, stored=table)
