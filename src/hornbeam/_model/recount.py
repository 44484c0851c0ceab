"""The statistics of a binary tree's nodes, counted afresh from the leaf that each row reaches."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.costs import Costs, class_factors
from hornbeam._data.schema import Target
from hornbeam._metrics import Floats
from hornbeam._model.costs import with_cheapest_answers
from hornbeam._model.counts import with_counted_rows
from hornbeam._model.criteria import CRITERIA
from hornbeam._model.tree import LEAF, NO_COUNTS, Positions, Tree, shares_from_dense
from hornbeam._numerics.tolerance import TOLERANCE
from hornbeam._numerics.units import unit_of


class Outcomes(NamedTuple):
    """What is known of the training rows, apart from their cells, and how a node is judged."""

    target: Target
    y: NDArray[Any]
    """Class positions or numbers, with a column for each output."""
    weights: Floats | None
    criterion: str
    costs: Costs | None = None


class EmptyLeafError(ValueError):
    """No row that has any weight reaches a leaf."""

    def __str__(self) -> str:
        return f"No row reaches node {self.args[0]}."


class Levels:
    """The splits of a binary tree by depth, the deepest first, to carry sums up to the root."""

    def __init__(self, tree: Tree) -> None:
        self.n_nodes = tree.n_nodes
        splits = tree.splits
        depths = tree.depths()[splits]
        runs = np.split(splits[depths.argsort(kind="stable")], np.bincount(depths).cumsum()[:-1])
        self.families = [(run, run + 1, tree.end[run + 1]) for run in reversed(runs)]

    def totals(self, leaves: Positions, amounts: Floats | None) -> NDArray[Any]:
        """For each node, the sum over its rows."""
        return self.carry(np.bincount(leaves, amounts, self.n_nodes))

    def carry(self, sums: NDArray[Any]) -> NDArray[Any]:
        """Add to each split, in place, what its children have."""
        for parent, left, right in self.families:
            sums[parent] += sums[left] + sums[right]
        return sums


def recounted(tree: Tree, leaves: Positions, outcomes: Outcomes) -> Tree:
    """The tree with the same splits, and all else from these rows. No leaf is overruled in it."""
    if (weights := outcomes.weights) is not None and not weights.all():
        kept = np.flatnonzero(weights)
        leaves, weights = leaves[kept], weights[kept]
        outcomes = outcomes._replace(y=outcomes.y[kept], weights=weights)
    levels = Levels(tree)
    rows = levels.totals(leaves, None)
    if not rows.all():
        raise EmptyLeafError(int(rows.argmin()))
    tree = replace(
        tree,
        rows=rows.astype(np.int32),
        weight=rows.astype(np.float64) if weights is None else levels.totals(leaves, weights),
        counts=NO_COUNTS,
        is_constrained=None,
        decision=None,
        is_overruled=None,
    )
    describe = _with_numbers if outcomes.target.classes is None else _with_classes
    return describe(tree, levels, leaves, outcomes)


def _with_classes(tree: Tree, levels: Levels, leaves: Positions, outcomes: Outcomes) -> Tree:
    target, y, weights, criterion, costs = outcomes
    widths, impurity_of = [*map(len, target.classes or ())], CRITERIA[criterion].formula
    amounts = [
        levels.carry(np.bincount(leaves * n + labels, weights, tree.n_nodes * n).reshape(-1, n))
        for n, labels in zip(widths, y.T, strict=True)
    ]
    shares = np.hstack([part / part.sum(axis=1, keepdims=True) for part in amounts])
    tree = replace(tree, node_values=shares_from_dense(shares))
    if weights is not None and weights.min() < weights.max():
        tree = with_counted_rows(tree, leaves, (y + np.cumsum([0, *widths[:-1]])).T)
    if costs is None:
        return replace(tree, impurity=impurity_of(shares) / target.n_outputs)
    altered = shares * class_factors(costs)
    stakes = altered.sum(axis=1)
    impurity = impurity_of(altered / stakes[:, np.newaxis]) * (stakes / stakes[0])
    return with_cheapest_answers(replace(tree, impurity=impurity), costs)


def _with_numbers(tree: Tree, levels: Levels, leaves: Positions, outcomes: Outcomes) -> Tree:
    traits, weights, weight = CRITERIA[outcomes.criterion], outcomes.weights, tree.weight
    if weights is not None:
        weights, weight = weights / unit_of(weight), weight / unit_of(weight)
    unit = unit_of(outcomes.y)
    values, losses = [], []
    for y in outcomes.y.T:
        y = np.divide(y, unit, dtype=np.float64)
        if traits.uses_medians:
            value, loss = _medians(tree, leaves, y, weights, traits.formula)
        else:
            value, loss = _means(levels, leaves, y, weights, weight, traits.formula)
        values.append(value * unit)
        losses.append(loss)
    impurity = np.mean(losses, axis=0) / weight
    for _ in range(traits.power):
        impurity *= unit / tree.target_unit
    return replace(tree, node_values=np.stack(values, axis=1), impurity=impurity)


def _means(
    levels: Levels, leaves: Positions, y: Floats, weights: Floats | None, weight: Floats, loss: Any
) -> tuple[Floats, Floats]:
    """Each node's mean and loss. A split's loss is its children's, and that of their two means."""

    def leaf_sums(amounts: Floats) -> Floats:
        return np.bincount(leaves, amounts if weights is None else amounts * weights, len(weight))

    means = leaf_sums(y) / weight
    # The second pass mends the rounding of the first, so equal targets are their own mean.
    means += leaf_sums(y - means[leaves]) / weight
    losses = leaf_sums(loss(y, means[leaves]))
    for parent, left, right in levels.families:
        means[parent] = means[left] + (means[right] - means[left]) * weight[right] / weight[parent]
        for child in (left, right):
            losses[parent] += losses[child] + weight[child] * loss(means[child], means[parent])
    return means, losses


def _medians(
    tree: Tree, leaves: Positions, y: Floats, weights: Floats | None, loss: Any
) -> tuple[Floats, Floats]:
    """Each node's weighted median and loss, a level at a time from the root."""
    medians, losses = np.empty((2, tree.n_nodes))
    order = y.argsort()
    leaves, y = leaves[order], y[order]
    weights = np.ones(len(y)) if weights is None else weights[order]
    # The rows of each node of the level form a run, in the order of their targets.
    nodes = np.zeros(1, np.intp)
    while len(nodes):
        sizes = tree.rows[nodes].astype(np.intp)
        first = sizes.cumsum() - sizes
        shares = weights / np.add.reduceat(weights, first).repeat(sizes)
        below = shares.cumsum() - shares
        below -= below[first].repeat(sizes)
        lower, upper = (
            y[first + np.add.reduceat(below <= half, first, dtype=np.intp) - 1]
            for half in ((1 - TOLERANCE) / 2, (1 + TOLERANCE) / 2)
        )
        medians[nodes] = lower / 2 + upper / 2
        losses[nodes] = np.add.reduceat(loss(y, medians[nodes].repeat(sizes)) * weights, first)

        is_split = tree.column[nodes] != LEAF
        seconds = tree.end[nodes + is_split]
        goes_right = leaves >= seconds.repeat(sizes)
        goes_left = is_split.repeat(sizes) & ~goes_right
        order = np.append(np.flatnonzero(goes_left), np.flatnonzero(goes_right))
        leaves, y, weights = leaves[order], y[order], weights[order]
        nodes = np.append(nodes[is_split] + 1, seconds[is_split])
    return medians, losses
