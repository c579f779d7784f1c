"""Cleans a column of new rows in the way that the training column was cleaned."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from fasttree.arrays import Ints
from fasttree.data.adapters.arrays import from_numpy, object_array
from fasttree.data.adapters.frames import read_column, with_levels
from fasttree.data.cleaning import Cleaning, Spellings
from fasttree.data.schema import Feature
from fasttree.data.values import Coded, Plain, Values, with_missing


class ColumnCleaner:
    """Cleans a column's distinct values. A column of the wrong kind is returned unchanged."""

    def __init__(self, feature: Feature, cleaning: Cleaning) -> None:
        self.feature, self.cleaning, self._holds = feature, cleaning, feature.holds
        self._missing_numbers = cleaning.missing_numbers(feature)
        self._missing_dates = cleaning.missing_dates(feature)
        self._levels = [] if feature.levels is None else feature.levels.tolist()
        self._is_level = set(self._levels).__contains__

    @cached_property
    def spellings(self) -> Spellings:
        texts = [level for level in self._levels if isinstance(level, str)]
        return Spellings(self.feature.name, texts, self.cleaning)

    def __call__(self, column: Values) -> Values:
        if self._holds == "words":
            return self._words(column)
        if isinstance(column, Coded) and self.feature.name in self.cleaning.styles:
            column = self._parsed(column)
        if len(self._missing_dates):
            return self._without_missing_dates(column)
        return self._without_missing_numbers(column) if self._missing_numbers else column

    def _words(self, column: Values) -> Values:
        if isinstance(column, Plain):
            if column.known.dtype.kind != "b" or not (truths := self.spellings.truths()):
                return column
            codes = with_missing(column.known.astype(np.int8), column.missing, -1)
            return Coded(codes, object_array([truths.get(b, str(b)) for b in (False, True)]))
        values = column.levels.tolist()
        if all(map(self._is_level, values)):
            return column
        read = self.spellings.read
        return self._recoded(column, [read(v) if isinstance(v, str) else v for v in values])

    def _parsed(self, column: Coded) -> Values:
        values = column.levels.tolist()
        codes = column.codes[(column.codes >= 0) & (column.codes < len(values))]
        is_used = np.bincount(codes.astype(np.int64), minlength=len(values)) > 0
        is_text = np.fromiter(map(str.__instancecheck__, values), bool, len(values))
        if not is_text.any():
            return column

        import polars as pl

        from fasttree.data.reading.fitted import parse_as_fitted

        name = self.feature.name
        is_read = is_text & is_used
        to_read = [value if read else None for value, read in zip(values, is_read, strict=True)]
        texts = pl.Series(name, to_read, pl.String)
        parsed = parse_as_fitted(texts, self._holds, self.cleaning)
        if is_text.all():
            return with_levels(_signed(column), read_column(parsed, name), False)
        mixed = np.where(is_text, object_array(parsed.to_list()), column.levels)
        return self._recoded(column, list(mixed))

    def _recoded(self, column: Coded, values: list[Any]) -> Coded:
        """Gives each level a new value. Levels that get the same value are merged."""
        levels = from_numpy(object_array(values), self.feature.name)
        return with_levels(_signed(column), levels, False)

    def _without_missing_dates(self, column: Values) -> Values:
        values = column.levels if isinstance(column, Coded) else column.known
        if values.dtype.kind != "M":
            return column
        is_missing = np.isin(values.astype("M8[us]"), self._missing_dates)
        if isinstance(column, Coded):
            codes = _signed(column)
            return replace(column, codes=np.where(np.append(is_missing, True)[codes], -1, codes))
        missing = with_missing(is_missing, column.missing, True)
        return replace(column, known=values[~is_missing], missing=missing)

    def _without_missing_numbers(self, column: Values) -> Values:
        if isinstance(column, Coded):
            levels = [None if v in self._missing_numbers else v for v in column.levels.tolist()]
            return self._recoded(column, levels)
        if column.known.dtype.kind not in "iufO":
            return column
        dtype = column.known.dtype if column.known.dtype.kind == "f" else np.float64
        is_missing = np.isin(column.known, np.array(self._missing_numbers, dtype))
        return Plain(column.known[~is_missing], with_missing(is_missing, column.missing, True))


def _signed(column: Coded) -> Ints:
    """Returns the column's codes, with -1 for every missing value."""
    codes = column.codes.astype(np.int64)
    return np.where(codes < len(column.levels), codes, -1)
