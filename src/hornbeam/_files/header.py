"""Where the column names of a file are, and whether it has any."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from hornbeam._data.tidying import tidy
from hornbeam._files.cells.text import BLANK_MARKS
from hornbeam._files.messages import UserError, listed, note
from hornbeam._files.names import folded, unnamed
from hornbeam._files.options import FileOptions
from hornbeam._files.rows import Record

OPENING_ROWS = 60
"""The header is looked for among this many rows."""

_LONGEST_NAME = 1000
_ROWS_COMPARED, _COLUMNS_COMPARED = 40, 100
_LEAST_ROWS_OF_CATEGORIES = 8
_LEAST_CHANCE = 0.05
_SHAPES = re.compile(
    r"(?P<number>[-+(]?[$€£¥₩₹]?[.,]?\d[\d.,' ]{0,30}(e[-+]?\d+)?[%)]?)"
    r"|(?P<time>\d{1,4}[-/:]\d[-+/:., \dtz]{0,40})|(?P<boolean>true|false)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Expected:
    """What a command, or the training of a model, says of a file before it is opened."""

    names: Sequence[str] = ()
    """Columns that have to be there. They help to find the header and the sheet."""
    layouts: Sequence[Sequence[str]] = ()
    """The columns that a file with no header may have, the likeliest first."""
    is_data: Callable[[list[str]], bool] | None = None
    """Tells a first row from a header, for a model that knows its columns only by position."""
    encoding: str | None = None
    delimiter: str | None = None


@dataclass(frozen=True)
class Header:
    """The names of the columns, and the opening rows that are data."""

    names: list[str]
    rows: Sequence[Record]
    is_in_file: bool = True


def split_header(opening: Sequence[Record], options: FileOptions, expected: Expected) -> Header:
    """Divide the first rows of a file into names and data. A title above them is left out."""
    if options.header_row is not None:
        if options.no_header:
            raise UserError("Pass either --no-header or --header-row.")
        at = next((at for at, row in enumerate(opening) if row[0] == options.header_row), None)
        if at is None:
            raise UserError(f"--header-row: the file has no row {options.header_row}.")
    else:
        filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in opening]
        if not any(filled):
            raise UserError("The file is empty.")
        # A title is one cell with no delimiter after it. A row with blanks is still a row.
        least = min(2, max(len(cells) for _, cells in opening))
        first = next(at for at, (_, cells) in enumerate(opening) if len(cells) >= least)
        if options.no_header or (expected.is_data and expected.is_data(opening[first][1])):
            if any(filled[:first]):
                note(f"The table starts in row {opening[first][0]}; what is above it is left out.")
            return Header(_names_by_position(opening[first], expected), opening[first:], False)
        at = _find_names(opening, filled, expected)
        if any(filled[:at]):
            note(
                f"The column names are in row {opening[at][0]}; what is above them is left out "
                "(--header-row overrides)."
            )
    return Header(column_names(opening[at][1], opening[at + 1 :]), opening[at + 1 :])


def keys_of(cells: Sequence[str]) -> set[str]:
    """The cells that could be column names, in the form in which names are compared."""
    return {folded(cell) for cell in cells if len(cell) <= _LONGEST_NAME}


def _find_names(opening: Sequence[Record], filled: list[int], expected: Expected) -> int:
    keys, most_filled = keys_of(expected.names), max(filled)
    at = first_wide = next(at for at, count in enumerate(filled) if 2 * count > most_filled)
    # Folding every cell of a wide file's opening takes long.
    if filled[0] < most_filled or not keys <= keys_of(opening[0][1]):
        hits = [
            len(keys & keys_of(cells)) if 2 * count >= most_filled else 0
            for (_, cells), count in zip(opening, filled, strict=True)
        ]
        if any(hits):
            at = max(range(len(opening)), key=lambda at: (hits[at], filled[at]))
    rows = [cells for _, cells in opening]
    if len(keys) > 1 and keys <= keys_of(rows[at]) and at == first_wide:
        return at
    # A cell of the data may happen to equal a name.
    if at > first_wide and _likeness(rows[at], rows[at + 1 :] or rows[first_wide + 1 : at]).is_like:
        at = first_wide
    if not _has_name(rows[at], rows[at + 1 :], keys):
        likeness = _likeness(rows[at], rows[at + 1 :])
        # A wanted name that is not found is an error later, and a model has judged the row.
        is_unsure = not (keys or expected.is_data or likeness.stands_out)
        if likeness.is_like or (is_unsure and likeness.chance >= _LEAST_CHANCE):
            raise no_names_error(*opening[at], "looks like" if likeness.is_like else "could be")
        if is_unsure and rows[at + 1 :]:
            note(f"Took {listed(rows[at])} for column names. If they are data, pass --no-header.")
    return at


def no_names_error(number: int, cells: list[str], verb: str = "looks like") -> UserError:
    return UserError(
        f"Row {number} {verb} data, not column names: {listed(cells)}. If the file has no "
        "names, pass --no-header, which numbers the columns from 1. If these are the names, "
        f"pass --header-row {number}."
    )


def _shape(cell: str) -> str | None:
    """Roughly what a cell holds; None for a blank."""
    if not cell or cell.lower() in BLANK_MARKS:
        return None
    return match.lastgroup if (match := _SHAPES.fullmatch(cell)) else "word"


def _column(at: int, row: list[str], others: Sequence[list[str]]) -> list[str]:
    """The cells in one column of the other rows. Files that were joined repeat their header."""
    rows = (cells for cells in others[:_ROWS_COMPARED] if at < len(cells) and cells != row)
    return [cell for cells in rows if _shape(cell := cells[at].strip())]


def _has_name(row: list[str], below: Sequence[list[str]], keys: set[str]) -> bool:
    """Whether a wanted name is in the row, as a word that is no value of its column."""
    return any(
        keys_of([cell]) & keys
        and _shape(cell.strip()) in ("word", None)
        and cell.strip() not in _column(at, row, below)
        for at, cell in enumerate(row)
    )


class _Likeness(NamedTuple):
    """How a row compares with the others."""

    is_like: bool
    """Whether it resembles them more than it resembles their names."""
    stands_out: bool
    """Whether it has a word over numbers or times, or numbers that count the columns."""
    chance: float
    """How often a row of data would have new words wherever this one has."""


def _likeness(row: list[str], others: Sequence[list[str]]) -> _Likeness:
    alike = unlike = 0.0
    numbers, are_over_fractions, stands_out, chance = [], False, False, float(bool(others))
    for at in sorted({*range(len(row))[:_COLUMNS_COMPARED], len(row) - 1}):
        cell, column = row[at].strip(), _column(at, row, others)
        if (shape := _shape(cell)) is None:
            continue
        usual = Counter(map(_shape, column)).most_common(1)[0][0] if column else shape
        if shape == "word" and cell in column:
            alike += 0.5
        elif shape != usual and cell not in column:
            unlike += 1
            stands_out = True
        elif shape == "word":
            chance *= (1 + list(Counter(column).values()).count(1)) / (1 + len(column))
            unlike += 0.5 * (len(column) >= max(_LEAST_ROWS_OF_CATEGORIES, 3 * len(set(column))))
        elif at < _COLUMNS_COMPARED:
            alike += 1
            numbers.append(cell)
            are_over_fractions |= any("." in other for other in column)
    if _counts_columns(numbers, has_support=bool(unlike) or are_over_fractions):
        alike, stands_out = alike - len(numbers), True
    return _Likeness(alike > unlike, stands_out, chance)


def _counts_columns(cells: list[str], has_support: bool) -> bool:
    """Whether numbers are names, as 0, 1, 2 from pandas are, or years, or wavelengths."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return False
    numbers = list(map(int, cells))
    step, *other_steps = {after - before for before, after in pairwise(numbers)}
    if other_steps or step < 1 or (step > 1 and len(numbers) < 3):
        return False
    return has_support or len(numbers) >= 8 or 1900 <= numbers[0] <= 2100


