"""The same table gives the same answers, whichever library and type holds it."""

import datetime as dt
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fasttree as ft


def mixed_columns(n=300):
    rng = np.random.default_rng(0)
    day = dt.datetime(2024, 1, 1)
    columns = {
        "text": rng.choice(["甲", "b", "B", "", "None"], n).tolist(),
        "flag": (rng.random(n) < 0.5).tolist(),
        "count": rng.integers(-5, 50, n).tolist(),
        "size": rng.normal(size=n).round(3).tolist(),
        "day": [day.date() + dt.timedelta(d) for d in rng.integers(0, 40, n).tolist()],
        "moment": [day + dt.timedelta(seconds=s) for s in rng.integers(0, 10**6, n).tolist()],
        "zoned": [
            day.replace(tzinfo=dt.UTC) + dt.timedelta(hours=h)
            for h in rng.integers(0, 99, n).tolist()
        ],
        "wait": [dt.timedelta(minutes=m) for m in rng.integers(0, 99, n).tolist()],
        "clock": [dt.time(h, 30) for h in rng.integers(0, 24, n).tolist()],
        "price": [Decimal(c) / 100 for c in rng.integers(0, 999, n).tolist()],
    }
    holed = {
        name: [None if rng.random() < 0.05 else v for v in values]
        for name, values in columns.items()
    }
    return holed, rng.choice(["x", "y", "z"], n).tolist()


COLUMNS, LABELS = mixed_columns()
ROWS = list(zip(*COLUMNS.values(), strict=True))
FORMS = {
    "pandas": lambda: pd.DataFrame(COLUMNS),
    "pandas objects": lambda: pd.DataFrame(COLUMNS, dtype=object),
    "pandas nullable": lambda: pd.DataFrame(COLUMNS).convert_dtypes(),
    "pandas on arrow": lambda: pa.table(COLUMNS).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas in objects": lambda: pd.DataFrame(COLUMNS).convert_dtypes().astype(object),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "polars categorical": lambda: pl.DataFrame(COLUMNS).cast({"text": pl.Categorical}),
    "polars in Tokyo": lambda: pl.DataFrame(COLUMNS).with_columns(
        pl.col("zoned").dt.convert_time_zone("Asia/Tokyo")
    ),
    "arrow": lambda: pa.table(COLUMNS),
    "arrow in chunks": lambda: pa.concat_tables([pa.table(COLUMNS)[:7], pa.table(COLUMNS)[7:]]),
    "arrow dictionary": lambda: pa.table(
        COLUMNS | {"text": pa.array(COLUMNS["text"]).dictionary_encode()}
    ),
    "arrow batch": lambda: pa.record_batch(COLUMNS),
    "records": lambda: [dict(zip(COLUMNS, row, strict=True)) for row in ROWS],
}


@pytest.mark.parametrize("categorical", ["auto", "all"])
@pytest.mark.parametrize("form", FORMS)
def test_every_library_gives_the_same_scan_and_trees(form, categorical):
    table = FORMS[form]()
    assert str(ft.scan(table, LABELS, categorical)) == str(ft.scan(COLUMNS, LABELS, categorical))
    for learner in (ft.ID3Classifier, ft.CARTClassifier):
        model, expected = (
            learner(categorical=categorical).fit(X, LABELS) for X in (table, COLUMNS)
        )
        assert model.to_text() == expected.to_text()
        assert (expected.predict_proba(table) == expected.predict_proba(COLUMNS)).all()


@pytest.mark.parametrize("rows", [ROWS, np.array(ROWS, object)])
def test_rows_are_typed_column_by_column(rows):
    assert [f.kind for f in ft.Dataset(rows, LABELS).schema] == ["categorical"] * 2 + [
        "numeric"
    ] * 8
    assert ft.scan(rows, LABELS)["gain"].tolist() == ft.scan(COLUMNS, LABELS)["gain"].tolist()


