"""Orders one column's categories from their moments, by a random-effects analysis of variance.

Each row's observation is its weight times its target's deviation from the mean. The variance of the
categories' true effects is estimated from products of *different* rows, so a category of one row is
no evidence, and rare classes and heavy tails do not bias it.
"""

from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from hornbeam._cart.orders.deviations import FADING, Deviations, new_deviations
from hornbeam._cart.orders.moments import (
    N_MOMENTS,
    ROWS,
    SQUARED_WEIGHT,
    SQUARES,
    UNIT,
    WEIGHT,
    CategorySums,
)
from hornbeam._cart.orders.table import BY_NAME, MEAN_FIELDS, RAW, SHRUNK, SIZE, UNSEEN, Orders
from hornbeam._jit import Array, Float64s, Int32s, Int64s, Record, entry, inline, kernel, record
from hornbeam._jit.simd import bit_length, maximum, minimum
from hornbeam._numerics.hashing import uniform
from hornbeam._numerics.sorting import DIGIT_COUNTS, sort_scores

_SIGNIFICANT = 2.3  # Standard errors. One or two useless columns in a hundred get this far.
_POWER_ITERATIONS = 4
_USUAL_SIZES = 2.0  # Times the mean size of a category.
_BAGGED_ODDS = 3.0  # A forest of samples knows more about a category than any of its trees.
_ROUNDING = 2.0**-20


class Caution(NamedTuple):
    """How much evidence an order needs."""

    significance: float
    """The standard errors by which an effect must be above zero."""
    least_trust: float
    """Leaves predict raw means, which on less are further from new rows than the node's mean."""
    is_bagged: bool
    """Whether the tree's rows are a sample, beside those of other trees."""


# A forest averages its trees' mistakes.
ONE_TREE = Caution(_SIGNIFICANT, 0.4, False)
FOREST = Caution(1.25, 0.15, False)
BAGGED_FOREST = Caution(1.25, 0.15, True)


