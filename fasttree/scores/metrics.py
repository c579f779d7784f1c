"""The textbook's formulas, for one column at a time.

In the functions of two columns, each distinct value of `x` is a branch, unless `x` is
floating-point: then it is split in two at its best threshold. `categorical=True` or `False`
overrides that. `missing` and `sample_weight` are as in `scan`.
"""

from typing import Any

import numpy as np

from fasttree.arrays import AnyArray
from fasttree.data.adapters.frames import read_column
from fasttree.data.adapters.tables import as_column
from fasttree.data.dataset import Dataset
from fasttree.data.encode.categories import encode_categories
from fasttree.data.target import Target, check_length, read_weights
from fasttree.data.values import Coded, Plain, Values
from fasttree.errors import InputError, check_choice
from fasttree.kernels.scores.formulas import (
    BUFFER_SIZE,
    INTEGER_SCORES,
    INTEGER_TYPES,
    score_integers,
)
from fasttree.scores.formulas import (
    MISSING_POLICIES,
    Branches,
    class_weights_in,
    impurity_of,
    nats_per_unit,
    score_classes,
)
from fasttree.scores.statistics import gather
from fasttree.threads import thread_count

_INTEGER_TYPES = frozenset(map(np.dtype, INTEGER_TYPES))
_MOST_INTEGERS, _MOST_BYTES = 1 << 23, 1 << 17  # Beyond these, the scan's way is quicker.
_CONSTANT = np.empty(0, np.uint8)


def entropy(y: Any, *, sample_weight: Any = None, base: float = 2) -> float:
    """Returns the entropy of the classes in `y`, in bits unless `base` says otherwise."""
    return _target_impurity("entropy", y, sample_weight, base)


def gini(y: Any, *, sample_weight: Any = None) -> float:
    """Returns the chance that two rows drawn from `y` are of different classes."""
    return _target_impurity("gini", y, sample_weight, 2)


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


def _of_integers(field: str, x: Any, y: Any, base: float) -> float | None:
    """Scores small whole numbers in one call, and returns None for anything else."""
    x, y = _integers(x), _integers(y)
    if x is None or y is None or not (x is _CONSTANT or len(x) == len(y)):
        return None
    if not 0 < len(y) <= (_MOST_INTEGERS if y.itemsize > 1 else _MOST_BYTES):
        return None
    integers, floats = np.empty(BUFFER_SIZE, np.int64), np.empty(BUFFER_SIZE)
    is_scored = score_integers(x, y, nats_per_unit(base), integers, floats)
    return floats.item(INTEGER_SCORES.index(field)) if is_scored else None


def _integers(values: Any) -> AnyArray | None:
    if isinstance(values, Plain) and values.missing is None:
        values = values.known
    if type(values) is not np.ndarray or values.ndim != 1:
        return None
    if values.dtype not in _INTEGER_TYPES:
        if values.dtype.kind not in "biu" or values.itemsize > 2:
            return None
        values = values.astype(np.uint8 if values.dtype.kind == "b" else np.int32)
    return np.ascontiguousarray(values)


def _target_impurity(field: str, y: Any, sample_weight: Any, base: float) -> float:
    column = y if type(y) is np.ndarray else _read(y, "y")
    score = _of_integers(field, _CONSTANT, column, base) if sample_weight is None else None
    if score is not None:
        return score
    labels = Target(_read(column, "y"), "y").labels
    weights = read_weights(sample_weight, len(labels))
    of_entropy, of_gini = impurity_of(np.bincount(labels, weights if len(weights) else None), base)
    return of_gini if field == "gini" else of_entropy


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
    check_choice("missing", missing, MISSING_POLICIES)
    x, y = (v if type(v) is np.ndarray else _read(v, name) for v, name in ((x, "x"), (y, "y")))
    is_plain = sample_weight is None and categorical is not False
    if is_plain and (score := _of_integers(field, x, y, base)) is not None:
        return score
    column, y = _read(x, "x"), as_column(y, "y")
    check_length("y", len(y), len(column), "x")
    if isinstance(column, Coded) and categorical is False:
        raise InputError("x holds categories, so it has no cut. Convert it to numbers first.")
    if categorical is None:
        categorical = isinstance(column, Coded) or column.known.dtype.kind != "f"
    data = Dataset({"x": column}, y, "all" if categorical else "auto")
    weights = read_weights(sample_weight, data.n_rows)
    criterion = "gini" if field == "gini_index" else "entropy"
    counts = gather(data, weights, criterion, thread_count(-1)).counts
    class_weights = class_weights_in(counts, len(data.target.classes))
    return float(score_classes(Branches(counts, 1), class_weights, missing, base)[0][field][0])
