"""The rows, weights and limits of the one tree that some threads are growing."""

from functools import cached_property
from math import frexp

import numpy as np
from numpy.typing import NDArray

from hornbeam._cart.grow.frontier import new_roots
from hornbeam._cart.grow.grower import StoppingRules
from hornbeam._cart.orders.table import Orders, new_orders
from hornbeam._cart.search.tables import NO_VALUES, new_values
from hornbeam._cart.training import Training
from hornbeam._cart.weighing import Weighing


class Workspace:
    """What the threads of one tree share. Nodes own separate ranges of rows, so it has no lock."""

    def __init__(self, training: Training) -> None:
        self.training = training
        settings = training.settings
        self.roots = new_roots(training.table.n_rows)
        array = training.table.plain_array
        self.values = NO_VALUES if array is None else new_values(array)
        self.target_unit = training.target_unit
        self.idle_threads = np.zeros(1, np.int64)
        max_splits = -1 if settings.max_leaves is None else settings.max_leaves - 1
        self.limits = StoppingRules(
            max_depth=settings.max_depth,
            min_split_rows=max(settings.min_split_rows, 2 * settings.min_leaf_rows),
            min_decrease=settings.min_decrease,
            min_impurity=settings.min_impurity,
            max_splits=max_splits,
            splits_left=max_splits,
        )

    @cached_property
    def orders(self) -> Orders:
        training, target = self.training, self.training.target
        n_dimensions = target.width - (0 if target.classes is None else target.n_outputs)
        return new_orders(
            training.table.n_columns,
            training.n_categories,
            n_dimensions,
            training.settings.caution.least_trust,
        )

    def start_tree(self, weights: NDArray[np.float64] | None, weighing: Weighing) -> None:
        self.weight_unit, self.weights_are_whole = weighing.unit, weighing.are_whole
        self.limits.weight_unit = frexp(weighing.unit)[0]
        self.row_weight = weighing.in_units(weights)
        self.min_leaf_weight = self.training.settings.min_leaf_share * weighing.total
