"""Absolute error: the criterion whose nodes predict a weighted median.

The node's rows are ranked by target. A pyramid holds the weight and amount at each rank, then the
sums of every 8, every 64, and so on. One pyramid is for the whole node and one for its left side;
the right side is their difference. Each side's median is found from where it last was, by strides
that grow and then shrink: usually a step or two, and never more than a few per level.
"""

from math import inf
from typing import Any

import numpy as np

from hornbeam._cart.criteria.base import EXACT_SUM, Criterion
from hornbeam._cart.criteria.numbers import Numbers, new_numbers
from hornbeam._data.schema import Target
from hornbeam._jit import Array, Float64s, Int32s, Int64s, Record, Records, inline, kernel, record
from hornbeam._jit.simd import add_pair, maximum, rounded
from hornbeam._numerics.sorting import DIGIT_COUNTS, sort_words
from hornbeam._numerics.tolerance import TOLERANCE
from hornbeam._numerics.units import scale_to

_FAN_BITS = 3
_MAX_LEVELS = 12
_NUMBER = (1 << 32) - 1
LEFT, RIGHT = 0, 1
_LAST_RESORT = 2.0**-24  # Below a real gain, and above the rounding of one.


@record
class Finger(Record):
    """A rank on one side, with that side's sums below it and its whole amount."""

    rank: int
    weight_below: float
    amount_below: float
    amount: float


