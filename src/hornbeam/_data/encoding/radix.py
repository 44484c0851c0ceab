"""Ranks any column by sorting it. Where values are common, only one of each is sorted."""

from hornbeam._data.encoding.column import FEW_VALUES, ZONES, Column, ColumnSummary, zone_of
from hornbeam._jit import inline, kernel
from hornbeam._jit.simd import (
    LANES,
    Lanes,
    bit_count,
    bit_length,
    bits_of,
    broadcast,
    compress,
    gather,
    inside_bits,
    lane_bits,
    lane_numbers,
    leading_bits,
    load,
    maximum,
    minimum,
    store,
    to_float,
    to_int,
    trailing_bits,
    where,
)
from hornbeam._numerics.value_sort import ROW_MASK, end_of_ties, sort_values

_PROBES, _MOST_REPEATS = 256, 8
_PROBE_BITS = 11
_RUN = 128  # Rows that are looked up together.
_MAGNITUDE = (1 << 31) - 1
_FREE = -1


@kernel
def rank_by_sorting(column: Column, summary: ColumnSummary, count: int) -> None:
    """Code the first `count` values. If there are more rows, each stands for its `repeats`."""
    extremes, room = (summary.least, summary.most), (column.words, column.spare, column.counts)
    known = sort_values(column.values, column.at, count, extremes, room)
    _code_by_rank(column, summary, count, known)


@inline
def _code_by_rank(column: Column, summary: ColumnSummary, count: int, known: int) -> None:
    """Number the values in turn if they are few, else by the middle place of their ties.

    Equal ranges of the latter hold equally many rows, and a common value has a range to itself.
    """
    words, codes, start = column.words, column.codes, column.at
    lowest, rises, has_repeats = summary.first, 0, count < column.n_rows
    for row in range(count if summary.blanks else 0):
        codes[start + row] = 0
    for at in range(1, known):
        rises += words[at] ^ words[at - 1] > ROW_MASK
    code, first, place = lowest - 1, 0, lowest
    while first < known:
        stop = end_of_ties(words, first, known)
        n_rows = stop - first
        for at in range(first, stop if has_repeats else first):
            n_rows += int(column.repeats[words[at] & ROW_MASK]) - 1
        code = where(rises < FEW_VALUES, code + 1, place + (n_rows - 1 >> 1))
        place += n_rows
        for at in range(first, stop):
            codes[start + (words[at] & ROW_MASK)] = code
        if rises >= FEW_VALUES:
            at = column.zones_at + zone_of(code, column.n_rows) + 1
            column.values_before[at] = minimum(column.values_before[at] + 1, 2)
        first = stop
    summary.top = code
    for zone in range(column.zones_at, column.zones_at + (ZONES if rises >= FEW_VALUES else 0)):
        column.values_before[zone + 1] += column.values_before[zone]


@inline
def _slots_of(values: Lanes, bits: int) -> Lanes:
    """A hash of each value."""
    mixed = leading_bits(values) * 0x2C1B3C6D + trailing_bits(values)
    return ((mixed ^ mixed >> 15) * 0x297A2D39 & _MAGNITUDE) >> 31 - bits


@kernel
def has_common_values(column: Column) -> bool:
    """Whether values repeat among a few rows."""
    values, last_seen, repeats = column.values, column.counts, 0
    for slot in range(0, 1 << _PROBE_BITS, LANES):
        store(last_seen, slot, broadcast(0))
    for first in range(0, _PROBES, LANES):
        places = _slots_of(to_float(lane_numbers() + first), 31)
        rows = to_int(places * (column.n_rows * 2.0**-31))
        slots = _slots_of(gather(values, column.at, rows), _PROBE_BITS)
        for lane in range(LANES):
            row, slot = int(rows[lane]), int(slots[lane])
            other, last_seen[slot] = int(last_seen[slot]), row
            repeats += int((other != row) & (values[column.at + other] == values[column.at + row]))
    return repeats > _MOST_REPEATS


@kernel
def rank_distinct(column: Column, summary: ColumnSummary) -> None:
    rank_by_sorting(column, summary, _list_distinct(column))
    numbers = column.new_codes
    store(numbers, column.n_rows, broadcast(0))
    for row in range(0, column.n_rows, LANES):
        store(numbers, row, gather(column.codes, column.at, load(numbers, row)))
    column.keep_new_codes()


@inline
def _list_distinct(column: Column) -> int:
    """Move one of each value to the front, count them, and leave each row's number among them."""
    bits = bit_length(column.n_rows) + 1
    for slot in range(0, 1 << bits, LANES):
        store(column.owners, slot, broadcast(_FREE))
    count = 0
    for first in range(0, column.n_rows, _RUN):
        n_missed = _look_up(column, first, minimum(first + _RUN, column.n_rows), bits)
        count = _add_missed(column, n_missed, count, bits)
    _count_repeats(column, count)
    return count


@inline
def _count_repeats(column: Column, count: int) -> None:
    """Rows take turns at four counts, or those of a common value would wait for each other."""
    numbers, turns = column.new_codes, column.owners
    for at in range(0, 4 * count, LANES):
        store(turns, at, broadcast(0))
    for row in range(column.n_rows if count > FEW_VALUES else 0):
        turns[4 * numbers[row] + (row & 3)] += 1
    for number in range(count):
        at = 4 * number
        column.repeats[number] = turns[at] + turns[at + 1] + turns[at + 2] + turns[at + 3]


@kernel
def _look_up(column: Column, first: int, stop: int, bits: int) -> int:
    """List the rows whose value is not in its first slot, which they get in place of a number."""
    values, numbers, n_missed = column.values, column.new_codes, 0
    for row in range(first, stop, LANES):
        store(numbers, row, _slots_of(load(values, column.at + row), bits))
    for row in range(first, stop, LANES):
        here, slots = load(values, column.at + row), load(numbers, row)
        found = gather(column.owners, 0, slots)
        known = gather(values, column.at, maximum(found, 0))
        is_hit = ((known == here) | (known != known) & (here != here)) & (found != _FREE)
        store(numbers, row, where(is_hit, found, slots))
        missed = ~lane_bits(is_hit) & inside_bits(row, stop)
        store(column.losers, n_missed, compress(lane_numbers() + row, missed))
        n_missed += bit_count(missed)
    return n_missed


@kernel
def _add_missed(column: Column, n_missed: int, count: int, bits: int) -> int:
    values, table, start = column.values, column.owners, column.at
    for index in range(n_missed):
        row = column.losers[index]
        value, slot = float(values[start + row]), int(column.new_codes[row])
        number = int(table[slot])
        while number != _FREE and bits_of(float(values[start + number])) != bits_of(value):
            slot = slot + 1 & (1 << bits) - 1
            number = int(table[slot])
        if number == _FREE:
            table[slot] = number = count
            values[start + count] = value
            count += 1
        column.new_codes[row] = number
    return count
