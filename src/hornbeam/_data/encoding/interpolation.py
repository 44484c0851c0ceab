"""Codes a column of many values without sorting it, by interpolation.

A value's bits rise with it. Their range is cut into cells, and each cell gets a run of codes in
proportion to its share of a sample, so that equal ranges of codes hold about equally many rows.
Every cell has room for all the float32 values in it. Doubles may collide, and are parted after.
"""

from math import inf

from hornbeam._data.encoding.column import Column, ColumnSummary
from hornbeam._jit import inline, kernel
from hornbeam._jit.simd import (
    LANES,
    Lanes,
    bit_count,
    bit_length,
    broadcast,
    compress,
    gather,
    inside_bits,
    lane_bits,
    lane_numbers,
    leading_bits,
    least,
    load,
    maximum,
    minimum,
    scatter,
    store,
    to_float,
    to_int,
    trailing_bits,
    where,
)
from hornbeam._numerics.units import scale_to

_CODES = 5 << 28  # As many as leave room in 31 bits for the sums that lay out bins.
_CELLS = 1024
_SINGLES = 8  # The float32 values in one unit of `_place`.
_ROOM = 16  # Codes set aside for the doubles that collide.
_MAGNITUDE = (1 << 31) - 1


@kernel
def rank_by_interpolation(column: Column, summary: ColumnSummary) -> bool:
    """Fill the codes. False if the column has very tight clusters."""
    if not summary.least < summary.most:
        return False
    base = _least_magnitude(column) - 1
    lowest = _place(broadcast(summary.least), base)[0]
    extent = _place(broadcast(summary.most), base)[0] - lowest
    scale = scale_to(float(minimum(column.n_rows // 4 + 1, _CELLS)), maximum(extent, 2.0**-32))
    n_cells = int(extent * scale) + 1
    may_collide = column.holds_doubles or 3 * extent * _SINGLES > _CODES
    step = where(may_collide, _ROOM, 1)
    _count_sample(column, base, lowest, scale, n_cells)
    least_run = 1 + int(where(may_collide, 0.0, _SINGLES / scale))
    n_codes = _share_out(column, n_cells, _CODES // step, least_run)

    values, new_codes, first_code = column.values, column.new_codes, column.counts
    for row in range(0, column.n_rows, LANES):
        here = load(values, column.at + row)
        places = where(here == here, (_place(here, base) - lowest) * scale, 0.0)
        cells = to_int(places)
        firsts = gather(first_code, 0, cells)
        codes = firsts + to_int((places - cells) * (gather(first_code, 1, cells) - firsts))
        store(new_codes, row, where(here == here, codes * step + (step + 1 >> 1), 0))
    if may_collide and not _part_collisions(column):
        return False
    column.keep_new_codes()
    summary.top = (n_codes + 1) * step
    return True


@inline
def _place(values: Lanes, base: int) -> Lanes:
    """The bits as a rising number, in units of the 20th of the mantissa. `base` is next to zero."""
    magnitude = maximum((leading_bits(values) & _MAGNITUDE) - base, 0)
    distance = to_float(magnitude) + trailing_bits(values) * 2.0**-31
    return where(values < 0, 0 - distance, distance)


@inline
def _least_magnitude(column: Column) -> int:
    """The leading bits of the value that is nearest to zero without being it."""
    nearest = broadcast(inf)
    for row in range(0, column.n_rows, LANES):
        here = load(column.values, column.at + row)
        nearest = minimum(where(here == 0, inf, maximum(0 - here, here)), nearest)
    return maximum(int(least(leading_bits(nearest))), 1)


@inline
def _count_sample(column: Column, base: int, lowest: float, scale: float, n_cells: int) -> None:
    counts, n_rows = column.counts, column.n_rows
    for cell in range(0, n_cells + 1, LANES):
        store(counts, cell, broadcast(0))
    stride = n_rows // 4096 | 1
    for first in range(0, n_rows, LANES * stride):
        rows = minimum(lane_numbers() * stride + first, n_rows - 1)
        here = gather(column.values, column.at, rows)
        cells = to_int(where(here == here, (_place(here, base) - lowest) * scale, n_cells + 0.0))
        for lane in range(LANES):
            counts[cells[lane]] += 4


@inline
def _share_out(column: Column, n_cells: int, n_codes: int, least_run: int) -> int:
    """Turn each cell's count into its first code, and return how many codes are given out."""
    counts, total, given = column.counts, 0, 0
    for cell in range(n_cells):
        total += int(counts[cell]) + 1
    each = (n_codes - n_cells * least_run) // total
    for cell in range(n_cells):
        count, counts[cell] = int(counts[cell]) + 1, given
        given += least_run + count * each
    counts[n_cells] = given
    return given


@kernel
def _part_collisions(column: Column) -> bool:
    """Give different values different codes. False if too many share one.

    In each round one row claims each slot of a hash table, which settles its value. A different
    value with the same code moves half of the remaining room up or down, as in a search tree.
    """
    codes, pending, losers = column.new_codes, column.pending, column.losers
    count = salt = 0
    for first in range(0, column.n_rows, LANES):
        known = lane_bits(load(codes, first) > 0) & inside_bits(first, column.n_rows)
        store(pending, count, compress(lane_numbers() + first, known))
        count += bit_count(known)
    while count:
        salt, bits = salt + 1, bit_length(count) + 1
        n_losers, count = _claim_slots(column, count, salt, bits), 0
        for index in range(n_losers):
            row = losers[index]
            code = int(codes[row])
            owner = column.owners[_hash(code, salt, bits)]
            value, owners_value = column.values[column.at + row], column.values[column.at + owner]
            if value == owners_value:
                continue
            pending[count] = row
            count += 1
            if codes[owner] == code:
                if code & 1:
                    return False
                codes[row] += where(value < owners_value, -1, 1) * ((code & -code) >> 1)
    return True


@inline
def _hash(code: Lanes, salt: int, bits: int) -> Lanes:
    return (code * (0x3C6EF35F + 0x1B873594 * salt & _MAGNITUDE) & _MAGNITUDE) >> 31 - bits


@inline
def _claim_slots(column: Column, count: int, salt: int, bits: int) -> int:
    """List the pending rows that another row beats to their slot, and return how many they are.

    Each loop is kept short, so that many of its cache misses overlap.
    """
    codes, owners, pending, slots = column.new_codes, column.owners, column.pending, column.losers
    store(pending, count, broadcast(pending[0]))
    for first in range(0, count, LANES):
        store(slots, first, _hash(gather(codes, 0, load(pending, first)), salt, bits))
    for first in range(0, count, LANES):
        scatter(owners, 0, load(slots, first), load(pending, first))
    for first in range(0, count, LANES):
        store(slots, first, gather(owners, 0, load(slots, first)))
    n_losers = 0
    for first in range(0, count, LANES):
        rows = load(pending, first)
        beaten = lane_bits(load(slots, first) != rows) & inside_bits(first, count)
        store(column.losers, n_losers, compress(rows, beaten))
        n_losers += bit_count(beaten)
    return n_losers