@record
class Analysis(Record):
    """The arrays in which one column's orders are learned from its moments."""

    orders: Orders
    sums: Int64s
    deviations: Deviations
    axis: Float64s
    axes: Float64s
    """Those of the orders so far, one after another."""
    score: Float64s
    words: Int64s
    spare: Int64s
    counts: Int32s
    significance: float
    is_bagged: bool
    n_outputs: int
    n_codes: int = 0
    n_rows: float = 0.0
    n_present: int = 0
    most_rows: float = 0.0
    pool: int = 0
    """The code that has taken over the categories of one row, if any."""
    coverage: float = 0.0
    """The chance that a new row has a known category, or one that `pool` stands for."""
    row_weight: float = 0.0
    variance: float = 0.0
    """Of one observation."""
    effect: float = 0.0
    """The part of that which is due to the category, and its standard error if there is none."""
    effect_error: float = 0.0

    @inline
    def moment(self, code: int, which: int) -> float:
        return self.sums[code * N_MOMENTS + which] / UNIT

    @inline
    def rows(self, code: int) -> float:
        return float(self.sums[code * N_MOMENTS + ROWS])

    @inline
    def influence(self, code: int) -> float:
        """The share of a category's rows that counts."""
        return minimum(self.most_rows / maximum(self.rows(code), 1.0), 1.0)

    @kernel
    def total(self, which: int) -> float:
        whole = 0.0
        for code in range(self.n_codes):
            whole += self.moment(code, which) * self.influence(code)
        return whole

    @inline
    def measure_rows(self) -> None:
        self.most_rows, self.n_present = inf, self.list_present()
        weight, self.n_rows = self.total(WEIGHT), self.total(ROWS) * UNIT
        self.row_weight = weight / self.n_rows
        design_effect = self.total(SQUARED_WEIGHT) / (weight * self.row_weight)
        if self.orders.n_classes:
            design_effect = self.n_rows * self.n_outputs / self.measure_classes()
        self.orders.design_effects[self.orders.tree] = design_effect

    @inline
    def measure_classes(self) -> float:
        """Write `class_weights`. Return how many even rows the classes are worth, together."""
        orders, deviations, n_even = self.orders, self.deviations, 0.0
        deviations.clear_recent()
        for code in range(self.n_codes):
            deviations.add_to_recent(code)
        for label in range(orders.n_classes):
            weight = maximum(deviations.recent[label], 1 / UNIT)
            # The squares of very light rows were rounded to zero.
            usual = maximum(deviations.recent_weight[label] / weight, weight / self.n_rows)
            orders.class_weights[orders.class_weight_at(label)] = usual
            n_even += deviations.recent[label] / usual
        return n_even

    @kernel
    def estimate_effect(self, most_rows: float) -> None:
        """No category counts for more than so many rows. Also sets the means of `deviations`."""
        deviations, means, self.most_rows = self.deviations, self.deviations.means, most_rows
        total_weight = self.total(WEIGHT)
        for channel in range(len(means)):
            means[channel] = 0.0
        for code in range(self.n_codes):
            deviations.add_to(means, code, self.influence(code))
        for channel in range(len(means)):
            means[channel] /= total_weight
        deviations.squared_means = _product(means, 0, means)
        all_squares = n_counted = products = n_repeats = freedom = 0.0
        for code in range(self.n_codes):
            weight, squared_weight = self.moment(code, WEIGHT), self.moment(code, SQUARED_WEIGHT)
            squared_sum, centring = deviations.squares(code, weight, squared_weight)
            squares = self.moment(code, SQUARES) * self.n_outputs + centring
            rows, share = self.rows(code), self.influence(code)
            all_squares, n_counted = all_squares + share * squares, n_counted + share * rows
            if rows > 1:
                products += share * (squared_sum - squares) / rows
                n_repeats += share * (rows - 1)
                freedom += share * share * (1 - 1 / rows)
        # Less than this is the rounding of the moments.
        self.variance = maximum(all_squares / n_counted, 1 / UNIT)
        self.effect = products / maximum(n_repeats, 1.0)
        self.effect_error = self.variance * sqrt(2 * freedom) / maximum(n_repeats, 1.0)

    @inline
    def is_significant(self, effect: float) -> bool:
        return effect > self.significance * self.effect_error

    @inline
    def effect_of_neighbours(self) -> float:
        """The part of the effect that neighbouring names share, as postcodes do; 0 if unclear."""
        recent_size = products = squares = sizes = 0.0
        self.deviations.clear_recent()
        for code in range(1, self.n_codes):
            if self.rows(code):
                size = sqrt(minimum(self.rows(code), self.most_rows))
                weight = self.moment(code, WEIGHT)
                product = self.deviations.follow(code, weight, size / self.rows(code))
                products, squares = products + product, squares + product * product
                sizes, recent_size = sizes + size * recent_size, FADING * recent_size + size
        return products / sizes if products > _SIGNIFICANT * sqrt(squares) else 0.0

    @inline
    def pool_single_rows(self) -> None:
        """Merge the categories of one row, if new rows will sooner bring others than repeat those.

        Good and Turing's estimates of the two chances are the shares of the rows in categories of
        one row and of two.
        """
        n_single = n_double = pool = 0
        for code in range(1, self.n_codes):
            n_single += self.rows(code) == 1
            n_double += self.rows(code) == 2
        sums, deviations = self.sums, self.deviations
        deviations.clear_recent()
        for code in range(1, self.n_codes if n_single > 2 * n_double else 0):
            if self.rows(code) == 1:
                deviations.move_to_pool(code)
                pool = pool if pool else code
                for which in range(N_MOMENTS if code != pool else 0):
                    sums[pool * N_MOMENTS + which] += sums[code * N_MOMENTS + which]
                    sums[code * N_MOMENTS + which] = 0
        if pool:
            deviations.give_pool_to(pool)
        self.pool, self.coverage = pool, 1.0 if pool else 1 - n_single / self.n_rows

    @kernel
    def leave_earlier_axes(self, n_earlier: int) -> None:
        axis = self.axis
        for first in range(0, n_earlier * len(axis), len(axis)):
            along = _product(self.axes, first, axis)
            for channel in range(len(axis)):
                axis[channel] -= along * self.axes[first + channel]

    @kernel
    def score_along_axis(self, n_earlier: int, prior_rows: float) -> float:
        """Fill `score` with means that are shrunk to zero, and return their sum of squares."""
        axis, deviations, squares = self.axis, self.deviations, 0.0
        self.leave_earlier_axes(n_earlier)
        length = sqrt(1e-300 + _product(axis, 0, axis))
        for channel in range(len(axis)):
            axis[channel] /= length
        self.leave_earlier_axes(n_earlier)  # What was left may have been only rounding.
        mean = _product(deviations.means, 0, axis)
        for code in range(self.n_codes):
            weight = self.moment(code, WEIGHT)
            along = deviations.along(axis, code) - mean * weight
            self.score[code] = along / (weight / self.row_weight + prior_rows)
            squares += along * self.score[code]
        return squares

    @inline
    def find_axis(self, order: int, prior_rows: float) -> float:
        """Score the categories on the next principal component of `deviations`."""
        axis, deviations, n_earlier = self.axis, self.deviations, order - BY_NAME - 1
        for channel in range(len(axis)):
            axis[channel] = (channel + uniform(order, 0, channel)) / len(axis)
        squares = self.score_along_axis(n_earlier, prior_rows)
        for _ in range(_POWER_ITERATIONS if self.orders.n_orders > 2 else 0):
            scored_weight = 0.0
            for code in range(self.n_codes):
                scored_weight += self.moment(code, WEIGHT) * self.score[code]
            for channel in range(len(axis)):
                axis[channel] = -scored_weight * deviations.means[channel]
            for code in range(self.n_codes):
                deviations.add_to(axis, code, self.score[code])
            squares = self.score_along_axis(n_earlier, prior_rows)
        for channel in range(len(axis)):
            self.axes[n_earlier * len(axis) + channel] = axis[channel]
        return squares

    @inline
    def rank_by_name(self, column: int) -> None:
        """A category with no weight is unseen, as if its rows were not in the table."""
        orders, count = self.orders, 0
        names = orders.ranks_at(column, BY_NAME)
        orders.ranks[names] = 0 if self.rows(0) else UNSEEN
        for code in range(1, self.n_codes):
            is_known = self.is_bagged | (self.rows(code) > 0)
            count += is_known
            orders.ranks[names + code] = count if is_known else UNSEEN
        orders.counts[orders.count_at(column)] = count

    @inline
    def list_present(self) -> int:
        """Put the codes that have rows in `words`, and count them."""
        count = 0
        for code in range(self.n_codes):
            self.words[count] = code
            count += self.rows(code) > 0
        return count

    @inline
    def write_means(self, column: int, order: int, prior_rows: float, trusted_prior: float) -> None:
        """From `score`, which is shrunk by `prior_rows`."""
        means, at = self.orders.means, self.orders.ranks_at(column, order) * MEAN_FIELDS
        for code in range(self.n_codes):
            source = code if self.rows(code) else self.pool
            rows = self.moment(source, WEIGHT) / self.row_weight
            along = self.score[source] * (rows + prior_rows)
            means[at + SIZE] = 1.0 if source == self.pool > 0 else rows
            means[at + RAW] = along / rows if rows else 0.0
            means[at + SHRUNK] = along / (rows + trusted_prior)
            at += MEAN_FIELDS

    @inline
    def rank_by_score(self, column: int, order: int) -> None:
        orders, score, words, middles = self.orders, self.score, self.words, self.spare
        names, count = orders.ranks_at(column, BY_NAME), orders.n_known(column) + 1
        without_rows, bits, first = score[self.pool] if self.pool else 0.0, bit_length(count), 0
        score[0] = score[0] if self.rows(0) else without_rows
        for code in range(1, self.n_codes):
            if orders.ranks[names + code] != UNSEEN:
                score[orders.ranks[names + code]] = score[code] if self.rows(code) else without_rows
        sort_scores(score, count, words, self.spare, self.counts)
        for stop in range(1, count + 1):
            if stop == count or words[stop] >> bits != words[first] >> bits:
                for rank in range(first, stop):
                    middles[words[rank] & (1 << bits) - 1] = (first + stop) >> 1
                first = stop
        at = orders.ranks_at(column, order)
        for code in range(self.n_codes):
            orders.ranks[at + code] = middles[maximum(int(orders.ranks[names + code]), 0)]


