"""Small inputs on which tree libraries are known to go wrong."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_wine
from support.problems import splits_of

import hornbeam as hb
from hornbeam._cart.grow.finishing import thresholds_between
from hornbeam._jit import forced_mode

inf, nan = np.inf, np.nan


def column(values):
    return np.array(values, float)[:, None]


@pytest.mark.parametrize(("X", "first"), [(1.8e9 + np.arange(60), 25), (5e-8 * np.arange(40), 13)])
def test_large_and_small_values(X, first):
    y = np.arange(len(X)) >= first
    tree = hb.DecisionTreeClassifier().fit(column(X), y)
    assert (tree.score(column(X), y), tree.get_n_leaves()) == (1, 2)


def test_the_threshold_itself_goes_left():
    for pair in np.sort(np.random.default_rng(0).normal(size=(40, 2))):
        tree = hb.DecisionTreeClassifier().fit(column(pair), [0, 1])
        assert tree.predict([[tree.tree_.threshold[0]]]) == [0]


@pytest.mark.parametrize("mode", ["compiled", "interpreted"])
def test_thresholds_are_short_and_separate_their_neighbours(mode):
    cases = [
        (0.1, 0.7, 0.4),
        (0.0002, 0.0004, 0.0003),
        (1e-30, 7e-30, 4e-30),
        (1e40, 7e40, 4e40),
        (-0.7, 0.9, 0.1),
        (-1, 1, 0),
        (1, np.nextafter(1, 2), 1),
        (np.nextafter(1, 0), 1, np.nextafter(1, 0)),
        (0, 5e-324, 0),
        (1e308, 1.6e308, 1.3e308),
        (5, inf, 5),
        (-inf, 2, 0),
        (-inf, -2, -5),
        (-inf, inf, 0),
    ]
    with forced_mode(mode):
        found = thresholds_between(np.array(cases, float)[:, :2].ravel())
    assert found.tolist() == [case[2] for case in cases]


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("y", [[0, 0, 1, 1], [0, 1, 1, 0]])
def test_infinities_are_ordered_values(splitter, y):
    X = column([-inf, 2, 5, inf])
    tree = hb.DecisionTreeClassifier(splitter=splitter, random_state=0).fit(X, y)
    assert tree.predict(X).tolist() == y
    assert np.isfinite(tree.tree_.threshold).all()


def test_target_offset():
    X = column(range(200))
    tree = hb.DecisionTreeRegressor().fit(X, 1e9 + (X[:, 0] >= 80)).tree_
    assert (tree.threshold[0], tree.n_leaves) == (79.5, 2)
    assert tree.impurity[0] == pytest.approx(0.24, rel=1e-14)


def test_small_target():
    X = column(range(20))
    assert hb.DecisionTreeRegressor().fit(X, 1e-8 * (X[:, 0] >= 8)).get_n_leaves() == 2


def test_constant_target():
    tree = hb.DecisionTreeRegressor().fit(column(range(300)), np.full(300, 0.7)).tree_
    assert (tree.n_leaves, tree.impurity[0], tree.value[0, 0, 0]) == (1, 0, 0.7)


def test_an_impure_node_splits_at_zero_gain():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert hb.DecisionTreeClassifier().fit(X, y).predict(X).tolist() == y


def test_an_unseen_blank_goes_to_the_heavier_child():
    tree = hb.DecisionTreeClassifier().fit(column([1, 5, 6, 7]), [0, 1, 1, 1], [9, 1, 1, 1])
    assert tree.predict([[nan]]) == [0]


def test_negative_weight():
    with pytest.raises(ValueError, match="sample_weight"):
        hb.DecisionTreeClassifier().fit(column(range(4)), [0, 0, 1, 1], [-1, 2, 1, 1])


def test_weights_of_very_different_sizes_still_fit_every_row():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 2)), rng.integers(0, 3, 60)
    tree = hb.DecisionTreeClassifier().fit(X, y, 10.0 ** rng.uniform(-150, 150, 60))
    assert tree.score(X, y) == 1


def test_balanced_classes_take_the_weights_into_account():
    tree = hb.DecisionTreeClassifier(class_weight="balanced")
    tree.fit(np.zeros((6, 1)), [0, 0, 0, 0, 1, 1], [1, 1, 0, 0, 1, 1])
    assert tree.predict_proba([[0]]).tolist() == [[0.5, 0.5]]


def test_the_default_tree_is_the_same_on_every_run():
    X, y = load_wine(return_X_y=True)
    assert splits_of(hb.DecisionTreeClassifier().fit(X, y)) == splits_of(
        hb.DecisionTreeClassifier().fit(X, y)
    )


def test_every_alpha_of_a_balanced_path_can_be_fitted():
    rng = np.random.default_rng(3)
    X, y = rng.integers(0, 3, (200, 3)), rng.choice(3, 200, p=[0.6, 0.3, 0.1])
    tree = hb.DecisionTreeClassifier(class_weight="balanced")
    alphas = tree.cost_complexity_pruning_path(X, y).ccp_alphas
    assert alphas[0] == 0
    assert (np.diff(alphas) >= 0).all()
    assert tree.set_params(ccp_alpha=alphas[-1]).fit(X, y).get_n_leaves() == 1


def test_text_with_three_classes():
    X, y = [["ant"], ["bee"], ["cat"], ["dog"]], ["a", "b", "c", "a"]
    tree = hb.DecisionTreeClassifier().fit(X, y)
    assert tree.predict(X).tolist() == y
    assert "bee" in hb.export_text(tree)


def test_many_categories_of_many_classes_are_grouped_by_class():
    X = np.arange(1200)[:, None] % 300
    y = X[:, 0] * 7 % 5
    tree = hb.DecisionTreeClassifier(categorical_features=[0]).fit(X, y)
    assert (tree.get_n_leaves(), tree.score(X, y)) == (5, 1)


@pytest.mark.parametrize(("last", "goes_left"), [(0, True), (1, False)])
def test_blanks_go_the_better_way(last, goes_left):
    tree = hb.DecisionTreeClassifier().fit(column([1, 2, 8, 9, nan]), [0, 0, 1, 1, last]).tree_
    assert (tree.threshold[0], tree.missing_go_to_left[0], tree.n_leaves) == (5, goes_left, 2)


def test_a_very_deep_tree():
    X, y = column(range(1300)), np.arange(1300) % 2
    tree = hb.DecisionTreeClassifier().fit(X, y)
    assert (tree.get_depth(), tree.score(X, y)) == (1299, 1)


def test_a_huge_sparse_table_is_never_made_dense():
    rng = np.random.default_rng(0)
    X = sparse.random_array((100_000, 200_000), density=2e-5, rng=rng, format="csr")
    y = rng.integers(0, 2, 100_000)
    X = sparse.hstack([X, sparse.csr_array(y[:, None] * 1.0)], format="csr")
    tree = hb.DecisionTreeClassifier().fit(X, y)
    assert (tree.tree_.feature[0], tree.get_n_leaves(), tree.score(X, y)) == (200_000, 2, 1)


@pytest.mark.parametrize("exponent", [14, 15, 16, 20, 35, 36, 40])
def test_large_thresholds_are_short_too(exponent):
    digits = np.random.default_rng(0).integers(100, 990, 200)
    lower, middle, upper = ([float(f"{d + k}e{exponent - 2}") for d in digits] for k in (0, 1, 2))
    assert thresholds_between(np.column_stack([lower, upper]).ravel()).tolist() == middle


@pytest.mark.parametrize("scale", [1, 1e-30, 1e40])
def test_thresholds_do_not_depend_on_how_the_table_is_held(scale):
    """Kernels read a plain array themselves, but leave extreme numbers to Python."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(500, 3)) * [1, scale, 1], rng.normal(size=500)
    tables = X, np.asfortranarray(X), X[::-1].copy()[::-1], pd.DataFrame(X), X.astype(">f8")
    trees = [hb.DecisionTreeRegressor().fit(table, y).tree_ for table in tables]
    assert len({tree.threshold.tobytes() for tree in trees}) == 1
