"""Kernels that read raw text, above all to code a column by hashing its distinct values.

The hash table is an integer matrix with open addressing. Each of its rows is called a place.
"""

from typing import NamedTuple

import numpy as np

from fasttree.arrays import CODE_TYPES, Bytes, Codes, Int32s, Ints, Ints2D
from fasttree.kernels.runtime.arrays import address_of, copy
from fasttree.kernels.runtime.decorators import inline, kernel
from fasttree.kernels.runtime.intrinsics import (
    at,
    bit_length,
    bytes_at,
    multiply,
    read_int32,
    read_int64,
    read_uint8,
)

HEAD, TAIL, LENGTH, CODE, ADDRESS = range(5)  # These are the fields of a place.
N_FIELDS = 8  # A place is padded to a cache line.
EMPTY = -1  # It is the length and the code of an unused place.
FULL, DAMAGED = -1, -2
# A form says how texts are listed: by Arrow's offsets (4 or 8), its views, or address and length.
VIEW, PAIR = 16, 0
INLINE = 12  # So many bytes of text fit inside a view.
_SHORT = 16  # So many bytes, two machine words, are held in the place itself.
_HEAD_MASKS, _TAIL_MASKS = (
    ((np.arange(_SHORT) < np.arange(_SHORT + 1)[:, None]) * np.uint8(255)).view(np.int64).T.copy()
)
_PAGE = 4096
_ODD, _GOLDEN = 0x2545F4914F6CDD1D, 0x61C8864680B583EB


class Texts(NamedTuple):
    listing: int
    data: int
    data_bytes: int


@kernel(codes=CODE_TYPES)
def code_texts(
    listing: int,
    form: int,
    data: int,
    data_bytes: int,
    table: Ints2D,
    n_known: int,
    most: int,
    codes: Codes,
) -> int:
    """Writes each text's code, adds new texts to `table`, and returns how many it then holds.

    It returns FULL if that would exceed `most`, and DAMAGED for a bad offset. `listing` and `data`
    are addresses; for views, `data` is that of a list of their buffers. The table's length is a
    power of two, well above `most`.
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
            address, length = text_at(texts, form, i)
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
def _code_familiar(texts: Texts, form: int, table: Ints, first: int, codes: Codes) -> int:
    """Codes texts while they are short and found at the first probe. Returns where it stopped."""
    for i in range(first, len(codes)):
        address, length = text_at(texts, form, i)
        if not (0 <= length <= _SHORT and _has_whole_words(texts, form, address)):
            return i
        head, tail = _words(form, address, length)
        held = address_of(table) + 8 * N_FIELDS * first_place(mix(head, tail), table)
        if (
            read_int64(held + 8 * HEAD) != head
            or read_int64(held + 8 * TAIL) != tail
            or read_int64(held + 8 * LENGTH) != length
        ):
            return i
        codes[at(i)] = read_int64(held + 8 * CODE)
    return len(codes)


@inline
def _place_for(texts: Texts, form: int, address: int, length: int, table: Ints) -> int:
    """Finds the place that holds a text. A new text is entered, and still needs its code."""
    if _has_whole_words(texts, form, address):
        head, tail = _words(form, address, min(length, _SHORT))
    else:
        head, tail = _word(address, length), _word(address + 8, length - 8)
    mixed = mix(head, tail)
    for word in range(_SHORT, length, _SHORT):
        pair = address + min(word, length - _SHORT)
        mixed = mix(mixed ^ mixed >> 32 ^ read_int64(pair), read_int64(pair + 8))
    place = first_place(mixed, table)
    while not _holds(table[at(place)], head, tail, address, length):
        held = table[at(place)]
        if held[LENGTH] == EMPTY:
            held[HEAD], held[TAIL], held[LENGTH], held[ADDRESS] = head, tail, length, address
            break
        place = place + 1 & len(table) - 1
    return place


@inline
def text_at(texts: Texts, form: int, i: int) -> tuple[int, int]:
    """Returns the address and length of text i."""
    if form == PAIR:
        return read_int64(texts.listing + 16 * i), read_int64(texts.listing + 16 * i + 8)
    if form == VIEW:
        view = texts.listing + VIEW * i
        length = read_int32(view)
        if length <= INLINE:
            return view + 4, length
        return read_int64(texts.data + 8 * read_int32(view + 8)) + read_int32(view + 12), length
    if form == 8:
        start, stop = read_int64(texts.listing + 8 * i), read_int64(texts.listing + 8 * i + 8)
    else:
        start, stop = read_int32(texts.listing + 4 * i), read_int32(texts.listing + 4 * i + 4)
    return texts.data + start, stop - start


@inline
def _is_readable(texts: Texts, form: int, address: int, length: int) -> bool:
    """Checks that the bytes lie in the buffer, since offsets may come from a damaged file."""
    return form in (VIEW, PAIR) or 0 <= address - texts.data <= texts.data_bytes - length


@inline
def _has_whole_words(texts: Texts, form: int, address: int) -> bool:
    """Tells whether 16 bytes can be read here without leaving the buffer or the memory page."""
    if form == PAIR:
        return address & _PAGE - 1 <= _PAGE - _SHORT
    return _is_readable(texts, form, address, _SHORT)


@inline
def _words(form: int, address: int, length: int) -> tuple[int, int]:
    """Returns a short text as two 64-bit words, padded with zeros."""
    if form != VIEW:
        tail = read_int64(address + 8)
    elif length <= INLINE:
        tail = read_int32(address + 8)
    else:  # Read the last word, and shift out the bytes that the first one has.
        tail = read_int64(address + length - 8) >> 8 * (_SHORT - length)
    return read_int64(address) & _HEAD_MASKS[at(length)], tail & _TAIL_MASKS[at(length)]


@inline
def mix(first: int, second: int) -> int:
    return multiply(first ^ multiply(second, _ODD), _GOLDEN)


@inline
def first_place(mixed: int, table: Ints | Int32s) -> int:
    """Picks the place to probe first from the hash's highest bits, which depend on every byte."""
    return mixed >> 65 - bit_length(len(table)) & len(table) - 1


