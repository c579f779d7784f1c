"""Groups the equal cells of columns of text, so that each text is looked at about once.

All columns are stacked into one Series. So a wide table takes no more calls than a narrow one.
"""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from fasttree.arrays import Int32s
from fasttree.data.encode.arrow_views import views_of
from fasttree.data.spelling.marks import MISSING_MARKS, SPACES
from fasttree.kernels.encode.survey import group_cells

_HASH_PLACES = 1 << 16


def stacked(columns: Sequence[pl.Series]) -> pl.Series:
    """Joins columns of text into one chunk. Nulls are filled, as their views may point anywhere."""
    cells = pl.concat([pl.Series("cells", [], pl.String), *columns], rechunk=True)
    return cells.fill_null("").rechunk() if cells.has_nulls() else cells


def unstacked(cells: pl.Series, n_columns: int) -> list[pl.Series]:
    n_rows = len(cells) // max(n_columns, 1)
    return [cells.slice(j * n_rows, n_rows) for j in range(n_columns)]


def bare_texts(texts: pl.Series, missing_values: Collection[str]) -> pl.Series:
    """Trims and normalises the texts. Empty ones, and the `missing_values`, become null."""
    texts = normalized(texts.alias("cells").str.strip_chars(SPACES), "NFC")
    return with_nulls(texts, texts.is_in(["", *missing_values]))


def normalized(texts: pl.Series, form: str) -> pl.Series:
    is_ascii = texts.str.len_bytes().sum() == texts.str.len_chars().sum()
    return texts if is_ascii else texts.str.normalize(form)  # type: ignore[arg-type]


def is_mark(texts: pl.Series) -> pl.Series:
    """Tells which texts are NA or its like, and so are missing among numbers and dates."""
    return texts.str.head(10).str.to_lowercase().is_in(list(MISSING_MARKS)).fill_null(False)


def with_nulls(values: pl.Series, where: pl.Series) -> pl.Series:
    return values.set(where.fill_null(False), None) if where.any() else values


class Groups:
    """The cells of `n_columns` stacked columns, in groups. A text may have more than one group.

    The cells of a column that have the same `traits`, other than 0, form one group.

    Attributes:
        of_cells: Each cell's group, with a row for each column.
        texts: The text of each group's first cell.
        columns: Each group's column. Groups are in the order of their first cells.
        rows: The row of each group's first cell.
        sizes: Each group's number of cells.
        traits: Each group's traits.
    """

    def __init__(self, cells: pl.Series, n_columns: int, traits: Int32s | None = None) -> None:
        n_rows, n_groups = len(cells) // max(n_columns, 1), 0
        traits = np.zeros(len(cells), np.int32) if traits is None else traits
        groups, firsts, sizes = (np.empty(len(cells), np.int32) for _ in range(3))
        recent = np.full(_HASH_PLACES, -1, np.int32)
        with views_of(cells) as chunks:
            for _, views, buffers in chunks:  # There is one, unless there are no cells.
                n_groups = group_cells(
                    views, buffers, n_rows, traits, recent, groups, firsts, sizes
                )
        firsts = firsts[:n_groups]
        self.of_cells, self.texts = groups.reshape(n_columns, n_rows), cells.gather(firsts)
        self.columns, self.rows = np.divmod(firsts, max(n_rows, 1))
        self.sizes, self.traits = sizes[:n_groups].astype(np.int64), traits[firsts]

    @staticmethod
    def of(columns: Sequence[pl.Series]) -> "Groups":
        return Groups(stacked(columns), len(columns))

    def spread(self, values: pl.Series) -> list[pl.Series]:
        """Makes the columns in which each cell has the value of its group."""
        return unstacked(values.gather(self.of_cells.ravel().view(np.uint32)), len(self.of_cells))
