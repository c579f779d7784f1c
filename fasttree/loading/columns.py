"""Gives a file's columns their roles, and picks the rows that have a target."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import polars as pl

from fasttree.arrays import Floats
from fasttree.errors import InputError
from fasttree.io.grid import TableFile, nameless
from fasttree.io.options import ReadOptions, notice
from fasttree.io.reading import require_columns


def name_in(names: Sequence[str], wanted: str) -> str:
    """Returns the only name that equals `wanted` but for letter case, or else `wanted`."""
    alike = [name for name in names if name.casefold() == wanted.casefold()]
    return alike[0] if len(alike) == 1 else wanted


def choose_columns(
    file: TableFile,
    target: str | None,
    keep: tuple[str, ...],
    weight: str | None,
    options: ReadOptions,
    groups: str | None = None,
) -> tuple[str, list[str]]:
    """Returns the target, and the columns that may explain it."""
    names = file.names
    target = target and name_in(names, target)
    require_columns(names, options, target=[target], keep=keep, weight=[weight], groups=[groups])
    roles = {"target": target, "weight": weight, "groups": groups}
    for role, name in roles.items():
        if name is not None and [*roles.values(), *set(options.drop)].count(name) > 1:
            raise InputError(
                f"{name!r} is the {role}, so it cannot be dropped or have another use."
            )
    used = [name for name in names if name not in (weight, groups, *options.drop)]
    if len(used) < 2:
        raise InputError(
            f"{file.name} needs a target and one more column, but has only {used}. "
            "If its cells were not told apart, name the --delimiter."
        )
    target = target or used[-1]
    used.remove(target)
    return target, used


def set_aside(identifiers: Mapping[str, bool], n_columns: int) -> list[str]:
    """Announces and returns the identifiers to do without. One column always stays.

    `identifiers` says of each whether it is numeric.
    """
    names = list(identifiers)[: n_columns - 1]
    for name in names:
        verb = "numbers" if identifiers[name] else "names"
        notice(f"Column {name!r} only {verb} the rows, so it is set aside. --keep uses it.")
    return names


def is_known(values: pl.Series) -> pl.Series:
    values = nameless(values)
    return (values.fill_nan(None) if values.dtype.is_float() else values).is_not_null()


def report_unlabelled(n_rows: int, n_labelled: int, target: str, file: str) -> None:
    if n_rows == 0:
        raise InputError(f"{file} has 0 rows below its header. It needs at least one.")
    if n_labelled == 0:
        raise InputError(f"No row has a value for {target!r}. Name another column with --target.")
    if n_labelled < n_rows:
        notice(f"Left out {n_rows - n_labelled} of {n_rows} rows that have no {target!r}.")


def labelled_rows(
    table: pl.DataFrame, target: str, weight: str | None, locate: Callable[[int], str]
) -> tuple[pl.DataFrame, Floats | None]:
    """Returns the rows that have a target, and their weights. `locate` says where a row is."""
    labelled, weights = is_known(table[target]), None
    if weight is not None and labelled.any():
        if not table[weight].dtype.is_numeric():
            raise InputError(
                f"The weight {weight!r} holds {table[weight].dtype}. Name a column of numbers."
            )
        weights = table[weight].cast(pl.Float64, strict=False).to_numpy()
        bad = np.flatnonzero(labelled.to_numpy() & ~(np.isfinite(weights) & (weights >= 0)))
        if len(bad):
            place = locate(int(bad[0]))
            raise InputError(f"The weight {weight!r} in {place} is not a number from 0. Mend it.")
        weights = weights[labelled.to_numpy()]
    return table if labelled.all() else table.filter(labelled), weights


def all_labelled_rows(
    table: pl.DataFrame, target: str, weight: str | None, file: TableFile
) -> tuple[pl.DataFrame, Floats | None]:
    """Works as `labelled_rows` does on a whole file, and reports the rows that it leaves out."""
    labelled, weights = labelled_rows(table, target, weight, file.locate)
    report_unlabelled(len(table), len(labelled), target, file.name)
    return labelled, weights
