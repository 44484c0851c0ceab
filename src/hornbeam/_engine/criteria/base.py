"""What every criterion shares: a node's weights in fixed point, and the methods a search calls."""

from typing import ClassVar

from hornbeam._engine.jit import Array, Record, inline, record
from hornbeam._engine.jit.lanes import bits_of, float_from_bits, maximum, minimum, rounded

EXACT_SUM = 2.0**52
"""Whole numbers that total no more than this add up without rounding, with room to spare."""


@inline
def scale_to(limit: float, size: float) -> float:
    """The power of two that brings `size` to between a quarter of `limit` and `limit`."""
    exponent = (bits_of(limit) >> 52) - (bits_of(size) >> 52) - 1
    return float_from_bits(minimum(exponent, 1000) + 1023 << 52)


@inline
def in_two_parts(value: float, fine_scale: float) -> tuple[float, float]:
    """A value's whole part and its scaled remainder. Summed apart, they keep twice the digits."""
    whole = rounded(value)
    return whole, rounded((value - whole) * fine_scale)


@record
class Criterion(Record):
    """Describes one node at a time, and scores the ways to divide it.

    A search moves rows to the left side one by one, and asks for the gain so far.
    """

    has_labels: ClassVar[bool] = False

    row_weight: Array
    """Each row's weight, or empty when all are equal."""
    weight: Array
    """The fixed-point weight at each position. All ones when `row_weight` is empty."""
    values: Array
    labels: Array
    """The node's means, or the shares and labels of the classes that it has."""
    n_outputs: int
    n_positions: int
    weights_are_whole: bool = False
    n_values: int = 0
    start: int = 0
    size: int = 0
    total_weight: float = 0.0
    weight_scale: float = 0.0
    """Fixed-point weight per unit of `row_weight`."""
    impurity: float = 0.0
    is_pure: bool = False
    gain_scale: float = 0.0
    """The size of the numbers that a gain is computed from, which sets its rounding error."""
    steepness: float = 0.0
    """The most that a gain can rise for each unit of weight that moves left."""

    @inline
    def weigh(self, rows: Array, start: int, stop: int) -> None:
        self.start, self.size = start, stop - start
        total, scale = float(stop - start), 1.0
        row_weight, weight = self.row_weight, self.weight
        if len(row_weight):
            total = heaviest = 0.0
            for at in range(start, stop):
                weight[at] = value = row_weight[rows[at]]
                total += value
                heaviest = maximum(value, heaviest)
            if not self.weights_are_whole:
                total, scale = 0.0, scale_to(EXACT_SUM, heaviest * (stop - start))
                for at in range(start, stop):
                    weight[at] = value = maximum(rounded(weight[at] * scale), 1.0)
                    total += value
        self.total_weight, self.weight_scale = total, scale

    def describe(self, rows: Array, start: int, stop: int) -> None:
        """Turn to the node that owns these positions, and work out its values and impurity."""
        raise NotImplementedError

    @inline
    def prepare_search(self) -> None:
        """Do the work that a leaf does not need."""

    def clear_left(self) -> None:
        raise NotImplementedError

    def move_left(self, position: int) -> None:
        raise NotImplementedError

    def gain(self, left_weight: float) -> float:
        """The gain of parting the moved rows from the others; -inf if that is not allowed."""
        raise NotImplementedError

    def side_values(self, left_weight: float) -> tuple[float, float]:
        """What the two sides would predict, for a monotonic constraint."""
        raise NotImplementedError

    @inline
    def constrained_value(self) -> float:
        """What the node predicts, in the terms of `side_values`."""
        return self.values[0]

    @inline
    def set_constrained_value(self, value: float) -> None:
        self.values[0] = value
