"""Finds amounts that a loader left as text, as pandas does if a cell holds only a space.

Nearly every value of such a column differs, so it would pass for an identifier and be left out.
"""

import re

import numpy as np

from fasttree.arrays import AnyArray, Floats, Ints
from fasttree.data.adapters.arrays import from_numpy, object_array
from fasttree.data.encode.categories import Levels
from fasttree.data.spelling.marks import MISSING_MARKS, SPACES
from fasttree.data.values import Values

_NUMBER = re.compile(r"[+-]?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_FEWEST_ROWS = 10


def may_be_numbers(levels: Levels) -> bool:
    """Rules most columns out cheaply, by looking at one level."""
    if levels.declared or levels.values.dtype.kind not in "OU" or len(levels.values) < 5:
        return False
    middle = levels.values[len(levels.values) // 2]
    return not isinstance(middle, str) or bool(_NUMBER.fullmatch(middle.strip(SPACES)))


def numbers_in(levels: AnyArray, n_rows: Ints | Floats) -> Values | None:
    """Parses the levels as amounts, or returns None. `n_rows` counts the rows of each level."""
    n_known = n_rows.sum()
    if not _FEWEST_ROWS <= n_known < 2 * np.count_nonzero(n_rows):
        return None
    values: list[float | None] = []
    for level, n in zip(levels.tolist(), n_rows.tolist(), strict=True):
        text = str(level).strip(SPACES)
        if n == 0 or not text or text.lower() in MISSING_MARKS:
            values.append(None)
        elif found := _NUMBER.fullmatch(text):
            values.append(float(text) if found[2] or found[3] else int(text))
        else:
            return None
    # Whole numbers without a blank among them were made text on purpose: they are codes.
    if all(isinstance(value, int) for value, n in zip(values, n_rows, strict=True) if n):
        return None
    return from_numpy(object_array(values), "")
