"""Loops over raw text, above all to code an Arrow column that has few different values."""

import numpy as np

from fasttree.kernels.intrinsics import at, multiply, read_int32, read_int64, read_uint8
from fasttree.kernels.jit import Array, inline, kernel

HEAD, TAIL, LENGTH, CODE, ADDRESS = range(5)  # the fields of a place in the hash table
N_FIELDS = 8  # padded to a cache line
EMPTY = -1  # as a length
FULL, DAMAGED = -1, -2
VIEW, _INLINE = 16, 12  # the bytes of a view, and of the longest text that lies inside one
_COMMA, _BAR, _ZERO, _NINE = b",|09"
_ODD = 0x2545F4914F6CDD1D


@kernel(lambda call: len(call.codes))
def code_texts(
    offsets: int,
    offset_bytes: int,
    data: int,
    data_bytes: int,
    masks: Array,
    table: Array,
    n_known: int,
    most: int,
    codes: Array,
) -> int:
    """Writes each text's code, adding new texts to `table`. Returns the number of texts known then.

    That is FULL beyond `most`. `offsets` and `data` are addresses; if `offset_bytes` is VIEW, of
    Arrow's views and of a list of their buffers. masks[n] keeps the first n bytes of two words.
    The table's length is a power of two, well above `most`.
    """
    stop, last_place = _offset(offsets, offset_bytes, 0), len(table) - 1
    for i in range(len(codes)):
        if offset_bytes == VIEW:
            view = offsets + VIEW * i
            address, length = view + 4, read_int32(view)
            if length > _INLINE:
                address = read_int64(data + 8 * read_int32(view + 8)) + read_int32(view + 12)
            head = read_int64(address) & masks[at(min(length, 16)), 0]
            if length <= _INLINE:
                tail = read_int32(address + 8) & masks[at(length), 1]
            else:
                tail = read_int64(address + 8) if length >= 16 else _word(address + 8, length - 8)
        else:
            start, stop = stop, _offset(offsets, offset_bytes, i + 1)
            if not 0 <= start <= stop <= data_bytes:
                return DAMAGED
            address, length = data + start, stop - start
            if start + 16 <= data_bytes:
                head = read_int64(address) & masks[at(min(length, 16)), 0]
                tail = read_int64(address + 8) & masks[at(min(length, 16)), 1]
            else:  # too near the buffer's end to read whole words
                head, tail = _word(address, length), _word(address + 8, length - 8)
        mixed = multiply(head, _ODD) ^ tail ^ length
        for word in range(16, length, 8):
            mixed = multiply(mixed ^ mixed >> 32, _ODD) ^ read_int64(
                address + min(word, length - 8)
            )
        place = multiply(mixed ^ mixed >> 32, _ODD) >> 40 & last_place
        while not _holds(table[at(place)], head, tail, address, length):
            held = table[at(place)]
            if held[LENGTH] == EMPTY:
                if n_known == most:
                    return FULL
                held[HEAD], held[TAIL], held[LENGTH], held[CODE], held[ADDRESS] = (
                    head,
                    tail,
                    length,
                    n_known,
                    address,
                )
                n_known += 1
                break
            place = place + 1 & last_place
        codes[i] = table[at(place), CODE]
    return n_known


@inline
def _offset(offsets: int, offset_bytes: int, i: int) -> int:
    return read_int64(offsets + 8 * i) if offset_bytes == 8 else read_int32(offsets + 4 * i)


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
    for word in range(16, length, 8):
        place = min(word, length - 8)
        if read_int64(address + place) != read_int64(held[ADDRESS] + place):
            return False
    return True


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
