"""Reads CSV, TSV and their kin. The csv module reads the first rows, and polars the rest."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fasttree.data.spelling.marks import MISSING_MARKS
from fasttree.errors import InputError
from fasttree.io.body import BOM, Body, records
from fasttree.io.grid import Grid, empty_rows, filled, find_header, name_columns, without_idle_rows
from fasttree.io.options import ReadOptions
from fasttree.io.sources import Content
from fasttree.io.totals import without_totals
from fasttree.kernels.encode.text import has_leading_zero
from fasttree.threads import thread_count, thread_map

_DELIMITERS = "\t;|,"  # A comma loses a tie, since it is the likeliest to be inside cells.
_TOP_BYTES, _TOP_ROWS = 1 << 20, 1000
_HINT = re.compile(rb'"?sep=(.)"?\r?\n')  # Excel reads such a first line as the delimiter.
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]?\d+)?")
_ONE_NUMBER = re.compile(rb"(-?[\d.]+(,\d+)?)?")


def read_delimited(
    content: Content, path: Path | None, options: ReadOptions, verbatim: bool, name: str
) -> Grid:
    """Reads UTF-8 `content`. If `path` is given, it has the same bytes, and polars reads it."""
    return next(read_pieces(iter([content]), path, options, verbatim, name))


def read_pieces(
    pieces: Iterator[Content], path: Path | None, options: ReadOptions, verbatim: bool, name: str
) -> Iterator[Grid]:
    """Yields a grid for each piece. Pieces end where a record does; the first has the header."""
    content = next(pieces, b"")
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    head = content[: content.find(b"\n", _TOP_BYTES) + 1 or len(content)].removeprefix(BOM)
    if b"\r" in head and b"\n" not in head:  # Old Macs end lines with a carriage return.
        head, content, path = head.replace(b"\r", b"\n"), content[:].replace(b"\r", b"\n"), None
    hint = _HINT.match(head)
    delimiter = options.delimiter or (hint[1].decode() if hint else _likeliest_delimiter(head))
    top = list(islice(records(head, delimiter), _TOP_ROWS + (options.header_row or 0)))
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
        header = ["", *header]  # R gives its column of row names no name.
    width = len(header or (body[0] if body else ()))
    if width == 0:
        raise InputError(f"{name} is empty. It needs a header and at least one row.")

    n_lines = top[position][0] if header else 0
    is_quick = (
        path is not None
        and not verbatim
        and delimiter != ";"
        and options.decimal != ","
        and delimiter in _DELIMITERS
    )
    types = _plain_types(content, body, header or [], options) if is_quick else {}
    n_before, checks = 0, options.header_row is None
    while True:
        reader = Body(content, path, delimiter, n_lines, width, name, n_before)
        following = next(pieces, None)
        cells, skipped = reader.read(head, types, options.ragged)
        cells = name_columns(cells, header, checks, name)
        empty = empty_rows(cells)
        if options.every_row and empty:
            empty = reader.blank_lines(empty)
        grid = without_idle_rows(Grid(name, cells, reader.locate, False, delimiter), skipped, empty)
        is_last = following is None and not options.every_row
        yield without_totals(grid, is_whole=n_before == 0) if is_last else grid
        if following is None:
            return
        n_before, n_lines, checks = n_before + content[:].count(b"\n"), 0, False
        content, head = following, following[:_TOP_BYTES]


def _likeliest_delimiter(head: bytes) -> str:
    def fit(delimiter: str) -> tuple[float, int]:
        """Returns the share of rows that have the usual number of cells, and that number."""
        widths = [len(row) for _, row in islice(records(head, delimiter), 200) if filled(row)]
        counts = Counter(width for width in widths if width > 1)
        shares = [(count / len(widths), width) for width, count in counts.items()]
        return max(shares, default=(0, 0))

    first, *below = head.splitlines()[:200] or [b""]
    if (
        not re.search(rb"[,\t|]", first)
        and all(map(_ONE_NUMBER.fullmatch, below))
        and any(b"," in line for line in below)
    ):
        return ";"  # The file is one column of numbers with decimal commas.
    fits = {delimiter: fit(delimiter) for delimiter in _DELIMITERS}
    best = max(fits, key=fits.__getitem__)
    # A delimiter inside the cells of one column is missing from the header, and a title has none.
    n_rows = sum(1 for line in head.splitlines()[:200] if line.strip())
    return best if 2 * fits[best][0] * n_rows >= min(n_rows, 100) else ","


def _plain_types(
    content: Content, body: list[list[str]], header: list[str], options: ReadOptions
) -> dict[int, tuple[Any, str]]:
    """Guesses from the first rows the type and missing mark of columns that polars can parse."""
    found: dict[int, tuple[Any, str]] = {}
    for j, name in enumerate(header):
        cells = {row[j] for row in body if j < len(row)} - {""}
        marks = {cell for cell in cells if cell.lower() in MISSING_MARKS}
        values = cells - marks
        if not values or name.strip() in options.categorical or options.missing_value:
            continue
        if len(marks) <= 1 and all(map(_PLAIN_NUMBER.fullmatch, values)):
            is_whole = all(value.lstrip("-").isdecimal() for value in values)
            found[j] = pl.Int64 if is_whole else pl.Float64, min(marks, default="")
        elif 10 * len(values) < len(body) and not any(value[0].isdecimal() for value in values):
            found[j] = pl.Categorical, ""
    if any(kind == pl.Int64 for kind, _ in found.values()) and _may_have_codes(content):
        found = {j: (kind, mark) for j, (kind, mark) in found.items() if kind != pl.Int64}
    # Types are safe only with a column of numbers, which fails to parse if the header is repeated.
    return found if any(kind != pl.Categorical for kind, _ in found.values()) else {}


def _may_have_codes(content: Content) -> bool:
    """Tells whether a cell starts with a zero and another digit, which an integer would lose."""
    text = np.frombuffer(content, np.uint8)
    parts = [text[start : start + _TOP_BYTES + 2] for start in range(0, len(text), _TOP_BYTES)]
    return any(thread_map(has_leading_zero, parts, thread_count(-1)))
