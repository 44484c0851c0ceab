"""Finishes a tree greedily, best leaf first, by entropy or squared error over bins."""

from math import inf

import numpy as np

from hornbeam._data.schema import FEW_CATEGORIES
from hornbeam._jit import Float64s, Int32s, Record, entry, inline, kernel, record
from hornbeam._jit.simd import LANES, Lanes, broadcast, greatest, load, log, maximum, store, where
from hornbeam._model.markers import LEAF
from hornbeam._numerics.tolerance import TOLERANCE
from hornbeam._optimal.local.rows import BINS
from hornbeam._optimal.local.working_tree import SUM, WEIGHT, WorkingTree
from hornbeam._optimal.plans import NO_CUT, PlanSplit

_SET_BINS = FEW_CATEGORIES + 1
_NO_GAIN = -1.0
_SCORE, _WEIGHT = 0, BINS * LANES


@inline
def _x_log_x(weight: Lanes) -> Lanes:
    """Of whole numbers."""
    return weight * log(maximum(weight, 1.0))


@record
class Growth(Record):
    """A channel of `histogram` is laid out as `add_to_bins` says. It is all zeros between nodes."""

    tree: WorkingTree
    histogram: Float64s
    """Each class's weight, or the weight and the sum of the numbers. Then the rows."""
    channels: Int32s
    """The first `n_channels` are those in use at this node, without that of the rows."""
    below: Float64s
    """For eight axes, the score and then the left side's weight, at the cut after each bin."""
    gains: Float64s
    first_bin: Int32s
    last_bin: Int32s
    """By axis, the best split: these bins go left."""
    ranked: Int32s
    """By axis of categories, which of them each bin now holds."""
    keys: Float64s
    direction: Float64s
    size: int
    """Of one channel."""
    rows_channel: int
    n_channels: int = 0

    @inline
    def fill_histogram(self, index: int) -> None:
        tree, histogram, size = self.tree, self.histogram, self.size
        rows, node, targets = tree.rows, tree.nodes[index], tree.rows.targets
        self.n_channels = 0
        for channel in range(self.rows_channel):
            self.channels[self.n_channels] = channel
            self.n_channels += targets.n_classes == 0 or tree.sums[index * tree.width + channel] > 0
        for at in range(node.start, node.stop):
            row = int(tree.order[at])
            weight = targets.weights[row]
            if targets.n_classes:
                rows.add_to_bins(row, histogram, targets.labels[row] * size, weight)
            else:
                rows.add_to_bins(row, histogram, WEIGHT * size, weight)
                rows.add_to_bins(row, histogram, SUM * size, weight * targets.numbers[row])
            if tree.least_rows > 1:
                rows.add_to_bins(row, histogram, self.rows_channel * size, rows.counts[row])

    @inline
    def cell(self, place: int, bin: int, axis: int) -> int:
        """Where a bin of the channel `channels[place]` is."""
        return self.channels[place] * self.size + bin * self.tree.rows.stride + axis

    @inline
    def key_categories(self, index: int, axis: int, weight: float) -> None:
        """Each category's mean. For classes, along the way in which the oddest one differs."""
        histogram, keys, n_bins = self.histogram, self.keys, int(self.tree.rows.n_bins[axis])
        sums, first = self.tree.sums, index * self.tree.width
        if not self.tree.rows.targets.n_classes:
            for bin in range(n_bins):
                size = histogram[self.cell(WEIGHT, bin, axis)]
                keys[bin] = histogram[self.cell(SUM, bin, axis)] / size if size else inf
            return
        oddest, most = 0, -1.0
        for bin in range(n_bins):
            size = squares = 0.0
            for place in range(self.n_channels):
                size += histogram[self.cell(place, bin, axis)]
            for place in range(self.n_channels):
                expected = sums[first + self.channels[place]] * (size / weight)
                excess = histogram[self.cell(place, bin, axis)] - expected
                squares += excess * excess
            keys[bin] = size
            if size and squares / size > most:
                oddest, most = bin, squares / size
        for place in range(self.n_channels):
            share = histogram[self.cell(place, oddest, axis)] / keys[oddest]
            self.direction[place] = share - sums[first + self.channels[place]] / weight
        for bin in range(n_bins):
            along = 0.0
            for place in range(self.n_channels):
                along += histogram[self.cell(place, bin, axis)] * self.direction[place]
            keys[bin] = along / keys[bin] if keys[bin] else inf

    @kernel
    def sort_categories(self, index: int, axis: int, weight: float) -> None:
        """Put an axis's bins in the order of their keys, in which cuts make good sets."""
        histogram, keys, ranked = self.histogram, self.keys, self.ranked
        n_bins, first = int(self.tree.rows.n_bins[axis]), axis * _SET_BINS
        self.key_categories(index, axis, weight)
        for bin in range(n_bins):
            hole = first + bin
            while hole > first and keys[ranked[hole - 1]] > keys[bin]:
                ranked[hole] = ranked[hole - 1]
                hole -= 1
            ranked[hole] = bin
        for place in range(self.n_channels + (self.tree.least_rows > 1)):
            for bin in range(n_bins):
                keys[bin] = histogram[self.cell(place, int(ranked[first + bin]), axis)]
            for bin in range(n_bins):
                histogram[self.cell(place, bin, axis)] = keys[bin]

    @inline
    def score_classes(self, index: int, axis: int, first: int, stop: int, weight: float) -> None:
        below, tree = self.below, self.tree
        for bin in range(first, stop):
            store(below, _SCORE + bin * LANES, broadcast(0.0))
            store(below, _WEIGHT + bin * LANES, broadcast(0.0))
        for place in range(self.n_channels):
            whole, left = tree.sums[index * tree.width + self.channels[place]], broadcast(0.0)
            undivided = _x_log_x(broadcast(whole))
            for bin in range(first, stop):
                left = left + load(self.histogram, self.cell(place, bin, axis))
                term, at = _x_log_x(left) + _x_log_x(whole - left) - undivided, bin * LANES
                store(below, _SCORE + at, load(below, _SCORE + at) + term)
                store(below, _WEIGHT + at, load(below, _WEIGHT + at) + left)
        undivided = _x_log_x(broadcast(weight))
        for bin in range(first, stop):
            left, at = load(below, _WEIGHT + bin * LANES), _SCORE + bin * LANES
            store(below, at, load(below, at) + undivided - _x_log_x(left) - _x_log_x(weight - left))

    @inline
    def score_numbers(self, index: int, axis: int, first: int, stop: int, weight: float) -> None:
        mean = self.tree.sums[index * self.tree.width + SUM] / weight
        left, total = broadcast(0.0), broadcast(0.0)
        for bin in range(first, stop):
            left = left + load(self.histogram, self.cell(WEIGHT, bin, axis))
            total = total + load(self.histogram, self.cell(SUM, bin, axis))
            excess = total - mean * left
            score = excess * excess * weight / maximum(left * (weight - left), 1.0)
            store(self.below, _SCORE + bin * LANES, score)
            store(self.below, _WEIGHT + bin * LANES, left)

    @inline
    def keep_best(self, index: int, axis: int, first: int, stop: int, weight: float) -> None:
        tree, gains, last = self.tree, load(self.gains, axis), load(self.last_bin, axis)
        firsts, n_left = load(self.first_bin, axis), broadcast(0.0)
        most_rows = tree.rows_at(tree.sums, index) - tree.least_rows
        for bin in range(first, stop):
            gain = maximum(load(self.below, _SCORE + bin * LANES), 0.0)
            left = load(self.below, _WEIGHT + bin * LANES)
            wins = (left > 0.0) & (left < weight) & (gain > gains * (1 + TOLERANCE))
            if tree.least_rows > 1:
                n_left = n_left + load(self.histogram, self.cell(self.n_channels, bin, axis))
                wins = wins & (n_left >= float(tree.least_rows)) & (n_left <= most_rows)
            gains, last = where(wins, gain, gains), where(wins, bin, last)
            firsts = where(wins, first, firsts)
        store(self.gains, axis, gains)
        store(self.first_bin, axis, firsts)
        store(self.last_bin, axis, last)

    @kernel
    def find_split(self, index: int) -> None:
        """Give a leaf its best split and gain, and leave each axis's best in the arrays."""
        tree, rows, node = self.tree, self.tree.rows, self.tree.nodes[index]
        node.gain = _NO_GAIN
        for axis in range(0, rows.stride, LANES):
            store(self.gains, axis, broadcast(_NO_GAIN))
        is_small = tree.rows_at(tree.sums, index) < 2 * tree.least_rows
        if is_small or node.loss == 0 or node.depth >= tree.max_depth:
            return
        self.fill_histogram(index)
        self.channels[self.n_channels], weight = self.rows_channel, 0.0
        for channel in range(maximum(rows.targets.n_classes, WEIGHT + 1)):
            weight += tree.sums[index * tree.width + channel]
        for axis in range(rows.n_axes):
            if rows.is_set[axis]:
                self.sort_categories(index, axis, weight)
        for axis in range(0, rows.stride, LANES):
            stop = int(greatest(load(rows.n_bins, axis)))
            # The second time, bin 0 goes right.
            for first in range(1 + int(greatest(load(rows.has_blanks, axis)))):
                if rows.targets.n_classes:
                    self.score_classes(index, axis, first, stop, weight)
                else:
                    self.score_numbers(index, axis, first, stop, weight)
                self.keep_best(index, axis, first, stop, weight)
            for place in range(self.n_channels + (tree.least_rows > 1)):
                for bin in range(stop):
                    store(self.histogram, self.cell(place, bin, axis), broadcast(0.0))
        for axis in range(rows.n_axes):
            if self.gains[axis] > maximum(node.gain * (1 + TOLERANCE), _NO_GAIN):
                node.gain, node.axis = self.gains[axis], axis
        if node.gain != _NO_GAIN:
            node.cut, node.flip = self.cut_of(node.axis), self.flip_of(node.axis)

    @inline
    def cut_of(self, axis: int) -> int:
        rows = self.tree.rows
        return NO_CUT if rows.is_set[axis] else rows.last_code(axis, int(self.last_bin[axis]))

    @inline
    def flip_of(self, axis: int) -> int:
        first, rows = int(self.first_bin[axis]), self.tree.rows
        if not rows.is_set[axis]:
            return first
        flip = 0
        for bin in range(rows.n_bins[axis]):
            is_right = bin < first or bin > self.last_bin[axis]
            flip |= int(is_right) << int(self.ranked[axis * _SET_BINS + bin])
        return flip

    def grow(self, n_leaves: int) -> None:
        """Split leaves until the tree has so many. It must have just been started."""
        assert 2 * n_leaves <= len(self.tree.nodes)
        _grow(self, n_leaves)

    def best_splits(self, count: int) -> list[PlanSplit]:
        """The best split of each of the best axes. The tree must be one leaf, just started."""
        _grow(self, 2)
        axes = np.argsort(-self.gains.astype(np.float32), kind="stable")[:count].tolist()
        return [
            (axis, int(self.cut_of(axis)), self.flip_of(axis))
            for axis in axes
            if self.gains[axis] != _NO_GAIN
        ]


