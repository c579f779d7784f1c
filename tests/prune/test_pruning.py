import numpy as np
import pytest

import fasttree as ft
import workloads
from fasttree.prune.cross_validation import losses_by_alpha
from fasttree.prune.folds import Dealer
from fasttree.prune.held_out import HeldOut
from fasttree.scores.observations import Observations
from fasttree.tree.complexity import error_measure, prune_at, pruning_path

LEARNERS = [ft.ID3Classifier, ft.C45Classifier, ft.CARTClassifier, ft.CARTRegressor]


def noisy(learner, n_rows=1500, seed=0):
    """Numbers, a categorical column, and gaps."""
    X, y = workloads.numeric(n_rows, 8, None if learner is ft.CARTRegressor else 3, seed)
    X[:, 4] = X[:, 4].round()
    X[np.random.default_rng(seed).random(X.shape) < 0.03] = np.nan
    return X, y


@pytest.mark.parametrize("learner", LEARNERS)
def test_losses_along_the_path_are_those_of_each_pruned_tree(learner):
    (X, y), (X_new, y_new) = noisy(learner, 400), noisy(learner, 300, seed=1)
    tree = learner(categorical=[4], prune=None).fit(X, y).tree_
    weights, path = np.random.default_rng(0).random(300), pruning_path(tree, error_measure(tree))
    held_out, prices = (
        HeldOut(X_new, np.arange(300), y_new.astype(float), weights, np.ones(300), None),
        np.unique(path.alphas),
    )
    for price, found in zip(prices, losses_by_alpha(tree, held_out, prices, 1).T, strict=True):
        answers = prune_at(tree, path, price).predict(X_new)
        losses = (answers - y_new) ** 2 if tree.is_regression else answers != y_new
        assert found == pytest.approx([weights @ losses, weights @ losses**2])


@pytest.mark.parametrize("learner", LEARNERS)
def test_cross_validation_keeps_its_table_and_takes_the_best_row(learner):
    X, y = noisy(learner)
    best, small = (learner(prune="cv", one_standard_error=rule).fit(X, y) for rule in (False, True))
    table = best.cv_table_
    row, errors = table["chosen"].argmax(), table["cv_error"]
    assert (best.get_n_leaves(), errors[row]) == (table["n_leaves"][row], errors.min())
    assert (
        small.get_n_leaves()
        == table["n_leaves"][np.argmax(errors <= errors[row] + table["cv_std"][row])]
    )
    assert (
        table["n_leaves"][0]
        == 1
        < small.get_n_leaves()
        <= best.get_n_leaves()
        < table["n_leaves"][-1]
    )
    assert learner(prune=None, cp=table["cp"][row]).fit(X, y).to_dict() == best.to_dict()
    for n_leaves, cp, *_ in (line.split() for line in str(table).splitlines()[-1:0:-9]):
        assert learner(prune=None, cp=float(cp)).fit(X, y).get_n_leaves() == int(n_leaves)
    assert not hasattr(best.set_params(prune=None).fit(X, y), "cv_table_")


def test_cross_validation_is_what_refitting_each_fold_gives():
    X, y = noisy(ft.CARTRegressor, 300)
    table = ft.CARTRegressor(prune="cv", cv_folds=3, min_samples_leaf=10).fit(X, y).cv_table_
    rows, prices = (
        np.random.default_rng(0).permutation(300),
        ft.CARTRegressor(min_samples_leaf=10).cost_complexity_pruning_path(X, y).ccp_alphas[::-1],
    )
    for step in range(1, len(prices) - 1, 3):
        model, losses = (
            ft.CARTRegressor(
                min_samples_leaf=10, ccp_alpha=np.sqrt(prices[step] * prices[step - 1])
            ),
            [],
        )
        for held in (rows[fold::3] for fold in range(3)):
            model.fit(np.delete(X, held, axis=0), np.delete(y, held))
            losses += list((model.predict(X[held]) - y[held]) ** 2)
        assert table["cv_error"][step] == pytest.approx(np.mean(losses))
        assert table["cv_std"][step] == pytest.approx(np.std(losses) / np.sqrt(300))


