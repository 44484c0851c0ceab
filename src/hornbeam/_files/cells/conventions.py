"""The decimal mark and the order of dates: what one column leaves open, another may settle."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from hornbeam._data.tidying import tidy
from hornbeam._files.cells.dates import read_dates
from hornbeam._files.cells.marks import as_doubles, marked_value
from hornbeam._files.cells.numbers import plain_numbers, read_numbers
from hornbeam._files.cells.text import Reading, TextColumn, blanked
from hornbeam._files.messages import UserError, flag, note, quoted
from hornbeam._files.options import FileOptions
from hornbeam._files.rows import TableFile, is_number

_OPTIONS = {"numbers": "--decimal", "dates": "--date-order"}
# Where these currencies and scripts are at home, a comma stands between thousands.
_POINT_COUNTRIES = re.compile("[¥₩£₹\u3040-\u9fff\uac00-\ud7a3]")


class Conventions:
    """What is known about how one file writes its numbers and dates."""

    def __init__(self, options: FileOptions, file: TableFile, training: Mapping[str, Any]) -> None:
        """`training` is the `summary` of the model's training file, if there is one."""
        self.options, self.file = options, file
        self.times: Mapping[str, str] = training.get("times", {})
        # Files with decimal commas use semicolons; elsewhere 1.234 is what it seems.
        self._expects_points = file.delimiter != ";" and training.get("numbers") != ","
        self._training = training if training.get("delimiter") == file.delimiter else {}
        self._seen: dict[str, set[str]] = defaultdict(set)
        self._used: dict[str, str] = {}
        self._new_marks = [
            mark for mark in options.missing if mark not in training.get("missing", ())
        ]
        self._marked: dict[str, list[float]] = dict(training.get("missing_values", {}))

    def summary(self) -> dict[str, Any]:
        """How the file is written, with the convention for each kind of cell that has just one."""
        shown = {kind: min(seen) for kind, seen in self._seen.items() if len(seen) == 1}
        return {
            "encoding": self.options.encoding,
            "delimiter": self.file.delimiter,
            "columns": self.file.names,
            "no_header": not self.file.has_header,
            "missing": list(map(tidy, self.options.missing)),
            "missing_values": self._marked,
            "numbers": self.options.decimal or shown.get("numbers"),
            "dates": self.options.date_order or shown.get("dates"),
        }

    @property
    def has_points(self) -> bool:
        """Whether 1.234 is a fraction, by what has been read so far."""
        mark = self.summary()["numbers"]
        return mark == "." or (mark is None and self._expects_points)

    def unmarked(self, name: str, cells: Any, unit: str) -> Any:
        """A column with blanks for the values of `--missing`, however its cells spelled them."""
        if not self.options.missing or not (
            is_number(cells.type) or pa.types.is_temporal(cells.type)
        ):
            return cells
        decimal, order = "." if self.has_points else ",", self.summary()["dates"]
        found = [marked_value(mark, cells.type, unit, decimal, order) for mark in self._new_marks]
        values = sorted(
            {each for each in [*found, *self._marked.get(name, ())] if each is not None}
        )
        if not values:
            return cells
        self._marked[name] = values
        return blanked(cells, pc.is_in(as_doubles(cells), pa.array(values)))

    def decimal_for(self, column: TextColumn) -> str | None:
        return "." if column.name in self.file.stored_fractions else self.options.decimal

    def plain_numbers(self, column: TextColumn) -> Reading | None:
        reading = plain_numbers(column)
        is_overruled = reading and self.decimal_for(column) == "," and "." in reading.results
        return None if is_overruled else reading

    def numbers(self, column: TextColumn, known_unit: str = "") -> Reading:
        return self.plain_numbers(column) or read_numbers(
            column, self.decimal_for(column), known_unit
        )

    def dates(self, column: TextColumn) -> Reading:
        return read_dates(column, self.options.date_order)

    def learn_from(self, readings: Iterable[Reading]) -> None:
        for reading in readings:
            if len(reading.results) == 1 and reading.column.name not in self.file.stored_fractions:
                self._seen[reading.kind] |= reading.results.keys() - {""}

    def settle(self, reading: Reading) -> pa.Array:
        """The cells of a column, or an error that asks for the option that would tell."""
        column, convention = reading.column, self._choose(reading)
        if convention and self._used.setdefault(column.name, convention) != convention:
            option = _OPTIONS[reading.kind]
            raise UserError(
                f"Column {quoted(column.name)} was read as with "
                f"{flag(option, self._used[column.name])}, but from row {column.rows[0]} on it "
                f"needs {flag(option, convention)}. Pass the one that is right."
            )
        return reading.results[convention]

    def _choose(self, reading: Reading) -> str:
        column, results = reading.column, reading.results
        if len(results) == 1:
            return min(results)
        option, shown = _OPTIONS[reading.kind], self._shown_for(reading)
        if len(shown) == 1 and shown <= results.keys():
            return min(shown)
        if not shown and (known := self._training.get(reading.kind, "")) in results:
            if column.name not in self._used:
                note(f"Read {quoted(column.name)} as in training, with {flag(option, known)}.")
            return known

        first, *others = results.values()
        row = max(pc.index(pc.not_equal(first, other), True).as_py() for other in others)
        choices = [f"{flag(option, key)} for {cells[row]}" for key, cells in results.items()]
        raise UserError(
            f"Column {quoted(column.name)} is ambiguous: row {column.rows[row]} has "
            f"{quoted(column.cells[row].as_py())}. Pass {' or '.join(choices)}."
        )

    def _shown_for(self, reading: Reading) -> set[str]:
        """The conventions that the rest of the file points to, for an ambiguous column."""
        column, seen = reading.column, self._seen[reading.kind]
        if reading.kind != "numbers":
            return seen
        has_commas = pc.any(pc.match_substring(column.values, ",")).as_py()
        is_likely = not has_commas or _POINT_COUNTRIES.search(reading.unit + column.name)
        return {"."} if is_likely and self._expects_points and not seen else seen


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
