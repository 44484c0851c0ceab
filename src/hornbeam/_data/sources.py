"""One interface to every dense container: a shape, names, and columns or rows on demand."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from hornbeam._data.columns import Column, array_column
from hornbeam._data.frames import (
    arrow_column,
    is_from,
    pandas_column,
    pandas_list,
    polars_column,
    series_column,
)
from hornbeam._data.names import checked_names
from hornbeam._data.table import Names
from hornbeam._data.values import EXACT_INTEGERS

# Below this many cells, copying a frame of numbers whole is quicker than visiting its columns.
_SMALL_FRAME = 100_000
# Taking this many columns out of pandas at once costs as much as taking them one by one.
_COLUMNS_TOGETHER = 20
_ROWS_TOGETHER = 2_000  # They may be copied.
_NUMBER_TYPES = {nw.Int8, nw.Int16, nw.Int32, nw.Int64, nw.UInt8, nw.UInt16, nw.Float32, nw.Float64}


class Source:
    """A table in the container that the user holds."""

    shape: tuple[int, ...]
    names: Names = None

    def columns(self) -> Iterator[Column]:
        return map(self.read, self.vectors())

    def vectors(self) -> Iterable[Any]:
        """Each column, as the container holds it."""
        raise NotImplementedError

    def read(self, vector: Any) -> Column:
        """Read one of `vectors`. Threads may read different ones at once."""
        return array_column(vector)

    def rows(self) -> Iterable[Sequence[Any]] | None:
        """The cells as Python objects, unless that would lose their types."""
        return None

    def numbers(self, training: bool) -> NDArray[Any] | None:
        """All cells in one array, if they are plain numbers and this is the quicker way.

        For training, booleans and exact integers must not be mixed in with floats.
        """
        return None


class ArraySource(Source):
    """A NumPy array, or a list of rows."""

    def __init__(self, array: NDArray[Any]) -> None:
        self._array = array
        self.shape = array.shape

    def vectors(self) -> Iterable[Any]:
        return self._array.T

    def rows(self) -> Iterable[Sequence[Any]] | None:
        return None if self._array.dtype.kind in "mM" else self._array.tolist()

    def numbers(self, training: bool) -> NDArray[Any] | None:
        array = self._array
        if type(array) is not np.ndarray:
            return None
        if array.dtype.kind == "O" and not training and _is_numbers(array[0]):
            with suppress(ValueError, TypeError, OverflowError):  # reading by columns names it
                return array.astype(np.float64)
        return array if array.dtype.kind in "biuf" else None


class RecordSource(Source):
    """A structured array, whose fields are the columns."""

    def __init__(self, records: NDArray[Any], fields: tuple[str, ...]) -> None:
        self._records = records
        self._fields = self.names = fields
        self.shape = (len(records), len(fields))

    def vectors(self) -> Iterable[Any]:
        return (self._records[field] for field in self._fields)


class PandasSource(Source):
    """A pandas frame."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self._labels = pandas_list(frame.columns)
        self.names = checked_names(self._labels)
        self.shape = frame.shape

    def vectors(self) -> Iterable[Any]:
        frame, (n_rows, n_columns) = self._frame, self.shape
        is_wide = n_columns > _COLUMNS_TOGETHER and n_rows <= _ROWS_TOGETHER
        if not (is_wide and self.names and (arrays := self._numbers_together())):
            return (series for _, series in frame.items())
        return (arrays[at] if at in arrays else frame[name] for at, name in enumerate(self._labels))

    def _numbers_together(self) -> dict[int, NDArray[Any]]:
        """By position, the columns of numbers whose dtype many share."""
        alike, arrays = defaultdict[Any, list[int]](list), dict[int, NDArray[Any]]()
        for position, dtype in enumerate(self._frame.dtypes.values):
            if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
                alike[dtype].append(position)
        for positions in alike.values():
            if len(positions) >= _COLUMNS_TOGETHER:
                block = self._frame.take(np.array(positions), axis=1).to_numpy()
                arrays.update(zip(positions, block.T, strict=True))
        return arrays

    def read(self, vector: Any) -> Column:
        return array_column(vector) if isinstance(vector, np.ndarray) else pandas_column(vector)

    def rows(self) -> Iterable[Sequence[Any]]:
        cells, (n_rows, n_columns) = self._frame.iat, self.shape  # a tenth of the cost of `iloc`
        return [[cells[row, column] for column in range(n_columns)] for row in range(n_rows)]

    def numbers(self, training: bool) -> NDArray[Any] | None:
        if self.shape[0] * self.shape[1] > _SMALL_FRAME:
            return None
        if training and not all(
            isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in self._frame.dtypes
        ):
            return None
        array = self._frame.to_numpy()
        return array if _is_plain(array, training) else None