@inline
def _word(address: int, length: int) -> int:
    word = 0
    for i in range(min(length, 8)):
        word |= multiply(read_uint8(address + i), 1 << 8 * i)
    return word


@inline
def _holds(held: Ints, head: int, tail: int, address: int, length: int) -> bool:
    if (held[HEAD] ^ head) | (held[TAIL] ^ tail) | (held[LENGTH] ^ length):
        return False
    if length <= _SHORT:
        return True
    other = held[ADDRESS]
    differences = read_int64(address + length - 8) ^ read_int64(other + length - 8)
    for word in range(2, length // 8):
        differences |= read_int64(address + 8 * word) ^ read_int64(other + 8 * word)
    return differences == 0


@kernel()
def join_texts(places: Ints2D, joined: Bytes) -> None:
    """Writes the texts of these places of a table, one after another."""
    start = 0
    for held in range(len(places)):
        copy(joined[start:], bytes_at(places[held, ADDRESS], places[held, LENGTH]))
        start += places[held, LENGTH]


@kernel(codes=CODE_TYPES, new_codes=CODE_TYPES, result="new_codes")
def recode(codes: Codes, new_codes: Codes, result: Codes) -> None:
    """Writes new_codes[codes] to `result`. A code past the end of `new_codes` gets its last."""
    for i in range(len(codes)):
        result[i] = new_codes[at(min(int(codes[i]), len(new_codes) - 1))]


@kernel(codes=CODE_TYPES)
def note_rows(codes: Codes, rows: Ints) -> None:
    """Writes to rows[code] the number of some row that has the code."""
    for i in range(len(codes)):
        rows[codes[i]] = i
