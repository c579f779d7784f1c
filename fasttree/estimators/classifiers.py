"""Defines the classic classifiers: ID3, C4.5 and CART."""

from typing import Any

from fasttree.data.dataset import Categorical
from fasttree.estimators.base import Classifier


class ID3Classifier(Classifier):
    """ID3 as in chapter 4 of Zhou Zhihua's *Machine Learning*.

    A categorical column gets a branch per value, and a numeric one is split at a midpoint.
    A row with a missing value goes down every branch, with a share of its weight.

    Args:
        criterion: "entropy" (information gain), "gini", or "gain_ratio": the best ratio among
            the columns of at least average gain.
    """

    _algorithm = "id3"

    def __init__(
        self,
        *,
        criterion: str = "entropy",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        max_features: float | str | None = None,
        class_weight: Any = None,
        prune: str | None = None,
        ccp_alpha: float = 0.0,
        cp: float = 0.0,
        validation_fraction: float = 0.25,
        cv_folds: int = 10,
        one_standard_error: bool = False,
        confidence: float = 0.25,
        subtree_raising: bool = True,
        repeats: str = "auto",
        categorical: Categorical = "auto",
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self._keep(locals())


class C45Classifier(Classifier):
    """Quinlan's C4.5, as Weka's J48 grows and prunes it.

    It picks the best gain ratio among the columns of at least average gain. A categorical column
    gets a branch per value, and a threshold is a training value. A row with a missing value goes
    down every branch, with a share of its weight. At least two branches of a split must each have
    the weight `min_samples_leaf`.

    Args:
    """

    _algorithm = "c4.5"

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 2,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        max_features: float | str | None = None,
        class_weight: Any = None,
        prune: str | None = "pessimistic",
        ccp_alpha: float = 0.0,
        cp: float = 0.0,
        validation_fraction: float = 0.25,
        cv_folds: int = 10,
        one_standard_error: bool = False,
        confidence: float = 0.25,
        subtree_raising: bool = True,
        repeats: str = "auto",
        categorical: Categorical = "auto",
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self._keep(locals())


class CARTClassifier(Classifier):
    """Breiman's CART, with scikit-learn's defaults.

    A categorical column is split into two subsets, and a numeric one is split at a midpoint.
    Missing values go to whichever side is better.

    Args:
        criterion: "gini", or "entropy" (also called "log_loss").
    """

    _algorithm = "cart"

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        max_features: float | str | None = None,
        class_weight: Any = None,
        prune: str | None = None,
        ccp_alpha: float = 0.0,
        cp: float = 0.0,
        validation_fraction: float = 0.25,
        cv_folds: int = 10,
        one_standard_error: bool = False,
        confidence: float = 0.25,
        subtree_raising: bool = True,
        repeats: str = "auto",
        categorical: Categorical = "auto",
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self._keep(locals())
