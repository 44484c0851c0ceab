"""Squared error and Poisson deviance: the criteria whose nodes predict a mean."""

from math import inf

from hornbeam._engine.criteria.base import EXACT_SUM, in_two_parts, scale_to
from hornbeam._engine.criteria.numbers import Numbers
from hornbeam._engine.criteria.sums import (
    Summed,
    combine_logs,
    combine_squared,
    log_term,
    squared_term,
)
from hornbeam._engine.entropy import x_log_ratio
from hornbeam._engine.jit import Array, inline, kernel, record
from hornbeam._engine.jit.lanes import (
    LANES,
    Lanes,
    add_pair,
    gather,
    load,
    maximum,
    minimum,
    rounded,
    store,
    where,
)

_FINE = 2.0**22  # Remainders scaled by this still add up exactly over the most rows allowed.


@record
class Means(Summed):
    """One channel per output. Their weight comes next to the last, to be added in one step."""

    numbers: Numbers
    amount_scale: float = 0.0
    """The amount for each unit of target and of weight."""

    @kernel
    def describe(self, rows: Array, start: int, stop: int) -> None:
        self.weigh(rows, start, stop)
        numbers, n_outputs = self.numbers, self.n_outputs
        widest = numbers.fetch(rows, start, stop, n_outputs, self.n_positions)
        self.n_values = self.n_channels = self.n_scored = n_outputs
        self.width = n_outputs + 1
        self.is_pure, self.impurity = widest == 0, 0.0
        if self.is_pure:
            for output in range(n_outputs):
                self.values[output] = numbers.lowest[output]
            return
        # Targets are zoomed to about one, so that no unit of theirs can overflow or underflow.
        zoom, spread = scale_to(1.0, widest), 0.0
        for output in range(n_outputs):
            mean = self.values[output] = self.mean(output, zoom)
            nearer_end = minimum(mean - numbers.lowest[output], numbers.highest[output] - mean)
            spread = maximum(2 * nearer_end * zoom, spread)
        self.measure(zoom, spread)

    @inline
    def mean(self, output: int, zoom: float) -> float:
        numbers, weight = self.numbers, self.weight
        lowest, highest = numbers.lowest[output], numbers.highest[output]
        origin = minimum(maximum(0.0, lowest), highest)
        scale = scale_to(EXACT_SUM, self.total_weight)
        amount, run, whole, rest = numbers.amount, output * self.n_positions, 0.0, 0.0
        for at in range(self.start, self.start + self.size):
            part, remainder = in_two_parts(
                (amount[run + at] - origin) * zoom * scale * weight[at], _FINE
            )
            whole += part
            rest += remainder
        return origin + (whole + rest / _FINE) / (self.total_weight * scale) / zoom

    def measure(self, zoom: float, spread: float) -> None:
        """Set the amounts and the impurity. No mean absolute deviation exceeds `spread / zoom`."""
        raise NotImplementedError

    @inline
    def set_total(self, output: int, whole: float) -> None:
        self.totals[output], self.means[output] = whole, whole / self.total_weight
        self.first_channel[output + 1] = output + 1

    @inline
    def add_row(self, sums: Array, at: int, position: int) -> None:
        amount, last = self.numbers.amount, self.n_outputs - 1
        for output in range(last):
            sums[at + output] += amount[output * self.n_positions + position]
        sums[at + last] += amount[last * self.n_positions + position]
        sums[at + last + 1] += self.weight[position]

    @inline
    def add_rows(self, sums: Array, places: Array, first: int, count: int, n_lanes: int) -> None:
        amounts, weights, last = self.numbers.amount, self.weight, self.n_outputs - 1
        for output in range(last + 1):
            run, counted = output * self.n_positions + first, where(output == last, 1.0, 0.0)
            for row in range(count):
                amount, weight = amounts[run + row], weights[first + row] * counted
                for lane in range(n_lanes):
                    add_pair(sums, places[row * LANES + lane] + output, amount, weight)

    @inline
    def add_where(self, sums: Array, position: int, chosen: Lanes) -> None:
        for output in range(self.n_outputs):
            amount = self.numbers.amount[output * self.n_positions + position]
            store(sums, output * LANES, load(sums, output * LANES) + where(chosen, amount, 0.0))

    @inline
    def weight_slots(self) -> tuple[int, int]:
        return self.n_outputs, self.n_outputs + 1

    @inline
    def block_amounts(self, channel: int, numbers: Array, at: int, weights: Lanes) -> Lanes:
        run = channel * self.n_positions + self.start
        return gather(self.numbers.amount, run, load(numbers, at))


