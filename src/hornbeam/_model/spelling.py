"""Numbers, dates and users' own text, spelled for a reader."""

import math
import re
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from hornbeam._data.schema import ColumnType

SHORT_DIGITS = 6
"""A threshold of no more significant digits than this is never rounded."""

_ROUNDED_DIGITS = 4
_MICROSECONDS_A_DAY = 86_400_000_000
# Characters that break a line, reverse the text after them, or are not allowed in XML.
_DISRUPTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(value: Any) -> str:
    """A name or label as it was typed, on one line: control characters become their escapes."""
    text = str(value)
    if text.isprintable():
        return text
    return _DISRUPTIVE.sub(lambda found: ascii(found[0])[1:-1], text)


def exact_number(number: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(number + 0.0).removesuffix(".0")


def rounded_threshold(threshold: float, gap: float = math.inf) -> str:
    """A threshold, shortened if it is long, yet still apart from another that is `gap` away."""
    exact = exact_number(threshold)
    if len(exact) <= SHORT_DIGITS + 1 or float(f"{threshold:.{SHORT_DIGITS}g}") == threshold:
        return exact
    magnitude = math.floor(math.log10(abs(threshold)))
    decimals = max(_ROUNDED_DIGITS - 1 - magnitude, 2)
    if gap < 1:
        # Each of the two then moves by at most a quarter of the gap.
        decimals = max(decimals, math.ceil(math.log10(2) - math.log10(gap)))
    rounded = round(threshold, decimals)
    # 2.99997 must not read as 3, which would send 3 itself the wrong way.
    while rounded != threshold and rounded.is_integer():
        decimals += 1
        rounded = round(threshold, decimals)
    return exact_number(rounded)


def with_decimals(number: str, least: int) -> str:
    """Pad a number with zeros until it has `least` decimals."""
    if "e" in number or "n" in number:
        return number
    whole, _, decimals = number.partition(".")
    return f"{whole}.{decimals:0<{least}}"


def decimals_for(spread: float, digits: int = 3) -> int:
    """How many decimals show `digits` digits of the differences among numbers `spread` apart."""
    return max(digits - 1 - math.floor(math.log10(spread)), 0) if 0 < spread < math.inf else 0


def rounded_number(number: float, decimals: int) -> float:
    """Round to `decimals`, or to two significant digits if that keeps more."""
    if abs(number) < 10.0 ** (1 - decimals):
        return float(f"{number:.2g}") + 0.0
    return round(number, decimals)


def time_limit(threshold: float, type_: ColumnType) -> str:
    """The last date, moment or duration that is at most `threshold`."""
    if not abs(threshold) < 2.0**63:
        return exact_number(threshold)
    microseconds = math.floor(threshold)
    if type_.kind == "duration":
        length = str(timedelta(microseconds=abs(microseconds))).removesuffix(", 0:00:00")
        return "-" * (microseconds < 0) + length
    if type_.kind == "date":
        return str(np.datetime64(microseconds // _MICROSECONDS_A_DAY, "D"))
    moment = np.datetime64(microseconds, "us")
    if type_.time_zone is None:
        return str(np.datetime_as_string(moment, "auto")).replace("T", " ")
    return _in_time_zone(moment, type_.time_zone)


def _in_time_zone(moment: np.datetime64, zone: str) -> str:
    try:
        local = datetime.fromisoformat(str(moment)).replace(tzinfo=UTC).astimezone(ZoneInfo(zone))
    except (ZoneInfoNotFoundError, ValueError, OverflowError):
        # A bare offset names no zone, and Python's calendar is shorter than NumPy's.
        return str(np.datetime_as_string(moment, "auto")).replace("T", " ") + " UTC"
    return local.isoformat(" ", "auto" if local.second or local.microsecond else "minutes")


def padded_number(number: float, decimals: int, least: int) -> str:
    """`rounded_number` as text with at least `least` decimals."""
    return with_decimals(repr(rounded_number(number, decimals)), least)
