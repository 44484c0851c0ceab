"""Writing a table batch by batch, so that no cell of it opens as a formula."""

import codecs
import gzip
from collections.abc import Iterable
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hornbeam._files.messages import UserError, json_text, note
from hornbeam._files.rows import as_text, is_text
from hornbeam._model.spelling import counted
from hornbeam._threads import run_in_threads, thread_count

# A sign starts a formula, unless it stands alone or before a number.
_FORMULA = r"^[\t\r]|^\s*[-=+@＝＋－＠]"
_HARMLESS = r"^\s*[-+](\d+:\d\d:\d\d(\.\d+)?|[\d.,' \xa0]*\d[.,]?([eE][-+]?\d+)?%?|inf|-*)\s*$"
_ESCAPED_IN_JSON = r'["\\\x00-\x1f]'
_SECOND_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_FORMS = (".tsv", ".xlsx", ".parquet", ".json")
_NOT_WRITTEN = (".ods", ".xls", ".xlsm", ".xlsb", ".arff")

Batch = dict[str, Any]
"""Columns by name: Arrow arrays, or for a workbook and JSON also lists of Python values."""


def form_of(name: str) -> str:
    """The format that a file name asks for, as its ending. Any other name is CSV."""
    name = name.lower().removesuffix(".gz")
    if name.endswith(_NOT_WRITTEN):
        raise UserError(f"A table is written as .csv, {', '.join(_FORMS)}, but not as {name!r}.")
    return next(filter(name.endswith, _FORMS), ".csv")


def write_table(
    batches: Iterable[Batch],
    stream: Any,
    name: str,
    with_bom: bool,
    *,
    sheet: str = "predictions",
    guards_text: bool = True,
) -> None:
    """Write in the format that the file name `name` ends in."""
    if name.lower().endswith(".gz"):
        with gzip.GzipFile("", "wb", 4, stream, mtime=0) as packed:
            write_table(batches, packed, name[:-3], with_bom, sheet=sheet, guards_text=guards_text)
        return
    form = form_of(name)
    if form == ".parquet":
        _write_parquet(map(pa.table, batches), stream)
    elif form == ".xlsx":
        from hornbeam._files.sheet_writer import write_workbook

        values = ({key: _as_values(cells) for key, cells in each.items()} for each in batches)
        write_workbook(values, stream, sheet)
    elif form == ".json":
        _write_json(batches, stream)
    else:
        stream.write(codecs.BOM_UTF8 * with_bom)
        _write_delimited(map(pa.table, batches), stream, ",\t"[form == ".tsv"], guards_text)


def _write_delimited(
    tables: Iterable[pa.Table], stream: Any, delimiter: str, guards_text: bool
) -> None:
    guarded: list[int] = []
    as_cells = partial(_csv_cells, delimiter=delimiter, guarded=guarded if guards_text else None)
    for number, table in enumerate(tables):
        if number == 0:
            names = as_cells(pa.chunked_array([table.column_names]))
            stream.write((delimiter.join(names.to_pylist()) + "\n").encode())
        if len(table):
            cells = run_in_threads(as_cells, table.columns, thread_count(None))
            stream.write(_joined(pc.binary_join_element_wise(*cells, delimiter), "\n"))
            stream.write(b"\n")
    if guarded:
        note(
            f"Put ' before {counted(sum(guarded), 'cell')} that a spreadsheet would run as a "
            "formula. To keep such text as it is, write .xlsx, or pass --no-guard to predict."
        )


def _joined(lines: pa.Array, separator: str) -> pa.Buffer:
    whole = pa.ListArray.from_arrays([0, len(lines)], lines)
    return pc.binary_join(whole, separator)[0].as_buffer()


