"""Counts what a parser of delimited text does not report: short rows, and codes such as 042."""

import numpy as np

from fasttree.arrays import Bytes
from fasttree.kernels.runtime.decorators import inline, kernel
from fasttree.kernels.runtime.intrinsics import at

_LF, _SPACE, _QUOTE, _PLUS, _MINUS, _SLASH, _ZERO, _NINE, _COLON = b'\n "+-/09:'
_BLOCK = 512


@kernel()
def count_byte(text: Bytes, byte: int) -> int:
    """Works as `bytes.count` does, but on many bytes at once and without the GIL."""
    n_found, wanted = 0, np.uint8(byte)
    for start in range(0, len(text), _BLOCK):
        block, n_in_block = text[start : start + _BLOCK], np.int16(0)
        for i in range(len(block)):
            n_in_block = np.int16(n_in_block + (block[at(i)] == wanted))
        n_found += int(n_in_block)
    return n_found


@kernel()
def count_codes(text: Bytes, delimiter: int) -> int:
    """Counts the cells that are a zero and more digits, after any sign.

    The text must start with a line that has none, and end with a line feed. What looks like such a
    cell inside a quoted one is counted as well.
    """
    n_codes = 0
    for start in range(2, len(text) - 2, _BLOCK):
        block = text[start - 2 : start + _BLOCK + 2]
        if _may_have_code(block, delimiter):
            for i in range(start, start + len(block) - 4):
                n_codes += text[at(i)] == _ZERO and _is_code(text, i, delimiter)
    return n_codes


@inline
def _may_have_code(block: Bytes, delimiter: int) -> bool:
    """Tests without branches, and so on many bytes at once. Most dates and times do not pass."""
    found, mark = False, np.uint8(delimiter)
    for i in range(len(block) - 4):
        earlier, before = block[at(i)], block[at(i + 1)]
        zero, after, later = block[at(i + 2)], block[at(i + 3)], block[at(i + 4)]
        starts = (before <= _PLUS) | (before == mark)
        starts |= (before == _MINUS) & ((earlier <= _QUOTE) | (earlier == mark))
        goes_on = ((later < _MINUS) | (later > _SLASH)) & (later != _COLON) | (later == mark)
        found |= starts & (zero == _ZERO) & (after >= _ZERO) & (after <= _NINE) & goes_on
    return found


@inline
def _is_code(text: Bytes, zero: int, delimiter: int) -> bool:
    start, stop = zero - 1, zero + 1
    if text[start] != delimiter and (text[start] == _PLUS or text[start] == _MINUS):
        start -= 1
    while _is_padding(text[start], delimiter):
        start -= 1
    if text[start] != delimiter and text[start] != _LF:
        return False
    while _ZERO <= text[stop] <= _NINE:
        stop += 1
    has_digits = stop > zero + 1
    while _is_padding(text[stop], delimiter):
        stop += 1
    return has_digits and (text[stop] == delimiter or text[stop] == _LF)


@inline
def _is_padding(byte: int, delimiter: int) -> bool:
    return byte != delimiter and byte != _LF and (byte <= _SPACE or byte == _QUOTE)
