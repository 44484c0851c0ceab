"""A tree's score at every alpha of a long path, in the time that a few predictions take.

A score that is a sum over rows is also a sum over leaves. Removing a split changes that sum by
the split's own error less that of its children, so a running total gives the whole path.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._engine.prune import sums
from hornbeam._engine.tolerance import TOLERANCE
from hornbeam._model.model import Model
from hornbeam._model.pruning import links_of, predictions_of
from hornbeam._model.tree import LEAF, Tree
from hornbeam.model_selection._metrics import Floats, Truth, r2_of


class Additive(NamedTuple):
    """A score that follows from the weighted sum of one kind of error."""

    error: int
    score: Callable[[Floats, Truth], Floats]


ADDITIVE = {
    "accuracy": Additive(sums.MISTAKES, lambda total, truth: 1 - total / truth.weight),
    "r2": Additive(sums.SQUARED_ERRORS, r2_of),
    "neg_mean_squared_error": Additive(
        sums.SQUARED_ERRORS, lambda total, truth: -total / truth.weight
    ),
    "neg_root_mean_squared_error": Additive(
        sums.SQUARED_ERRORS, lambda total, truth: -np.sqrt(total / truth.weight)
    ),
    "neg_mean_absolute_error": Additive(
        sums.ABSOLUTE_ERRORS, lambda total, truth: -total / truth.weight
    ),
}


class Path:
    """The splits of a binary tree in the order in which a rising `ccp_alpha` removes them."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        alphas = links_of(tree).alpha
        splits = np.flatnonzero(tree.column != LEAF)
        self.splits = splits[np.argsort(alphas[splits])]
        self.alphas = alphas[self.splits]

    def count_removed(self, alphas: Floats) -> NDArray[np.intp]:
        return np.searchsorted(self.alphas * (1 - TOLERANCE), alphas, side="right") * (alphas > 0)

    def n_leaves(self, alphas: Floats) -> NDArray[np.intp]:
        return len(self.splits) + 1 - self.count_removed(alphas)

    def totals(self, errors: Floats, alphas: Floats) -> Floats:
        """The sum of `errors` over the leaves that each alpha leaves."""
        left = self.splits + 1
        changes = errors[self.splits] - errors[left] - errors[self.tree.end[left]]
        running = np.append(errors[self.tree.column == LEAF].sum(), changes).cumsum()
        return np.maximum(running[self.count_removed(alphas)], 0)


def path_scores(
    model: Model, metric: Additive, alphas: Floats, sides: list[tuple[NDArray[np.intp], Truth]]
) -> list[Floats]:
    """The scores at `alphas` for each set of rows, given as the leaves they reach and the truth."""
    tree = model.trees[0]
    path, parents = Path(tree), tree.parents()
    answers = predictions_of(tree, model.target)[:, 0]
    scores = []
    for leaves, truth in sides:
        weights = np.ones(len(leaves)) if truth.weights is None else truth.weights
        errors = sums.errors_as_leaf(metric.error, parents, answers, leaves, truth.values, weights)
        with np.errstate(all="ignore"):
            scores.append(metric.score(path.totals(errors, alphas), truth))
    return scores
