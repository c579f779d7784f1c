"""Reads a whole file into memory, and gives its columns their roles in a scan or a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from fasttree.arrays import Floats
from fasttree.data.adapters.tables import unknown_column
from fasttree.data.cleaning import Cleaning
from fasttree.errors import InputError
from fasttree.io.grid import Grid, nameless
from fasttree.io.options import ReadOptions, notice
from fasttree.io.reading import clean, read_grid


@dataclass(frozen=True)
class Training:
    table: pl.DataFrame
    target: str
    categorical: list[str]
    weights: Floats | None
    groups: pl.Series | None
    cleaning: Cleaning


def name_in(names: Sequence[str], wanted: str) -> str:
    """Returns the only name that equals `wanted` but for letter case, or else `wanted`."""
    alike = [name for name in names if name.casefold() == wanted.casefold()]
    return alike[0] if len(alike) == 1 else wanted


def _require(names: Sequence[str], **given: Sequence[str | None]) -> None:
    for option, columns in given.items():
        for name in columns:
            if name is not None and name not in names:
                raise unknown_column(name, f"for --{option}", names)


def choose_columns(
    names: list[str],
    file: str,
    target: str | None,
    keep: tuple[str, ...],
    weight: str | None,
    options: ReadOptions,
    groups: str | None = None,
) -> tuple[str, list[str]]:
    """Returns the target, and the columns that may explain it."""
    target = target and name_in(names, target)
    _require(
        names,
        target=[target],
        keep=keep,
        weight=[weight],
        groups=[groups],
        drop=[*options.drop],
        categorical=[*options.categorical],
    )
    roles = {"target": target, "weight": weight, "groups": groups}
    for role, name in roles.items():
        if name is not None and [*roles.values(), *set(options.drop)].count(name) > 1:
            raise InputError(
                f"{name!r} is the {role}, so it cannot be dropped or have another use."
            )
    used = [name for name in names if name not in (weight, groups, *options.drop)]
    if len(used) < 2:
        raise InputError(
            f"{file} needs a target and one more column, but has only {used}. "
            "If its cells were not told apart, name the --delimiter."
        )
    target = target or used[-1]
    used.remove(target)
    return target, used


def read_training(
    file: str,
    target: str | None,
    keep: tuple[str, ...],
    weight: str | None,
    as_classes: bool = False,
    groups: str | None = None,
    **reading: Any,
) -> Training:
    options = ReadOptions(**reading)
    grid = read_grid(file, options)
    names = grid.cells.columns
    target, used = choose_columns(names, grid.name, target, keep, weight, options, groups)
    as_text = [*[target] * as_classes, *filter(None, [groups])]
    options = replace(options, categorical=[*options.categorical, *as_text])
    table, cleaning = clean(grid, options)
    table, weights = labelled_rows(table, target, weight, grid)
    return Training(
        pl.DataFrame([table[name] for name in (*used, target)]),
        target,
        [name for name in options.categorical if name in (*used, target)],
        weights,
        None if groups is None else table[groups],
        cleaning,
    )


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
    return (values.fill_nan(None) if values.dtype.is_float() else values).is_not_null()


def no_rows(file: str) -> InputError:
    return InputError(f"{file} has 0 rows below its header. It needs at least one.")


def report_unlabelled(n_rows: int, n_labelled: Any, target: str) -> None:
    if n_labelled < n_rows:
        notice(f"Left out {n_rows - n_labelled} of {n_rows} rows that have no {target!r}.")


def labelled_rows(
    table: pl.DataFrame, target: str, weight: str | None, grid: Grid
) -> tuple[pl.DataFrame, Floats | None]:
    """Returns the rows that have a target, and their weights."""
    if table.is_empty():
        raise no_rows(grid.name)
    labelled = is_known(nameless(table[target]))
    if not labelled.any():
        raise InputError(f"No row has a value for {target!r}. Name another column with --target.")
    weights = None
    if weight is not None:
        if not table[weight].dtype.is_numeric():
            raise InputError(
                f"The weight {weight!r} holds {table[weight].dtype}. Name a column of numbers."
            )
        weights = table[weight].cast(pl.Float64, strict=False).to_numpy()
        bad = np.flatnonzero(labelled.to_numpy() & ~(np.isfinite(weights) & (weights >= 0)))
        if len(bad):
            place = grid.locate(int(bad[0]))
            raise InputError(f"The weight {weight!r} in {place} is not a number from 0. Mend it.")
        weights = weights[labelled.to_numpy()]
    report_unlabelled(len(table), labelled.sum(), target)
    return table if labelled.all() else table.filter(labelled), weights
