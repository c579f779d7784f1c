"""Cleans a table that comes in batches as it would be cleaned whole.

A first pass lists each text column's different values, and they are given their meanings once.
A column with too many for that is read batch by batch, as numbers, dates or plain text.
"""

from dataclasses import dataclass, replace

import polars as pl

from fasttree.files.cells.columns import bare_texts, meanings, typed
from fasttree.files.cells.numbers import CODE
from fasttree.files.grid import Grid, nameless
from fasttree.files.options import ReadOptions
from fasttree.tuning import TUNING

Tallies = dict[str, pl.DataFrame | None]  # by column: "text" and "count"; None if there are many


def tally(batch: pl.DataFrame) -> Tallies:
    return {
        column.name: _few(
            column.alias("text").drop_nulls().value_counts().cast({"count": pl.Int64})
        )
        for column in batch
    }


def merged_tallies(first: Tallies, second: Tallies) -> Tallies:
    return {
        name: None
        if a is None or (b := second[name]) is None
        else _few(pl.concat([a, b]).group_by("text").sum())
        for name, a in first.items()
    }


def _few(counts: pl.DataFrame) -> pl.DataFrame | None:
    return counts if len(counts) <= TUNING.listed_texts else None


@dataclass(frozen=True)
class Cleaner:
    grid: Grid  # with no cells
    options: ReadOptions
    listed: dict[str, tuple[pl.Series, pl.Series]]  # texts, and their meanings
    words: set[str]  # the columns of many texts that are not numbers or dates

    @staticmethod
    def of(first: Grid, tallies: Tallies, options: ReadOptions) -> "Cleaner":
        """`first` is the first batch."""
        texts = [column for column in first.cells if column.dtype == pl.String]
        few = {c.name: own.sort("text") for c in texts if (own := tallies[c.name]) is not None}
        many = pl.DataFrame(
            [c for c in texts if c.name not in few and c.name not in options.categorical]
        )
        sample, habits = (
            typed(replace(first, cells=many), options, {}) if not first.has_types else (many, set())
        )
        grid = Grid(
            first.name,
            pl.DataFrame(),
            _somewhere,
            first.has_types,
            first.delimiter,
            frozenset(habits),
        )
        found, styles = meanings(few, grid, options)
        words = {
            c.name
            for c in texts
            if c.name not in few and sample.schema.get(c.name, pl.String) == pl.String
        }
        listed = {name: (few[name]["text"], found[name]) for name in few}
        return Cleaner(replace(grid, habits=frozenset(habits | styles)), options, listed, words)

    def __call__(self, batch: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame([self._cleaned(column).alias(column.name) for column in batch])

    def _cleaned(self, column: pl.Series) -> pl.Series:
        if column.dtype != pl.String:
            return column
        cells = nameless(column)
        if column.name in self.listed:
            texts, values = self.listed[column.name]
            if values.equals(texts, check_dtypes=True):
                return cells
            return values.gather(cells.cast(pl.Enum(texts)).to_physical())
        if column.name in self.words:
            return bare_texts(cells, self.options)
        if (
            "," not in self.grid.habits
            and self.grid.delimiter != ";"
            and not self.options.missing_value
        ):
            floats = cells.cast(pl.Float64, strict=False)  # the commonest case, without patterns
            is_plain = floats.count() == cells.count() and (floats != floats.round()).any()
            if is_plain and not cells.str.contains(CODE).any():
                return floats
        return typed(replace(self.grid, cells=column.to_frame()), self.options, {})[0].to_series()


def _somewhere(row: int) -> str:
    return "some row"
