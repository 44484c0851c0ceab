"""Deals a node's drawn columns into groups of eight slots, and picks the winners among lanes."""

from hornbeam._engine.jit import Array, Record, inline, kernel, record
from hornbeam._engine.jit.lanes import (
    LANES,
    Lanes,
    greatest,
    lane_bits,
    lane_numbers,
    load,
    lowest_bit,
    minimum,
)
from hornbeam._engine.search.contest import Contest
from hornbeam._engine.search.dense import DenseSplitter

NO_BLANKS, BLANKS_RIGHT, BLANKS_LEFT, UNUSED = range(4)
ALL_LANES = (1 << LANES) - 1


@record
class Slots(Record):
    column: Array
    kind: Array
    others: Array
    """Drawn columns that lanes cannot search: unordered ones, and those under a constraint."""
    count: int = 0
    n_others: int = 0

    @kernel
    def deal(self, splitter: DenseSplitter) -> None:
        drawn = splitter.drawn
        if self.count + self.n_others and len(drawn) == len(splitter.drawn_at):
            return
        count = self.n_others = 0
        for index in range(len(drawn)):
            column = int(drawn[index])
            if splitter.categories.has(column) or splitter.contest.direction(column):
                self.others[self.n_others] = column
                self.n_others += 1
            else:
                has_blanks = int(splitter.has_blanks[column])
                self.column[count] = self.column[count + 1] = column
                self.kind[count], self.kind[count + 1] = has_blanks * BLANKS_RIGHT, BLANKS_LEFT
                count += 1 + has_blanks
        self.count = count
        for slot in range(count, count + LANES if count else 0):
            self.column[slot], self.kind[slot] = self.column[count - 1], UNUSED

    @inline
    def used(self, group: int) -> int:
        """How many lanes are in use in the group that starts at this slot."""
        return minimum(self.count - group, LANES)

    @inline
    def are_neighbours(self, group: int) -> bool:
        """Whether the group's lanes can be loaded from a row in one piece."""
        in_turn = load(self.column, group) == lane_numbers() + int(self.column[group])
        return lane_bits(in_turn | (load(self.kind, group) == UNUSED)) == ALL_LANES

    @inline
    def leading_lane(self, contest: Contest, group: int, gains: Lanes) -> tuple[int, int]:
        """From each lane's best gain: the first lane that can take the lead, and how many to try.

        Both slots of a column with blanks may have to be tried.
        """
        top = greatest(gains)
        if not top >= contest.floor:
            return 0, 0
        contest.raise_floor(top)
        contenders = lane_bits(gains >= contest.floor)
        best, least, count = 0, contest.order + 1, 0
        while contenders:
            lane = lowest_bit(contenders)
            contenders &= contenders - 1
            order = contest.order_of(int(self.column[group + lane]))
            count = 1 if order < least else count + (order == least and count > 0)
            best, least = lane if order < least else best, minimum(order, least)
        return best, count
