"""Infers the type of each column of text from the traits of its cells, and reports any doubt."""

from collections.abc import Collection
from functools import cache

import polars as pl

from fasttree.data.reading.survey import Survey
from fasttree.data.reading.traits import (
    ANY_KIND,
    BARE_MONTH,
    FORMATTED,
    KINDS,
    MARK,
    NO_EXAMPLE,
    RULES_OUT,
    SHORT_YEAR,
    WORD,
    ColumnType,
    Example,
    InDoubt,
    TraitCounts,
    check_units,
    styles_of,
)
from fasttree.data.spelling.dates import full_year, likeliest_first_year
from fasttree.data.spelling.marks import FIRST_YEAR, SPACES
from fasttree.errors import InputError
from fasttree.io.grid import Hint, TableFile
from fasttree.io.options import ReadOptions, notice
from fasttree.kernels.encode.survey import (
    CODE,
    DOUBTFUL_COMMA,
    FRACTION,
    HUGE,
    IN_DOUBT,
    NO_PERCENTAGE,
    NOT_FIRST_STYLE,
    NOT_SECOND_STYLE,
    NUMBER,
)

_SURE_YEARS = range(FIRST_YEAR, 2040)  # Nobody is surprised if two digits are read as these.
_NEAR_TOP = 20  # lines


@cache
def _fitting(traits: int, given: str | None) -> tuple[int, tuple[str, ...]]:
    """Returns the kind that all cells with these traits fit, and the styles in which they do."""
    if (kind := traits & ANY_KIND) not in KINDS:
        return WORD, ()
    styles = tuple(style for style in styles_of(kind, given) if not traits & RULES_OUT[style])
    return kind if styles else WORD, styles


