"""Seeded estimators, limits and awkward data for the tests of pruning and tuning."""

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

import hornbeam as hb

KINDS = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreeRegressor",
]


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def random_estimator(rng, seed):
    estimator = getattr(hb, KINDS[seed % len(KINDS)])(
        random_state=seed, max_features=pick(rng, None, 2)
    )
    if is_classifier(estimator):
        estimator.set_params(class_weight=pick(rng, None, None, "balanced"))
    if hasattr(estimator, "n_estimators"):
        estimator.set_params(n_estimators=4)
    return estimator


def random_limits(rng):
    return {
        "max_depth": pick(rng, None, None, 2, 4, 6),
        "min_samples_split": pick(rng, 2, 2, 5, 12, 0.11),
        "min_impurity_decrease": pick(rng, 0.0, 0.0, 0.002, 1 / 160),
        "max_leaf_nodes": pick(rng, None, None, 3, 8, 21),
        "ccp_alpha": pick(rng, 0.0, 0.0, 1e-9, 0.004, 1 / 120),
    }


def messy_data(rng, estimator, n_rows=120):
    """Ties, blanks and categories; and no weights, whole ones with zeros, or any."""
    X = pd.DataFrame(
        {
            "a": rng.integers(0, 6, n_rows).astype(float),
            "b": rng.normal(size=n_rows).round(1),
            "c": rng.choice(list("pqrst"), n_rows),
            "d": rng.integers(0, 2, n_rows),
        }
    )
    signal = X["a"] / 3 + X["b"] + X["c"].isin(["p", "s"]) + rng.normal(size=n_rows) / 2
    for name in "ac":
        X.loc[rng.random(n_rows) < 0.1, name] = None
    if is_classifier(estimator):
        y = np.array(["low", "middle", "high"])[np.digitize(signal, [0.5, 2])]
    else:
        y = signal.to_numpy().round(pick(rng, 0, 6))
    return X, y, pick(rng, None, rng.integers(0, 4, n_rows), rng.uniform(0.1, 2, n_rows))


def assert_same_trees(trees, others):
    for tree, other in zip(trees, others, strict=True):
        for name in ("end", "column", "threshold", "blank_branch", "rows", "weight", "impurity"):
            np.testing.assert_array_equal(getattr(tree, name), getattr(other, name), name)
        np.testing.assert_array_equal(tree.values(), other.values())
        groups = [[part.tolist() for part in t.groups or ()] for t in (tree, other)]
        assert groups[0] == groups[1]
