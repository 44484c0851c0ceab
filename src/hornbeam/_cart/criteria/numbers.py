"""The numeric targets of one node, as the regression criteria read them."""

from math import inf

import numpy as np

from hornbeam._cart.criteria.base import EXTREMES, Criterion
from hornbeam._jit import Array, Float64s, Record, inline, record
from hornbeam._jit.simd import (
    LANES,
    broadcast,
    greatest,
    least,
    maximum,
    minimum,
    store,
)


@record
class Numbers(Record):
    """The targets of all rows, and the amounts and range of those at the node."""

    targets: Float64s
    """Each row's target for each output."""
    amount: Float64s
    """For each output, the amount of each row number. It starts out as the target."""
    lowest: Float64s
    highest: Float64s
    impurity_zoom: float = 1.0
    """Impurity is that of the targets times this: the inverse of `Tree.target_unit`."""

    @inline
    def fetch(self, criterion: Criterion) -> float:
        """Bring in the node's targets, and return the widest range of any output.

        A node whose targets are all equal is left fully described.
        """
        targets, amount, n_outputs, widest = self.targets, self.amount, criterion.n_outputs, 0.0
        for output in range(n_outputs):
            run, lows, highs = output * criterion.run, broadcast(inf), broadcast(-inf)
            for first in range(0, criterion.size, LANES):
                values = criterion.cells_from(first, targets, output, n_outputs)
                store(amount, run + first, values)
                lows, highs = minimum(values, lows), maximum(values, highs)
            # Never -0.0, or the order of the rows would decide a sign.
            lowest = 0.0 - criterion.pooled_max(EXTREMES, -least(lows))
            highest = criterion.pooled_max(EXTREMES, greatest(highs))
            self.lowest[output] = criterion.values[output] = lowest
            self.highest[output] = highest
            widest = maximum(highest - lowest, widest)
        criterion.n_values, criterion.is_pure, criterion.impurity = n_outputs, widest == 0, 0.0
        return widest


def new_numbers(y: Array, n_outputs: int, run: int) -> Numbers:
    lowest, highest = np.empty((2, n_outputs))
    return Numbers(targets=y, amount=np.empty(run * n_outputs), lowest=lowest, highest=highest)
