"""Encodes new rows in the terms of a tree: columns by name, categories by value."""

import datetime as dt
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from numbers import Integral, Number
from typing import Any

import numpy as np

from fasttree.arrays import AnyArray, Codes
from fasttree.data.adapters.frames import read_column
from fasttree.data.adapters.tables import Table, as_column, as_table, unknown_column
from fasttree.data.cells import Cells
from fasttree.data.cleaner import ColumnCleaner
from fasttree.data.cleaning import Cleaning
from fasttree.data.dataset import Dataset
from fasttree.data.encode.categories import as_plain, code_type, encode_categories, recoded
from fasttree.data.encode.numbers import encode_numbers, plain_floats
from fasttree.data.encode.text import Vocabulary
from fasttree.data.encode.times import is_time, tick_length
from fasttree.data.schema import Feature
from fasttree.data.target import take_target
from fasttree.data.values import Coded, Values, with_missing
from fasttree.errors import InputError
from fasttree.threads import thread_count, thread_map


class Matcher:
    """Encodes the columns that a tree tests. An unseen level gets the code after the last."""

    def __init__(
        self,
        features: Sequence[Feature],
        tested: Sequence[int],
        has_names: bool,
        cleaning: Cleaning | None,
    ) -> None:
        self._features, self._tested, self._has_names = features, tested, has_names
        self._cleaners = {j: ColumnCleaner(features[j], cleaning) for j in tested if cleaning}
        self._only_floats = all(features[j].is_plain for j in tested) and not (
            cleaning and cleaning.missing_values
        )
        # A column that the fit read from text is read by its cleaning.
        self._dated = [
            features[j]
            for j in tested
            if features[j].holds in ("dates", "times")
            and not (cleaning and features[j].name in cleaning.styles)
        ]
        self._codes = {
            j: dict(zip(level_keys(levels), range(len(levels)), strict=True))
            for j in tested
            if (levels := features[j].levels) is not None
        }
        self._vocabularies = {
            j: Vocabulary(levels.astype(object))
            for j in self._codes
            if (levels := features[j].levels) is not None
            and set(map(type, self._codes[j])) == {str}
        }
        self.n_levels = [
            len(self._codes[j]) + 1 if j in self._codes else 0 for j in range(len(features))
        ]

    def encode(self, X: Any, n_jobs: int | None) -> tuple[Cells, int]:
        """Returns the encoded cells, with a column per feature, and the number of rows."""
        table = _table_of(self._with_dates_read(_as_rows(X)))
        positions = self._positions(table)
        if self._only_floats and table.matrix is not None and (plain := plain_floats(table.matrix)):
            return Cells(plain[0], 0), table.n_rows

        def encode(job: tuple[int, Any]) -> AnyArray:
            j, native = job
            column = read_column(native, self._features[j].name, self._vocabularies.get(j))
            if not isinstance(column, Coded) or column.n_known == 0:
                return self._matched(j, column)
            if len(new := column.levels[column.n_known :]) == 0:
                return column.codes
            # Only the new texts need cleaning. One more code stands for the missing values.
            new_codes = self._matched(j, Coded(np.arange(len(new) + 1), new))
            known_codes = np.arange(column.n_known, dtype=new_codes.dtype)
            return recoded(column.codes, np.append(known_codes, new_codes))

        arrays = [np.empty(0)] * len(self._features)  # No node reads an untested column.
        if table.n_rows:
            jobs = [(j, table.column(p)) for j, p in zip(self._tested, positions, strict=True)]
            # A column of text is the work of about four of numbers.
            n_cells = table.n_rows * (len(jobs) + 3 * len(self._vocabularies)) // 4
            encoded = thread_map(encode, jobs, thread_count(n_jobs, n_cells))
            for j, array in zip(self._tested, encoded, strict=True):
                arrays[j] = array
        return Cells(arrays, self.n_levels), table.n_rows

    def _with_dates_read(self, X: Any) -> Any:
        """Reads ISO text as dates or times in rows that are dicts, since JSON has no such types."""
        if not (self._dated and isinstance(X, list) and all(isinstance(row, Mapping) for row in X)):
            return X
        return [
            {**row, **{f.name: _from_iso(row[f.name], f) for f in self._dated if f.name in row}}
            for row in X
        ]

    def _matched(self, j: int, column: Values) -> AnyArray:
        feature, column = self._features[j], self._cleaners[j](column) if self._cleaners else column
        if feature.levels is None:
            return _match_numbers(column, feature)
        return _match_levels(column, feature, self._codes[j])

    def _positions(self, table: Table) -> Sequence[int]:
        if self._has_names and table.labels is not None:
            names = [self._features[j].name for j in self._tested]
            for name in names:
                if name not in table.positions:
                    raise unknown_column(name, "in X, and the tree tests it", table.names)
            return [table.positions[name] for name in names]
        if table.n_columns != len(self._features):
            raise InputError(
                f"X has {table.n_columns} features, but the tree is expecting "
                f"{len(self._features)} features as input. Pass the columns that it was fitted on, "
                "in their order and without the target."
            )
        return self._tested


