"""Turns the options of `fasttree fit` into a fitted tree."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from fasttree.api import fitting, scanning
from fasttree.arrays import Floats
from fasttree.cli.working import notify
from fasttree.criteria import default_criterion
from fasttree.data.dataset import Dataset
from fasttree.data.matching import read_truths
from fasttree.data.schema import Feature
from fasttree.data.target import read_weights
from fasttree.display.scores import headline
from fasttree.errors import InputError
from fasttree.fit.pipeline import Fit, Validation
from fasttree.grow.settings import Settings
from fasttree.io.formats import open_table
from fasttree.io.grid import TableFile
from fasttree.io.options import ReadOptions
from fasttree.loading.columns import all_labelled_rows, set_aside
from fasttree.loading.scoring import (
    check_labels,
    judge_file,
    read_whole,
    sources_by_name,
    weight_feature,
)
from fasttree.loading.task import Training, as_dataset, report_assumptions, suggests_regression
from fasttree.loading.training import open_training
from fasttree.scores.scanning import find_identifiers, weights_are_counts
from fasttree.threads import thread_count


def fit_file(
    algorithm: str,
    task: str | None,
    scheduler: str | None,
    learning: dict[str, Any],
    validate: str | None,
    groups: str | None,
    prefer: tuple[str, ...],
    **options: Any,
) -> tuple[Fit, str | None]:
    """Returns the fit, and a line with its score on the file to `validate` by."""
    if scheduler is not None:
        for name, value in (("validate", validate), ("groups", groups), ("prefer", prefer)):
            if value:
                raise InputError(f"--{name} cannot run on Dask. Leave it or --scheduler out.")
        return _fit_in_parts(algorithm, task, scheduler, learning, options), None
    if Path(options["file"]).is_dir():
        raise InputError(
            "A folder is read in parts. Pass --scheduler local, or a cluster's address."
        )

    with open_training(**options, groups=groups, as_classes=task == "classification") as training:
        assert isinstance(training, Training)
    is_amount = suggests_regression(training, algorithm in ("auto", "cart"))
    settings = _settings(algorithm, task, learning, training.target, is_amount)
    regression = settings.record.regression
    if prefer and regression:
        raise InputError(f"{training.target!r} is an amount, so there is no class to --prefer.")
    data = as_dataset(training, regression, prefer)
    settings = replace(settings, keep=[name for name in options["keep"] if name in data.names])
    data = _without_identifiers(data, training.weights, settings, training.categorical)
    report_assumptions(data, regression)
    if validate is None:
        return fitting.fit(
            data, None, settings, "auto", training.weights, None, training.groups
        ), None

    # The training file's layout need not be this one's, but its spellings should be.
    spellings = ("encoding", "ragged", "header_row", "decimal", "dates")
    reading = ReadOptions(**{name: options[name] for name in spellings})
    with open_table(validate, reading) as file:
        weight = options["weight"] if options["weight"] in file.names else None
        validation = None
        if settings.record.self_tuning or settings.prune in ("pre", "post"):
            validation = _validation(data, regression, file, reading, weight)
        fit = fitting.fit(
            data, None, settings, "auto", training.weights, validation, training.groups
        )
        if fit.choices is not None:
            return fit, None
        scores = judge_file(fit.tree, file, reading, fit.tree.target, weight)
    return fit, f"In {validate}: {headline(scores)}"


def _settings(
    algorithm: str, task: str | None, learning: dict[str, Any], target: str, is_amount: bool
) -> Settings:
    regression = task == "regression" or is_amount
    if regression and (algorithm not in ("auto", "cart") or "class_weight" in learning):
        raise InputError(
            f"{target!r} is taken for an amount, which needs --algorithm auto or cart "
            "and no --class-weight. If its values are classes, pass --task classification."
        )
    return Settings(f"{algorithm} regression" if regression else algorithm, **learning)


def _without_identifiers(
    data: Dataset, given_weights: Floats | None, settings: Settings, categorical: list[str]
) -> Dataset:
    """Sets identifiers aside. The self-tuning tree keeps any whose missing values it can test."""
    weights, n_threads = read_weights(given_weights, data.n_rows), thread_count(-1)
    regression, keep = settings.record.regression, [*map(str, settings.keep), *categorical]
    are_counts = weights_are_counts(data, weights, regression, settings.repeats, n_threads)
    found = find_identifiers(data, weights, regression, are_counts, keep, n_threads)
    with_missing = data.used_codes(weights, n_threads)[1] if found else ()
    tested = with_missing if settings.record.self_tuning else ()
    left_out = [j for j in found if found[j] and j not in tested]
    identifiers = {data.names[j]: bool(data.is_numeric[j]) for j in left_out}
    return data.without(set_aside(identifiers, data.n_columns)) if identifiers else data


def _validation(
    data: Dataset, regression: bool, file: TableFile, options: ReadOptions, weight: str | None
) -> Validation:
    name, classes = data.target.name, None if regression else data.target.classes
    features = [*data.schema, Feature(name, classes), *weight_feature(weight)]
    table = read_whole(file, sources_by_name(features, file), data.cleaning, options)
    table, weights = all_labelled_rows(table, name, weight, file)
    if classes is not None and (read_truths(name, classes, table, name) < 0).all():
        check_labels(sorted(set(table[name])), len(table), len(table), classes, name, file.name)
    return Validation(table, name, weights)


def _fit_in_parts(
    algorithm: str,
    task: str | None,
    scheduler: str,
    learning: dict[str, Any],
    options: dict[str, Any],
) -> Fit:
    from fasttree.loading.in_parts import LargeTraining
    from fasttree.partitioned.training import check_settings

    check_settings(Settings(algorithm, **learning), False)
    with open_training(
        **options, as_classes=task == "classification", scheduler=scheduler
    ) as large:
        assert isinstance(large, LargeTraining)
        is_amount = large.has_fractions or (
            algorithm in ("auto", "cart") and large.has_many_numbers
        )
        settings = _settings(algorithm, task, learning, large.target, is_amount)
        regression, used = settings.record.regression, large.used
        asked_for = [*options["keep"], *large.categorical]
        if settings.record.self_tuning:  # It finds the identifiers itself.
            settings = replace(settings, keep=[name for name in asked_for if name in used])
        elif suspects := [name for name in large.suspects if name not in asked_for]:
            scan = scanning.scan(
                large.parts_of(suspects),
                large.target,
                criterion=default_criterion(regression),
                sample_weight=large.weight,
                repeats=settings.repeats.replace("copies", "rows"),
            )
            names, kinds = scan["column"][scan.left_out], scan["kind"][scan.left_out]
            aside = set_aside(dict(zip(names, kinds == "numeric", strict=True)), len(used))
            used = [name for name in used if name not in aside]
        notify(f"{'Regression' if regression else 'Classification'} of {large.target!r}.")
        fit = fitting.fit(
            large.parts_of(used), large.target, settings, large.categorical, large.weight
        )
        return replace(fit, tree=fit.tree.replace(cleaning=large.cleaning))
