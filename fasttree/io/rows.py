"""Parses a piece of delimited text with polars, and finds its comments and ragged rows."""

import re

import numpy as np
import polars as pl

from fasttree.data.spelling.marks import MISSING_MARKS
from fasttree.errors import InputError
from fasttree.io.grid import Grid
from fasttree.io.header import trimmed_row
from fasttree.io.pieces import CR, LF, Piece, is_unquoted, records

# A line that starts so is a comment, however many cells it seems to have.
REMARK = re.compile(rb"#[ \t]+[A-Za-z\x80-\xff]")
_COMMENT_SIGNS = (b"#", b"%", b"//", b"|")


def is_comment(line: bytes, delimiter: str, is_ragged: bool) -> bool:
    if not line.startswith(_COMMENT_SIGNS) or line.startswith(delimiter.encode()):
        return False
    first = line.partition(delimiter.encode())[0].strip().decode(errors="replace")
    return bool(REMARK.match(line)) or (is_ragged and first.lower() not in MISSING_MARKS)


def read_piece(names: list[str], ragged: str | None, file: str, piece: Piece) -> Grid:
    text, mark, width = np.frombuffer(piece.text, np.uint8), ord(piece.delimiter), len(names)
    try:
        cells = _parsed(piece, names, False)
    except pl.exceptions.PolarsError:
        piece.text.decode()  # If that is what failed, it raises an error that says so.
        return _inspected(_parsed(piece, names, True), ragged, file, piece)
    # polars fills a short row with nulls, and says nothing.
    has_short_rows = cells.to_series(width - 1).has_nulls() and (
        b'"' in piece.text or np.count_nonzero(text == mark) != len(cells) * (width - 1)
    )
    has_remarks = b"#" in piece.text and re.search(rb"(?m)^#", piece.text)
    if has_short_rows or has_remarks or len(cells) != piece.n_lines:
        return _inspected(cells, ragged, file, piece)
    return Grid.of(cells, piece.first_line)


def _parsed(piece: Piece, names: list[str], cuts_long_rows: bool) -> pl.DataFrame:
    # polars judges the width, and whether the text is compressed, by its first line.
    first = b"_" + piece.delimiter.encode() * (len(names) - 1) + b"\n"
    cells = pl.read_csv(
        first + piece.text,
        has_header=False,
        separator=piece.delimiter,
        schema=dict.fromkeys(map(str, range(len(names))), pl.String()),
        truncate_ragged_lines=cuts_long_rows,
    )
    cells.columns = names
    return cells.slice(1)


def _inspected(cells: pl.DataFrame, ragged: str | None, file: str, piece: Piece) -> Grid:
    """Counts the cells of each row, and reads those that are odd again one by one."""
    text, width = np.frombuffer(piece.text, np.uint8), cells.width
    unquoted, is_end = is_unquoted(text), text == LF
    ends = np.flatnonzero(is_end & unquoted)
    starts = np.append(0, ends + 1)[:-1]
    ends -= text[ends - 1] == CR
    marks = np.flatnonzero((text == ord(piece.delimiter)) & unquoted)
    n_before = marks.searchsorted(starts)
    n_extra = marks.searchsorted(ends) - n_before + 1 - width
    lines = piece.first_line + np.flatnonzero(is_end).searchsorted(starts)
    # Delimiters at the end of a row do not make it long.
    long = np.flatnonzero(n_extra > 0)
    n_extra[long[marks[n_before[long] + width - 1] + n_extra[long] == ends[long]]] = 0

    idle = np.flatnonzero((starts == ends) & (width > 1)).tolist()
    left_out: dict[str, list[int]] = {}
    for row in np.flatnonzero(
        (n_extra != 0) & (starts < ends) | (text[starts] == ord("#"))
    ).tolist():
        line = piece.text[starts[row] : ends[row]]
        found = trimmed_row(next(records(line, piece.delimiter))[1])
        is_ragged = any(found[width:]) or len(found) < width
        if is_comment(line, piece.delimiter, is_ragged):
            reason = "comment lines"
        elif not is_ragged or (len(found) < width and ragged == "pad"):
            continue
        elif not any(found):
            reason = ""
        elif ragged == "skip":
            reason = "ragged rows"
        else:
            raise _ragged(lines[row], len(found), width, file)
        idle.append(row)
        left_out.setdefault(reason, []).append(lines[row])
    left_out.pop("", None)
    return Grid(cells, lines, left_out).without(idle)


def _ragged(line: int, n_cells: int, width: int, file: str) -> InputError:
    pad = ", or --ragged pad to fill short ones with missing values" * (n_cells < width)
    return InputError(
        f"Line {line} of {file} has {n_cells} cells, but the header has {width}. "
        f"Mend it, or pass --ragged skip to leave such rows out{pad}. "
        "If the wrong row was taken for the header, pass --header-row."
    )