def _as_rows(X: Any) -> Any:
    """Takes a dict for one row if it has a single value, which a dict of columns never has."""
    values = X.values() if isinstance(X, Mapping) else ()
    return (
        [X] if any(isinstance(v, str | bytes) or not isinstance(v, Iterable) for v in values) else X
    )


def _from_iso(value: Any, feature: Feature) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return (
            (dt.time if feature.holds == "times" else dt.datetime).fromisoformat(value)
            if value
            else None
        )
    except ValueError:
        raise InputError(
            f"Column {feature.name!r} needs ISO {feature.holds}, and has {value!r}."
        ) from None


def _table_of(X: Any) -> Table:
    return X.as_table() if isinstance(X, Dataset) else as_table(X)


def training_dataset(
    features: Sequence[Feature],
    has_names: bool,
    target: Feature,
    cleaning: Cleaning | None,
    X: Any,
    y: Any,
) -> Dataset:
    """Encodes a tree's training table again. Columns that the fit lacked are left out."""
    if isinstance(X, Dataset):
        data = X
    else:
        table = as_table(X)
        truths = target.name if y is None and target.name in table.positions else y
        if isinstance(truths, str | Integral):
            truths = table.column(table.find(truths, "to use as the target"))
        keys = [f.name if has_names and table.labels else j for j, f in enumerate(features)]
        columns = X  # A matrix that needs no cleaning is read whole.
        is_same = table.matrix is not None and table.names == [f.name for f in features]
        if not is_same or (cleaning and cleaning.styles):
            purpose = "here, and the tree was fitted on it"
            columns = {
                feature.name: _cleaned(table.column(table.find(key, purpose)), feature, cleaning)
                for feature, key in zip(features, keys, strict=True)
            }
        truths = None if truths is None else _cleaned(as_column(truths, "y"), target, cleaning)
        categorical = [f.name for f in features if f.levels is not None]
        data = Dataset(columns, truths, categorical)
    if data.names != [feature.name for feature in features]:
        raise InputError(
            "This Dataset's columns are not the tree's. Pass the one it was fitted on."
        )
    return data


def _cleaned(native: Any, feature: Feature, cleaning: Cleaning | None) -> Any:
    """Cleans a column as the fit did, if the fit read it from text."""
    if cleaning is None or feature.name not in cleaning.styles:
        return native
    column = ColumnCleaner(feature, cleaning)(read_column(native, feature.name))
    return column if feature.levels is not None else as_plain(column)


def read_truths(
    name: str, classes: AnyArray | None, X: Any, y: Any, cleaning: Cleaning | None = None
) -> AnyArray:
    """Reads the target of new rows: as numbers, or as positions in `classes` (-1 if unseen)."""
    table = _table_of(X)
    if table.n_rows == 0:
        raise InputError("The table to judge by has 0 rows. Pass at least one.")
    if isinstance(X, Dataset) and y is None:
        other = X.target
    else:
        y = name if y is None and name in table.positions else y
        if cleaning and name in cleaning.styles and y is not None:
            if isinstance(y, str | Integral):
                y = table.column(table.find(y, "to use as the target"))
            y = _cleaned(as_column(y, "y"), Feature(name, classes), cleaning)
        other = take_target(table, y)[0]
    if classes is None:
        return other.values
    if kind_of(classes, "") not in ("", kind_of(other.classes, "")):
        raise InputError(
            f"The target {other.name!r} has values such as {other.classes[:1].tolist()}, but the "
            f"tree's classes are such as {classes[:1].tolist()}. Give both the same type."
        )
    position = {key: k for k, key in enumerate(level_keys(classes))}
    return np.array([position.get(key, -1) for key in level_keys(other.classes)])[other.labels]


def level_keys(levels: AnyArray) -> list[Any]:
    """Returns Python values that are equal when the levels are, whatever their types or units."""
    if is_time(levels.dtype):
        return (levels.view(np.int64).astype(object) * tick_length(levels.dtype)).tolist()
    return levels.tolist()


