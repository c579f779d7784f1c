"""The textbook's formulas, for one column at a time.

In the functions of two columns, each distinct value of `x` is a branch, unless `x` is
floating-point: then it is split in two at its best threshold. `categorical=True` or `False`
overrides that. `missing` and `sample_weight` are as in `scan`.
"""

from typing import Any

import numpy as np

from fasttree.data.adapters.frames import read_column
from fasttree.data.adapters.tables import as_column
from fasttree.data.dataset import Dataset
from fasttree.data.encode.categories import encode_categories
from fasttree.data.target import Target, check_length, read_weights
from fasttree.data.values import Coded, Values
from fasttree.errors import InputError, check_choice
from fasttree.scores.formulas import (
    MISSING_POLICIES,
    Branches,
    class_weights_in,
    impurity_of,
    score_classes,
)
from fasttree.scores.statistics import gather
from fasttree.threads import thread_count


def entropy(y: Any, *, sample_weight: Any = None, base: float = 2) -> float:
    """Returns the entropy of the classes in `y`, in bits unless `base` says otherwise."""
    return _target_impurity(y, sample_weight, base)[0]


def gini(y: Any, *, sample_weight: Any = None) -> float:
    """Returns the chance that two rows drawn from `y` are of different classes."""
    return _target_impurity(y, sample_weight, 2)[1]


def split_info(
    x: Any, *, missing: str = "category", sample_weight: Any = None, base: float = 2
) -> float:
    """Returns the entropy of the values of `x`. Missing is one more value under either policy."""
    check_choice("missing", missing, MISSING_POLICIES)
    codes, _ = encode_categories(_read(x, "x"))
    weights = read_weights(sample_weight, len(codes))
    if codes.itemsize > 2:  # A missing value has the highest code of its type.
        codes = np.unique(codes, return_inverse=True)[1]
    return impurity_of(np.bincount(codes, weights if len(weights) else None), base)[0]


def conditional_entropy(
    x: Any,
    y: Any,
    *,
    categorical: bool | None = None,
    missing: str = "category",
    sample_weight: Any = None,
    base: float = 2,
) -> float:
    """Returns the entropy that is left in `y` once `x` is known."""
    return _score("conditional_entropy", x, y, categorical, missing, sample_weight, base)


def information_gain(
    x: Any,
    y: Any,
    *,
    categorical: bool | None = None,
    missing: str = "category",
    sample_weight: Any = None,
    base: float = 2,
) -> float:
    """Returns how much knowing `x` lowers the entropy of `y`."""
    return _score("gain", x, y, categorical, missing, sample_weight, base)


def gain_ratio(
    x: Any,
    y: Any,
    *,
    categorical: bool | None = None,
    missing: str = "category",
    sample_weight: Any = None,
    base: float = 2,
) -> float:
    """Returns the information gain over the split information, or 0 if `x` is constant."""
    return _score("gain_ratio", x, y, categorical, missing, sample_weight, base)


def gini_index(
    x: Any,
    y: Any,
    *,
    categorical: bool | None = None,
    missing: str = "category",
    sample_weight: Any = None,
) -> float:
    """Returns the mean Gini impurity of `y` in the branches of `x`. A threshold minimises it."""
    return _score("gini_index", x, y, categorical, missing, sample_weight, 2)


def _read(values: Any, name: str) -> Values:
    column = read_column(as_column(values, name), name)
    if len(column) == 0:
        raise InputError(f"{name} is empty. Pass at least one value.")
    return column


def _target_impurity(y: Any, sample_weight: Any, base: float) -> tuple[float, float]:
    labels = Target(_read(y, "y"), "y").labels
    weights = read_weights(sample_weight, len(labels))
    return impurity_of(np.bincount(labels, weights if len(weights) else None), base)


def _score(
    field: str,
    x: Any,
    y: Any,
    categorical: bool | None,
    missing: str,
    sample_weight: Any,
    base: float,
) -> float:
    if categorical not in (None, True, False):
        raise InputError(f"categorical must be None, True or False, not {categorical!r}.")
    column, y = _read(x, "x"), as_column(y, "y")
    check_length("y", len(y), len(column), "x")
    if isinstance(column, Coded) and categorical is False:
        raise InputError("x holds categories, so it has no cut. Convert it to numbers first.")
    if categorical is None:
        categorical = isinstance(column, Coded) or column.known.dtype.kind != "f"
    data = Dataset({"x": column}, y, "all" if categorical else "auto")
    weights = read_weights(sample_weight, data.n_rows)
    criterion = "gini" if field == "gini_index" else "entropy"
    check_choice("missing", missing, MISSING_POLICIES)
    counts = gather(data, weights, criterion, thread_count(-1)).counts
    class_weights = class_weights_in(counts, len(data.target.classes))
    return float(score_classes(Branches(counts, 1), class_weights, missing, base)[0][field][0])
