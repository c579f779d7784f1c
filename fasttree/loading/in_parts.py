"""Opens a file that is too large to hold in memory, as parts for a scan or a fit."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from fasttree.atomic import scratch_prefix
from fasttree.data.cleaning import Cleaning
from fasttree.data.target import MOST_CLASSES
from fasttree.errors import InputError, needing_extra
from fasttree.io.batches import Batches, collected
from fasttree.io.grid import Grid, nameless
from fasttree.io.large_cells import Cleaner, merged_tallies, tally
from fasttree.io.large_text import is_gzip, spool
from fasttree.io.options import ReadOptions
from fasttree.io.parquet import is_parquet
from fasttree.loading.task import is_measured
from fasttree.loading.whole import choose_columns, is_known, no_rows, report_unlabelled
from fasttree.partitioned.parts import Parts, Stream
from fasttree.progress import begin
from fasttree.threads import thread_count
from fasttree.tuning import TUNING

_MOST_TEXT_BYTES = 2 * 10**9  # A larger text file is read in parts.
_GZIP_RATIO = 4  # Gzip is assumed to shrink text by this factor.
_READ_WHOLE = (".xlsx", ".arff")


@dataclass(frozen=True)
class LargeTraining:
    parts_of: Callable[[list[str]], Parts]  # It reads these columns, the target and the weight.
    used: list[str]
    suspects: list[str]  # These used columns may be identifiers, judging by the first batch.
    target: str
    categorical: list[str]
    weight: str | None
    cleaning: Cleaning
    has_fractions: bool  # This and the next describe the target.
    has_many_numbers: bool


def is_large(file: str, stream: bool | None) -> bool:
    path = Path(file)
    if path.is_dir() or stream is not None:
        return path.is_dir() or bool(stream)
    if not path.is_file() or path.suffix.lower() in _READ_WHOLE:
        return False
    if not is_parquet(path):
        return path.stat().st_size * (_GZIP_RATIO if is_gzip(path) else 1) > _MOST_TEXT_BYTES
    table = Batches.of(path)
    return table.n_rows * len(table.schema) > TUNING.whole_file_cells


@contextmanager
def open_large(
    file: str,
    target: str | None,
    keep: tuple[str, ...],
    weight: str | None,
    scheduler: str | None,
    as_classes: bool,
    **reading: Any,
) -> Iterator[LargeTraining]:
    options, path = ReadOptions(**reading), Path(file)
    if not (path.is_dir() or path.is_file()) or path.suffix.lower() in _READ_WHOLE:
        raise InputError(
            "Only Parquet, CSV and TSV files can be read in parts, and not from a pipe."
        )
    has_types, delimiter = path.is_dir() or is_parquet(path), ""
    if not has_types and scheduler not in (None, "local"):
        raise InputError(
            "Workers read only Parquet, from a path that they all see. Convert the file."
        )
    with ExitStack() as stack:
        if scheduler not in (None, "local"):
            with needing_extra("dask", "--scheduler"):
                from distributed import Client
            try:
                stack.enter_context(Client(scheduler))
            except ValueError as error:
                raise InputError(
                    f"--scheduler must be local, or such as tcp://host:8786: {error}."
                ) from None
        if has_types:
            table = Batches.of(path)
        else:
            folder = stack.enter_context(TemporaryDirectory(prefix=scratch_prefix()))
            table, delimiter = spool(path, options, Path(folder), file)
        schema, first = table.schema, next(filter(len, table), None)
        if first is None:
            raise no_rows(file)
        target, used = choose_columns(schema.names(), file, target, keep, weight, options)
        options = replace(options, categorical=[*options.categorical, *[target] * as_classes])
        rest = [target, *([weight] if weight else [])]

        def parts_of(names: list[str]) -> Parts:
            return _parts(table.select(names), scheduler is not None)

        begin("Looking at the values")
        surveyed = [name for name in used + rest if schema[name] == pl.String or name == target]
        tallies = parts_of(surveyed).fold(tally, merged_tallies)
        assert tallies is not None
        first = pl.DataFrame([first[name] for name in used + rest])
        grid = Grid(file, pl.DataFrame(), lambda row: "some row", has_types, delimiter)
        cleaner = Cleaner.of(grid, tallies, options)
        first = cleaner(first)
        counted, is_sample = tallies[target]
        values = nameless(cleaner(counted["text"].alias(target).to_frame()).to_series())
        if not is_sample:
            report_unlabelled(table.n_rows, counted["count"].filter(is_known(values)).sum(), target)
        values = values.filter(is_known(values))
        is_number = values.dtype.is_numeric()
        has_fractions = is_measured(values)
        is_forced = target in options.categorical
        labelled = partial(_labelled, cleaner, target, has_fractions and is_forced)
        styles = {name: cleaner.cleaning.styles.get(name, "") for name in (*used, target)}
        yield LargeTraining(
            lambda names: parts_of(names + rest).then(labelled),
            used,
            [name for name in used if _may_identify(first[name], first[target])],
            target,
            [name for name in options.categorical if name in used],
            weight,
            replace(cleaner.cleaning, styles=styles),
            has_fractions and not is_forced,
            is_number and not is_forced and (is_sample or values.n_unique() > MOST_CLASSES),
        )


def _may_identify(column: pl.Series, target: pl.Series) -> bool:
    """Numbers that repeat within a class, or that have fractions, are no identifier."""
    if not column.dtype.is_numeric():
        return column.dtype in (pl.String, pl.Categorical, pl.Enum)
    pairs = pl.DataFrame({"value": column, "target": target}).drop_nulls().drop_nans("value")
    return not (is_measured(pairs["value"]) or pairs.is_duplicated().any())


def _labelled(cleaner: Cleaner, target: str, as_text: bool, batch: pl.DataFrame) -> pl.DataFrame:
    batch = cleaner(batch)
    if not (known := is_known(nameless(batch[target]))).all():
        batch = batch.filter(known)
    return batch.with_columns(batch[target].cast(pl.String)) if as_text else batch


def _parts(table: Batches, on_dask: bool) -> Parts:
    if not on_dask:
        return Stream(table.__iter__, thread_count(-1))
    from fasttree.partitioned.on_dask import DaskParts

    return DaskParts.of(
        lambda read: read(), [partial(collected, query) for query in table.slices()]
    )
