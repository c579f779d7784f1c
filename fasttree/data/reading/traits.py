"""Describes what a text may mean by a set of bits, its traits, and sums them up for a column.

A column's type follows from the traits of its cells. These add up over the batches of a file, so
the type does not depend on where the batches end.
"""

import sys
from collections.abc import Iterable
from typing import NamedTuple

from fasttree.data.spelling.marks import FIRST_YEAR, SPACES, STYLES
from fasttree.data.spelling.numbers import CURRENCIES
from fasttree.errors import InputError
from fasttree.kernels.encode.survey import (
    DOUBTFUL_COMMA,
    FRACTION,
    HUGE,
    IN_DOUBT,
    N_TRAIT_SETS,
    NO_PERCENTAGE,
    NOT_FIRST_STYLE,
    NOT_SECOND_STYLE,
    NUMBER,
)

# An empty cell has no traits. Dates share those of styles, with day-first as the first. Among them
# FRACTION stands for nanoseconds, and HUGE for a date that those cannot count.
WORD, MARK, DATE, ZONED_DATE, TIME = (N_TRAIT_SETS << k for k in range(5))
BARE_MONTH = 2 * TIME  # It has only the digits of a year and a month.
FORMATTED = 2 * BARE_MONTH  # It is a number that polars does not parse, such as $1,200.
PERCENTAGE = 2 * FORMATTED
CURRENCY = {sign: PERCENTAGE << k for k, sign in enumerate(CURRENCIES, 1)}
SHORT_YEAR = 2 * max(CURRENCY.values())  # Above this bit, the traits hold the year's two digits.

KINDS = {NUMBER: "numbers", DATE: "dates", ZONED_DATE: "dates", TIME: "times"}
ANY_KIND = sum(KINDS) | WORD
RULES_OUT = {"": 0} | {
    style: trait
    for styles in STYLES.values()
    for style, trait in zip(styles, (NOT_FIRST_STYLE, NOT_SECOND_STYLE), strict=True)
}
_QUESTIONS = {
    "numbers": "whose decimal mark is in doubt. Pass --decimal . or --decimal ,",
    "dates": "whose order is in doubt. Pass --dates day-first or --dates month-first",
}


class ColumnType(NamedTuple):
    """Says how a column of text is read."""

    kind: int = WORD  # Or it is one of KINDS.
    style: str = ""  # It is the decimal mark or the order of dates, if anything shows one.
    first_year: int = FIRST_YEAR


class Example(NamedTuple):
    """The first of some cells, and their number."""

    line: int
    text: str
    n_cells: int


NO_EXAMPLE = Example(sys.maxsize, "", 0)


class InDoubt(InputError):
    """A column has texts that mean another value in each style, and nothing shows which it has."""

    @staticmethod
    def of(column: str, kind: str, example: Example) -> "InDoubt":
        text = example.text.strip(SPACES)
        return InDoubt(f"Column {column!r} has {kind} such as {text!r}, {_QUESTIONS[kind]}")


class TraitCounts(dict[int, Example]):
    """Has an example of each set of traits that a column's cells have."""

    traits = 0  # These are all of them together.

    @property
    def has_doubtful_point(self) -> bool:
        """A file with commas seldom writes 1.234 for thousands, whatever other columns show."""
        return any(traits & IN_DOUBT and not traits & DOUBTFUL_COMMA for traits in self)

    def count(self, traits: int, example: Example) -> None:
        if other := self.get(traits):
            example = Example(*min(other, example)[:2], other.n_cells + example.n_cells)
        self[traits], self.traits = example, self.traits | traits

    def add(self, other: "TraitCounts") -> None:
        for traits, example in other.items():
            self.count(traits, example)

    def uncounted(self) -> "TraitCounts":
        """Returns the same traits without any cells, for rows that are still to be counted."""
        counts = TraitCounts(dict.fromkeys(self, NO_EXAMPLE))
        counts.traits = self.traits
        return counts

    def having(self, trait: int) -> Example:
        return _together(example for traits, example in self.items() if traits & trait)

    def misfits(self, kind: int, style: str) -> Example:
        """Returns the cells that are neither missing nor of this kind and style."""
        return _together(
            example
            for traits, example in self.items()
            if traits & ANY_KIND & ~kind or traits & RULES_OUT[style]
        )

    def short_years(self) -> set[int]:
        if not self.traits & SHORT_YEAR:
            return set()
        return {traits // (2 * SHORT_YEAR) for traits in self if traits & SHORT_YEAR}


def _together(examples: Iterable[Example]) -> Example:
    examples = list(examples)
    first = min(examples, default=NO_EXAMPLE)
    return first._replace(n_cells=sum(example.n_cells for example in examples))


def styles_of(kind: int, given: str | None = None) -> tuple[str, ...]:
    return (given,) if given else STYLES.get(KINDS[kind], ("",))


def check_units(column: str, traits: int, remedy: str = "") -> None:
    n_currencies = (traits & sum(CURRENCY.values())).bit_count()
    if n_currencies > 1 or (traits & PERCENTAGE and traits & NO_PERCENTAGE):
        raise InputError(
            f"Column {column!r} mixes currencies, or percentages and plain numbers. "
            f"Convert it to one unit{remedy}."
        )
    if not traits & NUMBER and traits & FRACTION and traits & HUGE:
        raise InputError(
            f"Column {column!r} has nanoseconds, and dates outside the years 1678 to 2261, which "
            "no type holds together. If those dates mean no value, name them with --missing-value."
        )
