"""Sorts and scans the rows of the live buckets: those whose bound still reaches the floor."""

from math import inf, nan

from hornbeam._engine.jit import Array, Record, inline, kernel, record
from hornbeam._engine.jit.lanes import (
    LANES,
    LOOKAHEAD,
    Lanes,
    bit_count,
    compress,
    gather,
    inside_bits,
    lane_bits,
    lane_numbers,
    load,
    lowest_bit,
    maximum,
    minimum,
    spread,
    store,
    to_float,
    where,
)
from hornbeam._engine.search.buckets import Buckets
from hornbeam._engine.search.histograms import Histogram, bucket_of, first_code
from hornbeam._engine.search.scanner import NUMBER_BITS, Scanner
from hornbeam._engine.search.slots import BLANKS_LEFT, NO_BLANKS
from hornbeam._engine.sorting import sort_words


@record
class Refiner(Record):
    buckets: Buckets
    scanner: Scanner
    marks: Array
    """For each row number, a bit for every lane in which it may be in a live bucket."""
    live_numbers: Array
    cells: Array
    loaded_column: int = 0
    """The column that led when rows were last marked. It is kept in `cells`, as it often wins."""

    @kernel
    def refine(self) -> None:
        buckets, contest = self.buckets, self.buckets.contest
        for index in range(buckets.n_waiting):
            histogram, lanes = buckets.waiting[index], 0
            for lane in range(LANES):
                lanes |= self.is_lane_live(histogram, lane) << lane
            if lanes:
                self.mark_rows(histogram)
            while lanes:
                lane = lowest_bit(lanes)
                lanes &= lanes - 1
                contest.compare_notes()
                if buckets.best_bound[histogram.group + lane] >= contest.floor:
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
        arena, codes = buckets.histograms.arena, buckets.histograms.reader.codes
        column = int(buckets.slots.column[slot])
        arena[histogram.bounds + lane] = -inf  # Bucket 0 stands for blanks, which need no sorting.
        is_live = buckets.best_bound[slot] >= buckets.contest.floor
        if not is_live or not codes.knows_ties(column):
            return is_live
        (lowest, shift, last), is_live = self.ranges_of(slot), False
        for bucket in range(1, last + 1):
            if self.is_bucket_live(histogram, lane, bucket):
                low = first_code(bucket, lowest, shift, last)
                high = minimum(
                    first_code(bucket + 1, lowest, shift, last) - 1, int(codes.top[column])
                )
                if codes.has_one_value(column, low, high):
                    arena[histogram.bounds + bucket * LANES + lane] = -inf
                else:
                    is_live = True
        return is_live

    @inline
    def live_codes(self, histogram: Histogram) -> tuple[Lanes, Lanes, Lanes, Lanes]:
        """The starts and stops of two ranges of codes that cover each lane's live buckets."""
        ranges, group, floor = self.buckets.histograms, histogram.group, self.buckets.contest.floor
        lowest, shift, last = (
            load(ranges.lowest, group),
            load(ranges.shift, group),
            load(ranges.last, group),
        )
        first, final, gap_stop, gap = last + 1, spread(0), spread(0), spread(0)
        for bucket in range(1, histogram.n_buckets - 1):
            is_live = (load(ranges.arena, histogram.bounds + bucket * LANES) >= floor) & (
                last >= bucket
            )
            dead = where(is_live & (final > 0), bucket - 1 - final, 0)
            gap_stop, gap = where(dead > gap, bucket, gap_stop), maximum(dead, gap)
            first, final = (
                minimum(where(is_live, bucket, first), first),
                where(is_live, bucket, final),
            )
        gap_stop = maximum(gap_stop, first)
        return (
            first_code(first, lowest, shift, last),
            first_code(gap_stop - gap, lowest, shift, last),
            first_code(gap_stop, lowest, shift, last),
            first_code(final + 1, lowest, shift, last),
        )

    @kernel
    def mark_rows(self, histogram: Histogram) -> None:
        histograms, criterion, group = (
            self.buckets.histograms,
            self.buckets.criterion,
            histogram.group,
        )
        reader, marks, columns = (
            histograms.reader,
            self.marks,
            load(self.buckets.slots.column, group),
        )
        start, gap_start, gap_stop, stop = self.live_codes(histogram)
        leading = lane_bits(columns == self.buckets.contest.column)
        for first in range(0, criterion.size, LOOKAHEAD):
            count, at = minimum(criterion.size - first, LOOKAHEAD), first * LANES
            if not histograms.keeps_codes:
                ahead = criterion.start + first + 2 * LOOKAHEAD
                for index in range(count):
                    reader.codes.prefetch_row(criterion.rows[ahead + index], columns)
                at = histograms.read(group, first, count)
            for index in range(count):
                codes = load(reader.block, at + index * LANES)
                is_low = (codes >= start) & (codes < gap_start)
                marks[first + index] = lane_bits(is_low | (codes >= gap_stop) & (codes < stop))
            if leading:
                self.keep_cells(group + lowest_bit(leading), first, count, at + lowest_bit(leading))

    @inline
    def keep_cells(self, slot: int, first: int, count: int, at: int) -> None:
        """Copy one lane of the reader's block to `cells`."""
        slots, block = self.buckets.slots, self.buckets.histograms.reader.block
        blank_code, self.loaded_column = (
            where(slots.kind[slot] == NO_BLANKS, -1, 0),
            slots.column[slot],
        )
        for index in range(0, count, LANES):
            steps = minimum(lane_numbers(), count - 1 - index) * LANES
            codes = gather(block, at + index * LANES, steps)
            store(self.cells, first + index, where(codes == blank_code, nan, to_float(codes)))

    @inline
    def list_marked(self, lane: int) -> int:
        criterion, numbers, count = self.buckets.criterion, self.live_numbers, 0
        for first in range(0, criterion.size, LANES):
            chosen = lane_bits(load(self.marks, first) & 1 << lane > 0) & inside_bits(
                first, criterion.size
            )
            store(numbers, count, compress(lane_numbers() + first, chosen))
            count += bit_count(chosen)
        store(numbers, count, spread(0))
        return count

    @kernel
    def sort_marked(self, histogram: Histogram, lane: int) -> int:
        """Sort the rows in one lane's live buckets into words, and return how many there are."""
        buckets, scanner, criterion = self.buckets, self.scanner, self.buckets.criterion
        arena, codes, slot = (
            buckets.histograms.arena,
            buckets.histograms.reader.codes,
            histogram.group + lane,
        )
        numbers, words, n_marked, count = (
            self.live_numbers,
            scanner.words,
            self.list_marked(lane),
            0,
        )
        lowest, shift, last = self.ranges_of(slot)
        blank_code = where(buckets.slots.kind[slot] == NO_BLANKS, -1, 0)
        for first in range(0, n_marked, LANES):
            marked = load(numbers, first)
            here = codes.down(
                gather(criterion.rows, criterion.start, marked), int(buckets.slots.column[slot])
            )
            places = where(here == blank_code, 0, bucket_of(here, lowest, shift, last))
            bounds = gather(arena, histogram.bounds + lane, places * LANES)
            chosen = lane_bits(bounds >= buckets.contest.floor) & inside_bits(first, n_marked)
            store(words, count, compress(here, chosen))
            store(numbers, count, compress(marked, chosen))
            count += bit_count(chosen)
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
        histograms, criterion = self.buckets.histograms, self.buckets.criterion
        scanner = self.scanner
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
