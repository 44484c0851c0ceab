import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
import sklearn.tree
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.inspection import partial_dependence

import hornbeam as hb
from hornbeam._model.float32 import largest_sent_left

TREES = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreeClassifier",
    "ExtraTreeRegressor",
]
FORESTS = [
    "RandomForestClassifier",
    "RandomForestRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
]


def table(name, n_outputs=1):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 3)) * [1, 1e-3, 1e9], columns=["a", "b", "票价"])
    y = np.column_stack([np.digitize(X["a"] + rng.normal(size=300), [-1, 1]), X["b"] > 0])
    y = np.array(["x", "y", "z"])[y] if "Classifier" in name else y + rng.random(y.shape)
    X.loc[::7, "a"] = np.nan
    return X, y[:, 0] if n_outputs == 1 else y


def around_thresholds(model, X):
    """Rows whose cells lie on, or within a float32's rounding of, the model's thresholds."""
    rng = np.random.default_rng(1)
    tree = getattr(model, "estimators_", [model])[0].tree_
    rows = X.to_numpy()[rng.integers(len(X), size=3000)]
    for column in range(X.shape[1]):
        limits = tree.threshold[(tree.feature == column) & np.isfinite(tree.threshold)]
        rows[:, column] = rng.choice(limits, 3000) * (1 + rng.integers(-8, 9, 3000) * 2.0**-26)
    rows[rng.random(rows.shape) < 0.1] = np.nan
    return pd.DataFrame(rows, columns=X.columns)


def assert_same_answers(one, other, X):
    np.testing.assert_array_equal(one.predict(X), other.predict(X), strict=True)
    if hasattr(one, "predict_proba"):
        np.testing.assert_equal(one.predict_proba(X), other.predict_proba(X))
    np.testing.assert_allclose(one.feature_importances_, other.feature_importances_)


@pytest.mark.parametrize(("n_outputs", "max_leaf_nodes"), [(1, None), (2, 40)])
@pytest.mark.parametrize("name", TREES + FORESTS)
def test_from_sklearn(name, n_outputs, max_leaf_nodes, tmp_path):
    X, y = table(name, n_outputs)
    theirs = getattr(sklearn.tree, name)() if name in TREES else getattr(sklearn.ensemble, name)(4)
    theirs.set_params(max_leaf_nodes=max_leaf_nodes, random_state=0).fit(X, y)
    hb.save(hb.from_sklearn(theirs), tmp_path / "model")
    ours = hb.load(tmp_path / "model")
    assert type(ours) is getattr(hb, name)
    assert ours.max_leaf_nodes == max_leaf_nodes
    assert_same_answers(ours, theirs, around_thresholds(theirs, X))
    assert_same_answers(ours, theirs, around_thresholds(ours, X))


@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize("name", TREES + FORESTS)
def test_to_sklearn(name, n_outputs):
    X, y = table(name, n_outputs)
    ours = getattr(hb, name)(*[4] * (name in FORESTS), random_state=0).fit(X, y)
    theirs = pickle.loads(pickle.dumps(hb.to_sklearn(ours)))
    assert type(theirs) is getattr(sklearn.tree if name in TREES else sklearn.ensemble, name)
    X = around_thresholds(ours, X).astype(np.float32)
    assert_same_answers(ours, theirs, X)
    np.testing.assert_array_equal(ours.apply(X), theirs.apply(X))
    assert clone(theirs).fit(X[:300], y).n_features_in_ == 3


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("name", ["DecisionTreeRegressor", "RandomForestRegressor"])
@pytest.mark.parametrize(
    ("first", "step", "decimals"),
    [(0, 0.1, 1), (-122.5, 0.01, 2), (0, 1e-12, 12), (1.2e9, 1000, 0), (2**25, 4, 0)],
)
def test_new_values_that_lie_on_a_threshold_keep_their_side(name, dtype, first, step, decimals):
    X = (first + step * np.arange(200.0)).round(decimals).astype(dtype)[:, None]
    rng = np.random.default_rng(0)
    seen = rng.random(200) < 0.5
    ours = getattr(hb, name)(*[5] * (name in FORESTS), random_state=0)
    theirs = hb.to_sklearn(ours.fit(X[seen], rng.random(seen.sum())))
    for twin in theirs, hb.from_sklearn(theirs):
        np.testing.assert_array_equal(twin.apply(X), ours.apply(X))


