"""Runs scans and selects columns, for whichever kind of table is passed."""

from collections.abc import Collection
from typing import Any

import numpy as np

from fasttree.arrays import Floats, Ints
from fasttree.criteria import default_criterion, is_regression
from fasttree.data.dataset import Categorical, Dataset, as_dataset
from fasttree.data.target import read_weights
from fasttree.errors import InputError, check_choice
from fasttree.partitioned.sources import encoded_parts, is_partitioned, is_streamed
from fasttree.scores.formulas import MISSING_POLICIES, nats_per_unit
from fasttree.scores.repeats import COUNTS, ROWS
from fasttree.scores.scan import Scan
from fasttree.scores.scanning import statistics_for_scan
from fasttree.scores.selection import pick
from fasttree.scores.statistics import SCAN_CRITERIA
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
    *,
    repeats: str = "auto",
    keep: Collection[str] = (),
) -> Scan:
    """Scores every column of a table by what it says about the target.

    Args:
        X: A table of any kind that `Dataset` takes, or a Dataset. Also, read in parts: the path
            of a Parquet file or folder, a polars LazyFrame, or a Dask DataFrame.
        y: The class or number of each row, or the name of the column of X that holds it.
        categorical: "auto" (text, booleans and category types), "all", or a list of further
            columns by name or position.
        missing: "category" gives missing values a branch of their own. "scale" is the textbook's
            rule: the gain on the known rows, times their share.
        criterion: "entropy", "gini", or "squared_error" for a numeric target. It picks each numeric
            column's threshold, and ranks the columns. "auto" is entropy, unless the target has
            fractions or over 20 different numbers.
        sample_weight: The weight of each row.
        base: The base of the logarithm; 2 gives bits.
        n_jobs: The number of threads; -1 uses all available cores.
        repeats: What the weights are: "counts", as in a frequency table, or "rows", where each
            row is one observation whatever it weighs. "auto" tells that from the table.
        keep: The names of columns to rank by their scores, although they seem to number the rows.
    """
    check_choice("missing", missing, MISSING_POLICIES)
    check_choice("criterion", criterion, ["auto", *SCAN_CRITERIA])
    check_choice("repeats", repeats, ("auto", COUNTS, ROWS))
    nats_per_unit(base)
    keep = [keep] if isinstance(keep, str) else keep
    if is_streamed(X) or is_partitioned(X):
        from fasttree.partitioned.scanning import gather_parts

        parts = encoded_parts(X, y, sample_weight, categorical, thread_count(n_jobs))
        return Scan(*gather_parts(parts, criterion, repeats), missing, base, keep)
    data = as_dataset(X, y, categorical, n_jobs)
    if criterion == "auto":
        criterion = default_criterion(data.target.is_amount)
    if not is_regression(criterion):
        data.target.require_classes()
    weights = read_weights(sample_weight, data.n_rows)
    statistics = statistics_for_scan(data, weights, criterion, repeats, thread_count(n_jobs))
    return Scan(data, statistics, missing, base, keep)


def _selection_criterion(data: Dataset) -> str:
    """Takes numbered classes for classes however many they are, as scikit-learn's pipelines do."""
    return default_criterion(data.target.is_amount and not data.target.is_class_codes)


def select(
    X: Any, y: Any, k: int, method: str, categorical: Categorical, n_jobs: int | None
) -> tuple[Ints, Scan, Dataset]:
    """Returns the positions of the best k columns in order, with the scan and the encoded table."""
    check_choice("method", method, ("gain", "adjusted_gain", "gain_ratio", "mrmr", "cmim"))
    data, n_threads = as_dataset(X, y, categorical, n_jobs), thread_count(n_jobs)
    criterion = _selection_criterion(data)
    if is_regression(criterion) and not method.endswith("gain"):
        raise InputError(
            f"Unknown label type: the target {data.target.name!r} is continuous, and {method} "
            "needs classes. Group it, convert it to text, or select by gain."
        )
    statistics = statistics_for_scan(data, np.empty(0), criterion, "auto", n_threads)
    result = Scan(data, statistics)
    return pick(data, statistics, result, method, min(k, data.n_columns), n_threads), result, data


def gain_scores(X: Any, y: Any, categorical: Categorical = "auto") -> Floats:
    """Returns each column's `adjusted_gain`, as a score function for scikit-learn's SelectKBest.

    A column that only numbers the rows scores 0.
    """
    if is_streamed(X) or is_partitioned(X):
        result = scan(X, y, categorical)
    else:
        data = as_dataset(X, y, categorical, -1)
        result = scan(data, criterion=_selection_criterion(data))
    return np.where(result.numbers_rows, 0.0, result["adjusted_gain"])
