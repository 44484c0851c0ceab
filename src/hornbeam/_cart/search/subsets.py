"""The best subset of categories, for the criteria that depend only on sums."""

from math import inf
from typing import Any

import numpy as np

from hornbeam._cart.criteria.base import NUMBER_BITS, NUMBER_MASK
from hornbeam._cart.search.category_totals import EXHAUSTIVE_LIMIT, CategoryTotals, totals_fields
from hornbeam._jit import Float64s, inline, kernel, record
from hornbeam._jit.simd import (
    LANES,
    Lanes,
    broadcast,
    greatest,
    inside_bits,
    lane_numbers,
    least,
    load,
    lowest_bit,
    maximum,
    minimum,
    store,
    to_float,
    to_int,
    where,
)
from hornbeam._numerics.hashing import uniform
from hornbeam._numerics.sorting import score_key, sort_words

_POWER_ITERATIONS = 8
_LANE_PLACES = 3
_MOST_IN_LANES = 48  # With more categories, sorting them costs less than comparing all pairs.


@record
class SummedCategories(CategoryTotals):
    """Cuts the categories in the order of their means, which is best for one channel.

    With more channels, or a size limit that rules out a cut, few categories get every subset tried.
    Many are ordered along the first principal component of their means.
    """

    axis: Float64s
    lane_sums: Float64s
    """The same fields as in `sums`, for one subset in each lane."""

    @kernel
    def search_summed(self, column: int) -> None:
        """`search`, for a caller that has filled `present`, and the sums that `sum_rows` counts."""
        self.is_sparse = False
        if self.n_present > 1 and self.has_candidates(column):
            self.finish_sums()
            self.search_present(column)
            self.keep_sides(column)

    @inline
    def search_order(self, column: int, ranks_at: int) -> None:
        order, count, ranks = self.order, self.n_present, self.orders.ranks
        if self.fits_in_lanes():
            for place in range(count):
                self.score[place] = ranks[ranks_at + self.present[place]]
            self.try_cuts_in_lanes(column, False)
            return
        for place in range(count):
            order[place] = int(ranks[ranks_at + self.present[place]]) << NUMBER_BITS | place
        sort_words(order, 0, count, NUMBER_BITS, self.spare, self.scanner.counts)
        self.try_cuts(column)

    @inline
    def search_subsets(self, column: int) -> None:
        criterion, best_split = self.criterion(), self.scanner.best_split
        is_few = self.n_present <= EXHAUSTIVE_LIMIT
        is_line = criterion.n_channels <= 1 + criterion.has_labels
        if is_few and not is_line:
            self.try_every_subset(column)
            return
        self.score_along_axis(is_line)
        needs_check = is_few & (best_split.is_limited | (not criterion.allows_any_side))
        if self.fits_in_lanes() and not needs_check:
            self.part_equal_scores()
            self.try_cuts_in_lanes(column, True)
            for place in range(self.n_present if best_split.column == column else 0):
                self.side[place] = self.order[place] > best_split.cut
            return
        self.order_by_score()
        if needs_check and not self.best_cut_is_allowed():
            self.try_every_subset(column)
            return
        self.try_cuts(column)
        if best_split.column == column:
            self.set_sides_by_order()

    @inline
    def fits_in_lanes(self) -> bool:
        is_small = (self.n_present <= _MOST_IN_LANES) & (self.criterion().n_channels <= 2)
        return is_small & (not self.has_sparse_sums())

    @inline
    def part_equal_scores(self) -> None:
        """Make the scores distinct, in the order that `order_by_score` would give."""
        score, count, lowest, highest = self.score, self.n_present, inf, -inf
        for place in range(count):
            lowest, highest = minimum(score[place], lowest), maximum(score[place], highest)
        for place in range(count):
            score[place] = score_key(score[place], lowest, highest, count, place)

    @kernel
    def try_cuts_in_lanes(self, column: int, cuts_by_index: bool) -> None:
        """`try_cuts` by `score`, with no sort: each lane sums the places up to its own.

        A cut is a score, or an index among the sorted ones. `order` gets each place's index.
        """
        criterion, score, sums, lane_sums = self.criterion(), self.score, self.sums, self.lane_sums
        width = criterion.width + 2
        self.scanner.begin(column, False)
        for first in range(0, self.n_present, LANES):
            own = where(lane_numbers() < self.n_present - first, load(score, first), -inf)
            one, other, indices = broadcast(0.0), broadcast(0.0), broadcast(-1.0)
            weights, rows = broadcast(0.0), broadcast(0.0)
            for place in range(self.n_present):
                at, is_left = place * width, own >= score[place]
                one = where(is_left, one + sums[at], one)
                other = where(is_left, other + sums[at + 1], other)
                weights = where(is_left, weights + sums[at + width - 2], weights)
                rows = where(is_left, rows + sums[at + width - 1], rows)
                indices = where(is_left, indices + 1.0, indices)
            store(lane_sums, 0, one)
            store(lane_sums, LANES, other)
            store(lane_sums, (width - 2) * LANES, weights)
            store(lane_sums, (width - 1) * LANES, rows)
            store(self.order, first, to_int(indices))
            self.offer_lanes(column, indices if cuts_by_index else own, (1 << LANES) - 1)

    @inline
    def offer_lanes(self, column: int, cuts: Lanes, lanes: int) -> None:
        """Offer some of the subsets in `lane_sums`, each joined to what the scanner has moved."""
        best_split, gains = self.scanner.best_split, self.gains_in_lanes()
        gains = where(lanes >> lane_numbers() & 1 == 1, gains, -inf)
        if greatest(gains) >= best_split.tie_threshold:
            best_split.raise_tie_threshold(greatest(gains))
            cut = least(where(gains >= best_split.tie_threshold, cuts, inf))
            offset = best_split.cut_offset if best_split.is_discounted else 0.0
            best_split.offer(greatest(where(cuts == cut, gains, -inf)), column, cut + offset, False)

    @kernel
    def score_along_axis(self, is_line: bool) -> None:
        """Score each category by how far its means lie from the node's."""
        criterion, axis, score = self.criterion(), self.axis, self.score
        n_channels, means = criterion.n_channels, criterion.means
        for channel in range(n_channels):
            axis[channel] = channel == n_channels - 1 if is_line else uniform(0, 0, channel)
        for iterations_left in range(0 if is_line else _POWER_ITERATIONS, -1, -1):
            mean, scored_weight, longest = 0.0, 0.0, 1e-300
            for channel in range(n_channels):
                mean += means[channel] * axis[channel]
            for place in range(self.n_present):
                weight = self.sums[self.weight_at(place)]
                score[place] = (self.sums_along_axis(place) - mean * weight) / weight
                scored_weight += score[place] * weight
            if not iterations_left:
                return
            for channel in range(n_channels):
                axis[channel] = -scored_weight * means[channel]
            for place in range(self.n_present):
                self.add_sums(axis, place, score[place])
            for channel in range(n_channels):
                longest = maximum(abs(axis[channel]), longest)
            for channel in range(n_channels):
                axis[channel] /= longest

    @kernel
    def best_cut_is_allowed(self) -> bool:
        scanner, best_split = self.scanner, self.scanner.best_split
        scanner.begin(0, False)
        best = best_allowed = -inf
        for index in range(self.n_present - 1):
            self.move(self.order[index] & NUMBER_MASK, 1)
            gain = best_split.criterion.gain(scanner.left_weight)
            best = maximum(where(gain == -inf, inf, gain), best)
            if best_split.allows(scanner.left_weight, scanner.left_rows):
                best_allowed = maximum(gain, best_allowed)
        return best_allowed == best

    @kernel
    def try_cuts(self, column: int) -> None:
        """Offer the cuts between the keys of `order`."""
        scanner, best_split, order = self.scanner, self.scanner.best_split, self.order
        hopeless_below = 0.0
        scanner.begin(column, False)
        for index in range(self.n_present - 1):
            self.move(order[index] & NUMBER_MASK, 1)
            key, weight = order[index] >> NUMBER_BITS, scanner.left_weight
            if weight < hopeless_below or key == order[index + 1] >> NUMBER_BITS:
                continue
            if best_split.allows(weight, scanner.left_rows):
                gain = best_split.try_moved(weight, 0, column, float(key), False)
                hopeless_below = weight + best_split.hopeless_weight(gain)

    @inline
    def try_every_subset(self, column: int) -> None:
        """Lanes try the first three places, and the others move in Gray code order, one at a step.

        The last place stays right. A subset's cut has a bit for each place that goes left.
        """
        best_split, n_subsets = self.scanner.best_split, 1 << self.n_present - 1
        self.sum_lanes()
        self.scanner.begin(column, False)
        for step in range(maximum(n_subsets // LANES, 1)):
            others = step ^ step >> 1
            if step:
                self.move(_LANE_PLACES + lowest_bit(step), 2 * (others >> lowest_bit(step) & 1) - 1)
            self.offer_lanes(
                column, to_float(lane_numbers() + others * LANES), inside_bits(0, n_subsets)
            )
        if best_split.column == column:
            for place in range(self.n_present):
                self.side[place] = 1 - (int(best_split.cut) >> place & 1)

    @inline
    def sum_lanes(self) -> None:
        width = self.criterion().width + 2
        for field in range(width):
            sums = broadcast(0.0)
            for place in range(minimum(self.n_present, _LANE_PLACES)):
                sums += (lane_numbers() >> place & 1) * self.sums[place * width + field]
            store(self.lane_sums, field * LANES, sums)

    @inline
    def gains_in_lanes(self) -> Lanes:
        criterion, scanner, sums = self.criterion(), self.scanner, self.lane_sums
        weight = load(sums, criterion.width * LANES) + scanner.left_weight
        rows = load(sums, (criterion.width + 1) * LANES) + scanner.left_rows
        terms = broadcast(0.0)
        for channel in range(criterion.n_scored):
            left = load(sums, channel * LANES) + criterion.left[channel]
            whole, mean = criterion.totals[channel], criterion.means[channel]
            terms += criterion.allowed_term(left, weight, whole, mean)
        best_split, gains = scanner.best_split, criterion.combine(terms, weight)
        if best_split.breaks_tie:
            gains = where(gains > -inf, criterion.tie_gain(weight), -inf)
        if best_split.is_discounted:
            gains = best_split.discounted(gains)
        return where(best_split.allows_weight(weight) & best_split.allows_rows(rows), gains, -inf)


def new_summed_categories(fields: dict[str, Any]) -> SummedCategories:
    n_channels = len(fields["scanner"].best_split.criterion.values)
    axis, lane_sums = np.empty(n_channels), np.empty((n_channels + 3) * LANES)
    return SummedCategories(**fields, **totals_fields(fields), axis=axis, lane_sums=lane_sums)
