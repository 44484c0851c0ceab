"""Out-of-bag results, against the trees' own predictions for the rows that they did not draw."""

import numpy as np
import pytest
import sklearn.ensemble
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.metrics import mean_absolute_error, r2_score

import hornbeam as hb

pytestmark = pytest.mark.filterwarnings("ignore:Some inputs do not have OOB scores")


def direct(forest, X):
    """By row, then class if there are any, then output if there are several."""
    votes = []
    for tree, rows in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        vote = tree.predict_proba(X) if is_classifier(tree) else tree.predict(X)
        vote = np.ma.array(np.stack(vote, axis=-1) if isinstance(vote, list) else vote)
        vote[rows] = np.ma.masked
        votes.append(vote)
    return np.ma.stack(votes).mean(axis=0).filled(np.nan)


@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize("max_samples", [None, 0.3])
def test_against_a_direct_computation(kind, problem, n_outputs, max_samples):
    X, y = problem(n_outputs=n_outputs)
    forest = kind(5, bootstrap=True, oob_score=True, max_samples=max_samples, random_state=0)
    expected = direct(forest.fit(X, y, 1 + np.arange(len(X)) % 3), X)
    voted = ~np.isnan(expected.reshape(len(X), -1)[:, 0])
    if is_classifier(forest):
        assert_allclose(forest.oob_decision_function_, expected)
        score = np.mean([np.all(right) for right in expected[voted].argmax(axis=1) == y[voted]])
    else:
        assert_allclose(forest.oob_prediction_, expected, atol=1e-12)
        score = r2_score(y[voted], expected[voted])
    assert forest.oob_score_ == pytest.approx(score)


@pytest.fixture
def line():
    X = np.random.default_rng(0).uniform(size=(400, 1))
    return X, 100 + X[:, 0]


def test_rows_that_every_tree_drew_are_left_out(line):
    weights = np.where(np.arange(400) < 5, 15, 1)
    forest = hb.RandomForestRegressor(30, max_depth=5, oob_score=True, random_state=0)
    with pytest.warns(UserWarning, match="every tree drew 5 of the rows"):
        forest.fit(*line, weights)
    assert_array_equal(np.isnan(forest.oob_prediction_), weights == 15)
    assert forest.oob_score_ > 0.99


def test_a_scoring_function(line):
    X, y = line
    forest = hb.RandomForestRegressor(3, max_depth=2, oob_score=mean_absolute_error).fit(X, y)
    assert forest.oob_score_ == pytest.approx(np.nanmean(abs(direct(forest, X) - y)))


def test_several_outputs_of_many_classes_need_a_scoring_function(line):
    X = line[0]
    y = (X * [2, 3]).astype(int)
    forest = hb.RandomForestClassifier(3, max_depth=2, oob_score=True, random_state=0)
    with pytest.raises(ValueError, match="Pass a function as oob_score"):
        forest.fit(X, y)
    forest.set_params(oob_score=lambda truth, guess: np.mean(truth == guess)).fit(X, y)
    assert forest.oob_decision_function_.shape == (400, 3, 2)
    assert forest.oob_score_ > 0.8


def test_a_warm_start_scores_all_trees_and_leaves_no_stale_score(line):
    forest = hb.RandomForestRegressor(2, max_depth=2, warm_start=True).fit(*line)
    forest.set_params(n_estimators=4, oob_score=True).fit(*line)
    assert_allclose(forest.oob_prediction_, direct(forest, line[0]))
    forest.set_params(n_estimators=5, oob_score=False).fit(*line)
    assert not hasattr(forest, "oob_score_")
    assert not hasattr(forest, "oob_prediction_")


def test_trees_with_unknown_samples_have_no_vote(line):
    X, y = line
    forest = hb.from_sklearn(sklearn.ensemble.RandomForestRegressor(2).fit(X, y))
    forest.set_params(n_estimators=4, max_depth=2, warm_start=True, oob_score=True).fit(X, y)
    values = forest.oob_prediction_
    del forest.estimators_[:2]
    assert_allclose(values, direct(forest, X))
