"""`partial_dependence` equals setting the columns in every row and predicting."""

from datetime import time
from itertools import pairwise, product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn import inspection
from sklearn.linear_model import Ridge
from support.mixed_tables import mixed_table
from support.walks import hard_cells, plain_leaves, plain_values, random_model

import hornbeam as hb
from hornbeam._data.blocks import RowReader
from hornbeam._data.table import ArrayTable
from hornbeam._explain import dependence
from hornbeam._predict.dispatch import predictor_of

X, AMOUNT = mixed_table(200)
GRADE = AMOUNT.round().clip(1, 3).astype(int)
NUMBERS = X[["a", "b", "noise"]].to_numpy()
FOREST = {"n_estimators": 6, "min_samples_leaf": 2, "random_state": 0}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize("categories", [(), (7,), (7, 400)])
@pytest.mark.parametrize("target", [{}, {"n_outputs": 2}, {"classes": [4]}])
@pytest.mark.parametrize("columns", [[0], [-1], [-1, 1], [2, 0, -1]])
def test_against_a_plain_walk(categories, target, columns):
    model = random_model(len(categories), 3, categories=categories, **target)
    cells, weights = hard_cells(model, 9, np.float64), np.arange(9.0)
    columns = [column % cells.shape[1] for column in columns]
    axes = list(hard_cells(model, 24 // len(columns) ** 2, np.float64, seed=1).T[columns])
    if columns == [0]:
        axes = [np.sort(axes[0][~np.isnan(axes[0])])]
    expected = []
    for point in product(*axes):
        placed = cells.copy()
        placed[:, columns] = point
        expected.append(plain_values(model, plain_leaves(model, placed)))
    expected = np.transpose(expected)
    given = predictor_of(model), RowReader(ArrayTable(cells, None, {}))
    grid = dependence.product_grid(model.schema, columns, axes)
    assert_array_equal(dependence.row_dependence(*given, grid, 1).reshape(expected.shape), expected)
    means = dependence.mean_dependence(*given, grid, weights, 1).reshape(len(expected), -1)
    assert_allclose(means, np.average(expected, 1, weights), atol=1e-14)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (hb.RandomForestRegressor(**FOREST), AMOUNT),
        (hb.DecisionTreeRegressor(), np.c_[AMOUNT, GRADE]),
        (hb.RandomForestClassifier(**FOREST), GRADE > 2),
        (hb.ExtraTreesClassifier(**FOREST), GRADE),
        (hb.C45Classifier(), GRADE),
        (hb.RandomForestQuantileRegressor(**FOREST), AMOUNT),
    ],
    ids=lambda value: type(value).__name__,
)
@pytest.mark.parametrize("features", [[1], (2, 0)])
def test_results_are_scikit_learns(model, y, features):
    model.fit(NUMBERS, y)
    options = {"grid_resolution": 4, "kind": "both", "sample_weight": GRADE}
    # Its releases differ in how they interpolate percentiles.
    ours = hb.partial_dependence(model, NUMBERS, features, **options)
    grid = dict(zip(features, ours.grid_values, strict=True))
    theirs = inspection.partial_dependence(model, NUMBERS, features, custom_values=grid, **options)
    assert ours.keys() == theirs.keys()
    assert_allclose(ours.average, theirs.average, strict=True)
    assert_array_equal(ours.individual, theirs.individual, strict=True)
    ends = np.nanpercentile(NUMBERS[:, features[0]], [5, 95])
    assert_allclose(ours.grid_values[0], np.linspace(*ends, 4))


def test_recursion_is_scikit_learns():
    cells = np.nan_to_num(NUMBERS).astype(np.float32)
    forest = hb.RandomForestRegressor(**FOREST).fit(cells, AMOUNT)
    ours = hb.partial_dependence(forest, cells, [0, 1], method="recursion", grid_resolution=6)
    grid = dict(enumerate(ours.grid_values))
    theirs = inspection.partial_dependence(hb.to_sklearn(forest), cells, [0, 1], custom_values=grid)
    assert_allclose(ours.average, theirs.average)


def typed_table():
    return X.assign(
        flag=X["a"] > 0,
        size=pd.Categorical.from_codes(GRADE - 1, ["S", "M", "L"], ordered=True),
        count=(X["noise"] * 50).astype(int),
        date=X["day"].dt.date,
        wait=pd.to_timedelta(abs(X["a"]), "h").dt.round("s"),
        clock=[time(int(amount * 3) % 24, row % 60) for row, amount in enumerate(AMOUNT)],
        zeros=np.where(np.arange(200) < 8, np.arange(200), 0),
    )


@pytest.mark.parametrize("name", typed_table().columns)
def test_the_grid_is_in_each_columns_own_terms(name):
    table = typed_table()
    forest = hb.ExtraTreesRegressor(max_features=1, **FOREST).fit(table, AMOUNT)
    result = hb.partial_dependence(forest, table, name, grid_resolution=5)
    (values,) = result.grid_values
    assert np.ptp(result.average) > 0
    expected = [forest.predict(table.assign(**{name: [value] * 200})).mean() for value in values]
    assert_allclose(result.average[0], expected)
    again = hb.partial_dependence(forest, table, [name], custom_values={name: values[::-1]})
    assert_allclose(again.average[0], expected[::-1])


