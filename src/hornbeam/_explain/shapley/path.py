"""The way down: the splits from the root to the node in hand, and the flow into each."""

from typing import ClassVar

import numpy as np

from hornbeam._explain.shapley.forest import SIBLING, SoftForest, is_split, left_of
from hornbeam._jit import Array, Float64s, Int64s, Record, Records, inline, record
from hornbeam._jit.simd import LANES, Lanes, broadcast, load, minimum, store, total, where
from hornbeam._predict.nodes import COLUMN, COLUMN_BITS


@record
class Level(Record):
    """One split on the path."""

    slot: int = 0
    """That of its column."""
    earlier: int = 0
    """The level of the last split above on the same column."""
    share: float = 0.0
    """Of the child that is taken first."""
    cover: float = 0.0
    """Of the column, down to the child in hand."""
    second: int = 0
    """The place of the other child."""
    sign: float = 0.0
    """1 in the first child and -1 in the second: the sign of the pull of a row that gets there."""


@record
class Path(Record):
    """The path of one row, with a point in each lane.

    The root is at level 1. Level 0 stands for no split: it covers all, and all rows meet it.
    """

    levels: Records[Level]
    last_levels: Int64s
    """For each slot, the deepest level that tests its column."""
    cells: Float64s
    """For each slot, `stride` rows."""
    pulls: Float64s
    """For each level, s of `stride` rows."""
    slopes: Float64s
    gains: Float64s
    """For each level, a and b of `point_stride` points."""
    flows: Float64s
    """For each level, a block."""
    first_point: int = 0

    is_one_row: ClassVar[bool] = True
    # As constants, these take the loops over rows and points out of the code for one row.
    stride: ClassVar[int] = LANES
    point_stride: ClassVar[int] = LANES
    n_rows: ClassVar[int] = 1
    n_points: ClassVar[int] = 1
    """How many times the lanes must be filled with points."""
    block: ClassVar[int] = LANES
    """The length of a block, for these rows and this tree."""

    @inline
    def read_rows(self, cells: Array, first: int, stop: int) -> None:
        """`cells` has each row's cell for each slot."""
        n_slots = len(self.last_levels)
        for slot in range(n_slots):
            store(self.cells, slot * LANES, broadcast(cells[first * n_slots + slot]))

    @inline
    def start(self, forest: SoftForest, tree: int) -> None:
        self.first_point = forest.first_points[tree]
        store(self.flows, LANES, load(forest.weights, self.first_point))

    @inline
    def by_point(self, array: Array, at: int) -> Lanes:
        """Numbers that depend on the point alone."""
        return load(array, at)

    @inline
    def by_row(self, array: Array, at: int) -> float:
        """One row's sum over the points."""
        return total(load(array, at))

    @inline
    def enter(self, forest: SoftForest, depth: int, place: int) -> int:
        """Put a split on the path. Returns the child to take first."""
        nodes, level = forest.nodes, self.levels[depth]
        left = left_of(nodes, place)
        first = left + SIBLING * int(forest.right_is_larger[left >> 1])
        level.slot = int(forest.slots[nodes.words[2 * place + COLUMN] & COLUMN_BITS])
        level.earlier = self.last_levels[level.slot]
        self.last_levels[level.slot] = depth
        level.share, level.second = forest.shares[first >> 1], 2 * left + SIBLING - first
        cover = self.levels[level.earlier].cover
        level.cover, level.sign = cover * level.share, 1.0

        for point in range(0, self.n_points, LANES):
            chance = load(forest.points, self.first_point + point)
            inverse = 1.0 / (chance + (1.0 - chance) * cover)
            store(self.slopes, depth * self.point_stride + point, chance * inverse)
            store(self.gains, depth * self.point_stride + point, cover * inverse * inverse)
        self._test_rows(forest, depth, place, first != left)
        if is_split(nodes, first):
            self._flow_to_first(depth)
        return first

    @inline
    def _test_rows(self, forest: SoftForest, depth: int, place: int, right_first: bool) -> None:
        nodes, level, cells, pulls = forest.nodes, self.levels[depth], self.cells, self.pulls
        number, column = float(nodes.numbers[place]), int(nodes.words[2 * place + COLUMN])
        own, above = depth * self.stride, level.earlier * self.stride
        source, sign = level.slot * self.stride, self.levels[level.earlier].sign
        to_first, to_second = forest.shares[level.second >> 1], -level.share
        if_left = where(right_first, to_second, to_first)
        if_right = where(right_first, to_first, to_second)
        for row in range(0, self.n_rows, LANES):
            goes_left = nodes.go_left_at(load(cells, source + row), number, column)
            is_met = load(pulls, above + row) * sign > 0.0
            store(pulls, own + row, where(is_met, where(goes_left, if_left, if_right), 0.0))

    @inline
    def _flow_to_first(self, depth: int) -> None:
        flows, slopes, share, block = self.flows, self.slopes, self.levels[depth].share, self.block
        at, first_point = depth * block, depth * self.point_stride
        for row in range(0, self.n_rows, LANES):
            pull = load(self.pulls, depth * self.stride + row)
            point, stop = first_point, first_point + self.n_points
            while True:  # A loop of so few turns is quicker with its only test at the end.
                part = pull * self.by_point(slopes, point) + share
                store(flows, at + block, load(flows, at) * part)
                at, point = at + LANES, point + 1
                if point == stop:
                    break

    @inline
    def turn(self, forest: SoftForest, depth: int) -> int:
        """Go on from the first child of a split to the second, and return that."""
        level, flows, block = self.levels[depth], self.flows, self.block
        second, level.sign = level.second, -1.0
        if is_split(forest.nodes, second):  # Then so was the larger child, and it has its flow.
            level.cover = self.levels[level.earlier].cover * forest.shares[second >> 1]
            for at in range(depth * block, (depth + 1) * block, LANES):
                store(flows, at + block, load(flows, at) - load(flows, at + block))
        return second

    @inline
    def leave(self, depth: int) -> None:
        self.last_levels[self.levels[depth].slot] = self.levels[depth].earlier