def kind_of(values: AnyArray, clock: str) -> str:
    """Says in words what a column holds. Values of different kinds are never equal."""
    if values.dtype.kind == "M":
        return "dates with a time zone" if clock else "dates"
    if values.dtype.kind == "m":
        return "times of day" if clock else "durations"
    kinds = set(map(type, values)) if values.dtype == object else {values.dtype.type}
    for words, types in (("text", str), ("bytes", bytes), ("numbers", (Number, np.bool_))):
        if all(issubclass(kind, types) for kind in kinds):
            return words
    return ""


def numeric_kind(time_type: np.dtype[Any] | None, clock: str) -> str:
    return kind_of(np.empty(0, time_type or np.float64), clock)


def _mismatch(feature: Feature, found: str, expected: str) -> InputError:
    return InputError(
        f"Column {feature.name!r} holds {found or 'mixed values'}, but it held {expected} when "
        f"the tree was fitted. Convert it to {expected}, with None for a missing value."
    )


def _match_levels(column: Values, feature: Feature, code_of: dict[Any, int]) -> Codes:
    """Encodes a column with the feature's codes. A missing value gets the highest code."""
    assert feature.levels is not None
    codes, levels = encode_categories(column)
    found, expected = kind_of(levels.values, levels.clock), kind_of(feature.levels, feature.clock)
    is_other_kind = expected and found != expected and len(feature.levels)
    if is_other_kind and (codes < len(levels.values)).any():
        raise _mismatch(feature, found, expected)
    unseen, narrow = len(feature.levels), code_type(len(feature.levels) + 2)
    new_codes = np.fromiter(map(code_of.get, level_keys(levels.values), repeat(unseen)), narrow)
    if levels.values.dtype.kind == "f" and levels.values.dtype != feature.levels.dtype:
        # 0.1 is the same category in float32 and in float64.
        typed = dict(zip(map(str, feature.levels), range(unseen), strict=True))
        as_typed = np.fromiter(map(typed.get, map(str, levels.values), repeat(unseen)), narrow)
        new_codes = np.where(new_codes == unseen, as_typed, new_codes)
    return recoded(codes, np.append(new_codes, narrow.type(np.iinfo(narrow).max)))


def _match_numbers(column: Values, feature: Feature) -> AnyArray:
    """Encodes a column as floats that compare rightly with the feature's thresholds."""
    column = as_plain(column)  # Numbers may arrive as a category type.
    are_numbers = feature.is_plain and column.known.dtype.kind in "iuf"
    if are_numbers and (plain := plain_floats(column.known)):
        return with_missing(plain[0], column.missing, np.nan)
    # The first value usually shows that the column is not all NaN, which spares a pass.
    if not any((part == part).any() for part in (column.known[:1], column.known)):
        return np.full(len(column), np.nan)
    found = kind_of(column.known, column.clock)
    expected = numeric_kind(feature.time_type, feature.clock)
    if found != expected:
        raise _mismatch(feature, found, expected)

    floats, axis = encode_numbers(column)
    if feature.cuts is None and axis.ranked is None:
        return floats
    known = ~np.isnan(floats)
    if axis.time_type is not None:
        # A whole number of ticks is at most a threshold exactly if it is at most its whole ticks.
        tick, limits = tick_length(axis.time_type), np.iinfo(np.int64)
        keys = [] if feature.cuts is None else level_keys(feature.cuts)
        ticks = [min(max(key // tick, limits.min), limits.max) for key in keys]
        places = np.array(ticks, np.int64).searchsorted(
            axis.exact_values(floats[known]).view(np.int64)
        )
        return with_missing(places.astype(np.float64), ~known, np.nan)
    if axis.ranked is None:
        values, ranks = np.unique(floats[known], return_inverse=True)
    else:
        values, ranks = axis.ranked, floats[known].astype(np.int64)
    # Python compares its integers and floats exactly, where NumPy would round one of them.
    exact = values.astype(object)
    if feature.cuts is None:
        placed = np.fromiter(map(_float_at_or_above, exact), np.float64, len(exact))
    else:
        thresholds = np.array(level_keys(feature.cuts), object)
        placed = np.searchsorted(thresholds, exact).astype(np.float64)
    return with_missing(placed[ranks], ~known, np.nan)


def _float_at_or_above(number: Any) -> float:
    """Rounds up to a float, which is <= a float threshold exactly when the number is."""
    nearest = float(min(max(number, -sys.float_info.max), sys.float_info.max))
    return nearest if nearest >= number else math.nextafter(nearest, math.inf)
