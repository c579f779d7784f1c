"""Turns each input into the floats that the tree's nodes test, with NaN for a gap."""

from typing import Any

import numpy as np

from fasttree.data.matching import kind_of, level_keys
from fasttree.data.schema import Feature
from fasttree.data.times import is_time, tick_length
from fasttree.errors import InputError
from fasttree.export.display import python_values
from fasttree.export.marks import numeric_marks
from fasttree.export.onnx_model.graph import DOUBLE, INT64, STRING, Graph, tensor
from fasttree.kernels.jit import Array

# A tensor of text has no gaps. These are what the libraries' gaps become in one.
_TEXT_GAPS = ("", "None", "nan", "<NA>", "NaT")
_LOWEST, _MICROSECOND = -(2**63), 10**12


def encoded(graph: Graph, feature: Feature, marks: list[str]) -> str:
    """A level becomes its position, and an unseen one the next; likewise a place among the cuts."""
    if not feature.name:
        raise InputError("ONNX cannot name an input ''. Name the column, and fit again.")
    if feature.is_plain:
        return _floats(graph, feature, marks)
    if (levels := feature.levels) is None:
        cuts = np.empty(0, feature.time_type) if feature.cuts is None else feature.cuts
        name, whole = _integers(graph, feature, cuts)
        upright = graph.add("Unsqueeze", name, graph.constant([1]))
        above = graph.add(
            "Cast", graph.add("Greater", upright, graph.constant(whole, np.int64)), to=DOUBLE
        )
        places = graph.add("ReduceSum", above, graph.constant([1]), keepdims=0)
        gaps = graph.add("Equal", name, graph.constant(_LOWEST))
        return graph.add("Where", gaps, graph.constant(np.nan), places)

    plain = python_values(levels)
    if kind_of(levels, feature.clock) == "text":
        if clashes := [level for level in plain if level in _TEXT_GAPS]:
            raise InputError(
                f"Column {feature.name!r} has the category {clashes[0]!r}, which ONNX could "
                "not tell from a gap. Rename it, and fit again."
            )
        name = graph.input(feature.name, STRING, "an empty text for a gap")
        codes = dict.fromkeys([*_TEXT_GAPS, *marks], np.nan) | dict(
            zip(plain, range(len(plain)), strict=True)
        )
        return _looked_up(graph, name, codes, object, len(levels))
    if all(isinstance(v, float) or (isinstance(v, int) and abs(v) < 2**53) for v in plain):
        name = _floats(graph, feature, marks)
        codes = {float(v): i for own in (plain, levels.tolist()) for i, v in enumerate(own)}
        found = _looked_up(graph, name, codes, np.float64, len(levels))
        return graph.add("Where", graph.add("IsNaN", name), name, found)
    name, whole = _integers(graph, feature, levels)
    codes = {_LOWEST: np.nan} | dict(zip(whole, range(len(whole)), strict=True))
    return _looked_up(graph, name, codes, np.int64, len(levels))


def _floats(graph: Graph, feature: Feature, marks: list[str]) -> str:
    name = graph.input(feature.name, DOUBLE, "NaN for a gap")
    for mark in numeric_marks(marks, feature):
        name = graph.add(
            "Where", graph.add("Equal", name, graph.constant(mark)), graph.constant(np.nan), name
        )
    return name


def _looked_up(graph: Graph, name: str, codes: dict[Any, float], dtype: Any, unseen: int) -> str:
    keys, values = tensor(list(codes), dtype), tensor(list(codes.values()), np.float64)
    default = tensor([unseen], np.float64)
    return graph.add(
        "LabelEncoder", name, keys_tensor=keys, values_tensor=values, default_tensor=default
    )


def _integers(graph: Graph, feature: Feature, values: Array) -> tuple[str, list[int]]:
    """Declares an input of int64, and gives the values in its unit."""
    whole, unit = level_keys(values), "a whole number"
    if is_time(values.dtype):
        own = values.dtype if feature.time_type is None else feature.time_type
        tick, unit = _MICROSECOND, "microseconds"
        if tick_length(own) < tick:
            tick, unit = tick // 1000, "nanoseconds"
        whole = [key // tick if key % tick == 0 else None for key in whole]
        unit += " since 1970" * (own.kind == "M")
    if not all(isinstance(value, int) and _LOWEST < value < 2**63 for value in whole):
        raise InputError(
            f"Column {feature.name!r} has values that no ONNX type holds, such as {values[-1]!r}. "
            "Convert it to text or to plain numbers, and fit again."
        )
    return graph.input(feature.name, INT64, f"{unit}; the lowest int64 for a gap"), whole
