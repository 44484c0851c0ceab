"""Partial dependence at as many points as a chart has room for."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hornbeam._data.blocks import RowReader
from hornbeam._data.schema import TIME_KINDS, UNSEEN, ColumnType, Target
from hornbeam._explain.dependence import mean_dependence, product_grid
from hornbeam._explain.grids import axis_of, values_of
from hornbeam._metrics import Floats
from hornbeam._model.spelling import printable, round_number, time_limit
from hornbeam._predict.predictor import Predictor

MOST_CATEGORIES = 12
BLANK = "(blank)"


class ColumnAxis(NamedTuple):
    """The cells at which one column is tried."""

    column: int
    type: ColumnType
    cells: Floats
    deciles: Floats
    """The deciles of the rows' cells. Empty for categories."""
    n_left_out: int = 0
    """Categories that are too rare to show."""

    @property
    def is_listed(self) -> bool:
        """Whether its values are names, with nothing between them."""
        return not len(self.deciles)

    def round_cells(self) -> Floats:
        """A few round numbers, or whole days, hours, minutes or seconds, along the axis."""
        low, high = self.cells[0], self.cells[-1]
        if low == high:
            return self.cells[:1]
        if self.type.kind == "number":
            power = 10 ** np.floor(np.log10((high - low) / 6))
            step = next(power * n for n in (1, 2, 5, 10, 20) if high - low <= 6 * power * n)
        else:
            is_date, lengths = self.type.kind == "date", (86_400e6, 3_600e6, 60e6, 1e6)
            unit = next((each for each in lengths if is_date or high - low >= 2 * each), 1.0)
            least = np.ceil((high - low) / unit / 4)
            step = unit * next((n for n in (1, 2, 3, 6, 10, 15, 30) if n >= least), least)
        return np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step

    def texts(self, cells: Floats) -> list[str]:
        """Cells of this column, in words."""
        if self.type.kind == "number":
            words = [*map(round_number, cells.tolist())]
        elif self.type.kind in TIME_KINDS:
            words = [time_limit(cell, self.type) for cell in cells.tolist()]
        elif self.type.kind == "boolean":
            words = [str(bool(cell)) for cell in cells]
        else:
            words = [printable(value) for value in values_of(cells, self.type)]
        return [BLANK if cell != cell else text for cell, text in zip(cells, words, strict=True)]


def shown_axis(rows: RowReader, column: int, type_: ColumnType, resolution: int) -> ColumnAxis:
    """Even steps between the 5th and the 95th percentile, or the commonest categories."""
    cells = rows.column(column).astype(np.float64)
    finite = cells[np.isfinite(cells)]
    if type_.kind not in ("category", "boolean") and len(finite):
        deciles = np.quantile(finite, np.arange(1, 10) / 10)
        usual, ends = np.median(finite), (0.05, 0.95)
        if (others := np.mean(finite != usual)) < 0.5:
            # In a column that is mostly zeros, the few other cells are what matters.
            ends = 0.05 * others, 1 - 0.05 * others
        return ColumnAxis(column, type_, axis_of(finite, type_, resolution, ends), deciles)
    known = cells[cells != UNSEEN] if type_.is_unordered else cells
    distinct, counts = np.unique(known if len(known) else [np.nan], return_counts=True)
    common = np.sort(np.argsort(-counts, kind="stable")[:MOST_CATEGORIES])
    return ColumnAxis(column, type_, distinct[common], np.empty(0), len(distinct) - len(common))


def dependence_along(
    axes: Sequence[ColumnAxis],
    predictor: Predictor,
    rows: RowReader,
    weights: Any,
    n_jobs: int | None,
) -> Floats:
    """The mean of the rows' values, by output or class and then by a cell of each axis."""
    cells = [axis.cells for axis in axes]
    grid = product_grid(predictor.model.schema, [axis.column for axis in axes], cells)
    return mean_dependence(predictor, rows, grid, weights, n_jobs).reshape(-1, *map(len, cells))


def most_varying(curves: Floats, most: int) -> list[int]:
    """The positions, in order, of the curves that vary most."""
    ranges = np.ptp(curves.reshape(len(curves), -1), axis=1)
    return sorted(np.argsort(-ranges, kind="stable")[:most].tolist())


def output_titles(target: Target) -> list[str]:
    """What the curve of each of a regressor's outputs is called."""
    outputs = range(target.n_outputs)
    unnamed = [f"output {at}" for at in outputs] if len(outputs) > 1 else ["prediction"]
    return list(map(printable, target.names or unnamed))
