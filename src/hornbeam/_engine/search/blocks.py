"""The strategy for small nodes: sort eight columns at once, and score every cut of each."""

from math import inf

from hornbeam._engine.criteria.sums import Summed
from hornbeam._engine.jit import Array, Record, inline, kernel, record
from hornbeam._engine.jit.lanes import (
    LANES,
    Lanes,
    bit_length,
    gather,
    lane_bits,
    load,
    maximum,
    spread,
    store,
    where,
)
from hornbeam._engine.search.codes import Codes
from hornbeam._engine.search.contest import Contest
from hornbeam._engine.search.lane_sort import sort_lanes
from hornbeam._engine.search.slots import BLANKS_LEFT, BLANKS_RIGHT, UNUSED, Slots

MAX_ROWS = 384
BLOCK_SIZE = (MAX_ROWS + 8) * LANES


@record
class Blocks(Record):
    """Its arrays hold one set of lanes for each step along the sorted columns."""

    contest: Contest
    criterion: Summed
    codes: Codes
    slots: Slots
    keys: Array
    left_weight: Array
    gains: Array
    max_rows: int
    """A code and a row number share 31 bits, so this is lower in a table of very many values."""

    @kernel
    def search(self, group: int) -> None:
        criterion = self.criterion
        number_bits = bit_length(criterion.size - 1)
        if self.read_keys(group, number_bits):
            sort_lanes(self.keys, criterion.size)
            if criterion.n_scored > 1:
                self.sum_terms((1 << number_bits) - 1)
            tops = self.score(group, number_bits)
            self.slots.offer_steps(self.contest, group, tops, self.gains, self.keys, number_bits)

    @inline
    def read_keys(self, group: int, number_bits: int) -> bool:
        """Put row numbers under the codes, and blanks at their end. False if no lane varies."""
        slots, codes, keys, rows = self.slots, self.codes, self.keys, self.criterion.rows
        start = self.criterion.start
        columns = load(slots.column, group)
        kinds = load(slots.kind, group)
        blank = where(kinds == BLANKS_RIGHT, load(slots.top, group) + 1, 0)
        used, are_neighbours = where(kinds == UNUSED, 0, -1), slots.are_neighbours[group]
        codes.read(rows, start, self.criterion.size, columns, are_neighbours, keys)
        any_bits, all_bits = spread(0), spread(-1)
        for number in range(self.criterion.size):
            read = load(keys, number * LANES) & used
            any_bits, all_bits = any_bits | read, all_bits & read
            store(keys, number * LANES, where(read == 0, blank, read) << number_bits | number)
        return lane_bits(any_bits != all_bits) != 0

    @inline
    def weights_of(self, numbers: Lanes) -> Lanes:
        criterion = self.criterion
        return gather(criterion.weight, 0, numbers) if len(criterion.row_weight) else spread(1.0)

    @inline
    def sum_terms(self, number_mask: int) -> None:
        """With several channels, add up their terms in `gains`, a channel at a time."""
        criterion = self.criterion
        keys = self.keys
        terms = self.gains
        left_weights = self.left_weight
        end, output, left_weight = (criterion.size - 1) * LANES, 0, spread(0.0)
        for at in range(0, end, LANES):
            left_weight += self.weights_of(load(keys, at) & number_mask)
            store(left_weights, at, left_weight)
            store(terms, at, spread(0.0))
        for channel in range(criterion.n_scored):
            if channel == criterion.first_channel[output]:
                criterion.open_block(output, keys, number_mask)
                output += 1
            whole, mean = criterion.totals[channel], criterion.means[channel]
            left, weight_before = spread(0.0), spread(0.0)
            for at in range(0, end, LANES):
                left_weight, numbers = load(left_weights, at), load(keys, at) & number_mask
                left += criterion.block_amounts(channel, numbers, at, left_weight - weight_before)
                weight_before = left_weight
                store(
                    terms,
                    at,
                    load(terms, at) + criterion.allowed_term(left, left_weight, whole, mean),
                )

    @inline
    def score(self, group: int, number_bits: int) -> Lanes:
        """Fill `gains`, with -inf where there is no cut to offer, and return each lane's best."""
        contest, criterion, keys, gains = self.contest, self.criterion, self.keys, self.gains
        whole, mean, is_sole = criterion.totals[0], criterion.means[0], criterion.n_scored == 1
        number_mask, is_limited = (1 << number_bits) - 1, contest.is_limited
        # Parting the blanks from the rest is left to the slot that has them on the right.
        lowest_key = where(load(self.slots.kind, group) == BLANKS_LEFT, 1 << number_bits, 0)
        left, left_weight, tops = spread(0.0), spread(0.0), spread(-inf)
        for step in range(criterion.size - 1):
            here, following = load(keys, step * LANES), load(keys, (step + 1) * LANES)
            if is_sole:
                weights = self.weights_of(here & number_mask)
                left_weight += weights
                left += criterion.sole_amounts(here & number_mask, weights)
                terms = criterion.allowed_term(left, left_weight, whole, mean)
            else:
                left_weight, terms = load(self.left_weight, step * LANES), load(gains, step * LANES)
            is_cut = where(here < lowest_key, 0, here ^ following) > number_mask
            if len(criterion.row_weight):
                gain = where(is_cut, criterion.combine(terms, left_weight), -inf)
            else:  # One division serves all the lanes.
                gain = where(is_cut, criterion.combine(terms, step + 1.0), -inf)
            if is_limited:
                gain = where(contest.allows_weight(left_weight), gain, -inf)
                gain = where(contest.allows_rows(step + 1), gain, -inf)
            store(gains, step * LANES, gain)
            tops = maximum(gain, tops)
        return tops
