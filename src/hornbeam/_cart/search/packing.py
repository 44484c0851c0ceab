"""Packs a table of codes so that each takes only its own bits. A one-hot column then takes one."""

import numpy as np

from hornbeam._cart.search.tables import NEAR_BYTES, Codes, new_codes
from hornbeam._data.encoding.rows import allocate_codes
from hornbeam._jit import Array, Int32s, Record, UInt32s, entry, inline, record
from hornbeam._jit.simd import LANES, broadcast, lane_numbers, load, union, where
from hornbeam._threads import row_ranges, run_in_threads

_WORD_BITS = 32


@record
class _Packing(Record):
    """A table of codes, and the words that are to hold them."""

    codes: Codes
    shifts: Int32s
    first_column: Int32s
    """Of each word, and where the last one's columns end."""
    words: UInt32s

    @inline
    def pack(self, cells: Array, first_row: int, stop_row: int) -> None:
        n_words = len(self.first_column) - 1
        for row in range(first_row, stop_row):
            for word in range(n_words):
                bits, stop = broadcast(0), int(self.first_column[word + 1])
                for first in range(self.first_column[word], stop, LANES):
                    codes = load(cells, row * self.codes.row_items + first)
                    codes = where(lane_numbers() < stop - first, codes, 0)
                    bits |= codes << load(self.shifts, first)
                self.words[row * n_words + word] = int(union(bits)) & (1 << _WORD_BITS) - 1


@entry
def _pack(job: _Packing, first_row: int, stop_row: int) -> None:
    if job.codes.width == 4:
        job.pack(job.codes.longs, first_row, stop_row)
    elif job.codes.width == 2:
        job.pack(job.codes.shorts, first_row, stop_row)
    else:
        job.pack(job.codes.bytes, first_row, stop_row)


def packed_if_it_pays(codes: Codes, n_trees: int, n_threads: int) -> Codes:
    """It pays for a table that the cache cannot hold, if it shrinks enough for so many trees."""
    if len(codes.bytes) <= NEAR_BYTES:
        return codes
    sizes, most_bits = np.frexp(codes.top)[1], 8 * codes.row_size * (0.7 if n_trees > 3 else 0.3)
    if sizes.sum() > most_bits:
        return codes
    first_bit = _first_bits(sizes.tolist())
    n_words = int(first_bit[-1]) // _WORD_BITS + 1
    if n_words * _WORD_BITS > most_bits:
        return codes
    words, memory = allocate_codes(codes.n_rows, n_words, np.dtype(np.uint32))
    job = _Packing(
        codes=codes,
        shifts=np.pad(first_bit % _WORD_BITS, (0, LANES)),
        first_column=first_bit.searchsorted(np.arange(n_words + 1) * _WORD_BITS).astype(np.int32),
        words=words.reshape(-1),
    )
    run_in_threads(lambda rows: _pack(job, *rows), row_ranges(codes.n_rows, n_threads), n_threads)
    return new_codes(words, memory, codes.top, codes.values_before, first_bit)


def _first_bits(sizes: list[int]) -> Array:
    """For codes of these sizes, in order. None lies in two words."""
    first_bits, bit = [], 0
    for size in sizes:
        if bit % _WORD_BITS + size > _WORD_BITS:
            bit += -bit % _WORD_BITS
        first_bits.append(bit)
        bit += size
    return np.array(first_bits, np.int32)
