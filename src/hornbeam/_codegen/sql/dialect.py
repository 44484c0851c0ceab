"""The facts that make a SQL dialect, and how names and exact values are spelled from them."""

import math
import re
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from typing import Any, Literal

from hornbeam._data.values import decoded

PADDING = " \t\n\r\xa0\u3000"


class Dialect:
    """What most databases do. A subclass states where its own differs.

    In a template, {0} stands for a column or a value. A template of None means "cannot".
    """

    title: str

    # Names
    quotes = '""'
    ignores_case = True
    longest_name = 255
    not_in_names = "\0"
    """A pattern for what no column's name may hold."""

    # Values
    escapes: Mapping[str, str] = {"'": "''"}
    double = "DOUBLE"
    finite = "{0}"
    """{0} has an exponent, and {1} may not, which often makes it a DECIMAL."""
    infinite: str | None = "CAST('{0}' AS DOUBLE)"
    truth = "{0}"
    """A label that is TRUE or FALSE."""
    integer = "{0}"
    """A whole label that needs more than 32 bits."""
    time_types: Mapping[str, str] = {"date": "DATE", "datetime": "TIMESTAMP"}
    """The types of labels. The other keys are "zoned" and "duration"."""

    # Reading a column
    as_text = "CAST({0} AS TEXT)"
    as_padded_text: str | None = None
    """If `as_text` would drop the spaces that fill a CHAR(n)."""
    as_moment_text: str | None = None
    """A date or a timestamp in ISO 8601, if `as_text` would spell it otherwise."""
    trimmed = r"TRIM({0}, ' \t\n\r\u00a0\u3000')"
    """Text without `PADDING` at its ends."""
    has_booleans = True
    """Whether a column can be a boolean, whose text is true or false."""
    exactly = "{0}"
    """Text that is compared whatever its collation."""
    as_number = "TRY_CAST({0} AS DOUBLE)"
    as_printed_number: str | None = None
    """If clients get a single-precision 0.1 as the double 0.1, and not as 0.10000000149."""
    without_nan = "NULLIF({0}, CAST('NaN' AS DOUBLE))"
    as_boolean = "COALESCE(TRY_CAST({0} AS DOUBLE), CAST(TRY_CAST({0} AS BOOLEAN) AS DOUBLE))"
    as_long_integer = "CAST(NULLIF({0}, '') AS BIGINT)"
    """Here {0} is the column's text."""
    as_microseconds: Mapping[str, str] = {}
    """For each of "date", "datetime", "zoned", "time" and "duration" that the database has."""
    unreadable: str | None = "{1} IS NULL AND TRIM({2}) <> ''"
    """True if a column, read as {1}, has text {2} that is no value. None if that is an error."""
    not_a_number: str | None = None
    """In place of `unreadable`, for a column of numbers."""

    # The query
    hides_steps_by: Literal["lateral", "exclude", "subqueries", "joins"] = "exclude"
    """How the columns of a query's steps are kept out of its result: see `steps`."""
    exclude = "EXCLUDE"
    """The word after `*` that leaves columns out."""
    steps_hold_text = True
    """If not, a column of text is read again in each of its tests, and not once in a step."""
    most_columns: float = math.inf
    """In one SELECT."""
    most_nesting = 32
    """How many CASEs may lie one within another."""
    most_nodes = 4_000_000
    """With more, a query would be far past `most_size`."""
    most_size, size_unit = 10**9, "bytes"

    def __init__(self, n_nodes: int) -> None:
        self.n_nodes = n_nodes

    def size_of(self, query: str) -> int:
        return len(query.encode())

    def name(self, name: str) -> str:
        if not name:
            raise ValueError("SQL has no way to refer to a table or column whose name is empty.")
        opening, closing = self.quotes[0], self.quotes[1]
        return opening + _checked(name).replace(closing, closing * 2) + closing

    def shortened(self, name: str, ending: str = "") -> str:
        """As much of a name as the database keeps, with room for an ASCII `ending`."""
        return name[: self.longest_name - len(ending)] + ending

    def same_name(self, name: str) -> str:
        """Names with the same result are one name to the database."""
        return self.shortened(name).lower() if self.ignores_case else self.shortened(name)

    def text(self, text: str) -> str:
        return f"'{self._escaped(text)}'"

    def _escaped(self, text: str) -> str:
        text = _checked(text)
        for special, escape in self.escapes.items():
            text = text.replace(special, escape)
        return text

    def category(self, text: str, is_padded: bool) -> str:
        """Text to compare with a column. `is_padded` if any of its categories ends in a space."""
        return self.text(text)

    def limit(self, number: float) -> str:
        """Exactly this double, as an operand beside another double."""
        if math.isfinite(number):
            text = repr(number)
            return self.finite.format(text if "e" in text else text + "e0", text)
        if self.infinite is None:
            raise ValueError(f"{self.title} has no infinite numbers.")
        return self.infinite.format(number)

    def number(self, number: float) -> str:
        """This double, as a result."""
        return self.limit(number)

    def value(self, value: Any) -> str:
        """A label, with its type."""
        match value:
            case bool():
                return self.truth.format(str(value).upper())
            case int():
                return self.integer.format(value) if abs(value) >= 2**31 else str(value)
            case float():
                return self.number(value)
            case str() | bytes():
                return self.text(decoded(value))
        return self.time(value)

    def time(self, value: date | timedelta) -> str:
        if isinstance(value, timedelta):
            kind = "duration"
            text = f"{value.days} days {value.seconds}.{value.microseconds:06} seconds"
        elif isinstance(value, datetime):
            kind, text = "datetime" if value.tzinfo is None else "zoned", value.isoformat(" ")
        else:
            kind, text = "date", value.isoformat()
        if kind not in self.time_types:
            raise ValueError(f"{self.title} has no type for labels such as {value!r}.")
        return f"CAST('{text}' AS {self.time_types[kind]})"

    def greatest(self, numbers: list[str]) -> str:
        return f"GREATEST({', '.join(numbers)})"

    def join(self, step: Mapping[str, str], alias: str) -> str:
        """For "joins": what follows the table to give each row the columns of a step."""
        raise NotImplementedError


def _checked(text: str) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise ValueError(f"{text!r} holds a character that a query cannot.")
    return text
