"""CSV, TSV and their kin. The standard library reads the top, and polars the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fasttree.errors import InputError
from fasttree.files.cells.marks import GAP_MARKS
from fasttree.files.grid import Grid, filled, find_header, is_blank, name_columns, without_idle_rows
from fasttree.files.options import ReadOptions, notice
from fasttree.files.sources import Content
from fasttree.kernels.text import has_leading_zero
from fasttree.threads import thread_count, thread_map

_DELIMITERS = "\t;|,"  # of two that fit equally well, a comma is the likelier to be inside cells
_TOP_BYTES, _TOP_ROWS = 1 << 20, 1000
_HINT = re.compile(rb'"?sep=(.)"?\r?\n')  # Excel's
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]?\d+)?")
_ONE_NUMBER = re.compile(rb"(-?[\d.]+(,\d+)?)?")
_BOM = b"\xef\xbb\xbf"


def read_delimited(
    content: Content, path: Path | None, options: ReadOptions, verbatim: bool, name: str
) -> Grid:
    """`content` is UTF-8. If it is the file at `path` as it lies on disk, polars reads that."""
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    head = content[: content.find(b"\n", _TOP_BYTES) + 1 or len(content)].removeprefix(_BOM)
    if b"\r" in head and b"\n" not in head:  # old Macs
        head, content, path = head.replace(b"\r", b"\n"), content[:].replace(b"\r", b"\n"), None
    hint = _HINT.match(head)
    delimiter = options.delimiter or (hint[1].decode() if hint else _likeliest_delimiter(head))
    top = list(islice(_records(head, delimiter), _TOP_ROWS + (options.header_row or 0)))
    rows = [[] if hint and i == 0 else row for i, (_, row) in enumerate(top)]
    position = find_header(rows, options.header_row, name)
    header = rows[position] if position >= 0 else None
    body = [row for row in rows[position + 1 :] if filled(row)]
    if (
        header
        and len(body) > 1
        and all(len(row) == len(header) + 1 for row in body)
        and any(filled(row[-1:]) for row in body)
    ):
        header = ["", *header]  # R gives its column of row names no name
    width = len(header or (body[0] if body else ()))
    if width == 0:
        raise InputError(f"{name} is empty. It needs a header and at least one row.")

    n_lines = top[position][0] if header else 0
    reader = _Body(content, path, delimiter, n_lines, width, name)
    # Beyond polars: spaces before a quote, a quote that is a cell, and a quote inside a cell.
    mark = re.escape(delimiter.encode())
    is_plain = not re.search(rb'%b +"|%b"%b[^"\n]*\n|[^"%b\r\n]"[^"%b\r\n]' % ((mark,) * 5), head)
    is_quick = (
        path is not None
        and not verbatim
        and delimiter != ";"
        and options.decimal != ","
        and delimiter in _DELIMITERS
    )
    types = _plain_types(content, body, header or [], options) if is_quick else {}
    cells = None
    for attempt in ([types] * bool(types) + [{}]) * is_plain:
        if (cells := reader.by_polars(attempt)) is not None:
            break
    skipped: list[int] = []
    if cells is None or reader.may_have_short_rows(cells):
        cells, skipped = reader.by_rows(options.ragged)
    cells = name_columns(cells, header, options.header_row is None, name)
    return without_idle_rows(Grid(name, cells, reader.locate, False, delimiter), skipped)


def _records(
    content: bytes, delimiter: str, n_skipped: int = 0, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each record, with the number of its last line."""
    errors = "strict" if strict else "replace"
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", errors, newline="")
    own_lines: list[str] = []

    def remembered() -> Iterator[str]:
        for line in islice(lines, n_skipped, None):
            own_lines.append(line)
            yield line

    reader = csv.reader(remembered(), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        last = n_skipped + reader.line_num
        if strict and len(own_lines) > 1 and not _is_closed(own_lines, row, delimiter):
            raise InputError(
                f"Line {last - len(own_lines) + 1} opens a quote that swallows the lines after it. "
                "Close it, or write the cell in quotes with its own quote doubled."
            )
        own_lines.clear()
        yield last, row


def _is_closed(lines: list[str], row: list[str], delimiter: str) -> bool:
    """A record of several lines is well quoted, and does not just run between two ditto marks."""
    try:
        list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return not any("\n" in cell and cell[0] == cell[-1] == delimiter for cell in row)


def _likeliest_delimiter(head: bytes) -> str:
    def fit(delimiter: str) -> tuple[int, int]:
        """How many rows have the usual number of cells, and that number."""
        widths = Counter(
            len(row) for _, row in islice(_records(head, delimiter), 200) if len(row) > 1
        )
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    first, *below = head.splitlines()[:200] or [b""]
    if (
        not re.search(rb"[,\t|]", first)
        and all(map(_ONE_NUMBER.fullmatch, below))
        and any(b"," in line for line in below)
    ):
        return ";"  # one column, with decimal commas
    fits = {delimiter: fit(delimiter) for delimiter in _DELIMITERS}
    best = max(fits, key=fits.__getitem__)
    # A delimiter inside the cells of one column is missing from the header, and a title has none.
    n_rows = sum(1 for line in head.splitlines()[:200] if line.strip())
    return best if 2 * fits[best][0] >= min(n_rows, 100) else ","


def _plain_types(
    content: Content, body: list[list[str]], header: list[str], options: ReadOptions
) -> dict[int, tuple[Any, str]]:
    """The columns that polars can type as it reads, by the first rows, and their gap marks."""
    found: dict[int, tuple[Any, str]] = {}
    for j, own in enumerate(header):
        cells = {row[j] for row in body if j < len(row)} - {""}
        marks = {cell for cell in cells if cell.lower() in GAP_MARKS}
        values = cells - marks
        if not values or own.strip() in options.categorical or options.missing_value:
            continue
        if len(marks) <= 1 and all(map(_PLAIN_NUMBER.fullmatch, values)):
            is_whole = all(value.lstrip("-").isdecimal() for value in values)
            found[j] = pl.Int64 if is_whole else pl.Float64, min(marks, default="")
        elif 10 * len(values) < len(body) and not any(
            re.search(r"\d", value[0]) for value in values
        ):
            found[j] = pl.Categorical, ""
    if any(kind == pl.Int64 for kind, _ in found.values()) and _may_have_codes(content):
        found = {j: own for j, own in found.items() if own[0] != pl.Int64}
    # A column of numbers also makes a repeat of the header fail, so that it is looked into.
    return found if any(kind != pl.Categorical for kind, _ in found.values()) else {}


def _may_have_codes(content: Content) -> bool:
    """Some cell starts with a zero and another digit, which an integer would lose."""
    text = np.frombuffer(content, np.uint8)
    parts = [text[start : start + _TOP_BYTES + 2] for start in range(0, len(text), _TOP_BYTES)]
    return any(thread_map(has_leading_zero, parts, thread_count(-1)))


class _Body:
    """The lines below the header."""

    def __init__(
        self,
        content: Content,
        path: Path | None,
        delimiter: str,
        n_above: int,
        width: int,
        name: str,
    ) -> None:
        self._content, self._path, self._delimiter = content, path, delimiter
        self._n_above, self._width, self._name = n_above, width, name

    def by_polars(self, types: dict[int, tuple[Any, str]]) -> pl.DataFrame | None:
        """None if it cannot: some cell is not of its type after all, or some row is odd."""
        # Coding words once they are read is faster than as they are.
        coded = [str(j) for j, (kind, _) in types.items() if kind == pl.Categorical]
        kinds = {j: kind for j, (kind, _) in types.items() if kind != pl.Categorical}
        try:
            lines = pl.scan_csv(
                # The mark keeps polars from taking a first cell such as x^2 for compressed data.
                self._path or _BOM + self._content[:].removeprefix(_BOM),
                has_header=False,
                separator=self._delimiter,
                skip_lines=self._n_above,
                schema={str(j): kinds.get(j, pl.String) for j in range(self._width)},
                null_values={str(j): mark for j, (_, mark) in types.items() if mark} or None,
                glob=False,
            )
            return lines.cast(dict.fromkeys(coded, pl.Categorical)).collect(engine="streaming")
        except (pl.exceptions.PolarsError, OSError):
            return None

    def may_have_short_rows(self, cells: pl.DataFrame) -> bool:
        """polars fills a short row with gaps, and says nothing."""
        last = cells.to_series(self._width - 1)
        if not last.has_nulls() or all(
            is_blank(column.filter(last.is_null())).all() for column in cells
        ):
            return False
        if self._content.find(b'"') >= 0:
            return True
        text = self._content[:]
        below = text.count(self._delimiter.encode()) - b"".join(
            text.split(b"\n", self._n_above)[:-1]
        ).count(self._delimiter.encode())
        return below != len(cells) * (self._width - 1)

    def by_rows(self, ragged: str | None) -> tuple[pl.DataFrame, list[int]]:
        """The slow way, which can name a line. Also returns the ragged rows to leave out."""
        parts, rows, skipped, line = [], [], [], self._n_above
        schema = dict.fromkeys(map(str, range(self._width)), pl.String)
        try:
            for position, (end, row) in enumerate(
                _records(self._content[:], self._delimiter, self._n_above, True)
            ):
                is_long = len(row) > self._width and bool(filled(row[self._width :]))
                if is_long or (len(row) < self._width and filled(row) and ragged != "pad"):
                    if ragged != "skip":
                        raise self._ragged(line + 1, len(row))
                    skipped.append(position)
                rows.append(row[: self._width] + [""] * (self._width - len(row)))
                if len(rows) == 100_000:
                    parts.append(pl.DataFrame(rows, schema, orient="row"))
                    rows = []
                line = end
        except UnicodeError:
            raise InputError(
                f"{self._name} is not UTF-8 after line {line}. Name its --encoding."
            ) from None
        if skipped:
            notice(f"Left out {len(skipped)} ragged rows, the first in {self.locate(skipped[0])}.")
        return pl.concat([*parts, pl.DataFrame(rows, schema, orient="row")]), skipped

    def _ragged(self, line: int, n_cells: int) -> InputError:
        pad = ", or --ragged pad to fill short ones with gaps" * (n_cells < self._width)
        return InputError(
            f"Line {line} of {self._name} has {n_cells} cells, but the header has {self._width}. "
            f"Mend it, or pass --ragged skip to leave such rows out{pad}. "
            "If the wrong row was taken for the header, pass --header-row."
        )

    def locate(self, row: int) -> str:
        ends = [
            end
            for end, _ in islice(_records(self._content[:], self._delimiter, self._n_above), row)
        ]
        return f"line {(ends[-1] if ends else self._n_above) + 1}"
