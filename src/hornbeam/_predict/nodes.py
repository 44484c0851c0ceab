"""The nodes that prediction walks: 16 bytes each, with siblings side by side.

A node's *place* is its index in `numbers`, and is even. It has:

- a number: the threshold of a split, or the value of a leaf;
- a column, whose sign bit is set if blanks go right. A leaf has column 0;
- a link: 1 more than the distance to its left child, or 0 in a leaf.

So `(place + link + goes_right) & -2` is the child of a split, and a leaf is its own child: a row
that has arrived can take more steps, and no step needs a branch.
"""

from math import inf

from hornbeam._jit import Array, Bools, Float64s, Int32s, Int64s, Record, inline, kernel, record
from hornbeam._jit.simd import (
    Lanes,
    broadcast,
    gather,
    lane_bits,
    lane_numbers,
    leading_bits,
    lowest_bit,
    maximum,
    minimum,
    to_int,
    trailing_bits,
    where,
)

NOWHERE = 0
"""The place of a leaf of no tree, which adds nothing to any sum."""

COLUMN, LINK = 2, 3
"""A node's column and link are `words[2 * place + COLUMN]` and `words[2 * place + LINK]`."""

COLUMN_BITS = 2**31 - 1
NEXT_PAIR = 4
"""The distance from a left child to its own left child."""

# The number of a split on categories is a NaN, whose spare bits say where each category goes.
# The lowest is not used, and the others are numbered from 0.
NAN_BITS = 0x7FF8 << 48
FEW_CODES = 47
BLANK_CODE = -2
"""What a blank counts as at a split on categories. A new category is -1."""


@record
class PackedNodes(Record):
    """A forest that splits only at thresholds."""

    numbers: Float64s
    words: Int32s
    """The same memory as `numbers`, as 32-bit integers."""
    roots: Int64s
    usual_depths: Int32s
    """How many steps to take in each tree before looking for rows that have arrived."""
    sets: Int32s
    """See `ManyCategoryNodes`."""
    outputs: Int32s
    amounts: Float64s
    """Unless the model predicts one number, a leaf's number is where its entries begin in
    `outputs` and `amounts`. The last entry holds the complement (~) of its output."""
    is_tested: Bools
    """For each column, whether any split tests it."""
    width: int = 0
    steps_per_row: int = 0
    """Through all the trees, for a row like those of training."""
    one_number: bool = False
    leans_left: bool = False

    @inline
    def go_left(self, cells: Lanes, numbers: Lanes, columns: Lanes) -> Lanes:
        """Whether each of eight cells goes left at its node. Only the sign of a column counts."""
        return _are_within(cells, numbers, columns)

    @inline
    def go_left_at(self, cells: Lanes, number: float, column: int) -> Lanes:
        """`go_left` at one node, where a threshold skips the test of a set."""
        if number == number:
            return _are_within(cells, broadcast(number), broadcast(column))
        return self.go_left(cells, broadcast(number), broadcast(column))

    @inline
    def first_entry(self, leaf: int) -> int:
        return leaf if self.one_number else int(self.numbers[leaf])

    @inline
    def entry(self, at: int) -> tuple[int, float, int]:
        """One of a leaf's outputs, its amount, and the next entry. That is -1 after the last."""
        if self.one_number:
            return 0, float(self.numbers[at]), -1
        output = int(self.outputs[at])
        return maximum(output, ~output), float(self.amounts[at]), where(output < 0, -1, at + 1)

    @inline
    def goes_right(self, cell: float, number: float, column: int) -> int:
        return ~lane_bits(self.go_left_at(broadcast(cell), number, column)) & 1


@record
class CategoryNodes(PackedNodes):
    """A forest that also splits by sets of categories, whose codes are all under `FEW_CODES`.

    Spare bit `code - BLANK_CODE` is set for those that go left, with `FEW_CODES` for all higher
    codes.
    """

    @inline
    def go_left(self, cells: Lanes, numbers: Lanes, columns: Lanes) -> Lanes:
        bits = _bits_for(cells, FEW_CODES)
        words = where(bits < 31, trailing_bits(numbers), leading_bits(numbers))
        in_set = words >> where(bits < 31, bits, bits - 31) & 1 != 0
        return where(numbers != numbers, in_set, _are_within(cells, numbers, columns))


@record
class ManyCategoryNodes(PackedNodes):
    """The spare bits say where a split's entry in `sets` begins. That of thresholds is the first.

    Most entries are a limit, and then bits as above. The others are minus a count, and then the
    codes that part from the branch in the column's sign bit.
    """

    @inline
    def go_left(self, cells: Lanes, numbers: Lanes, columns: Lanes) -> Lanes:
        sets, starts = self.sets, where(numbers != numbers, trailing_bits(numbers), 0)
        limits = gather(sets, 0, starts)
        bits = _bits_for(cells, maximum(limits, 0))
        in_set = gather(sets, 1, starts + (bits >> 5)) >> (bits & 31) & 1
        lists = lane_bits(limits < 0)
        while lists:
            lane = lowest_bit(lists)
            lists &= lists - 1
            code = maximum(cells[lane], BLANK_CODE)
            parts = sets[position_of(sets, int(starts[lane]) + 1, -int(limits[lane]), code)] == code
            in_set = where(lane_numbers() == lane, int(columns[lane] >= 0) ^ int(parts), in_set)
        return where(numbers != numbers, in_set != 0, _are_within(cells, numbers, columns))


@inline
def _are_within(cells: Lanes, numbers: Lanes, columns: Lanes) -> Lanes:
    # A blank that goes left counts as -inf. Joining two comparisons is slow without AVX-512.
    return maximum(cells, where(columns >= 0, -inf, cells)) <= numbers


@inline
def _bits_for(cells: Lanes, limits: Lanes) -> Lanes:
    return to_int(minimum(maximum(cells, BLANK_CODE), limits)) - BLANK_CODE


@kernel
def position_of(codes: Array, first: int, count: int, cell: float) -> int:
    """Where the cell is among `count` rising codes, if it is there at all."""
    while count > 1:
        half = count >> 1
        first += half * int(int(codes[first + half]) <= cell)
        count -= half
    return first
