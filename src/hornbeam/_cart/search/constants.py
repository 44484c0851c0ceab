"""Remembers where columns are constant. They stay so in every node below, which can skip them."""

import numpy as np

from hornbeam._cart.criteria.base import Criterion
from hornbeam._cart.search.tables import Codes
from hornbeam._jit import Array, Int32s, Record, inline, kernel, record
from hornbeam._jit.simd import (
    LANES,
    Lanes,
    bit_count,
    broadcast,
    compress,
    gather,
    lane_bits,
    lane_numbers,
    load,
    minimum,
    store,
    where,
)


@record
class ConstantColumns(Record):
    """For each column, the positions of the last node in which it was found to be constant.

    Only the thread that starts a tree clears it. The states of its helpers last for that one tree.
    """

    criterion: Criterion
    starts: Int32s
    stops: Int32s
    differences: Int32s
    """For each 32-bit word of a row of codes, the bits in which some rows differ."""
    varying: Int32s

    @inline
    def start_tree(self) -> None:
        for column in range(len(self.stops)):
            self.stops[column] = 0

    @inline
    def add(self, column: int) -> None:
        """At the criterion's node."""
        criterion = self.criterion
        self.starts[column], self.stops[column] = criterion.start, criterion.start + criterion.size

    @inline
    def has(self, column: int) -> bool:
        start, stop = self.criterion.start, self.criterion.start + self.criterion.size
        return (self.starts[column] <= start) & (stop <= self.stops[column])

    @kernel
    def list_varying(self, codes: Codes) -> int:
        """Compare whole rows, add all constant columns, and count the others into `varying`."""
        criterion, n_columns, count = self.criterion, len(codes.top), 0
        for at in range(0, codes.row_size, 4 * LANES):
            first_words, differences = codes.words_from(criterion.row(0), at), broadcast(0)
            for number in range(1, criterion.size):
                differences |= codes.words_from(criterion.row(number), at) ^ first_words
            store(self.differences, at >> 2, differences)
        for first in range(0, n_columns, LANES):
            bits, masks = load(codes.first_bit, first), load(codes.mask, first)
            varies = gather(self.differences, 0, bits >> 5) >> (bits & 31) & masks != 0
            count = self.sort_out(first, varies, count)
        return count

    @kernel
    def list_unequal(self, table: Array, n_columns: int) -> int:
        """`list_varying` for a row-major table of eight columns or more. NaN counts as unequal."""
        criterion, count = self.criterion, 0
        for start in range(0, n_columns, LANES):
            first = minimum(start, n_columns - LANES)
            cells = load(table, criterion.row(0) * n_columns + first)
            varies = cells != cells
            for number in range(1, criterion.size):
                varies |= load(table, criterion.row(number) * n_columns + first) != cells
            count = self.sort_out(first, varies, count)
        return count

    @inline
    def sort_out(self, first: int, varies: Lanes, count: int) -> int:
        """Of eight columns, list those that vary after `count` others, and add the rest."""
        start, stop = self.criterion.start, self.criterion.start + self.criterion.size
        starts, stops = load(self.starts, first), load(self.stops, first)
        stays = varies | (starts <= start) & (stop <= stops)
        store(self.starts, first, where(stays, starts, start))
        store(self.stops, first, where(stays, stops, stop))
        store(self.varying, count, compress(lane_numbers() + first, lane_bits(varies)))
        return count + bit_count(lane_bits(varies))


def new_constant_columns(criterion: Criterion, n_columns: int) -> ConstantColumns:
    starts, stops = np.zeros((2, n_columns + LANES), np.int32)
    differences, varying = np.empty((2, n_columns + LANES), np.int32)
    return ConstantColumns(
        criterion=criterion, starts=starts, stops=stops, differences=differences, varying=varying
    )
