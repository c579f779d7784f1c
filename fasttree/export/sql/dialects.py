"""Spells a tree's columns and values so that each database compares them as `predict` does."""

import math
import re
from decimal import Decimal
from functools import reduce
from typing import Any

import numpy as np

from fasttree.data.matching import kind_of
from fasttree.data.schema import Feature
from fasttree.data.times import is_time, tick_length
from fasttree.data.values import TIME_OF_DAY
from fasttree.errors import InputError, needing_extra
from fasttree.export.display import UNSAFE, python_values
from fasttree.export.marks import numeric_marks, text_marks
from fasttree.kernels.jit import Array

with needing_extra("sql", "Writing SQL"):
    from sqlglot import exp

DIALECTS = {
    "sqlite": "sqlite",
    "duckdb": "duckdb",
    "postgres": "postgres",
    "postgresql": "postgres",
}
# What a terminal would act on, and backslashes, which some servers are set to read as escapes.
_SPELLED_OUT = re.compile(f"({UNSAFE.pattern}|\\\\)")
_NOT_STORED = re.compile("[\x00\ud800-\udfff]")
_TRUTHS = {"true": ("true", "t", "yes", "y"), "false": ("false", "f", "no", "n")}
_MICROSECOND = 10**12
_CHUNK = 64


def chained(parts: list[str], joint: str) -> str:
    """Joined in groups: databases refuse a chain of 1,000 operators."""
    while len(parts) > _CHUNK:
        parts = [f"({joint.join(parts[i : i + _CHUNK])})" for i in range(0, len(parts), _CHUNK)]
    return joint.join(parts)


