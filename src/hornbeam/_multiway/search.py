"""Brings the rows at a node into entries in order of code, column by column, and scores them."""

from typing import Any

import numpy as np

from hornbeam._jit import (
    Array,
    Float64s,
    Int64s,
    Record,
    Records,
    entry_for,
    inline,
    kernel,
    record,
)
from hornbeam._jit.simd import log, minimum, prefetch
from hornbeam._multiway.cells import TRAINING, DenseCells, SparseCells
from hornbeam._multiway.sample import BLANK, SLACK, Tally, TrainingSample, new_tally
from hornbeam._multiway.scores import (
    BIT,
    CODE_SHIFT,
    LARGEST_LEAST_SIDE,
    PLACE,
    Candidate,
    ColumnScorer,
    SortedEntries,
    new_scorer,
)
from hornbeam._numerics.sorting import DIGIT_COUNTS, sort_words
from hornbeam._numerics.tolerance import reaches

_HISTOGRAM_CELLS = 1 << 17
# Reading a histogram's cell takes about a tenth as long as sorting and scoring a row.
_CELLS_PER_ROW = 10
_BIN_BITS, _FEWEST_TO_BIN = 10, 256
_ROWS_AHEAD = 8
_NOT_CONSTANT = 2**62


@record
class ColumnSearch(Record):
    """Per-thread buffers for finding the candidates of the node that has just been tallied."""

    sample: TrainingSample
    tally: Tally
    candidates: Records[Candidate]
    scorer: ColumnScorer
    row_entries: SortedEntries
    spare_words: Int64s
    digit_counts: Int64s
    lists_all: bool
    """Whether a candidate that is not valid needs its figures too."""

    def score_columns(self, first: int, stop: int, depth: int) -> None:
        raise NotImplementedError

    def work(self) -> int:
        """How many cells a search of all columns reads."""
        raise NotImplementedError

    @kernel
    def score(self, entries: SortedEntries, column: int, depth: int) -> None:
        candidate = self.candidates[column]
        varies = self.scorer.score(entries, self.sample.is_nominal[column], candidate)
        candidate.constant_from = _NOT_CONSTANT if varies else depth

    @kernel
    def sort_and_score(self, n_entries: int, column: int, depth: int) -> None:
        entries = self.row_entries
        sort_words(entries.words, 0, n_entries, CODE_SHIFT, self.spare_words, self.digit_counts)
        entries.stop = n_entries
        self.score(entries, column, depth)


