"""`fasttree scan`."""

from typing import Any

import click

from fasttree.cli.table import load, table_options


@click.command()
@table_options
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
def scan(as_json: bool, criterion: str, missing: str, **table: Any) -> None:
    """Rank the columns of a CSV file by what they say about the target.

    \b
    Examples:
      fasttree scan melons.csv
      fasttree scan loans.csv --target defaulted --drop name --json
    """
    from fasttree import api
    from fasttree.export.json_text import to_json

    result = api.scan(load(**table), missing=missing, criterion=criterion)
    click.echo(to_json(result.to_dicts()) if as_json else str(result))
