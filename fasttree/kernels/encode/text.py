"""Loops over raw text, above all to code a column that has few different values."""

from typing import NamedTuple

import numpy as np

from fasttree.arrays import Array
from fasttree.kernels.runtime.arrays import address_of, copy
from fasttree.kernels.runtime.intrinsics import (
    at,
    bit_length,
    bytes_at,
    multiply,
    read_int32,
    read_int64,
    read_uint8,
)
from fasttree.kernels.runtime.jit import inline, kernel

HEAD, TAIL, LENGTH, CODE, ADDRESS = range(5)  # the fields of a place in the hash table
N_FIELDS = 8  # padded to a cache line
EMPTY = -1  # as a length or a code
FULL, DAMAGED = -1, -2
# How texts are listed: by Arrow's offsets of 4 or 8 bytes, by its views, or by address and length.
VIEW, PAIR = 16, 0
_INLINE = 12  # bytes of text that fit inside a view
_SHORT = 16  # bytes: two words, which a place in the table holds itself
_HEAD_MASKS, _TAIL_MASKS = (
    ((np.arange(_SHORT) < np.arange(_SHORT + 1)[:, None]) * np.uint8(255)).view(np.int64).T.copy()
)
_PAGE = 4096
_COMMA, _BAR, _ZERO, _NINE = b",|09"
_ODD, _GOLDEN = 0x2545F4914F6CDD1D, 0x61C8864680B583EB


class Texts(NamedTuple):
    listing: int
    data: int
    data_bytes: int


@kernel(lambda call: 8 * len(call.codes))
def code_texts(
    listing: int,
    form: int,
    data: int,
    data_bytes: int,
    table: Array,
    n_known: int,
    most: int,
    codes: Array,
) -> int:
    """Writes each text's code, adding new texts to `table`. Returns the number of texts known then.

    That is FULL beyond `most`. `listing` and `data` are addresses; for views, the second is of a
    list of their buffers. The table's length is a power of two, well above `most`.
    """
    texts, i = Texts(listing, data, data_bytes), 0
    while i < len(codes):
        # A constant argument gives each form a loop of its own.
        if form == VIEW:
            i = _code_familiar(texts, VIEW, table, i, codes)
        elif form == PAIR:
            i = _code_familiar(texts, PAIR, table, i, codes)
        elif form == 8:
            i = _code_familiar(texts, 8, table, i, codes)
        else:
            i = _code_familiar(texts, 4, table, i, codes)
        while i < len(codes):
            address, length = _text_at(texts, form, i)
            if length < 0 or not _is_readable(texts, form, address, length):
                return DAMAGED
            held = table[at(_place_for(texts, form, address, length, table))]
            if held[CODE] == EMPTY:
                if n_known == most:
                    return FULL
                held[CODE], n_known = n_known, n_known + 1
            codes[at(i)], i = held[CODE], i + 1
            if length <= _SHORT:
                break
    return n_known


@inline
def _code_familiar(texts: Texts, form: int, table: Array, first: int, codes: Array) -> int:
    """Codes texts while they are short, and known at their first place. Returns where that ends."""
    for i in range(first, len(codes)):
        address, length = _text_at(texts, form, i)
        if not (0 <= length <= _SHORT and _has_whole_words(texts, form, address)):
            return i
        head, tail = _words(form, address, length)
        held = address_of(table) + 8 * N_FIELDS * _first_place(_mixed(head, tail), table)
        if (
            read_int64(held + 8 * HEAD) != head
            or read_int64(held + 8 * TAIL) != tail
            or read_int64(held + 8 * LENGTH) != length
        ):
            return i
        codes[at(i)] = read_int64(held + 8 * CODE)
    return len(codes)


@inline
def _place_for(texts: Texts, form: int, address: int, length: int, table: Array) -> int:
    """The place that holds any text. A new one is entered, and still needs its code."""
    if _has_whole_words(texts, form, address):
        head, tail = _words(form, address, min(length, _SHORT))
    else:
        head, tail = _word(address, length), _word(address + 8, length - 8)
    mixed = _mixed(head, tail)
    for word in range(_SHORT, length, 8):
        mixed = _mixed(mixed ^ mixed >> 32, read_int64(address + min(word, length - 8)))
    place = _first_place(mixed, table)
    while not _holds(table[at(place)], head, tail, address, length):
        held = table[at(place)]
        if held[LENGTH] == EMPTY:
            held[HEAD], held[TAIL], held[LENGTH], held[ADDRESS] = head, tail, length, address
            break
        place = place + 1 & len(table) - 1
    return place


