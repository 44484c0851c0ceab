"""Sorts and scans the rows of the live bins: those whose bound can still tie the best.

One pass marks rows for all lanes of a group, by two ranges of codes that cover the live bins.
Each lane then looks closely at its marked rows alone.
"""

from math import inf

import numpy as np

from hornbeam._cart.criteria.base import NUMBER_BITS
from hornbeam._cart.criteria.sums import Summed
from hornbeam._cart.search.best_split import BestSplit
from hornbeam._cart.search.bin_search import BinSearch
from hornbeam._cart.search.histograms import Histogram, Histograms, bin_of, first_code
from hornbeam._cart.search.scanner import Scanner
from hornbeam._cart.search.slots import BLANKS_LEFT, Slots
from hornbeam._jit import Array, Float64s, Int32s, Record, UInt8s, inline, kernel, record
from hornbeam._jit.simd import (
    LANES,
    LOOKAHEAD,
    Lanes,
    bit_count,
    broadcast,
    compress,
    gather,
    inside_bits,
    lane_bits,
    lane_numbers,
    load,
    lowest_bit,
    maximum,
    minimum,
    permute,
    store,
    where,
)
from hornbeam._numerics.sorting import sort_words


@record
class Refiner(Record):
    """Searches inside the live bins of the histograms that wait in `bin_search`."""

    bin_search: BinSearch
    scanner: Scanner
    best_split: BestSplit
    criterion: Summed
    slots: Slots
    histograms: Histograms
    marks: UInt8s
    """For each row number, a bit for every lane in which it may be in a live bin."""
    numbers: Int32s
    cells: Float64s
    """The splitter's. The column that leads while rows are read is kept there, as it often wins."""

    @kernel
    def refine(self, loaded_column: int) -> int:
        """Takes and returns the column that is in `cells`."""
        bin_search, best_split = self.bin_search, self.best_split
        for index in range(bin_search.n_waiting):
            histogram, lanes = bin_search.waiting[index], 0
            for lane in range(LANES):
                lanes |= self.is_lane_live(histogram, lane) << lane
            if lanes and self.mark(histogram):
                loaded_column = best_split.column
            while lanes:
                lane = lowest_bit(lanes)
                lanes &= lanes - 1
                best_split.sync_best_gain()
                if bin_search.best_bound[histogram.group + lane] >= best_split.tie_threshold:
                    self.scan_live(histogram, lane)
        bin_search.n_waiting = bin_search.used = 0
        return loaded_column

    @inline
    def is_bin_live(self, histogram: Histogram, lane: int, bin_index: int) -> bool:
        bound = self.histograms.arena[histogram.bounds + bin_index * LANES + lane]
        return bound >= self.best_split.tie_threshold

    @inline
    def is_lane_live(self, histogram: Histogram, lane: int) -> bool:
        """Also rules out the bins that are known to hold a single, common value."""
        slot = histogram.group + lane
        arena, codes = self.histograms.arena, self.histograms.reader.codes
        column = int(self.slots.column[slot])
        arena[histogram.bounds + lane] = -inf  # Bin 0 stands for blanks, which need no sorting.
        is_live = self.bin_search.best_bound[slot] >= self.best_split.tie_threshold
        if not is_live or not codes.knows_ties(column):
            return is_live
        (lowest, shift, last), is_live = self.histograms.ranges_of(slot), False
        for bin_index in range(1, last + 1):
            if self.is_bin_live(histogram, lane, bin_index):
                low = first_code(bin_index, lowest, shift, last)
                high = first_code(bin_index + 1, lowest, shift, last) - 1
                if codes.has_one_value(column, low, minimum(high, int(codes.top[column]))):
                    arena[histogram.bounds + bin_index * LANES + lane] = -inf
                else:
                    is_live = True
        return is_live

    @kernel
    def scan_live(self, histogram: Histogram, lane: int) -> None:
        scanner, slots, slot = self.scanner, self.slots, histogram.group + lane
        lowest, shift, last = self.histograms.ranges_of(slot)
        scanner.begin(int(slots.column[slot]), slots.kind[slot] == BLANKS_LEFT)
        words, first, passed = scanner.words, 0, 0
        count = self.list_words(histogram, lane, words)
        sort_words(words, 0, count, NUMBER_BITS, scanner.spare, scanner.counts)
        while first < count:
            bin_index, stop = bin_of(words[first] >> NUMBER_BITS, lowest, shift, last), first + 1
            next_code = first_code(bin_index + 1, lowest, shift, last)
            while stop < count and words[stop] >> NUMBER_BITS < next_code:
                stop += 1
            varies = words[first] >> NUMBER_BITS != words[stop - 1] >> NUMBER_BITS
            if varies and self.is_bin_live(histogram, lane, bin_index):
                self.move_bins(histogram, lane, passed, bin_index)
                scanner.scan(first, stop)
                passed = bin_index + 1
            first = stop

    @inline
    def move_bins(self, histogram: Histogram, lane: int, first: int, stop: int) -> None:
        """Move whole bins to the scanner's left side."""
        histograms, criterion, scanner = self.histograms, self.criterion, self.scanner
        (first_field, stop_field), at = criterion.weight_fields(), lane * histogram.lane_step
        for field in range(histograms.width):
            moved = 0.0
            for bin_index in range(first, stop):
                moved += histograms.arena[at + histograms.place_of(histogram, bin_index, field)]
            if field < criterion.width:
                criterion.left[field] += moved
            if field == histograms.rows_field:
                scanner.left_rows += int(moved)
            if first_field <= field < stop_field:
                scanner.left_weight += moved
        if not self.best_split.counts_rows:  # The weights stand for the rows, or none are needed.
            scanner.left_rows = 0 if len(criterion.row_weight) else int(scanner.left_weight)

    @inline
    def live_codes(self, histogram: Histogram) -> tuple[Lanes, Lanes, Lanes, Lanes]:
        """Where each lane's live codes start and stop, and between those their widest gap."""
        arena, tie_threshold = self.histograms.arena, self.best_split.tie_threshold
        lowest, shift, last = self.histograms.ranges_of_group(histogram.group)
        first, final, gap_stop, gap = last + 1, broadcast(0), broadcast(0), broadcast(0)
        for bin_index in range(1, histogram.n_bins - 1):
            bounds = load(arena, histogram.bounds + bin_index * LANES)
            is_live = (bounds >= tie_threshold) & (last >= bin_index)
            dead = where(is_live & (final > 0), bin_index - 1 - final, 0)
            gap_stop, gap = where(dead > gap, bin_index, gap_stop), maximum(dead, gap)
            first = where(is_live, minimum(first, bin_index), first)
            final = where(is_live, bin_index, final)
        gap_stop = maximum(gap_stop, first)
        return (
            first_code(first, lowest, shift, last),
            first_code(gap_stop - gap, lowest, shift, last),
            first_code(gap_stop, lowest, shift, last),
            first_code(final + 1, lowest, shift, last),
        )

    @kernel
    def mark(self, histogram: Histogram) -> bool:
        """Returns whether it has put the leading column in `cells`."""
        criterion, reader, group = self.criterion, self.histograms.reader, histogram.group
        columns, reading = load(self.slots.column, group), reader.reading(group)
        leading, width = lane_bits(columns == self.best_split.column), self.slots.width(group)
        start, gap_start, gap_stop, stop = self.live_codes(histogram)
        lanes, n_more = lane_numbers() & width - 1, int(width < LANES)  # Two rows may fit.
        start, stop = permute(start, lanes), permute(stop, lanes)
        gap_start, gap_stop = permute(gap_start, lanes), permute(gap_stop, lanes)
        for first in range(0, criterion.size, 2 * LOOKAHEAD):
            count, at = minimum(criterion.size - first, 2 * LOOKAHEAD), first * width
            if not reader.keeps_codes:
                at = reader.read_run(group, reading, first, count)
                if leading:
                    reader.copy_lane(group + lowest_bit(leading), at, self.cells, first, count)
            number = first
            for place in range(at, at + count * width, LANES):
                codes = load(reader.block, place)
                is_before_gap = (codes >= start) & (codes < gap_start)
                bits = lane_bits(is_before_gap | (codes >= gap_stop) & (codes < stop))
                self.marks[number + 1], self.marks[number] = bits >> LANES // 2, bits
                number += 1 + n_more
        return leading != 0 and not reader.keeps_codes

    @inline
    def list_marked(self, lane: int) -> int:
        size, count = self.criterion.size, 0
        for first in range(0, size, LANES):
            chosen = lane_bits(load(self.marks, first) & 1 << lane > 0) & inside_bits(first, size)
            store(self.numbers, count, compress(lane_numbers() + first, chosen))
            count += bit_count(chosen)
        store(self.numbers, count, broadcast(0))
        return count

    @kernel
    def list_words(self, histogram: Histogram, lane: int, words: Array) -> int:
        """Make a word of each row in one lane's live bins, and return how many there are."""
        criterion, histograms, numbers = self.criterion, self.histograms, self.numbers
        slot, n_marked, count = histogram.group + lane, self.list_marked(lane), 0
        column, blank_code = int(self.slots.column[slot]), self.slots.blank_code(slot)
        lowest, shift, last = histograms.ranges_of(slot)
        for first in range(0, n_marked, LANES):
            marked = load(numbers, first)
            rows = criterion.untagged(gather(criterion.rows, criterion.start, marked))
            codes = histograms.reader.codes.down(rows, column)
            bins = where(codes == blank_code, 0, bin_of(codes, lowest, shift, last))
            bounds = gather(histograms.arena, histogram.bounds + lane, bins * LANES)
            chosen = lane_bits(bounds >= self.best_split.tie_threshold)
            chosen &= inside_bits(first, n_marked)
            store(words, count, compress(codes, chosen))
            store(numbers, count, compress(marked, chosen))
            count += bit_count(chosen)
        for index in range(count):
            words[index] = words[index] << NUMBER_BITS | int(numbers[index])
        return count


def new_refiner(bin_search: BinSearch, scanner: Scanner, cells: Array) -> Refiner:
    """`numbers` lies in `scanner.spare`: it is used before the sort."""
    run = bin_search.criterion.run
    return Refiner(
        bin_search=bin_search,
        scanner=scanner,
        best_split=bin_search.best_split,
        criterion=bin_search.criterion,
        slots=bin_search.slots,
        histograms=bin_search.histograms,
        marks=np.empty(run, np.uint8),
        numbers=np.frombuffer(scanner.spare, np.int32, run),
        cells=cells,
    )
