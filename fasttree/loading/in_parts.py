"""Hands a file that is too large to hold in memory to a scan or a fit, as parts."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import polars as pl

from fasttree.data.cleaning import Cleaning
from fasttree.data.target import MOST_CLASSES
from fasttree.errors import InputError, needing_extra
from fasttree.io.batches import Batches, collected
from fasttree.io.grid import nameless
from fasttree.io.loader import Finish, Loaded
from fasttree.loading.columns import is_known, report_unlabelled
from fasttree.loading.task import is_measured
from fasttree.partitioned.parts import Parts, Stream
from fasttree.threads import thread_count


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


class _Target(NamedTuple):
    """What some rows show of the target."""

    n_rows: int
    n_known: int
    has_fractions: bool
    values: pl.Series  # They differ, and are listed until they are too many for classes.

    @staticmethod
    def of(finish: Finish, batch: pl.DataFrame) -> "_Target":
        values = nameless(finish(batch).to_series())
        values = values.filter(is_known(values))
        few = values.unique().head(MOST_CLASSES + 1)
        return _Target(len(batch), len(values), is_measured(values), few)

    def merged(self, other: "_Target") -> "_Target":
        values = pl.concat([self.values, other.values]).unique().head(MOST_CLASSES + 1)
        counts = self.n_rows + other.n_rows, self.n_known + other.n_known
        return _Target(*counts, self.has_fractions or other.has_fractions, values)


@contextmanager
def connected(scheduler: str | None) -> Iterator[None]:
    """Sends the work to the cluster at this address, if it is one."""
    if scheduler in (None, "local"):
        yield
        return
    with needing_extra("dask", "--scheduler"):
        from distributed import Client
    try:
        client = Client(scheduler)
    except ValueError as error:
        raise InputError(
            f"--scheduler must be local, or such as tcp://host:8786: {error}."
        ) from None
    with client:
        yield


def large_training(
    loaded: Loaded,
    file: str,
    used: list[str],
    target: str,
    weight: str | None,
    categorical: list[str],
    on_dask: bool,
) -> LargeTraining:
    table, finish, is_forced = loaded.batches, loaded.finish, target in categorical
    assert isinstance(table, Batches)
    seen = parts_of(table.select([target]), on_dask).fold(
        partial(_Target.of, finish), _Target.merged
    )
    n_rows, n_known = (seen.n_rows, seen.n_known) if seen else (0, 0)
    report_unlabelled(n_rows, n_known, target, file)
    assert seen is not None
    first, rest = finish(next(filter(len, table))), [target, *filter(None, [weight])]
    labelled = partial(_labelled, finish, target, seen.has_fractions and is_forced)
    return LargeTraining(
        lambda names: parts_of(table.select(names + rest), on_dask).then(labelled),
        used,
        [name for name in used if _may_identify(first[name], first[target])],
        target,
        [name for name in categorical if name != target],
        weight,
        loaded.cleaning.of_columns([*used, target]),
        seen.has_fractions and not is_forced,
        seen.values.dtype.is_numeric() and len(seen.values) > MOST_CLASSES and not is_forced,
    )


def _may_identify(column: pl.Series, target: pl.Series) -> bool:
    """Numbers that repeat within a class, or that have fractions, are no identifier."""
    if not column.dtype.is_numeric():
        return column.dtype in (pl.String, pl.Categorical, pl.Enum)
    pairs = pl.DataFrame({"value": column, "target": target}).drop_nulls().drop_nans("value")
    return not (is_measured(pairs["value"]) or pairs.is_duplicated().any())


def _labelled(finish: Finish, target: str, as_text: bool, batch: pl.DataFrame) -> pl.DataFrame:
    batch = finish(batch)
    if not (known := is_known(batch[target])).all():
        batch = batch.filter(known)
    return batch.with_columns(batch[target].cast(pl.String)) if as_text else batch


def parts_of(table: Batches, on_dask: bool) -> Parts:
    if not on_dask:
        return Stream(table.__iter__, thread_count(-1))
    from fasttree.partitioned.on_dask import DaskParts

    return DaskParts.of(
        lambda read: read(), [partial(collected, query) for query in table.slices()]
    )
