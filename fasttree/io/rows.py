"""Parses a piece of delimited text with polars, and finds its comments and ragged rows."""

import math
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from fasttree.data.spelling.marks import MISSING_MARKS
from fasttree.errors import InputError
from fasttree.io.grid import Grid, Hints, nameless
from fasttree.io.header import trimmed_row
from fasttree.io.options import SPACES_AND_TABS
from fasttree.io.pieces import CR, LF, Piece, is_unquoted, records
from fasttree.kernels.encode.delimited import count_byte, count_codes
from fasttree.kernels.encode.survey import EXACT_IN_FLOAT

# A line that starts so is a comment, unless it has the width of a row and a number in a cell.
REMARK = re.compile(rb"#[ \t]+[A-Za-z\x80-\xff]")
_COMMENT_SIGNS = (b"#", b"%", b"//", b"|", b"```")


def is_comment(line: bytes, delimiter: str, is_ragged: bool) -> bool:
    if not line.startswith(_COMMENT_SIGNS) or line.startswith(delimiter.encode()):
        return False
    first = line.partition(delimiter.encode())[0].strip().decode(errors="replace")
    if is_ragged:
        return first.lower() not in MISSING_MARKS
    has_number = delimiter not in (" ", SPACES_AND_TABS) and re.search(
        rb"%b-?\d" % re.escape(delimiter.encode()), line
    )
    return bool(REMARK.match(line)) and not has_number


def read_piece(names: list[str], hints: Hints, ragged: str | None, file: str, piece: Piece) -> Grid:
    text, mark, width = np.frombuffer(piece.text, np.uint8), ord(piece.delimiter), len(names)
    try:
        cells = _with_numbers(piece, names, dict(hints))
        cells = _parsed(piece, names) if cells is None else cells
    except pl.exceptions.PolarsError:
        piece.text.decode()  # If that is what failed, it raises an error that says so.
        cells = _parsed(piece, names, truncate_ragged_lines=True)
        return _inspected(cells, ragged, file, piece)
    # polars fills a short row with nulls, and says nothing.
    has_short_rows = cells.to_series(width - 1).has_nulls() and (
        b'"' in piece.text or count_byte(text, mark) != (len(cells) + 1) * (width - 1)
    )
    has_remarks = b"#" in piece.text and b"\n#" in piece.text
    if has_short_rows or has_remarks or len(cells) != piece.n_lines:
        return _inspected(cells, ragged, file, piece)
    return Grid.of(cells, piece.first_line)


def _parsed(
    piece: Piece, names: list[str], dtypes: Mapping[int, pl.DataType] | None = None, **options: Any
) -> pl.DataFrame:
    # Columns go by position, since polars takes a name such as * for a pattern.
    schema: dict[str, pl.DataType] = dict.fromkeys(map(str, range(len(names))), pl.String())
    schema |= {str(j): dtype for j, dtype in (dtypes or {}).items()}
    cells = pl.read_csv(
        piece.text, has_header=False, separator=piece.delimiter, schema=schema, **options
    )
    cells.columns = names
    return cells.slice(1)


def _with_numbers(piece: Piece, names: list[str], hints: Hints) -> pl.DataFrame | None:
    """Parses the columns that have hints, or returns None if any cell needs a closer look."""
    hinted = {j: hints[name] for j, name in enumerate(names) if name in hints}
    marks = {hint.decimal for hint in hinted.values()}
    # With decimal commas, polars would still read 1.234 as a fraction.
    if not marks or (
        "," in marks and ("." in marks or piece.delimiter == "," or b"." in piece.text)
    ):
        return None
    dtypes = {j: pl.Float64() if hint.decimal else pl.Int64() for j, hint in hinted.items()}
    # Comparing each cell with a mark takes long, and a search for one byte next to nothing.
    is_present = cache(lambda mark: mark.encode()[:1] in piece.text and mark.encode() in piece.text)
    missing = {str(j): h.missing_mark for j, h in hinted.items() if is_present(h.missing_mark)}
    try:
        cells = _parsed(
            piece, names, dtypes, null_values=missing or None, decimal_comma="," in marks
        )
    except pl.exceptions.PolarsError:
        return None
    columns = cells.get_columns()
    for j, hint in hinted.items():
        if hint.decimal and math.isnan(columns[j].sum()):  # It may have been a word, such as -nan.
            return None
        if hint.decimal and not hint.has_fractions:
            values = columns[j].drop_nulls().to_numpy()
            if ((values != np.rint(values)) | (np.abs(values) >= EXACT_IN_FLOAT)).any():
                return None
            columns[j] = columns[j].cast(pl.Int64)
    # All codes must be in the columns that are still text.
    n_codes = count_codes(np.frombuffer(piece.text, np.uint8), ord(piece.delimiter))
    for j, column in enumerate(columns):
        if n_codes and j not in hinted:
            n_codes -= int(nameless(column).str.contains(r"^ *[+-]?0[0-9]+ *$").sum())
    return None if n_codes else pl.DataFrame(columns)


def _inspected(cells: pl.DataFrame, ragged: str | None, file: str, piece: Piece) -> Grid:
    """Counts the cells of each row, and reads those that are odd again one by one."""
    text, width = np.frombuffer(piece.text, np.uint8), cells.width
    unquoted, is_end = is_unquoted(text), text == LF
    ends = np.flatnonzero(is_end & unquoted)
    starts, ends = ends[:-1] + 1, ends[1:]
    ends -= text[ends - 1] == CR
    marks = np.flatnonzero((text == ord(piece.delimiter)) & unquoted)
    n_before = marks.searchsorted(starts)
    n_extra = marks.searchsorted(ends) - n_before + 1 - width
    lines = piece.first_line - 1 + np.flatnonzero(is_end).searchsorted(starts)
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
