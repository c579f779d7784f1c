"""Kernels that survey the cells of a table of text, so that few need a closer look.

The cells are Arrow's views of texts, one column after another. `views` is the address of the views,
and `buffers` that of the list of their buffers.
"""

import math

import numpy as np

from fasttree.arrays import Floats, Int32s
from fasttree.kernels.encode.text import INLINE, VIEW, Texts, first_place, mix, text_at
from fasttree.kernels.runtime.decorators import inline, kernel
from fasttree.kernels.runtime.intrinsics import at, bit_length, read_int64, read_uint8, select

# These traits describe a number. data/reading/traits.py has those of other texts.
NUMBER = 1
NOT_FIRST_STYLE, NOT_SECOND_STYLE = 2, 4  # The styles are the decimal point, and the comma.
IN_DOUBT = 8  # Each style gives it another value, as with 1.234.
DOUBTFUL_COMMA = 16  # It is in doubt, and has a comma.
CODE = 32  # It is whole and has a leading zero, which belongs to the value, as in a postcode.
FRACTION = 64  # It is not whole, in any style.
HUGE = 128  # A float may not hold it exactly.
NO_PERCENTAGE = 256  # It is not 0, which suits any unit, and has no percent sign.
N_TRAIT_SETS = 512
NO_TEXT = 2  # No number has just this bit, so it can stand for a null.

EXACT_IN_FLOAT = 2.0**53
_PLUS, _COMMA, _MINUS, _POINT, _ZERO = b"+,-.0"
_EACH_BYTE = 0x0101010101010101


@kernel()
def describe_numbers(
    views: int, buffers: int, values: Floats, excluded: Floats, traits: Int32s
) -> None:
    """Writes the traits of each cell that was parsed to a finite value, unless that is `excluded`.

    A cell's decimal mark may have been a comma.
    """
    texts = Texts(views, buffers, 0)
    for i in range(len(values)):
        value = values[i]
        is_plain = math.isfinite(value)
        for other in range(len(excluded)):
            is_plain &= value != excluded[other]
        if not is_plain:
            continue
        address, length = text_at(texts, VIEW, i)
        found = _spelling_traits(address, length) | select(value != 0, NO_PERCENTAGE, 0)
        is_fraction = (found & IN_DOUBT == 0) & (value != np.floor(value))
        is_huge = abs(value) >= EXACT_IN_FLOAT
        traits[i] = found | select(is_fraction, FRACTION, 0) | select(is_huge, HUGE, 0)


@inline
def _spelling_traits(address: int, length: int) -> int:
    """Looks at a number's first digits and what follows them. Any view has nine bytes to read."""
    first = read_uint8(address)
    n_signs = int((first == _PLUS) | (first == _MINUS))
    start, length = address + n_signs, length - n_signs
    word = read_int64(start)
    # Of the bytes that a number may have, only digits have bit 4 set.
    others = ~word >> 4 & _EACH_BYTE
    n_digits = min(select(others == 0, 8, bit_length(others & -others) >> 3), length)
    while 8 <= n_digits < length and read_uint8(start + n_digits) & 16:
        n_digits += 1
    has_zero_first = word & 255 == _ZERO
    if n_digits == length:
        return NUMBER | select(has_zero_first & (length > 1), CODE, 0)
    mark = read_uint8(start + n_digits)
    if mark != _POINT and mark != _COMMA:
        return NUMBER
    may_group = (n_digits > 0) & (n_digits <= 3) & (length == n_digits + 4) & (not has_zero_first)
    are_digits = others >> 8 * min(n_digits + 1, 4) & 0xFFFFFF == 0
    if mark == _COMMA:
        return NUMBER | select(may_group & are_digits, IN_DOUBT | DOUBTFUL_COMMA, NOT_FIRST_STYLE)
    return NUMBER | select(may_group & are_digits, IN_DOUBT, NOT_SECOND_STYLE)


@kernel()
def group_cells(
    views: int,
    buffers: int,
    n_rows: int,
    traits: Int32s,
    recent: Int32s,
    groups: Int32s,
    firsts: Int32s,
    sizes: Int32s,
) -> int:
    """Groups each column's cells: by their traits if they have any, and otherwise by their text.

    It writes each cell's group, and each group's first cell and size, and returns their number.
    `recent` is a hash table full of -1, whose length is a power of two. It forgets a text when
    another takes its place, so a text may get several groups, but no column is too varied for it.
    """
    texts, n_groups = Texts(views, buffers, 0), 0
    for start in range(0, len(groups), n_rows):
        first_group = n_groups
        for i in range(start, start + n_rows):
            place = traits[at(i)]
            if place:
                group = recent[at(place)]
            else:
                place = max(first_place(_hash(texts, i), recent), N_TRAIT_SETS)
                group = recent[at(place)]
                if group >= first_group and not _are_equal(texts, firsts[at(group)], i):
                    group = -1
            if group < first_group:
                group, n_groups = n_groups, n_groups + 1
                recent[at(place)], firsts[at(group)], sizes[at(group)] = group, i, 0
            groups[at(i)] = group
            sizes[at(group)] += 1
    return n_groups


@inline
def _hash(texts: Texts, i: int) -> int:
    view = texts.listing + VIEW * i
    address, length = text_at(texts, VIEW, i)
    if length <= INLINE:
        return mix(read_int64(view), read_int64(view + 8))
    mixed = length
    for word in range(0, length, 8):
        mixed = mix(mixed ^ mixed >> 32, read_int64(address + min(word, length - 8)))
    return mixed


@inline
def _are_equal(texts: Texts, i: int, other: int) -> bool:
    """A view starts with the text's length and first bytes, and has all of a short text."""
    view, other_view = texts.listing + VIEW * i, texts.listing + VIEW * other
    if read_int64(view) != read_int64(other_view):
        return False
    address, length = text_at(texts, VIEW, i)
    if length <= INLINE:
        return read_int64(view + 8) == read_int64(other_view + 8)
    other_address, differences = text_at(texts, VIEW, other)[0], 0
    for word in range(0, length, 8):
        offset = min(word, length - 8)
        differences |= read_int64(address + offset) ^ read_int64(other_address + offset)
    return differences == 0
