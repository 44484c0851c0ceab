"""Functions that `export_python` copies into the modules it writes, which cannot import hornbeam.

They read values as `hornbeam._data.matching` does, with nothing but the standard library.
"""

import datetime
import unicodedata
from math import nan
from numbers import Number
from typing import Any

from hornbeam._data.tidying import PADDING


def _is_blank(value: Any) -> bool:
    # pandas' NA and NumPy's masked value cannot be compared.
    return value is None or type(value).__name__ in ("NAType", "MaskedConstant") or value != value


def _tidied(value: Any, blanks: Any) -> Any:
    """A cell as the command read those of training, with None for a blank."""
    if isinstance(value, str):
        value = value.strip(PADDING).replace("\xa0", " ").replace("\u202f", " ")
        value = unicodedata.normalize("NFC", value)
        return None if value in blanks else value
    return None if str(_category(value)).removesuffix(".0") in blanks else value


def _unless(cell: Any, values: Any, blank: Any) -> Any:
    return blank if cell in values else cell


def _number(value: Any) -> float:
    """A cell of a numeric column, with NaN for a blank."""
    if _is_blank(value) or (isinstance(value, str) and not value.strip()):
        return nan
    if isinstance(value, str) and value.lower() in ("false", "true"):
        return float(value.lower() == "true")
    return float(str(value) if hasattr(value, "start_time") else value)  # a pandas period of a year


def _plain(value: Any) -> Any:
    """The built-in value that a NumPy scalar stands for; None for a blank."""
    if _is_blank(value):
        return None
    if hasattr(value, "dtype"):
        kind = value.dtype.kind
        return (value.astype(f"{kind}8[us]") if kind in "mM" else value).item()
    return value


def _microseconds(value: Any, zoned: bool = False) -> float:
    """The length of a duration, or the time since 1970, with NaN for a blank."""
    value = _plain(value)
    if value is None or (isinstance(value, str) and not value.strip()):
        return nan
    if not isinstance(value, datetime.timedelta):
        # A pandas period counts from its start.
        moment = datetime.datetime.fromisoformat(str(getattr(value, "start_time", value)))
        if (moment.tzinfo is not None) != zoned:
            raise ValueError(f"Expected a time {'with' if zoned else 'without'} a zone: {value!r}")
        value = moment - datetime.datetime.fromisoformat("1970-01-01 00:00" + "+00:00" * zoned)
    return float(value // datetime.timedelta(microseconds=1))


def _day(value: Any) -> float:
    """The start of a value's day, in microseconds since 1970."""
    moment = _microseconds(value)
    return moment - moment % 86_400_000_000


def _time_of_day(value: Any) -> float:
    """Microseconds since midnight, with NaN for a blank."""
    text = "" if _is_blank(value) else str(value)
    if not text.strip():
        return nan
    if text[2:3] != ":":
        raise ValueError(f"Expected a time of day, not {value!r}")
    clock = datetime.time.fromisoformat(text)
    return float(((clock.hour * 60 + clock.minute) * 60 + clock.second) * 10**6 + clock.microsecond)


def _category(value: Any) -> Any:
    """A category as the model lists it: a number or text, with None for a blank."""
    value = _plain(value)
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, Number):
        return _number(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, datetime.timedelta):
        return str(datetime.timedelta(value.days, value.seconds, value.microseconds))
    if isinstance(value, datetime.datetime):
        moment = datetime.datetime.fromisoformat(str(value))  # without pandas' nanoseconds
        if moment.tzinfo is not None:
            moment = moment.astimezone(datetime.timezone(datetime.timedelta()))
        return moment.isoformat(" ").removesuffix(" 00:00:00")
    return str(value)


def _text_category(value: Any, spellings: Any = None, numbers: bool = False) -> Any:
    """A number or a time stands for the category that spells it, such as 7 for "007"."""
    category = _category(value)
    if category is None or isinstance(value, (str, bytes)):
        return category
    if not (numbers or isinstance(category, str)):
        raise ValueError(f"Expected text, as in training, not {value!r}")
    if isinstance(category, float) and category.is_integer() and abs(category) <= 2**53:
        category = int(category)
    first, *rest = (spellings or {}).get(str(category), [str(category)])
    if rest:
        raise ValueError(f"{value!r} could be the category {first!r} or {rest[0]!r}: pass text")
    return first


def _numeric_category(value: Any) -> Any:
    category = _category(value)
    return _plain(_number(category)) if isinstance(category, str) else category


def _mean(values: Any) -> float:
    total = 0.0
    for value in values:  # sum() rounds in another way than the model does
        total += value
    return total / len(values)


def _mean_shares(answers: Any, classes: Any) -> dict[Any, float]:
    total = dict.fromkeys(classes, 0.0)
    for shares in answers:
        for label, share in shares.items():
            total[label] += share
    return {label: share / len(answers) for label, share in total.items()}


def _blend(root: Any, x: Any, classes: Any) -> dict[Any, float]:
    """Follow a row down the tree. A split gives the part of it that goes to each next node."""
    total = dict.fromkeys(classes, 0.0)
    pending = [(1.0, root)]
    while pending:
        weight, node = pending.pop()
        if callable(node):
            pending += [(weight * part, child) for part, child in reversed(node(x))]
        else:
            for label, share in node.items():
                total[label] += weight * share
    return total


def _likeliest(shares: Any) -> Any:
    return max(shares, key=shares.get)
