"""Lays the codes of columns out row by row, in the narrowest type."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.encoding.column import run_of
from hornbeam._jit import Array, Int32s, Record, UInt8s, UInt16s, UInt32s, entry, record
from hornbeam._jit.simd import LANES, gather_rows, lane_numbers, minimum, prefetch, store
from hornbeam._threads import row_ranges, run_in_threads

_PADDING = 32  # Bytes. Eight neighbouring codes can be loaded at once even at the very end.
_TILE = 128  # Rows.


@record
class _Transposing(Record):
    """The codes of some neighbouring columns, a run for each, and the table that they go to."""

    codes: Int32s
    cells: UInt8s | UInt16s | UInt32s
    """From the first of those columns."""
    n_rows: int
    row_step: int


def allocate_codes(
    n_rows: int, n_columns: int, dtype: np.dtype[Any]
) -> tuple[NDArray[Any], NDArray[np.uint8]]:
    """Room for the codes, as a table and as padded bytes."""
    size = n_rows * n_columns * dtype.itemsize
    memory = np.empty((size + _PADDING + 3) // 4 * 4, np.uint8)
    memory[size:] = 0  # Lanes read on past the last row.
    return memory[:size].view(dtype).reshape(n_rows, n_columns), memory


def write_rows(codes: Array, cells: NDArray[Any], first_column: int, n_threads: int) -> None:
    """Threads take whole rows, so that no two of them write to one cache line."""
    n_rows, row_step = cells.shape
    cells = cells.reshape(-1)[first_column:]
    job = _Transposing(codes=codes, cells=cells, n_rows=n_rows, row_step=row_step)
    run_in_threads(lambda span: _transpose(job, *span), row_ranges(n_rows, n_threads), n_threads)


@entry
def _transpose(job: _Transposing, first: int, stop: int) -> None:
    codes, cells, step, run = job.codes, job.cells, job.row_step, run_of(job.n_rows)
    width = len(codes) // run
    for start in range(first, stop, _TILE):
        end = minimum(start + _TILE, stop)
        for column in range(width if width < LANES else 0):
            for row in range(start, end):
                prefetch(cells, (row + _TILE) * step)
                cells[row * step + column] = codes[column * run + row]
        for group in range(0, width if width >= LANES else 0, LANES):
            column = minimum(group, width - LANES)  # The last group overlaps the one before.
            for row in range(start, end):
                prefetch(cells, (row + _TILE) * step + column)
                lanes = gather_rows(codes, column * run + row, lane_numbers(), run)
                store(cells, row * step + column, lanes)
