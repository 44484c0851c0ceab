"""Columns out of data frames: pandas, Polars, Arrow and whatever else Narwhals reads."""

import sys
from typing import Any

import narwhals as nw
import numpy as np

from hornbeam._data.columns import (
    DATETIME,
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


def is_from(library: str, class_name: str, value: Any) -> bool:
    """`isinstance`, without importing a library that the caller does not use."""
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], class_name))


def pandas_column(series: Any) -> Column:
    """Read a pandas series. Common dtypes skip Narwhals, which costs more than a small fit."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return array_column(series.values)
    if is_from("pandas", "CategoricalDtype", dtype):
        return coded_column(dtype.categories.tolist(), series.array.codes, True, dtype.ordered)
    if is_from("pandas", "SparseDtype", dtype):
        return array_column(np.asarray(series))
    if is_from("pandas", "ArrowDtype", dtype):
        arrow = sys.modules["pyarrow"]
        return series_column(
            nw.from_native(arrow.chunked_array(arrow.array(series.array)), series_only=True)
        )
    if is_from("pandas", "DatetimeTZDtype", dtype):
        return Measures(series.array.tz_convert(None).to_numpy(), zoned(dtype.tz))
    if dtype.kind in "biuf":
        return series_column(nw.from_native(series, series_only=True))
    if len(series) <= _FEW_ROWS:
        return text_column(series.array.tolist())
    codes, found = series.array.factorize()
    return coded_column(found.tolist(), codes)


def series_column(series: nw.Series[Any]) -> Column:
    dtype = series.dtype
    if dtype in (nw.Int128, nw.UInt128):  # which NumPy lacks
        return object_column(series.to_list())
    if dtype.is_integer() or dtype.is_float() or dtype == nw.Boolean:
        if not series.null_count():
            return array_column(series.to_numpy())
        filled = series.fill_null(False if dtype == nw.Boolean else 0)
        return array_column(filled.to_numpy(), series.is_null().to_numpy())
    if isinstance(dtype, nw.Datetime):
        if dtype.time_zone is None:
            return Measures(series.to_numpy(), DATETIME)
        in_utc = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return Measures(in_utc.to_numpy(), ColumnType("datetime", time_zone=dtype.time_zone))
    if dtype == nw.Date:
        return array_column(series.to_numpy().astype("M8[D]", copy=False))
    if dtype == nw.Duration:
        return array_column(series.to_numpy())
    if dtype == nw.String and len(series) <= _FEW_ROWS:
        return text_column(series.to_list())
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        if series.implementation.is_polars():
            return _polars_text(series.to_native(), declared=dtype != nw.String)
        return _arrow_text(series.to_arrow(), declared=dtype != nw.String)
    return object_column(series.to_list())


# Narwhals has no call that numbers the distinct values, so each library's own is used.
def _polars_text(series: Any, declared: bool) -> Column:
    polars = sys.modules["polars"]
    # A sample usually holds every value, which saves a pass.
    for sample in (series.gather_every(1 + len(series) // 4096), series):
        found = sample.unique().drop_nulls().cast(polars.String)
        positions = series.cast(polars.Enum(found), strict=False)
        if positions.null_count() == series.null_count():
            break
    codes = positions.to_physical().cast(polars.Int32).fill_null(-1)
    return coded_column(found.to_list(), codes.to_numpy(), declared)


def _arrow_text(array: Any, declared: bool) -> Column:
    encoded = array if declared else array.dictionary_encode()
    codes = encoded.indices.cast("int32").fill_null(-1).to_numpy()
    return coded_column(encoded.dictionary.to_pylist(), codes, declared, encoded.type.ordered)
