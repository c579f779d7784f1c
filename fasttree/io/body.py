"""Reads the lines of a delimited file below its header: by polars if it can, or else row by row."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from fasttree.errors import InputError
from fasttree.io.grid import filled, is_blank
from fasttree.io.options import notice
from fasttree.io.sources import Content

BOM = b"\xef\xbb\xbf"


def records(
    content: bytes, delimiter: str, n_skipped: int = 0, strict: bool = False, n_before: int = 0
) -> Iterator[tuple[int, list[str]]]:
    """Yields each record's cells, after the number of its last line."""
    errors = "strict" if strict else "replace"
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", errors, newline="")
    row_lines: list[str] = []

    def remembered() -> Iterator[str]:
        for line in islice(lines, n_skipped, None):
            row_lines.append(line)
            yield line

    reader = csv.reader(remembered(), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        last = n_before + n_skipped + reader.line_num
        if strict and len(row_lines) > 1 and not _is_closed(row_lines, row, delimiter):
            raise InputError(
                f"Line {last - len(row_lines) + 1} opens a quote that swallows the lines after it. "
                "Close it, or write the cell in quotes with its own quote doubled."
            )
        row_lines.clear()
        yield last, row


def _is_closed(lines: list[str], row: list[str], delimiter: str) -> bool:
    """Tells whether a record of several lines is well quoted, and not just between ditto marks."""
    try:
        list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return not any("\n" in cell and cell[0] == cell[-1] == delimiter for cell in row)


class Body:
    """Reads `content` after its first `n_above` lines. `n_before` lines of the file precede it."""

    def __init__(
        self,
        content: Content,
        path: Path | None,
        delimiter: str,
        n_above: int,
        width: int,
        name: str,
        n_before: int,
    ) -> None:
        self._n_before = n_before
        self._content, self._path, self._delimiter = content, path, delimiter
        self._n_above, self._width, self._name = n_above, width, name

    def read(
        self, head: bytes, types: dict[int, tuple[Any, str]], ragged: str | None
    ) -> tuple[pl.DataFrame, list[int]]:
        """Returns the cells, and the positions of the ragged rows to leave out."""
        # polars misreads spaces before a quote, a quote that is a cell, and a quote inside a cell.
        mark = re.escape(self._delimiter.encode())
        odd_quote = rb'%b +"|%b"%b[^"\n]*\n|[^"%b\r\n]"[^"%b\r\n]' % ((mark,) * 5)
        # If there is no line to read, polars 1 reads the lines that it was to skip.
        is_empty = len(head) == len(self._content) and head[:-1].count(b"\n") < self._n_above
        is_plain = not is_empty and not re.search(odd_quote, head)
        cells = None
        for attempt in ([types] * bool(types) + [{}]) * is_plain:
            if (cells := self.by_polars(attempt)) is not None:
                break
        if cells is None or self.may_have_short_rows(cells):
            return self.by_rows(ragged)
        return cells, []

    def by_polars(self, types: dict[int, tuple[Any, str]]) -> pl.DataFrame | None:
        """Reads with polars. Returns None if a cell is not of its type or a row is malformed."""
        # It is faster to code words after reading them than while reading.
        coded = [str(j) for j, (kind, _) in types.items() if kind == pl.Categorical]
        kinds = {j: kind for j, (kind, _) in types.items() if kind != pl.Categorical}
        try:
            lines = pl.scan_csv(
                # The mark keeps polars from taking a first cell such as x^2 for compressed data.
                self._path or BOM + self._content[:].removeprefix(BOM),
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
        """Looks for signs of rows with too few cells, which polars silently fills with nulls."""
        last = cells.to_series(self._width - 1)
        if not last.has_nulls() or all(
            is_blank(column.filter(last.is_null())).all() for column in cells
        ):
            return False
        if self._content.find(b'"') >= 0:
            return True
        text, mark = self._content[:], self._delimiter.encode()
        above = b"".join(text.split(b"\n", self._n_above)[:-1])
        return text.count(mark) - above.count(mark) != len(cells) * (self._width - 1)

    def by_rows(self, ragged: str | None) -> tuple[pl.DataFrame, list[int]]:
        """Works as `read` does, with the csv module, which is slow but can name a faulty line."""
        parts, rows, skipped, line = [], [], [], self._n_before + self._n_above
        schema = dict.fromkeys(map(str, range(self._width)), pl.String)
        below = records(self._content[:], self._delimiter, self._n_above, True, self._n_before)
        try:
            for position, (end, row) in enumerate(below):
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
        pad = ", or --ragged pad to fill short ones with missing values" * (n_cells < self._width)
        return InputError(
            f"Line {line} of {self._name} has {n_cells} cells, but the header has {self._width}. "
            f"Mend it, or pass --ragged skip to leave such rows out{pad}. "
            "If the wrong row was taken for the header, pass --header-row."
        )

    def blank_lines(self, rows: list[int]) -> list[int]:
        """Picks the rows that are blank lines, as opposed to delimiters between empty cells."""
        below = records(self._content[:], self._delimiter, self._n_above)
        widths = [len(cells) for _, cells in islice(below, rows[-1] + 1)]
        return [row for row in rows if row >= len(widths) or widths[row] < 2]

    def locate(self, row: int) -> str:
        below = records(self._content[:], self._delimiter, self._n_above)
        ends = [end for end, _ in islice(below, row)]
        return f"line {self._n_before + (ends[-1] if ends else self._n_above) + 1}"