def test_categories_are_listed_with_their_blank():
    tree = hb.DecisionTreeRegressor().fit(X, AMOUNT)
    (cities,) = hb.partial_dependence(tree, X, "city").grid_values
    assert cities.tolist() == ["Lima", "北京", "서울", None]
    listed = hb.partial_dependence(tree, X, "a", categorical_features=["a"])
    assert_array_equal(listed.grid_values[0], np.sort(X["a"]))


def test_sparse_rows_and_threads_change_no_bit(monkeypatch):
    monkeypatch.setattr(dependence, "_BLOCK_ROWS", 70)
    monkeypatch.setattr(dependence, "_CALL_ROWS", 100)
    cells = np.where(abs(NUMBERS) < 0.5, 0, NUMBERS)
    forest = hb.RandomForestRegressor(**FOREST, n_jobs=1).fit(cells, AMOUNT)
    expected = hb.partial_dependence(forest, cells, 0, kind="both")
    assert_allclose(expected.average, expected.individual.mean(axis=1))
    found = hb.partial_dependence(forest.set_params(n_jobs=3), csr_array(cells), 0, kind="both")
    assert_array_equal(found.average, expected.average)
    assert_array_equal(found.individual, expected.individual)


def test_other_estimators_go_to_scikit_learn():
    ridge = Ridge().fit(X[["a"]], AMOUNT)
    result = hb.partial_dependence(ridge, X[["a"]], ["a"], custom_values={"a": [0.0, 1.0]})
    assert_allclose(np.diff(result.average[0]), ridge.coef_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": "citi"}, "Did you mean 'city'"),
        ({"features": [0, 0]}, "none twice"),
        ({"features": -1}, r"all features must be in \[0, 4\]"),
        ({"features": [0, 1, 3, 4], "kind": "both"}, "the limit is"),
        ({"percentiles": (0.9, 0.1)}, "percentiles"),
        ({"grid_resolution": 1}, "grid_resolution"),
        ({"custom_values": {"a": ["tall"]}}, "Column 'a' cannot take"),
        ({"custom_values": {"a": []}}, "flat list"),
        ({"method": "recursion", "kind": "both"}, "recursion"),
        ({"response_method": "predict_proba"}, "response_method"),
    ],
)
def test_bad_arguments(options, message):
    tree = hb.DecisionTreeRegressor(max_depth=2).fit(X, AMOUNT)
    with pytest.raises(ValueError, match=message):
        hb.partial_dependence(tree, X, **{"features": "a"} | options)


@pytest.mark.filterwarnings("ignore:No installed font", "ignore:Glyph")
def test_the_plot_shows_the_same_numbers():
    table = typed_table().rename(columns={"a": "$a_$"})
    forest = hb.RandomForestRegressor(**FOREST).fit(table, pd.Series(AMOUNT, name="price"))
    features = ["$a_$", "city", "day", "clock", "wait", "flag", ("b", "size")]
    panels = hb.plot_partial_dependence(forest, table, features, grid_resolution=9)
    panels[0].figure.canvas.draw()
    for panel, name in zip(panels[:-1], features, strict=False):
        result = hb.partial_dependence(forest, table, name, grid_resolution=9)
        assert_allclose(panel.lines[0].get_ydata(), result.average[0])
        assert (panel.get_xlabel(), panel.get_ylabel()) == (name, "price")
        assert panel.get_ylim() == panels[0].get_ylim()
    cities = [label.get_text() for label in panels[1].get_xticklabels()]
    assert cities == ["Lima", "北京", "서울", "(blank)"]
    pair = hb.partial_dependence(forest, table, features[-1], grid_resolution=9)
    assert_allclose(panels[-1].collections[0].get_array(), pair.average[0].T)


def test_the_plot_of_classes():
    tree = hb.DecisionTreeClassifier(max_depth=3).fit(X, np.array(["_x", "y", "z"])[GRADE - 1])
    (panel,) = hb.plot_partial_dependence(tree, X, "a")
    assert [text.get_text() for text in panel.get_legend().get_texts()] == ["_x", "y", "z"]
    (panel,) = hb.plot_partial_dependence(tree, X, ["a"], target="z")
    assert panel.get_ylabel() == "probability of z"
    assert_allclose(panel.lines[0].get_ydata(), hb.partial_dependence(tree, X, "a").average[2])
    with pytest.raises(ValueError, match="name it in target"):
        hb.plot_partial_dependence(tree, X, [("a", "b")])


@pytest.mark.parametrize(("least", "span"), [(1e5, 6e3), (0, 7e6), (-9e8, 2e9)])
def test_large_numbers_are_written_out_and_stay_apart(least, span):
    cells = least + span * np.random.default_rng(0).random((200, 2))
    tree = hb.DecisionTreeRegressor(max_depth=4).fit(cells, cells[:, 0])
    panels = hb.plot_partial_dependence(tree, cells, [0, (0, 1)])
    panels[0].figure.canvas.draw()
    for panel in panels:
        low, high = panel.get_xlim()
        ticks = [each for each in panel.get_xticklabels() if low <= each.get_position()[0] <= high]
        assert len(ticks) > 1
        assert all(each.get_text() == f"{each.get_position()[0]:z,.0f}" for each in ticks)
        boxes = [each.get_window_extent() for each in ticks]
        assert all(left.x1 < right.x0 for left, right in pairwise(boxes))
