"""The decimal mark and the order of dates: what one column leaves open, another may settle."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from hornbeam._cli.cells.dates import read_dates
from hornbeam._cli.cells.numbers import plain_numbers, read_numbers
from hornbeam._cli.cells.text import Reading, TextColumn
from hornbeam._cli.console import UserError, flag, quoted
from hornbeam._cli.options import FileOptions


class Conventions:
    """What is known about how one file writes its numbers and dates."""

    def __init__(
        self, options: FileOptions, delimiter: str | None, knew_commas: bool = False
    ) -> None:
        """`knew_commas` says that the training file had decimal commas."""
        self.options = options
        self._is_text = delimiter is not None
        # Files with decimal commas use semicolons; elsewhere 1.234 is what it seems.
        self._expects_points = delimiter != ";" and not knew_commas
        self._seen: dict[str, set[str]] = {"numbers": set(), "dates": set(), "booleans": set()}

    @property
    def has_decimal_commas(self) -> bool:
        return "," in self._seen["numbers"]

    def plain_numbers(self, column: TextColumn) -> Reading | None:
        reading = plain_numbers(column)
        is_overruled = reading and self.options.decimal == "," and "." in reading.results
        return None if is_overruled else reading

    def numbers(self, column: TextColumn, known_unit: str = "") -> Reading:
        return self.plain_numbers(column) or read_numbers(column, self.options.decimal, known_unit)

    def dates(self, column: TextColumn) -> Reading:
        return read_dates(column, self.options.date_order)

    def learn_from(self, readings: Iterable[Reading]) -> None:
        for reading in readings:
            if len(reading.results) == 1:
                self._seen[reading.kind] |= reading.results.keys() - {""}

    def settle(self, reading: Reading) -> pa.Array:
        """The cells of a column, or an error that asks for the option that would tell."""
        results = reading.results
        if len(results) == 1:
            return next(iter(results.values()))
        column, seen = reading.column, self._seen[reading.kind]
        if reading.kind == "numbers" and not pc.any(pc.match_substring(column.values, ",")).as_py():
            # A workbook's own numbers arrive with a point, whatever its text cells have.
            is_plain = not self._is_text or (self._expects_points and not seen)
            seen = {"."} if is_plain else seen
        if len(seen) == 1 and seen <= results.keys():
            return results[next(iter(seen))]

        first, *others = results.values()
        row = max(pc.index(pc.not_equal(first, other), True).as_py() for other in others)
        option = "--decimal" if reading.kind == "numbers" else "--date-order"
        choices = [f"{flag(option, key)} for {cells[row]}" for key, cells in results.items()]
        raise UserError(
            f"Column {quoted(column.name)} is ambiguous: row {column.rows[row]} has "
            f"{quoted(column.cells[row].as_py())}. Pass {' or '.join(choices)}."
        )


def stray_error(reading: Reading, expectation: str, other_remedy: str = "") -> UserError:
    assert reading.strays is not None
    column = reading.column
    value, row = column.locate(reading.strays)
    others = int(column.counts[reading.strays].sum()) - 1
    return UserError(
        f"Column {quoted(column.name)} {expectation}, but row {row} has {value}"
        f"{f' (and {others:,} more cells are not {reading.kind})' if others else ''}. "
        f"Correct it, or pass --missing {value} to read it as blank, or --skip-row {row} to "
        f"leave the row out{other_remedy}."
    )
