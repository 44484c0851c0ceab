"""The way up: the means of finished subtrees, and what each split adds to its column."""

import numpy as np

from hornbeam._explain.shapley.forest import SoftForest
from hornbeam._explain.shapley.path import Path, aligned_zeros
from hornbeam._jit import Array, Bools, Float64s, Int64s, Record, inline, record
from hornbeam._jit.simd import LANES, bit_count, broadcast, load, lowest_bit, store, where
from hornbeam._predict.nodes import PackedNodes

_ZEROS = 0
"""Where `numbers` has the mean of any class that a subtree lacks."""


@record
class SubtreeMeans(Record):
    """A stack of subtrees that wait for their siblings. Each has a mean for some of the outputs.

    A class costs nothing in the subtrees that lack it. Output `k` of subtree `i` is *entry*
    `i * width + k`. In `numbers` it owns lanes for a leaf's value, and further on a block.
    """

    present: Int64s
    """For each subtree, `n_words` words of 32 bits: the outputs that it has."""
    is_leaf: Bools
    """For each subtree."""
    numbers: Float64s
    centres: Float64s
    """Taken off the leaves' values, so that a large mean costs no digits."""
    is_mirror: Bools
    """Whether an output is the first of two classes, whose values are minus the other's."""
    wanted: Int64s
    """The other outputs, as bits."""
    totals: Float64s
    """For each slot, for each output, the Shapley values of `Path.stride` rows so far."""
    width: int
    n_words: int
    first_block: int

    @inline
    def put_leaf(self, nodes: PackedNodes, top: int, place: int) -> None:
        self.is_leaf[top], at = True, nodes.first_entry(place)
        while at >= 0:
            output, amount, at = nodes.entry(at)
            self.present[top * self.n_words + (output >> 5)] |= 1 << (output & 31)
            entry = top * self.width + output
            store(self.numbers, (entry + 1) * LANES, broadcast(amount - self.centres[output]))

    @inline
    def join(self, path: Path, depth: int, top: int) -> int:
        """Put a split in place of its children, `top` and `top + 1`. Returns the work done."""
        present, width, slot, work = self.present, self.width, path.levels[depth].slot, 0
        first_is_leaf, second_is_leaf = self.is_leaf[top], self.is_leaf[top + 1]
        self.is_leaf[top] = False
        for word in range(self.n_words):
            at = top * self.n_words + word
            in_first, in_second = int(present[at]), int(present[at + self.n_words])
            bits = (in_first | in_second) & int(self.wanted[word])
            present[at], present[at + self.n_words] = bits, 0
            if path.is_one_row:
                work += self._join_lanes(path, depth, top, 32 * word, bits)
                continue
            while bits:
                bit = lowest_bit(bits)
                bits &= bits - 1
                output = 32 * word + bit
                entry, totals = top * width + output, (slot * width + output) * path.stride
                mean = self.first_block + entry * path.block
                first = where(first_is_leaf, (entry + 1) * LANES, mean)
                second = where(
                    second_is_leaf, (entry + width + 1) * LANES, mean + width * path.block
                )
                first = where(in_first >> bit & 1 != 0, first, _ZEROS)
                second = where(in_second >> bit & 1 != 0, second, _ZEROS)
                if first_is_leaf:  # Then so is the smaller child.
                    self._join_numbers(path, depth, first, second, mean, totals)
                else:
                    self._join_blocks(path, depth, first, second, mean, totals)
                work += path.block
        return work + path.block

    @inline
    def _join_lanes(self, path: Path, depth: int, top: int, first_output: int, bits: int) -> int:
        """One row keeps its means where a leaf has its value, with zeros for absent outputs."""
        numbers, level, at = self.numbers, path.levels[depth], depth * LANES
        pull, own = load(path.pulls, at), (top * self.width + first_output + 1) * LANES
        part = pull * load(path.slopes, at) + level.share
        gain = pull * load(path.gains, at) * load(path.flows, at)
        totals, work = (level.slot * self.width + first_output) * LANES, LANES * bit_count(bits)
        while bits:
            lanes = lowest_bit(bits) * LANES
            bits &= bits - 1
            other = load(numbers, own + self.width * LANES + lanes)
            gap = load(numbers, own + lanes) - other
            store(numbers, own + self.width * LANES + lanes, broadcast(0.0))
            store(numbers, own + lanes, part * gap + other)
            store(self.totals, totals + lanes, load(self.totals, totals + lanes) + gain * gap)
        return work

    @inline
    def _join_numbers(
        self, path: Path, depth: int, first: int, second: int, mean: int, totals: int
    ) -> None:
        """Half of all splits are between two leaves, and need half of the arithmetic."""
        numbers, flows, slopes, gains = self.numbers, path.flows, path.slopes, path.gains
        flow, first_point = depth * path.block, depth * path.point_stride
        gap = numbers[first] - numbers[second]
        middle = numbers[second] + path.levels[depth].share * gap
        for row in range(0, path.n_rows, LANES):
            pull, total = load(path.pulls, depth * path.stride + row) * gap, broadcast(0.0)
            point, stop = first_point, first_point + path.n_points
            while True:
                store(numbers, mean, pull * slopes[point] + middle)
                total = total + load(flows, flow) * gains[point]
                flow, mean, point = flow + LANES, mean + LANES, point + 1
                if point == stop:
                    break
            store(self.totals, totals + row, load(self.totals, totals + row) + pull * total)

    @inline
    def _join_blocks(
        self, path: Path, depth: int, first: int, second: int, mean: int, totals: int
    ) -> None:
        numbers, flows, slopes, gains = self.numbers, path.flows, path.slopes, path.gains
        flow, first_point = depth * path.block, depth * path.point_stride
        first_step = LANES * int(first >= self.first_block)
        second_step = LANES * int(second >= self.first_block)
        share = path.levels[depth].share
        for row in range(0, path.n_rows, LANES):
            pull, total = load(path.pulls, depth * path.stride + row), broadcast(0.0)
            point, stop = first_point, first_point + path.n_points
            while True:
                other = load(numbers, second)
                gap = load(numbers, first) - other
                store(numbers, mean, (pull * slopes[point] + share) * gap + other)
                total = total + load(flows, flow) * gains[point] * gap
                flow, mean = flow + LANES, mean + LANES
                first, second = first + first_step, second + second_step
                point += 1
                if point == stop:
                    break
            store(self.totals, totals + row, load(self.totals, totals + row) + pull * total)

    @inline
    def drop_root(self) -> None:
        for word in range(self.n_words):
            self.present[word] = 0
        for output in range(self.width):
            store(self.numbers, (output + 1) * LANES, broadcast(0.0))


def new_means(forest: SoftForest, stride: int, centres: Array, is_mirror: Array) -> SubtreeMeans:
    # A subtree waits only while its smaller sibling, of under half their nodes, is in hand.
    height, width = min(forest.most_nodes.bit_length(), forest.n_levels + 1), len(centres)
    first_block = (height * width + 1) * LANES
    n_words, outputs = -(-width // 32), np.flatnonzero(~is_mirror)
    wanted = np.zeros(n_words, np.int64)
    np.add.at(wanted, outputs >> 5, 1 << (outputs & 31))
    return SubtreeMeans(
        present=np.zeros(height * n_words, np.int64),
        is_leaf=np.zeros(height, bool),
        wanted=wanted,
        n_words=n_words,
        numbers=aligned_zeros(first_block + height * width * forest.n_points.max() * stride),
        centres=centres,
        is_mirror=is_mirror,
        totals=aligned_zeros(len(forest.columns) * width * stride),
        width=width,
        first_block=first_block,
    )
