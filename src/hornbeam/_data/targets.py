"""The target: class labels as positions, or numbers."""

import warnings
from collections.abc import Iterable
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from hornbeam._data.columns import TIME, Coded, Column, Measures, array_column, object_column
from hornbeam._data.distinct import Codes, distinct_sorted
from hornbeam._data.frames import arrow_series, is_from, pandas_column, series_column
from hornbeam._data.schema import Target
from hornbeam._data.sources import open_source
from hornbeam._data.table import Names, packed
from hornbeam._data.values import ObjectText, parse_number, source_of

MOST_CLASSES = 50_000
MOST_RARE_CLASSES = 1_000
"""The limit where the classes outnumber half the rows."""


class SparseTargetError(ValueError, TypeError):
    """Callers written for scikit-learn catch a TypeError from trees, a ValueError from forests."""


def read_target(y: Any, n_rows: int, classify: bool) -> tuple[Target, NDArray[Any]]:
    """`read_y` for a whole training target, which must be one that a tree can learn."""
    target, values = read_y(y, n_rows, classify)
    if target.classes is not None:
        check_class_count(max(map(len, target.classes)), n_rows)
    return target, values


def check_class_count(n_classes: int, n_rows: int) -> None:
    """On a column of ids every cut ties, and a tree takes cubic time to peel off row after row."""
    is_mostly_distinct = n_rows > 20 and 2 * n_classes > n_rows + 1
    limit = MOST_RARE_CLASSES if is_mostly_distinct else MOST_CLASSES
    if n_classes > limit:
        raise ValueError(
            f"y has {n_classes:,} classes in {n_rows:,} rows, and the limit is {limit:,}"
            f"{' where they outnumber half the rows' * is_mostly_distinct}. If y is a quantity, "
            "use a regressor; if it is an id, predict another column."
        )
    if is_mostly_distinct:
        warnings.warn(
            "The number of unique classes is greater than 50% of the number of samples. "
            "If y is a quantity, use a regressor.",
            stacklevel=5,
        )


def read_y(y: Any, n_rows: int, classify: bool) -> tuple[Target, NDArray[Any]]:
    """Describe `y`, and give it as (rows, outputs) int32 class positions or float64 numbers.

    The array may be a view of `y`: never write to it.
    """
    if y is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    if issparse(y):
        raise SparseTargetError(
            "A sparse multilabel-indicator for y is not supported. Pass y.toarray()."
        )
    shape, names, columns = open_vectors(y)
    if len(shape) not in (1, 2) or 0 in shape[1:]:
        raise ValueError(f"y should be a 1d array, or 2d with a column per output, not {shape}.")
    if shape[0] != n_rows:
        raise ValueError(
            f"Number of labels={shape[0]} does not match number of samples={n_rows}: "
            "y needs one value for each row of X."
        )
    if not classify:
        outputs = [_finite(numbers_of(column, "y")) for column in columns]
        return Target(len(outputs), None, names), _side_by_side(outputs, np.float64)
    classes, positions = zip(*(_labels(column, y) for column in columns), strict=True)
    return Target(len(classes), classes, names), _side_by_side(positions, np.int32)


def read_y_for(fitted: Target, y: Any, n_rows: int) -> tuple[Target, NDArray[Any]]:
    """`read_y` for rows on which a model of the `fitted` target is measured."""
    target, values = read_y(y, n_rows, fitted.classes is not None)
    if (count := target.n_outputs) != fitted.n_outputs:
        raise ValueError(
            f"y has {count} column{'s' * (count > 1)}, and the model predicts {fitted.n_outputs}."
        )
    return target, values


def holds_objects(y: Any) -> bool:
    """Whether `y` is one column of bytes or Python objects, most of which scikit-learn refuses."""
    array = np.asarray(y)
    return array.dtype.kind in "OS" and array.ndim > 0 and array.size == len(array)


def read_labels(y: Any, n_rows: int) -> tuple[list[Any], NDArray[Any]]:
    """The sorted classes of one output, and each row's position among them."""
    target, positions = read_y(y, n_rows, classify=True)
    assert target.classes is not None
    return target.classes[0].tolist(), positions[:, 0]


