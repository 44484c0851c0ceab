"""The predictor of CART trees and forests: splits a table into tasks for the walkers."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.table import Table, packed
from hornbeam._model.batches import batches_of
from hornbeam._model.decisions import predictions_of
from hornbeam._model.model import Model
from hornbeam._predict.chains import CHAINS, REACH
from hornbeam._predict.layout import find_spines, lay_out, preorder_numbers
from hornbeam._predict.nodes import PackedNodes
from hornbeam._predict.predictor import Predictor
from hornbeam._predict.rows import DenseRows, Spines, sparse_rows
from hornbeam._predict.walker import (
    ALL_VOTE,
    LABELS,
    LOOKUP,
    MEANS,
    NO_NAMES,
    SUMS,
    FewRowsWalker,
    PredictionRequest,
    Walker,
)
from hornbeam._threads import row_ranges, run_in_threads, thread_count

# The cells of a block of rows, and its sums, should fit the second-level cache.
_SCRATCH_CELLS = 2**16
# A step takes about 1 ns. Waking a thread costs 50 µs, and Ctrl-C waits for the end of a task.
_WAKING_STEPS = 30_000
_LEAST_TASK_STEPS = 75_000
_USUAL_TASK_STEPS = 5_000_000
_MOST_BLOCK_STEPS = 20_000_000
# A table this small is copied into its walker.
_FEW_ROWS, _FEW_CELLS = 8, 2**13
# Cells that must be converted or joined are copied by each thread, about so many at a time.
_WINDOW_CELLS, _WINDOW_ROWS = 2**20, 2**13
# Wide sparse rows are opened a few together, to fill the lanes.
_LEAST_OPEN_ROWS, _MOST_OPEN_CELLS = 16, 2**21


class BinaryPredictor(Predictor):
    """Predicts with CART trees, which it lays out for speed on first use.

    A walker is off its idle list while in use, so threads, signals and forks cannot share one.
    """

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._n_trees, self._width = len(model.trees), model.target.width
        row_cells = model.schema.n_columns + self._width
        most_rows = max(_FEW_ROWS, CHAINS // self._n_trees)
        self._few_rows = min(most_rows, max(1, _FEW_CELLS // row_cells))
        self._has_decisions = not model.is_forest and model.trees[0].decision is not None
        self._idle: dict[tuple[np.dtype[Any], bool], list[Walker]] = defaultdict(list)
        self._idle_for_few: dict[np.dtype[Any], list[FewRowsWalker]] = defaultdict(list)

    @cached_property
    def layout(self) -> PackedNodes:
        return lay_out(list(batches_of(self.model)), self.target, self.model.schema.n_columns)

    @cached_property
    def _preorder(self) -> NDArray[np.int32]:
        return preorder_numbers(batches_of(self.model))

    @cached_property
    def _node_labels(self) -> NDArray[np.int32]:
        return predictions_of(self.trees[0], self.target).astype(np.int32).take(self._preorder)

    @cached_property
    def _spines(self) -> Spines | None:
        return find_spines(self.trees, self.layout) if self.layout.leans_left else None

    def divider(self) -> Callable[[slice], "BinaryPredictor"]:
        """Gives a function that makes a predictor of some of the trees, on this one's layout."""
        whole, preorder = self.layout, self._preorder
        names = *whole.links, "width", "one_number", "leans_left"
        shared = {name: getattr(whole, name) for name in names}

        def some_trees(trees: slice) -> BinaryPredictor:
            part = BinaryPredictor(replace(self.model, trees=self.trees[trees]))
            own: Any = {"roots": whole.roots[trees], "usual_depths": whole.usual_depths[trees]}
            steps = whole.steps_per_row * part._n_trees // self._n_trees
            part.layout = type(whole)(**shared | own, steps_per_row=steps)
            part._preorder = preorder
            return part

        return some_trees

    def leaves(
        self, table: Table, n_jobs: int | None = 1, voters: NDArray[np.uint8] | None = None
    ) -> NDArray[np.intp]:
        """With `voters`, as for `add_values`, a row gets 0 in each tree that has no vote on it."""
        leaves = np.empty((self._n_trees, table.n_rows), np.intp)
        bits = ALL_VOTE if voters is None else voters.reshape(-1)
        return self._run(table, n_jobs, LOOKUP, leaves, self._preorder, bits).T

    def values(self, table: Table, n_jobs: int | None = 1) -> NDArray[np.float64]:
        if table.n_rows <= self._few_rows and table.sparse is None:
            return self._run_few(table.matrix(), MEANS)
        return self._run(table, n_jobs, MEANS, np.empty((table.n_rows, self._width)))

    def labels(self, table: Table, n_jobs: int | None = 1) -> NDArray[np.intp]:
        if self.target.n_outputs > 1:
            return super().labels(table, n_jobs)
        if table.n_rows <= self._few_rows and table.sparse is None and not self._has_decisions:
            return self._run_few(table.matrix(), LABELS)
        labels = np.empty((table.n_rows, 1), np.intp)
        # For many rows, looking up each leaf's label repays listing the labels.
        is_long = table.n_rows * self._width > len(self.layout.numbers) + CHAINS
        if self._has_decisions or (is_long and not self.model.is_forest):
            return self._run(table, n_jobs, LOOKUP, labels, self._node_labels)
        return self._run(table, n_jobs, LABELS, labels)

    def add_values(
        self, sums: NDArray[np.float64], table: Table, voters: NDArray[np.uint8], n_jobs: int | None
    ) -> None:
        """Add only some trees for each row. `voters` has a row of packed bits for each tree."""
        self._run(table, n_jobs, SUMS, sums, voters=voters.reshape(-1))

    def _run_few(self, matrix: NDArray[Any], goal: int) -> NDArray[Any]:
        idle = self._idle_for_few[matrix.dtype]
        try:
            walker = idle.pop()
        except IndexError:
            room = np.empty((self._few_rows, matrix.shape[1]), matrix.dtype)
            walker = FewRowsWalker(self.layout, room)
        result = walker.predict(matrix, goal)
        idle.append(walker)
        return result

    def _run(
        self,
        table: Table,
        n_jobs: int | None,
        goal: int,
        out: NDArray[Any],
        names: NDArray[np.int32] = NO_NAMES,
        voters: NDArray[np.uint8] = ALL_VOTE,
    ) -> NDArray[Any]:
        n_rows, steps_per_row = table.n_rows, self.layout.steps_per_row
        steps = n_rows * steps_per_row
        # In one tree the cells are new to the cache, and need room there too.
        most_rows = CHAINS if self._n_trees > 1 else CHAINS // 2
        block_rows = min(n_rows, most_rows, 1 + _MOST_BLOCK_STEPS // steps_per_row)
        if goal != LOOKUP:
            block_rows = min(block_rows, 16 + _SCRATCH_CELLS // self._width)
        n_columns, sparse, window_rows = table.n_columns, table.sparse, n_rows
        if sparse is None:
            window_rows = max(_WINDOW_ROWS, _WINDOW_CELLS // n_columns)
            window_rows = min(window_rows, (REACH - 1) // n_columns)
            if self._n_trees > 1:
                block_rows = min(block_rows, 64 + _SCRATCH_CELLS // n_columns)
        else:
            csr = sparse.tocsr()
            sparse = csr.data, packed(csr.indices, np.int32), packed(csr.indptr, np.int64)
            block_rows, steps = min(block_rows, _open_rows(n_columns)), steps + len(csr.data)
        request = PredictionRequest(n_rows, goal, out.reshape(-1), names, voters, block_rows)

        def do_rows(bounds: tuple[int, int]) -> None:
            for first in range(*bounds, window_rows):
                stop = min(first + window_rows, bounds[1])
                window = sparse or table.window(slice(first, stop), self.layout.is_tested)
                kind = (window[0] if sparse else window).dtype, bool(sparse)
                try:
                    walker = self._idle[kind].pop()
                except IndexError:
                    walker = self._new_walker(*kind)
                walker.work(request, window, first, stop)
                self._idle[kind].append(walker)

        if steps < 2 * _LEAST_TASK_STEPS:
            do_rows((0, n_rows))
            return out
        n_threads = min(thread_count(n_jobs), steps // _LEAST_TASK_STEPS)
        run_in_threads(do_rows, _tasks(n_rows, block_rows, steps, n_threads), n_threads)
        return out

    def _new_walker(self, dtype: np.dtype[Any], is_sparse: bool) -> Walker:
        if not is_sparse:
            return Walker(self.layout, DenseRows(cells=np.empty(0, dtype)))
        n_columns = self.model.schema.n_columns
        rows = sparse_rows(dtype, n_columns, _open_rows(n_columns), self._spines)
        return Walker(self.layout, rows)


def _open_rows(n_columns: int) -> int:
    """How many sparse rows may be written out at a time."""
    least = min(_LEAST_OPEN_ROWS, _MOST_OPEN_CELLS // n_columns)
    return min(CHAINS, max(1, least, _SCRATCH_CELLS // n_columns))


def _tasks(n_rows: int, block_rows: int, steps: int, n_threads: int) -> list[tuple[int, int]]:
    """Ranges of rows. The caller takes the first, which is longer, as the others must wake."""
    rounds = 1 + min(steps // _USUAL_TASK_STEPS, n_rows // block_rows) // n_threads
    head_start = n_rows * 2 * _WAKING_STEPS // steps
    ranges = row_ranges(n_rows - head_start, rounds * n_threads)
    return [(first and first + head_start, stop + head_start) for first, stop in ranges]
