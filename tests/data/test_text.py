import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fasttree as ft
from fasttree.data.adapters.frames import read_column
from fasttree.data.encode.categories import encode_categories
from fasttree.data.encode.text import code_text
from tests.strategies import tuned

# Long texts that differ only in their middle or at their end, and texts that differ only in length.
texts = st.text("a\0值", max_size=3) | st.builds(
    "{}{}{}".format, *[st.sampled_from(["", "b", "x" * 8, "x" * 15])] * 3
)


def decoded(column):
    data = ft.Dataset({"x": column}, np.zeros(len(column), int))
    levels = data.levels(0).values.tolist()
    assert data.schema[0].levels.tolist() == sorted(set(column.to_pylist()) - {None})
    return [levels[code] if code < len(levels) else None for code in data.encoded(0)]


@given(
    st.lists(st.lists(texts | st.none(), min_size=2), min_size=1, max_size=3),
    st.sampled_from([pa.string(), pa.large_string()]),
)
def test_codes_stand_for_the_texts(chunks, kind):
    column = pa.chunked_array([pa.array(chunk, kind)[1:] for chunk in chunks])
    with tuned(hashed_rows=0):
        assert decoded(column) == column.to_pylist()


@pytest.mark.parametrize("n_levels", [254, 255, 256, 4096, 4097, 65_535, 65_536, 2**18 + 1])
def test_any_number_of_levels(n_levels):
    column = pa.array([f"level {n % n_levels}" for n in range(max(n_levels, 80_000))] + [None])
    assert decoded(column) == column.to_pylist()


@pytest.mark.filterwarnings("ignore:Column .* mixes numbers")
@pytest.mark.parametrize(
    "odd", ["v0", None, float("nan"), b"v1", 1, "\ud800", np.str_("v1"), pd.NA]
)
def test_objects_keep_their_meaning_in_a_long_column(odd):
    X = np.array([["v2"], ["v1"], [odd], ["v2"]], object)
    plain = ft.Dataset(X, [0, 1, 0, 1])
    with tuned(hashed_rows=1):
        quick = ft.Dataset(X, [0, 1, 0, 1])
    assert quick.schema[0].levels.tolist() == plain.schema[0].levels.tolist()
    assert str(ft.scan(quick).counts(0)) == str(ft.scan(plain).counts(0))


@given(
    st.lists(
        st.lists(texts | st.text("ab值", min_size=4, max_size=17) | st.none(), min_size=1),
        min_size=1,
    ),
    st.integers(0, 2),
)
def test_polars_text_in_chunks_and_slices(chunks, start):
    column = pl.concat([pl.Series([""] * start + own, dtype=pl.String)[start:] for own in chunks])
    with tuned(hashed_rows=1):
        codes, levels = encode_categories(read_column(column, "x"))
    assert [
        levels.values[code] if code < len(levels.values) else None for code in codes
    ] == column.to_list()
    assert len(set(levels.values)) == len(levels.values)


def test_a_polars_categorical_with_a_pool_of_its_own():
    column = pl.Series(["c", "b", None, "a"], dtype=pl.Categorical(pl.Categories.random()))
    data = ft.Dataset({"x": column[1:]}, [0, 1, 1])
    assert ft.scan(data).counts("x")["value"].tolist() == ["a", "b", None]
    assert data.schema[0].levels.tolist() == ["a", "b"]


@given(st.lists(texts | st.text(max_size=40) | st.none(), min_size=2), st.sampled_from([1, 2, -1]))
def test_objects_in_any_order_of_memory(cells, step):
    column = np.array([None, *cells[:2], "one", "two", *cells], object)[::step]
    with tuned(hashed_rows=1):
        codes, levels = encode_categories(read_column(column, "x"))
    assert levels.values.tolist() == sorted(set(column) - {None})
    values = [*levels.values, None]
    assert [values[min(code, len(values) - 1)] for code in codes] == column.tolist()


@pytest.mark.parametrize("n_levels", [3, 300, 20_000])
def test_objects_all_over_memory(n_levels):
    """Some of so many lie at the end of a page."""
    cells = [f"{'值' * (n % 2)}{n % n_levels}" if n % 7 else float("nan") for n in range(80_000)]
    codes, levels = encode_categories(read_column(np.array(cells, object), "x"))
    known = codes < len(levels.values)
    assert known.tolist() == [cell == cell for cell in cells]
    assert levels.values[codes[known]].tolist() == [cell for cell in cells if cell == cell]


@pytest.mark.parametrize("offsets", [[0, 3, 2, 40], [0, 900, 40], [0, -5, 40]])
def test_offsets_that_lead_out_of_the_text_are_not_followed(offsets):
    buffers = [None, pa.py_buffer(np.array(offsets, np.int32)), pa.py_buffer(b"x" * 40)]
    with tuned(hashed_rows=1):
        assert code_text(pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)) is None


@given(st.lists(texts, min_size=1), st.sampled_from(["<U", ">U", "S"]), st.sampled_from([1, 2, -1]))
def test_numpy_text_of_fixed_width(cells, kind, step):
    column = np.array([cell.encode() if kind == "S" else cell for cell in cells], kind)[::step]
    with tuned(hashed_rows=1):
        codes, levels = encode_categories(read_column(column, "x"))
    assert levels.values.tolist() == sorted(set(column.tolist()))
    assert levels.values[codes].tolist() == column.tolist()
