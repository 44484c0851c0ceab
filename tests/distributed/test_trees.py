"""A tree grown over partitions is the tree of one machine."""

import os
import signal
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from support import problems
from support.partitioned import assert_same_model, fit_divided, random_edges

from hornbeam import DecisionTreeClassifier, DecisionTreeRegressor
from hornbeam._distributed import grid as _grid
from hornbeam._distributed import tree as _tree

pytestmark = pytest.mark.usefixtures("client")

CRITERIA = ["gini", "entropy", "squared_error"]
SEEDS = int(os.environ.get("HORNBEAM_PARTITION_SEEDS", 3))


def check(tree, X, y, weights=None, *, edges, rows_per_worker, rtol=0.0):
    expected = clone(tree).fit(X, y, weights)
    found = fit_divided(tree, X, y, weights, edges=edges, rows_per_worker=rows_per_worker)
    assert_same_model(found, expected, rtol)
    return found


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("criterion", CRITERIA)
def test_random_problems(criterion, seed):
    rng = np.random.default_rng([seed, CRITERIA.index(criterion)])
    n_rows = int(rng.integers(60, 250))
    X = problems.columns(rng, n_rows, int(rng.integers(2, 6)))
    y, weights = problems.targets(rng, X, criterion), problems.weights(rng, n_rows)
    X[:, 0] = np.where(np.isnan(X[:, 0]), np.nan, rng.integers(rng.choice([4, 14]), size=n_rows))
    tree = problems.tree_for(
        criterion,
        **problems.limits(rng),
        max_depth=[6, 5][seed % 3 == 2],  # At 5, no rows move to a worker.
        categorical_features=[0] if seed % 3 == 1 else None,
        random_state=[None, 7][seed % 2],
    )
    check(tree, X, y, weights, edges=random_edges(rng, n_rows), rows_per_worker=n_rows // 5)


@pytest.mark.parametrize(
    "rule",
    [
        {"max_leaf_nodes": 9},
        {"min_impurity_decrease": 0.02},
        {"min_impurity_split": 0.3, "min_samples_split": 0.2},
        {"ccp_alpha": 0.01, "min_samples_leaf": 0.05, "min_weight_fraction_leaf": 0.08},
    ],
    ids=lambda rule: "-".join(rule),
)
def test_stopping_rules(rule):
    rng = np.random.default_rng(1)
    X, weights = rng.normal(size=(200, 3)), rng.lognormal(size=200)
    y = np.sin(2 * X[:, 0]) + X[:, 1] * (X[:, 2] > 0)
    edges = random_edges(rng, 200, 3)
    tree = check(DecisionTreeRegressor(**rule), X, y, weights, edges=edges, rows_per_worker=70)
    assert 3 < tree.get_n_leaves() < 20


@pytest.mark.parametrize(
    ("criterion", "limit"),
    [("gini", {"max_depth": 6}), ("entropy", {"max_leaf_nodes": 20}), ("squared_error", {})],
)
def test_columns_of_many_categories(criterion, limit):
    rng = np.random.default_rng(3)
    X, y = problems.many_categories(rng, criterion)
    tree = problems.tree_for(criterion, categorical_features=[1, 2, 3], **limit)
    weights, edges = rng.integers(0, 3, len(X)) * 0.7, random_edges(rng, len(X))
    check(tree, X, y, weights, edges=edges, rows_per_worker=150)
    assert tree.feature_importances_.all()


@pytest.mark.parametrize("criterion", CRITERIA)
def test_sparse_sums_of_categories_in_batches_of_partitions(criterion, monkeypatch):
    monkeypatch.setattr(_grid, "_MOST_DENSE_SUMS", 0)
    monkeypatch.setattr(_grid, "_FEW_CODES", 5)
    rng = np.random.default_rng(6)
    X = np.column_stack([*rng.integers([[60], [8], [3]], size=(3, 1500)), rng.random(1500)])
    y = np.where(rng.random(1500) < 0.7, X[:, 0] % 9 + X[:, 1] // 3 + 2 * X[:, 3], 0) // 1
    X[rng.random(X.shape) < 0.1] = np.nan
    tree = problems.tree_for(criterion, categorical_features=[0, 1, 2], max_depth=6)
    weights = rng.random(1500) if criterion == "entropy" else None
    check(tree, X, y, weights, edges=np.arange(0, 1501, 100), rows_per_worker=300)
    assert tree.feature_importances_[:2].all()


def test_sparse_sums_at_a_node_with_two_classes_and_few_categories():
    rng, side = np.random.default_rng(0), np.arange(6000) % 2
    category = np.where(side, rng.integers(30, 830, 6000), rng.integers(30, size=6000))
    is_odd = (rng.random(6000) < 0.1) & (category % 3 == 0)  # Most categories have one class.
    y = np.where(side, rng.integers(2, 102, 6000), (category * 7 % 30 < 13) ^ is_odd)
    X = np.column_stack([category, side]).astype(float)
    tree = DecisionTreeClassifier(criterion="entropy", max_depth=2, categorical_features=[0])
    found = check(tree, X, y, edges=[0, 2500, 6000], rows_per_worker=500)
    assert found.score(X[side == 0], y[side == 0]) > 0.95


def test_memory_follows_the_rows_and_not_categories_times_classes():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(10_000, size=30_000), rng.random(30_000)])
    y = np.where(rng.random(30_000) < 0.7, X[:, 0] % 2000, rng.integers(2000, size=30_000))
    tree = DecisionTreeClassifier(max_depth=2, categorical_features=[0])
    tracemalloc.start()
    try:
        check(tree, X, y, edges=[0, 11_000, 30_000], rows_per_worker=1000)
        assert tracemalloc.get_traced_memory()[1] < 10_000 * 2000 * 8 / 2
    finally:
        tracemalloc.stop()


