"""Writes a tree as a Python module: a copy of runtime.py, with the nodes in it as a table.

Nested `if`s would fail beyond 100 levels, and could not share a row among branches.
"""

import datetime as dt
import math
import re
from decimal import Decimal
from fractions import Fraction
from importlib.resources import files
from typing import Any
from uuid import UUID

import numpy as np

from fasttree.arrays import Times
from fasttree.data.cleaning import Cleaning, Spellings
from fasttree.data.encode.times import is_time
from fasttree.data.matching import kind_of, level_keys, numeric_kind
from fasttree.data.schema import Feature
from fasttree.data.spelling.marks import MISSING_MARKS, SPACES
from fasttree.display.values import python_values
from fasttree.errors import InputError
from fasttree.kernels.core.records import LEAF, SHARED
from fasttree.tree.fitted import FittedTree

_NANOSECOND = 10**9
_LEGEND = """\
# A node has its column, test, children, branch for missing values, weight and estimates.
# A test is a threshold (the first child takes values up to it), each category's branch, or None
# to part known values from missing ones. Where those have no branch, they are shared among all.
"""


def to_python(tree: FittedTree) -> str:
    source = files("fasttree.export.python").joinpath("runtime.py").read_text("utf-8")
    before, _, after = re.split(r"# Where the tree \w+\.\n", source)
    values = {j: _values(tree.features[j]) for j in tree.tested_columns}
    estimates = tree.node_answers[:, None] if tree.is_regression else tree.class_shares
    nodes = []
    for node, record in enumerate(tree.nodes.tolist()):
        threshold, j, missing, first_child, n_children, first_route, n_routes = record
        if n_routes:
            routes = tree.routes[first_route : first_route + n_routes].tolist()
            pairs = [f"{value}: {branch}" for level, branch in routes for value in values[j][level]]
            test = "{" + ", ".join(pairs) + "}"
        elif j == LEAF or threshold == math.inf:
            test = "None"
        else:
            test = values[j][int(threshold)][0] if values[j] else _literal(threshold, "")
        nonzero = {k: share for k, share in enumerate(estimates[node].tolist()) if share}
        missing_branch = None if missing == SHARED or j == LEAF else missing
        children = list(range(first_child, first_child + n_children))
        nodes.append(
            f"    ({None if j == LEAF else j}, {test}, {children}, "
            f"{missing_branch}, {float(tree.node_weights[node])}, {nonzero}),  # {node}\n"
        )
    cleaning, columns = tree.cleaning or Cleaning(), {}
    for j in tree.tested_columns:
        feature = tree.features[j]
        marks = cleaning.missing_numbers(feature) or _nanoseconds(cleaning.missing_dates(feature))
        columns[j] = (feature.name, _kind(feature), marks)
    classes = ", ".join(_literal(label, tree.target) for label in tree.classes.tolist())
    table = (
        "# By position: the name, the kind of value, and further values that count as missing.\n"
        f"COLUMNS = {columns!r}\nN_COLUMNS = {len(tree.features)}\nCLASSES = [{classes}]\n"
        f"PREFERENCE = {tree.preference.tolist()}\n{_cleaning(tree)}"
        f"{_LEGEND}NODES = [\n{''.join(nodes)}]\n"
    )
    return before + table + after


def _cleaning(tree: FittedTree) -> str:
    """Writes the constants by which the module reads text as `predict` does."""
    words, patterns, cleaning = {}, {}, tree.cleaning or Cleaning()
    for j in tree.tested_columns if tree.cleaning else ():
        feature = tree.features[j]
        if feature.levels is not None and feature.holds == "words":
            levels = [str(level) for level in feature.levels.tolist() if isinstance(level, str)]
            spellings = Spellings(feature.name, levels, cleaning)
            kept = {level: level for level in levels if level != level.strip(SPACES)}
            exact = kept | spellings.truths()
            words[j] = (exact, spellings.trimmed, spellings.letters, spellings.lowered)
        elif feature.name in cleaning.styles:
            patterns[j] = _patterns(feature, cleaning)
    marks = (["", *cleaning.missing_values], sorted(MISSING_MARKS)) if patterns else ([], [])
    return (
        f"SPACES = {SPACES!a}\n"
        "# By column, the level that a value stands for: as it is; trimmed; or trimmed and then\n"
        "# translated by the third dict, to lower case. None is a missing value.\n"
        f"WORDS = {words!r}\n"
        "# By column that may come as text: the patterns that read it. Then the missing marks.\n"
        f"PATTERNS = {patterns!r}\nMISSING_VALUES, MISSING_MARKS = {marks!r}\n"
    )


def _patterns(feature: Feature, cleaning: Cleaning) -> list[tuple[list[tuple[str, str]], str]]:
    """Lists, for each style that a text may be in, its rewrites and the pattern of their result."""
    from fasttree.data.spelling.dates import ISO_PATTERN, rewrites
    from fasttree.data.spelling.numbers import CURRENCIES, amount_pattern

    style = cleaning.styles[feature.name]
    if feature.holds == "dates":
        orders = [style == "day-first"] if style else [True, False]
        ways = [rewrites(order, cleaning.first_year(feature.name)) for order in orders]
        return [
            ([(old, re.sub(r"\$\{?(\d)\}?", r"\\g<\1>", new)) for old, new in way], ISO_PATTERN)
            for way in ways
        ]
    if feature.holds != "numbers":
        return []
    point, group = (",", ".") if style == "," else (".", "," if style else "")
    steps = [(f"(?s)^(?!{amount_pattern(point)}).*", "")]  # Anything else is left unread.
    steps += [(f"[{CURRENCIES}{group} ']", ""), ("%", "e-2"), *[(",", ".")] * (point == ",")]
    return [(steps, "[^,]+")]


def _nanoseconds(dates: Times) -> list[int]:
    return [1000 * microseconds for microseconds in dates.view(np.int64).tolist()]


def _kind(feature: Feature) -> str:
    if feature.levels is None:
        return numeric_kind(feature.time_type, feature.clock)
    if feature.levels.dtype == object and len(feature.levels) == 0:
        return ""  # The tree only tests whether it is missing.
    return kind_of(feature.levels, feature.clock)


def _values(feature: Feature) -> list[list[str]]:
    """Lists the literals of each level or threshold. A float32 has two: as stored, and as typed."""
    values = feature.cuts if feature.levels is None else feature.levels
    if values is None:
        return []
    if is_time(values.dtype):
        return [[_literal(Fraction(key, _NANOSECOND), feature.name)] for key in level_keys(values)]
    return [
        [_literal(value, feature.name) for value in dict.fromkeys(pair)]
        for pair in zip(values.tolist(), python_values(values), strict=True)
    ]


def _literal(value: Any, column: str) -> str:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and math.isinf(value):
        return f"float('{value}')"
    for kind in (str, bytes, bool, int, float):
        if isinstance(value, kind):
            return str(kind.__repr__(value))
    if isinstance(value, Decimal):
        return f"decimal.Decimal('{value}')"
    if isinstance(value, Fraction):
        return str(value) if value.denominator == 1 else f"__import__('fractions').{value!r}"
    if isinstance(value, UUID):
        return f"__import__('uuid').UUID('{value}')"
    if type(value) in (dt.date, dt.timedelta) or (
        type(value) in (dt.datetime, dt.time) and not value.tzinfo
    ):
        return repr(value)
    raise InputError(
        f"Column {column!r} has values of type {type(value).__name__}, which Python's standard "
        "library lacks. Convert it to text, and fit again."
    )
