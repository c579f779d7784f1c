"""Reads the text of a column that a tree tests, as the kind of value that its fit saw."""

import polars as pl

from fasttree.arrays import Ints
from fasttree.data.cleaning import Cleaning
from fasttree.data.reading.groups import Groups, bare_texts, is_mark
from fasttree.data.reading.survey import Survey
from fasttree.data.reading.traits import (
    DATE,
    TIME,
    ZONED_DATE,
    ColumnType,
    InDoubt,
    TraitCounts,
    check_units,
    styles_of,
)
from fasttree.data.spelling.marks import SPACES
from fasttree.errors import InputError
from fasttree.kernels.encode.survey import DOUBTFUL_COMMA, IN_DOUBT, NUMBER

_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}


class UnreadableText(InputError):
    """A text is not of the kind that its column needs. `line` is as the survey numbered it."""

    def __init__(self, column: str, text: str, kind: str, line: int, place: str = "") -> None:
        super().__init__(column, text, kind, line, place)
        self.column, self.text, self.kind, self.line, self.place = column, text, kind, line, place

    def __str__(self) -> str:
        value = self.text.strip(SPACES)
        remedy = f"pass --missing-value {value!r}" if self.place else "make it None"
        return (
            f"Column {self.column!r} has {value!r}{self.place and f' in {self.place}'}, "
            f"but the tree needs {self.kind}. Mend it, or {remedy}."
        )


def parse_as_fitted(texts: pl.Series, holds: str, cleaning: Cleaning) -> pl.Series:
    if holds == "booleans":
        return parse_booleans(texts, cleaning)
    survey = Survey([texts], cleaning.missing_values)
    return survey.converted([fitted_type(texts.name, survey.counts[0], holds, cleaning)])[0]


def parse_booleans(column: pl.Series, cleaning: Cleaning, lines: Ints | None = None) -> pl.Series:
    groups = Groups([column])
    texts = bare_texts(groups.texts, cleaning.missing_values)
    truths = texts.str.to_lowercase().replace_strict(
        _BOOLEANS, default=None, return_dtype=pl.Boolean
    )
    for group in (texts.is_not_null() & ~is_mark(texts) & truths.is_null()).arg_true():
        row = int(groups.rows[group])
        raise UnreadableText(
            column.name, texts[group], "booleans", row if lines is None else lines[row]
        )
    return groups.spread(truths)[0]


def fitted_type(
    column: str,
    counts: TraitCounts,
    holds: str,
    cleaning: Cleaning,
    given: str | None = None,
    delimiter: str = "",
) -> ColumnType:
    """Chooses the style in which to read a column, unless the caller has `given` one.

    A text that fits both styles is always read in the fit's. If other texts show that this column
    is written in the other one, that is an error: no text's value may depend on its neighbours.
    """
    traits, style = counts.traits, given or cleaning.styles.get(column, "")
    kind = {"numbers": NUMBER, "times": TIME}.get(holds, traits & ZONED_DATE or DATE)
    misfits = {tried: counts.misfits(kind, tried) for tried in styles_of(kind, given)}
    complete = [tried for tried in misfits if not misfits[tried].n_cells]
    if not complete:
        unread = misfits.get(style) or min(misfits.values(), key=lambda found: found.n_cells)
        raise UnreadableText(column, unread.text, holds, unread.line)
    check_units(column, traits)
    if traits & IN_DOUBT:
        # Where nothing else settles it, 1.234 and "1,234" may be read the English way.
        is_english = delimiter == "," or (delimiter != ";" and not traits & DOUBTFUL_COMMA)
        style = style or "." * (kind == NUMBER and is_english)
        if style not in complete and (style or len(complete) > 1):
            raise InDoubt.of(column, holds, counts.having(IN_DOUBT))
    return ColumnType(
        kind, style if style in complete else complete[0], cleaning.first_year(column)
    )
