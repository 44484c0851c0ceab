"""One column on its way to codes, with the arrays in which it is ranked."""

from hornbeam._engine.jit import Array, Record, record

FEW_VALUES = 1024
"""A column with at most this many values gets neighbouring codes, so that it can be counted."""
LOOKAHEAD = 32
"""How many rows ahead to prefetch. `codes` ends in that many spare items."""


@record
class Survey(Record):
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
    """`values` and `codes` have `n_rows` items from `at`, and room for a set of lanes more."""

    values: Array
    codes: Array
    words: Array
    spare: Array
    grouped: Array
    """The memory of `words`, in the type of `values`."""
    slot_starts: Array
    """The memory of `spare`, as 32-bit integers."""
    counts: Array
    n_rows: int
    at: int = 0
