"""Partial dependence: how the mean prediction changes with one column, or with several."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Bunch

from hornbeam._data.blocks import RowReader
from hornbeam._data.names import column_position, named_columns
from hornbeam._data.schema import Target
from hornbeam._data.table import Names
from hornbeam._data.weights import read_sample_weight
from hornbeam._explain.dependence import (
    mean_dependence,
    product_grid,
    row_dependence,
    training_dependence,
)
from hornbeam._explain.grids import axis_of, cells_of, values_of
from hornbeam._model.model import Model
from hornbeam._predict.binary_predictor import BinaryPredictor
from hornbeam._views.arguments import check_count, column_names
from hornbeam.inspection._estimators import best_of, is_plain_hornbeam

MOST_CELLS = 2**29
"""The most numbers in a result. They take 4 GB."""


def partial_dependence(
    estimator: Any,
    X: Any,
    features: Any,
    *,
    sample_weight: Any = None,
    categorical_features: Any = None,
    feature_names: Any = None,
    response_method: str = "auto",
    percentiles: tuple[float, float] = (0.05, 0.95),
    grid_resolution: int = 100,
    custom_values: Mapping[Any, Any] | None = None,
    method: str = "auto",
    kind: str = "average",
) -> Bunch:
    """The mean prediction for the rows of X, if `features` had each value of a grid in every row.

    The arguments and results are those of scikit-learn's function, which does the work for any
    other estimator. A search stands for its best model. The threads are those of the estimator.

    Parameters
    ----------
    features : name, position, or a list of them
        Several columns give every combination of their values.
    sample_weight : array, optional
        The weight of each row in the mean.
    feature_names : list of str, optional
        Names to use in place of those that the model was fitted with.
    response_method : {"auto", "predict_proba"}
        Either way, a classifier gives probabilities.
    categorical_features : names, positions or a mask, optional
        Columns of numbers whose every value is on the grid, as those of categories always are.
    percentiles, grid_resolution
        A column with this many values or more gets this many even steps between two percentiles.
    custom_values : dict, optional
        The values to try, for any of `features`.
    method : {"auto", "brute", "recursion"}
        The first two are the same. "recursion" replaces the rows of X with the training weights.
    kind : {"average", "individual", "both"}
        "individual" gives a curve for each row.

    Returns
    -------
    Bunch
        With `grid_values`, an array for each feature, and `average` or `individual` or both.
        Their axes are the output or class, for `individual` the row, and then the features. Of two
        classes they have only the second.
    """
    estimator = best_of(estimator)
    if not is_plain_hornbeam(estimator):
        options = dict(locals())
        from sklearn.inspection import partial_dependence as theirs

        return theirs(**options)

    _check_options(percentiles, grid_resolution, method, kind, sample_weight)
    predictor, table = estimator._prepare(X)
    schema, target, rows = predictor.model.schema, predictor.target, RowReader(table)
    _check_response(estimator, target, response_method)
    if method == "recursion" and not isinstance(predictor, BinaryPredictor):
        raise ValueError(f"{type(estimator).__name__} has no method 'recursion'. Use 'brute'.")
    names = names_of(predictor.model, feature_names)
    columns = columns_of(features, names, schema.n_columns)
    chosen = {
        column_position(feature, names, schema.n_columns): values
        for feature, values in (custom_values or {}).items()
    }
    listed: frozenset[int] = frozenset()
    if categorical_features is not None:
        listed = named_columns(categorical_features, names, schema.n_columns)
    # An array of float32 could not hold the steps of a finer grid.
    dtype = np.float32 if getattr(X, "dtype", None) == np.float32 else np.float64
    axes, shown = [], []
    for column in columns:
        if column in chosen:
            axes.append(cells_of(chosen[column], schema, column))
            shown.append(_as_given(chosen[column]))
        else:
            cells = rows.column(column).astype(dtype)
            type_ = schema.type_of(column)
            axes.append(axis_of(cells, type_, grid_resolution, percentiles, column in listed))
            shown.append(values_of(axes[-1], type_))

    shape = [*map(len, axes)]
    _check_size([target.width, *[table.n_rows] * (kind != "average"), *shape])
    grid, result = product_grid(schema, columns, axes), Bunch(grid_values=shown)
    weights = read_sample_weight(sample_weight, table.n_rows)
    kept = slice(1 if target.classes and target.width == 2 else 0, None)
    if method == "recursion":
        result.average = training_dependence(predictor, grid)[kept].reshape(-1, *shape)
    elif kind != "individual":
        means = mean_dependence(predictor, rows, grid, weights, estimator.n_jobs)
        result.average = means[kept].reshape(-1, *shape)
    if kind != "average":
        curves = row_dependence(predictor, rows, grid, estimator.n_jobs)
        result.individual = curves[kept].reshape(-1, table.n_rows, *shape)
    return result


def names_of(model: Model, feature_names: Any) -> Names:
    given = column_names(model, feature_names)
    return model.schema.names if given is None else tuple(given)


def columns_of(features: Any, names: Names, n_columns: int) -> list[int]:
    """The positions of one column or of several, in the order given."""
    listed = np.ravel(np.array(features, object))
    columns = [column_position(feature, names, n_columns) for feature in listed]
    if not columns or len(set(columns)) < len(columns):
        raise ValueError(f"features needs one column or more, and none twice. Got {features!r}.")
    return columns


def _as_given(values: Any) -> NDArray[Any]:
    return np.array(values, object if any(isinstance(value, str) for value in values) else None)


def _check_options(percentiles: Any, resolution: Any, method: Any, kind: Any, weights: Any) -> None:
    is_pair = isinstance(percentiles, Sequence) and len(percentiles) == 2
    are_numbers = is_pair and all(isinstance(each, Real) for each in percentiles)
    if not (are_numbers and 0 <= percentiles[0] < percentiles[1] <= 1):
        raise ValueError(f"percentiles must be two rising numbers in [0, 1], not {percentiles!r}.")
    check_count("grid_resolution", resolution, least=2, optional=False)
    if method not in ("auto", "brute", "recursion"):
        raise ValueError(f"method must be 'auto', 'brute' or 'recursion', not {method!r}.")
    if kind not in ("average", "individual", "both"):
        raise ValueError(f"kind must be 'average', 'individual' or 'both', not {kind!r}.")
    if method == "recursion" and (kind != "average" or weights is not None):
        raise ValueError("The method 'recursion' needs kind='average', and takes no sample_weight.")


def check_one_label(estimator: Any, target: Target) -> None:
    if target.classes and target.n_outputs > 1:
        raise ValueError(
            "Multiclass-multioutput estimators are not supported, and this "
            f"{type(estimator).__name__} has {target.n_outputs} outputs."
        )


def _check_response(estimator: Any, target: Target, response_method: Any) -> None:
    check_one_label(estimator, target)
    name = type(estimator).__name__
    allowed = ["auto", "predict_proba"] if target.classes else ["auto"]
    if response_method not in allowed:
        raise ValueError(f"response_method must be in {allowed} for {name}: {response_method!r}.")


def _check_size(shape: list[int]) -> None:
    if np.prod(shape, dtype=np.float64) > MOST_CELLS:
        raise ValueError(
            f"The result would have the shape {tuple(shape)}, and the limit is {MOST_CELLS:,} "
            "numbers. Use a lower grid_resolution, fewer features or, for individual curves, "
            "fewer rows."
        )
