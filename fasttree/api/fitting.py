"""Runs a fit, for whichever kind of table is passed."""

from typing import Any

from fasttree.data.dataset import Categorical, as_dataset
from fasttree.data.target import read_weights
from fasttree.errors import InputError
from fasttree.fit.pipeline import Fit, Validation, fit_tree
from fasttree.fit.tables import MemoryTable
from fasttree.grow.settings import Settings
from fasttree.partitioned.sources import encoded_parts, is_partitioned
from fasttree.scores.observations import read_groups
from fasttree.threads import thread_count


def fit(
    X: Any,
    y: Any,
    settings: Settings,
    categorical: Categorical = "auto",
    sample_weight: Any = None,
    validation: Validation | None = None,
    groups: Any = None,
    n_jobs: int | None = -1,
) -> Fit:
    """Grows and prunes a tree. The estimators and the command line both come here."""
    if is_partitioned(X):
        from fasttree.partitioned.training import DaskTable, check_settings

        check_settings(settings, validation is not None)
        if groups is not None:
            raise InputError("groups cannot run on Dask. Leave it out, or fit in memory.")
        table = DaskTable(encoded_parts(X, y, sample_weight, categorical, 1), settings)
        return fit_tree(table, settings, None, None, 1)
    data = as_dataset(X, y, categorical, n_jobs)
    weights = read_weights(sample_weight, data.n_rows)
    if isinstance(groups, str):
        if data.n_columns == 1:
            raise InputError("The table has no columns besides the target and the groups.")
        data, groups = data.without([groups]), data.as_table().column(data.position(groups))
    codes = None if groups is None else read_groups(groups, data.n_rows)
    if not settings.record.regression:
        data.target.require_classes()
    return fit_tree(MemoryTable(data, weights), settings, validation, codes, thread_count(n_jobs))
