"""The strategy for large nodes: sum ranges of codes, and find the ranges that could hide a winner.

The cuts between buckets are scored exactly. Inside a bucket, a channel's left sum and the left
weight stay within a parallelogram: one pair of sides takes the greatest amounts first, the other
the least. The channel's part of the gain is convex, so it is greatest at one of the four corners.
A column of few values gets a bucket for each, and needs no bounds.
"""

from math import inf

from hornbeam._engine.criteria.sums import Summed
from hornbeam._engine.jit import Array, Record, Records, inline, kernel, record
from hornbeam._engine.jit.lanes import (
    LANES,
    Lanes,
    gather,
    greatest,
    lane_numbers,
    load,
    maximum,
    minimum,
    prefetch,
    spread,
    store,
    where,
)
from hornbeam._engine.search.codes import LOOKAHEAD, Codes
from hornbeam._engine.search.contest import Contest
from hornbeam._engine.search.slots import BLANKS_LEFT, BLANKS_RIGHT, NO_BLANKS, UNUSED, Slots

MIN_BUCKETS, MAX_BUCKETS = 16, 1024

_ROWS_PER_BUCKET, _MOST_ROWS_PER_BUCKET = 6, 256
_CACHED_BUCKETS = (
    192  # More would leave the first-level cache, which only pays in a very large node.
)
_SAMPLE = 32
_SAFETY = 1 + 1e-6  # Covers the rounding of amounts and of the bound itself.


@inline
def bucket_of(code: Lanes, lowest: Lanes, shift: Lanes, last: Lanes) -> Lanes:
    """The bucket of a known cell, from 1 to `last`."""
    return minimum((maximum(code - lowest, 0) >> shift) + 1, last)


@record
class Histogram(Record):
    """Where one group's sums and bounds lie in the arena."""

    group: int
    n_buckets: int
    """Bucket 0 is for blanks that go left, and the one after a lane's last for those that don't."""
    sums: int
    lane_size: int
    bounds: int