@record
class DenseSearch(ColumnSearch):
    """A column with few codes for the node's size is counted; any other is sorted."""

    histogram: Float64s
    """Weights by column, code and slot. All zero between searches."""
    batch_columns: Int64s
    batch_starts: Int64s
    cell_entries: SortedEntries
    bins: Float64s
    """The weight in equal ranges of codes. All zero between searches."""

    @inline
    def work(self) -> int:
        return self.tally.n_rows * len(self.candidates)

    @kernel
    def score_columns(self, first: int, stop: int, depth: int) -> None:
        n_batched, used = 0, 0
        for column in range(first, stop):
            if self.candidates[column].constant_from < depth:
                continue
            size = self.sample.n_codes[column] * self.tally.n_slots
            if size > _CELLS_PER_ROW * self.tally.n_rows or size > len(self.histogram):
                self._score_by_sorting(column, depth)
                continue
            if used + size > len(self.histogram):
                self._score_by_counting(n_batched, depth)
                n_batched, used = 0, 0
            self.batch_columns[n_batched], self.batch_starts[n_batched] = column, used
            n_batched += 1
            used += size
        if n_batched:
            self._score_by_counting(n_batched, depth)

    @inline
    def _score_by_sorting(self, column: int, depth: int) -> None:
        sample, tally, words, n_entries = self.sample, self.tally, self.row_entries.words, 0
        rows, codes, n_columns = sample.rows, sample.codes.items, sample.codes.n_columns
        start = tally.start
        # Blanks go down every branch, so deep in a tree they are most of the rows.
        for i in range(tally.n_rows):
            code = int(codes[int(rows[start + i]) * n_columns + column])
            words[n_entries] = code << CODE_SHIFT | i
            n_entries += int(code != BLANK)
        self.row_entries.omits_blanks = n_entries < tally.n_rows
        if self._cannot_be_valid(n_entries, column):
            self.candidates[column].clear()
            self.candidates[column].constant_from = _NOT_CONSTANT
        else:
            self.sort_and_score(n_entries, column, depth)

    @inline
    def _cannot_be_valid(self, n_entries: int, column: int) -> bool:
        """A cut gains at most a bit for each unit of weight, and pays log2 of the number of cuts.

        So many light entries need no sorting, if enough cuts lie between the bins that they fill.
        """
        tally, words, bins = self.tally, self.row_entries.words, self.bins
        if self.lists_all or self.sample.is_nominal[column] or n_entries < _FEWEST_TO_BIN:
            return False
        if tally.weight() * n_entries > _BIN_BITS * tally.n_rows:
            return False
        weights, scale = tally.row_weights, (len(bins) << 32) // self.sample.n_codes[column]
        known, left, n_cuts = 0.0, 0.0, 0
        for i in range(n_entries):
            bins[(words[i] >> CODE_SHIFT) * scale >> 32] += weights[words[i] & PLACE]
            known += weights[words[i] & PLACE]
        least = self.scorer.least_side(known)
        for i in range(len(bins)):
            left += bins[i]
            n_cuts += int((bins[i] > 0) & (minimum(left, known - left) >= least + SLACK))
            bins[i] = 0.0
        return known < 2 * least - SLACK or (n_cuts > 0 and known * BIT <= log(float(n_cuts)))

    @kernel
    def _score_by_counting(self, n_batched: int, depth: int) -> None:
        tally, histogram, n_slots = self.tally, self.histogram, self.tally.n_slots
        columns, starts, rows = self.batch_columns, self.batch_starts, self.sample.rows
        codes, n_columns = self.sample.codes.items, self.sample.codes.n_columns
        start, n_rows = tally.start, tally.n_rows
        slots, weights = tally.row_slots, tally.row_weights
        for i in range(n_rows):
            ahead = int(rows[start + minimum(i + _ROWS_AHEAD, n_rows - 1)]) * n_columns
            prefetch(codes, ahead + columns[0])
            prefetch(codes, ahead + columns[n_batched - 1])
            row_start, slot, weight = int(rows[start + i]) * n_columns, int(slots[i]), weights[i]
            for j in range(n_batched):
                histogram[starts[j] + int(codes[row_start + columns[j]]) * n_slots + slot] += weight
        for j in range(n_batched):
            self._empty_histogram(starts[j], self.sample.n_codes[columns[j]])
            self.score(self.cell_entries, columns[j], depth)

    @inline
    def _empty_histogram(self, cell: int, n_codes: int) -> None:
        entries, histogram, n_slots = self.cell_entries, self.histogram, self.tally.n_slots
        words, slots, weights, n_entries = entries.words, entries.slots, entries.weights, 0
        for code in range(n_codes):
            for slot in range(n_slots):
                weight = histogram[cell]
                words[n_entries] = code << CODE_SHIFT | n_entries
                slots[n_entries], weights[n_entries], histogram[cell] = slot, weight, 0.0
                n_entries += int(weight > 0)
                cell += 1
        entries.stop = n_entries


