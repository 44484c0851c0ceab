"""One partition's passes over its cells: to find their bins, and to sum those."""

from collections.abc import Mapping

import numpy as np

from hornbeam._cart.orders.moments import category_codes
from hornbeam._data.table import packed
from hornbeam._jit import (
    Array,
    Float32s,
    Float64s,
    Int32s,
    Int64s,
    Record,
    UInt16s,
    entry,
    inline,
    record,
)
from hornbeam._jit.simd import add_pair, bit_count, minimum, prefetch

_LOOKAHEAD = 8
_BLOCK_ROWS = 2048


@record
class _CellBinning(Record):
    """The arrays of `bin_numbers`."""

    cells: Float32s | Float64s
    bins: UInt16s
    """By column, and by row. Bin 0 has the blanks, and bin `i + 1` the cells up to edge `i`."""
    edges: Float64s
    """One column's, filled up with infinity to a power of two."""
    n_columns: int
    values: Float64s
    n_below: Int64s
    """These two hold one block of rows."""


def bin_numbers(cells: Array, edges_of: Mapping[int, Array], first_bin: Array) -> Array:
    """The bin of each cell, within its column."""
    n_rows, n_columns = cells.shape
    bins = np.zeros(cells.shape, np.uint16)
    for column in range(n_columns):
        if column not in edges_of and first_bin[column + 1] - first_bin[column] > 1:
            bins[:, column] = category_codes(cells[:, column])
    padded = {
        column: np.append(edges, np.full((1 << (len(edges) - 1).bit_length()) - len(edges), np.inf))
        for column, edges in edges_of.items()
    }
    flat = {"cells": packed(cells.T).reshape(-1), "bins": bins.reshape(-1)}
    values, n_below = np.empty(_BLOCK_ROWS), np.empty(_BLOCK_ROWS, np.int64)
    job = _CellBinning(
        **flat, edges=np.empty(0), n_columns=n_columns, values=values, n_below=n_below
    )
    for first in range(0, n_rows, _BLOCK_ROWS):
        for column, edges in padded.items():
            job.edges = edges
            _find_bins(job, column, first, min(first + _BLOCK_ROWS, n_rows))
    return bins


@entry
def _find_bins(job: _CellBinning, column: int, first: int, stop: int) -> None:
    """A binary search, a step at a time for all rows, so that the processor overlaps them."""
    edges, values, n_below, n_rows = job.edges, job.values, job.n_below, stop - first
    cells, bins, n_columns = job.cells, job.bins, job.n_columns
    start = column * (len(cells) // n_columns) + first
    for i in range(n_rows):
        values[i], n_below[i] = cells[start + i], 0
    step = len(edges) >> 1
    while step:
        for i in range(n_rows):
            n_below[i] += step * int(edges[n_below[i] + step - 1] < values[i])
        step >>= 1
    for i in range(n_rows):
        bins[(first + i) * n_columns + column] = (n_below[i] + 1) * int(values[i] == values[i])


@record
class _HistogramJob(Record):
    """A node's rows in one partition. `channel`, `amount` and `weight` go by row number."""

    bins: UInt16s
    first_bin: Int64s
    """Where each column's bins start among those of all columns."""
    merged: Int64s
    """From `pack_merged`."""
    rows: Int32s
    channel: Int32s
    amount: Float64s
    weight: Float64s
    sums: Float64s
    """`width` sums for each of the node's bins: the channels, then maybe the weight and rows."""
    width: int
    only_counts: bool


def pack_merged(merged: Array) -> Array:
    """The node's own bin for each of the grid's, in a sixteenth of the room, and so in the cache.

    A word is for 32 bins. Its high half is the own bin before them. Its low half marks each that
    starts another.
    """
    before = np.append(0, np.pad(merged, (0, -len(merged) % 32), "edge")).astype(np.int64)
    return before[:-1:32] << 32 | np.packbits(np.diff(before) > 0, bitorder="little").view("<u4")


@inline
def _own_bin(merged: Array, fine: int) -> int:
    word = int(merged[fine >> 5])
    return (word >> 32) + bit_count(word & ((2 << (fine & 31)) - 1))


def new_sums(merged: Array, n_channels: int, only_counts: bool) -> Array:
    """An empty histogram, with a line for each of a node's bins."""
    last = int(merged[-1])
    n_bins = (last >> 32) + (last & 0xFFFFFFFF).bit_count() + 1
    return np.zeros((n_bins, n_channels + 2 * (not only_counts)))


def sum_bins(sums: Array, only_counts: bool, **arrays: Array) -> None:
    """Add some rows to what `new_sums` gave. `arrays` are the others of `_HistogramJob`."""
    flat = {name: packed(array).reshape(-1) for name, array in arrays.items()}
    _sum_bins(
        _HistogramJob(**flat, sums=sums.reshape(-1), width=sums.shape[1], only_counts=only_counts)
    )


@entry
def _sum_bins(job: _HistogramJob) -> None:
    bins, first_bin, rows, sums = job.bins, job.first_bin, job.rows, job.sums
    n_columns = len(first_bin) - 1
    width = job.width
    merged = job.merged
    only_counts = job.only_counts
    for number in range(len(rows)):
        prefetch(bins, int(rows[minimum(number + _LOOKAHEAD, len(rows) - 1)]) * n_columns)
        row_start, channel = int(rows[number]) * n_columns, int(job.channel[number])
        amount, weight = job.amount[number], job.weight[number]
        for column in range(n_columns):
            at = _own_bin(merged, first_bin[column] + int(bins[row_start + column])) * width
            sums[at + channel] += amount
            if not only_counts:
                add_pair(sums, at + width - 2, weight, 1.0)
