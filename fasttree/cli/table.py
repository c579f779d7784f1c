"""From a file and its options to the table that a command works on."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from fasttree.cli.working import notify
from fasttree.data.schema import Feature
from fasttree.data.tables import unknown_column
from fasttree.errors import InputError
from fasttree.files.cells.columns import typed
from fasttree.files.grid import Grid, nameless
from fasttree.files.options import ReadOptions
from fasttree.files.reading import clean, read_grid
from fasttree.files.row_numbers import numbers_the_rows
from fasttree.kernels.jit import Array
from fasttree.tree.tree import Tree


@dataclass(frozen=True)
class Training:
    table: pl.DataFrame
    target: str
    categorical: list[str]
    weights: Array | None
    reading: dict[str, list[str]]  # what later files should be read by


def name_in(names: Sequence[str], wanted: str) -> str:
    """The name itself, or else the only one that differs from it just in letter case."""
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
) -> tuple[str, list[str]]:
    """The target, and the columns that may explain it."""
    target = target and name_in(names, target)
    _require(
        names,
        target=[target],
        keep=keep,
        weight=[weight],
        drop=[*options.drop],
        categorical=[*options.categorical],
    )
    if weight in options.drop:
        raise InputError(f"{weight!r} is the weight, so it cannot also be dropped.")
    if target in (*options.drop, weight) and target is not None:
        raise InputError(
            f"{target!r} is the target, so it cannot also be dropped or be the weight."
        )
    used = [name for name in names if name not in (weight, *options.drop)]
    if len(used) < 2:
        raise InputError(
            f"{file} needs a target and one more column, but has only {used}. "
            "If its cells were not told apart, name the --delimiter."
        )
    target = target or used[-1]
    used.remove(target)
    return target, used


def without_row_numbers(
    used: list[str], first: str, tables: Sequence[pl.DataFrame], asked_for: Collection[str]
) -> list[str]:
    used = list(used)
    for name in list(used):
        counts = any(numbers_the_rows(rows[name], name == first) for rows in tables)
        if counts and name not in asked_for and len(used) > 1:
            used.remove(name)
            notify(f"Column {name!r} only numbers the rows, so it is set aside. --keep uses it.")
    return used


def read_training(
    file: str,
    target: str | None,
    keep: tuple[str, ...],
    weight: str | None,
    as_classes: bool = False,
    **reading: Any,
) -> Training:
    options = ReadOptions(**reading)
    grid = read_grid(file, options)
    names = grid.cells.columns
    target, used = choose_columns(names, grid.name, target, keep, weight, options)
    if as_classes:
        options = replace(options, categorical=[*options.categorical, target])
    table, habits = clean(grid, options)
    kept = {"habits": sorted(habits), "missing_value": list(options.missing_value)}
    whole, (table, weights) = table, labelled_rows(table, target, weight, grid)
    used = without_row_numbers(used, names[0], [whole, table], [*keep, *options.categorical])
    columns = [table[name] for name in used]
    return Training(
        pl.DataFrame([*columns, table[target]]),
        target,
        [name for name in options.categorical if name in table and name != weight],
        weights,
        kept,
    )


def is_known(values: pl.Series) -> pl.Series:
    return (values.fill_nan(None) if values.dtype.is_float() else values).is_not_null()


def labelled_rows(
    table: pl.DataFrame, target: str, weight: str | None, grid: Grid
) -> tuple[pl.DataFrame, Array | None]:
    """The rows that have a target, and their weights."""
    if table.is_empty():
        raise InputError(f"{grid.name} has 0 rows below its header. It needs at least one.")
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
        if len(
            bad := np.flatnonzero(labelled.to_numpy() & ~(np.isfinite(weights) & (weights >= 0)))
        ):
            raise InputError(
                f"The weight {weight!r} in {grid.locate(int(bad[0]))} "
                "is not a number from 0. Mend it."
            )
        weights = weights[labelled.to_numpy()]
    if labelled.all():
        return table, weights
    notify(f"Left out {len(table) - labelled.sum()} of {len(table)} rows that have no {target!r}.")
    return table.filter(labelled), weights


def read_for(
    tree: Tree,
    grid: Grid,
    options: ReadOptions,
    further: Sequence[Feature] = (),
    every: bool = False,
) -> tuple[Any, pl.DataFrame]:
    """The columns that a tree tests, or `every` one, typed as in its fit; and `further` ones."""
    names = grid.cells.columns
    tested = range(len(tree.features)) if every else tree.tested_columns
    if tree.has_names:
        sources = [
            name_in(names, feature.name) if j in tested else ""
            for j, feature in enumerate(tree.features)
        ]
    else:  # fitted on an array, so by position
        sources = [name for name in names if name not in (feature.name for feature in further)]
        if len(sources) != len(tree.features):
            raise InputError(
                f"The tree was fitted on {len(tree.features)} columns "
                f"without names, but {grid.name} "
                f"has {len(sources)}. Give it just those, in their order."
            )
    expected = {sources[j]: tree.features[j] for j in tested} | {
        feature.name: feature for feature in further
    }
    for name in expected:
        if name not in names:
            raise unknown_column(name, f"in {grid.name}, and it is needed", names)
    cells = pl.DataFrame([grid.cells[name] for name in expected])
    options = replace(
        options, missing_value=[*options.missing_value, *tree.reading.get("missing_value", ())]
    )
    table, _ = typed(
        replace(grid, cells=cells, habits=frozenset(tree.reading.get("habits", ()))),
        options,
        expected,
    )
    untested = np.broadcast_to(np.nan, len(grid.cells))
    X = {
        feature.name: table[sources[j]] if j in tested else untested
        for j, feature in enumerate(tree.features)
    }
    return X, table


def report_unseen(tree: Tree, X: Any) -> None:
    n_rows, columns = tree.unseen(X)
    if n_rows:
        shown = ", ".join(map(repr, columns))
        notify(
            f"{n_rows} of {len(next(iter(X.values())))} rows had values "
            f"that the tree never saw, in {shown}."
        )
