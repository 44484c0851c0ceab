"""Splits a table into tasks for the Shapley kernel, and keeps what one call leaves for the next."""

from collections.abc import Callable
from math import prod
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from hornbeam._data.table import Table, packed
from hornbeam._explain.shapley.forest import soft_forest
from hornbeam._explain.shapley.job import ShapleyJob, add_trees
from hornbeam._explain.shapley.means import new_means
from hornbeam._explain.shapley.path import new_path
from hornbeam._jit.simd import LANES
from hornbeam._metrics import Floats
from hornbeam._model.batches import batches_of
from hornbeam._model.model import Model
from hornbeam._predict.dispatch import binary_predictor_of
from hornbeam._predict.layout import in_layout_order
from hornbeam._progress import long_work
from hornbeam._threads import raise_if_cancelled, run_in_threads, thread_count

# Work is counted in points times rows times nodes. One unit takes about 0.1 ns.
_STRETCH = 200_000_000
_LEAST_TASK = 2_000_000
_USUAL_TASK = 100_000_000
_FEW_ROWS = 2
"""Up to this many go one by one, with a point in each lane."""
_MOST_ROWS = 232
"""So many rows go down together. They share the cost of each node, and must fit the cache."""
_BUFFER_NUMBERS = 2**20
"""A thread's buffers take fewer rows, to stay under this size. Only then are they kept."""

_NOTHING = np.empty(0)

Fill = Callable[[Floats], Floats]
"""Writes the values of some rows over zeros, and returns them."""
Result = TypeVar("Result")


class Explainer:
    """Finds the Shapley values of one CART model. It keeps idle jobs, to reuse their buffers."""

    def __init__(self, model: Model) -> None:
        target, batches = model.target, list(batches_of(model))
        sizes = in_layout_order(batches, "size", np.int32)
        weights = in_layout_order(batches, "weight", np.float64)
        forest = soft_forest(binary_predictor_of(model).layout, sizes, weights)
        self._forest, self.base_values = forest, forest.base_values
        self._centres, self._is_mirror = forest.base_values, np.zeros(target.width, bool)
        if target.classes is not None:
            counts = np.array([*map(len, target.classes)])
            self._is_mirror[counts.cumsum()[counts == 2] - 2] = True
            self._centres = np.zeros(target.width)

        n_points, n_slots = int(forest.n_points.max()), len(forest.columns)
        self._points_fit_lanes = n_points <= LANES
        self._row_shape = model.schema.n_columns, target.width
        self._row_work = len(sizes) * n_points
        height = forest.most_nodes.bit_length()
        row_numbers = (forest.n_levels + height * target.width) * n_points + n_slots * target.width
        self._rows_that_fit = _BUFFER_NUMBERS // row_numbers // LANES * LANES
        self._idle: list[tuple[int, ShapleyJob]] = []

    def values(self, table: Table, n_jobs: int | None) -> Floats:
        """Indexed by row, column and output."""
        values = np.zeros((table.n_rows, *self._row_shape))
        self._share_out(table, n_jobs, lambda part, fill: fill(values[part]))
        return values

    def map_parts(
        self, table: Table, n_jobs: int | None, use: Callable[[slice, Floats], Result]
    ) -> list[Result]:
        """What `use` makes of each run of rows and their values, which are never all held."""

        def task(part: slice, fill: Fill) -> Result:
            return use(part, fill(np.zeros((part.stop - part.start, *self._row_shape))))

        return self._share_out(table, n_jobs, task)

    def _share_out(
        self, table: Table, n_jobs: int | None, task: Callable[[slice, Fill], Result]
    ) -> list[Result]:
        n_rows = table.n_rows
        is_small = n_rows * self._row_work < 2 * _LEAST_TASK
        n_threads = 1 if is_small or n_rows == 1 else thread_count(n_jobs)
        each = -(-n_rows // n_threads)
        # The two ways differ in their last bits, so threads have no say in the choice.
        if n_rows <= _FEW_ROWS and self._points_fit_lanes:
            stride = 1
        else:
            stride = _in_lanes(min(each, _MOST_ROWS, self._rows_that_fit))
        step = min(each, _USUAL_TASK // self._row_work, _BUFFER_NUMBERS // prod(self._row_shape))
        step = stride * max(1, -(-step // stride))
        source = table.block(0, table.n_columns) if table.sparse is None else table.sparse.tocsr()

        def do_rows(first: int) -> Result:
            part = slice(first, min(first + step, n_rows))
            cells = self._tested_cells(source if n_rows <= step else source[part])
            return task(part, lambda values: self._run(cells, values, stride))

        if n_rows <= step:
            return [do_rows(0)]
        with long_work("Explaining", n_rows) as advance:

            def do_and_tell(first: int) -> Result:
                result = do_rows(first)
                advance(min(step, n_rows - first))
                return result

            return run_in_threads(do_and_tell, range(0, n_rows, step), n_threads)

    def _tested_cells(self, rows: Any) -> Floats:
        if len(self._forest.columns) < rows.shape[1]:
            rows = rows[:, self._forest.columns]
        return packed(rows if isinstance(rows, np.ndarray) else rows.toarray(), np.float64)

    def _run(self, cells: Floats, values: Floats, stride: int) -> Floats:
        try:
            kept_stride, job = self._idle.pop()
        except IndexError:
            kept_stride = 0
        if kept_stride != stride:
            job = ShapleyJob(
                forest=self._forest,
                path=new_path(self._forest, stride),
                means=new_means(self._forest, max(stride, LANES), self._centres, self._is_mirror),
                cells=_NOTHING,
                values=_NOTHING,
            )
        job.cells, job.values = cells.reshape(-1), values.reshape(-1)
        job.row, job.n_rows = 0, len(cells)
        while job.row < job.n_rows:
            raise_if_cancelled()
            add_trees(job, _STRETCH)
        job.cells = job.values = _NOTHING
        if stride <= self._rows_that_fit:
            self._idle.append((stride, job))
        return values


def _in_lanes(n_rows: int) -> int:
    return max(LANES, n_rows + -n_rows % LANES)


_explainers = WeakKeyDictionary[Model, Explainer]()


def explainer_of(model: Model) -> Explainer:
    """It is made on first use, and lasts as long as the model."""
    explainer = _explainers.get(model)
    if explainer is None:
        explainer = _explainers[model] = Explainer(model)
    return explainer