@kernel
def _product(one: Array, first: int, other: Array) -> float:
    total = 0.0
    for at in range(len(other)):
        total += one[first + at] * other[at]
    return total


def learn_orders(job: Analysis, column: int, sums: CategorySums) -> None:
    """Write the column's orders for `orders.tree`."""
    job.sums = sums.moments.copy()
    job.deviations.take(sums)
    _learn_orders(job, column)


@entry
def _learn_orders(job: Analysis, column: int) -> None:
    orders = job.orders
    job.n_codes = orders.n_codes[column]
    job.deviations.list_entries(job.n_codes)
    job.rank_by_name(column)
    job.measure_rows()
    # One huge category, such as "unknown", says nothing about how much the others differ.
    usual_rows = _USUAL_SIZES * job.n_rows / job.n_present
    job.estimate_effect(usual_rows)
    shared = job.effect_of_neighbours()
    if shared:
        orders.trusts[orders.trust_at(column, BY_NAME)] = 1.0
    job.pool_single_rows()
    job.estimate_effect(inf)
    has_effect = job.is_significant(job.effect - shared)
    job.estimate_effect(usual_rows)
    if not (has_effect or job.is_significant(job.effect - shared)):
        return
    own = maximum(job.effect - shared, maximum(job.effect_error / 2, job.variance * _ROUNDING))
    noise = maximum(job.variance - own - shared, job.variance * _ROUNDING)
    prior_rows = noise / (own + shared)
    trusted_prior = noise / own / (_BAGGED_ODDS if job.is_bagged else 1.0)
    chance_share = maximum(1 / (1 + job.n_rows / job.n_present / trusted_prior), _ROUNDING)
    first_squares = 0.0
    for order in range(BY_NAME + 1, orders.n_orders):
        # Every axis has about as much noise as the first, and less of the effect.
        squares = job.find_axis(order, prior_rows)
        first_squares = maximum(squares, first_squares)
        real_share = (squares / first_squares - chance_share) / (1 - chance_share)
        if not real_share > 0:
            return
        job.write_means(column, order, prior_rows, trusted_prior / real_share)
        orders.trusts[orders.trust_at(column, order)] = job.coverage
        if orders.trust(column, order, job.words, job.list_present()) == 0:
            orders.trusts[orders.trust_at(column, order)] = 0.0
            return
        job.rank_by_score(column, order)


def new_analysis(orders: Orders, n_channels: int, n_outputs: int, caution: Caution) -> Analysis:
    """It serves any of the columns."""
    n_codes = int(orders.n_codes.max())
    return Analysis(
        orders=orders,
        sums=np.empty(0, np.int64),
        deviations=new_deviations(n_codes, n_channels),
        axes=np.empty(orders.n_orders * n_channels),
        axis=np.empty(n_channels),
        score=np.empty(n_codes),
        words=np.empty(n_codes, np.int64),
        spare=np.empty(n_codes, np.int64),
        counts=np.empty(DIGIT_COUNTS, np.int32),
        significance=caution.significance,
        is_bagged=caution.is_bagged,
        n_outputs=n_outputs,
    )
