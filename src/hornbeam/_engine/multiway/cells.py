"""One cell of a dense or a sparse table: a code in training, a value in prediction."""

from typing import Any

import numpy as np

from hornbeam._engine.jit import Array, Record, inline, kernel, record


@record
class DenseCells(Record):
    items: Array
    """Row after row."""
    n_columns: int

    @inline
    def at(self, row: int, column: int) -> Any:
        return self.items[int(row) * self.n_columns + column]


@record
class SparseCells(Record):
    """Compressed rows, whose columns rise."""

    items: Array
    """The last one stands for every cell that is not stored."""
    columns: Array
    row_starts: Array
    n_columns: int

    @kernel
    def at(self, row: int, column: int) -> Any:
        low, stop = self.row_starts[row], self.row_starts[row + 1]
        high = stop
        while low < high:
            middle = (low + high) >> 1
            if self.columns[middle] < column:
                low = middle + 1
            else:
                high = middle
        is_stored = low < stop and self.columns[low] == column
        return self.items[low if is_stored else len(self.items) - 1]


Cells = DenseCells | SparseCells


def dense_cells(matrix: Array) -> DenseCells:
    return DenseCells(items=matrix.ravel(), n_columns=matrix.shape[1])


def sparse_cells(csr: Any, unstored: float) -> SparseCells:
    return SparseCells(
        items=np.append(csr.data, csr.dtype.type(unstored)),
        columns=csr.indices.astype(np.int32, copy=False),
        row_starts=csr.indptr.astype(np.int64, copy=False),
        n_columns=csr.shape[1],
    )
