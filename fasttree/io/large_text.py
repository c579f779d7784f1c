"""Copies a delimited file of any size to Parquet files of text cells, a piece at a time."""

import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from fasttree.errors import InputError
from fasttree.io.batches import Batches
from fasttree.io.delimited import read_pieces
from fasttree.io.options import ReadOptions
from fasttree.io.sources import EVIDENCE, encoding_of
from fasttree.tuning import TUNING

_LONGEST_QUOTE = 10_000  # A quote that stays open for more lines than this is likely a stray one.


def spool(path: Path, options: ReadOptions, folder: Path, name: str) -> tuple[Batches, str]:
    """Writes the file's cells to Parquet files in `folder`, and returns them and the delimiter."""
    files: list[Path] = []
    names: list[str] = []
    try:
        for grid in read_pieces(_pieces(path, options.encoding, name), None, options, True, name):
            names = names or grid.cells.columns
            if late := [title for title in grid.cells.columns if title not in names]:
                raise InputError(
                    f"In {name}, {late[0]} has values, but no name. Name it in the header."
                )
            files.append(folder / f"{len(files)}.parquet")
            blank = pl.repeat(None, len(grid.cells), dtype=pl.String, eager=True)
            columns = [grid.cells.get_column(title, default=blank.alias(title)) for title in names]
            pl.DataFrame(columns).write_parquet(files[-1], compression="lz4", statistics=False)
    except UnicodeError as error:
        raise InputError(
            f"{name} is not all in one encoding ({error}). Name the right --encoding."
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file ({error}). Fetch it again.") from None
    return Batches([pl.scan_parquet(file, glob=False) for file in files]), grid.delimiter


def is_gzip(path: Path) -> bool:
    with open(path, "rb") as file:
        return file.read(2) == b"\x1f\x8b"


def _pieces(path: Path, encoding: str | None, name: str) -> Iterator[bytes]:
    """Yields the file in pieces of UTF-8. Each ends with a line that no quote leaves open."""
    opener: Any = gzip.open if is_gzip(path) else open
    with opener(path, "rb") as file:
        head = file.read(EVIDENCE)
        file.seek(0)
        blocks = iter(lambda: file.read(1 << 20) + file.readline(EVIDENCE), b"")
        encoding = encoding_of(head, blocks, encoding, name)
        file.seek(0)
        is_old_mac = b"\r" in head and b"\n" not in head
        text = io.TextIOWrapper(file, encoding, newline=None if is_old_mac else "")
        while piece := text.read(TUNING.part_cells) + text.readline():
            lines, n_quotes = [piece], piece.count('"')
            while n_quotes % 2 and len(lines) < _LONGEST_QUOTE and (line := text.readline()):
                lines.append(line)
                n_quotes += line.count('"')
            yield "".join(lines).encode()
