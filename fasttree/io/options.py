"""What a caller can say about a file, where the file does not say it itself."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass

from fasttree.errors import InputError, Notice, check_choice


@dataclass(frozen=True)
class ReadOptions:
    """See `read_table`."""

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
    every_row: bool = False  # a row of empty cells or of totals is kept

    def __post_init__(self) -> None:
        choices = {
            "ragged": ("skip", "pad"),
            "decimal": (".", ","),
            "dates": ("day-first", "month-first"),
        }
        for option, allowed in choices.items():
            if getattr(self, option) is not None:
                check_choice(option, getattr(self, option), allowed)
        for option in ("missing_value", "categorical", "drop"):
            if isinstance(getattr(self, option), str):
                object.__setattr__(self, option, [getattr(self, option)])
        if self.delimiter in ("tab", "\\t"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and (
            len(self.delimiter.encode()) != 1 or self.delimiter in '"\r\n'
        ):
            raise InputError(
                f"delimiter must be one plain character or 'tab', not {self.delimiter!r}."
            )
        if self.header_row is not None and not (
            isinstance(self.header_row, int) and self.header_row >= 0
        ):
            raise InputError(
                f"header_row must be a row's number from 1, or 0, not {self.header_row!r}."
            )


def notice(message: str) -> None:
    warnings.warn(message, Notice, stacklevel=2)
