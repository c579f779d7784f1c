"""Opens the file of a scan or a fit: in memory, or in parts if it is large."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from fasttree.atomic import scratch_folder
from fasttree.errors import InputError
from fasttree.io.batches import Batches
from fasttree.io.formats import open_table
from fasttree.io.loader import load
from fasttree.io.options import ReadOptions
from fasttree.loading.columns import all_labelled_rows, choose_columns
from fasttree.loading.in_parts import LargeTraining, connected, large_training, parts_of
from fasttree.loading.task import Training


@contextmanager
def open_training(
    file: str,
    target: str | None,
    keep: tuple[str, ...],
    weight: str | None,
    as_classes: bool,
    groups: str | None = None,
    stream: bool | None = False,
    scheduler: str | None = None,
    **reading: Any,
) -> Iterator[Training | LargeTraining]:
    """The file comes in parts with a `scheduler` or `stream`. If that is None, its size decides."""
    options, on_dask = ReadOptions(**reading), scheduler is not None
    with open_table(file, options, is_whole=not (stream or on_dask)) as table:
        target, used = choose_columns(table, target, keep, weight, options, groups)
        names = [*used, target, *filter(None, [weight, groups])]
        classes = [*[target] * as_classes, *filter(None, [groups])]
        categorical = [name for name in (*options.categorical, *classes) if name in (*used, target)]
        if not (on_dask or (table.is_large if stream is None else stream)):
            loaded = load(table, names, options, classes)
            rows, weights = all_labelled_rows(loaded.whole(), target, weight, table)
            yield Training(
                pl.DataFrame([rows[name] for name in (*used, target)]),
                target,
                categorical,
                weights,
                None if groups is None else rows[groups],
                loaded.cleaning.of_columns([*used, target]),
            )
            return
        if scheduler not in (None, "local") and (not table.stored or options.numeric):
            raise InputError(
                "Workers read only Parquet, with its own types, from a path that they all see. "
                "Convert the file."
            )

        def fold(batches: Batches, step: Any, merge: Any) -> Any:
            return parts_of(batches, on_dask).fold(step, merge)

        with connected(scheduler), scratch_folder() as folder:
            loaded = load(table, names, options, classes, folder, fold)
            yield large_training(loaded, table.name, used, target, weight, categorical, on_dask)
