"""Rules, `explain` and `why`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fasttree as ft
from tests.strategies import cases

MELONS = ft.datasets.watermelon("2.0")
LEARNERS = st.sampled_from(
    [ft.ID3Classifier, ft.C45Classifier, ft.CARTClassifier, ft.CARTRegressor]
)
some = settings(max_examples=settings().max_examples // 3)


def test_rules_merge_intervals():
    model = ft.CARTClassifier().fit({"visibility": [2.2, 2.4, 9, 10]}, list("ABBA"))
    assert [rule.conditions for rule in model.to_rules()] == [
        ("visibility <= 2.3",),
        ("2.3 < visibility <= 9.5",),
        ("visibility > 9.5",),
    ]
    assert model.to_rules().to_pandas().iloc[1].tolist()[2:6] == ["B", 2, 0.5, 1]
    assert model.to_rules().to_polars().columns[:3] == ["node", "rule", "prediction"]


def test_rules_list_only_reachable_categories():
    rules = ft.CARTRegressor().fit({"size": ["S", "M", "L", "XL"]}, [0, 1, 10, 100]).to_rules()
    assert [rule.prediction for rule in rules if "XL" in str(rule)] == [100]
    assert sorted(rule.conditions[0] for rule in rules) == [
        "size = L",
        "size = M",
        "size = S",
        "size = XL",
    ]


def test_leaves_that_agree_are_folded():
    model = ft.ID3Classifier().fit(MELONS, "好瓜")
    assert len(model.to_rules()) == 8
    assert [rule.conditions[-1] for rule in model.to_rules().fallbacks] == ["色泽 = 浅白"]
    model = ft.ID3Classifier().fit({"x": list("aabcc")}, list("PPQPP"))
    assert str(model.to_rules(fold=True)[0]) == (
        "if x in {a, c} then y = P  (4 rows: Q 0%, 0 events, lift 0.00; coverage 80%)"
    )
    model = ft.CARTClassifier().fit({"x": [0, 0, 0, 1, 1]}, list("PPQPP"))
    assert [rule.conditions for rule in model.to_rules(fold=True)] == [()]


@some
@given(cases(), LEARNERS)
def test_rules_cover_the_table_and_steps_add_up_to_the_prediction(case, learner):
    tree = learner(categorical=case.categorical).fit(case.columns, case.labels, case.weights).tree_
    assert len(tree.to_rules()) == tree.n_leaves
    for fold in (False, True):
        assert sum(rule.coverage for rule in tree.to_rules(fold)) == pytest.approx(1)
    for row in case.cells[:5]:
        steps = tree.explain(row)
        assert steps.prediction == tree.predict([row])[0]
        last = steps.prediction if tree.is_regression else tree.predict_proba([row]).max()
        assert steps["change"].sum() == pytest.approx(last, abs=1e-9)
        assert steps["estimate"][-1] == pytest.approx(last, abs=1e-9)


def test_explain_takes_a_row_in_any_form():
    model = ft.ID3Classifier().fit(MELONS, "好瓜")
    X = MELONS.drop("好瓜")
    for row in (
        X[0],
        X.row(0),
        X.row(0, named=True),
        X.to_pandas().iloc[0],
        X.to_numpy()[0],
        [X.row(0)],
        X[0].to_dict(),
    ):
        assert model.explain(row)["condition"].tolist() == [
            "all rows",
            "纹理 = 清晰",
            "根蒂 = 蜷缩",
        ]
        assert model.explain(row)["estimate"] == pytest.approx([8 / 17, 7 / 9, 1])
    assert "no training row had" in str(model.explain(X.row(0, named=True) | {"纹理": "new"}))
    with pytest.raises(ft.InputError, match="has 17"):
        model.explain(X)


def test_why_gives_the_figures_of_the_book():
    model = ft.ID3Classifier().fit(MELONS, "好瓜")
    assert model.why(MELONS)["gain"] == pytest.approx(
        [0.109, 0.143, 0.141, 0.381, 0.289, 0.006], abs=1e-3
    )
    clear = model.why(MELONS, node=1)
    assert clear["gain"] == pytest.approx(
        [0.043, 0.458, 0.331, np.nan, 0.458, 0.458], abs=1e-3, nan_ok=True
    )
    assert clear.to_dicts()[0]["column"] == "根蒂"
    gaps = ft.datasets.watermelon("2.0a")
    assert ft.ID3Classifier().fit(gaps, "好瓜").why(gaps)["gain"] == pytest.approx(
        [0.252, 0.171, 0.145, 0.424, 0.289, 0.006], abs=1e-3
    )
    with pytest.raises(ft.InputError, match="from 0 to"):
        model.why(MELONS, node=99)


@some
@given(cases(), LEARNERS, st.integers(1, 3), st.booleans())
def test_why_agrees_with_the_grower(case, learner, leaf, balanced):
    options = {"class_weight": "balanced"} if balanced and learner is not ft.CARTRegressor else {}
    model = learner(categorical=case.categorical, min_samples_leaf=leaf, prune=None, **options)
    tree = model.fit(case.columns, case.labels, case.weights).tree_
    for node in np.flatnonzero(tree.nodes["n_children"])[:4].tolist():
        rivals = tree.why(case.columns, case.labels, node, case.weights)
        (gain,) = rivals["gain"][rivals["chosen"]]
        assert gain >= 0
        if learner is not ft.C45Classifier:
            assert gain == pytest.approx(np.nanmax(rivals["gain"]), abs=1e-9)
        if learner in (ft.CARTClassifier, ft.CARTRegressor):
            assert rivals["split"][rivals["chosen"]][0].split(" or ")[0] in tree.to_text(None)


def test_why_says_if_the_rows_are_not_those_of_the_fit():
    model = ft.CARTClassifier().fit(MELONS, "好瓜")
    assert "other rows" in str(model.why(MELONS[3:]))
    assert "other rows" not in str(model.why(MELONS))


def test_values_are_not_taken_for_words_nor_rounded_together():
    rules = ft.ID3Classifier().fit({"s": ["missing", "lost or missing"]}, [0, 1]).to_rules()
    assert [rule.conditions for rule in rules] == [("s = 'lost or missing'",), ("s = 'missing'",)]
    assert "y = 123,461 " in str(
        ft.CARTRegressor().fit({"x": [0, 1, 2]}, [123456, 123461, 9e5]).to_rules()
    )
