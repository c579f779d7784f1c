"""`fasttree fit`."""

from typing import Any

import click

from fasttree.cli.table import load, table_options


@click.command()
@table_options
@click.option(
    "--algorithm",
    type=click.Choice(["id3", "c4.5", "cart"], case_sensitive=False),
    default="cart",
    show_default=True,
    help="id3 and c4.5 give a category a branch per value; cart always splits in two.",
)
@click.option(
    "--criterion",
    type=click.Choice(["entropy", "gain_ratio", "gini"]),
    help="The score of a split. [default: entropy for id3, gain_ratio for c4.5, gini for cart]",
)
@click.option("--max-depth", type=click.IntRange(1), help="The most tests on a path.")
@click.option("--min-samples-leaf", type=click.IntRange(1), help="The fewest rows in a leaf.")
def fit(
    as_json: bool,
    algorithm: str,
    criterion: str | None,
    max_depth: int | None,
    min_samples_leaf: int | None,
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
    from fasttree.learn.settings import Settings

    is_c45 = algorithm == "c4.5"
    leaf, prune = min_samples_leaf or (2 if is_c45 else 1), "pessimistic" if is_c45 else None
    settings = Settings(algorithm, criterion, max_depth, min_samples_leaf=leaf, prune=prune)
    tree = api.fit(load(**table), None, settings).tree
    click.echo(to_json(tree.to_dict()) if as_json else tree.to_text())
