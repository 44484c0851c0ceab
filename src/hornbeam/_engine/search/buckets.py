"""The strategy for large nodes: sum ranges of codes, and sort only the ranges that could win.

The cuts between buckets are scored exactly. Inside a bucket, a channel's left sum and the left
weight stay within a parallelogram: one pair of sides takes the greatest amounts first, the other
the least. The channel's part of the gain is convex, so it is greatest at one of the four corners.
A column of few values gets a bucket for each, and needs no more than the first step.
"""

from math import inf

from hornbeam._engine.jit import Array, Record, Records, inline, kernel, record
from hornbeam._engine.jit.lanes import (
    LANES,
    Lanes,
    bit_length,
    gather,
    greatest,
    lane_numbers,
    load,
    maximum,
    minimum,
    spread,
    store,
    where,
)
from hornbeam._engine.search.code_lanes import CodeLanes
from hornbeam._engine.search.dense import SortingSplitter
from hornbeam._engine.search.scanner import NUMBER_BITS
from hornbeam._engine.search.slots import BLANKS_LEFT, BLANKS_RIGHT, NO_BLANKS, UNUSED
from hornbeam._engine.search.steps import NO_CUT, Steps
from hornbeam._engine.sorting import sort_words

MIN_BUCKETS, MAX_BUCKETS = 16, 1024
CHUNK = 128
"""Rows read at a time."""

_SAMPLE = 32
_ROWS_PER_BUCKET = 8
_SAFETY = 1 + 1e-6  # Covers the rounding of amounts and of the bound itself.


@record
class Histogram(Record):
    """Where one group's sums and bounds lie in the arena, while it waits to be refined."""

    group: int
    n_buckets: int
    """Bucket 0 is for blanks that go left, and a lane's last bucket for those that go right."""
    sums: int
    lane_size: int
    bounds: int


