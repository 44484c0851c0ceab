"""A dense table as the searches read it: as codes, or as values where those would not pay."""

import numpy as np

from hornbeam._data.encoding.column import ZONES, zone_of
from hornbeam._data.table import flat_view
from hornbeam._jit import (
    Array,
    Float32s,
    Float64s,
    Int32s,
    Record,
    UInt8s,
    UInt16s,
    UInt32s,
    inline,
    record,
)
from hornbeam._jit.simd import (
    LANES,
    Lanes,
    gather_rows,
    greatest,
    int32s_from,
    least,
    load,
    prefetch,
    prefetch_each,
    to_float,
)

_CLOSE_BYTES = 256
NEAR_BYTES = 1 << 20
"""A larger table does not stay in the second-level cache, so its rows are asked for early."""


@inline
def prefetch_row(table: Array, at: int, offsets: Lanes, item_size: int) -> None:
    """Ask for the items at `at` plus each offset. If they are close, the outer two will do."""
    lowest, highest = int(least(offsets)), int(greatest(offsets))
    if (highest - lowest) * item_size <= _CLOSE_BYTES:
        prefetch(table, at + lowest)
        prefetch(table, at + highest)
    else:
        prefetch_each(table, at, offsets)


@record
class Codes(Record):
    """A row-major table of codes, seen through the array whose items are `width` bytes wide.

    An item has one code, or in a packed table several.
    """

    bytes: UInt8s
    shorts: UInt16s
    longs: UInt32s
    top: Int32s
    first_bit: Int32s
    mask: Int32s
    """By column, where its code lies in a row. Both end in a set of lanes of zeros."""
    values_before: UInt16s
    n_rows: int
    width: int
    row_size: int
    row_items: int

    @inline
    def words_from(self, row: int, at: int) -> Lanes:
        """Eight 32-bit words from a byte of a row. They may run on past its end."""
        return load(int32s_from(self.bytes, row * self.row_size + at), 0)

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
        bit = int(self.first_bit[column])
        if self.width == 4:
            items = gather_rows(self.longs, bit >> 5, rows, self.row_items)
            return items >> (bit & 31) & int(self.mask[column])
        if self.width == 2:
            return gather_rows(self.shorts, bit >> 4, rows, self.row_items)
        return gather_rows(self.bytes, bit >> 3, rows, self.row_items)


def new_codes(
    cells: Array, memory: Array, top: Array, values_before: Array, first_bit: Array | None = None
) -> Codes:
    """From the fields of `Ranks`. All three widths are views of its padded `memory`."""
    bits, mask = np.zeros((2, len(top) + LANES), np.int32)
    bits[: len(top)] = 8 * cells.itemsize * np.arange(len(top)) if first_bit is None else first_bit
    mask[: len(top)] = np.exp2(np.frexp(top)[1]) - 1
    return Codes(
        bytes=memory,
        shorts=memory.view(np.uint16),
        longs=memory.view(np.uint32),
        top=top.astype(np.int32),
        first_bit=bits,
        mask=mask,
        values_before=values_before,
        n_rows=len(cells),
        width=cells.itemsize,
        row_size=cells.itemsize * cells.shape[1],
        row_items=cells.shape[1],
    )


@record
class Values(Record):
    """A table, in the one of the three arrays that is not empty."""

    bytes: UInt8s
    singles: Float32s
    doubles: Float64s
    row_step: int
    column_step: int

    @inline
    def down(self, rows: Lanes, column: int) -> Lanes:
        at = column * self.column_step
        if len(self.doubles):
            return gather_rows(self.doubles, at, rows, self.row_step)
        if len(self.singles):
            return gather_rows(self.singles, at, rows, self.row_step)
        return to_float(gather_rows(self.bytes, at, rows, self.row_step))


def new_values(matrix: Array) -> Values:
    cells, row_step, column_step = flat_view(matrix)
    arrays = {
        name: cells if cells.dtype == dtype else np.empty(0, dtype)
        for name, (dtype,) in Values.links.items()
    }
    return Values(**arrays, row_step=row_step, column_step=column_step)


NO_VALUES = new_values(np.empty((0, 0)))
NO_CODES = new_codes(
    np.empty((0, 0), np.uint8), np.empty(0, np.uint8), np.empty(0), np.empty(0, np.uint16)
)