def open_vectors(y: Any) -> tuple[tuple[int, ...], Names, Iterable[Column]]:
    """The shape, names and columns of one vector, or of a table of them."""
    if is_from("pandas", "Series", y):
        return y.shape, _name(y.name), [pandas_column(y)]
    if isinstance(y, list | tuple):
        if y and isinstance(y[0], str | bytes | int | float):
            return (len(y),), None, [object_column(y)]
        y = np.array(y, object)
    elif not isinstance(y, np.ndarray):
        if is_from("pyarrow", "Array", y):
            y = arrow_series(y)
        series = nw.from_native(y, allow_series=True, pass_through=True)
        if isinstance(series, nw.Series):
            return series.shape, _name(series.name), [series_column(series)]
        if isinstance(series, nw.DataFrame | nw.LazyFrame):
            source = open_source(y)
            return source.shape, source.names, source.columns()
    array = y if isinstance(y, np.ma.MaskedArray) else np.asarray(y)
    return array.shape, None, map(array_column, array.T if array.ndim == 2 else [array])


def numbers_of(column: Column, name: str) -> NDArray[np.float64]:
    """A column that must be numeric, with NaN for blanks."""
    if isinstance(column, Measures) and column.type == TIME:
        column = column.coded()
    if isinstance(column, Measures):
        if column.values.dtype.kind in "mM":
            # Times count the unit of their dtype, as they do in scikit-learn.
            return np.where(column.known(), column.values.astype(np.float64), np.nan)
        return column.numbers().astype(np.float64, copy=False)
    column, cells = column.used(), []
    for value in column.values:
        number = parse_number(value) if isinstance(value, str) else value
        if value is None:
            number = np.nan
        if not isinstance(number, int | float):
            advice = " For class labels, use a classifier." if name == "y" else ""
            raise ValueError(f"{name} must hold numbers, but holds {value!r}.{advice}")
        cells.append(number)
    return column.broadcast(cells)


def _name(name: Any) -> Names:
    return (str(name),) if isinstance(name, str) and name else None


def _side_by_side(outputs: Any, dtype: Any) -> NDArray[Any]:
    if len(outputs) == 1:
        return packed(outputs[0], dtype).reshape(-1, 1)
    return np.stack(outputs, axis=1, dtype=dtype)


def _refuse_blanks(blank: NDArray[np.bool_]) -> None:
    if blank.any():
        raise ValueError(
            f"Input y contains NaN. {np.count_nonzero(blank):,} row(s) have no target, the first "
            f"at position {blank.argmax()}: leave them out."
        )


def _finite(values: NDArray[Any]) -> NDArray[Any]:
    if not np.isfinite(values).all():
        _refuse_blanks(np.isnan(values))
        raise ValueError(f"Input y contains infinity, at position {np.isinf(values).argmax()}.")
    return values


def _labels(column: Column, y: Any) -> tuple[NDArray[Any], Codes]:
    if isinstance(column, Coded):
        classes, positions = _coded_labels(column, y)
    elif column.type == TIME:
        classes, positions = _coded_labels(column.coded(), y)
    else:
        values = column.values
        if column.blank is not None or values.dtype.kind in "mM":
            _refuse_blanks(~column.known())
        classes, positions = distinct_sorted(values)
    if classes.dtype.kind == "f":
        if not np.isfinite(classes).all():
            _finite(classes[positions])
        fractions = classes[classes != np.floor(classes)]
        if len(fractions):
            raise ValueError(
                f"Unknown label type: continuous. y holds numbers such as {fractions[0]}, but a "
                "classifier needs classes: use a regressor, or turn the labels into text."
            )
    return classes, positions


def _coded_labels(column: Coded, y: Any) -> tuple[NDArray[Any], Codes]:
    column = column.used()
    values = list(map(_label, column.values))
    found = set(values) - {None}
    try:
        labels = sorted(found)
    except TypeError:
        kinds = sorted({type(label).__name__ for label in found})
        raise ValueError(f"Unknown label type: y mixes {' and '.join(kinds)} labels.") from None
    position = {label: index for index, label in enumerate(labels)}
    lookup = np.array([*(position.get(value, -1) for value in values), -1], np.int32)
    positions = lookup.take(column.codes)
    _refuse_blanks(positions < 0)
    if not isinstance(labels[0], str | bytes):
        return np.array(labels), positions
    # Text keeps the dtype that NumPy would give it, which `predict` then returns.
    if isinstance(y, np.ndarray):
        return np.array(labels, y.dtype), positions
    # NumPy's own type for bytes would drop the zeros at their end.
    is_text_list = isinstance(y, list | tuple) and isinstance(labels[0], str)
    return np.array(labels, str if is_text_list else object), positions


def _label(value: Any) -> Any:
    if type(value) is not ObjectText:
        return value
    return source if isinstance(source := source_of(value), bytes) else str(value)
