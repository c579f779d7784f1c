"""Opens JSON objects that follow one another, as in JSON Lines, or that form an array.

The json module parses them, since polars refuses NaN and a key whose values differ in type.
"""

import codecs
import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import polars as pl

from fasttree.errors import InputError
from fasttree.io.grid import Grid, Hints, TableFile
from fasttree.io.options import ReadOptions
from fasttree.io.pieces import long_row
from fasttree.io.sources import Content
from fasttree.io.typed_cells import text_column, typed_column
from fasttree.limits import MOST_ROW_BYTES
from fasttree.tuning import TUNING

STARTS_JSON = re.compile(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*\[')
_BETWEEN = re.compile(r"[\s,\[\]]*")

Object = dict[str, Any]
Keys = tuple[str, ...]  # They lead from a row's object to one of its values.
Batch = tuple[int, dict[Keys, pl.Series]]  # It has so many rows, and the columns that they fill.


def open_json(content: Content, options: ReadOptions, is_whole: bool) -> TableFile:
    first = _first_object(content)

    def batches() -> Iterator[Batch]:
        for rows in _objects(content):
            yield len(rows), {keys: typed_column(cells, options) for keys, cells in _flat(rows)}

    # A key may first come in any row, and so may a value that makes its column text.
    kept: list[Batch] = []
    dtypes: dict[Keys, set[pl.DataType]] = {}
    for batch in batches():
        kept += [batch] * is_whole
        for keys, column in batch[1].items():
            dtypes.setdefault(keys, set()).update([column.dtype] * bool(column.count()))
    parents = {keys[:n] for keys in dtypes for n in range(len(keys))}
    found = {keys for keys in dtypes if dtypes[keys] or keys not in parents}
    usual = [keys for keys, _ in _flat([first]) if keys in found]
    paths = [*usual[:-1], *sorted(found.difference(usual)), *usual[-1:]]
    names = list(map(".".join, paths))
    if len(set(names)) < len(names):
        raise InputError(
            f"{content.name} has a key with a dot that also names a nested value. Rename it."
        )

    def column_of(keys: Keys, batch: Batch) -> pl.Series:
        column = batch[1].get(keys, pl.Series(dtype=pl.String).extend_constant(None, batch[0]))
        if dtypes[keys] and pl.String() not in dtypes[keys]:
            return column.cast(pl.Float64 if pl.Float64() in dtypes[keys] else pl.Int64)
        return column if column.dtype == pl.String else text_column(column.to_list(), options)

    def grids(hints: Hints) -> Iterator[Grid]:
        n_rows = 0
        for batch in kept or batches():
            columns = [column_of(keys, batch) for keys in paths]
            yield Grid.of(pl.DataFrame(dict(zip(names, columns, strict=True))), n_rows + 1)
            n_rows += batch[0]

    return TableFile(content.name, names, grids, "object")


def _first_object(content: Content) -> Object:
    """Returns the first object, which gives the columns their order, if the rest is a table."""
    top = next(batches := _objects(content), [])
    if len(top) == 1 and next(batches, None) is None:  # It may be a row, or a wrapper round them.
        values = list(top[0].values())
        items = chain.from_iterable(value for value in values if isinstance(value, list))
        are_nested = all(isinstance(value, dict | list) for value in values)
        if are_nested or any(isinstance(item, dict | list) for item in items):
            top = []
    if not top:
        raise _not_a_table(content.name)
    return top[0]


def _not_a_table(name: str) -> InputError:
    return InputError(
        f"{name} is JSON, but is neither a list of objects nor an object on each line. "
        'Save it so, as pandas does with to_json(orient="records").'
    )


def _objects(content: Content) -> Iterator[list[Object]]:
    """Yields the objects of each block of text. Its last may be completed by the next block."""
    parse, decoder = json.JSONDecoder().raw_decode, codecs.getincrementaldecoder("utf-8")()
    text, n_lines = "", 0
    for block in chain(content.text_blocks(TUNING.piece_bytes), [None]):
        text, rows, end = text + decoder.decode(block or b"", block is None), [], 0
        while (end := _BETWEEN.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            if text[end] != "{":
                raise _not_a_table(content.name)
            try:
                row, end = parse(text, end)
            except (ValueError, RecursionError) as error:
                position = getattr(error, "pos", end)
                line = n_lines + text.count("\n", 0, position) + 1
                if block is None or text.find("\n", position) >= 0:
                    fault = getattr(error, "msg", error)
                    raise InputError(
                        f"Line {line} of {content.name} is not valid JSON ({fault}). Mend it."
                    ) from None
                if len(text) - end > MOST_ROW_BYTES:
                    raise long_row(line, content.name) from None
                break
            rows.append(row)
        text, n_lines = text[end:], n_lines + text.count("\n", 0, end)
        if rows:
            yield rows


def _flat(rows: Sequence[Object]) -> Iterator[tuple[Keys, list[Any]]]:
    """Yields the values of each key. Those in nested objects form columns of their own."""
    for key in dict.fromkeys(chain.from_iterable(rows)):
        cells = [row.get(key) for row in rows]
        if dict in map(type, cells):
            inner = [cell if type(cell) is dict else {} for cell in cells]
            yield from (((key, *keys), values) for keys, values in _flat(inner))
            cells = [None if type(cell) is dict else cell for cell in cells]
        yield (key,), cells
