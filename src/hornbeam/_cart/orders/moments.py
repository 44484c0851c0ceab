"""Sums a tree's rows by category. The sums are integers, so the order of rows cannot matter."""

from dataclasses import dataclass
from itertools import accumulate
from math import inf

import numpy as np

from hornbeam._data.schema import Target
from hornbeam._jit import Array, Float64s, Int32s, Int64s, Record, entry, inline, record
from hornbeam._jit.simd import maximum, minimum

UNIT = 2.0**32
"""Stands for 1.0. Weights and targets are scaled to at most that."""

# A category's sums, of weights w and targets y.
ROWS, WEIGHT, SQUARED_WEIGHT, SQUARES, N_MOMENTS = range(5)

# Up to this many pairs for each target, it is quicker to have all than to find those that occur.
_PAIRS_PER_TARGET = 8
_NO_PLACES = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class CategorySums:
    """One column's sums. Those of different rows can be added."""

    moments: Array
    """`N_MOMENTS` for each code."""
    pairs: Array
    """The values of `code * n_channels + channel` that occur, and maybe others, rising."""
    pair_sums: Array
    """For each pair, a row with w y and w² y."""

    def __add__(self, other: "CategorySums") -> "CategorySums":
        pairs = np.union1d(self.pairs, other.pairs)
        pair_sums = np.zeros((len(pairs), 2), np.int64)
        for part in self, other:
            pair_sums[pairs.searchsorted(part.pairs)] += part.pair_sums
        return CategorySums(self.moments + other.moments, pairs, pair_sums)


def category_codes(cells: Array) -> Array:
    """Each cell's category number plus one, and 0 for a blank."""
    return np.fmax(cells + 1, 0).astype(np.int32)


@record
class Moments(Record):
    """The targets of some rows, and the arrays of their `CategorySums`.

    A channel is a class or a numeric output. Of `labels` and `numbers`, one is empty.
    """

    labels: Int32s
    numbers: Float64s
    first_channel: Int64s
    """Of each output."""
    weights: Float64s
    """Empty when all rows have the same."""
    codes: Int32s
    sums: Int64s
    pair_sums: Int64s
    pair_places: Int64s
    """By row and output, the place of its pair. Empty when every pair has one."""
    lowest: Float64s
    highest: Float64s
    """The range of each numeric output."""
    n_rows: int
    n_channels: int
    heaviest: float = 0.0

    @inline
    def weight_of(self, row: int) -> float:
        return self.weights[row] if len(self.weights) else 1.0


@entry
def find_extremes(job: Moments) -> None:
    """Among the rows that have weight."""
    n_outputs, heaviest = len(job.first_channel), 0.0
    for row in range(job.n_rows):
        heaviest = maximum(job.weight_of(row), heaviest)
    job.heaviest = heaviest
    for output in range(n_outputs if len(job.numbers) else 0):
        lowest, highest = inf, -inf
        for row in range(job.n_rows):
            number, has_weight = job.numbers[row * n_outputs + output], job.weight_of(row) > 0
            lowest = minimum(number if has_weight else inf, lowest)
            highest = maximum(number if has_weight else -inf, highest)
        job.lowest[output], job.highest[output] = lowest, highest


def sum_moments(job: Moments, codes: Array, n_codes: int) -> CategorySums:
    """The sums of a column's `category_codes`, in the scale that the extremes set."""
    if len(job.numbers) or n_codes * job.n_channels <= _PAIRS_PER_TARGET * len(job.labels):
        pairs, places = np.arange(n_codes * job.n_channels), _NO_PLACES
    else:
        channels = job.labels.reshape(-1, len(job.first_channel)) + job.first_channel
        channels += codes[:, np.newaxis] * np.int64(job.n_channels)
        pairs, places = np.unique(channels.reshape(-1), return_inverse=True)
    moments = np.zeros(n_codes * N_MOMENTS, np.int64)
    pair_sums = np.zeros((len(pairs), 2), np.int64)
    job.codes, job.pair_places, job.sums, job.pair_sums = codes, places, moments, pair_sums.ravel()
    _sum_moments(job)
    return CategorySums(moments, pairs, pair_sums)


@entry
def _sum_moments(job: Moments) -> None:
    sums, n_outputs, widest = job.sums, len(job.first_channel), 5e-324
    for output in range(n_outputs if len(job.numbers) else 0):
        widest = maximum(job.highest[output] - job.lowest[output], widest)
    for row in range(job.n_rows):  # Skipping rows of no weight would cost more than it saves.
        weight, code = job.weight_of(row) / job.heaviest, int(job.codes[row])
        at = code * N_MOMENTS
        sums[at + ROWS] += job.weight_of(row) > 0
        sums[at + WEIGHT] += _fixed(weight)
        sums[at + SQUARED_WEIGHT] += _fixed(weight * weight)
        squares = 0.0
        for output in range(n_outputs):
            cell, channel, amount = row * n_outputs + output, job.first_channel[output], weight
            if len(job.numbers):
                amount *= minimum(abs(job.numbers[cell] - job.lowest[output]) / widest, 1.0)
            else:
                channel += job.labels[cell]
            pair = (
                job.pair_places[cell] if len(job.pair_places) else code * job.n_channels + channel
            )
            job.pair_sums[2 * pair] += _fixed(amount)
            job.pair_sums[2 * pair + 1] += _fixed(amount * weight)
            squares += amount * amount
        sums[at + SQUARES] += _fixed(squares / n_outputs)


@inline
def _fixed(share: float) -> int:
    return int(share * UNIT + 0.5)


def new_moments(target: Target, y: Array) -> Moments:
    """For rows of equal weight, and with no `codes` or `sums` yet."""
    sizes = [*map(len, target.classes)] if target.classes else [1] * target.n_outputs
    no_labels, no_numbers = np.empty(0, np.int32), np.empty(0)
    return Moments(
        labels=y if target.classes else no_labels,
        numbers=no_numbers if target.classes else y,
        first_channel=np.array([*accumulate(sizes[:-1], initial=0)], np.int64),
        weights=no_numbers,
        codes=no_labels,
        sums=_NO_PLACES,
        pair_sums=_NO_PLACES,
        pair_places=_NO_PLACES,
        lowest=np.zeros(target.n_outputs),
        highest=np.zeros(target.n_outputs),
        n_rows=len(y) // target.n_outputs,
        n_channels=target.width,
    )
