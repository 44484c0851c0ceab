"""The type that each training column gets, and its cells as numbers."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from itertools import count, islice
from types import NoneType
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.columns import (
    BOOLEAN,
    DATE,
    DATETIME,
    DURATION,
    TIME,
    Coded,
    Column,
    Measures,
    zoned,
)
from hornbeam._data.schema import NUMBER, ColumnType
from hornbeam._data.spellings import spellings_of
from hornbeam._data.values import (
    Plain,
    as_category,
    as_time,
    is_pandas,
    is_text,
    microseconds,
    parse_exact,
    parse_number,
    parse_time,
    source_of,
)

Policy = Literal["named", "always", "from_dtype", "text_only", "never"]
"""When a column is categorical: because the user named it; because the algorithm knows nothing
else; if it is text or declared so; if it is text; never."""

Typed = tuple[ColumnType, NDArray[Any]]

# A column is judged only once it has this many distinct values.
MANY_VALUES = 20
MANY_NAMES = 30
VERY_MANY_VALUES = 100
NEARLY_ALL_DISTINCT = 0.9
_ALWAYS_NAMED, _RANKED_CATEGORIES, _RANKED_ROWS = 4, 256, 2**16

_YEAR, _MONTH, _DAY = r"(1[89]|2[01])\d\d", "(0?[1-9]|1[0-2])", r"(0?[1-9]|[12]\d|3[01])"
_MONTH_NAME = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DATE = re.compile(
    rf"\s*(\d{{4}}-\d\d-\d\d|{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}|{_YEAR}[-/](0[1-9]|1[0-2])"
    rf"|{_DAY}[-/.]{_DAY}[-/.]{_YEAR}|{_DAY}/{_DAY}/\d\d"
    rf"|{_YEAR} ?[年년] ?{_MONTH} ?[月월]( ?{_DAY} ?[日일])?|{_YEAR}\. {_MONTH}\. {_DAY}\.?"
    rf"|({_DAY}[- ]?)?{_MONTH_NAME}[-,. ]*({_DAY},? )?{_YEAR}|{_DAY}-{_MONTH_NAME}-\d\d)"
    r"([T, ].{0,10}\d[:时時시].*)?\s*"
)
_MEASURE = re.compile(
    r"[-+(]?([A-Z]{0,2}[$€£¥￥₩₹]|[A-Z]{3} )? ?-?\d[\d,.]{0,30}( ?[^\d\s]{1,4})?"  # $1,200; 3 kg
    r"|\d{1,4} ?[年년:].{1,30}"  # 2024年3月1日 or 18:30
    r"|.{0,10}\b(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\b\W{1,2}\d.{0,30}"
    r"|\d{1,4}([-/.]\d\d?)[-/.]\d{1,4}\b.{0,30}"
)
# These are never codes, as 12A may be: so they are refused even where their values repeat.
_PLAIN_MEASURE = re.compile(
    r"[-+(]?[A-Z]{0,2}[$€£¥￥₩₹] ?-?\d[\d,.]{0,30}\)?"  # $1,200
    r"|[-+]?\d[\d,.]{0,30} ?[%€元円원]"  # 13.5%
    r"|[-+]?\d{1,3}(,\d{3})+(\.\d+)?"  # 1,200
)
_NAME_IT = "name it in categorical_features if its values really are categories"


def infer(column: Column, policy: Policy, refuses_ids: bool = False) -> Typed:
    """Give a training column its type, or refuse one that would ruin a tree.

    `refuses_ids` is for the algorithms that give every category a branch.
    """
    if isinstance(column, Measures):
        if policy not in ("named", "always"):
            return column.type, column.numbers()
        column = column.coded()
    column = column.used()
    if policy == "named" or (column.declared and policy in ("from_dtype", "always")):
        return _as_categories(column)
    if not column.declared and policy != "always":
        column = _with_dates_read(column)
    known = [value for value in column.values if value is not None]
    measure = _measure_type(known)
    if measure is None:
        if policy == "never":
            text = next((value for value in known if not _is_number(value)), None)
            raise ValueError(
                f"It holds text, such as {text!r}, but categorical_features is None. "
                "Pass categorical_features='from_dtype' to treat text as categories."
            )
        if not column.declared and all(is_pandas(source_of(v), "Interval") for v in known):
            return _as_categories(column if policy == "always" else _in_order(column, known))
        if not column.declared:
            _refuse_dates(known, MANY_NAMES if policy == "always" else 2)
            _refuse_ruinous_text(column, known, refuses_ids)
    elif policy == "always":
        _refuse_measurements(column, known)
    elif known or policy == "never":  # text that is wholly blank here may not be in a later table
        return measure, column.broadcast([_measure(value) for value in column.values])
    return _as_categories(column)


def _with_dates_read(column: Coded) -> Coded:
    """If all its text is ISO 8601 dates, which prediction reads too, the column of those dates."""
    dates: list[Any] = []
    for value in column.values:
        found = parse_time(value) if type(value) is str else value
        if not (isinstance(found, date) or value is None or not str(value).strip()):
            return column
        dates.append(found)
    return column._replace(values=dates) if any(dates) else column


def loses_values(column: Column, cells: NDArray[Any]) -> bool:
    """Whether distinct numbers or times of a column have become equal cells."""
    if isinstance(column, Coded):
        if not (np.abs(cells) >= 2**53).any():
            return False
        exact = {_exact(value) for value in column.values if value is not None}
        return len({float(number) for number in exact}) < len(exact)
    values = column.values
    if not may_round(values):
        return False
    known = column.known()
    return _count_distinct(cells[known].astype(np.float64)) < _count_distinct(values[known])


def may_round(values: NDArray[Any]) -> bool:
    """Whether an array might hold something that float64, or whole microseconds, cannot."""
    kind, size = values.dtype.kind, values.dtype.itemsize
    if kind in "mM":
        unit = np.datetime_data(values.dtype)[0]
        finer = unit in ("ns", "ps", "fs", "as")
        return finer and bool((values.view(np.int64)[~np.isnat(values)] % 1000).any())
    if kind in "iu" and size == 8 and values.size:
        return bool(values.max() > 2**53 or values.min() < -(2**53))
    return size > 8


def _count_distinct(values: NDArray[Any]) -> int:
    values = np.sort(values)
    return int(np.count_nonzero(values[1:] != values[:-1]))


def _exact(value: Any) -> float:
    return (parse_exact(value) if isinstance(value, str) else None) or _measure(value)


def _is_number(value: Plain) -> bool:
    if isinstance(value, str):
        return parse_number(value) is not None
    return isinstance(value, int | float)


def _measure_type(known: list[Any]) -> ColumnType | None:
    """The type of values that lie on one scale; None for categories."""
    if known and all(isinstance(value, bool) for value in known):
        return BOOLEAN
    if all(map(_is_number, known)):
        return NUMBER
    if isinstance(as_time(known[0]), str):
        return None
    times = [as_time(value) if isinstance(value, str) else value for value in known]
    if all(isinstance(value, timedelta) for value in times):
        return DURATION
    if all(isinstance(value, time) for value in times):
        return TIME
    if not all(isinstance(value, date) for value in times):
        return None
    if not any(isinstance(value, datetime) for value in times):
        return DATE
    zones = [getattr(value, "tzinfo", None) for value in times]
    kinds = {DATETIME if zone is None else zoned(zone) for zone in zones}
    if len(kinds) > 1 and DATETIME in kinds:
        raise ValueError("It mixes date-times that have a time zone with some that have none.")
    return kinds.pop() if len(kinds) == 1 else zoned(UTC)


def _measure(value: Any) -> Any:
    if isinstance(value, str):
        number = parse_number(value)
        return microseconds(as_time(value)) if number is None else number
    if isinstance(value, date | timedelta):
        return microseconds(value)
    return math.nan if value is None else value


def _in_order(column: Coded, intervals: list[Any]) -> Coded:
    """A column of intervals, as categories in the order of their ends."""
    values = sorted(set(intervals), key=source_of)
    position = dict(zip(values, count()))
    codes = np.array([*(position.get(value, -1) for value in column.values), -1], np.int32)
    return Coded(values, codes.take(column.codes), ordered=True)


def _as_categories(column: Coded) -> Typed:
    is_uniform = set(map(type, column.values)) in ({str}, {int})  # which need no Python loop
    values: Sequence[Any] = column.values if is_uniform else _of_one_type(column.values)
    categories = [value for value in dict.fromkeys(values) if value is not None]
    if not column.ordered:
        categories.sort()
    position = dict(zip(categories, count(0.0))) | {None: math.nan}
    kind = ColumnType("category", tuple(categories), bool(column.ordered))
    cells = column.broadcast(list(map(position.__getitem__, values)), kind.cell_type)
    return with_commonest(kind, cells[:: 1 + len(cells) // _RANKED_ROWS]), cells


def with_commonest(kind: ColumnType, cells: NDArray[Any], repeats: Any = None) -> ColumnType:
    """Note the commonest categories, which a view names first when it cuts a list short."""
    if not kind.is_unordered or len(kind.categories) <= _ALWAYS_NAMED:
        return kind
    counts = np.bincount(np.fmax(cells, -1).astype(np.intp) + 1, repeats)[1:]
    seen = np.flatnonzero(counts)
    order = seen[np.argsort(-counts[seen], kind="stable")]
    return replace(kind, commonest=tuple(order[:_RANKED_CATEGORIES].tolist()))


def _of_one_type(values: Sequence[Plain]) -> list[Any]:
    """The category of each value. Beside any text all are text, so that 0 and "0" are one."""
    categories = list(map(as_category, values))
    kinds = set(map(type, values)) - {NoneType}
    if len(kinds) == 1 and len(set(map(type, categories)) - {NoneType}) == 1:
        return categories
    if not any(isinstance(category, str) for category in categories):
        return categories
    spellings = spellings_of(set(map(str, filter(is_text, values))))
    return [
        category if value is None or is_text(value) else spellings.text_for(value)
        for value, category in zip(values, categories, strict=True)
    ]


def _refuse_dates(known: list[Any], least: int) -> None:
    """Refuse `least` or more dates that were not read, unless most of the values are other text."""
    dates, others = list[Any](), list[Any]()
    for value in known:
        is_date = isinstance(value, date) or (isinstance(value, str) and _DATE.fullmatch(value))
        (dates if is_date else others).append(value)
        if 3 * len(others) > len(known):
            return
    if len(dates) >= least:
        strays = f", beside {', '.join(map(repr, others[:3]))}" if others else ""
        raise ValueError(
            f"It holds dates as text, such as {dates[0]!r}{strays}. As categories, new dates would "
            "mean nothing to a tree. Convert them (in pandas, pd.to_datetime(column)), or "
            f"{_NAME_IT}."
        )


def _refuse_ruinous_text(column: Coded, known: list[Any], refuses_ids: bool) -> None:
    """Refuse measures that are written as text: as categories, no new value would be understood."""
    if len(known) < MANY_VALUES:
        return
    strays = [value for value in known if not _is_number(value)]
    n_numbers = len(known) - len(strays)
    # Among a few dozen values, such as seats 1 to 16 and A to K, numbers must be the clear rule.
    is_half = len(known) >= VERY_MANY_VALUES and len(strays) <= n_numbers
    if 4 * len(strays) <= n_numbers or (is_half and (refuses_ids or _are_measures(known))):
        raise ValueError(
            f"It is mostly numbers, but also holds {', '.join(map(repr, strays[:3]))}. Replace "
            "such text with numbers or blanks (in pandas, pd.to_numeric(column, errors='coerce')), "
            f"or {_NAME_IT}."
        )
    if len(known) < MANY_NAMES:
        return
    n_rows = column.counts()[[value is not None for value in column.values]].sum()
    are_distinct = len(known) >= NEARLY_ALL_DISTINCT * n_rows
    are_measures = _are_measures(known, _MEASURE if are_distinct else _PLAIN_MEASURE)
    if are_measures or (are_distinct and refuses_ids):
        remedy = "Convert these amounts or times" if are_measures else "It would overfit: drop it"
        raise ValueError(
            f"It is text with {len(known):,} distinct values in {n_rows:,} rows, such as "
            f"{strays[0]!r}. {remedy}, or {_NAME_IT}."
        )


def _are_measures(values: list[Any], pattern: re.Pattern[str] = _MEASURE) -> bool:
    """Whether 80% are numbers, or text such as an amount or a time."""
    texts = (value for value in values if not _is_number(value))
    words = (
        text for text in texts if not (isinstance(text, str) and pattern.fullmatch(text.strip()))
    )
    return not any(True for _ in islice(words, len(values) // 5, None))


def _refuse_measurements(column: Coded, known: list[Any]) -> None:
    """Refuse a column of measurements where every value would get a branch of its own."""
    numbers = map(_measure, known)
    n_fractions = sum(isinstance(number, float) and number % 1 > 0 for number in numbers)
    half = max(MANY_VALUES, len(column.codes)) / 2
    if n_fractions > min(MANY_VALUES, half) or len(known) > max(VERY_MANY_VALUES, half):
        raise ValueError(
            f"It holds measurements ({len(known):,} distinct values), and ID3 would give each "
            "value a branch. Use C45Classifier, which finds thresholds; put the values into bins; "
            f"or {_NAME_IT}."
        )
