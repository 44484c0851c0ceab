"""How much of a model's fall in impurity each column brought."""

import numpy as np
from numpy.typing import NDArray

from hornbeam._engine.tolerance import ROUNDING
from hornbeam._model.model import Model
from hornbeam._model.tree import LEAF, Tree


def impurity_decreases(tree: Tree, n_columns: int, binary: bool = True) -> NDArray[np.float64]:
    """The gains of each column's splits, per unit of training weight."""
    loss = tree.weight / tree.weight[0] * tree.impurity
    splits = np.flatnonzero(tree.column != LEAF)
    if binary:
        remaining = loss[splits + 1] + loss[tree.end[splits + 1]]
    else:
        remaining = np.bincount(tree.parents()[1:], loss[1:], tree.n_nodes)[splits]
    gains = loss[splits] - remaining
    gains[gains <= loss[splits] * ROUNDING] = 0
    return np.bincount(tree.column[splits], gains, n_columns).astype(np.float64, copy=False)


def normalized(importances: NDArray[np.float64]) -> NDArray[np.float64]:
    total = importances.sum()
    return importances / total if total > 0 else importances


def feature_importances(model: Model) -> NDArray[np.float64]:
    """Shares that add up to 1, or zeros if no split gains. Every tree has an equal say."""
    n_columns, binary = model.schema.n_columns, model.algorithm == "cart"
    total = np.zeros(n_columns)
    for tree in model.trees:
        total += normalized(impurity_decreases(tree, n_columns, binary))
    return normalized(total) if model.is_forest else total