@record
class Buckets(Record):
    """Arrays by slot say how its codes map to buckets: `1 + (code - lowest >> shift)`, clamped."""

    splitter: SortingSplitter
    lanes: CodeLanes
    steps: Steps
    lowest: Array
    shift: Array
    last: Array
    """The last bucket for known cells."""
    best_bound: Array
    arena: Array
    waiting: Records[Histogram]
    is_live: Array
    n_waiting: int = 0
    used: int = 0
    width: int = 0
    """Doubles per bucket: the criterion's, then the number of rows if the contest needs it."""

    @inline
    def most_buckets(self) -> int:
        """The most for known cells that leave a group within half the arena."""
        per_bucket = LANES * (self.steps.criterion.width + 2)
        return minimum(len(self.arena) // (2 * per_bucket) - 4, MAX_BUCKETS)

    @kernel
    def search(self, group: int) -> None:
        self.width = self.steps.criterion.width + self.steps.contest.counts_rows
        histogram = self.waiting[self.n_waiting]
        needs_bounds = self.lay_out(group, histogram)
        self.fill(histogram)
        self.list_cuts(histogram)
        self.sum_terms(histogram, needs_bounds)
        self.steps.offer(group, histogram.n_buckets)
        if needs_bounds and greatest(load(self.best_bound, group)) >= self.steps.contest.floor:
            # Refining waits for the other groups, whose cuts may raise the floor.
            self.n_waiting += 1
            self.used = histogram.bounds + histogram.n_buckets * LANES
            if 2 * self.used > len(self.arena) or self.n_waiting == len(self.waiting):
                self.refine()

    @kernel
    def lay_out(self, group: int, histogram: Histogram) -> bool:
        """Choose each lane's buckets. Returns whether any may hold more than one value."""
        criterion, slots, block = self.steps.criterion, self.steps.slots, self.lanes.block
        most = self.most_buckets()
        wanted = criterion.size // (_ROWS_PER_BUCKET * criterion.n_scored)
        wanted = minimum(maximum(wanted, MIN_BUCKETS), most)
        countable = minimum(maximum(criterion.size, wanted), most)
        kinds = load(slots.kind, group)
        tops = where(kinds == UNUSED, 0, gather(self.lanes.codes.top, 0, load(slots.column, group)))
        firsts = where((kinds == BLANKS_RIGHT) | (kinds == BLANKS_LEFT), 1, 0)
        lows, highs = firsts, tops
        needs_bounds = greatest(tops - firsts) >= countable
        if needs_bounds:
            # Deep in a tree a column's codes may span a narrow range. A sample shows roughly which.
            count = minimum(_SAMPLE, criterion.size)
            self.lanes.read(group, criterion.start, count, criterion.size // count)
            lows, highs = tops, firsts
            for step in range(count):
                codes = load(block, step * LANES)
                lows, highs = (
                    minimum(where(codes < firsts, tops, codes), lows),
                    maximum(codes, highs),
                )
            margin = (maximum(highs - lows, 0) >> 3) + 1
            is_counted = tops - firsts < countable
            lows = where(is_counted, firsts, maximum(minimum(lows, highs) - margin, firsts))
            highs = where(is_counted, tops, minimum(highs + margin, tops))
        for lane in range(LANES):
            span, is_exact = (
                int(maximum(highs[lane] - lows[lane], 0)),
                tops[lane] - firsts[lane] < countable,
            )
            shift = 0 if is_exact else bit_length(span // wanted)
            self.lowest[group + lane], self.shift[group + lane] = lows[lane], shift
            self.last[group + lane] = 1 + (span >> shift)
            self.best_bound[group + lane] = -inf if is_exact else inf
        histogram.group, histogram.sums = group, self.used
        histogram.n_buckets = int(greatest(load(self.last, group))) + 2
        histogram.lane_size = histogram.n_buckets * self.width | LANES
        histogram.bounds = histogram.sums + histogram.lane_size * LANES
        return needs_bounds

    @kernel
    def fill(self, histogram: Histogram) -> None:
        criterion, slots, group = self.steps.criterion, self.steps.slots, histogram.group
        arena, block, width = self.arena, self.lanes.block, self.width
        for at in range(histogram.sums, histogram.bounds):
            arena[at] = 0.0
        kinds, last = load(slots.kind, group), load(self.last, group)
        lowest, shift = load(self.lowest, group), load(self.shift, group)
        blank_code = where(kinds == NO_BLANKS, -1, 0)
        blank_bucket = where(kinds == BLANKS_RIGHT, last + 1, 0)
        lane_start = lane_numbers() * histogram.lane_size + histogram.sums
        n_lanes, stop = slots.used(group), criterion.start + criterion.size
        for first in range(criterion.start, stop, CHUNK):
            count = minimum(CHUNK, stop - first)
            self.lanes.read(group, first, count, 1)
            for step in range(count):
                codes = load(block, step * LANES)
                buckets = where(
                    codes == blank_code, blank_bucket, _bucket(codes, lowest, shift, last)
                )
                store(block, step * LANES, buckets * width + lane_start)
            if n_lanes == LANES:  # As a constant, it unrolls the inner loop.
                criterion.add_rows(arena, block, first, count, LANES)
            elif n_lanes > LANES // 2:
                criterion.add_rows(arena, block, first, count, n_lanes)
            else:
                criterion.add_rows(arena, block, first, count, LANES // 2)
            for at in range(count * LANES if width > criterion.width else 0):
                arena[block[at] + criterion.width] += 1

    @inline
    def list_cuts(self, histogram: Histogram) -> None:
        steps, criterion, group, arena = (
            self.steps,
            self.steps.criterion,
            histogram.group,
            self.arena,
        )
        last, lowest, shift = (
            load(self.last, group),
            load(self.lowest, group),
            load(self.shift, group),
        )
        tops = gather(self.lanes.codes.top, 0, load(steps.slots.column, group))
        offsets = lane_numbers() * histogram.lane_size
        first_slot, stop_slot = criterion.weight_slots()
        left_weight = left_rows = spread(0.0)
        for bucket in range(histogram.n_buckets):
            at, weight = histogram.sums + bucket * self.width, spread(0.0)
            for slot in range(at + first_slot, at + stop_slot):
                weight += gather(arena, slot, offsets)
            left_weight += weight
            is_cut = (weight > 0) & (spread(bucket) > 0)
            if steps.contest.counts_rows:
                left_rows += gather(arena, at + criterion.width, offsets)
                is_cut &= steps.contest.allows_rows(left_rows)
            cuts = where(last > bucket, lowest + (spread(bucket) << shift) - 1, tops)
            store(steps.cuts, bucket * LANES, where(is_cut, cuts, NO_CUT))
            store(steps.left_weight, bucket * LANES, left_weight)

    @inline
    def sum_terms(self, histogram: Histogram, needs_bounds: bool) -> None:
        criterion, arena, bounds = self.steps.criterion, self.arena, histogram.bounds
        terms, left_weights = self.steps.terms, self.steps.left_weight
        offsets, least, most = lane_numbers() * histogram.lane_size, criterion.least, criterion.most
        per_amount = 1 / (most - least)
        for channel in range(criterion.n_scored):
            whole, mean = criterion.totals[channel], criterion.means[channel]
            before = weight_before = edge_before = spread(0.0)
            for bucket in range(histogram.n_buckets):
                at = bucket * LANES
                amount = gather(arena, histogram.sums + bucket * self.width + channel, offsets)
                left, left_weight = before + amount, load(left_weights, at)
                term = criterion.allowed_term(left, left_weight, whole, mean)
                store(terms, at, term + load(terms, at) if channel else term)
                if needs_bounds:
                    weight = left_weight - weight_before
                    high = minimum(maximum((amount - least * weight) * per_amount, 0.0), weight)
                    low = weight - high
                    edge = self.part(left, left_weight, whole, mean)
                    upper = self.part(before + most * high, weight_before + high, whole, mean)
                    lower = self.part(before + least * low, weight_before + low, whole, mean)
                    bound = maximum(maximum(edge_before, edge), maximum(upper, lower))
                    bound = where(weight > 1, bound * _SAFETY, -inf)
                    store(
                        arena, bounds + at, bound + load(arena, bounds + at) if channel else bound
                    )
                    edge_before = edge
                before, weight_before = left, left_weight
        best = spread(-inf)
        for bucket in range(1, histogram.n_buckets - 1 if needs_bounds else 0):
            is_known = load(self.last, histogram.group) >= bucket
            best = maximum(where(is_known, load(arena, bounds + bucket * LANES), -inf), best)
        store(
            self.best_bound, histogram.group, minimum(best, load(self.best_bound, histogram.group))
        )

    @inline
    def part(self, left: Lanes, left_weight: Lanes, whole: float, mean: float) -> Lanes:
        criterion = self.steps.criterion
        return criterion.combine(criterion.term(left, left_weight, whole, mean), left_weight)

    @kernel
    def refine(self) -> None:
        """Score the cuts inside every waiting bucket whose bound still reaches the floor."""
        for index in range(self.n_waiting):
            histogram = self.waiting[index]
            for lane in range(LANES):
                if self.best_bound[histogram.group + lane] >= self.steps.contest.floor:
                    self.scan_live(histogram, lane, self.sort_live(histogram, lane))
        self.n_waiting = self.used = 0

    @kernel
    def sort_live(self, histogram: Histogram, lane: int) -> int:
        """Sort the rows of one lane's live buckets into words, and return where those end."""
        splitter, criterion, slot = self.splitter, self.steps.criterion, histogram.group + lane
        lowest, shift, last = int(self.lowest[slot]), int(self.shift[slot]), int(self.last[slot])
        is_live, floor = self.is_live, self.steps.contest.floor
        for bucket in range(1, last + 1):
            is_live[bucket] = self.arena[histogram.bounds + bucket * LANES + lane] >= floor
        splitter.load_cells(int(self.steps.slots.column[slot]))
        scanner, cells, start = splitter.scanner, splitter.cells, criterion.start
        words, stop = scanner.words, start
        for number in range(criterion.size):
            cell = cells[start + number]
            code = int(maximum(cell, 0.0))
            words[stop] = code << NUMBER_BITS | number
            stop += is_live[_bucket(code, lowest, shift, last)] & (cell == cell)
        sort_words(words, start, stop, NUMBER_BITS, scanner.spare, scanner.counts)
        return stop

    @kernel
    def scan_live(self, histogram: Histogram, lane: int, end: int) -> None:
        scanner, criterion, slot = (
            self.splitter.scanner,
            self.steps.criterion,
            histogram.group + lane,
        )
        lowest, shift, last = int(self.lowest[slot]), int(self.shift[slot]), int(self.last[slot])
        slots, words, arena = self.steps.slots, scanner.words, self.arena
        scanner.begin(int(slots.column[slot]), slots.kind[slot] == BLANKS_LEFT)
        first, passed, counts_rows = criterion.start, 0, self.steps.contest.counts_rows
        first_slot, stop_slot = criterion.weight_slots()
        while first < end:
            bucket, stop = _bucket(words[first] >> NUMBER_BITS, lowest, shift, last), first + 1
            while stop < end and _bucket(words[stop] >> NUMBER_BITS, lowest, shift, last) == bucket:
                stop += 1
            varies = words[first] >> NUMBER_BITS != words[stop - 1] >> NUMBER_BITS
            if varies and arena[histogram.bounds + bucket * LANES + lane] >= scanner.contest.floor:
                sums = histogram.sums + lane * histogram.lane_size
                for part in range(self.width):
                    skipped = 0.0
                    for earlier in range(passed, bucket):
                        skipped += arena[sums + earlier * self.width + part]
                    if part == criterion.width:
                        scanner.left_rows += int(skipped)
                    else:
                        criterion.left[part] += skipped
                    if first_slot <= part < stop_slot:
                        scanner.left_weight += skipped
                if not counts_rows:  # The weights stand for the rows, or no limit needs them.
                    scanner.left_rows = 0 if len(criterion.row_weight) else int(scanner.left_weight)
                scanner.scan(first, stop)
                passed = bucket + 1
            first = stop


@inline
def _bucket(code: Lanes, lowest: Lanes, shift: Lanes, last: Lanes) -> Lanes:
    return minimum((maximum(code - lowest, 0) >> shift) + 1, last)
