"""The fast splitter for extra trees on dense tables: one drawn cut in each of eight columns."""

from math import inf, nan

from hornbeam._engine.criteria.sums import Summed
from hornbeam._engine.jit import Array, inline, kernel, record
from hornbeam._engine.jit.lanes import (
    LANES,
    Lanes,
    gather,
    load,
    maximum,
    minimum,
    prefetch,
    spread,
    store,
    where,
)
from hornbeam._engine.search.dense import LOOKAHEAD, DrawingSplitter, random_cut
from hornbeam._engine.search.slots import BLANKS_LEFT, UNUSED, Slots


@record
class LaneDrawingSplitter(DrawingSplitter):
    criterion: Summed
    slots: Slots
    cuts: Array
    sums: Array

    @kernel
    def search_drawn(self) -> None:
        slots = self.slots
        slots.deal(self)
        for group in range(0, slots.count, LANES):
            self.draw_cuts(group)
            self.try_cuts(group)
        for index in range(slots.n_others):
            self.search_column(int(slots.others[index]))

    @inline
    def values_at(self, at: int, columns: Lanes, in_one_piece: bool) -> Lanes:
        table, rows, n_columns = self.table, self.rows, len(self.drawn_at)
        ahead, row = int(rows[at + LOOKAHEAD]) * n_columns, int(rows[at]) * n_columns
        prefetch(table, ahead + columns[0])
        prefetch(table, ahead + columns[LANES - 1])
        return load(table, row + int(columns[0])) if in_one_piece else gather(table, row, columns)

    @inline
    def is_one_piece(self, group: int) -> bool:
        return self.slots.used(group) == LANES and self.slots.are_neighbours(group)

    @inline
    def draw_cuts(self, group: int) -> None:
        columns, in_one_piece = load(self.slots.column, group), self.is_one_piece(group)
        lowest, highest = spread(inf), spread(-inf)
        for at in range(self.criterion.start, self.criterion.start + self.criterion.size):
            values = self.values_at(at, columns, in_one_piece)
            lowest, highest = minimum(values, lowest), maximum(values, highest)
        for lane in range(self.slots.used(group)):
            column = int(columns[lane])
            self.cuts[lane] = random_cut(self.contest.key, column, lowest[lane], highest[lane])

    @inline
    def try_cuts(self, group: int) -> None:
        contest, criterion, slots, sums = self.contest, self.criterion, self.slots, self.sums
        columns, in_one_piece = load(slots.column, group), self.is_one_piece(group)
        kinds, cuts = load(slots.kind, group), load(self.cuts, 0)
        for channel in range(criterion.n_channels):
            store(sums, channel * LANES, spread(0.0))
        left_weight, left_rows, terms = spread(0.0), spread(0.0), spread(0.0)
        blank = where(kinds == BLANKS_LEFT, -inf, nan)
        for at in range(criterion.start, criterion.start + criterion.size):
            values = self.values_at(at, columns, in_one_piece)
            goes_left = where(values == values, values, blank) <= cuts
            criterion.add_where(sums, at, goes_left)
            left_weight += where(goes_left, criterion.weight[at], 0.0)
            left_rows += where(goes_left, 1.0, 0.0)
        for channel in range(criterion.n_scored):
            whole, mean = criterion.totals[channel], criterion.means[channel]
            terms += criterion.allowed_term(load(sums, channel * LANES), left_weight, whole, mean)
        allowed = contest.allows_weight(left_weight) & contest.allows_rows(left_rows)
        gains = where(allowed & (kinds != UNUSED), criterion.combine(terms, left_weight), -inf)
        first_lane, n_lanes = slots.leading_lane(contest, group, gains)
        for lane in range(first_lane, first_lane + n_lanes):
            contest.offer(gains[lane], int(columns[lane]), cuts[lane], kinds[lane] == BLANKS_LEFT)
