"""Reads Parquet, or any lazy polars table, a batch at a time."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain, filterfalse, pairwise
from pathlib import Path
from typing import Any

import polars as pl

from fasttree.errors import InputError
from fasttree.io.folders import folder_columns, parquet_files
from fasttree.io.parquet import STORED_INDEX, is_parquet, reading_with_polars, with_offsets_as_utc
from fasttree.progress import counted
from fasttree.tuning import TUNING


@dataclass(frozen=True)
class Batches:
    """Holds a table as pieces to be read in turn. A file's piece can be read from any row."""

    pieces: list[pl.LazyFrame]
    are_files: bool = True

    @staticmethod
    def of(source: pl.LazyFrame | str | os.PathLike[str]) -> "Batches":
        if isinstance(source, pl.LazyFrame):
            return Batches([source], are_files=False)
        folder = Path(source).expanduser().resolve(strict=True)
        files = parquet_files(folder)
        for file in files:
            if not is_parquet(file):
                raise InputError(
                    f"{file} is not Parquet. Read the file first, or pass a LazyFrame."
                )
        with reading_with_polars():
            pieces = [
                with_offsets_as_utc(pl.scan_parquet(file, glob=False, hive_partitioning=False))
                for file in files
            ]
            return Batches(_alike(_with_folders(pieces, folder_columns(files, folder)), files))

    @property
    def schema(self) -> pl.Schema:
        with reading_with_polars():
            return self.pieces[0].collect_schema()

    @property
    def n_rows(self) -> int:
        return sum(map(_length, self.pieces))

    def select(self, names: list[str]) -> "Batches":
        columns = pl.selectors.by_name(names)
        return replace(self, pieces=[piece.select(columns) for piece in self.pieces])

    def with_text_coded(self) -> "Batches":
        """Reads text as categories, which spares spelling out the codes that Parquet stores."""
        pools: dict[Any, Any] = {
            name: pl.Categorical(pl.Categories.random())
            for name, kind in self.schema.items()
            if kind == pl.String and self.are_files and not name.startswith(("^", "*"))
        }
        return replace(self, pieces=[piece.cast(pools) for piece in self.pieces])

    def slices(self) -> list[pl.LazyFrame]:
        """Divides the table into batches, each as long as the first row group if that is large."""
        n = self._batch_rows()
        first = collected(self.pieces[0].select(pl.nth(0)).head(n)).to_series().chunk_lengths()
        # A batch that matches a row group need not be joined from two.
        n = first[0] if first[1:] and 4 * first[0] > n else n
        return [
            piece.slice(start, n) for piece in self.pieces for start in range(0, _length(piece), n)
        ]

    def __iter__(self) -> Iterator[pl.DataFrame]:
        # The batches of polars run far ahead of a slower consumer. These run ahead by one.
        if self.are_files:
            with ThreadPoolExecutor(1) as reader:
                slices = self.slices()
                reads = (reader.submit(collected, batch) for batch in slices)
                for read, _ in counted(pairwise(chain(reads, [None])), len(slices)):
                    yield read.result()  # type: ignore[union-attr]
            return
        with reading_with_polars():
            yield from self.pieces[0].collect_batches(chunk_size=self._batch_rows() // 4 + 1)

    def _batch_rows(self) -> int:
        return max(TUNING.part_cells // max(len(self.schema), 16), 1)


def _with_folders(pieces: list[pl.LazyFrame], named: pl.DataFrame) -> list[pl.LazyFrame]:
    """Adds the columns that folder names give, unless stored. `named` has a row per piece."""
    stored = pieces[0].collect_schema()
    added = [column for column in named if column.name not in stored]
    return [
        piece.with_columns(pl.lit(column[i], column.dtype).alias(column.name) for column in added)
        for i, piece in enumerate(pieces)
    ]


def _alike(pieces: list[pl.LazyFrame], files: list[Path]) -> list[pl.LazyFrame]:
    """Gives all pieces the same columns, each in a type that holds its values in every file."""
    schemas = [piece.collect_schema() for piece in pieces]
    names = [name for name in schemas[0] if not STORED_INDEX.fullmatch(name)]
    for file, schema in zip(files, schemas, strict=True):
        for name in sorted(set(names) ^ set(filterfalse(STORED_INDEX.fullmatch, schema))):
            raise InputError(
                f"Only one of {files[0]} and {file} has the column {name!r}. Give all the same."
            )
    columns = pl.selectors.by_name(names)
    empties = [pl.LazyFrame(schema=schema).select(columns) for schema in schemas]
    joint = pl.concat(empties, how="vertical_relaxed").collect_schema()
    alike = []
    for piece, schema in zip(pieces, schemas, strict=True):
        # pandas stores a text column that is all missing as NaN.
        casts = [
            (pl.col(name).fill_nan(None) if schema[name].is_float() else pl.col(name)).cast(kind)
            for name, kind in joint.items()
            if schema[name] != kind
        ]
        alike.append(piece.with_columns(casts).select(columns))
    return alike


def collected(table: pl.LazyFrame) -> pl.DataFrame:
    with reading_with_polars():
        return table.collect()


def _length(table: pl.LazyFrame) -> int:
    return collected(table.select(pl.len())).item()