@record
class SquaredError(Means):
    """Amounts are centred on the node's mean."""

    term = squared_term
    combine = combine_squared

    @inline
    def measure(self, zoom: float, spread: float) -> None:
        numbers, weight, amount = self.numbers, self.weight, self.numbers.amount
        # The floor on the spread covers the rounding of a mean that lies next to an end.
        scale = scale_to(EXACT_SUM, self.total_weight * maximum(spread, 2.0**-40))
        squares = least = most = 0.0
        for output in range(self.n_outputs):
            run, mean = output * self.n_positions, self.values[output]
            whole = coarse = fine = 0.0
            for at in range(self.start, self.start + self.size):
                deviation = (amount[run + at] - mean) * zoom
                scaled = deviation * scale * weight[at]
                amount[run + at] = rounded(scaled)
                whole += rounded(scaled)
                part, remainder = in_two_parts(scaled * deviation, _FINE)
                coarse += part
                fine += remainder
            self.set_total(output, whole)
            squares += maximum(coarse + fine / _FINE - whole * self.means[output] / scale, 0.0)
            least = minimum(numbers.lowest[output] - mean, least)
            most = maximum(numbers.highest[output] - mean, most)
        self.impurity = squares / (scale * self.total_weight * self.n_outputs) / zoom / zoom
        self.least, self.most = least * zoom * scale, most * zoom * scale
        self.gain_scale, self.steepness, self.amount_scale = squares * scale, inf, zoom * scale

    @inline
    def side_values(self, left_weight: float) -> tuple[float, float]:
        left, right = self.side_means(0, left_weight)
        return self.values[0] + left / self.amount_scale, self.values[0] + right / self.amount_scale


@record
class Poisson(Means):
    """Amounts are not centred, so that a side whose targets are all zero sums to exactly zero."""

    term = log_term
    combine = combine_logs

    @inline
    def measure(self, zoom: float, spread: float) -> None:
        numbers, weight, amount = self.numbers, self.weight, self.numbers.amount
        greatest_mean = most = 0.0
        for output in range(self.n_outputs):
            greatest_mean = maximum(self.values[output], greatest_mean)
            most = maximum(numbers.highest[output], most)
        zoom = scale_to(1.0, greatest_mean)
        scale = scale_to(EXACT_SUM, self.total_weight)
        coarse = fine = self.gain_scale = 0.0
        for output in range(self.n_outputs):
            run, mean, whole = output * self.n_positions, self.values[output] * zoom, 0.0
            for at in range(self.start, self.start + self.size):
                target = amount[run + at] * zoom
                scaled = maximum(rounded(target * scale * weight[at]), where(target > 0, 1.0, 0.0))
                amount[run + at] = scaled
                whole += scaled
                # The deviance is at most 37 times the mean, as no weight is under 2**-53 of all.
                deviance = (x_log_ratio(target, mean) - (target - mean)) / (64 * self.n_outputs)
                part, remainder = in_two_parts(deviance * scale * weight[at], _FINE)
                coarse += part
                fine += remainder
            self.set_total(output, whole)
            self.gain_scale += whole
        self.impurity = (
            maximum(coarse + fine / _FINE, 0.0) * 64 / (scale * self.total_weight) / zoom
        )
        self.least, self.most = 0.0, maximum(most * zoom * scale, 1.0)
        self.steepness, self.amount_scale = inf, zoom * scale

    @inline
    def allowed_term(self, left: Lanes, left_weight: Lanes, whole: Lanes, mean: Lanes) -> Lanes:
        return where((left > 0) & (left < whole), self.term(left, left_weight, whole, mean), -inf)

    @inline
    def side_values(self, left_weight: float) -> tuple[float, float]:
        left, right = self.side_means(0, left_weight)
        return left / self.amount_scale, right / self.amount_scale
