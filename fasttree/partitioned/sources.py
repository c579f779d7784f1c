"""Turns the table that a caller passes into parts, each of which is encoded by itself."""

import os
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from fasttree.arrays import Floats
from fasttree.data.adapters.frames import library_of
from fasttree.data.adapters.tables import as_table, is_dask
from fasttree.data.dataset import Categorical, Dataset, Part
from fasttree.data.target import weights_in
from fasttree.errors import InputError, InputTypeError
from fasttree.partitioned.parts import Parts, Stream


@dataclass(frozen=True)
class EncodedPart:
    data: Dataset
    weights: Floats  # It is empty if none were passed.


def is_streamed(X: Any) -> bool:
    return isinstance(X, str | os.PathLike) or (library_of(X) == "polars" and hasattr(X, "collect"))


def is_partitioned(X: Any) -> bool:
    return is_dask(X) or isinstance(X, Parts)


def encoded_parts(X: Any, y: Any, weights: Any, categorical: Categorical, n_threads: int) -> Parts:
    """`y` and `weights` are names of columns or, beside a Dask DataFrame, Dask Series."""
    for name, given in (("y", y), ("sample_weight", weights)):
        is_named = isinstance(given, str | Integral) or (given is None and name != "y")
        if not is_named and not (is_dask(X) and is_dask(given)):
            series = ", or a Dask Series" * is_dask(X)
            raise InputError(f"With a table in parts, {name} must be the name of a column{series}.")
    categorical = list(categorical) if hasattr(categorical, "__next__") else categorical
    if is_streamed(X):
        from fasttree.io.batches import Batches

        X = Stream(Batches.of(X).with_text_coded().__iter__, n_threads)
    if isinstance(X, Parts):
        return X.kept(partial(_encode, categorical, X.n_threads, y=y, weights=weights))

    from fasttree.partitioned.on_dask import DaskParts

    if not hasattr(X, "columns"):
        raise InputTypeError(
            "X must be a Dask DataFrame. Convert it with dask.dataframe.from_dask_array."
        )
    # Dask joins small files by how many of their columns are read, so X and a Series beside it
    # would be partitioned differently.
    has_series = is_dask(y) or is_dask(weights)

    def partitions(table: Any) -> list[Any]:
        return table.simplify().to_delayed(optimize_graph=not has_series)

    frames = partitions(X)
    beside = [partitions(arg) if is_dask(arg) else [arg] * len(frames) for arg in (y, weights)]
    for name, given in zip(("y", "sample_weight"), beside, strict=True):
        if len(given) != len(frames):
            raise InputError(f"{name} has other partitions than X. Make it a column of X.")
    return DaskParts.of(partial(_encode, categorical, 1), frames, *beside).kept(lambda part: part)


def _encode(
    categorical: Categorical, n_threads: int, frame: Any, y: Any, weights: Any
) -> EncodedPart | None:
    for name, given in (("y", y), ("sample_weight", weights)):
        if hasattr(given, "iloc") and not given.index.equals(frame.index):
            raise InputError(
                f"The partitions of {name} have other rows than X's. Make it a column of X."
            )
    if len(frame) == 0:
        return None
    if isinstance(weights, str | Integral):
        table = as_table(frame)
        position, labels = table.find(weights, "to use as the weight"), table.labels or ()
        weights = table.column(position)
        frame = {label: table.column(j) for j, label in enumerate(labels) if j != position}
    data = Part(frame, y, categorical, n_threads)
    try:
        weights = np.empty(0) if weights is None else weights_in(weights, data.n_rows)
    except InputError as error:
        raise InputError(f"In one part of the table, {error}") from None
    return EncodedPart(data, weights)