@record
class AbsoluteError(Criterion):
    """Absolute error. Arrays by rank or row number have a `run` for each output."""

    numbers: Numbers
    target_order: Int32s
    """For each row and output, an integer in the order of the targets."""
    words: Int64s
    spare: Int64s
    counts: Int32s
    rank: Int32s
    ranked_target: Float64s
    whole: Float64s
    left: Float64s
    level_start: Int64s
    fingers: Records[Finger]
    """For each output, the left side's and the right side's."""
    moved: Int32s
    pyramid_size: int = 0
    n_levels: int = 0
    n_moved: int = 0
    zoom: float = 0.0
    scale: float = 0.0

    @classmethod
    def new(cls, target: Target, y: Array, fields: dict[str, Any]) -> "AbsoluteError":
        """`fields` must include `target_order`."""
        n_outputs, run = target.n_outputs, fields["run"]
        pyramids = n_outputs * 2 * (run + run // 7 + _MAX_LEVELS)
        return cls(
            **fields,
            numbers=new_numbers(y, n_outputs, run),
            words=np.empty(run, np.int64),
            spare=np.empty(run, np.int64),
            counts=np.empty(DIGIT_COUNTS, np.int32),
            rank=np.empty(run * n_outputs, np.int32),
            ranked_target=np.empty(run * n_outputs),
            whole=np.empty(pyramids),
            left=np.empty(pyramids),
            level_start=np.empty(_MAX_LEVELS, np.int64),
            fingers=Records(Finger, 2 * n_outputs),
            moved=np.empty(run, np.int32),
        )

    @kernel
    def describe(self, start: int, stop: int) -> None:
        self.weigh(start, stop)
        widest = self.numbers.fetch(self)
        if self.is_pure:
            return
        self.n_levels = self.pyramid_size = self.n_moved = 0
        while self.size >> _FAN_BITS * self.n_levels:
            self.level_start[self.n_levels] = self.pyramid_size
            self.pyramid_size += 2 * ((self.size >> _FAN_BITS * self.n_levels) + 1)
            self.n_levels += 1
        self.zoom, self.scale = scale_to(1.0, widest), scale_to(EXACT_SUM / 2, self.total_weight)
        self.gain_scale, self.steepness = 0.0, inf
        for output in range(self.n_outputs):
            self.build(output)
        self.clear_left()
        for output in range(self.n_outputs):
            self.gain_scale += self.loss(output, RIGHT, self.total_weight)
        self.impurity = self.gain_scale / (self.scale * self.total_weight * self.n_outputs)
        self.impurity /= self.zoom / self.numbers.impurity_zoom

    @kernel
    def build(self, output: int) -> None:
        """Rank one output's targets, find their median, and fill the node's pyramid."""
        words, amount, weight = self.words, self.numbers.amount, self.weight
        run, base = output * self.run, output * self.pyramid_size
        for number in range(self.size):
            order = int(self.target_order[self.row(number) * self.n_outputs + output])
            words[number] = order << 32 | number
        sort_words(words, 0, self.size, 32, self.spare, self.counts)
        below, lower, upper = 0.0, 0.0, 0.0
        for rank in range(self.size):
            number = words[rank] & _NUMBER
            self.rank[run + number] = rank
            self.ranked_target[run + rank] = target = amount[run + number]
            if below <= self.total_weight * (1 - TOLERANCE) / 2:
                lower = target
            if below <= self.total_weight * (1 + TOLERANCE) / 2:
                upper = target
            below += weight[number]
        self.values[output] = median = lower / 2 + upper / 2
        for at in range(base, base + self.pyramid_size):
            self.whole[at] = self.left[at] = 0.0
        for number in range(self.size):
            deviation = (amount[run + number] - median) * self.zoom
            amount[run + number] = rounded(deviation * self.scale * weight[number])
            self.add(self.whole, output, number)

    @inline
    def add(self, pyramid: Array, output: int, number: int) -> None:
        run = output * self.run
        rank, weight, amount = self.rank[run + number], self.weight[number], self.numbers.amount
        for level in range(self.n_levels):
            add_pair(pyramid, self.place(output, level, rank), weight, amount[run + number])

    @inline
    def place(self, output: int, level: int, rank: int) -> int:
        block = rank >> _FAN_BITS * level
        return output * self.pyramid_size + self.level_start[level] + 2 * block

    @kernel
    def clear_left(self) -> None:
        left, top = self.left, self.n_levels - 1
        for output in range(self.n_outputs):
            if self.n_moved * self.n_levels > self.size:
                for at in range(output * self.pyramid_size, (output + 1) * self.pyramid_size):
                    left[at] = 0.0
            else:
                for index in range(self.n_moved):
                    rank = self.rank[output * self.run + self.moved[index]]
                    for level in range(self.n_levels):
                        at = self.place(output, level, rank)
                        left[at] = left[at + 1] = 0.0
            for side in range(2):
                finger = self.fingers[2 * output + side]
                finger.rank = 0
                finger.weight_below = finger.amount_below = finger.amount = 0.0
            for rank in range(0, self.size, 1 << _FAN_BITS * top):
                at = self.place(output, top, rank)
                self.fingers[2 * output + RIGHT].amount += self.whole[at + 1]
        self.n_moved = 0

    @inline
    def move_left(self, number: int) -> None:
        weight = self.weight[number]
        self.moved[self.n_moved] = number
        self.n_moved += 1
        for output in range(self.n_outputs):
            self.add(self.left, output, number)
            run = output * self.run
            rank, amount = self.rank[run + number], self.numbers.amount[run + number]
            for side in range(2):
                finger, sign = self.fingers[2 * output + side], 1.0 - 2 * side
                finger.amount += sign * amount
                sign *= rank < finger.rank
                finger.weight_below += sign * weight
                finger.amount_below += sign * amount

    @inline
    def on_side(self, side: int, at: int) -> float:
        return self.whole[at] - self.left[at] if side == RIGHT else self.left[at]

    @kernel
    def seek(self, output: int, side: int, most_below: float) -> float:
        """The highest target on a side that has at most this much of the side's weight below it."""
        finger = self.fingers[2 * output + side]
        rank, weight, amount = finger.rank, finger.weight_below, finger.amount_below
        level, top, can_rise = 0, self.n_levels - 1, True
        while weight > most_below:
            level += level < top and rank & (1 << _FAN_BITS * (level + 1)) - 1 == 0
            rank -= 1 << _FAN_BITS * level
            at = self.place(output, level, rank)
            weight -= self.on_side(side, at)
            amount -= self.on_side(side, at + 1)
        while level >= 0:
            at = self.place(output, level, rank)
            if weight + self.on_side(side, at) > most_below:
                level, can_rise = level - 1, False
            else:
                weight += self.on_side(side, at)
                amount += self.on_side(side, at + 1)
                rank += 1 << _FAN_BITS * level
                level += can_rise and level < top and rank & (1 << _FAN_BITS * (level + 1)) - 1 == 0
        finger.rank, finger.weight_below, finger.amount_below = rank, weight, amount
        return self.ranked_target[output * self.run + rank]

    @inline
    def loss(self, output: int, side: int, weight: float) -> float:
        median = (self.seek(output, side, weight / 2) - self.values[output]) * self.zoom
        finger = self.fingers[2 * output + side]
        excess_weight = weight - 2 * finger.weight_below
        return maximum(
            finger.amount - 2 * finger.amount_below - median * self.scale * excess_weight, 0.0
        )

    @kernel
    def gain(self, left_weight: float) -> float:
        gain = self.gain_scale
        for output in range(self.n_outputs):
            gain -= self.loss(output, LEFT, left_weight)
            gain -= self.loss(output, RIGHT, self.total_weight - left_weight)
        return gain

    @kernel
    def tie_gain(self, left_weight: float) -> float:
        """The gain in squared error, which sees a rare value before it moves a median."""
        share, squares = left_weight / self.total_weight, 0.0
        for output in range(self.n_outputs):
            left, right = self.fingers[2 * output + LEFT], self.fingers[2 * output + RIGHT]
            excess = left.amount * (1 - share) - right.amount * share
            squares += excess * excess
        gain = squares / (self.gain_scale * share * (1 - share))
        return gain + _LAST_RESORT * self.evenness(left_weight)

    @inline
    def median(self, side: int, weight: float) -> float:
        lower = self.seek(0, side, weight * (1 - TOLERANCE) / 2)
        return lower / 2 + self.seek(0, side, weight * (1 + TOLERANCE) / 2) / 2

    @inline
    def side_values(self, left_weight: float) -> tuple[float, float]:
        return self.median(LEFT, left_weight), self.median(RIGHT, self.total_weight - left_weight)
