"""Squared error and Poisson deviance: the criteria whose nodes predict a mean."""

from math import inf
from typing import Any, ClassVar

from hornbeam._cart.criteria.base import EXACT_SUM, IMPURITY, MEAN
from hornbeam._cart.criteria.numbers import Numbers, new_numbers
from hornbeam._cart.criteria.sums import (
    Summed,
    combine_logs,
    combine_squared,
    log_term,
    squared_term,
    summed_fields,
)
from hornbeam._data.schema import Target
from hornbeam._jit import Array, inline, kernel, record
from hornbeam._jit.simd import (
    LANES,
    Lanes,
    add_pair,
    broadcast,
    load,
    maximum,
    minimum,
    rounded,
    store,
    total,
    where,
)
from hornbeam._numerics.entropy import x_log_ratio
from hornbeam._numerics.units import inverse, scale_to

_FINE = 2.0**22  # Remainders scaled by this still add up exactly over the most rows allowed.


@inline
def _add_finely(wholes: Lanes, rests: Lanes, values: Lanes) -> tuple[Lanes, Lanes]:
    """Sum whole parts and remainders apart: more digits, and still in any order."""
    whole = rounded(values)
    return wholes + whole, rests + rounded((values - whole) * _FINE)


@record
class Means(Summed):
    """A criterion with one channel per output. The weight follows, to be added in the same step."""

    numbers: Numbers
    amount_scale: float = 0.0
    """The amount for each unit of target and of weight."""

    @classmethod
    def new(cls, target: Target, y: Array, fields: dict[str, Any]) -> "Means":
        numbers = new_numbers(y, target.n_outputs, fields["run"])
        return cls(**fields, **summed_fields(target), numbers=numbers)

    @kernel
    def describe(self, start: int, stop: int) -> None:
        self.weigh(start, stop)
        numbers, n_outputs = self.numbers, self.n_outputs
        widest = numbers.fetch(self)
        if self.is_pure:
            return
        self.n_channels, self.n_scored, self.width = n_outputs, n_outputs, n_outputs + 1
        # Targets are zoomed to about one, so that no unit of theirs can overflow or underflow.
        zoom, reach = scale_to(1.0, widest), 0.0
        for output in range(n_outputs):
            mean = self.values[output] = self.mean(output, zoom)
            nearer_end = minimum(mean - numbers.lowest[output], numbers.highest[output] - mean)
            reach = maximum(2 * nearer_end * zoom, reach)
        self.measure(zoom, reach)

    @inline
    def describe_row(self, start: int) -> None:
        self.start, self.size, self.weight_scale = start, 1, 1.0
        row, self.n_values, self.is_pure, self.impurity = self.row(0), self.n_outputs, True, 0.0
        self.total_weight = self.row_weight[row] if len(self.row_weight) else 1.0
        for output in range(self.n_outputs):
            self.values[output] = self.numbers.targets[row * self.n_outputs + output] + 0.0

    @inline
    def mean(self, output: int, zoom: float) -> float:
        numbers, weight = self.numbers, self.weight
        amount, run = numbers.amount, output * self.run
        origin = minimum(maximum(0.0, numbers.lowest[output]), numbers.highest[output])
        scale = scale_to(EXACT_SUM, self.total_weight)
        wholes, rests = broadcast(0.0), broadcast(0.0)
        for first in range(0, self.size, LANES):
            zoomed = (load(amount, run + first) - origin) * zoom
            wholes, rests = _add_finely(wholes, rests, zoomed * (load(weight, first) * scale))
        whole = self.fine_total(MEAN, wholes, rests)
        return origin + whole / (self.total_weight * scale) * inverse(zoom)

    @inline
    def fine_total(self, step: int, wholes: Lanes, rests: Lanes) -> float:
        return self.pooled_sum(step, total(wholes)) + self.pooled_sum(step, total(rests)) / _FINE

    def measure(self, zoom: float, reach: float) -> None:
        """Set the amounts and the impurity. No mean absolute deviation exceeds `reach / zoom`."""
        raise NotImplementedError

    @inline
    def set_total(self, output: int, own: float) -> None:
        whole = self.pooled_sum(IMPURITY, own)
        self.totals[output], self.means[output] = whole, whole / self.total_weight
        self.first_channel[output + 1] = output + 1

    @inline
    def add_row(self, sums: Array, at: int, number: int) -> None:
        amount, last = self.numbers.amount, self.n_outputs - 1
        for output in range(last):
            sums[at + output] += amount[output * self.run + number]
        add_pair(sums, at + last, amount[last * self.run + number], self.weight[number])

    @inline
    def add_where(self, sums: Array, number: int, chosen: Lanes) -> None:
        for output in range(self.n_outputs):
            amount = self.numbers.amount[output * self.run + number]
            at = self.turn_of(output, number)
            store(sums, at, load(sums, at) + where(chosen, amount, 0.0))

    @inline
    def sole_amounts(self, number: int, chosen: Lanes, weights: Lanes) -> Lanes:
        return where(chosen, self.numbers.amount[number], 0.0)

    @inline
    def weight_fields(self) -> tuple[int, int]:
        return self.n_outputs, self.n_outputs + 1

    @inline
    def amount_of(self, channel: int, number: int) -> float:
        return self.numbers.amount[channel * self.run + number]

    @inline
    def outcomes_from(self, output: int, first: int) -> Lanes:
        return load(self.numbers.amount, output * self.run + first)

    @inline
    def amounts_in(self, channel: int, outcomes: Lanes, weights: Lanes) -> Lanes:
        return outcomes


