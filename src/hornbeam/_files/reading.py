"""`read_table`: the command's reader, for Python."""

import logging
import os
import re
from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from hornbeam._files.cells.conventions import Conventions
from hornbeam._files.cells.dates import ORDERS
from hornbeam._files.cells.guessing import describe_categories
from hornbeam._files.cells.typed import typed_columns
from hornbeam._files.for_model import open_for_model, table_rows
from hornbeam._files.header import Expected
from hornbeam._files.messages import UserError, heard_by, quoted
from hornbeam._files.names import require_column
from hornbeam._files.opening import open_table
from hornbeam._files.options import FileOptions, delimiter_named, encoding_named
from hornbeam._files.rows import Rows

_SWITCHES = {
    "--no-header": "no_header=True",
    "--no-quotes": "quotes=False",
    "--quotes": "quotes=True",
}
_OPTION = re.compile(
    r"--(missing|encoding|delimiter|decimal|date-order|sheet|header-row|skip-row|categorical"
    r"|numeric)(?: ('[^']*'|\d+\b|[.,](?= for|\.|,)|(?!overrides|and|or|to)\w+))?"
)


def read_table(
    path: str | os.PathLike[str],
    *,
    model: Any = None,
    categorical: str | Iterable[str] = (),
    numeric: str | Iterable[str] = (),
    missing: str | Iterable[str] = (),
    encoding: str | None = None,
    delimiter: str | None = None,
    quotes: bool | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
    no_header: bool = False,
    skip_row: int | Iterable[int] = (),
) -> pa.Table:
    """Read a table file as the `hornbeam` command does, into a `pyarrow.Table`.

    The file is CSV, TSV, columns aligned by spaces, ARFF, a workbook or Parquet. Text becomes
    numbers, dates, times, booleans or categories. A file that can be read in two ways raises a
    `ValueError` that names the argument to pass. Notes go to the logger "hornbeam".

    Parameters
    ----------
    model : fitted estimator
        Return just this model's columns, read as in its training file. `model.predict` then gives
        the answers of `hornbeam predict`.
    categorical, numeric : str or list of str
        Columns to read as categories, or as numbers. A `model` settles that by itself.
    missing : str or list of str
        Text that means a blank in every column.
    encoding : str
        Such as "gbk" or "cp949", if it is not UTF-8 or UTF-16.
    delimiter : str
        One character, or "spaces" for aligned columns.
    quotes : bool
        Whether quotation marks enclose cells, or are ordinary letters.
    decimal : "." or ","
    date_order : "dmy", "mdy" or "ymd"
    sheet : str
        The name of a workbook's sheet.
    header_row : int
        The row of the column names, from 1.
    no_header : bool
        The file has no names. The columns are called "column 1", "column 2" and so on.
    skip_row : int or list of int
        Rows to leave out, from 1.
    """
    for name, value, choices in (
        ("decimal", decimal, (".", ",")),
        ("date_order", date_order, ORDERS),
    ):
        if value is not None and value not in choices:
            raise ValueError(f"{name} must be one of {choices}, not {value!r}.")
    if sheet is not None and not isinstance(sheet, str):
        raise TypeError(f"sheet is the name of a sheet, not {sheet!r}.")
    options = FileOptions(
        encoding=encoding and encoding_named(encoding),
        delimiter=delimiter and delimiter_named(delimiter),
        sheet=sheet,
        header_row=header_row,
        skip_row=_several(skip_row),
        decimal=decimal,
        date_order=date_order,
        missing=tuple(map(str, _several(missing))),
        no_header=no_header,
        quotes=quotes,
    )
    chosen = {"--categorical": _several(categorical), "--numeric": _several(numeric)}
    if model is not None and any(chosen.values()):
        raise ValueError(
            "A model knows the type of each column: leave out categorical and numeric."
        )
    try:
        with heard_by(lambda text: logging.getLogger("hornbeam").warning(_in_python(text)), True):
            if model is None:
                return _read_alone(os.fspath(path), options, chosen)
            return _read_for(model, os.fspath(path), options)
    except UserError as error:
        raise ValueError(_in_python(error.message)) from None


def _several(given: Any) -> tuple[Any, ...]:
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


def _joined(batches: Iterable[Rows], names: list[str]) -> Rows:
    return Rows.joined(list(batches) or [Rows.of_records([], names)])


def _read_alone(path: str, options: FileOptions, chosen: dict[str, tuple[str, ...]]) -> pa.Table:
    with open_table(path, options, Expected()) as file:
        categorical, numeric = (
            {require_column(str(name), file.names, option) for name in names}
            for option, names in chosen.items()
        )
        if both := categorical & numeric:
            raise UserError(f"Column {quoted(both.pop())} cannot be both categories and numbers.")
        rows = _joined(table_rows(file), file.names)
    typed = typed_columns(rows, file.names, Conventions(options, file, {}), categorical, numeric)
    describe_categories(typed.words, categorical)
    return pa.table(typed.columns)


def _read_for(model: Any, path: str, options: FileOptions) -> pa.Table:
    with open_for_model(model, path, options) as opened:
        table = opened.columns.read(_joined(opened.batches, opened.file.names))
    opened.columns.note_unseen()
    return table


def _in_python(message: str) -> str:
    """A message with the command's options as the arguments of `read_table`."""

    def argument(match: re.Match[str]) -> str:
        name, value = match[1].replace("-", "_"), match[2]
        if value is None:
            return f"`{name}`"
        return f"{name}={value if value[0] == chr(39) or name.endswith('row') else repr(value)}"

    message = re.sub(r" or --drop ('[^']*'|\w+)", "", message)
    for switch, meaning in _SWITCHES.items():
        message = message.replace(switch, meaning)
    return _OPTION.sub(argument, message)
