"""From any table that a user holds to a `Table`, for training or for prediction."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from hornbeam._data.columns import BOOLEAN
from hornbeam._data.inference import Policy, infer, loses_values, may_round
from hornbeam._data.matching import NUMERIC_KINDS, match, readers_of
from hornbeam._data.names import check_same_columns, checked_names, column_label, named_columns
from hornbeam._data.schema import NUMBER, ColumnType, Schema
from hornbeam._data.sources import Source, open_source
from hornbeam._data.sparse import canonical, sparse_frame_cells
from hornbeam._data.table import ArrayTable, ColumnTable, Names, SparseTable, Table
from hornbeam._data.values import plain

MOST_ROWS = 2**31 - 1
"""Rows and columns are numbered with 32-bit integers."""

# Up to this many rows, reading cell by cell is quicker than setting up each column.
_FEW_ROWS = 8
_COLUMN_ERRORS = (ValueError, TypeError, OverflowError)


def read_training_table(X: Any, categorical_features: Any, all_categories: bool = False) -> Table:
    """Give each column of `X` a type. With `all_categories`, each is an unordered category."""
    sparse, names = _open_sparse(X)
    if sparse is None or (all_categories and sparse is not X):
        source = open_source(X)
        sparse, shape, names = None, source.shape, source.names
    else:
        shape = sparse.shape
    _check_shape(shape)

    policy: Policy = "never" if categorical_features is None else "from_dtype"
    named: frozenset[int] = frozenset()
    if all_categories:
        named = frozenset(range(shape[1]))
    elif categorical_features is not None and not _is_from_dtype(categorical_features):
        policy, named = "text_only", named_columns(categorical_features, names, shape[1])

    if sparse is not None:
        if named:
            raise _sparse_categories(names, min(named))
        if sparse.format in ("csr", "csc", "coo") and may_round(sparse.data):
            warnings.warn(f"X holds numbers that float64 must round. {_ROUNDING}", stacklevel=3)
        return SparseTable(canonical(sparse, "csc"), names, {})
    numbers = None if named else source.numbers(training=True)
    if numbers is not None and not may_round(numbers):
        is_boolean = numbers.dtype.kind == "b"
        return ArrayTable(numbers, names, dict.fromkeys(range(shape[1] * is_boolean), BOOLEAN))
    return _infer_columns(source, policy, named, keep_order=not all_categories)


def read_table(X: Any, schema: Schema, estimator_name: str) -> Table:
    """Read `X` with the types of `schema`, or say how it differs from the training table."""
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "fiub" and not schema.types:
        table = ArrayTable(X, schema.names, schema.types)
        is_fit = table.n_columns == len(schema.blanks) and 0 < table.n_rows <= MOST_ROWS
        if is_fit and schema.names is None:
            return table

    sparse, names = _open_sparse(X)
    not_numeric = (c for c, kind in schema.types.items() if kind.kind not in NUMERIC_KINDS)
    first_not_numeric = next(not_numeric, None)
    if sparse is not None and (sparse is X or first_not_numeric is None):
        _check_shape(sparse.shape)
        check_same_columns(names, sparse.shape[1], schema, estimator_name)
        if first_not_numeric is not None:
            raise _sparse_categories(schema.names, first_not_numeric)
        return SparseTable(canonical(sparse, "csr"), schema.names, schema.types)

    source = open_source(X)
    _check_shape(source.shape)
    check_same_columns(source.names, source.shape[1], schema, estimator_name)
    numbers = source.numbers(training=False) if first_not_numeric is None else None
    if numbers is None and source.shape[0] <= _FEW_ROWS and (rows := source.rows()) is not None:
        numbers = _match_rows(rows, schema)
    if numbers is not None:
        return ArrayTable(numbers, schema.names, schema.types)
    return _match_columns(source, schema)


_ROUNDING = (
    "Integers are exact up to 2**53 and times to a microsecond. Subtract an offset, "
    "or name the column in categorical_features if it holds codes."
)


def _is_from_dtype(categorical_features: Any) -> bool:
    return isinstance(categorical_features, str) and categorical_features == "from_dtype"


def _open_sparse(X: Any) -> tuple[Any, Names]:
    if isinstance(X, np.ndarray):
        return None, None
    if issparse(X):
        return X, None
    cells = sparse_frame_cells(X)
    return cells, None if cells is None else checked_names(X.columns.tolist())


def _sparse_categories(names: Names, column: int) -> ValueError:
    return ValueError(
        f"{column_label(names, column)} holds categories or times, but X is sparse, and every "
        "column of a sparse table is a number. Pass a dense table, or one-hot encode the column."
    )


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        advice = (
            " Reshape your data: X.reshape(-1, 1) makes one column, X.reshape(1, -1) one row."
            if len(shape) == 1 and shape[0]
            else ""
        )
        found = f"{len(shape)}D array of shape {shape}" if shape else "a single value"
        raise ValueError(f"Expected 2D array or table for X, got {found}.{advice}")
    for count, things in zip(shape, ("sample(s)", "feature(s)"), strict=True):
        if not count:
            raise ValueError(
                f"X is empty: it has 0 {things} (shape={shape}) while a minimum of 1 is required."
            )
        if count > MOST_ROWS:
            raise ValueError(f"X has {count:,} {things}; the limit is {MOST_ROWS:,}.")


def _naming(error: Exception, names: Names, column: int) -> Exception:
    kind = TypeError if isinstance(error, TypeError) else ValueError
    return kind(f"{column_label(names, column)} of X cannot be used. {error}")


def _infer_columns(
    source: Source, policy: Policy, named: frozenset[int], keep_order: bool
) -> Table:
    columns: list[NDArray[Any]] = []
    types: dict[int, ColumnType] = {}
    try:
        for position, column in enumerate(source.columns()):
            if not keep_order and getattr(column, "ordered", False):
                column = column._replace(ordered=False)  # type: ignore[call-arg]
            kind, cells = infer(column, "named" if position in named else policy)
            if kind is not NUMBER:
                types[position] = kind
            if kind.kind != "category" and loses_values(column, cells):
                label = column_label(source.names, position)
                message = f"{label} of X has distinct values that round to one. {_ROUNDING}"
                warnings.warn(message, stacklevel=4)
            columns.append(cells)
    except _COLUMN_ERRORS as error:
        raise _naming(error, source.names, len(columns)) from None
    return ColumnTable(columns, source.names, types)


def _match_columns(source: Source, schema: Schema) -> Table:
    columns: list[NDArray[Any]] = []
    try:
        for column, read in zip(source.columns(), readers_of(schema), strict=True):
            columns.append(match(column, schema.type_of(len(columns)), read))
    except _COLUMN_ERRORS as error:
        raise _naming(error, schema.names, len(columns)) from None
    return ColumnTable(columns, schema.names, schema.types)


def _match_rows(rows: Iterable[Sequence[Any]], schema: Schema) -> NDArray[np.float64]:
    readers = readers_of(schema)
    cells: list[float] = []
    try:
        for row in rows:
            for value, read in zip(row, readers, strict=True):
                cells.append(float(read(plain(value))))
    except _COLUMN_ERRORS as error:
        raise _naming(error, schema.names, len(cells) % len(readers)) from None
    return np.array(cells).reshape(-1, len(readers))
