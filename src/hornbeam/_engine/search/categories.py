"""Splits of an unordered column into two sets of categories. The blank counts as one of them."""

from math import inf, nan

from hornbeam._engine.criteria.medians import AbsoluteError
from hornbeam._engine.hashing import THRESHOLD, draw
from hornbeam._engine.jit import Array, Record, inline, kernel, record
from hornbeam._engine.jit.lanes import (
    LANES,
    bit_length,
    gather,
    greatest,
    load,
    maximum,
    minimum,
    spread,
    store,
    to_float,
    to_int,
    where,
)
from hornbeam._engine.search.scanner import NUMBER_BITS, Scanner
from hornbeam._engine.sorting import sort_words


@record
class NoCategories(Record):
    """Stands in for a table with no unordered column, so that none of the rest is compiled."""

    chosen_codes: Array
    chosen_sides: Array
    """The categories at the node in the winning column, in rising order, and each one's branch."""
    n_chosen: int = 0

    @inline
    def has(self, column: int) -> bool:
        return False

    @inline
    def search(self, column: int, cells: Array) -> None:
        """Offer subsets of the column whose category numbers are in `cells`."""

    @inline
    def divide(self, cells: Array) -> None:
        """Replace each known category in `cells` by its branch."""


@record
class Categories(NoCategories):
    """Arrays by code are indexed by category number plus one; the blank is code 0."""

    scanner: Scanner
    is_unordered: Array
    place: Array
    """Each code's place among those at the node. All -1 between calls."""
    present: Array
    order: Array
    spare: Array
    score: Array
    side: Array
    n_present: int = 0

    @inline
    def has(self, column: int) -> bool:
        return self.is_unordered[column]

    @kernel
    def search(self, column: int, cells: Array) -> None:
        present, place, count = self.present, self.place, self.list_present(cells)
        for index in range(count):
            place[present[index]] = index
        self.n_present = count
        contest = self.scanner.contest
        if count > 1:
            self.search_subsets(column)
        if contest.column == column:
            has_blanks = int(present[0] == 0)
            contest.blanks_left = self.side[0] == 0
            self.n_chosen = count - has_blanks
            for index in range(self.n_chosen):
                self.chosen_codes[index] = present[index + has_blanks] - 1
                self.chosen_sides[index] = self.side[index + has_blanks]
        for index in range(count):
            place[present[index]] = -1

    @inline
    def list_present(self, cells: Array) -> int:
        """Put each row's code in `words` and the distinct ones in `present`, and count those."""
        size, words, place = self.scanner.contest.criterion.size, self.scanner.words, self.place
        present, count, highest = self.present, 0, spread(0)
        for first in range(0, size, LANES):
            codes = to_int(maximum(load(cells, first) + 1, 0.0))
            store(words, first, codes)
            highest = maximum(codes, highest)
        if greatest(highest) < 4 * size:  # Then looking at every code beats a sort.
            for number in range(size):
                place[words[number]] = 0
            for code in range(greatest(highest) + 1):
                present[count] = code
                count += place[code] == 0
            return count
        for number in range(size):
            present[count] = code = words[number]
            count += place[code] < 0
            place[code] = 0
        sort_words(present, 0, count, 0, self.spare, self.scanner.counts)
        return count

    def search_subsets(self, column: int) -> None:
        """Offer subsets and, if one takes the lead, set `side`. `words` holds each row's code."""
        raise NotImplementedError

    @kernel
    def order_by_score(self) -> None:
        """Fill `order` with the places, by rising score. Scores too close to matter tie."""
        lowest, highest, bits = inf, -inf, bit_length(self.n_present)
        for index in range(self.n_present):
            lowest = minimum(self.score[index], lowest)
            highest = maximum(self.score[index], highest)
        steps = float(1 << minimum(40, 61 - bits))
        for index in range(self.n_present):
            share = (self.score[index] - lowest) / (highest - lowest) if highest > lowest else 0.0
            self.order[index] = int(share * steps + 0.5) << bits | index
        sort_words(self.order, 0, self.n_present, bits, self.spare, self.scanner.counts)
        for index in range(self.n_present):
            self.order[index] &= (1 << bits) - 1

    @inline
    def set_sides_by_order(self) -> None:
        """Send left the categories up to the leading cut, which is an index into `order`."""
        for index in range(self.n_present):
            self.side[self.order[index]] = index > self.scanner.contest.cut

    @kernel
    def divide(self, cells: Array) -> None:
        criterion, place = self.scanner.contest.criterion, self.place
        for index in range(self.n_chosen):
            place[self.chosen_codes[index] + 1] = self.chosen_sides[index]
        for at in range(0, criterion.size, LANES):
            sides = gather(place, 0, to_int(maximum(load(cells, at) + 1, 0.0)))
            store(cells, at, where(sides < 0, nan, to_float(sides)))
        for index in range(self.n_chosen):
            place[self.chosen_codes[index] + 1] = -1


@record
class MedianCategories(Categories):
    """Cuts the categories in the order of their median targets, summed over the outputs."""

    unseen_weight: Array

    @kernel
    def search_subsets(self, column: int) -> None:
        scanner, place = self.scanner, self.place
        criterion: AbsoluteError = scanner.contest.criterion  # type: ignore[assignment]
        words, size = scanner.words, criterion.size
        for index in range(self.n_present):
            self.score[index] = 0.0
        for output in range(criterion.n_outputs):
            run = output * criterion.run
            for index in range(self.n_present):
                self.unseen_weight[index] = 0.0
            for number in range(size):
                scanner.spare[criterion.rank[run + number]] = number
                half = criterion.weight[number] / 2
                self.unseen_weight[place[words[number]]] += half
            for rank in range(size):
                number = scanner.spare[rank]
                index = place[words[number]]
                if 0 < self.unseen_weight[index] <= criterion.weight[number]:
                    self.score[index] += (
                        criterion.ranked_target[run + rank] - criterion.values[output]
                    )
                self.unseen_weight[index] -= criterion.weight[number]
        self.order_by_score()
        for index in range(self.n_present):
            self.side[self.order[index]] = index
        for number in range(size):
            words[number] = int(self.side[place[words[number]]]) << NUMBER_BITS | number
        sort_words(words, 0, size, NUMBER_BITS, scanner.spare, scanner.counts)
        scanner.begin(column, False)
        scanner.scan(0, size)
        if scanner.contest.column == column:
            self.set_sides_by_order()


@record
class RandomCategories(Categories):
    """Tosses a coin for each category, again if all land on one side."""

    @kernel
    def search_subsets(self, column: int) -> None:
        scanner, criterion = self.scanner, self.scanner.contest.criterion
        key, n_right = draw(scanner.contest.key, THRESHOLD, column), 0
        while n_right % self.n_present == 0:
            key, n_right = draw(key, THRESHOLD, 0), 0
            for index in range(self.n_present):
                self.side[index] = side = draw(key, THRESHOLD, index + 1) & 1
                n_right += side
        scanner.begin(column, False)
        for number in range(criterion.size):
            if not self.side[self.place[scanner.words[number]]]:
                scanner.move(number)
        scanner.try_cut(0.0, 1)
