"""What must not change a tree: threads, row order, units, and the way that it is run."""

import pickle

import numpy as np
import pytest
from scipy.sparse import csc_array
from support.problems import columns, splits_of, targets, tree_for, weights

import hornbeam as hb
from hornbeam._cart import forest, scheduler, thread_state
from hornbeam._jit import forced_mode
from hornbeam._model.model import model_of

criteria = pytest.mark.parametrize("criterion", ["gini", "squared_error"])


def problem(seed, criterion, n_rows):
    rng = np.random.default_rng(seed)
    X = columns(rng, n_rows, 12)
    return rng, X, targets(rng, X, criterion), weights(rng, n_rows)


@criteria
@pytest.mark.parametrize("splitter", ["best", "random"])
def test_threads_change_no_bit(criterion, splitter, monkeypatch):
    monkeypatch.setattr(scheduler, "_STEPS_TO_JOIN", 1)
    for seed in range(3):
        _, X, y, w = problem(seed, criterion, 30_000)
        trees = [
            model_of(
                tree_for(criterion, splitter=splitter, random_state=1, n_jobs=n).fit(X, y, w)
            ).trees[0]
            for n in (1, 2, 7)
        ]
        assert trees[0].n_nodes > 1000
        assert len({pickle.dumps(tree) for tree in trees}) == 1


@pytest.mark.parametrize("criterion", ["gini", "squared_error", "absolute_error"])
def test_threads_that_share_the_columns_of_a_node_change_no_bit(criterion, monkeypatch):
    monkeypatch.setattr(thread_state, "_LARGE_NODE_STEPS", 1)
    monkeypatch.setattr(scheduler, "_STEPS_TO_JOIN", 1)
    shared = []
    take_best_share = thread_state.ThreadState.take_best_share
    monkeypatch.setattr(
        thread_state.ThreadState,
        "take_best_share",
        lambda self, helpers: (shared.extend(helpers), take_best_share(self, helpers)),
    )
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = columns(rng, 2000, 13)
        X = np.column_stack([X, X])  # Every winner ties with one in another share.
        X[:, [0, 25]] = rng.integers(0, 9, (len(X), 2))
        y, w = targets(rng, X[:, ::-1], criterion), weights(rng, len(X))
        tree = tree_for(criterion, categorical_features=[0, 25], max_depth=7, random_state=seed)
        tree.set_params(max_leaf_nodes=[None, 30][seed % 2], splitter=["best", "random"][seed // 6])
        trees = [model_of(tree.set_params(n_jobs=n).fit(X, y, w)).trees[0] for n in (1, 2, 3)]
        assert len({pickle.dumps(tree) for tree in trees}) == 1, seed
    assert len(shared) >= 8 * (1 + 2)  # The roots. Which other nodes are shared is a race.


def test_gains_that_tie_across_the_shares_of_threads_give_one_winner(monkeypatch):
    """Each column's gain beats the one before by 0.3 of the tolerance, so the last four tie."""
    monkeypatch.setattr(thread_state, "_LARGE_NODE_STEPS", 1)
    monkeypatch.setattr(scheduler, "_STEPS_TO_JOIN", 1)
    rng, n_columns = np.random.default_rng(0), 16
    y, w = np.zeros(2000), np.zeros(2000)
    y[n_columns], w[: n_columns + 2] = 1, [*[2.0**-33 * 0.15] * n_columns, 1, 1]
    for seed in range(30):
        steps = rng.permutation(n_columns)
        X = np.zeros((2000, n_columns))
        X[: n_columns + 1] = np.arange(n_columns + 1)[:, None] > steps
        tree = hb.DecisionTreeClassifier(max_depth=1, random_state=seed)
        alone, together = (tree.set_params(n_jobs=n).fit(X, y, w).tree_.feature[0] for n in (1, 2))
        assert alone == together
        assert steps[alone] >= n_columns - 4


@criteria
def test_constraints_never_rule_out_the_best_split(criterion):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(20_000, 4))
        y = np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2] + X[:, 3] + rng.standard_t(3, len(X))
        y = y + 10.0 ** (4 * seed) if criterion == "squared_error" else y > 0
        tree = tree_for(criterion, monotonic_cst=rng.choice([-1, 1, 1], 4), max_depth=10)
        assert splits_of(tree.fit(X, y)) == splits_of(tree.fit(csc_array(X), y)), seed


