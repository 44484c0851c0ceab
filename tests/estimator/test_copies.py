"""Copies of rows stay in one fold, and rows that are equal by chance do not."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor

import hornbeam as hb
from hornbeam._data.reading import read_training_table
from hornbeam._estimator.copies import find_copies
from hornbeam._views.given_rows import GivenRows
from hornbeam._views.importances import importances_on


def copies_in(X, y):
    return find_copies(read_training_table(X, "from_dtype"), np.asarray(y))


TABLES = {
    "measurements": lambda rng: rng.random((400, 5)),
    "one measurement": lambda rng: rng.random((400, 1)),
    "blanks": lambda rng: (
        np.where(np.arange(6) == rng.integers(6, size=(400, 1)), np.nan, 1) * rng.random((400, 6))
    ),
    "flags": lambda rng: rng.random((400, 40)) < 0.5,
    "text": lambda rng: pd.DataFrame(rng.choice(list("abcdefghij"), (400, 9))),
    "sparse": lambda rng: sparse.csr_array((rng.random((400, 300)) < 0.05) * 1.0),
}


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("times", [2, 10, "resampled", "oversampled"])
def test_copies_are_found(kind, times):
    rng = np.random.default_rng(0)
    X, y = TABLES[kind](rng), rng.random(400) < 0.1
    assert copies_in(X, y) is None
    if times == "resampled":
        rows = rng.integers(400, size=800)
    else:
        rows = np.repeat(np.arange(400), np.where(y, 9, 1) if times == "oversampled" else times)
    rows = rng.permutation(rows)
    _, first, group = np.unique(rows, return_index=True, return_inverse=True)
    found = copies_in(X.iloc[rows] if kind == "text" else X[rows], y[rows])
    assert found.tolist() == first[group].tolist()


@pytest.mark.parametrize(("n_columns", "n_values"), [(1, 300), (2, 2), (3, 10), (4, 10), (16, 2)])
def test_rows_that_are_equal_by_chance_are_no_copies(n_columns, n_values):
    X = np.random.default_rng(0).integers(n_values, size=(2000, n_columns))
    assert len(np.unique(X, axis=0)) < len(X)
    assert copies_in(X, X.sum(axis=1) % 2) is None


def test_rows_from_a_short_list_are_no_copies():
    rng = np.random.default_rng(0)
    products, classes = rng.random((300, 5)), rng.integers(2, size=300)
    often, seldom = rng.integers(300, size=6000), rng.integers(300, size=700)
    assert copies_in(products[often], classes[often]) is None
    assert copies_in(products[seldom], classes[seldom] + rng.normal(size=700)) is None


def test_a_tree_does_not_keep_noise_that_was_copied():
    rng = np.random.default_rng(0)
    X, y = rng.random((500, 4)), rng.normal(size=500)
    y += 3 * (X[:, 0] > 0.5)
    tree = hb.DecisionTreeRegressorCV().fit(np.tile(X, (2, 1)), np.tile(y, 2))
    assert tree.get_n_leaves() == 2


def clustered_flags(rng, n_rows):
    """Columns that depend on one another, as votes do, so that chance repeats many rows."""
    patterns, cluster = rng.random((6, 16)) < 0.5, rng.integers(6, size=n_rows)
    return patterns[cluster] ^ (rng.random((n_rows, 16)) < 0.1), cluster % 2


@pytest.mark.parametrize("n_rows", [300, 3000])
def test_repeats_among_many_near_repeats_are_no_copies(n_rows):
    X, y = clustered_flags(np.random.default_rng(0), n_rows)
    assert len(np.unique(X, axis=0)) < 0.9 * n_rows
    assert copies_in(X, y) is None
    for rows in np.tile(np.arange(n_rows), 3), np.arange(n_rows).repeat(1 + 4 * y):
        assert copies_in(X[rows], y[rows]) is not None


def noisy_rows(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    return X, X[:, 0] + 1.5 * rng.normal(size=n_rows)


@pytest.mark.parametrize("kind", [hb.RandomForestRegressor, hb.RandomForestQuantileRegressor])
@pytest.mark.parametrize("times", [2, 3, 10])
def test_the_out_of_bag_score_is_that_of_new_rows(kind, times):
    X, y = (each.repeat(times, axis=0) for each in noisy_rows(500, 0))
    forest = kind(oob_score=True, random_state=0).fit(X, y)
    assert forest.oob_score_ == pytest.approx(forest.score(*noisy_rows(4000, 1)), abs=0.12)
    assert forest.oob_importances_[0] > 0.15 > 2 * forest.oob_importances_[1:].max()
    assert (forest.predict(X) == kind(random_state=0).fit(X, y).predict(X)).all()
    assert f"{forest.oob_score_:.3f}" in hb.export_html(forest)


def test_an_oversampled_class_of_noise_is_not_predicted_out_of_bag():
    rng = np.random.default_rng(0)
    X, y = rng.random((600, 4)), rng.random(600) < 0.1
    rows = np.arange(600).repeat(1 + 8 * y)
    forest = hb.RandomForestClassifier(oob_score=True, random_state=0).fit(X[rows], y[rows])
    assert forest.oob_decision_function_[y[rows], 1].mean() < 0.25


def test_a_few_copies_change_only_their_own_out_of_bag_predictions():
    rows = np.r_[:300, :3]
    X, y = (each[rows] for each in noisy_rows(300, 0))
    forest = hb.RandomForestRegressor(oob_score=True, random_state=0).fit(X, y)
    votes = np.array([tree.predict(X) for tree in forest.estimators_])
    unseen = np.array([~np.isin(rows, rows[drawn]) for drawn in forest.estimators_samples_])
    np.testing.assert_allclose(forest.oob_prediction_, np.mean(votes, axis=0, where=unseen))


def test_a_warm_start_on_copies_scores_as_one_fit_does():
    X, y = (each.repeat(3, axis=0) for each in noisy_rows(100, 0))
    warm = hb.RandomForestRegressor(7, oob_score=True, random_state=0, warm_start=True).fit(X, y)
    whole = hb.RandomForestRegressor(13, oob_score=True, random_state=0).fit(X, y)
    warm.set_params(n_estimators=13).fit(X, y)
    np.testing.assert_allclose(warm.oob_prediction_, whole.oob_prediction_)


def test_the_report_shows_no_out_of_bag_figure_that_rests_on_copies():
    X, y = (each.repeat(3, axis=0) for each in noisy_rows(200, 0))
    theirs = RandomForestRegressor(30, oob_score=True, random_state=0).fit(X, y)
    assert "out-of-bag score" not in hb.export_html(hb.from_sklearn(theirs))
    forest = hb.RandomForestRegressor(30, random_state=0).fit(X, y)
    assert importances_on(GivenRows(forest, X, y)).method == "training"
