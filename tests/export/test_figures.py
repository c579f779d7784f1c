"""Every figure that is shown equals one that is computed here from the rows."""

import datetime as dt
import json
import re

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from sklearn import metrics

import fasttree as ft
from fasttree.cli.main import main
from tests.export.pictures import words_in

LEARNERS = {
    "cart": lambda **options: ft.CARTClassifier(max_leaf_nodes=6, **options),
    "self-tuning": lambda **options: ft.TreeClassifier(**options),
}


def loans(seed, n=3000):
    rng = np.random.default_rng(seed)
    debt, plan = rng.random(n), rng.choice(["a", "b", "c"], n)
    y = np.where(rng.random(n) < 0.02 + 0.3 * (debt > 0.8) + 0.1 * (plan == "c"), "bad", "good")
    debt[rng.random(n) < 0.1] = np.nan
    return pl.DataFrame({"debt": debt, "plan": plan}), y, rng.random(n) + 0.5


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_leaf_shows_what_its_rows_did(learner, class_weight, is_weighted):
    X, y, weights = loans(0)
    model = LEARNERS[learner](class_weight=class_weight)
    tree = model.fit(X, y, weights if is_weighted else None).tree_
    weights = weights if is_weighted else np.ones(len(y))
    leaves, is_bad, estimates = tree.apply(X), y == "bad", tree.predict_proba(X)[:, 0]
    lines = {int(n): line for n, line in re.findall(r"\[(\d+)\](.*)", tree.to_text(numbers=True))}
    rules = tree.to_rules()
    assert len(rules) > 2
    for rule in rules:
        here = leaves == rule.node
        rate = np.average(is_bad[here], weights=weights[here])
        lift = rate / np.average(is_bad, weights=weights)
        assert (rule.rows, rule.rate, rule.lift) == pytest.approx((here.sum(), rate, lift))
        assert rule.events == pytest.approx(weights[here & is_bad].sum())
        assert rule.coverage == pytest.approx(weights[here].sum() / weights.sum())
        is_right = y[here] == rule.prediction
        assert rule.accuracy == pytest.approx(np.average(is_right, weights=weights[here]))
        for text in (rule.text, lines[rule.node]):
            assert f"({here.sum():,} row" in text
            shown = re.search(r": bad ([\d.]+%)", text)[1]
            assert float(shown[:-1]) == pytest.approx(100 * rate, abs=0.5)
            estimate = re.search(r"estimate bad ([\d.]+)%", text)
            estimate = float(estimate[1] if estimate else shown[:-1])
            assert estimate == pytest.approx(100 * estimates[here][0], abs=0.5)
            assert shown in words_in(tree.to_svg())
    assert ("weigh the classes" in tree.to_text()) == bool(class_weight)
    if learner == "self-tuning":
        assert ("class-weighted accuracy" in str(model.choices_)) == bool(class_weight)
    assert ("by weight" in tree.to_text()) == is_weighted


def test_shared_rows_count_in_part():
    X, y = {"x": ["a", "a", "a", "b", None]}, ["no", "no", "no", "yes", "yes"]
    a, b = ft.ID3Classifier().fit(X, y).to_rules()
    assert (a.rows, a.events, a.rate) == pytest.approx((3.75, 0.75, 0.2))
    assert (b.rows, b.events, b.lift) == pytest.approx((1.25, 1.25, 2.5))


def test_a_regression_leaf_shows_its_rows_mean_beside_the_prediction():
    X, y, weights = loans(0, 300)
    y = (y == "bad") + 2.0 * (X["plan"] == "a").to_numpy()
    tree = ft.TreeRegressor().fit(X, y, weights).tree_
    for rule in tree.to_rules():
        here = tree.apply(X) == rule.node
        mean = np.average(y[here], weights=weights[here])
        variance = np.average((y[here] - mean) ** 2, weights=weights[here])
        assert (rule.mean, rule.sd) == pytest.approx((mean, variance**0.5))
        assert rule.prediction == tree.predict(X)[here][0] != rule.mean


def test_the_positive_class_can_be_named():
    X, y, _ = loans(0)
    tree = ft.CARTClassifier(max_depth=1).fit(X, y).tree_
    for bad, good in zip(tree.to_rules(), tree.to_rules(positive="good"), strict=True):
        assert bad.rate + good.rate == pytest.approx(1)
    with pytest.raises(ft.InputError, match="one of the classes"):
        tree.to_svg(positive="fine")


@pytest.mark.parametrize(
    "learner", [ft.TreeClassifier(class_weight="balanced"), ft.C45Classifier()]
)
def test_evaluate_agrees_with_scikit_learn(learner):
    tree, (X, y, weights) = learner.fit(*loans(0)[:2]).tree_, loans(1)
    found, chances, is_bad = tree.evaluate(X, y, weights), tree.predict_proba(X), y == "bad"
    weighted = {"sample_weight": weights}
    scores = chances[:, 0].round(14)
    false_rates, true_rates, _ = metrics.roc_curve(is_bad, scores, **weighted)
    assert found.positive == "bad"
    assert found.accuracy == pytest.approx(metrics.accuracy_score(y, tree.predict(X), **weighted))
    assert found.log_loss == pytest.approx(metrics.log_loss(y, chances, **weighted))
    assert found.auc == pytest.approx(metrics.roc_auc_score(is_bad, scores, **weighted))
    assert found.ks == pytest.approx(np.abs(true_rates - false_rates).max())
    for band in found.gains.to_dicts():
        above = scores >= band["probability"]
        assert band["share_so_far"] == pytest.approx(weights[above].sum() / weights.sum())
        assert band["events_so_far"] == pytest.approx(np.average(above, weights=weights * is_bad))
    trained = {rule.node: rule.rate for rule in tree.to_rules()}
    assert sum(found.leaves["rows"]) == len(y)
    for leaf in found.leaves.to_dicts():
        here = tree.apply(X) == leaf["node"]
        assert leaf["rows"] == here.sum()
        assert leaf["rate"] == pytest.approx(np.average(is_bad[here], weights=weights[here]))
        assert leaf["training_rate"] == pytest.approx(
            trained.get(leaf["node"], leaf["training_rate"])
        )