def _csv_cells(column: pa.ChunkedArray, delimiter: str, guarded: list[int] | None) -> pa.Array:
    """The cells as they are written. Formulas are disarmed if there is a list to count them in."""
    text = _written_text(column.combine_chunks()).fill_null("")
    if _is_plain_numbers(text):
        return text
    encoded = text.dictionary_encode()
    text = encoded.dictionary
    is_formula = pc.and_not(
        pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _HARMLESS)
    )
    if guarded is not None and is_formula.true_count:
        guarded.append(is_formula.take(encoded.indices).true_count)
        text = pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)
    return _in_quotes(text, delimiter).take(encoded.indices)


def _written_text(column: Any) -> Any:
    """Arrow would write a duration as a count of ticks, with no unit. A sheet shows 37:15:00."""
    if not pa.types.is_duration(column.type):
        return as_text(column)
    digits = _SECOND_DIGITS[column.type.unit]

    def clock(ticks: int) -> str:
        seconds, part = divmod(abs(ticks), 10**digits)
        whole = f"{'-' * (ticks < 0)}{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        return f"{whole}.{part:0{digits}}".rstrip("0") if part else whole

    cells = column.cast(pa.int64()).to_pylist()
    return pa.array([None if ticks is None else clock(ticks) for ticks in cells], pa.string())


def _in_quotes(text: pa.Array, delimiter: str) -> pa.Array:
    # A spreadsheet may split cells at a semicolon or a tab, whatever the delimiter is.
    needs_quotes = pc.match_substring_regex(text, f'["\r\n\t;{delimiter}]')
    in_quotes = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, in_quotes, text)


def _is_plain_numbers(text: pa.Array) -> bool:
    """Most columns need no escaping, which a look at their bytes shows sooner than a pattern."""
    letters = np.frombuffer(text.buffers()[2] or b"", np.uint8)
    is_digit = (letters >= ord("0")) & (letters <= ord("9"))
    n_others = np.count_nonzero(~is_digit & (letters != ord(".")))
    return n_others == pc.starts_with(text, "-").true_count


def _as_values(column: Any) -> list[Any]:
    if isinstance(column, list):
        return column
    if column.type == pa.float32():  # 0.1, and not 0.10000000149
        column = as_text(column).cast(pa.float64())
    try:
        return column.to_pylist()
    except (ValueError, OverflowError):  # times that Python cannot hold
        return _written_text(column).to_pylist()


def _write_json(batches: Iterable[Batch], stream: Any) -> None:
    stream.write(b"[")
    for number, batch in enumerate(each for each in batches if any(map(len, each.values()))):
        members = [
            pc.binary_join_element_wise(json_text(name), _json_cells(column), ": ")
            for name, column in batch.items()
        ]
        stream.write(b",\n{" if number else b"\n{")
        stream.write(_joined(pc.binary_join_element_wise(*members, ", "), "},\n{"))
        stream.write(b"}")
    stream.write(b"\n]\n")


def _json_cells(column: Any) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if isinstance(column, pa.DictionaryArray):
        column = column.dictionary_decode()
    kind = pa.null() if isinstance(column, list) else column.type
    if pa.types.is_integer(kind) or kind == pa.bool_():
        return as_text(column).fill_null("null")
    if kind == pa.float64():
        return pc.if_else(pc.is_finite(column), as_text(column), "null").fill_null("null")
    if pa.types.is_timestamp(kind) and kind.tz is None:  # as Python spells it
        text = as_text(column.cast(pa.timestamp("us")) if kind.unit == "ms" else column)
        column = pc.replace_substring_regex(text, r"\.0+$|(\.\d{6})000$", r"\1")
    elif kind == pa.date32():
        column = as_text(column)
    is_plain = kind != pa.null() and is_text(column.type)
    if is_plain and not pc.match_substring_regex(column, _ESCAPED_IN_JSON).true_count:
        return pc.binary_join_element_wise('"', as_text(column), '"', "").fill_null("null")
    return pa.array([json_text(cell, indent=None) for cell in _as_values(column)])


def _write_parquet(tables: Iterable[pa.Table], stream: Any) -> None:
    from pyarrow.parquet import ParquetWriter

    tables = iter(tables)
    first = next(tables)
    with ParquetWriter(stream, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
