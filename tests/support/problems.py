"""Seeded random problems for CART, with the kinds of column and weight that trip trees up."""

import numpy as np

from hornbeam import DecisionTreeClassifier, DecisionTreeRegressor
from hornbeam._model.model import model_of

CLASS_CRITERIA = ["gini", "entropy"]
NUMBER_CRITERIA = ["squared_error", "poisson", "absolute_error"]
CRITERIA = CLASS_CRITERIA + NUMBER_CRITERIA


def tree_for(criterion, **parameters):
    kind = DecisionTreeClassifier if criterion in CLASS_CRITERIA else DecisionTreeRegressor
    return kind(criterion=criterion, **parameters)


def columns(rng, n_rows, n_columns, blanks=True):
    makers = [
        lambda: rng.normal(size=n_rows),
        lambda: rng.integers(-2, 3, n_rows),
        lambda: np.round(rng.exponential(size=n_rows), 1),
        lambda: rng.normal(size=n_rows) * (rng.random(n_rows) < 0.2),
        lambda: rng.integers(0, 2, n_rows),
        lambda: np.full(n_rows, 3),
    ]
    X = np.column_stack([makers[at]() for at in rng.integers(6, size=n_columns)]).astype(float)
    if blanks:
        X[rng.random(X.shape) < rng.choice([0, 0, 0.05, 0.4], n_columns)] = np.nan
    return X


def targets(rng, X, criterion, n_outputs=1, n_classes=None):
    filled = np.nan_to_num(X, nan=1.5)
    signal = np.sin(filled @ rng.normal(size=(X.shape[1], n_outputs)) / np.sqrt(X.shape[1]))
    y = signal + rng.normal(size=signal.shape) * rng.choice([0.1, 1])
    if criterion in CLASS_CRITERIA:
        n_classes = n_classes or rng.choice([2, 2, 3, 11])
        y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
    elif criterion == "poisson":
        y = rng.poisson(np.exp(y)) + 0.0
        y[0] += 1
    elif rng.random() < 0.4:
        y = np.round(y * 2)
    return y[:, 0] if n_outputs == 1 else y


def many_categories(rng, criterion, n_rows=900):
    """A number, and categories that matter alone, by their neighbours, and with the number."""
    X = np.column_stack([rng.normal(size=n_rows), rng.integers([40, 200, 14], size=(n_rows, 3))])
    y = (
        X[:, 0]
        + X[:, 1] * 7 % 5
        + 2 * np.sin(X[:, 2] / 20)
        + np.sign(X[:, 0]) * (X[:, 3] % 2 * 3 - 1.5)
    )
    X[rng.random(n_rows) < 0.05, 1] = np.nan
    return X, np.digitize(y, [1, 3]) if criterion in CLASS_CRITERIA else y


def weights(rng, n_rows):
    kind = rng.integers(4)
    if kind == 0:
        return np.append(1.0, rng.integers(0, 4, n_rows - 1))
    return rng.lognormal(size=n_rows) if kind == 1 else None


def limits(rng):
    return {
        "min_samples_leaf": int(rng.choice([1, 1, 3])),
        "min_samples_split": int(rng.choice([2, 2, 9])),
        "min_weight_fraction_leaf": float(rng.choice([0, 0, 0.03])),
    }


def splits_of(estimator, index=0):
    """All that decides where a row goes, in a form that `==` compares."""
    tree = model_of(estimator).trees[index]
    groups = tree.groups and [part.tolist() for part in tree.groups]
    routing = tree.column, np.nan_to_num(tree.threshold), tree.blank_branch
    return [part.tolist() for part in routing], groups
