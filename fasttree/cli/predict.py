"""Implements `fasttree predict`, which adds a saved model's predictions to a file's rows."""

import sys
from pathlib import Path
from typing import Any

import click

from fasttree.cli.options import (
    check_output,
    file_argument,
    file_options,
    model_argument,
    output_option,
)
from fasttree.cli.working import in_background, notify
from fasttree.errors import InputError
from fasttree.progress import begin


@click.command()
@model_argument
@file_argument
@output_option("Write a .csv, .tsv or .parquet file. [default: CSV on standard output]")
@click.option(
    "--probabilities", "--proba", is_flag=True, help="Add a column for each class's probability."
)
@file_options
def predict(
    model: Path, file: str, output: Path | None, probabilities: bool, **reading: Any
) -> None:
    """Add a saved model's prediction to each row of a file.

    \b
    Examples:
      fasttree predict model.json new.csv -o predicted.csv
      fasttree predict model.json new.xlsx --probabilities
    """
    from fasttree.io.writing import check_format, write_csv, write_table

    check_output(output, file, model)
    if output is not None:
        check_format(output)
    table = in_background(lambda: _predicted(model, file, probabilities, reading))
    if output is None:
        in_background(lambda: write_csv(table, sys.stdout.buffer), shows_progress=False)
    else:
        in_background(lambda: write_table(table, output), "Writing", output.suffix != "")
        notify(f"Wrote {len(table)} rows to {output}.")


def _predicted(model: Path, file: str, probabilities: bool, reading: dict[str, Any]) -> Any:
    import polars as pl

    from fasttree.display.values import of_one_type, python_values
    from fasttree.io.options import ReadOptions
    from fasttree.io.reading import read_grid
    from fasttree.loading.scoring import read_for, report_unseen
    from fasttree.model import load

    tree, options = load(model), ReadOptions(**reading, every_row=True)
    if probabilities and tree.is_regression:
        raise InputError("A regression tree has no probabilities. Leave --probabilities out.")
    grid = read_grid(file, options, verbatim=True)
    X = read_for(tree, grid, options)
    begin("Predicting")
    report_unseen(tree, X)
    answers, labels = tree.answers(X), of_one_type(python_values(tree.classes))
    predictions = pl.Series(answers) if tree.is_regression else pl.Series(labels).gather(answers)
    added = {"prediction": predictions}
    if probabilities:
        for label, shares in zip(labels, tree.predict_proba(X).T, strict=True):
            added[f"probability_{label}"] = pl.Series(shares)
    table = grid.cells
    for name, column in added.items():
        while name in table.columns:  # No column of the file is overwritten.
            name += "_"
        table = table.hstack([column.alias(name)])
    return table
