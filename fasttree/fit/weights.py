"""Works out the weights to grow a tree with. An empty array means that every row counts once."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from fasttree.arrays import Floats
from fasttree.data.dataset import Dataset
from fasttree.data.target import read_weights
from fasttree.errors import InputError
from fasttree.grow.settings import Settings


def weigh_rows(
    data: Dataset, weights: Floats, class_weights: Floats | None, settings: Settings
) -> Floats:
    counts_errors = settings.record.like_j48 or settings.prune == "pessimistic"
    if counts_errors and len(weights) and weights.max() < 1:  # Boosting passes such weights.
        weights = weights / weights[weights > 0].mean()
    if class_weights is None:
        return weights
    weights = class_weights[data.target.labels] * (weights if len(weights) else 1)
    if not weights.any():
        raise InputError("class_weight leaves no row with any weight. Give some class more.")
    return read_weights(weights, data.n_rows)


def class_weights_for(classes: list[Any], n_rows: Floats, class_weight: Any) -> Floats:
    """Returns the weight of each class, as scikit-learn reads `class_weight`."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        return n_rows.sum() / (np.count_nonzero(n_rows) * np.maximum(n_rows, 1))
    if not isinstance(class_weight, Mapping) or not all(
        isinstance(weight, Real) and 0 <= float(weight) < np.inf for weight in class_weight.values()
    ):
        raise InputError(
            f"class_weight must be None, 'balanced' or a dict of weights, not {class_weight!r}."
        )
    unknown = set(class_weight) - set(classes)
    if unknown and not set(classes) <= set(class_weight):  # A fold may just lack a class.
        raise InputError(f"class_weight names {unknown.pop()!r}, but the classes are {classes}.")
    return np.array([class_weight.get(label, 1.0) for label in classes], np.float64)
