"""The nodes that prediction walks: 16 bytes each, with siblings side by side.

A node's *place* is its index in `numbers`, and is even. It has:

- a number: the threshold of a split, or the answer of a leaf;
- a column, whose sign bit is set if blanks go right. A leaf has column 0;
- a link: 1 more than the distance to its left child, or 0 in a leaf.

So `(place + link + goes_right) & -2` is the child of a split, and a leaf is its own child: a row
that has arrived can take more steps, and no step needs a branch.
"""

from typing import ClassVar

from hornbeam._engine.jit import Array, Record, inline, kernel, record
from hornbeam._engine.jit.lanes import bits_of, maximum, minimum, where

NOWHERE = 0
"""The place of a leaf of no tree, which adds nothing to any sum."""

COLUMN, LINK = 2, 3
"""A node's column and link are `words[2 * place + COLUMN]` and `words[2 * place + LINK]`."""

COLUMN_BITS = 2**31 - 1
NEXT_PAIR = 4
"""The distance from a left child to its own left child."""

# The number of a split on categories is a NaN, whose spare bits say where each category goes.
# If all from SMALL_CODES upward go with the blanks, bit `code + 1` is set for those that go left,
# with -1 for blanks and SMALL_CODES for the rest. Otherwise they are LARGE_SET and an index in
# `sets`, which holds the categories that part from the blanks.
NAN_BITS = 0x7FF8 << 48
SMALL_CODES = 48
LARGE_SET = 1 << 50


@record
class Nodes(Record):
    """A forest that splits only at thresholds."""

    has_categories: ClassVar[bool] = False

    numbers: Array
    words: Array
    """The same memory as `numbers`, as 32-bit integers."""
    roots: Array
    usual_depths: Array
    """How many steps to take in each tree before looking for rows that have arrived."""
    sets: Array
    """Large sets of categories: a count and a bit for each code, or minus a count and the codes."""
    outputs: Array
    amounts: Array
    """Unless the model predicts one number, a leaf's answer is where its entries begin in
    `outputs` and `amounts`. The last entry holds the complement (~) of its output."""
    stand_ins: Array
    """NaN and -inf: what a blank counts as, if it goes right and if it goes left."""
    width: int = 0
    one_number: bool = False
    leans_left: bool = False

    @inline
    def goes_right(self, cell: float, number: float, column: int) -> int:
        return self.exceeds(cell, number, column)

    @inline
    def exceeds(self, cell: float, number: float, column: int) -> int:
        """Whether the cell goes right at a threshold. Every cell exceeds NaN."""
        # A test of `cell == cell` would be made in float32, and then the choice by a branch.
        known = cell >= self.stand_ins[1]
        return not where(known, cell, self.stand_ins[1 + (column >> 31)]) <= number


@record
class CategoryNodes(Nodes):
    """A forest that also splits by sets of categories."""

    has_categories: ClassVar[bool] = True

    @inline
    def goes_right(self, cell: float, number: float, column: int) -> int:
        bits = bits_of(number)
        if bits >= NAN_BITS | LARGE_SET:
            return int(column < 0) ^ _holds(self.sets, bits & (LARGE_SET - 1), cell)
        code = int(minimum(maximum(cell, -1), SMALL_CODES))
        go_left = bits & -int(bits >= NAN_BITS)
        return int(self.exceeds(cell, number, column)) - (go_left >> (code + 1) & 1)


@kernel
def _holds(sets: Array, start: int, cell: float) -> int:
    count = int(sets[start])
    if count > 0:
        if not 0 <= cell < count:
            return 0
        return int(sets[start + 1 + (int(cell) >> 5)]) >> (int(cell) & 31) & 1
    at, count = start + 1, -count
    while count > 1:
        half = count >> 1
        at += half * int(int(sets[at + half]) <= cell)
        count -= half
    return int(int(sets[at]) == cell)
