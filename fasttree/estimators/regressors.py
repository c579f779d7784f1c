"""Defines the CART regressor."""

from typing import Any

from fasttree.data.dataset import Categorical
from fasttree.estimators.base import Regressor


class CARTRegressor(Regressor):
    """Breiman's CART for a numeric target, with scikit-learn's defaults. A leaf predicts its mean.

    A categorical column is split into two subsets, and a numeric one is split at a midpoint.
    Missing values go to whichever side is better.

    Args:
        criterion: "squared_error".
    """

    _algorithm = "cart regression"

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        max_features: float | str | None = None,
        prune: str | None = None,
        ccp_alpha: float = 0.0,
        cp: float = 0.0,
        validation_fraction: float = 0.25,
        cv_folds: int = 10,
        one_standard_error: bool = False,
        repeats: str = "auto",
        categorical: Categorical = "auto",
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self._keep(locals())
