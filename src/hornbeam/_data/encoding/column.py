"""One column on its way to codes, with the arrays in which it is ranked."""

from typing import Any

import numpy as np

from hornbeam._jit import Array, Float32s, Float64s, Int32s, Int64s, Record, UInt16s, inline, record
from hornbeam._jit.simd import LANES, bit_length, load, maximum, store
from hornbeam._numerics.sorting import DIGIT_COUNTS

FEW_VALUES = 1024
"""A column with at most this many values gets neighbouring codes, so that it can be counted."""


@record
class ColumnSummary(Record):
    """What is known of a column."""

    is_category: bool
    least: float
    most: float
    blanks: int
    has_fractions: bool
    first: int
    """The code of the least value: 1 where 0 stands for a blank."""
    top: int


@record
class Column(Record):
    """The column that is being coded.

    `values` has `n_rows` items from `at`, and room for a set of lanes more.
    So have its `codes`, which take the place of float32 values as those are done with.
    """

    values: Float32s | Float64s
    codes: Int32s
    new_codes: Int32s
    """For each row, while the values are still needed."""
    words: Int64s
    spare: Int64s
    owners: Int32s
    """A hash table, in the memory of `words` and `spare`."""
    pending: Int32s
    losers: Int32s
    repeats: Int32s
    """How many rows have each distinct value. It is the memory of `pending`."""
    counts: Int32s
    values_before: UInt16s
    """For each column and zone, the values in earlier zones, counting at most two in each."""
    n_rows: int
    holds_doubles: bool
    at: int = 0
    zones_at: int = 0

    @inline
    def keep_new_codes(self) -> None:
        for row in range(0, self.n_rows, LANES):
            store(self.codes, self.at + row, load(self.new_codes, row))


@inline
def run_of(n_rows: int) -> int:
    """The items from one column to the next: an odd number of cache lines, with spare lanes."""
    return (n_rows + LANES | 31) + 17


def new_column(n_columns: int, n_rows: int, dtype: np.dtype[Any], values_before: Array) -> Column:
    """For batches of `n_columns` columns. `rank_columns` gives it their `codes`."""
    length = n_rows + FEW_VALUES
    hash_table, pending = np.empty(4 * length, np.int32), np.empty(length, np.int32)
    holds_doubles = dtype == np.float64
    return Column(
        values=np.empty(n_columns * run_of(n_rows) * holds_doubles, dtype),
        codes=np.empty(0, np.int32),
        new_codes=np.empty(length, np.int32),
        values_before=values_before,
        words=hash_table[: 2 * length].view(np.int64),
        spare=hash_table[2 * length :].view(np.int64),
        owners=hash_table,
        pending=pending,
        losers=np.empty(length, np.int32),
        repeats=pending,
        counts=np.empty(DIGIT_COUNTS, np.int32),
        n_rows=n_rows,
        holds_doubles=holds_doubles,
    )


ZONES = 1024
"""The codes of a column fall into at most this many equal zones, to record where it has ties."""


@inline
def zone_of(code: int, n_rows: int) -> int:
    return code >> maximum(bit_length(n_rows) - bit_length(ZONES - 1), 0)
