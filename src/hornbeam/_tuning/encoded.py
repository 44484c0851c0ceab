"""A table that is read and encoded once, and the trees of all its folds."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hornbeam._cart.training import Training
from hornbeam._data.table import ArrayTable, Table
from hornbeam._data.weights import row_weights
from hornbeam._estimator.costs import costs_of, grow_one
from hornbeam._estimator.problem import read_problem
from hornbeam._estimator.settings import seed_of_tree, settings_of, threads_for
from hornbeam._model.model import Model
from hornbeam._model.tree import Positions
from hornbeam._predict.dispatch import predictor_of

_USUAL_TREES = 6  # Five folds, and all rows.


class EncodedProblem:
    """Grows each fold's tree on the whole table, with no weight on the rows that are held out."""

    def __init__(self, tree: Any, X: Any, y: Any, sample_weight: Any) -> None:
        self.tree, self.X, self.given_y = tree, X, y
        table, self.target, self.y, self.weights = read_problem(tree, X, y, sample_weight, None)
        settings = settings_of(tree, tree.splitter, table, self.target)
        self.costs = costs_of(tree, self.target)
        self.n_threads = threads_for(tree.n_jobs, table)
        self.seed = seed_of_tree(tree.random_state, settings, table)
        self.training = Training(table, self.target, self.y, settings, self.n_threads, _USUAL_TREES)

    def weighty_rows(self) -> tuple[NDArray[np.intp], NDArray[Any] | None]:
        """The rows that have any weight, and their classes if there are classes."""
        rows = np.arange(len(self.y)) if self.weights is None else self.weights.nonzero()[0]
        return rows, None if self.target.classes is None else self.y[rows, 0]

    def with_class_weight(self, weights: Any) -> Any:
        class_weight = getattr(self.tree, "class_weight", None)
        return row_weights(weights, class_weight, self.target, self.y)

    def with_leaf_size(self, leaf_rows: int) -> Self:
        """The same encoded table, for trees with another `min_samples_leaf`."""
        data = copy(self)
        data.tree, data.training = copy(self.tree), copy(self.training)
        data.tree.min_samples_leaf = leaf_rows
        data.training.settings = replace(self.training.settings, min_leaf_rows=leaf_rows)
        return data

    def grow(self, rows: Positions | None = None, n_threads: int = 0) -> Model:
        """By default, the tree of all rows, on all threads."""
        training, weights = copy(self.training), self.weights
        if rows is not None:
            rows = np.arange(len(self.y))[rows]  # A splitter may give a mask.
            counts = np.bincount(rows, minlength=len(self.y)).astype(np.float64)
            weights = counts if weights is None else counts * weights
            splitter, table = self.tree.splitter, training.table
            training.settings = settings_of(self.tree, splitter, table, self.target, len(rows))
        weights = self.with_class_weight(weights)
        tree = grow_one(training, self.seed, weights, self.costs, n_threads or self.n_threads)
        return Model(training.schema, self.target, (tree,), training.settings.criterion)

    def leaves(self, model: Model) -> NDArray[np.intp]:
        """Where every row stops in a fold's tree."""
        return predictor_of(model).leaves(self._one_block)[:, 0]

    @cached_property
    def _one_block(self) -> Table:
        """The predictor would join a frame's columns again for each fold."""
        table = self.training.table
        if table.sparse is not None:
            return table
        return ArrayTable(table.block(0, table.n_columns), table.names, table.types)
