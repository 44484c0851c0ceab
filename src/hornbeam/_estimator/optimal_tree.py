"""Fitting an optimal tree."""

import warnings
from math import inf
from time import monotonic
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from hornbeam._cart.training import check_target_size
from hornbeam._cart.weighing import weighing_of
from hornbeam._data.reading import made_dense
from hornbeam._data.schema import Target
from hornbeam._data.table import ArrayTable, Table
from hornbeam._estimator.assembly import tree_from_splits
from hornbeam._estimator.base import SearchedTree
from hornbeam._estimator.copies import find_copies
from hornbeam._estimator.costs import costs_of, searched_weights
from hornbeam._estimator.folds import Fold, shuffled_folds
from hornbeam._estimator.leaf_size import large_leaf
from hornbeam._estimator.parameters import OPTIMAL_TREE_RULES, is_word
from hornbeam._estimator.problem import read_problem, warn_of_column_vector
from hornbeam._estimator.settings import rows_for, seed_of, threads_for
from hornbeam._model.decisions import predictions_of
from hornbeam._model.model import Model
from hornbeam._model.recount import Outcomes
from hornbeam._model.tree import Tree
from hornbeam._optimal.axes import CodedTable
from hornbeam._optimal.fitting import OptimalLearner
from hornbeam._optimal.settings import MOST_LEAVES, SearchSettings
from hornbeam._optimal.sizing import SIZES
from hornbeam._optimal.targets import class_targets, number_targets

_FOLDS = 5
_MOST_SORTED_ROWS = 2_000
_SINGLE_LEAF = (
    "The tree is a single leaf, which predicts the same for every row: no larger tree did clearly "
    "better on held-out rows. For a larger tree all the same, set max_leaf_nodes."
)


