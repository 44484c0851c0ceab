"""The strategy for large nodes: score the cuts between bins, and bound those inside them.

Inside a bin, a channel's left sum and the left weight stay within a parallelogram: one pair of
sides takes the greatest amounts first, the other the least. The channel's part of the gain is
convex, so it is greatest at a corner. Where the positive and the negative amounts are known apart,
they cut two corners off. A column of few values has a bin for each, and needs no bounds.
"""

from math import inf

import numpy as np

from hornbeam._cart.criteria.sums import SAFETY, Summed, part_at_corners, part_of_gain
from hornbeam._cart.search.best_split import BestSplit
from hornbeam._cart.search.histograms import MAX_BINS, SIZE_FIELD, Histogram, Histograms
from hornbeam._cart.search.slots import UNORDERED, Slots, first_contender
from hornbeam._cart.search.subsets import SummedCategories
from hornbeam._jit import Array, Float64s, Int32s, Record, Records, inline, kernel, record
from hornbeam._jit.simd import (
    LANES,
    Lanes,
    broadcast,
    greatest,
    lane_bits,
    load,
    lowest_bit,
    maximum,
    minimum,
    store,
    where,
)

PASS_ROWS = 1024
CUTS_SIZE = (MAX_BINS + 3) * LANES
_CACHED_BYTES = 1 << 18
_PASS_BYTES = 128  # Of each row.


@inline
def _part_at_cut_corners(
    criterion: Summed, left: Lanes, left_weight: Lanes, amount: Lanes, weight: Lanes, size: Lanes
) -> Lanes:
    """The same for the sole channel of a bin whose absolute amounts add up to `size`."""
    positive, negative = (size + amount) / 2, (amount - size) / 2
    high = minimum(positive * (1 / maximum(criterion.most, 1e-300)), weight)
    low = minimum(negative * (1 / criterion.least), weight)
    upper = maximum(
        part_of_gain(criterion, 0, left + positive, left_weight + high),
        part_of_gain(criterion, 0, left + positive, left_weight + weight - low),
    )
    lower = maximum(
        part_of_gain(criterion, 0, left + negative, left_weight + low),
        part_of_gain(criterion, 0, left + negative, left_weight + weight - high),
    )
    return maximum(upper, lower)


