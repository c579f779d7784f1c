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


@click.command()
@model_argument
@file_argument
@output_option("Write a .csv, .tsv or .parquet file. [default: CSV on standard output]")
@click.option(
    "--probabilities", "--proba", is_flag=True, help="Add a column for each class's probability."
)
@click.option(
    "--node", is_flag=True, help="Add the number of each row's leaf, as pictures show it."
)
@file_options
def predict(
    model: Path, file: str, output: Path | None, probabilities: bool, node: bool, **reading: Any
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

    def work() -> int:
        from fasttree.io.formats import open_table
        from fasttree.io.options import ReadOptions
        from fasttree.loading.scoring import predict_file
        from fasttree.model import load

        tree, options = load(model), ReadOptions(**reading, every_row=True)
        if probabilities and tree.is_regression:
            raise InputError("A regression tree has no probabilities. Leave --probabilities out.")
        with open_table(file, options) as table:
            batches = predict_file(tree, table, options, probabilities, node)
            return write_table(batches, output) if output else write_csv(batches, sys.stdout.buffer)

    # A bar would get among the rows on a terminal. A name without an ending may be one.
    shows_progress = output.suffix != "" if output else not sys.stdout.isatty()
    n_rows = in_background(work, "Predicting", shows_progress)
    if output is not None:
        notify(f"Wrote {n_rows} rows to {output}.")
