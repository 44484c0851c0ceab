"""Every split is the one that brute force finds."""

import pickle
from itertools import product

import numpy as np
import pytest
from scipy.sparse import csc_array
from support.brute_force import Checker
from support.problems import CRITERIA, columns, limits, splits_of, targets, tree_for, weights

import hornbeam as hb
from hornbeam._cart import training
from hornbeam._cart.search import packing, subsets
from hornbeam._cart.thread_state import ThreadState
from hornbeam._jit import forced_mode
from hornbeam._model.model import model_of

pytestmark = pytest.mark.parametrize("criterion", CRITERIA)


@pytest.mark.parametrize("mode", ["compiled", "interpreted"])
def test_small_nodes(criterion, mode):
    for seed in range(8):
        rng = np.random.default_rng([seed, mode == "compiled"])
        X = columns(rng, rng.integers(2, 45), rng.integers(1, 11))
        y, w = targets(rng, X, criterion, rng.choice([1, 1, 2])), weights(rng, len(X))
        with forced_mode(mode):
            tree = tree_for(criterion, **limits(rng)).fit(X, y, w)
        Checker(tree, X, y, w).check()


@pytest.mark.parametrize("mode", ["compiled", "interpreted"])
def test_nodes_large_enough_for_buckets(criterion, mode):
    rng = np.random.default_rng([len(criterion), mode == "compiled"])
    X = np.column_stack([rng.normal(size=1200), columns(rng, 1200, 2)])
    y, w = targets(rng, X, criterion), weights(rng, len(X))
    with forced_mode(mode):
        tree = tree_for(criterion, max_depth=2, **limits(rng)).fit(X, y, w)
    Checker(tree, X, y, w).check()


def test_every_strategy_grows_the_same_tree(criterion):
    """Sparse input is scanned row by row, with no lanes, buckets or bounds."""
    for seed in range(30):
        rng = np.random.default_rng(seed)
        X = columns(rng, rng.choice([100, 700, 5000]), rng.integers(1, 20))
        y, w = targets(rng, X, criterion, rng.choice([1, 1, 3])), weights(rng, len(X))
        drawn = rng.choice([1.0, 1.0, 0.3])
        tree = tree_for(
            criterion, max_depth=12, max_features=drawn, random_state=seed, **limits(rng)
        )
        assert splits_of(tree.fit(X, y, w)) == splits_of(tree.fit(csc_array(X), y, w)), seed


@pytest.mark.parametrize("n_values", [200, 2000, 10**9], ids=["bytes", "shorts", "longs"])
def test_rows_of_any_length_give_up_their_codes(criterion, n_values):
    """Rows are read by one load, by two, or word by word, and four columns at a time or eight."""
    for seed, (n_columns, n_drawn) in enumerate(product([7, 16, 33, 70], [3, 7, 11])):
        rng = np.random.default_rng(seed)
        X = rng.integers(n_values, size=(600, n_columns)).astype(float)
        y = targets(rng, X, criterion)
        tree = tree_for(
            criterion, max_depth=6, max_features=min(n_drawn, n_columns), random_state=0
        )
        assert splits_of(tree.fit(X, y)) == splits_of(tree.fit(csc_array(X), y)), seed


@pytest.mark.parametrize("row_bits", [9, 25, 28, 31])
def test_weights_and_classes_that_no_tag_can_hold(criterion, row_bits, monkeypatch):
    """The rows of a long table leave few bits for them."""
    start_tree = ThreadState.start_tree

    def with_wider_rows(state):
        state.grower.criterion.row_bits = row_bits
        start_tree(state)

    monkeypatch.setattr(ThreadState, "start_tree", with_wider_rows)
    rng = np.random.default_rng(row_bits)
    X = columns(rng, 80, 3)
    y, w = targets(rng, X, criterion, n_classes=6), rng.choice([0.0, 1, 2, 7, 8, 15, 16, 40], 80)
    Checker(tree_for(criterion).fit(X, y, w), X, y, w).check()


@pytest.mark.parametrize("mode", ["compiled", "interpreted"])
def test_packed_codes_and_constant_columns_change_no_split(criterion, mode, monkeypatch):
    monkeypatch.setattr(packing, "NEAR_BYTES", 0)
    n_rows = 3000 if mode == "compiled" else 120
    for seed, drawn in enumerate([0.1, 0.3, 1.0]):
        rng = np.random.default_rng(seed)
        flags = rng.zipf(1.3, (n_rows, 1)) % 90 == np.arange(91)
        X = np.column_stack([columns(rng, n_rows, 3), flags, rng.normal(size=n_rows)])
        X = X[:, rng.permutation(X.shape[1])]
        y, w = targets(rng, X, criterion), weights(rng, n_rows)
        tree = tree_for(criterion, max_depth=30, max_features=drawn, random_state=seed)
        expected = splits_of(tree.fit(csc_array(X), y, w))
        with forced_mode(mode):
            assert splits_of(tree.fit(X, y, w)) == expected, seed