def test_noise_in_many_categories_beside_a_heavy_rare_class():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.random(3000), rng.integers(100, size=3000)])
    y = rng.random(3000) < np.where(X[:, 0] > 0.8, 0.11, 0.01)
    tree = DecisionTreeClassifier(max_depth=3, categorical_features=[1], class_weight={True: 15})
    check(tree, X, y, edges=[0, 1300, 3000], rows_per_worker=1000)
    assert tree.feature_importances_[1] == 0


def test_ties_at_zero_gain():
    X = np.random.default_rng(0).integers([50, 7, 90], size=(200, 3)).repeat(2, axis=0) * 1.0
    tree = DecisionTreeClassifier(max_depth=4, categorical_features=[1])
    check(tree, X, np.tile([0, 1], 200), edges=[0, 151, 400], rows_per_worker=60)
    assert tree.get_n_leaves() == 16


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_rows_sorted_by_the_target(kind):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(240, 3)).astype(np.float32)
    y = np.digitize(X[:, 0] + X[:, 1] + rng.normal(size=240) / 2, [-1, 0, 1])
    order = np.argsort(y)
    edges = np.searchsorted(y[order], range(5)).tolist()
    check(kind(), X[order], y[order], edges=edges, rows_per_worker=80)


def test_frame_with_a_category_and_a_class_in_one_partition_only():
    rng = np.random.default_rng(3)
    city = np.array([*rng.choice(["서울", "北京", None], 150), *["Lima"] * 30], object)
    X = pd.DataFrame(
        {
            "city": city,
            "size": pd.Categorical(rng.choice(["S", "L"], 180), ["S", "M", "L"], ordered=True),
            "day": pd.to_datetime(rng.integers(0, 400, 180), unit="D"),
            "member": pd.Series([*(rng.random(179) < 0.5).tolist(), None], dtype=object),
            "note": pd.Series([None] * 100 + ["a", "b"] * 40, dtype=object),
        }
    )
    y = pd.Series(np.where(city == "Lima", "far", rng.choice(["no", "yes"], 180)), name="buys")
    tree = DecisionTreeClassifier(max_depth=4, class_weight="balanced")
    check(tree, X, y, edges=[0, 70, 70, 150, 180], rows_per_worker=40)
    assert tree.tree_.feature[0] == 0
    assert (tree.predict(X)[150:] == "far").all()


