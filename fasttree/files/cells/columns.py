"""Gives each column of text its type. The work is done on a column's different values."""

import math
from collections.abc import Mapping
from functools import cached_property
from operator import attrgetter

import polars as pl

from fasttree.data.schema import Feature
from fasttree.data.values import TIME_OF_DAY
from fasttree.errors import InputError
from fasttree.files.cells.dates import parse_dates, parse_times
from fasttree.files.cells.marks import GAP_MARKS
from fasttree.files.cells.numbers import CODE, mixes_units, parse_numbers
from fasttree.files.cells.words import case_variants, usual_spellings
from fasttree.files.grid import SPACES, Grid, nameless
from fasttree.files.options import ReadOptions, notice
from fasttree.threads import thread_count, thread_map, threads_for

_PROBE = 64  # values that show whether a column is worth parsing as numbers or dates
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_QUESTIONS = {
    "numbers": "whose decimal mark is in doubt. Pass --decimal . or --decimal ,",
    "dates": "whose order is in doubt. Pass --dates day-first or --dates month-first",
}


def typed(
    grid: Grid, options: ReadOptions, expected: Mapping[str, Feature]
) -> tuple[pl.DataFrame, set[str]]:
    """The table, and the decimal marks and orders of dates that it showed.

    A column in `expected` gets the type that it had when a tree was fitted.
    """
    columns = [_Column(cells, grid, options, expected.get(cells.name)) for cells in grid.cells]
    # What one column makes plain settles the doubt in another.
    n_threads = threads_for(grid.cells.height * grid.cells.width, thread_count(-1))
    styles = {*thread_map(attrgetter("sure_style"), columns, n_threads)} | {
        options.decimal,
        options.dates,
    }
    table = pl.DataFrame([column.result(styles).alias(column.name) for column in columns])
    return table, set(filter(None, styles))


def meanings(
    tallies: Mapping[str, pl.DataFrame], grid: Grid, options: ReadOptions
) -> tuple[dict[str, pl.Series], set[str]]:
    """As `typed`, for columns given as their different texts, each with its count."""
    columns = [
        _Column(own["text"].alias(name), grid, options, None, own["count"])
        for name, own in tallies.items()
    ]
    styles = {column.sure_style for column in columns} | {options.decimal, options.dates}
    return {column.name: column.result(styles) for column in columns}, set(filter(None, styles))


def bare_texts(texts: pl.Series, options: ReadOptions) -> pl.Series:
    """Without their spaces. Those that stand for a gap are null."""
    texts = nameless(texts).str.strip_chars(SPACES).str.normalize("NFC")
    return texts.set(texts.is_in(["", *options.missing_value]).fill_null(False), None)


def _kind_of(feature: Feature) -> str:
    dtype = feature.time_type if feature.levels is None else feature.levels.dtype
    if dtype is not None and dtype.kind in "mM":
        return "times" if feature.clock == TIME_OF_DAY else "dates"
    return (
        "numbers"
        if dtype is None or dtype.kind in "iuf"
        else "booleans"
        if dtype.kind == "b"
        else "words"
    )


