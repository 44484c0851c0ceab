"""The inputs of an ONNX graph, and the operators that turn them into the model's cells."""

import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from hornbeam._codegen.cleaning import Cleaning
from hornbeam._codegen.onnx.graph import ML, ROWS, Graph
from hornbeam._data.schema import TIME_KINDS, UNSEEN, ColumnType, Schema
from hornbeam._data.tidying import PADDING, SPACES
from hornbeam._data.values import MICROSECONDS_A_DAY

_NOT_A_TIME = np.iinfo(np.int64).min
_PATTERN_BITS = 11
"""A pattern lists up to half of 2 to this power of texts. RE2 refuses one that is very long."""


def add_inputs(
    graph: Graph, schema: Schema, used: list[int], dtype: np.dtype, cleanings: Sequence[Cleaning]
) -> tuple[str, NDArray[np.intp]]:
    """A matrix of doubles with at least the `used` columns, and each column's place in it."""
    names = schema.names or [f"x{column}" for column in range(schema.n_columns)]
    kinds = {column: schema.type_of(column) for column in used}
    if any(kind.kind in TIME_KINDS or _is_text(kind) for kind in schema.types.values()):
        if not all(names) or len(set(names)) < len(names):
            raise ValueError("ONNX needs a name of its own for each column, and none may be empty.")
        graph.taken.update(names)
        inputs = [
            _add_input(graph, name, schema.type_of(at), dtype) for at, name in enumerate(names)
        ]
    else:
        matrix = graph.input("X", dtype, [ROWS, schema.n_columns], "A blank is NaN.")
        if not any(kinds[at].kind == "category" or cleanings[at].blank_values for at in used):
            return _as_doubles(graph, matrix, dtype), np.arange(schema.n_columns)
        inputs = [
            graph.apply("Gather", matrix, graph.constant(at, np.int64), axis=1)
            if at in kinds
            else ""
            for at in range(schema.n_columns)
        ]

    second_axis = graph.constant([1], np.int64)
    columns = []
    for column in used or [0]:
        try:
            cells = _cells(graph, inputs[column], schema.type_of(column), dtype, cleanings[column])
        except ValueError as error:
            raise ValueError(f"Column {names[column]!r} cannot go into ONNX: {error}.") from None
        columns.append(graph.apply("Unsqueeze", cells, second_axis))
    place = np.zeros(schema.n_columns, np.intp)
    place[used] = np.arange(len(used))
    return graph.apply("Concat", *columns, axis=1), place


def _is_text(kind: ColumnType) -> bool:
    return any(isinstance(category, str) for category in kind.categories)


def _blank_text(kind: ColumnType) -> str:
    """ONNX has no null, so a blank is the empty text, unless that is one of the categories."""
    text = ""
    while text in kind.categories:
        text += "<missing>"
    return text


def _add_input(graph: Graph, name: str, kind: ColumnType, dtype: np.dtype) -> str:
    if _is_text(kind):
        return graph.input(name, object, [ROWS], f"A blank is {_blank_text(kind)!r}.")
    if kind.kind in TIME_KINDS:
        unit = "Microseconds since midnight" if kind.kind == "time" else "Microseconds"
        return graph.input(name, np.int64, [ROWS], f"{unit}. A blank is {_NOT_A_TIME}.")
    return graph.input(name, dtype, [ROWS], "A blank is NaN.")


def _as_doubles(graph: Graph, value: str, dtype: np.dtype) -> str:
    return value if dtype == np.float64 else graph.cast(value, np.float64)


def _cells(graph: Graph, value: str, kind: ColumnType, dtype: np.dtype, cleaning: Cleaning) -> str:
    if _is_text(kind):
        if not all(isinstance(category, str) for category in kind.categories):
            raise ValueError("its categories mix text with numbers, and an input has one type")
        blanks = list(dict.fromkeys([_blank_text(kind), *cleaning.blank_texts]))
        if cleaning.is_tidied:
            return _tidied_codes(graph, value, kind, blanks, cleaning)
        return _codes(graph, value, np.array([*kind.categories, *blanks], object), kind)
    is_time = kind.kind in TIME_KINDS
    value = _time_cells(graph, value, kind) if is_time else _as_doubles(graph, value, dtype)
    with np.errstate(over="ignore"):
        marks = np.array(cleaning.blank_values, np.float64 if is_time else dtype)
    for mark in marks:
        is_blank = graph.apply("Equal", value, graph.constant(mark, np.float64))
        value = graph.apply("Where", is_blank, graph.constant(np.nan, np.float64), value)
    if kind.kind != "category":
        return value
    if any(abs(category) > 2**53 and isinstance(category, int) for category in kind.categories):
        raise ValueError("its categories are integers too long for a double")
    with np.errstate(over="ignore"):
        keys = np.array([*kind.categories, np.nan], np.float64).astype(dtype)
    if len(np.unique(keys)) < len(keys):
        raise ValueError("float32 makes some of its categories equal. Use dtype=np.float64")
    return _codes(graph, value, keys.astype(np.float64), kind)


def _codes(graph: Graph, value: str, keys: NDArray[np.generic], kind: ColumnType) -> str:
    """The position of each value among `keys`. Those after the categories stand for a blank."""
    positions = np.arange(len(keys))
    return graph.apply(
        "LabelEncoder",
        value,
        domain=ML,
        keys_tensor=keys,
        values_tensor=np.where(positions < len(kind.categories), positions, np.nan),
        default_tensor=np.array([np.nan if kind.ordered else UNSEEN]),
    )


def _tidied_codes(
    graph: Graph, value: str, kind: ColumnType, blanks: list[str], cleaning: Cleaning
) -> str:
    """`_codes` for untidy text. ONNX cannot trim it, so a pattern finds each bit of a position."""
    forms = {text: {text, normalize("NFD", text)} for text in (*kind.categories, *blanks)}
    for variant, text in cleaning.variants.items():
        forms.get(text, set()).add(
            variant.strip(PADDING).translate(dict.fromkeys(map(ord, SPACES), " "))
        )
    patterns = ["|".join(map(re.escape, sorted(each))) for each in forms.values()]
    patterns = [pattern.replace(r"\ ", f"[{SPACES}]") for pattern in patterns]
    padding, size = f"[{re.escape(PADDING)}]*", 2**_PATTERN_BITS - 1
    number = graph.constant(0, np.int64)  # from 1 for the first text, and 0 for none
    for first in range(0, len(patterns), size):
        group = patterns[first : first + size]
        parts = {
            1 << bit: [pattern for at, pattern in enumerate(group, 1) if at >> bit & 1]
            for bit in range(len(group).bit_length())
        }
        for amount, listed in [*parts.items(), *[(first, group)] * bool(first)]:
            pattern = f"{padding}(?:{'|'.join(listed)}){padding}"
            found = graph.cast(graph.apply("RegexFullMatch", value, pattern=pattern), np.int64)
            number = graph.apply(
                "Add", number, graph.apply("Mul", found, graph.constant(amount, np.int64))
            )
    return _codes(graph, graph.cast(number, np.float64), np.arange(1.0, len(patterns) + 1), kind)


def _time_cells(graph: Graph, value: str, kind: ColumnType) -> str:
    is_blank = graph.apply("Equal", value, graph.constant(_NOT_A_TIME, np.int64))
    if kind.kind == "date":
        time_of_day = graph.apply("Mod", value, graph.constant(MICROSECONDS_A_DAY, np.int64))
        value = graph.apply("Sub", value, time_of_day)
    blank = graph.constant(np.nan, np.float64)
    return graph.apply("Where", is_blank, blank, graph.cast(value, np.float64))
