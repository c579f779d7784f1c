"""Opens JSON Lines, or a JSON array of objects. Values become text, and are typed as in a CSV."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import polars as pl

from fasttree.errors import InputError
from fasttree.io.grid import Grid, Hints, TableFile, nameless
from fasttree.io.parquet import reading_with_polars
from fasttree.io.pieces import long_row
from fasttree.io.sources import HEAD_BYTES, Content
from fasttree.limits import MOST_ROW_BYTES
from fasttree.tuning import TUNING

STARTS_JSON = re.compile(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*\[')
_TOP_OBJECTS = 100

Keys = tuple[str, ...]  # They lead from a row's object to one of its values.


def open_json(content: Content) -> TableFile:
    name, head = content.name, next(content.text_blocks(16 * HEAD_BYTES)).lstrip()
    top = list(islice(_objects(head.decode(errors="replace")), _TOP_OBJECTS))
    is_array = head.startswith(b"[")
    if not top or (not is_array and len(top) == 1 and not _is_flat(top[0])):
        raise InputError(
            f"{name} is JSON, but does not start as a list of objects or with an object on each "
            'line. Save it so, as pandas does with to_json(orient="records").'
        )

    def parsed(**schema: Any) -> Iterator[pl.DataFrame]:
        blocks = content.text_blocks(TUNING.piece_bytes)
        for piece in [b"".join(blocks)] if is_array else _whole_lines(blocks, name):
            with reading_with_polars(f"{name} cannot be read as JSON"):
                rows = (pl.read_json if is_array else pl.read_ndjson)(piece, **schema)
            yield rows

    # A key may first come in any row. The first rows give the order, and so the last column.
    found = {keys for rows in parsed(infer_schema_length=None) for keys in _keys(rows.schema)}
    found -= {keys[:n] for keys in found for n in range(len(keys))}
    usual = [keys for keys in _keys(max(top, key=len)) if keys in found]
    paths = [*usual[:-1], *sorted(found.difference(usual)), *usual[-1:]]
    names = list(map(".".join, paths))
    if len(set(names)) < len(names):
        raise InputError(f"{name} has a key with a dot that also names a nested value. Rename it.")

    def grids(hints: Hints) -> Iterator[Grid]:
        n_rows = 0
        for rows in parsed(schema=_as_text(paths)):
            cells = {title: _values(rows, keys) for title, keys in zip(names, paths, strict=True)}
            yield Grid.of(pl.DataFrame(cells), n_rows + 1)
            n_rows += len(rows)

    return TableFile(name, names, grids, "object")


def _objects(text: str) -> Iterator[dict[str, Any]]:
    """Yields the objects at the start of a text, which may end in the middle of one."""
    decoder, between, end = json.JSONDecoder(), re.compile(r"[\s,]*"), int(text.startswith("["))
    with suppress(ValueError, RecursionError):
        while gap := between.match(text, end):
            value, end = decoder.raw_decode(text, gap.end())
            if not isinstance(value, dict):
                return
            yield value


def _is_flat(row: dict[str, Any]) -> bool:
    return not any(isinstance(value, dict | list) for value in row.values())


def _whole_lines(blocks: Iterable[bytes], name: str) -> Iterator[bytes]:
    rest, n_lines = b"", 0
    for block in chain(blocks, [b"\n"]):
        lines, _, rest = (rest + block).rpartition(b"\n")
        if len(rest) > MOST_ROW_BYTES:
            raise long_row(n_lines + 1, name)
        if lines.strip():
            n_lines += lines.count(b"\n") + 1
            yield lines


def _keys(row: Mapping[str, Any]) -> Iterator[Keys]:
    """Lists the ways to the values of an object, or of a schema."""
    for key, value in row.items():
        inner = value.to_schema() if isinstance(value, pl.Struct) else value
        if isinstance(inner, Mapping):
            yield from ((key, *keys) for keys in _keys(inner))
        else:
            yield (key,)


def _as_text(paths: list[Keys]) -> dict[str, Any]:
    inner: dict[str, list[Keys]] = {}
    for key, *rest in paths:
        inner.setdefault(key, []).append(tuple(rest))
    return {key: pl.Struct(_as_text(rest)) if rest[0] else pl.String for key, rest in inner.items()}


def _values(rows: pl.DataFrame, keys: Keys) -> pl.Series:
    values = rows.get_column(keys[0])
    for key in keys[1:]:
        values = nameless(values).struct.unnest().get_column(key)
    return values
