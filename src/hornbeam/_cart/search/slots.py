"""Assigns drawn columns to SIMD lanes, and picks the winners among lanes."""

from math import inf
from typing import Any

import numpy as np

from hornbeam._cart.criteria.sums import Summed
from hornbeam._cart.search.best_split import LAST_IN_ORDER, BestSplit
from hornbeam._cart.search.constants import ConstantColumns
from hornbeam._cart.search.dense import DenseSplitter
from hornbeam._jit import Array, Int32s, Record, inline, kernel, record
from hornbeam._jit.simd import (
    LANES,
    Lanes,
    bit_count,
    broadcast,
    gather,
    greatest,
    lane_bits,
    lane_numbers,
    least,
    load,
    lowest_bit,
    minimum,
    store,
    where,
)

NO_BLANKS, BLANKS_RIGHT, BLANKS_LEFT, UNORDERED, UNUSED = range(5)
_WORTH_NOTING = 16  # Rows. A smaller node has few nodes below it.

KEPT_ROWS = 1 << 18
"""A group's cells for this many rows are kept between two passes; later rows are read again."""


@record
class Slots(Record):
    """The columns that are drawn for a node, in groups of eight slots."""

    criterion: Summed
    constants: ConstantColumns
    column_top: Int32s
    """Each column's greatest code, or empty for a table of values."""
    column: Int32s
    kind: Int32s
    top: Int32s
    others: Int32s
    """Drawn columns without a slot: some unordered ones, and for entropy constrained ones."""
    skips_constants: bool
    """Not where that saves no lanes. Nor where all columns are taken, unless most are one-hot."""
    count: int = 0
    n_others: int = 0
    has_all: bool = False
    """Whether the slots hold every column, and so serve the next node too."""

    @inline
    def assign(self, splitter: DenseSplitter, most_codes: int) -> None:
        """An unordered column gets a slot if it has no more than `most_codes`."""
        takes_all = len(splitter.drawn) == len(splitter.every_column)
        takes_all &= not (most_codes or self.skips_constants)
        if not (takes_all and self.has_all):
            self.assign_afresh(splitter, most_codes)
            self.has_all = takes_all

    @kernel
    def assign_afresh(self, splitter: DenseSplitter, most_codes: int) -> None:
        """Builds each group in registers. A load of eight items just stored would have to wait."""
        drawn, best_split, count, self.n_others = splitter.drawn, splitter.best_split, 0, 0
        columns, kinds, tops = broadcast(0), broadcast(0), broadcast(0)
        for index in range(len(drawn)):
            column = int(drawn[index])
            if self.skips_constants and self.constants.has(column):
                continue
            top = int(self.column_top[column]) if len(self.column_top) else 1
            is_constrained = best_split.direction(column) and self.criterion.n_scored > 1
            is_unordered = splitter.categories.has(column)
            if is_unordered & (top >= most_codes) or is_constrained:
                self.others[self.n_others] = column
                self.n_others += 1
                continue
            first = where(splitter.has_blanks[column], BLANKS_RIGHT, NO_BLANKS)
            first = where(is_unordered, UNORDERED, first)
            for kind in range(first, first + 1 + (first == BLANKS_RIGHT) if top else 0):
                lanes, group = lane_numbers() - (count & LANES - 1), count & -LANES
                columns = where(lanes >= 0, column, columns)
                kinds = where(lanes > 0, UNUSED, where(lanes == 0, kind, kinds))
                tops = where(lanes > 0, 0, where(lanes == 0, top, tops))
                store(self.column, group, columns)
                store(self.kind, group, kinds)
                store(self.top, group, tops)
                count += 1
        self.count = count

    @inline
    def note_constants(self, group: int, is_constant: Lanes) -> None:
        if not self.skips_constants or self.criterion.size < _WORTH_NOTING:
            return
        lanes = lane_bits(is_constant & (load(self.kind, group) != UNUSED))
        while lanes:
            self.constants.add(int(self.column[group + lowest_bit(lanes)]))
            lanes &= lanes - 1

    @inline
    def used(self, group: int) -> int:
        """How many lanes are in use in the group that starts at this slot."""
        return minimum(self.count - group, LANES)

    @inline
    def is_full(self, group: int) -> bool:
        """Whether any of the group's upper four lanes is in use."""
        return self.count - group > LANES // 2

    @inline
    def width(self, group: int) -> int:
        """The lanes that are kept in memory for each row or bin."""
        return int(where(self.is_full(group), LANES, LANES // 2))

    @inline
    def blank_code(self, slot: int) -> int:
        return int(where(self.kind[slot] == NO_BLANKS, -1, 0))

    @inline
    def directions(self, best_split: BestSplit, group: int) -> Lanes:
        return gather(best_split.directions, 0, load(self.column, group))

    @inline
    def constrain(
        self, best_split: BestSplit, group: int, gains: Lanes, left: Lanes, left_weight: Lanes
    ) -> Lanes:
        """The gains, or -inf where a monotonic constraint forbids a sole channel's left side."""
        sides = self.criterion.side_values_at(left, left_weight)
        return where(
            best_split.allows_sides(self.directions(best_split, group), sides, sides), gains, -inf
        )

    @inline
    def leading_lane(self, best_split: BestSplit, group: int, gains: Lanes) -> tuple[int, int]:
        """From each lane's best gain: the first lane that can take the lead, and how many to try.

        Both slots of a column with blanks may have to be tried.
        """
        top = greatest(gains)
        if not top >= best_split.tie_threshold:
            return 0, 0
        best_split.raise_tie_threshold(top)
        orders = best_split.order_of(load(self.column, group))
        orders = where(gains >= best_split.tie_threshold, orders, LAST_IN_ORDER)
        if least(orders) > best_split.order:
            return 0, 0
        lanes = lane_bits(orders == least(orders))
        return lowest_bit(lanes), bit_count(lanes)

    @inline
    def offer(self, best_split: BestSplit, slot: int, gain: float, cut: float) -> None:
        best_split.offer(gain, int(self.column[slot]), cut, self.kind[slot] == BLANKS_LEFT)


def new_slots(fields: dict[str, Any], column_top: Array) -> Slots:
    """From a splitter's fields. A column may take two slots, and the last group is read whole."""
    n_drawn, n_columns = len(fields["drawn"]), len(fields["every_column"])
    n_flags = int(np.count_nonzero(column_top <= 1))
    column, kind, top, others = np.zeros((4, 2 * n_drawn + 2 * LANES), np.int32)
    return Slots(
        criterion=fields["best_split"].criterion,
        constants=fields["constants"],
        column_top=column_top,
        column=column,
        kind=kind,
        top=top,
        others=others,
        skips_constants=n_drawn > LANES // 2 and (n_drawn < n_columns or 2 * n_flags > n_columns),
    )


@inline
def first_contender(best_split: BestSplit, gains: Array, lane: int) -> int:
    """Where a lane first ties the best, in an array with one set of lanes for each step."""
    at = lane
    while gains[at] < best_split.tie_threshold:
        at += LANES
    return at
