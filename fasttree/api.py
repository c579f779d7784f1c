"""Scans and fits, for whichever kind of table is passed."""

from typing import Any

from fasttree.data.dataset import Categorical, as_dataset
from fasttree.data.target import read_weights
from fasttree.learn.fitting import Fit, fit_tree
from fasttree.learn.settings import Settings
from fasttree.scores.scan import Scan
from fasttree.threads import thread_count


def scan(
    X: Any,
    y: Any = None,
    categorical: Categorical = "auto",
    missing: str = "category",
    criterion: str = "entropy",
    sample_weight: Any = None,
    base: float = 2,
    n_jobs: int | None = -1,
) -> Scan:
    """Scores every column of a table by what it says about the target.

    Args:
        X: A table of any kind that `Dataset` takes, or a Dataset.
        y: The class of each row, or the name of the column of X that holds it.
        categorical: "auto" (text, booleans and category types), "all", or a list of further
            columns by name or position.
        missing: "category" makes the gaps a branch of their own. "scale" is the textbook's rule:
            the gain on the known rows, times their share.
        criterion: "entropy" or "gini". It picks each numeric column's cut, and ranks the columns.
        sample_weight: The weight of each row.
        base: Of the logarithm: 2 gives bits.
        n_jobs: The number of threads; -1 uses every core.
    """
    data = as_dataset(X, y, categorical, n_jobs)
    data.target.require_classes()
    weights = read_weights(sample_weight, data.n_rows)
    return Scan(data, weights, missing, criterion, base, thread_count(n_jobs))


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