def new_growth(tree: WorkingTree) -> Growth:
    stride, rows_channel = tree.rows.stride, tree.rows.targets.n_classes or SUM + 1
    return Growth(
        tree=tree,
        histogram=np.zeros((rows_channel + 1) * BINS * stride),
        channels=np.empty(rows_channel + 1, np.int32),
        below=np.empty(2 * BINS * LANES),
        gains=np.empty(stride),
        first_bin=np.zeros(stride, np.int32),
        last_bin=np.zeros(stride, np.int32),
        ranked=np.empty(stride * _SET_BINS, np.int32),
        keys=np.empty(_SET_BINS),
        direction=np.empty(rows_channel),
        size=BINS * stride,
        rows_channel=rows_channel,
    )


@entry
def _grow(growth: Growth, n_leaves: int) -> None:
    tree, n_searched = growth.tree, 0
    while tree.n_nodes < 2 * n_leaves - 1:
        best, most = 0, _NO_GAIN
        for index in range(tree.n_nodes):
            if tree.nodes[index].left == LEAF:
                if index >= n_searched:
                    growth.find_split(index)
                if tree.nodes[index].gain > maximum(most * (1 + TOLERANCE), _NO_GAIN):
                    best, most = index, tree.nodes[index].gain
        if most == _NO_GAIN:
            break
        node, n_searched = tree.nodes[best], tree.n_nodes
        node.left, node.right = n_searched, n_searched + 1
        tree.divide(node, tree.order)
        tree.n_nodes += 2
        for index in range(n_searched, tree.n_nodes):
            tree.nodes[index].left = LEAF
            tree.tally(index)
