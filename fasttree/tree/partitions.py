"""Predicts for a Dask DataFrame, lazily and a partition at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fasttree.arrays import AnyArray
from fasttree.errors import InputTypeError


def map_partitions(predict: Callable[..., AnyArray], X: Any, labels: Any) -> Any:
    """Returns a Series named `labels` or, for probabilities, a DataFrame with those columns."""
    if not hasattr(X, "map_partitions"):
        raise InputTypeError(
            "X must be a Dask DataFrame. Convert it with dask.dataframe.from_dask_array."
        )
    run = partial(_labelled, predict, labels)
    return X.map_partitions(run, meta=run(X._meta))


def _labelled(predict: Callable[..., AnyArray], labels: Any, frame: Any) -> Any:
    import pandas as pd

    values = predict(frame, n_jobs=1)
    if values.ndim == 2:
        return pd.DataFrame(values, frame.index, labels)
    return pd.Series(values, frame.index, object if values.dtype.kind in "OU" else None, labels)
