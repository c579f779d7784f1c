"""Holds and checks the options that tell a reader what a file does not say itself."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass

from fasttree.data.spelling.marks import STYLES
from fasttree.errors import InputError, Notice, check_choice

SPACES_AND_TABS = "space"  # As a delimiter, it stands for any run of them.
_CHOICES = {"ragged": ("skip", "pad"), "decimal": STYLES["numbers"], "dates": STYLES["dates"]}


@dataclass(frozen=True)
class ReadOptions:
    """Holds the options of `read_table`, which documents them."""

    encoding: str | None = None
    sheet: str | int | None = None
    delimiter: str | None = None
    header_row: int | None = None
    ragged: str | None = None
    decimal: str | None = None
    dates: str | None = None
    missing_value: Collection[str] = ()
    categorical: Collection[str] = ()
    drop: Collection[str] = ()
    numeric: Collection[str] = ()
    first_year: int | None = None
    every_row: bool = False  # If it is set, rows of empty cells or of totals are kept.

    def __post_init__(self) -> None:
        for option, allowed in _CHOICES.items():
            if getattr(self, option) is not None:
                check_choice(option, getattr(self, option), allowed)
        for option in ("missing_value", "categorical", "drop", "numeric"):
            if isinstance(getattr(self, option), str):
                object.__setattr__(self, option, [getattr(self, option)])
        if self.delimiter in ("tab", "\\t"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter not in (None, SPACES_AND_TABS) and (
            len(f"{self.delimiter}".encode()) != 1 or self.delimiter in ('"', "\r", "\n")
        ):
            raise InputError(
                f"delimiter must be one plain character, 'tab' or 'space', not {self.delimiter!r}."
            )
        row = self.header_row
        if row is not None and not (isinstance(row, int) and row >= 0):
            raise InputError(f"header_row must be a row's number from 1, or 0, not {row!r}.")
        year = self.first_year
        if year is not None and not (isinstance(year, int) and 1000 <= year <= 9900):
            raise InputError(f"first_year must be a year of four digits, not {year!r}.")
        for name in set(self.numeric).intersection(self.categorical):
            raise InputError(f"Column {name!r} cannot be both --numeric and --categorical.")

    def style_of(self, kind: str) -> str | None:
        return {"numbers": self.decimal, "dates": self.dates}.get(kind)


def notice(message: str) -> None:
    warnings.warn(message, Notice, stacklevel=2)
