"""Dates, with or without a time: 2024-03-01, 01/03/2024, 1 Mar 2024, 2024年3月1日 3:05 PM."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from functools import lru_cache, partial

import pyarrow as pa
import pyarrow.compute as pc

from hornbeam._data.values import microseconds
from hornbeam._files.cells.clocks import HALVES, clock
from hornbeam._files.cells.text import PROBE, Reading, TextColumn, best_reading, blanked
from hornbeam._files.rows import as_mask

ORDERS = ("dmy", "mdy", "ymd")

_LONGEST = 60
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBER = {"sept": 9} | {
    spelling: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for spelling in (name, name[:3])
}
_PARTS = (
    rf"^(?P<day>.*?)(?:(?:[T, ]+|(?P<last>日)|(?P<year>\d{{4}}):)(?P<clock>(?:(?:{HALVES}) ?)?"
    r"\d{1,2}(?::\d\d|[时時点시]| ?[AaPp]\.?[Mm]).*))?$"
)
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?"
_EASTERN_WEEKDAY = "(?:星期|周)[一二三四五六日天]|[월화수목금토일](?:요일)?|[月火水木金土日]"
_DAY = re.compile(
    rf"(?:{_WEEKDAY},? )?"
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/., 年년]+|(?<=\d)(?=[a-z]))"
    r"(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?(?:[-/., 月월]+|(?<=[a-z]))(\d{1,4})[.日일]?"
    rf"(?:,? ?\(?(?:{_WEEKDAY}|{_EASTERN_WEEKDAY})\)?)?"
)
_YEAR = r"(?P<year>(?:19|20)\d\d)"
# A month or a quarter stands for its first day.
_PERIODS = [
    re.compile(rf"{_YEAR}(?:[-/ m]|[年년.] ?)(?P<month>\d\d?|[a-z]{{3,9}})[月월.]?"),
    re.compile(rf"(?P<month>\d\d?|[a-z]{{3,9}})[-/., ]+{_YEAR}"),
    re.compile(rf"{_YEAR}[- ]?q(?P<quarter>[1-4])"),
    re.compile(rf"q(?P<quarter>[1-4])[- /]?{_YEAR}"),
]
# As the C library and `date` print a moment: Fri Mar  1 10:00:00 2024.
_YEAR_LAST = r"^(\w{3} \w{3} +\d\d?) (\d\d:\d\d:\d\d(?: UTC| GMT| [-+]\d{4})?) (\d{4})$"
_ZONED = r"(?i)(z|utc|gmt|[-+]\d\d:?(\d\d)?)$"


def looks_like_dates(column: TextColumn) -> bool:
    values = column.values.filter(~column.marks)[:PROBE]
    days = _parts(values)[0].to_pylist()
    is_read = [any(_day(text, order) is not None for order in ORDERS) for text in days]
    # One month proves little: 2011-12 may be a season, beside 2012-13.
    return (all(is_read) and bool(days)) or any(
        read and _period(_plain(text)) is None for read, text in zip(is_read, days, strict=True)
    )


def read_dates(column: TextColumn, order: str | None) -> Reading:
    """Read each value with its day, month and year in every order, or in the one given."""
    moments = _iso_moments(blanked(column.values, column.marks))
    if moments is not None:
        candidates = {"": moments}
        is_whole_days = not moments.type.tz and pc.floor_temporal(moments, unit="day").equals(
            moments
        )
    else:
        days, since_midnight, zone = _days_and_clocks(column)
        is_whole_days = zone is None and not as_mask(pc.not_equal(since_midnight, 0)).any()
        candidates = {}
        for each in [order] if order else ORDERS:
            moments = pc.add(_each_distinct(days, partial(_day, order=each)), since_midnight)
            candidates[each] = moments.cast(pa.timestamp("us", zone))
    if is_whole_days:
        candidates = {each: moments.cast(pa.date32()) for each, moments in candidates.items()}
    return best_reading(column, "dates", candidates)


def _iso_moments(values: pa.Array) -> pa.Array | None:
    """Arrow reads ISO 8601 ten times as fast, if every value or none has a time zone."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            values[:PROBE].cast(pa.timestamp("us", zone))  # A cast goes on after an error.
            return values.cast(pa.timestamp("us", zone))
    return None


def _days_and_clocks(column: TextColumn) -> tuple[pa.Array, pa.Array, str | None]:
    """The text of each value's day, its microseconds since midnight, and their time zone."""
    day, time = _parts(column.values)
    zoned = as_mask(pc.match_substring_regex(time, _ZONED))
    has_zone = 2 * zoned.sum() > (~column.marks).sum()
    since_midnight = blanked(_each_distinct(time, clock), zoned != has_zone)
    return day, since_midnight, "UTC" if has_zone else None


def _parts(values: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The text of each value's day, and of its time."""
    values = pc.utf8_slice_codeunits(values, 0, 3 * _LONGEST)  # still too long to be read
    values = pc.replace_substring_regex(values, _YEAR_LAST, r"\1 \3 \2")
    parts = pc.extract_regex(pc.replace_substring(values, "\n", " "), _PARTS)
    day, last, year, time = parts.flatten()
    return pc.binary_join_element_wise(day, last, year, pa.scalar("", day.type)), time


def _each_distinct(texts: pa.Array, read: Callable[[str], int | None]) -> pa.Array:
    encoded = texts.dictionary_encode()
    return pa.array(map(read, encoded.dictionary.to_pylist()), pa.int64()).take(encoded.indices)


@lru_cache(2**16)  # Each batch of a long file has much the same days.
def _day(text: str, order: str) -> int | None:
    """The microseconds from 1970 to the start of a day. `order` settles what the text does not."""
    text = _plain(text)
    if (start := _period(text)) is not None:
        return start
    if (match := _DAY.fullmatch(text)) is None:
        return None
    first, separator, second, third = match.groups()
    if first.isalpha():
        order = "mdy"
    elif len(first) == 4 or separator.startswith(("年", "년")):
        order = "ymd"
    elif second.isalpha() or (separator[0] == "." and len(third) == 4 and order != "mdy"):
        order = "dmy"
    elif separator[0] == " " or (
        separator[0] == "." and {len(first), len(second)} != {2} and len(third) < 4
    ):
        return None  # 1.2.10 is a version
    fields = dict(zip(order, (first, second, third), strict=True))
    try:
        year = int(fields["y"])
        if len(fields["y"]) == 2:
            year += 1900 if year >= 69 else 2000
        elif len(fields["y"]) != 4:
            return None
        month = _MONTH_NUMBER.get(fields["m"]) or int(fields["m"])
        return microseconds(date(year, month, int(fields["d"])))
    except ValueError:
        return None


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower() if len(text) <= _LONGEST else ""


def _period(text: str) -> int | None:
    for pattern in _PERIODS:
        if match := pattern.fullmatch(text):
            parts = match.groupdict()
            with suppress(ValueError):
                if "quarter" in parts:
                    month = 3 * int(parts["quarter"]) - 2
                else:
                    month = _MONTH_NUMBER.get(parts["month"]) or int(parts["month"])
                return microseconds(date(int(parts["year"]), month, 1))
    return None
