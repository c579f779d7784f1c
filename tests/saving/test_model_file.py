import copy
import datetime as dt
import errno
import json
import os
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fasttree as ft
from tests.commands import run
from tests.saving.models import KINDS, table

FOLDER = Path(__file__).parent
VERSIONS = [FOLDER / "version_1", FOLDER / "version_2"]
X, Y = table()


@pytest.mark.parametrize("kind", KINDS)
def test_a_tree_comes_back_to_the_bit(kind, tmp_path):
    tree = KINDS[kind](X, Y).tree_
    tree.save(tmp_path / "model.json")
    loaded = ft.load(tmp_path / "model.json")
    for name in ("nodes", "routes", "stats", "classes"):
        assert getattr(loaded, name).tobytes() == getattr(tree, name).tobytes()
    assert loaded.to_text() == tree.to_text()
    assert loaded.predict(X).dtype == tree.predict(X).dtype
    assert loaded.predict(X).tolist() == tree.predict(X).tolist()


@pytest.mark.parametrize("version", VERSIONS, ids=lambda path: path.name)
@pytest.mark.parametrize("kind", KINDS)
def test_saved_files_open_for_good(kind, version):
    """Never write these files again: they stand for the models that users have saved."""
    expected = json.loads((FOLDER / "expected.json").read_text("utf-8"))[kind]
    tree = ft.load(version / f"{kind}.json")
    assert tree.predict(X).tolist() == expected["predict"]
    if not tree.is_regression:
        np.testing.assert_allclose(tree.predict_proba(X), expected["predict_proba"], atol=1e-14)


@pytest.mark.parametrize("version", VERSIONS, ids=lambda path: path.name)
def test_a_model_of_a_messy_file_predicts_as_it_did(version, tmp_path):
    expected = (FOLDER / "loans_predicted.csv").read_text("utf-8")
    tree = ft.load(version / "from_file.json")
    tree.save(tmp_path / "again.json")
    for model in (version / "from_file.json", tmp_path / "again.json"):
        assert run("predict", model, FOLDER / "loans.csv", "--probabilities").stdout == expected
    raw = pd.read_csv(FOLDER / "loans_predicted.csv", dtype=str)
    assert tree.predict(raw).tolist() == raw["prediction"].tolist()
    assert len(tree.features[3].levels) == (3 if version.name == "version_1" else 0)


def test_version_1_from_python_still_takes_text_as_it_is(tmp_path):
    tree = ft.load(VERSIONS[0] / "id3.json")
    tree.save(tmp_path / "again.json")
    padded, unseen = (X | {"text": [text] * len(Y)} for text in (" <b>", "other"))
    for model in (tree, ft.load(tmp_path / "again.json")):
        assert model.apply(padded).tolist() == model.apply(unseen).tolist()
    assert ft.load(VERSIONS[1] / "id3.json").apply(padded).tolist() != tree.apply(unseen).tolist()


@pytest.mark.filterwarnings("ignore:Column .* mixes numbers")
@pytest.mark.parametrize(
    "values",
    [
        ["x,y", "x", "y", 'it\'s "q"', "<b>", "\ud800"],
        [1, "1", 2.5, b"1", Decimal("0.1"), dt.date(2024, 1, 1)],
        np.array([2**64 - 1, 0], np.uint64),
        np.array([b"a", b"bc"]),
        np.array(["2024-01-01T00:00:00.000000001", "2024-01-02"], "M8[ns]"),
        pd.Categorical(np.array([0.1, np.inf], np.float32)),
        pd.cut([1, 5], [0, 2, 9]),
    ],
)
def test_labels_and_levels_keep_their_types(values, tmp_path):
    model = ft.ID3Classifier(categorical="all").fit({"x": values}, values)
    model.save(tmp_path / "model.json")
    before, after = (
        tree.predict({"x": values}) for tree in (model, ft.load(tmp_path / "model.json"))
    )
    assert (after.dtype, repr(after.tolist())) == (before.dtype, repr(before.tolist()))
    assert len(set(after.tolist())) == len(values)


@pytest.mark.parametrize("learner", [ft.ID3Classifier, ft.CARTClassifier])
def test_a_very_deep_tree(learner, tmp_path):
    x, y = np.arange(5000.0)[:, None], np.arange(5000) % 2
    learner().fit(x, y).save(tmp_path / "deep.json")
    assert (ft.load(tmp_path / "deep.json").predict(x) == y).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(version=3), "format version 3.*Upgrade"),
        (lambda d: d.pop("format"), "not a saved model"),
        (lambda d: d.pop("stats"), "lacks 'stats'"),
        (
            lambda d: d["nodes"]["first_child"].__setitem__(0, 0),
            "children come after their parents",
        ),
        (lambda d: d["nodes"]["first_child"].__setitem__(0, 3), "one parent"),
        (lambda d: d["nodes"]["column"].__setitem__(0, 99), "a column that exists"),
        (lambda d: d["nodes"]["column"].__setitem__(0, 2**40), "damaged"),
        (lambda d: d["nodes"]["threshold"].pop(), "as long as"),
        (lambda d: d["routes"]["branch"].__setitem__(0, 2), "branches that exist"),
        (lambda d: d["nodes"]["first_child"].__setitem__(-1, 10**6), "leaves have no branches"),
        (lambda d: d["nodes"]["missing_branch"].__setitem__(-1, 10**6), "leaves have no branches"),
        (lambda d: d["stats"].pop(), "each node has its stats"),
    ],
)
def test_a_damaged_file_is_refused(change, message, tmp_path):
    document = json.loads((VERSIONS[1] / "cart.json").read_text("utf-8"))
    change(document)
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(ft.InputError, match=message):
        ft.load(tmp_path / "model.json")


DOCUMENTS = [
    json.loads(path.read_text("utf-8"))
    for version in VERSIONS
    for path in sorted(version.iterdir())
]
LOANS = pd.read_csv(FOLDER / "loans.csv", sep=";", dtype=str)


@given(
    st.sampled_from(range(len(DOCUMENTS))),
    st.randoms(),
    st.sampled_from([-2, -1, 0, 1, 2, 7, 10**6, 0.5, None, "x", [], {}]),
)
def test_any_one_change_is_refused_or_harmless(tmp_path_factory, which, random, value):
    document = place = copy.deepcopy(DOCUMENTS[which])
    rows = LOANS if document["features"][0]["name"] == "home" else X
    while True:
        key = random.choice(list(place) if isinstance(place, dict) else range(len(place)))
        if not isinstance(place[key], dict | list) or not place[key] or random.random() < 0.1:
            break
        place = place[key]
    place[key] = value
    path = tmp_path_factory.getbasetemp() / "changed.json"
    path.write_text(json.dumps(document))
    try:
        tree = ft.load(path)
        ends = tree.apply(rows)
    except ft.InputError:
        return
    assert 0 <= ends.min() <= ends.max() < tree.n_nodes
    assert len(tree.predict(rows)) == len(ends)
    assert tree.to_text()


def test_a_full_disk_leaves_the_old_model_whole(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path = tmp_path / "model.json"
    ft.CARTClassifier().fit([[0], [1]], ["old", "older"]).save(path)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*model\.json"):
        KINDS["cart"](X, Y).save(path)
    assert ft.load(path).classes.tolist() == ["old", "older"]
    assert list(tmp_path.iterdir()) == [path]
