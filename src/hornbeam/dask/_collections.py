"""Dask arrays and DataFrames, as lists of partitions."""

from typing import Any

import dask
import dask.array as da
import numpy as np

from hornbeam._data.frames import is_from
from hornbeam._data.names import checked_names
from hornbeam._data.table import Names


def is_frame(collection: Any) -> bool:
    return any(is_from("dask.dataframe", kind, collection) for kind in ("DataFrame", "Series"))


def by_rows(collection: Any, name: str) -> Any:
    """The collection, with whole rows in each of its partitions."""
    if is_frame(collection):
        return collection
    if not isinstance(collection, da.Array):
        raise TypeError(
            f"{name} must be a Dask array, DataFrame or Series, not {type(collection).__name__}. "
            "For data in memory, call the estimator's own method."
        )
    if not isinstance(collection._meta, np.ndarray):
        raise TypeError(f"The chunks of {name} must be dense NumPy arrays.")
    if collection.ndim == 2 and collection.numblocks[1] > 1:
        return collection.rechunk({1: -1})
    return collection


def table_by_rows(X: Any) -> Any:
    X = by_rows(X, "X")
    if X.ndim != 2:
        raise ValueError(f"Expected 2D array or table for X, got {X.ndim}D.")
    return X


def columns_of(X: Any) -> tuple[Names, int]:
    """The names of a table's columns, and how many there are."""
    if is_frame(X):
        return checked_names(X.columns.tolist()), len(X.columns)
    return None, X.shape[1]


def _has_known_rows(collection: Any) -> bool:
    return isinstance(collection, da.Array) and not np.isnan(collection.shape[0])


def partitions_of(collection: Any) -> list[Any]:
    if not is_frame(collection):
        return list(collection.to_delayed().flat)
    # Tuning joins more Parquet files the fewer columns are read, which would part y from X.
    with dask.config.set({"optimization.tune.active": False}):
        return collection.to_delayed()


def partitions_beside(X: Any, vector: Any, name: str) -> list[Any]:
    """The partitions of y or of the weights, one for each of X's."""
    vector = by_rows(vector, name)
    width = len(vector.columns) if is_frame(vector) and vector.ndim == 2 else None
    if vector.ndim not in (1, 2) or (vector.ndim == 2 and (width or vector.shape[1]) != 1):
        raise ValueError(
            f"hornbeam.dask.fit does not support several outputs: {name} must be one column."
        )
    if _has_known_rows(X) and _has_known_rows(vector):
        if len(vector) != len(X):
            raise ValueError(f"{name} has {len(vector):,} rows, but X has {len(X):,}.")
        vector = vector.rechunk({0: X.chunks[0]})
    if vector.npartitions != X.npartitions:
        raise ValueError(
            f"{name} has {vector.npartitions} partition(s), but X has {X.npartitions}. "
            "Take both from one DataFrame, or divide them at the same rows."
        )
    return partitions_of(vector)
