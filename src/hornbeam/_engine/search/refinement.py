"""Sorts and scans the rows of the live buckets: those whose bound still reaches the floor."""

from hornbeam._engine.jit import Array, Record, inline, kernel, record
from hornbeam._engine.jit.lanes import (
    LANES,
    bit_count,
    compress,
    gather,
    lane_bits,
    lane_numbers,
    store,
    where,
)
from hornbeam._engine.search.buckets import Buckets
from hornbeam._engine.search.histograms import Histogram, bucket_of
from hornbeam._engine.search.scanner import NUMBER_BITS, Scanner
from hornbeam._engine.search.slots import BLANKS_LEFT, NO_BLANKS
from hornbeam._engine.sorting import sort_words


@record
class Refiner(Record):
    buckets: Buckets
    scanner: Scanner
    is_live: Array
    live_codes: Array
    live_numbers: Array

    @kernel
    def refine(self) -> None:
        buckets = self.buckets
        for index in range(buckets.n_waiting):
            histogram = buckets.waiting[index]
            for lane in range(LANES):
                if buckets.best_bound[histogram.group + lane] >= buckets.contest.floor:
                    self.scan_live(histogram, lane, self.sort_live(histogram, lane))
        buckets.n_waiting = buckets.used = 0

    @inline
    def ranges_of(self, slot: int) -> tuple[int, int, int]:
        ranges = self.buckets.histograms
        return int(ranges.lowest[slot]), int(ranges.shift[slot]), int(ranges.last[slot])

    @inline
    def is_bucket_live(self, histogram: Histogram, lane: int, bucket: int) -> bool:
        bound = self.buckets.histograms.arena[histogram.bounds + bucket * LANES + lane]
        return bound >= self.buckets.contest.floor

    @kernel
    def sort_live(self, histogram: Histogram, lane: int) -> int:
        """Sort the rows of one lane's live buckets into words, and return how many there are."""
        buckets, scanner, is_live, slot = (
            self.buckets,
            self.scanner,
            self.is_live,
            histogram.group + lane,
        )
        criterion, column = buckets.criterion, int(buckets.slots.column[slot])
        lowest, shift, last = self.ranges_of(slot)
        for bucket in range(1, last + 1):
            is_live[bucket] = self.is_bucket_live(histogram, lane, bucket)
        blank_code = where(buckets.slots.kind[slot] == NO_BLANKS, -1, 0)
        live_codes, live_numbers, count = self.live_codes, self.live_numbers, 0
        for first in range(0, criterion.size, LANES):
            codes = buckets.histograms.codes.down(criterion.rows_from(first), column)
            places = where(codes == blank_code, 0, bucket_of(codes, lowest, shift, last))
            chosen = lane_bits(gather(is_live, 0, where(criterion.inside(first), places, 0)) != 0)
            store(live_codes, count, compress(codes, chosen))
            store(live_numbers, count, compress(lane_numbers() + first, chosen))
            count += bit_count(chosen)
        words = scanner.words
        for index in range(count):
            words[index] = int(live_codes[index]) << NUMBER_BITS | int(live_numbers[index])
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
        histograms, scanner, criterion = (
            self.buckets.histograms,
            self.scanner,
            self.buckets.criterion,
        )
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
