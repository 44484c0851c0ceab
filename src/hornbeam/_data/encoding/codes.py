"""Encodes a dense table once, as order-keeping codes that every tree grown on it shares."""

from math import ceil, isqrt
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.encoding.batch import rank_columns
from hornbeam._data.encoding.column import (
    FEW_VALUES,
    ZONES,
    Column,
    ColumnSummary,
    new_column,
    run_of,
)
from hornbeam._data.encoding.rows import allocate_codes, write_rows
from hornbeam._data.table import Table
from hornbeam._jit import Records
from hornbeam._threads import run_in_threads

_SMALL_BATCH, _CHEAP_CELLS = 40_000, 4_000_000
_CELLS_TO_JOIN = 120_000  # Coding so many takes as long as one more thread holds up the others.
_WIDEST_BATCH = 16
_WORTH_INTERPOLATING = 48  # Rows.
_MANY_BYTES = 48  # Columns.


class Ranks(NamedTuple):
    """A table of codes, and what was learned of its columns on the way."""

    cells: NDArray[np.unsignedinteger[Any]]
    """(rows, columns) codes in each column's order, equal only for equal values. Blanks are 0."""
    memory: NDArray[np.uint8]
    """The bytes of `cells`, and some padding."""
    top: NDArray[np.int64]
    """The greatest code of each column, or for one that is interpolated, a little more."""
    blanks: NDArray[np.int64]
    values_before: NDArray[np.uint16]
    """Where columns of many values have common ones; see `Column`."""


def rank_table(
    table: Table, n_threads: int, always_reserve_zero: bool = True, may_interpolate: bool = False
) -> Ranks:
    """Code every cell, in the narrowest type. An unordered category is its position plus one.

    Without `always_reserve_zero` a numeric column that has no blank starts at 0, so that the 256
    levels of a pixel fit in a byte. `may_interpolate` allows 31-bit codes, which take no sorting.
    """
    n_rows, n_columns = table.n_rows, table.n_columns
    summaries = Records(ColumnSummary, n_columns)
    summaries.table[:] = 0
    may_interpolate &= n_rows >= _WORTH_INTERPOLATING
    for column, kind in table.types.items():
        summaries.table["is_category"][column] = kind.is_unordered
    n_threads = min(n_threads, isqrt(n_rows * n_columns // _CELLS_TO_JOIN) or 1)
    # Each thread that codes needs 28 bytes a row.
    n_coders = min(n_threads, n_columns, max(2, n_columns // 8, _CHEAP_CELLS // 4 // n_rows))
    in_batch, in_round = _widths(n_rows, n_columns, n_coders)
    run = run_of(n_rows)
    codes = np.empty(in_round * run, np.int32)
    values_before = np.zeros(n_columns * (ZONES + 1) if n_rows > FEW_VALUES else 0, np.uint16)
    own: dict[int, Column] = {}

    def rank(first: int) -> None:
        block = table.block(first, min(first + in_batch, n_columns))
        column = own.get(thread := get_ident())
        if column is None or column.values.dtype != block.dtype:
            column = own[thread] = new_column(in_batch, n_rows, block.dtype, values_before)
        runs = codes[first % in_round * run :]
        rank_columns(block, first, runs, summaries, column, always_reserve_zero, may_interpolate)

    top = summaries.table["top"]
    for first in range(0, n_columns, in_round):
        stop = min(first + in_round, n_columns)
        run_in_threads(rank, range(first, stop, in_batch), n_coders)
        dtype = np.min_scalar_type(top.max())
        if first == 0:
            cells, memory = allocate_codes(n_rows, n_columns, dtype)
        elif dtype != cells.dtype:
            narrow, (cells, memory) = cells[:, :first], allocate_codes(n_rows, n_columns, dtype)
            cells[:, :first] = narrow
            del narrow
        write_rows(codes[: (stop - first) * run], cells, first, n_threads)
    return Ranks(cells, memory, top.copy(), summaries.table["blanks"].copy(), values_before)


def are_codes_already(table: Table) -> bool:
    """Whether `rank_bytes` suits. NumPy is slow to go down the columns of a narrow table."""
    has_sets = any(kind.is_unordered for kind in table.types.values())
    array = table.plain_array if table.n_columns >= _MANY_BYTES else None
    return array is not None and array.dtype == np.uint8 and not has_sets


def rank_bytes(table: Table) -> Ranks:
    """`rank_table` for pixels and flags, which need only start at zero."""
    matrix = table.narrow_matrix(is_row_major=False)
    cells, memory = allocate_codes(table.n_rows, table.n_columns, matrix.dtype)
    np.subtract(matrix, matrix.min(axis=0), out=cells)
    top = cells.max(axis=0).astype(np.int64)
    return Ranks(cells, memory, top, np.zeros_like(top), np.empty(0, np.uint16))


def _widths(n_rows: int, n_columns: int, n_threads: int) -> tuple[int, int]:
    """The columns in a batch, which one thread codes, and in a round, which is then written out.

    Each is a pass over a row-major table, so they are as wide as memory allows: at most a quarter
    of a large table's cells are in flight. All threads get equally many.
    """
    in_flight = max(n_columns // 4, _CHEAP_CELLS // n_rows) // n_threads
    most = max(min(in_flight, _WIDEST_BATCH), _SMALL_BATCH // n_rows, 1)
    n_turns = ceil(n_columns / (most * n_threads))
    in_batch = ceil(n_columns / (n_turns * n_threads))
    turns_in_round = max(_CHEAP_CELLS // (n_rows * in_batch * n_threads), 1)
    return in_batch, min(in_batch * n_threads * turns_in_round, n_columns)
