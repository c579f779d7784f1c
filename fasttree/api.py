"""Scans and fits, for whichever kind of table is passed."""

from typing import Any

import numpy as np

from fasttree.data.dataset import Categorical, Dataset, as_dataset
from fasttree.data.target import read_weights
from fasttree.errors import check_choice
from fasttree.kernels.jit import Array
from fasttree.learn.fitting import Fit, fit_tree
from fasttree.learn.settings import Settings
from fasttree.scores.evidence import CRITERIA, gather
from fasttree.scores.formulas import MISSING_POLICIES, nats_per_unit
from fasttree.scores.redundancy import pick_in_turn
from fasttree.scores.scan import Scan, ranking
from fasttree.threads import thread_count


def scan(
    X: Any,
    y: Any = None,
    categorical: Categorical = "auto",
    missing: str = "category",
    criterion: str = "auto",
    sample_weight: Any = None,
    base: float = 2,
    n_jobs: int | None = -1,
) -> Scan:
    """Scores every column of a table by what it says about the target.

    Args:
        X: A table of any kind that `Dataset` takes, or a Dataset.
        y: The class or number of each row, or the name of the column of X that holds it.
        categorical: "auto" (text, booleans and category types), "all", or a list of further
            columns by name or position.
        missing: "category" makes the gaps a branch of their own. "scale" is the textbook's rule:
            the gain on the known rows, times their share.
        criterion: "entropy", "gini", or "squared_error" for a numeric target. It picks each numeric
            column's cut, and ranks the columns. "auto" is entropy, unless the target has fractions.
        sample_weight: The weight of each row.
        base: Of the logarithm: 2 gives bits.
        n_jobs: The number of threads; -1 uses every core.
    """
    check_choice("missing", missing, MISSING_POLICIES)
    check_choice("criterion", criterion, ["auto", *CRITERIA])
    nats_per_unit(base)
    data = as_dataset(X, y, categorical, n_jobs)
    if criterion == "auto":
        criterion = "squared_error" if data.target.is_continuous else "entropy"
    if criterion != "squared_error":
        data.target.require_classes()
    weights = read_weights(sample_weight, data.n_rows)
    return Scan(data, gather(data, weights, criterion, thread_count(n_jobs)), missing, base)


def fit(
    X: Any,
    y: Any,
    settings: Settings,
    categorical: Categorical = "auto",
    sample_weight: Any = None,
    X_val: Any = None,
    y_val: Any = None,
    n_jobs: int | None = -1,
) -> Fit:
    """Grows and prunes a tree. The estimators and the command line both come here."""
    data = as_dataset(X, y, categorical, n_jobs)
    weights = read_weights(sample_weight, data.n_rows)
    return fit_tree(data, weights, settings, X_val, y_val, thread_count(n_jobs))


def select(
    X: Any, y: Any, k: int, method: str, categorical: Categorical, n_jobs: int | None
) -> tuple[Array, Scan, Dataset]:
    """The positions of the best k columns, in order. Identifiers come last."""
    check_choice("method", method, ("gain", "adjusted_gain", "gain_ratio", "mrmr", "cmim"))
    data, n_threads = as_dataset(X, y, categorical, n_jobs), thread_count(n_jobs)
    regression = data.target.is_continuous and method.endswith("gain")
    if not regression:
        data.target.require_classes()
    evidence = gather(data, np.empty(0), "squared_error" if regression else "entropy", n_threads)
    result, k = Scan(data, evidence), min(k, data.n_columns)
    is_last = result["identifier"] & ~data.is_numeric
    if method in ("mrmr", "cmim"):
        return (
            pick_in_turn(data, evidence, result["gain"], is_last, method, k, n_threads),
            result,
            data,
        )
    order = ranking(-result[method], result[method].max())
    return order[np.argsort(is_last[order], kind="stable")][:k], result, data


def gain_scores(X: Any, y: Any, categorical: Categorical = "auto") -> Array:
    """Each column's `adjusted_gain`: a score function for scikit-learn's SelectKBest."""
    return scan(X, y, categorical)["adjusted_gain"]
