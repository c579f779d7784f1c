"""The errors that fasttree raises when it cannot use what it was given."""

from collections.abc import Collection


class InputError(ValueError):
    """A table, column or option cannot be used. The message says which, and what to do."""


class InputTypeError(InputError, TypeError):
    """A table or column is of a type that fasttree cannot use."""


class Notice(UserWarning):
    """Something was assumed or left out while a file was read."""


def check_choice(option: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{option} must be {' or '.join(map(repr, choices))}, not {value!r}.")
