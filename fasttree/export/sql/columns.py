"""Reads a table's columns in SQL as `predict` reads them: cleaned, and NULL where missing.

Text that a query cannot read as the tree does makes it fail. It never passes for a missing value.
"""

from functools import reduce

from fasttree.data.cleaning import Cleaning, Spellings
from fasttree.data.encode.times import tick_length
from fasttree.data.matching import kind_of
from fasttree.data.schema import Feature
from fasttree.data.spelling.marks import MISSING_MARKS
from fasttree.data.spelling.numbers import CURRENCIES, amount_pattern
from fasttree.data.values import TIME_OF_DAY
from fasttree.display.values import python_values
from fasttree.export.sql.dialects import MICROSECOND, Dialect, time_type_of

_DIGIT = "[0-9]"
_ISO_DATE = f"{_DIGIT * 4}-{_DIGIT * 2}-{_DIGIT * 2}"
_CLOCK = "[0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]{1,6})?)?"
_ZONE = " ?(Z|UTC|[+-][0-9]{2}(:?[0-9]{2})?)"


class ColumnReader:
    """Reads one column, called `raw` in the innermost SELECT.

    `steps` has a named expression for each further SELECT, and `value` uses those names.
    """

    def __init__(self, sql: Dialect, feature: Feature, cleaning: Cleaning | None, raw: str) -> None:
        self._sql, self._feature, self._raw = sql, feature, raw
        self._cleaning, self._is_cleaned = cleaning or Cleaning(), cleaning is not None
        self._style = self._cleaning.styles.get(feature.name)  # It is None unless it was text.
        # MySQL would cast any text to 0, so there a column is always checked as if it were text.
        self._reads_text = bool(sql.syntax.matches) and (
            self._style is not None or sql.name == "mysql"
        )
        self.steps: list[tuple[str, str]] = []
        if feature.holds in ("dates", "times"):
            marks = sql.values(feature, self._cleaning.missing_dates(feature))
            self.value = _null_if(self._time(), marks)
        elif feature.levels is not None and kind_of(feature.levels, "") == "text":
            self.value = self._words(python_values(feature.levels))
        else:
            marks = list(map(sql.number, self._cleaning.missing_numbers(feature)))
            self.value = _null_if(self._number(), marks)

    def _step(self, purpose: str, expression: str) -> str:
        self.steps.append((name := f"{self._raw}_{purpose}", expression))
        return name

    def _text_step(self) -> str:
        """Adds a step for the trimmed text, which is NULL if the cell is not of a text type."""
        text = self._sql.trimmed(self._sql.cast(self._raw, "TEXT"))
        is_text = self._sql.has_type(self._raw, "text")
        return self._step("text", f"CASE WHEN {is_text} THEN {text} END")

    def _read(self, text: str, typed: str, is_readable: str, parsed: str) -> str:
        """Gives `typed` for a cell that is not text, `parsed` for readable text, or else fails."""
        sql, missing_values = self._sql, self._cleaning.missing_values
        is_missing = f"LOWER({text}) IN ({sql.texts(['', *sorted(MISSING_MARKS)])})"
        is_missing += f" OR {text} IN ({sql.texts(missing_values)})" if missing_values else ""
        is_number = self._feature.holds not in ("dates", "times")
        kind = "numbers" if is_number else "ISO dates"
        message = f"Column {self._feature.name} needs {kind}, and has "
        failure = sql.failure(message, text, "DOUBLE" if is_number else time_type_of(self._feature))
        whens = [(f"{text} IS NULL", typed), (is_missing, "NULL"), (is_readable, parsed)]
        return _case("", whens, failure)

    def _words(self, levels: list[str]) -> str:
        sql, raw = self._sql, self._raw
        spellings = Spellings(self._feature.name, levels, self._cleaning)
        keeps_padding = not self._is_cleaned or any(level.endswith(" ") for level in levels)
        text = sql.exact_text(raw, keeps_padding)
        # Loaders take yes and no for booleans, which some databases hold as 1 and 0.
        as_digits = sql.name in ("sqlite", "mysql", "sqlserver")
        truths = [
            (sql.text(word), sql.text(level))
            for truth, level in spellings.truths().items()
            if (word := str(int(truth)) if as_digits else str(truth).lower()) not in levels
        ]
        if truths:
            text = _case("", [(sql.has_type(raw, "boolean"), _case(text, truths, text))], text)
        if not self._is_cleaned:
            return sql.exact_text(text, False) if truths else text
        text = self._step("text", text)
        value = trimmed = self._step("trimmed", sql.by_code_point(sql.trimmed(text)))

        def whens(meanings: dict[str, str | None]) -> list[tuple[str, str]]:
            return [
                (sql.text(key), "NULL" if level is None else sql.text(level))
                for key, level in meanings.items()
                if sql.can_hold(key)
            ]

        if spellings.lowered:
            lowered = sql.translated(trimmed, spellings.letters)
            value = _case(lowered, whens(spellings.lowered), value)
        changed = {key: level for key, level in spellings.trimmed.items() if key != level}
        value = _case(trimmed, whens(changed), value)
        # The levels themselves come first, which also spares clean text the rest.
        if levels:
            value = _case("", [(f"{text} IN ({sql.texts(levels)})", text)], value)
        return sql.by_code_point(value)

    def _number(self) -> str:
        sql, feature, raw = self._sql, self._feature, self._raw
        in_floats = feature.cuts is None and (feature.levels is None or _fit_in_floats(feature))
        if sql.name == "mysql" and not in_floats:  # The failure is cast, or all would be floats.
            failure = sql.failure(f"Column {feature.name} needs a type of number: ", raw, "DOUBLE")
            is_text = f"{sql.has_type(raw, 'text')} AND {raw} IS NOT NULL"
            return _case("", [(is_text, f"CAST({failure} AS SIGNED)")], raw)
        if not sql.is_sqlite and not in_floats:
            return raw
        typed = sql.double(raw) if in_floats else raw
        if not sql.is_sqlite and (not self._reads_text or feature.holds == "booleans"):
            return typed
        text = self._text_step()
        point, group = (",", ".") if self._style == "," else (".", ",")
        removed = CURRENCIES + group if self._style else CURRENCIES * (self._style is not None)
        removed += "" if sql.is_sqlite else " '"
        digits = text
        for mark in removed:
            digits = f"REPLACE({digits}, {sql.text(mark)}, '')"
        digits = f"REPLACE({digits}, ',', '.')" if point == "," else digits
        if self._style is not None:
            digits = self._step("digits", f"REPLACE({digits}, '%', 'e-2')")
        if not sql.is_sqlite:
            is_readable = sql.matches(text, amount_pattern(point))
            is_readable += "" if self._style else f" AND {text} NOT LIKE '%,%'"
            return self._read(text, typed, is_readable, sql.cast(digits, "DOUBLE"))
        number = f"CAST({digits} AS NUMERIC)"
        # SQLite converts the text for this comparison only if all of it is a number.
        is_readable = f"{number} = {digits}"
        if self._style:
            grouped = f"REPLACE(PRINTF('%,d', ABS(CAST({digits} AS INTEGER))), ',', '{group}')"
            bare = f"TRIM({text}, {sql.text(f'+- {CURRENCIES}')})"
            is_readable += (
                f" AND (INSTR({text}, '{group}') = 0 OR {bare} || '{point}' GLOB {grouped} || "
                f"'{point}*' AND {bare} NOT GLOB '*{point}*{group}*')"
            )
        parsed = sql.cast(digits, "DOUBLE") if in_floats else number
        return self._read(text, typed, is_readable, parsed)

    def _time(self) -> str:
        sql, feature, raw = self._sql, self._feature, self._raw
        if sql.is_sqlite:
            return self._sqlite_time()
        if sql.counts_nanoseconds(feature):
            return f"EPOCH_NS({raw})"
        dtype = feature.time_type if feature.levels is None else feature.levels.dtype
        assert dtype is not None
        is_duration = dtype.kind == "m" and feature.clock != TIME_OF_DAY
        if not self._reads_text or is_duration or tick_length(dtype) < MICROSECOND:
            return raw
        time = f"[T ]{_CLOCK}{_ZONE}" if feature.clock else f"([T ]{_CLOCK})?"
        pattern = _CLOCK if feature.clock == TIME_OF_DAY else _ISO_DATE + time
        text, kind = self._text_step(), time_type_of(feature)
        is_readable = sql.matches(text, f"^{pattern}$")
        parsed = sql.cast(text, kind)
        if sql.name == "mysql":  # It casts 30 February to NULL, and would turn the CASE into text.
            is_readable += f" AND {parsed} IS NOT NULL"
            return sql.cast(self._read(text, sql.cast(raw, kind), is_readable, parsed), kind)
        return self._read(text, sql.cast(raw, kind), is_readable, parsed)

    def _sqlite_time(self) -> str:
        """Reads a time as ISO text in UTC, which sorts as time does and keeps its fraction."""
        written = self._step("text", self._sql.trimmed(self._sql.cast(self._raw, "TEXT")))
        # SQLite knows a zone only as Z or +05:30.
        offset = f"{written} GLOB '*:*[+-]{_DIGIT * 2}"
        with_colon = f"SUBSTR({written}, 1, LENGTH({written}) - 2) || ':' || SUBSTR({written}, -2)"
        zones = [(f"{offset}'", f"{written} || ':00'"), (f"{offset}{_DIGIT * 2}'", with_colon)]
        text = self._step("iso", _case("", zones, f"REPLACE({written}, 'UTC', 'Z')"))
        is_clock = self._feature.clock == TIME_OF_DAY
        function, length = ("TIME", 8) if is_clock else ("DATETIME", 19)
        start = f"{_DIGIT * 2}:" if is_clock else _ISO_DATE
        zone = f"LTRIM(SUBSTR({text}, {length + 2}), '0123456789')"
        fraction = f"SUBSTR({text}, {length + 1}, LENGTH({text}) - {length} - LENGTH({zone}))"
        in_full = f"{function}(SUBSTR({text}, 1, {length}) || {zone})"
        in_full += f" || RTRIM(RTRIM({fraction}, '0'), '.')"
        # SQLite's functions would round a fraction of a second, so it is carried over as text.
        after_seconds = f"SUBSTR({text}, {length + 1}, 1)"
        parsed = _case(after_seconds, [("'.'", in_full)], f"{function}({text})")
        is_readable = f"{text} GLOB '{start}*' AND {function}({text}) IS NOT NULL"
        if not is_clock:
            # SQLite would take 30 February for a day in March, and ignore whether there is a zone.
            is_readable += f" AND DATE(SUBSTR({text}, 1, 10), '+0 days') = SUBSTR({text}, 1, 10)"
            has_zone = f"SUBSTR({text}, 11) GLOB '*[Z+-]*'"
            if self._style is not None:
                is_readable += f" AND {'' if self._feature.clock else 'NOT '}{has_zone}"
        return self._read(written, "NULL", is_readable, parsed)


def _null_if(value: str, marks: list[str]) -> str:
    return reduce(lambda inner, mark: f"NULLIF({inner}, {mark})", marks, value)


def _case(subject: str, whens: list[tuple[str, str]], otherwise: str) -> str:
    if not whens:
        return otherwise
    branches = " ".join(f"WHEN {test} THEN {result}" for test, result in whens)
    return f"CASE {subject}{' ' * bool(subject)}{branches} ELSE {otherwise} END"


def _fit_in_floats(feature: Feature) -> bool:
    assert feature.levels is not None
    return all(
        isinstance(level, float) or (type(level) is int and abs(level) < 2**53)
        for level in python_values(feature.levels)
    )