class Inference:
    """Follows the columns of text through a file. Those `as_classes` are categorical too.

    Attributes:
        counts: The traits of each column's cells so far.
        types: The type that they show.
        hints: The columns that polars may parse by itself. It is changed in place.
    """

    def __init__(self, file: TableFile, options: ReadOptions, as_classes: Collection[str]) -> None:
        self._file, self._options = file, options
        self._categorical, self._numeric = {*options.categorical, *as_classes}, set(options.numeric)
        self.counts: dict[str, TraitCounts] = {}
        self.types: dict[str, ColumnType] = {}
        self.hints: dict[str, Hint] = {}
        self._marks: dict[str, str] = {}
        self._shown: set[str | None] = set()

    def add(self, survey: Survey, is_last: bool) -> bool:
        """Revises the types by a batch. Returns whether the earlier rows still read as they did."""
        earlier = {
            name: (counts.traits, counts.short_years()) for name, counts in self.counts.items()
        }
        for name, counts in zip(survey.names, survey.counts, strict=True):
            if self.counts.setdefault(name, counts) is not counts:
                self.counts[name].add(counts)
        fits = {name: self._fit(name, counts.traits) for name, counts in self.counts.items()}
        # A decimal mark or date order that is certain in one column settles the doubt in another.
        self._shown = {self._options.decimal, self._options.dates} | {
            styles[0]
            for name, (_, styles) in fits.items()
            if len(styles) == 1 and name not in self._categorical
        }
        before = self.types
        self.types = {name: self._type(name, *fit, is_last) for name, fit in fits.items()}
        return all(
            old == self.types[name] or _read_alike(old, self.types[name], *earlier[name])
            for name, old in before.items()
        )

    def add_numbers(self, column: pl.Series) -> None:
        """Counts the cells that polars parsed by a hint. They have no traits that are new."""
        if n_cells := column.count():
            self.counts[column.name].count(NUMBER, NO_EXAMPLE._replace(n_cells=n_cells))

    def start_again(self) -> None:
        """Keeps the traits and so the types, but forgets the rows, which will be read again."""
        self.counts = {name: counts.uncounted() for name, counts in self.counts.items()}

    def revise_hints(self, survey: Survey) -> None:
        # A column that has had no missing value yet is likely to mark one as the others do.
        self._marks |= survey.missing_marks()
        usual_mark = next((self._marks[name] for name in self.hints if name in self._marks), "NA")
        for name in survey.names:
            traits = self.counts[name].traits
            decimal = "," if traits & NOT_FIRST_STYLE else "." * bool(traits & NOT_SECOND_STYLE)
            # Whatever else polars accepts must change neither the type nor the style.
            if traits & FRACTION:
                is_settled = bool(decimal)
            else:
                is_settled = not traits & IN_DOUBT and not (
                    decimal and (traits & HUGE or name in self._categorical)
                )
            is_plain = traits & (NO_PERCENTAGE | FORMATTED | CODE) == NO_PERCENTAGE
            if (
                is_settled
                and is_plain
                and self._fit(name, traits)[0] == self.types[name].kind == NUMBER
            ):
                self.hints[name] = Hint(
                    decimal, bool(traits & FRACTION), self._marks.get(name, usual_mark)
                )
            else:
                self.hints.pop(name, None)

    def _fit(self, name: str, traits: int) -> tuple[int, tuple[str, ...]]:
        if traits & CODE and name not in self._numeric:
            return WORD, ()
        return _fitting(traits, self._options.style_of(KINDS.get(traits & ANY_KIND, "")))

    def _type(self, name: str, kind: int, styles: tuple[str, ...], is_last: bool) -> ColumnType:
        traits = self.counts[name].traits
        if name in self._numeric and kind != NUMBER:
            return ColumnType(NUMBER)  # Either it has no values, or `check` will refuse it.
        if kind == WORD:
            # A column that has had only NA so far is likely to get numbers from a later batch.
            is_undecided = not traits & ANY_KIND and not is_last
            return ColumnType(NUMBER if is_undecided else WORD)
        # Among categories only integers stay numbers: 1.1 and 1.10 may be different ones.
        if name in self._categorical and (kind != NUMBER or traits & (FRACTION | IN_DOUBT)):
            return ColumnType(WORD, styles[0] or ".")
        style = self._settled(styles) or (styles[0] if traits & IN_DOUBT else "")
        if not traits & SHORT_YEAR:
            return ColumnType(kind, style)
        first_year = self._options.first_year or likeliest_first_year(
            self.counts[name].short_years()
        )
        return ColumnType(kind, style, first_year)

    def _settled(self, styles: tuple[str, ...]) -> str:
        shown = styles if len(styles) == 1 else [style for style in styles if style in self._shown]
        return shown[0] if len(shown) == 1 else ""

    def refuse_typos(self) -> None:
        """Refuses the rare texts that keep a column from being numbers or dates."""
        for name, counts in self.counts.items():
            kind, misfits = NUMBER, NO_EXAMPLE
            if name in self._numeric:
                misfits = self._likeliest(counts, [NUMBER])[2]
            elif (
                (mixed := self._mixed(name)) and mixed[2] <= 0.01 and not counts.traits & BARE_MONTH
            ):
                kind, misfits = mixed[0], counts.misfits(*mixed[:2])
            if misfits.text:  # Cells that polars parsed have no example, until the second reading.
                raise self._misfit(name, kind, misfits)

    def check(self) -> None:
        """Refuses the columns that the whole file leaves in doubt, or says what was assumed."""
        assumed: dict[str, list[tuple[str, str]]] = {}
        for name, counts in self.counts.items():
            traits, found = counts.traits, self.types[name]
            kind, styles = self._fit(name, traits)
            if found.kind == WORD:
                if traits & CODE and name not in self._categorical and traits & ANY_KIND == NUMBER:
                    assumed.setdefault("codes", []).append((name, counts.having(CODE).text))
                continue
            check_units(name, traits, f", or pass --categorical {name!r}")
            is_unlikely = found.style == self._file.delimiter == "," and counts.has_doubtful_point
            if is_unlikely and len(styles) > 1:
                raise InDoubt.of(name, KINDS[kind], counts.having(IN_DOUBT))
            if traits & IN_DOUBT and not self._settled(styles):
                if self._is_in_doubt(kind, counts):
                    raise InDoubt.of(name, KINDS[kind], counts.having(IN_DOUBT))
                if traits & DOUBTFUL_COMMA:
                    assumed.setdefault("thousands", []).append(
                        (name, counts.having(DOUBTFUL_COMMA).text)
                    )
                elif self._file.delimiter not in ("", ","):
                    assumed.setdefault("fractions", []).append((name, counts.having(IN_DOUBT).text))
            if traits & SHORT_YEAR and not self._options.first_year:
                years = sorted(full_year(year, found.first_year) for year in counts.short_years())
                if years[0] not in _SURE_YEARS or years[-1] not in _SURE_YEARS:
                    notice(
                        f"In column {name!r}, two-digit years are read as {years[0]} to "
                        f"{years[-1]}. --first-year says otherwise."
                    )
        for reading, ((name, text), *others) in assumed.items():
            more = f" and {len(others)} more" * bool(others)
            notice(f"In column {name!r}{more}, {text.strip(SPACES)!r} {_READINGS[reading]}")

    def _is_in_doubt(self, kind: int, counts: TraitCounts) -> bool:
        """Tells whether it would be rash to read 1.234 or "1,234" the English way."""
        delimiter = self._file.delimiter
        if kind != NUMBER or delimiter in (",", ";"):
            return kind != NUMBER or delimiter == ";"
        # Whoever writes three decimals does not write 987, but whoever marks thousands does.
        has_integers = any(t & NO_PERCENTAGE and not t & IN_DOUBT for t in counts)
        return bool(counts.traits & DOUBTFUL_COMMA or (delimiter and has_integers))

    def _likeliest(self, counts: TraitCounts, kinds: Collection[int]) -> tuple[int, str, Example]:
        """Returns the kind and style that most cells fit, and the cells that do not."""
        given = self._options.style_of
        tried = [(kind, style) for kind in kinds for style in styles_of(kind, given(KINDS[kind]))]
        return min(((*way, counts.misfits(*way)) for way in tried), key=lambda way: way[2].n_cells)

    def _mixed(self, name: str) -> tuple[int, str, float] | None:
        """For words among numbers or dates, returns that kind and style, and the words' share."""
        counts = self.counts[name]
        if self.types[name].kind != WORD or name in self._categorical:
            return None
        if counts.traits & CODE or not counts.traits & sum(KINDS):
            return None
        kind, style, misfits = self._likeliest(counts, KINDS)
        share = misfits.n_cells / counts.having(ANY_KIND).n_cells
        return (kind, style, share) if share < 0.5 else None

    def check_words(self, tally: pl.DataFrame) -> None:
        """Refuses a few words among varied numbers or dates, as likely typos. More get a notice."""
        for name, counts in self.counts.items():
            if not (mixed := self._mixed(name)):
                continue
            kind, style, share = mixed
            misfits, texts = (
                counts.misfits(kind, style),
                tally.filter(column=name)["text"].unique(),
            )
            distinct = Survey([texts], self._options.missing_value).counts[0]
            n_odd = distinct.misfits(kind, style).n_cells
            n_others = distinct.having(ANY_KIND).n_cells - n_odd
            is_slip = (
                n_others >= 5 and (share <= 0.1 or misfits.n_cells == 1) and n_others > 3 * n_odd
            )
            if is_slip and not distinct.traits & BARE_MONTH:  # 2012-13 may be a season.
                raise self._misfit(name, kind, misfits)
            if n_others > 10 or is_slip:
                notice(
                    f"{self._cited(name, kind, misfits)}, so every value is a category. "
                    "--missing-value reads such text as missing."
                )

    def _cited(self, name: str, kind: int, example: Example) -> str:
        place = self._file.place(example.line)
        return f"Column {name!r} has {example.text.strip(SPACES)!r} in {place}, among {KINDS[kind]}"

    def _misfit(self, name: str, kind: int, example: Example) -> InputError:
        is_near_top = example.line <= _NEAR_TOP and self._file.unit != "object"
        header = " If that is the header, pass --header-row." * is_near_top
        return InputError(
            f"{self._cited(name, kind, example)}. Mend it; or pass "
            f"--missing-value {example.text.strip(SPACES)!r} to read it as missing, "
            f"or --categorical {name!r} to read every value as a category.{header}"
        )


_READINGS = {
    "codes": "has a leading zero, so the values are categories. --numeric reads them as numbers.",
    "thousands": "is read as thousands. --decimal , says otherwise.",
    "fractions": "is read with a decimal point. --decimal , says otherwise.",
}


def _read_alike(old: ColumnType, new: ColumnType, traits: int, years: Collection[int]) -> bool:
    """Tells whether cells with these traits and two-digit years get the same values as either."""
    if old.kind != new.kind:
        return not traits & (ANY_KIND | MARK * (WORD in (old.kind, new.kind)))
    if old.kind != WORD and old.style != new.style and traits & IN_DOUBT:
        return False
    return all(full_year(y, old.first_year) == full_year(y, new.first_year) for y in years)
