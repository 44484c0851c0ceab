"""Splitters for dense tables that take one column at a time. They serve any criterion."""

from math import inf, nan
from typing import ClassVar

from hornbeam._engine.hashing import THRESHOLD, uniform
from hornbeam._engine.jit import Array, Record, inline, kernel, record
from hornbeam._engine.jit.lanes import maximum, minimum, prefetch, where
from hornbeam._engine.search.scanner import NUMBER_BITS, NUMBER_MASK
from hornbeam._engine.search.splitter import Splitter
from hornbeam._engine.sorting import sort_words

LOOKAHEAD = 24
"""How many rows ahead to prefetch. `rows` has that many spare items at its end."""


@record
class Codes(Record):
    """A row-major table of codes, seen through the array whose items are `width` bytes wide."""

    bytes: Array
    shorts: Array
    longs: Array
    top: Array
    width: int


@record
class DenseSplitter(Splitter):
    has_blanks: Array

    def search_ordered(self, column: int) -> None:
        """Search the column that is in `cells`."""
        raise NotImplementedError

    @kernel
    def search_column(self, column: int) -> None:
        self.load_cells(column)
        if self.categories.has(column):
            self.categories.search(column, self.cells)
        else:
            self.search_ordered(column)

    @kernel
    def search_drawn(self) -> None:
        for index in range(len(self.drawn)):
            self.search_column(int(self.drawn[index]))

    @inline
    def divide_cells(self) -> float:
        self.load_cells(self.contest.column)
        if self.categories.has(self.contest.column):
            self.categories.divide(self.cells)
            return 0.0
        return self.contest.cut


@record
class SortingSplitter(DenseSplitter):
    """Sorts the node's rows by each column and scores every cut."""

    codes: Codes

    @kernel
    def load_cells(self, column: int) -> None:
        codes = self.codes
        if codes.width == 1:
            self.load_cells_from(codes.bytes, column)
        elif codes.width == 2:
            self.load_cells_from(codes.shorts, column)
        else:
            self.load_cells_from(codes.longs, column)

    @inline
    def load_cells_from(self, table: Array, column: int) -> None:
        rows, cells, n_columns = self.rows, self.cells, len(self.drawn_at)
        start, is_category = self.contest.criterion.start, int(self.categories.has(column))
        stop = start + self.contest.criterion.size
        for at in range(start, stop):
            prefetch(table, int(rows[at + LOOKAHEAD]) * n_columns + column)
            cells[at] = int(table[int(rows[at]) * n_columns + column]) - is_category
        if self.has_blanks[column]:
            for at in range(start, stop):
                cells[at] = where(cells[at] == -is_category, nan, cells[at])

    @kernel
    def search_ordered(self, column: int) -> None:
        scanner, cells, words = self.scanner, self.cells, self.scanner.words
        start, size = self.contest.criterion.start, self.contest.criterion.size
        last, known = int(self.codes.top[column]) + 1, start
        for number in range(size):
            cell = cells[start + number]
            words[start + number] = int(minimum(cell, float(last))) << NUMBER_BITS | number
            known += cell == cell
        sort_words(words, start, start + size, NUMBER_BITS, scanner.spare, scanner.counts)
        scanner.begin(column, False)
        scanner.scan(start, start + size)
        if known < start + size:
            scanner.begin(column, True)
            for at in range(known, start + size):
                scanner.move(words[at] & NUMBER_MASK)
            scanner.scan(start, known)


@inline
def random_cut(key: int, column: int, lowest: float, highest: float) -> float:
    """A cut drawn evenly from the range of a column's known cells; inf if they are all equal."""
    if not lowest < highest:
        return inf
    share = uniform(key, THRESHOLD, column)
    cut = maximum(lowest, -1e308) * (1 - share) + minimum(highest, 1e308) * share
    return cut if lowest <= cut < highest else lowest


@record
class DrawingSplitter(DenseSplitter):
    """Draws one cut in each column, as extra trees do. It reads the values, not their codes."""

    places_thresholds: ClassVar[bool] = False

    table: Array

    @kernel
    def load_cells(self, column: int) -> None:
        rows, cells, table, n_columns = self.rows, self.cells, self.table, len(self.drawn_at)
        start = self.contest.criterion.start
        for at in range(start, start + self.contest.criterion.size):
            prefetch(table, int(rows[at + LOOKAHEAD]) * n_columns + column)
            cells[at] = table[int(rows[at]) * n_columns + column]

    @kernel
    def search_ordered(self, column: int) -> None:
        scanner, cells, words = self.scanner, self.cells, self.scanner.words
        start, size = self.contest.criterion.start, self.contest.criterion.size
        lowest, highest = inf, -inf
        for at in range(start, start + size):
            lowest, highest = minimum(cells[at], lowest), maximum(cells[at], highest)
        cut = random_cut(self.contest.key, column, lowest, highest)
        for blanks_left in range(1 + self.has_blanks[column]):
            stop = start
            for number in range(size):
                words[stop] = number
                cell = cells[start + number]
                stop += (cell <= cut) | ((cell != cell) & (blanks_left == 1))
            scanner.begin(column, blanks_left == 1)
            for at in range(start, stop):
                scanner.move(words[at])
            scanner.try_cut(cut, 1)
