"""`fasttree scan`."""

from typing import Any

import click

from fasttree.cli.options import column_options, file_argument, file_options, json_option
from fasttree.cli.working import in_background
from fasttree.progress import begin


@click.command()
@file_argument
@column_options
@click.option(
    "--criterion",
    type=click.Choice(["entropy", "gini"]),
    default="entropy",
    show_default=True,
    help="The score that ranks the columns and picks each numeric cut.",
)
@click.option(
    "--missing",
    type=click.Choice(["category", "scale"]),
    default="category",
    show_default=True,
    help="Gaps are a value of their own, or scale the gain down as in the textbook.",
)
@json_option
@file_options
def scan(as_json: bool, criterion: str, missing: str, **reading: Any) -> None:
    """Rank a file's columns by what they say about the target.

    \b
    Examples:
      fasttree scan melons.csv
      fasttree scan loans.xlsx --target defaulted --drop name --json
    """

    def work() -> str:
        from fasttree.api import scan
        from fasttree.cli.table import read_training
        from fasttree.cli.task import as_dataset
        from fasttree.export.json_text import to_json

        training = read_training(**reading)
        begin("Scanning")
        data = as_dataset(training, regression=False)
        result = scan(data, missing=missing, criterion=criterion, sample_weight=training.weights)
        return to_json(result.to_dicts()) if as_json else str(result)

    click.echo(in_background(work))
