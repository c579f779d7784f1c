"""Converts labels, levels and thresholds to JSON and back, keeping their types."""

import datetime as dt
import math
import re
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any
from uuid import UUID

import numpy as np

from fasttree.arrays import AnyArray
from fasttree.data.adapters.arrays import object_array
from fasttree.errors import InputError

_TYPE = re.compile(
    r"bool|u?int(8|16|32|64)|float(16|32|64)|(datetime|timedelta)64\[(D|[munpfa]?s)\]|str|bytes|object"
)
# Values that JSON lacks are {tag: text}. A datetime is also a date, so it comes first.
_TAGS: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "float": (float, repr, float),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "decimal": (Decimal, str, Decimal),
    "fraction": (Fraction, str, lambda text: Fraction(*map(int, text.split("/")))),
    "datetime": (dt.datetime, dt.datetime.isoformat, dt.datetime.fromisoformat),
    "date": (dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "time": (dt.time, dt.time.isoformat, dt.time.fromisoformat),
    "uuid": (UUID, str, UUID),
}


def dump_values(values: AnyArray, column: str) -> dict[str, Any]:
    kind = {"U": "str", "S": "bytes"}.get(values.dtype.kind, values.dtype.name)
    if not _TYPE.fullmatch(kind):
        raise _cannot_save(column, kind)
    plain = values.view(np.int64) if values.dtype.kind in "mM" else values
    return {"type": kind, "values": [_dump(value, column) for value in plain.tolist()]}


def _dump(value: Any, column: str) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    for tag, (kind, to_text, _) in _TAGS.items():
        if isinstance(value, kind):
            return {tag: to_text(value)}
    if type(value).__name__ == "Interval":  # pandas.cut makes these.
        return {"interval": [_dump(value.left, column), _dump(value.right, column), value.closed]}
    raise _cannot_save(column, type(value).__name__)


def _cannot_save(column: str, kind: str) -> InputError:
    return InputError(
        f"Column {column!r} has values of type {kind}, which cannot be saved. Convert it to text."
    )


def load_values(saved: dict[str, Any]) -> AnyArray:
    dtype, values = load_type(saved["type"]), list(map(_load, saved["values"]))
    if dtype.kind == "O":
        return object_array(values)
    stored = np.array(values, np.int64 if dtype.kind in "mM" else dtype)
    if stored.tolist() != values:
        raise ValueError(f"some values are not of type {saved['type']}")
    return stored.view(dtype) if dtype.kind in "mM" else stored


def load_type(name: str) -> np.dtype[Any]:
    if not _TYPE.fullmatch(name):
        raise ValueError(f"there is no type {name!r}")
    return np.dtype(name)


def _load(saved: Any) -> Any:
    if isinstance(saved, str | int | float):
        return saved
    ((tag, content),) = saved.items()
    if tag == "interval":
        import pandas as pd

        return pd.Interval(_load(content[0]), _load(content[1]), content[2])
    return _TAGS[tag][2](content)
