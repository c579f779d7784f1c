"""Reads and checks the target and the weight of each row."""

from decimal import Decimal
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np

from fasttree.arrays import AnyArray, Codes, Floats, Ints, Mask
from fasttree.data.adapters.frames import read_column
from fasttree.data.adapters.tables import Table, as_column
from fasttree.data.cells import Cells
from fasttree.data.counts import MISSING, count_levels
from fasttree.data.encode.categories import (
    Levels,
    code_type,
    encode_categories,
    recoded,
    sorting_order,
    warn_of_lookalikes,
)
from fasttree.data.values import Coded, Plain, Values, with_missing
from fasttree.errors import InputError
from fasttree.kernels.core.stats import TINY

MOST_CLASSES = 20  # A target with more distinct numbers than this is taken for amounts.
# The largest target or weight must lie between these, so that products stay in range.
_SMALLEST, _LARGEST = 1e-50, 1e50


class ContinuousTarget(InputError):
    """Classes were wanted, and the target has fractions."""


class Target:
    """Holds the column to predict, as classes or as numbers, whichever a learner asks for.

    Its arrays are copies, since kernels index by the labels unchecked.
    """

    def __init__(self, column: Values, name: str) -> None:
        self.name, self.clock = name, column.clock
        self.is_categorical = False  # Dataset sets it if the caller declared the target so.
        self._floats: AnyArray | None = None
        if isinstance(column, Plain) and column.known.dtype.kind == "f":
            self._floats = np.array(with_missing(column.known, column.missing, np.nan))
            self._refuse_missing(np.isnan(self._floats))
        else:
            self._coded = self._encode(column)

    @cached_property
    def _coded(self) -> tuple[Codes, AnyArray, Ints, Levels]:
        assert self._floats is not None
        return self._encode(Plain(self._floats))

    @property
    def labels(self) -> Codes:
        """Each row's position in `classes`."""
        return self._coded[0]

    @property
    def classes(self) -> AnyArray:
        """The classes that occur, sorted."""
        return self._coded[1]

    @property
    def preference(self) -> Ints:
        """The positions of the classes in level order, which settles ties."""
        return self._coded[2]

    @property
    def levels(self) -> Levels:
        """The target's levels in level order, including some that may not occur."""
        return self._coded[3]

    @cached_property
    def values(self) -> Floats:
        """Each row's number, for regression."""
        if self._floats is not None:
            values = self._floats.astype(np.float64, copy=False)
        elif self.classes.dtype.kind in "biuf" or (
            self.classes.dtype == object
            and all(isinstance(c, Real | Decimal) for c in self.classes)
        ):
            values = self.classes.astype(np.float64)[self.labels]
        else:
            raise InputError(
                f"The target {self.name!r} has values such as {str(self.classes[-1])!r}, but "
                "regression needs numbers. Convert it, or use a classifier."
            )
        size = max(-values.min(), values.max())
        if size and not _SMALLEST < size < _LARGEST:
            raise InputError(
                f"The target {self.name!r} reaches {size:g} in size, which cannot be squared. "
                "Drop the infinite values, or scale the target nearer to 1."
            )
        return values

    @property
    def holds_floats(self) -> bool:
        return self._floats is not None

    @cached_property
    def _fractions(self) -> AnyArray:
        floats = np.empty(0) if self._floats is None else self._floats
        return floats[~np.isfinite(floats) | (floats != floats.round())][:1].copy()

    @property
    def is_continuous(self) -> bool:
        return len(self._fractions) > 0

    @property
    def is_amount(self) -> bool:
        """Whether the target suits regression: it has fractions, or many distinct numbers."""
        if self.is_continuous or self.is_categorical:
            return self.is_continuous
        if self._floats is not None and len(np.unique(self._floats[:1000])) > MOST_CLASSES:
            return True  # The first rows settle it, without a sort of all.
        return not self.levels.declared and are_amounts(self.classes)

    @property
    def is_class_codes(self) -> bool:
        """Whether the classes are integers that count up from 0 or 1, as encoders number them."""
        if self._floats is not None or self.classes.dtype.kind not in "iu":
            return False
        first, last = self.classes[[0, -1]].tolist()
        return first in (0, 1) and last - first + 1 == len(self.classes)

    def prefer(self, first: list[int]) -> None:
        """Lets the classes at these positions win ties."""
        labels, classes, preference, levels = self._coded
        order = list(dict.fromkeys([*first, *preference.tolist()]))
        self._coded = labels, classes, np.array(order), levels

    def require_classes(self) -> None:
        """Refuses measurements, of which every value would become a class."""
        if self.is_continuous:
            raise ContinuousTarget(
                f"Unknown label type: the target {self.name!r} is continuous, with values such as "
                f"{self._fractions[0]}. Group it into classes, convert it to text if these "
                "values are the classes, or grow a regression tree."
            )

    def _refuse_missing(self, missing: Mask) -> None:
        if missing.any():
            raise InputError(
                f"The target {self.name!r} is missing in {missing.sum()} of {len(missing)} rows, "
                f"first in row {missing.argmax()} (as None, NaN or null). "
                "Drop those rows or fill them in."
            )

    def _encode(self, column: Values) -> tuple[Codes, AnyArray, Ints, Levels]:
        """Returns the labels, classes, preference and levels."""
        codes, levels = encode_categories(column)
        one_class, unweighted = np.zeros(len(codes), np.uint8), np.empty(0)
        cells = Cells([codes], len(levels.values))
        used = count_levels(cells, np.array([0]), one_class, 1, unweighted, 1).level
        if used[-1] == MISSING:
            self._refuse_missing(codes >= len(levels.values))
        warn_of_lookalikes(levels, self.name)
        order = sorting_order(levels.values[used]) if levels.declared else np.arange(len(used))
        narrow = code_type(len(used))
        if np.array_equal(used[order], np.arange(len(used))):
            labels = codes.astype(narrow, order="C")
        else:
            label_of = np.zeros(len(levels.values), narrow)
            label_of[used[order]] = np.arange(len(used))
            labels = recoded(codes, label_of)
        return labels, levels.values[used[order]], np.argsort(order), levels


