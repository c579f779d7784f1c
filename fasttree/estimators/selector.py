"""Picks the most informative columns, in a scikit-learn pipeline."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from fasttree.api import scanning
from fasttree.arrays import Mask
from fasttree.data.adapters.frames import library_of
from fasttree.data.adapters.tables import as_table
from fasttree.data.dataset import Categorical
from fasttree.errors import InputError


class SelectByInformation(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the k columns that say most about the target.

    A column of many levels is always scored net of chance, and identifiers are taken last.

    Args:
        k: How many columns to keep, or "all". A table with fewer keeps them all.
        method: "information", "gain", "adjusted_gain" or "gain_ratio"; or "mrmr" or "cmim", which
            pass over a column that repeats what those already picked say.
        categorical: "auto" (text, booleans and category types), "all", or further columns.
        repeats: What the weights are: "counts" of rows, or the weights of single "rows". "auto"
            tells that from the table.
        n_jobs: The number of threads; -1 uses all available cores.

    Attributes:
        selected_: The positions of the kept columns, in the order in which they were picked.
        scores_: Each column's own score; for "mrmr" and "cmim", its information.
    """

    def __init__(
        self,
        k: int | str = 10,
        method: str = "information",
        *,
        categorical: Categorical = "auto",
        repeats: str = "auto",
        n_jobs: int | None = -1,
    ) -> None:
        self.k, self.method, self.categorical, self.n_jobs = k, method, categorical, n_jobs
        self.repeats = repeats

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Picks the columns. `y` may name a column of X, and is left out if X is a Dataset."""
        if self.k != "all" and not (isinstance(self.k, Integral) and int(self.k) >= 1):
            raise InputError(f"k must be 'all' or a whole number from 1, not {self.k!r}.")
        k = 2**62 if self.k == "all" else int(self.k)
        self.selected_, scan, data = scanning.select(
            X, y, sample_weight, self.repeats, k, self.method, self.categorical, self.n_jobs
        )
        self.scores_ = scan[self.method if "gain" in self.method else "information"]
        self.n_features_in_ = data.n_columns
        self.__dict__.pop("feature_names_in_", None)
        if data.has_names:
            self.feature_names_in_ = np.array(data.names, object)
        return self

    def transform(self, X: Any) -> Any:
        """Returns the kept columns in the table's order. A dataframe stays one, with its types."""
        kept = self.get_support(indices=True).tolist()
        if isinstance(X, np.ma.MaskedArray):
            missing = np.ma.getmaskarray(X)
            return np.ma.masked_array(self.transform(X.data), missing[:, kept])
        if not library_of(X):
            return super().transform(np.array(X, object) if _has_text(X) else X)
        table = as_table(X)
        if hasattr(self, "feature_names_in_"):
            names = self.feature_names_in_[kept]
            kept = [table.find(name, "in X, and it was selected") for name in names]
        elif table.n_columns != self.n_features_in_:
            raise InputError(
                f"X has {table.n_columns} columns, but the fit had {self.n_features_in_}."
            )
        if library_of(X) == "pyarrow":
            return X.select(kept)
        return X.iloc[:, kept] if library_of(X) == "pandas" else X[:, kept]

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.selected_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _has_text(X: Any) -> bool:
    """Tells whether X is a list of rows with text, whose numbers NumPy would turn into text too."""
    return isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U"
