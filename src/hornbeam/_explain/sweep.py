"""The kernel of partial dependence: takes all rows and all points of a grid down a tree together.

Three sets go down: the rows, the grid's *inner* points (the values of its last column) and its
*outer* points (the values of its other columns). A split divides the one set that has its column,
and hands the other two to both children. So each leaf is visited once, by just the rows and points
that meet there, and adds its value to those points.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._jit import Float64s, Int8s, Int32s, Int64s, Record, entry, inline, kernel, record
from hornbeam._jit.simd import (
    LANES,
    bit_count,
    bits_of,
    compress,
    float_from_bits,
    gather,
    inside_bits,
    lane_bits,
    lane_numbers,
    load,
    prefetch,
    store,
    where,
)
from hornbeam._predict.nodes import (
    COLUMN,
    COLUMN_BITS,
    LINK,
    CategoryNodes,
    ManyCategoryNodes,
    PackedNodes,
)

ROWS, OUTER, INNER = range(3)

# A node that waits has a place, a first and a stop in each set, and a share.
_FRAME = 8
_NOTHING = np.empty(0)


@record
class Sweep(Record):
    """A block of rows, a grid, and the sums of the leaves' values at each point."""

    nodes: PackedNodes | CategoryNodes | ManyCategoryNodes
    cells: Float64s
    """A column after a column: the grid's for its own columns, and the rows' for the others."""
    starts: Int64s
    sets: Int8s
    """For each column, where its cells begin, and which set has it."""
    order: Int32s
    """The rows, the outer points and the inner points. A node's part of each is one range."""
    spare: Int32s
    weights: Float64s
    """Of the rows, or empty if each counts once."""
    node_weights: Float64s
    """Empty, or by place. They then stand in for the rows: each child gets its share."""
    sums: Float64s
    """By output, curve, outer point and inner point."""
    stack: Int64s
    n_rows: int
    n_outer: int
    n_inner: int
    has_curve_per_row: bool
    inner_rises: bool
    """Whether the inner points are rising numbers, which every split leaves in their order."""

    @inline
    def divide(self, first: int, stop: int, number: float, column: int) -> int:
        """Bring the items that go left to the front, and say where the others begin."""
        nodes, order, cells = self.nodes, self.order, self.cells
        start, middle, spare = self.starts[column & COLUMN_BITS], first, self.spare
        # Lanes are written beyond `stop`, so what lies there is put back.
        beyond, n_right = load(order, stop), 0
        for at in range(first, stop, LANES):
            items, inside = load(order, at), inside_bits(at, stop)
            own = where(lane_numbers() < stop - at, items, 0)
            left = lane_bits(nodes.go_left_at(gather(cells, start, own), number, column)) & inside
            store(order, middle, compress(items, left))
            store(spare, n_right, compress(items, left ^ inside))
            middle += bit_count(left)
            n_right += bit_count(left ^ inside)
        for at in range(0, n_right, LANES):
            store(order, middle + at, load(spare, at))
        store(order, stop, beyond)
        return middle

    @inline
    def bisect(self, first: int, stop: int, number: float, column: int) -> int:
        """`divide` for rising inner points."""
        nodes, cells, count = self.nodes, self.cells, stop - first
        start = self.starts[column & COLUMN_BITS] - self.n_rows - self.n_outer
        while count > 1:
            half = count >> 1
            first += half * int(cells[start + first + half] <= number)
            count -= half
        return first + 1 - nodes.goes_right(float(cells[start + first]), number, column)

    @inline
    def weight_of(self, first: int, stop: int) -> float:
        if not len(self.weights):
            return float(stop - first)
        total = 0.0
        for at in range(first, stop):
            total += self.weights[self.order[at]]
        return total

    @inline
    def add_leaf(
        self, place: int, curve: int, weight: float, outer: int, outer_stop: int, a: int, b: int
    ) -> None:
        """Add a leaf to one curve, at some outer points and the inner points `a` to `b - 1`."""
        nodes, order, sums = self.nodes, self.order, self.sums
        n_curves = self.n_rows if self.has_curve_per_row else 1
        at = nodes.first_entry(place)
        while at >= 0:
            output, amount, at = nodes.entry(at)
            own, added = output * n_curves + curve, amount * weight
            for point in range(outer, outer_stop):
                line = (own * self.n_outer + int(order[point])) * self.n_inner
                if self.inner_rises:
                    line -= self.n_rows + self.n_outer
                    for cell in range(line + a, line + b):
                        sums[cell] += added
                else:
                    for inner in range(a, b):
                        sums[line + int(order[inner])] += added


@entry
def sweep_trees(job: Sweep, first_tree: int, stop_tree: int) -> None:
    for tree in range(first_tree, stop_tree):
        _sweep(job, int(job.nodes.roots[tree]))


