"""Columns out of data frames: pandas, Polars, Arrow and whatever else Narwhals reads."""

import sys
from typing import Any

import narwhals as nw
import numpy as np

from hornbeam._data.columns import (
    TIME,
    Coded,
    Column,
    Measures,
    array_column,
    coded_column,
    object_column,
    text_column,
    zoned,
)
from hornbeam._data.schema import ColumnType

# Up to this many rows, Python numbers the distinct values sooner than a frame library starts to.
_FEW_ROWS = 500
_MANY_CATEGORIES = 1000
_POLARS_NUMBERS = {"Float32", "Float64", "Boolean"} | {
    f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)
}


def is_from(library: str, class_name: str, value: Any) -> bool:
    """`isinstance`, without importing a library that the caller does not use."""
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], class_name))


def pandas_column(series: Any) -> Column:
    """Read a pandas series. Common dtypes skip Narwhals, which costs more than a small fit."""
    dtype, pandas = series.dtype, sys.modules["pandas"]
    if isinstance(dtype, np.dtype):
        return array_column(series.values)
    cells = series.array
    if isinstance(dtype, pandas.CategoricalDtype):
        if len(dtype.categories) > len(cells) + _MANY_CATEGORIES and not dtype.ordered:
            cells = cells.remove_unused_categories()
        return coded_column(pandas_list(cells.categories), cells.codes, True, dtype.ordered)
    if isinstance(dtype, pandas.SparseDtype):
        return array_column(np.asarray(cells))
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return Measures(cells.tz_convert(None).to_numpy(), zoned(dtype.tz))
    if dtype.kind in "biuf":
        number = dtype.numpy_dtype.type
        return array_column(cells.to_numpy(number, na_value=number(0)), cells.isna())
    if isinstance(cells, pandas.arrays.ArrowExtensionArray):
        return arrow_column(cells.__arrow_array__())
    if len(cells) <= _FEW_ROWS:
        return text_column(cells.tolist())
    codes, found = cells.factorize()
    return coded_column(found.tolist(), codes)


def pandas_list(index: Any) -> list[Any]:
    """Arrow lists its own text in a quarter of the time."""
    if index.nlevels == 1 and is_from("pandas.arrays", "ArrowStringArray", cells := index.array):
        return cells.__arrow_array__().to_pylist()
    return index.tolist()


def polars_column(series: Any) -> Column:
    """Read a Polars series. Common dtypes skip Narwhals, which costs more than a small walk."""
    polars, kind = sys.modules["polars"], type(series.dtype)
    if kind.__name__ in _POLARS_NUMBERS and not series.null_count():
        return array_column(series.to_numpy())
    if kind is polars.String and len(series) <= _FEW_ROWS:
        return text_column(series.to_list())
    if kind is polars.String:
        return _by_dictionary(series.to_arrow().dictionary_encode(), declared=False)
    if kind in (polars.Categorical, polars.Enum):
        # Polars calls every enum ordered, having no other kind with fixed categories.
        return _by_dictionary(series.to_arrow(), declared=True)._replace(ordered=False)
    return series_column(nw.from_native(series, series_only=True))


def arrow_column(chunks: Any) -> Column:
    """Read a chunked Arrow array. Common types skip Narwhals."""
    types, kind = sys.modules["pyarrow"].types, chunks.type
    if (types.is_floating(kind) or types.is_integer(kind)) and not chunks.null_count:
        return array_column(chunks.to_numpy())
    if types.is_string(kind) or types.is_large_string(kind):
        if len(chunks) <= _FEW_ROWS:
            return text_column(chunks.to_pylist())
        return _by_dictionary(_joined(chunks.dictionary_encode()), declared=False)
    if types.is_dictionary(kind):
        return _by_dictionary(_joined(chunks), declared=True)
    return series_column(nw.from_native(chunks, series_only=True))


def _joined(chunks: Any) -> Any:
    return chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()


def arrow_series(array: Any) -> nw.Series[Any]:
    """Narwhals takes an Arrow array only in chunks."""
    return nw.from_native(sys.modules["pyarrow"].chunked_array(array), series_only=True)


def series_column(series: nw.Series[Any]) -> Column:
    dtype = series.dtype
    kind = type(dtype)  # Narwhals compares its dtypes slowly
    if kind in (nw.Int128, nw.UInt128):  # which NumPy lacks
        return object_column(series.to_list())
    if kind is nw.Decimal:  # A direct cast can miss the nearest float, which `float` finds.
        series = series.cast(nw.String).cast(nw.Float64)
    if dtype.is_numeric() or kind is nw.Boolean:
        if not series.null_count():
            return array_column(series.to_numpy())
        filled = series.fill_null(False if kind is nw.Boolean else 0)
        return array_column(filled.to_numpy(), series.is_null().to_numpy())
    if isinstance(dtype, nw.Datetime):
        # NumPy gets the times in UTC, which takes no database of zones.
        return Measures(series.to_numpy(), ColumnType("datetime", time_zone=dtype.time_zone))
    if kind is nw.Time:
        lengths = series.to_arrow().cast("time64[ns]").view("duration[ns]")
        return Measures(lengths.to_numpy(zero_copy_only=False), TIME)
    if kind is nw.Date:
        return array_column(series.to_numpy().astype("M8[D]", copy=False))
    if kind is nw.Duration:
        return array_column(series.to_numpy())
    if kind in (nw.String, nw.Categorical, nw.Enum):
        if series.implementation.is_polars():
            return polars_column(series.to_native())
        return _by_dictionary(series.to_arrow().dictionary_encode(), kind is not nw.String)
    return object_column(series.to_list())


def _by_dictionary(encoded: Any, declared: bool) -> Coded:
    """Read an Arrow dictionary array. Narwhals has no call that numbers the distinct values."""
    codes = encoded.indices
    codes = codes.cast("int32").fill_null(-1) if codes.null_count else codes
    values = _listed(encoded.dictionary)
    return coded_column(values, codes.to_numpy(), declared, encoded.type.ordered)


def _listed(values: Any) -> list[Any]:
    """An Arrow array as a list. Arrow itself cannot give every time as a Python object."""
    is_times = sys.modules["pyarrow"].types.is_temporal(values.type)
    if not (is_times and isinstance(times := series_column(arrow_series([values])), Measures)):
        return values.to_pylist()
    found, codes, *_ = times.coded()
    return [found[code] if code >= 0 else None for code in codes.tolist()]