@record
class SquaredError(Means):
    """Squared error. Amounts are centred on the node's mean."""

    is_centred: ClassVar[bool] = True
    term = squared_term
    combine = combine_squared

    @inline
    def measure(self, zoom: float, reach: float) -> None:
        numbers, weight, amount = self.numbers, self.weight, self.numbers.amount
        # The floor covers the rounding of a mean that lies next to an end.
        scale = scale_to(EXACT_SUM, self.total_weight * maximum(reach, 2.0**-40))
        squares = least = most = 0.0
        for output in range(self.n_outputs):
            run, mean = output * self.run, self.values[output]
            sums, wholes, rests = broadcast(0.0), broadcast(0.0), broadcast(0.0)
            for first in range(0, self.size, LANES):
                deviations = (load(amount, run + first) - mean) * zoom
                scaled = deviations * (load(weight, first) * scale)
                store(amount, run + first, rounded(scaled))
                sums += rounded(scaled)
                wholes, rests = _add_finely(wholes, rests, scaled * deviations)
            self.set_total(output, total(sums))
            off_centre = self.totals[output] * self.means[output] * inverse(scale)
            squares += maximum(self.fine_total(IMPURITY, wholes, rests) - off_centre, 0.0)
            least = minimum(numbers.lowest[output] - mean, least)
            most = maximum(numbers.highest[output] - mean, most)
        variance = squares / (scale * self.total_weight * self.n_outputs)
        unit = inverse(zoom) * numbers.impurity_zoom
        self.impurity = variance * unit * unit
        self.least, self.most = least * zoom * scale, most * zoom * scale
        self.gain_scale, self.steepness, self.amount_scale = squares * scale, inf, zoom * scale

    @inline
    def side_values_at(self, left: Lanes, left_weight: Lanes) -> tuple[Lanes, Lanes]:
        left, right = self.side_means(0, left, left_weight)
        return self.values[0] + left / self.amount_scale, self.values[0] + right / self.amount_scale


@record
class Poisson(Means):
    """Poisson deviance. Amounts are not centred, so that targets of zero sum to exactly zero."""

    allows_any_side: ClassVar[bool] = False
    term = log_term
    combine = combine_logs

    @inline
    def measure(self, zoom: float, reach: float) -> None:
        numbers, weight, amount = self.numbers, self.weight, self.numbers.amount
        greatest_mean = most = self.gain_scale = 0.0
        for output in range(self.n_outputs):
            greatest_mean = maximum(self.values[output], greatest_mean)
            most = maximum(numbers.highest[output], most)
        zoom, scale = scale_to(1.0, greatest_mean), scale_to(EXACT_SUM, self.total_weight)
        # The deviance is at most 37 times the mean, as no weight is under 2**-53 of them all.
        shrink, wholes, rests = 1 / (64 * self.n_outputs), broadcast(0.0), broadcast(0.0)
        for output in range(self.n_outputs):
            run, mean, sums = output * self.run, self.values[output] * zoom, broadcast(0.0)
            for first in range(0, self.size, LANES):
                targets, weights = load(amount, run + first) * zoom, load(weight, first) * scale
                scaled = targets * weights
                scaled = where(scaled > 0, maximum(rounded(scaled), 1.0), 0.0)
                store(amount, run + first, scaled)
                sums += scaled
                deviances = x_log_ratio(targets, broadcast(mean)) - (targets - mean)
                wholes, rests = _add_finely(wholes, rests, deviances * shrink * weights)
            self.set_total(output, total(sums))
            self.gain_scale += self.totals[output]
        deviance = maximum(self.fine_total(IMPURITY, wholes, rests), 0.0) * 64
        unit = inverse(zoom) * numbers.impurity_zoom
        self.impurity = deviance / (scale * self.total_weight) * unit
        self.least, self.most = 0.0, maximum(most * zoom * scale, 1.0)
        self.steepness, self.amount_scale = inf, zoom * scale

    @kernel
    def chance_gain(self) -> float:
        """Half of Pearson's dispersion. The deviance of rare events would understate it."""
        dispersion = 0.0
        for output in range(self.n_outputs):
            mean, squares = self.means[output], 0.0
            for number in range(self.size):
                excess = (
                    self.numbers.amount[output * self.run + number] - mean * self.weight[number]
                )
                squares += excess * excess / self.weight[number]
            dispersion += squares / maximum(mean, 1e-300)
        return dispersion / (2 * self.size)

    @inline
    def allowed_term(self, left: Lanes, left_weight: Lanes, whole: Lanes, mean: Lanes) -> Lanes:
        is_allowed = minimum(left, whole - left) > 0
        return where(is_allowed, self.term(left, left_weight, whole, mean), -inf)

    @inline
    def side_values_at(self, left: Lanes, left_weight: Lanes) -> tuple[Lanes, Lanes]:
        left, right = self.side_means(0, left, left_weight)
        return left / self.amount_scale, right / self.amount_scale
