"""Divides a node's rows between its children."""

from math import inf, nan

import numpy as np

from hornbeam._cart.criteria.base import Criterion
from hornbeam._cart.search.splitter import Splitter
from hornbeam._jit import Float64s, Int32s, Record, inline, kernel, record
from hornbeam._jit.simd import (
    LANES,
    bit_count,
    broadcast,
    compress,
    greatest,
    lane_bits,
    least,
    load,
    maximum,
    minimum,
    store,
    where,
)


@record
class Partition(Record):
    """Divides the criterion's node by the column that is in `cells`."""

    criterion: Criterion
    cells: Float64s
    left_rows: Int32s
    right_rows: Int32s
    finds_neighbours: bool
    has_blanks: bool = False
    lower_row: int = 0
    upper_row: int = 0
    """Tagged rows: with the greatest cell up to the cut, and (or -1) with the least above it."""

    @inline
    def note_sorted(self, n_left: int) -> None:
        """In place of `divide`, for rows that are in the order of a column without blanks."""
        rows, middle = self.criterion.rows, self.criterion.start + n_left
        self.has_blanks, self.lower_row, self.upper_row = False, rows[middle - 1], rows[middle]

    @kernel
    def divide(self, cut: float, blanks_left: bool) -> int:
        """Put the left child's rows first, keeping their order, and return how many they are."""
        cells, left_rows, right_rows = self.cells, self.left_rows, self.right_rows
        rows, start, size = self.criterion.rows, self.criterion.start, self.criterion.size
        blank = where(blanks_left, -inf, nan)
        n_left = n_right = blanks = 0
        lower, upper = broadcast(-inf), broadcast(inf)
        lower_rows, upper_rows = broadcast(-1), broadcast(-1)
        for first in range(0, size, LANES):
            here, their_rows = load(cells, first), load(rows, start + first)
            is_inside = self.criterion.inside(first)
            if self.finds_neighbours:
                is_lower, is_upper = (here <= cut) & is_inside, (here > cut) & is_inside
                lower_rows = where(is_lower & (here >= lower), their_rows, lower_rows)
                upper_rows = where(is_upper & (here <= upper), their_rows, upper_rows)
                lower = maximum(where(is_lower, here, -inf), lower)
                upper = minimum(where(is_upper, here, inf), upper)
            inside = lane_bits(is_inside)
            blanks |= lane_bits(here != here)
            goes_left = lane_bits(where(here == here, here, blank) <= cut) & inside
            store(left_rows, n_left, compress(their_rows, goes_left))
            store(right_rows, n_right, compress(their_rows, goes_left ^ inside))
            n_left, n_right = n_left + bit_count(goes_left), n_right + bit_count(goes_left ^ inside)
        self.has_blanks = blanks != 0
        if self.finds_neighbours:
            self.lower_row = greatest(where(lower == greatest(lower), lower_rows, -1))
            self.upper_row = greatest(where(upper == least(upper), upper_rows, -1))
        for first in range(0, n_right, LANES):
            store(left_rows, n_left + first, load(right_rows, first))
        # The positions after the node's may be another thread's, so its last few go one by one.
        whole_lanes = size - size % LANES
        for first in range(0, whole_lanes, LANES):
            store(rows, start + first, load(left_rows, first))
        for number in range(whole_lanes, size):
            rows[start + number] = left_rows[number]
        return n_left


def new_partition(splitter: Splitter) -> Partition:
    """It works in the splitter's arrays: the search is done with the scanner's by then."""
    criterion, scanner = splitter.best_split.criterion, splitter.scanner
    return Partition(
        criterion=criterion,
        cells=splitter.cells,
        finds_neighbours=not splitter.draws_cuts,
        left_rows=np.frombuffer(scanner.words, np.int32, criterion.run),
        right_rows=np.frombuffer(scanner.spare, np.int32, criterion.run),
    )