def test_each_threshold_becomes_the_largest_double_that_goes_left():
    rng = np.random.default_rng(0)
    edges = [0, -0.0, 1, -1, 0.5, 1e-45, -1e-45, 1e-60, 2.0**-126, 3e38, -3e38]
    limits = np.r_[rng.normal(size=2000) * 10.0 ** rng.integers(-44, 37, 2000), edges]
    limits = np.r_[limits, limits.astype(np.float32)]
    moved = largest_sent_left(limits)
    assert (moved.astype(np.float32) <= limits).all()
    assert (np.nextafter(moved, np.inf).astype(np.float32) > limits).all()


def test_scikit_learns_own_tools_take_the_result():
    X, y = load_iris(return_X_y=True)
    tree = hb.DecisionTreeClassifierCV().fit(X, y)
    theirs = hb.to_sklearn(tree)
    assert theirs.ccp_alpha == tree.ccp_alpha_
    assert clone(theirs).fit(X, y).min_samples_leaf == tree.min_samples_leaf_
    assert sklearn.tree.export_text(theirs).count("class:") == tree.get_n_leaves()
    forest = hb.to_sklearn(
        hb.RandomForestRegressor(3, criterion="mse", max_features="auto").fit(X, y)
    )
    assert np.ptp(partial_dependence(forest, X, [3], method="recursion")["average"]) > 0


def test_a_tree_pruned_by_editing_its_arrays():
    X, y = load_iris(return_X_y=True)
    theirs = sklearn.tree.DecisionTreeClassifier(random_state=0).fit(X, y)
    theirs.tree_.children_left[3] = theirs.tree_.children_right[3] = -1
    assert hb.from_sklearn(theirs).predict_proba(X).tolist() == theirs.predict_proba(X).tolist()


def test_views_of_a_converted_tree_say_where_learnt_blanks_go():
    X = [[1], [2], [7], [8], [9], [9], [np.nan]]
    theirs = sklearn.tree.DecisionTreeClassifier().fit(X, [0, 0, 1, 1, 1, 1, 0])
    assert "missing" in hb.export_text(hb.from_sklearn(theirs))


def test_refusals():
    with pytest.raises(ValueError, match="column 'c' is a category"):
        hb.to_sklearn(hb.DecisionTreeClassifier().fit(pd.DataFrame({"c": ["a", "b"]}), [0, 1]))
    with pytest.raises(TypeError, match="GradientBoostingRegressor"):
        hb.from_sklearn(sklearn.ensemble.GradientBoostingRegressor())
    with pytest.raises(NotFittedError):
        hb.from_sklearn(sklearn.tree.DecisionTreeClassifier())
    negative = sklearn.tree.DecisionTreeClassifier().fit([[0]] * 4, [0, 1, 1, 1], [-1, 2, 1, 1])
    with pytest.raises(ValueError, match="negative weights"):
        hb.from_sklearn(negative)


def test_scikit_learns_categorical_trees_are_refused():
    if "categorical_features" not in sklearn.tree.DecisionTreeClassifier().get_params():
        pytest.skip("this scikit-learn has no categorical trees")
    theirs = sklearn.tree.DecisionTreeClassifier(categorical_features=[0]).fit(np.eye(2), [0, 1])
    with pytest.raises(ValueError, match="categorical"):
        hb.from_sklearn(theirs)


def test_a_split_that_is_skipped_by_hand():
    X = np.random.default_rng(0).normal(size=(200, 2))
    theirs = sklearn.tree.DecisionTreeRegressor(max_depth=4).fit(X, X.sum(axis=1))
    left, right = theirs.tree_.children_left, theirs.tree_.children_right
    left[0] = right[left[0]]
    np.testing.assert_array_equal(hb.from_sklearn(theirs).predict(X), theirs.predict(X))
    left[left[0]] = 0
    with pytest.raises(ValueError, match="do not form a tree"):
        hb.from_sklearn(theirs)
