"""Implements `fasttree evaluate`, which scores a saved model on a file."""

from pathlib import Path
from typing import Any

import click

from fasttree.cli.options import (
    file_argument,
    file_options,
    json_option,
    model_argument,
    positive_option,
    weight_option,
)
from fasttree.cli.working import in_background


@click.command()
@model_argument
@file_argument
@click.option("--target", metavar="COLUMN", help="The true values. [default: the model's target]")
@weight_option
@positive_option
@json_option
@file_options
def evaluate(
    model: Path,
    file: str,
    target: str | None,
    weight: str | None,
    positive: str | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Score a saved model on a file that has the true values.

    \b
    Examples:
      fasttree evaluate model.json held_out.csv
      fasttree evaluate model.json held_out.csv --target outcome --json
    """

    def work() -> str:
        from fasttree.display.json_text import to_json
        from fasttree.display.scores import describe
        from fasttree.io.formats import open_table
        from fasttree.io.options import ReadOptions
        from fasttree.loading.scoring import judge_file
        from fasttree.model import load

        tree, options = load(model), ReadOptions(**reading)
        with open_table(file, options) as table:
            result = judge_file(tree, table, options, target or tree.target, weight, positive)
        return to_json(result) if as_json else describe(result)

    click.echo(in_background(work, "Scoring"))
