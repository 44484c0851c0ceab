"""The same trees as two independent programs grow."""

import json

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from support.brute_force import value_and_loss
from support.problems import CRITERIA, targets, tree_for
from support.shared import shared_file

import hornbeam as hb
from hornbeam._engine.jit import forced_mode


@pytest.fixture(autouse=True)
def compiled():
    with forced_mode("compiled"):
        yield


def nodes_in_common(ours, theirs, X, y, w):
    """Walk both trees as far as they agree, and assert that they part only at ties."""
    mine, other, n_classes = ours.tree_, theirs.tree_, getattr(ours, "n_classes_", None)
    pending, count = [(0, 0, np.arange(len(X)))], 0
    while pending:
        node, twin, rows = pending.pop()
        count += 1
        np.testing.assert_allclose(mine.value[node], other.value[twin], atol=1e-9)
        np.testing.assert_allclose(mine.impurity[node], other.impurity[twin], atol=1e-9)
        assert mine.n_node_samples[node] == other.n_node_samples[twin]
        if mine.children_left[node] < 0:
            assert other.children_left[twin] < 0 or mine.impurity[node] == 0
            continue
        left = X[rows, mine.feature[node]].astype(float) <= mine.threshold[node]
        their_left = X[rows, other.feature[twin]].astype(float) <= other.threshold[twin]
        if mine.feature[node] == other.feature[twin] and np.array_equal(left, their_left):
            assert mine.threshold[node] == pytest.approx(other.threshold[twin], rel=1e-14)
            pending.append((mine.children_left[node], other.children_left[twin], rows[left]))
            pending.append((mine.children_right[node], other.children_right[twin], rows[~left]))
            continue
        losses = [
            value_and_loss(ours.criterion, y[side, None], w[side], n_classes and [n_classes])[1]
            for side in (rows[left], rows[~left], rows[their_left], rows[~their_left])
        ]
        assert sum(losses[:2]) == pytest.approx(sum(losses[2:]), rel=1e-9, abs=1e-12)
    return count


def pair(criterion, **parameters):
    ours = tree_for(criterion, **parameters)
    return ours, getattr(sklearn.tree, type(ours).__name__)(criterion=criterion, **parameters)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("weighted", [False, True])
def test_scikit_learns_tree_down_to_the_first_tie(criterion, weighted):
    rng = np.random.default_rng(weighted)
    X = (rng.normal(size=(6000, 9)).round(4) + 0.0).astype(np.float32)
    y, w = targets(rng, X, criterion), np.ones(6000)
    if weighted:  # Eighths add up exactly. Otherwise scikit-learn can miss a Poisson sum of zero.
        w = np.ceil(rng.lognormal(size=6000) * 8) / 8
    ours, theirs = (tree.fit(X, y, w) for tree in pair(criterion, min_samples_leaf=2))
    assert nodes_in_common(ours, theirs, X, y, w) > (30 if criterion == "absolute_error" else 200)


@pytest.mark.parametrize(
    "limit",
    [
        {"max_leaf_nodes": 23},
        {"max_leaf_nodes": 40, "max_depth": 6},
        {"min_impurity_decrease": 0.002},
        {"ccp_alpha": 0.002},
        {"min_samples_split": 0.1},
        {"min_weight_fraction_leaf": 0.02},
    ],
    ids=str,
)
def test_limits_mean_what_they_do_in_scikit_learn(limit):
    rng = np.random.default_rng(5)
    X, w = rng.normal(size=(2000, 5)).round(4).astype(np.float32), rng.uniform(0.5, 2, 2000)
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(size=2000) / 3
    ours, theirs = (t.fit(X, y, w) for t in pair("squared_error", min_samples_leaf=12, **limit))
    assert ours.get_n_leaves() == theirs.get_n_leaves() > 10
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X))
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-12)
    paths = [tree.cost_complexity_pruning_path(X, y, w) for tree in (ours, theirs)]
    np.testing.assert_allclose(paths[0].ccp_alphas, paths[1].ccp_alphas, atol=1e-12)
    np.testing.assert_allclose(paths[0].impurities, paths[1].impurities)


def rpart(name):
    return json.loads(shared_file(f"reference/rpart/{name}.json").read_text())


def test_rparts_california_tree():
    X = pd.read_csv(shared_file("data/california_housing.csv.gz"))
    reference = rpart("california_housing")
    y = X.pop("MedHouseVal")
    tree = hb.DecisionTreeRegressor(
        min_samples_split=20, min_samples_leaf=7, ccp_alpha=0.001 * y.var(ddof=0)
    )
    errors = tree.fit(X, y).predict(X) - y
    assert tree.get_n_leaves() == reference["leaves"] == 70
    assert (errors**2).mean() == pytest.approx(reference["train_mse"], rel=1e-12)
    assert sorted(tree.tree_.n_node_samples) == sorted(node["n"] for node in reference["nodes"])


@pytest.mark.parametrize(
    ("name", "file"), [("credit_g", "credit_g.csv"), ("mushroom_no_stalk_root", "mushroom.csv.gz")]
)
def test_rparts_categorical_splits(name, file):
    """At each of rpart's nodes, a stump on the node's rows gains what rpart's split does."""
    X = pd.read_csv(shared_file(f"data/{file}")).drop(columns="stalk-root", errors="ignore")
    y, rows_at = X.pop("class"), {1: np.arange(len(X))}
    splits = [node for node in rpart(name)["nodes"] if "variable" in node]
    for node in splits:
        rows = rows_at[node["id"]]
        stump = hb.DecisionTreeClassifier(max_depth=1, min_samples_leaf=7)
        tree = stump.fit(X.iloc[rows], y.iloc[rows]).tree_
        gain = tree.impurity * tree.n_node_samples @ [1, -1, -1]
        cells = X[node["variable"]].iloc[rows]
        if "left" in node:
            left = cells.isin(node["left"]).to_numpy()
        else:
            left = (cells < node["threshold"]).to_numpy() == (node["left_if"] == "<")
        rows_at[2 * node["id"]], rows_at[2 * node["id"] + 1] = rows[left], rows[~left]
        assert gain == pytest.approx(node["improve"], rel=1e-10)
