"""Fitted models of several kinds of table, each beside a twin of scikit-learn's class."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.datasets import make_classification, make_friedman1

import hornbeam as hb
from benchmarks.timing import seconds

_LEVELS = 10


class Pair(NamedTuple):
    """Both hold the same trees, but for categories: there the twin's tree splits their codes."""

    title: str
    ours: Any
    theirs: Any
    X: Any
    their_X: Any
    y: Any


def fitted_pair(kind: str, n_rows: int, n_trees: int = 1) -> Pair:
    """`kind` is array, regression, 26 classes, pandas, blanks, categories or sparse one-hot."""
    task = "Regressor" if kind == "regression" else "Classifier"
    X, their_X, y = _tables(kind, n_rows)

    def fit(table: Any) -> Any:
        if n_trees == 1:
            return getattr(hb, f"DecisionTree{task}")().fit(table, y)
        return getattr(hb, f"RandomForest{task}")(n_trees, random_state=0).fit(table, y)

    ours = fit(X)
    theirs = hb.to_sklearn(ours if their_X is X else fit(their_X))
    title = f"{kind}, {n_rows:,} rows" + f", {n_trees} trees" * (n_trees > 1)
    return Pair(title, ours, theirs, X, their_X, y)


def _tables(kind: str, n_rows: int) -> tuple[Any, Any, Any]:
    rng, n_classes = np.random.default_rng(0), 26 if kind == "26 classes" else 2
    if kind == "regression":
        X, y = make_friedman1(n_rows, 20, noise=1, random_state=0)
    else:
        X, y = make_classification(n_rows, n_informative=10, n_classes=n_classes, random_state=0)
    X = X.astype(np.float32)
    if kind == "blanks":
        X[rng.random(X.shape) < 0.1] = np.nan
    if kind == "sparse one-hot":
        columns = (_codes(X, rng) + _LEVELS * np.arange(20)).astype(np.int32).ravel()
        starts = np.arange(0, X.size + 1, 20, np.int32)
        X = csr_array((np.ones(X.size, np.float32), columns, starts), (n_rows, 20 * _LEVELS))
    if kind in ("pandas", "categories"):
        X = pd.DataFrame(X).add_prefix("x")
    if kind != "categories":
        return X, X, y
    codes = dict(zip(X.columns[::3], _codes(X.to_numpy()[:, ::3], rng).T, strict=True))
    names = [f"level {level}" for level in range(_LEVELS)]
    texts = {name: pd.Categorical.from_codes(column, names) for name, column in codes.items()}
    return X.assign(**texts), X.assign(**codes).astype(np.float32), y


def _codes(X: Any, rng: np.random.Generator) -> Any:
    """Ranges of each column, numbered in no order."""
    bins = ((X - X.mean(axis=0)) / X.std(axis=0) + 2) * (_LEVELS / 4)
    return rng.permutation(_LEVELS)[bins.clip(0, _LEVELS - 1).astype(int)]


def against(ours: float, theirs: float) -> str:
    return f"{seconds(ours)} ({theirs / ours:.1f}x)"
