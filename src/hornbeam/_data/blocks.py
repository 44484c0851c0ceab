"""Reads any rows of a table, dense or sparse, a block at a time."""

from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.table import ArrayTable, Positions, SparseTable, Table

Rows = slice | Positions


class RowReader:
    """A table that is laid out by row at most once, and for runs of dense rows not at all."""

    def __init__(self, table: Table) -> None:
        self.n_rows, self.n_columns = table.n_rows, table.n_columns
        self.is_sparse = table.sparse is not None
        self._table, self._laying_out = table, Lock()
        self._cells: Any = table.sparse.tocsr() if self.is_sparse else None

    def of_columns(self, columns: Positions) -> "RowReader":
        """Some columns of a sparse table, with no names."""
        return RowReader(SparseTable(self._cells[:, columns], None, {}))

    def table(self, rows: Rows | None = None) -> Table:
        """These rows, or else all. They stay sparse if they were."""
        if rows is None:
            return self.table_of(self._cells) if self.is_sparse else self._table
        return self.table_of(self._cells[rows] if self.is_sparse else self.dense(rows))

    def table_of(self, cells: Any) -> Table:
        """Other cells, as a table with the same columns."""
        kind = ArrayTable if isinstance(cells, np.ndarray) else SparseTable
        return kind(cells, self._table.names, self._table.types)

    def dense(self, rows: Rows, columns: Positions | None = None) -> NDArray[Any]:
        """These rows as an array, with all their columns or only some. Never write to it."""
        wanted = slice(None) if columns is None else columns
        if self.is_sparse:
            return (
                self._cells[rows] if columns is None else self._cells[rows][:, columns]
            ).toarray()
        if not isinstance(rows, slice):
            with self._laying_out:
                self._cells = self._table.matrix() if self._cells is None else self._cells
            cells = self._cells.take(rows, axis=0)
        else:
            is_wanted = np.zeros(self.n_columns, bool)
            is_wanted[wanted] = True
            cells = self._table.window(rows, is_wanted)
        return (
            cells.take(columns, axis=1)
            if cells.flags.c_contiguous and columns is not None
            else cells[:, wanted]
        )

    def column(self, column: int) -> NDArray[Any]:
        """The cells of one column. Never write to them."""
        if self.is_sparse:
            return self._cells[:, [column]].toarray()[:, 0]
        return self._table.block(column, column + 1)[:, 0]


def blocks_of(count: int, most: int) -> list[slice]:
    """The fewest even parts of `range(count)` that have at most `most` items, or else one."""
    n_parts = -(-count // max(most, 1))
    return [slice(count * at // n_parts, count * (at + 1) // n_parts) for at in range(n_parts)]
