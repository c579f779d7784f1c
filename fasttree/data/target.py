"""The class of each row, and the weight of each row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fasttree.data.categories import code_type, encode_categories, sorting_order, warn_of_lookalikes
from fasttree.data.cells import Cells
from fasttree.data.counts import GAP, count_levels
from fasttree.data.frames import read_column
from fasttree.data.tables import as_column
from fasttree.data.values import Coded, Values, with_gaps
from fasttree.errors import InputError
from fasttree.kernels.impurity import TINY
from fasttree.kernels.jit import Array


@dataclass(frozen=True)
class Target:
    name: str
    labels: Array  # positions in `classes`. Always a copy: kernels index by them unchecked
    classes: Array  # those that occur, sorted
    preference: Array  # the positions in level order, which settles ties

    def require_classes(self) -> None:
        """Refuses measurements, of which every value would become a class."""
        classes = self.classes
        if (
            classes.dtype.kind == "f"
            and not (whole := np.isfinite(classes) & (classes == classes.round())).all()
        ):
            raise InputError(
                f"Unknown label type: the target {self.name!r} is continuous, with values such as "
                f"{classes[~whole][0]}. Group it into classes, or convert it to text if these "
                "values are the classes."
            )


def encode_target(column: Values, name: str) -> Target:
    codes, levels = encode_categories(column)
    one_class, unweighted = np.zeros(len(codes), np.uint8), np.empty(0)
    cells = Cells([codes], len(levels.values))
    counts = count_levels(cells, np.array([0]), one_class, 1, unweighted, 1)
    if (counts.level == GAP).any():
        raise InputError(
            f"The target {name!r} is missing in {counts.n_missing[0]} of {len(codes)} rows, first "
            f"in row {np.argmax(codes >= len(levels.values))}. Drop those rows or fill them in."
        )
    warn_of_lookalikes(levels, name)
    used = counts.level
    order = sorting_order(levels.values[used]) if levels.declared else np.arange(len(used))
    narrow = code_type(len(used))
    if np.array_equal(used[order], np.arange(len(used))):
        labels = codes.astype(narrow, order="C")
    else:
        label_of = np.zeros(len(levels.values), narrow)
        label_of[used[order]] = np.arange(len(used))
        labels = label_of[codes]
    return Target(name, labels, levels.values[used[order]], np.argsort(order))


def check_length(what: str, length: int, n_rows: int, table: str = "X") -> None:
    if length != n_rows:
        raise InputError(
            f"{what} has {length} values, but {table} has {n_rows} rows. Give one value per row."
        )


def read_weights(sample_weight: Any, n_rows: int) -> Array:
    """A checked copy of the weights; an empty array when every row counts once."""
    if sample_weight is None:
        return np.empty(0)
    if np.isscalar(sample_weight) and not isinstance(sample_weight, str):
        sample_weight = np.full(n_rows, sample_weight)
    column = read_column(as_column(sample_weight, "sample_weight"), "sample_weight")
    check_length("sample_weight", len(column), n_rows, "the table")
    if isinstance(column, Coded) or column.known.dtype.kind in "mM":
        raise InputError("sample_weight must hold numbers. Convert it, or leave it out.")
    weights = with_gaps(column.known.astype(np.float64), column.gaps, np.nan)
    if not (valid := (weights >= 0) & (weights < np.inf)).all():
        row = int(np.argmin(valid))
        raise InputError(
            f"sample_weight is {weights[row]} in row {row}. Weights must be finite and not "
            "negative; give a row weight 0 to leave it out."
        )
    heaviest = weights.max()
    if heaviest == 0:
        raise InputError("sample_weight is zero in every row. Give some row a positive weight.")
    if not 1e-250 < heaviest < 1e250:
        raise InputError(
            f"The largest sample_weight is {heaviest:g}. Scale the weights nearer to 1."
        )
    weights[weights < TINY] = 0.0
    return np.empty(0) if (weights == 1).all() else weights
