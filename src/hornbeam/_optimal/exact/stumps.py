"""The best stumps of both children of eight splits, from one pass over each sorted list.

Each split has a SIMD lane. A row's byte in `sides` has a bit for each split that sends it left.
"""

from math import inf

import numpy as np

from hornbeam._jit import Float64s, Record, UInt8s, entry, inline, kernel, record
from hornbeam._jit.simd import (
    LANES,
    Lanes,
    broadcast,
    lane_bits,
    lane_numbers,
    load,
    maximum,
    store,
    where,
)
from hornbeam._optimal.exact.intervals import CHAIN, MIDDLE, Intervals
from hornbeam._optimal.exact.lists import ROW_BITS, ROW_MASK, SortedLists
from hornbeam._optimal.targets import Targets

ROWS, WEIGHT, SUM, SQUARES, LEAF_LOSS, GAIN, PLACE, _FIGURES = range(8)
"""What is known of each child. For two classes `SUM` is the second's weight less the first's."""
_ROUNDING = 2.0**14  # In a squared sum of deviations, whose weights total about 2⁵⁰.


@record
class Stumps(Record):
    """The arrays of lanes have those of the left children, and then those of the right."""

    targets: Targets
    lists: SortedLists
    amounts: Float64s
    """By row, what it adds to `SUM`."""
    sides: UInt8s
    figures: Float64s
    totals: Float64s
    below: Float64s
    """By side and answer, the weight that is right: in all, and before the present cut."""

    @inline
    def get(self, side: int, figure: int) -> Lanes:
        return load(self.figures, (side * _FIGURES + figure) * LANES)

    @inline
    def put(self, side: int, figure: int, values: Lanes) -> None:
        store(self.figures, (side * _FIGURES + figure) * LANES, values)

    @inline
    def on_left(self, row: int, amount: float) -> Lanes:
        """The amount in the lanes that send the row left, and zero in the others."""
        return where(int(self.sides[row]) & 1 << lane_numbers() != 0, amount, 0.0)

    @inline
    def add_class(self, sums: Float64s, row: int, left: Lanes, right: Lanes) -> None:
        label, costs = int(self.targets.labels[row]), self.targets.costs
        n_classes = self.targets.n_classes
        if len(costs):
            for answer in range(n_classes):
                share, at = 1 - costs[label * n_classes + answer], 2 * answer * LANES
                store(sums, at, load(sums, at) + left * share)
                store(sums, at + LANES, load(sums, at + LANES) + right * share)
        else:
            at = 2 * label * LANES
            store(sums, at, load(sums, at) + left)
            store(sums, at + LANES, load(sums, at + LANES) + right)

    @kernel
    def total_up(self) -> None:
        """Fill each child's figures as a leaf."""
        targets, lists = self.targets, self.lists
        for at in range(len(self.totals)):
            self.totals[at] = 0.0
        for side in range(2):
            rows = broadcast(0.0)
            weights = broadcast(0.0)
            sums = broadcast(0.0)
            squares = broadcast(0.0)
            for place in range(lists.n_rows):
                row = lists.row(0, place)
                is_here = self.on_left(row, 1.0 - 2 * side) + float(side)
                weight, amount = is_here * targets.weights[row], is_here * self.amounts[row]
                rows, weights, sums = rows + is_here, weights + weight, sums + amount
                if not targets.n_classes:
                    squares = squares + amount * targets.numbers[row]
                elif side and (targets.n_classes > 2):
                    self.add_class(self.totals, row, targets.weights[row] - weight, weight)
            self.put(side, ROWS, rows)
            self.put(side, WEIGHT, weights)
            self.put(side, SUM, sums)
            self.put(side, LEAF_LOSS, maximum(squares - sums * sums / maximum(weights, 1.0), 0.0))
        for side in range(2 if targets.n_classes else 0):
            weights, right = self.get(side, WEIGHT), broadcast(0.0)
            if targets.n_classes <= 2:
                store(self.totals, side * LANES, (weights - self.get(side, SUM)) * 0.5)
                store(self.totals, (2 + side) * LANES, (weights + self.get(side, SUM)) * 0.5)
            for answer in range(targets.n_classes):
                right = maximum(load(self.totals, (2 * answer + side) * LANES), right)
            self.put(side, LEAF_LOSS, weights - right)

    @inline
    def keep(self, side: int, gain: Lanes, n_below: Lanes, at: int, least_rows: float) -> None:
        """Record a cut where it is allowed and gains more."""
        fits = (n_below >= least_rows) & (n_below <= self.get(side, ROWS) - least_rows)
        wins = fits & (gain > self.get(side, GAIN))
        self.put(side, GAIN, where(wins, gain, self.get(side, GAIN)))
        self.put(side, PLACE, where(wins, float(at), self.get(side, PLACE)))

    @inline
    def scan_two_classes(self, first: int, stop: int) -> None:
        """A cut gains by how far the running `SUM` strays beyond zero and its total."""
        words, left, whole = self.lists.words, broadcast(0.0), 0.0
        left_high, left_low = broadcast(0.0), broadcast(0.0)
        right_high, right_low = broadcast(0.0), broadcast(0.0)
        for at in range(first, stop):
            row = int(words[at] & ROW_MASK)
            left, whole = left + self.on_left(row, self.amounts[row]), whole + self.amounts[row]
            if (words[at] ^ words[at + 1]) >> ROW_BITS:
                right = whole - left
                left_high, left_low = maximum(left, left_high), maximum(0.0 - left, left_low)
                right_high, right_low = maximum(right, right_high), maximum(left - whole, right_low)
        self.keep_extremes(0, left_high, left_low)
        self.keep_extremes(1, right_high, right_low)

    @inline
    def keep_extremes(self, side: int, high: Lanes, low: Lanes) -> None:
        total = self.get(side, SUM)
        gain = maximum(high - maximum(total, 0.0), low - maximum(0.0 - total, 0.0))
        self.put(side, GAIN, maximum(gain, self.get(side, GAIN)))

    @inline
    def judge_classes(self, side: int, n_below: Lanes, at: int, least_rows: float) -> Lanes:
        """Returns the weight that must pass the cut before it can gain more than the best."""
        before, after, leaf_loss = broadcast(0.0), broadcast(0.0), self.get(side, LEAF_LOSS)
        for answer in range(self.targets.n_classes):
            below = load(self.below, (2 * answer + side) * LANES)
            before = maximum(below, before)
            after = maximum(load(self.totals, (2 * answer + side) * LANES) - below, after)
        gain = before + after - (self.get(side, WEIGHT) - leaf_loss)
        self.keep(side, gain, n_below, at, least_rows)
        return where(self.get(side, GAIN) < leaf_loss, self.get(side, GAIN) - gain, inf)

    @inline
    def scan_classes(self, first: int, stop: int, least_rows: float) -> None:
        words, weights = self.lists.words, self.targets.weights
        for at in range(len(self.below)):
            self.below[at] = 0.0
        n_left, left_due, right_due = broadcast(0.0), broadcast(0.0), broadcast(0.0)
        for at in range(first, stop):
            row = int(words[at] & ROW_MASK)
            left = self.on_left(row, weights[row])
            right = weights[row] - left
            self.add_class(self.below, row, left, right)
            n_left = n_left + self.on_left(row, 1.0)
            left_due, right_due = left_due - left, right_due - right
            is_cut = (words[at] ^ words[at + 1]) >> ROW_BITS
            if is_cut and lane_bits((left_due < 0.0) | (right_due < 0.0)):
                left_due = self.judge_classes(0, n_left, at, least_rows)
                right_due = self.judge_classes(1, float(at + 1 - first) - n_left, at, least_rows)

    @inline
    def scan_numbers(self, first: int, stop: int, least_rows: float) -> None:
        """A cut gains `excess² / spread` times the child's weight. Few cuts need the division."""
        words, weights, amounts = self.lists.words, self.targets.weights, self.amounts
        left_weight, right_weight = self.get(0, WEIGHT), self.get(1, WEIGHT)
        left_mean = self.get(0, SUM) / maximum(left_weight, 1.0)
        right_mean = self.get(1, SUM) / maximum(right_weight, 1.0)
        left_best = self.get(0, GAIN) / maximum(left_weight, 1.0)
        right_best = self.get(1, GAIN) / maximum(right_weight, 1.0)
        n_left = broadcast(0.0)
        left = broadcast(0.0)
        left_sum = broadcast(0.0)
        whole = 0.0
        whole_sum = 0.0
        for at in range(first, stop):
            row = int(words[at] & ROW_MASK)
            n_left, left = n_left + self.on_left(row, 1.0), left + self.on_left(row, weights[row])
            left_sum = left_sum + self.on_left(row, amounts[row])
            whole, whole_sum = whole + weights[row], whole_sum + amounts[row]
            right = whole - left
            left_excess = left_sum - left_mean * left
            right_excess = whole_sum - left_sum - right_mean * right
            left_square = left_excess * left_excess
            right_square = right_excess * right_excess
            left_spread, right_spread = left * (left_weight - left), right * (right_weight - right)
            lead = maximum(
                left_square - left_best * left_spread, right_square - right_best * right_spread
            )
            if lane_bits(lead > _ROUNDING) and (words[at] ^ words[at + 1]) >> ROW_BITS:
                n_right = float(at + 1 - first) - n_left
                self.keep(0, left_square / left_spread * left_weight, n_left, at, least_rows)
                self.keep(1, right_square / right_spread * right_weight, n_right, at, least_rows)
                left_best = self.get(0, GAIN) / maximum(left_weight, 1.0)
                right_best = self.get(1, GAIN) / maximum(right_weight, 1.0)

    @kernel
    def scan(self, least_rows: int, wants_places: bool) -> None:
        """Fill each child's `GAIN`. A `PLACE` is that of the last word before the cut."""
        lists, n_classes = self.lists, self.targets.n_classes
        for side in range(2):
            self.put(side, GAIN, broadcast(0.0))
            self.put(side, PLACE, broadcast(-1.0))
        for chain in range(lists.n_chains):
            # No cut comes after the rows of the last code have begun.
            first, last_code = chain * lists.n_rows, lists.code(chain, lists.n_rows - 1)
            stop = first + lists.count_below(chain, last_code, 0, lists.n_rows)
            if not n_classes:
                self.scan_numbers(first, stop, float(least_rows))
            elif n_classes > 2 or least_rows > 1 or wants_places:
                self.scan_classes(first, stop, float(least_rows))
            else:
                self.scan_two_classes(first, stop)

    @inline
    def send_all_left(self) -> None:
        for place in range(self.lists.n_rows):
            self.sides[self.lists.row(0, place)] = 255

    @inline
    def write_losses(self, pairs: Float64s, n_probes: int) -> None:
        for side in range(2):
            for probe in range(n_probes):
                at, leaf_loss = (2 * probe + side) * 3, self.get(side, LEAF_LOSS)[probe]
                pairs[at + 1], pairs[at + 2] = leaf_loss, leaf_loss - self.get(side, GAIN)[probe]

    def best_stump(self, lists: SortedLists, least_rows: int) -> tuple[float, float, int, int]:
        """The loss of a leaf and of the best stump, its chain or -1, and its rows on the left."""
        self.lists = lists
        _scan_undivided(self, least_rows)
        leaf_loss, gain, place = self.figures[LEAF_LOSS * LANES : _FIGURES * LANES : LANES].tolist()
        chain, last = divmod(int(place), lists.n_rows)
        return leaf_loss, leaf_loss - gain, chain, last + 1


