"""Scores a node's splits from sums that were merged over the partitions.

An array of sums has a line for each bin or category: the criterion's channels, the weight, and the
number of rows.
"""

from typing import Any

import numpy as np

from hornbeam._cart.criteria.classes import Entropy, Gini
from hornbeam._cart.criteria.sums import SAFETY, Summed, part_at_corners, part_of_gain
from hornbeam._cart.search.best_split import BestSplit
from hornbeam._cart.search.category_totals import EXHAUSTIVE_LIMIT
from hornbeam._cart.search.subsets import SummedCategories
from hornbeam._cart.weighing import NO_NUMBERS
from hornbeam._distributed.kernels.pooling import PooledError
from hornbeam._jit import Array, Bools, Float64s, Int64s, Record, entry_for, inline, kernel, record
from hornbeam._jit.simd import maximum

WEIGHT_SUM, ROW_COUNT = -2, -1
_CRITERIA = [(Gini,), (Entropy,), (PooledError,)]


@record
class BinScan(Record):
    """Moves one ordered column left, by whole bins, but cell by cell in those that are open."""

    best_split: BestSplit
    sums: Float64s
    bounds: Float64s
    """No cut inside a bin gains more. -inf if it has no cut that is still to be scored."""
    is_open: Bools
    """These three have the bins of all columns."""
    edges: Float64s
    values: Float64s
    channels: Int64s
    amounts: Float64s
    weights: Float64s
    """These four have the cells of the column's open bins, in rising order."""
    found: Float64s
    """For each cut that has reached the tie threshold: it, its gain, its left weight and rows."""
    n_found: int = 0
    left_weight: float = 0.0
    left_rows: float = 0.0
    hopeless_below: float = 0.0

    @inline
    def criterion(self) -> Summed:
        return self.best_split.criterion  # type: ignore[return-value]

    @kernel
    def move_bin(self, at: int) -> None:
        left, n_channels = self.criterion().left, self.criterion().n_channels
        for channel in range(n_channels):
            left[channel] += self.sums[at + channel]
        self.left_weight += self.sums[at + n_channels]
        self.left_rows += self.sums[at + n_channels + 1]

    @inline
    def bound(self, at: int) -> float:
        """For the next bin to move."""
        criterion, before, total = self.criterion(), self.left_weight, 0.0
        weight = self.sums[at + criterion.n_channels]
        for channel in range(criterion.n_scored):
            left, amount = criterion.left[channel], self.sums[at + channel]
            at_edges = maximum(
                part_of_gain(criterion, channel, left, before),
                part_of_gain(criterion, channel, left + amount, before + weight),
            )
            inner = part_at_corners(criterion, channel, left, before, amount, weight)
            total += maximum(at_edges, inner)
        return total * SAFETY

    @kernel
    def try_cut(self, cut: float) -> None:
        best_split, weight, found = self.best_split, self.left_weight, self.found
        if weight < self.hopeless_below or not best_split.allows(weight, int(self.left_rows)):
            return
        gain, at = best_split.criterion.gain(weight), 4 * self.n_found
        best_split.raise_tie_threshold(gain)
        self.hopeless_below = weight + best_split.hopeless_weight(gain)
        found[at], found[at + 1], found[at + 2], found[at + 3] = cut, gain, weight, self.left_rows
        self.n_found += int(gain >= best_split.tie_threshold)


@entry_for(_CRITERIA)
def _scan(job: BinScan, first_bin: int, blanks_left: int) -> None:
    criterion, values, cell = job.criterion(), job.values, 0
    width = criterion.n_channels + 2
    criterion.clear_left()
    job.n_found, job.left_weight, job.left_rows, job.hopeless_below = 0, 0.0, 0.0, 0.0
    if blanks_left:
        job.move_bin(first_bin * width)
    for number in range(len(job.edges)):
        edge, own = job.edges[number], first_bin + 1 + number
        n_rows = job.sums[own * width + width - 1]
        if job.is_open[own]:
            while cell < len(values) and values[cell] <= edge:
                criterion.left[job.channels[cell]] += job.amounts[cell]
                job.left_weight += job.weights[cell]
                job.left_rows += 1
                cell += 1
                if cell == len(values) or values[cell] != values[cell - 1]:
                    job.try_cut(values[cell - 1])
        elif len(values):
            job.move_bin(own * width)
        elif n_rows > 0:
            if n_rows > 1:
                job.bounds[own] = maximum(job.bounds[own], job.bound(own * width))
            job.move_bin(own * width)
            job.try_cut(edge)


def new_scan(best_split: BestSplit, sums: Array) -> BinScan:
    return BinScan(
        best_split=best_split,
        sums=sums.reshape(-1),
        bounds=np.full(len(sums), -np.inf),
        is_open=np.zeros(len(sums), np.bool_),
        channels=np.empty(0, np.int64),
        edges=NO_NUMBERS,
        values=NO_NUMBERS,
        amounts=NO_NUMBERS,
        weights=NO_NUMBERS,
        found=NO_NUMBERS,
    )


def scan_column(job: BinScan, first_bin: int, edges: Array, blanks_left: bool) -> Array:
    """The lines of `found`. With no cells, it scores the cuts between bins and sets the bounds."""
    job.edges, job.found = edges, np.empty(4 * (len(job.values) or len(edges)))
    _scan(job, first_bin, int(blanks_left))
    return job.found[: 4 * job.n_found].reshape(-1, 4).copy()


def offer_subsets(categories: SummedCategories, column: int, present: Array, sums: Any) -> None:
    """Search the categories with these codes. Their sums are dense, or compressed rows."""
    categories.n_present = count = len(present)
    categories.present[:count] = present
    is_dense = isinstance(sums, np.ndarray)
    if is_dense or count <= EXHAUSTIVE_LIMIT or not categories.criterion().has_labels:
        places, sums = categories.dense_sums(count), sums if is_dense else sums.toarray()
        places[:, : sums.shape[1] - 2], places[:, -2:] = sums[:, :-2], sums[:, -2:]
    else:
        sums.sort_indices()
        bounds = sums.indptr.astype(np.int64)
        categories.starts, categories.stops = bounds[:-1], bounds[1:] - 2
        categories.sums, categories.channels = sums.data.copy(), sums.indices.astype(np.int32)
        categories.is_sparse = True
    _offer_subsets(categories, column)


@entry_for(_CRITERIA)
def _offer_subsets(categories: SummedCategories, column: int) -> None:
    if categories.has_candidates(column):
        categories.search_present(column)
