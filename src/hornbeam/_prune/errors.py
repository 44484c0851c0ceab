"""The error that each node would make as a leaf, for scoring a whole pruning path at once."""

import numpy as np

from hornbeam._jit import Array, Float64s, Int32s, Int64s, Record, entry, record


@record
class _Errors(Record):
    """The rows to score, in the order of their leaves, so that those of any node form one run."""

    is_squared: bool
    end: Int32s
    values: Float64s
    first_row: Int64s
    """By node, and after the last one the number of rows."""
    y: Float64s
    weights: Float64s
    totals: Float64s


@entry
def _add_errors(errors: _Errors) -> None:
    first_row, y, weights = errors.first_row, errors.y, errors.weights
    for node in range(len(errors.end)):
        value, total = errors.values[node], 0.0
        for row in range(first_row[node], first_row[errors.end[node]]):
            error = abs(value - y[row])
            total += weights[row] * (error * error if errors.is_squared else error)
        errors.totals[node] = total


def errors_as_leaf(
    is_squared: bool, end: Array, values: Array, leaves: Array, y: Array, weights: Array | None
) -> Array:
    """The weighted error of each node's value, on the rows that pass it to reach `leaves`."""
    order = np.sort(leaves << 32 | np.arange(len(leaves))) & 0xFFFFFFFF
    errors = _Errors(
        is_squared=is_squared,
        end=np.require(end, np.int32, "C"),
        values=np.require(values, np.float64, "C"),
        first_row=np.bincount(leaves + 1, minlength=len(end) + 1).cumsum(),
        y=y.take(order).astype(np.float64, copy=False),
        weights=np.ones(len(order)) if weights is None else weights.take(order),
        totals=np.empty(len(end)),
    )
    _add_errors(errors)
    return errors.totals
