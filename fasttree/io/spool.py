"""Keeps the batches of a table, in memory or in temporary files. Their types may differ."""

from collections.abc import Callable, Mapping
from pathlib import Path
from uuid import uuid4

import polars as pl

from fasttree.io.batches import Batches
from fasttree.tuning import TUNING

# Each type holds the earlier ones of its kind. A batch without values in a column has the first.
_BY_WIDTH = [
    *(pl.Int64(), pl.Int128(), pl.Float64(), pl.Date()),
    *(pl.Datetime(unit, zone) for zone in (None, "UTC") for unit in ("us", "ns")),
    *(pl.Time(), pl.String()),
]


def widened(batch: pl.DataFrame, dtypes: Mapping[str, pl.DataType]) -> pl.DataFrame:
    if batch.dtypes == [dtypes[name] for name in batch.columns]:
        return batch
    return pl.DataFrame([column.cast(dtypes[column.name]) for column in batch])


class Spool:
    """With a `folder`, it writes the batches there, several to a file."""

    def __init__(self, folder: Callable[[], Path] | None) -> None:
        self._folder, self.is_on_disk = folder, folder is not None
        self._held: list[pl.DataFrame] = []
        self._files: list[Path] = []
        self.dtypes: dict[str, pl.DataType] = {}  # Each column has its widest type so far.

    def add(self, batch: pl.DataFrame) -> None:
        if self.is_on_disk and 4 * sum(map(len, self._held)) * batch.width > TUNING.part_cells:
            self._write()
        self._held.append(batch)
        for name, dtype in zip(batch.columns, batch.dtypes, strict=True):
            if (widest := self.dtypes.setdefault(name, dtype)) != dtype:
                self.dtypes[name] = max(widest, dtype, key=_BY_WIDTH.index)

    def joined(self) -> pl.DataFrame:
        """Joins the batches that are in memory."""
        return pl.concat([widened(batch, self.dtypes) for batch in self._held], rechunk=False)

    def _write(self) -> None:
        assert self._folder is not None
        self._files.append(self._folder() / f"{uuid4().hex}.parquet")
        self.joined().write_parquet(self._files[-1], compression="lz4", statistics=False)
        self._held = []

    def batches(self) -> Batches | list[pl.DataFrame]:
        """Returns those added, of which there must be one. They still need to be widened."""
        if not self.is_on_disk:
            return self._held
        self._write()
        return Batches([pl.scan_parquet(file, glob=False) for file in self._files])