@record
class RowsPath(Path):
    """The same with a row in each lane, and the points one after another."""

    is_one_row: ClassVar[bool] = False
    stride: int  # type: ignore[misc]
    point_stride: int  # type: ignore[misc]
    n_rows: int = 0  # type: ignore[misc]
    n_points: int = 0  # type: ignore[misc]
    block: int = 0  # type: ignore[misc]

    @inline
    def read_rows(self, cells: Array, first: int, stop: int) -> None:
        self.n_rows, n_slots = minimum(self.stride, stop - first), len(self.last_levels)
        for row in range(self.n_rows):
            for slot in range(n_slots):
                self.cells[slot * self.stride + row] = cells[(first + row) * n_slots + slot]

    @inline
    def start(self, forest: SoftForest, tree: int) -> None:
        self.first_point, self.n_points = forest.first_points[tree], forest.n_points[tree]
        self.block = at = ((self.n_rows + LANES - 1) & -LANES) * self.n_points
        for _ in range(0, self.n_rows, LANES):
            for point in range(self.first_point, self.first_point + self.n_points):
                store(self.flows, at, broadcast(forest.weights[point]))
                at += LANES

    @inline
    def by_point(self, array: Array, at: int) -> Lanes:
        return broadcast(array[at])

    @inline
    def by_row(self, array: Array, at: int) -> float:
        return array[at]


def aligned_zeros(length: int) -> Array:
    """Lanes that straddle two cache lines take twice as long to move."""
    room = np.zeros(length + LANES)
    return room[-room.ctypes.data // room.itemsize % LANES :][:length]


def new_path(forest: SoftForest, n_rows: int) -> Path:
    """For up to `n_rows` rows: a multiple of the lanes, or 1 if the points fit them."""
    stride = max(n_rows, LANES)
    n_levels, n_slots, n_points = forest.n_levels + 2, len(forest.columns), forest.n_points.max()
    point_stride = n_points + -n_points % LANES
    sizes = {"stride": stride, "point_stride": point_stride} if n_rows > 1 else {}
    path = (RowsPath if n_rows > 1 else Path)(
        levels=Records(Level, n_levels),
        last_levels=np.zeros(n_slots, np.int64),
        cells=aligned_zeros(n_slots * stride),
        pulls=aligned_zeros(n_levels * stride),
        slopes=aligned_zeros(n_levels * point_stride),
        gains=aligned_zeros(n_levels * point_stride),
        flows=aligned_zeros(n_levels * n_points * stride),
        **sizes,
    )
    path.levels[0].cover = path.levels[0].sign = path.pulls[:stride] = 1.0
    return path
