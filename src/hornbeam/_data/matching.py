"""Cells for prediction: new values, read with the types that training saw."""

import math
from collections.abc import Callable
from datetime import date, datetime, timedelta
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from numpy.typing import NDArray

from hornbeam._data.columns import Coded, Column
from hornbeam._data.schema import UNSEEN, ColumnType, Schema
from hornbeam._data.values import (
    MICROSECONDS_A_DAY,
    Plain,
    as_category,
    microseconds,
    parse_number,
)

Reader = Callable[[Plain], float]

NUMERIC_KINDS = ("number", "boolean")

_readers: WeakKeyDictionary[Schema, list[Reader]] = WeakKeyDictionary()


def readers_of(schema: Schema) -> list[Reader]:
    """For each column, the function that turns a value into its cell."""
    readers = _readers.get(schema)
    if readers is None:
        readers = _readers[schema] = [_reader(schema.type_of(c)) for c in range(schema.n_columns)]
    return readers


def match(column: Column, fitted: ColumnType, read: Reader) -> NDArray[Any]:
    if not isinstance(column, Coded):
        if _scale(column.type) == _scale(fitted):
            cells = column.numbers()
            if fitted.kind == "date" and column.type.kind != "date":
                return cells - cells % MICROSECONDS_A_DAY
            return cells
        column = column.coded()
    column = column.used()
    return column.spread(list(map(read, column.values)), fitted.cell_type)


def _scale(kind: ColumnType) -> str:
    """Columns on one scale can stand in for each other."""
    if kind.kind in NUMERIC_KINDS:
        return "numbers"
    if kind.kind in ("date", "datetime"):
        return "dates with no time zone" if kind.time_zone is None else "times with a time zone"
    return "durations" if kind.kind == "duration" else "categories"


def _changed(held: str, value: Plain) -> ValueError:
    return ValueError(f"It held {held} in training, but now holds {value!r}.")


def _reader(kind: ColumnType) -> Reader:
    if kind.kind in NUMERIC_KINDS:
        return _read_number
    if kind.kind == "category":
        return _category_reader(kind)
    return partial(_read_time, kind)


def _read_number(value: Plain) -> float:
    if isinstance(value, float | int):
        return value
    if value is None:
        return math.nan
    number = parse_number(value) if isinstance(value, str) else None
    if number is None:
        raise _changed("numbers", value)
    return number


def _read_time(kind: ColumnType, value: Plain) -> float:
    if value is None:
        return math.nan
    if kind.kind == "duration":
        if not isinstance(value, timedelta):
            raise _changed(_scale(kind), value)
        return microseconds(value)
    try:
        moment = datetime.fromisoformat(value) if isinstance(value, str) else value
    except ValueError:
        raise _changed(_scale(kind), value) from None
    is_zoned = getattr(moment, "tzinfo", None) is not None
    if not isinstance(moment, date) or is_zoned != (kind.time_zone is not None):
        raise _changed(_scale(kind), value)
    cell = microseconds(moment)
    return cell - cell % MICROSECONDS_A_DAY if kind.kind == "date" else cell


def _category_reader(kind: ColumnType) -> Reader:
    position: dict[Any, float] = {value: code for code, value in enumerate(kind.categories)}
    is_text = {isinstance(value, str) for value in position}
    position[None] = math.nan
    unseen = math.nan if kind.ordered else UNSEEN

    def read(value: Plain) -> float:
        cell = position.get(value)
        if cell is not None:
            return cell
        category = as_category(value)
        if is_text == {not isinstance(category, str)}:
            # Left alone, a column read with another type would be all unseen, and nobody told.
            if not isinstance(category, str):
                raise _changed(f"text, such as {kind.categories[0]!r},", value)
            number = _read_number(category)
            category = None if number != number else number
        return position.get(category, unseen)

    return read
