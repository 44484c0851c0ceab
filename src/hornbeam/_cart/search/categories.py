"""Splits of an unordered column into two sets of categories. The blank counts as one of them."""

from collections.abc import Iterable
from math import nan
from typing import Any

import numpy as np

from hornbeam._cart.criteria.base import NUMBER_BITS, NUMBER_MASK
from hornbeam._cart.orders.table import CUT_STRIDE, Orders
from hornbeam._cart.search.scanner import Scanner
from hornbeam._jit import Array, Bools, Float64s, Int32s, Int64s, Record, inline, kernel, record
from hornbeam._jit.simd import (
    LANES,
    Lanes,
    bit_count,
    bit_length,
    broadcast,
    gather,
    greatest,
    load,
    lowest_bit,
    maximum,
    minimum,
    store,
    to_float,
    to_int,
    to_long,
    union,
    where,
)
from hornbeam._numerics.sorting import sort_scores, sort_words

# These hold for a column of many categories.
MOST_CATEGORIES_PER_ROW = 32
"""A smaller node does not split it, as the lists of categories would outgrow the rest of a tree."""
ROWS_FOR_SUBSETS = 4
"""With this many rows for each category at a node, their best subset competes with the orders."""
_SUBSET_MARGIN = 8
_CODE_BITS = 62  # So many codes have a bit each in one integer.


@inline
def _code_of(cells: Lanes) -> Lanes:
    return maximum(cells + 1, 0.0)


@record
class NoCategories(Record):
    """The search of unordered columns for a sparse table, which has none."""

    chosen_codes: Int32s
    chosen_sides: Int32s
    """The categories at the node in the winning column, and each one's branch."""
    n_chosen: int = 0
    n_present: int = 0
    """The categories at the node in the column that was last searched."""

    @inline
    def has(self, column: int) -> bool:
        return False

    @inline
    def has_many(self, column: int) -> bool:
        return False

    @inline
    def skips(self, column: int) -> bool:
        """Whether the node is too small for this column."""
        return False

    @inline
    def start_tree(self, index: int) -> None:
        """Turn to the orders of the tree at this place among the roots."""

    @inline
    def has_cut(self, column: int, cells: Array) -> bool:
        """Whether some order of a column of many categories parts those in `cells`."""
        return False

    @inline
    def search(self, column: int, cells: Array) -> None:
        """Offer subsets of the column whose category numbers are in `cells`."""

    @inline
    def divide(self, cells: Array) -> None:
        """Replace each known category in `cells` by its branch."""


def no_categories() -> NoCategories:
    return NoCategories(chosen_codes=np.empty(0, np.int32), chosen_sides=np.empty(0, np.int32))


