"""What every criterion shares: a node's weights in fixed point, and the methods a search calls."""

from typing import Any, ClassVar

import numpy as np

from hornbeam._data.schema import Target
from hornbeam._jit import Array, Float64s, Int32s, Record, inline, kernel, record
from hornbeam._jit.simd import (
    LANES,
    LOOKAHEAD,
    Lanes,
    broadcast,
    gather,
    gather_listed,
    greatest,
    lane_bits,
    lane_numbers,
    load,
    maximum,
    minimum,
    rounded,
    store,
    to_float,
    to_int,
    total,
    where,
)
from hornbeam._numerics.units import scale_to

EXACT_SUM = 2.0**52
"""Whole numbers that total no more than this add up without rounding, with room to spare."""

SPARE_ROWS = 2 * LOOKAHEAD + LANES
"""`rows` ends in this many spare items, so that reading ahead needs no test."""

NUMBER_BITS = 32
NUMBER_MASK = (1 << NUMBER_BITS) - 1
"""A word has a row number in these bits."""

WEIGHT_TAG_BITS = 4
_MOST_TAGGED_WEIGHT = (1 << WEIGHT_TAG_BITS) - 1

# The steps of describing a node. Each needs the totals of those before it, over all of its rows.
EXTREMES, WEIGHT, MEAN, IMPURITY = STEPS = range(4)


