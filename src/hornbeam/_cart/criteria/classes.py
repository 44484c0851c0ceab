"""Gini and entropy. A node's channels are the classes that it has, so few remain deep in a tree."""

from typing import Any, ClassVar

import numpy as np

from hornbeam._cart.criteria.base import WEIGHT_TAG_BITS
from hornbeam._cart.criteria.sums import (
    WEIGHT_TABLE,
    Summed,
    combine_logs,
    combine_squared,
    log_term,
    squared_term,
    summed_fields,
)
from hornbeam._data.schema import Target
from hornbeam._jit import Array, Float64s, Int32s, Int64s, inline, kernel, record
from hornbeam._jit.simd import (
    LANES,
    Lanes,
    bit_count,
    bit_length,
    broadcast,
    gather,
    gather_half,
    gather_rows,
    lane_bits,
    lane_numbers,
    load,
    lowest_bit,
    maximum,
    minimum,
    store,
    to_float,
    to_int,
    total,
    union,
    where,
)
from hornbeam._numerics.entropy import x_log_ratio

_LN_2 = 0.6931471805599453
_LABEL_BITS, _FEW_LABELS = 30, 5
_MOST_TABLED = 1024


@record
class ClassCriterion(Summed):
    """A criterion whose channels are the weights of classes."""

    has_labels: ClassVar[bool] = True

    targets: Int32s
    """Each row's class for each output. Labels run on from one output to the next."""
    n_labels: Int64s
    label_weight: Float64s
    odd_weight: Float64s
    """All zeros between calls."""
    label_channel: Int32s
    channel: Int32s
    """For each output, the channel of each row number."""

    @classmethod
    def new(cls, target: Target, y: Array, fields: dict[str, Any]) -> "ClassCriterion":
        return cls(**fields, **_class_fields(target, y, fields["run"]))

    @kernel
    def describe(self, start: int, stop: int) -> None:
        self.weigh(start, stop)
        self.n_channels = first_label = 0
        for output in range(self.n_outputs):
            self.tally(output, first_label)
            first_label += self.n_labels[output]
            self.first_channel[output + 1] = self.n_channels
        self.n_values = self.width = self.n_scored = self.n_channels
        self.is_pure = self.n_channels == self.n_outputs
        impurity = 0.0
        for channel in range(self.n_channels):
            share = self.totals[channel] / self.total_weight
            self.values[channel] = self.means[channel] = share
            impurity += self.impurity_term(self.totals[channel], share)
        self.impurity = impurity / (self.total_weight * self.n_outputs)

    @inline
    def tally(self, output: int, first_label: int) -> None:
        """Sum one output's classes, and give a channel to each that is present."""
        channel, run, seen = self.channel, output * self.run, broadcast(0)
        for first in range(0, self.size, LANES):
            labels = (self.tagged_from(first) >> self.row_bits >> WEIGHT_TAG_BITS) - 1
            if output or lane_bits(labels < 0):
                labels = gather_rows(self.targets, output, self.rows_from(first), self.n_outputs)
            store(channel, run + first, labels)
            seen |= 1 << minimum(labels, _LABEL_BITS)
        present = int(union(seen))
        if present >> _LABEL_BITS or bit_count(present) > _FEW_LABELS:
            self.tally_many(output, first_label)
        else:
            self.tally_few(run, first_label, present)

    @inline
    def class_tags(self, rows: Lanes) -> Lanes:
        return gather_rows(self.targets, 0, rows, self.n_outputs) + 1

    @inline
    def add_channel(self, label: int, weight: float) -> None:
        self.labels[self.n_channels], self.totals[self.n_channels] = label, weight
        self.n_channels += 1

    @inline
    def tally_few(self, run: int, first_label: int, present: int) -> None:
        """A pass in registers for each label that has a bit in `present`, except the last."""
        channel, weight, rest = self.channel, self.weight, self.total_weight
        first_channel, n_passes = self.n_channels, bit_count(present) - 1
        for number in range(n_passes):
            label, sums = lowest_bit(present), broadcast(0.0)
            present &= present - 1
            for first in range(0, self.size, LANES):
                labels = load(channel, run + first)
                sums += where(labels == label, load(weight, first), 0.0)
                if label != number:
                    store(channel, run + first, where(labels == label, number, labels))
            self.add_channel(first_label + label, total(sums))
            rest -= total(sums)
        self.add_channel(first_label + lowest_bit(present), rest)
        if self.n_outputs > 1 or 0 < n_passes < lowest_bit(present):
            for at in range(run, run + self.size, LANES):
                store(channel, at, minimum(load(channel, at), n_passes) + first_channel)

    @kernel
    def tally_many(self, output: int, first_label: int) -> None:
        channel, weight, run = self.channel, self.weight, output * self.run
        label_weight, odd_weight = self.label_weight, self.odd_weight
        for number in range(0, self.size, 2):  # Two sums, so that each waits half as often.
            label_weight[channel[run + number]] += weight[number]
            odd_weight[channel[run + number + 1]] += weight[number + 1]
        label_channel, label = self.label_channel, 0
        for first in range(0, self.n_labels[output], LANES):
            present = lane_bits(load(label_weight, first) + load(odd_weight, first) > 0)
            while present:
                label = first + lowest_bit(present)
                present &= present - 1
                label_channel[label] = self.n_channels
                self.add_channel(first_label + label, label_weight[label] + odd_weight[label])
                label_weight[label] = odd_weight[label] = 0.0
        if output > 0 or label + 1 != self.n_channels:
            for at in range(run, run + self.size, LANES):
                store(channel, at, gather(label_channel, 0, load(channel, at)))

    @kernel
    def count_rows(self, start: int, stop: int) -> None:
        rows, targets, counts, first_label = self.rows, self.targets, self.label_weight, 0
        for output in range(self.n_outputs):
            if self.n_labels[output] == 2:  # A sum in a register does not wait for memory.
                n_last = 0
                for at in range(start, stop):
                    n_last += int(targets[self.untagged(rows[at]) * self.n_outputs + output])
                counts[first_label], counts[first_label + 1] = stop - start - n_last, n_last
            else:
                for at in range(start, stop):
                    label = targets[self.untagged(rows[at]) * self.n_outputs + output]
                    counts[first_label + label] += 1.0
            first_label += self.n_labels[output]

    @inline
    def take_count(self, label: int) -> int:
        count, self.label_weight[label] = int(self.label_weight[label]), 0.0
        return count

    def impurity_term(self, weight: float, share: float) -> float:
        raise NotImplementedError

    @inline
    def add_row(self, sums: Array, at: int, number: int) -> None:
        sums[at + self.channel[number]] += self.weight[number]
        for output in range(1, self.n_outputs):
            sums[at + self.channel[output * self.run + number]] += self.weight[number]

    @inline
    def channel_of(self, output: int, number: int) -> int:
        return int(self.channel[output * self.run + number])

    @inline
    def add_where(self, sums: Array, number: int, chosen: Lanes) -> None:
        weights = where(chosen, self.weight[number], 0.0)
        at = self.turn_of(self.channel[number], number)
        store(sums, at, load(sums, at) + weights)
        for output in range(1, self.n_outputs):
            at = self.turn_of(self.channel_of(output, number), number)
            store(sums, at, load(sums, at) + weights)

    @inline
    def sole_amounts(self, number: int, chosen: Lanes, weights: Lanes) -> Lanes:
        return weights * (1 - self.channel[number])

    @inline
    def weight_fields(self) -> tuple[int, int]:
        return 0, self.first_channel[1]

    @inline
    def amount_of(self, channel: int, number: int) -> float:
        return where(self.channel[number] == channel, self.weight[number], 0.0)

    @inline
    def outcomes_from(self, output: int, first: int) -> Lanes:
        return to_float(load(self.channel, output * self.run + first))

    @inline
    def amounts_in(self, channel: int, outcomes: Lanes, weights: Lanes) -> Lanes:
        return where(outcomes == channel, weights, 0.0)

    @inline
    def side_values_at(self, left: Lanes, left_weight: Lanes) -> tuple[Lanes, Lanes]:
        return self.side_means(1, left_weight - left, left_weight)

    @inline
    def constrained_value(self) -> float:
        """The share of the second of two classes."""
        last = self.n_values - 1
        return self.values[last] * self.labels[last]

    @inline
    def set_constrained_value(self, value: float) -> None:
        self.n_values = 0
        for label in range(2):
            self.labels[self.n_values] = label
            self.values[self.n_values] = share = where(label == 1, value, 1 - value)
            self.n_values += share > 0


