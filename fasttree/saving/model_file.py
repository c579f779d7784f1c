"""Writes a tree to a JSON file, and reads it back."""

import json
import math
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from fasttree.arrays import Floats, Int32s, Records
from fasttree.atomic import replacing
from fasttree.data.cleaning import Cleaning
from fasttree.data.schema import Feature
from fasttree.errors import InputError
from fasttree.kernels.core.records import NODE, ROUTE
from fasttree.saving.checks import check_tree, require
from fasttree.saving.migration import from_version_1
from fasttree.saving.values import dump_values, load_type, load_values
from fasttree.tree.fitted import FittedTree
from fasttree.tree.origin import Curve, Origin

FORMAT, VERSION = "fasttree", 2
# Reading a damaged document can raise any of these.
_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


def save(tree: FittedTree, path: str | os.PathLike[str]) -> None:
    tree = tree.without_unused_values()
    document = {
        "format": FORMAT,
        "version": VERSION,
        "criterion": tree.criterion,
        "target": tree.target,
        "classes": dump_values(tree.classes, tree.target),
        "preference": tree.preference.tolist(),
        "has_names": tree.has_names,
        "cleaning": None if tree.cleaning is None else asdict(tree.cleaning),
        "features": list(map(_dump_feature, tree.features)),
        "nodes": _dump_records(tree.nodes),
        "routes": _dump_records(tree.routes),
        "stats": tree.stats.tolist(),
        "estimates": None if tree.estimates is None else tree.estimates.tolist(),
        "origin": None if tree.origin is None else asdict(tree.origin),
    }
    lines = (
        f'"{key}": {json.dumps(value, ensure_ascii=False, allow_nan=False)}'
        for key, value in document.items()
    )
    # A lone surrogate becomes its JSON escape.
    content = ("{\n" + ",\n".join(lines) + "\n}\n").encode("utf-8", "backslashreplace")
    with replacing(path) as file:
        file.write(content)


def _dump_feature(feature: Feature) -> dict[str, Any]:
    return {
        "name": feature.name,
        "levels": None if feature.levels is None else dump_values(feature.levels, feature.name),
        "time_type": None if feature.time_type is None else feature.time_type.name,
        "clock": feature.clock,
        "cuts": None if feature.cuts is None else dump_values(feature.cuts, feature.name),
    }


def _dump_records(records: Records) -> dict[str, list[Any]]:
    fields = {name: records[name].tolist() for name in records.dtype.names or ()}
    if "threshold" in fields:
        fields["threshold"] = [
            t if math.isfinite(t) else None if t != t else str(t) for t in fields["threshold"]
        ]
    return fields


def read_model(path: str | os.PathLike[str]) -> FittedTree:
    """Reads a saved tree. The file is checked whole, and no code in it is run."""
    content = Path(path).read_bytes()
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not a saved model, or was cut short: it is not JSON ({error})."
        ) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(
            f"{path} is not a saved model. Write one with `fasttree fit -o`, or `tree.save`."
        )
    if type(version := document.get("version")) is not int or not 1 <= version <= VERSION:
        raise InputError(
            f"{path} has format version {version!r}, and this fasttree "
            f"reads versions 1 to {VERSION}. Upgrade fasttree."
        )
    try:
        with np.errstate(all="raise"):
            tree = _load_tree(from_version_1(document) if version == 1 else document)
        check_tree(tree)
    except _DAMAGE as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is damaged: {reason}. Save the model again.") from None
    return tree


def _load_tree(document: dict[str, Any]) -> FittedTree:
    estimates, origin = document.get("estimates"), document.get("origin")
    return FittedTree(
        nodes=_load_records(document["nodes"], NODE),
        routes=_load_records(document["routes"], ROUTE),
        stats=_numbers(document["stats"], "stats"),
        estimates=None if estimates is None else _numbers(estimates, "estimates"),
        origin=None if origin is None else _load_origin(origin),
        features=tuple(map(_load_feature, document["features"])),
        cleaning=_load_cleaning(document["cleaning"]),
        has_names=document["has_names"],
        target=document["target"],
        criterion=document["criterion"],
        classes=load_values(document["classes"]),
        preference=_integers(document["preference"], "preference").astype(np.int64),
    )


def _numbers(rows: Any, field: str) -> Floats:
    numbers = np.array(rows)
    require(numbers.dtype.kind in "if" and numbers.ndim == 2, f"{field} are rows of numbers")
    return numbers.astype(np.float64)


def _load_cleaning(saved: dict[str, Any] | None) -> Cleaning | None:
    if saved is None:
        return None
    require(isinstance(saved["missing_values"], list), "missing_values is a list")
    fields: dict[str, Any] = saved | {"missing_values": tuple(saved["missing_values"])}
    return Cleaning(**fields)


def _load_origin(saved: dict[str, Any]) -> Origin:
    curve: Any = None if saved["curve"] is None else Curve(**saved["curve"])
    return Origin(**saved | {"curve": curve})


def _load_feature(saved: dict[str, Any]) -> Feature:
    levels, cuts = (
        None if saved[key] is None else load_values(saved[key]) for key in ("levels", "cuts")
    )
    time_type = None if saved["time_type"] is None else load_type(saved["time_type"])
    return Feature(saved["name"], levels, time_type, saved["clock"], cuts)


def _integers(values: Any, field: str) -> Int32s:
    are_integers = isinstance(values, list) and set(map(type, values)) <= {int}
    require(are_integers, f"{field} is a list of integers")
    return np.array(values, np.int32)


def _load_records(fields: dict[str, Any], dtype: np.dtype[Any]) -> Records:
    names = dtype.names or ()
    records = np.zeros(len(fields[names[0]]), dtype)
    for name in names:
        values = fields[name]
        require(len(values) == len(records), f"{name} is as long as {names[0]}")
        if name == "threshold":
            are_numbers = all(t in (None, "inf", "-inf") or type(t) in (int, float) for t in values)
            require(are_numbers, "thresholds are numbers")
            records[name] = [math.nan if t is None else float(t) for t in values]
        else:
            records[name] = _integers(values, name)
    return records
