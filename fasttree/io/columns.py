"""Infers the type of each column of text, and converts it. Only distinct values are parsed."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from operator import attrgetter

import polars as pl

from fasttree.data.cleaning import Cleaning, missing_dates, missing_numbers
from fasttree.data.spelling.marks import SPACES, STYLES
from fasttree.data.spelling.numbers import CODE, PLAIN_NUMBER, SURE_FRACTION, mixes_units
from fasttree.data.spelling.parsing import (
    QUESTIONS,
    bare_texts,
    has_decimal_points,
    parse_in_styles,
    without_marks,
)
from fasttree.data.spelling.words import case_variants, usual_spellings
from fasttree.errors import InputError
from fasttree.io.grid import Grid, nameless
from fasttree.io.options import ReadOptions, notice
from fasttree.threads import thread_count, thread_map, threads_for

_PROBE = 64  # So many values show whether a column is worth parsing as numbers or dates.


def typed(grid: Grid, options: ReadOptions) -> tuple[pl.DataFrame, Cleaning]:
    """Returns the table with its columns converted, and a record of how its text was cleaned."""
    columns = [_Column(cells, grid, options) for cells in grid.cells]
    n_threads = threads_for(grid.cells.height * grid.cells.width, thread_count(-1))
    results, cleaning = _results(columns, options, n_threads)
    return pl.DataFrame([result.alias(name) for name, result in results.items()]), cleaning


def meanings(
    tallies: Mapping[str, pl.DataFrame], grid: Grid, options: ReadOptions
) -> tuple[dict[str, pl.Series], Cleaning]:
    """Works as `typed` does, for columns given as their distinct texts, each with its count."""
    columns = [
        _Column(tally["text"].alias(name), grid, options, tally["count"])
        for name, tally in tallies.items()
    ]
    return _results(columns, options, 1)


def _results(
    columns: Sequence["_Column"], options: ReadOptions, n_threads: int
) -> tuple[dict[str, pl.Series], Cleaning]:
    # A decimal mark or date order that is certain in one column settles the doubt in another.
    shown = {options.decimal, options.dates}
    shown.update(thread_map(attrgetter("sure_style"), columns, n_threads))
    results = {
        column.name: without_missing_values(column.result(shown), options.missing_value)
        for column in columns
    }

    def style_of(column: _Column) -> str:
        dtype = results[column.name].dtype
        kind = "numbers" if dtype.is_numeric() else "dates" if dtype.is_temporal() else ""
        of_file = [style for style in STYLES.get(kind, ()) if style in shown and dtype != pl.Time]
        return column.style or (of_file[0] if len(of_file) == 1 else "")

    return results, Cleaning(
        tuple(options.missing_value),
        {column.name: style_of(column) for column in columns},
        {column.name: column.spellings for column in columns if column.spellings},
    )


def without_missing_values(cells: pl.Series, missing_values: Collection[str]) -> pl.Series:
    """Turns the `missing_values` into null in a typed column. -999 matches -999.0 as well."""
    if not missing_values:
        return cells
    cells = nameless(cells)
    if cells.dtype.is_numeric():
        marks = pl.Series(missing_numbers(missing_values), dtype=pl.Float64)
        width = pl.Float32 if cells.dtype == pl.Float32 else pl.Float64
        is_missing = cells.cast(width).is_in(marks.cast(width).implode())
    elif cells.dtype in (pl.Date, pl.Datetime):
        dates = missing_dates(missing_values).view("i8").tolist()
        is_missing = cells.dt.epoch("us").is_in(dates)
    elif cells.dtype in (pl.Categorical, pl.Enum):
        is_missing = cells.cast(pl.String).is_in(list(missing_values))
    else:
        return cells
    cells = pl.select(pl.when(~is_missing).then(cells)).to_series()
    if isinstance(cells.dtype, pl.Enum):
        levels = [level for level in cells.dtype.categories if level not in missing_values]
        return cells.cast(pl.Enum(levels))
    return cells


class _Column:
    """Infers one column's type. `repeats`, if given, says how many rows each cell stands for."""

    def __init__(
        self, cells: pl.Series, grid: Grid, options: ReadOptions, repeats: pl.Series | None = None
    ) -> None:
        self.name, self.grid, self.options, self._repeats = cells.name, grid, options, repeats
        self.style = ""  # `result` sets both the style and the spellings that it merged.
        self.spellings: dict[str, str] = {}
        self.cells = nameless(cells)
        # In a large text file, words were coded as they were read.
        self.is_text = cells.dtype == pl.String or (
            cells.dtype == pl.Categorical and not grid.has_types
        )

    def _rows_where(self, holds: pl.Series) -> int:
        return int(holds.sum() if self._repeats is None else self._repeats.filter(holds).sum())

    @cached_property
    def written(self) -> pl.Series:
        """The distinct texts, as the file has them. `texts` and `values` line up with these."""
        return self.cells.unique().drop_nulls().cast(pl.String)

    @cached_property
    def texts(self) -> pl.Series:
        return bare_texts(self.written, self.options.missing_value)

    @cached_property
    def values(self) -> pl.Series:
        """The texts with null for NA and its like, for use if the column is not words."""
        return without_marks(self.texts)

    @cached_property
    def readings(self) -> tuple[str, dict[str, pl.Series]]:
        """The kind that fits the most values, and those values in each style that fits as many."""
        known = self.values.drop_nulls()
        if self.grid.has_types or known.str.contains(CODE).any():
            return "words", {}
        kinds = ["numbers", "dates", "times"] * bool(known.str.contains(r"\d|(?i:^-?inf)").any())
        probe = known.sort().gather_every(len(known) // _PROBE + 1)
        fits = {
            kind: max(part.count() for part in self._parsed(probe, kind).values()) for kind in kinds
        }
        kind = max(fits, key=fits.__getitem__, default="words")
        if not fits.get(kind):
            return "words", {}
        parsed = self._parsed(self.values, kind)
        most = max(part.count() for part in parsed.values())
        return kind, {style: part for style, part in parsed.items() if part.count() == most}

    def _parsed(self, texts: pl.Series, kind: str) -> dict[str, pl.Series]:
        given = {"numbers": self.options.decimal, "dates": self.options.dates}
        return parse_in_styles(texts, kind, given.get(kind))

    @cached_property
    def plain_integers(self) -> pl.Series | None:
        """The column as integers, if all cells are. This common case needs no distinct values."""
        if self.grid.has_types or self.options.missing_value or self.cells.dtype != pl.String:
            return None
        head = self.cells.head(_PROBE)
        if head.cast(pl.Int64, strict=False).has_nulls() and head.str.contains(r"[^\d-]").any():
            return None
        numbers = self.cells.cast(pl.Int64, strict=False)
        from_zero = self.cells.filter(self.cells.str.starts_with("0"))
        is_code = from_zero.str.len_bytes().max() not in (None, 1)
        return numbers if 0 < numbers.count() == self.cells.count() and not is_code else None

    @cached_property
    def plain_floats(self) -> pl.Series | None:
        """The column as floats, if all cells are written as programs do, and the point is sure."""
        options, cells = self.options, self.cells
        if self.grid.has_types or cells.dtype != pl.String or self.name in options.categorical:
            return None
        if options.missing_value or options.decimal == ",":
            return None
        head = cells.head(_PROBE)
        if not (head.str.contains(SURE_FRACTION) & head.str.contains(PLAIN_NUMBER)).any():
            return None
        others = cells.filter(~cells.str.contains(PLAIN_NUMBER))
        if len(others) and without_marks(bare_texts(others.unique(), ())).count():
            return None
        return cells.cast(pl.Float64, strict=False).fill_nan(None)

    @property
    def sure_style(self) -> str | None:
        """The decimal mark or date order, if only one fits all of the column's values."""
        if self.cells.dtype.is_float() and not self.grid.has_types:  # polars parsed it.
            return "."
        if self.plain_floats is not None:
            return "."
        is_categorical = self.name in self.options.categorical
        if not self.is_text or self.plain_integers is not None or is_categorical:
            return None
        _, parsed = self.readings
        is_sure = len(parsed) == 1 and next(iter(parsed.values())).count() == self.values.count()
        return next(iter(parsed)) if is_sure else None

    def result(self, styles: set[str | None]) -> pl.Series:
        """Converts the column. `styles` are those that the options or other columns settled."""
        if not self.is_text:
            return self.cells
        if self.plain_floats is not None:
            self.style = "."
            return self.plain_floats
        if self.plain_integers is not None:
            return self.plain_integers
        kind, parsed = self.readings
        if kind == "words":
            return self._words(self.texts)
        first = next(iter(parsed.values()))
        odd = self.values.is_not_null() & first.is_null()
        if self.name in self.options.categorical:
            # Only integers stay numbers: 1.1 and 1.10 may be different categories.
            are_integers = first.dtype.is_integer() and all(map(first.equals, parsed.values()))
            if odd.any() or not are_integers:
                self.style = "" if odd.any() else next(iter(parsed)) or "."
                return self._words(self.texts if odd.any() else self.values)
        elif odd.any():
            self._doubt(kind, odd)
            return self._words(self.texts)
        elif kind == "numbers" and mixes_units(self.values.drop_nulls()):
            raise InputError(
                f"Column {self.name!r} mixes currencies, or percentages and plain numbers. "
                f"Convert it to one unit, or pass --categorical {self.name!r}."
            )
        self.style = self._style(kind, parsed, styles)
        return self._spread(parsed.get(self.style, first))

    def _style(self, kind: str, parsed: dict[str, pl.Series], styles: set[str | None]) -> str:
        """Chooses among the styles that fit. Returns "" if every value reads the same in both."""
        first, *others = parsed.values()
        if all(map(first.equals, others)):
            return "" if others else next(iter(parsed))
        for known in (styles, self.grid.habits):
            if len(shown := [style for style in parsed if style in known]) == 1:
                return shown[0]
        in_doubt = self.values.filter(first != others[0])
        example = in_doubt.sort()[0]
        if kind != "numbers" or not has_decimal_points(in_doubt, self.grid.delimiter):
            raise InputError(
                f"Column {self.name!r} has {kind} such as {example!r}, {QUESTIONS[kind]}"
            )
        if "," in example:
            notice(
                f"In column {self.name!r}, {example!r} is read as "
                "thousands. --decimal , says otherwise."
            )
        return "."

    def _doubt(self, kind: str, odd: pl.Series) -> None:
        """Refuses a few values that do not fit the rest, as likely typos. More get a notice."""
        odd_texts = self.written.filter(odd).implode()
        is_odd = self.cells.cast(pl.String).is_in(odd_texts).fill_null(False)
        n_odd = self._rows_where(is_odd)
        share = n_odd / self._rows_where(self.cells.is_not_null())
        n_others = self.values.count() - odd.sum()
        row = is_odd.arg_true()[0]
        is_slip = share <= 0.01 or (
            n_others >= 5 and (share <= 0.1 or n_odd == 1) and n_others > 3 * odd.sum()
        )
        if not (is_slip or (share < 0.5 and n_others > 10)):
            return
        value = self.cells[row].strip(SPACES)
        found = f"Column {self.name!r} has {value!r} in {self.grid.locate(row)}"
        if is_slip:
            raise InputError(
                f"{found}, among {kind}. Mend it; or pass "
                f"--missing-value {value!r} to read it as missing, "
                f"or --categorical {self.name!r} to read every value as a category."
            )
        notice(
            f"{found}, among {kind}, so every value is a category. "
            "--missing-value reads such text as missing."
        )

    def _words(self, texts: pl.Series) -> pl.Series:
        """Returns the cells as categories, merging the spellings that differ only in case."""
        spellings = texts.drop_nulls().unique()
        if spellings.str.normalize("NFKC").str.to_lowercase().n_unique() < len(spellings) and (
            groups := case_variants(spellings)
        ):
            repeats = 1 if self._repeats is None else self._repeats
            rows = self._spread(texts).to_frame("value").with_columns(n=repeats)
            counts = dict(rows.group_by("value").sum().rows())
            if usual := usual_spellings(groups, counts):
                other = min(usual)
                notice(
                    f"In column {self.name!r}, words that differ only "
                    "in letter case are one value: "
                    f"{other!r} is read as {usual[other]!r}."
                )
                texts = texts.replace(usual)
        trimmed = self.written.str.strip_chars(SPACES)
        if (differs := (trimmed != texts).fill_null(False)).any():
            self.spellings = dict(zip(trimmed.filter(differs), texts.filter(differs), strict=True))
        return self._spread(texts)

    def _spread(self, meanings: pl.Series) -> pl.Series:
        """Expands `meanings`, which has one value per distinct text, to one value per cell."""
        if meanings.equals(self.written, check_dtypes=True):
            return self.cells
        return meanings.gather(self.cells.cast(pl.Enum(self.written)).to_physical())
