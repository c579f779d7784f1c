"""The errors that fasttree raises when it cannot use what it was given."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

EXTRAS = {
    "arff": "liac-arff",
    "pictures": "vl-convert-python",
    "sql": "sqlglot",
    "onnx": "onnx",
    "dask": '"dask[dataframe,distributed]"',
}


class InputError(ValueError):
    """A table, column or option cannot be used. The message says which, and what to do."""


class InputTypeError(InputError, TypeError):
    """A table or column is of a type that fasttree cannot use."""


class MissingExtra(ImportError):
    """An optional package is not installed."""


class Notice(UserWarning):
    """Something was assumed or left out while a file was read."""


def check_choice(option: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{option} must be {' or '.join(map(repr, choices))}, not {value!r}.")


@contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turns a failed import of an optional package into an error that says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"{purpose} needs the package {error.name}. Install fasttree with its extra [{extra}], "
            f"or run: pip install {EXTRAS[extra]}"
        ) from None
