"""Defines the estimators that tune themselves on held-out rows."""

from collections.abc import Collection
from typing import Any

from fasttree.data.dataset import Categorical
from fasttree.estimators.base import Classifier, Regressor


class TreeClassifier(Classifier):
    """A binary tree that picks its own criterion, size and shrinkage on held-out rows.

    After `fit`, `choices_` says what it chose, and has its estimated accuracy.

    Args:
    """

    _algorithm = "auto"

    def __init__(
        self,
        *,
        max_leaf_nodes: int | None = None,
        max_depth: int | None = None,
        min_samples_leaf: float = 1,
        class_weight: Any = None,
        repeats: str = "auto",
        keep: Collection[str | int] = (),
        categorical: Categorical = "auto",
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self._keep(locals())


class TreeRegressor(Regressor):
    """A binary tree for a numeric target, that picks its own size and shrinkage on held-out rows.

    After `fit`, `choices_` says what it chose, and has its estimated R².

    Args:
    """

    _algorithm = "auto regression"

    def __init__(
        self,
        *,
        max_leaf_nodes: int | None = None,
        max_depth: int | None = None,
        min_samples_leaf: float = 1,
        repeats: str = "auto",
        keep: Collection[str | int] = (),
        categorical: Categorical = "auto",
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self._keep(locals())
