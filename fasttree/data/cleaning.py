"""What a fit did to its table's text. A tree does the same to every table that it is given."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from unicodedata import normalize

import numpy as np

from fasttree.arrays import Array
from fasttree.data.schema import Feature
from fasttree.data.spelling.marks import MISSING_MARKS, SPACES
from fasttree.data.spelling.words import words_among

TRUTHS = {True: ("true", "t", "yes", "y"), False: ("false", "f", "no", "n")}
_FULL_WIDTH = 0xFEE0  # from an ASCII character to its wide twin


@dataclass(frozen=True)
class Cleaning:
    """A part of every model.

    Attributes:
        missing_values: Further texts that stand for a missing value, in any column.
        styles: For each column that the fit read from text: its decimal mark or order of dates,
            or "" if nothing showed one. Only these columns take numbers and dates as text.
        spellings: By column, the spellings that the fit took for another.
    """

    missing_values: tuple[str, ...] = ()
    styles: Mapping[str, str] = field(default_factory=dict)
    spellings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def missing_numbers(self, feature: Feature) -> list[float]:
        """The missing values that this column can hold as numbers, such as -999."""
        if feature.holds != "numbers":
            return []
        return missing_numbers(self.missing_values)

    def missing_dates(self, feature: Feature) -> Array:
        """The missing values that this column can hold as dates, such as 9999-12-31."""
        return missing_dates(self.missing_values if feature.holds == "dates" else ())


def missing_numbers(missing_values: Iterable[str]) -> list[float]:
    """A comma is a decimal mark, unless three digits follow it."""
    return [
        float(text.replace(",", "."))
        for text in missing_values
        if re.fullmatch(r"[+-]?\d+((\.|,(?!\d{3}$))\d+)?([eE][+-]?\d+)?", text)
    ]


def missing_dates(missing_values: Iterable[str]) -> Array:
    """Those that spell one date, whether the day or the month comes first."""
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
    """The texts that stand for a column's levels. None stands for a missing value.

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
        if cleaning.styles.get(name):  # numbers that were kept as text still had their marks
            pairs += [(mark, None) for mark in MISSING_MARKS]
        self.letters = {
            variant: letter
            for letter in sorted({letter for key, _ in pairs for letter in key})
            for variant in _variants(letter)
        }
        self._table = str.maketrans(self.letters)
        keys = {key for key, _ in pairs}
        pairs += [
            (key, level)
            for text, level in self.trimmed.items()
            if (key := text.translate(self._table)) in keys
        ]
        # A key without cased letters, such as a Chinese word, is found in `trimmed` already.
        cased = set(self.letters.values())
        self.lowered = {
            key: level
            for key, level in _unambiguous(pairs).items()
            if key not in self.trimmed or not cased.isdisjoint(key)
        }

    def read(self, text: str) -> str | None:
        """The level that a text stands for; None if it is missing; or else the text, trimmed."""
        if text in self.levels:
            return text
        text = text.strip(SPACES)
        if text in self.trimmed:
            return self.trimmed[text]
        return self.lowered.get(text.translate(self._table), text)

    def truths(self) -> dict[bool, str]:
        """The levels that stand for booleans, since many loaders take yes and no for those."""
        return {
            truth: min(found)
            for truth, words in TRUTHS.items()
            if (found := [level for level in self.levels if level.lower() in words])
        }


def _forms(text: str) -> set[str]:
    """An accent may be a part of its letter, or follow it."""
    return {text} if text.isascii() else {text, normalize("NFC", text), normalize("NFD", text)}


def _unambiguous(pairs: Iterable[tuple[str, str | None]]) -> dict[str, str | None]:
    """The keys that have one meaning only, in order."""
    meanings = defaultdict(set)
    for key, meaning in pairs:
        meanings[key].add(meaning)
    return {key: meanings[key].pop() for key in sorted(meanings) if len(meanings[key]) == 1}


def _lowered(text: str) -> str:
    return text.lower() if text.isascii() else "".join(map(_lowered_letter, text))


def _lowered_letter(letter: str) -> str:
    """Only a letter that has one twin in each case is changed."""
    if "!" <= (narrow := chr(max(ord(letter) - _FULL_WIDTH, 0))) <= "~":
        letter = narrow
    lower = letter.lower()
    return lower if len(lower) == 1 and lower.upper() == letter else letter


def _variants(letter: str) -> list[str]:
    """The other letters that `_lowered_letter` turns into this one."""
    cases = dict.fromkeys([letter, letter.upper()])
    wide = [chr(ord(own) + _FULL_WIDTH) for own in cases if len(own) == 1 and "!" <= own <= "~"]
    return [
        own
        for own in (*cases, *wide)
        if own != letter and len(own) == 1 and _lowered_letter(own) == letter
    ]