class _Column:
    def __init__(
        self,
        cells: pl.Series,
        grid: Grid,
        options: ReadOptions,
        expected: Feature | None,
        repeats: pl.Series | None = None,
    ) -> None:
        self._repeats = repeats
        self.name, self.grid, self.options, self.expected = cells.name, grid, options, expected
        self.forced = _kind_of(expected) if expected else "words" if grid.has_types else None
        if (
            self.forced == "words"
            and expected
            and (cells.dtype.is_numeric() or cells.dtype == pl.Boolean)
        ):
            cells = cells.cast(pl.String)
        self.cells = nameless(cells)
        # In a large text file, words were coded as they were read.
        self.is_text = cells.dtype == pl.String or (
            cells.dtype == pl.Categorical and not grid.has_types
        )

    def _rows_where(self, holds: pl.Series) -> int:
        return int(holds.sum() if self._repeats is None else self._repeats.filter(holds).sum())

    @cached_property
    def written(self) -> pl.Series:
        return self.cells.unique().drop_nulls().cast(pl.String)

    @cached_property
    def texts(self) -> pl.Series:
        return bare_texts(self.written, self.options)

    @cached_property
    def values(self) -> pl.Series:
        """The same, if the column is not words."""
        return self.texts.set(
            self.texts.str.to_lowercase().is_in(list(GAP_MARKS)).fill_null(False), None
        )

    @cached_property
    def readings(self) -> tuple[str, dict[str, pl.Series]]:
        """The kind that fits the most values, and those values in each style that fits as many."""
        known = self.values.drop_nulls()
        if self.forced == "words" or (
            not self.forced and (known.is_empty() or known.str.contains(CODE).any())
        ):
            return "words", {}
        kinds = (
            [self.forced]
            if self.forced
            else ["numbers", "dates", "times"] * bool(known.str.contains(r"\d|(?i:^-?inf)").any())
        )
        probe = known.sort().gather_every(len(known) // _PROBE + 1)
        fits = {
            kind: max(part.count() for part in self._parsed(probe, kind).values()) for kind in kinds
        }
        kind = max(fits, key=fits.__getitem__, default="words")
        if not self.forced and not fits.get(kind):
            return "words", {}
        parsed = self._parsed(self.values, kind)
        most = max(part.count() for part in parsed.values())
        return kind, {style: part for style, part in parsed.items() if part.count() == most}

    def _parsed(self, texts: pl.Series, kind: str) -> dict[str, pl.Series]:
        if kind == "numbers":
            return {mark: parse_numbers(texts, mark) for mark in self.options.decimal or ".,"}
        if kind == "dates":
            orders = [self.options.dates] if self.options.dates else ["day-first", "month-first"]
            return {order: parse_dates(texts, order == "day-first") for order in orders}
        if kind == "times":
            return {"": parse_times(texts)}
        return {
            "": texts.str.to_lowercase().replace_strict(
                _BOOLEANS, default=None, return_dtype=pl.Boolean
            )
        }

    @cached_property
    def plain_integers(self) -> pl.Series | None:
        """The commonest case, without a pass for the different values."""
        if (
            self.forced not in (None, "numbers")
            or self.options.missing_value
            or self.cells.dtype != pl.String
        ):
            return None
        if (
            self.cells.head(_PROBE).cast(pl.Int64, strict=False).has_nulls()
            and self.cells.head(_PROBE).str.contains(r"[^\d-]").any()
        ):
            return None
        numbers = self.cells.cast(pl.Int64, strict=False)
        is_code = not self.forced and self.cells.filter(
            self.cells.str.starts_with("0")
        ).str.len_bytes().max() not in (None, 1)
        return numbers if 0 < numbers.count() == self.cells.count() and not is_code else None

    @property
    def sure_style(self) -> str | None:
        if (
            not self.is_text
            or self.plain_integers is not None
            or self.name in self.options.categorical
        ):
            return None
        _, parsed = self.readings
        is_sure = len(parsed) == 1 and next(iter(parsed.values())).count() == self.values.count()
        return next(iter(parsed)) if is_sure else None

    def result(self, styles: set[str | None]) -> pl.Series:
        if not self.is_text:
            return self.cells
        if self.plain_integers is not None:
            return self.plain_integers
        kind, parsed = self.readings
        if kind == "words":
            return self._words(self.texts)
        first = next(iter(parsed.values()))
        odd = self.values.is_not_null() & first.is_null()
        if self.name in self.options.categorical and not self.forced:
            # Only integers stay numbers: 1.1 and 1.10 may be different categories.
            if (
                odd.any()
                or not first.dtype.is_integer()
                or not all(map(first.equals, parsed.values()))
            ):
                return self._words(self.texts if odd.any() else self.values)
        elif odd.any():
            self._doubt(kind, odd)
            return self._words(self.texts)
        elif kind == "numbers" and mixes_units(self.values.drop_nulls()):
            raise InputError(
                f"Column {self.name!r} mixes currencies, or percentages and plain numbers. "
                f"Convert it to one unit, or pass --categorical {self.name!r}."
            )
        return self._spread(self._settled(kind, parsed, styles))

    def _settled(
        self, kind: str, parsed: dict[str, pl.Series], styles: set[str | None]
    ) -> pl.Series:
        first, *others = parsed.values()
        if all(map(first.equals, others)):
            return first
        if len(shown := styles & parsed.keys() or {*self.grid.habits} & parsed.keys()) == 1:
            return parsed[shown.pop()]  # type: ignore[index]
        example = self.values.filter(first != others[0]).sort()[0]
        if kind == "numbers" and self.grid.delimiter != ";" and "," not in example:
            return parsed["."]
        if kind == "numbers" and self.grid.delimiter == ",":
            notice(
                f"In column {self.name!r}, {example!r} is read as "
                "thousands. --decimal , says otherwise."
            )
            return parsed["."]
        raise InputError(f"Column {self.name!r} has {kind} such as {example!r}, {_QUESTIONS[kind]}")

    def _doubt(self, kind: str, odd: pl.Series) -> None:
        """Some values do not fit the rest. A few are more likely slips than categories."""
        is_odd = (
            self.cells.cast(pl.String).is_in(self.written.filter(odd).implode()).fill_null(False)
        )
        n_odd = self._rows_where(is_odd)
        share, n_others = (
            n_odd / self._rows_where(self.cells.is_not_null()),
            self.values.count() - odd.sum(),
        )
        row = is_odd.arg_true()[0]
        is_slip = share <= 0.01 or (
            n_others >= 5 and (share <= 0.1 or n_odd == 1) and n_others > 3 * odd.sum()
        )
        if not (self.forced or is_slip or (share < 0.5 and n_others > 10)):
            return
        value = self.cells[row].strip(SPACES)
        found = f"Column {self.name!r} has {value!r} in {self.grid.locate(row)}"
        if self.forced:
            raise InputError(
                f"{found}, but the tree needs {kind}. Mend it, or pass --missing-value {value!r}."
            )
        if is_slip:
            raise InputError(
                f"{found}, among {kind}. Mend it; or pass "
                f"--missing-value {value!r} to read it as a "
                f"gap, or --categorical {self.name!r} to read every value as a category."
            )
        notice(
            f"{found}, among {kind}, so every value is a category. "
            "--missing-value reads such text as a gap."
        )

    def _words(self, texts: pl.Series) -> pl.Series:
        levels = self.expected.levels if self.expected else None
        known = [
            level
            for level in (levels.tolist() if levels is not None else [])
            if isinstance(level, str)
        ]
        spellings = pl.concat([texts.drop_nulls(), pl.Series(known, dtype=pl.String)]).unique()
        if spellings.str.normalize("NFKC").str.to_lowercase().n_unique() < len(spellings) and (
            groups := case_variants(spellings)
        ):
            rows = (
                self._spread(texts)
                .to_frame("value")
                .with_columns(n=1 if self._repeats is None else self._repeats)
            )
            counts = dict(rows.group_by("value").sum().rows())
            if usual := usual_spellings(groups, counts | dict.fromkeys(known, math.inf)):
                other = min(usual)
                notice(
                    f"In column {self.name!r}, words that differ only "
                    "in letter case are one value: "
                    f"{other!r} is read as {usual[other]!r}."
                )
                texts = texts.replace(usual)
        return self._spread(texts)

    def _spread(self, meanings: pl.Series) -> pl.Series:
        """From the meaning of each written value to that of each cell."""
        if meanings.equals(self.written, check_dtypes=True):
            return self.cells
        return meanings.gather(self.cells.cast(pl.Enum(self.written)).to_physical())
