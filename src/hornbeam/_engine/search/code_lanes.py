"""Reads the codes of a group of columns, eight to a row."""

from hornbeam._engine.jit import Array, Record, inline, kernel, record
from hornbeam._engine.jit.lanes import LANES, gather, load, prefetch, store, where
from hornbeam._engine.search.dense import LOOKAHEAD, Codes
from hornbeam._engine.search.slots import UNUSED, Slots


@record
class CodeLanes(Record):
    codes: Codes
    slots: Slots
    rows: Array
    block: Array
    """The codes last read. Unused lanes hold zeros."""

    @kernel
    def read(self, group: int, first: int, count: int, stride: int) -> None:
        """Fill `block` from `count` positions, `stride` apart."""
        codes = self.codes
        if codes.width == 1:
            self.read_from(codes.bytes, group, first, count, stride)
        elif codes.width == 2:
            self.read_from(codes.shorts, group, first, count, stride)
        else:
            self.read_from(codes.longs, group, first, count, stride)

    @inline
    def read_from(self, table: Array, group: int, first: int, count: int, stride: int) -> None:
        rows, block, slots, n_columns = self.rows, self.block, self.slots, len(self.codes.top)
        columns, column = load(slots.column, group), int(slots.column[group])
        mask = where(load(slots.kind, group) == UNUSED, 0, -1)
        far_column, are_neighbours = (
            int(slots.column[group + LANES - 1]),
            slots.are_neighbours(group),
        )
        for step in range(count):
            ahead = int(rows[first + step * stride + LOOKAHEAD]) * n_columns
            prefetch(table, ahead + column)
            prefetch(table, ahead + far_column)
            row = int(rows[first + step * stride]) * n_columns
            codes = load(table, row + column) if are_neighbours else gather(table, row, columns)
            store(block, step * LANES, codes & mask)