class Dialect:
    def __init__(self, name: str, gap_marks: list[str]) -> None:
        self.name, self.is_sqlite, self._gap_marks = name, name == "sqlite", gap_marks

    def identifier(self, name: str) -> str:
        if not name or _NOT_STORED.search(name):
            raise InputError(f"SQL cannot name a column or table {name!r}. Rename it.")
        return exp.to_identifier(name, quoted=True).sql(self.name)

    def cast(self, sql: str, kind: str) -> str:
        return f"CAST({sql} AS {exp.DataType.build(kind, dialect='duckdb').sql(self.name)})"

    def greatest(self, parts: list[str]) -> str:
        function = "MAX" if self.is_sqlite else "GREATEST"
        while len(parts) > 1:
            groups = [parts[i : i + _CHUNK] for i in range(0, len(parts), _CHUNK)]
            parts = [f"{function}({', '.join(own)})" if own[1:] else own[0] for own in groups]
        return parts[0]

    def column(self, feature: Feature, sql: str) -> str:
        """The column as the tree's values compare with it, and NULL for any gap."""
        cleaned = self._typed(feature, sql)
        if feature.levels is not None and kind_of(feature.levels, "") == "text":
            marks = list(map(self.text, text_marks(self._gap_marks, feature)))
        else:
            marks = list(map(self.number, numeric_marks(self._gap_marks, feature)))
        return reduce(lambda inner, mark: f"NULLIF({inner}, {mark})", marks, cleaned)

    def _typed(self, feature: Feature, sql: str) -> str:
        values = feature.cuts if feature.levels is None else feature.levels
        if (time_type := feature.time_type if values is None else values.dtype) and is_time(
            time_type
        ):
            if self._counts_nanoseconds(feature):
                return f"EPOCH_NS({sql})"
            return self._sqlite_time(feature, sql) if self.is_sqlite else sql
        if values is not None and kind_of(values, "") == "text":
            return self._text_column(python_values(values), sql)
        in_floats = values is None or (feature.cuts is None and _fit_in_floats(values))
        if self.is_sqlite:  # it takes any text for 0, so an imported "" or "NA" needs this test
            number = f"CAST({sql} AS NUMERIC)"
            value = self.cast(sql, "DOUBLE") if in_floats else number
            return f"CASE WHEN {number} = {sql} THEN {value} END"
        nan = self.cast("'NaN'", "DOUBLE")
        return f"NULLIF({self.cast(sql, 'DOUBLE')}, {nan})" if in_floats else sql

    def values(self, feature: Feature, values: Array) -> list[str]:
        """Levels or cuts as literals. A float32 has two, for columns of either width."""
        if is_time(values.dtype):
            return [self._time(feature, value) for value in values]
        if kind_of(values, "") not in ("text", "numbers"):
            raise self._refusal(feature, "values that are neither all text nor all numbers")
        if values.dtype.kind == "f" and values.itemsize < 8:
            pairs = zip(values.tolist(), python_values(values), strict=True)
            return [", ".join(map(self.number, dict.fromkeys(pair))) for pair in pairs]
        plain = python_values(values)
        for value in plain:
            is_wide = isinstance(value, Decimal) or (
                isinstance(value, int) and not -(2**63) <= value < 2**63
            )
            if not isinstance(value, str | int | float | Decimal) or (is_wide and self.is_sqlite):
                raise self._refusal(feature, f"numbers such as {value}")
        return list(map(self.literal, plain))

    def literal(self, value: Any) -> str:
        if isinstance(value, float):
            return self.number(value)
        if isinstance(value, Decimal):
            return f"{value:f}"
        return (
            exp.convert(value).sql(self.name) if isinstance(value, int) else self.text(str(value))
        )

    def text(self, text: str) -> str:
        if _NOT_STORED.search(text) and (self.name == "postgres" or "\x00" not in text):
            raise InputError(f"{self.name} cannot hold the text {text!r}. Clean it, and fit again.")
        function = "CHAR" if self.is_sqlite else "CHR"
        parts = [
            f"{function}({ord(part)})" if i % 2 else exp.Literal.string(part).sql(self.name)
            for i, part in enumerate(_SPELLED_OUT.split(text))
        ]
        return f"({chained(parts, ' || ')})" if parts[1:] else parts[0]

    def share(self, value: float) -> str:
        """A float that may be read one bit off. DuckDB takes one with no exponent for a decimal."""
        return repr(value) + "e0" * (self.name == "duckdb" and "e" not in repr(value))

    def number(self, value: float) -> str:
        """A float that is read to the bit."""
        if math.isinf(value):
            sign = "-" * (value < 0)
            return f"{sign}9e999" if self.is_sqlite else self.cast(f"'{sign}Infinity'", "DOUBLE")
        if not self.is_sqlite or re.fullmatch(r"-?\d{1,11}\.\d{1,4}", repr(value)):
            return self.share(value)
        # SQLite reads some long decimals one bit off. It reads integers, and divides, exactly.
        whole, divisor = value.as_integer_ratio()
        zeros = (whole & -whole).bit_length() - 1
        operator, bits = (" / ", divisor.bit_length() - 1) if divisor > 1 else (" * ", zeros)
        powers = [str(2 ** min(bits - done, 62)) for done in range(0, bits, 62)]
        return f"({operator.join([f'CAST({whole >> zeros} AS REAL)', *powers])} /* {value!r} */)"

    def _text_column(self, levels: list[str], sql: str) -> str:
        text = self.cast(sql, "TEXT")
        if self.is_sqlite:
            return f"{text} COLLATE BINARY"
        # Loaders take yes and no for a boolean, whose text is then true or false.
        spelled = {
            truth: next((level for level in levels if level.lower() in words), None)
            for truth, words in _TRUTHS.items()
        }
        whens = [
            f"WHEN '{truth}' THEN {self.text(level)}"
            for truth, level in spelled.items()
            if level is not None and level != truth
        ]
        if not whens:
            return text
        kind = self.cast(f"{'TYPEOF' if self.name == 'duckdb' else 'PG_TYPEOF'}({sql})", "TEXT")
        return (
            f"CASE WHEN LOWER({kind}) = 'boolean' "
            f"THEN CASE {text} {' '.join(whens)} ELSE {text} END ELSE {text} END"
        )

    def _counts_nanoseconds(self, feature: Feature) -> bool:
        """DuckDB has two types for a time of day, and does not compare one with the other."""
        return self.name == "duckdb" and feature.clock == TIME_OF_DAY

    def _time(self, feature: Feature, value: Any) -> str:
        if self._counts_nanoseconds(feature):
            return str(value.astype("m8[ns]").astype(np.int64))
        microseconds, rest = divmod(
            int(value.view(np.int64)) * tick_length(value.dtype), _MICROSECOND
        )
        if value.dtype.kind == "m" and feature.clock != TIME_OF_DAY:
            if self.is_sqlite or (rest and feature.levels is not None):
                raise self._refusal(feature, "durations" + " this fine" * (not self.is_sqlite))
            return self.cast(f"'{microseconds} microseconds'", "INTERVAL")
        instant = value if value.dtype.kind == "M" else np.datetime64(0, "s") + value
        text = str(instant + np.timedelta64(0, "s")).replace("T", " ")
        if not re.match(r"\d{4}-", text):
            raise self._refusal(feature, f"dates such as {text}")
        kind = (
            "TIME"
            if feature.clock == TIME_OF_DAY
            else "TIMESTAMPTZ"
            if feature.clock
            else "TIMESTAMP"
        )
        start = 11 if kind == "TIME" else 0
        if self.is_sqlite:
            return f"'{text[start:19]}{text[19:].rstrip('0').rstrip('.')}'"
        if rest and self.name == "duckdb" and kind == "TIMESTAMP":
            return f"CAST('{text[:29]}' AS TIMESTAMP_NS)"
        if rest and feature.levels is not None:
            raise self._refusal(feature, "times this fine")
        return self.cast(f"'{text[start:26]}{'+00' * (kind == 'TIMESTAMPTZ')}'", kind)

    def _sqlite_time(self, feature: Feature, sql: str) -> str:
        """ISO text in UTC, which sorts as time does. SQLite itself would round the fraction."""
        function, length = ("TIME", 8) if feature.clock == TIME_OF_DAY else ("DATETIME", 19)
        zone = f"LTRIM(SUBSTR({sql}, {length + 2}), '0123456789')"
        fraction = f"SUBSTR({sql}, {length + 1}, LENGTH({sql}) - {length} - LENGTH({zone}))"
        return (
            f"CASE SUBSTR({sql}, {length + 1}, 1) WHEN '.' "
            f"THEN {function}(SUBSTR({sql}, 1, {length}) || {zone}) "
            f"|| RTRIM(RTRIM({fraction}, '0'), '.') "
            f"ELSE {function}({sql}) END"
        )

    def _refusal(self, feature: Feature, what: str) -> InputError:
        return InputError(
            f"Column {feature.name!r} has {what}, which {self.name} cannot compare as the tree "
            "does. Convert it to text or to plain numbers, and fit again."
        )


def _fit_in_floats(levels: Array) -> bool:
    return all(
        isinstance(level, float) or (type(level) is int and abs(level) < 2**53)
        for level in python_values(levels)
    )
