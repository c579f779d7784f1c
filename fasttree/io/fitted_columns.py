"""Gives a file's column the type that it had when a tree was fitted."""

import polars as pl

from fasttree.data.cleaning import Cleaning, Spellings
from fasttree.data.schema import Feature
from fasttree.data.spelling.marks import SPACES
from fasttree.data.spelling.parsing import UnreadableText, parse_as_fitted
from fasttree.io.columns import without_missing_values
from fasttree.io.grid import Grid, nameless
from fasttree.io.options import ReadOptions


def as_fitted(
    cells: pl.Series, feature: Feature, cleaning: Cleaning, grid: Grid, options: ReadOptions
) -> pl.Series:
    """Converts the cells as the tree itself would, except where `options` says otherwise."""
    cells, kind = nameless(cells), feature.holds
    missing_values = (*cleaning.missing_values, *options.missing_value)
    if cells.dtype.is_numeric() and kind == "words":
        cells = cells.cast(pl.String)
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return without_missing_values(cells, missing_values).alias(feature.name)

    cells = cells.cast(pl.String)
    style = {"numbers": options.decimal, "dates": options.dates}.get(kind)
    is_certain, style = style is not None, style or cleaning.styles.get(feature.name, "")
    if kind == "numbers" and (plain := _plain_numbers(cells, style, grid.delimiter)) is not None:
        return without_missing_values(plain, missing_values).alias(feature.name)

    written = cells.unique(maintain_order=True).drop_nulls().alias(feature.name)
    if kind == "words":
        values = _words(written, feature, cleaning, options)
    else:
        try:
            values = parse_as_fitted(
                written, kind, missing_values, style, is_certain, grid.delimiter
            )
        except UnreadableText as error:
            place = grid.locate((cells == error.text).arg_true()[0])
            raise UnreadableText(error.column, error.text, error.kind, place) from None
        values = without_missing_values(values, missing_values)
    return values.gather(cells.cast(pl.Enum(nameless(written))).to_physical()).alias(feature.name)


def _plain_numbers(cells: pl.Series, style: str, delimiter: str) -> pl.Series | None:
    """Casts the cells if all are plain numbers, which is common and fast, or else returns None."""
    if (integers := cells.cast(pl.Int64, strict=False)).count() == cells.count():
        return integers
    if style == "," or (not style and delimiter == ";"):
        return None
    floats = cells.cast(pl.Float64, strict=False)
    return floats if floats.count() == cells.count() and (floats.abs() < 2**53).all() else None


def _words(
    written: pl.Series, feature: Feature, cleaning: Cleaning, options: ReadOptions
) -> pl.Series:
    assert feature.levels is not None
    levels = [level for level in feature.levels.tolist() if isinstance(level, str)]
    read = Spellings(feature.name, levels, cleaning).read
    return pl.Series(
        [None if text.strip(SPACES) in options.missing_value else read(text) for text in written],
        dtype=pl.String,
    )
