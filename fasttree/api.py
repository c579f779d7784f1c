"""Scans and fits, for whichever kind of table is passed."""

import warnings
from typing import Any

import numpy as np

from fasttree.cluster.sources import is_partitioned, is_streamed, local_parts
from fasttree.data.dataset import Categorical, Dataset, as_dataset
from fasttree.data.target import MOST_CLASSES, read_weights
from fasttree.errors import InputError, check_choice
from fasttree.kernels.jit import Array
from fasttree.learn.fitting import Fit, fit_tree
from fasttree.learn.settings import Settings
from fasttree.scores.evidence import CRITERIA, gather
from fasttree.scores.formulas import MISSING_POLICIES, nats_per_unit
from fasttree.scores.scan import Scan
from fasttree.scores.selection import pick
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
        X: A table of any kind that `Dataset` takes, or a Dataset. Also, read in parts: the path
            of a Parquet file or folder, a polars LazyFrame, or a Dask DataFrame.
        y: The class or number of each row, or the name of the column of X that holds it.
        categorical: "auto" (text, booleans and category types), "all", or a list of further
            columns by name or position.
        missing: "category" makes the gaps a branch of their own. "scale" is the textbook's rule:
            the gain on the known rows, times their share.
        criterion: "entropy", "gini", or "squared_error" for a numeric target. It picks each numeric
            column's cut, and ranks the columns. "auto" is entropy, unless the target is floats
            with fractions or over 20 values.
        sample_weight: The weight of each row.
        base: Of the logarithm: 2 gives bits.
        n_jobs: The number of threads; -1 uses every core.
    """
    check_choice("missing", missing, MISSING_POLICIES)
    check_choice("criterion", criterion, ["auto", *CRITERIA])
    nats_per_unit(base)
    if is_streamed(X) or is_partitioned(X):
        from fasttree.cluster.scanning import gather_parts

        parts = local_parts(X, y, sample_weight, categorical, thread_count(n_jobs))
        return Scan(*gather_parts(parts, criterion), missing, base)
    data = as_dataset(X, y, categorical, n_jobs)
    if criterion == "auto":
        criterion = _criterion_for(data)
    if criterion != "squared_error":
        data.target.require_classes()
    weights = read_weights(sample_weight, data.n_rows)
    return Scan(data, gather(data, weights, criterion, thread_count(n_jobs)), missing, base)


def _criterion_for(data: Dataset) -> str:
    if data.target.is_amount:
        return "squared_error"
    classes = data.target.classes
    if classes.dtype.kind in "iu" and len(classes) > max(MOST_CLASSES, data.n_rows / 10):
        warnings.warn(
            f"The target {data.target.name!r} is taken for {len(classes)} classes, as it holds "
            "integers. If it is an amount, convert it to floats.",
            stacklevel=3,
        )
    return "entropy"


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
    if is_partitioned(X):
        from fasttree.cluster.fitting import check_settings, fit_parts

        check_settings(settings, X_val is not None or y_val is not None)
        return Fit(fit_parts(local_parts(X, y, sample_weight, categorical, 1), settings))
    data = as_dataset(X, y, categorical, n_jobs)
    weights = read_weights(sample_weight, data.n_rows)
    return fit_tree(data, weights, settings, X_val, y_val, thread_count(n_jobs))


def select(
    X: Any, y: Any, k: int, method: str, categorical: Categorical, n_jobs: int | None
) -> tuple[Array, Scan, Dataset]:
    """The positions of the best k columns, in order."""
    check_choice("method", method, ("gain", "adjusted_gain", "gain_ratio", "mrmr", "cmim"))
    data, n_threads = as_dataset(X, y, categorical, n_jobs), thread_count(n_jobs)
    criterion = _criterion_for(data)
    if criterion == "squared_error" and not method.endswith("gain"):
        raise InputError(
            f"Unknown label type: the target {data.target.name!r} is continuous, and {method} "
            "needs classes. Group it, convert it to text or integers, or select by gain."
        )
    evidence = gather(data, np.empty(0), criterion, n_threads)
    result = Scan(data, evidence)
    return pick(data, evidence, result, method, min(k, data.n_columns), n_threads), result, data


def gain_scores(X: Any, y: Any, categorical: Categorical = "auto") -> Array:
    """Each column's `adjusted_gain`: a score function for scikit-learn's SelectKBest."""
    return scan(X, y, categorical)["adjusted_gain"]
