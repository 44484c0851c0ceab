"""Reads the codes of a group of slots from the rows of a node."""

from math import nan

import numpy as np

from hornbeam._cart.criteria.sums import Summed
from hornbeam._cart.search.slots import UNORDERED, UNUSED, Slots
from hornbeam._cart.search.tables import NEAR_BYTES, Codes, prefetch_row
from hornbeam._jit import Array, Int32s, Record, inline, record
from hornbeam._jit.simd import (
    LANES,
    LOOKAHEAD,
    Lanes,
    gather,
    gather_half,
    greatest,
    int32s_from,
    lane_numbers,
    least,
    load,
    maximum,
    minimum,
    permute,
    prefetch,
    store,
    to_float,
    where,
)

Reading = tuple[int, int, int, Lanes, Lanes, Lanes]
"""How to take the 32-bit words that hold a group's codes from a row, and the codes from those.

It has the number of words to gather, or zero if two loads hold all; the byte at which the first
load starts; the word at which the second does; and each lane's word, shift and mask.
"""


@record
class CodeReader(Record):
    """Gives one set of lanes for each row, with zeros in those that are not in use."""

    criterion: Summed
    codes: Codes
    slots: Slots
    block: Int32s
    keeps_codes: bool = False
    """Whether `block` holds the codes of the whole node, which has only one group."""

    @inline
    def reading(self, group: int) -> Reading:
        """Codes that lie close together are loaded at once, and shuffled into their lanes."""
        codes, columns = self.codes, load(self.slots.column, group)
        bits = gather(codes.first_bit, 0, columns)
        words, first, second, n_gathered = bits >> 5, 0, 0, 0
        if codes.row_size > 4 * LANES:
            # The loads end at the last word, so that they touch no cache line of the next row.
            last = int(greatest(words))
            span = last - int(least(words))
            if span < 2 * LANES:
                second = span & LANES
                first = maximum(last + 1 - LANES - second, 0)
            else:
                n_gathered = self.slots.used(group)
        masks = where(load(self.slots.kind, group) == UNUSED, 0, gather(codes.mask, 0, columns))
        return n_gathered, 4 * first, second, words - first, bits & 31, masks

    @inline
    def codes_of(self, number: int, reading: Reading) -> Lanes:
        n_gathered, first, second, indices, shifts, masks = reading
        at = self.criterion.row(number) * self.codes.row_size + first
        row = int32s_from(self.codes.bytes, at)
        if not n_gathered:
            near, far = permute(load(row, 0), indices), permute(load(row, second), indices)
            words = where(indices < LANES, near, far)
        elif n_gathered > LANES // 2:
            words = gather(row, 0, indices)
        else:
            words = gather_half(row, 0, indices)
        return words >> shifts & masks

    @inline
    def read_run(self, group: int, reading: Reading, first: int, count: int) -> int:
        """Put `Slots.width` codes for each of some row numbers in `block`, and return where."""
        n_gathered, start, second, indices, shifts, masks = reading
        width = self.slots.width(group)
        at = first * width * self.keeps_codes
        # With constant arguments, the commonest loops lose their branches.
        if n_gathered or second:
            self.read_with(reading, first, count, at, width)
        else:
            self.read_with((0, start, 0, indices, shifts, masks), first, count, at, width)
        return at

    @inline
    def read_with(self, reading: Reading, first: int, count: int, at: int, width: int) -> None:
        codes, (n_gathered, start, second, indices, _, _) = self.codes, reading
        is_far, end = len(codes.bytes) > NEAR_BYTES, start + 4 * (second + LANES) - 1
        for number in range(first, first + count):
            store(self.block, at, self.codes_of(number, reading))
            at += width
            if is_far:
                ahead = self.criterion.row(number + LOOKAHEAD) * codes.row_size
                if n_gathered:
                    prefetch_row(codes.bytes, ahead, 4 * indices, 1)
                else:
                    prefetch(codes.bytes, ahead + start)
                    prefetch(codes.bytes, ahead + end)

    @inline
    def copy_lane(self, slot: int, at: int, cells: Array, first: int, count: int) -> None:
        """From the rows that `block` has from `at`, to a run of `Splitter.cells`."""
        lane, blank_code = slot % LANES, self.slots.blank_code(slot)
        width, is_unordered = self.slots.width(slot - lane), int(self.slots.kind[slot] == UNORDERED)
        for index in range(0, count, LANES):
            steps = minimum(lane_numbers(), count - 1 - index) * width
            codes = gather(self.block, at + index * width + lane, steps)
            store(
                cells,
                first + index,
                where(codes == blank_code, nan, to_float(codes - is_unordered)),
            )


def new_reader(slots: Slots, codes: Codes, most_rows: int) -> CodeReader:
    """For runs of up to `most_rows` rows."""
    block = np.empty(min(slots.criterion.run, most_rows) * LANES, np.int32)
    return CodeReader(criterion=slots.criterion, codes=codes, slots=slots, block=block)