@record
class SparseSearch(ColumnSearch):
    """Reads only the stored cells. What they leave of each class is one entry at zero's code."""

    column_ends: Int64s
    stored_words: Int64s
    """Grouped by column."""
    stored_weights: Float64s
    """By slot."""

    @inline
    def work(self) -> int:
        n_stored = self.tally.n_rows * len(self.stored_words) // len(self.sample.rows)
        return n_stored + len(self.candidates)

    @kernel
    def score_columns(self, first: int, stop: int, depth: int) -> None:
        self._group_by_column()
        start, node_weight = self.column_ends[first - 1] if first else 0, self.tally.weight()
        for column in range(first, stop):
            end = self.column_ends[column]
            if self._may_be_cut(start, end, node_weight):
                self.sort_and_score(self._gather(start, end), column, depth)
            else:
                self.candidates[column].clear()
            start = end

    @inline
    def _may_be_cut(self, start: int, stop: int, node_weight: float) -> bool:
        """One side of any cut has only stored cells, so most rare columns need no sorting."""
        weight = 0.0
        for i in range(start, stop):
            weight += self.tally.row_weights[self.stored_words[i] & PLACE]
        # The limit rises with the known weight, but falls to the cap from a greater minimum.
        least = self.scorer.least_side(node_weight - weight)
        return start < stop and weight >= minimum(least, LARGEST_LEAST_SIDE - SLACK)

    @inline
    def _group_by_column(self) -> None:
        codes, tally, ends = self.sample.codes, self.tally, self.column_ends
        for column in range(len(ends)):
            ends[column] = 0
        for i in range(tally.n_rows):
            row = self.sample.rows[tally.start + i]
            for cell in range(codes.row_starts[row], codes.row_starts[row + 1]):
                ends[codes.columns[cell]] += 1
        start = 0
        for column in range(len(ends)):
            ends[column], start = start, start + ends[column]
        for i in range(tally.n_rows):
            row = self.sample.rows[tally.start + i]
            for cell in range(codes.row_starts[row], codes.row_starts[row + 1]):
                column = codes.columns[cell]
                self.stored_words[ends[column]] = int(codes.items[cell]) << CODE_SHIFT | i
                ends[column] += 1

    @inline
    def _gather(self, start: int, stop: int) -> int:
        entries, tally, stored = self.row_entries, self.tally, self.stored_weights
        for slot in range(tally.n_slots):
            stored[slot] = 0.0
        n_entries = stop - start
        for i in range(n_entries):
            entries.words[i] = self.stored_words[start + i]
            stored[entries.slot(i)] += entries.weight(i)
        zero = int(self.sample.codes.items[len(self.sample.codes.items) - 1])
        for slot in range(tally.n_slots):
            if not reaches(stored[slot], tally.class_weights[slot]):
                place = tally.n_rows + slot
                entries.slots[place] = slot
                entries.weights[place] = tally.class_weights[slot] - stored[slot]
                entries.words[n_entries] = zero << CODE_SHIFT | place
                n_entries += 1
        return n_entries


SEARCHES = [(DenseSearch, DenseCells, np.uint32), (SparseSearch, SparseCells, np.uint32)]


@entry_for(SEARCHES)
def score_columns(search: ColumnSearch, first: int, stop: int, depth: int) -> None:
    search.score_columns(first, stop, depth)


def new_candidates(n_columns: int) -> Records[Candidate]:
    candidates = Records(Candidate, n_columns)
    candidates.table["constant_from"] = _NOT_CONSTANT
    return candidates


def new_search(
    sample: TrainingSample, tally: Tally, candidates: Records[Candidate], min_leaf_weight: float
) -> ColumnSearch:
    words, spare_words = np.empty((2, len(tally.row_slots)), np.int64)
    common: dict[str, Any] = {
        "sample": sample,
        "tally": tally,
        "candidates": candidates,
        "scorer": new_scorer(tally, min_leaf_weight, sample.n_classes),
        "row_entries": SortedEntries(words=words, slots=tally.row_slots, weights=tally.row_weights),
        "spare_words": spare_words,
        "lists_all": False,
        "digit_counts": np.empty(DIGIT_COUNTS, np.int64),
    }
    if isinstance(sample.codes, SparseCells):
        return SparseSearch(
            column_ends=np.empty(len(candidates), np.int64),
            stored_words=np.empty(len(sample.codes.columns), np.int64),
            stored_weights=np.empty(len(tally.label_in)),
            **common,
        )
    size = min(int(sample.n_codes.sum()) * len(tally.label_in), _HISTOGRAM_CELLS)
    return DenseSearch(
        histogram=np.zeros(size),
        bins=np.zeros(1 << _BIN_BITS),
        batch_columns=np.empty(len(candidates), np.int64),
        batch_starts=np.empty(len(candidates), np.int64),
        cell_entries=SortedEntries(
            words=np.empty(size, np.int64), slots=np.empty(size, np.int32), weights=np.empty(size)
        ),
        **common,
    )


@entry_for(TRAINING)
def _count(tally: Tally, sample: TrainingSample, n_rows: int) -> None:
    tally.count(sample, 0, n_rows)


def search_rows(
    sample: TrainingSample, rows: Array, shares: Array, min_leaf_weight: float
) -> ColumnSearch:
    """A finished search of one node, which has these shares of these rows."""
    sample.rows[: len(rows)] = rows
    sample.weights[rows] *= shares
    candidates = new_candidates(len(sample.n_codes))
    search = new_search(sample, new_tally(sample), candidates, min_leaf_weight)
    search.lists_all = True
    _count(search.tally, sample, len(rows))
    score_columns(search, 0, len(candidates), 0)
    return search
