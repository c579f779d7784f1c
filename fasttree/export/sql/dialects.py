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
from fasttree.errors import InputError, check_choice, needing_extra
from fasttree.export.sql.syntax import ALIASES, SYNTAXES

with needing_extra("sql", "Writing SQL"):
    from sqlglot import exp

# These go by code point: they are invisible, act on a terminal, or may be read as escapes
# or, by Spark, as a variable.
_SPELLED_OUT = re.compile(f"({UNSAFE.pattern}|\\\\|\\$(?={{)|[{SPACES.replace(' ', '')}])")
_NOT_STORED = re.compile("[\x00\ud800-\udfff]")
MICROSECOND = 10**12
_LONGEST_POSTGRES_NAME = 63  # It is in bytes.
_CHUNK = 64


def chained(parts: list[str], joint: str) -> str:
    """Joins the parts in bracketed groups, since databases refuse a chain of 1,000 operators."""
    while len(parts) > _CHUNK:
        parts = [f"({joint.join(parts[i : i + _CHUNK])})" for i in range(0, len(parts), _CHUNK)]
    return joint.join(parts)


def _folded(function: str, parts: list[str]) -> str:
    """Calls a function on the parts in groups, since databases limit its arguments."""
    while len(parts) > 1:
        groups = [parts[i : i + _CHUNK] for i in range(0, len(parts), _CHUNK)]
        parts = [f"{function}({', '.join(run)})" if run[1:] else run[0] for run in groups]
    return parts[0]


