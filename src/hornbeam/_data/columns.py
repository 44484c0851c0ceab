"""The two forms in which a column leaves its container, before it is given a type."""

from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.distinct import SAMPLE_ROWS, Codes, distinct_objects, distinct_sorted
from hornbeam._data.identity import shared_objects
from hornbeam._data.schema import NUMBER, ColumnType
from hornbeam._data.table import float_type
from hornbeam._data.values import Plain, plain

BOOLEAN = ColumnType("boolean")
DATE = ColumnType("date")
DATETIME = ColumnType("datetime")
TIME = ColumnType("time")
DURATION = ColumnType("duration")


def zoned(zone: tzinfo) -> ColumnType:
    """Date-times in a time zone. One with no name in the IANA database is shown as UTC."""
    return ColumnType(
        "datetime", time_zone=getattr(zone, "key", None) or getattr(zone, "zone", "UTC")
    )


class Measures(NamedTuple):
    """A NumPy array of booleans, numbers, date-times, or durations (which times of day are too)."""

    values: NDArray[Any]
    type: ColumnType = NUMBER
    blank: NDArray[np.bool_] | None = None
    """The blanks, besides NaN and NaT."""

    def numbers(self) -> NDArray[Any]:
        """The cells as booleans, integers or floats, with NaN for blanks."""
        values, blank = self.values, self.blank
        if values.dtype.kind in "mM":
            blank = np.isnat(values) if blank is None else blank | np.isnat(values)
            values = values.astype(f"{values.dtype.kind}8[us]", copy=False).view(np.int64)
        if blank is not None and blank.any():
            values = values.astype(float_type(values))
            values[blank] = np.nan
        return values

    def known(self) -> NDArray[np.bool_]:
        known = self.values == self.values
        return known if self.blank is None else known & ~self.blank

    def coded(self) -> "Coded":
        known = self.known()
        is_whole = np.count_nonzero(known) == len(known)
        found, codes = distinct_sorted(self.values if is_whole else self.values[known])
        if not is_whole:
            codes, positions = np.full(len(known), -1, np.int32), codes
            codes[known] = positions
        is_builtin = found.dtype.kind in "biuf" and found.dtype.itemsize <= 8
        values: list[Any] = found.tolist() if is_builtin else list(map(plain, found))
        if self.type.time_zone is not None:
            # Beyond Python's calendar, NumPy gives a number.
            values = [v.replace(tzinfo=UTC) if isinstance(v, datetime) else v for v in values]
        if self.type == TIME:
            values = [plain((datetime.min + value).time()) for value in values]
        return Coded(values, codes)


class Coded(NamedTuple):
    """Each row's position in a list of values, or -1 for a blank.

    The list may hold None and repeats, and if `declared`, values that no row has.
    """

    values: Sequence[Plain]
    codes: Codes
    declared: bool = False
    """Whether the container calls the column categorical."""
    ordered: bool = False

    def counts(self) -> NDArray[np.intp]:
        """How many rows have each value."""
        return np.bincount(np.add(self.codes, 1, dtype=np.intp), minlength=len(self.values) + 1)[1:]

    def used(self) -> "Coded":
        """The same column without the values that no row has."""
        if not self.declared:
            return self
        sample = Coded(self.values, self.codes[:: 1 + len(self.codes) // SAMPLE_ROWS])
        if sample.counts().all():
            return self
        kept = self.counts().nonzero()[0]
        positions = np.full(len(self.values) + 1, -1, np.int32)
        positions[kept] = np.arange(len(kept))
        values = [self.values[position] for position in kept.tolist()]
        return Coded(values, positions.take(self.codes), True, self.ordered)

    def broadcast(self, cells: Sequence[float], dtype: Any = np.float64) -> NDArray[Any]:
        """A cell for each row, from a cell for each value."""
        return np.array([*cells, np.nan], dtype).take(self.codes, mode="wrap")


Column = Measures | Coded


def coded_column(
    values: Sequence[Any], codes: Codes, declared: bool = False, ordered: bool = False
) -> Coded:
    is_plain = set(map(type, values)) <= {str, int}
    return Coded(values if is_plain else list(map(plain, values)), codes, declared, ordered)


def array_column(values: NDArray[Any], blank: NDArray[np.bool_] | None = None) -> Column:
    """Read a 1-D array of any dtype, masked or not."""
    if isinstance(values, np.ma.MaskedArray):
        values, blank = np.asarray(values.data), np.ma.getmaskarray(values)
    kind = values.dtype.kind
    if kind in "iuf":
        return Measures(values, NUMBER, blank)
    if kind == "b":
        return Measures(values, BOOLEAN, blank)
    if kind == "m":
        return Measures(values, DURATION, blank)
    if kind == "M":
        is_date = np.datetime_data(values.dtype)[0] in ("Y", "M", "W", "D")
        return Measures(values, DATE if is_date else DATETIME, blank)
    if kind == "c":
        raise ValueError("Complex data not supported.")
    if blank is not None:
        return object_column(np.where(blank, np.array(None), values).tolist())
    if kind in "US":
        found, codes = distinct_sorted(values)
        return coded_column(found.tolist(), codes)
    if kind == "O" and len(values) > SAMPLE_ROWS and (shared := shared_objects(values)):
        objects, codes = shared
        if isinstance(column := object_column(objects.tolist()), Measures):
            return Measures(column.values.take(codes))
        is_merged = len(column.values) < len(objects)
        return Coded(column.values, column.codes.take(codes) if is_merged else codes)
    return object_column(values.tolist())


def object_column(cells: Sequence[Any]) -> Column:
    """Read Python objects."""
    if len(cells) and not isinstance(cells[0], str):
        kinds = set(map(type, cells))
        if kinds == {int}:
            integers = np.array(cells)
            if integers.dtype.kind == "i":
                return Measures(integers)
        elif kinds <= {float, np.float64, np.float32, type(None)}:
            return Measures(np.array(cells, np.float64))
    return text_column(cells)


def text_column(cells: Sequence[Any]) -> Coded:
    return coded_column(*distinct_objects(cells))