@inline
def _text_at(texts: Texts, form: int, i: int) -> tuple[int, int]:
    """Its address and length."""
    if form == PAIR:
        return read_int64(texts.listing + 16 * i), read_int64(texts.listing + 16 * i + 8)
    if form == VIEW:
        view = texts.listing + VIEW * i
        length = read_int32(view)
        if length <= _INLINE:
            return view + 4, length
        return read_int64(texts.data + 8 * read_int32(view + 8)) + read_int32(view + 12), length
    if form == 8:
        start, stop = read_int64(texts.listing + 8 * i), read_int64(texts.listing + 8 * i + 8)
    else:
        start, stop = read_int32(texts.listing + 4 * i), read_int32(texts.listing + 4 * i + 4)
    return texts.data + start, stop - start


@inline
def _is_readable(texts: Texts, form: int, address: int, length: int) -> bool:
    """Offsets may come from a damaged file."""
    return form in (VIEW, PAIR) or 0 <= address - texts.data <= texts.data_bytes - length


@inline
def _has_whole_words(texts: Texts, form: int, address: int) -> bool:
    """Reading past a text's end must stay in its buffer, or at least in its page of memory."""
    if form == PAIR:
        return address & _PAGE - 1 <= _PAGE - _SHORT
    return _is_readable(texts, form, address, _SHORT)


@inline
def _words(form: int, address: int, length: int) -> tuple[int, int]:
    """A short text as two numbers."""
    if form != VIEW:
        tail = read_int64(address + 8)
    elif length <= _INLINE:
        tail = read_int32(address + 8)
    else:  # its last word, less the bytes that the first has
        tail = read_int64(address + length - 8) >> 8 * (_SHORT - length)
    return read_int64(address) & _HEAD_MASKS[at(length)], tail & _TAIL_MASKS[at(length)]


@inline
def _mixed(first: int, second: int) -> int:
    return multiply(first ^ multiply(second, _ODD), _GOLDEN)


@inline
def _first_place(mixed: int, table: Array) -> int:
    """Only a product's highest bits depend on every byte."""
    return mixed >> 65 - bit_length(len(table)) & len(table) - 1


@inline
def _word(address: int, length: int) -> int:
    word = 0
    for i in range(min(length, 8)):
        word |= multiply(read_uint8(address + i), 1 << 8 * i)
    return word


@inline
def _holds(held: Array, head: int, tail: int, address: int, length: int) -> bool:
    if (held[HEAD] ^ head) | (held[TAIL] ^ tail) | (held[LENGTH] ^ length):
        return False
    for word in range(_SHORT, length, 8):
        place = min(word, length - 8)
        if read_int64(address + place) != read_int64(held[ADDRESS] + place):
            return False
    return True


@kernel(lambda call: len(call.joined))
def join_texts(places: Array, joined: Array) -> None:
    """Writes the texts of these places of a table, one after another."""
    start = 0
    for held in range(len(places)):
        copy(joined[start:], bytes_at(places[held, ADDRESS], places[held, LENGTH]))
        start += places[held, LENGTH]


@kernel(lambda call: len(call.codes))
def recode(codes: Array, new_codes: Array, result: Array) -> None:
    """A code past the end of `new_codes` gets its last."""
    for i in range(len(codes)):
        result[i] = new_codes[at(min(int(codes[i]), len(new_codes) - 1))]


@kernel(lambda call: len(call.codes))
def note_rows(codes: Array, rows: Array) -> None:
    """Writes rows[code]: some row that has the code."""
    for i in range(len(codes)):
        rows[codes[i]] = i


@kernel(lambda call: len(call.text))
def has_leading_zero(text: Array) -> bool:
    """A 0 and another digit follow a delimiter, a quote, a space or a line's end."""
    found = np.uint8(0)
    for i in range(len(text) - 2):
        before, after = text[i], text[i + 2]
        starts_cell = (before <= _COMMA) | (before == _BAR)
        found |= np.uint8(
            starts_cell & (text[i + 1] == _ZERO) & (after >= _ZERO) & (after <= _NINE)
        )
    return bool(found)
