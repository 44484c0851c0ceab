"""Partial dependence: what a model predicts for some rows when some columns are set to a grid."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.blocks import RowReader, blocks_of
from hornbeam._data.schema import Schema
from hornbeam._explain.sweep import Grid, Sweep, SweepInput, sweep_trees
from hornbeam._model.batches import batches_of
from hornbeam._numerics.units import in_range
from hornbeam._predict.binary_predictor import BinaryPredictor
from hornbeam._predict.layout import in_layout_order
from hornbeam._predict.predictor import Predictor
from hornbeam._progress import long_work
from hornbeam._threads import raise_if_cancelled, run_in_threads, thread_count

Floats = NDArray[np.float64]

_TITLE = "Partial dependence"
# The more rows go down together, the fewer times each node is visited.
_BLOCK_ROWS, _BLOCK_CELLS = 2**15, 2**22
_CURVE_CELLS = 2**17
"""A block of curves, one for each row, should fit the second-level cache."""
_MOST_GROUPS = 8
"""Groups of trees are added up apart. Their number must not depend on that of the threads."""
_CALL_ROWS = 2**14
"""Ctrl-C is heard between calls, each of which takes about so many rows down one tree."""


def product_grid(schema: Schema, columns: Sequence[int], axes: Sequence[Floats]) -> Grid:
    """Every combination of one cell from each axis."""
    *others, inner = axes
    points = list(product(*others))
    outer = np.array(points, np.float64).reshape(len(points), len(others))
    rises = np.all(inner[1:] >= inner[:-1]) and not schema.type_of(columns[-1]).is_unordered
    return Grid(list(columns), outer, inner, bool(rises))


def mean_dependence(
    predictor: Predictor, rows: RowReader, grid: Grid, weights: Floats | None, n_jobs: int | None
) -> Floats:
    """The mean of the rows' values, by output (or class), outer point and inner point."""
    weights = None if weights is None else in_range(weights)
    total = rows.n_rows if weights is None else weights.sum()
    if isinstance(predictor, BinaryPredictor):
        return _swept_sums(predictor, rows, grid, weights, n_jobs) / total
    sums = np.zeros((predictor.target.width, len(grid.outer), len(grid.inner)))
    with long_work(_TITLE, rows.n_rows) as advance:
        for block in _blocks_of_curves(rows, sums.size, _BLOCK_CELLS):
            curves = _predicted_curves(predictor, rows, block, grid, n_jobs)
            sums += (curves if weights is None else curves * weights[block, None, None]).sum(axis=1)
            advance(block.stop - block.start)
    return sums / total


def row_dependence(predictor: Predictor, rows: RowReader, grid: Grid, n_jobs: int | None) -> Floats:
    """Each row's values, by output (or class), row, outer point and inner point."""
    curves = np.empty((predictor.target.width, rows.n_rows, len(grid.outer), len(grid.inner)))
    sweeper = _Sweeper(predictor, grid) if isinstance(predictor, BinaryPredictor) else None

    def fill(block: slice) -> None:
        own = curves[:, block]
        if sweeper is None:
            own[:] = _predicted_curves(predictor, rows, block, grid, 1)
        else:
            job = sweeper.read(rows, block).new_sweep(sweeper.nodes, sweeper.most_nodes, True)
            own[:] = sweeper.add_trees(job, slice(0, sweeper.n_trees)).reshape(own.shape)
            own /= sweeper.n_trees
        advance(block.stop - block.start)

    with long_work(_TITLE, rows.n_rows) as advance:
        blocks = _blocks_of_curves(rows, curves[:, 0].size, _CURVE_CELLS)
        run_in_threads(fill, blocks, thread_count(n_jobs))
    return curves