@kernel
def _sweep(job: Sweep, root: int) -> None:
    numbers, words, stack = job.nodes.numbers, job.nodes.words, job.stack
    stack[0], stack[1], stack[7], top = root, 0, bits_of(1.0), _FRAME
    stack[2] = stack[3] = job.n_rows
    stack[4] = stack[5] = job.n_rows + job.n_outer
    stack[6] = job.n_rows + job.n_outer + job.n_inner
    while top:
        top -= _FRAME
        place, share = int(stack[top]), float_from_bits(stack[top + 7])
        row, row_stop = int(stack[top + 1]), int(stack[top + 2])
        outer, outer_stop = int(stack[top + 3]), int(stack[top + 4])
        inner, inner_stop = int(stack[top + 5]), int(stack[top + 6])
        while words[2 * place + LINK]:
            number, column = float(numbers[place]), int(words[2 * place + COLUMN])
            left = (place + int(words[2 * place + LINK])) & -2
            which = job.sets[column & COLUMN_BITS]
            if row_stop - row == 1:
                # A lone row needs no dividing, and waits mostly for memory.
                prefetch(numbers, left + int(words[2 * left + LINK]))
                prefetch(numbers, left + 2 + int(words[2 * (left + 2) + LINK]))
                if which == ROWS and not len(job.node_weights):
                    cell = float(job.cells[job.starts[column & COLUMN_BITS] + job.order[row]])
                    place = left + 2 * int(job.nodes.goes_right(cell, number, column))
                    continue
            # If both children are reached, the right one waits on the stack.
            stack[top], stack[top + 7] = left + 2, bits_of(share)
            stack[top + 1], stack[top + 2] = row, row_stop
            stack[top + 3], stack[top + 4] = outer, outer_stop
            stack[top + 5], stack[top + 6] = inner, inner_stop
            if which == INNER:
                if job.inner_rises:
                    middle = job.bisect(inner, inner_stop, number, column)
                else:
                    middle = job.divide(inner, inner_stop, number, column)
                has_left, has_right = inner < middle, middle < inner_stop
                stack[top + 5] = inner_stop = where(has_left, middle, inner_stop)
            elif which == OUTER:
                middle = job.divide(outer, outer_stop, number, column)
                has_left, has_right = outer < middle, middle < outer_stop
                stack[top + 3] = outer_stop = where(has_left, middle, outer_stop)
            elif len(job.node_weights):
                to_right = job.node_weights[(left >> 1) + 1] / job.node_weights[place >> 1]
                has_left, has_right = True, True
                stack[top + 7], share = bits_of(share * to_right), share * (1 - to_right)
            else:
                middle = job.divide(row, row_stop, number, column)
                has_left, has_right = row < middle, middle < row_stop
                stack[top + 1] = row_stop = where(has_left, middle, row_stop)
            place = left + 2 - 2 * int(has_left)
            top += _FRAME * int(has_left & has_right)
        if job.has_curve_per_row:
            for at in range(row, row_stop):
                job.add_leaf(place, int(job.order[at]), 1.0, outer, outer_stop, inner, inner_stop)
        else:
            weight = share * job.weight_of(row, row_stop)
            job.add_leaf(place, 0, weight, outer, outer_stop, inner, inner_stop)


class Grid(NamedTuple):
    """Every pair of an outer and an inner point."""

    columns: list[int]
    """Those of the outer points, and then that of the inner points if they have one."""
    outer: NDArray[np.float64]
    """A row for each point."""
    inner: NDArray[np.float64]
    inner_rises: bool = False


class SweepInput:
    """What all the sweeps of one block of rows share. `cells` has the rows' `columns`."""

    def __init__(
        self, grid: Grid, cells: NDArray[np.floating], columns: NDArray[np.intp], n_columns: int
    ) -> None:
        self.grid, self.n_rows = grid, len(cells)
        self.cells = np.empty(cells.size + grid.outer.size + len(grid.inner))
        self.cells[: cells.size].reshape(cells.T.shape)[:] = cells.T
        self.cells[cells.size :] = np.append(grid.outer.T, grid.inner)
        self.starts, self.sets = np.zeros(n_columns, np.int64), np.full(n_columns, ROWS, np.int8)
        self.starts[columns] = self.n_rows * np.arange(len(columns))
        self.starts[grid.columns] = cells.size + len(grid.outer) * np.arange(len(grid.columns))
        self.sets[grid.columns] = INNER
        self.sets[grid.columns[: grid.outer.shape[1]]] = OUTER

    def new_sweep(
        self,
        nodes: PackedNodes,
        most_nodes: int,
        has_curve_per_row: bool = False,
        weights: NDArray[np.float64] | None = None,
        node_weights: NDArray[np.float64] = _NOTHING,
    ) -> Sweep:
        """No tree may have more than `most_nodes` nodes, nor split on a column that is not here."""
        counts = self.n_rows, len(self.grid.outer), len(self.grid.inner)
        n_curves = self.n_rows if has_curve_per_row else 1
        return Sweep(
            nodes=nodes,
            cells=self.cells,
            starts=self.starts,
            sets=self.sets,
            order=np.concatenate([np.arange(count, dtype=np.int32) for count in (*counts, LANES)]),
            spare=np.empty(max(counts) + LANES, np.int32),
            weights=_NOTHING if weights is None else weights,
            node_weights=node_weights,
            sums=np.zeros(nodes.width * n_curves * counts[1] * counts[2]),
            stack=np.empty(_FRAME * (most_nodes // 2 + 1), np.int64),
            n_rows=counts[0],
            n_outer=counts[1],
            n_inner=counts[2],
            has_curve_per_row=has_curve_per_row,
            inner_rises=self.grid.inner_rises,
        )
