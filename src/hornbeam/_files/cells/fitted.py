"""The columns of a file to predict from, read with the types that training saw."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cache, partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from hornbeam._data.matching import NUMERIC_KINDS
from hornbeam._data.schema import Schema
from hornbeam._data.spellings import spellings_of
from hornbeam._data.tidying import tidy
from hornbeam._data.values import parse_exact, parse_value
from hornbeam._files.cells.clocks import read_times
from hornbeam._files.cells.conventions import Conventions, stray_error
from hornbeam._files.cells.text import (
    BLANK_MARKS,
    Reading,
    TextColumn,
    read_booleans,
    without_missing,
)
from hornbeam._files.messages import UserError, listed, note, quoted
from hornbeam._files.rows import Rows, as_mask, as_text, is_number, is_text
from hornbeam._model.spelling import counted
from hornbeam._threads import run_in_threads, thread_count

_EXAMPLES = 3


class FittedColumns:
    """Turns each batch of a file into the table that a model expects."""

    def __init__(
        self,
        schema: Schema,
        units: Mapping[str, str],
        sources: Sequence[str],
        conventions: Conventions,
    ) -> None:
        """`sources` are the file's names for the columns of `schema`."""
        self._schema, self._conventions = schema, conventions
        self._sources = list(sources)
        self._units = [units.get(name, "") for name in schema.names or self._sources]
        # ID3 keeps times as categories, which the file may spell in another way.
        self._kinds = [
            conventions.times.get(name, kind) if kind == "category" else kind
            for at, name in enumerate(schema.names or self._sources)
            for kind in [schema.type_of(at).kind]
        ]
        self._held = [
            set(map(type, schema.type_of(at).categories)) for at in range(schema.n_columns)
        ]
        self._spellings = cache(self._spellings_of)
        self._meanings = cache(lambda at: spellings_of(map(str, schema.type_of(at).categories)))
        self._are_tidy = cache(lambda at: all(t and t == tidy(t) for t in self._spellings(at)))
        self._fractions: set[str] = set()
        self._n_unseen = dict.fromkeys(self._sources, 0)
        self._unseen: dict[str, dict[str, None]] = {name: {} for name in self._sources}

    def read(self, rows: Rows) -> pa.Table:
        read_column = partial(self._read_column, rows)
        columns = run_in_threads(read_column, range(len(self._sources)), thread_count(None))
        self._conventions.learn_from(column for column in columns if isinstance(column, Reading))
        settled = [self._conventions.settle(c) if isinstance(c, Reading) else c for c in columns]
        names = list(self._schema.names or self._sources)
        return pa.table(list(map(self._conventions.unmarked, names, settled, self._units)), names)

    def sources_of(self, kind: str) -> list[str]:
        """The file's columns that are read as this kind: "number", or "category" for text."""
        return [
            name
            for at, name in enumerate(self._sources)
            if self._kinds[at] == kind and (kind != "category" or self._is_words(at))
        ]

    def note_unseen(self) -> None:
        for name in filter(self._n_unseen.get, self._sources):
            rows, examples = counted(self._n_unseen[name], "row"), listed(list(self._unseen[name]))
            note(
                f"Column {quoted(name)} has a category that training never saw in {rows}, "
                f"such as {examples}."
            )

    def _is_words(self, position: int) -> bool:
        held = self._held[position]
        return self._kinds[position] == "category" and not (held and held <= {int, float, bool})

    def _read_column(self, rows: Rows, position: int) -> Any:
        name, kind = self._sources[position], self._kinds[position]
        raw, held = rows.table[name], self._held[position]
        is_words, missing = self._is_words(position), self._conventions.options.missing
        if pa.types.is_dictionary(raw.type):
            raw = raw.cast(raw.type.value_type)
        if not is_text(raw.type) and not (is_words and is_number(raw.type)):
            cells = without_missing(raw, missing)
            if self._units[position] == "%" and is_number(raw.type):
                self._check_percentages(name, cells, rows, are_stored=True)
            return cells
        column = TextColumn(name, raw, rows.numbers, missing)
        if is_words:
            words = self._read_words(column, position, _stored_values(rows, column))
            return words if self._are_tidy(position) else self._exactly(raw, words, position)
        if self._schema.was_blank(position):
            return column.cells  # The model reads such text itself.
        if kind in ("time", "duration"):
            reading = read_times(column, kind)
        elif kind in ("date", "datetime"):
            reading = self._conventions.dates(column)
        elif kind == "boolean" or held == {bool}:
            reading = read_booleans(column)
            if reading.strays is not None and reading.strays.any():
                reading = self._conventions.plain_numbers(column) or reading
        else:
            reading = self._conventions.numbers(column, self._units[position])
            if reading.unit not in ("", self._units[position]):
                raise UserError(
                    f"Column {quoted(name)} is in {quoted(reading.unit)}, as it was not in "
                    "training. Write its numbers as the training file does."
                )
            if self._units[position] == "%" and not reading.unit:
                cells = next(iter(reading.results.values()))
                self._check_percentages(name, cells, rows, are_stored=rows.stored is not None)
        if reading.strays is not None and reading.strays.any():
            raise stray_error(reading, f"held {reading.kind} in training")
        return reading

    def _check_percentages(self, name: str, cells: Any, rows: Rows, are_stored: bool) -> None:
        """A bare 5 may mean 5% or 500%. Only a stored number up to 1 is plainly a fraction."""
        is_unclear = as_mask(pc.greater(pc.abs(cells.cast(pa.float64())), float(are_stored)))
        if is_unclear.any():
            at = int(is_unclear.argmax())
            raise UserError(
                f"Column {quoted(name)} held percentages in training, but row {rows.numbers[at]} "
                f"has {cells[at].as_py():g} with no %. Write its numbers as text such as 12%."
            )
        if are_stored and name not in self._fractions:
            self._fractions.add(name)
            note(f"Read {quoted(name)}, which was in % in training, as fractions: 0.12 is 12%.")

    def _spellings_of(self, position: int) -> dict[str, str]:
        """A model fitted in Python may hold categories with spaces that a file's cells lose."""
        texts = [str(category) for category in self._schema.type_of(position).categories]
        return {tidy(text): text for text in texts} | {text: text for text in texts}

    def _exactly(self, raw: pa.ChunkedArray, tidied: pa.Array, position: int) -> pa.Array:
        """A cell that is a category just as it is typed, spaces and all, is that category."""
        exact = set(map(str, self._schema.type_of(position).categories))
        exact -= set(self._conventions.options.missing)
        if self._conventions.file.delimiter is not None and self._schema.blanks[position]:
            exact.discard("")  # which is also how a text file writes a blank
        text = as_text(raw).combine_chunks()
        is_exact = pc.is_in(text, pa.array(exact, pa.string()))
        return pc.if_else(is_exact, text, tidied.dictionary_decode()).dictionary_encode()

    def _read_words(self, column: TextColumn, position: int, stored: Collection[str]) -> pa.Array:
        spellings = self._spellings(position)
        values = column.values.to_pylist()
        for at, text in enumerate(values if stored else ()):
            # The number 7 stands for the category 007, and a sheet's True for TRUE.
            if text in stored and text not in spellings:
                value = parse_value(text) if parse_exact(text) is None else parse_exact(text)
                values[at] = text if value is None else self._meanings(position).text_for(value)
        for value, count in zip(values, column.counts.tolist(), strict=True):
            if value not in spellings:
                self._n_unseen[column.name] += count
                if len(self._unseen[column.name]) < _EXAMPLES:
                    self._unseen[column.name][value] = None
        fitted = pa.array([spellings.get(value, value) for value in values], pa.string())
        return pa.DictionaryArray.from_arrays(column.encoded.indices, fitted)


def _stored_values(rows: Rows, column: TextColumn) -> set[str]:
    """The values of a column that the file did not hold as text."""
    if is_number(rows.table[column.name].type):
        return set(column.values.to_pylist())
    if rows.stored is None:
        return set()
    cells = rows.stored[:, rows.table.schema.get_field_index(column.name)]
    return set(column.cells.filter([type(cell) is not str for cell in cells]).unique().to_pylist())


def could_be_row(schema: Schema, cells: Sequence[str], missing: Collection[str]) -> bool | None:
    """Whether these cells, one for each column, are values of the model and not column names.

    None if they are all new categories, which could be either.
    """
    are_known = []
    for at, cell in enumerate(map(tidy, cells)):
        kind = schema.type_of(at)
        if not cell or cell.lower() in BLANK_MARKS or cell in missing:
            continue
        if kind.kind == "category":
            are_known.append(cell in {tidy(str(category)) for category in kind.categories})
            continue
        is_word = not re.search(r"\d", cell) or (kind.kind in NUMERIC_KINDS and cell[0].isalpha())
        if is_word and parse_value(cell) is None:
            return False
        are_known.append(True)
    return not are_known or any(are_known) or None
