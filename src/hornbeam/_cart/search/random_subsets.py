"""Drawn subsets of categories, for extra trees."""

from hornbeam._cart.orders.table import CUT_STRIDE
from hornbeam._cart.search.categories import Categories
from hornbeam._jit import inline, kernel, record
from hornbeam._jit.simd import (
    LANES,
    gather,
    load,
    maximum,
    minimum,
    store,
)
from hornbeam._numerics.hashing import THRESHOLD, random_bits, uniform

_COIN_MARGIN = 1.0


@record
class RandomCategories(Categories):
    """Draws one cut of an order, or tosses a coin for each category until both sides have some."""

    @inline
    def search_order(self, column: int, ranks_at: int) -> None:
        ranks, lowest, highest = self.orders.ranks, CUT_STRIDE, 0
        for index in range(self.n_present):
            rank = int(ranks[ranks_at + self.present[index]])
            lowest, highest = minimum(rank, lowest), maximum(rank, highest)
        share = uniform(self.scanner.best_split.key, THRESHOLD, column)
        cut = lowest + int(share * (highest - lowest))
        for index in range(self.n_present):
            self.side[index] = ranks[ranks_at + self.present[index]] > cut
        self.try_sides(column, float(cut))

    @inline
    def subset_freedom(self) -> float:
        return _COIN_MARGIN

    @inline
    def search_subsets(self, column: int) -> None:
        key, n_right = random_bits(self.scanner.best_split.key, THRESHOLD, column), 0
        while n_right % self.n_present == 0:
            key, n_right = random_bits(key, THRESHOLD, 0), 0
            for index in range(self.n_present):
                self.side[index] = side = random_bits(key, THRESHOLD, index + 1) & 1
                n_right += side
        self.try_sides(column, 0.0)

    @kernel
    def try_sides(self, column: int, cut: float) -> None:
        scanner = self.scanner
        for index in range(self.n_present):
            self.place[self.present[index]] = self.side[index]
        for first in range(0, scanner.best_split.criterion.size, LANES):
            store(scanner.spare, first, gather(self.place, 0, load(scanner.words, first)))
        scanner.begin(column, False)
        scanner.move_side(scanner.spare)
        scanner.try_cut(cut, 1)
