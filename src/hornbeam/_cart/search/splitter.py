"""What every way of reading a table shares: drawing the columns to search."""

from typing import Any

import numpy as np

from hornbeam._cart.search.best_split import LAST_IN_ORDER, NO_COLUMN, BestSplit
from hornbeam._cart.search.categories import NoCategories
from hornbeam._cart.search.constants import ConstantColumns, new_constant_columns
from hornbeam._cart.search.scanner import Scanner
from hornbeam._jit import Array, Float64s, Int32s, Int64s, Record, inline, kernel, record
from hornbeam._jit.simd import LANES, bit_length, minimum, where
from hornbeam._numerics.hashing import COLUMN, random_bits

_FEW_COLUMNS, _LIGHT_PAIR = 16, 256


@record
class Splitter(Record):
    """Finds the best split of one node at a time, among the columns drawn for it."""

    best_split: BestSplit
    scanner: Scanner
    categories: NoCategories
    constants: ConstantColumns
    cells: Float64s
    """One column's cell for each row number, in the terms of its cuts. A blank is NaN."""
    every_column: Int32s
    drawn: Int32s
    drawn_at: Int64s
    """For each column, the value of `n_searches` when it was last drawn."""
    tie_hashes: Int64s
    """For `first_varying_of`: each of its columns' place in the order for ties."""
    draws_cuts: bool
    """If not, a threshold belongs midway between the cells on either side of the cut."""
    n_searches: int = 0
    loaded_column: int = 0
    """The one that `cells` is known to hold for this node, if any."""

    def load_cells(self, column: int) -> None:
        """Fill `cells` for the criterion's node, up to a whole set of lanes."""
        raise NotImplementedError

    def search_drawn(self) -> None:
        raise NotImplementedError

    def search_column(self, column: int) -> None:
        raise NotImplementedError

    @kernel
    def varies(self, column: int) -> bool:
        if self.categories.skips(column):
            return False
        self.load_cells(column)
        if self.categories.has_many(column):
            return self.categories.has_cut(column, self.cells)
        cells, first = self.cells, self.cells[0]
        for at in range(1, self.best_split.criterion.size):
            if (cells[at] != first) & ((first == first) | (cells[at] == cells[at])):
                return True
        self.constants.add(column)
        return False

    @inline
    def first_varying(self, columns: Array) -> int:
        """Of `drawn` or `every_column`, the one that varies and is first in the order for ties."""
        return self.first_varying_of(columns, len(columns))

    @inline
    def first_varying_of_all(self) -> int:
        return self.first_varying(self.every_column)

    @kernel
    def first_varying_of(self, columns: Array, count: int) -> int:
        """Each pass tries the next stretch of the order, which is as long as all before it."""
        best_split, hashes = self.best_split, self.tie_hashes
        for index in range(count):
            column = int(columns[index])
            is_constant = self.constants.has(column)
            hashes[index] = where(is_constant, LAST_IN_ORDER, best_split.order_of(column))
        found, start, stop = NO_COLUMN, 0, LAST_IN_ORDER >> bit_length(count) - (count > 0)
        while found == NO_COLUMN and start < LAST_IN_ORDER:
            for index in range(count):
                is_in_stretch = (start <= hashes[index]) & (hashes[index] < stop)
                if is_in_stretch and self.varies(int(columns[index])):
                    found, stop = int(columns[index]), hashes[index]
            start, stop = stop, 2 * minimum(stop, LAST_IN_ORDER >> 1)
        return found

    @inline
    def draw_columns(self) -> None:
        """Floyd's sampling: every subset is equally likely, at one draw for each column in it."""
        drawn, drawn_at, key = self.drawn, self.drawn_at, self.best_split.key
        self.n_searches, self.loaded_column = self.n_searches + 1, NO_COLUMN
        spare = len(drawn_at) - len(drawn)
        for index in range(len(drawn) if spare else 0):
            column = (random_bits(key, COLUMN, index) >> 31) * (spare + index + 1) >> 31
            column = where(drawn_at[column] == self.n_searches, spare + index, column)
            drawn[index], drawn_at[column] = column, self.n_searches

    @inline
    def takes_pair_by_order(self) -> bool:
        """Every split of two rows is the same, so the rule for ties alone can pick the column.

        A search of few columns is quicker. It agrees, unless a category's gain is marked down or
        very uneven weights round the gains apart.
        """
        may_differ = len(self.categories.chosen_codes) > 0
        may_differ |= self.best_split.criterion.total_weight > _LIGHT_PAIR
        is_constrained = len(self.best_split.directions) > 0
        return (may_differ or len(self.drawn) > _FEW_COLUMNS) and not is_constrained

    @inline
    def search(self) -> None:
        """Leave the winning split in `best_split`.

        When no drawn column varies, one is drawn from those that do.
        """
        best_split = self.best_split
        self.draw_columns()
        is_pair = best_split.criterion.size == 2 and self.takes_pair_by_order()
        if not is_pair:
            self.search_drawn()
            if best_split.is_unsure:
                best_split.restart()
                self.search_drawn()
            if best_split.column != NO_COLUMN:
                return
        column = self.first_varying(self.drawn)
        if column != NO_COLUMN and not is_pair:
            return
        if column == NO_COLUMN and len(self.drawn) < len(self.every_column):
            column = self.first_varying_of_all()
        while column != NO_COLUMN:
            self.search_column(column)
            if not best_split.is_unsure:
                return
            best_split.restart()

    @kernel
    def break_tie(self) -> None:
        """Run the second search, among the columns of the first."""
        best_split, leader = self.best_split, self.best_split.column
        best_split.open_tie_break()
        while True:
            self.search_drawn()
            if best_split.column == NO_COLUMN:  # It stood in for drawn columns that do not vary.
                self.search_column(leader)
            if not best_split.is_unsure:
                return
            best_split.restart()

    @inline
    def search_share(self) -> None:
        """Search the columns that are in `drawn`, while other threads search the rest."""
        self.n_searches, self.loaded_column = self.n_searches + 1, NO_COLUMN
        self.search_drawn()

    @inline
    def sort_rows(self) -> int:
        """If the search has sorted the winning column, order the rows by it and count the left.

        Otherwise, return 0.
        """
        return 0

    def divide_cells(self) -> float:
        """Load the winning column, and return the greatest cell that goes left."""
        raise NotImplementedError


def splitter_fields(
    scanner: Scanner, categories: NoCategories, n_columns: int, n_drawn: int, draws_cuts: bool
) -> dict[str, Any]:
    """Those of `Splitter`. The constructor of a subclass adds its own."""
    return {
        "best_split": scanner.best_split,
        "scanner": scanner,
        "categories": categories,
        "constants": new_constant_columns(scanner.best_split.criterion, n_columns),
        "cells": np.empty(scanner.best_split.criterion.run),
        "every_column": np.arange(n_columns, dtype=np.int32),
        "drawn": np.arange(n_drawn, dtype=np.int32),
        "drawn_at": np.zeros(n_columns, np.int64),
        "tie_hashes": np.empty(n_columns + LANES, np.int64),
        "draws_cuts": draws_cuts,
    }
