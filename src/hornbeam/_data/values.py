"""Single values: what counts as a blank, a number, a time or a category."""

import math
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Complex, Integral, Real
from typing import Any

import numpy as np

Plain = bool | int | float | str | date | datetime | timedelta | None
Category = bool | int | float | str

MICROSECONDS_A_DAY = 86_400_000_000

_BLANK_TYPES = frozenset({"NoneType", "NAType", "NaTType", "MaskedConstant"})
_MICROSECOND = timedelta(microseconds=1)
_EPOCH = datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=UTC)


def plain(value: Any) -> Plain:
    """The built-in value that a cell stands for; None for every kind of blank."""
    kind = type(value)
    if kind is str or kind is int or kind is bool:
        return value
    if isinstance(value, float):
        return None if value != value else float(value)
    if kind.__name__ in _BLANK_TYPES:
        return None
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, date | timedelta):
        return value
    if isinstance(value, np.datetime64 | np.timedelta64):
        is_day = value.dtype == "M8[D]"
        return (value if is_day else value.astype(f"{value.dtype.kind}8[us]")).item()
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real | Decimal):
        return plain(float(value))
    if isinstance(value, Complex):
        raise ValueError(f"Complex data not supported: found {value!r}.")
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if kind.__hash__ is not None and kind.__str__ is not object.__str__:
        return str(value)  # intervals, periods, times of day, enum members
    raise unusable(value)


def unusable(value: Any) -> TypeError:
    return TypeError(
        "Each cell of the argument must be a string, a number, a boolean, a date or a blank, "
        f"not {type(value).__name__!r}."
    )


def parse_number(text: str) -> float | None:
    """The number that `text` spells, NaN if it is empty, and None if it is something else."""
    if "_" in text:  # Python would read the code 1_2 as twelve
        return None
    try:
        return float(text)
    except ValueError:
        return None if text.strip() else math.nan


def microseconds(value: date | timedelta) -> int:
    """The length of a duration, or the time since 1970 (in UTC when there is a time zone)."""
    if isinstance(value, timedelta):
        return value // _MICROSECOND
    if isinstance(value, datetime):
        return (value - (_EPOCH if value.tzinfo is None else _UTC_EPOCH)) // _MICROSECOND
    return (value - _EPOCH.date()).days * MICROSECONDS_A_DAY


def as_category(value: Plain) -> Category | None:
    """The form in which a value is stored and matched as a category. Times become ISO text."""
    if isinstance(value, float):
        # One blank turns a column of integers into floats; its categories should not change.
        return int(value) if value.is_integer() and abs(value) <= 2**53 else value
    if isinstance(value, timedelta):
        return str(microseconds(value) * _MICROSECOND)
    if isinstance(value, datetime):
        if value.tzinfo is not None:
            return value.astimezone(UTC).isoformat(" ")
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    return value.isoformat() if isinstance(value, date) else value
