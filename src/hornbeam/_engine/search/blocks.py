"""The strategy for small nodes: sort eight columns at once, and score every cut of each."""

from hornbeam._engine.jit import Record, inline, kernel, record
from hornbeam._engine.jit.lanes import (
    LANES,
    bit_length,
    gather,
    lane_bits,
    load,
    spread,
    store,
    where,
)
from hornbeam._engine.search.code_lanes import CodeLanes
from hornbeam._engine.search.lane_sort import sort_lanes
from hornbeam._engine.search.slots import BLANKS_LEFT, BLANKS_RIGHT
from hornbeam._engine.search.steps import NO_CUT, Steps

MAX_ROWS = 256
BLOCK_SIZE = (MAX_ROWS + 8) * LANES


@record
class Blocks(Record):
    lanes: CodeLanes
    steps: Steps
    max_rows: int
    """A code and a row number share 31 bits, so this is lower in a table of very many values."""

    @kernel
    def search(self, group: int) -> None:
        criterion = self.steps.criterion
        self.lanes.read(group, criterion.start, criterion.size, 1)
        number_bits = bit_length(criterion.size - 1)
        if self.make_keys(group, number_bits):
            sort_lanes(self.lanes.block, criterion.size)
            self.list_cuts(group, number_bits)
            self.sum_terms()
            self.steps.offer(group, criterion.size - 1)

    @inline
    def make_keys(self, group: int, number_bits: int) -> bool:
        """Put row numbers under the codes, and blanks at their end. False if no lane varies."""
        slots, block = self.steps.slots, self.lanes.block
        above_all = gather(self.lanes.codes.top, 0, load(slots.column, group)) + 1
        blank = where(load(slots.kind, group) == BLANKS_RIGHT, above_all, 0)
        first, differences = load(block, 0), spread(0)
        for number in range(self.steps.criterion.size):
            codes = load(block, number * LANES)
            differences |= codes ^ first
            store(block, number * LANES, where(codes == 0, blank, codes) << number_bits | number)
        return lane_bits(differences != 0) != 0

    @inline
    def list_cuts(self, group: int, number_bits: int) -> None:
        """Fill the steps' cuts and weights, and leave only row numbers in the block."""
        steps, criterion, block = self.steps, self.steps.criterion, self.lanes.block
        cuts, left_weights, weights = steps.cuts, steps.left_weight, criterion.weight
        start, size, is_weighted = criterion.start, criterion.size, len(criterion.row_weight) > 0
        # Parting the blanks from the rest is left to the slot that has them on the right.
        lowest_cut = where(load(steps.slots.kind, group) == BLANKS_LEFT, 1, 0)
        left_weight = spread(0.0)
        for step in range(size - 1):
            keys = load(block, step * LANES)
            codes, numbers = keys >> number_bits, keys & (1 << number_bits) - 1
            is_cut = (codes != load(block, (step + 1) * LANES) >> number_bits) & (
                codes >= lowest_cut
            )
            store(cuts, step * LANES, where(is_cut, codes, NO_CUT))
            store(block, step * LANES, numbers)
            left_weight += gather(weights, start, numbers) if is_weighted else spread(1.0)
            store(left_weights, step * LANES, left_weight)
        for step in range(steps.contest.min_rows - 1):
            store(cuts, step * LANES, spread(NO_CUT))
            store(cuts, (size - 2 - step) * LANES, spread(NO_CUT))

    @inline
    def sum_terms(self) -> None:
        criterion, numbers = self.steps.criterion, self.lanes.block
        terms, left_weights = self.steps.terms, self.steps.left_weight
        count, output = criterion.size - 1, 0
        for channel in range(criterion.n_scored):
            if channel == criterion.first_channel[output]:
                criterion.open_block(output, numbers, count)
                output += 1
            whole, mean = criterion.totals[channel], criterion.means[channel]
            left = weight_before = spread(0.0)
            for step in range(count):
                at = step * LANES
                left_weight = load(left_weights, at)
                left += criterion.block_amounts(channel, numbers, at, left_weight - weight_before)
                weight_before = left_weight
                term = criterion.allowed_term(left, left_weight, whole, mean)
                store(terms, at, term + load(terms, at) if channel else term)
