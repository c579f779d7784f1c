"""Rules out, for most columns of text, that a spreadsheet would run one of their cells."""

from fasttree.kernels.encode.text import VIEW, Texts, text_at
from fasttree.kernels.runtime.decorators import inline, kernel
from fasttree.kernels.runtime.intrinsics import read_uint8

_SPACE, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _EQUALS, _AT, _E, _TILDE = b" +-.09=@e~"


@kernel()
def may_have_formula(views: int, buffers: int, n_cells: int) -> bool:
    """Returns false if each of Arrow's views starts with a harmless sign or is a signed number."""
    texts = Texts(views, buffers, 0)
    for i in range(n_cells):
        address, length = text_at(texts, VIEW, i)
        first = read_uint8(address) if length else _NINE
        if (first == _PLUS) | (first == _MINUS):
            if not _is_number(address + 1, length - 1):
                return True
        elif (first <= _SPACE) | (first == _EQUALS) | (first == _AT) | (first > _TILDE):
            return True
    return False


@inline
def _is_number(address: int, length: int) -> bool:
    """Accepts digits and points, and after them an exponent such as e-7 or e+07."""
    n_plain = 0
    while n_plain < length and _is_digit_or_point(read_uint8(address + n_plain)):
        n_plain += 1
    if n_plain == length:
        return True
    if n_plain == 0 or not 3 <= length - n_plain <= 4 or read_uint8(address + n_plain) != _E:
        return False
    sign, last = read_uint8(address + n_plain + 1), read_uint8(address + length - 1)
    are_digits = _is_digit_or_point(read_uint8(address + n_plain + 2)) & _is_digit_or_point(last)
    return are_digits & ((sign == _PLUS) | (sign == _MINUS))


@inline
def _is_digit_or_point(byte: int) -> bool:
    return (byte >= _ZERO) & (byte <= _NINE) | (byte == _POINT)
