"""Sorts and scans the rows of the live buckets: those whose bound still reaches the floor."""

from math import inf, nan

from hornbeam._engine.jit import Array, Record, inline, kernel, record
from hornbeam._engine.jit.lanes import (
    LANES,
    bit_count,
    compress,
    gather,
    lane_bits,
    lane_numbers,
    load,
    lowest_bit,
    minimum,
    spread,
    store,
    to_float,
    where,
)
from hornbeam._engine.search.buckets import Buckets
from hornbeam._engine.search.histograms import Histogram, bucket_of
from hornbeam._engine.search.scanner import NUMBER_BITS, Scanner
from hornbeam._engine.search.slots import BLANKS_LEFT, NO_BLANKS
from hornbeam._engine.sorting import sort_words

_CHUNK = 128


@record
class Refiner(Record):
    buckets: Buckets
    scanner: Scanner
    marks: Array
    """For each eight rows and each lane, a bit for every row that is in a live bucket."""
    live_numbers: Array
    cells: Array
    loaded_column: int = 0
    """The column that led when rows were last marked. It is kept in `cells`, as it often wins."""

    @kernel
    def refine(self) -> None:
        buckets = self.buckets
        for index in range(buckets.n_waiting):
            histogram, lanes = buckets.waiting[index], 0
            for lane in range(LANES):
                lanes |= self.is_lane_live(histogram, lane) << lane
            self.mark_rows(histogram, lanes)
            for lane in range(LANES):
                if (
                    lanes >> lane & 1
                    and buckets.best_bound[histogram.group + lane] >= buckets.contest.floor
                ):
                    self.scan_live(histogram, lane, self.sort_marked(histogram, lane))
        buckets.n_waiting = buckets.used = 0

    @inline
    def ranges_of(self, slot: int) -> tuple[int, int, int]:
        ranges = self.buckets.histograms
        return int(ranges.lowest[slot]), int(ranges.shift[slot]), int(ranges.last[slot])

    @inline
    def is_bucket_live(self, histogram: Histogram, lane: int, bucket: int) -> bool:
        bound = self.buckets.histograms.arena[histogram.bounds + bucket * LANES + lane]
        return bound >= self.buckets.contest.floor

    @inline
    def is_lane_live(self, histogram: Histogram, lane: int) -> bool:
        """Also rules out the buckets that are known to hold a single, common value."""
        buckets, slot = self.buckets, histogram.group + lane
        arena = buckets.histograms.arena
        codes = buckets.histograms.codes
        column = int(buckets.slots.column[slot])
        arena[histogram.bounds + lane] = -inf  # Bucket 0 stands for blanks, which need no sorting.
        is_live = buckets.best_bound[slot] >= buckets.contest.floor
        if not is_live or not codes.knows_ties(column):
            return is_live
        (lowest, shift, last), is_live = self.ranges_of(slot), False
        for bucket in range(1, last + 1):
            if self.is_bucket_live(histogram, lane, bucket):
                low = lowest + (bucket - 1 << shift) if bucket > 1 else 0
                high = lowest + (bucket << shift) - 1 if bucket < last else int(codes.top[column])
                if codes.has_one_value(column, low, high):
                    arena[histogram.bounds + bucket * LANES + lane] = -inf
                else:
                    is_live = True
        return is_live

    @kernel
    def mark_rows(self, histogram: Histogram, lanes: int) -> None:
        """All lanes take a few rows in turn, so that each row comes from memory once."""
        buckets, criterion, floor = self.buckets, self.buckets.criterion, self.buckets.contest.floor
        arena, codes = buckets.histograms.arena, buckets.histograms.codes
        for chunk in range(0, criterion.size if lanes else 0, _CHUNK):
            lanes_left = lanes
            while lanes_left:
                lane = lowest_bit(lanes_left)
                lanes_left &= lanes_left - 1
                slot, bounds = histogram.group + lane, histogram.bounds + lane
                lowest, shift, last = self.ranges_of(slot)
                column = int(buckets.slots.column[slot])
                blank_code = where(buckets.slots.kind[slot] == NO_BLANKS, -1, 0)
                for first in range(chunk, minimum(chunk + _CHUNK, criterion.size), LANES):
                    here = codes.down(criterion.rows_from(first), column)
                    if column == buckets.contest.column:
                        store(self.cells, first, where(here == blank_code, nan, to_float(here)))
                        self.loaded_column = column
                    places = where(here == blank_code, 0, bucket_of(here, lowest, shift, last))
                    self.marks[first + lane] = lane_bits(
                        gather(arena, bounds, places * LANES) >= floor
                    )

    @kernel
    def sort_marked(self, histogram: Histogram, lane: int) -> int:
        """Sort one lane's marked rows into words, and return how many there are."""
        buckets, scanner, criterion = self.buckets, self.scanner, self.buckets.criterion
        numbers, words, count = self.live_numbers, scanner.words, 0
        for first in range(0, criterion.size, LANES):
            chosen = (
                int(self.marks[first + lane]) & (1 << minimum(criterion.size - first, LANES)) - 1
            )
            store(numbers, count, compress(lane_numbers() + first, chosen))
            count += bit_count(chosen)
        store(numbers, count, spread(0))
        column = int(buckets.slots.column[histogram.group + lane])
        for first in range(0, count, LANES):
            rows = gather(criterion.rows, criterion.start, load(numbers, first))
            store(words, first, buckets.histograms.codes.down(rows, column))
        for index in range(count):
            words[index] = words[index] << NUMBER_BITS | int(numbers[index])
        sort_words(words, 0, count, NUMBER_BITS, scanner.spare, scanner.counts)
        return count

    @kernel
    def scan_live(self, histogram: Histogram, lane: int, count: int) -> None:
        scanner, slots, slot = self.scanner, self.buckets.slots, histogram.group + lane
        lowest, shift, last = self.ranges_of(slot)
        scanner.begin(int(slots.column[slot]), slots.kind[slot] == BLANKS_LEFT)
        words, first, passed = scanner.words, 0, 0
        while first < count:
            bucket, stop = bucket_of(words[first] >> NUMBER_BITS, lowest, shift, last), first + 1
            while (
                stop < count
                and bucket_of(words[stop] >> NUMBER_BITS, lowest, shift, last) == bucket
            ):
                stop += 1
            varies = words[first] >> NUMBER_BITS != words[stop - 1] >> NUMBER_BITS
            if varies and self.is_bucket_live(histogram, lane, bucket):
                self.move_buckets(histogram.sums + lane * histogram.lane_size, passed, bucket)
                scanner.scan(first, stop)
                passed = bucket + 1
            first = stop

    @inline
    def move_buckets(self, sums: int, first: int, stop: int) -> None:
        """Move whole buckets to the scanner's left side."""
        histograms = self.buckets.histograms
        scanner = self.scanner
        criterion = self.buckets.criterion
        first_slot, stop_slot = criterion.weight_slots()
        for slot in range(histograms.width):
            moved = 0.0
            for bucket in range(first, stop):
                moved += histograms.arena[sums + bucket * histograms.width + slot]
            if slot < criterion.width:
                criterion.left[slot] += moved
            if slot == histograms.rows_slot:
                scanner.left_rows += int(moved)
            if first_slot <= slot < stop_slot:
                scanner.left_weight += moved
        if not scanner.contest.counts_rows:  # The weights stand for the rows, or none are needed.
            scanner.left_rows = 0 if len(criterion.row_weight) else int(scanner.left_weight)
