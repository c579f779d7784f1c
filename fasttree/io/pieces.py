"""Cuts delimited text into pieces of whole rows, in the regular form that polars reads rightly.

In that form every line ends with a line feed, and a quote only opens a cell, closes it or is
doubled. The csv module, which is slower but more forgiving, rewrites any other piece.
"""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from fasttree.arrays import Bytes, Mask
from fasttree.errors import InputError
from fasttree.io.options import SPACES_AND_TABS
from fasttree.kernels.encode.delimited import count_byte
from fasttree.limits import MOST_ROW_BYTES

TAB, LF, CR, SPACE, QUOTE = b'\t\n\r "'
_OTHER_SPACES = "\xa0\u3000"  # Web pages and Chinese keyboards give these.
_AS_SPACES = dict.fromkeys(map(ord, "\t" + _OTHER_SPACES), " ")


class Piece(NamedTuple):
    """Its text starts with an extra line, from which polars takes the width and the compression."""

    text: bytes
    delimiter: str
    first_line: int
    n_lines: int  # These two leave the extra line out.


def pieces(
    blocks: Iterable[bytes], n_bytes: int, delimiter: str, width: int, line: int, name: str
) -> Iterator[Piece]:
    """Joins the blocks to at least one piece of about `n_bytes`. `line` is the first's number."""
    extra = _character(delimiter).encode().join([b"1"] * width) + b"\n"
    held, is_first, has_ended_line = io.BytesIO(), True, True
    held.write(extra)
    for block in chain(blocks, [None]):
        is_last = block is None
        if block is None:
            block = b"" if has_ended_line else b"\n"
        has_ended_line = block.endswith(b"\n") or (has_ended_line and not block)
        end = max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1
        n_held = held.tell() - len(extra) + len(block)
        if not is_last and (n_held < n_bytes or not end):
            if n_held > n_bytes + MOST_ROW_BYTES:
                raise long_row(line + held.getvalue().count(b"\n") - 1, name)
            held.write(block)
            continue
        held.write(block[:end])
        lines = held.getvalue()
        lines = _with_plain_spaces(lines) if delimiter == SPACES_AND_TABS else lines
        regular, n_used = _regular(lines, delimiter, line - 1)
        if delimiter == SPACES_AND_TABS:
            regular = _with_single_spaces(regular)
        n_lines = count_byte(np.frombuffer(regular, np.uint8), LF) - 1
        if n_lines or (is_first and is_last):
            yield Piece(regular, _character(delimiter), line, n_lines)
            line, is_first = line + n_lines, False
        held = io.BytesIO()
        n_held = held.write(extra + lines[n_used:] + block[end:]) - len(extra)
        if n_used < len(lines) and (is_last or n_held > MOST_ROW_BYTES):
            raise _open_quote(line)
        if n_used < len(lines):  # Until the quote closes, each try reads all of it again.
            n_bytes = max(n_bytes, min(2 * n_held, MOST_ROW_BYTES))


def long_row(line: int, name: str) -> InputError:
    return InputError(
        f"Line {line} of {name} is longer than {MOST_ROW_BYTES // 10**6} MB, which is the limit "
        "for a row and so for a cell. Shorten or remove it."
    )


def _open_quote(line: int) -> InputError:
    return InputError(
        f"Line {line} opens a quote that swallows the lines after it. "
        "Close it, or write the cell in quotes with its own quote doubled."
    )


def _character(delimiter: str) -> str:
    return " " if delimiter == SPACES_AND_TABS else delimiter


def is_unquoted(text: Bytes) -> Mask:
    """Tells of each byte of regular text whether it is outside quotes."""
    is_quote = text == QUOTE
    return ~np.logical_xor.accumulate(is_quote) if is_quote.any() else ~is_quote


