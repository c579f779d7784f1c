"""`fasttree fit`."""

from typing import Any

import click

from fasttree.cli.table import load, table_options


@click.command()
@table_options
@click.option(
    "--algorithm",
    type=click.Choice(["id3", "cart"], case_sensitive=False),
    default="cart",
    show_default=True,
    help="id3 gives a category a branch per value; cart always splits in two.",
)
@click.option(
    "--criterion",
    type=click.Choice(["entropy", "gini"]),
    help="The score of a split. [default: entropy for id3, gini for cart]",
)
@click.option("--max-depth", type=click.IntRange(1), help="The most tests on a path.")
@click.option(
    "--min-samples-leaf", type=click.IntRange(1), default=1, help="The fewest rows in a leaf."
)
def fit(
    as_json: bool,
    algorithm: str,
    criterion: str | None,
    max_depth: int | None,
    min_samples_leaf: int,
    **table: Any,
) -> None:
    """Grow a decision tree on a CSV file, and print it.

    \b
    Examples:
      fasttree fit melons.csv --algorithm id3
      fasttree fit loans.csv --target defaulted --max-depth 3
    """
    from fasttree import api
    from fasttree.export.json_text import to_json
    from fasttree.learn.algorithms import Settings

    settings = Settings(algorithm, criterion, max_depth, min_samples_leaf=min_samples_leaf)
    tree = api.fit(load(**table), None, settings)
    click.echo(to_json(tree.to_dict()) if as_json else tree.to_text())
