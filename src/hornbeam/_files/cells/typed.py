"""A whole table with no model to go by: each column as numbers, times, booleans or categories."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from hornbeam._files.cells.conventions import Conventions
from hornbeam._files.cells.guessing import describe_readings, guess_type
from hornbeam._files.cells.numbers import first_code
from hornbeam._files.cells.text import Reading, TextColumn, without_missing
from hornbeam._files.rows import Rows, is_text
from hornbeam._threads import run_in_threads, thread_count

_TIMES = {"dates": "date", "times of day": "time", "durations": "duration"}


@dataclass(frozen=True)
class TypedColumns:
    """Columns by name, in the order of their file."""

    columns: dict[str, pa.Array]
    words: list[TextColumn]
    """The text that became categories."""
    readings: dict[str, Reading]
    """The text that became anything else."""

    @property
    def units(self) -> dict[str, str]:
        return {name: reading.unit for name, reading in self.readings.items() if reading.unit}

    def times(self, names: Collection[str]) -> dict[str, str]:
        """Which of these columns were read from text as a "date", a "time" or a "duration"."""
        kinds = {name: _TIMES.get(reading.kind) for name, reading in self.readings.items()}
        return {name: kind for name, kind in kinds.items() if kind and name in names}


def typed_columns(
    rows: Rows,
    names: list[str],
    conventions: Conventions,
    categorical: Collection[str],
    numeric: Collection[str],
) -> TypedColumns:
    """Give each of the named columns its type, and note what could surprise."""
    missing = conventions.options.missing

    def guess(name: str) -> tuple[TextColumn, Reading | None]:
        column = TextColumn(name, rows.table[name], rows.numbers, missing)
        if name not in categorical:
            return column, guess_type(column, conventions, name in numeric)
        # Categories that are plain integers stay integers, so that they sort and export as such.
        is_digits = pc.all(pc.match_substring_regex(column.values, r"^-?\d+$")).as_py()
        reading = conventions.plain_numbers(column) if is_digits else None
        return column, None if reading is None or first_code(reading) else reading

    def is_read(name: str) -> bool:
        kind = rows.table[name].type
        return is_text(kind) or (name in numeric and pa.types.is_dictionary(kind))

    texts = list(filter(is_read, names))
    columns: dict[str, Any] = dict.fromkeys(names)
    for name in set(names).difference(texts):
        columns[name] = without_missing(rows.table[name], missing).combine_chunks()
    guesses = run_in_threads(guess, texts, thread_count(None))
    words = [column for column, reading in guesses if reading is None]
    readings = {column.name: reading for column, reading in guesses if reading is not None}
    conventions.learn_from(readings.values())
    columns |= {column.name: column.encoded for column in words}
    columns |= {name: conventions.settle(reading) for name, reading in readings.items()}
    for name, cells in columns.items():
        cells = conventions.unmarked(name, cells, readings[name].unit if name in readings else "")
        columns[name] = cells.dictionary_encode() if name in categorical else cells
    describe_readings(list(readings.values()))
    return TypedColumns(columns, words, readings)
