"""Eight numbers at once: a vector register when compiled, a NumPy array when interpreted.

Lanes hold 32-bit integers (but see `to_long`), doubles or booleans. They take Python's operators,
with each other or with one number, and `lanes[i]` reads one of them.
`minimum`, `maximum`, `where`, `rounded` and `log` also take plain numbers.
Interpreted, `+=` changes lanes in place, so give no two names the same lanes.
"""

from typing import Any

import numpy as np

from hornbeam._jit.marks import inline
from hornbeam._jit.records import Array

LANES = 8
Lanes = Any
LOOKAHEAD = 32
"""How many items ahead to `prefetch`."""

COMPRESSIONS = np.argsort(~np.arange(256)[:, None] >> np.arange(LANES) & 1, axis=1, kind="stable")


def _widened(values: Any) -> Lanes:
    return values.astype(np.float64 if values.dtype.kind == "f" else np.int32)


def broadcast(number: float) -> Lanes:
    """The same number in every lane."""
    return _widened(np.full(LANES, number))


def lane_numbers() -> Lanes:
    """0, 1, ... 7."""
    return np.arange(LANES, dtype=np.int32)


def load(array: Array, at: int) -> Lanes:
    return _widened(array[at : at + LANES].reshape(LANES))


def store(array: Array, at: int, values: Lanes) -> None:
    array[at : at + LANES] = values


def gather(array: Array, at: int, offsets: Lanes) -> Lanes:
    """`array[at + offset]` for each lane's offset."""
    return _widened(array[at:][offsets])


def gather_half(array: Array, at: int, offsets: Lanes) -> Lanes:
    """`gather` in the lower four lanes, and zeros in the others."""
    return np.append(gather(array, at, offsets[:4]), _widened(np.zeros(4, array.dtype)))


def gather_rows(table: Array, column: int, rows: Lanes, n_columns: int) -> Lanes:
    """One column of a row-major table, in eight rows."""
    return _widened(table[rows.astype(np.int64) * n_columns + column])


def gather_tagged(array: Array, at: int, offsets: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """`gather` of doubles, and of the two 32-bit integers that follow each in memory."""
    tags = array[at + 1 :][offsets].view(np.int32)
    return gather(array, at, offsets), tags[::2], tags[1::2]


def gather_listed(
    table: Array, column: int, rows: Array, at: int, mask: int, n_columns: int
) -> Lanes:
    """`gather_rows`, for the eight `rows` from `at`, with their bits in `mask`."""
    return gather_rows(table, column, load(rows, at) & mask, n_columns)


def gather_pairs(
    pairs: Array, indices: Array, at: int, mask: int, is_full: bool
) -> tuple[Lanes, Lanes]:
    """The pairs of doubles that the eight `indices` from `at` name, with their bits in `mask`.

    Unless `is_full`, the upper four lanes repeat the lower.
    """
    chosen = np.resize(load(indices, at)[: LANES if is_full else 4], LANES) & mask
    return pairs[2 * chosen], pairs[2 * chosen + 1]


def store_pairs(pairs: Array, at: int, first: Lanes, second: Lanes) -> None:
    """Fill 16 items from `at`, taking lanes of `first` and `second` in turn."""
    pairs[at : at + 2 * LANES] = np.column_stack([first, second]).reshape(-1)


def int32s_from(memory: Array, at: int) -> Array:
    """An array of bytes seen as 32-bit integers, from any of its bytes on."""
    return memory[at : len(memory) - (len(memory) - at) % 4].view(np.int32)


def permute(values: Lanes, order: Lanes) -> Lanes:
    """The integer lanes that the lowest three bits of each lane of `order` name."""
    return values[order & LANES - 1]


def compress(values: Lanes, chosen: int) -> Lanes:
    """The integer lanes whose bits are set in `chosen`, in order, followed by any others."""
    return values[COMPRESSIONS[chosen]]


def add_at(array: Array, at: int, offsets: Array, first: int, count: int, *amounts: float) -> None:
    """Add some numbers, side by side, at `at` plus each of up to eight distinct offsets."""
    for index, amount in enumerate(amounts):
        array[at + index :][offsets[first : first + count]] += amount


def scatter(array: Array, at: int, offsets: Lanes, values: Lanes) -> None:
    array[at:][offsets] = values


def add_pair(array: Array, at: int, first: float, second: float) -> None:
    """Add to two neighbouring doubles, in one instruction."""
    array[at] += first
    array[at + 1] += second


def prefetch(array: Array, at: int) -> None:
    """Start to load `array[at]` into the cache. Any index is harmless."""


def prefetch_each(array: Array, at: int, offsets: Lanes) -> None:
    """`prefetch` what `gather` would read."""


def to_int(values: Lanes) -> Lanes:
    """Drop the fractions, or the upper halves, of numbers that fit 32 bits."""
    return values.astype(np.int32)


def to_long(values: Lanes) -> Lanes:
    """Integers of 64 bits. Lanes that are combined with them become as wide."""
    return values.astype(np.int64) if isinstance(values, np.ndarray) else int(values)


def to_float(values: Lanes) -> Lanes:
    return values.astype(np.float64)


def where(condition: Lanes, if_true: Lanes, if_false: Lanes) -> Lanes:
    """Choose without a branch."""
    if isinstance(condition, np.ndarray):
        return np.where(condition, if_true, if_false)
    return if_true if condition else if_false


def minimum(first: Lanes, second: Lanes) -> Lanes:
    """The lesser; `second` if either is NaN."""
    return where(first < second, first, second)


def maximum(first: Lanes, second: Lanes) -> Lanes:
    """The greater; `second` if either is NaN."""
    return where(first > second, first, second)


def rounded(values: Lanes) -> Lanes:
    """The nearest whole number, as a double."""
    return np.rint(values)


def greatest(values: Lanes) -> Any:
    """The greatest of the lanes, none of which is NaN."""
    return values.max()


def least(values: Lanes) -> Any:
    return values.min()


def total(values: Lanes) -> Any:
    return values.sum()


def union(values: Lanes) -> Any:
    """The bits that any lane has."""
    return np.bitwise_or.reduce(values)


def lane_bits(condition: Lanes) -> int:
    """An integer whose bit `i` is lane `i` of the condition."""
    return int(np.packbits(condition, bitorder="little")[0])


@inline
def inside_bits(first: int, stop: int) -> int:
    """A bit for each of the eight numbers from `first` that is below `stop`."""
    return int((1 << minimum(stop - first, LANES)) - 1)


def lowest_bit(bits: int) -> int:
    """The position of the lowest set bit of a positive integer."""
    return (int(bits) & -int(bits)).bit_length() - 1


def bit_count(bits: int) -> int:
    return int(bits).bit_count()


def bit_length(number: int) -> int:
    return int(number).bit_length()


def bits_of(value: float) -> int:
    """The bits of a double, as a signed integer."""
    return int(np.float64(value).view(np.int64))


def leading_bits(values: Lanes) -> Lanes:
    """The upper 32 bits of each double."""
    return (values.view(np.int64) >> 32).astype(np.int32)


def trailing_bits(values: Lanes) -> Lanes:
    """The 31 bits that follow the leading ones."""
    return (values.view(np.int64) >> 1 & (1 << 31) - 1).astype(np.int32)


def float_from_bits(bits: int) -> float:
    return np.int64(bits).view(np.float64)


def log(values: Lanes) -> Lanes:
    """The natural logarithm, to within a few ulps, of positive numbers that are not subnormal."""
    return np.log(values)
