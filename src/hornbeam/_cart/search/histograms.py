"""Sums a node's rows into bins, each a range of codes, for eight columns at a time."""

from math import sqrt

import numpy as np

from hornbeam._cart.criteria.sums import MOST_TURNS, Summed
from hornbeam._cart.search.best_split import BestSplit
from hornbeam._cart.search.reader import CodeReader
from hornbeam._cart.search.slots import BLANKS_LEFT, BLANKS_RIGHT, NO_BLANKS, UNORDERED, Slots
from hornbeam._jit import Array, Float64s, Int32s, Record, inline, kernel, record
from hornbeam._jit.simd import (
    LANES,
    Lanes,
    add_at,
    broadcast,
    gather,
    gather_half,
    greatest,
    lane_bits,
    lane_numbers,
    load,
    maximum,
    minimum,
    permute,
    store,
    where,
)

_MIN_BINS, MAX_BINS = 16, 2048
NO_FIELD, SIZE_FIELD = -1, 2

_LEAST_ROWS_PER_BIN = 6  # For each channel: scoring a bin costs about as much as these.
_CACHED_BINS = 192  # This many stay in the first-level cache.
_ARENA = 1 << 18  # Doubles: room for many groups' histograms, within the last-level cache.
_SAMPLE = 32
_RUN = 32  # Rows whose places are found together.
_ABOVE_ALL = (1 << 31) - 1


@inline
def bin_of(code: Lanes, lowest: Lanes, shift: Lanes, last: Lanes) -> Lanes:
    """The bin of a known cell, from 1 to `last`."""
    return minimum((maximum(code - lowest, 0) >> shift) + 1, last)


@inline
def first_code(bin_index: Lanes, lowest: Lanes, shift: Lanes, last: Lanes) -> Lanes:
    """The least code in a bin. The first and the last are open at one end."""
    return where(
        bin_index > last, _ABOVE_ALL, where(bin_index > 1, lowest + (bin_index - 1 << shift), 0)
    )


@record
class Histogram(Record):
    """Where one group's sums and bounds lie in the arena."""

    group: int
    n_bins: int
    """Bin 0 is for blanks that go left, and the one after a lane's last for those that don't."""
    sums: int
    lane_step: int
    field_step: int
    """A row adds to one field of a class, so the lanes of a field lie side by side, ready to load.

    For numbers it adds to several at once, so the fields of a lane do.
    """
    twin: int
    """If not zero, how far off is a second set of sums, for every other row."""
    bounds: int

    @inline
    def end(self) -> int:
        return self.bounds + self.n_bins * LANES


