"""The rows, weights and limits of the one tree that some threads are growing."""

import numpy as np
from numpy.typing import NDArray

from hornbeam._engine.grow.grower import Limits
from hornbeam._engine.jit.lanes import LANES
from hornbeam._engine.search.codes import LOOKAHEAD
from hornbeam._growth.training import Training
from hornbeam._growth.weighing import Weighing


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

    def start_tree(self, weights: NDArray[np.float64] | None, weighing: Weighing) -> None:
        """Take in the rows whose weight is above zero."""
        settings, limits = self.training.settings, self.limits
        limits.splits_left = -1 if settings.max_leaves is None else settings.max_leaves - 1
        limits.weight_unit, self.weights_are_whole = weighing.unit, weighing.are_whole
        rows = (
            np.arange(self.training.table.n_rows)
            if weights is None
            else np.flatnonzero(weights > 0)
        )
        self.n_rows = len(rows)
        self.rows[: self.n_rows] = rows
        self.row_weight = weighing.in_units(weights)
        self.min_leaf_weight = settings.min_leaf_share * weighing.total
