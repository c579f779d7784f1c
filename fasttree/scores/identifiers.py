"""Finds identifiers: columns that name the rows, and do not describe them."""

import re
from dataclasses import dataclass

import numpy as np

from fasttree.arrays import AnyArray, Codes, Floats, Ints, Mask
from fasttree.data.counts import begins_run
from fasttree.data.description import Description
from fasttree.data.encode.numbers import WHOLE_IN_FLOAT64, Axis

FEWEST_ROWS = 10  # With fewer, any column could look like an identifier, so only its name counts.
TELLING = 0.1  # A column is informative if it gains this share of the impurity beyond chance.

_FEWEST_NAMED = 3
_FEWEST_THINNED, _THINNING = 30, 1.5  # A run of numbers may have had a third filtered out.
_IDENTIFIER_NAME = re.compile(r"(?i:id|index|no\.?|row|#|.*[_ .]id)|.*[a-z](Id|ID)|.*编号|序号")
_COUNTER_NAME = re.compile(r"X|(?i:n|nr\.?|num|column 1|unnamed: 0|)")
_NUMBER_NAME = re.compile(r"(?i:(.*[_ .])?(number|num|no|nr|key))|.*[a-z](Number|Num|No|Nr|Key)")
_QUANTITY_NAME = re.compile(
    r"[xt]?\d+|[xt]|(?i:(.*[_ .])?(year|month|week|day|hour|minute|second|time|step|age|rank)s?)"
)


@dataclass(frozen=True)
class Numbering:
    """The extent of a column of whole numbers that never repeat within a class.

    The arrays have an entry per class. A numeric target is one class.
    """

    lowest: Floats
    highest: Floats
    n_rows: Ints
    is_unique: bool  # No number repeats in another class either.

    @staticmethod
    def of(column: AnyArray, labels: Codes, n_classes: int, weights: Floats) -> "Numbering | None":
        """Returns None for any other kind of column, which its first few rows usually show."""
        n = 256
        while True:
            has_weight = weights[:n] > 0 if len(weights) else True
            known = np.flatnonzero(~np.isnan(column[:n]) & has_weight)
            values, classes = column[known], labels[known]
            if not ((values == np.floor(values)) & (np.abs(values) < WHOLE_IN_FLOAT64)).all():
                return None
            is_unique = _are_distinct(values)
            if not (is_unique or _are_distinct(values * np.float64(n_classes) + classes)):
                return None
            if n >= len(column):
                break
            n *= 4
        lowest, highest = np.full(n_classes, np.inf), np.full(n_classes, -np.inf)
        np.minimum.at(lowest, classes, values.astype(np.float64))
        np.maximum.at(highest, classes, values.astype(np.float64))
        return Numbering(lowest, highest, np.bincount(classes, minlength=n_classes), is_unique)

    @property
    def orders_classes(self) -> bool:
        """Tells whether the classes' ranges are disjoint, as in a file that is sorted by class."""
        present = np.flatnonzero(self.n_rows)
        present = present[np.argsort(self.lowest[present])]
        return len(present) > 1 and all(self.highest[present[:-1]] < self.lowest[present[1:]])

    def merged(self, other: "Numbering") -> "Numbering":
        """Joins two parts of a table. A number in both shows only if the extent is too narrow."""
        lowest = np.minimum(self.lowest, other.lowest)
        highest = np.maximum(self.highest, other.highest)
        n_rows = self.n_rows + other.n_rows
        fits = highest.max() - lowest.min() + 1 >= n_rows.sum()
        return Numbering(lowest, highest, n_rows, self.is_unique and other.is_unique and fits)


def _are_distinct(values: Floats) -> bool:
    return bool(begins_run(np.sort(values)).all())


def numbers_the_rows(
    name: str, axis: Axis, numbering: Numbering, is_weighted: bool
) -> tuple[bool, bool]:
    """Tells whether a numeric column looks like an identifier, and whether it surely is one."""
    lowest, highest = numbering.lowest.min(), numbering.highest.max()
    n, is_unique = int(numbering.n_rows.sum()), numbering.is_unique
    if n < _FEWEST_NAMED or axis.time_type is not None:
        return False, False
    if is_unique and _IDENTIFIER_NAME.fullmatch(name):
        return True, True
    counts = axis.is_plain and is_unique and _counts_from_start(lowest, highest, n)
    if n < FEWEST_ROWS:
        return (is_named := counts and bool(_COUNTER_NAME.fullmatch(name))), is_named
    if is_unique:
        is_run = axis.is_plain and _is_run(lowest, highest, n)
        has_name = _NUMBER_NAME.fullmatch(name) or (counts and _COUNTER_NAME.fullmatch(name))
        gives_classes_away = counts and numbering.orders_classes
        is_sure = has_name or (gives_classes_away and not _QUANTITY_NAME.fullmatch(name))
        return is_run, is_run and bool(is_sure)
    # A weighted table of x by class also has each x once in each class.
    by_class = zip(numbering.lowest, numbering.highest, numbering.n_rows, strict=True)
    restarts = (
        axis.is_plain
        and not is_weighted
        and numbering.n_rows.max() >= FEWEST_ROWS
        and all(_counts_from_start(*extent) for extent in by_class if extent[2])
    )
    return bool(restarts), bool(restarts)


def _is_run(lowest: float, highest: float, n: int) -> bool:
    return bool(n <= highest - lowest + 1 <= n * (_THINNING if n >= _FEWEST_THINNED else 1))


def _counts_from_start(lowest: float, highest: float, n: int) -> bool:
    """Tells whether a run starts at 0 or 1. One that has lost rows may have lost its first few."""
    has_lost_rows = highest - lowest + 1 > n
    return _is_run(lowest, highest, n) and bool(0 <= lowest <= (10 if has_lost_rows else 1))


def names_the_rows(n_levels: Ints, n_known: AnyArray) -> Mask:
    """Tells whether a categorical column looks like an identifier: under two rows to a level."""
    return (2 * n_levels > n_known) & (n_known >= FEWEST_ROWS)


def flag_identifiers(
    data: Description,
    n_levels: Ints,
    n_known: AnyArray,
    numberings: dict[int, Numbering],
    is_weighted: bool,
) -> tuple[Mask, Mask]:
    """Returns masks of the columns that look like identifiers, and of those that surely are.

    The others are identifiers only if their values say little about the target.
    """
    flagged = names_the_rows(n_levels, n_known) & ~data.is_numeric
    is_sure = np.zeros(data.n_columns, bool)
    for j, numbering in numberings.items():
        name, axis = data.names[j], data.axis(j)
        flagged[j], is_sure[j] = numbers_the_rows(name, axis, numbering, is_weighted)
    return flagged, is_sure


def describing_columns(data: Description, numberings: dict[int, Numbering]) -> Ints:
    """Returns all columns but those that number the rows, which make any two rows differ."""
    numbered = [
        j
        for j, numbering in numberings.items()
        if numbers_the_rows(data.names[j], data.axis(j), numbering, is_weighted=True)[0]
    ]
    everything = np.arange(data.n_columns)
    return np.delete(everything, numbered) if len(numbered) < data.n_columns else everything
