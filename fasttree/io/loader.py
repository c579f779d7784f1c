"""The one way from an open file to typed columns. A small file is a stream of one batch.

Each batch is surveyed, and converted to the types that the rows so far show. If a later batch
changes how earlier cells read, as a code such as 042 does among numbers, the file is read once more
with its final types. So no result depends on where the batches end.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import polars as pl

from fasttree.data.cleaning import Cleaning, missing_dates, missing_numbers
from fasttree.data.reading.survey import Survey
from fasttree.data.reading.traits import SHORT_YEAR, WORD
from fasttree.io.batches import Batches
from fasttree.io.grid import Grid, TableFile, nameless, reading_threads
from fasttree.io.inference import Inference
from fasttree.io.options import ReadOptions
from fasttree.io.spool import Spool, widened
from fasttree.io.words import UNKNOWN, Words, merged, tally, tally_batch
from fasttree.kernels.encode.survey import NUMBER
from fasttree.threads import map_ahead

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
        first, *others = batches = list(self.batches)
        if not others:
            return self.finish(first)
        return pl.concat(map_ahead(self.finish, batches, reading_threads()), rechunk=False)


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
    if fold and file.stored and not options.numeric:
        batches = file.stored.select(names)
        dtypes = dict(batches.schema)
        texts = [name for name in names if dtypes[name] == pl.String]
        counts = fold(batches.select(texts), tally_batch, merged) if texts else None
        inference = Inference(file, [], options, as_classes)
        return _loaded(
            batches, dtypes, inference, merged(tally([]) if counts is None else counts), options
        )

    grids = file.grids()
    first = next(grids)
    texts = [column.name for column in first.columns(names) if column.dtype == pl.String]
    inferred = [name for name in texts if not file.has_types or name in options.numeric]
    inference = Inference(file, inferred, options, as_classes)

    def surveyed(grids: Iterator[Grid]) -> Iterator[tuple[Grid, Survey]]:
        def survey(grid: Grid) -> tuple[Grid, Survey]:
            return grid, Survey(grid.columns(inferred), options.missing_value, grid.lines)

        return map_ahead(survey, grids, reading_threads())

    table: _Converted | None = _Converted(names, texts, inference, Spool(folder))
    for current, following in pairwise(chain(surveyed(chain([first], grids)), [None])):
        assert current is not None
        if not inference.add(current[1].counts, is_last=following is None):
            table = None
        if table:
            table.add(*current)
    inference.check()
    if table is None:
        table = _Converted(names, texts, inference, Spool(folder))
        for grid, survey in surveyed(file.grids()):
            table.add(grid, survey)
    counts = merged(*table.tallies)
    inference.check_words(counts)
    return _loaded(table.spool.batches(), table.spool.dtypes, inference, counts, options)


class _Converted:
    """Collects batches in the types that `inference` has so far, and tallies their words."""

    def __init__(
        self, names: list[str], texts: list[str], inference: Inference, spool: Spool
    ) -> None:
        self._names, self._inference, self.spool = names, inference, spool
        self._stored_words = sorted(set(texts).difference(inference.names))
        self.tallies = [tally([])]

    def add(self, grid: Grid, survey: Survey) -> None:
        types, inferred = self._inference.types, self._inference.names
        columns = survey.converted(types)
        words = [j for j, found in enumerate(types) if found.kind == WORD]
        # The survey has grouped the cells by text, except for those that look like numbers.
        if grouped := [j for j in words if not survey.counts[j].traits & NUMBER]:
            self.tallies.append(tally([columns[j] for j in grouped], survey.groups, grouped))
        others = [columns[j] for j in words if survey.counts[j].traits & NUMBER]
        if others := others + grid.columns(self._stored_words):
            self.tallies.append(tally(others))
        if self.spool.is_on_disk and sum(map(len, self.tallies)) > 4 * len(self.tallies[0]):
            self.tallies = [merged(*self.tallies)]
        converted = dict(zip(inferred, columns, strict=True))
        self.spool.add(
            pl.DataFrame(
                [converted[name] if name in converted else grid.cells[name] for name in self._names]
            )
        )


def _loaded(
    batches: Batches | list[pl.DataFrame],
    dtypes: dict[str, pl.DataType],
    inference: Inference,
    counts: pl.DataFrame,
    options: ReadOptions,
) -> Loaded:
    types = dict(zip(inference.names, inference.types, strict=True))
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
            for name, traits in zip(inference.names, inference.counts, strict=True)
            if traits.traits & SHORT_YEAR and types[name].kind != WORD
        },
    )
    finish = Finish(dtypes, found, dtypes.keys() - types.keys(), options.missing_value)
    return Loaded(batches, finish, cleaning)


def without_missing_values(cells: pl.Series, missing_values: Collection[str]) -> pl.Series:
    """Turns the `missing_values` into null in a typed column. -999 matches -999.0 as well."""
    name, cells = cells.name, nameless(cells)
    if cells.dtype.is_numeric() and missing_numbers(missing_values):
        marks = pl.Series(missing_numbers(missing_values), dtype=pl.Float64)
        width = pl.Float32 if cells.dtype == pl.Float32 else pl.Float64
        is_missing = cells.cast(width).is_in(marks.cast(width).implode())
    elif cells.dtype in (pl.Date, pl.Datetime):
        dates = missing_dates(missing_values).view("i8").tolist()
        is_missing = cells.dt.epoch("us").is_in(dates)
    elif cells.dtype in (pl.Categorical, pl.Enum):
        is_missing = cells.cast(pl.String).is_in(list(missing_values))
    else:
        return cells.alias(name)
    cells = pl.select(pl.when(~is_missing).then(cells)).to_series()
    if isinstance(cells.dtype, pl.Enum):
        levels = [level for level in cells.dtype.categories if level not in missing_values]
        cells = cells.cast(pl.Enum(levels))
    return cells.alias(name)