class Dialect:
    def __init__(self, name: str) -> None:
        check_choice(
            "dialect", ALIASES.get(name, name) if isinstance(name, str) else name, SYNTAXES
        )
        self.name = ALIASES.get(name, name)
        self.syntax, self.is_sqlite = SYNTAXES[self.name], self.name == "sqlite"

    def as_compared(self, name: str) -> str:
        """Returns a name as the database compares it, so that names that clash come out equal."""
        if self.name != "postgres":
            return name.lower() if self.syntax.ignores_case else name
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
        # Spark would put a setting in place of ${...}, and BigQuery read an escape.
        is_misread = {"spark": "${", "bigquery": "\\"}.get(self.name, "\x00") in name
        if not name or _NOT_STORED.search(name) or is_misread:
            raise InputError(f"SQL cannot name a column or table {name!r}. Rename it.")
        return exp.to_identifier(name, quoted=True).sql(self.syntax.sqlglot)

    def output_name(self, name: str) -> str:
        """Replaces what the database does not allow in the name of a column that a query makes."""
        if self.name == "bigquery":
            return re.sub(r"\W", "_", name)
        if self.name == "mysql":
            return re.sub("[\U00010000-\U0010ffff]", "_", name)
        return name.replace("${", "$_") if self.name == "spark" else name

    def _type(self, kind: str) -> str:
        own = self.syntax.types.get(kind)
        return own or exp.DataType.build(kind, dialect="duckdb").sql(self.syntax.sqlglot)

    def cast(self, sql: str, kind: str) -> str:
        return f"CAST({sql} AS {self._type(kind)})"

    def joined(self, texts: list[str]) -> str:
        if self.syntax.has_pipes:
            return f"({chained(texts, ' || ')})"
        return _folded("CONCAT", texts)

    def greatest(self, parts: list[str]) -> str:
        return _folded("MAX" if self.is_sqlite else "GREATEST", parts)

    def has_type(self, sql: str, kind: str) -> str:
        return self.syntax.has_type[kind].format(sql)

    def double(self, sql: str) -> str:
        """Reads a cell as the number that a driver would return, with NULL for NaN."""
        value = self.cast(sql, "DOUBLE")
        if self.name == "postgres":  # It sends a real as its shortest decimal.
            decimal = self.cast(self.cast(sql, "TEXT"), "DOUBLE")
            value = f"CASE WHEN {self.has_type(sql, 'real')} THEN {decimal} ELSE {value} END"
        if self.name == "sqlserver":  # It would cast empty text to 0.
            value = f"CASE WHEN {self.cast(sql, 'TEXT')} <> '' THEN {value} END"
        return self.syntax.without_nan.format(value)

    def exact_text(self, sql: str, keeps_padding: bool) -> str:
        """Reads a cell as the text that a driver would return. A cast would trim a char(n)."""
        text = self.cast(sql, "TEXT")
        if self.name == "postgres" and keeps_padding:
            is_padded = f"{self.has_type(sql, 'padded text')} AND {sql} IS NOT NULL"
            text = f"CASE WHEN {is_padded} THEN CONCAT({sql}) ELSE {text} END"
        return self.by_code_point(text)

    def by_code_point(self, text: str) -> str:
        """Compares text exactly, since a column's collation may be blind to case or accents."""
        return self.syntax.exact.format(text)

    def trimmed(self, text: str) -> str:
        return self.syntax.trimmed.format(text, self.text(SPACES))

    def translated(self, text: str, letters: dict[str, str]) -> str:
        if self.name == "mysql":  # It has no such function. No new letter is also an old one.
            for letter, twin in letters.items():
                text = f"REPLACE({text}, {self.text(letter)}, {self.text(twin)})"
            return text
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
        """Tests text against a regular expression, if the database has those."""
        if self.name == "snowflake":  # Its groups cannot be kept from capturing.
            pattern = pattern.replace("(?:", "(")
        return self.syntax.matches.format(text, self.text(pattern))

    def failure(self, message: str, text: str, kind: str) -> str:
        """Returns an expression of type `kind` that stops the query with the message and text."""
        return self.syntax.failure.format(self.joined([self.text(message), text]), self._type(kind))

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
        if self.name == "sqlserver" and any(str(value).endswith(" ") for value in plain):
            raise self._refusal(feature, "text that ends in a space")
        for value in plain:
            overflows = isinstance(value, int) and not -(2**63) <= value < 2**63
            is_wide = overflows or isinstance(value, Decimal)
            if not isinstance(value, str | int | float | Decimal) or (is_wide and self.is_sqlite):
                raise self._refusal(feature, f"numbers such as {value}")
        return list(map(self.literal, plain))

    def literal(self, value: Any) -> str:
        if isinstance(value, bool) and not self.syntax.has_booleans:
            return str(int(value))
        if isinstance(value, float):
            return self.number(value)
        if isinstance(value, Decimal):
            return f"{value:f}"
        if isinstance(value, int):
            return str(value).upper()
        return self.text(str(value))

    def text(self, text: str) -> str:
        if not self.can_hold(text):
            raise InputError(f"{self.name} cannot hold the text {text!r}. Clean it, and fit again.")
        parts = [
            self.syntax.character.format(ord(part), part.encode().hex())
            if i % 2
            else self._quoted(part)
            for i, part in enumerate(_SPELLED_OUT.split(text))
            if part or not text
        ]
        return self.joined(parts) if parts[1:] else parts[0]

    def _quoted(self, text: str) -> str:
        # Without its prefix, a literal would be in the connection's or the database's code page.
        prefix = {"mysql": "_utf8mb4", "sqlserver": "N"}.get(self.name, "") * (not text.isascii())
        return prefix + exp.Literal.string(text).sql(self.syntax.sqlglot)

    def share(self, value: float) -> str:
        """Writes a float that may be read one bit off."""
        if self.name == "snowflake":  # It takes even a literal with an exponent for a decimal.
            return self.cast(f"'{value!r}'", "DOUBLE")
        return repr(value) if "e" in repr(value) else self.syntax.number.format(repr(value))

    def number(self, value: float) -> str:
        """Writes a float so that the database reads it exactly."""
        if math.isinf(value):
            if not self.syntax.has_infinity:
                raise InputError(f"{self.name} has no infinity. Replace it, and fit again.")
            sign, word = "-" * (value < 0), "inf" if self.name == "snowflake" else "Infinity"
            return f"{sign}9e999" if self.is_sqlite else self.cast(f"'{sign}{word}'", "DOUBLE")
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
            if self.is_sqlite or "INTERVAL" in self.syntax.types:
                raise self._refusal(feature, "durations")
            if rest and feature.levels is not None:
                raise self._refusal(feature, "durations this fine")
            return self.cast(f"'{microseconds} microseconds'", "INTERVAL")
        instant = value if value.dtype.kind == "M" else np.datetime64(0, "s") + value
        text = str(instant + np.timedelta64(0, "s")).replace("T", " ")
        if not re.match(r"\d{4}-", text):
            raise self._refusal(feature, f"dates such as {text}")
        kind = time_type_of(feature)
        if self.syntax.types.get(kind, kind) is None:
            raise self._refusal(feature, "times of day" if kind == "TIME" else "dates with a zone")
        start = 11 if kind == "TIME" else 0
        if self.is_sqlite:
            return f"'{text[start:19]}{text[19:].rstrip('0').rstrip('.')}'"
        if rest and self.name == "duckdb" and kind == "TIMESTAMP":
            return f"CAST('{text[:29]}' AS TIMESTAMP_NS)"
        if rest and feature.levels is not None:
            raise self._refusal(feature, "times this fine")
        return self.cast(f"'{text[start:26]}{'+00:00' * (kind == 'TIMESTAMPTZ')}'", kind)

    def _refusal(self, feature: Feature, what: str) -> InputError:
        return InputError(
            f"Column {feature.name!r} has {what}, which {self.name} cannot compare as the tree "
            "does. Convert it to text or to plain numbers, and fit again."
        )


def time_type_of(feature: Feature) -> str:
    return {"": "TIMESTAMP", TIME_OF_DAY: "TIME"}.get(feature.clock, "TIMESTAMPTZ")
