"""Cleans the columns of words by their distinct texts, which are tallied over all batches."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fasttree.data.reading.groups import Groups, bare_texts, is_mark, normalized, with_nulls
from fasttree.data.spelling.marks import SPACES
from fasttree.data.spelling.words import case_variants, usual_spellings
from fasttree.io.options import notice

UNKNOWN = "?"
_PUNCTUATION = ".,;。"


def tally(
    columns: Sequence[pl.Series], groups: Groups | None = None, picked: Sequence[int] = ()
) -> pl.DataFrame:
    """Counts the cells of each column and text. A pair may stand in several rows, which add up.

    If the columns are those `picked` from some that have their `groups` already, those serve.
    """
    if groups is None:
        groups, picked = Groups.of(columns), range(len(columns))
    position = np.full(len(groups.of_cells), -1)
    position[picked] = np.arange(len(columns))
    kept = np.flatnonzero(position[groups.columns] >= 0)
    # Groups take a null for an empty text, so the nulls are subtracted again.
    n_nulls = np.array([column.null_count() for column in columns], np.int64)
    with_any = np.flatnonzero(n_nulls)
    names = pl.Series([column.name for column in columns], dtype=pl.String)
    return pl.DataFrame(
        {
            "column": names.gather(np.append(position[groups.columns[kept]], with_any)),
            "text": groups.texts.gather(kept).extend_constant("", len(with_any)),
            "n": np.append(groups.sizes[kept], -n_nulls[with_any]),
        }
    )


def tally_batch(batch: pl.DataFrame) -> pl.DataFrame:
    return tally(batch.get_columns())


def merged(*tallies: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(tallies).group_by("column", "text").sum().filter(pl.col("n") != 0)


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
        meanings, columns = bare_texts(counts["text"], missing_values), counts["column"]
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
        counts = _with_usual_case(counts.with_columns(meaning=meanings))
        _report_punctuation(counts)
        return Words(counts.filter(pl.col("meaning").ne_missing(pl.col("text"))).drop("n"))

    def spellings(self) -> dict[str, dict[str, str]]:
        """Lists by column the trimmed texts that became another word."""
        changes = self.changes.with_columns(pl.col("text").str.strip_chars(SPACES))
        found: dict[str, dict[str, str]] = {}
        for column, text, meaning in sorted(
            changes.filter(pl.col("text") != pl.col("meaning")).rows()
        ):
            found.setdefault(column, {})[text] = meaning
        return found

    def cleaned(self, columns: list[pl.Series]) -> list[pl.Series]:
        changed = set(self.changes["column"].unique())
        picked = [column for column in columns if column.name in changed]
        if not picked:
            return columns
        groups, names = Groups.of(picked), [column.name for column in picked]
        texts = pl.DataFrame(
            {"column": pl.Series(names).gather(groups.columns), "text": groups.texts}
        )
        changes = self.changes.with_columns(is_changed=True)
        texts = texts.join(changes, ["column", "text"], "left", maintain_order="left")
        is_kept = pl.col("is_changed").is_null() & (pl.col("text") != "")
        meanings = texts.select(pl.when(is_kept).then("text").otherwise("meaning")).to_series()
        cleaned = dict(zip(names, groups.spread(meanings), strict=True))
        return [cleaned.get(column.name, column).alias(column.name) for column in columns]


def with_usual_spellings(table: pl.DataFrame) -> pl.DataFrame:
    counts = merged(tally([column for column in table if column.dtype == pl.String]))
    return pl.DataFrame(Words.of(counts, (), (), ()).cleaned(table.get_columns()))


def _with_usual_case(counts: pl.DataFrame) -> pl.DataFrame:
    """Gives the words that differ only in letter case their commonest spelling."""
    folded = normalized(counts["meaning"], "NFKC").str.to_lowercase()
    keys = counts.select("column", "meaning", key=folded.hash())
    keys = keys.filter(pl.col("key").is_duplicated())
    n_spellings = keys.group_by("column", "key").agg(pl.col("meaning").n_unique())
    for name in n_spellings.filter(pl.col("meaning") > 1)["column"].unique().sort():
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
    is_punctuated = counts["meaning"].str.contains(rf"\pL[{_PUNCTUATION}]$")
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
