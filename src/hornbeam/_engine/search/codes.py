"""Reads a table of codes in lanes: eight columns of one row, or one column of eight rows."""

from hornbeam._engine.jit import Array, Record, inline, kernel, record
from hornbeam._engine.jit.lanes import LANES, Lanes, gather, gather_rows, load, store
from hornbeam._engine.rank.column import ZONES, zone_of

LOOKAHEAD = 32
"""How many rows ahead to prefetch. `rows` ends in that many spare items, and a set of lanes."""


@record
class Codes(Record):
    """A row-major table of codes, seen through the array whose items are `width` bytes wide."""

    bytes: Array
    shorts: Array
    longs: Array
    top: Array
    values_before: Array
    n_rows: int
    width: int
    row_size: int

    @kernel
    def read(
        self, rows: Array, start: int, count: int, columns: Lanes, are_neighbours: bool, out: Array
    ) -> None:
        """Fill `out` with one set of lanes for each of `count` positions."""
        if self.width == 4:
            _read(self.longs, len(self.top), rows, start, count, columns, are_neighbours, out)
        elif self.width == 2:
            _read(self.shorts, len(self.top), rows, start, count, columns, are_neighbours, out)
        else:
            _read(self.bytes, len(self.top), rows, start, count, columns, are_neighbours, out)

    @inline
    def knows_ties(self, column: int) -> bool:
        return (
            len(self.values_before) > 0 and self.values_before[(column + 1) * (ZONES + 1) - 1] > 0
        )

    @inline
    def has_one_value(self, column: int, lowest: int, highest: int) -> bool:
        """Whether, in a column that `knows_ties`, a range of codes surely has no second value."""
        first, last = zone_of(lowest, self.n_rows), zone_of(highest, self.n_rows)
        before, at = self.values_before, column * (ZONES + 1)
        return before[at + last + 1] - before[at + first] <= 1

    @inline
    def down(self, rows: Lanes, column: int) -> Lanes:
        if self.width == 4:
            return gather_rows(self.longs, column, rows, len(self.top))
        if self.width == 2:
            return gather_rows(self.shorts, column, rows, len(self.top))
        return gather_rows(self.bytes, column, rows, len(self.top))


@inline
def _read(
    table: Array,
    n_columns: int,
    rows: Array,
    start: int,
    count: int,
    columns: Lanes,
    are_neighbours: bool,
    out: Array,
) -> None:
    for index in range(count):
        at = int(rows[start + index]) * n_columns
        store(out, index * LANES, row_lanes(table, at, columns, are_neighbours))


@inline
def row_lanes(table: Array, at: int, columns: Lanes, are_neighbours: bool) -> Lanes:
    return load(table, at + int(columns[0])) if are_neighbours else gather(table, at, columns)
