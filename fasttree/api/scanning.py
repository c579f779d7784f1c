"""Runs scans and selects columns, for whichever kind of table is passed."""

from collections.abc import Collection
from numbers import Integral
from typing import Any

import numpy as np

from fasttree.arrays import Floats, Ints
from fasttree.criteria import default_criterion, is_regression
from fasttree.data.dataset import Categorical, Dataset, as_dataset
from fasttree.data.description import Description
from fasttree.data.sparse import SparseTable, is_sparse
from fasttree.data.target import read_weights
from fasttree.errors import InputError, check_choice
from fasttree.partitioned.sources import encoded_parts, is_partitioned, is_streamed
from fasttree.scores.formulas import MISSING_POLICIES, nats_per_unit
from fasttree.scores.pairs import Pairs, best_pairs
from fasttree.scores.repeats import COUNTS, ROWS
from fasttree.scores.scan import Scan
from fasttree.scores.scanning import statistics_for_scan
from fasttree.scores.statistics import SCAN_CRITERIA, ScanStatistics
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
        X: A table of any kind that `Dataset` takes, a Dataset, or a SciPy sparse matrix. Also,
            read in parts: the path of a Parquet file or folder, a polars LazyFrame, or a Dask
            DataFrame.
        y: The class or number of each row, or the name of the column of X that holds it.
        categorical: "auto" (text, booleans and category types), "all", or a list of further
            columns by name or position.
        missing: "category" gives missing values a branch of their own. "scale" is the textbook's
            rule: the gain on the known rows, times their share.
        criterion: "entropy", "gini", or "squared_error" for a numeric target. It picks each numeric
            column's threshold, and "gini" also ranks the columns. "auto" is entropy, unless the
            target has fractions or over 20 different numbers.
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
        return Scan(*gather_parts(parts, criterion, repeats, missing), missing, base, keep)
    data = _encoded(X, y, categorical, n_jobs)
    if criterion == "auto":
        criterion = default_criterion(data.target.is_amount)
    weights = read_weights(sample_weight, data.n_rows)
    statistics = _statistics(data, weights, criterion, repeats, missing, n_jobs)
    return Scan(data, statistics, missing, base, keep)


def _encoded(X: Any, y: Any, categorical: Categorical, n_jobs: int | None) -> Dataset | SparseTable:
    return SparseTable(X, y, categorical) if is_sparse(X) else as_dataset(X, y, categorical, n_jobs)


def _statistics(
    data: Dataset | SparseTable,
    weights: Floats,
    criterion: str,
    repeats: str,
    missing: str,
    n_jobs: int | None,
) -> ScanStatistics:
    if not is_regression(criterion):
        data.target.require_classes()
    job = weights, criterion, repeats, missing, thread_count(n_jobs)
    if isinstance(data, SparseTable):
        from fasttree.scores.sparse import sparse_statistics

        return sparse_statistics(data, *job)
    return statistics_for_scan(data, *job)


def scan_pairs(
    X: Any,
    y: Any = None,
    categorical: Categorical = "auto",
    top: int | None = 100,
    *,
    criterion: str = "auto",
    n_jobs: int | None = -1,
) -> Pairs:
    """Scores every pair of columns, and returns those that add most together beyond each alone.

    The fields are `first`, `second`, `information`, `interaction` and `redundancy`, in bits and
    net of chance.

    Args:
        X: A table in memory, of any kind that `Dataset` takes, or a Dataset.
        y: The class or number of each row, or the name of the column of X that holds it.
        categorical: "auto" (text, booleans and category types), "all", or further columns.
        top: How many pairs to return, or None for all.
        criterion: "entropy" for classes, or "squared_error" for a numeric target. "auto" tells
            them apart as `scan` does.
        n_jobs: The number of threads; -1 uses all available cores.
    """
    check_choice("criterion", criterion, ["auto", "entropy", "squared_error"])
    if top is not None and not (isinstance(top, Integral) and top >= 1):
        raise InputError(f"top must be None or a whole number from 1, not {top!r}.")
    data = as_dataset(X, y, categorical, n_jobs)
    if data.n_columns < 2:
        raise InputError("The table has one column besides the target, and a pair needs two.")
    regression = data.target.is_amount if criterion == "auto" else is_regression(criterion)
    if not regression:
        data.target.require_classes()
    return best_pairs(data, regression, int(top or 2**62), thread_count(n_jobs))


def _selection_criterion(data: Description) -> str:
    """Takes numbered classes for classes however many they are, as scikit-learn's pipelines do."""
    return default_criterion(data.target.is_amount and not data.target.is_class_codes)


def select(
    X: Any,
    y: Any,
    sample_weight: Any,
    repeats: str,
    k: int,
    method: str,
    categorical: Categorical,
    n_jobs: int | None,
) -> tuple[Ints, Scan, Description]:
    """Returns the positions of the best k columns in order, with the scan and the encoded table."""
    from fasttree.scores.selection import METHODS, pick

    check_choice("method", method, METHODS)
    check_choice("repeats", repeats, ("auto", COUNTS, ROWS))
    data = _encoded(X, y, categorical, n_jobs)
    criterion, weights = _selection_criterion(data), read_weights(sample_weight, data.n_rows)
    if is_regression(criterion) and method == "gain_ratio":
        raise InputError(
            f"Unknown label type: the target {data.target.name!r} is continuous, and {method} "
            "needs classes. Group it, convert it to text, or select by information."
        )
    statistics = _statistics(data, weights, criterion, repeats, "category", n_jobs)
    result, k = Scan(data, statistics), min(k, data.n_columns)
    return pick(data, weights, statistics, result, method, k, thread_count(n_jobs)), result, data


def gain_scores(
    X: Any, y: Any, categorical: Categorical = "auto", sample_weight: Any = None
) -> Floats:
    """Returns each column's `information`, as a score function for scikit-learn's SelectKBest.

    A column that only numbers the rows scores 0.
    """
    if is_streamed(X) or is_partitioned(X):
        result = scan(X, y, categorical, sample_weight=sample_weight)
    else:
        result = select(X, y, sample_weight, "auto", 1, "information", categorical, -1)[1]
    return np.where(result.numbers_rows, 0.0, result["information"])
