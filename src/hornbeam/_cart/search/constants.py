"""Remembers where columns are constant. They stay so in every node below, which can skip them."""

import numpy as np

from hornbeam._cart.criteria.base import Criterion
from hornbeam._jit import Int32s, Record, inline, record


@record
class ConstantColumns(Record):
    """For each column, the positions of the last node in which it was found to be constant."""

    criterion: Criterion
    starts: Int32s
    stops: Int32s

    @inline
    def start_tree(self) -> None:
        for column in range(len(self.stops)):
            self.stops[column] = 0

    @inline
    def add(self, column: int) -> None:
        """At the criterion's node."""
        criterion = self.criterion
        self.starts[column], self.stops[column] = criterion.start, criterion.start + criterion.size

    @inline
    def has(self, column: int) -> bool:
        start, stop = self.criterion.start, self.criterion.start + self.criterion.size
        return (self.starts[column] <= start) & (stop <= self.stops[column])


def new_constant_columns(criterion: Criterion, n_columns: int) -> ConstantColumns:
    starts, stops = np.zeros((2, n_columns), np.int32)
    return ConstantColumns(criterion=criterion, starts=starts, stops=stops)
