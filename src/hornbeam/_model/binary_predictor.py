"""The predictor of CART trees and forests: parts a table into jobs for `_engine.predict`."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.table import Table
from hornbeam._engine.predict.chains import Chains
from hornbeam._engine.predict.jobs import LABELS, LOOKUP, MEANS, SUMS, Job, run_job
from hornbeam._engine.predict.nodes import Nodes
from hornbeam._engine.predict.rows import Rows, SkippingRows, SparseRows, Spines
from hornbeam._model.batches import batches_of
from hornbeam._model.layout import find_spines, lay_out, likeliest_labels, preorder_numbers
from hornbeam._model.model import Model
from hornbeam._model.predictor import Predictor
from hornbeam._threads import run_in_threads, thread_count

_CHAINS = 1024
# A thread's room for a block of sparse rows, or for its sums, fits the second-level cache.
_SCRATCH_CELLS = 2**16
# A step takes about 2 ns. Waking a thread costs 50 µs, and Ctrl-C waits for the end of a task.
_LEAST_TASK_STEPS = 60_000
_MOST_TASK_STEPS = 20_000_000
_INTERPRETED_COST = 4
_CELLS_READ_PER_STEP = 4
# Up to this size, copying rows into a standing job is quicker than making a job for them.
_FEW_ROWS, _FEW_CELLS = 8, 2**13

_NO_FLOATS = np.empty(0)
_NO_INTEGERS = np.empty(0, np.intp)
_NO_NAMES = np.empty(0, np.int32)
_ALL_VOTE = np.empty(0, np.uint8)


class BinaryPredictor(Predictor):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._nodes, self._steps_per_row = lay_out(list(batches_of(model)), model.target)
        self._n_trees, self._width = len(model.trees), model.target.width
        self._few_rows = min(
            _FEW_ROWS, max(1, _FEW_CELLS // (model.schema.n_columns + self._width))
        )
        self._standing: dict[np.dtype[Any], list[_StandingJob]] = {}

    @cached_property
    def _preorder(self) -> NDArray[np.int32]:
        return preorder_numbers(batches_of(self.model))

    @cached_property
    def _node_labels(self) -> NDArray[np.int32]:
        return likeliest_labels(self.trees[0]).take(self._preorder)

    @cached_property
    def _spines(self) -> Spines:
        return find_spines(self.trees, self._nodes, self.model.schema.n_columns)

    def leaves(self, table: Table, n_jobs: int | None = 1) -> NDArray[np.intp]:
        leaves = np.empty((self._n_trees, table.n_rows), np.intp)
        self._run(table, n_jobs, LOOKUP, leaves, names=self._preorder)
        return leaves.T

    def values(self, table: Table, n_jobs: int | None = 1) -> NDArray[np.float64]:
        if table.n_rows <= self._few_rows and table.sparse is None:
            return self._run_few(table.matrix(), MEANS)
        means = np.empty((table.n_rows, self._width))
        self._run(table, n_jobs, MEANS, means)
        return means

    def labels(self, table: Table, n_jobs: int | None = 1) -> NDArray[np.intp]:
        if self.target.n_outputs > 1:
            return super().labels(table, n_jobs)
        if table.n_rows <= self._few_rows and table.sparse is None:
            return self._run_few(table.matrix(), LABELS)
        labels = np.empty((table.n_rows, 1), np.intp)
        # A tree's label for each node saves adding up shares, given rows enough to repay it.
        if self._n_trees == 1 and table.n_rows * self._width > len(self._nodes.numbers):
            self._run(table, n_jobs, LOOKUP, labels, names=self._node_labels)
        else:
            self._run(table, n_jobs, LABELS, labels)
        return labels

    def sums(
        self, table: Table, voters: NDArray[np.uint8], n_jobs: int | None = 1
    ) -> NDArray[np.float64]:
        """Add up only some trees for each row. `voters` has a row of packed bits for each tree."""
        sums = np.empty((table.n_rows, self._width))
        self._run(table, n_jobs, SUMS, sums, voters=voters.reshape(-1))
        return sums

    def _sparse_rows(self, matrix: Any, block_rows: int) -> SparseRows:
        n_columns = matrix.shape[1]
        fields = {
            "cells": np.zeros(block_rows * n_columns, matrix.dtype),
            "row_stride": n_columns,
            "column_stride": 1,
            "n_columns": n_columns,
            "values": matrix.data,
            "columns": matrix.indices,
            "starts": matrix.indptr,
        }
        if not self._nodes.leans_left:
            return SparseRows(**fields)
        departures = np.empty(block_rows * self._n_trees, np.int64)
        return SkippingRows(**fields, spines=self._spines, departures=departures)

    def _run_few(self, matrix: NDArray[Any], goal: int) -> NDArray[Any]:
        # A job is off the list while in use, which makes threads, signals and forks harmless.
        idle = self._standing.setdefault(matrix.dtype, [])
        try:
            job = idle.pop()
        except IndexError:
            shape = (self._few_rows, matrix.shape[1])
            job = _StandingJob(self._nodes, np.empty(shape, matrix.dtype), self._steps_per_row)
        result = job.run(matrix, goal)
        idle.append(job)
        return result

    def _run(
        self,
        table: Table,
        n_jobs: int | None,
        goal: int,
        out: NDArray[Any],
        names: NDArray[np.int32] = _NO_NAMES,
        voters: NDArray[np.uint8] = _ALL_VOTE,
    ) -> None:
        n_rows, steps_per_row = table.n_rows, self._steps_per_row
        block_rows = min(n_rows, _CHAINS, max(1, _MOST_TASK_STEPS // steps_per_row))
        if goal != LOOKUP:
            block_rows = min(block_rows, max(16, _SCRATCH_CELLS // self._width))
        if table.sparse is None:
            source = table.block(0, table.n_columns)
            source = source if source.flags.forc else np.ascontiguousarray(source)
        else:
            source = table.sparse.tocsr()
            block_rows = min(block_rows, max(1, _SCRATCH_CELLS // table.n_columns))
            steps_per_row += source.nnz // n_rows
        steps = n_rows * steps_per_row
        n_threads = thread_count(n_jobs) if steps >= 2 * _LEAST_TASK_STEPS else 1
        n_threads = max(1, min(n_threads, steps // _LEAST_TASK_STEPS))

        def new_job() -> Job:
            floats = np.empty(block_rows * self._width if goal == LABELS else 0)
            return Job(
                nodes=self._nodes,
                rows=_dense_rows(source, steps_per_row)
                if table.sparse is None
                else self._sparse_rows(source, block_rows),
                chains=_chains(min(_CHAINS, block_rows * self._n_trees)),
                floats=out.reshape(-1) if goal in (MEANS, SUMS) else floats,
                integers=_NO_INTEGERS if goal in (MEANS, SUMS) else out.reshape(-1),
                names=names,
                voters=voters,
                goal=goal,
                n_rows=n_rows,
                block_rows=block_rows,
            )

        idle = [new_job()]
        run = run_job.choose(idle[0], steps=steps * _INTERPRETED_COST)

        def do_rows(bounds: tuple[int, int]) -> None:
            try:
                job = idle.pop()
            except IndexError:
                job = new_job()
            job.first, job.stop = bounds
            run(job)
            idle.append(job)

        n_threads = n_threads if run_job.is_compiled(run) else 1
        run_in_threads(do_rows, _tasks(n_rows, steps, n_threads), n_threads)


def _tasks(n_rows: int, steps: int, n_threads: int) -> list[tuple[int, int]]:
    """Ranges of rows, as many for each thread."""
    n_tasks = min(n_rows, n_threads * (1 + steps // (n_threads * _MOST_TASK_STEPS)))
    return [(n_rows * task // n_tasks, n_rows * (task + 1) // n_tasks) for task in range(n_tasks)]


class _StandingJob:
    """A job for a few rows that is kept between calls, with its own input and output."""

    def __init__(self, nodes: Nodes, matrix: NDArray[Any], steps_per_row: int) -> None:
        n_rows = len(matrix)
        self.matrix, self.steps = matrix, steps_per_row * _INTERPRETED_COST
        self.means, self.labels = np.empty((n_rows, nodes.width)), np.empty((n_rows, 1), np.intp)
        self.job = Job(
            nodes=nodes,
            rows=_dense_rows(matrix, steps_per_row),
            chains=_chains(min(_CHAINS, n_rows * len(nodes.roots))),
            floats=self.means.reshape(-1),
            integers=self.labels.reshape(-1),
            names=_NO_NAMES,
            voters=_ALL_VOTE,
            goal=MEANS,
            n_rows=n_rows,
            block_rows=n_rows,
        )
        self.compiled: Any = None

    def run(self, matrix: NDArray[Any], goal: int) -> NDArray[Any]:
        job, n_rows = self.job, len(matrix)
        self.matrix[:n_rows] = matrix
        job.goal, job.stop = goal, n_rows
        run = self.compiled
        if run is None:
            run = run_job.choose(job, steps=n_rows * self.steps)
            self.compiled = run if run_job.is_compiled(run) else None
        run(job)
        return (self.means if goal == MEANS else self.labels)[:n_rows].copy()


def _chains(count: int) -> Chains:
    places, offsets, slots, reached = np.empty((4, count), np.int64)
    return Chains(places=places, offsets=offsets, slots=slots, reached=reached)


def _dense_rows(matrix: NDArray[Any], steps_per_row: int) -> Rows:
    n_rows, n_columns = matrix.shape
    by_row = matrix.flags.c_contiguous
    return Rows(
        cells=(matrix if by_row else matrix.T).reshape(-1),
        row_stride=n_columns if by_row else 1,
        column_stride=1 if by_row else n_rows,
        n_columns=n_columns,
        seeks_blanks=n_columns <= _CELLS_READ_PER_STEP * steps_per_row,
    )
