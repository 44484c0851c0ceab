"""Scores cuts one row at a time."""

import numpy as np

from hornbeam._cart.criteria.base import NUMBER_BITS, NUMBER_MASK
from hornbeam._cart.search.best_split import BestSplit
from hornbeam._jit import Array, Int32s, Int64s, Record, inline, kernel, record
from hornbeam._jit.simd import LANES, bit_count, broadcast, lane_bits, load, total, where
from hornbeam._numerics.sorting import DIGIT_COUNTS


@record
class Scanner(Record):
    """Scores every cut of a run of sorted words, one row at a time. It serves any criterion."""

    best_split: BestSplit
    words: Int64s
    spare: Int64s
    counts: Int32s
    """These three are for `sort_words`. `Partition` and `Refiner` borrow the first two."""
    column: int = 0
    blanks_left: bool = False
    left_weight: float = 0.0
    left_rows: int = 0

    @inline
    def begin(self, column: int, blanks_left: bool) -> None:
        self.best_split.criterion.clear_left()
        self.column, self.blanks_left = column, blanks_left
        self.left_weight, self.left_rows = 0.0, 0

    @inline
    def move(self, number: int) -> None:
        criterion = self.best_split.criterion
        criterion.move_left(number)
        self.left_weight += criterion.weight[number]
        self.left_rows += 1

    @inline
    def move_side(self, sides: Array) -> None:
        """Move the row numbers whose side is 0, where none has moved yet."""
        criterion, weights, count = self.best_split.criterion, broadcast(0.0), 0
        for first in range(0, criterion.size, LANES):
            is_left = (load(sides, first) == 0) & criterion.inside(first)
            weights += where(is_left, load(criterion.weight, first), 0.0)
            count += bit_count(lane_bits(is_left))
        self.left_weight, self.left_rows = total(weights), count
        criterion.move_side(sides)

    @kernel
    def try_cut(self, cut: float, sign: int) -> None:
        """Offer the moved rows as the left side, or with a sign of -1 as the right side."""
        best_split = self.best_split
        if best_split.allows(self.left_weight, self.left_rows):
            direction = best_split.direction(self.column) * sign
            best_split.try_moved(self.left_weight, direction, self.column, cut, self.blanks_left)

    @kernel
    def scan(self, first: int, stop: int) -> None:
        """Move a run left, and offer each cut between two of its keys."""
        best_split, criterion, words = self.best_split, self.best_split.criterion, self.words
        weights = criterion.weight
        column, direction = self.column, best_split.direction(self.column)
        left_weight, rows_before = self.left_weight, self.left_rows - first
        hopeless_below = 0.0
        for at in range(first, stop):
            number = words[at] & NUMBER_MASK
            criterion.move_left(number)
            left_weight += weights[number]
            if left_weight < hopeless_below or at + 1 == stop:
                continue
            key = words[at] >> NUMBER_BITS
            is_cut = key != words[at + 1] >> NUMBER_BITS
            if is_cut & best_split.allows(left_weight, rows_before + at + 1):
                gain = best_split.try_moved(
                    left_weight, direction, column, key + 0.0, self.blanks_left
                )
                hopeless_below = left_weight + best_split.hopeless_weight(gain)
        self.left_weight, self.left_rows = left_weight, rows_before + stop


def new_scanner(best_split: BestSplit, n_entries: int = 0) -> Scanner:
    """With a word for each row of a node, or for each stored entry of a sparse table."""
    words, spare = np.empty((2, max(best_split.criterion.run, n_entries + 1)), np.int64)
    counts = np.empty(DIGIT_COUNTS, np.int32)
    return Scanner(best_split=best_split, words=words, spare=spare, counts=counts)
