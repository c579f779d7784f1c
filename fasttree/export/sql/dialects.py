"""Spells values and operations so that each database compares them as `predict` does."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import numpy as np

from fasttree.arrays import AnyArray
from fasttree.data.encode.times import is_time, tick_length
from fasttree.data.matching import kind_of
from fasttree.data.schema import Feature
from fasttree.data.spelling.marks import SPACES
from fasttree.data.values import TIME_OF_DAY
from fasttree.display.values import UNSAFE, python_values
from fasttree.errors import InputError, needing_extra

with needing_extra("sql", "Writing SQL"):
    from sqlglot import exp

DIALECTS = {name: name for name in ("sqlite", "duckdb", "postgres")} | {"postgresql": "postgres"}
# These go by code point: they are invisible, act on a terminal, or may be read as escapes.
_SPELLED_OUT = re.compile(f"({UNSAFE.pattern}|\\\\|[{SPACES.replace(' ', '')}])")
_NOT_STORED = re.compile("[\x00\ud800-\udfff]")
_TYPES = {
    "text": {
        "sqlite": ["text", "blob"],
        "duckdb": ["VARCHAR"],
        "postgres": ["text", "character varying", "character", "citext"],
    },
    "boolean": {"sqlite": ["integer"], "duckdb": ["BOOLEAN"], "postgres": ["boolean"]},
    "real": {"postgres": ["real"]},
    "padded text": {"postgres": ["character"]},
}
MICROSECOND = 10**12
_LONGEST_POSTGRES_NAME = 63  # It is in bytes.
_CHUNK = 64


def chained(parts: list[str], joint: str) -> str:
    """Joins the parts in bracketed groups, since databases refuse a chain of 1,000 operators."""
    while len(parts) > _CHUNK:
        parts = [f"({joint.join(parts[i : i + _CHUNK])})" for i in range(0, len(parts), _CHUNK)]
    return joint.join(parts)


class Dialect:
    def __init__(self, name: str) -> None:
        self.name, self.is_sqlite = name, name == "sqlite"

    def as_compared(self, name: str) -> str:
        """Returns a name as the database compares it, so that names that clash come out equal."""
        if self.name != "postgres":
            return name.lower()
        return name.encode(errors="replace")[:_LONGEST_POSTGRES_NAME].decode(errors="ignore")

    def distinct_names(self, wanted: list[str], taken: list[str]) -> list[str]:
        """Adds a number to each name that would clash, within the length that PostgreSQL keeps."""
        names, used = [], set(map(self.as_compared, taken))
        for name in wanted:
            stem, n = name, 1
            while self.as_compared(name) in used:
                n += 1
                if self.name == "postgres":
                    stem = self.as_compared(f"_{n}{stem}").removeprefix(f"_{n}")
                name = f"{stem}_{n}"
            names.append(name)
            used.add(self.as_compared(name))
        return names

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
            parts = [f"{function}({', '.join(run)})" if run[1:] else run[0] for run in groups]
        return parts[0]

    def has_type(self, sql: str, kind: str) -> str:
        is_postgres = self.name == "postgres"
        found = self.cast(f"PG_TYPEOF({sql})", "TEXT") if is_postgres else f"TYPEOF({sql})"
        return f"{found} IN ({self.texts(_TYPES[kind][self.name])})"

    def double(self, sql: str) -> str:
        """Reads a cell as the number that a driver would return, with NULL for NaN."""
        value = self.cast(sql, "DOUBLE")
        if self.is_sqlite:
            return value
        if self.name == "postgres":  # It sends a real as its shortest decimal.
            decimal = self.cast(self.cast(sql, "TEXT"), "DOUBLE")
            value = f"CASE WHEN {self.has_type(sql, 'real')} THEN {decimal} ELSE {value} END"
        return f"NULLIF({value}, {self.cast(self.text('NaN'), 'DOUBLE')})"

    def exact_text(self, sql: str, keeps_padding: bool) -> str:
        """Reads a cell as the text that a driver would return. A cast would trim a char(n)."""
        text = self.cast(sql, "TEXT")
        if self.name == "postgres" and keeps_padding:
            is_padded = f"{self.has_type(sql, 'padded text')} AND {sql} IS NOT NULL"
            text = f"CASE WHEN {is_padded} THEN CONCAT({sql}) ELSE {text} END"
        return self.by_code_point(text)

    def by_code_point(self, text: str) -> str:
        """Compares text exactly, since a column's collation may be blind to case or accents."""
        return f"{text} COLLATE BINARY" if self.is_sqlite else f'{text} COLLATE "C"'

    def translated(self, text: str, letters: dict[str, str]) -> str:
        old, new = self.text("".join(letters)), self.text("".join(letters.values()))
        if not self.is_sqlite:
            return f"TRANSLATE({text}, {old}, {new})"
        # SQLite has no such function, so this takes off one letter at a time.
        letter = "SUBSTR(rest, 1, 1)"
        twin = f"COALESCE(SUBSTR({new}, NULLIF(INSTR({old}, {letter}), 0), 1), {letter})"
        return (
            f"(WITH RECURSIVE letters(done, rest) AS (SELECT '', {text} UNION ALL SELECT "
            f"done || {twin}, SUBSTR(rest, 2) FROM letters WHERE rest <> '') "
            "SELECT done FROM letters WHERE rest = '')"
        )

    def matches(self, text: str, pattern: str) -> str:
        """Tests text against a regular expression. SQLite has none, so it must not get here."""
        pattern = self.text(pattern)
        if self.name == "postgres":
            return f"{text} ~ {pattern}"
        return f"REGEXP_MATCHES({text}, {pattern})"

    def failure(self, message: str, text: str, kind: str) -> str:
        """Returns an expression of type `kind` that stops the query with the message and text."""
        words = f"{self.text(message)} || {text}"
        if self.name == "postgres":
            return self.cast(words, kind)
        return f"JSON_EXTRACT('0', {words})" if self.is_sqlite else f"ERROR({words})"

    def texts(self, texts: Iterable[str]) -> str:
        return ", ".join(map(self.text, texts))

    def can_hold(self, text: str) -> bool:
        return not _NOT_STORED.search(text) or (self.name != "postgres" and "\x00" in text)

    def values(self, feature: Feature, values: AnyArray) -> list[str]:
        """Writes levels or thresholds as literals. A float32 has two, for either column width."""
        if is_time(values.dtype):
            return [self._time(feature, value) for value in values]
        if kind_of(values, "") not in ("text", "numbers"):
            raise self._refusal(feature, "values that are neither all text nor all numbers")
        if values.dtype.kind == "f" and values.itemsize < 8:
            pairs = zip(values.tolist(), python_values(values), strict=True)
            return [", ".join(map(self.number, dict.fromkeys(pair))) for pair in pairs]
        plain = python_values(values)
        for value in plain:
            overflows = isinstance(value, int) and not -(2**63) <= value < 2**63
            is_wide = overflows or isinstance(value, Decimal)
            if not isinstance(value, str | int | float | Decimal) or (is_wide and self.is_sqlite):
                raise self._refusal(feature, f"numbers such as {value}")
        return list(map(self.literal, plain))

    def literal(self, value: Any) -> str:
        if isinstance(value, bool) and self.is_sqlite:  # TRUE could name a column.
            return str(int(value))
        if isinstance(value, float):
            return self.number(value)
        if isinstance(value, Decimal):
            return f"{value:f}"
        if isinstance(value, int):
            return exp.convert(value).sql(self.name)
        return self.text(str(value))

    def text(self, text: str) -> str:
        if not self.can_hold(text):
            raise InputError(f"{self.name} cannot hold the text {text!r}. Clean it, and fit again.")
        function = "CHAR" if self.is_sqlite else "CHR"
        parts = [
            f"{function}({ord(part)})" if i % 2 else exp.Literal.string(part).sql(self.name)
            for i, part in enumerate(_SPELLED_OUT.split(text))
            if part or not text
        ]
        return f"({chained(parts, ' || ')})" if parts[1:] else parts[0]

    def share(self, value: float) -> str:
        """Writes a float that may be read one bit off."""
        # DuckDB takes a literal with no exponent for a decimal.
        return repr(value) + "e0" * (self.name == "duckdb" and "e" not in repr(value))

    def number(self, value: float) -> str:
        """Writes a float so that the database reads it exactly."""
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

    def counts_nanoseconds(self, feature: Feature) -> bool:
        """Tells whether times go as integers: DuckDB cannot compare its two time-of-day types."""
        return self.name == "duckdb" and feature.clock == TIME_OF_DAY

    def _time(self, feature: Feature, value: Any) -> str:
        if self.counts_nanoseconds(feature):
            return str(value.astype("m8[ns]").astype(np.int64))
        ticks = int(value.view(np.int64))
        microseconds, rest = divmod(ticks * tick_length(value.dtype), MICROSECOND)
        if value.dtype.kind == "m" and feature.clock != TIME_OF_DAY:
            if self.is_sqlite or (rest and feature.levels is not None):
                raise self._refusal(feature, "durations" + " this fine" * (not self.is_sqlite))
            return self.cast(f"'{microseconds} microseconds'", "INTERVAL")
        instant = value if value.dtype.kind == "M" else np.datetime64(0, "s") + value
        text = str(instant + np.timedelta64(0, "s")).replace("T", " ")
        if not re.match(r"\d{4}-", text):
            raise self._refusal(feature, f"dates such as {text}")
        kind = time_type_of(feature)
        start = 11 if kind == "TIME" else 0
        if self.is_sqlite:
            return f"'{text[start:19]}{text[19:].rstrip('0').rstrip('.')}'"
        if rest and self.name == "duckdb" and kind == "TIMESTAMP":
            return f"CAST('{text[:29]}' AS TIMESTAMP_NS)"
        if rest and feature.levels is not None:
            raise self._refusal(feature, "times this fine")
        return self.cast(f"'{text[start:26]}{'+00' * (kind == 'TIMESTAMPTZ')}'", kind)

    def _refusal(self, feature: Feature, what: str) -> InputError:
        return InputError(
            f"Column {feature.name!r} has {what}, which {self.name} cannot compare as the tree "
            "does. Convert it to text or to plain numbers, and fit again."
        )


def time_type_of(feature: Feature) -> str:
    return {"": "TIMESTAMP", TIME_OF_DAY: "TIME"}.get(feature.clock, "TIMESTAMPTZ")
