"""Cleans the columns of words by their distinct texts, which are tallied over all batches."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fasttree.data.reading.groups import Groups, bare_texts, is_mark, normalized, with_nulls
from fasttree.data.spelling.marks import SPACES
from fasttree.data.spelling.words import case_variants, usual_spellings
from fasttree.io.options import notice

UNKNOWN = "?"
_PUNCTUATION = ".,;。"


def tally(groups: Groups, names: Sequence[str], picked: Sequence[int]) -> pl.DataFrame:
    """Counts the cells of each `picked` column and text. A pair may have several rows."""
    is_picked = np.zeros(len(names), bool)
    is_picked[picked] = True
    kept = np.flatnonzero(is_picked[groups.columns])
    columns = pl.Series("column", names, pl.String).gather(groups.columns[kept])
    return pl.DataFrame(
        [columns, groups.texts.gather(kept).alias("text"), pl.Series("n", groups.sizes[kept])]
    )


def tally_all(columns: Iterable[pl.Series]) -> pl.DataFrame:
    columns = list(columns)
    return tally(Groups(columns), [column.name for column in columns], range(len(columns)))


def merged(*tallies: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(tallies).group_by("column", "text").sum()


class WordTally:
    """Collects what `tally` gives for each batch."""

    def __init__(self, first: pl.DataFrame | None = None) -> None:
        self._parts = [] if first is None else [first]

    def add(self, counts: pl.DataFrame) -> None:
        self._parts.append(counts)

    def compact(self) -> None:
        """Merges the parts now and then, so that they take memory in step with the words."""
        if self._parts and sum(map(len, self._parts)) > 4 * len(self._parts[0]):
            self._parts = [merged(*self._parts)]

    def counts(self) -> pl.DataFrame:
        return pl.concat(self._parts or [tally_all([])])


@dataclass(frozen=True)
class Words:
    """Has the `meaning` of each `column` and `text` that does not stand for itself."""

    changes: pl.DataFrame

    @staticmethod
    def of(
        counts: pl.DataFrame,
        missing_values: Collection[str],
        with_unknowns: Collection[str],
        with_marks: Collection[str],
    ) -> "Words":
        """`?` is missing in the columns `with_unknowns`, and NA in those `with_marks`."""
        meanings, columns = counts["text"], counts["column"]
        if missing_values or meanings.str.contains("^$|^[^!-~]|[^ -~]| $").any():
            meanings = bare_texts(meanings, missing_values)
        if with_marks:
            meanings = with_nulls(meanings, is_mark(meanings) & columns.is_in(list(with_marks)))
        if (is_unknown := meanings == UNKNOWN).any():
            is_unknown &= columns.is_in(list(with_unknowns))
            meanings = with_nulls(meanings, is_unknown)
            if names := columns.filter(is_unknown).unique().sort().to_list():
                more = f" and {len(names) - 1} more" * (len(names) > 1)
                notice(
                    f"In column {names[0]!r}{more}, {UNKNOWN!r} is read as missing. "
                    "--categorical keeps it as a value."
                )
        counts = _with_usual_case(counts.hstack([meanings.alias("meaning")]))
        _report_punctuation(counts)
        if not (is_changed := counts["meaning"].ne_missing(counts["text"])).any():
            return Words(counts.clear())
        return Words(counts.filter(is_changed).drop("n").unique())

    def spellings(self) -> dict[str, dict[str, str]]:
        """Lists by column the trimmed texts that became another word."""
        if self.changes.is_empty():
            return {}
        changes = self.changes.with_columns(pl.col("text").str.strip_chars(SPACES))
        found: dict[str, dict[str, str]] = {}
        for column, text, meaning in sorted(
            changes.filter(pl.col("text") != pl.col("meaning")).rows()
        ):
            found.setdefault(column, {})[text] = meaning
        return found

    def cleaned(self, columns: list[pl.Series]) -> list[pl.Series]:
        changed = set(self.changes["column"].unique()) if len(self.changes) else set()
        picked = [column for column in columns if column.name in changed]
        if not picked:
            return columns
        groups, names = Groups(picked), [column.name for column in picked]
        texts = pl.DataFrame(
            {"column": pl.Series(names).gather(groups.columns), "text": groups.texts}
        )
        changes = self.changes.with_columns(is_changed=True)
        texts = texts.join(changes, ["column", "text"], "left", maintain_order="left")
        meanings = texts["meaning"].zip_with(texts["is_changed"].is_not_null(), groups.texts)
        cleaned = dict(zip(names, groups.spread(meanings), strict=True))
        return [cleaned.get(column.name, column).alias(column.name) for column in columns]


def with_usual_spellings(table: pl.DataFrame) -> pl.DataFrame:
    counts = tally_all(column for column in table if column.dtype == pl.String)
    return pl.DataFrame(Words.of(counts, (), (), ()).cleaned(table.get_columns()))


def _with_usual_case(counts: pl.DataFrame) -> pl.DataFrame:
    """Gives the words that differ only in letter case their commonest spelling."""
    meanings = counts["meaning"]
    keys = normalized(meanings, "NFKC").str.to_lowercase()
    if keys.equals(meanings) or (keys := keys.hash()).n_unique() == meanings.n_unique():
        return counts
    alike = counts.with_columns(key=keys).filter(pl.col("key").is_duplicated())
    alike = alike.unique(["column", "meaning"]).filter(pl.struct("column", "key").is_duplicated())
    for name in sorted(set(alike["column"])):
        known = counts.filter(column=name).drop_nulls("meaning")
        n_rows = dict(known.group_by("meaning").agg(pl.col("n").sum()).rows())
        if usual := usual_spellings(case_variants(n_rows), n_rows):
            notice(
                f"In column {name!r}, words that differ only in letter case are one value: "
                f"{min(usual)!r} is read as {usual[min(usual)]!r}."
            )
            replaced = pl.when(column=name).then(pl.col("meaning").replace(usual))
            counts = counts.with_columns(replaced.otherwise("meaning"))
    return counts


def _report_punctuation(counts: pl.DataFrame) -> None:
    """Points out words such as `low` and `low.`, which may or may not be one value."""
    is_punctuated = counts["meaning"].str.contains(f"[^ -@][{_PUNCTUATION}]$")
    if not is_punctuated.any():
        return
    bare = pl.col("meaning").str.strip_chars_end(_PUNCTUATION)
    punctuated = counts.filter(is_punctuated).select("column", bare, written="meaning")
    pairs = punctuated.join(counts, ["column", "meaning"], "semi").sort("column", "written")
    for name, word, written in pairs.unique("column", keep="first", maintain_order=True).rows():
        notice(
            f"Column {name!r} has both {word!r} and {written!r}, which are two values. "
            "If they mean the same, spell them alike."
        )
