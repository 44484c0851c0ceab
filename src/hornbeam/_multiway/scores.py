"""The best split of one column, from its entries in order of code.

A split's gain is the mutual information of branch and class. Sums here are in nats times weight;
a candidate's figures are in bits.
"""

import math

import numpy as np

from hornbeam._jit import Float64s, Int32s, Int64s, Record, inline, kernel, record, simd
from hornbeam._multiway.sample import BLANK, SLACK, Tally
from hornbeam._numerics.entropy import x_log_ratio

CODE_SHIFT = 32
"""A word is an entry's code above this bit, and below it the place of its slot and its weight."""
PLACE = (1 << CODE_SHIFT) - 1

BIT = math.log(2)
_CHUNK = 256
LARGEST_LEAST_SIDE = 25.0


@record
class Candidate(Record):
    """The best split that one column offers at a node."""

    is_valid: bool = False
    gain: float = 0.0
    """After the penalty."""
    penalty: float = 0.0
    split_info: float = 0.0
    """Zero if the column offers no split."""
    cut: int = 0
    above_cut: int = 0
    constant_from: int = 0
    """The depth, on the path to this node, at which the column was found to have one value."""

    @inline
    def clear(self) -> None:
        self.is_valid, self.gain, self.penalty, self.split_info = False, 0.0, 0.0, 0.0


@record
class SortedEntries(Record):
    """The entries of one column: `words[first:stop]`, in rising order of code."""

    words: Int64s
    slots: Int32s
    weights: Float64s
    first: int = 0
    stop: int = 0
    omits_blanks: bool = False
    """Whether the node has blanks that are not among the entries."""

    @inline
    def code(self, i: int) -> int:
        return int(self.words[i]) >> CODE_SHIFT

    @inline
    def slot(self, i: int) -> int:
        return self.slots[self.words[i] & PLACE]

    @inline
    def weight(self, i: int) -> float:
        return self.weights[self.words[i] & PLACE]


