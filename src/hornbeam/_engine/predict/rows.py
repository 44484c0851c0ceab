"""Where the cells of a block of rows lie."""

from hornbeam._engine.jit import Array, Record, inline, kernel, record


@record
class Rows(Record):
    """A dense matrix in either order."""

    cells: Array
    row_stride: int
    column_stride: int

    @inline
    def open(self, first: int, stop: int) -> int:
        """Make these rows readable, and say where in `cells` the first one is."""
        return first * self.row_stride

    @inline
    def close(self, first: int, stop: int) -> None:
        pass


@record
class SparseRows(Rows):
    """A CSR matrix. `cells` is all zeros, but for the stored values of the rows that are open."""

    values: Array
    columns: Array
    starts: Array

    @inline
    def open(self, first: int, stop: int) -> int:
        self.spread(first, stop, True)
        return 0

    @inline
    def close(self, first: int, stop: int) -> None:
        self.spread(first, stop, False)

    @kernel
    def spread(self, first: int, stop: int, keep: bool) -> None:
        cells, values, columns = self.cells, self.values, self.columns
        for row in range(first, stop):
            offset = (row - first) * self.row_stride
            for at in range(self.starts[row], self.starts[row + 1]):
                cells[offset + int(columns[at])] = values[at] if keep else 0.0
