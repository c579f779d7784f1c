"""Groups the equal cells of columns of text, so that each text is looked at about once.

All columns are stacked into one Series. So a wide table takes no more calls than a narrow one.
"""

import re
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from fasttree.arrays import Floats, Int32s
from fasttree.data.encode.arrow_views import views_of
from fasttree.data.spelling.marks import MISSING_MARKS, SPACES
from fasttree.kernels.encode.survey import NO_TEXT, describe_numbers, group_cells

_HASH_PLACES = 1 << 16
_SAMPLED_SHARES = np.arange(200) * (5**0.5 - 1) / 2 % 1  # They are spread evenly, with no period.
_NUMBER = re.compile(r"(?m)^ *[-+]?[.,]?\d[.,\d]*(?:[eE][-+]?\d+)? *$")
IS_MARK = f"^(?i)(?:{'|'.join(map(pl.escape_regex, sorted(MISSING_MARKS)))})$"
_NO_CELLS = pl.Series("cells", [], pl.String)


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
    return texts.str.contains(IS_MARK).fill_null(False)


def with_nulls(values: pl.Series, where: pl.Series) -> pl.Series:
    return values.set(where.fill_null(False), None) if where.any() else values


class Groups:
    """The cells of some columns of equal length, in groups. A text may have more than one group.

    With `as_numbers`, a column's plain numbers of the same traits form one group, unless they are
    `excluded`.

    Attributes:
        values: What polars parses each cell to, or NaN, with a row for each column.
        of_cells: Each cell's group, with a row for each column.
        texts: The text of each group's first cell.
        columns: Each group's column. Groups are in the order of their first cells.
        rows: The row of each group's first cell.
        sizes: Each group's number of cells.
        traits: The traits of each group of plain numbers, and 0 for any other.
    """

    def __init__(
        self, columns: Sequence[pl.Series], as_numbers: bool = False, excluded: Sequence[float] = ()
    ) -> None:
        cells = pl.concat([_NO_CELLS, *columns], rechunk=True)
        n_rows, n_groups = len(cells) // max(len(columns), 1), 0
        traits = np.zeros(len(cells), np.int32)
        if cells.has_nulls():  # The view of a null may point anywhere.
            traits[cells.is_null().to_numpy()] = NO_TEXT
        if as_numbers:
            self.values = _plain_numbers(cells, excluded, traits).reshape(len(columns), n_rows)
        groups, firsts, sizes = (np.empty(len(cells), np.int32) for _ in range(3))
        recent = np.full(_HASH_PLACES, -1, np.int32)
        with views_of(cells) as chunks:
            for _, views, buffers in chunks:  # There is one, unless there are no cells.
                n_groups = group_cells(
                    views, buffers, n_rows, traits, recent, groups, firsts, sizes
                )
        firsts = firsts[:n_groups]
        self.of_cells, self.texts = groups.reshape(len(columns), n_rows), cells.gather(firsts)
        self.columns, self.rows = np.divmod(firsts, max(n_rows, 1))
        self.sizes, self.traits = sizes[:n_groups].astype(np.int64), traits[firsts]
        self.traits[self.traits == NO_TEXT] = 0

    def spread(self, values: pl.Series) -> list[pl.Series]:
        """Makes the columns in which each cell has the value of its group."""
        return unstacked(values.gather(self.of_cells.ravel().view(np.uint32)), len(self.of_cells))


def _plain_numbers(cells: pl.Series, excluded: Sequence[float], traits: Int32s) -> Floats:
    """Parses the numbers that polars can, and writes their traits."""
    # A number that is passed over here only takes longer, so a sample can say what is worth trying.
    sample = cells.gather((_SAMPLED_SHARES * len(cells)).astype(np.uint32)[: len(cells)])
    numbers = "".join(_NUMBER.findall("\n".join(text[:40] for text in sample.to_list() if text)))
    if not numbers:
        return np.broadcast_to(np.nan, len(cells))
    if " " in numbers:
        cells = cells.str.strip_chars(" ").rechunk()
    digits = cells.str.replace(",", ".", literal=True) if "," in numbers else cells
    values = digits.cast(pl.Float64, strict=False).to_numpy()
    with views_of(cells) as chunks:
        for _, views, buffers in chunks:
            describe_numbers(views, buffers, values, np.array(excluded, float), traits)
    return values