def test_two_rows_tie_on_every_column_whatever_their_weights(criterion):
    X = np.array([[0.0, 1], [1, 0]])
    for seed in range(8):
        tree = tree_for(criterion, random_state=seed)
        expected = tree.fit(X, [1, 2]).tree_.feature[0]
        for light in 1e-3, 1e-6, 1e-7, 1e-9:
            assert tree.fit(X, [1, 2], [1.3, light]).tree_.feature[0] == expected, (seed, light)


def test_columns_of_zeros_and_ones(criterion):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = (rng.random((600, 19)) < rng.random(19)) * 1.0
        y, w = targets(rng, X, criterion, 1 + seed % 2), weights(rng, len(X))
        tree = tree_for(criterion, max_features=[1.0, 0.5, 1.0][seed % 3], random_state=0)
        assert splits_of(tree.fit(X, y, w)) == splits_of(tree.fit(csc_array(X), y, w)), seed


def test_monotonic_constraints(criterion):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = columns(rng, 60, 4)
        y, w = targets(rng, X, criterion, n_classes=2), weights(rng, len(X))
        tree = tree_for(
            criterion, monotonic_cst=[1, -1, 0, int(rng.integers(-1, 2))], **limits(rng)
        )
        Checker(tree.fit(X, y, w), X, y, w).check()
        assert splits_of(tree) == splits_of(tree.fit(csc_array(X), y, w))


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_monotonic_constraints_in_large_nodes(criterion, splitter):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = columns(rng, 3000, 10)
        y, w = targets(rng, X, criterion, n_classes=2), weights(rng, len(X))
        tree = tree_for(criterion, monotonic_cst=rng.integers(-1, 2, 10), **limits(rng))
        tree.set_params(splitter=splitter, max_depth=8 if splitter == "best" else 3, random_state=0)
        with forced_mode("compiled" if splitter == "best" else "interpreted"):
            on_sparse = splits_of(tree.fit(csc_array(X), y, w))
        assert splits_of(tree.fit(X, y, w)) == on_sparse, seed


@pytest.mark.parametrize("mode", ["compiled", "interpreted"])
def test_subsets_of_categories(criterion, mode):
    for seed in range(6):
        rng = np.random.default_rng([seed, mode == "compiled"])
        X = np.column_stack([rng.integers(0, 6, (70, 2)) * 3, columns(rng, 70, 1)])
        X[rng.random(70) < 0.1, 0] = np.nan
        y, w = targets(rng, X, criterion, rng.choice([1, 1, 2])), weights(rng, len(X))
        with forced_mode(mode):
            tree = tree_for(criterion, categorical_features=[0, 1], **limits(rng)).fit(X, y, w)
        Checker(tree, X, y, w).check(is_best=criterion != "absolute_error")


def test_categories_give_the_same_cuts_sorted_or_not(criterion, monkeypatch):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.integers([7, 12, 40], size=(500, 3)).astype(float)
        y, w = targets(rng, X, criterion, n_classes=2), weights(rng, len(X))
        X[rng.random(X.shape) < 0.05] = np.nan
        tree = tree_for(criterion, categorical_features=[0, 1, 2], max_depth=4, random_state=0)
        with forced_mode("compiled"):
            expected = hb.export_text(tree.fit(X, y, w), decimals=12)
        with forced_mode("interpreted"), monkeypatch.context() as patch:
            patch.setattr(subsets, "_MOST_IN_LANES", 0)
            assert hb.export_text(tree.fit(X, y, w), decimals=12) == expected, seed


def test_random_splits_are_sound_and_the_same_on_sparse_input(criterion):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = columns(rng, 90, rng.integers(1, 20))
        y, w = targets(rng, X, criterion, rng.choice([1, 2])), weights(rng, len(X))
        tree = tree_for(criterion, splitter="random", random_state=seed, **limits(rng))
        tree.set_params(max_features=rng.choice([1.0, 0.3]))
        with forced_mode("interpreted"):
            on_sparse = splits_of(tree.fit(csc_array(X), y, w))
        Checker(tree.fit(X, y, w), X, y, w).check(is_best=False)
        assert splits_of(tree) == on_sparse


def test_a_table_that_is_not_encoded_grows_the_same_tree(criterion, monkeypatch):
    for seed in range(24):
        rng = np.random.default_rng(seed)
        X = columns(rng, rng.choice([30, 700, 3000]), rng.integers(2, 12))
        y, w = targets(rng, X, criterion, rng.choice([1, 1, 3])), weights(rng, len(X))
        X[:, 0] = rng.integers(0, rng.choice([5, 40]), len(X))
        X = [X, np.asfortranarray(X), X.repeat(2, axis=1)[::-1, ::2]][seed % 3]
        tree = tree_for(criterion, max_depth=9, max_features=0.4, random_state=seed, **limits(rng))
        tree.set_params(categorical_features=[0])
        grown = []
        for cost in 0, 100:
            monkeypatch.setattr(training, "_SORT_COST", cost)
            grown.append(pickle.dumps(model_of(tree.fit(X, y, w)).trees[0]))
        assert grown[0] == grown[1], seed
