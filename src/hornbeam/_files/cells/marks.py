"""The numbers and times that `--missing` names. Beside -999, the cell -999.0 is a blank too."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from hornbeam._files.cells.clocks import read_times
from hornbeam._files.cells.dates import read_dates
from hornbeam._files.cells.numbers import read_numbers
from hornbeam._files.cells.text import TextColumn
from hornbeam._files.rows import is_number


@lru_cache
def marked_value(
    mark: str, kind: pa.DataType, unit: str, decimal: str, date_order: str | None
) -> float | None:
    """What a cell with this text would be in a column of this type, as `as_doubles` gives it."""
    column = TextColumn("", pa.chunked_array([[mark]]), np.zeros(1, np.int64), ())
    if is_number(kind):
        reading = read_numbers(column, None, unit)
        if reading.unit != unit and (reading.unit or unit == "%"):
            return None
    elif pa.types.is_time(kind) or pa.types.is_duration(kind):
        reading = read_times(column, "time" if pa.types.is_time(kind) else "duration")
    else:
        reading = read_dates(column, date_order)
    only, *others = (
        [reading.results[decimal]] if decimal in reading.results else reading.results.values()
    )
    value = as_doubles(only)[0].as_py()
    return None if others or value is None or not math.isfinite(value) else value


def as_doubles(cells: Any) -> Any:
    """Numbers, or times in microseconds, as a model holds them."""
    if pa.types.is_temporal(kind := cells.type):
        is_moment = pa.types.is_date(kind) or pa.types.is_timestamp(kind)
        fine = pa.timestamp if is_moment else pa.time64 if pa.types.is_time(kind) else pa.duration
        cells = cells.cast(fine("us"), safe=False).cast(pa.int64())
    return cells.cast(pa.float64(), safe=False)
