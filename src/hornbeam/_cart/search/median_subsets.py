"""Subsets of categories for absolute error, which sums cannot score."""

from typing import Any

import numpy as np

from hornbeam._cart.criteria.base import NUMBER_BITS, NUMBER_MASK
from hornbeam._cart.criteria.medians import AbsoluteError
from hornbeam._cart.search.categories import Categories
from hornbeam._jit import Array, Float64s, Int32s, inline, kernel, record
from hornbeam._numerics.sorting import sort_words


@record
class MedianCategories(Categories):
    """Cuts the categories in the order of their median targets, summed over the outputs."""

    unseen_weight: Float64s
    row_codes: Int32s

    @inline
    def sum_rows(self) -> None:
        for number in range(self.scanner.best_split.criterion.size):
            self.row_codes[number] = self.scanner.words[number]

    @inline
    def search_order(self, column: int, ranks_at: int) -> None:
        for index in range(self.n_present):
            self.order[index] = self.orders.ranks[ranks_at + self.present[index]]
        self.scan_by(self.order, column)

    @kernel
    def search_subsets(self, column: int) -> None:
        for index in range(self.n_present):
            self.score[index] = 0.0
        for output in range(self.scanner.best_split.criterion.n_outputs):
            self.add_scores(output)
        self.order_by_score()
        for index in range(self.n_present):
            self.side[self.order[index] & NUMBER_MASK] = index
        self.scan_by(self.side, column)
        if self.scanner.best_split.column == column:
            self.set_sides_by_order()

    @inline
    def add_scores(self, output: int) -> None:
        """Add each category's median; or its mean, when the medians have made no difference."""
        scanner, place, codes = self.scanner, self.place, self.row_codes
        criterion: AbsoluteError = scanner.best_split.criterion  # type: ignore[assignment]
        run = output * criterion.run
        for index in range(self.n_present):
            self.unseen_weight[index] = 0.0
        for number in range(criterion.size):
            scanner.spare[criterion.rank[run + number]] = number
            self.unseen_weight[place[codes[number]]] += criterion.weight[number] / 2
        for rank in range(criterion.size):
            number = scanner.spare[rank]
            index, weight = place[codes[number]], criterion.weight[number]
            deviation = criterion.ranked_target[run + rank] - criterion.values[output]
            if scanner.best_split.breaks_tie:
                self.score[index] += deviation * (weight / self.unseen_weight[index])
                continue
            if 0 < self.unseen_weight[index] <= weight:
                self.score[index] += deviation
            self.unseen_weight[index] -= weight

    @kernel
    def scan_by(self, keys: Array, column: int) -> None:
        """Offer each cut of the rows, in the order of the keys of their categories' places."""
        scanner, size = self.scanner, self.scanner.best_split.criterion.size
        for number in range(size):
            key = int(keys[self.place[self.row_codes[number]]])
            scanner.words[number] = key << NUMBER_BITS | number
        sort_words(scanner.words, 0, size, NUMBER_BITS, scanner.spare, scanner.counts)
        scanner.begin(column, False)
        scanner.scan(0, size)


def new_median_categories(fields: dict[str, Any]) -> MedianCategories:
    unseen_weight = np.empty(len(fields["place"]))
    row_codes = np.empty(len(fields["scanner"].words), np.int32)
    return MedianCategories(**fields, unseen_weight=unseen_weight, row_codes=row_codes)
