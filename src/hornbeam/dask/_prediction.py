"""Lazy predictions, partition by partition."""

from copy import copy
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
from dask import delayed
from numpy.typing import NDArray

from hornbeam._data.names import check_same_columns
from hornbeam._distributed.collections import columns_of, is_frame, table_by_rows
from hornbeam._model.model import model_of


def predict(model: Any, X: Any) -> Any:
    """`model.predict` of each row of a Dask collection, lazily, for any hornbeam tree or forest.

    An array gives a Dask array. A DataFrame gives a Series with the same index and partitions, or
    for several outputs a DataFrame.
    """
    target = model_of(model).target
    dtype = np.result_type(*target.classes) if target.classes else np.dtype(np.float64)
    labels = target.names or range(target.n_outputs)
    return _lazily(model, "predict", X, dtype, list(labels) if target.n_outputs > 1 else None)


def predict_proba(model: Any, X: Any) -> Any:
    """`model.predict_proba` of each row of a Dask collection, lazily, with a column per class.

    An array gives a Dask array, and a DataFrame a DataFrame with the same index and partitions.
    """
    classes = model_of(model).target.classes
    if classes is None:
        raise TypeError(f"predict_proba needs a classifier, not {type(model).__name__}.")
    if len(classes) > 1:
        raise ValueError("hornbeam.dask.predict_proba does not support several outputs.")
    return _lazily(model, "predict_proba", X, np.dtype(np.float64), classes[0].tolist())


def _lazily(model: Any, method: str, X: Any, dtype: np.dtype[Any], columns: Any) -> Any:
    X = table_by_rows(X)
    check_same_columns(*columns_of(X), model_of(model).schema, type(model).__name__)
    # A copy, so that a later fit changes nothing. Dask already runs a task on each core.
    frozen = copy(model)
    frozen.n_jobs = 1
    empty = np.empty((0,) if columns is None else (0, len(columns)), dtype)
    held = delayed(frozen, traverse=False)
    task = _Task(method, empty, columns, _pandas_dtype(model, method))
    if is_frame(X):
        return X.map_partitions(task.on_frame, held, meta=task.on_frame(X._meta, frozen))
    shape = {"drop_axis": 1} if columns is None else {"chunks": (X.chunks[0], (len(columns),))}
    return da.map_blocks(task.on_rows, X, held, meta=empty, dtype=dtype, **shape)


@dataclass(frozen=True, eq=False)
class _Task:
    """One method of a model, to be called on each partition."""

    method: str
    empty: NDArray[Any]
    """The result for a partition with no rows."""
    columns: list[Any] | None
    pandas_dtype: Any

    def on_rows(self, X: Any, model: Any) -> NDArray[Any]:
        return getattr(model, self.method)(X) if len(X) else self.empty

    def on_frame(self, X: Any, model: Any) -> Any:
        values = self.on_rows(X, model)
        if self.columns is not None:
            return pd.DataFrame(values, X.index, self.columns, dtype=self.pandas_dtype)
        names = model_of(model).target.names
        return pd.Series(values, X.index, self.pandas_dtype, names and names[0])


def _pandas_dtype(model: Any, method: str) -> Any:
    """Left to itself, pandas would give text another type when there is none of it."""
    classes = (method == "predict" and model_of(model).target.classes) or ()
    if any(isinstance(labels.item(0), str) for labels in classes):
        return "string"
    return object if any(labels.dtype.kind in "OS" for labels in classes) else None