@criteria
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_small_nodes_tell_the_closest_values_apart(criterion, dtype):
    """Rows come in pairs that only the last bit of one column can part."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 3)).astype(dtype).repeat(2, axis=0)
    X[::2, 1] = np.nextafter(X[::2, 1], dtype(9))
    X[rng.random(len(X)) < 0.05, 1] = np.nan
    y, tree = rng.integers(0, 2, len(X)), tree_for(criterion)
    assert splits_of(tree.fit(X, y)) == splits_of(tree.fit(csc_array(X), y))


@criteria
def test_row_order_changes_no_split(criterion):
    for seed in range(12):
        rng, X, y, w = problem(seed, criterion, 3000)
        X[:, 0] = rng.integers(0, 30, len(X))
        tree = tree_for(criterion, categorical_features=[0], max_features=0.7, random_state=seed)
        order = rng.permutation(len(X))
        before = splits_of(tree.fit(X, y, w))
        assert splits_of(tree.fit(X[order], y[order], w if w is None else w[order])) == before


@criteria
def test_interpreting_changes_no_split(criterion):
    for seed in range(2):
        _, X, y, w = problem(seed, criterion, 1100)
        tree = tree_for(criterion, max_depth=5)
        compiled = splits_of(tree.fit(X, y, w))
        with forced_mode("interpreted"):
            assert splits_of(tree.fit(X, y, w)) == compiled


@criteria
@pytest.mark.parametrize("factor", [0.1, 3e-200, 7e200])
def test_scaling_the_weights_changes_no_split(criterion, factor):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X, y = rng.integers(0, 4, (400, 5)), rng.integers(0, 3, 400)
        w = rng.integers(1, 2 + seed % 3, 400).astype(float)
        tree = tree_for(criterion, min_weight_fraction_leaf=0.01 * (seed % 2), max_leaf_nodes=40)
        assert splits_of(tree.fit(X, y, w)) == splits_of(tree.fit(X, y, w * factor))


@criteria
def test_whole_weights_are_repeated_rows(criterion):
    for seed in range(10):
        rng, X, y, _ = problem(seed, criterion, 600)
        counts, tree = rng.integers(0, 4, len(X)), tree_for(criterion)
        repeated = splits_of(tree.fit(X.repeat(counts, axis=0), y.repeat(counts)))
        assert splits_of(tree.fit(X, y, counts)) == repeated


@pytest.mark.parametrize(("unit", "offset"), [(2.0**-600, 0), (2.0**600, 0), (3, 2.0**40), (-1, 0)])
def test_units_and_offsets_of_the_target_change_no_split(unit, offset):
    rng, X, y, _ = problem(1, "squared_error", 3000)
    y, tree = np.round(y * 100) + rng.integers(0, 2, len(y)), hb.DecisionTreeRegressor()
    assert splits_of(tree.fit(X, y)) == splits_of(tree.fit(X, y * unit + offset))


@pytest.mark.parametrize(("unit", "offset"), [(2.0**-1000, 0), (2.0**900, 0), (7, 2.0**45)])
def test_units_and_offsets_of_the_columns_leave_the_rows_divided_as_before(unit, offset):
    _, X, y, _ = problem(2, "gini", 3000)
    X, tree = np.round(X * 1000), hb.DecisionTreeClassifier()
    moved = X * unit + offset
    np.testing.assert_array_equal(tree.fit(X, y).apply(X), tree.fit(moved, y).apply(moved))


@criteria
@pytest.mark.parametrize("kind", ["long tails", "noise", "common values", "sorted"])
def test_bounds_never_hide_the_best_split(criterion, kind):
    """Large nodes of the shapes that stress the bounds, against the row-by-row scan."""
    rng = np.random.default_rng(len(kind))
    X = rng.normal(size=(40_000, 5))
    y = X[:, 0] * (kind != "noise") + rng.standard_t(1.2 if kind == "long tails" else 30, len(X))
    if kind == "common values":
        X = np.exp(3 * X).round(1)
    if kind == "sorted":
        X = np.sort(X, axis=0)
    y = y if criterion == "squared_error" else y > 0.3
    tree = tree_for(criterion, max_depth=14)
    w = rng.lognormal(size=len(X)) if kind == "noise" else None
    assert splits_of(tree.fit(X, y, w)) == splits_of(tree.fit(csc_array(X), y, w))


def test_ties_favour_no_column():
    X, y = np.repeat([[0], [1], [2], [3]], 5, axis=1), [0, 0, 1, 1]
    roots = [
        hb.DecisionTreeClassifier(random_state=seed).fit(X, y).tree_.feature[0]
        for seed in range(500)
    ]
    assert np.bincount(roots).min() > 70


def test_every_column_is_drawn_equally_often():
    X, y = np.arange(7) * np.ones((4, 1)) + [[0], [1], [2], [3]], [0, 1, 0, 1]
    X[:, 6] = 0
    tree = hb.DecisionTreeClassifier(max_features=1, max_depth=1)
    roots = [tree.set_params(random_state=seed).fit(X, y).tree_.feature[0] for seed in range(600)]
    assert np.bincount(roots).tolist() == pytest.approx([100] * 6, abs=30)


def test_gains_that_creep_up_within_the_tolerance_tie_with_the_greatest_alone():
    """Each cut beats the one before by 0.3 of the tolerance, so the last four tie."""
    X, y = np.arange(1.0, 43)[:, None], np.append(np.zeros(41), 1)
    w = np.concatenate([[1], np.full(40, 2.0**-33 * 0.15), [1]])
    for table in X, csc_array(X):
        assert hb.DecisionTreeClassifier(max_depth=1).fit(table, y, w).tree_.threshold[0] == 38.5


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_the_type_and_layout_of_an_array_change_no_split(splitter):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 256, (150, 11)), rng.integers(0, 3, 150)
    tree = hb.DecisionTreeClassifier(splitter=splitter, random_state=0)
    expected = splits_of(tree.fit(X.astype(float), y))
    frozen = np.asfortranarray(X, np.float32)
    frozen.flags.writeable = False
    for table in X.astype(np.uint8), frozen, X.repeat(2, axis=1)[:, ::2]:
        assert splits_of(tree.fit(table, y)) == expected


def test_a_thread_reuses_its_buffers_for_every_batch_of_a_forest(monkeypatch):
    built, builder = [], forest.TreeBuilder
    monkeypatch.setattr(forest, "TreeBuilder", lambda *args: built.append(args) or builder(*args))
    monkeypatch.setattr(forest, "_batch_count", lambda training, n_trees: n_trees)
    X = np.random.default_rng(0).normal(size=(50, 3))
    hb.RandomForestRegressor(4, n_jobs=1).fit(X, X[:, 0])
    assert len(built) == 1


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint8])
@pytest.mark.parametrize("n_columns", [8, 13, 16])
def test_a_random_tree_finds_the_few_columns_that_vary(dtype, n_columns):
    X, y = np.zeros((64, n_columns), dtype), np.arange(64)
    X[:, 2], X[:, -1] = y // 8, y % 8
    if dtype is not np.uint8:  # These columns look unequal, but have nothing to split.
        X[:, 0], X[::2, 1] = np.nan, -0.0
    tree = hb.ExtraTreeRegressor(max_features=1, random_state=0).fit(X, y)
    assert tree.predict(X).tolist() == y.tolist()
    assert np.flatnonzero(tree.feature_importances_).tolist() == [2, n_columns - 1]
