"""Any partitioning gives the scan and the tree that the whole table gives in memory."""

import datetime as dt

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fasttree as ft
import workloads
from fasttree.partitioned.parts import Stream
from tests.comparing import assert_same_scan, assert_same_tree
from tests.partitioned.frames import borders, cut_up, frame_of, on_dask
from tests.saving.models import table
from tests.strategies import cases, tuned, tunings

LEARNERS = [
    (ft.ID3Classifier, {}),
    (ft.ID3Classifier, {"criterion": "gain_ratio"}),
    (ft.CARTClassifier, {}),
    (ft.CARTClassifier, {"criterion": "entropy", "class_weight": "balanced"}),
    (ft.CARTRegressor, {}),
]
LIMITS = [
    {},
    {},
    {"max_depth": 2},
    {"min_samples_leaf": 3},
    {"max_leaf_nodes": 4},
    {"max_features": 1},
    {"cp": 0.05},
]
some = settings(max_examples=settings().max_examples // 2)


@pytest.fixture(autouse=True, scope="module")
def _as_given():
    with dask.config.set({"scheduler": "synchronous", "dataframe.convert-string": False}):
        yield


@given(
    cases(max_levels=30),
    borders,
    tunings,
    st.sampled_from(["entropy", "gini", "squared_error"]),
    st.sampled_from(["category", "scale"]),
    st.booleans(),
)
def test_scans(case, shares, sizes, criterion, missing, streams):
    parts = cut_up(frame_of(case), shares)
    X = Stream(lambda: iter(parts), 2) if streams else on_dask(parts)
    with tuned(**sizes):
        scan = ft.scan(X, "y", case.categorical, missing, criterion, case.weights and "w")
    assert_same_scan(
        scan, ft.scan(case.columns, case.labels, case.categorical, missing, criterion, case.weights)
    )


@some
@given(cases(max_levels=14), borders, tunings, st.sampled_from(LEARNERS), st.sampled_from(LIMITS))
def test_trees(case, shares, sizes, learner, limits):
    model = learner[0](categorical=case.categorical, **learner[1], **limits)
    in_memory = model.fit(case.columns, case.labels, case.weights).tree_
    with tuned(**sizes):
        model.fit(on_dask(cut_up(frame_of(case), shares)), "y", case.weights and "w")
    assert_same_tree(model.tree_, in_memory)


@pytest.mark.parametrize(("learner", "options"), LEARNERS)
def test_larger_tables_with_noise_ties_and_infinities(learner, options):
    X, y = workloads.numeric(30_000, 8, None if learner is ft.CARTRegressor else 3)
    frame = pd.DataFrame(X).assign(
        y=y, wide=np.arange(30_000) * 7 % 400, tail=X[:, 0].astype(float) ** 51
    )
    frame[2], frame[3] = frame[2].where(X[:, 4] < 1), frame[3].round(1).where(X[:, 5] < 2, np.inf)
    parts, model = (
        on_dask(cut_up(frame, [0.1, 0.1, 0.7])),
        learner(max_depth=4, categorical=["wide"], **options),
    )
    tree, scan = model.fit(frame, "y").tree_, ft.scan(frame, "y", ["wide"])
    with tuned(part_cells=30_000, fetched_cells=500):
        assert_same_tree(model.fit(parts, "y").tree_, tree)
        assert_same_scan(ft.scan(parts, "y", ["wide"]), scan)


@pytest.mark.parametrize("categorical", ["auto", "all"])
def test_every_kind_of_column(categorical):
    columns, y = table()
    columns["big"][:60] -= 2**62  # so that a float holds them in one part only
    columns["fine"] = pd.to_datetime(
        [10**18 + i * (1 if i > 60 else 86400 * 10**9) for i in range(120)]
    )
    columns["at"][100:] = [dt.datetime(2024, 1, 1, 0, 0, i, tzinfo=dt.UTC) for i in range(20)]
    frame = pd.DataFrame(columns | {"size": columns["size"].to_pandas(), "y": y})
    parts, model = (
        on_dask(cut_up(frame, [0.3, 0.5, 0.8])),
        ft.CARTClassifier(categorical=categorical),
    )
    tree = model.fit(frame, "y").tree_
    with tuned(part_cells=200):
        assert_same_tree(model.fit(parts, "y").tree_, tree)
    assert_same_scan(ft.scan(parts, "y", categorical), ft.scan(frame, "y", categorical))


def test_parts_with_other_categories_in_other_orders():
    def part(x, y):
        return pd.DataFrame(
            {
                name: pd.Categorical(own, list(dict.fromkeys(own)))
                for name, own in (("x", x), ("y", y))
            }
        )

    parts = on_dask([part([*"cab"], [*"QQP"]), part([], []), part([*"bdac"], [*"RPPR"])])
    tree = ft.ID3Classifier().fit(parts, "y").tree_
    assert tree.features[0].levels.tolist() == list("cabd")
    assert_same_tree(tree, ft.ID3Classifier().fit(parts.compute(), "y").tree_)


def test_counts_beyond_32_bits():
    x, y = np.zeros((2, 1 << 24), np.uint8)
    x[0] = y[:2] = 1
    frame = pl.DataFrame({"x": x, "y": y})
    counts = ft.scan(Stream(lambda: iter([frame] * 257), 2), "y", "all").counts("x")
    assert counts["0"].tolist() == [257 * (2**24 - 2), 0]
    assert counts["0"][0] > 2**32


def test_parquet_files_folders_and_lazy_frames(tmp_path):
    frame = pl.DataFrame({name: own for name, own in table()[0].items() if name != "price"})
    frame.write_parquet(tmp_path / "[whole].parquet")
    frame.write_parquet(tmp_path / "folder", partition_by="flag")
    (tmp_path / "folder" / "_SUCCESS").touch()
    with tuned(part_cells=1000):
        for source in (frame.lazy(), tmp_path / "[whole].parquet", str(tmp_path / "folder")):
            assert_same_scan(ft.scan(source, "size"), ft.scan(frame, "size"))
            assert_same_scan(
                ft.scan(source, "flag", sample_weight="big"),
                ft.scan(frame.drop("big"), "flag", sample_weight=frame["big"]),
            )


def test_predictions_are_lazy_and_keep_the_index():
    frame = ft.datasets.watermelon("3.0").to_pandas().set_axis(range(100, 117))
    parts = on_dask(cut_up(frame, [0.5, 0.5]))
    model = ft.CARTClassifier().fit(parts.drop(columns="好瓜"), parts["好瓜"])
    assert model.predict(parts).compute().to_dict() == frame["好瓜"].to_dict()
    assert model.predict_proba(parts).compute()["是"].tolist() == (frame["好瓜"] == "是").tolist()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: ft.CARTRegressor(splitter="search", max_depth=2).fit(X, "y"), "search' cannot"),
        (lambda X: ft.C45Classifier().fit(X, "y"), "C4.5 cannot run on Dask"),
        (lambda X: ft.CARTClassifier(prune="cv").fit(X, "y"), "prune='cv' cannot"),
        (lambda X: ft.CARTClassifier().fit(X, [0, 1]), "y must be the name of a column"),
        (lambda X: ft.SelectByInformation().fit(X, "y"), "cannot run on a Dask"),
        (lambda X: ft.Dataset(X, "y"), "cannot run on a Dask"),
    ],
)
def test_what_cannot_run_is_refused_before_any_row_is_read(call, message):
    unreadable = dd.from_delayed([dask.delayed(lambda: 1 / 0)()], {"x": float, "y": int})
    with pytest.raises(ft.InputError, match=message):
        call(unreadable)


def test_a_column_that_changes_its_kind_is_named():
    parts = [pd.DataFrame({"x": own, "y": [0, 1]}, dtype=object) for own in ([1, 2], ["a", "b"])]
    with pytest.raises(ft.InputError, match="'x' holds numbers in one part"):
        ft.scan(on_dask(parts), "y")


def test_temporary_files_are_removed(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with tuned(part_cells=20):
        ft.ID3Classifier().fit(
            on_dask(cut_up(ft.datasets.watermelon("3.0").to_pandas(), [0.5])), "好瓜"
        )
    assert list(tmp_path.iterdir()) == []
