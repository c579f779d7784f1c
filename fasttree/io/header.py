"""Finds the header among a table's first rows, and names the columns."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise, repeat, takewhile, zip_longest
from statistics import median_high

from fasttree.data.spelling.marks import MISSING_MARKS, SPACES
from fasttree.errors import InputError
from fasttree.io.options import notice

Row = Sequence[str]  # Its cells are trimmed.

TOP_ROWS = 200
_NUMBER = re.compile(r"[+-]?[\d.,]*\d[\d.,]*([eE][+-]?\d+)?")
_MEASUREMENT = re.compile(r"[+-]?\d*[.,]\d+([eE][+-]?\d+)?")
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}")
_MOST_NOTES = 10


def trimmed_row(cells: Iterable[str]) -> list[str]:
    return list(map(str.strip, cells, repeat(SPACES)))


def n_filled(row: Row) -> int:
    return len(row) - row.count("")


def has_number(row: Row) -> bool:
    return any(map(_NUMBER.fullmatch, row))


def empty_file(name: str) -> InputError:
    return InputError(f"{name} is empty. It needs a header and at least one row.")


def find_header(rows: Sequence[Row], given: int | None, name: str) -> int:
    """Returns the header's position among the first rows, or -1 if there is none.

    It is the first row that fills over half the table's width. Rows above it are a title.
    """
    if given is not None and given > len(rows):
        raise InputError(f"{name} has no row {given} for --header-row.")
    counts = list(map(n_filled, rows))
    if not any(counts):
        raise empty_file(name)
    if given is not None:
        return given - 1
    # The median width is used, since some rows may be ragged or have notes beside them.
    used = [position for position, count in enumerate(counts) if count]
    width = max(median_high(counts[position] for position in used), min(max(counts), 2))
    for turn, position in enumerate(used):
        has_index = not rows[position][0]
        below = [rows[other] for other in used[turn + 1 : turn + _MOST_NOTES]]
        is_wide = 2 * counts[position] > width or (width == 2 and has_index)
        if is_wide and not _has_fuller_names(below, counts[position] + has_index):
            break
    if title := [text for above in rows[:position] for text in above if text]:
        notice(
            f"The header is row {position + 1}. What is above it, such "
            f"as {title[0]!r}, is left out."
        )
    return position


def _has_fuller_names(below: Sequence[Row], n_names: int) -> bool:
    """Tells whether a fuller row of words comes just before the first row with numbers."""
    words = list(takewhile(lambda row: not has_number(row), below))
    if not words or len(words) == len(below):
        return False
    return n_filled(words[-1]) > n_names and MISSING_MARKS.isdisjoint(map(str.lower, words[-1]))


def column_names(header: Row, width: int) -> list[str]:
    names = [" ".join(text.splitlines()) for text in header] + [""] * (width - len(header))
    return [name or f"column {j + 1}" for j, name in enumerate(names)]


def may_be_blank(names: list[str], header: Row, body: Sequence[Row]) -> list[str]:
    """Lists the columns that have nothing in the header, nor in the first rows."""
    unnamed = [j for j in range(len(names)) if not any(header[j : j + 1])]
    return [names[j] for j in unnamed if not any(j < len(row) and row[j] for row in body)]


def check_names(names: list[str], body: Sequence[Row], is_guess: bool, file: str) -> None:
    """Refuses repeated names, and a header that looks like data if it `is_guess`."""
    if is_guess and (sign := _sign_of_data(names, body)):
        raise InputError(
            f"The first row of {file} looks like data ({sign!r}), not names. "
            "If there is no header, pass --header-row 0; otherwise give its row's number."
        )
    for repeated, count in Counter(names).most_common(1):
        if count > 1:
            raise InputError(
                f"{count} columns of {file} are named {repeated!r}. Rename all but one."
            )


def _sign_of_data(names: list[str], body: Sequence[Row]) -> str | None:
    if measured := next(filter(_MEASUREMENT.fullmatch, names), None):
        return measured
    for name, cell in zip(names, body[0] if body else (), strict=False):
        if _DATE.match(name) and _DATE.match(cell):
            return name
    if names in body:  # The header stands again, as it does in joined files.
        return None
    columns = zip_longest(*body)
    recurring = [name for name, cells in zip(names, columns, strict=False) if name in cells]
    integers = [name for name in names if name.removeprefix("-").isdecimal()]
    # Numbers as names, such as years or positions, are in order.
    steps = {(a < b) - (a > b) for a, b in pairwise(map(float, integers))}
    if steps not in ({1}, {-1}, set()) and 2 * len(integers) > len(names):
        return integers[0]
    words = [name for name in recurring if name not in integers]
    if (integers and words) or 2 * len(recurring) > len(names):
        return (words or recurring)[0]
    return None
