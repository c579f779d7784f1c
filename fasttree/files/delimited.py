"""CSV, TSV and their kin. The standard library reads the top, and polars the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import polars as pl

from fasttree.errors import InputError
from fasttree.files.cells.marks import GAP_MARKS
from fasttree.files.grid import Grid, filled, find_header, is_blank, name_columns, without_idle_rows
from fasttree.files.options import ReadOptions, notice
from fasttree.files.sources import Content

_DELIMITERS = "\t;|,"  # of two that fit equally well, a comma is the likelier to be inside cells
_TOP_BYTES, _TOP_ROWS = 1 << 20, 1000
_HINT = re.compile(rb'"?sep=(.)"?\r?\n')  # Excel's
_DECIMAL = re.compile(r"-?(0|[1-9]\d*)\.\d+([eE][+-]?\d+)?")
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
    width = len(header or (body[0] if body else ()))
    if width == 0:
        raise InputError(f"{name} is empty. It needs a header and at least one row.")

    n_lines = top[position][0] if header else 0
    reader = _Body(content, path, delimiter, n_lines, width, name)
    # Spaces before a quote are beyond polars.
    is_plain = not re.search(re.escape(delimiter.encode()) + rb' +"', head) and not re.search(
        rb'[^"%b\r\n]"[^"%b\r\n]' % ((re.escape(delimiter.encode()),) * 2), head
    )
    is_quick = path is not None and not verbatim and delimiter != ";" and options.decimal != ","
    decimals = _plain_decimals(body, header or [], options) if is_quick else {}
    cells = None
    for attempt in ([decimals] * bool(decimals) + [{}]) * is_plain:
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
    reader = csv.reader(islice(lines, n_skipped, None), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        yield n_skipped + reader.line_num, row


def _likeliest_delimiter(head: bytes) -> str:
    def fit(delimiter: str) -> tuple[int, int]:
        """How many rows have the usual number of cells, and that number."""
        widths = Counter(
            len(row) for _, row in islice(_records(head, delimiter), 200) if len(row) > 1
        )
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    fits = {delimiter: fit(delimiter) for delimiter in _DELIMITERS}
    best = max(fits, key=fits.__getitem__)
    # A delimiter inside the cells of one column is missing from the header, and a title has none.
    n_rows = sum(1 for line in head.splitlines()[:200] if line.strip())
    return best if 2 * fits[best][0] >= min(n_rows, 100) else ","


def _plain_decimals(
    body: list[list[str]], header: list[str], options: ReadOptions
) -> dict[int, str]:
    """The columns that polars can parse as it reads, each with its mark for a gap."""
    found = {}
    for j, own in enumerate(header):
        cells = {row[j] for row in body if j < len(row)} - {""}
        marks = {cell for cell in cells if cell.lower() in GAP_MARKS}
        is_decimal = (
            len(cells) > 1 and len(marks) <= 1 and all(map(_DECIMAL.fullmatch, cells - marks))
        )
        if is_decimal and own.strip() not in options.categorical and not options.missing_value:
            found[j] = min(marks, default="")
    return found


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

    def by_polars(self, decimals: dict[int, str]) -> pl.DataFrame | None:
        """None if it cannot: some cell is not a decimal after all, or some row is odd."""
        try:
            return pl.read_csv(
                # The mark keeps polars from taking a first cell such as x^2 for compressed data.
                self._path or _BOM + self._content[:].removeprefix(_BOM),
                has_header=False,
                separator=self._delimiter,
                skip_lines=self._n_above,
                schema={
                    str(j): pl.Float64 if j in decimals else pl.String for j in range(self._width)
                },
                null_values={str(j): mark for j, mark in decimals.items() if mark} or None,
                glob=False,
            )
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
                if end > line + 1 and row[-1].endswith("\n"):
                    raise InputError(
                        f"Line {line + 1} of {self._name} opens a quote "
                        "that is never closed. Close it."
                    )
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
            f"Mend it, or pass --ragged skip to leave such rows out{pad}."
        )

    def locate(self, row: int) -> str:
        ends = [
            end
            for end, _ in islice(_records(self._content[:], self._delimiter, self._n_above), row)
        ]
        return f"line {(ends[-1] if ends else self._n_above) + 1}"