@record
class ColumnScorer(Record):
    """Per-thread buffers for scoring one column's sorted entries."""

    tally: Tally
    min_leaf_weight: float
    n_classes: int
    known: Float64s
    running: Float64s
    terms: Float64s
    """These three are indexed by slot."""
    lefts: Float64s
    wholes: Float64s
    sides: Float64s
    positions: Int64s
    """These four hold one chunk of entries."""
    weight: float = 0.0
    known_weight: float = 0.0
    blank_weight: float = 0.0
    # The state of a search for a cut.
    left_weight: float = 0.0
    class_terms: float = 0.0
    best_gain: float = 0.0
    best_side: float = 0.0
    best_position: int = 0

    @kernel
    def score(self, entries: SortedEntries, is_nominal: bool, candidate: Candidate) -> bool:
        """Fill in the candidate. Returns whether the known entries have more than one code."""
        candidate.clear()
        self._set_blanks_aside(entries)
        first, stop = entries.first, entries.stop
        if first == stop or entries.code(first) == entries.code(stop - 1):
            return False
        if is_nominal:
            self._score_branches(entries, candidate)
        else:
            self._score_cuts(entries, candidate)
        return True

    @inline
    def _set_blanks_aside(self, entries: SortedEntries) -> None:
        known, weight, blank_weight = self.known, 0.0, 0.0
        for slot in range(self.tally.n_slots):
            known[slot] = self.tally.class_weights[slot]
            weight += known[slot]
            self.running[slot] = self.terms[slot] = 0.0
        first = 0
        while first < entries.stop and entries.code(first) == BLANK:
            known[entries.slot(first)] -= entries.weight(first)
            blank_weight += entries.weight(first)
            first += 1
        if entries.omits_blanks:
            blank_weight = weight - self._count_known(entries)
        entries.first = first
        self.weight, self.blank_weight = weight, blank_weight
        self.known_weight = weight - blank_weight

    @inline
    def _count_known(self, entries: SortedEntries) -> float:
        known, known_weight = self.known, 0.0
        for slot in range(self.tally.n_slots):
            known[slot] = 0.0
        for i in range(entries.stop):
            known[entries.slot(i)] += entries.weight(i)
        for slot in range(self.tally.n_slots):
            known_weight += known[slot]
        return known_weight

    @inline
    def _split_info(self, branch_terms: float) -> float:
        """Blanks count as one more branch."""
        if self.blank_weight > 0:
            branch_terms += x_log_ratio(self.blank_weight, self.weight)
        return -branch_terms / (self.weight * BIT)

    @kernel
    def _score_branches(self, entries: SortedEntries, candidate: Candidate) -> None:
        in_branch, class_totals = self.running, self.terms
        gain, branch_terms, known_weight, n_heavy, first = 0.0, 0.0, 0.0, 0, entries.first
        while first < entries.stop:
            code, stop, branch_weight = entries.code(first), first, 0.0
            while stop < entries.stop and entries.code(stop) == code:
                in_branch[entries.slot(stop)] += entries.weight(stop)
                branch_weight += entries.weight(stop)
                stop += 1
            for i in range(first, stop):
                slot = entries.slot(i)
                if 0 < in_branch[slot] < branch_weight:
                    gain += x_log_ratio(in_branch[slot], branch_weight)
                class_totals[slot] += in_branch[slot]
                in_branch[slot] = 0.0
            branch_terms += x_log_ratio(branch_weight, self.weight)
            known_weight += branch_weight
            n_heavy += int(branch_weight >= self.min_leaf_weight - SLACK)
            first = stop
        for slot in range(self.tally.n_slots):
            gain -= x_log_ratio(class_totals[slot], known_weight)
        candidate.gain = simd.maximum(gain, 0.0) / (self.weight * BIT)
        candidate.split_info = self._split_info(branch_terms)
        candidate.is_valid = n_heavy >= 2

    @inline
    def least_side(self, known_weight: float) -> float:
        """The weight that a cut must leave on each side."""
        least = 0.1 * known_weight / self.n_classes
        if least <= self.min_leaf_weight + SLACK:
            return self.min_leaf_weight - SLACK
        return simd.minimum(least, LARGEST_LEAST_SIDE) - SLACK

    @kernel
    def _score_cuts(self, entries: SortedEntries, candidate: Candidate) -> None:
        least_side = self.least_side(self.known_weight)
        self.left_weight, self.class_terms, self.best_gain, n_cuts = 0.0, 0.0, 0.0, 0
        # A cut follows an entry, so the last entry is never moved to the left.
        for first in range(entries.first, entries.stop - 1, _CHUNK):
            n_entries = simd.minimum(_CHUNK, entries.stop - 1 - first)
            self._move_left(entries, first, n_entries)
            n_found = self._list_cuts(entries, first, n_entries, least_side)
            self._keep_best_cut(n_found)
            n_cuts += n_found
        if self.best_gain > 0:
            left, right = self.best_side, self.known_weight - self.best_side
            branch_terms = x_log_ratio(left, self.weight) + x_log_ratio(right, self.weight)
            candidate.split_info = self._split_info(branch_terms)
            candidate.penalty = simd.log(float(n_cuts)) / (self.weight * BIT)
            candidate.gain = self.best_gain / (self.weight * BIT) - candidate.penalty
            candidate.is_valid = candidate.gain > SLACK
            candidate.cut = entries.code(self.best_position)
            candidate.above_cut = entries.code(self.best_position + 1)

    @inline
    def _move_left(self, entries: SortedEntries, first: int, n_entries: int) -> None:
        """Leave in `lefts` what each entry's class adds to the gain once the entry has moved."""
        lefts, wholes, running, known = self.lefts, self.wholes, self.running, self.known
        for i in range(n_entries):
            slot = entries.slot(first + i)
            lefts[i] = running[slot] = running[slot] + entries.weight(first + i)
            wholes[i] = simd.maximum(known[slot], lefts[i])
        for i in range(0, n_entries, simd.LANES):
            simd.store(lefts, i, _two_sides(simd.load(lefts, i), simd.load(wholes, i)))

    @inline
    def _list_cuts(
        self, entries: SortedEntries, first: int, n_entries: int, least_side: float
    ) -> int:
        """List the admissible cuts, with the sum of their classes' terms in `wholes`."""
        lefts, sums, terms = self.lefts, self.wholes, self.terms
        sides, positions = self.sides, self.positions
        class_terms, left_weight, n_found = self.class_terms, self.left_weight, 0
        greatest_side = self.known_weight - least_side
        for i in range(n_entries):
            slot = entries.slot(first + i)
            class_terms += lefts[i] - terms[slot]
            terms[slot] = lefts[i]
            left_weight += entries.weight(first + i)
            sums[n_found], sides[n_found], positions[n_found] = class_terms, left_weight, first + i
            parts_codes = entries.code(first + i) != entries.code(first + i + 1)
            n_found += int(
                parts_codes & (left_weight >= least_side) & (left_weight <= greatest_side)
            )
        self.class_terms, self.left_weight = class_terms, left_weight
        return n_found

    @inline
    def _keep_best_cut(self, n_found: int) -> None:
        """As in Weka, a cut must beat the best one below it by more than the tolerance."""
        margin, whole = SLACK * self.weight * BIT, simd.broadcast(self.known_weight)
        for i in range(0, n_found, simd.LANES):
            gains = simd.load(self.wholes, i) - _two_sides(simd.load(self.sides, i), whole)
            if simd.lane_bits(gains > self.best_gain + margin) == 0:
                continue
            simd.store(self.wholes, i, gains)
            for j in range(i, simd.minimum(i + simd.LANES, n_found)):
                if self.wholes[j] > self.best_gain + margin:
                    self.best_gain, self.best_side = self.wholes[j], self.sides[j]
                    self.best_position = self.positions[j]


@inline
def _two_sides(left: simd.Lanes, whole: simd.Lanes) -> simd.Lanes:
    return x_log_ratio(left, whole) + x_log_ratio(simd.maximum(whole - left, 0.0), whole)


def new_scorer(tally: Tally, min_leaf_weight: float, n_classes: int) -> ColumnScorer:
    known, running, terms = np.empty((3, len(tally.label_in)))
    lefts, wholes, sides = np.ones((3, _CHUNK))
    return ColumnScorer(
        tally=tally,
        min_leaf_weight=min_leaf_weight,
        n_classes=n_classes,
        known=known,
        running=running,
        terms=terms,
        lefts=lefts,
        wholes=wholes,
        sides=sides,
        positions=np.empty(_CHUNK, np.int64),
    )
