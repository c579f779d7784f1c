"""`fasttree scan`."""

from typing import Any

import click

from fasttree.cli.options import (
    column_options,
    file_argument,
    file_options,
    json_option,
    task_option,
)
from fasttree.cli.working import in_background
from fasttree.progress import begin


@click.command()
@file_argument
@column_options
@click.option(
    "--criterion",
    type=click.Choice(["entropy", "gini"]),
    help="For classes: it ranks the columns and picks each numeric cut. [default: entropy]",
)
@click.option(
    "--missing",
    type=click.Choice(["category", "scale"]),
    default="category",
    show_default=True,
    help="Gaps are a value of their own, or scale the gain down as in the textbook.",
)
@task_option
@click.option("--wide", is_flag=True, help="Print every field, and no bars.")
@json_option
@file_options
def scan(
    as_json: bool, wide: bool, task: str | None, criterion: str | None, missing: str, **reading: Any
) -> None:
    """Rank a file's columns by what they say about the target.

    \b
    Examples:
      fasttree scan melons.csv
      fasttree scan loans.xlsx --target defaulted --drop name --json
    """

    def work() -> str:
        from fasttree.api import scan
        from fasttree.cli.table import read_training
        from fasttree.cli.task import as_dataset, suggests_regression
        from fasttree.export.json_text import to_json

        training = read_training(**reading, as_classes=task == "classification")
        begin("Scanning")
        regression = task == "regression" or (not criterion and suggests_regression(training, True))
        result = scan(
            as_dataset(training, regression),
            missing=missing,
            criterion="squared_error" if regression else criterion or "entropy",
            sample_weight=training.weights,
        )
        return to_json(result.to_dicts()) if as_json else result.to_text() if wide else str(result)

    click.echo(in_background(work))