def _class_fields(target: Target, y: Array, run: int) -> dict[str, Any]:
    return summed_fields(target) | {
        "targets": y,
        "n_labels": np.array([len(classes) for classes in target.classes or ()], np.int64),
        "label_weight": np.zeros(target.width + LANES),
        "odd_weight": np.zeros(target.width + LANES),
        "label_channel": np.empty(target.width, np.int32),
        "channel": np.empty(run * target.n_outputs, np.int32),
    }


@record
class Gini(ClassCriterion):
    """Gini impurity."""

    term = squared_term
    combine = combine_squared

    @inline
    def impurity_term(self, weight: float, share: float) -> float:
        return share * (self.total_weight - weight)

    @inline
    def prepare_search(self) -> None:
        if self.n_channels == 2:
            self.n_scored = 1
        self.least, self.most = 0.0, 1.0
        self.gain_scale = self.impurity * self.total_weight
        self.steepness = where(self.n_scored == 1, 1.0, 2.0 * self.n_outputs)

    @inline
    def chance_gain(self) -> float:
        """No axis of the class indicators has more variance than the commonest class's share."""
        commonest = 0.0
        for channel in range(self.n_channels):
            commonest = maximum(self.means[channel], commonest)
        variance = minimum(self.impurity, commonest) * self.n_outputs
        return variance * self.total_weight / self.size * self.n_scored / self.n_channels


