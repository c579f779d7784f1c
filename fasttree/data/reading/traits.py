"""Describes what a text may mean by a set of bits, its traits, and sums them up for a column.

A column's type follows from the traits of its cells. These add up over the batches of a file, so
the type does not depend on where the batches end.
"""

from collections.abc import Iterable
from functools import reduce
from operator import or_
from typing import NamedTuple

from fasttree.data.spelling.marks import FIRST_YEAR, SPACES, STYLES
from fasttree.data.spelling.numbers import CURRENCIES
from fasttree.errors import InputError
from fasttree.kernels.encode.survey import (
    FRACTION,
    HUGE,
    N_TRAIT_SETS,
    NO_PERCENTAGE,
    NOT_FIRST_STYLE,
    NOT_SECOND_STYLE,
    NUMBER,
)

# An empty cell has no traits. Dates share those of styles, with day-first as the first. Among them
# FRACTION stands for nanoseconds, and HUGE for a date that those cannot count.
WORD, MARK, DATE, ZONED_DATE, TIME, BARE_MONTH, PERCENTAGE = (N_TRAIT_SETS << k for k in range(7))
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


class InDoubt(InputError):
    """A column has texts that mean another value in each style, and nothing shows which it has."""

    @staticmethod
    def of(column: str, kind: str, example: Example) -> "InDoubt":
        text = example.text.strip(SPACES)
        return InDoubt(f"Column {column!r} has {kind} such as {text!r}, {_QUESTIONS[kind]}")


class TraitCounts(dict[int, Example]):
    """Has an example of each set of traits that a column's cells have."""

    @property
    def traits(self) -> int:
        return reduce(or_, self, 0)

    def add(self, later: "TraitCounts") -> None:
        for traits, example in later.items():
            if earlier := self.get(traits):
                example = Example(earlier.line, earlier.text, earlier.n_cells + example.n_cells)
            self[traits] = example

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
        return {traits // (2 * SHORT_YEAR) for traits in self if traits & SHORT_YEAR}


def _together(examples: Iterable[Example]) -> Example:
    examples = list(examples)
    first = min(examples, default=Example(0, "", 0))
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
