"""The one way from an open file to typed columns. A small file is a stream of one batch.

Each batch is surveyed, and converted to the types that the rows so far show. If a later batch
changes how earlier cells read, as a code such as 042 does among numbers, the file is read once more
with its final types. So no result depends on where the batches end.

Once a column has shown only plain numbers, polars parses it without a survey, where that is safe.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import chain, pairwise
from operator import or_
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from fasttree.data.cleaning import Cleaning, missing_dates, missing_numbers
from fasttree.data.reading.survey import Survey
from fasttree.data.reading.traits import SHORT_YEAR, WORD, ColumnType
from fasttree.io.batches import Batches
from fasttree.io.grid import Grid, Hints, TableFile, nameless, reading_threads
from fasttree.io.inference import Inference
from fasttree.io.options import ReadOptions
from fasttree.io.spool import Spool, widened
from fasttree.io.words import UNKNOWN, Words, WordTally, merged, tally, tally_all
from fasttree.kernels.encode.survey import NUMBER
from fasttree.threads import map_ahead, thread_map

# It calls a step on each batch, wherever the batches are read, and merges the results.
Fold = Callable[[Batches, Callable[[pl.DataFrame], Any], Callable[[Any, Any], Any]], Any]


@dataclass(frozen=True)
class Finish:
    """Gives a batch what only the whole table shows: its widest types, and its usual spellings."""

    dtypes: dict[str, pl.DataType]
    words: Words
    typed: Collection[str]  # The file stores the types of these columns.
    missing_values: Collection[str]

    def __call__(self, batch: pl.DataFrame) -> pl.DataFrame:
        columns = self.words.cleaned(widened(batch, self.dtypes).get_columns())
        if self.missing_values:
            columns = [
                without_missing_values(cells, self.missing_values)
                if cells.name in self.typed
                else cells
                for cells in columns
            ]
        return pl.DataFrame(columns)


@dataclass(frozen=True)
class Loaded:
    batches: Batches | list[pl.DataFrame]  # Each still needs to be finished.
    finish: Finish
    cleaning: Cleaning

    def whole(self) -> pl.DataFrame:
        n_threads = 1 if self.finish.words.changes.is_empty() else reading_threads()
        return reduce(pl.DataFrame.vstack, thread_map(self.finish, list(self.batches), n_threads))


def load(
    file: TableFile,
    names: list[str],
    options: ReadOptions,
    as_classes: Collection[str] = (),
    folder: Callable[[], Path] | None = None,
    fold: Fold | None = None,
) -> Loaded:
    """Reads these columns. With a `folder`, the batches are kept there and not in memory.

    With `fold` as well, a table that is stored in batches with its types stays where it is.
    """
    inference = Inference(file, options, as_classes)
    if fold and file.stored and not options.numeric:
        batches = file.stored.select(names)
        dtypes = dict(batches.schema)
        texts = [name for name in names if dtypes[name] == pl.String]
        counts = fold(batches.select(texts), tally_all, merged) if texts else None
        return _loaded(batches, dtypes, inference, WordTally(counts).counts(), options)

    if file.top is not None:
        survey = Survey(list(map(file.top.get_column, names)), options.missing_value)
        inference.add(survey, False)
        inference.revise_hints(survey)
    for has_final_types in (False, True):
        inference.start_again()
        spool, words, is_valid = Spool(folder), WordTally(), True
        batches_read = _surveyed(file, names, inference.hints, options)
        for batch, following in pairwise(chain(batches_read, [None])):
            assert batch is not None
            is_valid &= inference.add(batch.survey, has_final_types or following is None)
            for column in batch.numbers:
                inference.add_numbers(column)
            if file.top is not None:
                inference.revise_hints(batch.survey)
            if is_valid:
                spool.add(_converted(batch, inference.types, words))
            if folder:
                words.compact()
        inference.refuse_typos()
        if is_valid:
            break
    inference.check()
    inference.check_words(counts := words.counts())
    return _loaded(spool.batches(), spool.dtypes, inference, counts, options)


class _Batch(NamedTuple):
    columns: dict[str, pl.Series]
    survey: Survey  # It has the columns of text whose types are inferred.
    numbers: list[pl.Series]  # polars has parsed these by their hints.
    stored_words: list[pl.Series]  # The file says that these are text.


def _surveyed(
    file: TableFile, names: list[str], hints: Hints, options: ReadOptions
) -> Iterator[_Batch]:
    def survey(grid: Grid) -> _Batch:
        columns = dict(zip(names, grid.columns(names), strict=True))
        texts: list[pl.Series] = []
        words: list[pl.Series] = []
        numbers = []
        for name, column in columns.items():
            if column.dtype == pl.String:
                (words if file.has_types and name not in options.numeric else texts).append(column)
            elif file.delimiter:
                columns[name] = without_missing_values(column, options.missing_value)
                numbers.append(columns[name])
        return _Batch(columns, Survey(texts, options.missing_value, grid.lines), numbers, words)

    return map_ahead(survey, file.grids(hints), reading_threads())


def _converted(batch: _Batch, types: Mapping[str, ColumnType], words: WordTally) -> pl.DataFrame:
    """Converts a batch, and adds its words to the tally."""
    survey, ungrouped, grouped = batch.survey, list(batch.stored_words), []
    for j, name in enumerate(survey.names):
        # The survey has grouped the cells by their text, except for those that look like numbers.
        if types[name].kind == WORD and survey.counts[j].traits & NUMBER:
            ungrouped.append(batch.columns[name])
        elif types[name].kind == WORD:
            grouped.append(j)
    if grouped:
        words.add(tally(survey.groups, survey.names, grouped))
    if ungrouped:
        words.add(tally_all(ungrouped))
    converted = zip(
        survey.names, survey.converted([types[name] for name in survey.names]), strict=True
    )
    return pl.DataFrame(list((batch.columns | dict(converted)).values()))


def _loaded(
    batches: Batches | list[pl.DataFrame],
    dtypes: dict[str, pl.DataType],
    inference: Inference,
    counts: pl.DataFrame,
    options: ReadOptions,
) -> Loaded:
    types = inference.types
    words = [name for name, found in types.items() if found.kind == WORD]
    with_unknowns = [name for name in words if name not in options.categorical]
    with_marks = [name for name in words if types[name].style]
    found = Words.of(counts, options.missing_value, with_unknowns, with_marks)
    cleaning = Cleaning(
        tuple(dict.fromkeys([*options.missing_value, *[UNKNOWN] * bool(with_unknowns)])),
        {name: types[name].style if name in types else "" for name in dtypes},
        found.spellings(),
        {
            name: types[name].first_year
            for name, traits in inference.counts.items()
            if traits.traits & SHORT_YEAR and types[name].kind != WORD
        },
    )
    finish = Finish(dtypes, found, dtypes.keys() - types.keys(), options.missing_value)
    return Loaded(batches, finish, cleaning)


def without_missing_values(cells: pl.Series, missing_values: Collection[str]) -> pl.Series:
    """Turns the `missing_values` into null in a typed column. -999 matches -999.0 as well."""
    if not missing_values:
        return cells
    name, cells = cells.name, nameless(cells)
    if cells.dtype.is_numeric() and missing_numbers(missing_values):
        width = pl.Float32 if cells.dtype == pl.Float32 else pl.Float64
        floats, marks = cells.cast(width), pl.Series(missing_numbers(missing_values)).cast(width)
        is_missing = reduce(or_, (floats == mark for mark in marks))
    elif cells.dtype in (pl.Date, pl.Datetime):
        dates = missing_dates(missing_values).view("i8").tolist()
        is_missing = cells.dt.epoch("us").is_in(dates)
    elif cells.dtype in (pl.Categorical, pl.Enum):
        is_missing = cells.cast(pl.String).is_in(list(missing_values))
    else:
        return cells.alias(name)
    if is_missing.any():
        cells = pl.select(pl.when(~is_missing).then(cells)).to_series()
    if isinstance(cells.dtype, pl.Enum):
        levels = [level for level in cells.dtype.categories if level not in missing_values]
        cells = cells.cast(pl.Enum(levels))
    return cells.alias(name)