def are_amounts(values: AnyArray) -> bool:
    """Whether a target with these different values is better taken for numbers than for classes."""
    if values.dtype.kind in "iuf":
        return len(values) > MOST_CLASSES
    if values.dtype != object or not all(isinstance(value, Real | Decimal) for value in values):
        return False
    return len(values) > MOST_CLASSES or any(value % 1 for value in values)


def take_target(table: Table, y: Any) -> tuple[Target, int | None]:
    """Returns the target, and its position if it is a column of the table."""
    if y is None:
        raise InputError(
            "fasttree requires y to be passed, but the target y is None. "
            "Give a value for each row, or the name of the column that holds them."
        )
    if isinstance(y, str | Integral):
        position = table.find(y, "to use as the target")
        name = table.names[position]
        return Target(read_column(table.column(position), name), name), position
    column = as_column(y, "y")
    name = str(getattr(column, "name", None) or "y")
    check_length(f"The target {name!r}", len(column), table.n_rows)
    return Target(read_column(column, name), name), None


def check_length(what: str, length: int, n_rows: int, table: str = "X") -> None:
    if length != n_rows:
        raise InputError(
            f"{what} has {length} values, but {table} has {n_rows} rows. Give one value per row."
        )


def read_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Returns a checked copy of the weights, or an empty array if every row counts once."""
    if sample_weight is None:
        return np.empty(0)
    weights = weights_in(sample_weight, n_rows)
    check_heaviest(weights.max())
    return np.empty(0) if (weights == 1).all() else weights


def weights_in(sample_weight: Any, n_rows: int) -> Floats:
    """Copies the weights to floats, with the checks that also hold for a part of the rows."""
    if np.isscalar(sample_weight) and not isinstance(sample_weight, str):
        sample_weight = np.full(n_rows, sample_weight)
    column = read_column(as_column(sample_weight, "sample_weight"), "sample_weight")
    check_length("sample_weight", len(column), n_rows, "the table")
    if isinstance(column, Coded) or column.known.dtype.kind in "mM":
        raise InputError("sample_weight must hold numbers. Convert it, or leave it out.")
    weights = with_missing(column.known.astype(np.float64), column.missing, np.nan)
    if not (valid := (weights >= 0) & (weights < np.inf)).all():
        row = int(np.argmin(valid))
        raise InputError(
            f"sample_weight is {weights[row]} in row {row}. Weights must be finite and not "
            "negative; give a row weight 0 to leave it out."
        )
    weights[weights < TINY] = 0.0
    return weights


def check_heaviest(heaviest: float) -> None:
    if heaviest == 0:
        raise InputError("sample_weight is zero in every row. Give some row a positive weight.")
    if not _SMALLEST < heaviest < _LARGEST:
        raise InputError(
            f"The largest sample_weight is {heaviest:g}. Scale the weights nearer to 1."
        )