def training_dependence(predictor: Predictor, grid: Grid) -> Floats:
    """`mean_dependence` with no rows: a split on another column takes both sides, by weight."""
    assert isinstance(predictor, BinaryPredictor)
    sweeper, n_columns = _Sweeper(predictor, grid), predictor.model.schema.n_columns
    weights = in_layout_order(batches_of(predictor.model), "weight", np.float64)
    source = SweepInput(grid, np.empty((1, 0)), np.empty(0, np.intp), n_columns)
    job = source.new_sweep(sweeper.nodes, sweeper.most_nodes, node_weights=weights)
    sums = sweeper.add_trees(job, slice(0, sweeper.n_trees))
    return sums.reshape(-1, len(grid.outer), len(grid.inner)) / sweeper.n_trees


class _Sweeper:
    """Sweeps of one grid through the trees of a CART model."""

    def __init__(self, predictor: BinaryPredictor, grid: Grid) -> None:
        self.grid, self.nodes, self.n_trees = grid, predictor.layout, len(predictor.trees)
        self.columns = np.setdiff1d(self.nodes.is_tested.nonzero()[0], grid.columns, True)
        self.most_nodes = max(len(batch["size"]) for batch in batches_of(predictor.model))

    def read(self, rows: RowReader, block: slice) -> SweepInput:
        return SweepInput(self.grid, rows.dense(block, self.columns), self.columns, rows.n_columns)

    def add_trees(self, job: Sweep, trees: slice) -> Floats:
        step = 1 + _CALL_ROWS // (job.n_rows + job.n_outer * job.n_inner)
        for first in range(trees.start, trees.stop, step):
            raise_if_cancelled()
            sweep_trees(job, first, min(first + step, trees.stop))
        return job.sums


def _swept_sums(
    predictor: BinaryPredictor,
    rows: RowReader,
    grid: Grid,
    weights: Floats | None,
    n_jobs: int | None,
) -> Floats:
    sweeper = _Sweeper(predictor, grid)
    n_trees = sweeper.n_trees
    blocks = blocks_of(rows.n_rows, min(_BLOCK_ROWS, _BLOCK_CELLS // (len(sweeper.columns) + 1)))
    n_groups = min(_MOST_GROUPS, 1 + rows.n_rows * n_trees // _CALL_ROWS)
    groups = blocks_of(n_trees, -(-n_trees // n_groups))
    n_threads, sums = thread_count(n_jobs), np.zeros(1)

    def add_group(task: tuple[SweepInput, slice, slice]) -> Floats:
        source, block, trees = task
        own = None if weights is None else weights[block]
        job = source.new_sweep(sweeper.nodes, sweeper.most_nodes, weights=own)
        sweeper.add_trees(job, trees)
        advance(source.n_rows * (trees.stop - trees.start))
        return job.sums

    with long_work(_TITLE, rows.n_rows * n_trees) as advance:
        for block in blocks:
            source = sweeper.read(rows, block)
            tasks = [(source, block, trees) for trees in groups]
            sums = sum(run_in_threads(add_group, tasks, n_threads), sums)
    return sums.reshape(-1, len(grid.outer), len(grid.inner)) / n_trees


def _blocks_of_curves(rows: RowReader, curve_cells: int, most_cells: int) -> list[slice]:
    return blocks_of(rows.n_rows, min(most_cells // curve_cells, _BLOCK_CELLS // rows.n_columns))


def _predicted_curves(
    predictor: Predictor, rows: RowReader, block: slice, grid: Grid, n_jobs: int | None
) -> Floats:
    """One prediction for each point, for the models that are not a mean of binary trees."""
    cells = rows.dense(block).astype(np.float64)
    table = rows.table_of(cells)
    curves = np.empty((predictor.target.width, len(cells), len(grid.outer), len(grid.inner)))
    for outer, inner in np.ndindex(curves.shape[2:]):
        raise_if_cancelled()
        cells[:, grid.columns] = *grid.outer[outer], grid.inner[inner]
        curves[:, :, outer, inner] = predictor.values(table, n_jobs).T
    return curves