@record
class BinSearch(Record):
    """Scores histograms, and keeps for the `Refiner` those whose bounds could still win."""

    best_split: BestSplit
    criterion: Summed
    slots: Slots
    histograms: Histograms
    categories: SummedCategories
    best_bound: Float64s
    """By slot; -inf where every bin has one value."""
    waiting: Records[Histogram]
    """The groups with a bound that reached the tie threshold, then those that are only laid out."""
    cuts: Int32s
    left_weight: Float64s
    gains: Float64s
    """One set of lanes for the cut after each bin."""
    n_waiting: int = 0
    n_laid_out: int = 0
    used: int = 0

    @inline
    def is_full(self) -> bool:
        """Whether the next group might not fit: one takes at most half of the arena."""
        return 2 * self.used > len(self.histograms.arena)

    @inline
    def most_categories(self) -> int:
        """With no more codes, an unordered column gets a bin for each, and its sums have room."""
        return minimum(self.histograms.wanted, self.categories.most_dense())

    @inline
    def lay_out(self, group: int) -> None:
        histogram = self.waiting[self.n_waiting + self.n_laid_out]
        is_coarse = self.histograms.lay_out(histogram, group, self.used)
        store(self.best_bound, group, where(is_coarse, inf, -inf))
        self.n_laid_out, self.used = self.n_laid_out + 1, histogram.end()

    @inline
    def takes_more(self) -> bool:
        """Rows that the cache cannot hold are fetched once for several neighbouring groups."""
        codes = self.histograms.reader.codes
        is_cached = self.criterion.size * minimum(codes.row_size, _PASS_BYTES) < _CACHED_BYTES
        has_enough = self.n_laid_out * LANES * codes.row_size >= _PASS_BYTES * len(codes.top)
        return not (is_cached | has_enough | self.is_full())

    @kernel
    def search(self) -> None:
        """Score the groups that are laid out."""
        begin, end, size = self.n_waiting, self.n_waiting + self.n_laid_out, self.criterion.size
        for first in range(0, size, PASS_ROWS):
            for index in range(begin, end):
                self.histograms.fill(self.waiting[index], first, minimum(first + PASS_ROWS, size))
        self.n_laid_out, self.used = 0, self.waiting[begin].sums
        for index in range(begin, end):
            histogram = self.waiting[index]
            if self.score(histogram) >= self.best_split.tie_threshold:
                self.waiting[self.n_waiting] = histogram
                self.n_waiting, self.used = self.n_waiting + 1, histogram.end()

    @inline
    def score(self, histogram: Histogram) -> float:
        """Offer the cuts between bins, and return the greatest bound."""
        unordered = lane_bits(load(self.slots.kind, histogram.group) == UNORDERED)
        while unordered:
            self.search_categories(histogram, lowest_bit(unordered))
            unordered &= unordered - 1
        is_coarse = load(self.best_bound, histogram.group) > -inf
        needs_bounds = lane_bits(is_coarse) != 0
        heaviest = where(is_coarse, 0.0, self.list_cuts(histogram))
        self.slots.note_constants(histogram.group, heaviest == self.criterion.total_weight)
        for channel in range(self.criterion.n_scored):
            if needs_bounds or len(self.best_split.directions):
                self.add_terms(
                    histogram, channel, needs_bounds, len(self.best_split.directions) > 0
                )
            else:  # With constant arguments, the loop loses its branches.
                self.add_terms(histogram, channel, False, False)
        self.offer_cuts(histogram)
        if not needs_bounds:
            return -inf
        if len(self.best_split.directions) and self.criterion.n_scored == 1:
            self.constrain_bounds(histogram)
        best = where(is_coarse, self.best_bounds(histogram), -inf)
        store(self.best_bound, histogram.group, best)
        return greatest(best)

    @kernel
    def search_categories(self, histogram: Histogram, lane: int) -> None:
        """Hand over a lane that has a bin for each category, after the one for blanks."""
        histograms, categories, width = self.histograms, self.categories, self.criterion.width
        arena, sums, count = histograms.arena, categories.sums, 0
        (first_field, stop_field), slot = self.criterion.weight_fields(), histogram.group + lane
        for code in range(self.slots.top[slot] + 1):
            at = histograms.place_of(histogram, code + 1, 0) + lane * histogram.lane_step
            place, weight = count * (width + 2), 0.0
            for field in range(width):
                sums[place + field] = arena[at + field * histogram.field_step]
            for field in range(first_field, stop_field):
                weight += sums[place + field]
            if self.best_split.counts_rows:
                sums[place + width + 1] = arena[at + histograms.rows_field * histogram.field_step]
            categories.present[count] = code
            count += weight > 0
        categories.n_present = count
        categories.search_summed(int(self.slots.column[slot]))

    @inline
    def list_cuts(self, histogram: Histogram) -> Lanes:
        """Fill `cuts` and `left_weight`, and return the weight of each lane's heaviest bin.

        `gains` start at zero, or -inf where there is no cut.
        """
        best_split, histograms, group = self.best_split, self.histograms, histogram.group
        tops, (lowest, shift, last) = load(self.slots.top, group), histograms.ranges_of_group(group)
        first_field, stop_field = self.criterion.weight_fields()
        start = where(load(self.slots.kind, group) >= UNORDERED, -inf, 0.0)
        left_weight, left_rows, heaviest = broadcast(0.0), broadcast(0.0), broadcast(0.0)
        for bin_index in range(histogram.n_bins):
            at, weight = bin_index * LANES, broadcast(0.0)
            for field in range(first_field, stop_field):
                weight += self.histograms.sums(histogram, bin_index, field)
            left_weight, heaviest = left_weight + weight, maximum(weight, heaviest)
            # Parting the blanks from the rest is left to the slot that has them on the right.
            gains = where(
                best_split.allows_weight(left_weight) & (weight * bin_index > 0), start, -inf
            )
            if best_split.counts_rows:
                left_rows += self.histograms.sums(histogram, bin_index, histograms.rows_field)
                gains = where(best_split.allows_rows(left_rows), gains, -inf)
            store(
                self.cuts,
                at,
                where(last > bin_index, lowest + (broadcast(bin_index) << shift) - 1, tops),
            )
            store(self.left_weight, at, left_weight)
            store(self.gains, at, gains)
            store(histograms.arena, histogram.bounds + at, where(weight > 1, 0.0, -inf))
        return heaviest

    @inline
    def add_terms(
        self, histogram: Histogram, channel: int, needs_bounds: bool, is_constrained: bool
    ) -> None:
        """Add one channel's part to every cut's terms and every bin's bound."""
        criterion, arena = self.criterion, self.histograms.arena
        whole, mean = criterion.totals[channel], criterion.means[channel]
        before, weight_before, edge_before = broadcast(0.0), broadcast(0.0), broadcast(0.0)
        for bin_index in range(histogram.n_bins):
            at, amount = bin_index * LANES, self.histograms.sums(histogram, bin_index, channel)
            left, left_weight = before + amount, load(self.left_weight, at)
            term = criterion.allowed_term(left, left_weight, whole, mean)
            if is_constrained:
                term = self.slots.constrain(
                    self.best_split, histogram.group, term, left, left_weight
                )
            store(self.gains, at, load(self.gains, at) + term)
            if needs_bounds:
                weight = left_weight - weight_before
                if criterion.is_centred and self.histograms.has_sizes:
                    size = self.histograms.sums(histogram, bin_index, SIZE_FIELD)
                    bound = _part_at_cut_corners(
                        criterion, before, weight_before, amount, weight, size
                    )
                else:
                    bound = part_at_corners(
                        criterion, channel, before, weight_before, amount, weight
                    )
                edge = part_of_gain(criterion, channel, left, left_weight)
                bound, edge_before = maximum(maximum(edge_before, edge), bound), edge
                bound_at = histogram.bounds + at
                store(arena, bound_at, load(arena, bound_at) + bound * SAFETY)
            before, weight_before = left, left_weight

    @inline
    def offer_cuts(self, histogram: Histogram) -> None:
        gains, tops = self.gains, broadcast(-inf)
        for at in range(0, histogram.n_bins * LANES, LANES):
            gain = self.criterion.combine(load(gains, at), load(self.left_weight, at))
            store(gains, at, gain)
            tops = maximum(gain, tops)
        first_lane, n_lanes = self.slots.leading_lane(self.best_split, histogram.group, tops)
        for lane in range(first_lane, first_lane + n_lanes):
            at = first_contender(self.best_split, gains, lane)
            self.slots.offer(
                self.best_split, histogram.group + lane, gains[at], float(self.cuts[at])
            )

    @kernel
    def constrain_bounds(self, histogram: Histogram) -> None:
        """Rule out the bins in which no cut can keep to its monotonic constraint.

        A side's mean is least and greatest at corners of the box around a bin's sums.
        """
        criterion, arena = self.criterion, self.histograms.arena
        directions = self.slots.directions(self.best_split, histogram.group)
        before, weight_before = broadcast(0.0), broadcast(0.0)
        for bin_index in range(histogram.n_bins):
            at, amount = bin_index * LANES, self.histograms.sums(histogram, bin_index, 0)
            left_weight, size = load(self.left_weight, at), amount
            if self.histograms.has_sizes:
                size = self.histograms.sums(histogram, bin_index, SIZE_FIELD)
            lows, highs = (broadcast(inf), broadcast(inf)), (broadcast(-inf), broadcast(-inf))
            for corner in range(4):
                left = before + (amount + where(corner & 1 == 1, size, 0 - size)) / 2
                weight = where(corner < 2, weight_before, left_weight)
                weight = minimum(maximum(weight, 0.5), criterion.total_weight - 0.5)
                sides = criterion.side_values_at(left, weight)
                lows = minimum(sides[0], lows[0]), minimum(sides[1], lows[1])
                highs = maximum(sides[0], highs[0]), maximum(sides[1], highs[1])
            is_allowed = self.best_split.allows_sides(directions, lows, highs)
            bounds = load(arena, histogram.bounds + at)
            store(arena, histogram.bounds + at, where(is_allowed, bounds, -inf))
            before, weight_before = before + amount, left_weight

    @inline
    def best_bounds(self, histogram: Histogram) -> Lanes:
        last, best = load(self.histograms.last, histogram.group), broadcast(-inf)
        for bin_index in range(1, histogram.n_bins - 1):
            bounds = load(self.histograms.arena, histogram.bounds + bin_index * LANES)
            best = maximum(where(last >= bin_index, bounds, -inf), best)
        return best


def new_bin_search(
    histograms: Histograms, categories: SummedCategories, scratch: Array
) -> BinSearch:
    """Its arrays by cut lie in the three lines of `scratch`, which only `score` needs."""
    n_slots = len(histograms.slots.column)
    return BinSearch(
        best_split=histograms.best_split,
        criterion=histograms.criterion,
        slots=histograms.slots,
        histograms=histograms,
        categories=categories,
        best_bound=np.empty(n_slots),
        waiting=Records(Histogram, n_slots // LANES + 1),
        cuts=np.frombuffer(scratch[0], np.int32, CUTS_SIZE),
        left_weight=np.frombuffer(scratch[1], np.float64, CUTS_SIZE),
        gains=np.frombuffer(scratch[2], np.float64, CUTS_SIZE),
    )