class NarwhalsSource(Source):
    """A frame of any library that Narwhals reads."""

    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        self._frame = frame
        self.names = checked_names(frame.columns)
        self.shape = frame.shape

    def vectors(self) -> Iterable[Any]:
        return self._frame.iter_columns()

    def read(self, vector: Any) -> Column:
        return series_column(vector)

    def rows(self) -> Iterable[Sequence[Any]] | None:
        try:
            return self._frame.rows()
        except (ValueError, OverflowError, KeyError):
            # Python's times lack nanoseconds, years after 9999, and on some machines all zones.
            return None

    def numbers(self, training: bool) -> NDArray[Any] | None:
        is_small = self.shape[0] > 1 and self.shape[0] * self.shape[1] <= _SMALL_FRAME
        if not (is_small and set(map(type, self._frame.schema.values())) <= _NUMBER_TYPES):
            return None
        array = self._frame.to_numpy()
        return array if _is_plain(array, training) else None


class PolarsSource(NarwhalsSource):
    """A Polars frame."""

    def vectors(self) -> Iterable[Any]:
        return self._frame.to_native().get_columns()

    def read(self, vector: Any) -> Column:
        return polars_column(vector)


class ArrowSource(NarwhalsSource):
    """An Arrow table."""

    def vectors(self) -> Iterable[Any]:
        return self._frame.to_native().columns

    def read(self, vector: Any) -> Column:
        return arrow_column(vector)


_OWN_SOURCES = {nw.Implementation.POLARS: PolarsSource, nw.Implementation.PYARROW: ArrowSource}


def open_source(table: Any) -> Source:
    """Wrap anything dense. The result may have any number of dimensions."""
    if is_from("pandas", "DataFrame", table):
        return PandasSource(table)
    is_records = isinstance(table, list | tuple) and table and isinstance(table[0], dict)
    if is_records or isinstance(table, dict):
        raise TypeError("A dict or a list of dicts is not a table yet: pass pandas.DataFrame(X).")
    if isinstance(table, list | tuple):
        return ArraySource(_array_of_rows(table))
    if not isinstance(table, np.ndarray):
        if is_from("pyarrow", "RecordBatch", table):
            table = nw.dependencies.get_pyarrow().Table.from_batches([table])
        if is_from("dask.dataframe", "DataFrame", table):
            raise TypeError("A Dask DataFrame is lazy: use hornbeam.dask, or compute() it first.")
        frame = nw.from_native(table, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            return _OWN_SOURCES.get(frame.implementation, NarwhalsSource)(frame)
        if isinstance(frame, nw.LazyFrame):
            raise TypeError(f"A {type(table).__name__} is lazy: collect it into memory first.")
    array = table if np.ma.is_masked(table) else np.asarray(table)
    if array.dtype.names is not None and array.ndim == 1:
        return RecordSource(array, array.dtype.names)
    return ArraySource(array)


def _is_plain(array: NDArray[Any], training: bool) -> bool:
    kind = array.dtype.kind
    if kind == "f" and training:
        return not (np.abs(array) >= np.float64(EXACT_INTEGERS)).any()
    return kind in "biuf"


def _is_numbers(row: Iterable[Any]) -> bool:
    return set(map(type, row)) <= {int, float, np.float64}


def _array_of_rows(rows: Sequence[Any]) -> NDArray[Any]:
    """An array of numbers if the rows hold nothing else; otherwise the objects as they are."""
    first = rows[0] if rows else ()
    if not isinstance(first, list | tuple | np.ndarray):
        return np.array(rows, object)
    try:
        if isinstance(first, np.ndarray) or _is_numbers(first):
            array = np.array(rows)
            if array.dtype.kind in "mM" or _is_plain(array, training=len(rows) > 1):
                return array
    except ValueError:
        pass  # ragged, which is explained below
    for number, row in enumerate(rows):
        length = len(row) if isinstance(row, list | tuple) or np.ndim(row) else 1
        if length != len(first):
            raise ValueError(
                f"The table is ragged: row {number} has {length} value(s) "
                f"and row 0 has {len(first)}."
            )
    return np.array(rows, object)
