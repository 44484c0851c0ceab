"""Ranks a smooth column without sorting it.

A sample gives a rough map from value to rank, which spreads the rows over slots of about two.
A value's rank is then the rows in earlier slots, plus one vector comparison within its own.
This beats a radix sort, but gives up on a column with many ties or tight clusters.
"""

from hornbeam._engine.jit import inline, kernel
from hornbeam._engine.jit.lanes import (
    LANES,
    Lanes,
    bit_count,
    gather,
    lane_bits,
    lane_numbers,
    leading_bits,
    load,
    maximum,
    minimum,
    prefetch,
    spread,
    store,
    where,
)
from hornbeam._engine.rank.column import LOOKAHEAD, Column, Survey

_CELL_BITS = 15  # Of the 20 leading bits of a mantissa, which leaves 32 cells to an octave.
_CELLS = 1024
_PROBES = 15
_MOST_CROWDING = 8  # The mean number of rows in a row's slot. An even spread gives 3.


@inline
def _place(values: Lanes, centre: float, scale: float) -> Lanes:
    """A rising function of the values: even within `scale` of the centre, logarithmic beyond."""
    distance = maximum(values - centre, centre - values) + scale
    steps = minimum(
        leading_bits(maximum(distance, scale)) - leading_bits(spread(scale)),
        (_CELLS // 2 << _CELL_BITS) - 1,
    )
    return (_CELLS // 2 << _CELL_BITS) + where(values < centre, 0 - steps, steps)


@kernel
def rank_by_spreading(column: Column, survey: Survey) -> bool:
    """Fill the codes with the number of lesser values. False if the column does not suit."""
    probes, count, n_rows = column.grouped, 0, column.n_rows
    for index in range(_PROBES):
        value, hole = float(column.values[column.at + index * n_rows // _PROBES]), count
        if abs(value) < 1e300:
            while hole and probes[hole - 1] > value:
                probes[hole], hole = probes[hole - 1], hole - 1
            probes[hole], count = value, count + 1
    scale = (float(probes[count * 3 // 4]) - float(probes[count // 4])) / 4 if count else 0.0
    if not scale > 0:
        return False
    centre = float(probes[count // 2])
    n_slots = _share_out_slots(column, centre, scale)
    if not _count_slots(column, survey, centre, scale, n_slots):
        return False

    _group_by_slot(column, survey)
    _count_lesser(column, survey, n_slots)
    return True


@inline
def _group_by_slot(column: Column, survey: Survey) -> None:
    """Fill `grouped`, which turns each slot's end into its start."""
    slots, grouped, starts = column.slots, column.grouped, column.slot_starts
    for row in range(column.n_rows):
        prefetch(starts, slots[row + LOOKAHEAD])
        prefetch(grouped, starts[slots[row + LOOKAHEAD // 2]] - 1)
        slot = slots[row]
        starts[slot] = place = starts[slot] - 1
        grouped[place] = column.values[column.at + row]
    store(grouped, column.n_rows, spread(survey.most))


@inline
def _count_lesser(column: Column, survey: Survey, n_slots: int) -> None:
    slots, grouped, starts, top = column.slots, column.grouped, column.slot_starts, 0
    for row in range(column.n_rows):
        prefetch(starts, slots[row + LOOKAHEAD])
        prefetch(grouped, starts[slots[row + LOOKAHEAD // 2]])
        slot, value = slots[row], column.values[column.at + row]
        place, stop = int(starts[slot]), starts[slot + 1]
        rank = place + bit_count(lane_bits(load(grouped, place) < value))
        while place + LANES < stop and slot < n_slots:
            place += LANES
            rank += bit_count(lane_bits(load(grouped, place) < value))
        column.codes[column.code_at + row] = code = where(slot < n_slots, rank + survey.first, 0)
        top = maximum(code, top)
    survey.top = top


@inline
def _share_out_slots(column: Column, centre: float, scale: float) -> int:
    """Leave each cell's first slot in `counts`, giving it slots by its share of a sample."""
    counts, n_rows = column.counts, column.n_rows
    for cell in range(0, _CELLS + LANES, LANES):
        store(counts, cell, spread(0))
    stride = minimum(1 + n_rows // 4096, 16)
    for first in range(0, n_rows, LANES * stride):
        rows = minimum(lane_numbers() * stride + first, n_rows - 1)
        values = gather(column.values, column.at, rows)
        cells = where(values == values, _place(values, centre, scale) >> _CELL_BITS, _CELLS + 1)
        for lane in range(LANES):
            counts[cells[lane]] += stride
    n_slots = 0
    for cell in range(_CELLS + 1):
        sampled, counts[cell] = int(counts[cell]), n_slots
        n_slots += (sampled + 1) >> 1
    return n_slots + 1


@inline
def _count_slots(column: Column, survey: Survey, centre: float, scale: float, n_slots: int) -> bool:
    """Leave each row's slot in `slots`, and where each slot ends. Blanks follow the last slot."""
    values, slots, ends, first_slot = column.values, column.slots, column.slot_starts, column.counts
    for slot in range(0, n_slots + 2, LANES):
        store(ends, slot, spread(0))
    for row in range(0, column.n_rows, LANES):
        here = load(values, column.at + row)
        places = _place(here, centre, scale)
        cells, within = places >> _CELL_BITS, places & (1 << _CELL_BITS) - 1
        firsts = gather(first_slot, 0, cells)
        shares = minimum(gather(first_slot, 1, cells) - firsts, 1 << 16)
        store(slots, row, where(here == here, firsts + (within * shares >> _CELL_BITS), n_slots))
    for row in range(column.n_rows):
        prefetch(ends, slots[row + LOOKAHEAD])
        ends[slots[row]] += 1
    end = crowding = 0
    for slot in range(n_slots + 2):
        count = int(ends[slot])
        crowding += count * count
        ends[slot] = end = end + count
    return crowding - survey.blanks * survey.blanks <= _MOST_CROWDING * (
        column.n_rows - survey.blanks
    )
