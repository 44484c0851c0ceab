"""Splitters for dense tables that take one column at a time. They serve any criterion."""

from math import inf, nan

from hornbeam._cart.criteria.base import NUMBER_BITS, NUMBER_MASK
from hornbeam._cart.search.splitter import Splitter
from hornbeam._cart.search.tables import Codes, Values
from hornbeam._jit import Bools, inline, kernel, record
from hornbeam._jit.simd import (
    LANES,
    Lanes,
    broadcast,
    greatest,
    least,
    load,
    maximum,
    minimum,
    store,
    to_float,
    where,
)
from hornbeam._numerics.hashing import THRESHOLD, uniform
from hornbeam._numerics.sorting import sort_words
from hornbeam._numerics.value_sort import ROW_MASK, sort_values


@record
class DenseSplitter(Splitter):
    """A splitter that loads a column into `cells` to search it."""

    has_blanks: Bools
    table: Values

    @inline
    def load_values(self, column: int) -> None:
        criterion, self.loaded_column = self.best_split.criterion, column
        for first in range(0, criterion.size, LANES):
            store(self.cells, first, self.table.down(criterion.rows_from(first), column))

    @inline
    def range_of_cells(self) -> tuple[float, float]:
        lows, highs = broadcast(inf), broadcast(-inf)
        for first in range(0, self.best_split.criterion.size, LANES):
            here = load(self.cells, first)
            lows, highs = minimum(here, lows), maximum(here, highs)
        return least(lows), greatest(highs)

    def search_ordered(self, column: int) -> None:
        """Search the column that is in `cells`."""
        raise NotImplementedError

    @kernel
    def search_column(self, column: int) -> None:
        if self.categories.skips(column):
            return
        self.load_cells(column)
        if self.categories.has(column):
            self.categories.search(column, self.cells)
            if self.categories.n_present == 1:
                self.constants.add(column)
        else:
            self.search_ordered(column)

    @kernel
    def search_one_by_one(self) -> None:
        for index in range(len(self.drawn)):
            self.search_column(int(self.drawn[index]))

    search_drawn = search_one_by_one

    @inline
    def load_winner(self) -> None:
        self.load_cells(self.best_split.column)

    @inline
    def divide_cells(self) -> float:
        if self.loaded_column != self.best_split.column:
            self.load_winner()
        if self.categories.has(self.best_split.column):
            self.categories.divide(self.cells)
            return 0.0
        return self.best_split.cut


@record
class SortingSplitter(DenseSplitter):
    """Sorts the node's rows by each column and scores every cut.

    It reads `codes`, or `table` where too few cells are read to repay the encoding of all.
    """

    codes: Codes

    @inline
    def is_encoded(self) -> bool:
        return self.codes.n_rows > 0

    @inline
    def first_varying_of_all(self) -> int:
        """No drawn column varies, so most others will not, and all are best compared at once."""
        if not self.is_encoded():
            return self.first_varying(self.every_column)
        count = self.constants.list_varying(self.codes)
        return self.first_varying_of(self.constants.varying, count)

    @kernel
    def load_cells(self, column: int) -> None:
        if not self.is_encoded():
            self.load_values(column)
            return
        criterion, cells, self.loaded_column = self.best_split.criterion, self.cells, column
        is_category = int(self.categories.has(column))
        blank_code = where(self.has_blanks[column], 0, -1)
        for first in range(0, criterion.size, LANES):
            codes = self.codes.down(criterion.rows_from(first), column)
            store(cells, first, where(codes == blank_code, nan, to_float(codes - is_category)))

    @kernel
    def search_ordered(self, column: int) -> None:
        scanner, words, best_split = self.scanner, self.scanner.words, self.best_split
        size = best_split.criterion.size
        known = self.sort_codes(column) if self.is_encoded() else self.sort_by_value()
        scanner.begin(column, False)
        scanner.scan(0, size)
        if known < size:
            scanner.begin(column, True)
            for at in range(known, size):
                scanner.move(words[at] & NUMBER_MASK)
            scanner.scan(0, known)
        if not self.is_encoded() and best_split.column == column:
            best_split.cut = self.cells[words[int(best_split.cut)] & NUMBER_MASK]

    @inline
    def sort_codes(self, column: int) -> int:
        """Fill the scanner's words, with the blanks last, and count the others."""
        scanner, cells, words = self.scanner, self.cells, self.scanner.words
        size = self.best_split.criterion.size
        above_all, known = self.codes.top[column] + 1.0, 0
        for number in range(size):
            words[number] = int(minimum(cells[number], above_all)) << NUMBER_BITS | number
            known += cells[number] == cells[number]
        sort_words(words, 0, size, NUMBER_BITS, scanner.spare, scanner.counts)
        return known

    @kernel
    def sort_by_value(self) -> int:
        """As `sort_codes`. A word's key is the place of the first word of its value."""
        scanner, cells, words = self.scanner, self.cells, self.scanner.words
        size, room = self.best_split.criterion.size, (words, scanner.spare, scanner.counts)
        known, before, place = sort_values(cells, 0, size, self.range_of_cells(), room), -1, 0
        for at in range(known):
            place, before = where(0 <= words[at] ^ before <= ROW_MASK, place, at), words[at]
            words[at] = place << NUMBER_BITS | before & ROW_MASK
        stop = known
        for number in range(size if known < size else 0):
            words[stop] = size << NUMBER_BITS | number
            stop += cells[number] != cells[number]
        return known


@inline
def random_cut(key: int, column: Lanes, lowest: Lanes, highest: Lanes) -> Lanes:
    """A cut drawn evenly from the range of a column's known cells; inf if they are all equal."""
    share = uniform(key, THRESHOLD, column)
    cut = maximum(lowest, -1e308) * (1 - share) + minimum(highest, 1e308) * share
    return where(lowest < highest, where((lowest <= cut) & (cut < highest), cut, lowest), inf)


@record
class RandomSplitter(DenseSplitter):
    """Draws one cut in each column, as extra trees do. It reads the values, not their codes."""

    @kernel
    def load_cells(self, column: int) -> None:
        self.load_values(column)

    @inline
    def first_varying_of_all(self) -> int:
        table, constants, n_columns = self.table, self.constants, len(self.every_column)
        if n_columns < LANES:
            return self.first_varying(self.every_column)
        if len(table.doubles):
            count = constants.list_unequal(table.doubles, n_columns)
        elif len(table.singles):
            count = constants.list_unequal(table.singles, n_columns)
        else:
            count = constants.list_unequal(table.bytes, n_columns)
        return self.first_varying_of(constants.varying, count)

    @kernel
    def search_ordered(self, column: int) -> None:
        scanner, sides = self.scanner, self.scanner.words
        lowest, highest = self.range_of_cells()
        cut = random_cut(self.best_split.key, column, lowest, highest)
        for blanks_left in range(1 + self.has_blanks[column]):
            for first in range(0, self.best_split.criterion.size, LANES):
                cells = load(self.cells, first)
                store(
                    sides, first, where(cells == cells, where(cells > cut, 1, 0), 1 - blanks_left)
                )
            scanner.begin(column, blanks_left == 1)
            scanner.move_side(sides)
            scanner.try_cut(cut, 1)
