"""`fasttree fit`."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from fasttree.cli.options import (
    FORMAT_BY_ENDING,
    check_ending,
    check_output,
    column_options,
    file_options,
    json_option,
    output_option,
    scheduler_option,
    table_argument,
    task_option,
)
from fasttree.cli.working import in_background, notify
from fasttree.errors import InputError

_PRUNING = ("prune", "cp", "ccp_alpha", "confidence", "one_standard_error")
_LEARNING = (
    "criterion",
    "max_depth",
    "max_leaf_nodes",
    "min_samples_split",
    "min_samples_leaf",
    "class_weight",
    *_PRUNING,
    "random_state",
)


@click.command()
@table_argument
@output_option("Save the model here, for `predict` and `evaluate`.")
@column_options
@task_option
@click.option(
    "--algorithm",
    type=click.Choice(["auto", "id3", "c4.5", "cart"], case_sensitive=False),
    default="auto",
    show_default=True,
    help="auto tunes itself. It and cart split in two; id3 and c4.5 give each value a branch.",
)
@click.option(
    "--criterion",
    type=click.Choice(["entropy", "gain_ratio", "gini"]),
    help="The score of a split.",
)
@click.option("--max-depth", type=click.IntRange(1), metavar="N", help="The most tests on a path.")
@click.option("--max-leaf-nodes", type=click.IntRange(2), metavar="N", help="The most leaves.")
@click.option(
    "--min-samples-split",
    type=click.IntRange(2),
    metavar="N",
    help="The fewest rows in a node that is split.",
)
@click.option(
    "--min-samples-leaf", type=click.IntRange(1), metavar="N", help="The fewest rows in a leaf."
)
@click.option("--class-weight", type=click.Choice(["balanced"]), help="Weigh every class the same.")
@click.option(
    "--prune",
    type=click.Choice(["none", "pre", "post", "pessimistic", "cv"]),
    help="[default: pessimistic for c4.5, otherwise none]",
)
@click.option("--one-standard-error", is_flag=True, help="With --prune cv, prefer a smaller tree.")
@click.option("--confidence", type=float, help="Of pessimistic pruning. [default: 0.25]")
@click.option("--cp", type=float, help="Prune at rpart's price of a leaf.")
@click.option("--ccp-alpha", type=float, help="Prune at scikit-learn's price of a leaf.")
@click.option(
    "--seed",
    "random_state",
    type=click.IntRange(0),
    metavar="N",
    help="For held-out rows and folds.",
)
@scheduler_option
@json_option
@file_options
def fit(
    output: Path | None,
    task: str | None,
    algorithm: str,
    scheduler: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Grow a decision tree on a file, and print it.

    \b
    Examples:
      fasttree fit melons.csv --algorithm id3
      fasttree fit loans.xlsx --target defaulted --max-leaf-nodes 8 -o model.json
    """
    check_output(output, options["file"])
    check_ending(output, FORMAT_BY_ENDING[".json"])
    learning = {name: value for name in _LEARNING if (value := options.pop(name)) is not None}
    classic = [name.replace("_", "-") for name in _PRUNING if learning.get(name)]
    classic += ["criterion entropy"] * (learning.get("criterion") == "entropy")
    if classic and algorithm == "auto":
        if click.get_current_context().get_parameter_source("algorithm") != ParameterSource.DEFAULT:
            raise click.UsageError(f"--{classic[0]} is for the classic trees: cart, id3 and c4.5.")
        algorithm = "cart"
        notify(f"--{classic[0]} is for the classic trees, so the algorithm is cart.")
    if algorithm == "c4.5":
        learning = {"min_samples_leaf": 2, "prune": "pessimistic"} | learning
    if learning.get("prune") == "none":
        del learning["prune"]

    def work() -> tuple[Any, str]:
        from fasttree.export.json_text import to_json

        result, reading = _fitted(algorithm, task, scheduler, learning, options)
        if result.cv_table is not None:
            notify(f"Cross-validation:\n{result.cv_table}")
        text = to_json(result.tree.to_dict()) if as_json else result.tree.to_text()
        if result.choices is not None and as_json:
            notify(str(result.choices))
        elif result.choices is not None:
            text += f"\n\n{result.choices}"
        return result.tree.replace(reading=reading), text

    tree, text = in_background(work)
    if output is not None:
        tree.save(output)
    click.echo(text)
    if output is not None:
        notify(f"Saved the model in {output}.")


def _fitted(
    algorithm: str,
    task: str | None,
    scheduler: str | None,
    learning: dict[str, Any],
    options: dict[str, Any],
) -> tuple[Any, dict[str, list[str]]]:
    """The fit, and how the file was read."""
    from fasttree.api import fit
    from fasttree.cli.table import read_training
    from fasttree.cli.task import as_dataset, report_assumptions, suggests_regression
    from fasttree.learn.settings import Settings

    can_regress, as_classes = algorithm in ("auto", "cart"), task == "classification"

    def settings_for(target: str, is_amount: bool) -> Settings:
        regression = task == "regression" or is_amount
        if regression and (not can_regress or "class_weight" in learning):
            raise InputError(
                f"{target!r} is taken for an amount, which needs --algorithm auto or cart "
                "and no --class-weight. If its values are classes, pass --task classification."
            )
        return Settings(f"{algorithm} regression" if regression else algorithm, **learning)

    if scheduler is None:
        if Path(options["file"]).is_dir():
            raise InputError(
                "A folder is read in parts. Pass --scheduler local, or a cluster's address."
            )
        training = read_training(**options, as_classes=as_classes)
        settings = settings_for(training.target, suggests_regression(training, can_regress))
        data = as_dataset(training, settings.record.regression)
        report_assumptions(data, settings.record.regression)
        return fit(data, None, settings, sample_weight=training.weights), training.reading

    from fasttree.cli.large import open_large
    from fasttree.cluster.fitting import check_settings

    check_settings(Settings(algorithm, **learning), False)
    with open_large(**options, scheduler=scheduler, as_classes=as_classes) as large:
        settings = settings_for(
            large.target, large.has_fractions or (can_regress and large.has_many_numbers)
        )
        kind = "Regression" if settings.record.regression else "Classification"
        notify(f"{kind} of {large.target!r}.")
        return fit(
            large.parts, large.target, settings, large.categorical, large.weight
        ), large.reading
