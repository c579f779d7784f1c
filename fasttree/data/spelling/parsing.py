"""Reads a column of text as numbers, dates, times of day or booleans."""

from collections.abc import Collection

import polars as pl

from fasttree.data.spelling.dates import parse_dates, parse_times
from fasttree.data.spelling.marks import MISSING_MARKS, SPACES, STYLES
from fasttree.data.spelling.numbers import mixes_units, parse_numbers
from fasttree.errors import InputError

QUESTIONS = {
    "numbers": "whose decimal mark is in doubt. Pass --decimal . or --decimal ,",
    "dates": "whose order is in doubt. Pass --dates day-first or --dates month-first",
}
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}


class UnreadableText(InputError):
    """A text is not of the kind that its column needs."""

    def __init__(self, column: str, text: str, kind: str, place: str = "") -> None:
        super().__init__(column, text, kind, place)
        self.column, self.text, self.kind, self.place = column, text, kind, place

    def __str__(self) -> str:
        value = self.text.strip(SPACES)
        remedy = f"pass --missing-value {value!r}" if self.place else "make it None"
        return (
            f"Column {self.column!r} has {value!r}{self.place and f' in {self.place}'}, "
            f"but the tree needs {self.kind}. Mend it, or {remedy}."
        )


def bare_texts(texts: pl.Series, missing_values: Collection[str]) -> pl.Series:
    """Trims and normalises the texts. Empty ones, and the `missing_values`, become null."""
    texts = texts.alias("cells").str.strip_chars(SPACES).str.normalize("NFC")
    return texts.set(texts.is_in(["", *missing_values]).fill_null(False), None)


def without_marks(texts: pl.Series) -> pl.Series:
    """Turns NA and its like into null, as is right among numbers and dates."""
    return texts.set(texts.str.to_lowercase().is_in(list(MISSING_MARKS)).fill_null(False), None)


def parse_in_styles(texts: pl.Series, kind: str, style: str | None = None) -> dict[str, pl.Series]:
    """Parses the texts in the given style, or in each that the kind has. Failures become null."""
    styles = [style] if style else STYLES.get(kind, ())
    if kind == "numbers":
        return {mark: parse_numbers(texts, mark) for mark in styles}
    if kind == "dates":
        return {order: parse_dates(texts, order == "day-first") for order in styles}
    if kind == "times":
        return {"": parse_times(texts)}
    words = texts.str.to_lowercase()
    return {"": words.replace_strict(_BOOLEANS, default=None, return_dtype=pl.Boolean)}


def parse_as_fitted(
    written: pl.Series,
    kind: str,
    missing_values: Collection[str],
    style: str,
    is_certain: bool = False,
    delimiter: str = "",
) -> pl.Series:
    """Reads the texts of a column that a tree tests. `style` is the one that its fit had, if any.

    A text that fits both styles is always read in the fit's. If other texts show that this column
    is written in the other one, that is an error: no text's value may depend on its neighbours.
    `is_certain` says that the caller has named the style, so that the other is not tried.
    """
    name, texts = written.name, without_marks(bare_texts(written, missing_values))
    parsed = parse_in_styles(texts, kind, style if is_certain else None)
    complete = [tried for tried, values in parsed.items() if values.count() == texts.count()]
    if not complete:
        likeliest = parsed.get(style, max(parsed.values(), key=pl.Series.count))
        unread = (texts.is_not_null() & likeliest.is_null()).arg_true()[0]
        raise UnreadableText(name, written[unread], kind)
    if kind == "numbers" and mixes_units(texts.drop_nulls()):
        raise InputError(
            f"Column {name!r} mixes currencies, or percentages and plain numbers. "
            "Convert it to one unit."
        )
    first, *others = parsed.values()
    in_doubt = texts.filter((first != others[0]).fill_null(False)) if others else texts[:0]
    if in_doubt.is_empty():
        return parsed[complete[0]]
    if not style and kind == "numbers" and has_decimal_points(in_doubt, delimiter):
        style = "."
    if style in complete or (not style and len(complete) == 1):
        return parsed[style or complete[0]]
    raise InputError(f"Column {name!r} has {kind} such as {in_doubt.min()!r}, {QUESTIONS[kind]}")


def has_decimal_points(in_doubt: pl.Series, delimiter: str) -> bool:
    """Whether 1.234 and "1,234" may be read the English way where nothing else settles it."""
    return delimiter == "," or (delimiter != ";" and not in_doubt.str.contains(",").any())
