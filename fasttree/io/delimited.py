"""Opens CSV, TSV and their kin. The first rows show the delimiter, the header and the width."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, filterfalse, islice
from typing import NamedTuple

import polars as pl

from fasttree.data.reading.groups import unstacked
from fasttree.errors import InputError
from fasttree.io.grid import Grid, Hints, TableFile, reading_threads
from fasttree.io.header import (
    TOP_ROWS,
    Row,
    check_names,
    column_names,
    find_header,
    has_number,
    may_be_blank,
    n_filled,
    trimmed_row,
)
from fasttree.io.options import SPACES_AND_TABS, ReadOptions, notice
from fasttree.io.pieces import long_row, pieces, records
from fasttree.io.rows import REMARK, is_comment, read_piece
from fasttree.io.sources import HEAD_BYTES, Content
from fasttree.limits import MOST_ROW_BYTES
from fasttree.threads import map_ahead
from fasttree.tuning import TUNING

_DELIMITERS = "\t;|,"  # A comma loses a tie, since it is the likeliest to be inside cells.
_HINT = re.compile(rb'"?sep=(.)"?\r?\n')  # Excel reads such a first line as the delimiter.
_ONE_NUMBER = re.compile(rb"(-?[\d.]+(,\d+)?)?")
_ALIGNED_NUMBERS = re.compile(rb"[\d.?] {2,}[-\d?]")
_RULE = re.compile(rb"[-:+|= \t]*(---|===)[-:+|= \t]*\r?\n")  # It underlines a header.
_DATE_AND_TIME = re.compile(r"\d+[-/.]\d+[-/.]\d+ \d+:\d\d\S*")
_FEWEST_ROWS, _TOP_BYTES = 12, 1 << 15
_WIDE = 250  # columns
_WHOLE_FACTOR = 4


class _Top(NamedTuple):
    """One of the first rows."""

    text: bytes
    cells: list[str]
    is_remark: bool


def open_delimited(content: Content, options: ReadOptions, is_whole: bool) -> TableFile:
    name, n_above = content.name, options.header_row or 0
    head = _head(content, n_above)
    hint = _HINT.match(head)
    if delimiter := options.delimiter or (hint and hint[1].decode()):
        top = _top_rows(head, delimiter, n_above)
    else:
        delimiter, top = _likeliest_delimiter(head, n_above)
    usual = Counter(len(row.cells) for row in top if row.cells and not row.is_remark).most_common(1)
    for i, row in enumerate(top):  # A row that starts with # but has the usual width is data.
        if row.is_remark and (not usual or len(row.cells) == usual[0][0]):
            is_apart = delimiter == SPACES_AND_TABS and row.cells[0] in ("%", "//")
            is_preamble = is_apart and all(above.is_remark for above in top[:i])
            top[i] = row._replace(is_remark=is_preamble or is_comment(row.text, delimiter, False))
    position = _header_position(top, bool(hint), options.header_row, name)
    header = top[position].cells if position >= 0 else []
    if header and _RULE.fullmatch(b"".join(row.text for row in top[position + 1 :][:1])):
        position += 1
    below = [row for row in top[position + 1 :] if any(row.cells)]
    below = [row for row in below if not row.is_remark] or below
    body = [row.cells for row in below]
    if delimiter == SPACES_AND_TABS and header[:1] == ["#"] and len(header) - 1 in map(len, body):
        header = header[1:]  # NumPy writes the names as a comment.
    if header and delimiter != ",":  # A spreadsheet that took the file for CSV has padded it.
        header = [*header[:-1], header[-1].rstrip(",")]
    if header and len(body) > 1 and all(len(row) == len(header) + 1 for row in body):
        header = _with_unnamed_column(header, body, below[0].text.startswith(b'"'), name)
    width = len(header) or Counter(map(len, body)).most_common(1)[0][0]
    names = column_names(header, width)
    check_names(names, body, options.header_row is None, name)

    above = b"".join(row.text for row in top[: position + 1])
    # Short cells take the most memory for their bytes, and each column of a piece has a fixed cost.
    cell_bytes = sum(len(row.text) for row in below) // max(len(below) * width, 1)
    piece_bytes = TUNING.piece_bytes * min(cell_bytes + 1, 8) // 8 * min(width // _WIDE + 1, 4)
    if is_whole:  # The pieces in hand are little beside the table, and fewer of them cost less.
        piece_bytes = max(piece_bytes, _WHOLE_FACTOR * TUNING.piece_bytes)

    def grids(hints: Hints) -> Iterator[Grid]:
        blocks = _after(content.text_blocks(min(piece_bytes + 1, 4 * HEAD_BYTES)), len(above))
        parts = pieces(blocks, piece_bytes, delimiter, width, len(above.splitlines()) + 1, name)
        read = partial(read_piece, names, hints, options.ragged, name)
        with content.decoding():
            yield from map_ahead(read, parts, reading_threads())

    file = TableFile(name, names, grids, "line", delimiter, may_be_blank(names, header, body))
    if not content.is_packed and content.size < TUNING.piece_bytes // 4:
        return file
    rows = [row for row in body if len(row) == width and row != header][:-1]  # It may be a total.
    cells = pl.Series(list(chain.from_iterable(zip(*rows, strict=True))), dtype=pl.String)
    return replace(
        file, top=pl.DataFrame(list(map(pl.Series.alias, unstacked(cells, width), names)))
    )


def _head(content: Content, n_above: int) -> bytes:
    """Returns enough whole lines to judge the file by."""
    head = b""
    for block in content.text_blocks(HEAD_BYTES):
        head += block
        lines = head.splitlines(keepends=True) if b"\n" in block or b"\r" in block else []
        rows = filterfalse(REMARK.match, filter(bytes.strip, lines))
        if any(islice(rows, _FEWEST_ROWS + n_above, None)):
            return head if len(block) < HEAD_BYTES // 4 else head[: len(head) - len(lines[-1])]
        if len(head) > MOST_ROW_BYTES:
            if len(lines := head.splitlines(keepends=True)) < 3:
                raise long_row(len(lines), content.name)
            return head[: len(head) - len(lines[-1])]
    return head


def _after(blocks: Iterator[bytes], n_bytes: int) -> Iterator[bytes]:
    for block in blocks:
        if n_bytes < len(block):
            return chain([block[n_bytes:]], blocks)
        n_bytes -= len(block)
    return blocks


def _top_rows(head: bytes, delimiter: str, n_above: int) -> list[_Top]:
    top: list[_Top] = []
    n_rows, n_bytes = -n_above, 0
    for lines, cells, _ in records(head, delimiter, "surrogateescape"):
        text = "".join(lines).encode("utf-8", "surrogateescape")
        top.append(_Top(text, trimmed_row(cells), is_comment(text, delimiter, True)))
        if any(cells) and not top[-1].is_remark:
            n_rows, n_bytes = n_rows + 1, n_bytes + len(text)
        if n_rows >= (TOP_ROWS if n_bytes < _TOP_BYTES else _FEWEST_ROWS):
            break
    return top


def _header_position(top: list[_Top], has_hint: bool, given: int | None, name: str) -> int:
    """A comment is not the header, unless the names are nowhere else, as in `# x y`."""
    rows: list[Row] = [[] if has_hint and i == 0 else row.cells for i, row in enumerate(top)]
    first = next((i for i, row in enumerate(top) if any(rows[i]) and not row.is_remark), 0)
    if given is None and first:
        names, row = rows[first - 1], rows[first]
        is_apart = names[:1] == ["#"]
        are_names = n_filled(names) - is_apart == len(row) and (is_apart or has_number(row))
        rows[: first - are_names] = [[]] * (first - are_names)
    return find_header(rows, given, name)


def _with_unnamed_column(
    header: list[str], body: list[list[str]], is_quoted: bool, name: str
) -> list[str]:
    """Completes a header that is a cell short. R gives its column of row names no name."""
    if not any(row[-1] for row in body):
        return header
    for j in range(1, len(header) + 1):
        if all(_DATE_AND_TIME.fullmatch(" ".join(row[j - 1 : j + 1])) for row in body):
            notice(
                f"The header is a cell short, so the times after {header[j - 1]!r} have no name."
            )
            return [*header[:j], "", *header[j:]]
    first = [row[0] for row in body]
    are_integers = all(map(str.isdecimal, first))
    if len(set(first) - {""}) < len(first) or (
        has_number(first) and not (are_integers or is_quoted)
    ):
        notice("The header is a cell short, so the last column has no name.")
        return [*header, ""]
    counts_rows = any(first == list(map(str, range(k, k + len(first)))) for k in (0, 1))
    if are_integers and not (is_quoted or counts_rows):
        raise InputError(
            f"The header of {name} has {len(header)} names, but its rows have {len(header) + 1} "
            "cells. The first column or the last may lack its name. Add it to the header, or pass "
            "--header-row 0 after deleting the header."
        )
    notice("The header is a cell short, so the first column is taken for the names of the rows.")
    return ["", *header]


def _likeliest_delimiter(head: bytes, n_above: int) -> tuple[str, list[_Top]]:
    first, *below = head[:HEAD_BYTES].splitlines()[:TOP_ROWS] or [b""]
    has_decimal_commas = (
        not re.search(rb"[,\t|]", first)
        and all(map(_ONE_NUMBER.fullmatch, below))
        and any(b"," in line for line in below)
    )
    tried = ";" if has_decimal_commas else [d for d in _DELIMITERS if d.encode() in head] or ","
    tops = {delimiter: _top_rows(head, delimiter, n_above) for delimiter in tried}
    fits = {delimiter: _fit(top[max(n_above - 1, 0) :]) for delimiter, top in tops.items()}
    best = max(fits, key=fits.__getitem__)
    if (
        best == ","
        and fits.get(";", (0,))[0] == fits[best][0] > 0
        and _has_only_decimals(tops[";"])
    ):
        best = ";"
    if best == "\t" and all(map(_ALIGNED_NUMBERS.search, below or [b""])):
        tops[SPACES_AND_TABS] = top = _top_rows(head, SPACES_AND_TABS, n_above)
        if (fit := _fit(top[max(n_above - 1, 0) :])) > fits[best]:
            best, fits[SPACES_AND_TABS] = SPACES_AND_TABS, fit
    for spaces in (SPACES_AND_TABS, " "):
        if fits[best][0] < 1:
            tops[spaces] = _top_rows(head, spaces, n_above)
            fits[spaces] = _fit(top := tops[spaces][max(n_above - 1, 0) :])
            if fits[spaces][0] > fits[best][0] and _is_table(top, *fits[spaces]):
                best = spaces
    # If few rows have the delimiter, it is only a character in some cells of a lone column.
    n_lines = 1 + len(below)
    if not has_decimal_commas and fits[best][0] * n_lines < min(n_lines, 100) / 2:
        return ",", tops.get(",") or _top_rows(head, ",", n_above)
    return best, tops[best]


def _has_only_decimals(top: list[_Top]) -> bool:
    """Tells whether every comma below the first row is in a number."""
    return all(has_number([cell]) for row in top[1:] for cell in row.cells if "," in cell)


def _fit(top: list[_Top]) -> tuple[float, int]:
    """Returns the share of rows that have the usual number of cells, and that number.

    Empty cells at the end of a row may count or not.
    """
    rows = [row.cells for row in top if any(row.cells) and not row.is_remark]
    ranges = Counter((len(bytes(map(bool, row)).rstrip(b"\0")), len(row)) for row in rows)
    widths = {least for least, _ in ranges} - {1}
    n_fitting = {w: sum(n for (a, b), n in ranges.items() if a <= w <= b) for w in widths}
    return max(((n / len(rows), width) for width, n in n_fitting.items()), default=(0.0, 0))


def _is_table(top: list[_Top], share: float, width: int) -> bool:
    """Tells a table with spaces between its cells from one column of phrases."""
    rows = [row.cells for row in top if any(row.cells) and not row.is_remark]
    if not any(map(has_number, rows)):
        return share == 1 and width > 2
    has_names = any(
        len(row) in (width, max(width - 1, 2)) and not has_number(row) for row in islice(rows, 10)
    )
    return share > 0.6 and (has_names or len(rows[0]) >= width)
