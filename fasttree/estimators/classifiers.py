"""The classic classifiers."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from fasttree import api
from fasttree.data.dataset import Categorical
from fasttree.kernels.jit import Array
from fasttree.learn.algorithms import Settings
from fasttree.tree.tree import Tree


class _Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    _algorithm: ClassVar[str]
    n_jobs: int | None
    tree_: Tree

    def _keep(self, arguments: dict[str, Any]) -> None:
        """scikit-learn wants each argument of `__init__` stored untouched, under its own name."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Grows the tree. `y` may name a column of X, and is left out if X is a Dataset."""
        options = self.get_params()
        categorical, n_jobs = options.pop("categorical"), options.pop("n_jobs")
        settings = Settings(self._algorithm, **options)
        self.tree_ = api.fit(X, y, settings, categorical, sample_weight, n_jobs)
        self.classes_ = self.tree_.classes.copy()
        self.n_features_in_ = len(self.tree_.features)
        if self.tree_.has_names:
            self.feature_names_in_ = np.array([f.name for f in self.tree_.features], object)
        else:
            self.__dict__.pop("feature_names_in_", None)
        return self

    def predict(self, X: Any) -> Array:
        """The class of each row."""
        return self._fitted().predict(X, self.n_jobs)

    def predict_proba(self, X: Any) -> Array:
        """Each row's share of each class, in the order of `classes_`."""
        return self._fitted().predict_proba(X, self.n_jobs)

    def to_text(self, max_depth: int | None = None) -> str:
        """The tree as indented lines, down to `max_depth` if that is given."""
        return self._fitted().to_text(max_depth)

    def to_dict(self) -> Any:
        """The tree as nested dicts, with class labels for leaves."""
        return self._fitted().to_dict()

    def _fitted(self) -> Tree:
        if not hasattr(self, "tree_"):
            check_is_fitted(self)
        return self.tree_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class ID3Classifier(_Classifier):
    """ID3 as in chapter 4 of Zhou Zhihua's *Machine Learning*.

    A categorical column gets a branch per value, and a numeric one is cut at a midpoint.
    A row with a gap goes down every branch, with a share of its weight.

    Args:
        criterion: "entropy" (information gain) or "gini".
        max_depth: The most tests on a path; None for no limit.
        min_samples_split: The fewest rows in a node that is split, or their share of all rows.
        min_samples_leaf: The fewest known values in a non-empty branch, or their share of all rows.
        min_impurity_decrease: The least fall in impurity, times the node's share of the weight.
        categorical: "auto" (text, booleans and category types), "all", or further columns.
        n_jobs: The number of threads; -1 uses every core.
    """

    _algorithm = "id3"

    def __init__(
        self,
        *,
        criterion: str = "entropy",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_impurity_decrease: float = 0.0,
        categorical: Categorical = "auto",
        n_jobs: int | None = -1,
    ) -> None:
        self._keep(locals())


class CARTClassifier(_Classifier):
    """Breiman's CART, with scikit-learn's defaults.

    A categorical column is split into two subsets, and a numeric one is cut at a midpoint.
    Gaps go to whichever side is better.

    Args:
        criterion: "gini", or "entropy" (also called "log_loss").
        max_depth: The most tests on a path; None for no limit.
        min_samples_split: The fewest rows in a node that is split, or their share of all rows.
        min_samples_leaf: The fewest rows in a leaf, or their share of all rows.
        min_impurity_decrease: The least fall in impurity, times the node's share of the weight.
        categorical: "auto" (text, booleans and category types), "all", or further columns.
        n_jobs: The number of threads; -1 uses every core.
    """

    _algorithm = "cart"

    def __init__(
        self,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_impurity_decrease: float = 0.0,
        categorical: Categorical = "auto",
        n_jobs: int | None = -1,
    ) -> None:
        self._keep(locals())
