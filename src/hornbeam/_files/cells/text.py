"""A column of text, and the ways in which it might be read."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hornbeam._data.tidying import PADDING, tidy
from hornbeam._files.messages import quoted
from hornbeam._files.rows import as_mask, as_text, is_text

Mask = NDArray[np.bool_]

PROBE = 50
"""This many distinct values are enough to tell dates and times from other text."""

BLANK_MARKS = [
    *("na", "n/a", "n.a.", "nan", "nat", "null", "none", "nil", "missing", "<na>", "\\n"),
    *("?", ".", "-", "--", "---", "–", "—"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
]
"""What people and programs write for a blank. Among words, each is a category like any other."""


def blanked(values: pa.Array, blank: Any) -> pa.Array:
    return pc.if_else(blank, pa.scalar(None, values.type), values)


def mapped(values: pa.Array, function: Any) -> pa.Array:
    """Apply a Python function to each piece of text that is not plain ASCII."""
    foreign = ~as_mask(pc.string_is_ascii(values)) & as_mask(values.is_valid())
    if not foreign.any():
        return values
    changed = pa.array(map(function, values.filter(foreign).to_pylist()), values.type)
    return pc.replace_with_mask(values, foreign, changed)


def without_missing(raw: pa.ChunkedArray, missing: Collection[str]) -> pa.ChunkedArray:
    """A column that came with a type, such as Parquet's, with blanks for the `--missing` values."""
    if not missing or pa.types.is_nested(raw.type):
        return raw
    return blanked(raw, pc.is_in(as_text(raw), pa.array(missing, pa.string())))


class TextColumn:
    """Trimmed cells, with nulls for blanks. Slow work is done once for each distinct value."""

    def __init__(
        self, name: str, raw: pa.ChunkedArray, rows: NDArray[np.int64], missing: Collection[str]
    ) -> None:
        self.name = name
        self.rows, self._blanks = rows, ["", *map(tidy, missing)]
        text = raw if is_text(raw.type) else as_text(raw)
        cells = pc.utf8_trim_whitespace(text)
        blank = (
            pc.is_in(cells, pa.array(self._blanks, cells.type)) if missing else pc.equal(cells, "")
        )
        if pc.any(blank).as_py():
            cells = blanked(cells, blank)
        self.cells: pa.ChunkedArray = text if cells.equals(text) else cells  # spares a copy

    @cached_property
    def encoded(self) -> pa.DictionaryArray:
        typed = self.cells.cast(pa.large_string()).combine_chunks().dictionary_encode()
        tidied = mapped(pc.utf8_trim(typed.dictionary, PADDING), tidy)
        if tidied.equals(typed.dictionary):
            return typed
        is_blank = pc.is_in(tidied, pa.array(self._blanks, tidied.type))
        return blanked(tidied, is_blank).dictionary_encode().take(typed.indices)

    @property
    def values(self) -> pa.Array:
        """The distinct values, in order of appearance."""
        return self.encoded.dictionary

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.encoded.indices.drop_null().to_numpy(), minlength=len(self.values))

    @cached_property
    def marks(self) -> Mask:
        """Which values would be blanks among numbers or dates."""
        return as_mask(
            pc.is_in(pc.utf8_lower(self.values), pa.array(BLANK_MARKS, self.values.type))
        )

    def broadcast(self, results: pa.Array) -> pa.Array:
        """A result for each row, from one for each value."""
        return results.take(self.encoded.indices)

    def locate(self, chosen: Mask) -> tuple[str, int]:
        """The first of the chosen values, quoted, and the row in which it first occurs."""
        value = int(chosen.argmax())
        row = pc.index(self.encoded.indices, value).as_py()
        return quoted(self.values[value].as_py()), int(self.rows[row])


@dataclass(frozen=True)
class Reading:
    """A column of text as numbers, dates or booleans."""

    column: TextColumn
    kind: str
    results: dict[str, pa.Array]
    """The cells under each convention that suits the most values; under "" if none matters."""
    strays: Mask | None = None
    """The distinct values that could not be read. None if the text was plain numbers."""
    unit: str = ""
    is_mixed: bool = False
    """Whether each stray could be read under another convention, as 1,5 can beside 2.5."""


def best_reading(
    column: TextColumn, kind: str, candidates: dict[str, pa.Array], unit: str = ""
) -> Reading:
    """Keep the conventions that read the most rows. Each has a result or null for each value."""
    known = {key: as_mask(results.is_valid()) for key, results in candidates.items()}
    totals = {key: column.counts[mask].sum() for key, mask in known.items()}
    best = [key for key, total in totals.items() if total == max(totals.values())]
    first = candidates[best[0]]
    if len(best) > 1 and all(candidates[key].equals(first) for key in best):
        results = {"": column.broadcast(first)}
    else:
        results = {key: column.broadcast(candidates[key]) for key in best}
    strays = ~np.logical_and.reduce([known[key] for key in best]) & ~column.marks
    is_mixed = bool(np.logical_or.reduce(list(known.values()))[strays].all())
    return Reading(column, kind, results, strays, unit, is_mixed)


def read_booleans(column: TextColumn) -> Reading:
    words = pa.array(["false", "true"], column.values.type)
    truths = pc.index_in(pc.utf8_lower(column.values), words).cast(pa.bool_())
    return best_reading(column, "booleans", {"": truths})
