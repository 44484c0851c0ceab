"""Trees under costs: their true shares, their impurity, and what their answers cost.

As in rpart, the search weighs each row by what it costs to misjudge. The finished tree holds the
true weights and shares. Only its impurity keeps the costs, so that weight times impurity is the
loss that the search lowered, and pruning needs to know nothing more.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.costs import Costs, cheapest, class_factors, read_costs
from hornbeam._data.schema import Target
from hornbeam._metrics import Floats, Outcome, Truth
from hornbeam._model.counts import listed_entries, training_counts, weights_follow_rows
from hornbeam._model.decisions import with_decisions
from hornbeam._model.tree import NO_COUNTS, Shares, Tree

MEAN_COST = "neg_mean_cost"
"""The name of the score."""

_CELLS_AT_ONCE = 2**20


def class_weights_in(tree: Tree, costs: Costs, row_weight: float | None = None) -> Floats:
    """Beside each share of a tree that was grown with `class_factors`, its weight without them.

    The search rounds light rows, so this is exact only if all rows have one `row_weight`.
    """
    assert isinstance(tree.node_values, Shares)
    _, label, share, _ = tree.node_values
    owner = tree.node_values.owners()
    if row_weight is not None:
        return training_counts(tree).of(np.arange(len(label)), owner).astype(float) * row_weight
    return share * tree.weight[owner] / class_factors(costs)[label]


def with_true_shares(
    tree: Tree, costs: Costs, amounts: Floats, weight: Floats | None = None
) -> Tree:
    """Take `class_factors` out of a tree that was grown with them, and give it its answers.

    `amounts` are like `class_weights_in`. `weight` is each node's, if that is not their sum.
    """
    assert isinstance(tree.node_values, Shares)
    owner = tree.node_values.owners()
    totals = np.bincount(owner, amounts)
    weight = totals if weight is None else weight
    stakes = tree.weight / weight
    shares = tree.node_values._replace(share=amounts / totals[owner])
    true = replace(
        tree, weight=weight, impurity=tree.impurity * (stakes / stakes[0]), node_values=shares
    )
    if tree.counts is not None:
        true = replace(true, counts=_counts(tree, true, owner))
    return with_cheapest_answers(true, costs)


def _counts(grown: Tree, true: Tree, owner: NDArray[np.intp]) -> NDArray[np.int32] | None:
    """The `counts` of the tree with true shares, which may have more or fewer to list."""
    assert isinstance(true.node_values, Shares)
    is_leaf = true.is_leaf
    entries = np.flatnonzero(is_leaf[owner])
    counts = training_counts(grown).of(entries, owner[entries])
    is_told = abs(true.node_values.share[entries] * true.rows[owner[entries]] - counts) < 1e-6
    if is_told.all() and weights_follow_rows(true) and true.is_constrained is None:
        return NO_COUNTS
    is_listed = listed_entries(true.node_values, is_leaf)[entries]
    adds_up = counts.sum() == true.rows[0] and is_told[~is_listed].all()
    return counts[is_listed].astype(np.int32) if adds_up else None  # A share has rounded to 1.


def with_cheapest_answers(tree: Tree, costs: Costs) -> Tree:
    """The tree whose every node answers with the least expected cost."""
    assert isinstance(tree.node_values, Shares)
    start, label = tree.node_values[:2]
    answers, mixed = label[start[:-1]].astype(np.intp), np.flatnonzero(np.diff(start) > 1)
    step = 1 + _CELLS_AT_ONCE // len(costs)
    for first in range(0, len(mixed), step):
        nodes = mixed[first : first + step]
        answers[nodes] = cheapest(tree.values(nodes), costs)
    return with_decisions(tree, answers)


def mean_costs(costs: Any, outcome: Outcome) -> Floats:
    """What each candidate's answers cost for a row. `costs` is the estimators' parameter."""
    truth = outcome.truth
    return truth.total(_matrix(costs, truth)[truth.values, outcome.predicted]) / truth.weight


def least_constant_cost(costs: Any, truth: Truth) -> float:
    """The mean cost of the best answer that is the same for all rows."""
    totals = np.bincount(truth.values, truth.weights, len(truth.classes))
    return float((totals @ _matrix(costs, truth)).min() / truth.weight)


def _matrix(costs: Any, truth: Truth) -> Costs:
    matrix = read_costs(costs, Target(1, (np.array(truth.classes, object),)))
    assert matrix is not None
    return matrix
