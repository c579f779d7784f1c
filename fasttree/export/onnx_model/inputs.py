"""Turns each input into the floats that the tree's nodes test, with NaN for a missing value."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np

from fasttree.arrays import AnyArray
from fasttree.data.cleaning import Cleaning, Spellings
from fasttree.data.encode.times import is_time, tick_length
from fasttree.data.matching import kind_of, level_keys
from fasttree.data.schema import Feature
from fasttree.display.values import python_values
from fasttree.errors import InputError
from fasttree.export.onnx_model.graph import DOUBLE, INT64, STRING, Graph, tensor
from fasttree.export.onnx_model.spellings import codes_by_spelling

# A tensor of text cannot mark a value as missing. Dataframe libraries write these in its place.
_MISSING_TEXTS = ("", "None", "nan", "<NA>", "NaT")
FIRST_CODE = 1  # Some runtimes take a 0 for the end of a set.
_LOWEST, _MICROSECOND = -(2**63), 10**12


def encoded(graph: Graph, feature: Feature, cleaning: Cleaning | None) -> str:
    """Adds a column's input to the graph, and returns the name of its values as floats.

    A level becomes its code, or 0 if it is unseen. A time becomes its place among the thresholds.
    """
    if not feature.name:
        raise InputError("ONNX cannot name an input ''. Name the column, and fit again.")
    if feature.is_plain:
        return _floats(graph, feature, cleaning)
    if (levels := feature.levels) is None:
        thresholds = np.empty(0, feature.time_type) if feature.cuts is None else feature.cuts
        name, whole = _integers(graph, feature, thresholds)
        upright = graph.add("Unsqueeze", name, graph.constant([1]))
        is_above = graph.add("Greater", upright, graph.constant(whole, np.int64))
        above = graph.add("Cast", is_above, to=DOUBLE)
        places = graph.add("ReduceSum", above, graph.constant([1]), keepdims=0)
        is_missing = graph.equals(name, _LOWEST)
        for mark in _whole_marks(feature, cleaning):
            is_missing = graph.add("Or", is_missing, graph.equals(name, mark))
        return graph.add("Where", is_missing, graph.constant(np.nan), places)

    plain = python_values(levels)
    if kind_of(levels, feature.clock) == "text":
        return _texts(graph, feature, plain, cleaning)
    if all(isinstance(v, float) or (isinstance(v, int) and abs(v) < 2**53) for v in plain):
        name = _floats(graph, feature, cleaning)
        forms = plain, levels.tolist()  # A float32 differs as it is typed and as it is stored.
        codes = {float(v): i for form in forms for i, v in enumerate(form, FIRST_CODE)}
        found = _looked_up(graph, name, codes or {0.0: 0}, np.float64)
        return graph.add("Where", graph.add("IsNaN", name), name, found)
    name, whole = _integers(graph, feature, levels)
    missing = dict.fromkeys([_LOWEST, *_whole_marks(feature, cleaning)], np.nan)
    return _looked_up(graph, name, dict(zip(whole, count(FIRST_CODE))) | missing, np.int64)


def _whole_marks(feature: Feature, cleaning: Cleaning | None) -> list[int]:
    """Returns the integers that stand for a missing value in a column, in its input's unit."""
    cleaning = cleaning or Cleaning()
    marks = cleaning.missing_numbers(feature)
    if len(dates := cleaning.missing_dates(feature)):
        dtype = feature.time_type if feature.levels is None else feature.levels.dtype
        per_microsecond = 1000 if dtype and tick_length(dtype) < _MICROSECOND else 1
        marks = [per_microsecond * mark for mark in dates.view(np.int64).tolist()]
    return [int(mark) for mark in marks if mark % 1 == 0 and abs(mark) < 2**63]


def _texts(graph: Graph, feature: Feature, levels: list[str], cleaning: Cleaning | None) -> str:
    spellings = Spellings(feature.name, levels, cleaning or Cleaning())
    if clashes := [level for level in levels if level in _MISSING_TEXTS]:
        raise InputError(
            f"Column {feature.name!r} has the category {clashes[0]!r}, which ONNX could "
            "not tell from a missing value. Rename it, and fit again."
        )
    name = graph.input(feature.name, STRING, "an empty text for a missing value")
    code_of: dict[str | None, int] = dict(zip(levels, count(FIRST_CODE)))
    is_from_file = cleaning is not None and feature.name in cleaning.styles
    # In a file, None may also be a spelling of the level none. Such a row must be refused.
    unclear = [
        text for text in _MISSING_TEXTS if is_from_file and spellings.read(text) in spellings.levels
    ]
    special = dict.fromkeys(_MISSING_TEXTS, np.nan) | dict.fromkeys(unclear, -1)
    exact = _looked_up(graph, name, special | code_of, object)
    if unclear:
        is_unclear = graph.add("Cast", graph.add("Less", exact, graph.constant(0.0)), to=INT64)
        exact = graph.add("Add", exact, graph.add("Gather", graph.constant([0.0]), is_unclear))
    if cleaning is None:
        return exact
    code_of[None] = missing = len(levels) + FIRST_CODE
    # Only the rows that are no level need their spellings looked into.
    rows = graph.add("NonZero", graph.equals(exact, 0.0))
    rows = graph.add("Squeeze", rows, graph.constant([0]))
    codes = codes_by_spelling(graph, graph.add("Gather", name, rows), spellings, code_of)
    codes = graph.add("Where", graph.equals(codes, float(missing)), graph.constant(np.nan), codes)
    return graph.add("ScatterND", exact, graph.add("Unsqueeze", rows, graph.constant([1])), codes)


def _floats(graph: Graph, feature: Feature, cleaning: Cleaning | None) -> str:
    name = graph.input(feature.name, DOUBLE, "NaN for a missing value")
    for mark in cleaning.missing_numbers(feature) if cleaning else []:
        name = graph.add("Where", graph.equals(name, mark), graph.constant(np.nan), name)
    return name


def _looked_up(graph: Graph, name: str, codes: Mapping[Any, float], dtype: Any) -> str:
    keys, values = tensor(list(codes), dtype), tensor(list(codes.values()), np.float64)
    default = tensor([0], np.float64)
    return graph.add(
        "LabelEncoder", name, keys_tensor=keys, values_tensor=values, default_tensor=default
    )


def _integers(graph: Graph, feature: Feature, values: AnyArray) -> tuple[str, list[int]]:
    """Declares an input of int64, and gives the values in its unit."""
    whole, unit = level_keys(values), "a whole number"
    if is_time(values.dtype):
        dtype = values.dtype if feature.time_type is None else feature.time_type
        tick, unit = _MICROSECOND, "microseconds"
        if tick_length(dtype) < tick:
            tick, unit = tick // 1000, "nanoseconds"
        whole = [key // tick if key % tick == 0 else None for key in whole]
        unit += " since 1970" * (dtype.kind == "M")
    if not all(isinstance(value, int) and _LOWEST < value < 2**63 for value in whole):
        raise InputError(
            f"Column {feature.name!r} has values that no ONNX type holds, such as {values[-1]!r}. "
            "Convert it to text or to plain numbers, and fit again."
        )
    return graph.input(feature.name, INT64, f"{unit}; the lowest int64 for a missing value"), whole
