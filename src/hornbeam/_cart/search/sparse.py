"""The splitter for sparse tables. Its work follows the cells that are stored at the node.

Entries are the stored cells in order of column, then value, with blanks last. A node gathers its
entries as words that sort the same way. A column's zeros are never touched: cuts below them move
rows from the low end, and cuts above them move rows from the high end.
"""

from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np

from hornbeam._cart.criteria.base import NUMBER_BITS, NUMBER_MASK
from hornbeam._cart.search.dense import random_cut
from hornbeam._cart.search.splitter import Splitter
from hornbeam._jit import Array, Float64s, Int32s, Int64s, Record, inline, kernel, record
from hornbeam._jit.simd import LANES, maximum, minimum
from hornbeam._numerics.sorting import sort_words


@record
class SparseEntries(Record):
    """The cells of a sparse table that are not zero."""

    value: Float64s
    row: Int32s
    column: Int32s
    column_start: Int32s
    row_start: Int32s
    by_row: Int32s
    """The entries in order of row."""


def new_entries(sparse: Any, rank: Callable[[Array], Array]) -> SparseEntries:
    """Index a SciPy matrix. `rank` gives codes in the order of some values, and 0 for a blank."""
    by_column = sparse.tocsc(copy=True)
    by_column.eliminate_zeros()
    n_columns = by_column.shape[1]
    column = np.repeat(np.arange(n_columns, dtype=np.int32), np.diff(by_column.indptr))
    values = by_column.data.astype(np.float64)
    if len(values) and values.min() != values.max():
        blanks_last = (rank(values).astype(np.int64) - 1) & 0xFFFFFFFF
        order = np.argsort(column.astype(np.int64) << 32 | blanks_last)
        values, by_column.indices = values[order], by_column.indices[order]
    by_column.data = np.arange(len(values), dtype=np.int32)
    by_row = by_column.tocsr()
    return SparseEntries(
        value=values,
        row=by_column.indices.astype(np.int32, copy=False),
        column=column,
        column_start=by_column.indptr.astype(np.int32, copy=False),
        row_start=by_row.indptr.astype(np.int32, copy=False),
        by_row=by_row.data,
    )