@record
class Buckets(Record):
    contest: Contest
    criterion: Summed
    codes: Codes
    slots: Slots
    lowest: Array
    shift: Array
    last: Array
    """By slot, the arguments of `bucket_of`."""
    best_bound: Array
    arena: Array
    waiting: Records[Histogram]
    """The groups with a bound that reached the floor."""
    cuts: Array
    left_weight: Array
    gains: Array
    """One set of lanes for the cut after each bucket."""
    n_waiting: int = 0
    used: int = 0
    width: int = 0
    """Doubles per bucket: the criterion's, then the number of rows if the contest needs it."""

    @inline
    def is_full(self) -> bool:
        """Whether the next group might not fit: one takes at most half of the arena."""
        return 2 * self.used > len(self.arena)

    @kernel
    def search(self, group: int) -> None:
        self.width = self.criterion.width + self.contest.counts_rows
        histogram = self.waiting[self.n_waiting]
        needs_bounds = self.lay_out(group, histogram)
        self.fill(histogram)
        self.list_cuts(histogram)
        for channel in range(self.criterion.n_scored):
            self.add_terms(histogram, channel, needs_bounds)
        self.offer_cuts(histogram)
        if needs_bounds and self.find_best_bounds(histogram) >= self.contest.floor:
            self.n_waiting += 1
            self.used = histogram.bounds + histogram.n_buckets * LANES

    @inline
    def lay_out(self, group: int, histogram: Histogram) -> bool:
        """Choose each lane's buckets. Returns whether any may hold more than one value."""
        criterion, slots = self.criterion, self.slots
        room = minimum(len(self.arena) // (2 * LANES * (self.width + 2)) - 4, MAX_BUCKETS)
        wanted = minimum(
            criterion.size // (_ROWS_PER_BUCKET * criterion.n_scored),
            maximum(_CACHED_BUCKETS, criterion.size // _MOST_ROWS_PER_BUCKET),
        )
        wanted = minimum(maximum(wanted, MIN_BUCKETS), room)
        kinds, tops = load(slots.kind, group), load(slots.top, group)
        firsts = where((kinds == BLANKS_RIGHT) | (kinds == BLANKS_LEFT), 1, 0)
        uncounted = maximum(tops - firsts - minimum(maximum(criterion.size, wanted), room) + 1, 0)
        lows, highs, needs_bounds = firsts, tops, greatest(uncounted) > 0
        if needs_bounds:
            lows, highs = self.sample_range(group, firsts, tops)
            lows, highs = where(uncounted > 0, lows, firsts), where(uncounted > 0, highs, tops)
        spans, shifts = maximum(highs - lows, 0), spread(0)
        for step in range(4, -1, -1):  # The least shift that leaves at most `wanted` buckets.
            shifts += where(spans >> shifts + (1 << step) - 1 >= wanted, 1 << step, 0)
        shifts = where(uncounted > 0, shifts, 0)
        store(self.lowest, group, lows)
        store(self.shift, group, shifts)
        store(self.last, group, (spans >> shifts) + 1)
        store(self.best_bound, group, where(uncounted > 0, inf, -inf))
        histogram.group, histogram.sums = group, self.used
        histogram.n_buckets = int(greatest(spans >> shifts)) + 3
        histogram.lane_size = histogram.n_buckets * self.width | LANES  # Spreads the cache sets.
        histogram.bounds = histogram.sums + histogram.lane_size * LANES
        return needs_bounds

    @inline
    def sample_range(self, group: int, firsts: Lanes, tops: Lanes) -> tuple[Lanes, Lanes]:
        """Roughly which codes the node has: deep in a tree they may span a narrow range."""
        criterion, columns = self.criterion, load(self.slots.column, group)
        lows, highs, sample, stride = tops, firsts, self.cuts, criterion.size // _SAMPLE + 1
        for number in range(0, criterion.size, stride):
            self.codes.read(criterion.rows, criterion.start + number, 1, columns, False, sample)
            codes = load(sample, 0)
            lows, highs = minimum(where(codes < firsts, tops, codes), lows), maximum(codes, highs)
        margin = (maximum(highs - lows, 0) >> 3) + 1
        return maximum(minimum(lows, highs) - margin, firsts), minimum(highs + margin, tops)

    @kernel
    def fill(self, histogram: Histogram) -> None:
        """Sum the buckets. With their places found beforehand, adds do not wait for each other."""
        arena, size = self.arena, self.criterion.size
        for at in range(histogram.sums, histogram.bounds, LANES):
            store(arena, at, spread(0.0))
        for first in range(0, size, LOOKAHEAD):
            self.find_places(histogram, first, minimum(size - first, LOOKAHEAD))
            self.add_rows(histogram.group, first, minimum(size - first, LOOKAHEAD))

    @inline
    def find_places(self, histogram: Histogram, first: int, count: int) -> None:
        slots, group, places = self.slots, histogram.group, self.cuts
        columns, start = load(slots.column, group), self.criterion.start + first
        self.codes.read(
            self.criterion.rows, start, count, columns, slots.are_neighbours[group], places
        )
        kinds, last, width = load(slots.kind, group), load(self.last, group), self.width
        lowest, shift = load(self.lowest, group), load(self.shift, group)
        blank_code = where(kinds == NO_BLANKS, -1, 0)
        blank_bucket = where(kinds == BLANKS_RIGHT, last + 1, 0)
        lane_start = lane_numbers() * histogram.lane_size + histogram.sums
        for at in range(0, count * LANES, LANES):
            codes = load(places, at)
            buckets = where(
                codes == blank_code, blank_bucket, bucket_of(codes, lowest, shift, last)
            )
            store(places, at, buckets * width + lane_start)

    @inline
    def add_rows(self, group: int, first: int, count: int) -> None:
        criterion, arena, places, is_full = (
            self.criterion,
            self.arena,
            self.cuts,
            self.slots.used(group) > LANES // 2,
        )
        rows, table, row_size, ahead = (
            criterion.rows,
            self.codes.bytes,
            self.codes.row_size,
            criterion.start + first + LOOKAHEAD,
        )
        near, far = (
            self.slots.column[group] * self.codes.width,
            self.slots.column[group + LANES - 1] * self.codes.width,
        )
        for output in range(criterion.n_outputs):
            for index in range(count):
                # The next chunk's rows arrive from memory while this one's are added.
                prefetch(table, int(rows[ahead + index]) * row_size + near)
                prefetch(table, int(rows[ahead + index]) * row_size + far)
                criterion.add_in_lanes(
                    arena, load(places, index * LANES), first + index, output, is_full
                )
        for index in range(count * LANES if self.contest.counts_rows else 0):
            arena[places[index] + criterion.width] += 1

    @inline
    def list_cuts(self, histogram: Histogram) -> None:
        """Fill `cuts` and `left_weight`. `gains` start at zero, or -inf where there is no cut."""
        contest, criterion, group, arena = self.contest, self.criterion, histogram.group, self.arena
        last, lowest, shift = (
            load(self.last, group),
            load(self.lowest, group),
            load(self.shift, group),
        )
        tops, offsets = load(self.slots.top, group), lane_numbers() * histogram.lane_size
        first_slot, stop_slot = criterion.weight_slots()
        start = where(load(self.slots.kind, group) == UNUSED, -inf, 0.0)
        left_weight, left_rows = spread(0.0), spread(0.0)
        for bucket in range(histogram.n_buckets):
            at, weight = histogram.sums + bucket * self.width, spread(0.0)
            for slot in range(at + first_slot, at + stop_slot):
                weight += gather(arena, slot, offsets)
            left_weight += weight
            gains = where(contest.allows_weight(left_weight) & (weight * bucket > 0), start, -inf)
            if contest.counts_rows:
                left_rows += gather(arena, at + criterion.width, offsets)
                gains = where(contest.allows_rows(left_rows), gains, -inf)
            store(
                self.cuts,
                bucket * LANES,
                where(last > bucket, lowest + (spread(bucket) << shift) - 1, tops),
            )
            store(self.left_weight, bucket * LANES, left_weight)
            store(self.gains, bucket * LANES, gains)
            store(arena, histogram.bounds + bucket * LANES, where(weight > 1, 0.0, -inf))

    @inline
    def add_terms(self, histogram: Histogram, channel: int, needs_bounds: bool) -> None:
        """Add one channel's part to every cut's terms and every bucket's bound."""
        criterion, arena, terms, left_weights = (
            self.criterion,
            self.arena,
            self.gains,
            self.left_weight,
        )
        offsets, least, most = lane_numbers() * histogram.lane_size, criterion.least, criterion.most
        whole, mean, width = criterion.totals[channel], criterion.means[channel], self.width
        per_amount, sums, bounds = 1 / (most - least), histogram.sums + channel, histogram.bounds
        before, weight_before, edge_before = spread(0.0), spread(0.0), spread(0.0)
        for bucket in range(histogram.n_buckets):
            at, amount = bucket * LANES, gather(arena, sums + bucket * width, offsets)
            left, left_weight = before + amount, load(left_weights, at)
            store(
                terms, at, load(terms, at) + criterion.allowed_term(left, left_weight, whole, mean)
            )
            if needs_bounds:
                weight = left_weight - weight_before
                high = minimum(maximum((amount - least * weight) * per_amount, 0.0), weight)
                low = weight - high
                edge = self.part(left, left_weight, whole, mean)
                upper = self.part(before + most * high, weight_before + high, whole, mean)
                lower = self.part(before + least * low, weight_before + low, whole, mean)
                bound = maximum(maximum(edge_before, edge), maximum(upper, lower))
                store(arena, bounds + at, load(arena, bounds + at) + bound * _SAFETY)
                edge_before = edge
            before, weight_before = left, left_weight

    @inline
    def part(self, left: Lanes, left_weight: Lanes, whole: float, mean: float) -> Lanes:
        criterion = self.criterion
        return criterion.combine(criterion.term(left, left_weight, whole, mean), left_weight)

    @inline
    def offer_cuts(self, histogram: Histogram) -> None:
        gains, left_weights, tops = self.gains, self.left_weight, spread(-inf)
        for at in range(0, histogram.n_buckets * LANES, LANES):
            gain = self.criterion.combine(load(gains, at), load(left_weights, at))
            store(gains, at, gain)
            tops = maximum(gain, tops)
        self.slots.offer_steps(self.contest, histogram.group, tops, gains, self.cuts, 0)

    @inline
    def find_best_bounds(self, histogram: Histogram) -> float:
        """Leave each lane's greatest bound in `best_bound`, and return the greatest of all."""
        group, best = histogram.group, spread(-inf)
        for bucket in range(1, histogram.n_buckets - 1):
            bounds = load(self.arena, histogram.bounds + bucket * LANES)
            best = maximum(where(load(self.last, group) >= bucket, bounds, -inf), best)
        best = minimum(best, load(self.best_bound, group))
        store(self.best_bound, group, best)
        return greatest(best)