@record
class Histograms(Record):
    """Chooses the bins of a node, and fills the histograms of its groups."""

    best_split: BestSplit
    criterion: Summed
    reader: CodeReader
    slots: Slots
    lowest: Int32s
    shift: Int32s
    last: Int32s
    """By slot, the arguments of `bin_of`."""
    arena: Float64s
    """It starts on a cache line, so that no bin of four sums straddles two."""
    places: Int32s
    """For a few rows at a time, where in the arena each lane adds them."""
    channel_sums: Float64s
    width: int = 0
    """Doubles per bin: the criterion's sums, then those of the next two that are in use."""
    rows_field: int = 0
    """The number of rows, where the weight does not give it and a limit needs it."""
    has_sizes: bool = False
    """Whether a sole channel of both signs has its absolute sum in `SIZE_FIELD`.

    That makes the bounds five times as tight, and one instruction still adds all four sums.
    """
    wanted: int = 0
    countable: int = 0
    """A column with fewer codes than this gets a bin for each."""
    last_signal: float = 0.0
    """The best gain at the last large node, in units of one row's impurity."""

    @kernel
    def plan(self) -> None:
        """Choose the sums and the number of bins for a node. Only speed depends on it."""
        criterion, size = self.criterion, self.criterion.size
        self.width, self.rows_field = criterion.width, NO_FIELD
        self.has_sizes = (criterion.n_scored == 1) & (criterion.least < 0)
        if self.has_sizes:
            self.rows_field, self.width = SIZE_FIELD + 1, SIZE_FIELD + 2
        elif self.best_split.counts_rows:
            self.rows_field, self.width = self.width, self.width + 1
        # A bin's bound exceeds its edges' gains by a share of about its rows over the root of
        # size times signal. So the weaker the signal, the more bins it takes to rule most out.
        needed = int(16 * sqrt(size / self.last_signal)) if self.last_signal > 1 else 0
        wanted = maximum(maximum(needed, size // 512), _CACHED_BINS)
        wanted = minimum(wanted, size // (_LEAST_ROWS_PER_BIN * criterion.n_scored))
        room = minimum(len(self.arena) // (2 * LANES * (self.width + 2)) - 4, MAX_BINS)
        self.wanted = minimum(maximum(wanted, _MIN_BINS), room)
        self.countable = minimum(maximum(minimum(size, 1024), self.wanted), room)

    @inline
    def lay_out(self, histogram: Histogram, group: int, at: int) -> Lanes:
        """Choose each lane's bins. Returns the lanes in which one may hold several values."""
        fits = (self.criterion.size + 1) * self.slots.width(0) <= len(self.reader.block)
        self.reader.keeps_codes = fits & (self.slots.count <= LANES)
        kinds, tops = load(self.slots.kind, group), load(self.slots.top, group)
        firsts = where((kinds == BLANKS_RIGHT) | (kinds == BLANKS_LEFT), 1, 0)
        lows, highs, is_coarse = firsts, tops, tops - firsts >= self.countable
        shifts = broadcast(0)
        if greatest(tops - firsts) >= self.countable:
            # With bounds to work out, every bin of the group costs more.
            countable = minimum(maximum(self.criterion.size >> 4, self.wanted), self.countable)
            is_coarse = tops - firsts >= countable
            lows, highs = self.sample_range(group, firsts, tops)
            lows, highs = where(is_coarse, lows, firsts), where(is_coarse, highs, tops)
            for step in range(4, -1, -1):  # The least shift that leaves at most `wanted` bins.
                is_short = highs - lows >> shifts + (1 << step) - 1 >= self.wanted
                shifts += where(is_coarse & is_short, 1 << step, 0)
        last = (maximum(highs - lows, 0) >> shifts) + 1
        store(self.lowest, group, lows)
        store(self.shift, group, shifts)
        store(self.last, group, last)
        histogram.group, histogram.sums, histogram.n_bins = group, at, int(greatest(last)) + 2
        lane_size = histogram.n_bins * self.width | LANES  # Avoids cache conflicts.
        n_lanes = self.slots.width(group)
        histogram.lane_step, histogram.field_step = lane_size, 1
        if self.criterion.has_labels:
            histogram.lane_step, histogram.field_step = 1, n_lanes
        size = lane_size * n_lanes + LANES - 1 & -LANES
        # Rows that go to one bin in a row wait for each other. Half a group has room to part them.
        histogram.twin = where((n_lanes < LANES) & (size < self.criterion.size // 2), size, 0)
        histogram.bounds = at + size + histogram.twin
        return is_coarse

    @inline
    def place_of(self, histogram: Histogram, bin_index: int, field: int) -> int:
        """In the arena, for the first lane."""
        return histogram.sums + (bin_index * self.width + field) * histogram.field_step

    @inline
    def sums(self, histogram: Histogram, bin_index: int, field: int) -> Lanes:
        at, lanes = self.place_of(histogram, bin_index, field), lane_numbers()
        if self.criterion.has_labels:
            return where(lanes < histogram.field_step, load(self.arena, at), 0.0)
        if self.slots.is_full(histogram.group):
            return gather(self.arena, at, lanes * histogram.lane_step)
        return gather_half(self.arena, at, lanes * histogram.lane_step)

    @inline
    def ranges_of(self, slot: int) -> tuple[int, int, int]:
        return int(self.lowest[slot]), int(self.shift[slot]), int(self.last[slot])

    @inline
    def ranges_of_group(self, group: int) -> tuple[Lanes, Lanes, Lanes]:
        return load(self.lowest, group), load(self.shift, group), load(self.last, group)

    @inline
    def sample_range(self, group: int, firsts: Lanes, tops: Lanes) -> tuple[Lanes, Lanes]:
        """Roughly which codes the node has: deep in a tree they may span a narrow range."""
        size, lows, highs, reading = self.criterion.size, tops, firsts, self.reader.reading(group)
        for number in range(0, size, size // _SAMPLE + 1):
            codes = self.reader.codes_of(number, reading)
            lows, highs = minimum(where(codes < firsts, tops, codes), lows), maximum(codes, highs)
        margin = (maximum(highs - lows, 0) >> 3) + 1
        return maximum(minimum(lows, highs) - margin, firsts), minimum(highs + margin, tops)

    @kernel
    def fill(self, histogram: Histogram, first: int, stop: int) -> None:
        """Sum some rows, into empty bins if they are the first."""
        for at in range(histogram.sums, 0 if first else histogram.bounds, LANES):
            store(self.arena, at, broadcast(0.0))
        kinds = load(self.slots.kind, histogram.group)
        has_blanks = lane_bits((kinds == BLANKS_RIGHT) | (kinds == BLANKS_LEFT)) != 0
        is_plain = not (self.best_split.counts_rows or has_blanks)
        if is_plain and greatest(load(self.slots.top, histogram.group)) <= 1:
            self.fill_flags(histogram, first, stop)
        else:
            self.fill_bins(histogram, first, stop, has_blanks)

    @kernel
    def fill_flags(self, histogram: Histogram, first: int, stop: int) -> None:
        """Columns of 0 and 1, such as one-hot ones: a mask sums the ones, with no scattering."""
        criterion, arena, sums = self.criterion, self.arena, self.channel_sums
        used, reading = load(self.slots.top, histogram.group), self.reader.reading(histogram.group)
        at = self.reader.read_run(histogram.group, reading, first, stop - first)
        width = self.slots.width(histogram.group)
        sole, weight = broadcast(0.0), broadcast(0.0)
        criterion.clear_chosen(sums)
        for number in range(first, stop):
            flags = load(self.reader.block, at + (number - first) * width) & used > 0
            sole, weight = criterion.add_chosen(sums, number, flags, sole, weight)
        # The last of the sums that make up the weight takes whatever the others leave of it.
        first_field, stop_field = criterion.weight_fields()
        weight_left = criterion.total_weight
        for field in range(criterion.width):
            ones, whole = weight, weight_left
            if field + 1 != stop_field:
                ones, whole = criterion.chosen_sum(sums, field, sole), criterion.totals[field]
            if first_field <= field < stop_field:
                weight, weight_left = weight - ones, weight_left - whole
            ones = ones + self.sums(histogram, 2, field)
            zeros_at = self.place_of(histogram, 1, field)
            ones_at = self.place_of(histogram, 2, field)
            for lane in range(self.slots.used(histogram.group)):
                at = lane * histogram.lane_step
                arena[zeros_at + at], arena[ones_at + at] = whole - ones[lane], ones[lane]

    @inline
    def fill_bins(self, histogram: Histogram, first: int, stop: int, has_blanks: bool) -> None:
        """With the places of a few rows found beforehand, adds do not wait for each other."""
        group, reader, width = histogram.group, self.reader, self.slots.width(histogram.group)
        lanes = lane_numbers() & width - 1  # Four lanes leave room for two rows at a time.
        kinds, (lowest, shift, last) = load(self.slots.kind, group), self.ranges_of_group(group)
        blank_code = permute(where((kinds == NO_BLANKS) | (kinds == UNORDERED), -1, 0), lanes)
        blank_bin = permute(where(kinds == BLANKS_RIGHT, last + 1, 0), lanes)
        lowest, shift, last = permute(lowest, lanes), permute(shift, lanes), permute(last, lanes)
        lane_start = lanes * histogram.lane_step + histogram.sums
        lane_start += where(lane_numbers() < width, 0, histogram.twin)
        bin_step, reading = self.width * histogram.field_step, reader.reading(group)
        for start in range(first, stop, _RUN):
            count = minimum(stop - start, _RUN)
            codes_at = reader.read_run(group, reading, start, count)
            for at in range(0, count * width, LANES):
                codes = load(reader.block, codes_at + at)
                bins = bin_of(codes, lowest, shift, last)
                if has_blanks:
                    bins = where(codes == blank_code, blank_bin, bins)
                store(self.places, at, bins * bin_step + lane_start)
            self.add_rows(histogram, start, count)
        arena, twin = self.arena, histogram.twin * (stop == self.criterion.size)
        for at in range(histogram.sums, histogram.sums + twin, LANES):
            store(arena, at, load(arena, at) + load(arena, at + twin))

    @inline
    def add_rows(self, histogram: Histogram, first: int, count: int) -> None:
        criterion, arena, places, group = self.criterion, self.arena, self.places, histogram.group
        n_lanes = self.slots.used(group)
        width = self.slots.width(group)
        field_step = histogram.field_step
        for output in range(criterion.n_outputs):
            for index in range(count):
                at, number = index * width, first + index
                weight = criterion.weight[number]
                if criterion.has_labels:
                    field = criterion.channel_of(output, number)
                    add_at(arena, field * field_step, places, at, n_lanes, weight)
                elif criterion.is_centred and self.has_sizes:
                    amount = criterion.amount_of(0, number)
                    add_at(arena, 0, places, at, n_lanes, amount, weight, abs(amount), 1.0)
                else:  # The weight follows the last output's sum.
                    weight = where(output + 1 == criterion.n_outputs, weight, 0.0)
                    amount = criterion.amount_of(output, number)
                    add_at(arena, output, places, at, n_lanes, amount, weight)
        if self.rows_field == criterion.width:
            for index in range(count):
                add_at(arena, self.rows_field * field_step, places, index * width, n_lanes, 1.0)


def new_histograms(best_split: BestSplit, reader: CodeReader, scratch: Array) -> Histograms:
    """`places` lies in `scratch`, which is free again whenever `fill` returns."""
    slots, width = reader.slots, len(reader.criterion.values)
    lowest, shift, last = np.empty((3, len(slots.column)), np.int32)
    # `plan` keeps a group within half of the arena, with up to three more sums than channels.
    arena = np.empty(max(_ARENA, 2 * LANES * (width + 5) * (_MIN_BINS + 4)) + LANES)
    return Histograms(
        best_split=best_split,
        criterion=reader.criterion,
        reader=reader,
        slots=slots,
        lowest=lowest,
        shift=shift,
        last=last,
        arena=arena[-arena.ctypes.data // 8 % LANES :],
        places=np.frombuffer(scratch, np.int32, _RUN * LANES),
        channel_sums=np.empty(width * MOST_TURNS * LANES),
    )
