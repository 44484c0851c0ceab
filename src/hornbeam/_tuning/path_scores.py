"""A tree's score at every alpha of a long path, in the time that a few predictions take.

A score that is a sum over rows is also a sum over leaves. Removing a split changes that sum by
the split's own error less that of its children, so a running total gives the whole path.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.costs import Costs
from hornbeam._metrics import Additive, Floats, Truth
from hornbeam._model.counts import ClassCounts
from hornbeam._model.decisions import predictions_of
from hornbeam._model.model import Model
from hornbeam._model.tree import Shares, Tree
from hornbeam._numerics.tolerance import TOLERANCE
from hornbeam._prune.errors import errors_as_leaf
from hornbeam._prune.links import links_of


class PruningOrder:
    """The splits of a binary tree in the order in which a rising `ccp_alpha` removes them."""

    def __init__(self, tree: Tree) -> None:
        alphas = links_of(tree).alpha
        splits = tree.splits
        self.splits = splits[np.argsort(alphas[splits])]
        self.alphas = alphas[self.splits] * (1 - TOLERANCE)

    def count_removed(self, alphas: Floats) -> NDArray[np.intp]:
        return np.searchsorted(self.alphas, alphas, side="right") * (alphas > 0)

    def n_leaves(self, alphas: Floats) -> NDArray[np.intp]:
        return len(self.splits) + 1 - self.count_removed(alphas)


class PathScores:
    """The scores of every tree on one path, for some sets of rows."""

    def __init__(
        self,
        model: Model,
        metrics: Sequence[Additive],
        sides: list[tuple[NDArray[np.intp] | None, Truth]],
        costs: Costs | None = None,
    ) -> None:
        """Each of `sides` has the leaves that its rows reach, and the truth about them.

        A classifier without costs needs no leaves for the rows whose class shares its nodes hold.
        """
        tree = model.trees[0]
        self.path = PruningOrder(tree)
        self.scores = np.empty((len(metrics), len(sides), len(self.path.splits) + 1))
        splits, predicted = self.path.splits, predictions_of(tree, model.target)[:, 0]
        left, right = splits + 1, tree.end[splits + 1]
        for side, (leaves, truth) in enumerate(sides):
            of_classes = _class_errors(tree, predicted, leaves, truth) if truth.classes else {}
            if costs is not None and leaves is not None:
                of_classes["costs"] = _costs(tree, predicted, leaves, truth, costs)
            for scores, metric in zip(self.scores, metrics, strict=True):
                if metric.for_classes:
                    errors = of_classes[metric.error]
                else:
                    assert leaves is not None
                    guesses, values = predicted / truth.unit, truth.values / truth.unit
                    is_squared = metric.error == "squared"
                    errors = errors_as_leaf(
                        is_squared, tree.end, guesses, leaves, values, truth.weights
                    )
                changes = errors[splits] - errors[left] - errors[right]
                totals = np.append(errors[tree.is_leaf].sum(), changes).cumsum()
                with np.errstate(all="ignore"):
                    scores[side] = metric.score(np.maximum(totals, 0), truth)

    def at(self, alphas: Floats) -> Floats:
        """By metric, side and alpha."""
        return self.scores.take(self.path.count_removed(alphas), axis=2)


def _class_errors(
    tree: Tree, predicted: NDArray[np.intp], leaves: NDArray[np.intp] | None, truth: Truth
) -> dict[str, Floats]:
    """Each node's errors as a leaf. Both kinds follow from the weight of each class in the node."""
    assert isinstance(tree.node_values, Shares)
    label, share = tree.node_values.label, tree.node_values.share
    node = tree.node_values.owners()
    of_node: NDArray[Any]
    if leaves is None:
        of_node, of_class = tree.weight, np.rint(share * tree.weight[node])
    else:
        of_node = _totals(tree, leaves, truth.weights)
        counts = ClassCounts(tree, leaves, truth.values, truth.weights)
        of_class = counts.of(np.arange(len(node)), node)
    squares = share * (share * of_node[node] - 2 * of_class)
    return {
        "mistakes": of_node - np.bincount(node, of_class * (label == predicted[node])),
        "squared shares": of_node + np.bincount(node, squares),
    }


def _costs(
    tree: Tree, predicted: NDArray[np.intp], leaves: NDArray[np.intp], truth: Truth, costs: Costs
) -> Floats:
    """What each node's answer would cost, on the rows that pass it."""
    totals, weights = np.empty(tree.n_nodes), 1 if truth.weights is None else truth.weights
    for answer in np.unique(predicted).tolist():
        of_rows = costs[:, answer].take(truth.values) * weights
        np.copyto(totals, _totals(tree, leaves, of_rows), where=predicted == answer)
    return totals


def _totals(tree: Tree, leaves: NDArray[np.intp], amounts: Floats | None) -> NDArray[Any]:
    """For each node, the sum over the rows that pass it."""
    before = np.bincount(leaves + 1, amounts, tree.n_nodes + 1).cumsum()
    return before[tree.end] - before[:-1]