@record
class SparseSplitter(Splitter):
    """Scores every cut, or draws one. The scanner's words have room for every entry."""

    entries: SparseEntries
    number_of: Int64s
    """Each row's number in the node where it was last seen, under that search's `n_searches`."""
    columns: Int64s
    numbered_at: int = 0
    """The value of `n_searches` when `number_of` was last brought up to date."""

    @kernel
    def gather_column(self, column: int, stop: int) -> int:
        """Append a column's entries at this node to the words, and return where they end."""
        criterion, number_of, words = self.best_split.criterion, self.number_of, self.scanner.words
        stamp = self.n_searches << NUMBER_BITS
        row_of, column_start = self.entries.row, self.entries.column_start
        if self.numbered_at != self.n_searches:
            self.numbered_at = self.n_searches
            for number in range(criterion.size):
                number_of[criterion.row(number)] = stamp + number
        for entry in range(column_start[column], column_start[column + 1]):
            number = number_of[row_of[entry]] - stamp
            words[stop] = entry << NUMBER_BITS | number
            stop += number >= 0
        return stop

    @kernel
    def gather_rows(self, column: int) -> int:
        """Gather, through the node's rows, one column's entries or (for -1) all that are drawn."""
        criterion, entries, words = self.best_split.criterion, self.entries, self.scanner.words
        takes_all, stop = column < 0 and len(self.drawn) == len(self.every_column), 0
        for number in range(criterion.size):
            row = criterion.row(number)
            for at in range(entries.row_start[row], entries.row_start[row + 1]):
                entry = int(entries.by_row[at])
                words[stop] = entry << NUMBER_BITS | number
                if takes_all:
                    stop += 1
                elif column < 0:
                    stop += self.drawn_at[entries.column[entry]] == self.n_searches
                else:
                    stop += entries.column[entry] == column
        sort_words(words, 0, stop, NUMBER_BITS, self.scanner.spare, self.scanner.counts)
        return stop

    @inline
    def entries_at_node(self) -> float:
        """An estimate, to choose the cheaper way to gather."""
        return self.best_split.criterion.size * (len(self.entries.row) / len(self.number_of) + 1)

    @inline
    def gather_one(self, column: int) -> int:
        length = self.entries.column_start[column + 1] - self.entries.column_start[column]
        if length > self.entries_at_node():
            return self.gather_rows(column)
        return self.gather_column(column, 0)

    @kernel
    def load_cells(self, column: int) -> None:
        cells, words, size = self.cells, self.scanner.words, self.best_split.criterion.size
        for number in range(size):
            cells[number] = 0.0
        for at in range(self.gather_one(column)):
            cells[words[at] & NUMBER_MASK] = self.value_at(at)
        for number in range(size, size + LANES - 1):
            cells[number] = cells[0]

    @inline
    def divide_cells(self) -> float:
        self.load_cells(self.best_split.column)
        return self.best_split.cut

    @kernel
    def first_varying(self, columns: Array) -> int:
        """Only a column with an entry at the node can vary."""
        criterion, entries, count = self.best_split.criterion, self.entries, 0
        takes_all = len(columns) == len(self.every_column)
        for number in range(criterion.size):
            row = criterion.row(number)
            for index in range(entries.row_start[row], entries.row_start[row + 1]):
                self.columns[count] = column = entries.column[entries.by_row[index]]
                count += takes_all or self.drawn_at[column] == self.n_searches
        sort_words(self.columns, 0, count, 0, self.scanner.spare, self.scanner.counts)
        n_distinct = 0
        for index in range(count):
            if n_distinct == 0 or self.columns[index] != self.columns[n_distinct - 1]:
                self.columns[n_distinct] = self.columns[index]
                n_distinct += 1
        return self.first_varying_of(self.columns, n_distinct)

    @kernel
    def search_column(self, column: int) -> None:
        self.search_entries(column, 0, self.gather_one(column))

    @kernel
    def search_drawn(self) -> None:
        drawn, entries, words = self.drawn, self.entries, self.scanner.words
        share_drawn = len(drawn) / len(self.every_column)
        by_columns = len(drawn) * 4 + share_drawn * len(entries.row)
        if by_columns < self.entries_at_node() * (1 + 4 * share_drawn):
            for index in range(len(drawn)):
                column = int(drawn[index])
                self.search_entries(column, 0, self.gather_column(column, 0))
            return
        first, end = 0, self.gather_rows(-1)
        while first < end:
            column = int(entries.column[words[first] >> NUMBER_BITS])
            stop, next_column = first + 1, int(entries.column_start[column + 1]) << NUMBER_BITS
            while stop < end and words[stop] < next_column:
                stop += 1
            self.search_entries(column, first, stop)
            first = stop

    @inline
    def value_at(self, at: int) -> float:
        return float(self.entries.value[self.scanner.words[at] >> NUMBER_BITS])

    @kernel
    def search_entries(self, column: int, first: int, stop: int) -> None:
        # Whatever the cut, one side holds only stored cells, which may be too few to matter.
        best_split = self.best_split
        bound = best_split.criterion.bound_on_side(self.scanner.words, first, stop)
        if first == stop or (bound < best_split.tie_threshold and not best_split.breaks_tie):
            return
        blanks, positives = stop, first
        while blanks > first and self.value_at(blanks - 1) != self.value_at(blanks - 1):
            blanks -= 1
        while positives < blanks and self.value_at(positives) < 0:
            positives += 1
        if self.draws_cuts:
            self.draw_cut(column, first, blanks, stop)
        else:
            self.search_runs(column, first, positives, blanks, stop)

    @inline
    def move_run(self, first: int, stop: int) -> None:
        for at in range(first, stop):
            self.scanner.move(self.scanner.words[at] & NUMBER_MASK)

    @inline
    def search_runs(self, column: int, first: int, positives: int, blanks: int, stop: int) -> None:
        scanner = self.scanner
        has_zeros = stop - first < self.best_split.criterion.size
        for blanks_left in range(1 + (blanks < stop)):
            if first < positives:
                scanner.begin(column, blanks_left == 1)
                self.move_run(blanks, stop if blanks_left else blanks)
                for at in range(first, positives):
                    self.move_run(at, at + 1)
                    if at + 1 == positives or self.value_at(at) != self.value_at(at + 1):
                        scanner.try_cut(self.value_at(at), 1)
            scanner.begin(column, blanks_left == 1)
            if blanks < stop and not blanks_left:
                self.move_run(blanks, stop)
                scanner.try_cut(inf, -1)
            for at in range(blanks - 1, positives - 1, -1):
                self.move_run(at, at + 1)
                below = self.value_at(at - 1) if at > positives else 0.0
                if below != self.value_at(at) and (at > positives or has_zeros):
                    scanner.try_cut(below, -1)

    @inline
    def draw_cut(self, column: int, first: int, blanks: int, stop: int) -> None:
        lowest, highest = inf, -inf
        if first < blanks:
            lowest, highest = self.value_at(first), self.value_at(blanks - 1)
        if stop - first < self.best_split.criterion.size:
            lowest, highest = minimum(lowest, 0.0), maximum(highest, 0.0)
        cut, above = random_cut(self.best_split.key, column, lowest, highest), first
        while above < blanks and self.value_at(above) <= cut:
            above += 1
        zeros_go_left = cut >= 0
        for blanks_left in range(1 + (blanks < stop)):
            self.scanner.begin(column, blanks_left == 1)
            self.move_run(above if zeros_go_left else first, blanks if zeros_go_left else above)
            if zeros_go_left != (blanks_left == 1):
                self.move_run(blanks, stop)
            self.scanner.try_cut(cut, -1 if zeros_go_left else 1)


def new_sparse_splitter(entries: SparseEntries, fields: dict[str, Any]) -> SparseSplitter:
    number_of = np.zeros(len(entries.row_start) - 1, np.int64)
    columns = np.empty(len(entries.row) + 1, np.int64)
    return SparseSplitter(**fields, entries=entries, number_of=number_of, columns=columns)