def test_ties_infinities_and_a_split_of_blanks_from_the_rest():
    grid = np.array([[a, b, a] for a in (-np.inf, np.inf) for b in (1.0, np.nan)])
    X = np.tile(grid, (10, 1))
    y = (X[:, 0] > 0) ^ np.isnan(X[:, 1])
    tree = check(DecisionTreeClassifier(), X, y, edges=[0, 7, 40], rows_per_worker=2)
    assert tree.get_n_leaves() == 4


@pytest.mark.parametrize("scale", [1e160, 1e-160])
def test_a_variance_that_leaves_float64(scale):
    X = np.random.default_rng(4).normal(size=(120, 2))
    tree = DecisionTreeRegressor(max_leaf_nodes=8)
    check(tree, X, X.sum(axis=1) * scale, edges=[0, 40, 120], rows_per_worker=40)


def test_counts_of_splits_that_are_undone():
    rng = np.random.default_rng(4)
    X, y = rng.normal(size=(120, 2)), rng.integers(3, size=120)
    tree = DecisionTreeClassifier(max_leaf_nodes=4, class_weight={0: 3})
    check(tree, X, y, edges=[0, 40, 120], rows_per_worker=30)


def test_partition_without_weight_and_class_weights():
    rng = np.random.default_rng(4)
    X, y = rng.normal(size=(120, 2)), rng.integers(3, size=120)
    weights = np.append(np.zeros(40), rng.lognormal(size=80) * 1e-200)
    edges = [0, 40, 90, 120]
    tree = DecisionTreeClassifier(max_depth=2, class_weight={0: 0.3, 1: 2, 2: 0})
    check(tree, X, y, weights, edges=edges, rows_per_worker=30)
    # The classes' total weights are added in another order.
    tree.set_params(class_weight="balanced")
    check(tree, X, y, weights, edges=edges, rows_per_worker=30, rtol=1e-13)


@pytest.mark.parametrize("rows_per_worker", [2, 100])
def test_root_that_is_a_leaf_or_fits_a_worker(rows_per_worker):
    X, options = np.arange(20.0).reshape(10, 2), {"rows_per_worker": rows_per_worker}
    check(DecisionTreeRegressor(), X, np.full(10, 0.1), edges=[0, 4, 10], **options)
    check(DecisionTreeRegressor(), X * 0, X[:, 0], edges=[0, 4, 10], **options)
    check(DecisionTreeRegressor(max_depth=1), X, X[:, 0] ** 2, edges=[0, 4, 10], **options)


def large_problem(criterion):
    rng = np.random.default_rng(5)
    X = problems.columns(rng, 60_000, 8).astype(np.float32)
    return X, problems.targets(rng, X, criterion, n_classes=3), random_edges(rng, 60_000)


def test_live_buckets_that_are_fetched_in_several_rounds(monkeypatch):
    monkeypatch.setattr(_tree, "_FETCHED_AT_ONCE", 20_000)
    monkeypatch.setattr(_tree, "_SUMS_AT_ONCE", 1)
    monkeypatch.setattr(_tree, "_CELLS_PER_SUM", 10**9)
    X, y, edges = large_problem("squared_error")
    check(DecisionTreeRegressor(), X, y, edges=edges, rows_per_worker=25_000)


def test_worker_killed_in_mid_fit(client, monkeypatch):
    divide, killed = _tree._DistributedGrowth._divide, []

    def divide_and_lose_a_worker(growth):
        divide(growth)
        if not killed:
            holder = client.who_has(bins := growth.batches.bins[0])[bins[0].key][0]
            killed.append(client.run(os.getpid, workers=[holder])[holder])
            os.kill(killed[0], signal.SIGKILL)

    monkeypatch.setattr(_tree._DistributedGrowth, "_divide", divide_and_lose_a_worker)
    X, y, edges = large_problem("gini")
    check(DecisionTreeClassifier(), X, y, edges=edges, rows_per_worker=15_000)
    client.wait_for_workers(2)
    assert killed[0] not in client.run(os.getpid).values()
