"""The numeric targets of one node, as the regression criteria read them."""

from math import inf

from hornbeam._engine.jit import Array, Record, inline, record
from hornbeam._engine.jit.lanes import maximum, minimum


@record
class Numbers(Record):
    targets: Array
    """Each row's target for each output."""
    amount: Array
    """For each output, the amount at each position. It starts out as the target."""
    lowest: Array
    highest: Array

    @inline
    def fetch(self, rows: Array, start: int, stop: int, n_outputs: int, n_positions: int) -> float:
        """Bring the targets to their positions, and return the widest range of any output."""
        targets, amount, widest = self.targets, self.amount, 0.0
        for output in range(n_outputs):
            run, lowest, highest = output * n_positions, inf, -inf
            for at in range(start, stop):
                amount[run + at] = target = targets[rows[at] * n_outputs + output]
                lowest, highest = minimum(target, lowest), maximum(target, highest)
            self.lowest[output], self.highest[output] = lowest, highest
            widest = maximum(highest - lowest, widest)
        return widest
