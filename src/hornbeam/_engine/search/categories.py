"""Splits of an unordered column into two sets of categories. The blank counts as one of them."""

from math import inf, nan

from hornbeam._engine.criteria.medians import AbsoluteError
from hornbeam._engine.criteria.sums import Summed
from hornbeam._engine.hashing import THRESHOLD, draw, uniform
from hornbeam._engine.jit import Array, Record, inline, kernel, record
from hornbeam._engine.jit.lanes import (
    LANES,
    bit_length,
    gather,
    load,
    lowest_bit,
    maximum,
    minimum,
    store,
    to_float,
    to_int,
    where,
)
from hornbeam._engine.search.scanner import NUMBER_BITS, Scanner
from hornbeam._engine.sorting import sort_words

EXHAUSTIVE_LIMIT = 10
"""With this many categories at a node, or fewer, every subset can be tried."""

_POWER_ITERATIONS = 8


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
        criterion, words, place = self.scanner.contest.criterion, self.scanner.words, self.place
        present, count = self.present, 0
        for at in range(criterion.size):
            words[at] = code = int(maximum(cells[at] + 1, 0.0))
            present[count] = code
            count += place[code] < 0
            place[code] = 0
        sort_words(present, 0, count, 0, self.spare, self.scanner.counts)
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
class SummedCategories(Categories):
    """Cuts the categories in the order of their means, which is best for one channel.

    With more channels, or a size limit that rules out a cut, few categories get every subset tried.
    Many are ordered along the first principal component of their means.
    """

    sums: Array
    """For each place, the criterion's sums, then the weight and the number of rows."""
    axis: Array

    @kernel
    def search_subsets(self, column: int) -> None:
        criterion, sums, words = self.criterion(), self.sums, self.scanner.words
        width, place = criterion.width + 2, self.place
        for at in range(self.n_present * width):
            sums[at] = 0.0
        for number in range(criterion.size):
            at = place[words[number]] * width
            criterion.add_row(sums, at, number)
            sums[at + width - 1] += 1
        first_slot, stop_slot = criterion.weight_slots()
        for at in range(0, self.n_present * width, width):
            for slot in range(at + first_slot, at + stop_slot):
                sums[at + width - 2] += sums[slot]
        self.search_sums(column)

    @inline
    def search_sums(self, column: int) -> None:
        criterion = self.criterion()
        is_few = self.n_present <= EXHAUSTIVE_LIMIT
        is_line = criterion.n_channels <= 1 + criterion.has_labels
        if is_line or not is_few:
            self.score_along_axis(is_line)
            self.order_by_score()
            if not is_few or self.best_cut_is_allowed():
                self.try_cuts(column)
                return
        self.try_every_subset(column)

    @inline
    def criterion(self) -> Summed:
        return self.scanner.contest.criterion  # type: ignore[return-value]

    @kernel
    def move(self, place: int, sign: int) -> None:
        criterion, scanner = self.criterion(), self.scanner
        at = place * (criterion.width + 2)
        for channel in range(criterion.n_channels):
            criterion.left[channel] += sign * self.sums[at + channel]
        scanner.left_weight += sign * self.sums[at + criterion.width]
        scanner.left_rows += sign * int(self.sums[at + criterion.width + 1])

    @inline
    def deviation(self, place: int, channel: int) -> float:
        """How far a category's sum lies from what its weight would give at the node's mean."""
        criterion = self.criterion()
        at = place * (criterion.width + 2)
        return self.sums[at + channel] - criterion.means[channel] * self.sums[at + criterion.width]

    @kernel
    def score_along_axis(self, is_line: bool) -> None:
        criterion, axis, score = self.criterion(), self.axis, self.score
        n_channels, width = criterion.n_channels, criterion.width + 2
        for channel in range(n_channels):
            axis[channel] = channel == n_channels - 1 if is_line else uniform(0, 0, channel)
        for iterations_left in range(0 if is_line else _POWER_ITERATIONS, -1, -1):
            for place in range(self.n_present):
                along = 0.0
                for channel in range(n_channels):
                    along += self.deviation(place, channel) * axis[channel]
                score[place] = along / self.sums[place * width + criterion.width]
            longest = 1e-300
            for channel in range(n_channels if iterations_left else 0):
                along = 0.0
                for place in range(self.n_present):
                    along += self.deviation(place, channel) * score[place]
                axis[channel], longest = along, maximum(abs(along), longest)
            for channel in range(n_channels if iterations_left else 0):
                axis[channel] /= longest

    @kernel
    def best_cut_is_allowed(self) -> bool:
        scanner, contest = self.scanner, self.scanner.contest
        scanner.begin(0, False)
        best = best_allowed = -inf
        for index in range(self.n_present - 1):
            self.move(self.order[index], 1)
            gain = contest.criterion.gain(scanner.left_weight)
            best = maximum(where(gain == -inf, inf, gain), best)
            if contest.allows(scanner.left_weight, scanner.left_rows):
                best_allowed = maximum(gain, best_allowed)
        return best_allowed == best

    @inline
    def try_cuts(self, column: int) -> None:
        self.scanner.begin(column, False)
        for index in range(self.n_present - 1):
            self.move(self.order[index], 1)
            self.scanner.try_cut(float(index), 1)
        if self.scanner.contest.column == column:
            self.set_sides_by_order()

    @inline
    def try_every_subset(self, column: int) -> None:
        """In Gray code order, so that one category moves at each step. The last stays right."""
        self.scanner.begin(column, False)
        for step in range(1, 1 << self.n_present - 1):
            subset, place = step ^ step >> 1, lowest_bit(step)
            self.move(place, 2 * (subset >> place & 1) - 1)
            self.scanner.try_cut(float(subset), 1)
        if self.scanner.contest.column == column:
            for place in range(self.n_present):
                self.side[place] = 1 - (int(self.scanner.contest.cut) >> place & 1)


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
