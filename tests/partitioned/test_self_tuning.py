"""The self-tuning tree on Dask."""

import dask
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fasttree as ft
import workloads
from fasttree.autotune import candidates, tuner
from tests.comparing import assert_same_tree
from tests.partitioned.frames import borders, cut_up, frame_of, on_dask
from tests.strategies import cases, tuned, tunings

LEARNERS = [ft.TreeClassifier, ft.TreeRegressor]
some = settings(max_examples=settings().max_examples // 10)


@pytest.fixture(autouse=True, scope="module")
def _as_given():
    with dask.config.set({"scheduler": "synchronous", "dataframe.convert-string": False}):
        yield


def numbers(n_rows, n_classes=2, seed=0):
    X, y = workloads.numeric(n_rows, 8, n_classes, seed)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


@some
@given(cases(max_levels=15), st.sampled_from(LEARNERS), borders, tunings, st.booleans())
def test_it_grows_as_in_memory_with_ties_and_many_levels(case, learner, shares, sizes, are_counts):
    frame = frame_of(case).infer_objects()
    if are_counts:
        frame["w"] = np.arange(len(frame)) % 3 + 1
    model = learner(categorical=case.categorical, repeats="counts" if are_counts else "rows")
    with pytest.MonkeyPatch.context() as patch:  # Held-out rows differ, so none may decide.
        patch.setattr(tuner, "_TINY_ROWS", 1000)
        patch.setattr(candidates, "_RARE_SHARE", 0)
        expected = model.fit(frame.drop(columns="w", errors="ignore"), "y", frame.get("w")).tree_
        with tuned(**sizes):
            parts = on_dask(cut_up(frame, shares))
            found = model.fit(parts, "y", "w" if "w" in frame else None).tree_
    assert_same_tree(found, expected)


@pytest.mark.parametrize("n_classes", [2, None])
def test_the_parts_leave_no_trace_and_the_estimate_holds(n_classes):
    frame, new = numbers(8000, n_classes), numbers(8000, n_classes, seed=1)
    learner = LEARNERS[n_classes is None]
    first, second = (
        learner().fit(on_dask(cut_up(frame, at)), "y") for at in ([0.5], [0.1, 0.1, 0.8])
    )
    assert_same_tree(first.tree_, second.tree_)
    assert first.choices_.score == pytest.approx(first.score(new, "y"), abs=0.04)
    assert first.score(new, "y") > learner().fit(frame, "y").score(new, "y") - 0.04
    assert 1500 < int(first.choices_.validation.split()[1]) < 1700


def test_identifiers_are_left_out_but_for_their_gaps():
    frame = numbers(2000).sort_values("y", ignore_index=True)
    frame["id"] = np.arange(2000)
    frame["ticket"] = [
        None if y and i % 2 else f"t{i * 7919 % 2003}" for i, y in enumerate(frame["y"])
    ]
    model = ft.TreeClassifier().fit(on_dask(cut_up(frame, [0.3])), "y")
    assert model.choices_.ignored == ft.TreeClassifier().fit(frame, "y").choices_.ignored
    assert model.choices_.ignored == ("id", "ticket")
    assert model.feature_importances_[-2] == 0 < model.feature_importances_[-1]
    assert model.predict(frame[frame["ticket"].isna()]).all()
    kept = ft.TreeClassifier(keep=["id"]).fit(on_dask(cut_up(frame, [0.3])), "y")
    assert kept.tree_.tested_columns == (8,)


def test_copies_and_counts_do_not_pass_noise_off_as_signal():
    rng = np.random.default_rng(0)
    noise = numbers(1000).assign(y=rng.integers(0, 2, 1000))
    model = ft.TreeClassifier().fit(on_dask([noise, noise, noise]), "y")
    assert (model.get_n_leaves(), model.repeats_) == (1, "copies")
    cells = pd.DataFrame({"x": np.arange(400) // 2 % 200 / 7, "y": np.arange(400) % 2})
    cells["n"] = rng.poisson(np.where((cells["x"] > 20) == cells["y"], 80, 40))
    model = ft.TreeClassifier(repeats="counts").fit(on_dask(cut_up(cells, [0.4])), "y", "n")
    assert model.get_n_leaves() == 2
    assert model.tree_.node_rows[0] == cells["n"].sum()
    assert model.choices_.score == pytest.approx(2 / 3, abs=0.02)


def test_the_leaves_of_a_huge_table_have_a_least_size(monkeypatch):
    monkeypatch.setattr(candidates, "_MOST_COUNTS", 400)
    model = ft.TreeClassifier().fit(on_dask([numbers(3000)]), "y")
    assert model.choices_.min_samples_leaf == 30 <= model.tree_.node_rows.min()
