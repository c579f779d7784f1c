"""Records how a fit cleaned its table's text, so that a tree can clean new tables the same way."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from unicodedata import normalize

import numpy as np

from fasttree.arrays import Times
from fasttree.data.schema import Feature
from fasttree.data.spelling.marks import FIRST_YEAR, MISSING_MARKS, SPACES
from fasttree.data.spelling.words import words_among

TRUTHS = {True: ("true", "t", "yes", "y"), False: ("false", "f", "no", "n")}
_FULL_WIDTH = 0xFEE0  # This is the distance from an ASCII character to its full-width form.


@dataclass(frozen=True)
class Cleaning:
    """The rules by which a model reads text. They are saved with it.

    Attributes:
        missing_values: Further texts that stand for a missing value, in any column.
        styles: For each column that the fit read from text: its decimal mark or order of dates,
            or "" if nothing showed one. Only these columns take numbers and dates as text.
        spellings: For each column, the spellings that the fit merged, and the level of each.
        first_years: For each column of dates with two-digit years: the year in which their
            hundred years begin. For any other column, that is 1969.
    """

    missing_values: tuple[str, ...] = ()
    styles: Mapping[str, str] = field(default_factory=dict)
    spellings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    first_years: Mapping[str, int] = field(default_factory=dict)

    def first_year(self, column: str) -> int:
        return self.first_years.get(column, FIRST_YEAR)

    def of_columns(self, names: Iterable[str]) -> "Cleaning":
        return replace(self, styles={name: self.styles[name] for name in names})

    def missing_numbers(self, feature: Feature) -> list[float]:
        """Lists the missing values that this column can hold as numbers, such as -999."""
        return missing_numbers(self.missing_values if feature.holds == "numbers" else ())

    def missing_dates(self, feature: Feature) -> Times:
        """Lists the missing values that this column can hold as dates, such as 9999-12-31."""
        return missing_dates(self.missing_values if feature.holds == "dates" else ())


def missing_numbers(missing_values: Iterable[str]) -> list[float]:
    """Parses the texts that are numbers. A comma is a decimal mark unless three digits follow."""
    return [
        float(text.replace(",", "."))
        for text in missing_values
        if re.fullmatch(r"[+-]?\d+((\.|,(?!\d{3}$))\d+)?([eE][+-]?\d+)?", text)
    ]


def missing_dates(missing_values: Iterable[str]) -> Times:
    """Parses the texts that can mean only one date, whether the day or the month comes first."""
    texts = [text for text in missing_values if re.search(r"\w[-/. ]\w+[-/., ]+\d", text)]
    if not texts:
        return np.empty(0, "M8[us]")

    import polars as pl

    from fasttree.data.spelling.dates import parse_dates

    orders = [parse_dates(pl.Series([text]), first) for text in texts for first in (True, False)]
    dates = [set(parsed.drop_nulls().to_numpy().astype("M8[us]")) for parsed in orders]
    readings = map(set.union, dates[::2], dates[1::2])
    return np.array([found.pop() for found in readings if len(found) == 1], "M8[us]")


class Spellings:
    """Maps texts to the levels of a column, or to None if they stand for a missing value.

    A text that is no level loses its outer spaces, and is looked up in `trimmed`. Then it is
    translated by `letters`, to lower case and normal width, and looked up in `lowered`. Every
    export can take these steps exactly, which it could not do with Unicode's own case folding.
    """

    def __init__(self, name: str, levels: list[str], cleaning: Cleaning) -> None:
        self.levels = set(levels)
        self.trimmed: dict[str, str | None] = _unambiguous(
            (form, level) for level in levels for form in _forms(level.strip(SPACES))
        )
        self.trimmed |= dict.fromkeys(["", *cleaning.missing_values])
        self.trimmed |= {level: level for level in levels if level == level.strip(SPACES)}
        self.trimmed |= {
            text: level
            for text, level in cleaning.spellings.get(name, {}).items()
            if level in self.levels
        }
        words = {level.strip(SPACES): level for level in levels}
        pairs: list[tuple[str, str | None]] = [
            (_lowered(form), words[word])
            for group in words_among(words)
            for word in group
            for form in _forms(word) | {word.upper(), normalize("NFKC", word)}
        ]
        if cleaning.styles.get(name):  # Among numbers that were kept as text, NA is still missing.
            pairs += [(mark, None) for mark in MISSING_MARKS]
        self.letters = {
            variant: letter
            for letter in sorted({letter for key, _ in pairs for letter in key})
            for variant in _variants(letter)
        }
        self._translation = str.maketrans(self.letters)
        keys = {key for key, _ in pairs}
        pairs += [
            (key, level)
            for text, level in self.trimmed.items()
            if (key := text.translate(self._translation)) in keys
        ]
        # A key without cased letters, such as a Chinese word, is found in `trimmed` already.
        cased = set(self.letters.values())
        self.lowered = {
            key: level
            for key, level in _unambiguous(pairs).items()
            if key not in self.trimmed or not cased.isdisjoint(key)
        }

    def read(self, text: str) -> str | None:
        """Returns the text's level, or None if it is missing. An unknown text is only trimmed."""
        if text in self.levels:
            return text
        text = text.strip(SPACES)
        if text in self.trimmed:
            return self.trimmed[text]
        return self.lowered.get(text.translate(self._translation), text)

    def truths(self) -> dict[bool, str]:
        """Finds the levels that mean True and False, since loaders often convert yes and no."""
        return {
            truth: min(found)
            for truth, words in TRUTHS.items()
            if (found := [level for level in self.levels if level.lower() in words])
        }


def _forms(text: str) -> set[str]:
    """Lists a text's Unicode forms: an accent may be a part of its letter, or follow it."""
    return {text} if text.isascii() else {text, normalize("NFC", text), normalize("NFD", text)}


def _unambiguous(pairs: Iterable[tuple[str, str | None]]) -> dict[str, str | None]:
    """Makes a sorted dict of the keys that are paired with only one meaning."""
    meanings = defaultdict(set)
    for key, meaning in pairs:
        meanings[key].add(meaning)
    return {key: meanings[key].pop() for key in sorted(meanings) if len(meanings[key]) == 1}


def _lowered(text: str) -> str:
    return text.lower() if text.isascii() else "".join(map(_lowered_letter, text))


def _lowered_letter(letter: str) -> str:
    """Narrows a full-width letter, and lowers it if upper-casing would bring it back."""
    if "!" <= (narrow := chr(max(ord(letter) - _FULL_WIDTH, 0))) <= "~":
        letter = narrow
    lower = letter.lower()
    return lower if len(lower) == 1 and lower.upper() == letter else letter


def _variants(letter: str) -> list[str]:
    """Lists the other letters that `_lowered_letter` turns into this one."""
    cases = dict.fromkeys([letter, letter.upper()])
    wide = [chr(ord(case) + _FULL_WIDTH) for case in cases if len(case) == 1 and "!" <= case <= "~"]
    others = [other for other in (*cases, *wide) if other != letter and len(other) == 1]
    return [other for other in others if _lowered_letter(other) == letter]
