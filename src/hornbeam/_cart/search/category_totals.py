"""Sums a node's rows by category, for the criteria that depend only on sums."""

from typing import Any

import numpy as np

from hornbeam._cart.criteria.sums import Summed
from hornbeam._cart.search.categories import Categories
from hornbeam._jit import Array, Float64s, Int32s, Int64s, inline, kernel, record

EXHAUSTIVE_LIMIT = 10
"""With this many categories at a node, or fewer, every subset can be tried."""

_SUMS_PER_TARGET = 8  # With more, a category keeps sums only for the classes that it has.
_NO_ROW = -1


@record
class CategoryTotals(Categories):
    """The sums of the categories at a node: for every channel, or only for those that each has."""

    sums: Float64s
    """For each place, the criterion's sums, then the weight and the number of rows."""
    starts: Int64s
    stops: Int64s
    channels: Int32s
    """If `is_sparse`: the range of each place's sums, before its weight, and their channels."""
    last_rows: Int32s
    earlier_rows: Int32s
    """A linked list of the rows of each channel."""
    is_sparse: bool = False

    def dense_sums(self, count: int) -> Array:
        """A row for the sums of each place, for a caller that has no rows to give `sum_rows`."""
        size, self.is_sparse = count * (self.criterion().width + 2), False
        if size > len(self.sums):
            self.sums = np.empty(size)
        return self.sums[:size].reshape(count, -1)

    @inline
    def sum_rows(self) -> None:
        criterion = self.criterion()
        most = _SUMS_PER_TARGET * criterion.size * criterion.n_outputs
        is_many = self.n_present > EXHAUSTIVE_LIMIT
        self.is_sparse = is_many & (self.n_present * (criterion.width + 2) > most)
        if self.has_sparse_sums():
            self.sum_sparsely()
        else:
            self.sum_densely()

    @inline
    def has_sparse_sums(self) -> bool:
        return self.criterion().has_labels and self.is_sparse

    @kernel
    def sum_sparsely(self) -> None:
        """Each place's channels come out rising, so later sums round as the dense ones would."""
        criterion, sums, words, place = self.criterion(), self.sums, self.scanner.words, self.place
        starts, stops, last_rows, at = self.starts, self.stops, self.last_rows, 0
        for index in range(self.n_present):
            stops[index] = 0
        for number in range(criterion.size):
            stops[place[words[number]]] += 1
        for index in range(self.n_present):
            n_rows = stops[index]
            starts[index] = stops[index] = at = at + n_rows * criterion.n_outputs
            sums[at], sums[at + 1], self.channels[at] = 0.0, n_rows, _NO_ROW
            at += 2
        for number in range(criterion.size):
            sums[stops[place[words[number]]]] += criterion.weight[number]
        for output in range(criterion.n_outputs - 1, -1, -1):
            first, stop = criterion.first_channel[output], criterion.first_channel[output + 1]
            for channel in range(first, stop):
                last_rows[channel] = _NO_ROW
            for number in range(criterion.size):
                own = criterion.channel_of(output, number)
                self.earlier_rows[number], last_rows[own] = last_rows[own], number
            for channel in range(stop - 1, first - 1, -1):
                self.prepend_channel(channel)

    @inline
    def prepend_channel(self, channel: int) -> None:
        starts, number = self.starts, int(self.last_rows[channel])
        while number != _NO_ROW:
            index = self.place[self.scanner.words[number]]
            if self.channels[starts[index]] != channel:
                starts[index] -= 1
                self.channels[starts[index]], self.sums[starts[index]] = channel, 0.0
            self.sums[starts[index]] += self.criterion().weight[number]
            number = int(self.earlier_rows[number])

    @kernel
    def sum_densely(self) -> None:
        criterion, sums, words = self.criterion(), self.sums, self.scanner.words
        width, place = criterion.width + 2, self.place
        for at in range(self.n_present * width):
            sums[at] = 0.0
        for number in range(criterion.size):
            criterion.add_row(sums, place[words[number]] * width, number)
        counts_rows = self.scanner.best_split.counts_rows
        for number in range(criterion.size if counts_rows else 0):
            sums[place[words[number]] * width + width - 1] += 1
        self.finish_sums()

    @inline
    def finish_sums(self) -> None:
        """Fill in the weights, and the numbers of rows unless they were counted."""
        criterion = self.criterion()
        sums = self.sums
        counts_rows = self.scanner.best_split.counts_rows
        (first_field, stop_field), width = criterion.weight_fields(), criterion.width + 2
        for place in range(self.n_present):
            at = place * width
            sums[at + width - 2] = 0.0
            for field in range(at + first_field, at + stop_field):
                sums[at + width - 2] += sums[field]
            if not counts_rows:  # The weights stand for the rows, or one row is all that is asked.
                sums[at + width - 1] = 1.0 if len(criterion.row_weight) else sums[at + width - 2]

    @inline
    def most_dense(self) -> int:
        """So many categories surely have room for dense sums."""
        return len(self.sums) // (self.criterion().width + 2)

    @inline
    def criterion(self) -> Summed:
        return self.scanner.best_split.criterion  # type: ignore[return-value]

    @inline
    def weight_at(self, place: int) -> int:
        """Where a place's weight is in `sums`. Its number of rows follows."""
        width = self.criterion().width
        return self.stops[place] if self.has_sparse_sums() else place * (width + 2) + width

    @inline
    def add_sums(self, by_channel: Array, place: int, factor: float) -> None:
        criterion, sums = self.criterion(), self.sums
        if self.has_sparse_sums():
            for at in range(self.starts[place], self.stops[place]):
                by_channel[self.channels[at]] += factor * sums[at]
        else:
            first = place * (criterion.width + 2)
            for channel in range(criterion.n_channels):
                by_channel[channel] += factor * sums[first + channel]

    @inline
    def sums_along_axis(self, place: int) -> float:
        criterion, sums, axis, along = self.criterion(), self.sums, self.axis, 0.0
        if self.has_sparse_sums():
            for at in range(self.starts[place], self.stops[place]):
                along += sums[at] * axis[self.channels[at]]
        else:
            first = place * (criterion.width + 2)
            for channel in range(criterion.n_channels):
                along += sums[first + channel] * axis[channel]
        return along

    @inline
    def move(self, place: int, sign: int) -> None:
        scanner, at = self.scanner, self.weight_at(place)
        self.add_sums(self.criterion().left, place, float(sign))
        scanner.left_weight += sign * self.sums[at]
        scanner.left_rows += sign * int(self.sums[at + 1])


def totals_fields(fields: dict[str, Any]) -> dict[str, Any]:
    """Those that `CategoryTotals` adds to the `category_fields`."""
    criterion, n_codes = fields["scanner"].best_split.criterion, len(fields["place"])
    n_channels, n_targets = len(criterion.values), criterion.run * criterion.n_outputs
    width = n_channels + 3  # The criterion may add a weight of its own.
    # Sparse sums are at most a target for each row and output, and two more for each place.
    room = min(n_codes * width, max(_SUMS_PER_TARGET * n_targets, EXHAUSTIVE_LIMIT * width))
    may_be_sparse = criterion.has_labels and n_codes > EXHAUSTIVE_LIMIT and width > _SUMS_PER_TARGET
    starts, stops = np.empty((2, n_codes * may_be_sparse), np.int64)
    return {
        "sums": np.empty(room),
        "starts": starts,
        "stops": stops,
        "channels": np.empty(min(room, n_targets + 2 * n_codes) * may_be_sparse, np.int32),
        "last_rows": np.empty(n_channels, np.int32),
        "earlier_rows": np.empty(min(criterion.run, room) * may_be_sparse, np.int32),
    }
