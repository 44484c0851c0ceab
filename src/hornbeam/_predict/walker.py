"""The fast walker: takes rows through CART trees, and writes their leaves, values or labels.

A row's values are added in the order of the trees, so neither the size of a block nor the thread
that takes it changes a bit of the result.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._jit import Float64s, Int32s, Int64s, Record, UInt8s, entry, inline, record
from hornbeam._jit.simd import LANES, bit_count, inside_bits, lane_numbers, maximum, store, where
from hornbeam._predict.chains import (
    CHAINS,
    REACH,
    Chains,
    chain_buffers,
    finish_chains,
    finish_in_turn,
)
from hornbeam._predict.nodes import NOWHERE, CategoryNodes, ManyCategoryNodes, PackedNodes
from hornbeam._predict.rows import DenseRows, SkippingRows, SparseRows

LOOKUP, MEANS, SUMS, LABELS = range(4)
"""What a job finds. `SUMS` adds to what is there. `LABELS` is for one output of classes."""

_NO_FLOATS = np.empty(0)
_NO_INTEGERS = np.empty(0, np.intp)
NO_NAMES = np.empty(0, np.int32)
ALL_VOTE = np.empty(0, np.uint8)


@record
class PredictionJob(Record):
    """A range of rows to predict, the trees, and the arrays for the results."""

    nodes: PackedNodes | CategoryNodes | ManyCategoryNodes
    rows: DenseRows | SparseRows | SkippingRows
    chains: Chains
    reached: Int64s
    """By tree and row, the leaves of the chains that have just ended."""
    floats: Float64s
    """The means or sums, a row after a row. For `LABELS`, room for the sums of one block."""
    integers: Int64s
    """The labels, or the names of the leaves of all `n_rows` rows, a tree after a tree."""
    names: Int32s
    """For `LOOKUP`: what to write for each node."""
    voters: UInt8s
    """Empty, or for each tree a bit for each of `n_rows` rows, set if the tree votes on it."""
    goal: int = 0
    n_rows: int = 0
    block_rows: int = 0
    first: int = 0
    stop: int = 0


@entry
def run_job(job: PredictionJob) -> None:
    """Do rows `job.first` to `job.stop - 1`."""
    nodes, rows, sums = job.nodes, job.rows, job.floats
    n_trees = len(nodes.roots)
    adds_up = job.goal != LOOKUP
    for first in range(job.first, job.stop, job.block_rows):
        count = min(job.block_rows, job.stop - first)
        start = 0 if job.goal == LABELS else first * nodes.width
        if adds_up and job.goal != SUMS:
            for at in range(start, start + count * nodes.width):
                sums[at] = 0.0
        job.chains.first_cell = rows.open(first, first + count)
        # Few rows go down several trees together, so that there are always enough chains.
        together = len(job.reached) // count if len(nodes.numbers) < REACH else 1
        for first_tree in range(0, n_trees, together):
            stop_tree = min(first_tree + together, n_trees)
            _find_leaves(job, first_tree, stop_tree, first, count)
            if adds_up:
                _add_values(job, stop_tree - first_tree, count, start)
            else:
                _name_leaves(job, first_tree, stop_tree, first, count)
        rows.close(first, first + count)
        if adds_up and job.goal != SUMS:
            _conclude(job, first, count, start)


@inline
def _find_leaves(
    job: PredictionJob, first_tree: int, stop_tree: int, first: int, count: int
) -> None:
    nodes, rows, chains, voters = job.nodes, job.rows, job.chains, job.voters
    chains.first_place, chains.column_stride = nodes.roots[first_tree], rows.column_stride
    n_chains = 0
    for tree in range(first_tree, stop_tree):
        root, slot = int(nodes.roots[tree]) - chains.first_place, (tree - first_tree) * count
        for row in range(0, count, LANES):
            store(chains.places, n_chains, rows.starting_places(tree, row) + root)
            store(chains.offsets, n_chains, (lane_numbers() + row) * rows.row_stride)
            store(chains.slots, n_chains, lane_numbers() + (slot + row))
            chosen = inside_bits(row, count)
            if len(voters):
                bit = tree * ((job.n_rows + 7) & -8) + first + row
                votes = int(voters[bit >> 3]) | int(voters[min(bit + 8 >> 3, len(voters) - 1)]) << 8
                chosen &= votes >> (bit & 7)
                chains.move(n_chains, chosen, n_chains)
            n_chains += bit_count(chosen)
    if nodes.leans_left or n_chains == 1:
        finish_in_turn(chains, nodes, rows.cells, n_chains)
    else:
        finish_chains(chains, nodes, rows.cells, n_chains, nodes.usual_depths[first_tree])
    if len(voters):
        for slot in range((stop_tree - first_tree) * count):
            job.reached[slot] = NOWHERE
    for at in range(n_chains):
        job.reached[chains.ended_slots[at]] = chains.first_place + int(chains.leaves[at])


@inline
def _add_values(job: PredictionJob, n_trees: int, count: int, start: int) -> None:
    nodes, sums, reached = job.nodes, job.floats, job.reached
    for slot in range(0, n_trees * count, count):
        if nodes.one_number:
            for row in range(count):
                sums[start + row] += nodes.numbers[reached[slot + row]]
        else:
            for row in range(count):
                at = nodes.first_entry(reached[slot + row])
                while at >= 0:
                    output, amount, at = nodes.entry(at)
                    sums[start + row * nodes.width + output] += amount


@inline
def _name_leaves(
    job: PredictionJob, first_tree: int, stop_tree: int, first: int, count: int
) -> None:
    out, reached, names = job.integers, job.reached, job.names
    for tree in range(first_tree, stop_tree):
        slot, own = (tree - first_tree) * count, tree * job.n_rows + first
        for row in range(count):
            out[own + row] = names[reached[slot + row] >> 1]


@inline
def _conclude(job: PredictionJob, first: int, count: int, start: int) -> None:
    means, width, n_trees = job.floats, job.nodes.width, len(job.nodes.roots)
    if n_trees > 1:
        for at in range(start, start + count * width):
            means[at] /= n_trees
    if job.goal == LABELS:
        for row in range(count):
            best, most = 0, means[row * width]
            for label in range(1, width):
                mean = means[row * width + label]
                best = where(mean > most, label, best)
                most = maximum(mean, most)
            job.integers[first + row] = best


class PredictionRequest(NamedTuple):
    """What one call wants. The fields are those of `PredictionJob`."""

    n_rows: int
    goal: int
    out: NDArray[Any]
    names: NDArray[np.int32]
    voters: NDArray[np.uint8]
    block_rows: int


class Walker:
    """Per-thread buffers for a prediction. They are reused, but keep none of a request's arrays."""

    def __init__(self, nodes: PackedNodes, rows: DenseRows, n_chains: int = CHAINS) -> None:
        self.nothing = np.empty(0, rows.cells.dtype)
        self.job = PredictionJob(
            nodes=nodes,
            rows=rows,
            chains=Chains(**chain_buffers(n_chains)),
            reached=np.empty(n_chains, np.int64),
            floats=_NO_FLOATS,
            integers=_NO_INTEGERS,
            names=NO_NAMES,
            voters=ALL_VOTE,
        )

    def work(self, request: PredictionRequest, window: Any, first: int, stop: int) -> None:
        # Pointing a job at an array takes a microsecond, so only what the goal needs is set.
        job = self.job
        job.n_rows, goal, out, names, voters, job.block_rows = request
        job.goal, job.first, job.stop = goal, first, stop
        if goal == LOOKUP:
            job.integers, job.names = out, names
        elif goal == LABELS:
            job.integers, job.floats = out, np.empty(job.block_rows * job.nodes.width)
        else:
            job.floats = out
        if voters is not job.voters:
            job.voters = voters
        job.rows.point_at(window, first)
        run_job(job)
        job.rows.let_go(self.nothing)
        if goal != LOOKUP:
            job.floats = _NO_FLOATS
        if job.integers is out:
            job.integers = _NO_INTEGERS
        if voters is not ALL_VOTE:
            job.voters = ALL_VOTE


class FewRowsWalker(Walker):
    """Copies a few rows in and their results out, which is quicker than pointing a job at them."""

    def __init__(self, nodes: PackedNodes, room: NDArray[Any]) -> None:
        n_rows, n_columns = room.shape
        rows = DenseRows(cells=room.reshape(-1), row_stride=n_columns)
        super().__init__(nodes, rows, min(CHAINS, n_rows * len(nodes.roots)))
        self.room = room
        self.means, self.labels = np.empty((n_rows, nodes.width)), np.empty((n_rows, 1), np.intp)
        self.job.floats, self.job.integers = self.means.reshape(-1), self.labels.reshape(-1)
        self.job.block_rows = n_rows

    def predict(self, matrix: NDArray[Any], goal: int) -> NDArray[Any]:
        job, n_rows = self.job, len(matrix)
        self.room[:n_rows] = matrix
        job.goal, job.stop = goal, n_rows
        run_job(job)
        return (self.means if goal == MEANS else self.labels)[:n_rows].copy()