def _names_by_position(first: Record, expected: Expected) -> list[str]:
    number, cells = first
    if not expected.layouts:
        return list(map(unnamed, range(len(cells))))
    return list(layout_for(len(cells), expected.layouts, f"row {number}"))


def layout_for(width: int, layouts: Sequence[Sequence[str]], where: str) -> Sequence[str]:
    """What a model calls each column of a file that does not name them."""
    for layout in layouts:
        if len(layout) == width:
            return layout
    widths = " or ".join(dict.fromkeys(str(len(layout)) for layout in layouts))
    raise UserError(
        f"With no column names to go by, the model takes exactly its {widths} columns in order, "
        f"but {where} has {width}."
    )


def column_names(header: Sequence[str], below: Sequence[Record] = ()) -> list[str]:
    """Tidy names. A column with none is numbered, unless it is an empty one at the end."""
    names = list(map(tidy, header))
    rows = [names, *(cells for _, cells in below)]
    width = max(next((at for at in range(len(r), 0, -1) if r[at - 1].strip()), 0) for r in rows)
    if not (names := names[:width]):
        raise UserError("The row of column names is empty.")
    names = [name or unnamed(position) for position, name in enumerate(names)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise UserError(
            f"More than one column is named {listed(repeated)}. Give each a name of its own. If "
            "that row is not the column names, see --header-row and --no-header."
        )
    return names
