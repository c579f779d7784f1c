"""Finds the traits of a batch of text cells, and converts its columns once their types are known.

polars parses the numbers that are written as programs write them, and a kernel describes those.
Only the other texts, each about once, meet the patterns for currencies, thousands and dates.
"""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from fasttree.arrays import AnyArray, Floats, Ints
from fasttree.data.cleaning import missing_dates, missing_numbers
from fasttree.data.reading import traits as t
from fasttree.data.reading.groups import (
    IS_MARK,
    Groups,
    bare_texts,
    is_mark,
    normalized,
    unstacked,
    with_nulls,
)
from fasttree.data.reading.traits import ColumnType, Example, TraitCounts
from fasttree.data.spelling import dates, numbers
from fasttree.kernels.encode import survey as k

_HAS_ORDER = "^[^0-9]*[0-9]{1,2}[/-][0-9]{1,2}[/-]"
# Any text that does not match this is a word.
_MAY_BE_OTHER = f"^[^A-Za-z]|[^!-~]$|^$|^(?i-u:inf|infinity)$|{dates.STARTS_WITH_NAME}|{IS_MARK}"


class Survey:
    """Surveys columns of equal length. `lines` has the number by which each row is cited."""

    def __init__(
        self,
        columns: Sequence[pl.Series],
        missing_values: Collection[str],
        lines: Ints | None = None,
    ) -> None:
        self._columns, self._missing_values = columns, missing_values
        self.names = [column.name for column in columns]
        self.groups = groups = Groups(columns, True, missing_numbers(missing_values))
        self._is_plain, self._traits = groups.traits > 0, groups.traits.copy()
        # For the groups that are not plain numbers: those of each kind, and what they parse to.
        self._parsed: dict[str, tuple[Ints, list[AnyArray] | list[pl.DataFrame]]] = {}
        if len(others := np.flatnonzero(~self._is_plain)):
            self._describe(others, groups.texts.gather(others))
        self.counts = self._counts(np.arange(groups.of_cells.shape[1]) if lines is None else lines)

    def _describe(self, groups: Ints, texts: pl.Series) -> None:
        self._traits[groups] = t.WORD
        text, missing = pl.first(), list(self._missing_values)
        is_other = text.str.contains(_MAY_BE_OTHER) | (text.is_in(missing) if missing else False)
        is_word = texts.to_frame().select(~is_other.fill_null(True)).to_series()
        if is_word.all():
            return
        groups, texts = groups[~is_word.to_numpy()], texts.filter(~is_word)
        texts = normalized(bare_texts(texts, missing), "NFKC")
        self._traits[groups[is_mark(texts).to_numpy()]] = t.MARK
        self._traits[groups[texts.is_null().to_numpy()]] = 0
        if not texts.str.contains("[0-9]|(?i-u:inf)").any():
            return
        # Each kind is tried only on the texts that the earlier ones left.
        for pattern, describe in (
            (dates.MAY_BE_DATE, self._describe_dates),
            (numbers.MAY_BE_NUMBER, self._describe_numbers),
            (dates.MAY_BE_TIME, self._describe_times),
        ):
            if not (is_left := self._traits[groups] == t.WORD).all():
                groups, texts = groups[is_left], texts.filter(pl.Series(is_left))
            if len(groups) and (picked := texts.str.contains(pattern)).any():
                tried = groups[picked.to_numpy()]
                traits = describe(tried, texts.filter(picked))
                self._traits[tried[traits > 0]] = traits[traits > 0]

    def _describe_numbers(self, groups: Ints, texts: pl.Series) -> Ints:
        def matches(pattern: str) -> AnyArray:
            return texts.str.contains(pattern).to_numpy()

        both = [numbers.parse_numbers(texts, mark).cast(pl.Float64).to_numpy() for mark in ".,"]
        self._parsed["numbers"] = groups, both
        traits, value = _style_traits(*both), np.fmax(*both)
        is_in_doubt, is_percentage = traits == k.IN_DOUBT, matches("%$")
        for trait, holds in [
            (k.DOUBTFUL_COMMA, is_in_doubt & matches(",")),
            (k.CODE, matches(numbers.CODE)),
            (k.FRACTION, ~is_in_doubt & ((value != np.rint(value)) | np.isinf(value))),
            (k.HUGE, np.abs(value) >= k.EXACT_IN_FLOAT),
            (k.NO_PERCENTAGE, (value != 0) & ~is_percentage),
            (t.PERCENTAGE, (value != 0) & is_percentage),
            *((trait, matches(f"[{sign}]")) for sign, trait in t.CURRENCY.items()),
        ]:
            traits |= trait * holds
        return (traits | k.NUMBER | t.FORMATTED) * (value == value)

    def _describe_dates(self, groups: Ints, texts: pl.Series) -> Ints:
        first = dates.parse_moments(texts, True)
        second = (
            dates.parse_moments(texts, False) if texts.str.contains(_HAS_ORDER).any() else first
        )
        self._parsed["dates"] = groups, [first, second]
        both = [parts["micros"].cast(pl.Float64).to_numpy() for parts in (first, second)]
        traits = _style_traits(*both)
        traits |= np.where(first["is_zoned"].to_numpy(), t.ZONED_DATE, t.DATE)
        traits |= t.BARE_MONTH * texts.str.contains("^[0-9]+[-/][0-9]+$").to_numpy()
        traits |= k.FRACTION * (first["nanos"].to_numpy() > 0)
        traits |= k.HUGE * (np.abs(np.fmax(*both)) >= 2**63 / 1000)  # It overflows in nanoseconds.
        years = first["short_year"].cast(pl.Int64)
        traits |= ((2 * years + 1) * t.SHORT_YEAR).fill_null(0).to_numpy()
        return traits * ~np.isnan(np.fmax(*both))

    def _describe_times(self, groups: Ints, texts: pl.Series) -> Ints:
        times = dates.parse_times(texts)
        self._parsed["times"] = groups, [times.to_frame()]
        return t.TIME * times.is_not_null().to_numpy()

    def _counts(self, lines: Ints) -> list[TraitCounts]:
        groups, counts = self.groups, [TraitCounts() for _ in self._columns]
        keys = groups.columns.astype(np.int64) << 32 | self._traits
        order = keys.argsort(kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        firsts, sizes = order[starts], np.add.reduceat(groups.sizes[order], starts)
        texts = [text or "" for text in groups.texts.gather(firsts).to_list()]
        examples = map(Example, lines[groups.rows[firsts]].tolist(), texts, sizes.tolist())
        for key, example in zip(keys[firsts].tolist(), examples, strict=True):
            counts[key >> 32].count(key & 0xFFFFFFFF, example)
        return counts

    def missing_marks(self) -> dict[str, str]:
        """Returns by column a text that stands for a missing value, if it has any."""
        groups = np.flatnonzero((self._traits == 0) | (self._traits == t.MARK))
        texts = self.groups.texts.gather(groups).to_list() if len(groups) else []
        return {
            self.names[j]: text
            for j, text in zip(self.groups.columns[groups].tolist(), texts, strict=True)
            if text
        }

    def converted(self, types: Sequence[ColumnType]) -> list[pl.Series]:
        """Converts each column to the narrowest dtype for these cells. Words stay as they are."""
        columns = dict(enumerate(self._columns))
        for style in (".", ","):
            picked = [
                j for j, found in enumerate(types) if found.kind == k.NUMBER
                and (found.style or self._fitting_mark(j)) == style
            ]  # fmt: skip
            columns |= self._numbers(picked, style)
        for j, found in enumerate(types):
            if found.kind not in (k.NUMBER, t.WORD):
                columns[j] = self._moments(j, found)
        return [columns[j].alias(name) for j, name in enumerate(self.names)]

    def _fitting_mark(self, j: int) -> str:
        return "," if self.counts[j].traits & k.NOT_FIRST_STYLE else "."

    def _numbers(self, picked: list[int], style: str) -> dict[int, pl.Series]:
        traits = {j: self.counts[j].traits for j in picked}
        columns: dict[int, pl.Series] = {}
        for has_fractions in (True, False):
            if alike := [j for j in picked if bool(traits[j] & k.FRACTION) == has_fractions]:
                values = self._floats(alike, style)
                floats = pl.Series(values.ravel(), nan_to_null=True)
                if has_fractions:
                    columns |= zip(alike, unstacked(floats, len(alike)), strict=True)
                    continue
                columns |= zip(
                    alike, unstacked(floats.cast(pl.Int64, strict=False), len(alike)), strict=True
                )
                for j, row in zip(alike, values, strict=True):
                    if traits[j] & k.IN_DOUBT and (np.abs(row - np.rint(row)) > 0).any():
                        columns[j] = pl.Series(row.copy(), nan_to_null=True)
                    elif traits[j] & k.HUGE:  # As floats, two large integers could merge.
                        texts = bare_texts(self._columns[j], ())
                        texts = with_nulls(texts, pl.Series(np.isnan(row)))
                        columns[j] = numbers.parse_numbers(texts, style)
        return columns

    def _floats(self, picked: list[int], style: str) -> Floats:
        """Returns a row of values for each of these columns."""
        values, groups, traits = self.groups.values[picked], self.groups, self._traits
        is_picked = np.zeros(len(self._columns), bool)
        is_picked[picked] = True
        is_picked = is_picked[groups.columns]
        # A plain number that is in doubt was parsed with its mark for the decimal mark.
        thousands = k.IN_DOUBT | (k.DOUBTFUL_COMMA if style == "." else 0)
        is_grouped = self._is_plain & (traits & (k.IN_DOUBT | k.DOUBTFUL_COMMA) == thousands)
        if (is_grouped & is_picked).any():
            values = np.where(is_grouped[groups.of_cells[picked]], np.rint(values * 1000), values)
        spelled, both = self._parsed.get("numbers", (np.empty(0, np.int64), [np.empty(0)] * 2))
        if is_picked[spelled].any():
            of_groups, of_cells = np.full(len(traits), np.nan), groups.of_cells[picked]
            of_groups[spelled] = both[style == ","]
            values = np.where(self._is_plain[of_cells], values, of_groups[of_cells])
        for missing in missing_numbers(self._missing_values):
            values[values == missing] = np.nan
        return values

    def _moments(self, j: int, found: ColumnType) -> pl.Series:
        kind = t.KINDS[found.kind]
        if not self.counts[j].traits & found.kind:
            dtype = {t.DATE: pl.Date(), t.TIME: pl.Time()}.get(found.kind, pl.Datetime("us", "UTC"))
            return pl.Series(dtype=dtype).extend_constant(None, len(self._columns[j]))
        parsed, both = self._parsed[kind]
        start, stop = self.groups.columns.searchsorted([j, j + 1]).tolist()
        first, last = parsed.searchsorted([start, stop]).tolist()
        is_second = self.counts[j].traits & k.NOT_FIRST_STYLE or found.style == "month-first"
        parts = both[-1 if is_second else 0][first:last]
        assert isinstance(parts, pl.DataFrame)
        if kind == "times":
            values = parts.to_series()
        else:
            values = dates.as_dates(parts, found.kind == t.ZONED_DATE, found.first_year)
            if missing := missing_dates(self._missing_values).view("i8").tolist():
                values = with_nulls(values, values.dt.epoch("us").is_in(missing).fill_null(False))
        place = np.full(stop - start, last - first, np.uint32)  # The last place is a null.
        place[parsed[first:last] - start] = np.arange(last - first)
        return values.extend_constant(None, 1).gather(place[self.groups.of_cells[j] - start])


def _style_traits(first: Floats, second: Floats) -> Ints:
    """Compares the values in the two styles, which are NaN where a text does not fit."""
    unfit = k.NOT_FIRST_STYLE * np.isnan(first) | k.NOT_SECOND_STYLE * np.isnan(second)
    return np.where((unfit == 0) & (first != second), k.IN_DOUBT, unfit)
