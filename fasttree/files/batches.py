"""Reads Parquet, or any lazy polars table, a batch at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from fasttree.errors import InputError
from fasttree.tuning import TUNING


def parquet_files(source: str | os.PathLike[str]) -> list[Path]:
    """The file, or those below the folder. Names that start with . or _ are writers' notes."""
    path = Path(source).expanduser().resolve(strict=True)
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file() and not any(part[0] in "._" for part in file.relative_to(path).parts)
    ]
    if not files:
        raise InputError(f"The folder {source} has no Parquet files.")
    return files


def is_parquet(path: Path) -> bool:
    with open(path, "rb") as file:
        start = file.read(1024)
    return start[:4] == b"PAR1" and b"\0" in start


def lazy_table(source: pl.LazyFrame | str | os.PathLike[str]) -> pl.LazyFrame:
    if isinstance(source, pl.LazyFrame):
        return source
    files = parquet_files(source)
    for file in files:
        if not is_parquet(file):
            raise InputError(
                f"{file} is not Parquet. Read the file first, with read_table, or pass a LazyFrame."
            )
    return pl.scan_parquet(files, glob=False, hive_partitioning=Path(source).expanduser().is_dir())


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise InputError(f"The table cannot be read: {str(error).splitlines()[0]}") from None


def batch_rows(table: pl.LazyFrame) -> int:
    with explained():
        return max(TUNING.part_cells // max(table.collect_schema().len(), 16) // 4, 1)


def batches_of(table: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    with explained():
        yield from table.collect_batches(chunk_size=batch_rows(table))