def test_evaluate_reports_labels_that_are_no_class():
    X, y, _ = loans(0)
    with pytest.warns(ft.Notice, match=f"make {sum(y == 'bad')} rows wrong"):
        ft.CARTClassifier(max_depth=1).fit(X, y).tree_.evaluate(X, np.char.replace(y, "bad", "Bad"))


def test_footnotes_say_when_weights_count():
    X, y = {"r": list("nnnnnnnsss")}, list("PPPPPPPQQQ")
    assert (
        "to the weight in the fit" in ft.ID3Classifier(class_weight="balanced").fit(X, y).to_text()
    )
    assert (
        "weight 0 are left" in ft.CARTClassifier(class_weight={"P": 1, "Q": 0}).fit(X, y).to_text()
    )


def test_evaluate_scores_a_numeric_target():
    X, _, y = loans(0)
    tree, (X, _, y) = ft.CARTRegressor(max_depth=2).fit(X, y).tree_, loans(1)
    found, predictions = tree.evaluate(X, y), tree.predict(X)
    assert found.r2 == pytest.approx(metrics.r2_score(y, predictions))
    assert found.rmse == pytest.approx(metrics.root_mean_squared_error(y, predictions))
    assert found.mae == pytest.approx(metrics.mean_absolute_error(y, predictions))
    means = [y[tree.apply(X) == node].mean() for node in found.leaves["node"]]
    assert found.leaves["mean"] == pytest.approx(means)


def test_the_commands_give_the_same_figures_and_leaf_numbers(tmp_path, monkeypatch):
    def run(command):
        result = CliRunner().invoke(main, command.split())
        assert result.exit_code == 0, result.output
        return result.stdout

    monkeypatch.chdir(tmp_path)
    X, y, _ = loans(0)
    (table := X.fill_nan(None).with_columns(y=y)).write_csv("loans.csv")
    run("fit loans.csv --target y -o model.json")
    tree = ft.load("model.json")
    assert json.loads(run("evaluate model.json loans.csv --json")) == tree.evaluate(table).to_dict()
    predicted = pl.read_csv(run("predict model.json loans.csv --node").encode())
    assert predicted["node"].to_list() == tree.apply(X).tolist()
    run("fit loans.csv --target y --positive good -o good.json")
    assert ft.load("good.json").to_text() == tree.to_text(positive="good")
    run("export model.json --prune-at 1 -o cut.json")
    assert ft.load("cut.json").to_text() == tree.pruned([1]).to_text()
    assert ft.load("cut.json").n_leaves < tree.n_leaves
    named = run("export model.json --title Risk --feature-name debt Owed --class-name bad lost")
    labels = {"feature_names": {"debt": "Owed"}, "class_names": ["lost", "good"]}
    assert named.strip() == tree.to_text(title="Risk", **labels)
    assert all(word in named for word in ("Risk", "Owed <=", ": lost "))
    with pytest.raises(ft.InputError, match="numbers from 0 to"):
        tree.pruned([-1])


@pytest.mark.parametrize(
    ("values", "conditions"),
    [
        (["no", "yes"], ["x = no", "x = yes"]),
        ([0, 1], ["x = 0", "x = 1"]),
        ([3, 4], ["x <= 3", "x > 3"]),
        ([1_200_000.5, 1_299_999.5], ["x <= 1,250,000", "x > 1,250,000"]),
        ([0.25, 0.75, None], ["x <= 0.5", "x > 0.5 or missing"]),
    ],
)
def test_conditions_read_as_a_person_would_write_them(values, conditions):
    tree = ft.CARTClassifier().fit({"x": values}, list("ABB")[: len(values)]).tree_
    assert [rule.conditions[0] for rule in tree.to_rules()] == conditions
    assert ("Where no condition names missing" in tree.to_text()) == (None not in values)


def test_predict_takes_a_row_as_json_has_it():
    days = [dt.date(2024, 1, 1), dt.date(2024, 3, 1)]
    model = ft.CARTClassifier().fit(pl.DataFrame({"day": days, "n": [1, 1]}), ["early", "late"])
    assert model.predict(
        {"day": "2024-02-28", "n": 1, "meta": {"a": [1]}, "tags": ["x"]}
    ).tolist() == ["late"]
    assert model.tree_.predict({"day": "2024-01-02T10:00:00"}).tolist() == ["early"]
    with pytest.raises(ft.InputError, match="'day' needs ISO dates"):
        model.tree_.predict({"day": "tomorrow"})
