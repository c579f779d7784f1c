import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

import fasttree as ft

pytestmark = pytest.mark.parametrize("learner", [ft.ID3Classifier, ft.CARTClassifier])


def test_works_with_scikit_learn(learner):
    model = clone(learner(max_depth=3))
    assert model.get_params()["max_depth"] == 3
    assert cross_val_score(model, *load_iris(return_X_y=True)).mean() > 0.9


def test_predicting_before_fitting_is_an_error(learner):
    with pytest.raises(NotFittedError):
        learner().predict([[1]])


def test_a_refit_forgets_the_old_names(learner):
    model = learner().fit({"a": [1, 2], "y": [0, 1]}, "y")
    assert model.feature_names_in_.tolist() == ["a"]
    assert not hasattr(model.fit([[1, 2], [3, 4]], [0, 1]), "feature_names_in_")
    assert model.n_features_in_ == 2


def test_a_limit_may_be_a_share_of_the_rows(learner):
    X, y = load_iris(return_X_y=True)
    assert (
        learner(min_samples_leaf=0.1).fit(X, y).to_dict()
        == learner(min_samples_leaf=15).fit(X, y).to_dict()
    )


@pytest.mark.parametrize(
    "y",
    [
        np.array([5, -1], np.int8),
        np.array([2.0, 1.0]),
        np.array(["b", "a"]),
        np.array([True, False]),
    ],
)
def test_labels_keep_their_type(learner, y):
    predicted = learner().fit([[0], [1]], y).predict([[0], [1]])
    assert (predicted.dtype, predicted.tolist()) == (y.dtype, y.tolist())