@record
class Entropy(ClassCriterion):
    """Entropy, in bits."""

    tables: Float64s
    """For the node's weight and then each channel's, the term of every whole part of it."""
    table_starts: Int32s
    is_tabled: bool = False

    term = log_term
    combine = combine_logs

    @classmethod
    def new(cls, target: Target, y: Array, fields: dict[str, Any]) -> "Entropy":
        return cls(
            **fields,
            **_class_fields(target, y, fields["run"]),
            tables=np.empty((target.n_outputs + 1) * _MOST_TABLED + target.width + 2 * LANES),
            table_starts=np.empty(target.width + 1, np.int32),
        )

    @kernel
    def tabulate(self) -> bool:
        """Whole weights have few sums, and a look-up is quicker than two logarithms."""
        is_light = self.total_weight <= minimum(4 * self.size, _MOST_TABLED)
        if is_light and self.weights_are_whole and not self.is_tabled:
            start, self.is_tabled = 0, True
            for channel in range(WEIGHT_TABLE, self.n_channels):
                whole = self.totals[channel] if channel >= 0 else self.total_weight
                for first in range(0, int(whole) + 1, LANES):
                    part, wholes = to_float(lane_numbers() + first), broadcast(whole)
                    terms = x_log_ratio(part, wholes) + x_log_ratio(whole - part, wholes)
                    store(self.tables, start + first, terms)
                self.table_starts[channel + 1], start = start, start + int(whole) + 1
        return self.is_tabled

    @inline
    def tabled_term(self, channel: int, left: Lanes, is_full: bool) -> Lanes:
        start, parts = int(self.table_starts[channel + 1]), to_int(left)
        if is_full:
            return gather(self.tables, start, parts)
        return gather_half(self.tables, start, parts)

    @inline
    def impurity_term(self, weight: float, share: float) -> float:
        return 0.0 - x_log_ratio(weight, self.total_weight) / _LN_2

    @inline
    def prepare_search(self) -> None:
        self.least, self.most, self.is_tabled = 0.0, 1.0, False
        self.gain_scale = self.total_weight * self.n_outputs
        self.steepness = (bit_length(int(self.total_weight)) * _LN_2 + 1) * self.n_outputs

    @inline
    def chance_gain(self) -> float:
        """Twice the gain is a chi-squared statistic."""
        return self.n_outputs / 2 * self.total_weight / self.size