class OptimalTree(SearchedTree):
    """Fitting, for both kinds of optimal tree."""

    _rules = OPTIMAL_TREE_RULES

    max_leaf_nodes: int | str | None
    max_depth: int | None
    min_samples_leaf: float
    search: str
    time_limit: float | None
    random_state: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for the tree. If anything goes wrong, the estimator stays as it was.

        X is an array, a list of rows, a pandas, Polars or Arrow table, or a SciPy sparse matrix.
        y has one value for each row. A row whose `sample_weight` is zero is left out.
        """
        start, class_weight = monotonic(), getattr(self, "class_weight", None)
        whole, target, y, weights = read_problem(self, X, y, sample_weight, class_weight)
        costs, settings, table = costs_of(self, target), self._settings(whole, start), _dense(whole)
        if weights is not None and not weights.all():
            kept = np.flatnonzero(weights)
            table = ArrayTable(table.matrix()[kept], table.names, table.types)
            y, weights = y[kept], weights[kept]
        weighing_of(weights, len(y), are_counts=False)  # It refuses weights that are too large.
        own, values = np.ones(len(y)) if weights is None else weights, y.reshape(-1)
        if target.classes is None:
            check_target_size(float(np.abs(y).max()))
            criterion, targets = "squared_error", number_targets(values, own)
        else:
            criterion, targets = "gini", class_targets(values, own, target.width, costs)

        coded = CodedTable(table, settings.n_threads)
        learner = OptimalLearner(
            coded, target, y, targets, searched_weights(weights, costs, values)
        )
        if is_word(self.max_leaf_nodes, "auto") and settings.max_leaves > 1 and len(y) > 1:
            is_classes = target.classes is not None
            folds = _folds(coded, values, is_classes, settings.seed)
            settings = learner.tuned(settings, folds, large_leaf(y, is_classes))
            if settings.max_leaves == 1 and np.ptp(values):
                warnings.warn(_SINGLE_LEAF, stacklevel=2)
        splits, lower_bound, is_proven = learner.find(settings)

        outcomes = Outcomes(target, y, weights, criterion, costs)
        tree = tree_from_splits(splits, table, outcomes, settings.n_threads)
        schema = whole.schema(coded.blanks if table is whole else None)
        self._adopt(Model(schema, target, (tree,), criterion))
        self.max_leaf_nodes_, self.min_samples_leaf_ = settings.max_leaves, settings.least_rows
        self.training_loss_ = _mean_loss(tree, target, costs)
        self.is_optimal_ = is_proven or self.training_loss_ == 0
        self.__dict__.pop("lower_bound_", None)
        if lower_bound is not None:
            loss = self.training_loss_
            self.lower_bound_ = loss if is_proven else min(lower_bound, loss)
        return self

    def _settings(self, table: Table, start: float) -> SearchSettings:
        asked: Any = SIZES[-1] if is_word(self.max_leaf_nodes, "auto") else self.max_leaf_nodes
        if asked is None and self.max_depth is None:
            raise ValueError(
                f"{type(self).__name__} needs a limit: set max_leaf_nodes or max_depth. "
                "For a tree of any size, use a DecisionTreeClassifier or DecisionTreeRegressor."
            )
        least_rows = rows_for(self.min_samples_leaf, table.n_rows)
        max_depth = min(int(self.max_depth or MOST_LEAVES), MOST_LEAVES)
        max_leaves = max(int(min(asked or inf, 2**max_depth, table.n_rows // least_rows)), 1)
        if max_leaves > MOST_LEAVES:
            raise ValueError(
                f"{type(self).__name__} searches trees of at most {MOST_LEAVES:,} leaves. "
                "Lower max_leaf_nodes or max_depth."
            )
        return SearchSettings(
            search=self.search,
            max_leaves=max_leaves,
            max_depth=max_depth,
            least_rows=least_rows,
            deadline=inf if self.time_limit is None else start + float(self.time_limit),
            seed=0 if self.random_state is None else seed_of(self.random_state),
            n_threads=threads_for(self.n_jobs, table),
        )

    def _without_search(self) -> Any:
        plain = self._plain_tree()
        if self.max_leaf_nodes == "auto":
            plain.max_leaf_nodes = max(self.max_leaf_nodes_, 2)
            plain.min_samples_leaf = self.min_samples_leaf_
        plain.max_features_ = self.n_features_in_
        return plain

    def _check_target(self, y: Any, target: Target) -> None:
        if target.n_outputs > 1:
            raise ValueError(
                f"y has {target.n_outputs} columns, but {type(self).__name__} predicts one. "
                "Fit a tree for each, or use a DecisionTreeClassifier or DecisionTreeRegressor."
            )
        if target.width > MOST_LEAVES:
            raise ValueError(
                f"y has {target.width:,} classes, but {type(self).__name__} has at most "
                f"{MOST_LEAVES:,} leaves to predict them. Use a DecisionTreeClassifier."
            )
        warn_of_column_vector(y, target)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags


def _dense(table: Table) -> Table:
    if table.sparse is None:
        return table
    cells = made_dense(table.sparse, "The table of an optimal tree")
    return ArrayTable(cells, table.names, table.types)


def _folds(coded: CodedTable, y: NDArray[Any], is_classes: bool, seed: int) -> list[Fold]:
    """Copies of a row share a fold. A small table has the same folds in any order of its rows."""
    rows, copies = np.arange(len(y)), find_copies(coded.table, y)
    if len(y) <= _MOST_SORTED_ROWS:
        rows = np.lexsort((y, *coded.cells.T))
        copies = None if copies is None else rows.argsort()[copies[rows]]
    return shuffled_folds(rows, y[rows] if is_classes else None, min(_FOLDS, len(y)), seed, copies)


def _mean_loss(tree: Tree, target: Target, costs: NDArray[np.float64] | None) -> float:
    leaves = np.flatnonzero(tree.is_leaf)
    shares = tree.weight[leaves] / tree.weight[0]
    if target.classes is None:
        return float(shares @ tree.impurity[leaves]) * tree.target_unit * tree.target_unit
    answers = predictions_of(tree, target, leaves).reshape(-1)
    paid = answers[:, None] != np.arange(target.width) if costs is None else costs.T[answers]
    return float(shares @ (tree.values(leaves) * paid).sum(axis=1))