def new_stumps(targets: Targets, lists: SortedLists) -> Stumps:
    signs = 2 * (targets.labels == 1) - 1 if targets.n_classes else targets.numbers
    totals, below = np.empty((2, 2 * max(targets.n_classes, 2) * LANES))
    return Stumps(
        targets=targets,
        lists=lists,
        amounts=targets.weights * signs,
        sides=np.empty(len(targets.weights), np.uint8),
        figures=np.empty(2 * _FIGURES * LANES),
        totals=totals,
        below=below,
    )


@entry
def _scan_undivided(stumps: Stumps, least_rows: int) -> None:
    stumps.send_all_left()
    stumps.total_up()
    stumps.scan(least_rows, True)


@entry
def search_two_levels(
    stumps: Stumps, intervals: Intervals, least_rows: int, n_batches: int, is_new: bool
) -> int:
    """Probe cuts whose children are stumps. Returns how many intervals are still open.

    Both records must have the same lists. It stops early when the intervals need more room.
    """
    lists, sides = stumps.lists, stumps.sides
    if is_new:
        stumps.send_all_left()
        stumps.total_up()
        intervals.open(stumps.get(0, LEAF_LOSS)[0], least_rows)
    for _ in range(n_batches):
        if not (intervals.has_room() and intervals.take()):
            break
        for place in range(lists.n_rows):
            sides[lists.row(0, place)] = 0
        for probe in range(intervals.n_probes):
            slot = int(intervals.probes[probe])
            chain = intervals.span(slot, CHAIN)
            for place in range(intervals.span(slot, MIDDLE)):
                sides[lists.row(chain, place)] |= 1 << probe
        stumps.total_up()
        stumps.scan(1, False)
        stumps.write_losses(intervals.lower, intervals.n_probes)
        could_win = False
        for probe in range(intervals.n_probes if least_rows > 1 else 0):
            could_win |= intervals.could_win(intervals.lower, probe)
        if could_win:
            stumps.scan(least_rows, False)
        stumps.write_losses(intervals.reached, intervals.n_probes)
        intervals.give()
    return intervals.tail - intervals.head
