"""Finds the Parquet files below a folder, and the columns that their folders' names stand for."""

import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from fasttree.errors import InputError

_NO_VALUE = ("__HIVE_DEFAULT_PARTITION__", "")
# These formats keep the files of deleted rows. Only their logs say which files are the table.
_LOGS = {
    "_delta_log": ("a Delta Lake table", "pl.scan_delta"),
    "metadata/*.metadata.json": ("an Iceberg table", "pl.scan_iceberg"),
    ".hoodie": ("a Hudi table", "Hudi's own reader"),
}


def parquet_files(path: Path) -> list[Path]:
    """Lists the files below a folder, or the path itself if it is a file."""
    if not path.is_dir():
        return [path]
    for above in path.parents:  # The path may be one partition of a table that has a log.
        if "=" in path.relative_to(above).parts[0]:
            _refuse_logged_table(above)
    files = sorted(_files_below(path))
    if not files:
        raise InputError(f"The folder {path} has no Parquet files.")
    return files


def _files_below(folder: Path) -> Iterator[Path]:
    """Yields the data files, following links. A folder that is reached twice is an error."""
    visited: dict[str, str] = {}

    def fail(error: OSError) -> None:
        raise error

    for place, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        if (first := visited.setdefault(os.path.realpath(place), place)) != place:
            raise InputError(f"{first} and {place} are the same folder. Remove the link.")
        _refuse_logged_table(Path(place))
        # Writers keep their notes under names that start with . or _, but _day=1 is a partition.
        folders[:] = [name for name in folders if name[0] not in "._" or "=" in name]
        yield from (Path(place, name) for name in names if name[0] not in "._")


def _refuse_logged_table(folder: Path) -> None:
    for pattern, (kind, reader) in _LOGS.items():
        if any(folder.glob(pattern)):
            raise InputError(
                f"{folder} is {kind}, whose files also hold rows that were deleted. "
                f"Open it with {reader}, and pass the result to fasttree in Python."
            )


def folder_columns(files: list[Path], folder: Path) -> pl.DataFrame:
    """Returns a row per file, with a column for each key in folder names such as year=2024."""
    pairs = [
        dict(map(_key_and_value, (part for part in parts if "=" in part)))
        for parts in (file.relative_to(folder).parts[:-1] for file in files)
    ]
    keys = dict.fromkeys(key for named in pairs for key in named)
    return pl.DataFrame({key: _typed([named.get(key) for named in pairs]) for key in keys})


def _key_and_value(name: str) -> tuple[str, str | None]:
    key, _, value = name.partition("=")
    return unquote(key), None if value in _NO_VALUE else unquote(value)


def _typed(values: list[str | None]) -> pl.Series:
    """Converts to the first type that holds every value and merges none: 1.1 and 1.10 stay text."""
    texts = pl.Series(values, dtype=pl.String)
    if texts.str.contains(r"^0\d\d+$").any():  # 01000 is a code, but month=01 is a number.
        return texts
    iso = texts.str.replace(" ", "T")
    readings = (
        texts.cast(pl.Int64, strict=False),
        texts.cast(pl.Float64, strict=False).fill_nan(None),
        texts.replace_strict({"true": True, "false": False}, default=None),
        texts.str.to_date("%Y-%m-%d", strict=False),
        iso.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", strict=False),
    )
    for typed in readings:
        if (typed.count(), typed.n_unique()) == (texts.count(), texts.n_unique()):
            return typed
    return texts
