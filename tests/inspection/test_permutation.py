"""`permutation_importance` gives what scikit-learn's gives for the same estimator."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn import inspection, metrics
from sklearn.linear_model import Ridge
from support.mixed_tables import mixed_table
from support.walks import hard_cells, plain_leaves, plain_values, random_model

import hornbeam as hb
from hornbeam._data.blocks import RowReader
from hornbeam._data.table import ArrayTable
from hornbeam._explain import shuffles
from hornbeam._predict.dispatch import predictor_of
from hornbeam._predict.predictor import likeliest

X, AMOUNT = mixed_table(400)
LABEL = np.where(AMOUNT > 2, "high", "low")
GRADE = AMOUNT.round().clip(0, 3).astype(int)
WEIGHTS = np.random.default_rng(0).integers(0, 4, 150) / 3
FOREST = {"n_estimators": 6, "min_samples_leaf": 3, "random_state": 0}


def assert_as_scikit_learn(model, y, **options):
    model.fit(X[:250], y[:250])
    options = {"n_repeats": 2, "random_state": 3} | options
    ours = hb.permutation_importance(model, X[250:], y[250:], **options)
    theirs = inspection.permutation_importance(model, X[250:], y[250:], **options)
    assert ours.keys() == theirs.keys()
    pairs = [(ours, theirs)] if "importances" in ours else [(ours[k], theirs[k]) for k in ours]
    for own, other in pairs:
        assert np.ptp(other.importances) > 0
        for name in other:
            assert_allclose(own[name], other[name], rtol=1e-9, atol=1e-13)


@pytest.mark.parametrize(
    ("model", "y", "options"),
    [
        (hb.RandomForestRegressor(**FOREST), AMOUNT, {"n_repeats": 11}),
        (hb.ExtraTreesRegressor(**FOREST), np.c_[AMOUNT, GRADE], {"sample_weight": WEIGHTS}),
        (hb.RandomForestClassifier(**FOREST), LABEL, {"max_samples": 0.5}),
        (hb.RandomForestClassifier(**FOREST), GRADE, {"scoring": ["f1_macro", "roc_auc_ovr"]}),
        (hb.RandomForestClassifier(**FOREST), np.c_[GRADE > 0, GRADE > 2], {}),
        (hb.DecisionTreeClassifier(max_depth=4), LABEL, {"scoring": "roc_auc"}),
        (hb.DecisionTreeClassifier(max_depth=3, costs={"high": 9}), LABEL, {"max_samples": 99}),
        (hb.DecisionTreeRegressorCV(), AMOUNT, {"scoring": "neg_median_absolute_error"}),
        (hb.C45Classifier(), GRADE, {"scoring": "neg_log_loss", "sample_weight": WEIGHTS}),
        (hb.RandomForestQuantileRegressor(**FOREST), AMOUNT, {}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_results_are_scikit_learns(model, y, options):
    assert_as_scikit_learn(model, y, **options)


@pytest.mark.parametrize("scoring", [None, "f1_macro", "balanced_accuracy"])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
def test_rows_of_a_class_that_training_lacked(scoring):
    y = np.where(np.arange(400) > 390, 7, GRADE)
    assert_as_scikit_learn(hb.RandomForestClassifier(**FOREST), y, scoring=scoring)


def test_mostly_equal_cells_in_a_quantile_forest():
    cells = np.random.default_rng(0).poisson([0.05, 0.2, 3], (200, 3)) * [1, 1, 2**24 + 1]
    y = cells @ [9, 5, 1e-7]
    forest = hb.RandomForestQuantileRegressor(**FOREST).fit(cells, y)
    theirs = inspection.permutation_importance(forest, cells, y, random_state=0).importances
    for table in cells, csr_array(cells):
        ours = hb.permutation_importance(forest, table, y, random_state=0)
        assert_allclose(ours.importances, theirs, atol=1e-13)


def test_scorers_and_functions():
    model = hb.RandomForestClassifier(**FOREST)
    recall = metrics.make_scorer(metrics.recall_score, pos_label="high")
    assert_as_scikit_learn(model, LABEL, scoring={"recall": recall, "auc": "roc_auc"})
    assert_as_scikit_learn(model, LABEL, scoring=lambda m, X, y: m.score(X, y) + X["a"].iloc[0])


def test_other_estimators_and_subclasses_predict_in_their_own_way():
    class Doubled(hb.DecisionTreeRegressor):
        def predict(self, X):
            return 2 * super().predict(X)

    assert_as_scikit_learn(Doubled(), AMOUNT)
    ridge = Ridge().fit(X[["a"]], AMOUNT)
    assert hb.permutation_importance(ridge, X[["a"]], AMOUNT).importances_mean[0] > 0.2


@pytest.mark.parametrize("categories", [(), (7,), (7, 400)])
@pytest.mark.parametrize("target", [{}, {"n_outputs": 2}, {"classes": [3, 2]}])
def test_every_variant_has_the_bits_of_a_plain_walk(categories, target, monkeypatch):
    monkeypatch.setattr(shuffles, "_KEPT_CELLS", 70 * 18)
    model = random_model(len(categories), 4, categories=categories, **target)
    cells = hard_cells(model, 70, np.float64)
    donors = np.random.default_rng(0).integers(70, size=(2, 70))
    shuffler = shuffles.Shuffler(predictor_of(model), RowReader(ArrayTable(cells, None, {})), 1, 1)
    n_checked = 0
    for columns, repeats, predictions in shuffler.batches(donors):
        for slot, repeat in np.ndindex(predictions.values.shape[:2]):
            swapped = cells.copy()
            swapped[:, columns[slot]] = cells[donors[repeats][repeat], columns[slot]]
            expected = plain_values(model, plain_leaves(model, swapped))
            assert_array_equal(predictions.values[slot, repeat], expected)
            if model.target.classes:
                labels = likeliest(expected, model.target)
                assert_array_equal(predictions.labels[slot, repeat], labels)
            n_checked += 1
    assert n_checked == 2 * cells.shape[1]


@pytest.mark.parametrize("kind", [hb.RandomForestClassifier, hb.DecisionTreeClassifier])
def test_containers_blocks_and_threads_change_no_bit(kind, monkeypatch):
    cells = np.random.default_rng(0).poisson(0.4, (300, 12)).astype(float)
    y, cells[:, 11] = cells[:, :3].sum(axis=1) > 1, 0
    model = kind(random_state=0).fit(cells, y)
    expected = hb.permutation_importance(model, cells, y, random_state=0, n_jobs=1).importances
    assert expected[:3].min() > 0.05
    assert not expected[11].any()
    monkeypatch.setattr(shuffles, "_BLOCK_ROWS", 70)
    for table in csr_array(cells), np.asfortranarray(cells, np.float32), cells.tolist():
        found = hb.permutation_importance(model, table, y, random_state=0, n_jobs=3)
        assert_array_equal(found.importances, expected)


def test_a_polars_frame():
    model = hb.RandomForestRegressor(**FOREST).fit(X, AMOUNT)
    frames = X, pl.from_pandas(X)
    found = [hb.permutation_importance(model, each, AMOUNT, random_state=0) for each in frames]
    assert_array_equal(found[0].importances, found[1].importances)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_repeats": 0}, "n_repeats"),
        ({"max_samples": 401}, "max_samples"),
        ({"max_samples": 1e-9}, "max_samples"),
        ({"scoring": "acuracy"}, "acuracy"),
        ({"y": LABEL[:5]}, "one value for each row"),
        ({"y": GRADE}, "(?i)mix|labels"),
        ({"y": np.c_[LABEL, LABEL]}, "y has 2 columns"),
        ({"X": pd.DataFrame({"z": range(400)})}, "feature names"),
    ],
)
def test_bad_arguments(options, message):
    model = hb.DecisionTreeClassifier(max_depth=2).fit(X, LABEL)
    with pytest.raises(ValueError, match=message):
        hb.permutation_importance(model, **{"X": X, "y": LABEL} | options)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_brier_score_takes_text_labels(n_classes):
    cells = np.random.default_rng(0).random((90, 2))
    codes, weights = (cells[:, 0] * n_classes).astype(int), cells[:, 1]
    forest = hb.RandomForestClassifier(4, max_depth=2, random_state=0)
    options = {"scoring": "neg_brier_score", "sample_weight": weights, "random_state": 0}
    theirs = inspection.permutation_importance(forest.fit(cells, codes), cells, codes, **options)
    texts = np.array(["churn", "stay", "wait"])[codes]
    ours = hb.permutation_importance(forest.fit(cells, texts), cells, texts, **options)
    assert_allclose(ours.importances, theirs.importances, atol=1e-14)
