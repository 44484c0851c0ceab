"""Criteria that depend only on the sums of their channels, and the two ways to score those.

Gini is squared error on class indicators, and entropy is Poisson deviance on them. Either way a
gain is `combine(sum of one term per channel)`, and each channel's part of it is convex in the left
side's sum and weight. That is what lets a search bound the gains inside a bin.
"""

from typing import Any, ClassVar

import numpy as np

from hornbeam._cart.criteria.base import NUMBER_MASK, Criterion
from hornbeam._data.schema import Target
from hornbeam._jit import Array, Float64s, Int64s, inline, kernel, record
from hornbeam._jit.simd import LANES, Lanes, broadcast, load, maximum, minimum, store, total, where
from hornbeam._numerics.entropy import x_log_ratio

SAFETY = 1 + 1e-6
"""Bounds are raised by this, which covers the rounding of amounts and of the bound itself."""

WEIGHT_TABLE = -1
MOST_TURNS, _ROWS_FOR_TURNS = 4, 16
_FEW_CHANNELS = 12  # A pass in lanes for each of so many is quicker than one row by row.
_LEAST_WEIGHT_PRODUCT = 1e-6  # Stands in for zero at the ends of a column, where the term is zero.


@record
class Summed(Criterion):
    """A criterion whose gains depend only on the sums of its channels."""

    is_centred: ClassVar[bool] = False
    """Whether amounts have both signs."""
    allows_any_side: ClassVar[bool] = True
    """Whether `allowed_term` is just `term`."""

    totals: Float64s
    means: Float64s
    """Each channel's total for each unit of weight."""
    left: Float64s
    first_channel: Int64s
    """Where the channels of each output start, and where the last ones end."""
    n_channels: int = 0
    n_scored: int = 0
    """The leading channels that decide the gain. Of Gini's two classes, one is enough."""
    width: int = 0
    """The doubles that `add_row` adds to: the channels, and maybe the weight."""
    least: float = 0.0
    most: float = 0.0
    """The range of any row's amount for each unit of its weight."""
    n_turns: int = 1
    """So many neighbouring rows have sums of their own in `add_where`, so that none waits."""

    def term(self, left: Lanes, left_weight: Lanes, whole: Lanes, mean: Lanes) -> Lanes:
        """One channel's part in a gain, from its left sum, its total and its mean."""
        raise NotImplementedError

    def combine(self, terms: Lanes, left_weight: Lanes) -> Lanes:
        raise NotImplementedError

    @inline
    def allowed_term(self, left: Lanes, left_weight: Lanes, whole: Lanes, mean: Lanes) -> Lanes:
        """`term`, or -inf where the criterion forbids such a side."""
        return self.term(left, left_weight, whole, mean)

    @inline
    def tabulate(self) -> bool:
        """Prepare `tabled_term` for the node, if that is quicker than `term`, and say whether."""
        return False

    @inline
    def tabled_term(self, channel: int, left: Lanes, is_full: bool) -> Lanes:
        """A gain is their sum over the channels, less that of `WEIGHT_TABLE` for each output."""
        return left

    def add_row(self, sums: Array, at: int, number: int) -> None:
        """Add a row to the `width` sums that start at `at`."""
        raise NotImplementedError

    @inline
    def channel_of(self, output: int, number: int) -> int:
        """The channel to which a row adds for one output."""
        return output

    def add_where(self, sums: Array, number: int, chosen: Lanes) -> None:
        """Add a row in the `chosen` lanes to the sets of lanes that `turn_of` names."""
        raise NotImplementedError

    @inline
    def clear_chosen(self, sums: Array) -> None:
        """Begin for `add_chosen`. `sums` has `MOST_TURNS` sets of lanes for each channel."""
        if self.n_scored == 1:
            return
        self.n_turns = where(self.size >= _ROWS_FOR_TURNS * self.n_channels, MOST_TURNS, 1)
        for at in range(0, self.n_channels * self.n_turns * LANES, LANES):
            store(sums, at, broadcast(0.0))

    @inline
    def add_chosen(
        self, sums: Array, number: int, chosen: Lanes, sole: Lanes, weight: Lanes
    ) -> tuple[Lanes, Lanes]:
        """`add_where`, with the weight and a sole channel's sum kept in registers."""
        weights = where(chosen, self.weight[number], 0.0)
        if self.n_scored == 1:
            sole = sole + self.sole_amounts(number, chosen, weights)
        else:
            self.add_where(sums, number, chosen)
        return sole, weight + weights

    @inline
    def chosen_sum(self, sums: Array, channel: int, sole: Lanes) -> Lanes:
        """What `add_chosen` has added to a scored channel."""
        if self.n_scored == 1:
            return sole
        whole = load(sums, self.turn_of(channel, 0))
        for turn in range(1, self.n_turns):
            whole = whole + load(sums, self.turn_of(channel, turn))
        return whole

    @inline
    def turn_of(self, channel: int, number: int) -> int:
        return (channel * self.n_turns + (number & self.n_turns - 1)) * LANES

    def sole_amounts(self, number: int, chosen: Lanes, weights: Lanes) -> Lanes:
        """What a row adds to a sole channel in the `chosen` lanes, which have its `weights`."""
        raise NotImplementedError

    def weight_fields(self) -> tuple[int, int]:
        """The range of the `width` sums that adds up to their weight."""
        raise NotImplementedError

    def amount_of(self, channel: int, number: int) -> float:
        """What a row adds to a channel. For classes, it must be one of the first output's."""
        raise NotImplementedError

    def outcomes_from(self, output: int, first: int) -> Lanes:
        """A double for each of eight row numbers, from which `amounts_in` can tell its amounts."""
        raise NotImplementedError

    def amounts_in(self, channel: int, outcomes: Lanes, weights: Lanes) -> Lanes:
        """What some rows add to a channel of the output that their `outcomes` are of."""
        raise NotImplementedError

    @inline
    def clear_left(self) -> None:
        for channel in range(0, self.width, LANES):
            store(self.left, channel, broadcast(0.0))

    @inline
    def move_left(self, number: int) -> None:
        self.add_row(self.left, 0, number)

    @inline
    def move_side(self, sides: Array) -> None:
        if self.n_scored > _FEW_CHANNELS or self.n_outputs > 1:
            self.move_each(sides)
            return
        for channel in range(self.n_scored):
            sums = broadcast(0.0)
            for first in range(0, self.size, LANES):
                outcomes, weights = self.outcomes_from(0, first), load(self.weight, first)
                amounts = self.amounts_in(channel, outcomes, weights)
                sums += where(load(sides, first) == 0, amounts, 0.0)
            self.left[channel] = total(sums)

    @inline
    def gain(self, left_weight: float) -> float:
        left, totals, means, terms = self.left, self.totals, self.means, 0.0
        if self.n_scored == 1:
            terms = self.allowed_term(left[0], left_weight, totals[0], means[0])
        else:
            terms = self.sum_of_terms(left_weight)
        return self.combine(terms, left_weight)

    @kernel
    def sum_of_terms(self, left_weight: float) -> float:
        left, totals, means, terms = self.left, self.totals, self.means, broadcast(0.0)
        whole_lanes = self.n_scored - self.n_scored % LANES
        for at in range(0, whole_lanes, LANES):
            terms += self.allowed_term(
                load(left, at), broadcast(left_weight), load(totals, at), load(means, at)
            )
        rest = total(terms)
        for at in range(whole_lanes, self.n_scored):
            rest += self.allowed_term(left[at], left_weight, totals[at], means[at])
        return rest

    @inline
    def bound_on_side(self, words: Array, first: int, stop: int) -> float:
        """The rows make one bin at the start of a column."""
        if self.n_scored > 1:
            return self.bound_by_weight(words, first, stop)
        amount = weight = 0.0
        for at in range(first, stop):
            number = words[at] & NUMBER_MASK
            amount, weight = amount + self.amount_of(0, number), weight + self.weight[number]
        inside = part_at_corners(self, 0, 0.0, 0.0, amount, weight)
        return maximum(part_of_gain(self, 0, amount, weight), inside) * SAFETY

    def side_values_at(self, left: Lanes, left_weight: Lanes) -> tuple[Lanes, Lanes]:
        """`side_values` from the left sum of the first channel."""
        raise NotImplementedError

    @inline
    def side_values(self, left_weight: float) -> tuple[float, float]:
        return self.side_values_at(self.left[0], left_weight)

    @inline
    def side_means(self, channel: int, left: Lanes, left_weight: Lanes) -> tuple[Lanes, Lanes]:
        return left / left_weight, (self.totals[channel] - left) / (self.total_weight - left_weight)


