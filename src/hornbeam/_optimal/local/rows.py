"""Some rows of the table, side by side in memory, with bins that suit their own range of codes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._jit import Float64s, Int32s, Record, UInt8s, entry, inline, record
from hornbeam._jit.simd import (
    LANES,
    broadcast,
    load,
    maximum,
    minimum,
    store,
    to_float,
    to_int,
    where,
)
from hornbeam._optimal.plans import NO_CUT
from hornbeam._optimal.targets import Targets

BINS = 32
"""Bin 0 holds the blanks. Bins only guide the search: a cut may lie at any code."""

_SPARE = 1.25  # Up to so many times a sample's size, all rows are taken.


@record
class BinnedRows(Record):
    """`codes` and `bins` lie row by row, `stride` to a row: the axes, padded to whole lanes."""

    targets: Targets
    counts: Float64s
    """How many rows of the table each stands for: more than 1 in a sample."""
    codes: Int32s
    bins: UInt8s
    is_set: Int32s
    """By axis, whether its codes are categories. Each then has the bin of its own number."""
    low: Int32s
    step: Int32s
    """By axis, the first code of bin 1, and the codes in a bin."""
    n_bins: Int32s
    has_blanks: Int32s
    n_rows: int
    n_axes: int
    stride: int

    @inline
    def last_code(self, axis: int, bin: int) -> int:
        return int(self.low[axis]) + bin * int(self.step[axis]) - 1 if bin else 0

    @inline
    def add_to_bins(self, row: int, histogram: Float64s, at: int, amount: float) -> None:
        """From `at`, the histogram has `stride` numbers for each bin."""
        bins, stride, first = self.bins, self.stride, row * self.stride
        for axis in range(0, self.n_axes, 2):
            histogram[at + int(bins[first + axis]) * stride + axis] += amount
            histogram[at + int(bins[first + axis + 1]) * stride + axis + 1] += amount

    def column(self, axis: int) -> NDArray[np.int32]:
        return self.codes[axis :: self.stride]

    def take(self, rows: NDArray[Any]) -> "BinnedRows":
        codes = self.codes.reshape(-1, self.stride).take(rows, axis=0)
        targets, counts = self.targets.take(rows), self.counts.take(rows)
        return new_rows(codes, self.is_set, self.n_axes, targets, counts)

    def sample(self, size: int, key: int) -> "BinnedRows":
        is_small = self.n_rows <= size * _SPARE
        return self if is_small else sample_of(self.targets, self.take, size, key)


def sample_of(
    targets: Targets, take: Callable[[Any], BinnedRows], size: int, key: int
) -> BinnedRows:
    """About `size` rows, reweighted. Heavy rows, rare classes and outliers are likelier.

    `take` gives the rows at some positions among the `targets`.
    """
    if len(targets.weights) <= size * _SPARE:
        return take(np.arange(len(targets.weights)))
    if targets.n_classes:
        totals = np.bincount(targets.labels, targets.weights)
        odds = targets.weights * (np.maximum(totals, 1) ** -0.5).take(targets.labels)
    else:
        distances = np.abs(targets.numbers - targets.numbers.mean())
        odds = targets.weights * (distances + (2 * distances.mean() or 1))
    # Half of the sample is spread evenly, or a few heavy rows would be all of it.
    chances = odds * (size / 2 / odds.sum()) + size / 2 / len(odds)
    drawn = np.flatnonzero(np.random.default_rng(key).random(len(odds)) < chances)
    sample, chances = take(drawn), np.minimum(chances.take(drawn), 1)
    np.rint(sample.targets.weights / chances, out=sample.targets.weights)
    np.rint(sample.counts / chances, out=sample.counts)
    return sample


def padded(n_axes: int) -> int:
    """The `stride` of so many axes."""
    return max(-(-n_axes // LANES), 1) * LANES


def new_rows(
    codes: NDArray[np.int32],
    is_set: NDArray[np.int32],
    n_axes: int,
    targets: Targets,
    counts: NDArray[np.float64],
) -> BinnedRows:
    """`codes` has a row for each target. It and `is_set` are `padded` with zeros."""
    n_rows, stride = codes.shape
    low, step, n_bins, has_blanks = np.empty((4, stride), np.int32)
    rows = BinnedRows(
        targets=targets,
        counts=counts,
        codes=codes.reshape(-1),
        bins=np.empty(codes.size, np.uint8),
        is_set=is_set,
        low=low,
        step=step,
        n_bins=n_bins,
        has_blanks=has_blanks,
        n_rows=n_rows,
        n_axes=n_axes,
        stride=stride,
    )
    _fill_bins(rows)
    return rows


@entry
def _fill_bins(rows: BinnedRows) -> None:
    codes, stride = rows.codes, rows.stride
    for first in range(0, stride, LANES):
        least, low, high = broadcast(1), broadcast(NO_CUT), broadcast(1)
        for row in range(rows.n_rows):
            code = load(codes, row * stride + first)
            least, high = minimum(code, least), maximum(code, high)
            low = minimum(where(code > 0, code, NO_CUT), low)
        low = where(load(rows.is_set, first) > 0, 1, minimum(low, high))
        step = to_int(to_float(high - low) / (BINS - 1.0)) + 1
        scale = 1.0 / to_float(step)
        store(rows.low, first, low)
        store(rows.step, first, step)
        store(rows.n_bins, first, to_int((to_float(high - low) + 0.5) * scale) + 2)
        store(rows.has_blanks, first, where((least == 0) & (high > low), 1, 0))
        for row in range(rows.n_rows):
            code = load(codes, row * stride + first)
            bin = to_int((to_float(code - low) + 0.5) * scale) + 1
            store(rows.bins, row * stride + first, where(code > 0, bin, 0))
