import datetime as dt
import json

import numpy as np
import pytest
from rich.cells import cell_len

import fasttree as ft
from fasttree.display.json_text import to_json


def test_cart_shows_subsets_and_where_gaps_go():
    X = {"town": ["a,b", "c", "d", "d", "d"], "day": [dt.date(2024, 1, d) for d in (1, 9, 1, 1, 9)]}
    model = ft.CARTClassifier().fit(X, ["P", "P", "Q", "Q", "R"])
    assert model.to_text().splitlines() == [
        "y  (5 rows: P 40%, Q 40%, R 20%)",
        "├─ town in {'a,b', c}: P  (2 rows: P 100%)",
        "└─ town = d  (3 rows: Q 67%, R 33%)",
        "   ├─ day <= 2024-01-05: Q  (2 rows: Q 100%)",
        "   └─ day > 2024-01-05: R  (1 row: R 100%)",
        "Where no condition names missing values, they take the branch with more rows. "
        "A new level counts as missing.",
    ]
    by_day = {
        "attribute": "day",
        "threshold": "2024-01-05",
        "missing": "<=",
        "children": {"<=": "Q", ">": "R"},
    }
    assert model.to_dict() == {
        "attribute": "town",
        "subset": ["a,b", "c"],
        "children": {"in": "P", "not in": by_day},
    }
    assert (
        "(3 rows: Q 67%, R 33%) ... splits further\nCut at depth 1 of 2: 3 of 5 nodes are shown."
        in model.to_text(max_depth=1)
    )


def test_id3_shows_empty_branches_and_fractions_of_rows():
    text = ft.ID3Classifier().fit(ft.datasets.watermelon("2.0a"), "好瓜").to_text()
    assert "纹理 = 清晰  (7.93 rows: 是 82%, 6.47 events, lift 1.73)" in text
    assert "色泽 = 浅白: 是  (no rows)" in text


def test_many_empty_branches_are_not_listed():
    X = {"half": [0] * 600 + [1] * 2, "key": [*range(300), *range(300), 0, 1]}
    model = ft.ID3Classifier(categorical="all").fit(X, ["A"] * 600 + ["B", "C"])
    assert "key is any other value: B  (no rows)" in model.to_text()
    assert model.to_dict()["children"][1] == {
        "attribute": "key",
        "otherwise": "B",
        "children": {0: "B", 1: "C"},
    }


def test_a_single_leaf():
    model = ft.ID3Classifier().fit([[1], [2]], np.array([7, 7], np.uint8))
    assert model.to_text() == "y: 7  (2 rows: 7 100%)"
    assert type(model.to_dict()) is int


def test_control_characters_are_shown_and_not_sent_to_the_terminal():
    X, y = {"a\nb": ["\x1b[2J", "x\ry"]}, ["\x07", "ok"]
    scan = ft.scan(X, y)
    for text in (ft.ID3Classifier().fit(X, y).to_text(), str(scan), str(scan.counts(0))):
        assert all(line.isprintable() for line in text.split("\n"))
        assert len(text.split("\n")) == 3 + ("every branch" in text)


def test_a_scan_lines_up_in_chinese_and_is_ranked_in_every_form():
    scan = ft.scan(ft.datasets.watermelon("3.0"), "好瓜")
    lines = scan.to_text().splitlines()[1:]
    assert len(set(map(cell_len, lines[1:]))) == 1
    ranked = scan["column"][np.argsort(-scan["adjusted_gain"])].tolist()
    assert ranked[0] == "纹理"
    assert [line.split()[0] for line in lines[1:]] == ranked
    assert scan.to_pandas()["column"].tolist() == scan.to_polars()["column"].to_list() == ranked
    assert scan["column"][0] == "色泽"
    assert scan.counts("密度")["value"].tolist() == ["<= 0.3815", "> 0.3815"]
    with pytest.raises(KeyError, match="no field 'score'"):
        scan["score"]


def test_json_of_any_depth():
    value = {"a": [1, 2.5, None, {}], 3: {"中": []}, True: 'q"', 0.5: False}
    assert to_json(value) == json.dumps(value, ensure_ascii=False)
    assert to_json([float("nan"), float("inf")]) == '[null, "inf"]'
    deep = []
    for _ in range(5000):
        deep = [deep]
    assert to_json(deep) == "[" * 5001 + "]" * 5001


def test_a_scan_is_a_ranked_bar_chart():
    scan = ft.scan({"<b>$x$": [0, 0, 1, 1] * 50, "weak": [0, 0, 0, 1] * 50}, [0, 0, 1, 1] * 50)
    assert [line.count("█") for line in str(scan).splitlines()[2:]] == [10, 3]
    assert max(map(cell_len, str(scan).splitlines())) <= 100
    assert "&lt;b&gt;<span>$</span>x" in scan._repr_html_()
    assert "width:160px;height" in scan._repr_html_()


def test_long_lists_are_cut_short_or_turned_round():
    levels = [f"v{i:02}" for i in range(30)]
    half = ft.CARTClassifier().fit({"x": levels}, [i < 14 for i in range(30)])
    assert "x in {v00, v01, v02, v03, v04, v05, ... 8 more}: True" in half.to_text()
    assert "v13}" in half.to_text(max_depth=None)
    most = ft.CARTClassifier().fit({"x": levels + levels[:2] * 20}, [0, 0] + [1] * 28 + [0] * 40)
    assert "x is any seen value but {v00, v01}: 1" in most.to_text()
    assert "x in {v00, v01}: 0" in most.to_text()


def test_a_node_with_very_many_branches_is_cut():
    model = ft.ID3Classifier(categorical="all").fit({"key": range(1000)}, np.arange(1000) % 2)
    assert "key has 950 more branches\nCut at depth 1 of 1: 51 of 1001 nodes" in model.to_text()
