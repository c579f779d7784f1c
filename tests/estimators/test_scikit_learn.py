"""The estimators keep scikit-learn's contract, and work inside its tools."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, BaggingRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import fasttree as ft
import workloads

CLASSIFIERS = [ft.ID3Classifier, ft.C45Classifier, ft.CARTClassifier]
classifiers = pytest.mark.parametrize("learner", CLASSIFIERS)


@parametrize_with_checks([learner() for learner in [*CLASSIFIERS, ft.CARTRegressor]])
@pytest.mark.filterwarnings("ignore:Column .* mixes numbers")
def test_check_estimator(estimator, check):
    check(estimator)


@parametrize_with_checks(
    [ft.TreeClassifier(), ft.TreeRegressor()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "folds follow the order of the rows"
    },
)
@pytest.mark.filterwarnings("ignore:Column .* mixes numbers")
def test_check_the_trees_that_tune_themselves(estimator, check):
    check(estimator)


def mixed(seed=0):
    """Text with gaps, beside numbers."""
    rng = np.random.default_rng(seed)
    town, size = rng.choice(["a", "b", "c", "d"], 600), rng.normal(size=600)
    y = np.where(np.isin(town, ["a", "c"]) + size + rng.normal(size=600) / 4 > 0.5, "yes", "no")
    return pd.DataFrame({"town": np.where(rng.random(600) < 0.05, None, town), "size": size}), y


@classifiers
def test_grid_search_on_two_processes(learner):
    search = GridSearchCV(learner(), {"max_depth": [1, 3]}, n_jobs=2, error_score="raise").fit(
        *mixed()
    )
    assert search.best_params_ == {"max_depth": 3}
    assert search.score(*mixed(1)) > 0.85


@classifiers
@pytest.mark.parametrize(
    "wrap",
    [
        lambda learner: BaggingClassifier(learner(max_features=1), random_state=0),
        lambda learner: CalibratedClassifierCV(learner(max_depth=3)),
    ],
)
def test_ensembles_and_calibration_on_text_and_gaps(learner, wrap):
    model, (X, y) = wrap(learner).fit(*mixed()), mixed(1)
    assert model.score(X, y) > 0.83
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@classifiers
def test_boosting_on_text(learner):
    (X, y), (X_new, y_new) = mixed(), mixed(1)
    model = AdaBoostClassifier(learner(max_depth=1), n_estimators=20, random_state=0)
    model.fit(X.fillna("unknown"), y)  # AdaBoost itself refuses NaN
    assert len(model.estimators_) > 1
    assert model.score(X_new.fillna("unknown"), y_new) > learner(max_depth=1).fit(X, y).score(
        X_new, y_new
    )


def test_bagged_regression_beats_one_tree():
    (X, y), new = workloads.numeric(1000, 8, None), workloads.numeric(1000, 8, None, seed=1)
    bagged = BaggingRegressor(ft.CARTRegressor(), random_state=0).fit(X, y)
    assert bagged.score(*new) > ft.CARTRegressor().fit(X, y).score(*new) + 0.1


@classifiers
def test_a_pipeline_transforms_the_validation_rows(learner):
    (X, y), (X_val, y_val) = workloads.numeric(500, 8), workloads.numeric(500, 8, seed=1)
    with sklearn.config_context(enable_metadata_routing=True):
        tree = learner(prune="post").set_fit_request(X_val=True, y_val=True)
        pipeline = Pipeline(
            [("scale", StandardScaler()), ("tree", tree)], transform_input=["X_val"]
        )
        pipeline.fit(X * 9 + 5, y, X_val=X_val * 9 + 5, y_val=y_val)
    alone = learner(prune="post").fit(X, y, X_val=X_val, y_val=y_val)
    assert pipeline.predict(X * 9 + 5).tolist() == alone.predict(X).tolist()


@pytest.mark.parametrize("class_weight", ["balanced", {0: 5, 2: 0.3}])
def test_class_weights_equal_scikit_learns(class_weight):
    X, y = workloads.numeric(3000, 8, 4)
    y, options = np.minimum(y, 2), {"class_weight": class_weight, "max_depth": 3}
    ours, theirs = (
        learner(**options).fit(X, y) for learner in (ft.CARTClassifier, DecisionTreeClassifier)
    )
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    with pytest.raises(ft.InputError, match="class_weight names '0', but the classes are"):
        ft.CARTClassifier(class_weight={"0": 2}).fit(X, y)


def test_each_node_draws_its_own_columns():
    X, y = np.repeat(np.arange(64.0)[:, None], 4, axis=1), np.arange(64) // 2
    X[:, 0] = 0  # a draw without a legal split is followed by another
    trees = [
        ft.CARTClassifier(max_features=1, random_state=seed).fit(X, y).tree_ for seed in range(90)
    ]
    assert all(tree.n_leaves == 32 and set(tree.nodes["column"]) == {-1, 1, 2, 3} for tree in trees)
    assert np.bincount([tree.nodes["column"][0] for tree in trees])[1:].min() > 18


def test_apply_and_decision_path():
    X, y = load_iris(return_X_y=True)
    model = ft.ID3Classifier().fit(X, y)
    ends, paths = model.apply(X), model.decision_path(X).toarray()
    assert (model.tree_.nodes["column"][ends] == -1).all()
    assert paths.sum(axis=0).tolist() == model.tree_.node_rows.tolist()
    assert (paths[np.arange(150), ends] == 1).all()
    gaps = np.full((1, 4), np.nan)
    assert (model.apply(gaps)[0], model.decision_path(gaps).sum()) == (0, model.tree_.n_nodes)
