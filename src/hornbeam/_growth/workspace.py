"""The rows, weights and limits of the one tree that some threads are growing."""

import numpy as np
from numpy.typing import NDArray

from hornbeam._engine.criteria.base import EXACT_SUM
from hornbeam._engine.grow.grower import Limits
from hornbeam._engine.jit.lanes import LANES
from hornbeam._engine.search.codes import LOOKAHEAD
from hornbeam._growth.training import Training

NO_WEIGHTS = np.empty(0)


class Workspace:
    """Nodes own separate ranges of positions, so threads share `rows` without locks."""

    def __init__(self, training: Training) -> None:
        self.training = training
        self.rows = np.zeros(training.table.n_rows + LOOKAHEAD + LANES, np.int32)
        self.idle_threads = np.zeros(1, np.int64)
        settings = training.settings
        self.limits = Limits(
            max_depth=settings.max_depth,
            min_split_rows=max(settings.min_split_rows, 2 * settings.min_leaf_rows),
            min_decrease=settings.min_decrease,
            min_impurity=settings.min_impurity,
        )

    def start_tree(self, weights: NDArray[np.float64] | None, are_counts: bool = False) -> None:
        """Take in the rows whose weight is above zero."""
        settings, limits = self.training.settings, self.limits
        limits.splits_left = -1 if settings.max_leaves is None else settings.max_leaves - 1
        limits.weight_unit, self.row_weight, self.weights_are_whole = 1.0, NO_WEIGHTS, True
        rows = (
            np.arange(self.training.table.n_rows)
            if weights is None
            else np.flatnonzero(weights > 0)
        )
        self.n_rows = len(rows)
        self.rows[: self.n_rows] = rows
        if weights is not None:
            self._scale(weights, are_counts)
        total = self.row_weight.sum() if len(self.row_weight) else self.n_rows
        self.min_leaf_weight = settings.min_leaf_share * total

    def _scale(self, weights: NDArray[np.float64], are_counts: bool) -> None:
        self.row_weight = weights
        if are_counts:
            return
        heaviest = weights.max()
        if np.count_nonzero(weights == heaviest) == self.n_rows:
            self.limits.weight_unit, self.row_weight = heaviest, NO_WEIGHTS
        elif heaviest * self.n_rows > EXACT_SUM or np.any(weights != np.rint(weights)):
            # A power of two costs no digits, and keeps every later product in range.
            self.limits.weight_unit = 2.0 ** (int(np.frexp(heaviest)[1]) - 1)
            self.row_weight, self.weights_are_whole = weights / self.limits.weight_unit, False