@pytest.mark.parametrize("categorical", ["auto", "all"])
@pytest.mark.parametrize(
    "change",
    [
        *(
            lambda X, t=t: X.astype(t)
            for t in [
                "i1",
                "u1",
                "i2",
                "u2",
                "i4",
                "u4",
                "u8",
                "f2",
                "f4",
                "f8",
                ">f8",
                ">i4",
                "g",
                "O",
            ]
        ),
        np.asfortranarray,
        lambda X: X[::-1, ::-1].astype("f4")[::-1, ::-1],
        lambda X: np.repeat(X.astype("u1"), 2, axis=1)[:, ::2],
        lambda X: np.rec.fromarrays(
            [X[:, 0].astype("u1"), X[:, 1].astype("f8"), X[:, 2].astype("u2")], names="x0,x1,x2"
        ),
        lambda X: np.ma.masked_array(X),
    ],
)
def test_every_array_type_and_order(change, categorical):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 9, (2000, 3)) * 11, rng.integers(0, 2, 2000)
    model, expected = (ft.CARTClassifier(categorical=categorical).fit(A, y) for A in (change(X), X))
    assert model.to_dict() == expected.to_dict()
    assert (expected.predict(change(X)) == expected.predict(X)).all()


@pytest.mark.parametrize(
    "column",
    [
        ["a", "b", None, float("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "s"), Decimal("NaN")],
        pl.Series([1.0, 2.0, *[None, float("nan")] * 3]),
        pa.array([1.0, 2.0, *[None, float("nan")] * 3]),
        pa.array([1.0, 2.0, *[None, float("nan")] * 3]).dictionary_encode(),
        pa.array(["a", "b", *[None] * 6]).dictionary_encode(null_encoding="encode"),
        pd.Categorical(["a", "b", *[None] * 6]),
        pl.Series(["a", "b", *[None] * 6], dtype=pl.Enum(["b", "a"])),
        np.ma.masked_array(np.arange(8), [0, 0, 1, 1, 1, 1, 1, 1]),
        np.array(["2024-01", "2024-02", *["NaT"] * 6], "M8[M]"),
        np.array(["a", "b", *[None] * 6], np.dtypes.StringDType(na_object=None)),
    ],
)
@pytest.mark.parametrize("categorical", ["auto", "all"])
def test_every_kind_of_gap(column, categorical):
    scan = ft.scan({"x": column}, [0, 1] * 4, categorical)
    assert (scan["levels"][0], scan["missing"][0]) == (2, 6)


@pytest.mark.parametrize(
    ("column", "dtype"),
    [
        (["a", "b", None], np.uint8),
        (np.array([-(10**15), 0, 10**15]), np.uint8),
        (np.array([-128, 0, 127], np.int8), np.uint8),
        ([0, 255, None], np.uint8),
        (np.arange(256) + 1000, np.uint8),
        ([str(n) for n in range(256)], np.uint8),
        ([*range(256), None], np.uint16),
        (pl.Series([str(n) for n in range(256)] + [None]), np.uint16),
        (np.arange(70_000), np.uint32),
    ],
)
def test_codes_are_of_the_narrowest_type(column, dtype):
    data = ft.Dataset({"x": column}, np.zeros(len(column), int), "all")
    codes, known = data.encoded("x"), sorted(value for value in column if value is not None)
    assert codes.dtype == dtype
    assert codes.flags.c_contiguous
    assert data.schema[0].levels.tolist() == known
    assert ft.scan(data)["missing"][0] == len(column) - len(known)


def test_ready_codes_and_floats_are_not_copied():
    y = np.arange(1000) % 2
    for X in [
        np.ones((1000, 2), np.uint8),
        np.ones((1000, 2), np.int8, order="F"),
        np.arange(1000, dtype=np.uint16)[:, None],
    ]:
        assert np.shares_memory(ft.Dataset(X, y, "all").encoded(0), X)
    for X in [np.ones((1000, 2), np.float32), np.ones((1000, 2), order="F")]:
        assert np.shares_memory(ft.Dataset(X, y).encoded(1), X)
    frame = pd.DataFrame({"x": pd.Categorical(["b", "a", None, "a"] * 250, ["b", "a"])})
    assert np.shares_memory(ft.Dataset(frame, y).encoded("x"), frame["x"].array.codes)


@pytest.mark.parametrize(
    ("column", "levels"),
    [
        (pd.Categorical(["S", "L"], ["S", "M", "L"]), ["S", "M", "L"]),
        (pd.Categorical([3, 1], [3, 2, 1]), [3, 2, 1]),
        (pl.Series(["S", "L"], dtype=pl.Enum(["S", "M", "L"])), ["S", "M", "L"]),
        (pa.DictionaryArray.from_arrays([0, 2], ["S", "M", "L"], ordered=True), ["S", "M", "L"]),
        (pa.DictionaryArray.from_arrays([0, 2], ["S", "M", "L"]), ["L", "S"]),
        (pl.Series(["S", "L"], dtype=pl.Categorical), ["L", "S"]),
    ],
)
def test_level_order_decides_branches_and_class_ties(column, levels):
    assert list(ft.ID3Classifier().fit({"x": column}, [0, 1]).to_dict()["children"]) == levels
    model = ft.CARTClassifier().fit([[0], [0]], column)
    assert model.classes_.tolist() == sorted([levels[0], levels[-1]])
    assert model.predict([[0]]).tolist() == [levels[0]]


@pytest.mark.parametrize(
    ("values", "threshold"),
    [
        (np.array([2**62, 2**62 + 1]), 2**62),
        (np.array([2**63 - 5, 2**63 - 1]), 2**63 - 3),
        (np.array([2**64 - 2, 2**64 - 1], np.uint64), 2**64 - 2),
        (pl.Series([2**60 + 1, 2**60 + 2, None]), 2**60 + 1),
        (pd.array([2**60 + 1, 2**60 + 2, None]), 2**60 + 1),
        ([10**30, 10**30 + 1], 10**30),
        ([Decimal("0.1"), Decimal("0.100000000000000000001")], Decimal("0.1")),
        (np.array(["2024-01-01", "2024-01-05"], "M8[ns]"), "2024-01-03"),
        (
            np.array([1_700_000_000_000_000_001, 1_700_000_000_000_000_002], "M8[ns]"),
            "2023-11-14T22:13:20.000000001",
        ),
        (np.array([0.36, 0.403], np.float32), 0.3815),
        ([dt.time(12), dt.time(14)], "13:00:00"),
        ([pd.Period("2024-01"), pd.Period("2024-02")], "2024-01-16"),
        (pa.array([0, 120], pa.timestamp("s", "+05:30")), "1970-01-01T00:01:00Z"),
        (pa.array([Decimal(1), Decimal(2)], pa.decimal256(50, 2)), 1.5),
    ],
)
def test_no_cast_merges_two_values(values, threshold):
    y = ["A", "B", "A"][: len(values)]
    model = ft.CARTClassifier().fit({"x": values}, y)
    assert model.to_dict()["threshold"] == threshold == ft.scan({"x": values}, y)["threshold"][0]
    assert model.predict({"x": values}).tolist() == y


def test_the_callers_arrays_are_left_alone():
    rng = np.random.default_rng(0)
    arrays = [rng.random((5000, 3)), rng.integers(0, 3, 5000).astype(np.uint8), rng.random(5000)]
    arrays[0][::9] = np.nan
    copies = [array.copy() for array in arrays]
    X, y, weights = arrays
    ft.scan(X, y, sample_weight=weights)
    ft.ID3Classifier(max_depth=6, categorical=[0]).fit(X, y, weights).predict(X)
    for array, copy in zip(arrays, copies, strict=True):
        np.testing.assert_array_equal(array, copy)
        assert array.flags.writeable


def test_a_dataset_serves_many_calls_and_survives_pickling():
    data = pickle.loads(pickle.dumps(ft.Dataset(pl.DataFrame(COLUMNS), LABELS)))
    assert str(ft.scan(data)) == str(ft.scan(COLUMNS, LABELS))
    assert (
        ft.CARTClassifier().fit(data).to_dict()
        == ft.CARTClassifier().fit(COLUMNS, LABELS).to_dict()
    )


def test_numbers_mixed_with_text_are_categories_with_a_warning():
    with pytest.warns(UserWarning, match=r"'x' mixes numbers such as 1 with text such as '\?'"):
        assert ft.Dataset({"x": [2.5, "?", 1]}, [0, 1, 0]).schema[0].levels.tolist() == [
            1,
            2.5,
            "?",
        ]
