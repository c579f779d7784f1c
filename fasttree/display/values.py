"""Formats values and tables as text for people."""

import math
import re
from collections.abc import Container, Sequence
from typing import Any, Literal

import numpy as np
from rich.cells import cell_len

from fasttree.arrays import AnyArray
from fasttree.data.values import TIME_OF_DAY

Depth = int | Literal["auto"] | None  # It says how deep a tree is shown.

# A terminal acts on these: control characters, line separators and changes of writing direction.
UNSAFE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_PLAIN_NUMBER = re.compile(r"(-?)(\d+)(\.\d+)?")


def python_values(values: AnyArray, clock: str = "") -> list[Any]:
    """Returns plain Python values. Times become text, since no Python type holds them all."""
    if values.dtype.kind == "M":
        days = np.datetime_data(values.dtype)[0] == "D"
        instants = values.astype("M8[s]") if clock and days else values
        return [text + "Z" * bool(clock) for text in np.datetime_as_string(instants).tolist()]
    if clock == TIME_OF_DAY:
        instants = np.datetime64(0, "s") + values
        return [text[11:] for text in np.datetime_as_string(instants).tolist()]
    if values.dtype.kind == "m":
        return list(map(str, values))
    if values.dtype.kind == "f" and values.itemsize < 8:
        return [float(str(value)) for value in values]  # 0.1, not 0.10000000149011612
    return [value.item() if isinstance(value, np.generic) else value for value in values.tolist()]


def of_one_type(labels: list[Any]) -> list[Any]:
    """Returns labels that fit in one column of a table: as they are if possible, or as text."""
    are_plain = all(isinstance(label, str | int | float) for label in labels)
    return labels if are_plain and len(set(map(type, labels))) <= 1 else list(map(str, labels))


def show(value: Any) -> str:
    """Formats a value on one line. Text is quoted if it would be invisible or act on a terminal."""
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    text = str(value)
    return repr(text) if not text or text != text.strip() or UNSAFE.search(text) else text


def shortened(number: float, least: float, beyond: float) -> float:
    """Rounds to four digits, or to as many more as keep it from `least` up to before `beyond`."""
    for n_digits in range(4, 17):
        rounded = float(f"{number:.{n_digits}g}")
        keeps_whole_part = not 10**n_digits <= 10 * abs(number) < 1e16 or rounded == number
        if least <= rounded < beyond and keeps_whole_part:
            return rounded + 0.0
    return number


def escaped(text: str) -> str:
    """Spells out, as Python does, each character that a terminal would act on."""
    return UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def show_amount(amount: float) -> str:
    """Formats a count of rows or a weight, either of which may be fractional."""
    return f"{amount:.2f}".rstrip("0").removesuffix(".") if amount >= 0.1 else f"{amount:.2g}"


def percent(share: float) -> str:
    """Formats a share as a percentage. Only the whole shows as 100%, and only nothing as 0%."""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{round(share, 10):.0%}"


def precise_percent(share: float) -> str:
    """Formats a rate with two digits of its distance from 0% or 100%, if that is under 10%."""
    distance = 100 * min(share, 1 - share)
    if distance >= 9.95 or distance < 1e-8:
        return f"{round(share, 10):.0%}"
    return f"{share:.{1 - math.floor(math.log10(distance * 1.005))}%}"


def grouped(number: str, least: int = 10_000) -> str:
    """Separates the thousands of a plain number from `least` on, which leaves a year as it is."""
    found = None if len(number) < 4 or "." in number[:4] else _PLAIN_NUMBER.fullmatch(number)
    if found is None or int(found[2]) < least:
        return number
    return f"{found[1]}{int(found[2]):,}{found[3] or ''}"


def counted(n: float, noun: str, plural: str = "") -> str:
    shown = show_amount(n)
    return f"{shown} {noun if shown == '1' else plural or noun + 's'}"


def aligned(header: Sequence[str], rows: Sequence[Sequence[str]], left: Container[int]) -> str:
    """Lines up cells by their width on a terminal. The columns in `left` align left."""
    lines = [header, *rows]
    widths = [max(cell_len(line[j]) for line in lines) for j in range(len(header))]

    def padded(j: int, cell: str) -> str:
        padding = " " * (widths[j] - cell_len(cell))
        return cell + padding if j in left else padding + cell

    return "\n".join("  ".join(map(padded, range(len(line)), line)).rstrip() for line in lines)