@record
class Categories(NoCategories):
    """The search of unordered columns.

    Arrays by code are indexed by category number plus one; the blank is code 0.
    """

    scanner: Scanner
    is_unordered: Bools
    orders: Orders
    place: Int32s
    """Each code's place among those at the node. All -1 between calls."""
    present: Int64s
    order: Int64s
    spare: Int64s
    score: Float64s
    side: Int64s
    trusts: Float64s

    @inline
    def has(self, column: int) -> bool:
        return self.is_unordered[column]

    @inline
    def has_many(self, column: int) -> bool:
        return self.orders.has(column)

    @inline
    def skips(self, column: int) -> bool:
        most = MOST_CATEGORIES_PER_ROW * self.scanner.best_split.criterion.size
        return self.orders.n_known(column) > most

    @inline
    def start_tree(self, index: int) -> None:
        self.orders.tree = index

    @kernel
    def judge_orders(self, column: int) -> bool:
        """Fill `trusts` for the categories at the node, and say whether any order has some."""
        found = False
        for order in range(self.orders.n_orders):
            self.trusts[order] = self.orders.trust(column, order, self.present, self.n_present)
            found |= self.trusts[order] > 0
        return found

    @kernel
    def has_cut(self, column: int, cells: Array) -> bool:
        self.list_present(column, cells)
        return self.n_present > 1 and self.judge_orders(column)

    @kernel
    def search(self, column: int, cells: Array) -> None:
        self.list_present(column, cells)
        if self.n_present > 1 and self.has_candidates(column):
            for index in range(self.n_present):
                self.place[self.present[index]] = index
            self.sum_rows()
            self.search_present(column)
            self.clear_places()
            self.keep_sides(column)

    @inline
    def clear_places(self) -> None:
        for index in range(self.n_present):
            self.place[self.present[index]] = -1

    @inline
    def keep_sides(self, column: int) -> None:
        """If the column that was just searched leads, keep its sides from the next one's search."""
        best_split, present, n_chosen = self.scanner.best_split, self.present, 0
        if best_split.column == column:
            for index in range(self.n_present):
                self.chosen_codes[n_chosen] = present[index] - 1
                self.chosen_sides[n_chosen] = self.side[index]
                n_chosen += present[index] > 0
                best_split.blanks_left |= (present[index] == 0) & (self.side[index] == 0)
            self.n_chosen = n_chosen

    @kernel
    def list_present(self, column: int, cells: Array) -> None:
        """Put each row's code in `words` and the distinct ones in `present`, sorted for subsets."""
        size, words, place = self.scanner.best_split.criterion.size, self.scanner.words, self.place
        present, count, highest, seen = self.present, 0, broadcast(0), to_long(broadcast(0))
        for first in range(0, size, LANES):
            codes = to_int(_code_of(load(cells, first)))
            store(words, first, codes)
            highest, seen = maximum(codes, highest), seen | 1 << to_long(minimum(codes, _CODE_BITS))
        bits = union(seen)
        if not bits >> _CODE_BITS:
            self.n_present = bit_count(bits)
            for index in range(self.n_present):
                present[index], bits = lowest_bit(bits), bits & bits - 1
            return
        if greatest(highest) < 4 * size:  # Then looking at every code beats a sort.
            for number in range(size):
                place[words[number]] = 0
            for code in range(greatest(highest) + 1):
                present[count] = code
                count, place[code] = count + (place[code] == 0), -1
            self.n_present = count
            return
        for number in range(size):
            present[count] = code = words[number]
            count += place[code] < 0
            place[code] = 0
        self.n_present = count
        self.clear_places()
        if not self.has_many(column) or self.tries_subsets():
            sort_words(present, 0, count, 0, self.spare, self.scanner.counts)

    @inline
    def tries_subsets(self) -> bool:
        """For a column of many categories. They find effects that differ from node to node."""
        best_split = self.scanner.best_split
        has_rows = best_split.criterion.size >= ROWS_FOR_SUBSETS * self.n_present
        return has_rows and not best_split.breaks_tie

    @inline
    def has_candidates(self, column: int) -> bool:
        return not self.has_many(column) or self.judge_orders(column) or self.tries_subsets()

    @inline
    def sum_rows(self) -> None:
        """Get ready for the searches, from each row's code in `words`."""

    @kernel
    def search_present(self, column: int) -> None:
        """Offer splits of the categories at the node and, if one takes the lead, set `side`."""
        best_split, orders, has_many = self.scanner.best_split, self.orders, self.has_many(column)
        for order in range(orders.n_orders if has_many else 0):
            if self.trusts[order] > 0:
                best_split.discount(self.trusts[order], 0.0, (order + 1.0) * CUT_STRIDE)
                self.search_order(column, orders.ranks_at(column, order))
        if not has_many or self.tries_subsets():
            if has_many:
                criterion = best_split.criterion
                n_classes = criterion.n_values if orders.n_classes else 0
                effect = orders.design_effect(criterion.values, criterion.labels, n_classes)
                by_chance = criterion.chance_gain() * effect
                best_split.discount(1.0, by_chance * self.subset_freedom(), 0.0)
            self.search_subsets(column)
        best_split.end_discount()
        if best_split.column == column and best_split.cut >= CUT_STRIDE:
            self.set_sides_by_rank(column)

    def search_order(self, column: int, ranks_at: int) -> None:
        """Offer cuts of the order whose ranks start there. A cut is the last rank to go left."""
        raise NotImplementedError

    def search_subsets(self, column: int) -> None:
        """Offer subsets and, if one takes the lead, set `side`."""
        raise NotImplementedError

    @inline
    def subset_freedom(self) -> float:
        """A safe bound on what `search_subsets` gains from noise, in gains of one blind split."""
        return float(self.n_present + self.scanner.best_split.criterion.n_values + _SUBSET_MARGIN)

    @inline
    def set_sides_by_rank(self, column: int) -> None:
        """Also moves the cut midway between the sides, for the categories that are not here."""
        best_split, ranks = self.scanner.best_split, self.orders.ranks
        strides, cut = int(best_split.cut) // CUT_STRIDE, int(best_split.cut) % CUT_STRIDE
        at, lower, upper = self.orders.ranks_at(column, strides - 1), 0, CUT_STRIDE
        for index in range(self.n_present):
            rank = int(ranks[at + self.present[index]])
            self.side[index] = rank > cut
            lower = maximum(where(rank > cut, 0, rank), lower)
            upper = minimum(where(rank > cut, rank, upper), upper)
        best_split.cut = float(strides * CUT_STRIDE + (lower + upper >> 1))

    @kernel
    def order_by_score(self) -> None:
        """Fill `order` with the places by rising score, each under its index as the key."""
        order, count = self.order, self.n_present
        sort_scores(self.score, count, order, self.spare, self.scanner.counts)
        for index in range(count):
            order[index] = index << NUMBER_BITS | order[index] & (1 << bit_length(count)) - 1

    @inline
    def set_sides_by_order(self) -> None:
        """Send left the categories up to the leading cut, which is an index into `order`."""
        for index in range(self.n_present):
            self.side[self.order[index] & NUMBER_MASK] = index > self.scanner.best_split.cut

    @kernel
    def divide(self, cells: Array) -> None:
        criterion, place = self.scanner.best_split.criterion, self.place
        for index in range(self.n_chosen):
            place[self.chosen_codes[index] + 1] = self.chosen_sides[index]
        for at in range(0, criterion.size, LANES):
            sides = gather(place, 0, to_int(_code_of(load(cells, at))))
            store(cells, at, where(sides < 0, nan, to_float(sides)))
        for index in range(self.n_chosen):
            place[self.chosen_codes[index] + 1] = -1


def category_fields(
    scanner: Scanner, orders: Orders, unordered: Iterable[int], n_codes: int
) -> dict[str, Any]:
    """Those of `Categories`, for columns of up to `n_codes` codes. It borrows `scanner`'s words."""
    is_unordered = np.zeros(len(orders.n_codes), np.bool_)
    is_unordered[list(unordered)] = True
    chosen_codes, chosen_sides = np.empty((2, n_codes), np.int32)
    present, order, spare, side = np.empty((4, n_codes + LANES), np.int64)
    return {
        "chosen_codes": chosen_codes,
        "chosen_sides": chosen_sides,
        "scanner": scanner,
        "is_unordered": is_unordered,
        "orders": orders,
        "place": np.full(n_codes, -1, np.int32),
        "present": present,
        "order": order,
        "spare": spare,
        "score": np.empty(n_codes + LANES),
        "side": side,
        "trusts": np.empty(orders.n_orders),
    }
