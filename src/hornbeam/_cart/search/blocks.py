"""The strategy for small nodes: sort eight columns at once, and score every cut of each."""

from math import inf

import numpy as np

from hornbeam._cart.criteria.sums import WEIGHT_TABLE, Summed
from hornbeam._cart.search.best_split import BestSplit
from hornbeam._cart.search.reader import CodeReader
from hornbeam._cart.search.simd_sort import sort_lanes
from hornbeam._cart.search.slots import BLANKS_LEFT, BLANKS_RIGHT, NO_BLANKS, Slots, first_contender
from hornbeam._jit import Array, Float64s, Int32s, Record, UInt8s, inline, kernel, record
from hornbeam._jit.simd import (
    LANES,
    Lanes,
    bit_length,
    broadcast,
    gather,
    gather_pairs,
    int32s_from,
    lane_bits,
    lane_numbers,
    leading_bits,
    load,
    maximum,
    minimum,
    store,
    store_pairs,
    to_float,
    where,
)

BLOCK_ROWS = 384
"""The most rows of a node that is searched as a block."""
BLOCK_SIZE = (BLOCK_ROWS + 8) * LANES
_KEY_BYTES = 4 * BLOCK_SIZE


@record
class Blocks(Record):
    """The search of a small node. Its arrays hold one set of lanes for each sorted row."""

    best_split: BestSplit
    criterion: Summed
    reader: CodeReader
    slots: Slots
    key_bytes: UInt8s
    """Room for the keys of two groups: this one, and the one that has the best split so far."""
    rows: Int32s
    """A copy of the node's."""
    pairs: Float64s
    """For each row number, its outcome in one output and its weight."""
    outcomes: Float64s
    left_weight: Float64s
    gains: Float64s
    keys_at: int = 0
    sorted_column: int = 0
    last_left: int = 0
    """The last column without blanks that led, and where its cut is among the other keys."""

    @inline
    def keys(self) -> Array:
        """A key is a row number under as much of its code as fits in 31 bits."""
        return int32s_from(self.key_bytes, self.keys_at)

    @kernel
    def search(self, group: int) -> int:
        """Returns the lanes whose keys were too short to tell all codes apart. They offer none."""
        criterion, slots, best_split = self.criterion, self.slots, self.best_split
        keys, codes, number_bits = self.keys(), self.reader.block, bit_length(criterion.size - 1)
        lows, highs = self.read_keys(group, number_bits)
        slots.note_constants(group, lows == highs)
        if not lane_bits(lows < highs):
            return 0
        shifts, number_mask = broadcast(0), (1 << number_bits) - 1
        # Parting the blanks from the rest is left to the slot that has them on the right.
        starts_blank = (load(slots.kind, group) == BLANKS_LEFT) & (lows == 0)
        if lane_bits(highs >> 31 - number_bits > 0):
            range_bits = (leading_bits(to_float(highs - lows)) >> 20) - 1022
            shifts = maximum(range_bits + (number_bits - 31), 0)
            for number in range(criterion.size):
                key = load(codes, number * LANES) - lows >> shifts
                store(keys, number * LANES, key << number_bits | number)
        self.pair_up(0)
        is_full = slots.is_full(group)
        sort_lanes(keys, criterion.size, is_full)
        if criterion.n_scored > 1:
            self.sum_terms(number_mask, is_full)
        lowest_key = where(starts_blank, number_mask + 1, 0)
        # With constant arguments, the loops for the commonest cases lose their branches.
        if (criterion.n_scored > 1) | best_split.is_limited | (len(best_split.directions) > 0):
            tops, closest = self.score(group, lowest_key, number_mask, is_full, False)
        elif is_full:
            tops, closest = self.score(group, lowest_key, number_mask, True, True)
        else:
            tops, closest = self.score(group, lowest_key, number_mask, False, True)
        unsure = 0
        if lane_bits((closest <= number_mask) & (shifts > 0)):
            hides_cuts = self.hidden_differences(number_mask) != 0
            tops, unsure = where(hides_cuts, -inf, tops), lane_bits(hides_cuts)
        first_lane, n_lanes = slots.leading_lane(best_split, group, tops)
        for lane in range(first_lane, first_lane + n_lanes):
            at = first_contender(best_split, self.gains, lane)
            cut = codes[(keys[at] & number_mask) * LANES + lane]
            slots.offer(best_split, group + lane, self.gains[at], float(cut))
            if slots.kind[group + lane] == NO_BLANKS:
                self.sorted_column, self.last_left = best_split.column, at
                self.keys_at ^= _KEY_BYTES
        return unsure

    @inline
    def sort_rows(self) -> int:
        """Put the node's rows in the order of `sorted_column`, and count those up to its cut."""
        rows, start, size = self.criterion.rows, self.criterion.start, self.criterion.size
        keys, lane = int32s_from(self.key_bytes, self.keys_at ^ _KEY_BYTES), self.last_left % LANES
        number_mask = (1 << bit_length(size - 1)) - 1
        for place in range(size):
            rows[start + place] = self.rows[keys[place * LANES + lane] & number_mask]
        return self.last_left // LANES + 1

    @inline
    def read_keys(self, group: int, number_bits: int) -> tuple[Lanes, Lanes]:
        """Fill the reader's block, with blanks at their end, and return the range of each lane.

        Also fill `keys`, as if every code fitted.
        """
        reader, kinds = self.reader, load(self.slots.kind, group)
        blank = where(kinds == BLANKS_RIGHT, load(self.slots.top, group) + 1, 0)
        reading, lows, highs = reader.reading(group), broadcast((1 << 31) - 1), broadcast(0)
        for number in range(self.criterion.size):
            codes = reader.codes_of(number, reading)
            codes = where(codes == 0, blank, codes)
            store(reader.block, number * LANES, codes)
            store(self.keys(), number * LANES, codes << number_bits | number)
            lows, highs = minimum(codes, lows), maximum(codes, highs)
        return lows, highs

    @inline
    def pair_up(self, output: int) -> None:
        criterion = self.criterion
        for first in range(0, criterion.size, LANES):
            outcomes = criterion.outcomes_from(output, first)
            store_pairs(self.pairs, 2 * first, outcomes, load(criterion.weight, first))
            store(self.rows, first, load(criterion.rows, criterion.start + first))

    @kernel
    def hidden_differences(self, number_mask: int) -> Lanes:
        """Zero in the lanes where equal keys all stand for equal codes."""
        key_before, code_before, differences = broadcast(1 << 30), broadcast(0), broadcast(0)
        for at in range(0, self.criterion.size * LANES, LANES):
            key = load(self.keys(), at)
            code = gather(self.reader.block, 0, (key & number_mask) * LANES + lane_numbers())
            differences |= where(key ^ key_before <= number_mask, code ^ code_before, 0)
            key_before, code_before = key, code
        return differences

    @inline
    def sum_terms(self, number_mask: int, is_full: bool) -> None:
        """With several channels, add up their terms in `gains`, a channel at a time."""
        criterion, terms, left_weights = self.criterion, self.gains, self.left_weight
        end, is_tabled = (criterion.size - 1) * LANES, criterion.tabulate()
        for output in range(criterion.n_outputs):
            if output:
                self.pair_up(output)
            left_weight = broadcast(0.0)
            for at in range(0, end, LANES):
                outcomes, weights = gather_pairs(self.pairs, self.keys(), at, number_mask, is_full)
                left_weight = left_weight + weights
                store(self.outcomes, at, outcomes)
                store(left_weights, at, left_weight)
                term = load(terms, at) if output else broadcast(0.0)
                if is_tabled:
                    term = term - criterion.tabled_term(WEIGHT_TABLE, left_weight, is_full)
                store(terms, at, term)
            channels = criterion.first_channel
            for channel in range(channels[output], channels[output + 1]):
                whole, mean = criterion.totals[channel], criterion.means[channel]
                left, before = broadcast(0.0), broadcast(0.0)
                for at in range(0, end, LANES):
                    left_weight, outcomes = load(left_weights, at), load(self.outcomes, at)
                    left += criterion.amounts_in(channel, outcomes, left_weight - before)
                    before = left_weight
                    if is_tabled:
                        term = criterion.tabled_term(channel, left, is_full)
                    else:
                        term = criterion.allowed_term(left, left_weight, whole, mean)
                    store(terms, at, load(terms, at) + term)

    @inline
    def score(
        self, group: int, lowest_key: Lanes, number_mask: int, is_full: bool, is_plain: bool
    ) -> tuple[Lanes, Lanes]:
        """Fill `gains`, with -inf where there is no cut to offer.

        Returns each lane's best, and the least exclusive or of its neighbouring keys.
        """
        best_split = self.best_split
        criterion = self.criterion
        keys = self.keys()
        gains = self.gains
        whole, mean, is_sole = criterion.totals[0], criterion.means[0], criterion.n_scored == 1
        is_limited, closest = best_split.is_limited and not is_plain, broadcast(1 << 30)
        left, left_weight, tops = broadcast(0.0), broadcast(0.0), broadcast(-inf)
        for step in range(criterion.size - 1):
            here, following = load(keys, step * LANES), load(keys, (step + 1) * LANES)
            if is_plain or is_sole:
                outcomes, weights = gather_pairs(
                    self.pairs, keys, step * LANES, number_mask, is_full
                )
                left_weight += weights
                left += criterion.amounts_in(0, outcomes, weights)
                terms = criterion.allowed_term(left, left_weight, whole, mean)
                if not is_plain and len(best_split.directions):
                    terms = self.slots.constrain(best_split, group, terms, left, left_weight)
            else:
                left_weight, terms = load(self.left_weight, step * LANES), load(gains, step * LANES)
            is_cut = where(here < lowest_key, 0, here ^ following) > number_mask
            if len(criterion.row_weight):
                gain = where(is_cut, criterion.combine(terms, left_weight), -inf)
            else:  # One division serves all the lanes.
                gain = where(is_cut, criterion.combine(terms, left_weight[0]), -inf)
            if is_limited:
                gain = where(best_split.allows_weight(left_weight), gain, -inf)
                gain = where(best_split.allows_rows(step + 1), gain, -inf)
            store(gains, step * LANES, gain)
            tops, closest = maximum(gain, tops), minimum(here ^ following, closest)
        return tops, closest


def new_blocks(best_split: BestSplit, reader: CodeReader, scratch: Array) -> Blocks:
    """Its arrays lie in the three lines of `scratch`, which is free again when `search` returns."""
    key_bytes = np.empty(2 * _KEY_BYTES + 64, np.uint8)
    return Blocks(
        best_split=best_split,
        criterion=reader.criterion,
        reader=reader,
        slots=reader.slots,
        key_bytes=key_bytes[-key_bytes.ctypes.data % 64 :],
        rows=np.empty(BLOCK_ROWS + LANES, np.int32),
        pairs=np.empty(2 * (BLOCK_ROWS + LANES)),
        outcomes=np.frombuffer(scratch[0], np.float64, BLOCK_SIZE),
        left_weight=np.frombuffer(scratch[1], np.float64, BLOCK_SIZE),
        gains=np.frombuffer(scratch[2], np.float64, BLOCK_SIZE),
    )