@pytest.mark.parametrize("prune", ["pre", "post", "cv", "pessimistic"])
@pytest.mark.parametrize("learner", LEARNERS[:3])
def test_pruning_shrinks_a_tree_and_repeats(learner, prune):
    X, y = noisy(learner)
    whole, pruned = (learner(prune=how, categorical=[4]).fit(X, y) for how in (None, prune))
    assert 1 < pruned.get_n_leaves() < whole.get_n_leaves()
    assert pruned.to_dict() == learner(prune=prune, categorical=[4], n_jobs=1).fit(X, y).to_dict()
    assert pruned.score(*noisy(learner, seed=1)) > 0.42


@pytest.mark.parametrize("prune", ["pre", "post", "cv", "pessimistic"])
@pytest.mark.parametrize("y", [["a", "a"], ["a", "b"], ["a", "b", "c"]])
def test_tiny_tables_can_be_pruned(prune, y):
    X = np.arange(len(y))[:, None]
    assert ft.CARTClassifier(prune=prune).fit(X, y).predict_proba(X).sum() == pytest.approx(len(y))


def test_held_out_rows_are_stratified_and_follow_the_seed():
    y = np.repeat([0, 1, 2], [80, 16, 4])
    data = ft.Dataset(np.zeros((100, 1)), y)
    held, other = (
        Dealer(data, Observations(np.empty(0)), False).share(0.25, seed).rows for seed in (0, 1)
    )
    assert np.bincount(y[held]).tolist() == np.bincount(y[other]).tolist() == [20, 4, 1]
    assert held.tolist() != other.tolist()
    assert ft.ID3Classifier(prune="post").fit(data).tree_.class_weights[0].tolist() == [60, 12, 3]


def test_validation_rows_are_checked():
    model, X, y = ft.ID3Classifier(prune="post"), [[0], [1]], ["a", "b"]
    for arguments, message in [
        ({"X_val": X}, "requires y"),
        ({"X_val": X, "y_val": ["A", "B"]}, "No value of y_val is among the classes"),
        ({"y_val": y}, "without X_val"),
        ({"X_val": X, "y_val": [0, 1]}, "same type"),
        ({"X_val": X, "y_val": ["a"]}, "1 values, but X has 2"),
    ]:
        with pytest.raises(ft.InputError, match=message):
            model.fit(X, y, **arguments)
    assert model.fit(X, y, X_val=X, y_val=["new", "a"]).get_n_leaves() == 1
    with pytest.warns(UserWarning, match="X_val is not used"):
        ft.ID3Classifier().fit(X, y, X_val=X, y_val=y)


def test_every_class_keeps_a_training_row():
    model = ft.CARTClassifier(prune="post").fit(np.arange(100)[:, None], [0] * 97 + [1, 2, 3])
    assert model.tree_.class_weights[0].min() == 1


def test_an_outlier_does_not_disturb_best_first_growth():
    x = np.arange(2000.0)[:, None]
    y = np.exp(x[:, 0] / 50 - 37)
    trees = [
        ft.CARTRegressor(max_leaf_nodes=10).fit(x, np.append(first, y[1:])).tree_
        for first in (1e3, 1e12)
    ]
    assert trees[0].nodes.tobytes() == trees[1].nodes.tobytes()


def test_a_column_with_more_branches_than_leaves_gives_way():
    month = np.arange(600) % 12
    model = ft.ID3Classifier(max_leaf_nodes=10).fit(
        {"month": month.astype(str), "x": month}, month > 5
    )
    assert model.to_dict()["attribute"] == "x"


def test_durations_are_not_a_regression_target():
    with pytest.raises(ft.InputError, match="regression needs numbers"):
        ft.CARTRegressor().fit([[0], [1]], np.array([1, 2], "m8[D]"))
