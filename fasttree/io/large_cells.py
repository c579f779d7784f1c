"""Cleans a table that comes in batches as it would be cleaned whole.

A first pass lists each text column's distinct values, which are then parsed once for all batches.
Of a column with too many, a sample from the whole file settles the kind: numbers, dates or text.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import polars as pl

from fasttree.data.cleaning import Cleaning
from fasttree.data.spelling.numbers import CODE
from fasttree.data.spelling.parsing import bare_texts
from fasttree.errors import InputError
from fasttree.io.columns import meanings, typed, without_missing_values
from fasttree.io.grid import Grid, nameless
from fasttree.io.options import ReadOptions
from fasttree.tuning import TUNING

_SAMPLED = 2000


class Texts(NamedTuple):
    counts: pl.DataFrame  # Its columns are "text" and "count".
    is_sample: bool


Tallies = dict[str, Texts]  # The keys are column names.


def tally(batch: pl.DataFrame) -> Tallies:
    return {
        column.name: _limited(
            column.alias("text").drop_nulls().value_counts().cast({"count": pl.Int64}), False
        )
        for column in batch
    }


def merged_tallies(first: Tallies, second: Tallies) -> Tallies:
    return {
        name: _limited(
            pl.concat([a.counts, b.counts]).group_by("text").sum(), a.is_sample or b.is_sample
        )
        for (name, a), b in zip(first.items(), second.values(), strict=True)
    }


def _limited(counts: pl.DataFrame, is_sample: bool) -> Texts:
    """Samples the texts if they are too many, keeping the lowest hashes and codes such as 01000."""
    if not is_sample and len(counts) <= TUNING.listed_texts:
        return Texts(counts, False)
    text = pl.col("text")
    is_plain = ~text.str.contains(CODE) if counts.schema["text"] == pl.String else True
    rank = pl.when(is_plain).then(text.hash()).otherwise(0)
    return Texts(counts.bottom_k(_SAMPLED, by=rank), True)


@dataclass(frozen=True)
class Cleaner:
    """Converts every batch by the types and values that were settled for the whole table."""

    grid: Grid  # It describes the file, and has no cells.
    options: ReadOptions
    listed: dict[str, tuple[pl.Series, pl.Series]]  # It has each column's texts and their values.
    words: set[str]  # These columns stay text, even if their texts were too many to list.
    cleaning: Cleaning

    @staticmethod
    def of(grid: Grid, tallies: Tallies, options: ReadOptions) -> "Cleaner":
        texts = {
            name: counts.sort("text")
            for name, (counts, _) in tallies.items()
            if counts.schema["text"] == pl.String
        }
        found, cleaning = meanings(texts, grid, options)
        listed = {
            name: (counts["text"], found[name])
            for name, counts in texts.items()
            if not tallies[name].is_sample
        }
        words = {
            name for name in texts if found[name].dtype == pl.String or name in options.categorical
        }
        return Cleaner(grid, options, listed, words, cleaning)

    def __call__(self, batch: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame([self._cleaned(column).alias(column.name) for column in batch])

    def _cleaned(self, column: pl.Series) -> pl.Series:
        if column.dtype != pl.String:
            return without_missing_values(column, self.options.missing_value)
        cells = nameless(column)
        if column.name in self.listed:
            texts, values = self.listed[column.name]
            if values.equals(texts, check_dtypes=True):
                return cells
            return values.gather(cells.cast(pl.Enum(texts)).to_physical())
        if column.name in self.words:
            return bare_texts(cells, self.options.missing_value)
        style = self.cleaning.styles[column.name]
        if style != "," and self.grid.delimiter != ";" and not self.options.missing_value:
            floats = cells.cast(pl.Float64, strict=False)  # A plain cast is usually enough.
            is_plain = floats.count() == cells.count() and (floats != floats.round()).any()
            if is_plain and not cells.str.contains(CODE).any():
                return floats
        grid = replace(self.grid, cells=column.to_frame(), habits=frozenset([style]))
        values = typed(grid, self.options)[0].to_series()
        if values.dtype == pl.String and values.count():
            raise InputError(
                f"Column {column.name!r} has a run of text among its numbers or dates. "
                f"Mend it, or pass --categorical {column.name!r}."
            )
        return values
