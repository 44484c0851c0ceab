"""From a file to what an estimator learns from: the columns, the target and the weights."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hornbeam._cli.cells.conventions import Conventions
from hornbeam._cli.cells.guessing import describe_categories, describe_readings, guess_type
from hornbeam._cli.cells.numbers import first_code
from hornbeam._cli.cells.text import Reading, TextColumn, as_mask, without_missing
from hornbeam._cli.console import UserError, counted, flag, note, progress, quoted
from hornbeam._cli.files.opening import open_table
from hornbeam._cli.files.rows import Rows, is_text, require_column, unnamed
from hornbeam._cli.options import FileOptions, TrainingOptions
from hornbeam._cli.roles import choose_task, is_number, reason_to_leave_out
from hornbeam._threads import run_in_threads, thread_count

_TOTAL = re.compile(
    r"(grand )?totals?|sum|gesamt|summe|合计|总计|合計|總計|합계|총계", re.IGNORECASE
)


@dataclass(frozen=True)
class Dataset:
    X: pa.Table
    y: pa.Array
    weights: NDArray[np.float64] | None
    target: str
    task: str
    left_out: dict[str, str]
    """The columns that the file has and `X` lacks, unasked, each with the reason."""
    n_without_target: int
    spelling: dict[str, Any]
    """How the file wrote its cells, where a file to predict from could not show it."""

    @property
    def is_classification(self) -> bool:
        return self.task == "classification"

    @property
    def fit_arguments(self) -> dict[str, Any]:
        return {} if self.weights is None else {"sample_weight": self.weights}


def load_dataset(path: str, file_options: FileOptions, options: TrainingOptions) -> Dataset:
    with open_table(path, file_options, [options.target]) as file:
        roles = _Roles(options, file.names)
        batches = []
        with progress("Reading", "rows") as bar:
            for batch in file.batches:
                batches.append(batch)
                bar.update(len(batch))
    if not sum(map(len, batches)):
        raise UserError("The file has column names, but no rows.")
    rows = _without_totals(Rows.joined(batches))
    del batches

    conventions = Conventions(file_options, file.delimiter)
    used = [name for name in file.names if name not in roles.dropped]
    columns, units = _typed_columns(rows, used, roles, conventions)
    y = columns.pop(roles.target)
    has_target = ~as_mask(pc.is_null(y, nan_is_null=True))
    n_without_target = _count_without_target(rows, has_target, roles.target)
    kept, weights = has_target, None
    if roles.weight is not None:
        weights = _weights(columns.pop(roles.weight), roles.weight, rows.numbers, has_target)
        kept = has_target & (weights > 0)
        weights = weights[kept]
    if not kept.all():
        y, columns = y.filter(kept), {name: cells.filter(kept) for name, cells in columns.items()}
    numbers = rows.numbers[kept]

    task, y = choose_task(y, roles.target, options, roles.target in roles.categorical, numbers)
    left_out = _leave_out(columns, roles, file.names)
    spelling = {
        "units": units,
        "missing": list(file_options.missing),
        "decimal_commas": conventions.has_decimal_commas,
    }
    return Dataset(
        pa.table(columns), y, weights, roles.target, task, left_out, n_without_target, spelling
    )


class _Roles:
    """The columns that the options name, spelled as the file spells them."""

    def __init__(self, options: TrainingOptions, names: list[str]) -> None:
        self.target = require_column(options.target, names, "--target")
        self.weight = options.weight and require_column(options.weight, names, "--weight")
        self.dropped = _listed_columns(options.drop, names, "--drop")
        self.categorical = _listed_columns(options.categorical, names, "--categorical")
        self.numeric = _listed_columns(options.numeric, names, "--numeric")
        if self.weight is not None:
            self.numeric.add(self.weight)
        if options.task == "regression":
            self.numeric.add(self.target)
        for clash, problem in (
            (self.dropped & {self.target, self.weight}, "dropped, as it is the target or weight"),
            (self.categorical & self.numeric, "both categories and numbers"),
            ({self.target} & {self.weight}, "both the target and the weight"),
        ):
            if clash:
                raise UserError(f"Column {quoted(clash.pop())} cannot be {problem}.")


def _listed_columns(given: tuple[str, ...], names: list[str], option: str) -> set[str]:
    """An option may be repeated, or may list names between commas."""
    parts = [part for text in given for part in ([text] if text in names else text.split(","))]
    return {require_column(part, names, option) for part in parts}


def _without_totals(rows: Rows) -> Rows:
    """Leave out a last row that sums the others, and the empty rows below it."""
    tail = rows.table.slice(max(len(rows) - 20, 0))
    for back, cells in enumerate(reversed(tail.to_pylist()), 1):
        filled = [(name, cell) for name, cell in cells.items() if cell and str(cell).strip()]
        if not filled:
            continue
        name, cell = filled[0]
        is_total = is_text(rows.table[name].type) and _TOTAL.fullmatch(cell.strip(" :："))
        if is_total and pc.sum(pc.equal(rows.table[name], cell)).as_py() == 1:
            note(f"Left out row {rows.numbers[-back]}: {quoted(cell)} marks it as a sum.")
            return rows.where(np.arange(len(rows)) < len(rows) - back)
        break
    return rows


def _typed_columns(
    rows: Rows, names: list[str], roles: _Roles, conventions: Conventions
) -> tuple[dict[str, pa.Array], dict[str, str]]:
    """Each column as numbers, dates, booleans or a dictionary, and the units taken off numbers."""
    texts = [name for name in names if is_text(rows.table[name].type)]
    columns: dict[str, Any] = dict.fromkeys(names)  # in the file's order
    for name in set(names).difference(texts):
        raw = without_missing(rows.table[name], conventions.options.missing)
        columns[name] = raw.combine_chunks()
    readings: list[Reading] = []
    words: list[TextColumn] = []
    guess = partial(_guess, rows, roles, conventions)
    for column, reading in run_in_threads(guess, texts, thread_count(None)):
        name = column.name
        # Labels stay as they were typed.
        if reading is None or (name == roles.target and reading.kind == "booleans"):
            words.append(column)
            columns[name] = column.encoded
        else:
            readings.append(reading)
    conventions.learn_from(readings)
    columns |= {reading.column.name: conventions.settle(reading) for reading in readings}
    for name in roles.categorical.intersection(columns):
        columns[name] = columns[name].dictionary_encode()

    describe_readings(readings)
    kept = [
        c
        for c in words
        if c.name in roles.categorical or not reason_to_leave_out(c.name, c.encoded)
    ]
    describe_categories(kept, roles.categorical)
    return columns, {reading.column.name: reading.unit for reading in readings if reading.unit}


def _guess(
    rows: Rows, roles: _Roles, conventions: Conventions, name: str
) -> tuple[TextColumn, Reading | None]:
    column = TextColumn(name, rows.table[name], rows.numbers, conventions.options.missing)
    if name not in roles.categorical:
        return column, guess_type(column, conventions, name in roles.numeric)
    # Categories that are plain integers stay integers, so that they sort and export as such.
    reading = conventions.plain_numbers(column)
    is_integers = reading is not None and "" in reading.results and not first_code(reading)
    return column, reading if is_integers else None


def _count_without_target(rows: Rows, has_target: NDArray[np.bool_], target: str) -> int:
    """Note the rows that have something in them, but no target."""
    if not has_target.any():
        raise UserError(f"The target {quoted(target)} is blank in every row.")
    lacking = rows.where(~has_target)
    is_filled = np.zeros(len(lacking), bool)
    for cells in lacking.table.columns:
        filled = (
            pc.not_equal(pc.utf8_trim_whitespace(cells), "")
            if is_text(cells.type)
            else cells.is_valid()
        )
        is_filled |= as_mask(filled)
    if count := int(is_filled.sum()):
        first = lacking.numbers[is_filled.argmax()]
        note(
            f"Left out {counted(count, 'row')} with no {quoted(target)}; the first is row {first}."
        )
    return count


def _weights(
    column: pa.Array, name: str, numbers: NDArray[np.int64], has_target: NDArray[np.bool_]
) -> NDArray[np.float64]:
    if not is_number(column.type):
        raise UserError(f"--weight: column {quoted(name)} holds {column.type}, not numbers.")
    weights = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    weights = np.where(has_target, weights, 0)
    is_usable = np.isfinite(weights) & (weights >= 0)
    if not is_usable.all():
        row = is_usable.argmin()
        found = "blank" if np.isnan(weights[row]) else f"{weights[row]:g}"
        raise UserError(
            f"--weight: {quoted(name)} is {found} in row {numbers[row]}. Every weight has to be "
            "a number, zero or more."
        )
    if not weights.any():
        raise UserError(f"--weight: {quoted(name)} is zero in every row.")
    if n_zero := np.count_nonzero(has_target & (weights == 0)):
        note(f"Left out {counted(int(n_zero), 'row')} of weight 0.")
    return weights


def _leave_out(columns: dict[str, pa.Array], roles: _Roles, names: list[str]) -> dict[str, str]:
    """Remove the columns from which a tree could learn nothing but its rows."""
    left_out = {}
    for name in [name for name in columns if name not in roles.categorical | roles.numeric]:
        column = columns[name]
        is_unnamed = name == unnamed(names.index(name))
        reason = reason_to_leave_out(name, column, is_unnamed)
        if reason is None:
            continue
        del columns[name]
        if column.null_count == len(column) and is_unnamed:
            continue
        left_out[name] = reason
        option = "--numeric" if is_number(column.type) else "--categorical"
        can_keep = column.null_count < len(column) and not pa.types.is_nested(column.type)
        note(f"Left out {quoted(name)}: {reason}{f' ({flag(option, name)} keeps it)' * can_keep}.")
    if not columns:
        raise UserError(
            f"No column is left to predict {quoted(roles.target)} from. If the file was not "
            "split into columns, see --delimiter."
        )
    return left_out
