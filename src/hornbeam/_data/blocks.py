"""Reads any rows of a table, dense or sparse, a block at a time."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.table import ArrayTable, Positions, SparseTable, Table

Rows = slice | Positions


class RowReader:
    """A table that is laid out by row at most once, and for runs of dense rows not at all."""

    def __init__(self, table: Table) -> None:
        self.n_rows, self.n_columns = table.n_rows, table.n_columns
        self._table, self.is_sparse = table, table.sparse is not None
        if self.is_sparse:
            self.by_row = table.sparse.tocsr()

    @cached_property
    def by_row(self) -> Any:
        """All cells. Ask for them before threads read scattered rows, or each would make them."""
        return self._table.matrix()

    def of_columns(self, columns: Positions) -> "RowReader":
        """Some columns of a sparse table, with no names."""
        return RowReader(SparseTable(self.by_row[:, columns], None, {}))

    def table(self, rows: Rows | None = None) -> Table:
        """These rows, or else all. They stay sparse if they were."""
        if rows is None:
            return self.table_of(self.by_row) if self.is_sparse else self._table
        return self.table_of(self.by_row[rows] if self.is_sparse else self.dense(rows))

    def table_of(self, cells: Any) -> Table:
        """Other cells, as a table with the same columns."""
        kind = ArrayTable if isinstance(cells, np.ndarray) else SparseTable
        return kind(cells, self._table.names, self._table.types)

    def dense(self, rows: Rows, columns: Positions | None = None) -> NDArray[Any]:
        """These rows as an array, with all their columns or only some. Never write to it."""
        if self.is_sparse:
            cells = self.by_row[rows]
            return (cells if columns is None else cells[:, columns]).toarray()
        if isinstance(rows, slice):
            is_wanted = np.zeros(self.n_columns, bool)
            is_wanted[slice(None) if columns is None else columns] = True
            cells = self._table.window(rows, is_wanted)
        else:
            cells = self.by_row.take(rows, axis=0)
        if columns is None:
            return cells
        return cells.take(columns, axis=1) if cells.flags.c_contiguous else cells[:, columns]

    def column(self, column: int) -> NDArray[Any]:
        """The cells of one column. Never write to them."""
        if self.is_sparse:
            return self.by_row[:, [column]].toarray()[:, 0]
        return self._table.block(column, column + 1)[:, 0]


def blocks_of(count: int, most: int) -> list[slice]:
    """The fewest even parts of `range(count)` that have at most `most` items, or else one."""
    n_parts = -(-count // max(most, 1))
    return [slice(count * at // n_parts, count * (at + 1) // n_parts) for at in range(n_parts)]
