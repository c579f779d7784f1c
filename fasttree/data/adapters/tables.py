"""Finds the names, length and columns of any kind of table."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from numbers import Integral
from operator import methodcaller
from typing import Any

import numpy as np

from fasttree.arrays import AnyArray
from fasttree.data.adapters.arrays import is_masked, object_array
from fasttree.data.adapters.frames import library_of
from fasttree.data.values import Values
from fasttree.errors import InputError, InputTypeError

_NAMES_SHOWN = 12


@dataclass(frozen=True)
class Table:
    """Gives access to the columns of the caller's table, whichever library it comes from."""

    n_rows: int
    n_columns: int
    column: Callable[[int], Any]  # It returns the column at a position, in its library's type.
    labels: Sequence[Any] | None = None  # These are the caller's names, which need not be text.
    matrix: AnyArray | None = None  # It has all columns, if they are numbers of one type.

    @cached_property
    def names(self) -> list[str]:
        if self.labels is None:
            return [f"x{j}" for j in range(self.n_columns)]
        return list(map(str, self.labels))

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.names)}

    def find(self, key: Any, purpose: str) -> int:
        """Finds a column's position. An integer is a position unless a column has it as a name."""
        if isinstance(key, Integral) and key not in (self.labels or ()):
            if not isinstance(key, bool) and -self.n_columns <= int(key) < self.n_columns:
                return int(key) % self.n_columns
        elif str(key) in self.positions:
            return self.positions[str(key)]
        raise unknown_column(key, purpose, self.names)


def unknown_column(key: Any, purpose: str, names: Sequence[str]) -> InputError:
    shown = ", ".join(map(repr, names[:_NAMES_SHOWN]))
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return InputError(f"There is no column {key!r} {purpose}. The columns are {shown}{more}.")


def as_table(X: Any) -> Table:
    table = X if isinstance(X, Table) else _open(X)
    if table.labels is not None and len(table.positions) < table.n_columns:
        name, count = Counter(table.names).most_common(1)[0]
        raise InputError(f"{count} columns are named {name!r}. Rename or drop all but one.")
    return table


def as_column(values: Any, name: str) -> Any:
    """Checks that `values` is one column, and returns it in a form that `read_column` takes."""
    if is_dask(values):
        raise InputTypeError(f"{name} is a Dask collection, but X is not. Pass {name}.compute().")
    if _is_frame(values):
        table = _open(values)
        if table.n_columns == 1:
            return table.column(0)
        raise InputError(f"{name} must be one column, but it has {table.n_columns}. Pick one.")
    if isinstance(values, Values) or (library_of(values) and hasattr(values, "__len__")):
        return values
    if isinstance(values, Sequence) and not isinstance(values, str | bytes):
        return object_array(values)
    array = np.asanyarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        return np.ravel(array)
    if array.ndim != 1:
        found = f"has shape {array.shape}" if array.ndim else f"is a {type(values).__name__}"
        raise InputError(f"{name} must be a list or array with one value per row, but it {found}.")
    return array


def is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__")


def _is_frame(X: Any) -> bool:
    return bool(library_of(X)) and len(getattr(X, "shape", ())) == 2


def _open(X: Any) -> Table:
    if isinstance(X, np.ndarray):
        return _from_array(X)
    if _is_frame(X):
        n_rows, n_columns = X.shape
        if library_of(X) == "pandas":
            # The public way makes a Series, which takes longer than a short column takes to encode.
            column = getattr(X, "_get_column_array", lambda j: X.iloc[:, j])
            return Table(n_rows, n_columns, column, X.columns.tolist())
        if library_of(X) == "polars":
            return Table(n_rows, n_columns, X.to_series, X.columns)
        return Table(n_rows, n_columns, X.column, X.column_names)
    if hasattr(X, "toarray"):
        raise InputTypeError(
            "X is a sparse matrix, which only scan and the selectors take. Pass X.toarray()."
        )
    if isinstance(X, Mapping):
        return _from_columns(X)
    if isinstance(X, Sequence) and not isinstance(X, str | bytes):
        return _from_rows(X)
    if is_dask(X):
        raise InputTypeError(
            "This cannot run on a Dask collection. scan, predict and most fits take "
            "a Dask DataFrame. If it fits in memory, pass X.compute()."
        )
    if hasattr(X, "collect"):
        raise InputTypeError("X is a lazy table. Pass X.collect().")
    if hasattr(X, "__array__"):
        return _from_array(np.asarray(X))
    remedy = (
        "Read the file first, with read_table or Dask." if isinstance(X, str | os.PathLike) else ""
    )
    raise InputTypeError(
        "X must be a NumPy array, a pandas, polars or pyarrow table, or a list of rows, "
        f"not a {type(X).__name__}. {remedy}".rstrip()
    )


def _from_array(X: AnyArray) -> Table:
    if X.dtype.names and X.ndim == 1:
        return _from_columns({name: X[name] for name in X.dtype.names})
    if X.ndim != 2:
        raise _not_rows_by_columns(f"it has shape {X.shape}")
    masked = is_masked(X)
    array = X if masked else np.asarray(X)
    uniform = array.dtype.kind in "iuf" and array.dtype.isnative and not masked
    return Table(len(X), X.shape[1], lambda j: array[:, j], matrix=array if uniform else None)


def _not_rows_by_columns(found: str) -> InputError:
    return InputError(
        f"X must have rows and columns, but {found}. Reshape your data: "
        "[[a], [b]] is one column, and [[a, b]] is one row."
    )


def _from_columns(X: Mapping[Any, Any]) -> Table:
    labels = list(X)
    columns = [as_column(X[label], f"Column {label!r}") for label in labels]
    for label, column in zip(labels, columns, strict=True):
        if len(column) != len(columns[0]):
            raise InputError(
                f"Column {label!r} has {len(column)} values, but column {labels[0]!r} has "
                f"{len(columns[0])}. Give every column one value per row."
            )
    return Table(len(columns[0]) if columns else 0, len(columns), columns.__getitem__, labels)


def _from_rows(rows: Sequence[Any]) -> Table:
    kinds = set(map(type, rows))
    if kinds and all(issubclass(kind, Mapping) for kind in kinds):
        keys = dict.fromkeys(key for names in dict.fromkeys(map(tuple, rows)) for key in names)
        return _from_columns({key: list(map(methodcaller("get", key), rows)) for key in keys})
    if kinds and all(hasattr(kind, "_asdict") for kind in kinds):  # They are named tuples.
        return _from_rows(list(map(methodcaller("_asdict"), rows)))
    if kinds and all(hasattr(kind, "iloc") for kind in kinds):  # They are rows from pandas.
        return _from_rows(list(map(methodcaller("to_dict"), rows)))
    for kind in kinds:
        if issubclass(kind, str | bytes | Mapping | Set) or not hasattr(kind, "__len__"):
            raise _not_rows_by_columns(f"one of its rows is a {kind.__name__}")
    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    if len(odd := np.flatnonzero(lengths != lengths[:1])):
        raise InputError(
            f"Row {odd[0]} has {lengths[odd[0]]} values, but row 0 has {lengths[0]}. "
            "Give every row one value per column, and None for a missing value."
        )
    width = int(lengths[0]) if len(rows) else 0
    cells = np.fromiter(chain.from_iterable(rows), object, len(rows) * width)
    return _from_array(cells.reshape(len(rows), width))
