"""Rows in time order: whether a file is a time series, and folds that look only back."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hornbeam._cli.dataset import Dataset
from hornbeam._estimator.folds import Fold
from hornbeam._files.messages import UserError, flag, quoted
from hornbeam._files.rows import is_number
from hornbeam._numerics.units import in_range

_LEAST_ROWS = 50
_LEAST_DATES = 10
_MOST_DATE_COLUMNS = 3
_LEAST_LIKENESS = 0.9
"""The correlation between each row and the next that marks a series, where no date does."""
_LEAST_LIKENESS_BY_DATE = 0.5
_LEAST_RUNS_A_CLASS = 3


class Series(NamedTuple):
    """The time of each row, and why the file is taken to have one."""

    times: NDArray[Any]
    reason: str
    column: str | None = None

    @property
    def option(self) -> str:
        return "--time COLUMN" if self.column is None else flag("--time", self.column)


def find_series(data: Dataset) -> Series | None:
    """The order in time of a file that is plainly a time series."""
    if len(data.y) < _LEAST_ROWS:
        return None
    for name, times in _date_columns(data.X):
        is_sorted = (times[1:] >= times[:-1]).all() or (times[1:] <= times[:-1]).all()
        if is_sorted:
            return Series(times, f"the rows are in the order of {quoted(name)}", name)
        # Equal dates keep no order of the file, which may be sorted by the target.
        rows = np.random.default_rng(0).permutation(len(times))
        if _target_likeness(data, rows[times[rows].argsort()]) >= _LEAST_LIKENESS_BY_DATE:
            return Series(times, f"rows that are close in {quoted(name)} are alike", name)
    order = np.arange(len(data.y))
    if _target_likeness(data, order) < _LEAST_LIKENESS or _is_sorted_by_target(data):
        return None
    for column in data.X.columns:
        if is_number(column.type) and _likeness(column.to_numpy()) >= _LEAST_LIKENESS:
            return Series(order, "each row is much like the one before it")
    return None


def _date_columns(X: pa.Table) -> Iterator[tuple[str, NDArray[Any]]]:
    names = [
        field.name
        for field in X.schema
        if pa.types.is_date(field.type) or pa.types.is_timestamp(field.type)
        if not X[field.name].null_count
    ]
    for name in names[:_MOST_DATE_COLUMNS]:
        if len(X[name].unique()) >= _LEAST_DATES:
            yield name, X[name].to_numpy()


def _likeness(values: NDArray[Any]) -> float:
    """The correlation of each number with the next."""
    values = values.astype(np.float64)
    values = in_range(values[np.isfinite(values)])
    if len(values) < _LEAST_ROWS:
        return 0.0
    values = values.clip(*np.quantile(values, [0.01, 0.99]))  # Sensors give the odd wild reading.
    if not np.ptp(values):
        return 0.0
    return float(1 - np.mean(np.diff(values) ** 2) / (2 * values.var()))


def _target_likeness(data: Dataset, order: NDArray[np.intp]) -> float:
    y = data.truth[order]
    if not data.is_classification:
        return _likeness(y)
    by_chance = 1 - np.sum((np.bincount(y) / len(y)) ** 2)
    return float(1 - np.mean(y[1:] != y[:-1]) / by_chance)


def _is_sorted_by_target(data: Dataset) -> bool:
    y = data.truth
    if data.is_classification:
        return bool(np.count_nonzero(y[1:] != y[:-1]) < _LEAST_RUNS_A_CLASS * len(data.labels))
    return bool((y[1:] >= y[:-1]).all() or (y[1:] <= y[:-1]).all())


def periods(times: NDArray[Any], count: int) -> NDArray[np.intp]:
    """Each row's period, from 0. They hold about equally many rows; equal times stay together."""
    ordered = np.sort(times)
    starts = np.unique(ordered[np.arange(1, count) * len(times) // count])
    if not len(starts := starts[starts > ordered[0]]):
        starts = ordered[ordered > ordered[0]][:1]
    if not len(starts):
        raise UserError("--time: the rows need two or more different times.")
    return starts.searchsorted(times, "right")


def forward_folds(times: NDArray[Any], count: int) -> list[Fold]:
    """Up to `count` folds, each of which holds out one period and learns from those before it."""
    period = periods(times, count + 1)
    return [
        (np.flatnonzero(period < each), np.flatnonzero(period == each))
        for each in range(1, period.max() + 1)
    ]


def time_text(time: Any) -> str:
    if isinstance(time, np.datetime64):
        return str(np.datetime_as_string(time, "auto")).replace("T", " ")
    return f"{time:.15g}" if isinstance(time, np.floating) else str(time)
