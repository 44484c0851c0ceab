"""The fast splitter for extra trees on dense tables: one drawn cut in each of eight columns."""

from math import inf
from typing import Any

import numpy as np

from hornbeam._cart.criteria.sums import MOST_TURNS, Summed
from hornbeam._cart.search.dense import RandomSplitter, random_cut
from hornbeam._cart.search.slots import BLANKS_LEFT, KEPT_ROWS, NO_BLANKS, UNUSED, Slots, new_slots
from hornbeam._cart.search.tables import NEAR_BYTES, prefetch_row
from hornbeam._jit import Array, Float32s, Float64s, inline, kernel, record
from hornbeam._jit.simd import (
    LANES,
    LOOKAHEAD,
    Lanes,
    broadcast,
    gather,
    gather_half,
    lane_bits,
    lane_numbers,
    load,
    lowest_bit,
    maximum,
    minimum,
    store,
    to_float,
    where,
)

Ranges = tuple[Lanes, Lanes]
Moved = tuple[Lanes, Lanes, Lanes]
"""The sum of a sole channel, the weight and the number of the rows that go left."""


@record
class SimdRandomSplitter(RandomSplitter):
    """Finds the ranges of eight columns in one pass over the rows, and scores cuts in a second."""

    criterion: Summed
    slots: Slots
    sums: Float64s
    kept_singles: Float32s
    kept_doubles: Float64s
    """The second is for a table of doubles, and the first for any other. One is empty."""
    kept_group: int = 0
    kept_at: int = 0
    """The value of `n_searches` when values were last kept."""

    @kernel
    def search_drawn(self) -> None:
        slots = self.slots
        slots.assign(self, 0)
        self.kept_at = 0
        for group in range(0, slots.count, LANES):
            if slots.used(group) == 1:  # A lone column is quicker with a row in each lane.
                self.search_column(int(slots.column[group]))
            else:
                self.try_cuts(group)
                self.kept_group, self.kept_at = group, self.n_searches
        for index in range(slots.n_others):
            self.search_column(int(slots.others[index]))

    @inline
    def load_winner(self) -> None:
        """Take the winning column from the kept values, which lie closer together, if possible."""
        size, column = self.criterion.size, self.best_split.column
        lanes = lane_bits(load(self.slots.column, self.kept_group) == column)
        if self.kept_at != self.n_searches or size > KEPT_ROWS or not lanes:
            self.load_cells(column)
            return
        width = self.slots.width(self.kept_group)
        for first in range(0, size, LANES):
            steps = minimum(lane_numbers(), size - 1 - first) * width
            at = first * width + lowest_bit(lanes)
            if len(self.kept_doubles):
                store(self.cells, first, gather(self.kept_doubles, at, steps))
            else:
                store(self.cells, first, gather(self.kept_singles, at, steps))

    @inline
    def keep_from(
        self, table: Array, item_size: int, kept: Array, group: int, first: int, stop: int
    ) -> Ranges:
        criterion, row_step, width = self.criterion, self.table.row_step, self.slots.width(group)
        columns, lowest, highest = load(self.slots.column, group), broadcast(inf), broadcast(-inf)
        is_contiguous = not lane_bits(columns - lane_numbers() != columns[0])
        is_far = criterion.size > LOOKAHEAD and len(table) * item_size > NEAR_BYTES
        for number in range(first, stop):
            at = criterion.row(number) * row_step
            if is_far:
                prefetch_row(
                    table, criterion.row(number + LOOKAHEAD) * row_step, columns, item_size
                )
            if width < LANES:
                values = to_float(gather_half(table, at, columns))
            elif is_contiguous:
                values = to_float(load(table, at + columns[0]))
            else:
                values = to_float(gather(table, at, columns))
            store(kept, minimum(number - first, KEPT_ROWS) * width, values)
            lowest, highest = minimum(values, lowest), maximum(values, highest)
        return lowest, highest

    @kernel
    def keep(self, group: int, first: int, stop: int) -> Ranges:
        """Read some row numbers, keep the first that there is room for, and return their range."""
        table = self.table
        if len(table.doubles):
            return self.keep_from(table.doubles, 8, self.kept_doubles, group, first, stop)
        if len(table.singles):
            return self.keep_from(table.singles, 4, self.kept_singles, group, first, stop)
        return self.keep_from(table.bytes, 1, self.kept_singles, group, first, stop)

    @inline
    def move_left(
        self, group: int, cuts: Lanes, first: int, stop: int, moved: Moved, is_plain: bool
    ) -> Moved:
        criterion, singles, doubles = self.criterion, self.kept_singles, self.kept_doubles
        (left, weight, rows), at, width = moved, 0, self.slots.width(group)
        blanks_left = load(self.slots.kind, group) == BLANKS_LEFT
        for number in range(first, stop):
            values, at = load(doubles, at) if len(doubles) else load(singles, at), at + width
            is_left = values <= cuts
            if not is_plain:
                is_left |= (values != values) & blanks_left
                rows = rows + where(is_left, 1.0, 0.0)
            left, weight = criterion.add_chosen(self.sums, number, is_left, left, weight)
        return left, weight, rows

    @kernel
    def try_cuts(self, group: int) -> None:
        best_split, criterion, slots, sums = self.best_split, self.criterion, self.slots, self.sums
        lowest, highest = self.keep(group, 0, criterion.size)
        cuts = random_cut(best_split.key, load(slots.column, group), lowest, highest)
        kinds = load(slots.kind, group)
        slots.note_constants(group, (lowest == highest) & (kinds == NO_BLANKS))
        criterion.clear_chosen(sums)
        moved, terms = (broadcast(0.0), broadcast(0.0), broadcast(0.0)), broadcast(0.0)
        is_plain = not (best_split.counts_rows or lane_bits(kinds == BLANKS_LEFT))
        for first in range(0, criterion.size, KEPT_ROWS):
            stop = minimum(first + KEPT_ROWS, criterion.size)
            if first:
                self.keep(group, first, stop)
            if is_plain:  # With a constant argument, the loop loses its branches.
                moved = self.move_left(group, cuts, first, stop, moved, True)
            else:
                moved = self.move_left(group, cuts, first, stop, moved, False)
        left, left_weight, left_rows = moved
        for channel in range(criterion.n_scored):
            whole, mean = criterion.totals[channel], criterion.means[channel]
            chosen = criterion.chosen_sum(sums, channel, left)
            terms += criterion.allowed_term(chosen, left_weight, whole, mean)
        if len(best_split.directions):
            terms = slots.constrain(best_split, group, terms, left, left_weight)
        allowed = best_split.allows_weight(left_weight)
        if best_split.counts_rows:
            allowed &= best_split.allows_rows(left_rows)
        gains = where(allowed & (kinds != UNUSED), criterion.combine(terms, left_weight), -inf)
        if best_split.breaks_tie:
            gains = where(gains > -inf, criterion.tie_gain(left_weight), -inf)
        first_lane, n_lanes = slots.leading_lane(best_split, group, gains)
        for lane in range(first_lane, first_lane + n_lanes):
            slots.offer(best_split, group + lane, gains[lane], cuts[lane])


def new_simd_random_splitter(fields: dict[str, Any]) -> SimdRandomSplitter:
    """The table must be row-major."""
    criterion, is_wide = fields["best_split"].criterion, len(fields["table"].doubles) > 0
    n_kept = min(KEPT_ROWS + 1, criterion.run) * LANES  # Rows that are not kept go to the last.
    return SimdRandomSplitter(
        **fields,
        criterion=criterion,
        slots=new_slots(fields, np.empty(0, np.int32)),
        sums=np.empty(len(criterion.values) * MOST_TURNS * LANES),
        kept_singles=np.empty(0 if is_wide else n_kept, np.float32),
        kept_doubles=np.empty(n_kept if is_wide else 0),
    )
