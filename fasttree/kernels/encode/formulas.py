"""Rules out, for most columns of text, that a spreadsheet would run one of their cells."""

from fasttree.kernels.encode.text import VIEW, Texts, text_at
from fasttree.kernels.runtime.decorators import kernel
from fasttree.kernels.runtime.intrinsics import read_uint8

_SPACE, _PLUS, _MINUS, _POINT, _NINE, _EQUALS, _AT, _TILDE = b" +-.9=@~"


@kernel()
def may_have_formula(views: int, buffers: int, n_cells: int) -> bool:
    """Returns false if each of Arrow's views starts with a harmless sign or is a signed number."""
    texts = Texts(views, buffers, 0)
    for i in range(n_cells):
        address, length = text_at(texts, VIEW, i)
        first = read_uint8(address) if length else _NINE
        if first == _PLUS or first == _MINUS:
            for k in range(1, length):
                byte = read_uint8(address + k)
                if (byte < _POINT) | (byte == _POINT + 1) | (byte > _NINE):
                    return True
        elif (first <= _SPACE) | (first == _EQUALS) | (first == _AT) | (first > _TILDE):
            return True
    return False
