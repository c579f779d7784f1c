"""Recognises Parquet files, and works around the errors that polars raises in reading them."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from fasttree.errors import InputError

# pandas and Dask store their index under these names. Such a column is not data.
STORED_INDEX = re.compile(r"__(index_level_\d+|null_dask_index)__")

# Without this variable, polars panics at a time zone that is an offset, such as +05:30.
_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
_readers: set[object] = set() if _ANY_ZONE not in os.environ else {"the user, who set it"}
_readers_lock = threading.Lock()


def is_parquet(path: Path) -> bool:
    with open(path, "rb") as file:
        start = file.read(1024)
    return start[:4] == b"PAR1" and b"\0" in start


@contextmanager
def reading_with_polars(failure: str = "The table cannot be read") -> Iterator[None]:
    """Lets polars read any time zone meanwhile, and turns its errors into one message."""
    with _readers_lock:
        _readers.add(reader := object())
        os.environ.setdefault(_ANY_ZONE, "1")
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{failure}: {str(error).splitlines()[0]}") from None
    finally:
        with _readers_lock:
            _readers.remove(reader)
            if not _readers:
                del os.environ[_ANY_ZONE]


def with_offsets_as_utc(table: pl.LazyFrame) -> pl.LazyFrame:
    """Moves times whose zone is an offset, such as +05:30, to UTC, which polars can work with."""
    return table.with_columns(
        pl.nth(j).cast(pl.Int64).cast(pl.Datetime(kind.time_unit, "UTC"))
        for j, kind in enumerate(table.collect_schema().dtypes())
        if isinstance(kind, pl.Datetime) and (kind.time_zone or "").startswith(("+", "-"))
    )
