"""Reads a file's columns, batch by batch, in the types that they had when a tree was fitted."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from fasttree.data.cleaning import Cleaning, Spellings
from fasttree.data.reading.fitted import UnreadableText, fitted_type, parse_booleans
from fasttree.data.reading.groups import Groups, is_mark
from fasttree.data.reading.survey import Survey
from fasttree.data.reading.traits import FORMATTED, ColumnType, InDoubt, TraitCounts
from fasttree.data.schema import Feature
from fasttree.data.spelling.marks import SPACES
from fasttree.io.grid import Grid, TableFile, nameless, reading_threads
from fasttree.io.loader import without_missing_values
from fasttree.io.options import ReadOptions
from fasttree.kernels.encode.survey import EXACT_IN_FLOAT, HUGE, NO_PERCENTAGE, NOT_SECOND_STYLE
from fasttree.threads import map_ahead

Columns = dict[str, pl.Series]


def read_as_fitted(
    file: TableFile,
    sources: Mapping[str, Feature],
    cleaning: Cleaning | None,
    options: ReadOptions,
    left_to_tree: Collection[str] = (),
) -> Iterator[tuple[Grid, Columns]]:
    """Yields each batch with its `sources`, converted and under the names of their features.

    They are converted as the tree itself would, except where `options` says otherwise. Words
    of the features `left_to_tree` may stay as they are, if the tree will clean them alike.
    """
    is_alike = cleaning is not None and not options.missing_value
    reader = _Reader(
        file, sources, cleaning or Cleaning(), options, left_to_tree if is_alike else ()
    )
    try:
        for grid, columns, survey in reader.surveyed():
            converted = survey.converted(reader.types_after(survey))
            yield grid, columns | {column.name: column for column in converted}
    except UnreadableText as error:
        place = file.place(error.line)
        raise UnreadableText(error.column, error.text, error.kind, error.line, place) from None


class _Reader:
    def __init__(
        self,
        file: TableFile,
        sources: Mapping[str, Feature],
        cleaning: Cleaning,
        options: ReadOptions,
        left_to_tree: Collection[str],
    ) -> None:
        self._left_to_tree = left_to_tree
        self._file, self._sources, self._options = file, sources, options
        self._features = {feature.name: feature for feature in sources.values()}
        first_years = (
            dict.fromkeys(self._features, options.first_year) if options.first_year else {}
        )
        self._cleaning = replace(
            cleaning,
            missing_values=(*cleaning.missing_values, *options.missing_value),
            first_years={**cleaning.first_years, **first_years},
        )
        self._spellings = {
            name: Spellings(
                name, [v for v in feature.levels.tolist() if isinstance(v, str)], cleaning
            )
            for name, feature in self._features.items()
            if feature.levels is not None and feature.holds == "words"
        }
        self._counts: dict[str, TraitCounts] = {}

    def surveyed(self) -> Iterator[tuple[Grid, Columns, Survey]]:
        return map_ahead(self._surveyed, self._file.grids({}), reading_threads())

    def _surveyed(self, grid: Grid) -> tuple[Grid, Columns, Survey]:
        """Converts what needs no style, and surveys the text of numbers and dates."""
        columns, to_parse, missing_values = {}, [], self._cleaning.missing_values
        for source, feature in self._sources.items():
            cells, name = grid.cells[source].alias(feature.name), feature.name
            if cells.dtype in (pl.Categorical, pl.Enum) or (
                cells.dtype.is_numeric() and name in self._spellings
            ):
                cells = cells.cast(pl.String)
            if cells.dtype != pl.String:
                columns[name] = without_missing_values(cells, missing_values)
            elif name in self._spellings:
                columns[name] = cells if name in self._left_to_tree else self._words(cells)
            elif feature.holds == "booleans":
                columns[name] = parse_booleans(cells, self._cleaning, grid.lines)
            elif (numbers := self._plain_numbers(cells)) is not None:
                columns[name] = without_missing_values(numbers, missing_values)
            else:
                to_parse.append(cells)
        return grid, columns, Survey(to_parse, missing_values, grid.lines)

    def _plain_numbers(self, cells: pl.Series) -> pl.Series | None:
        """Casts the cells, if the rows so far leave nothing that their spelling could change."""
        traits = self._counts.get(cells.name, TraitCounts()).traits
        style = self._options.decimal or self._cleaning.styles.get(cells.name)
        has_point = traits & NOT_SECOND_STYLE and style != ","
        if not traits & NO_PERCENTAGE or traits & (HUGE | FORMATTED):
            return None
        numbers = nameless(cells).cast(pl.Float64 if has_point else pl.Int64, strict=False)
        if (
            has_point
            and not np.abs(numbers.drop_nulls().to_numpy()).max(initial=0) < EXACT_IN_FLOAT
        ):
            return None
        if numbers.null_count() > cells.null_count():
            others = nameless(cells).filter(numbers.is_null()).drop_nulls().unique()
            if not (is_mark(others) | others.is_in(self._cleaning.missing_values)).all():
                return None
        return numbers.alias(cells.name)

    def _words(self, cells: pl.Series) -> pl.Series:
        groups, read = Groups([cells]), self._spellings[cells.name].read
        missing, texts = self._options.missing_value, groups.texts.to_list()
        levels = [
            None if text is None or text.strip(SPACES) in missing else read(text) for text in texts
        ]
        if levels == texts:
            return cells
        return groups.spread(pl.Series(levels, dtype=pl.String))[0].alias(cells.name)

    def types_after(self, survey: Survey) -> list[ColumnType]:
        """Chooses the styles of a batch's columns by all the rows so far, or else by all rows."""
        self._count(survey)
        try:
            return self._types(survey.names)
        except InDoubt:
            for *_, later in self.surveyed():
                self._count(later)
            return self._types(survey.names)

    def _count(self, survey: Survey) -> None:
        for name, counts in zip(survey.names, survey.counts, strict=True):
            self._counts.setdefault(name, TraitCounts()).add(counts)

    def _types(self, names: Sequence[str]) -> list[ColumnType]:
        return [
            fitted_type(
                name,
                self._counts[name],
                holds,
                self._cleaning,
                self._options.style_of(holds),
                self._file.delimiter,
            )
            for name in names
            for holds in [self._features[name].holds]
        ]