def summed_fields(target: Target) -> dict[str, Any]:
    """Those that `Summed` adds. Arrays by channel have room for the weight, and for whole lanes."""
    totals, means, left = np.zeros((3, target.width + 2 * LANES))
    first_channel = np.zeros(target.n_outputs + 1, np.int64)
    return {"totals": totals, "means": means, "left": left, "first_channel": first_channel}


@inline
def part_of_gain(criterion: Summed, channel: int, left: Lanes, left_weight: Lanes) -> Lanes:
    term = criterion.term(left, left_weight, criterion.totals[channel], criterion.means[channel])
    return criterion.combine(term, left_weight)


@inline
def part_at_corners(
    criterion: Summed, channel: int, left: Lanes, left_weight: Lanes, amount: Lanes, weight: Lanes
) -> Lanes:
    """The greater part at the two corners off a bin's edges. `left` is the sum before it."""
    least, most = criterion.least, criterion.most
    high = minimum(maximum((amount - least * weight) * (1 / (most - least)), 0.0), weight)
    low = weight - high
    upper = part_of_gain(criterion, channel, left + most * high, left_weight + high)
    return maximum(upper, part_of_gain(criterion, channel, left + least * low, left_weight + low))


@inline
def squared_term(self: Summed, left: Lanes, left_weight: Lanes, whole: Lanes, mean: Lanes) -> Lanes:
    excess = left - mean * left_weight
    return excess * excess


@inline
def combine_squared(self: Summed, terms: Lanes, left_weight: Lanes) -> Lanes:
    product = left_weight * (self.total_weight - left_weight)
    return terms * (self.total_weight / maximum(product, _LEAST_WEIGHT_PRODUCT))


@inline
def log_term(self: Summed, left: Lanes, left_weight: Lanes, whole: Lanes, mean: Lanes) -> Lanes:
    right_weight = self.total_weight - left_weight
    return x_log_ratio(left, mean * left_weight) + x_log_ratio(whole - left, mean * right_weight)


@inline
def combine_logs(self: Summed, terms: Lanes, left_weight: Lanes) -> Lanes:
    return terms
