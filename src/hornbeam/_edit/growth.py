"""CART's own search, on the rows of one node and on chosen columns."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._cart.builder import TreeBuilder
from hornbeam._cart.grow.frontier import Pending
from hornbeam._cart.node_chunks import join
from hornbeam._cart.orders.driver import order_categories
from hornbeam._cart.settings import CartSettings
from hornbeam._cart.training import Training
from hornbeam._cart.weighing import NO_NUMBERS, weighing_of
from hornbeam._data.table import ArrayTable, Table
from hornbeam._edit.rows import EditedRows
from hornbeam._estimator.assembly import leaves_of
from hornbeam._estimator.parameters import is_int
from hornbeam._estimator.settings import settings_of, threads_for
from hornbeam._model.tree import LEAF, Tree
from hornbeam._numerics.hashing import ROOT, random_bits
from hornbeam._prune.pruning import prune_by_alpha
from hornbeam._threads import run_in_threads

NO_SIZE_LIMITS = {
    "max_depth": None,
    "max_leaf_nodes": None,
    "min_impurity_decrease": 0.0,
    "ccp_alpha": 0.0,
}
LIMITS = (*NO_SIZE_LIMITS, "min_samples_split", "min_samples_leaf", "min_weight_fraction_leaf")


class Stump(NamedTuple):
    """A column's best split, as a tree of three nodes."""

    tree: Tree
    gain: float
    """The fall in the whole tree's impurity, less what CART takes off for many categories."""


class NodeSearch:
    """Grows from one node. As in a fold, the rows of the other nodes have no weight."""

    def __init__(self, data: EditedRows, is_in_node: NDArray[np.bool_], **limits: Any) -> None:
        self.data, whole = data, data.searched_weights
        self.weights: Any = whole
        if not is_in_node.all():
            self.weights = is_in_node * (1.0 if whole is None else whole)
        self.weighing = weighing_of(self.weights, len(is_in_node), are_counts=False)
        total = len(is_in_node) if whole is None else whole.sum()
        self.share = self.weighing.total * self.weighing.unit / total
        self.settings = self._settings(limits)
        self.n_threads = threads_for(data.estimator.n_jobs, data.table)

    def _settings(self, limits: dict[str, Any]) -> CartSettings:
        """A limit that is a share, of rows, weight or impurity, stays one of the whole tree."""
        data, estimator = self.data, copy(self.data.estimator)
        vars(estimator).update(limits, max_features=None, criterion=data.model.criterion)
        estimator._check_parameters()
        whole = settings_of(estimator, "best", data.table, data.model.target, data.n_given)
        return replace(
            whole,
            min_leaf_share=whole.min_leaf_share / self.share,
            min_decrease=whole.min_decrease / self.share,
            ccp_alpha=whole.ccp_alpha / self.share,
        )

    def branch(self, columns: Sequence[int]) -> Tree:
        """The subtree that CART grows on these columns."""
        tree, _ = self._grow(self.data.to_search(columns), self.n_threads)
        return _on_columns(prune_by_alpha(tree, self.settings.ccp_alpha), columns)

    def stumps(self, columns: Sequence[int]) -> list[Stump]:
        """Of those columns that have a split, the best first. `max_depth` must be 1."""
        found = run_in_threads(self._stump, columns, self.n_threads)
        return sorted(filter(None, found), key=lambda stump: -stump.gain)

    def _stump(self, column: int) -> Stump | None:
        table = self.data.to_search([column])
        tree, builder = self._grow(table, 1)
        if tree.n_nodes == 1:
            return None
        gain = max(tree.losses[0] - tree.losses[1:].sum(), 0) * self.share
        if gain and builder.space.training.category_codes:
            # The same split, made on a column of its two sides, shows the gain with nothing off.
            sides = ArrayTable(leaves_of(tree, table)[:, np.newaxis], None, {})
            in_full = _gain_at_root(self._grow(sides, 1)[1], tree)
            gain *= min(_gain_at_root(builder, tree) / in_full, 1) if in_full > 0 else 0
        return Stump(_on_columns(tree, [column]), gain)

    def _grow(self, table: Table, n_threads: int) -> tuple[Tree, TreeBuilder]:
        outcomes, seed = self.data.outcomes, self.data.estimator.random_state
        training = Training(table, outcomes.target, outcomes.y, self.settings, n_threads)
        builder = TreeBuilder(training)
        # As in a fit, the orders of many categories are learned from all rows.
        order_categories(builder.space, 1, lambda _: self.data.searched_weights)
        key = random_bits(int(seed) if is_int(seed, 0) else 0, ROOT, 0)
        chunks = builder.grow_below(key, 0, self.weights, self.weighing, n_threads)
        return join(chunks, builder.space, n_threads), builder


def _gain_at_root(builder: TreeBuilder, tree: Tree) -> float:
    """Search the root of a grown tree again, for the gain by which its split was chosen."""
    root = Pending(stop=tree.rows.item(0), lower=-inf, upper=inf)
    builder.state.search_share(root, slice(None), NO_NUMBERS)
    return float(builder.state.grower.splitter.best_split.top)


def _on_columns(tree: Tree, columns: Sequence[int]) -> Tree:
    """A tree that was grown on some columns, with their positions in the whole table."""
    return replace(tree, column=np.array([*columns, LEAF], np.int32)[tree.column])