def _regular(lines: bytes, delimiter: str, line: int) -> tuple[bytes, int]:
    """Returns the rows that no quote leaves open, and the number of bytes that they took."""
    text = np.frombuffer(lines, np.uint8)
    has_bare_returns = (
        b"\r" in lines and (text.take(np.flatnonzero(text == CR) + 1, mode="clip") != LF).any()
    )
    if b'"' not in lines:
        ended = lines.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if has_bare_returns else lines
        return ended, len(lines)
    quotes = np.flatnonzero(text == QUOTE)
    before, after = text[quotes[::2] - 1], text[quotes[1::2] + 1]
    is_edge, mark = np.zeros(256, bool), ord(_character(delimiter))
    is_edge[[LF, CR, QUOTE, mark, TAB if delimiter == SPACES_AND_TABS else mark]] = True
    # Two ditto marks look like one cell that starts and ends with the delimiter.
    spans = quotes[: len(quotes) & ~1].reshape(-1, 2)
    spans = spans[text[spans[:, 0] + 1] == mark]
    may_be_ditto = ((text[spans[:, 1] - 1] == mark) & (np.diff(spans).ravel() > 2)).any()
    may_be_stray = delimiter == "\t" and ((text == TAB) & ~is_unquoted(text)).any()
    are_at_edges = is_edge[before].all() and is_edge[after].all()
    if has_bare_returns or may_be_ditto or may_be_stray or not are_at_edges:
        return _rewritten(lines, delimiter, line)
    if len(quotes) % 2:
        lines = lines[: np.flatnonzero((text == LF) & is_unquoted(text)).max(initial=-1) + 1]
    return lines, len(lines)


def records(
    text: bytes, delimiter: str, errors: str = "strict", n_tabs: int = 0
) -> Iterator[tuple[list[str], list[str], bool]]:
    """Yields each row's lines and cells, and whether the text ends inside one of its quotes.

    `n_tabs` is the number of tabs in a row, if they are the delimiter.
    """
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    lines: list[str] = []
    has_ended = False

    def remembered() -> Iterator[str]:
        nonlocal has_ended
        stream = io.TextIOWrapper(io.BytesIO(text), "utf-8", errors, newline="")
        for line, following in pairwise(chain(stream, [""])):
            lines.append(line)
            if delimiter == SPACES_AND_TABS:
                line = line.translate(_AS_SPACES).strip() + "\n"
            if len(lines) == 1 and '"' in line:
                line = _with_doubled_quotes(line, following, mark, n_tabs)
            yield line
        has_ended = True

    mark = _character(delimiter)
    for cells in csv.reader(remembered(), delimiter=mark, skipinitialspace=delimiter != " "):
        yield lines, cells, has_ended
        lines = []


def _with_doubled_quotes(line: str, following: str, mark: str, n_tabs: int) -> str:
    """Mends a row whose quotes are escaped by backslashes, or are mere characters between tabs."""
    is_escaped = '\\"' in line
    is_full = n_tabs and line.count("\t") == n_tabs
    if not (is_escaped or is_full) or _is_well_quoted([line], [], mark):
        return line
    if is_escaped and _is_well_quoted([doubled := line.replace('\\"', '""')], [], mark):
        return doubled
    if is_full and (line.count('"') % 2 == 0 or following.count("\t") == n_tabs):
        cells = line.rstrip("\r\n").replace('"', '""').split("\t")
        return '"' + '"\t"'.join(cells) + '"\n'
    return line


def _rewritten(text: bytes, delimiter: str, line: int) -> tuple[bytes, int]:
    written, n_used, mark = io.StringIO(), len(text), _character(delimiter)
    writer = csv.writer(written, delimiter=mark)
    n_tabs = text.count(b"\t", 0, text.find(b"\n")) if delimiter == "\t" else 0
    for lines, cells, is_open in records(text, delimiter, n_tabs=n_tabs):
        if is_open:
            n_used -= len("".join(lines).encode())
            break
        if len(lines) > 1 and not _is_well_quoted(lines, cells, mark):
            raise _open_quote(line)
        writer.writerow(cells)
        line += len(lines)
    return written.getvalue().encode(), n_used


def _is_well_quoted(lines: list[str], cells: list[str], mark: str) -> bool:
    """Tells whether a row is well quoted, and not just between ditto marks."""
    try:
        list(csv.reader(lines, delimiter=mark, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return not any("\n" in cell and cell[0] == cell[-1] == mark for cell in cells)


def _with_plain_spaces(lines: bytes) -> bytes:
    for space in "" if lines.isascii() else _OTHER_SPACES:
        lines = lines.replace(space.encode(), b" ")
    return lines


def _with_single_spaces(regular: bytes) -> bytes:
    """Leaves one space between two cells, and none at either end of a line."""
    text = np.frombuffer(regular, np.uint8)
    is_gap = ((text == SPACE) | (text == TAB) | (text == CR)) & is_unquoted(text)
    kept = np.flatnonzero(~is_gap | ~np.roll(is_gap, -1))
    text, is_gap = text[kept], is_gap[kept]
    text[is_gap] = SPACE
    return text[~(is_gap & ((np.roll(text, 1) == LF) | (np.roll(text, -1) == LF)))].tobytes()
