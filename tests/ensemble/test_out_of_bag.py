"""Out-of-bag results, against the trees' own predictions for the rows that they did not draw."""

import pickle

import numpy as np
import pytest
import sklearn.ensemble
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.base import is_classifier
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics import balanced_accuracy_score, mean_absolute_error, r2_score
from support.stored_samples import STORAGE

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
    forest = hb.RandomForestRegressor(3, max_depth=5, oob_score=True, random_state=0)
    with pytest.warns(UserWarning, match="are in the sample of every tree") as warned:
        forest.fit(*line)
    always = sorted(set.intersection(*map(set, forest.estimators_samples_)))
    assert_array_equal(np.flatnonzero(np.isnan(forest.oob_prediction_)), always)
    assert f" {len(always)} of the rows" in str(warned[0].message)
    assert forest.oob_score_ > 0.99


def test_a_balanced_rare_class_counts_in_the_score():
    X, y = make_classification(12_000, 10, weights=[0.98], random_state=0)
    forest = hb.RandomForestClassifier(
        class_weight="balanced", oob_score=balanced_accuracy_score, random_state=0
    ).fit(X[:6000], y[:6000])
    assert not np.isnan(forest.oob_decision_function_).any()
    held_out = balanced_accuracy_score(y[6000:], forest.predict(X[6000:]))
    assert forest.oob_score_ == pytest.approx(held_out, abs=0.05)


@pytest.mark.parametrize(("times", "unevenness"), [(2, 0), (6, 0), (1, 1.5)])
def test_intervals_keep_their_coverage_with_copies_or_uneven_weights(times, unevenness):
    X, y = make_friedman1(6000, 5, noise=2, random_state=0)
    rows = np.arange(2000).repeat(times)
    weights = np.random.default_rng(0).lognormal(0, unevenness, len(rows))
    forest = hb.RandomForestQuantileRegressor(random_state=0).fit(X[rows], y[rows], weights)
    for coverage, most in (0.8, 0.82), (0.9, 0.96):
        low, high = forest.predict_interval(X[2000:], coverage).T
        assert coverage - 0.03 < np.mean((low <= y[2000:]) & (y[2000:] <= high)) < most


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
    with pytest.warns(UserWarning, match="leaves out 2 of the 4 trees"):
        forest.set_params(n_estimators=4, max_depth=2, warm_start=True, oob_score=True).fit(X, y)
    values = forest.oob_prediction_
    del forest.estimators_[:2]
    assert_allclose(values, direct(forest, X))


@pytest.fixture
def noise():
    """Sorted by class, so that rows can change places while y stays as it is."""
    return np.random.default_rng(0).normal(size=(300, 3)), np.arange(300) // 150


def warm_forest(**parameters):
    return hb.RandomForestClassifier(20, warm_start=True, random_state=0, **parameters)


@pytest.mark.parametrize(
    "change", ["order", "order in a class", "sparse", "rows", "bootstrap", "file", "merged"]
)
def test_trees_that_may_have_seen_a_row_do_not_vote_on_it(noise, change, tmp_path):
    X, y = noise
    container = csr_array if change == "sparse" else np.array
    forest = warm_forest(bootstrap=change != "bootstrap").fit(container(X), y)
    within = np.arange(300).reshape(2, -1)[:, ::-1].ravel()
    rows = {"order": np.s_[::-1], "rows": np.s_[20:], "bootstrap": np.s_[:]}.get(change, within)
    X, y = X[rows], y[rows]
    if change == "file":
        hb.save(forest, tmp_path / "forest")
        forest = hb.load(tmp_path / "forest")
    elif change == "merged":
        trees, forest = forest.estimators_, warm_forest().fit(X, y)
        forest.estimators_ = trees
    forest = pickle.loads(pickle.dumps(forest))
    with pytest.warns(UserWarning, match="leaves out 20 of the 30 trees"):
        forest.set_params(n_estimators=30, bootstrap=True, oob_score=True).fit(container(X), y)
    assert forest.oob_score_ < 0.6
    assert hasattr(forest, "estimators_samples_") == (change == "bootstrap")
    del forest.estimators_[:20]
    assert_allclose(forest.oob_decision_function_, direct(forest, X))


@pytest.mark.parametrize("change", ["weights", "max_samples"])
def test_each_tree_votes_by_the_sample_that_it_drew(noise, change):
    X, y = noise
    forest = warm_forest().fit(X, y)
    first = forest.estimators_samples_
    forest = pickle.loads(pickle.dumps(forest)).set_params(n_estimators=30, oob_score=True)
    forest.set_params(max_samples=0.2 if change == "max_samples" else None)
    forest.fit(X.copy(order="F"), y, 1 + np.arange(300) // 100 if change == "weights" else None)
    assert_array_equal(forest.estimators_samples_[:20], first)
    assert_allclose(forest.oob_decision_function_, direct(forest, X))
    assert forest.oob_score_ < 0.6


def test_a_pickle_of_format_1_keeps_its_samples():
    forest = pickle.loads((STORAGE / "format_1" / "RandomForestRegressor.pickle").read_bytes())
    drawn = [len(set(rows)) for rows in forest.estimators_samples_]
    assert drawn == [tree.nodes_[0].rows for tree in forest]


@pytest.mark.parametrize("backend", ["threading", "loky"])
@pytest.mark.parametrize("n_copies", [1, 2])
@pytest.mark.parametrize(
    "kind", [hb.RandomForestClassifier, hb.ExtraTreesRegressor, hb.RandomForestQuantileRegressor]
)
def test_a_warm_start_can_add_the_score_and_no_trees(kind, n_copies, backend):
    X = np.random.default_rng(0).normal(size=(100, 3)).repeat(n_copies, axis=0)
    y, settings = (X[:, 0] * 2).round().astype(int), {"bootstrap": True, "random_state": 0}
    forest = kind(20, warm_start=True, n_jobs=2, **settings).fit(X, y)
    with parallel_config(backend), pytest.warns(UserWarning, match="does not fit new trees"):
        forest.set_params(oob_score=True).fit(X, y)
    assert forest.oob_score_ == kind(20, oob_score=True, **settings).fit(X, y).oob_score_
