"""What the command does to a column's cells, and an export of its model has to do too."""

import math
from collections.abc import Mapping, Sequence
from datetime import date, time
from typing import Any, NamedTuple

from hornbeam._data.schema import TIME_KINDS, ColumnType
from hornbeam._data.tidying import tidy
from hornbeam._data.values import microseconds, parse_value
from hornbeam._model.model import model_of, training_file_of
from hornbeam._model.spelling import printable


class Cleaning(NamedTuple):
    """The rules for one column. The defaults are those of a model fitted in Python."""

    is_tidied: bool = False
    blank_texts: Sequence[str] = ()
    blank_values: Sequence[float] = ()
    """Numbers, or times in microseconds."""
    variants: Mapping[str, str] = {}
    """The untidy cells of the training file, and what became of them."""


def cleanings_of(estimator: Any) -> list[Cleaning]:
    schema, file = model_of(estimator).schema, training_file_of(estimator)
    if not file or not schema.names:
        return [Cleaning()] * schema.n_columns
    return [_cleaning(name, schema.type_of(at), file) for at, name in enumerate(schema.names)]


def _cleaning(name: str, kind: ColumnType, file: Mapping[str, Any]) -> Cleaning:
    marks, texts = file.get("missing", ()), {c for c in kind.categories if isinstance(c, str)}
    # Parquet's categories are not tidied, nor are those of a model that Python has fitted again.
    is_tidied = all(text and text == tidy(text) for text in texts)
    blanks = [text for text in dict.fromkeys([*[""] * is_tidied, *marks]) if text not in texts]
    if texts:
        return Cleaning(is_tidied, blanks, (), file.get("variants", {}).get(name, {}))
    if "missing_values" in file:
        return Cleaning(True, blanks, file["missing_values"].get(name, ()))
    values = list(map(parse_value, marks))  # Release 0.1.0 stored only the text.
    if kind.kind in TIME_KINDS:
        held = time if kind.kind == "time" else date
        return Cleaning(
            True, blanks, [float(microseconds(v)) for v in values if isinstance(v, held)]
        )
    return Cleaning(True, blanks, [v for v in values if type(v) is float and math.isfinite(v)])


def unit_notes(estimator: Any, names: Sequence[str] | None = None) -> list[str]:
    """A sentence for each unit that the command took off. `names` replace the fitted names."""
    units, fitted = training_file_of(estimator).get("units", {}), model_of(estimator).schema.names
    notes = []
    for own, name in zip(fitted or (), names or fitted or (), strict=False):
        if unit := units.get(own):
            form = "fractions: 0.12 for 12%" if unit == "%" else f"bare numbers, in {unit}"
            notes.append(printable(f"Column {name} must hold {form}."))
    return notes
