"""A table whose cells are all numbers, held without a copy wherever the input allows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from hornbeam._data.schema import ColumnType, Schema

Floats = NDArray[np.floating[Any]]
Positions = NDArray[np.integer[Any]]
Names = tuple[str, ...] | None

MAX_ROWS = 1 << 30
"""To fit, rows and the stored cells of a sparse table are numbered in 30 bits."""

FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)

# Rows and columns are walked in pieces of about this many cells, which stay in the cache.
_PIECE = 1 << 16


def float_type(values: NDArray[Any]) -> np.dtype[Any]:
    """float32 if it holds every one of these numbers, else float64."""
    kind, size = values.dtype.kind, values.dtype.itemsize
    if kind == "f":
        return FLOAT32 if size <= 4 else FLOAT64
    if size <= 2 or not values.size or (values.min() >= -(2**24) and values.max() <= 2**24):
        return FLOAT32
    return FLOAT64


def packed(values: NDArray[Any], dtype: Any = None) -> NDArray[Any]:
    """The values as compiled code needs them: contiguous and aligned. Copied only if need be."""
    return values.astype(dtype or values.dtype, order="C", copy=not values.flags.aligned)


def flat_view(block: NDArray[Any]) -> tuple[NDArray[Any], int, int]:
    """The memory that a 2-D array spans, and how many items apart its rows and columns are."""
    if block.flags.c_contiguous:
        return block.reshape(-1), block.shape[1], 1
    if block.flags.f_contiguous:
        return block.ravel("F"), 1, len(block)
    if any(stride < 0 or stride % block.itemsize for stride in block.strides):
        block = block.copy()
    row_step, column_step = (stride // block.itemsize for stride in block.strides)
    length = (block.shape[0] - 1) * row_step + (block.shape[1] - 1) * column_step + 1
    return as_strided(block, (length,), (block.itemsize,)), row_step, column_step


class Table:
    """Rows and columns, encoded as `ColumnType` describes. A blank is NaN."""

    __slots__ = ("n_columns", "n_rows", "names", "types")

    n_rows: int
    n_columns: int
    names: Names
    types: Mapping[int, ColumnType]
    sparse: Any = None
    """A canonical SciPy CSR or CSC array of float32 or float64; None for a dense table."""

    @property
    def n_stored_cells(self) -> int:
        return self.n_rows * self.n_columns if self.sparse is None else int(self.sparse.nnz)

    @property
    def plain_array(self) -> NDArray[Any] | None:
        """The table as floats or as bytes, such as pixels, if kernels can read it with no copy."""
        return None

    def block(self, first: int, stop: int) -> Floats:
        """Columns `first` to `stop - 1` of a dense table, with any strides. Never write to it."""
        raise NotImplementedError

    def matrix(self) -> Floats:
        """The whole of a dense table, C-contiguous and aligned. Never write to it."""
        raise NotImplementedError

    def window(self, rows: slice, is_wanted: NDArray[np.bool_]) -> Floats:
        """Some rows of a dense table, with any strides. Only the wanted columns need be right."""
        raise NotImplementedError

    def narrow_matrix(self, is_row_major: bool) -> NDArray[Any]:
        """`matrix`, or one `block` of all columns. An array of bytes, such as pixels, stays one."""
        if (array := self.plain_array) is not None:
            return packed(array) if is_row_major else array
        return self.matrix() if is_row_major else self.block(0, self.n_columns)

    def cells(self, rows: Positions, columns: Positions) -> NDArray[np.float64]:
        """The cell at each pair of a row and a column."""
        raise NotImplementedError

    def count_blanks(self) -> NDArray[np.int64]:
        raise NotImplementedError

    def schema(self, blanks: NDArray[np.int64] | None = None) -> Schema:
        blanks = self.count_blanks() if blanks is None else blanks
        return Schema(blanks, self.names, self.types, self.n_rows)


class ArrayTable(Table):
    """A 2-D array of booleans, integers or floats."""

    __slots__ = ("_array",)

    def __init__(self, array: NDArray[Any], names: Names, types: Mapping[int, ColumnType]) -> None:
        self._array = array
        self.n_rows, self.n_columns = array.shape
        self.names = names
        self.types = types

    def block(self, first: int, stop: int) -> Floats:
        return _as_floats(self._array[:, first:stop])

    def window(self, rows: slice, is_wanted: NDArray[np.bool_]) -> Floats:
        return _as_floats(self._array[rows])

    def matrix(self) -> Floats:
        array = self._array
        dtype, flags = array.dtype, array.flags
        if (dtype is FLOAT64 or dtype is FLOAT32) and flags.c_contiguous and flags.aligned:
            return array
        return packed(array, float_type(array))

    @property
    def plain_array(self) -> NDArray[Any] | None:
        array = self._array.view(np.uint8) if self._array.dtype == np.bool_ else self._array
        is_plain = array.dtype in (FLOAT64, FLOAT32, np.uint8) and array.flags.aligned
        return array if is_plain and min(array.strides) >= 0 else None

    def cells(self, rows: Positions, columns: Positions) -> NDArray[np.float64]:
        array = self._array
        if array.flags.c_contiguous:
            # `take` overlaps its cache misses; indexing by pairs does not.
            cells = array.take(rows * np.intp(self.n_columns) + columns)
            return cells.astype(np.float64, copy=False)
        return array[rows, columns].astype(np.float64, copy=False)

    def count_blanks(self) -> NDArray[np.int64]:
        blanks = np.zeros(self.n_columns, np.int64)
        if self._array.dtype.kind == "f" and np.isnan(self._array.max(initial=0)):
            step = max(1, _PIECE // self.n_columns)
            for first in range(0, self.n_rows, step):
                blank = np.isnan(self._array[first : first + step])
                if blank.any():
                    blanks += blank.sum(axis=0)
        return blanks


class ColumnTable(Table):
    """One 1-D array of booleans, integers or floats for each column."""

    __slots__ = ("_columns",)

    def __init__(
        self, columns: Sequence[NDArray[Any]], names: Names, types: Mapping[int, ColumnType]
    ) -> None:
        self._columns = columns
        self.n_rows, self.n_columns = len(columns[0]), len(columns)
        self.names = names
        self.types = types

    def block(self, first: int, stop: int) -> Floats:
        columns = self._columns[first:stop]
        if len(columns) == 1:
            return _as_floats(columns[0])[:, np.newaxis]
        return np.array(columns, _common_float_type(columns)).T

    def window(self, rows: slice, is_wanted: NDArray[np.bool_]) -> Floats:
        wanted = {at: self._columns[at][rows] for at in is_wanted.nonzero()[0].tolist()}
        is_narrow = all(each.dtype == FLOAT32 or each.itemsize <= 2 for each in wanted.values())
        shape = self.n_columns, len(range(self.n_rows)[rows])
        window = np.empty(shape, FLOAT32 if is_narrow else FLOAT64)
        for at, cells in wanted.items():
            window[at] = cells
        return window.T

    def matrix(self) -> Floats:
        matrix = np.empty((self.n_rows, self.n_columns), _common_float_type(self._columns))
        step = max(1024, _PIECE // self.n_columns)
        for first in range(0, self.n_rows, step):
            rows = slice(first, first + step)
            matrix[rows] = np.array([column[rows] for column in self._columns], matrix.dtype).T
        return matrix

    def cells(self, rows: Positions, columns: Positions) -> NDArray[np.float64]:
        rows, columns = np.broadcast_arrays(rows, columns)
        shape, rows, columns = rows.shape, rows.ravel(), columns.ravel()
        order = np.argsort(columns.astype(np.min_scalar_type(self.n_columns)), kind="stable")
        counts = np.bincount(columns)
        ends = counts.cumsum()
        cells = np.empty(len(rows))
        for column in np.flatnonzero(counts).tolist():
            wanted = order[ends[column] - counts[column] : ends[column]]
            cells[wanted] = self._columns[column][rows[wanted]]
        return cells.reshape(shape)

    def count_blanks(self) -> NDArray[np.int64]:
        return np.array([np.count_nonzero(np.isnan(column)) for column in self._columns], np.int64)


class SparseTable(Table):
    """A SciPy array that stays sparse. Cells that it does not store are zero."""

    __slots__ = ("sparse",)

    def __init__(self, sparse: Any, names: Names, types: Mapping[int, ColumnType]) -> None:
        self.sparse = sparse
        self.n_rows, self.n_columns = sparse.shape
        self.names = names
        self.types = types

    def cells(self, rows: Positions, columns: Positions) -> NDArray[np.float64]:
        rows, columns = np.broadcast_arrays(rows, columns)
        if not rows.size:
            return np.empty(rows.shape)
        cells = self.sparse[rows.ravel(), columns.ravel()]
        return np.asarray(cells, np.float64).reshape(rows.shape)

    def count_blanks(self) -> NDArray[np.int64]:
        sparse = self.sparse
        stored = np.flatnonzero(np.isnan(sparse.data))
        if sparse.format == "csr":
            columns = sparse.indices[stored]
        else:
            columns = np.searchsorted(sparse.indptr, stored, side="right") - 1
        return np.bincount(columns, minlength=self.n_columns).astype(np.int64, copy=False)


def _as_floats(values: NDArray[Any]) -> Floats:
    return values.astype(float_type(values), copy=not values.flags.aligned)


def _common_float_type(columns: Sequence[NDArray[Any]]) -> np.dtype[Any]:
    # Floats come first because their type is known without a pass over the values.
    in_turn = sorted(columns, key=lambda column: column.dtype.kind != "f")
    return FLOAT32 if all(float_type(column) is FLOAT32 for column in in_turn) else FLOAT64
