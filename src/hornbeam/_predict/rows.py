"""Where the cells of a block of rows lie."""

from typing import Any

import numpy as np

from hornbeam._data.table import flat_view
from hornbeam._jit import Array, Float32s, Float64s, Int32s, Int64s, Record, inline, kernel, record
from hornbeam._jit.simd import LANES, Lanes, broadcast, load
from hornbeam._predict.chains import REACH

_CELLS_CLEARED_PER_VALUE = 16
_NO_COLUMNS, _NO_STARTS = np.empty(0, np.int32), np.empty(0, np.int64)


@record
class DenseRows(Record):
    """Some rows of a dense table, with any strides."""

    cells: Float32s | Float64s
    row_stride: int = 0
    column_stride: int = 1
    first_row: int = 0
    """The row of the table with which `cells` begins."""

    def point_at(self, window: Any, first_row: int) -> None:
        """`window` has under `REACH` cells."""
        view = flat_view(window)
        if len(view[0]) >= REACH:
            view = flat_view(window.copy())
        (self.cells, self.row_stride, self.column_stride), self.first_row = view, first_row

    def let_go(self, nothing: Array) -> None:
        """Keep none of the caller's arrays. `nothing` is empty, and has the type of the cells."""
        self.cells = nothing

    @inline
    def open(self, first: int, stop: int) -> int:
        """Make these rows readable, and say where in `cells` the first one is."""
        return (first - self.first_row) * self.row_stride

    @inline
    def close(self, first: int, stop: int) -> None:
        pass

    @inline
    def starting_places(self, tree: int, row: int) -> Lanes:
        """For eight of the open rows, a node on their way down a tree, counted from its root."""
        return broadcast(0)


@record
class SparseRows(DenseRows):
    """A CSR matrix. `cells` is all zeros, but for the stored values of the rows that are open."""

    values: Float32s | Float64s
    columns: Int32s
    starts: Int64s

    def point_at(self, window: Any, first_row: int) -> None:
        """`window` is the three arrays of the whole matrix."""
        self.values, self.columns, self.starts = window

    def let_go(self, nothing: Array) -> None:
        self.point_at((nothing, _NO_COLUMNS, _NO_STARTS), 0)

    @inline
    def open(self, first: int, stop: int) -> int:
        self.scatter(first, stop, True)
        return 0

    @inline
    def close(self, first: int, stop: int) -> None:
        n_cells = (stop - first) * self.row_stride
        if n_cells > _CELLS_CLEARED_PER_VALUE * (self.starts[stop] - self.starts[first]):
            self.scatter(first, stop, False)
        else:
            cells = self.cells
            for at in range(n_cells):
                cells[at] = 0.0

    @kernel
    def scatter(self, first: int, stop: int, keep: bool) -> None:
        cells, values, columns = self.cells, self.values, self.columns
        for row in range(first, stop):
            offset = (row - first) * self.row_stride
            for at in range(self.starts[row], self.starts[row + 1]):
                cells[offset + int(columns[at])] = values[at] if keep else 0.0


@record
class Spines(Record):
    """The splits from each root downward at which a zero goes left, listed by their column."""

    starts: Int64s
    places: Int64s
    thresholds: Float64s
    trees: Int64s
    ends: Int64s
    """For each tree, the node that follows those splits. Places count from the tree's root."""


@record
class SkippingRows(SparseRows):
    """Sparse rows for trees with long spines, which a row can leave only at a stored value."""

    spines: Spines
    departures: Int32s
    """For each tree and open row, where the row leaves the spine."""
    n_open: int = 0

    @inline
    def open(self, first: int, stop: int) -> int:
        self.scatter(first, stop, True)
        spines, departures, self.n_open = self.spines, self.departures, stop - first
        starts, places, trees, columns = spines.starts, spines.places, spines.trees, self.columns
        for row in range(first, stop):
            for tree in range(len(spines.ends)):
                departures[tree * self.n_open + row - first] = spines.ends[tree]
            for at in range(self.starts[row], self.starts[row + 1]):
                column = int(columns[at])
                for split in range(starts[column], starts[column + 1]):
                    place, slot = places[split], trees[split] * self.n_open + row - first
                    if not float(self.values[at]) <= spines.thresholds[split]:
                        departures[slot] = min(departures[slot], place)
        return 0

    @inline
    def starting_places(self, tree: int, row: int) -> Lanes:
        return load(self.departures, tree * self.n_open + row)


def sparse_rows(dtype: Any, n_columns: int, block_rows: int, spines: Spines | None) -> SparseRows:
    """For a CSR matrix of which at most `block_rows` rows are open at a time."""
    fields: dict[str, Any] = {
        "cells": np.zeros(block_rows * n_columns, dtype),
        "row_stride": n_columns,
        "values": np.empty(0, dtype),
        "columns": _NO_COLUMNS,
        "starts": _NO_STARTS,
    }
    if spines is None:
        return SparseRows(**fields)
    departures = np.empty(block_rows * len(spines.ends) + LANES, np.int32)
    return SkippingRows(**fields, spines=spines, departures=departures)
