"""Reads a table's column as the model does: a double or a category, and NULL for a blank."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from hornbeam._codegen.cleaning import Cleaning
from hornbeam._codegen.sql.dialect import PADDING, Dialect
from hornbeam._data.schema import ColumnType
from hornbeam._data.values import EXACT_INTEGERS

# The text that the model keeps for a duration, or a time with a zone or a fraction of a second.
_FINE_TIME = re.compile(
    r"(-?\d+ days?, )?[12]?\d:\d\d:\d\d(\.\d{6})?"
    r"|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d{6}|(\.\d{6})?\+00:00)"
)
_CLOCK = re.compile(r"\d\d:\d\d:\d\d")
_PLAIN_TIME = re.compile(r"\d{4}-\d\d-\d\d( (?!00:00:00)\d\d:\d\d:\d\d)?")
_INTERVAL = re.compile(r"[(\[]-?(\d[^,]*|inf), -?(\d[^,]*|inf)[)\]]")
# A loader that guesses types, as DuckDB's does, may make booleans of these.
_TRUTHS = {"true": ("true", "t", "yes", "y"), "false": ("false", "f", "no", "n")}


class Cell(NamedTuple):
    """The expressions for one column."""

    value: str
    with_nan: str
    """A shorter `value`, for the tests that NaN and the marks of blanks fail anyway."""
    unreadable: str | None = None
    """True for a row that `predict` would refuse, if the database would not."""
    is_double: bool = True
    is_padded: bool = False
    """Whether some category ends in a space."""
    variants: Mapping[str, list[str]] = {}
    """The other texts for some categories."""


def cell_of(
    column: str,
    kind: ColumnType,
    thresholds: Iterable[float],
    cleaning: Cleaning,
    dialect: Dialect,
) -> Cell:
    """`thresholds` are those that the model has on the column. A `ValueError` gives a reason."""
    cell = _typed_cell(column, kind, thresholds, cleaning.is_tidied, dialect)
    marks = list(map(dialect.limit, cleaning.blank_values))
    variants: dict[str, list[str]] = {}
    if any(isinstance(category, str) for category in kind.categories):
        variants = _truth_variants(kind.categories) if dialect.has_booleans else {}
        for text, category in cleaning.variants.items():
            variants.setdefault(category, []).append(text.strip(PADDING))
        texts = (
            text for blank in cleaning.blank_texts for text in (blank, *variants.get(blank, ()))
        )
        marks = [dialect.category(text, cell.is_padded) for text in dict.fromkeys(texts)]
    if marks:
        value = f"NULLIF({cell.value}, {marks[0]})"
        if len(marks) > 1:
            value = f"CASE WHEN {cell.value} NOT IN ({', '.join(marks)}) THEN {cell.value} END"
        cell = cell._replace(value=value, with_nan=value if cell.is_double else cell.with_nan)
    return cell._replace(variants=variants)


def _truth_variants(categories: tuple[str, ...]) -> dict[str, list[str]]:
    """For a column of just yes and no or the like, their text as booleans."""
    meanings = {
        truth: category
        for truth, words in _TRUTHS.items()
        for category in categories[:2]
        if str(category).lower() in words
    }
    is_boolean = len(meanings) == len(categories)
    return {category: [truth] for truth, category in meanings.items() if is_boolean}


def _typed_cell(
    column: str, kind: ColumnType, thresholds: Iterable[float], is_trimmed: bool, dialect: Dialect
) -> Cell:
    if kind.kind == "number":
        return _number_cell(column, thresholds, dialect)
    types = set(map(type, kind.categories))
    if kind.kind == "boolean" or types == {bool}:
        return _converted(column, dialect.as_boolean.format(column), dialect, may_be_nan=True)
    if kind.kind != "category":
        return _time_cell(column, kind, dialect)
    if types == {str}:
        return _text_cell(column, kind, is_trimmed, dialect)
    if str in types:
        raise ValueError("its categories mix text with numbers, as no SQL column does")
    if any(isinstance(code, int) and abs(code) > EXACT_INTEGERS for code in kind.categories):
        if float in types or not all(-(2**63) <= code < 2**63 for code in kind.categories):
            raise ValueError("its categories are numbers that no one SQL type holds exactly")
        value = dialect.as_long_integer.format(dialect.as_text.format(column))
        return Cell(value, value, is_double=False)
    return _number_cell(column, kind.categories, dialect)


def _converted(column: str, value: str, dialect: Dialect, may_be_nan: bool) -> Cell:
    text = dialect.as_text.format(column)
    unreadable = dialect.unreadable and dialect.unreadable.format(column, value, text)
    return Cell(dialect.without_nan.format(value) if may_be_nan else value, value, unreadable)


def _number_cell(column: str, limits: Iterable[float], dialect: Dialect) -> Cell:
    template = dialect.as_number
    # A model that was fitted on float32 has long limits, and needs a REAL as it is stored.
    if dialect.as_printed_number and all(float(f"{limit:.6g}") == limit for limit in limits):
        template = dialect.as_printed_number
    cell = _converted(column, template.format(column), dialect, may_be_nan=True)
    if dialect.not_a_number:
        return cell._replace(unreadable=dialect.not_a_number.format(column))
    return cell


def _time_cell(column: str, kind: ColumnType, dialect: Dialect) -> Cell:
    template = dialect.as_microseconds.get(kind.kind if kind.time_zone is None else "zoned")
    if template is None:
        raise ValueError(f"it holds {kind.kind}s, for which {dialect.title} has no type")
    value = f"CAST({template.format(column)} AS {dialect.double})"
    return _converted(column, value, dialect, may_be_nan=False)


def _text_cell(column: str, kind: ColumnType, is_trimmed: bool, dialect: Dialect) -> Cell:
    categories = kind.categories
    is_padded = any(category.endswith(" ") for category in categories)
    text = ((is_padded and dialect.as_padded_text) or dialect.as_text).format(column)
    if is_trimmed:
        text = dialect.trimmed.format(text)
    if all(map(_PLAIN_TIME.fullmatch, categories)):
        # The column may hold text, dates or timestamps. The model spells midnight as the date.
        text = (dialect.as_moment_text or dialect.as_text).format(column)
        text = f"REPLACE(REPLACE({text}, '.000000', ''), ' 00:00:00', '')"
    elif _are_fine_times(categories):
        raise ValueError(
            "its categories are durations, or times with zones or fractions of a second, "
            "which each database spells in its own way"
        )
    value, unreadable = dialect.exactly.format(text), None
    if all(map(_INTERVAL.fullmatch, categories)):
        # pandas rounds the ends in an interval's text, so ranges made from it would misplace rows.
        if kind.ordered:
            raise ValueError(
                f"its categories are intervals such as {categories[0]}, and a table holds numbers. "
                "Fit on the numbers, or give pd.cut labels and store those"
            )
        unreadable = f"SUBSTRING({value}, 1, 1) BETWEEN '-' AND '9'"
    return Cell(value, value, unreadable, is_double=False, is_padded=is_padded)


def _are_fine_times(categories: tuple[str, ...]) -> bool:
    # Such as 12:00:00 could be a duration too, but every database spells that as the model does.
    return not all(map(_CLOCK.fullmatch, categories)) and all(
        _FINE_TIME.fullmatch(each) or _PLAIN_TIME.fullmatch(each) for each in categories
    )
