"""A tree's score at every alpha of a long path, in the time that a few predictions take.

A score that is a sum over rows is also a sum over leaves. Removing a split changes that sum by
the split's own error less that of its children, so a running total gives the whole path.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._engine.prune.errors import ABSOLUTE_ERRORS, MISTAKES, SQUARED_ERRORS, errors_as_leaf
from hornbeam._engine.prune.links import links_of
from hornbeam._engine.tolerance import TOLERANCE
from hornbeam._model.model import Model
from hornbeam._model.pruning import predictions_of
from hornbeam._model.tree import LEAF, Tree
from hornbeam.model_selection._metrics import Floats, Truth, r2_of


class Additive(NamedTuple):
    """A score that follows from the weighted sum of one kind of error."""

    error: int
    score: Callable[[Floats, Truth], Floats]


ADDITIVE = {
    "accuracy": Additive(MISTAKES, lambda total, truth: 1 - total / truth.weight),
    "r2": Additive(SQUARED_ERRORS, r2_of),
    "neg_mean_squared_error": Additive(SQUARED_ERRORS, lambda total, truth: -total / truth.weight),
    "neg_root_mean_squared_error": Additive(
        SQUARED_ERRORS, lambda total, truth: -np.sqrt(total / truth.weight)
    ),
    "neg_mean_absolute_error": Additive(
        ABSOLUTE_ERRORS, lambda total, truth: -total / truth.weight
    ),
}


class Path:
    """The splits of a binary tree in the order in which a rising `ccp_alpha` removes them."""

    def __init__(self, tree: Tree) -> None:
        alphas = links_of(tree).alpha
        splits = np.flatnonzero(tree.column != LEAF)
        self.splits = splits[np.argsort(alphas[splits])]
        self.alphas = alphas[self.splits] * (1 - TOLERANCE)

    def count_removed(self, alphas: Floats) -> NDArray[np.intp]:
        return np.searchsorted(self.alphas, alphas, side="right") * (alphas > 0)

    def n_leaves(self, alphas: Floats) -> NDArray[np.intp]:
        return len(self.splits) + 1 - self.count_removed(alphas)


class PathScores:
    """The score of every tree on one path, for some sets of rows."""

    def __init__(
        self, model: Model, metric: Additive, sides: list[tuple[NDArray[np.intp], Truth]]
    ) -> None:
        """Each of `sides` has the leaves that its rows reach, and the truth about them."""
        tree = model.trees[0]
        self.path, self.scores = Path(tree), []
        splits, answers = self.path.splits, predictions_of(tree, model.target)[:, 0]
        left, right = splits + 1, tree.end[splits + 1]
        for leaves, truth in sides:
            errors = errors_as_leaf(metric.error, tree.end, answers, leaves, *truth[:2])
            changes = errors[splits] - errors[left] - errors[right]
            totals = np.append(errors[tree.column == LEAF].sum(), changes).cumsum()
            with np.errstate(all="ignore"):
                self.scores.append(metric.score(np.maximum(totals, 0), truth))

    def at(self, alphas: Floats) -> list[Floats]:
        removed = self.path.count_removed(alphas)
        return [scores[removed] for scores in self.scores]