@record
class Criterion(Record):
    """Describes one node at a time, and scores the ways to divide it.

    A search moves rows to the left side one by one, and asks for the gain so far. Arrays by row
    number are filled up to a whole set of lanes, with the first row again at a weight of zero.
    """

    has_labels: ClassVar[bool] = False

    rows: Int32s
    """The row at each position, under a tag: its weight, and above that its class plus one.

    Tags move with the rows, which saves looking both up at every node. What does not fit is zero.
    """
    row_weight: Float64s
    """Each row's weight, or empty when all are equal."""
    weight: Float64s
    """The fixed-point weight of each row number."""
    values: Float64s
    labels: Int32s
    """The node's means, or the shares and labels of the classes that it has."""
    n_outputs: int
    run: int
    """The length of each output's part of an array by row number."""
    row_bits: int = 31
    """Those of an item of `rows` that are below its tag."""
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

    @classmethod
    def new(cls, target: Target, y: Array, fields: dict[str, Any]) -> "Criterion":
        """Make one from `criterion_fields`. A subclass adds the arrays that it works in."""
        return cls(**fields)

    @inline
    def inside(self, first: int) -> Lanes:
        """Which of the eight row numbers from `first` the node has."""
        return lane_numbers() < self.size - first

    @inline
    def untagged(self, rows: Lanes) -> Lanes:
        return rows & (1 << self.row_bits) - 1

    @inline
    def row(self, number: int) -> int:
        return int(self.untagged(self.rows[self.start + number]))

    @inline
    def tagged_from(self, first: int) -> Lanes:
        rows = self.rows
        return where(self.inside(first), load(rows, self.start + first), rows[self.start])

    @inline
    def rows_from(self, first: int) -> Lanes:
        return self.untagged(self.tagged_from(first))

    @inline
    def cells_from(self, first: int, table: Array, column: int, n_columns: int) -> Lanes:
        """One column of a row-major table, for eight row numbers."""
        mask = (1 << self.row_bits) - 1
        cells = gather_listed(table, column, self.rows, self.start + first, mask, n_columns)
        if first + LANES > self.size:
            cells = where(self.inside(first), cells, table[self.row(0) * n_columns + column])
        return cells

    @kernel
    def tag_rows(self, count: int) -> None:
        """Tag the rows of a new tree."""
        self.start, self.size, room = 0, count, 1 << 31 - self.row_bits
        for first in range(0, count, LANES):
            rows = self.rows_from(first)
            tags = minimum(self.class_tags(rows), room >> WEIGHT_TAG_BITS) << WEIGHT_TAG_BITS
            if len(self.row_weight) and self.weights_are_whole:
                weights = gather(self.row_weight, 0, rows)
                tags |= to_int(where(weights <= _MOST_TAGGED_WEIGHT, weights, 0.0))
            store(self.rows, first, rows | where(tags < room, tags, 0) << self.row_bits)

    @inline
    def class_tags(self, rows: Lanes) -> Lanes:
        return broadcast(0)

    @inline
    def weights_from(self, first: int) -> Lanes:
        if not len(self.row_weight):
            return broadcast(1.0)
        tags = self.tagged_from(first) >> self.row_bits & _MOST_TAGGED_WEIGHT
        if lane_bits(tags == 0):
            return gather(self.row_weight, 0, self.rows_from(first))
        return to_float(tags)

    @inline
    def pooled_sum(self, step: int, own: float) -> float:
        """A sum over the whole node, from that over the rows at hand (see `PooledTotals`)."""
        return own

    @inline
    def pooled_max(self, step: int, own: float) -> float:
        return own

    @inline
    def weigh(self, start: int, stop: int) -> None:
        self.start, self.size, self.weight_scale = start, stop - start, 1.0
        weight = self.weight
        sums, heaviest = broadcast(0.0), broadcast(0.0)
        for first in range(0, stop - start, LANES):
            weights = where(self.inside(first), self.weights_from(first), 0.0)
            store(weight, first, weights)
            sums, heaviest = sums + weights, maximum(weights, heaviest)
        if not self.weights_are_whole:
            size = self.pooled_sum(EXTREMES, float(self.size))
            most = self.pooled_max(EXTREMES, greatest(heaviest)) * size
            self.weight_scale = scale = scale_to(EXACT_SUM, most)
            sums = broadcast(0.0)
            for first in range(0, stop - start, LANES):
                weights = load(weight, first)
                weights = where(weights > 0, maximum(rounded(weights * scale), 1.0), 0.0)
                store(weight, first, weights)
                sums += weights
        self.total_weight = self.pooled_sum(WEIGHT, total(sums))

    def describe(self, start: int, stop: int) -> None:
        """Turn to the node that owns these positions, and work out its values and impurity."""
        raise NotImplementedError

    @inline
    def describe_row(self, start: int) -> None:
        """`describe`, for a node of one row. Half of a full regression tree's nodes are such."""
        self.describe(start, start + 1)

    @inline
    def prepare_search(self) -> None:
        """Do the work that a leaf does not need."""

    def clear_left(self) -> None:
        raise NotImplementedError

    def move_left(self, number: int) -> None:
        raise NotImplementedError

    @inline
    def move_each(self, sides: Array) -> None:
        for number in range(self.size):
            if sides[number] == 0:
                self.move_left(number)

    move_side = move_each
    """Move the row numbers whose side is 0, where none has moved yet."""

    def gain(self, left_weight: float) -> float:
        """The gain of parting the moved rows from the others; -inf if that is not allowed."""
        raise NotImplementedError

    @inline
    def bound_by_weight(self, words: Array, first: int, stop: int) -> float:
        weight = 0.0
        for at in range(first, stop):
            weight += self.weight[words[at] & NUMBER_MASK]
        return weight * self.steepness

    bound_on_side = bound_by_weight
    """A gain that no split can exceed, if one of its sides has only rows of this run of words."""

    @inline
    def evenness(self, left_weight: Lanes) -> Lanes:
        """Greatest for a cut in the middle, and in the scale of the gains."""
        return (
            minimum(left_weight, self.total_weight - left_weight)
            / self.total_weight
            * self.gain_scale
        )

    @inline
    def tie_gain(self, left_weight: Lanes) -> Lanes:
        """What stands in for `gain` at a node where every gain is zero."""
        return self.evenness(left_weight)

    @inline
    def chance_gain(self) -> float:
        """About what a blind split gains on average, along the targets' noisiest axis."""
        return self.gain_scale / self.size

    def side_values(self, left_weight: float) -> tuple[float, float]:
        """What the two sides would predict, for a monotonic constraint."""
        raise NotImplementedError

    @inline
    def count_rows(self, start: int, stop: int) -> None:
        """Count the rows of each class at these positions. Take every count that is not zero."""

    @inline
    def take_count(self, label: int) -> int:
        return 0

    @inline
    def constrained_value(self) -> float:
        """What the node predicts, in the terms of `side_values`."""
        return self.values[0]

    @inline
    def set_constrained_value(self, value: float) -> None:
        self.values[0] = value


def criterion_fields(target: Target, rows: Array, most_rows: int) -> dict[str, Any]:
    """Those of `Criterion`, for nodes of up to `most_rows` rows of equal weight."""
    run = most_rows + 2 * LANES
    return {
        "rows": rows,
        "row_weight": np.empty(0),
        "weight": np.empty(run),
        "values": np.empty(target.width),
        "labels": np.empty(target.width, np.int32),
        "n_outputs": target.n_outputs,
        "run": run,
    }
